//! A saved position.
//!
//! It holds an offset and never a place. Restoring finds the place again from the value itself,
//! so no checkpoint can put a walk in a state that the value does not have.

use crate::codec::{from_slice, to_slice};
use crate::config::{ByteOrder, Config};
use crate::error::{Result, error};
use crate::hash::{FNV_START, fnv};
use crate::schema::Definition;
use crate::type_map::Dialect;
use crate::types::record;
use crate::version;
use crate::walk::{MessageType, Unpack, Value};
use alloc::vec::Vec;

const VERSION: u32 = 2;
/// The packed size of a stamp and a [`Reached`].
const HEAD: usize = 46;

/// The position of a [`Packer`](crate::Packer) or an [`Unpacker`](crate::Unpacker), as plain data
/// with no address in it. It is a `Datatype`: pack it to keep it.
///
/// ```
/// let value = vec![1_u8, 2, 3];
/// let mut packer = dt_core::packer(&value);
/// packer.pack(&mut [0; 9])?;
/// let saved = dt_core::pack(&packer.checkpoint())?;
///
/// let mut packer = dt_core::packer(&value);
/// packer.restore(&dt_core::unpack(&saved)?)?;
/// assert_eq!(packer.position(), 9);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    version: u32,
    /// Only the version says what is in here, so this type's own definition never changes.
    body: Vec<u8>,
}

record!(Checkpoint { version: u32, body: Vec<u8> });

/// What a checkpoint belongs to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    unpacking: bool,
    big_endian: bool,
    definition: u64,
    size: u64,
    shape: u64,
}

record!(Stamp { unpacking: bool, big_endian: bool, definition: u64, size: u64, shape: u64 });

/// How far a transfer has come.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reached {
    pub(super) position: u64,
    /// The bytes before this offset are in the first encoding. For a packer that is all of them, or none.
    pub(super) old_until: u64,
    /// The CRC-32 of the bytes that a packer has given.
    pub(super) sum: u32,
}

record!(Reached { position: u64, old_until: u64, sum: u32 });

/// What a sound checkpoint holds.
pub(super) struct Saved<'a> {
    stamp: Stamp,
    pub(super) position: u64,
    pub(super) old_until: u64,
    /// Version 1 has none.
    pub(super) sum: Option<u32>,
    pub(super) arrived: &'a [u8],
}

impl Saved<'_> {
    /// Checks that it belongs to what has this stamp.
    pub(super) fn check(&self, stamp: &dyn Fn(Dialect) -> Stamp) -> Result<()> {
        let loosely = |difference| stamp(Dialect::Loose).check(self.stamp).or(Err(difference));
        stamp(Dialect::Exact).check(self.stamp).or_else(loosely)
    }
}

impl Stamp {
    pub(super) fn packer(
        message_type: MessageType,
        config: &Config,
        dialect: Dialect,
        size: u64,
        shape: u64,
    ) -> Self {
        let definition = match dialect {
            Dialect::Exact => Definition::fingerprint_of(message_type),
            Dialect::Loose => Definition::in_dialect(message_type, dialect).fingerprint(),
        };
        Self { unpacking: false, big_endian: config.order == ByteOrder::Big, definition, size, shape }
    }

    pub(super) fn unpacker(message_type: MessageType, config: &Config, dialect: Dialect) -> Self {
        Self { unpacking: true, ..Self::packer(message_type, config, dialect, 0, 0) }
    }

    fn check(self, saved: Self) -> Result<()> {
        if saved.unpacking != self.unpacking {
            let maker = if saved.unpacking { "an unpacker" } else { "a packer" };
            Err(error!(Mismatch, "the checkpoint was taken by {maker}"))
        } else if saved.big_endian != self.big_endian {
            Err(error!(
                Mismatch,
                "the checkpoint is of a {} message",
                ByteOrder::from_big(saved.big_endian).name()
            ))
        } else if saved.definition != self.definition {
            Err(error!(Mismatch, "the checkpoint is of another type"))
        } else if saved.size != self.size {
            Err(error!(
                Mismatch,
                "the checkpoint is of a value that packs to {} bytes, not {}", saved.size, self.size
            ))
        } else if saved.shape != self.shape {
            Err(error!(Mismatch, "the checkpoint is of a value with other counts or tags"))
        } else {
            Ok(())
        }
    }
}

impl Checkpoint {
    pub(super) fn new(stamp: Stamp, reached: Reached, arrived: &[u8]) -> Self {
        let mut body = Vec::with_capacity(HEAD + arrived.len() + 8);
        body.resize(HEAD, 0);
        let packed = to_slice::<_, false>(&Value(&(stamp, reached)), &Config::new(), &mut body);
        debug_assert!(matches!(packed, Ok(HEAD)));
        body.extend_from_slice(arrived);
        body.extend(fnv(FNV_START, &body).to_be_bytes());
        Self { version: VERSION, body }
    }

    /// What it holds, if it is whole.
    pub(super) fn open(&self) -> Result<Saved<'_>> {
        version::check("checkpoint", self.version, VERSION)?;
        let damaged = || error!(Damaged, "the checkpoint is damaged: its checksum differs");
        let whole =
            self.body.split_last_chunk().filter(|(body, sum)| fnv(FNV_START, body).to_be_bytes() == **sum);
        let (body, _) = whole.ok_or_else(damaged)?;
        if self.version == 1 {
            let ((stamp, position), arrived) = split::<(Stamp, u64)>(body).map_err(|_| damaged())?;
            let old_until = if stamp.unpacking { position } else { u64::MAX };
            return Ok(Saved { stamp, position, old_until, sum: None, arrived });
        }
        let ((stamp, Reached { position, old_until, sum }), arrived) = split(body).map_err(|_| damaged())?;
        Ok(Saved { stamp, position, old_until, sum: Some(sum), arrived })
    }
}

/// The value at the start of some bytes, and the rest.
fn split<T: Unpack>(bytes: &[u8]) -> Result<(T, &[u8])> {
    let mut value = T::blank();
    from_slice::<_, false>(&mut Value(&mut value), &Config::new(), bytes).map(|used| (value, &bytes[used..]))
}
