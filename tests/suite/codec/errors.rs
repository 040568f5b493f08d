//! Bad input gives an error with the field and the offset.

use crate::common::types::{Checked, Color, Event, Particle, Tile, tile};
use crate::common::{failure, hex, kind};
use dt_core::{Config, Datatype, ErrorKind, Unpack};

/// The error of one call, which must also be that of unpacking a byte at a time.
#[track_caller]
fn refused<T: Unpack>(bytes: &str) -> String {
    let (bytes, mut unpacker) = (hex(bytes), dt_core::unpacker::<T>());
    let in_pieces = bytes.chunks(1).try_for_each(|byte| unpacker.unpack(byte).map(drop));
    let at_once = failure(dt_core::unpack::<T>(&bytes));
    assert_eq!(failure(in_pieces), at_once);
    assert_eq!(failure(unpacker.finish()), at_once, "the error must stay");
    at_once
}

#[test]
fn a_len_that_disagrees() {
    let mut tile = tile().0;
    (tile.region.length, tile.red) = ([2, 3], vec![0.0; 4]);
    let error = dt_core::pack(&tile).unwrap_err();
    assert_eq!(error.to_string(), "Tile.red: len is 6 but the Vec holds 4 (at byte 16)");
    assert_eq!((error.kind(), error.path(), error.offset()), (ErrorKind::Length, "Tile.red", 16));
    assert_eq!(failure(dt_core::pack_into(&tile, &mut [0; 99])), error.to_string());
    assert_eq!(failure(dt_core::packed_size(&tile)), error.to_string());

    let mut packer = dt_core::packer(&tile);
    assert_eq!(packer.pack(&mut [0; 10]).unwrap(), 10);
    assert_eq!(failure(packer.pack(&mut [0; 10])), error.to_string());
    assert_eq!((packer.position(), failure(packer.pack(&mut [0; 10]))), (10, error.to_string()));
}

#[test]
fn a_len_with_no_value() {
    let negative = "Tile.red: len, or a factor of it, is negative (at byte 16)";
    assert_eq!(refused::<Tile>("0000000000000000 ffffffff 00000001"), negative);
    assert_eq!(refused::<Tile>("0000000000000000 fffffffe fffffffd"), negative);

    #[derive(Datatype)]
    struct Odd(
        u64,
        u8,
        #[datatype(len = self.0 * self.0 / self.1)] Vec<u8>,
        #[datatype(len = self.2[0])] Vec<u8>,
    );
    assert_eq!(refused::<Odd>("0000000100000000 01"), "Odd.2: len overflows (at byte 9)");
    assert_eq!(refused::<Odd>("0000000000000001 00"), "Odd.2: len divides by zero (at byte 9)");
    assert_eq!(refused::<Odd>("0000000000000000 01"), "Odd.3: len indexes out of range (at byte 9)");
}

