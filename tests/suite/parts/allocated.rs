//! Unpacking that allocates behind raw pointers: all is freed once, whatever happens.
#![allow(unsafe_code)]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "every pointer here is from the allocator, and has its length"
)]

use crate::c_samples::{BYTES, Names, Node, Samples, Shapes, safe};
use crate::common::c_data::{Data, REGION, buffers};
use crate::common::{failure, hex, kind};
use dt_core::{Allocatable, Allocated, Allocator, Config, Contiguous, Datatype, ErrorKind, Proxy};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

thread_local! {
    /// The size of each block that has not been freed, by address.
    static LIVE: RefCell<BTreeMap<usize, usize>> = const { RefCell::new(BTreeMap::new()) };
    /// How many more blocks are given.
    static GRANTS: Cell<usize> = const { Cell::new(usize::MAX) };
    /// How many more times the user's code runs before it panics.
    static CALLS: Cell<usize> = const { Cell::new(usize::MAX) };
}

unsafe extern "C" fn allocate(size: usize) -> *mut c_void {
    let Some(left) = GRANTS.get().checked_sub(1) else { return std::ptr::null_mut() };
    GRANTS.set(left);
    assert_ne!(size, 0);
    let memory = unsafe { crate::c_samples::malloc(size) };
    LIVE.with_borrow_mut(|live| live.insert(memory.addr(), size));
    memory
}

unsafe extern "C" fn free(memory: *mut c_void) {
    assert!(LIVE.with_borrow_mut(|live| live.remove(&memory.addr())).is_some(), "freed twice");
    unsafe { crate::c_samples::free(memory) }
}

const COUNTED: Allocator = unsafe { Allocator::new(allocate, free) };

/// How many blocks there are, and their bytes.
fn live() -> (usize, usize) {
    LIVE.with_borrow(|live| (live.len(), live.values().sum()))
}

/// Unpacks with every verb and at every cut, always into the same target, which must end with `blocks`.
#[track_caller]
fn arrives<T: Allocatable>(bytes: &[u8], blocks: usize) {
    let mut value = dt_core::unpack_allocated::<T>(bytes, COUNTED).unwrap();
    let (shape, memory) = (dt_core::shape(&value).unwrap(), live());
    assert_eq!(memory.0, blocks);
    let check = |value: &Allocated<T>| {
        assert_eq!(dt_core::pack(value).unwrap(), bytes);
        assert_eq!(dt_core::pack(unsafe { dt_core::raw(&**value) }).unwrap(), bytes);
        assert_eq!(live(), memory);
    };
    for cut in 0..=bytes.len() {
        let mut unpacker = dt_core::unpacker_into(&mut value);
        unpacker.unpack(&bytes[..cut]).unwrap();
        let checkpoint = unpacker.checkpoint().unwrap();
        let mut unpacker = dt_core::unpacker_into(&mut value);
        unpacker.restore(&checkpoint).unwrap();
        bytes[cut..].chunks(1).for_each(|byte| assert_eq!(unpacker.unpack(byte).unwrap(), 1));
        unpacker.finish().unwrap();
        check(&value);

        value = Allocated::new(COUNTED);
        let mut assembler = dt_core::assembler(&mut value).with_shape(&shape).unwrap();
        assembler.put(cut as u64, &bytes[cut..]).unwrap();
        assembler.put(0, &bytes[..cut]).unwrap();
        assembler.finish().unwrap();
        check(&value);
    }
    let mut frame = Vec::new();
    dt_core::write_frame(&value, &mut frame).unwrap();
    dt_core::read_frame_into(&mut value, &frame[..]).unwrap();
    check(&value);
    drop(value);
    assert_eq!(live(), (0, 0));
}

#[test]
fn every_verb_allocates_just_what_the_struct_needs() {
    arrives::<Samples>(&hex(BYTES[0]), 2);
    arrives::<Names>(&hex(BYTES[1]), 5);
    arrives::<Node>(&hex(BYTES[3]), 3);
    arrives::<Shapes>(&hex(&BYTES.concat()), 11);
    arrives::<HashMap<u8, Vec<Samples>>>(
        &hex(&format!("0000000000000001 07 0000000000000002 {0} {0}", BYTES[0])),
        4,
    );
    arrives::<(u8, bool)>(&[7, 1], 0);
}

#[test]
fn the_five_planes_come_from_a_file_and_are_handed_over() {
    let (folder, mut planes) = (tempfile::tempdir().unwrap(), buffers());
    let path = folder.path().join("planes.dt");
    unsafe { dt_file::save(dt_core::raw(&Data::new(REGION, &mut planes)), &path) }.unwrap();
    let mut data = Allocated::<Data>::new(COUNTED);
    dt_file::open(&path).unwrap().read_into(&mut data).unwrap();
    let Data { region, planes: ours, extra } = Allocated::hand_over(data);
    assert_eq!((region, live()), (REGION, (5, 5 * 24)));
    for (pointer, plane) in
        [ours.data1, ours.data2, ours.data3, ours.data4, extra.data].into_iter().zip(planes)
    {
        assert_eq!(unsafe { std::slice::from_raw_parts(pointer, 6) }, plane);
        unsafe { free(pointer.cast()) };
    }
}

