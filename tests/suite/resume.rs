//! Checkpoints, fragments and streams: what they refuse, and what they must survive.

use crate::common;
use crate::common::naive::Naive;
use crate::common::types::{Event, Everything, Tile, tile};
use crate::common::{config, failure, hex, kind};
use dt_core::{ByteOrder, Checkpoint, Config, Datatype, ErrorKind};
use fastrand::Rng;
use std::io::{self, Read, Write};

/// Open MPI once lost its place here. Byte 2317 is five bytes into an `f64`.
#[test]
fn a_scalars_tail_arrives_before_its_head() {
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Gapped(i32, #[datatype(skip)] i32, i32, f64, #[datatype(skip)] f64, f64);
    let values: Vec<_> =
        (0..331).map(|i| Gapped(i, -1, 2 * i, f64::from(i) / 7.0, -1.0, f64::from(i) / 3.0)).collect();
    let bytes: Vec<u8> =
        values.iter().flat_map(|v| ((v.0, v.2), (v.3, v.5)).encode(ByteOrder::Big)).collect();
    assert_eq!(bytes.len(), 7944);

    let mut target = vec![Gapped(0, -1, 0, 0.0, -1.0, 0.0); 331];
    let (mut packer, mut assembler) =
        (dt_core::packer(dt_core::items(&values)), dt_core::assembler(dt_core::items_mut(&mut target)));
    for (offset, len) in [(0, 992), (2317, 4960), (992, 1325), (7277, 667)] {
        let mut fragment = vec![0; len];
        packer.seek(offset as u64).unwrap();
        packer.pack(&mut fragment).unwrap();
        assert_eq!(fragment, bytes[offset..offset + len]);
        assembler.put(offset as u64, &fragment).unwrap();
    }
    assembler.finish().unwrap();
    assert_eq!(target, values);
}

#[test]
fn seeking_in_a_tree_of_boxes() {
    fn tree(depth: u16) -> common::types::Tree {
        use common::types::Tree::{Fork, Leaf};
        if depth == 0 {
            Leaf(Box::new(fastrand::u16(..)))
        } else {
            Fork(Box::new(tree(depth - 1)), Box::new(tree(depth - 1)))
        }
    }
    fastrand::seed(1);
    let tree = tree(10);
    let (bytes, mut packer) = (tree.encode(ByteOrder::Big), dt_core::packer(&tree));
    for offset in (0..bytes.len() - 5).step_by(13).rev() {
        let mut window = [0; 5];
        packer.seek(offset as u64).unwrap();
        packer.pack(&mut window).unwrap();
        assert_eq!(window, bytes[offset..offset + 5]);
    }
}

#[test]
fn a_checkpoint_of_something_else_is_refused() {
    let rows = vec![vec![1_u8, 2], vec![3]];
    let mut packer = dt_core::packer(&rows);
    packer.pack(&mut [0; 9]).unwrap();
    let checkpoint = packer.checkpoint();
    let on = |rows: Vec<Vec<u8>>| dt_core::packer(&rows).restore(&checkpoint);
    assert!(on(rows.clone()).is_ok());
    assert_eq!(
        failure(on(vec![vec![1, 2, 3], vec![4]])),
        "the checkpoint is of a value that packs to 27 bytes, not 28"
    );
    assert_eq!(
        failure(on(vec![vec![1], vec![2, 3]])),
        "the checkpoint is of a value with other counts or tags"
    );
    assert_eq!(
        failure(dt_core::packer(&vec![vec![1_i8, 2], vec![3]]).restore(&checkpoint)),
        "the checkpoint is of another type"
    );
    assert_eq!(
        failure(config(ByteOrder::Little).packer(&rows).restore(&checkpoint)),
        "the checkpoint is of a big-endian message"
    );
    assert_eq!(
        failure(dt_core::unpacker::<Vec<Vec<u8>>>().restore(&checkpoint)),
        "the checkpoint was taken by a packer"
    );

    let mut pair = [0_u8; 2];
    let mut unpacker = dt_core::unpacker_into(&mut pair[..]);
    unpacker.unpack(&hex("0000000000000002 01")).unwrap();
    let checkpoint = unpacker.checkpoint().unwrap();
    assert_eq!(kind(dt_core::unpacker_into(&mut [0_u8; 3][..]).restore(&checkpoint)), ErrorKind::Length);
}

#[test]
fn every_damaged_byte_of_a_checkpoint_is_found() {
    let (_, bytes) = tile();
    let mut unpacker = dt_core::unpacker::<Tile>();
    unpacker.unpack(&bytes[..21]).unwrap();
    let saved = dt_core::pack(&unpacker.checkpoint().unwrap()).unwrap();
    for at in 0..saved.len() {
        let mut damaged = saved.clone();
        damaged[at] ^= 0x10;
        let outcome = dt_core::unpack::<Checkpoint>(&damaged)
            .and_then(|checkpoint| dt_core::unpacker::<Tile>().restore(&checkpoint));
        let expected: &[_] = match at {
            0..4 => &[ErrorKind::Version],
            4..12 => &[ErrorKind::Truncated, ErrorKind::TrailingBytes],
            _ => &[ErrorKind::Damaged],
        };
        assert!(expected.contains(&kind(outcome)), "byte {at}");
    }
}

#[test]
fn the_assembler_tells_what_is_missing() {
    let (tile, bytes) = tile();
    let mut target = Tile { cache: Some(1), ..Tile::default() };
    let mut assembler = dt_core::assembler(&mut target).with_shape(&dt_core::shape(&tile).unwrap()).unwrap();
    assembler.put(0, &bytes[..21]).unwrap();
    assembler.put(30, &bytes[30..33]).unwrap();
    assert_eq!(assembler.missing().collect::<Vec<_>>(), [21..30, 33..36]);
    assert_eq!(failure(assembler.finish()), "Tile.red[1]: 12 bytes are missing, in 2 ranges (at byte 21)");
    assert_eq!(
        failure(assembler.put(35, &[0; 2])),
        "a fragment of 2 bytes goes past the message's end at 36 (at byte 35)"
    );
    assert_eq!(kind(assembler.put(u64::MAX, &[0; 2])), ErrorKind::Position);
    assembler.put(0, &bytes).unwrap();
    assembler.finish().unwrap();
    assert_eq!(target, Tile { cache: Some(1), ..tile });
}

#[test]
fn a_fragment_that_contradicts_the_shape_can_be_sent_again() {
    let events = vec![Event::Move(1.0, 2), Event::Idle];
    let (shape, bytes) = (dt_core::shape(&events).unwrap(), events.encode(ByteOrder::Big));
    let mut target: Vec<Event> = Vec::new();
    let mut assembler = dt_core::assembler(&mut target).with_shape(&shape).unwrap();
    assert_eq!(
        failure(assembler.put(0, &3_u64.to_be_bytes())),
        "Vec<Event>: the fragment's count contradicts the shape (at byte 0)"
    );
    assembler.put(20, &[0, 1]).unwrap();
    assert_eq!(
        failure(assembler.put(18, &[0, 0])),
        "Vec<Event>[1]: the fragment's tag contradicts the shape (at byte 18)"
    );
    assert!(assembler.missing().eq(Some(0..22)));
    assembler.put(0, &bytes).unwrap();
    assembler.finish().unwrap();
    assert_eq!(target, events);
    assert_eq!(failure(dt_core::assembler(&mut 0_u8).with_shape(&shape)), "the shape is of another type");
}

#[test]
fn a_length_field_that_contradicts_the_shape_fails_at_the_end() {
    let (mut tile, mut bytes) = tile();
    bytes[11] = 3;
    let mut assembler = dt_core::assembler(&mut tile);
    assembler.put(0, &bytes).unwrap();
    assert_eq!(failure(assembler.finish()), "Tile.red: len is 3 but the Vec holds 2 (at byte 16)");
}

#[test]
fn bad_text_never_assembles() {
    let mut rng = Rng::with_seed(1);
    for text in ["61 80 61 61", "61 e2 82 61", "61 f0 9f a6", "c3 a9 a9 61", "80 80 80 80", "e2 c3 a9 82"] {
        let bytes = hex(&format!("0000000000000004 {text}"));
        for _ in 0..50 {
            let (mut target, mut pieces) = (String::from("🦀"), common::cuts(&mut rng, 12, 3));
            rng.shuffle(&mut pieces);
            let mut assembler = dt_core::assembler(&mut target);
            let put =
                pieces.into_iter().try_for_each(|piece| assembler.put(piece.start as u64, &bytes[piece]));
            assert_eq!(kind(put.and_then(|()| assembler.finish())), ErrorKind::InvalidText);
            assert!(std::str::from_utf8(target.as_bytes()).is_ok());
        }
    }
}

#[test]
fn the_table_of_gaps_is_bounded() {
    let mut target = [0_u64; 9];
    let mut assembler = Config::new().max_gaps(3).assembler(&mut target);
    assembler.put(10, &[0]).and_then(|()| assembler.put(20, &[0])).unwrap();
    assert!(failure(assembler.put(30, &[0])).contains("raise Config::max_gaps"));
    assembler.put(0, &[0; 72]).and_then(|()| assembler.finish()).unwrap();
}

/// A stream that moves a few bytes at a time, and is often interrupted or not ready.
struct Fitful<S>(S, Rng);

impl<S> Fitful<S> {
    fn allowance(&mut self, len: usize) -> io::Result<usize> {
        match self.1.u8(..4) {
            0 => Err(io::ErrorKind::Interrupted.into()),
            1 => Err(io::ErrorKind::WouldBlock.into()),
            _ => Ok(len.min(self.1.usize(1..50))),
        }
    }
}

impl<S: Read> Read for Fitful<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.allowance(buffer.len())?;
        self.0.read(&mut buffer[..len])
    }
}

