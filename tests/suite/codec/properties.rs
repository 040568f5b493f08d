//! Every way of packing and unpacking random values, against the naive encoder.

use crate::common::naive::Naive;
use crate::common::{ORDERS, config, cuts, pack_in_pieces};
use crate::for_each_type;
use dt_core::transport::{Incoming, Outgoing, interleave};
use dt_core::{ByteOrder, Checkpoint, ErrorKind, Shape, Target, Unpack, Unpacker};
use fastrand::Rng;

/// Random values with their naive bytes, in each byte order.
fn samples<T: Naive>(rng: &mut Rng, count: usize) -> Vec<(T, ByteOrder, Vec<u8>)> {
    let sample = |index: usize| {
        let value = T::random(rng);
        let bytes = value.encode(ORDERS[index % 2]);
        (value, ORDERS[index % 2], bytes)
    };
    (0..count).map(sample).collect()
}

/// Passes a value through its own packed form, as saving it would.
fn saved<T: Unpack>(value: &T) -> T {
    dt_core::unpack(&dt_core::pack(value).unwrap()).unwrap()
}

fn whole<T: Naive + Unpack>(rng: &mut Rng) {
    for (value, order, bytes) in samples::<T>(rng, 40) {
        let config = config(order);
        assert_eq!(config.pack(&value).unwrap(), bytes);
        assert_eq!(config.packed_size(&value).unwrap(), bytes.len() as u64);
        let mut out = vec![0xaa; bytes.len() + 3];
        assert_eq!(config.pack_into(&value, &mut out).unwrap(), bytes.len());
        assert_eq!(out, [&bytes[..], &[0xaa; 3]].concat());
        assert_eq!(config.unpack::<T>(&bytes).unwrap().encode(order), bytes);
        let mut target = T::random(rng);
        assert_eq!(config.unpack_into(&mut target, &out).unwrap(), bytes.len());
        assert_eq!(target.encode(order), bytes);
        assert_eq!(config.unpack::<T>(&out).err().unwrap().kind(), ErrorKind::TrailingBytes);
    }
}
for_each_type!(whole);

fn every_split<T: Naive + Unpack>(rng: &mut Rng) {
    for (value, order, bytes) in samples::<T>(rng, 2) {
        let config = config(order);
        for split in 0..bytes.len() {
            let (mut packer, mut out) = (config.packer(&value), vec![0; bytes.len()]);
            assert_eq!(packer.pack(&mut out[..split]).unwrap(), split);
            assert_eq!((packer.is_done(), packer.position()), (false, split as u64));
            assert_eq!(packer.pack(&mut out[split..]).unwrap(), bytes.len() - split);
            assert!(packer.is_done() && out == bytes, "split at {split}");

            let mut unpacker = config.unpacker::<T>();
            assert_eq!(unpacker.unpack(&bytes[..split]).unwrap(), split);
            assert!(!unpacker.is_done());
            assert_eq!(unpacker.unpack(&bytes[split..]).unwrap(), bytes.len() - split);
            assert!(unpacker.is_done());
            assert_eq!(unpacker.finish().unwrap().encode(order), bytes, "split at {split}");

            assert_eq!(config.unpack::<T>(&bytes[..split]).err().unwrap().kind(), ErrorKind::Truncated);
            let short = config.pack_into(&value, &mut out[..split]).unwrap_err();
            assert_eq!((short.kind(), short.offset()), (ErrorKind::ShortOutput, split as u64));
        }
    }
}
for_each_type!(every_split);

fn many_pieces<T: Naive + Unpack>(rng: &mut Rng) {
    for (value, order, bytes) in samples::<T>(rng, 30) {
        let longest = [1, 3, 20, 700][rng.usize(..4)];
        assert_eq!(pack_in_pieces(config(order).packer(&value), longest), bytes);
        let mut target = T::random(rng);
        let mut unpacker = config(order).unpacker_into(&mut target);
        for piece in cuts(rng, bytes.len(), longest) {
            assert_eq!(unpacker.unpack(&[]).unwrap(), 0);
            assert_eq!(unpacker.unpack(&bytes[piece.clone()]).unwrap(), piece.len());
        }
        assert_eq!(unpacker.unpack(b"next").unwrap(), 0);
        unpacker.finish().unwrap();
        assert_eq!(target.encode(order), bytes);
    }
}
for_each_type!(many_pieces);

