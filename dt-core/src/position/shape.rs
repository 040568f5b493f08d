//! A value's counts and tags, sent ahead so that the receiver can allocate.

use crate::config::Config;
use crate::convert::message::{Message, MessageMut};
use crate::convert::reshape::Reshape;
use crate::convert::survey::Survey;
use crate::error::{Result, error};
use crate::peer::definition::Definition;
use crate::verbs::source::Source;
use crate::version;
use crate::walk::record::record;
use alloc::vec::Vec;

const VERSION: u32 = 1;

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

    pub(super) fn apply(&self, message: &mut impl MessageMut, config: &Config) -> Result<()> {
        version::check("shape", self.version, VERSION)?;
        if self.definition != Definition::fingerprint_of(message.outline()) {
            return Err(error!(Mismatch, "the shape is of another type"));
        }
        Reshape::new(&self.entries, self.size, config).run(message).map(drop)
    }
}

impl Config {
    /// [`shape`] with these settings.
    pub fn shape(&self, source: impl Source) -> Result<Shape> {
        let message = source.into_message();
        let mut survey = Survey { entries: Some(Vec::new()), ..Survey::default() };
        let size = survey.run(&message, self, false)?;
        let definition = Definition::fingerprint_of(message.outline());
        Ok(Shape { version: VERSION, definition, size, entries: survey.entries.unwrap_or_default() })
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
