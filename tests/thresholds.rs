//! Each size at which the engine changes its way, crossed against the naive encoder.

mod common;

use common::naive::Naive;
use common::types::{Checked, Converted, Mixed, Move, Particle, Reordered, Tight};
use common::{ORDERS, config, pack_in_pieces};
use dt_core::Unpack;
use fastrand::Rng;

/// Every way in and out, into a new value and into an old one.
fn agrees<T: Naive + Unpack>(value: &T, old: &mut T) {
    for order in ORDERS {
        let (config, bytes) = (config(order), value.encode(order));
        let about = format!("{} in {} bytes, {order:?}", T::TYPE_MAP.name(), bytes.len());
        assert!(config.pack(value).unwrap() == bytes, "{about}");
        assert!(pack_in_pieces(config.packer(value), 1 + bytes.len() / 3) == bytes, "{about}");
        assert!(config.unpack::<T>(&bytes).unwrap().encode(order) == bytes, "{about}");
        assert_eq!(config.unpack_into(&mut *old, &bytes).unwrap(), bytes.len(), "{about}");
        assert!(old.encode(order) == bytes, "{about}");

        let mut stream = Vec::new();
        assert_eq!(config.write(value, &mut stream).unwrap(), bytes.len() as u64, "{about}");
        assert!(stream == bytes, "{about}");
        stream.push(7);
        let mut rest = &stream[..];
        assert!(config.read::<T>(&mut rest).unwrap().encode(order) == bytes && rest == [7], "{about}");
        let mut copy = dt_core::blank::<T>();
        config.copy(value, &mut *copy).unwrap();
        assert!(copy.encode(order) == bytes, "{about}");
    }
}

fn vecs<T: Naive + Unpack>(counts: impl IntoIterator<Item = usize>) {
    let mut rng = Rng::with_seed(1);
    for count in counts {
        let mut random = |count| (0..count).map(|_| T::random(&mut rng)).collect::<Vec<_>>();
        agrees(&random(count), &mut random(count / 2));
    }
}

fn values<T: Naive + Unpack>() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3 {
        agrees(&T::random(&mut rng), &mut T::random(&mut rng));
    }
    vecs::<T>([1, 5]);
}

/// Short runs, the kernels' loops and tails, the start of prefetching, and the buffers of `copy` and streams.
#[test]
fn runs_of_numbers() {
    vecs::<u8>([0, 1, 31, 32, 33, 64, 65, 8183, 8184, 8185, 65527, 65528, 65529]);
    vecs::<u16>((0..35).chain([511, 512, 545]));
    vecs::<f32>([15, 16, 17, 255, 256, 300]);
    vecs::<u64>([7, 8, 9, 127, 128, 9000]);
    vecs::<u128>([3, 4, 5, 64, 65]);
}

/// From four on, records are permuted, and those that need blanks are made 8 KiB at a time.
#[test]
fn runs_of_records() {
    vecs::<Mixed>((0..20).chain([100]));
    vecs::<Particle>([3, 4, 5, 6, 40]);
    vecs::<Reordered>([3, 4, 9, 40]);
    vecs::<(u8, (u16, bool))>([3, 4, 5, 17, 33, 200]);
    vecs::<Tight>([3, 4, 330]);
    vecs::<Checked>([3, 4, 248, 249, 250, 500]);
}

/// Small values go in one step while the largest would fit, and blanks are made 4 KiB at a time.
#[test]
fn elements_that_vary() {
    vecs::<Option<u16>>([0, 1, 2, 3, 819, 820, 821, 2000]);
    vecs::<Move>([1, 2, 30, 600]);
    vecs::<Option<Option<Mixed>>>([1, 2, 300]);
    vecs::<Converted>([1, 200]);
    vecs::<Box<u16>>([1, 2, 300]);
}

/// Atoms and small values end at 512 bytes, and a new value is built on the heap from 4 KiB on.
#[test]
fn sizes_of_values() {
    values::<[u16; 256]>();
    values::<(u8, [u16; 256])>();
    values::<Option<(u8, [u16; 255])>>();
    values::<Option<[u16; 256]>>();
    values::<[u32; 1024]>();
    values::<[u32; 1025]>();
}

