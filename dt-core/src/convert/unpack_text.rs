//! Unpacks text. Each byte is validated once, and only whole characters enter the `String`.

use super::cursor::Progress;
use super::unpack::Unpacking;
use super::unpack_sequence::Holder;
use crate::describe::Step;
use crate::error::{Result, error};
use crate::walk::visit::{Rule, Visitor};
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

impl<'a, const SWAP: bool, const FROZEN: bool> Unpacking<'_, 'a, SWAP, FROZEN> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn fill_string(&mut self, at: &'a [u8], text: &mut String, rule: Rule) -> Option<&'a [u8]> {
        if !FROZEN
            && let Some((count, bytes, rest)) = Self::whole(at, &rule, 1)
            && let Some(whole) = super::bulk::text(bytes)
        {
            text.clear();
            if count > text.capacity()
                && let Err(error) = self.reserve_text(text, count as u64)
            {
                return self.fail(at, 0, error);
            }
            text.push_str(whole);
            return Some(rest);
        }
        self.fill_text(at, text, &rule.copied())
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
    ) -> Option<()> {
        let piece = match from_utf8(bytes) {
            Ok(piece) => piece,
            Err(bad) => {
                return self.fail(
                    after,
                    bytes.len() - bad.valid_up_to(),
                    error!(InvalidText, "the text is not UTF-8"),
                );
            }
        };
        let end = progress.index + bytes.len() as u64;
        if FROZEN {
            if !piece.is_empty() {
                overwrite(text, progress.index as usize, piece);
            }
        } else {
            if end > text.capacity() as u64
                && let Err(error) = self.reserve_text(text, end.max(2 * progress.index).min(progress.count))
            {
                return self.fail(after, bytes.len(), error);
            }
            text.push_str(piece);
        }
        progress.index = end;
        Some(())
    }

    /// The slow twin of [`fill_string`](Self::fill_string). The carry holds a cut character.
    #[inline(never)]
    fn fill_text(&mut self, at: &'a [u8], text: &mut String, rule: &Rule) -> Option<&'a [u8]> {
        let holder = if FROZEN { Holder::Fixed(text.len()) } else { Holder::Growing(1) };
        let (mut at, mut progress) = self.open(at, rule, holder)?;
        if self.state.cursor.steps.pop().is_some() {
            at = take(&mut self.parked);
        } else if !FROZEN {
            text.clear();
        }
        let mut carry = take(&mut self.state.cursor.carry);
        let left = progress.count - progress.index - carry.len() as u64;
        let rest = &at[left.min(at.len() as u64) as usize..];
        let last = (at.len() - rest.len()) as u64 == left;
        let body = |at: &'a [u8]| &at[..at.len() - rest.len()];
        if FROZEN && progress.index > 0 {
            self.state.orphans = body(at).iter().take(3).take_while(|&&byte| is_continuation(byte)).count();
            at = &at[self.state.orphans..];
            progress.index += self.state.orphans as u64;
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
        self.state.cursor.carry = carry;
        if last {
            return Some(rest);
        }
        self.state.needed = progress.count - progress.index - carried;
        self.state.cursor.steps.push(Step::Atom { done: 0, size: 1 });
        self.state.cursor.stop(progress.step())
    }
}