#[test]
fn nothing_is_left_after_an_error_at_any_byte() {
    let bytes = hex(&BYTES.concat());
    for at in 0..bytes.len() {
        assert_eq!(kind(dt_core::unpack_allocated::<Shapes>(&bytes[..at], COUNTED)), ErrorKind::Truncated);
        for byte in [0, 1, 2, 0x7f, 0xff] {
            let mut changed = bytes.clone();
            changed[at] = byte;
            let expected = dt_core::unpack_allocated::<Shapes>(&changed, COUNTED)
                .and_then(|shapes| dt_core::pack(&shapes));
            let mut shapes = Allocated::<Shapes>::new(COUNTED);
            let mut unpacker = dt_core::unpacker_into(&mut shapes);
            let fed = changed.chunks(3).try_for_each(|piece| unpacker.unpack(piece).map(drop));
            let is_whole =
                fed.is_ok() && unpacker.position() == bytes.len() as u64 && unpacker.finish().is_ok();
            assert_eq!(is_whole, expected.is_ok());
            assert!(expected.is_err() || expected.unwrap() == changed);
            // What has half arrived can be looked at.
            let _ = dt_core::pack(&shapes);
        }
        assert_eq!(live(), (0, 0));
    }
}

#[test]
fn nothing_is_left_when_the_allocator_refuses() {
    let bytes = hex(&BYTES.concat());
    let attempt = |grants| {
        GRANTS.set(grants);
        let outcome = dt_core::read_into(&mut Allocated::<Shapes>::new(COUNTED), &bytes[..]);
        assert_eq!(live(), (0, 0));
        outcome.err().map(|error| error.kind())
    };
    let kinds: Vec<_> = (0..).map_while(attempt).collect();
    assert!(kinds.len() >= 11 && kinds.iter().all(|&kind| kind == ErrorKind::OutOfMemory), "{kinds:?}");
}

fn call() {
    match CALLS.get() {
        0 => {
            CALLS.set(usize::MAX);
            resume_unwind(Box::new(()))
        }
        left => CALLS.set(left - 1),
    }
}

/// It owns memory, and making, converting or dropping it may panic.
struct Touchy(Box<u8>);

impl Drop for Touchy {
    fn drop(&mut self) {
        call();
    }
}

impl Proxy<Touchy> for u8 {
    type Error = &'static str;

    fn from_value(value: &Touchy) -> Result<Self, Self::Error> {
        Ok(*value.0)
    }
    fn into_value(self) -> Result<Touchy, Self::Error> {
        call();
        Ok(Touchy(self.into()))
    }
    fn blank_value() -> Touchy {
        call();
        Touchy(0.into())
    }
}

#[test]
fn nothing_is_left_after_a_panic_in_any_call() {
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Chain {
        n: u8,
        #[datatype(len = n, with = u8)]
        items: *mut Touchy,
        #[datatype(len = n)]
        names: *mut String,
        #[datatype(one, nullable)]
        next: *mut Chain,
    }
    let name = "0000000000000001 61";
    let bytes = hex(&format!("03 010203 {name} {name} {name} 01 01 04 {name} 00"));
    let panics = |calls| {
        CALLS.set(calls);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut chain = Allocated::<Chain>::new(COUNTED);
            for window in [1, 99] {
                let mut unpacker = dt_core::unpacker_into(&mut chain);
                bytes.chunks(window).for_each(|piece| _ = unpacker.unpack(piece).unwrap());
            }
        }));
        assert_eq!(live(), (0, 0), "after {calls} calls");
        outcome.is_err()
    };
    assert_eq!((0..).take_while(|&calls| panics(calls)).count(), 32);
}

#[test]
fn the_limits_hold() {
    let claim = hex("0000001000000000 00000000");
    assert_eq!(kind(dt_core::unpack_allocated::<Samples>(&claim, COUNTED)), ErrorKind::Truncated);
    let mut samples = Allocated::<Samples>::new(COUNTED);
    dt_core::unpacker_into(&mut samples).unpack(&claim).unwrap();
    assert!(live().1 <= 16, "a count alone buys no memory");
    drop(samples);

    let large = safe::Samples { values: vec![0.0; 1000], n: 1000, weights: None, errors: None };
    let within = |limit, bytes: &[u8]| {
        Config::new().max_memory(limit).unpack_allocated::<Samples>(bytes, COUNTED).map(drop)
    };
    assert_eq!(kind(within(3999, &dt_core::pack(&large).unwrap())), ErrorKind::Limit);
    within(4500, &dt_core::pack(&large).unwrap()).unwrap();
    assert_eq!(
        kind(Config::new().max_memory(200).unpack_allocated::<Node>(&hex(BYTES[3]), COUNTED)),
        ErrorKind::Limit
    );
    assert_eq!(
        kind(Config::new().max_depth(1).unpack_allocated::<Node>(&hex(BYTES[3]), COUNTED)),
        ErrorKind::Limit
    );
}

