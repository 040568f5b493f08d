//! Copies from a source to a target through a small window.

use crate::config::{ByteOrder, Config};
use crate::engine::message::{Message, MessageMut};
use crate::engine::whole::trailing;
use crate::error::Result;
use crate::message::source::{Source, Target};
use crate::message::values::Again;
use crate::schema::definition::Definition;
use crate::verbs::pieces::unpacker::Unpacker;

impl Config {
    /// [`copy`] with these limits.
    pub fn copy(&self, source: impl Source, target: impl Target) -> Result<()> {
        let mut to = target.into_message();
        let outcome = self.copy_message(&source.into_message(), &mut to);
        to.judged(outcome)
    }

    fn copy_message(&self, from: &impl Message, to: &mut impl MessageMut) -> Result<()> {
        let signature = from.outline().signature();
        if signature.is_none() || signature != to.outline().signature() {
            Definition::of_outline(to.outline())
                .compare_as(&Definition::of_outline(from.outline()), "the source")?;
        }
        let config = self.byte_order(ByteOrder::NATIVE);
        let mut packer = config.packer(Again(from));
        let mut unpacker = Unpacker::one_way(Again(to), &config, 0);
        let mut measure = |_| config.packed_size(Again(from)).unwrap_or(0);
        let mut window = [0; 8192];
        while !packer.is_done() {
            let len = packer.pack(&mut window)?;
            match unpacker.unpack_ahead(&window[..len], Some(&mut measure))? {
                used if used < len => return Err(trailing(used, len)),
                _ => {}
            }
        }
        unpacker.finish()
    }
}

/// Copies a source into a target with the same signature or definition, with no full-size buffer.
///
/// ```
/// use dt_core::Layout;
///
/// let (matrix, mut row) = ([1, 2, 3, 4, 5, 6], [0; 3]);
/// let column = Layout::vector(3, 1, 2, &Layout::of::<i32>()?)?;
/// dt_core::copy(column.view(&matrix, 1)?, &mut row)?;
/// assert_eq!(row, [1, 3, 5]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn copy(source: impl Source, target: impl Target) -> Result<()> {
    Config::new().copy(source, target)
}
