//! Short runs, which move inline, and long ones, inside which a window needs no writer or reader.

use crate::common::naive::Naive;
use crate::common::types::Particle;
use crate::common::{ORDERS, config, cuts, failure, pack_in_pieces};
use dt_core::{Datatype, ErrorKind, Layout};
use fastrand::Rng;

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u64).to_be_bytes()[..], bytes].concat()
}

#[test]
fn every_byte_of_a_short_text_is_moved_and_checked() {
    for len in 0..70 {
        let text: String = (0..len).map(|at| char::from(b'0' + at)).collect();
        let mut out = vec![0xaa; text.len() + 9];
        dt_core::pack_into(&text, &mut out).unwrap();
        assert_eq!(out, [counted(text.as_bytes()), vec![0xaa]].concat());
        assert_eq!(dt_core::unpack::<String>(&counted(text.as_bytes())).unwrap(), text);
        for at in 0..text.len() {
            let mut bytes = counted(text.as_bytes());
            bytes[8 + at] = 0x80;
            let mut target = "x".repeat(80);
            let error = dt_core::unpack_into(&mut target, &bytes).unwrap_err();
            assert_eq!((error.kind(), error.offset()), (ErrorKind::InvalidText, 8 + at as u64));
            assert!(str::from_utf8(target.as_bytes()).is_ok());
        }
    }
}

#[test]
fn every_byte_of_a_short_list_of_bools_becomes_0_or_1() {
    for len in 1..70 {
        for (at, byte) in (0..len).flat_map(|at| [(at, 1), (at, 2), (at, 0x80)]) {
            let mut bytes = vec![0; len];
            bytes[at] = byte;
            let flags = dt_core::unpack::<Vec<bool>>(&counted(&bytes)).unwrap();
            bytes[at] = 1;
            assert_eq!(dt_core::pack(&flags).unwrap(), counted(&bytes));
        }
    }
}

type Rows = Vec<Vec<Particle>>;

/// Runs behind each kind of step.
#[derive(Datatype, Default)]
struct Deep {
    n: u16,
    first: Option<Box<Rows>>,
    #[datatype(len = twice(n))]
    second: Vec<u16>,
    third: Box<[f64]>,
    name: String,
}

fn twice(n: u16) -> u16 {
    2 * n
}

#[test]
fn windows_inside_long_runs_go_anywhere() {
    let rng = &mut Rng::with_seed(1);
    let rows: Vec<Vec<Particle>> = (0..3).map(|_| (0..60).map(|_| Particle::random(rng)).collect()).collect();
    let (second, third): (Vec<u16>, Vec<f64>) = ((0..1400).collect(), (0..500).map(f64::from).collect());
    let name = "é".repeat(600);
    let value = Deep {
        n: 700,
        first: Some(rows.clone().into()),
        second: second.clone(),
        third: third.clone().into(),
        name,
    };
    for (order, longest) in
        ORDERS.into_iter().flat_map(|order| [3, 60, 130, 1500].map(|longest| (order, longest)))
    {
        let config = config(order);
        let parts = [700_u16.encode(order), vec![1], rows.encode(order), second.encode(order).split_off(8)];
        let bytes = [parts.concat(), third.encode(order), value.name.encode(order)].concat();
        assert!(pack_in_pieces(config.packer(&value), longest) == bytes);

        let mut pieces = cuts(rng, bytes.len(), longest);
        for mut target in
            [Deep::default(), Deep { second: vec![9; 1400], third: [1.5; 900].into(), ..Deep::default() }]
        {
            let mut unpacker = config.unpacker_into(&mut target);
            for (nth, piece) in pieces.iter().enumerate() {
                assert_eq!(unpacker.unpack(&bytes[piece.clone()]).unwrap(), piece.len());
                if nth % (pieces.len() / 5) == 1 {
                    unpacker.restore(&unpacker.checkpoint().unwrap()).unwrap();
                }
            }
            unpacker.finish().unwrap();
            assert!(config.pack(&target).unwrap() == bytes);
        }
        for _ in ["in order", "shuffled"] {
            let mut target = Deep::default();
            let mut assembler =
                config.assembler(&mut target).with_shape(&dt_core::shape(&value).unwrap()).unwrap();
            pieces.iter().for_each(|piece| assembler.put(piece.start as u64, &bytes[piece.clone()]).unwrap());
            assembler.finish().unwrap();
            assert!(config.pack(&target).unwrap() == bytes);
            rng.shuffle(&mut pieces);
        }
    }
}

#[test]
fn a_list_is_only_copied_straight_into_one_of_its_type() {
    let mut target = vec![9_u32; 5];
    dt_core::copy(&vec![1_u32, 2], &mut target).unwrap();
    assert_eq!(target, [1, 2]);
    dt_core::copy(&[7_u32; 300][..], &mut target).unwrap();
    assert_eq!(target, [7; 300]);
    assert!(failure(dt_core::copy(&vec![1.5_f32], &mut target)).contains("the source has Vec<f32>"));
}

#[test]
fn two_views_are_known_to_be_apart_only_at_one_distance() {
    let (pair, mut row) = (Layout::contiguous(2, &Layout::of::<u8>().unwrap()).unwrap(), [0_u8; 60]);
    for _ in 0..2 {
        for to in 0..58_usize {
            let views = Layout::view_pair_at(&mut row, (&pair, 30), (&pair, to));
            assert_eq!(views.is_ok(), to.abs_diff(30) >= 2, "{to}");
        }
    }
}
