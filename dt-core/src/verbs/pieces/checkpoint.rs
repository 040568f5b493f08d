//! A saved position.
//!
//! It holds an offset and never a resume. Restoring finds the resume again from the value itself,
//! so no checkpoint can put a walk in a state that the value does not have.

use crate::config::{ByteOrder, Config};
use crate::describe::Dialect;
use crate::engine::message::Outline;
use crate::error::{Result, error};
use crate::hash::{FNV_START, fnv};
use crate::impls::inline::record;
use crate::schema::definition::Definition;
use crate::verbs::whole::{pack_into, unpack};
use crate::version;
use alloc::vec::Vec;

const VERSION: u32 = 1;
/// The packed size of a stamp and a position.
const HEAD: usize = 34;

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

impl Stamp {
    pub(super) fn packer(outline: Outline, config: &Config, dialect: Dialect, size: u64, shape: u64) -> Self {
        let definition = match dialect {
            Dialect::Exact => Definition::fingerprint_of(outline),
            Dialect::Loose => Definition::in_dialect(outline, dialect).fingerprint(),
        };
        Self { unpacking: false, big_endian: config.order == ByteOrder::Big, definition, size, shape }
    }

    pub(super) fn unpacker(outline: Outline, config: &Config, dialect: Dialect) -> Self {
        Self { unpacking: true, ..Self::packer(outline, config, dialect, 0, 0) }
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
    pub(super) fn new(stamp: Stamp, position: u64, arrived: &[u8]) -> Self {
        let mut body = Vec::with_capacity(HEAD + arrived.len() + 8);
        body.resize(HEAD, 0);
        let packed = pack_into(&(stamp, position), &mut body);
        debug_assert!(matches!(packed, Ok(HEAD)));
        body.extend_from_slice(arrived);
        body.extend(fnv(FNV_START, &body).to_be_bytes());
        Self { version: VERSION, body }
    }

    /// The position and the bytes that had arrived, if the checkpoint is whole and has this stamp.
    pub(super) fn open(&self, stamp: &dyn Fn(Dialect) -> Stamp) -> Result<(u64, &[u8])> {
        version::check("checkpoint", self.version, VERSION)?;
        let whole =
            self.body.split_last_chunk().filter(|(body, sum)| fnv(FNV_START, body).to_be_bytes() == **sum);
        let parts = whole.and_then(|(body, _)| body.split_at_checked(HEAD));
        let (head, arrived) =
            parts.ok_or_else(|| error!(Damaged, "the checkpoint is damaged: its checksum differs"))?;
        let (saved, position) = unpack(head)?;
        let loosely = |difference| stamp(Dialect::Loose).check(saved).or(Err(difference));
        stamp(Dialect::Exact).check(saved).or_else(loosely)?;
        Ok((position, arrived))
    }
}