#[test]
fn standard_methods_and_arguments_are_checked_too() {
    #[derive(Datatype)]
    struct Square(u16, #[datatype(len = self.0.pow(2))] Vec<()>, u8);
    assert_eq!(dt_core::unpack::<Square>(&[1, 0, 0]).unwrap().1.len(), 65_536);
    #[derive(Datatype)]
    struct Cube([u32; 3], #[datatype(len = self.0.iter().product::<u32>())] Vec<u8>);
    assert_eq!(refused::<Cube>("80000000 80000000 80000000"), "Cube.1: len overflows (at byte 12)");
    #[derive(Datatype)]
    struct Bits(u8, u8, #[datatype(len = (self.0 as usize).div_ceil(self.1))] Vec<u8>);
    assert_eq!(dt_core::unpack::<Bits>(&[9, 8, 1, 2]).unwrap().2, [1, 2]);
    assert_eq!(refused::<Bits>("01 00"), "Bits.2: len divides by zero (at byte 2)");
    #[derive(Datatype)]
    struct Call(i8, #[datatype(len = u8::checked_add(self.0 * 2, self.0 as u8))] Vec<u8>);
    assert_eq!(refused::<Call>("7f"), "Call.1: len overflows (at byte 1)");
}

#[test]
fn short_buffers() {
    let (tile, bytes) = tile();
    assert_eq!(
        failure(dt_core::unpack::<Tile>(&bytes[..13])),
        "Tile.region.length[1]: the input ends before the message (at byte 13)"
    );
    assert_eq!(
        failure(dt_core::unpack::<Tile>(&bytes[..34])),
        "Tile.samples: 1 elements need at least 4 bytes, but the input has only 2 more (at byte 24)"
    );
    assert_eq!(
        failure(dt_core::pack_into(&tile, &mut [0; 21])),
        "Tile.red[1]: the output ends before the message; packed_size tells how much it needs (at byte 21)"
    );
    assert_eq!(
        failure(dt_core::unpack::<u8>(&[0; 3])),
        "u8: 2 bytes are left over after the message (at byte 1)"
    );
    let outcome = dt_core::unpack_into(dt_core::items_mut(&mut [Particle::default(); 3]), &[0; 57 + 49]);
    assert_eq!(failure(outcome), "[Particle][1].mass: the input ends before the message (at byte 106)");
    assert_eq!(kind(dt_core::unpacker::<u8>().finish()), ErrorKind::Truncated);
}

#[test]
fn invalid_values() {
    assert_eq!(
        refused::<(u8, Option<u8>)>("00 02"),
        "(u8, Option<u8>).1: 2 is not a tag of Option (at byte 1)"
    );
    assert_eq!(
        refused::<[Event; 2]>("00000000 00000009"),
        "[Event; 2][1]: 9 is not a tag of Event (at byte 4)"
    );
    assert_eq!(
        refused::<Vec<Color>>("0000000000000002 fffe 0000"),
        "Vec<Color>[1]: 0 is not a tag of Color (at byte 10)"
    );
    assert_eq!(refused::<[char; 2]>("00000041 0000d800"), "[char; 2][1]: 0xd800 is not a char (at byte 4)");
    assert_eq!(
        refused::<Checked>(&format!("00000041 0000 {:036}", 0)),
        "Checked.n: 0 is not a NonZero (at byte 4)"
    );
}

#[test]
fn bad_text() {
    let note = |text: &str| refused::<Event>(&format!("00000002 0000000000000004 {text} 0000000000000000"));
    for text in ["61 80 61 61", "61 e2 82 61", "61 f0 9f a6", "61 ed a0 80", "61 c0 80 61"] {
        assert_eq!(note(text), "Event::Note.text: the text is not UTF-8 (at byte 13)");
    }
}

#[test]
#[cfg(target_pointer_width = "32")]
fn a_usize_that_this_host_cannot_hold() {
    assert_eq!(
        refused::<usize>("0000000100000000"),
        "usize: 4294967296 does not fit this host's 32 bits (at byte 0)"
    );
}

#[test]
fn max_len_holds_in_both_directions() {
    #[derive(Datatype)]
    struct Short(u8, #[datatype(max_len = 2)] Option<String>);
    let message = "Short.1: 3 elements are more than the field's max_len of 2 (at byte 2)";
    assert_eq!(failure(dt_core::pack(&Short(0, Some("abc".into())))), message);
    assert_eq!(refused::<Short>("00 01 0000000000000003 616263"), message);
}

#[derive(Datatype, Default)]
struct List(u8, Option<Box<List>>);

#[derive(Datatype)]
enum Nest {
    Deeper(Vec<Nest>),
}

#[test]
fn endless_nesting() {
    let deep = || {
        let error = dt_core::unpack::<List>(&[1; 100_000]).err().unwrap();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, 1026));
        assert!(
            error.to_string().contains("raise it with Config::max_depth") && error.path().len() < 100,
            "{error}"
        );
        let nested = hex("00000000 0000000000000001").repeat(5000);
        assert_eq!(kind(dt_core::unpack::<Nest>(&nested)), ErrorKind::Limit);
        assert_eq!(kind(dt_core::unpacker::<Nest>().unpack(&nested)), ErrorKind::Limit);

        let list = (0..512).fold(List::default(), |tail, _| List(7, Some(Box::new(tail))));
        let bytes = dt_core::pack(&list).unwrap();
        assert_eq!(dt_core::pack(&dt_core::unpack::<List>(&bytes).unwrap()).unwrap(), bytes);
        let longer = List(7, Some(Box::new(list)));
        assert_eq!(kind(dt_core::pack(&longer)), ErrorKind::Limit);
        assert_eq!(Config::new().max_depth(513).pack(&longer).unwrap().len(), 2 * 514);
    };
    // The default depth fits a thread's default stack. Sanitizers and s390x get more with RUST_MIN_STACK.
    std::thread::spawn(deep).join().unwrap();
}

#[test]
fn empty_messages_are_done_from_the_start() {
    let none: [String; 0] = [];
    assert!(dt_core::packer(dt_core::items(&none)).is_done() && dt_core::packer(&()).is_done());
    assert!(dt_core::unpacker::<()>().is_done());
    assert!(dt_core::assembler(&mut ()).finish().is_ok());
}

#[test]
fn sub_buffers_count_as_nesting_and_arrays_do_not() {
    let shallow = Config::new().max_depth(1);
    let (arrays, vecs) = ([[[Some(String::new())]]], vec![vec![vec![String::new()]]]);
    assert!(shallow.unpack::<[[[Option<String>; 1]; 1]; 1]>(&shallow.pack(&arrays).unwrap()).is_ok());
    assert_eq!(kind(shallow.pack(&vecs)), ErrorKind::Limit);
    assert_eq!(
        kind(shallow.unpack::<Vec<Vec<Vec<String>>>>(&dt_core::pack(&vecs).unwrap())),
        ErrorKind::Limit
    );
}

#[test]
fn one_large_fragment_cannot_contradict_the_shape() {
    fn refuses<T: Unpack>(mut target: T, other: T) {
        let (shape, bytes) = (dt_core::shape(&target).unwrap(), dt_core::pack(&other).unwrap());
        assert_eq!(kind(dt_core::assembler(&mut target).put(0, &bytes)), ErrorKind::Mismatch);
        assert_eq!(dt_core::shape(&target).unwrap(), shape);
    }
    refuses([Some(1_u16), None].repeat(300), [None, Some(1_u16)].repeat(300));
    refuses(["a", "bc"].map(String::from), ["ab", "c"].map(String::from));
}

#[cfg(target_pointer_width = "64")]
#[test]
#[ignore = "reserves 16 GiB of address space"]
fn the_zeros_that_a_shape_may_reserve_are_limited_in_all() {
    let head: [u8; 12] =
        dt_core::pack(&dt_core::shape(&Vec::<Vec<u8>>::new()).unwrap()).unwrap()[..12].try_into().unwrap();
    // 600 rows of 32 MiB.
    let entries = [hex("d804"), hex("80808010").repeat(600)].concat();
    let size = 8 + 600 * (8 + (1_u64 << 25));
    let shape = dt_core::unpack(&dt_core::pack(&(head, size, entries)).unwrap()).unwrap();
    let mut rows = Vec::<Vec<u8>>::new();
    drop(dt_core::assembler(&mut rows).with_shape(&shape).unwrap());
    let reserved = rows.iter().filter(|row| !row.is_empty()).count();
    assert!((512..530).contains(&reserved), "{reserved}");
}

/// Its shape takes more than the default limit until bytes have come, so it is tried more than once.
#[cfg(target_pointer_width = "64")]
#[test]
#[ignore = "takes 300 MiB"]
fn a_shape_that_waits_for_its_bytes_pays_once_and_keeps_each_fragment() {
    type Row = (Box<Option<[u64; 1024]>>, [u64; 8]);
    let count = 36_000;
    let rows: Vec<Row> = (0..count).map(|nth| (Box::new(None), [nth; 8])).collect();
    // Each try charges for the empty elements, which nearly fill the limit.
    let mut value = (vec![(); 6_000_000], rows);
    let (shape, bytes) = (dt_core::shape(&value).unwrap(), dt_core::pack(&value).unwrap());
    value.1.clear();
    let mut assembler = dt_core::assembler(&mut value).with_shape(&shape).unwrap();
    for (nth, fragment) in bytes.chunks(50_000).enumerate().rev() {
        assembler.put(nth as u64 * 50_000, fragment).unwrap();
    }
    assembler.finish().unwrap();
    assert!(value.1.iter().map(|row| row.1).eq((0..count).map(|nth| [nth; 8])));
}

#[test]
fn an_error_keeps_its_meaning_as_an_io_error() {
    use std::io::{Error, ErrorKind};

    let io_kind = |bytes: &[u8]| Error::from(dt_core::unpack::<char>(bytes).unwrap_err()).kind();
    assert_eq!(io_kind(&[0]), ErrorKind::UnexpectedEof);
    assert_eq!(io_kind(&[0xff; 4]), ErrorKind::InvalidData);
    assert_eq!(Error::from(dt_file::open("no such file").unwrap_err()).kind(), ErrorKind::NotFound);
}

#[test]
fn a_target_pays_only_for_the_room_that_it_lacks() {
    let bytes = dt_core::pack(&"a".repeat(1000)).unwrap();
    for (limit, is_enough) in [(399, false), (400, true)] {
        let config = Config::new().max_memory(limit);
        assert_eq!(config.unpack_into(&mut Vec::<u8>::with_capacity(600), &bytes).is_ok(), is_enough);
        assert_eq!(config.unpack_into(&mut String::with_capacity(600), &bytes).is_ok(), is_enough);
    }
    let mut half_full = vec![0_u8; 600];
    dt_core::unpack_into(&mut half_full, &bytes).unwrap();
    assert_eq!(half_full.capacity(), 1000);
}
