//! The one error type: a kind, a byte offset and a field path.

use alloc::boxed::Box;
use alloc::string::String;
use core::fmt;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// What went wrong, for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input ended before the message did, or fragments are missing.
    Truncated,
    /// The input goes on after the message.
    TrailingBytes,
    /// The output buffer is smaller than the message.
    ShortOutput,
    /// A bad tag, `char` or `NonZero`, or a value that a proxy refused.
    InvalidValue,
    /// Text that is not UTF-8.
    InvalidText,
    /// A number that does not fit its wire type or its field.
    OutOfRange,
    /// A length that is negative, overflows, or disagrees with its buffer.
    Length,
    /// A null or misaligned pointer to a sub-buffer.
    Pointer,
    /// `max_len`, or a limit of the [`Config`](crate::Config), was reached.
    Limit,
    /// The allocator refused.
    OutOfMemory,
    /// An offset past the end of the message.
    Position,
    /// Two things that must agree do not: types, byte orders or shapes.
    Mismatch,
    /// A layout that is invalid, or does not fit its slice.
    Layout,
    /// A frame, checkpoint, shape or definition whose bytes make no sense.
    Damaged,
    /// A format version newer than this release reads.
    Version,
    /// Another process could not do its part, or MPI cannot do what was asked.
    Mpi,
    /// A reader or writer failed.
    Io,
}

/// An error that reads like `Tile.red: len is 6 but the Vec holds 4 (at byte 16)`.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    offset: Option<u64>,
    file: String,
    path: String,
    message: String,
    #[cfg(feature = "std")]
    io: Option<alloc::sync::Arc<std::io::Error>>,
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($format)+))
    };
}
pub(crate) use error;

impl Error {
    /// An error that is about no field and no byte, for a [`transport`](crate::transport) or a file format.
    #[cold]
    #[inline(never)]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            offset: None,
            file: String::new(),
            path: String::new(),
            message: alloc::format!("{message}"),
            #[cfg(feature = "std")]
            io: None,
        }))
    }

    /// The same error, about the field at this [`path`](Self::path).
    #[cold]
    pub fn with_path(mut self, path: impl Into<String>) -> Self {
        self.0.path = path.into();
        self
    }

    /// The same error, about the byte at this [`offset`](Self::offset).
    #[cold]
    pub fn with_offset(self, offset: u64) -> Self {
        self.unplaced().after(offset)
    }

    /// The same error, with the name of its file in front.
    #[cfg(feature = "std")]
    #[cold]
    pub fn with_file(mut self, file: &std::path::Path) -> Self {
        self.0.file = alloc::format!("{}", file.display());
        self
    }

    /// The same error, with a remark after its message.
    #[cold]
    pub fn with_hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.message = alloc::format!("{}; {hint}", self.0.message);
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The offset in the packed message, or 0 for an error that is about no byte of it.
    pub fn offset(&self) -> u64 {
        self.0.offset.unwrap_or(0)
    }

    /// The field at fault, such as `Tile.rows[3]`; empty for an error that is about no field.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// The reader's or writer's own error, when the kind is [`ErrorKind::Io`].
    #[cfg(feature = "std")]
    pub fn io_error(&self) -> Option<&std::io::Error> {
        self.0.io.as_deref()
    }

    /// Whether a non-blocking stream had nothing to give or no room, so the call can be repeated.
    #[cfg(feature = "std")]
    pub fn would_block(&self) -> bool {
        self.io_error().is_some_and(|io| io.kind() == std::io::ErrorKind::WouldBlock)
    }

    /// Moves the error `bytes` further into the message. Each level adds where its part began.
    #[cold]
    pub(crate) fn after(mut self, bytes: u64) -> Self {
        self.0.offset = Some(self.offset().saturating_add(bytes));
        self
    }

    /// Forgets the offset, which was not one in the message.
    #[cold]
    pub(crate) fn unplaced(mut self) -> Self {
        self.0.offset = None;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in [&self.0.file, &self.0.path] {
            if !place.is_empty() {
                write!(f, "{place}: ")?;
            }
        }
        f.write_str(&self.0.message)?;
        match self.0.offset {
            Some(offset) => write!(f, " (at byte {offset})"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl core::error::Error for Error {}

#[cfg(feature = "std")]
impl From<std::io::Error> for Error {
    fn from(io: std::io::Error) -> Self {
        let mut error = error!(Io, "{io}");
        error.0.io = Some(io.into());
        error
    }
}

#[cfg(feature = "std")]
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        let kind = match (error.io_error(), error.kind()) {
            (Some(io), _) => io.kind(),
            (None, ErrorKind::Truncated) => std::io::ErrorKind::UnexpectedEof,
            (None, _) => std::io::ErrorKind::InvalidData,
        };
        Self::new(kind, error)
    }
}
