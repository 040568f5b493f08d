//! Sends a large value in pieces: one is packed while the last is unpacked, and both stay in the cache.

use super::parcel::{cut, pack_all};
use super::sending::{Progress, Sending};
use super::settings::Settings;
use super::sizes;
use crate::sys::{Idle, Scratch, lending, spin, spin_until};
use dt_core::transport::{Outgoing, Outlet};
use dt_core::{Result, Source};

/// Sends each piece from where it has been packed, to a receiver that is ready.
struct Pieces<'a> {
    sending: &'a mut Sending,
    idle: Idle<'a>,
}

impl Outlet for Pieces<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        lending(|loans| {
            self.sending.next(|lane, to, mode| loans.send(lane, bytes, to, mode))?;
            spin_until(&mut *self.idle, || loans.is_done())
        })
    }

    fn piece_size(&self) -> Option<usize> {
        Some(sizes::piece(self.sending.size()))
    }
}

/// Sends the body that follows the head of `sending`.
pub(crate) fn send(
    outgoing: &Outgoing<impl Source>,
    settings: &Settings,
    mut sending: Sending,
    idle: Idle<'_>,
) -> Result<()> {
    let size = sending.size();
    let progress = spin(&mut *idle, || Ok(Some(sending.poll()?).filter(|&it| it != Progress::Going)))?;
    if progress == Progress::Done {
        return Ok(());
    }
    if progress == Progress::Late {
        let mut bytes = Scratch::new();
        pack_all(outgoing, settings, size, &mut bytes)?;
        return sending.start_pieces(bytes, cut(0..size as usize, sizes::piece(size)));
    }
    outgoing.stream(&settings.config(), size, &mut Pieces { sending: &mut sending, idle })?;
    spin_until(idle, || sending.is_over())
}