impl<S: Write> Write for Fitful<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.allowance(bytes.len())?;
        self.0.write(&bytes[..len])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn until_ready(mut call: impl FnMut() -> dt_core::Result<()>) {
    while let Err(error) = call() {
        assert!(error.would_block(), "{error}");
    }
}

#[test]
fn messages_follow_one_another_on_a_fitful_stream() {
    let mut rng = Rng::with_seed(1);
    let values: Vec<_> = (0..10).map(|_| Everything::random(&mut rng)).collect();
    let mut writer = Fitful(Vec::new(), rng.fork());
    for value in &values {
        let mut packer = dt_core::packer(value);
        until_ready(|| packer.write_to(&mut writer));
    }
    assert_eq!(writer.0, values.iter().flat_map(|value| value.encode(ByteOrder::Big)).collect::<Vec<_>>());

    let mut reader = Fitful(&writer.0[..], rng);
    for value in &values {
        let mut unpacker = dt_core::unpacker::<Everything>();
        until_ready(|| unpacker.read_from(&mut reader));
        assert_eq!(unpacker.finish().unwrap().encode(ByteOrder::Big), value.encode(ByteOrder::Big));
    }
    let end = dt_core::read::<Everything>(reader.0).err().unwrap();
    assert_eq!((end.kind(), end.offset()), (ErrorKind::Truncated, 0));
}

