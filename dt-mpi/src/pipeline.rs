//! Moves a large value in pieces: one is packed while the last is unpacked, and both stay in the cache.

use crate::arrival::Pieces;
use crate::envelope::{self, Body, Head};
use crate::scratch::Scratch;
use crate::sys::{self, Comm};
use dt_core::__private::transport::{self, Again, Message, MessageMut, Outline};
use dt_core::type_map::{Field, Kind};
use dt_core::{ByteOrder, Config, Result, TypeMap};
use mpi::{Rank, Tag};
use std::collections::BTreeSet;

/// Of the powers of two from 32 KiB to this, the fastest over shared memory.
const PIECE: usize = 256 << 10;

/// Whether a message of this packed size is worth cutting, and is sure to pack now that it has a size.
pub(crate) fn suits(outline: Outline, size: u64) -> bool {
    size > PIECE as u64 && matches!(outline, Outline::Value(map) | Outline::Items(map, _) if !converts(map))
}

/// Whether any part has `wire` or `with`, which may refuse a value.
fn converts(root: &'static TypeMap) -> bool {
    let (mut seen, mut maps) = (BTreeSet::new(), vec![root]);
    while let Some(map) = maps.pop() {
        match map.kind() {
            _ if !seen.insert(std::ptr::from_ref(map)) => {}
            Kind::Scalar(_) => {}
            Kind::Array { element, .. } => maps.push(element),
            Kind::Boxed(element) | Kind::Buffer { element, .. } => maps.push(element.type_map()),
            Kind::Struct(fields) => maps.extend(fields.iter().filter_map(Field::type_map)),
            Kind::Enum { variants, .. } => {
                maps.extend(variants.iter().flat_map(|variant| variant.fields()).filter_map(Field::type_map));
            }
            _ => return true,
        }
    }
    false
}

/// A receiver that waits for `left` more bytes. Only an impure `len` can leave any, and then an empty
/// piece releases it.
struct Receiver {
    address: (Rank, Tag, Comm),
    left: u64,
}

impl Receiver {
    fn give(&self, bytes: &[u8]) {
        let (rank, tag, comm) = self.address;
        sys::send(bytes, rank, tag, comm);
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        if self.left > 0 {
            self.give(&[]);
        }
    }
}

/// Sends a message of `size` bytes. It blocks inside MPI, so the mailbox must be idle.
pub(crate) fn send(
    message: &impl Message,
    config: &Config,
    order: ByteOrder,
    size: u64,
    address: (Rank, Tag, Comm),
) -> Result<()> {
    let (mut packer, mut piece) = (config.byte_order(order).packer(Again(message)), Scratch::new());
    Head::new(message.outline(), order, Body::Pieces, size).write(&mut piece)?;
    let mut receiver = Receiver { address, left: size };
    receiver.give(&piece);
    piece.resize(PIECE, 0);
    while receiver.left > 0 && !packer.is_done() {
        let len = packer.pack(&mut piece[..receiver.left.min(PIECE as u64) as usize])?;
        receiver.left -= len as u64;
        if len > 0 {
            receiver.give(&piece[..len]);
        }
    }
    Ok(())
}

/// Unpacks each piece as it comes.
pub(crate) fn unpack(
    head: &Head,
    pieces: &mut Pieces,
    message: &mut impl MessageMut,
    config: &Config,
) -> Result<()> {
    let mut unpacker = transport::unpacker(Again(message), &config.byte_order(head.order()), head.size);
    pieces.try_for_each(|piece| unpacker.unpack(&piece).map(drop))?;
    let used = unpacker.position();
    unpacker.finish().and_then(|()| envelope::none_left(head.size.saturating_sub(used)))
}
