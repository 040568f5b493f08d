//! A value's counts and tags, sent ahead so that the receiver can allocate.

use crate::codec::{Account, Budget, Reshape, Scan, ShapeEntries, Subject, scan};
use crate::config::Config;
use crate::error::{Result, error};
use crate::schema::Definition;
use crate::type_map::Dialect;
use crate::types::record;
use crate::version;
use crate::walk::{Message, MessageMut, MessageType, Source, changed};
use alloc::vec::Vec;

const VERSION: u32 = 1;
/// The most input to wait for. Under the default limit it pays for 1 TiB.
const MAX_WAIT: u64 = 16 << 30;

/// The counts and tags of a value, and nothing else of it. It is a `Datatype`, and the same in
/// every byte order. Made by [`shape`], for [`Assembler::with_shape`](crate::Assembler::with_shape).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    version: u32,
    definition: u64,
    size: u64,
    entries: Vec<u8>,
}

record!(Shape { version: u32, definition: u64, size: u64, entries: Vec<u8> });

impl Shape {
    /// The packed size of the value.
    pub fn packed_size(&self) -> u64 {
        self.size
    }

    pub(super) fn of(message: &impl Message, config: &Config, subject: Subject) -> Result<Self> {
        let (size, scan) =
            scan(message, config, subject, Scan { entries: Some(Vec::new()), ..Scan::default() })?;
        let definition = Definition::fingerprint_of(message.message_type());
        Ok(Self { version: VERSION, definition, size, entries: scan.entries.unwrap_or_default() })
    }

    /// The dialects that the shape may be in, if it is of this type.
    pub(super) fn dialects(&self, message_type: MessageType) -> Result<&'static [Dialect]> {
        version::check("shape", self.version, VERSION)?;
        if self.definition == Definition::fingerprint_of(message_type) {
            Ok(&[Dialect::Exact, Dialect::Loose])
        } else if self.definition == Definition::in_dialect(message_type, Dialect::Loose).fingerprint() {
            Ok(&[Dialect::Loose])
        } else {
            Err(error!(Mismatch, "the shape is of another type"))
        }
    }

    /// Gives a target these counts and tags, as far as `arrived` bytes of the message pay for them.
    pub(super) fn apply(
        &self,
        message: &mut impl MessageMut,
        config: &Config,
        budget: &mut Budget,
        arrived: u64,
    ) -> Result<Applied> {
        budget.count_input(self.size.min(arrived.saturating_add(self.entries.len() as u64)));
        let mut first_error = None;
        for &dialect in self.dialects(message.message_type())? {
            let mut wanted = u64::MAX;
            let mut note = |input| {
                wanted = input;
                0
            };
            budget.rewind();
            let account = Account { budget, lookahead: Some(&mut note) };
            let entries = ShapeEntries::new(&self.entries, dialect, self.size);
            match Reshape::new(entries, config, account).run(message) {
                Ok(()) => return Ok(Applied::Whole),
                Err(_) if wanted <= self.size.min(MAX_WAIT) => return Ok(Applied::Until(wanted)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(changed))
    }
}

/// How far [`Shape::apply`] has come.
pub(super) enum Applied {
    Whole,
    /// It can go on once so many bytes have arrived.
    Until(u64),
}

impl Config {
    /// [`shape`] with these settings.
    pub fn shape(&self, source: impl Source) -> Result<Shape> {
        Shape::of(&source.into_message(), self, Subject::Source)
    }
}

/// The shape of a source.
///
/// ```
/// let text = String::from("héllo");
/// let (shape, bytes) = (dt_core::shape(&text)?, dt_core::pack(&text)?);
///
/// let mut copy = String::new();
/// let mut assembler = dt_core::assembler(&mut copy).with_shape(&shape)?;
/// assembler.put(10, &bytes[10..])?;
/// assembler.put(0, &bytes[..10])?;
/// assembler.finish()?;
/// assert_eq!(copy, text);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn shape(source: impl Source) -> Result<Shape> {
    Config::new().shape(source)
}