#[test]
fn a_full_writer_is_an_error() {
    let error = dt_core::write(&tile().0, &mut [0; 20][..]).unwrap_err();
    assert_eq!((error.offset(), error.io_error().unwrap().kind()), (20, io::ErrorKind::WriteZero));
}

#[test]
fn packers_and_unpackers_move_between_threads() {
    let (tile, bytes) = tile();
    let (mut packer, mut unpacker) = (dt_core::packer(&tile), dt_core::unpacker::<Tile>());
    let mut read = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| packer.read_to_end(&mut read).unwrap());
        scope.spawn(|| unpacker.unpack(&bytes).unwrap());
    });
    assert_eq!((read, unpacker.finish().unwrap()), (bytes, tile.clone()));
}

#[test]
fn a_len_that_may_be_slow_is_not_computed_for_each_window() {
    thread_local!(static CALLS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    fn total(counts: &[u8]) -> usize {
        CALLS.set(CALLS.get() + 1);
        counts.iter().map(|&count| usize::from(count)).sum()
    }
    #[derive(Datatype, Debug, PartialEq)]
    struct Rows(
        Vec<u8>,
        #[datatype(len = total(&self.0))] Vec<u16>,
        #[datatype(len = self.0.iter().sum())] String,
    );
    let rows = Rows(vec![3; 100], vec![7; 300], "é".repeat(150));
    let (bytes, mut unpacker) =
        (common::pack_in_pieces(dt_core::packer(&rows), 1), dt_core::unpacker::<Rows>());
    bytes.chunks(1).for_each(|byte| _ = unpacker.unpack(byte).unwrap());
    assert_eq!((unpacker.finish().unwrap(), CALLS.get()), (rows, 2));
}

#[test]
fn an_error_after_a_seek_into_a_struct_has_its_own_offset() {
    #[derive(dt_core::Datatype)]
    struct Narrow(u32, #[datatype(wire = u8)] u16);

    let value = (7_u8, vec![Narrow(1, 300)]);
    let mut packer = dt_core::packer(&value);
    let error = packer.seek(11).and_then(|_| packer.pack(&mut [0; 8])).unwrap_err();
    assert_eq!(error.offset(), 1 + 8 + 4);
}

/// The first read is cut short, and the later ones give all that is asked.
#[test]
fn a_read_that_is_cut_anywhere_takes_nothing_of_the_next_message() {
    use std::io::Read;

    let bytes = dt_core::pack(&("né€", [0x0102_u16; 3], 0xff_u8)).unwrap();
    for cut in 0..bytes.len() {
        let mut stream = bytes[..cut].chain(&bytes[cut..]);
        assert_eq!(dt_core::read::<String>(&mut stream).unwrap(), "né€");
        assert_eq!(dt_core::read::<[u16; 3]>(&mut stream).unwrap(), [0x0102; 3]);
        assert_eq!(dt_core::read::<u8>(&mut stream).unwrap(), 0xff);
    }
}

#[test]
fn a_packer_does_not_finish_one_value_with_another() {
    let before: Vec<u32> = (0..1_000_000).collect();
    let changed_at = |nth: usize| [&before[..nth], &[7_777_777], &before[nth + 1..]].concat();
    let (early, late) = (changed_at(300_000), changed_at(900_000));
    let mut packer = dt_core::packer(&before);
    // Forwards, back into another stretch of the sum, and forwards again.
    for (position, is_past) in
        [(1_200_008, false), (3_000_001, true), (1_200_012, true), (5, false), (3_600_008, true)]
    {
        packer.seek(position).unwrap();
        let checkpoint = packer.checkpoint();
        let mut other = dt_core::packer(&early);
        match other.restore(&checkpoint) {
            Ok(()) => assert!(!is_past),
            Err(error) => {
                assert!(is_past && error.to_string().contains("other numbers") && other.position() == 0)
            }
        }
        dt_core::packer(&late).restore(&checkpoint).unwrap();
    }
}

mod conversions {
    use dt_core::{Datatype, Proxy};
    use std::cell::Cell;

    thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

    #[derive(Datatype)]
    struct Counted(Vec<u8>);

    impl Proxy<Vec<u8>> for Counted {
        type Error = String;

        fn from_value(value: &Vec<u8>) -> Result<Self, String> {
            COUNT.set(COUNT.get() + 1);
            Ok(Self(value.clone()))
        }

        fn into_value(self) -> Result<Vec<u8>, String> {
            Ok(self.0)
        }

        fn blank_value() -> Vec<u8> {
            Vec::new()
        }
    }

    #[test]
    fn a_large_value_is_converted_once_for_all_windows_that_reach_into_it() {
        #[derive(Datatype)]
        struct Late(Vec<u8>, #[datatype(with = Counted, whole)] Vec<u8>, u32);

        let value = Late(vec![1; 1000], (0..20_000).map(|nth| nth as u8).collect(), 7);
        let bytes = dt_core::pack(&value).unwrap();
        let (mut packer, mut window) = (dt_core::packer(&value), [0; 1400]);
        COUNT.set(0);
        for offset in (0..1100).step_by(7) {
            packer.seek(offset as u64).unwrap();
            assert_eq!((packer.pack(&mut window).unwrap(), &window[..]), (1400, &bytes[offset..][..1400]));
        }
        assert!(COUNT.get() <= 3, "{} conversions", COUNT.get());
    }
}