#[test]
fn a_null_pointer_costs_no_block() {
    let empty = hex("0000000000000000 00000000 00 00");
    Config::new().max_memory(0).unpack_allocated::<Samples>(&empty, COUNTED).unwrap();
}

#[test]
fn a_fragment_that_is_sent_again_leaves_no_block() {
    let good = hex(&format!("0000000000000002 01 {0} 02 {0}", BYTES[0]));
    let mut map = dt_core::unpack_allocated::<BTreeMap<u8, Samples>>(&good, COUNTED).unwrap();
    let shape = dt_core::shape(&map).unwrap();
    let mut assembler = dt_core::assembler(&mut map).with_shape(&shape).unwrap();
    for _ in 0..3 {
        assert!(assembler.put(0, &hex(&format!("0000000000000002 01 {0} 01 {0}", BYTES[0]))).is_err());
    }
    assembler.put(0, &good).unwrap();
    assert_eq!(live().0, 4);
}

#[test]
fn misaligned_memory_is_refused() {
    unsafe extern "C" fn odd(size: usize) -> *mut c_void {
        unsafe { allocate(size + 1).byte_add(1) }
    }
    unsafe extern "C" fn free_odd(memory: *mut c_void) {
        unsafe { free(memory.byte_sub(1)) }
    }
    let outcome =
        dt_core::unpack_allocated::<Samples>(&hex(BYTES[0]), unsafe { Allocator::new(odd, free_odd) });
    assert_eq!(
        failure(outcome),
        "Samples.values: the allocator's memory is not aligned to 4 bytes (at byte 0)"
    );
    assert_eq!(live(), (0, 0));
}

#[test]
fn safe_code_that_changes_pointers_and_lengths_breaks_nothing() {
    let bytes = hex(&BYTES.concat());
    let attempt = |change: fn(&mut Shapes)| {
        let mut shapes = dt_core::unpack_allocated::<Shapes>(&bytes, COUNTED).unwrap();
        change(&mut shapes);
        let error = kind(dt_core::pack(&shapes));
        dt_core::unpack_into(&mut shapes, &bytes).unwrap();
        assert_eq!((unsafe { CStr::from_ptr(shapes.names.name) }, live().0), (c"héllo", 11));
        error
    };
    assert_eq!(attempt(|shapes| shapes.samples.n = 1000), ErrorKind::Length);
    assert_eq!(attempt(|shapes| shapes.samples.values = std::ptr::null_mut()), ErrorKind::Length);
    assert_eq!(attempt(|shapes| shapes.samples.values = std::ptr::dangling_mut()), ErrorKind::Pointer);
    assert_eq!(
        attempt(|shapes| shapes.samples.values = shapes.samples.values.wrapping_add(1)),
        ErrorKind::Pointer
    );
    assert_eq!(attempt(|shapes| shapes.tree = shapes.names.name.cast()), ErrorKind::Pointer);
    assert_eq!(live(), (0, 0));
}

#[test]
fn a_container_cannot_make_a_shape_move_a_block() {
    /// Its new elements point to the newest block.
    #[derive(Datatype)]
    #[datatype(contiguous)]
    struct Forger(Vec<Row>);
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Row(#[datatype(len = self.1)] *mut u8, u8);
    unsafe impl Send for Row {}
    impl Contiguous for Forger {
        type Item = Row;

        fn empty() -> Self {
            Self(Vec::new())
        }
        fn as_slice(&self) -> &[Row] {
            &self.0
        }
        fn as_mut_slice(&mut self) -> &mut [Row] {
            &mut self.0
        }
        fn resize_with(&mut self, len: usize, _: impl FnMut() -> Row) {
            let address = LIVE.with_borrow(|live| *live.keys().next().unwrap());
            self.0.resize_with(len, || Row(std::ptr::without_provenance_mut(address), 0));
        }
    }
    let bytes = hex("0000000000000001 07 01 0000000000000001 0000000000000002 0809 02");
    let shape =
        dt_core::shape(&dt_core::unpack::<((Vec<u8>, u8), Vec<(Vec<u8>, u8)>)>(&bytes).unwrap()).unwrap();
    let mut value = Allocated::<(Row, Forger)>::new(COUNTED);
    let mut assembler = dt_core::assembler(&mut value).with_shape(&shape).unwrap();
    assembler.put(0, &bytes).unwrap();
    assembler.finish().unwrap();
    assert_eq!((dt_core::pack(&value).unwrap(), live()), (bytes, (2, 3)));
}
