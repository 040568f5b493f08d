//! Sends a large value in pieces: one is packed while the last is unpacked, and both stay in the cache.

use super::parcel::{changed, cut, pack_all};
use super::sending::{Progress, Sending};
use super::settings::Settings;
use super::sizes;
use crate::sys::{Idle, Scratch, Transfer, make_room, spin, spin_until};
use dt_core::transport::Outgoing;
use dt_core::{Result, Source};

/// Sends the body that follows the head of `sending`.
pub(crate) fn send(
    outgoing: &Outgoing<impl Source>,
    settings: &Settings,
    mut sending: Sending,
    idle: Idle<'_>,
) -> Result<()> {
    let size = sending.size();
    let len = sizes::piece(size);
    let mut bytes = Scratch::new();
    let progress = spin(&mut *idle, || Ok(Some(sending.poll()?).filter(|&it| it != Progress::Going)))?;
    if progress == Progress::Late {
        pack_all(outgoing, settings, size, &mut bytes)?;
        return sending.start_pieces(bytes, cut(0..size as usize, len));
    }
    make_room(&mut bytes, len as u64)?;
    bytes.resize(len, 0);
    let mut piece = Transfer::new(bytes);
    let mut packer = settings.config().packer(outgoing.source());
    while packer.position() < size {
        let len = (size - packer.position()).min(len as u64) as usize;
        let is_short = packer.pack(&mut piece.bytes_mut()[..len])? < len;
        if is_short || (packer.position() == size && !packer.is_done()) {
            return Err(changed());
        }
        sending.next(|lane, to, mode| piece.send(lane, 0..len, to, mode))?;
        spin_until(&mut *idle, || piece.is_done())?;
    }
    spin_until(idle, || sending.is_over())
}
