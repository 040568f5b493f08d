//! Unpacks text. Each byte is validated once, and only whole characters enter the `String`.

use super::Reader;
use super::input::Rest;
use super::sequence::Takes;
use crate::error::error;
use crate::walk::memory::blank;
use crate::walk::{Progress, Rule, Stance, VisitMut, Visitor, Walked, bulk, changed};
use alloc::string::String;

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

impl<const IS_FLEXIBLE: bool> Reader<'_, IS_FLEXIBLE> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take_text(&mut self, at: Rest, text: &mut String, rule: Rule) -> Walked<Rest> {
        if let Some((count, bytes)) = self.whole(&at, &rule, 1)
            && !self.expects_length(&rule)
            && self.set_whole_text(text, bytes)
        {
            self.promise(1, count as u64);
            return Ok(at.after(rule.head() as usize + count));
        }
        self.text_apart(at, text, &rule.copied())
    }

    /// Gives a text all of its bytes, and tells whether it could with no more ado. If not, it may have lost its old ones.
    #[inline(always)]
    fn set_whole_text(&mut self, text: &mut String, bytes: &[u8]) -> bool {
        let len = bytes.len();
        if self.keeps_shape() && (len != text.len() || !bytes.is_ascii()) {
            return false;
        }
        if len > text.capacity() {
            let is_paid = self.budget.try_charge((len - text.capacity()) as u64);
            let Some(room) = is_paid.then(|| blank::text_with_capacity(len)).flatten() else { return false };
            *text = room;
        }
        bulk::set_text(text, bytes)
    }

    fn reserve_text(&mut self, at: &Rest, text: &mut String, len: u64) -> Walked<()> {
        let reserved = self.account().reserve_text(text, len);
        self.check(at, 0, reserved)
    }

    #[inline(never)]
    pub(crate) fn text_apart(&mut self, at: Rest, text: &mut String, rule: &Rule) -> Walked<Rest> {
        let takes = if self.keeps_shape() { Takes::Only(text.len()) } else { Takes::Any };
        let (at, progress) = self.open(at, rule, takes, 1)?;
        if !self.keeps_shape() {
            text.clear();
        }
        self.text_from(at, text, progress)
    }

    /// Passes the end of a character whose start has not come.
    fn pass_orphans(&mut self, mut at: Rest, mut progress: Progress) -> Walked<(Rest, Progress)> {
        for _ in 0..progress.left().min(3) {
            if at.len() == 0 {
                at = self.refill(at, 1, 1).map_err(|_| self.context.unwind_element(progress))?;
            }
            let Some(memo) = self.options.memo.as_mut().filter(|_| is_continuation(at.bytes()[0])) else {
                break;
            };
            memo.orphans += 1;
            progress.index += 1;
            at = at.after(1);
        }
        Ok((at, progress))
    }

    /// Goes on with a text. In a shaped target, that may be in the middle of a character.
    #[inline(never)]
    pub(crate) fn text_from(
        &mut self,
        mut at: Rest,
        text: &mut String,
        mut progress: Progress,
    ) -> Walked<Rest> {
        if text.len() as u64 != if self.keeps_shape() { progress.count } else { progress.index } {
            return Err(self.fail(&at, 0, changed()));
        }
        if self.stance() == Stance::Shaped && progress.index > 0 {
            (at, progress) = self.pass_orphans(at, progress)?;
        }
        while progress.left() > 0 {
            let here = &at.bytes()[..progress.left().min(at.len() as u64) as usize];
            let len = here.len() - if here.len() as u64 == progress.left() { 0 } else { unfinished(here) };
            if len == 0 {
                let least =
                    here.first().map_or(1, |&lead| progress.left().min(char_len(lead) as u64) as usize);
                at = self
                    .refill(at, least, progress.left())
                    .map_err(|_| self.context.unwind_element(progress))?;
                continue;
            }
            if progress.index == 0 && len as u64 == progress.count && self.set_whole_text(text, here) {
                return Ok(at.after(len));
            }
            let piece = core::str::from_utf8(&here[..len]);
            let piece = piece
                .map_err(|bad| error!(InvalidText, "the text is not UTF-8").after(bad.valid_up_to() as u64));
            let piece = self.check(&at, 0, piece)?;
            let end = progress.index + len as u64;
            if self.keeps_shape() {
                overwrite(text, progress.index as usize, piece);
            } else {
                if end > text.capacity() as u64 {
                    self.reserve_text(&at, text, end.max(2 * progress.index).min(progress.count))?;
                }
                text.push_str(piece);
            }
            progress.index = end;
            at = at.after(len);
        }
        Ok(at)
    }
}
