//! Frames and files.

use crate::common::types::{Tile, tile};
use crate::common::{config, failure, kind};
use dt_core::{ByteOrder, ErrorKind, Layout};

fn frame() -> Vec<u8> {
    let mut frame = Vec::new();
    dt_core::write_frame(&tile().0, &mut frame).unwrap();
    frame
}

/// CRC-32 as zlib has it, a bit at a time.
fn crc(bytes: &[u8]) -> [u8; 4] {
    let bit = |sum: u32, _| sum >> 1 ^ if sum & 1 == 1 { 0xedb88320 } else { 0 };
    (!bytes.iter().fold(!0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), bit))).to_be_bytes()
}

#[test]
fn a_frame_is_laid_out_as_written() {
    let (definition, payload) = (dt_core::pack(&dt_core::Definition::of::<Tile>()).unwrap(), tile().1);
    let header = [
        &b"\x89dtf\r\n\x1a\n\0\0\0\x01\x01"[..],
        &(definition.len() as u32).to_be_bytes(),
        &36_u64.to_be_bytes(),
    ]
    .concat();
    assert_eq!(frame(), [header, definition, payload].map(|part| [&part[..], &crc(&part)].concat()).concat());
}

#[test]
fn each_fault_is_told_from_the_others() {
    let frame = frame();
    for at in 0..frame.len() {
        assert_eq!(kind(dt_core::read_frame::<Tile>(&frame[..at])), ErrorKind::Truncated, "cut at {at}");
        let mut damaged = frame.clone();
        damaged[at] ^= 0x40;
        assert_eq!(kind(dt_core::read_frame::<Tile>(&damaged[..])), ErrorKind::Damaged, "byte {at}");
    }
    let mut newer = frame;
    newer[11] = 2;
    let sum = crc(&newer[..25]);
    newer[25..29].copy_from_slice(&sum);
    assert_eq!(
        failure(dt_core::read_frame::<Tile>(&newer[..])),
        "the frame has version 2, but this release reads up to 1"
    );
    assert_eq!(
        failure(dt_core::read_frame::<Tile>(&tile().1[..])),
        "this is not a frame: its magic number differs"
    );
}

#[test]
fn a_stream_goes_on_after_a_frame_of_another_type_or_order() {
    let mut stream = frame();
    config(ByteOrder::Little).write_frame(&[1_u16, 2], &mut stream).unwrap();
    let mut reader = &stream[..];
    assert_eq!(failure(dt_core::read_frame::<u8>(&mut reader)), "u8: the frame has a struct, we have u8");
    let (mut row, ends) = ([0_u16; 3], Layout::vector(2, 1, 2, &Layout::of::<u16>().unwrap()).unwrap());
    dt_core::read_frame_into(ends.view_mut(&mut row, 1).unwrap(), &mut reader).unwrap();
    assert_eq!((row, reader.len()), ([1, 0, 2], 0));
}

#[test]
fn frames_are_read_to_the_end_of_a_stream() {
    let outcomes = |stream: &[u8]| -> Vec<_> {
        dt_core::read_frames::<Tile>(stream).map(|frame| frame.map_err(|error| error.kind())).collect()
    };
    let (mut other, mut damaged) = (Vec::new(), frame());
    dt_core::write_frame(&1_u8, &mut other).unwrap();
    *damaged.last_mut().unwrap() ^= 1;
    assert_eq!(outcomes(&[]), []);
    assert_eq!(
        outcomes(&[other, damaged, frame()].concat()),
        [Err(ErrorKind::Mismatch), Err(ErrorKind::Damaged), Ok(tile().0)]
    );
    for cut in 1..frame().len() {
        assert_eq!(
            outcomes(&[&frame()[..], &frame()[..cut]].concat()),
            [Ok(tile().0), Err(ErrorKind::Truncated)]
        );
    }
    assert_eq!(outcomes(&[vec![0], frame()].concat()), [Err(ErrorKind::Damaged)]);
}

#[test]
fn unpacking_a_frame_says_what_reads_it() {
    let mut frame = Vec::new();
    dt_core::write_frame("text", &mut frame).unwrap();
    let has_hint = |error: dt_core::Error| error.to_string().contains("`read_frame` and `dt_file::open`");
    assert!(has_hint(dt_core::unpack::<String>(&frame).unwrap_err()));
    assert!(has_hint(dt_core::unpack::<u64>(&frame).unwrap_err()));
    assert!(!has_hint(dt_core::unpack::<String>(&frame[1..]).unwrap_err()));
}
