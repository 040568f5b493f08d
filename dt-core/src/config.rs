//! The settings value: byte order and limits.

/// The order of a scalar's bytes on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Most significant byte first: MPI's external32.
    Big,
    /// Least significant byte first.
    Little,
}

impl ByteOrder {
    /// The order of this host.
    pub const NATIVE: Self = Self::from_big(cfg!(target_endian = "big"));

    pub(crate) const fn from_big(big: bool) -> Self {
        if big { Self::Big } else { Self::Little }
    }

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Big => "big-endian",
            Self::Little => "little-endian",
        }
    }
}

/// A byte order and limits, with every call as a method.
///
/// ```
/// use dt_core::{ByteOrder, Config};
///
/// let config = Config::new().byte_order(ByteOrder::Little).max_memory(1 << 20);
/// assert_eq!(config.pack(&0x0102_u16)?, [2, 1]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Config {
    pub(crate) order: ByteOrder,
    /// Whether the user has chosen that.
    pub(crate) has_order: bool,
    pub(crate) max_depth: u32,
    pub(crate) max_memory: MemoryLimit,
    pub(crate) max_gaps: usize,
    pub(crate) encoding: Encoding,
}

/// How much one message may allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryLimit {
    /// An amount that grows with the input.
    ByInput,
    /// What its value takes, once all of its bytes are known to exist.
    ByValue,
    /// What the user has set.
    Fixed(u64),
}

/// How a field with `serde` and a `BinaryHeap` are written. A reader takes both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Serde's data describes itself, and a heap is in its own order.
    Current,
    /// Postcard's bytes, and ascending order. A transfer with a checkpoint of version 1 must end as it began.
    First,
}

impl Config {
    /// External32 and the default limits, as the free functions use.
    #[inline]
    pub const fn new() -> Self {
        Self {
            order: ByteOrder::Big,
            has_order: false,
            max_depth: 512,
            max_memory: MemoryLimit::ByInput,
            max_gaps: 1 << 22,
            encoding: Encoding::Current,
        }
    }

    /// Sets the byte order. Widths and field order stay those of external32.
    #[inline]
    pub const fn byte_order(mut self, order: ByteOrder) -> Self {
        self.order = order;
        self.has_order = true;
        self
    }

    /// Sets how deep boxes and sub-buffers of variable-size elements may nest. The default is 512.
    ///
    /// With `std`, dt grows the stack as it needs. Dropping a much deeper value takes a larger stack of your own.
    pub const fn max_depth(mut self, levels: u32) -> Self {
        self.max_depth = levels;
        self
    }

    /// Sets how many bytes unpacking one message may allocate.
    ///
    /// By default a frame, a file, a copy and a message over MPI take what their value needs. For bare bytes the
    /// default grows with the input: 256 MiB, plus 64 bytes for each byte received. A
    /// [`Shape`](crate::Shape) or an `ndarray` field may besides reserve 16 GiB of zeroed numbers,
    /// which the system does not back with memory until they arrive.
    pub const fn max_memory(mut self, bytes: u64) -> Self {
        self.max_memory = MemoryLimit::Fixed(bytes);
        self
    }

    /// Sets how many separate ranges an [`Assembler`](crate::Assembler) may be missing at once.
    /// The default is 4,194,304.
    pub const fn max_gaps(mut self, gaps: usize) -> Self {
        self.max_gaps = gaps;
        self
    }

    /// The limit that the user has set.
    #[inline]
    pub(crate) const fn memory_limit(&self) -> Option<u64> {
        if let MemoryLimit::Fixed(bytes) = self.max_memory { Some(bytes) } else { None }
    }

    /// These settings for a message that is known to be a whole value of the receiver's type.
    #[inline]
    pub(crate) const fn by_value(mut self) -> Self {
        if let MemoryLimit::ByInput = self.max_memory {
            self.max_memory = MemoryLimit::ByValue;
        }
        self
    }

    /// Whether scalars change their byte order between memory and the wire.
    #[inline]
    pub(crate) const fn swaps(&self) -> bool {
        matches!(self.order, ByteOrder::Big) != cfg!(target_endian = "big")
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}
