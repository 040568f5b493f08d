//! What each call allocates, counted by the allocator.
#![allow(unsafe_code)]

mod common;

use common::naive::Naive;
use common::types::{Basics, Everything, Particle, Tile};
use common::{failure, kind};
use dt_core::{ByteOrder, Config, Datatype, ErrorKind, Layout, Unpack};
use fastrand::Rng;
use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;

#[derive(Clone, Copy, Debug, Default)]
struct Usage {
    calls: usize,
    live: isize,
    peak: isize,
}

thread_local!(static USAGE: Cell<Usage> = const { Cell::new(Usage { calls: 0, live: 0, peak: 0 }) });

fn count(calls: usize, bytes: isize) {
    let Usage { calls: before, live, peak } = USAGE.get();
    USAGE.set(Usage { calls: before + calls, live: live + bytes, peak: peak.max(live + bytes) });
}

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        count(1, layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: alloc::Layout) {
        count(0, -(layout.size() as isize));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }

    unsafe fn realloc(&self, address: *mut u8, layout: alloc::Layout, size: usize) -> *mut u8 {
        count(1, size as isize - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.realloc(address, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn usage<R>(call: impl FnOnce() -> R) -> Usage {
    USAGE.take();
    drop(call());
    USAGE.get()
}

#[test]
fn packing_into_a_buffer_and_unpacking_the_same_sizes_allocate_nothing() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..20 {
        let mut value = Basics::random(&mut rng);
        let mut bytes = value.encode(ByteOrder::Big);
        assert_eq!(usage(|| dt_core::pack_into(&value, &mut bytes).unwrap()).calls, 0);
        assert_eq!(usage(|| dt_core::unpack_into(&mut value, &bytes).unwrap()).calls, 0);
        assert_eq!(usage(|| dt_core::pack(&value).unwrap()).calls, 1);
    }
}

#[test]
fn a_new_vec_is_allocated_once() {
    let bytes = dt_core::pack(&vec![Particle::default(); 1000]).unwrap();
    let used = usage(|| dt_core::unpack::<Vec<Particle>>(&bytes).unwrap());
    assert_eq!((used.calls, used.peak as usize), (1, 1000 * size_of::<Particle>()));
}

#[test]
fn dropping_or_failing_midway_leaks_nothing() {
    let bytes = Everything::random(&mut Rng::with_seed(2)).encode(ByteOrder::Big);
    for cut in 0..bytes.len() {
        assert_eq!(usage(|| dt_core::unpacker::<Everything>().unpack(&bytes[..cut]).unwrap()).live, 0);
        assert_eq!(usage(|| dt_core::unpack::<Everything>(&bytes[..cut])).live, 0);
    }
}

fn grows_by_doubling<T: Unpack>(value: T, size: usize) {
    let bytes = dt_core::pack(&value).unwrap();
    let used = usage(|| {
        let mut unpacker = dt_core::unpacker::<T>();
        bytes.chunks(1500).for_each(|window| _ = unpacker.unpack(window).unwrap());
        unpacker.finish().unwrap()
    });
    assert!(used.calls < 40 && used.peak as usize <= size + 1024, "{used:?}");
}

#[test]
fn pieces_neither_stage_the_message_nor_reallocate_each_time() {
    grows_by_doubling(vec![1.0_f32; 250_000], 1_000_000);
    grows_by_doubling(vec![1.0_f32; 250_000].into_boxed_slice(), 1_000_000);
    grows_by_doubling(vec![Some(1_u8); 100_000].into_boxed_slice(), 200_000);
    grows_by_doubling("é€".repeat(200_000), 1_000_000);
}

fn absurd<T: Unpack>(bytes: &[u8], expected: ErrorKind) {
    let used = usage(|| {
        assert_eq!(kind(dt_core::unpack::<T>(bytes)), expected);
        let mut unpacker = dt_core::unpacker::<T>();
        assert_eq!(kind(unpacker.unpack(bytes).and_then(|_| unpacker.finish())), expected);
    });
    assert!(used.peak < 20_000, "{used:?}");
}

#[test]
fn absurd_counts_allocate_next_to_nothing() {
    for count in [1 << 31, 1 << 40, u64::MAX] {
        let bytes = [&count.to_be_bytes()[..], &[0; 64]].concat();
        absurd::<Vec<f64>>(&bytes, ErrorKind::Truncated);
        absurd::<Box<[String]>>(&bytes, ErrorKind::Truncated);
        absurd::<String>(&bytes, ErrorKind::Truncated);
        absurd::<Vec<Box<u8>>>(&bytes, ErrorKind::Truncated);
        absurd::<Vec<()>>(&bytes, ErrorKind::Limit);
    }
    absurd::<Tile>(&[0x7f; 32], ErrorKind::Truncated);
}

#[test]
fn elements_with_memory_and_no_bytes_are_limited() {
    #[derive(Datatype)]
    struct Local(#[datatype(skip)] u8);
    for count in [1 << 40, u64::MAX] {
        absurd::<Vec<Local>>(&count.to_be_bytes(), ErrorKind::Limit);
        absurd::<Box<[[Local; 2]]>>(&count.to_be_bytes(), ErrorKind::Limit);
    }
    assert_eq!(dt_core::unpack::<Vec<Local>>(&3_u64.to_be_bytes()).unwrap().len(), 3);
}

/// Whether each verb that knows the size takes the value, as a new one.
fn verdicts<T: Unpack>(value: &T, config: Config) -> [bool; 5] {
    let (bytes, shape) = (dt_core::pack(value).unwrap(), dt_core::shape(value).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    dt_file::save(value, &file).unwrap();
    let assemble = |target: &mut T| {
        let mut assembler = config.assembler(target).with_shape(&shape)?;
        for (nth, piece) in bytes.chunks(99_999).enumerate().rev() {
            assembler.put(99_999 * nth as u64, piece)?;
        }
        assembler.finish()
    };
    let verbs: [&dyn Fn(&mut T) -> dt_core::Result<()>; 5] = [
        &|target| config.unpack_into(target, &bytes).map(drop),
        &|target| dt_file::File::new(std::fs::File::open(&file)?, &config)?.read_into(target),
        &|target| config.read_frame_into(target, std::fs::File::open(&file)?),
        &|target| config.copy(value, target),
        &assemble,
    ];
    verbs.map(|verb| {
        let mut target = dt_core::blank::<T>();
        match verb(&mut target) {
            Ok(()) => assert!(dt_core::pack(&*target).unwrap() == bytes),
            Err(error) if error.kind() == ErrorKind::Limit => return false,
            Err(error) => panic!("{error}"),
        }
        true
    })
}

#[test]
fn a_limit_that_is_set_is_the_same_for_every_verb() {
    let value =
        (vec![Box::new([1_u8; 100]); 1000], vec![2_u32; 30_000], vec![Some(3_u8); 70_000].into_boxed_slice());
    let needed = 1000 * (size_of::<usize>() as u64 + 100) + 120_000 + 140_000;
    assert_eq!(verdicts(&value, Config::new().max_memory(needed)), [true; 5]);
    assert_eq!(verdicts(&value, Config::new().max_memory(needed - 1)), [false; 5]);
}

/// 300 MiB that pack to 4,800 bytes, and then `tail` bytes that pay for them or do not.
fn front_heavy(tail: usize) -> (Vec<Option<[u8; 65535]>>, Vec<u8>) {
    ((0..4800).map(|_| None).collect(), vec![1; tail])
}

#[test]
#[ignore = "takes 1 GiB"]
fn by_default_only_bare_bytes_are_limited_by_their_size() {
    assert_eq!(verdicts(&front_heavy(740_000), Config::new()), [true; 5]);
    assert_eq!(verdicts(&front_heavy(720_000), Config::new()), [false, true, true, true, false]);
    let cells = ndarray::Array3::from_elem((270, 270, 270), (1.5_f64, common::types::Color::Blue));
    assert_eq!(verdicts(&cells, Config::new()), [true; 5]);
}

#[test]
#[ignore = "takes 2 GiB"]
fn a_size_that_is_only_claimed_buys_no_memory() {
    let mut frame = Vec::new();
    dt_core::write_frame(&front_heavy(740_000), &mut frame).unwrap();
    let cut = &frame[..frame.len() - 700_000];
    let used = usage(|| {
        assert_eq!(
            kind(dt_core::read_frame::<(Vec<Option<[u8; 65535]>>, Vec<u8>)>(cut)),
            ErrorKind::Truncated
        )
    });
    assert!(used.peak < 1 << 20, "{used:?}");

    let row = vec![7_u8; 100_000];
    let rows = vec![&row[..]; 20_000];
    let (shape, mut target) = (dt_core::shape(&rows).unwrap(), Vec::<Vec<u8>>::new());
    USAGE.take();
    let mut assembler = dt_core::assembler(&mut target).with_shape(&shape).unwrap();
    assert!(USAGE.get().peak < 270 << 20, "{:?}", USAGE.get());
    let (mut packer, mut window) = (dt_core::packer(&rows), vec![0; 1 << 20]);
    while !packer.is_done() {
        let (offset, len) = (packer.position(), packer.pack(&mut window).unwrap());
        assembler.put(offset, &window[..len]).unwrap();
    }
    assembler.finish().unwrap();
    assert!(target == rows);
}

#[test]
fn amplification_is_limited() {
    type Sparse = Vec<Option<[u8; 4096]>>;
    let nones = |count: usize| [&(count as u64).to_be_bytes()[..], &vec![0; count]].concat();
    let (many, few) = (nones(1_000_000), nones(1000));
    let used = usage(|| {
        assert!(failure(dt_core::unpack::<Sparse>(&many)).contains("raise it with Config::max_memory"))
    });
    assert!(used.peak < 1000, "{used:?}");
    assert_eq!(dt_core::unpack::<Sparse>(&few).unwrap().len(), 1000);

    let tight = Config::new().max_memory(1 << 20);
    assert_eq!(kind(tight.unpack::<Sparse>(&few)), ErrorKind::Limit);
    assert_eq!(kind(tight.unpack::<Vec<Box<Option<[u8; 4096]>>>>(&few)), ErrorKind::Limit);
    #[derive(Datatype)]
    struct Free(u32, #[datatype(len = [self.0, 0])] Vec<Vec<u8>>);
    let used = usage(|| assert_eq!(kind(tight.unpack::<Free>(&[0xff; 4])), ErrorKind::Limit));
    assert!(used.peak < 2 << 20, "{used:?}");
}

#[test]
fn a_shape_is_under_the_limits_too() {
    let mut shape = dt_core::pack(&dt_core::shape(&vec![0.0_f64; 1]).unwrap()).unwrap();
    shape.splice(
        12..,
        [&((8_u64 << 42) + 8).to_be_bytes()[..], &7_u64.to_be_bytes(), &[0x80; 6], &[1]].concat(),
    );
    let used = usage(|| {
        let mut target: Vec<f64> = Vec::new();
        assert_eq!(
            kind(dt_core::assembler(&mut target).with_shape(&dt_core::unpack(&shape).unwrap())),
            ErrorKind::Limit
        );
    });
    assert!(used.peak < 20_000, "{used:?}");
}

#[test]
fn a_shapes_boxes_are_charged_before_they_are_made() {
    let shape = dt_core::shape(&vec![Box::new([0_u8; 4096]); 2000]).unwrap();
    let used = usage(|| {
        let mut target: Vec<Box<[u8; 4096]>> = Vec::new();
        assert_eq!(
            kind(Config::new().max_memory(1 << 20).assembler(&mut target).with_shape(&shape)),
            ErrorKind::Limit
        );
    });
    assert!(used.peak < 20_000, "{used:?}");
}

#[test]
fn assembling_and_copying_do_not_stage_the_message() {
    let (value, mut target) = (vec![1.5_f64; 100_000], vec![0.0_f64; 100_000]);
    let bytes = dt_core::pack(&value).unwrap();
    let assembled = usage(|| {
        let mut assembler = dt_core::assembler(&mut target);
        bytes
            .chunks(1501)
            .enumerate()
            .rev()
            .for_each(|(index, piece)| assembler.put(1501 * index as u64, piece).unwrap());
        assembler.finish().unwrap();
    });
    let copied = usage(|| dt_core::copy(dt_core::items(&value), dt_core::items_mut(&mut target)).unwrap());
    assert!(assembled.peak < 4096 && copied.peak < 4096, "{assembled:?} {copied:?}");
}

#[test]
fn saving_holds_nothing_for_each_element() {
    #[derive(Clone, Datatype)]
    struct Row(u8, #[datatype(len = self.0)] Vec<u8>);
    fn peak(source: impl dt_core::Source) -> isize {
        let file = tempfile::NamedTempFile::new().unwrap();
        usage(|| dt_file::save(source, &file).unwrap()).peak
    }
    let map: std::collections::BTreeMap<u32, [u8; 100]> = (0..20_000).map(|key| (key, [1; 100])).collect();
    let peaks = [peak(&map), peak(&vec![Some(1_u8); 500_000]), peak(&vec![Row(30, vec![1; 30]); 100_000])];
    assert!(peaks.iter().all(|&peak| peak < 512 << 10), "{peaks:?}");
}

#[test]
fn a_count_that_a_file_cannot_hold_is_refused_at_once() {
    type Sparse = Vec<Option<[u8; 4096]>>;
    let mut frame = Vec::new();
    dt_core::write_frame(&Sparse::from([None]), &mut frame).unwrap();
    let payload = [&1000_u64.to_be_bytes()[..], &[0]].concat();
    frame.splice(frame.len() - 13.., [&payload[..], &crc32fast::hash(&payload).to_be_bytes()].concat());
    let used = usage(|| {
        let file = dt_file::File::new(std::io::Cursor::new(&frame), &Config::new()).unwrap();
        for outcome in [file.read::<Sparse>(), dt_core::read_frame(&frame[..])] {
            assert!(failure(outcome).contains("1000 elements need at least 1000 bytes"));
        }
    });
    assert!(used.peak < 20_000, "{used:?}");
}

#[test]
fn a_layouts_memory_follows_its_description() {
    let used = usage(|| Layout::vector(1_000_000_000, 2, 3, &Layout::of::<f64>().unwrap()).unwrap());
    assert!(used.peak < 1024, "{used:?}");
}

#[derive(Datatype)]
struct Big {
    name: String,
    cells: [u8; 1 << 20],
}

#[test]
fn a_value_with_a_large_array_needs_little_stack() {
    let work = || {
        let mut big = dt_core::blank::<Big>();
        big.cells[(1 << 20) - 1] = 7;
        let bytes = dt_core::pack(&vec![big]).unwrap();
        assert_eq!(dt_core::unpack::<Vec<Big>>(&bytes).unwrap()[0].cells[(1 << 20) - 1], 7);
        assert_eq!(dt_core::read::<Box<Big>>(&bytes[8..]).unwrap().cells[(1 << 20) - 1], 7);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_packed_struct_with_a_large_array_needs_little_stack() {
    #[derive(Datatype)]
    #[repr(C, packed)]
    struct Tight(u8, [u16; 1 << 19]);
    let work = || {
        let mut bytes = vec![0; 1 + (1 << 20)];
        bytes[(1 << 20) - 1..].copy_from_slice(&[1, 2]);
        let tight: Box<Tight> = dt_core::unpack(&bytes).unwrap();
        assert_eq!({ tight.1[(1 << 19) - 1] }, 0x0102);
        assert!(dt_core::pack(&tight).unwrap() == bytes);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

/// Run these with `cargo test --release --test memory -- --ignored`.
#[cfg(target_pointer_width = "64")]
mod large {
    use super::*;

    #[test]
    #[ignore = "takes 6 GiB"]
    fn five_gib_stream_with_under_a_mib_besides() {
        const COUNT: usize = (5 << 30) / 8;
        // Zeros that are only read take no memory.
        let mut value = vec![0.0_f64; COUNT];
        value[COUNT - 1] = 2.5;
        let written = usage(|| assert_eq!(dt_core::write(&value, std::io::sink()).unwrap(), 8 + (5 << 30)));
        let read =
            usage(|| assert_eq!(dt_core::read::<Vec<f64>>(dt_core::packer(&value)).unwrap()[COUNT - 1], 2.5));
        assert!(written.peak < 1 << 20 && read.peak < (5 << 30) + (1 << 20), "{written:?} {read:?}");
        println!("beyond the value: {} bytes to write, {} to read", written.peak, read.peak - (5 << 30));

        let mut packer = dt_core::packer(&value);
        packer.seek(5 << 30).unwrap();
        assert_eq!(common::pack_in_pieces(packer, 64), 2.5_f64.to_be_bytes());
    }

    #[test]
    #[ignore = "takes 1 GiB"]
    fn ten_million_short_strings() {
        let value: Vec<String> = (0..10_000_000).map(|number: u32| (number % 1000).to_string()).collect();
        assert!(dt_core::unpack::<Vec<String>>(&dt_core::pack(&value).unwrap()).unwrap() == value);
        assert!(dt_core::read::<Vec<String>>(dt_core::packer(&value)).unwrap() == value);
    }

    #[test]
    #[ignore = "an unoptimised build copies the value once more"]
    fn a_value_with_a_large_array_is_returned_on_a_2_mib_stack() {
        let work = || {
            let outcome = dt_core::unpack::<Big>(&vec![0; 8 + (1 << 20)]);
            assert!(matches!(&outcome, Ok(big) if big.name.is_empty()));
        };
        std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
    }
}

#[test]
fn a_false_count_reserves_no_more_than_the_default_limit_where_none_is_set() {
    let bytes = [&10_000_u64.to_be_bytes()[..], &[2; 10_000]].concat();
    let (config, mut target) =
        (dt_core::transport::by_value(&Config::new()), Vec::<Option<[u8; 65535]>>::new());
    let used = usage(|| assert_eq!(kind(config.unpack_into(&mut target, &bytes)), ErrorKind::InvalidValue));
    assert!(used.peak < 258 << 20, "{used:?}");
}
