//! Files with any content behind true checksums.

use dt_core::transport::FrameHead;
use dt_core::{Config, Definition, Result};
use dt_file::{File, Part};
use std::io::Cursor;

/// An index's lengths and marks, and the codes of its notes.
pub type Tables = (Vec<u64>, Vec<[u64; 5]>, Vec<u8>);

pub fn open(
    config: &Config,
    definition: Definition,
    payload: &[u8],
    index: Option<Tables>,
) -> Result<File<Cursor<Vec<u8>>>> {
    let sum = |bytes: &[u8]| crc32fast::hash(bytes).to_be_bytes();
    let mut bytes = FrameHead::new(config, definition.clone(), payload.len() as u64).to_bytes()?;
    bytes.extend([payload, &sum(payload)].concat());
    if let Some((lengths, marks, codes)) = index {
        let notes = dt_core::pack(&(0_u64, Some(definition), codes, 0_u64))?;
        let head = dt_core::pack(&(2_u32, lengths.len(), marks.len(), notes.len()))?;
        let body = [dt_core::pack(dt_core::items(&lengths))?, dt_core::pack(dt_core::items(&marks))?, notes]
            .concat();
        bytes.extend([&FrameHead::INDEX_MAGIC[..], &head, &sum(&head), &body].concat());
        bytes.extend(payload.chunks(65_536).chain(body.chunks(4_096)).flat_map(sum));
    }
    File::new(Cursor::new(bytes), config)
}

/// Asks a part all that can be asked, and the same of those inside it, while `steps` last.
pub fn visit(part: &Part<'_>, steps: &mut u32) -> Result<()> {
    let Some(left) = steps.checked_sub(1) else { return Ok(()) };
    *steps = left;
    if part.packed_size().is_err() {
        *steps /= 4;
    }
    let _ = (part.shape(), part.bytes(|_| Ok(())));
    let count = part.count()?;
    let _ = part.child(count / 2).and_then(|child| child.value());
    let _ = part.range(count / 2..count).and_then(|range| range.value());
    let _ = part.block(&[0..1, 1..2]).and_then(|block| block.value());
    if let Some((_, fields)) = part.variant()? {
        visit(&fields, steps)?;
    }
    part.children()?.take(4).try_for_each(|child| visit(&child?, steps))
}
