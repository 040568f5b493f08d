//! A part's bytes, in pieces that end where a record or a character does.

use dt_core::Result;
use dt_file::Part;

/// Gives `each` whole records of `size` bytes, which is not 0.
pub fn records(part: &Part<'_>, size: usize, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut begun = Vec::new();
    part.bytes(|mut piece| {
        if !begun.is_empty() {
            let (rest, after) = piece.split_at(piece.len().min(size - begun.len()));
            begun.extend_from_slice(rest);
            piece = after;
            if begun.len() == size {
                each(&begun)?;
                begun.clear();
            }
        }
        let (whole, rest) = piece.split_at(piece.len() - piece.len() % size);
        begun.extend_from_slice(rest);
        each(whole)
    })
}

/// Gives `each` whole characters.
pub fn text(part: &Part<'_>, mut each: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let invalid = || error!(InvalidText, "a text is not UTF-8");
    let mut waiting = Vec::new();
    part.bytes(|piece| {
        waiting.extend_from_slice(piece);
        let valid = waiting.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        each(valid)?;
        waiting.drain(..valid.len());
        if waiting.len() < 4 { Ok(()) } else { Err(invalid()) }
    })?;
    if waiting.is_empty() { Ok(()) } else { Err(invalid()) }
}
