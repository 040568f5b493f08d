//! Unpacks text. Each byte is validated once, and only whole characters enter the `String`.

use super::sequence::Takes;
use super::{Mode, Unpacking};
use crate::describe::Step;
use crate::engine::resume::Progress;
use crate::error::{Result, error};
use crate::memory::bulk;
use crate::walk::rule::Rule;
use crate::walk::visit::{Visitor, Walked};
use alloc::string::String;
use core::mem::take;
use core::str::from_utf8;

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// How many bytes the character that starts with `lead` claims.
fn char_len(lead: u8) -> usize {
    (lead.leading_ones() as usize).clamp(1, 4)
}

/// How many bytes at the end of `bytes` start a character and do not finish it.
fn unfinished(bytes: &[u8]) -> usize {
    match bytes.iter().rev().take(3).position(|&byte| !is_continuation(byte)) {
        Some(back) if char_len(bytes[bytes.len() - 1 - back]) > back + 1 => back + 1,
        _ => 0,
    }
}

/// Puts `piece` at byte `start`. An old character that it cuts has not arrived yet, so is blanked.
fn overwrite(text: &mut String, start: usize, piece: &str) {
    for edge in [start, start + piece.len()] {
        let low = (0..=edge).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let high = (edge..).find(|&at| text.is_char_boundary(at)).unwrap_or(edge);
        text.replace_range(low..high, &"\0\0\0\0"[..high - low]);
    }
    text.replace_range(start..start + piece.len(), piece);
}

impl<'a, const SWAP: bool, M: Mode> Unpacking<'_, 'a, SWAP, M> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take_text(&mut self, at: &'a [u8], text: &mut String, rule: Rule) -> Walked<&'a [u8]> {
        if !M::SHAPED
            && let Some((count, bytes, rest)) = Self::whole(at, &rule, 1)
            && let Some(whole) = bulk::text(bytes)
        {
            text.clear();
            if count > text.capacity()
                && let Err(error) = self.reserve_text(text, count as u64)
            {
                return Err(self.fail(at, 0, error));
            }
            text.push_str(whole);
            return Ok(rest);
        }
        self.text_in_pieces(at, text, &rule.copied())
    }

    #[inline(never)]
    fn reserve_text(&mut self, text: &mut String, len: u64) -> Result<()> {
        self.account().charge(len - text.capacity() as u64, 1)?;
        let more = usize::try_from(len - text.len() as u64).unwrap_or(usize::MAX);
        text.try_reserve_exact(more).map_err(|_| error!(OutOfMemory, "cannot allocate {len} bytes of text"))
    }

    /// Adds whole characters. `after` is how much of the window follows them.
    fn put_text(
        &mut self,
        text: &mut String,
        progress: &mut Progress,
        bytes: &[u8],
        after: &'a [u8],
    ) -> Walked<()> {
        let piece = from_utf8(bytes).map_err(|bad| {
            self.fail(after, bytes.len() - bad.valid_up_to(), error!(InvalidText, "the text is not UTF-8"))
        })?;
        let end = progress.index + bytes.len() as u64;
        if M::SHAPED {
            if !piece.is_empty() {
                overwrite(text, progress.index as usize, piece);
            }
        } else {
            if end > text.capacity() as u64
                && let Err(error) = self.reserve_text(text, end.max(2 * progress.index).min(progress.count))
            {
                return Err(self.fail(after, bytes.len(), error));
            }
            text.push_str(piece);
        }
        progress.index = end;
        Ok(())
    }

    /// The slow twin of [`take_text`](Self::take_text). The carry holds a cut character.
    #[inline(never)]
    fn text_in_pieces(&mut self, at: &'a [u8], text: &mut String, rule: &Rule) -> Walked<&'a [u8]> {
        let takes = if M::SHAPED { Takes::Only(text.len()) } else { Takes::Any(1) };
        let (mut at, mut progress) = self.open(at, rule, takes)?;
        if self.walker.pop().is_some() {
            at = self.walker.arrive(at);
        } else if !M::SHAPED {
            text.clear();
        }
        let mut carry = take(&mut self.walker.resume.carry);
        let left = progress.count - progress.index - carry.len() as u64;
        let rest = &at[left.min(at.len() as u64) as usize..];
        let last = (at.len() - rest.len()) as u64 == left;
        let body = |at: &'a [u8]| &at[..at.len() - rest.len()];
        if M::SHAPED && progress.index > 0 {
            self.notes.orphans = body(at).iter().take(3).take_while(|&&byte| is_continuation(byte)).count();
            at = &at[self.notes.orphans..];
            progress.index += self.notes.orphans as u64;
        }
        if let Some(&lead) = carry.first() {
            let more = body(at).len().min(char_len(lead) - carry.len());
            carry.extend_from_slice(&at[..more]);
            at = &at[more..];
            if carry.len() == char_len(lead) || last {
                self.put_text(text, &mut progress, &carry, at)?;
                carry.clear();
            }
        }
        let whole = body(at).len() - if last { 0 } else { unfinished(body(at)) };
        self.put_text(text, &mut progress, &at[..whole], &at[whole..])?;
        carry.extend_from_slice(body(&at[whole..]));
        let carried = carry.len() as u64;
        self.walker.resume.carry = carry;
        if last {
            return Ok(rest);
        }
        self.notes.needed = progress.count - progress.index - carried;
        self.walker.unwind(Step::Atom { done: 0, size: 1 });
        Err(self.walker.unwind(progress.step()))
    }
}