fn seeks<T: Naive + Unpack>(rng: &mut Rng) {
    // Enough elements for the index to be used.
    let value: Vec<T> = (0..300).map(|_| T::random(rng)).collect();
    let bytes = value.encode(ByteOrder::Big);
    let mut packer = dt_core::packer(&value);
    for _ in 0..300 {
        let (offset, mut window) = (rng.usize(..=bytes.len()), vec![0; rng.usize(..90)]);
        packer.seek(offset as u64).unwrap();
        if rng.bool() {
            let checkpoint: Checkpoint = saved(&packer.checkpoint());
            packer.seek(0).unwrap();
            packer.restore(&checkpoint).unwrap();
        }
        let len = packer.pack(&mut window).unwrap();
        assert_eq!(window[..len], bytes[offset..bytes.len().min(offset + window.len())]);
    }
    packer.seek(bytes.len() as u64).unwrap();
    assert!(packer.is_done());
    assert_eq!(packer.seek(bytes.len() as u64 + 1).unwrap_err().kind(), ErrorKind::Position);
}
for_each_type!(seeks);

fn saved_unpacks<T: Naive + Unpack>(rng: &mut Rng) {
    for (_, order, bytes) in samples::<T>(rng, 12) {
        let mut checkpoint = config(order).unpacker::<T>().checkpoint().unwrap();
        for piece in cuts(rng, bytes.len(), 1 + bytes.len() / 8) {
            let mut target = T::random(rng);
            let mut unpacker = config(order).unpacker_into(&mut target);
            unpacker.restore(&checkpoint).unwrap();
            assert_eq!(unpacker.position(), piece.start as u64);
            unpacker.unpack(&bytes[piece]).unwrap();
            checkpoint = saved(&unpacker.checkpoint().unwrap());
        }
        let mut unpacker = config(order).unpacker::<T>();
        unpacker.restore(&checkpoint).unwrap();
        assert_eq!(unpacker.finish().unwrap().encode(order), bytes);
    }
}
for_each_type!(saved_unpacks);

fn any_order<T: Naive + Unpack>(rng: &mut Rng) {
    for (value, order, bytes) in samples::<T>(rng, 16) {
        let shape: Shape = saved(&dt_core::shape(&value).unwrap());
        assert_eq!(shape.packed_size(), bytes.len() as u64);
        let longest = [1, 5, 40, 900][rng.usize(..4)];
        let mut pieces = cuts(rng, bytes.len(), longest);
        let resent = cuts(rng, bytes.len(), longest);
        pieces.extend(resent.into_iter().filter(|_| rng.u8(..4) == 0));
        rng.shuffle(&mut pieces);

        let (mut target, mut arrived) = (T::random(rng), vec![false; bytes.len()]);
        let mut assembler = config(order).assembler(&mut target).with_shape(&shape).unwrap();
        for piece in pieces {
            if rng.u8(..64) == 0 {
                let missing: Vec<_> = (0..bytes.len() as u64).filter(|&at| !arrived[at as usize]).collect();
                assert_eq!(assembler.missing().flatten().collect::<Vec<_>>(), missing);
                assert_eq!(assembler.finish().is_ok(), missing.is_empty());
            }
            assembler.put(piece.start as u64, &bytes[piece.clone()]).unwrap();
            arrived[piece].fill(true);
        }
        assembler.finish().unwrap();
        assert_eq!(target.encode(order), bytes);
    }
}
for_each_type!(any_order);

/// A reader that gives its bytes in pieces of random sizes.
struct Trickle<'a>(&'a [u8], Rng);

impl std::io::Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let len = buffer.len().min(self.1.usize(1..12));
        self.0.read(&mut buffer[..len])
    }
}