/// ASCII of up to 64 bytes is recognised inline.
#[test]
fn text() {
    for len in [0, 1, 62, 63, 64, 65, 9000] {
        for last in ["", "é", "🦀"] {
            agrees(&("a".repeat(len) + last), &mut "old".into());
        }
        let bad = [&(len as u64 + 1).to_be_bytes()[..], &vec![b'a'; len], &[0x80]].concat();
        assert_eq!(dt_core::unpack::<String>(&bad).unwrap_err().offset(), 8 + len as u64);
    }
}

/// A count takes a second and a third byte of a shape at 128 and 16,384.
#[test]
fn counts_in_a_shape() {
    let rows = [127, 128, 16383, 16384].map(|len| vec![0_u8; len]);
    let shape = dt_core::shape(&rows).unwrap();
    assert_eq!(dt_core::pack(&shape).unwrap()[28..], [0x7f, 0x80, 0x01, 0xff, 0x7f, 0x80, 0x80, 0x01]);
    let mut target: [Vec<u8>; 4] = Default::default();
    dt_core::assembler(&mut target).with_shape(&shape).unwrap();
    assert_eq!(target, rows);
}

/// From 32 MiB on, the widest kernel stores past the caches, and a shape's zeros are not touched.
#[test]
#[ignore = "slow unless optimised"]
fn huge_runs() {
    vecs::<u64>([(4 << 20) - 1, (4 << 20) + 9]);
    vecs::<u16>([(16 << 20) + 1]);
}

/// Numbers are cast 512 at a time, and a batch with a doubtful one is done again with care.
#[test]
fn casts_to_the_wire() {
    #[derive(dt_core::Datatype)]
    struct Narrow(#[datatype(wire = f32)] Vec<f64>, #[datatype(wire = i16)] Vec<i64>);

    for at in [0, 511, 512, 1029] {
        let mut value = Narrow((0..1030).map(f64::from).collect(), (-500..530).collect());
        value.0[at] = f64::NAN;
        let mut bytes = 1030_u64.to_be_bytes().to_vec();
        bytes.extend((0..1030).flat_map(|nth| if nth == at { f32::NAN } else { nth as f32 }.to_be_bytes()));
        bytes.extend(1030_u64.to_be_bytes());
        bytes.extend((-500..530_i16).flat_map(i16::to_be_bytes));
        assert!(dt_core::pack(&value).unwrap() == bytes);

        value.1[at] = 1 << 15;
        assert_eq!(dt_core::pack(&value).unwrap_err().offset(), (8 + 4 * 1030 + 8 + 2 * at) as u64);
        value.0[at] = 0.1;
        assert_eq!(dt_core::pack(&value).unwrap_err().offset(), (8 + 4 * at) as u64);
    }
}

/// Up to 512 bytes, a value goes through the stack.
#[test]
fn streams_that_end_early() {
    fn check<const N: usize>() {
        let error = dt_core::write(&[7_u8; N], &mut [0; 100][..]).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (dt_core::ErrorKind::Io, 100));
        let error = dt_core::read::<[u8; N]>(&[7; 100][..]).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (dt_core::ErrorKind::Truncated, 100));
    }
    check::<512>();
    check::<513>();
}

/// A fragment of up to 4 KiB is joined with the ends of its neighbours before it is written.
#[test]
fn lengths_of_fragments() {
    let mut rng = Rng::with_seed(1);
    let rows: Vec<Vec<u64>> = (0..600).map(|_| (0..rng.usize(..12)).map(|_| rng.u64(..)).collect()).collect();
    let (bytes, shape) = (rows.encode(dt_core::ByteOrder::Big), dt_core::shape(&rows).unwrap());
    for len in [3, 1501, 4095, 4096, 4097] {
        let in_order: Vec<_> = bytes.chunks(len).enumerate().collect();
        let (mut backwards, mut shuffled) = (in_order.clone(), in_order.clone());
        backwards.reverse();
        rng.shuffle(&mut shuffled);
        for fragments in [in_order, backwards, shuffled] {
            let mut target = Vec::<Vec<u64>>::new();
            let mut assembler = dt_core::assembler(&mut target).with_shape(&shape).unwrap();
            fragments.into_iter().for_each(|(nth, piece)| assembler.put((nth * len) as u64, piece).unwrap());
            assembler.finish().unwrap();
            assert!(target == rows, "in fragments of {len}");
        }
    }
}