/// The value's bytes and how many were used, or the kind, the path and the offset of its error.
type Outcome = Result<(Vec<u8>, u64), (ErrorKind, String, u64)>;

fn outcome<T: Naive + Unpack>(
    order: ByteOrder,
    unpack: impl FnOnce(&mut T) -> dt_core::Result<u64>,
) -> Outcome {
    let mut target = dt_core::blank::<T>();
    match unpack(&mut target) {
        Ok(used) => Ok((target.encode(order), used)),
        Err(error) => Err((error.kind(), error.path().into(), error.offset())),
    }
}

fn in_windows(mut unpacker: Unpacker<impl Target>, bytes: &[u8], rng: &mut Rng) -> dt_core::Result<u64> {
    let longest = [1, 9, 200][rng.usize(..3)];
    cuts(rng, bytes.len(), longest)
        .into_iter()
        .try_for_each(|piece| unpacker.unpack(&bytes[piece]).map(drop))?;
    let used = unpacker.position();
    unpacker.finish().map(|()| used)
}

/// Whatever the bytes, one call and many agree, in the kind, the path and the offset of an error too. Only a call that
/// knows the size of its input can refuse a count at once, so those are compared among themselves.
fn damaged_input<T: Naive + Unpack>(rng: &mut Rng) {
    for (_, order, mut bytes) in samples::<T>(rng, 150) {
        let (config, is_cut) = (config(order), rng.u8(..4) == 0);
        if is_cut {
            bytes.truncate(rng.usize(..bytes.len()));
        }
        for _ in 0..if is_cut { 0 } else { rng.usize(1..4) } {
            let at = rng.usize(..bytes.len());
            bytes[at] = [0, 1, 2, 0x80, 0xff, rng.u8(..)][rng.usize(..6)];
        }
        let size = bytes.len() as u64;
        let at_once =
            outcome::<T>(order, |target| config.unpack_into(target, &bytes).map(|used| used as u64));
        let sized = outcome::<T>(order, |target| {
            in_windows(Incoming::new(target).unpacker(&config, size), &bytes, rng)
        });
        assert_eq!(at_once, sized);

        let open = outcome::<T>(order, |target| in_windows(config.unpacker_into(target), &bytes, rng));
        let streamed = outcome::<T>(order, |target| config.read_into(target, Trickle(&bytes, rng.fork())));
        assert_eq!(open, streamed);
        assert!(open == at_once || matches!((&open, &at_once), (Err(_), Err((ErrorKind::Truncated, ..)))));
        assert!(
            !is_cut || matches!(open, Err((ErrorKind::Truncated, _, offset)) if offset == size),
            "{open:?}"
        );
    }
}
for_each_type!(damaged_input);

/// Every call that blocks gives the naive bytes, and takes them.
fn streams_and_transports<T: Naive + Unpack>(rng: &mut Rng) {
    for count in [0, 1, 7, 400] {
        let value: Vec<T> = (0..count).map(|_| T::random(rng)).collect();
        let (config, bytes) = (config(ByteOrder::NATIVE), value.encode(ByteOrder::NATIVE));
        let mut stream = Vec::new();
        config.write(&value, &mut stream).unwrap();
        assert!(stream == bytes);
        let mut reader = Trickle(&stream, rng.fork());
        assert!(config.read::<Vec<T>>(&mut reader).unwrap().encode(ByteOrder::NATIVE) == bytes);

        let (outgoing, mut rest) = (Outgoing::new(&value), Vec::new());
        let segments = outgoing.split(&config, 12, u64::MAX, &mut rest).unwrap().unwrap();
        assert!(interleave(0, &rest, &segments).flatten().eq(&bytes));
        let lent = segments.iter().map(|segment| segment.bytes.len() as u64).sum();
        assert_eq!(outgoing.measure(&config, 12).unwrap(), (bytes.len() as u64, lent));

        let mut copy = vec![T::random(rng)];
        dt_core::copy(&value, &mut copy).unwrap();
        assert!(copy.encode(ByteOrder::NATIVE) == bytes);
    }
}
for_each_type!(streams_and_transports);
