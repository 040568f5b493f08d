//! The edges of the writer, the reader and the way back to them.

use crate::common::naive::Naive;
use crate::common::{ORDERS, config, cuts, failure, hex, kind, pack_in_pieces};
use dt_core::transport::{self, Arrangement, Incoming, Inlet, LayoutNode, Outgoing, Outlet};
use dt_core::{ByteOrder, Checkpoint, Config, Datatype, ErrorKind, Layout, Proxy, Result};
use fastrand::Rng;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, LinkedList};
use std::io::{self, Read, Write};

const NATIVE: Config = Config::new().byte_order(ByteOrder::NATIVE);

/// The kind of an error, and its offset.
#[track_caller]
fn stop<T>(outcome: Result<T>) -> (ErrorKind, u64) {
    outcome.err().map(|error| (error.kind(), error.offset())).expect("an error")
}

/// The path of an error, and its offset.
#[track_caller]
fn place<T>(outcome: Result<T>) -> (String, u64) {
    outcome.err().map(|error| (error.path().into(), error.offset())).expect("an error")
}

/// Flips the lowest bit on the way out only, and refuses 255.
#[derive(Datatype)]
struct Flip(u8);

impl Proxy<u8> for Flip {
    type Error = &'static str;

    fn from_value(value: &u8) -> Result<Self, Self::Error> {
        if *value == 255 { Err("refused") } else { Ok(Self(value ^ 1)) }
    }
    fn into_value(self) -> Result<u8, Self::Error> {
        Ok(self.0)
    }
    fn blank_value() -> u8 {
        0
    }
}

#[derive(Datatype, Clone, Copy, Debug, Default, PartialEq)]
struct Flipped(#[datatype(with = Flip)] u8);

#[derive(Datatype)]
struct Row {
    free: Vec<u8>,
    #[datatype(max_len = 1)]
    short: Vec<u8>,
}

fn row(free: usize, short: usize) -> Row {
    Row { free: vec![7; free], short: vec![8; short] }
}

#[derive(Datatype, Default)]
struct Uncounted {
    n: u8,
    #[datatype(len = n)]
    set: BTreeSet<u8>,
}

/// It varies in size, by its type, and has no bytes.
#[derive(Datatype, Clone, Default)]
struct Hollow(#[datatype(len = 0)] Vec<u8>);

/// So many `()` use up the default limit, and each byte of input pays for four more.
const UNITS: u64 = 1 << 24;

#[test]
fn measuring_a_hash_table_finds_the_first_error_in_the_order_of_the_wire() {
    let table: HashMap<u8, Row> = (0..200).map(|key| (key, row(0, if key < 3 { 0 } else { 2 }))).collect();
    let error = Config::new().max_depth(1).packed_size(&table).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, 8 + 3 * 17 + 9));
    assert!(error.path().contains("[3]"), "{error}");
}

#[test]
fn a_set_with_no_count_may_start_where_a_window_ends() -> Result<()> {
    let value = Uncounted { n: 3, set: [4, 5, 6].into() };
    for offset in 0..=4 {
        let mut packer = dt_core::packer(&value);
        packer.seek(offset as u64)?;
        assert_eq!(pack_in_pieces(packer, 2), [3, 4, 5, 6][offset..]);
    }
    let mut out = [9];
    assert_eq!((NATIVE.pack_into(&Uncounted::default(), &mut out)?, out), (1, [0]));
    Ok(())
}

#[test]
fn a_refused_element_has_its_place_in_any_window() -> Result<()> {
    let mut list = vec![Flipped(1); 20];
    list[13].0 = 255;
    assert_eq!(place(dt_core::pack(&list)), ("Vec<Flipped>[13].0".into(), 21));
    let mut packer = dt_core::packer(&list);
    packer.pack(&mut [0; 12])?;
    assert_eq!(place(packer.pack(&mut [0; 12])), ("Vec<Flipped>[13].0".into(), 21));

    let layout = Layout::of::<Flipped>()?;
    let mut packer = dt_core::packer(layout.view(&list, 20)?);
    packer.pack(&mut [0; 8])?;
    assert_eq!(stop(packer.pack(&mut [0; 8])), (ErrorKind::InvalidValue, 13));
    Ok(())
}

#[test]
fn a_count_is_checked_wherever_the_spill_ends() {
    #[derive(Datatype)]
    struct Short(#[datatype(max_len = 1)] Vec<u8>);
    assert_eq!(stop(dt_core::packer(&Short(vec![1, 2])).write_to(io::sink())), (ErrorKind::Limit, 0));
    for free in 0..600 {
        let value = (Vec::<u8>::new(), BTreeMap::from([(0_u8, row(free, 2))]));
        assert_eq!(stop(dt_core::packer(&value).pack(&mut [0; 9])), (ErrorKind::Limit, 25 + free as u64));
    }
}

#[test]
fn a_packer_goes_no_further_than_the_buffered_value_that_it_cuts() -> Result<()> {
    let value = (BTreeSet::from([4_u8, 5, 6]), Flipped(255));
    let (mut packer, mut window) = (dt_core::packer(&value), [0; 9]);
    packer.pack(&mut window)?;
    assert_eq!(window[..], hex("0000000000000003 04"));
    assert_eq!(stop(packer.pack(&mut window)), (ErrorKind::InvalidValue, 11));
    Ok(())
}

#[test]
fn a_seek_after_an_error_does_not_use_what_was_spilled() -> Result<()> {
    let map = BTreeMap::from([(0_u8, row(5000, 0)), (1, row(5000, 0)), (2, row(0, 2))]);
    let value = (vec![1_u8; 20_000], map);
    for offsets in [&[20_000][..], &[0, 20_000]] {
        let (mut packer, mut window) = (dt_core::packer(&value), [0; 4]);
        packer.seek(20_008)?;
        assert_eq!(kind(packer.pack(&mut [0; 9])), ErrorKind::Limit);
        offsets.iter().try_for_each(|&offset| packer.seek(offset))?;
        assert_eq!((packer.pack(&mut window)?, window), (4, [1; 4]));
    }
    Ok(())
}

#[test]
fn a_value_that_shrinks_under_a_packer_is_an_error() -> Result<()> {
    #[derive(Datatype)]
    struct Ones(Vec<u8>);
    impl Proxy<Cell<usize>> for Ones {
        type Error = &'static str;

        fn from_value(len: &Cell<usize>) -> Result<Self, Self::Error> {
            Ok(Self(vec![1; len.get()]))
        }
        fn into_value(self) -> Result<Cell<usize>, Self::Error> {
            Ok(self.0.len().into())
        }
        fn blank_value() -> Cell<usize> {
            Cell::new(0)
        }
    }
    #[derive(Datatype)]
    struct Fickle(#[datatype(with = Ones)] Cell<usize>, Cell<Option<u32>>);

    for (offset, len, last) in [(20, 0, Some(7)), (29, 20, None)] {
        let value = Fickle(20.into(), Some(7).into());
        let mut packer = dt_core::packer(&value);
        packer.seek(offset)?;
        value.0.set(len);
        value.1.set(last);
        assert!(failure(packer.pack(&mut [0; 4])).contains("the value changed between two calls"));
    }
    Ok(())
}

#[test]
fn a_packer_counts_the_boxes_on_its_way_back() -> Result<()> {
    #[derive(Datatype)]
    struct Chain(Option<Box<Chain>>);
    let chain = (0..5).fold(Chain(None), |inner, _| Chain(Some(inner.into())));
    assert_eq!(pack_in_pieces(Config::new().max_depth(5).packer(&chain), 1), [1, 1, 1, 1, 1, 0]);
    let mut packer = Config::new().max_depth(4).packer(&chain);
    assert_eq!(stop((0..6).try_for_each(|_| packer.pack(&mut [0]).map(drop))), (ErrorKind::Limit, 5));
    Ok(())
}

#[test]
fn a_packed_message_has_no_spare_capacity() {
    let bytes = dt_core::pack(&vec![1_u8; 5000]).unwrap();
    assert_eq!((bytes.len(), bytes.capacity()), (5008, 5008));
}

#[test]
fn a_box_in_a_buffered_value_is_no_region() {
    let map = BTreeMap::from([(1_u8, Box::new(2_u8))]);
    let addresses = Vec::from_iter(dt_core::regions(&map).unwrap().iter().map(|region| region.address));
    assert_eq!(addresses, [(&raw const map).addr()]);
}

#[test]
fn appending_takes_a_message_that_just_fits() -> Result<()> {
    let mut bytes = Vec::new();
    assert!(!Outgoing::new(&7_u32).append(&Config::new(), 3, &mut Vec::new())?);
    assert!(Outgoing::new(&7_u32).append(&Config::new(), 4, &mut bytes)?);
    assert!(Outgoing::new("").append(&Config::new(), 8, &mut bytes)?);
    assert_eq!(bytes, hex("00000007 0000000000000000"));
    Ok(())
}

#[test]
fn segments_past_the_most_are_packed_with_the_rest() -> Result<()> {
    let (rows, mut rest) = (vec![vec![7_u8]; 16_385], Vec::new());
    let outgoing = Outgoing::new(&rows);
    let segments = outgoing.split(&NATIVE, 1, u64::MAX, &mut rest)?.unwrap();
    assert_eq!(segments.len(), 16_384);
    assert!(transport::interleave(0, &rest, &segments).flatten().eq(&rows.encode(ByteOrder::NATIVE)));
    Ok(())
}

#[test]
fn only_numbers_outside_their_holder_are_scattered_in_place() -> Result<()> {
    #[derive(Datatype)]
    struct Parts {
        numbers: Vec<u8>,
        flags: Vec<bool>,
        #[datatype(len = 3)]
        inline: [u8; 4],
    }
    let value = Parts { numbers: vec![1; 3], flags: vec![true; 3], inline: [2; 4] };
    let scattered = Outgoing::new(&value).scatter(&NATIVE)?;
    let (origin, root) = LayoutNode::root(scattered.layout()).unwrap();
    let Arrangement::List(entries) = root.arrangement() else { panic!("{root:?}") };
    let is_in_place = |start: *const u8| entries.iter().any(|(at, _)| (origin + at) as usize == start.addr());
    let starts = [value.numbers.as_ptr(), value.flags.as_ptr().cast(), value.inline.as_ptr()];
    assert_eq!(starts.map(is_in_place), [true, false, false]);
    Ok(())
}

#[test]
fn padded_records_after_a_buffered_value_are_overwritten_in_place() -> Result<()> {
    let mut target = (BTreeSet::from([1_u8]), vec![(2_u8, 3_u32); 2]);
    Incoming::new(&mut target).overwrite(&NATIVE, |_| Ok(()))?;
    assert_eq!(target, ([1].into(), vec![(2, 3); 2]));
    Ok(())
}

/// Keeps each piece, and may ask for their size.
struct Pieces(Option<usize>, Vec<Vec<u8>>);

impl Outlet for Pieces {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.1.push(bytes.into());
        Ok(())
    }

    fn piece_size(&self) -> Option<usize> {
        self.0
    }
}

#[test]
fn an_outlet_gets_pieces_of_its_size() -> Result<()> {
    for (len, piece) in [(0, 7), (100, 7), (504, 64), (505, 64), (3000, 700)] {
        let (list, mut outlet) = (Vec::from_iter((0..len).map(|at| at as u8)), Pieces(Some(piece), vec![]));
        Outgoing::new(&list).stream(&NATIVE, 8 + len, &mut outlet)?;
        assert_eq!(outlet.1, Vec::from_iter(list.encode(ByteOrder::NATIVE).chunks(piece)));
    }
    Ok(())
}

#[test]
fn a_stream_stops_at_the_size_that_it_was_told() {
    for (len, size) in [(100, 20), (1000, 600)] {
        let outcome = Outgoing::new(&vec![1_u8; len]).stream(&NATIVE, size, &mut Pieces(None, vec![]));
        assert_eq!(stop(outcome), (ErrorKind::Length, size));
    }
}

#[test]
fn only_the_elements_of_sub_buffers_count_as_having_no_bytes() -> Result<()> {
    #[derive(Datatype, Clone)]
    struct Local(#[datatype(skip)] u8);
    let mut outlet = Pieces(None, vec![]);
    let array = [Hollow::default(), Hollow::default()];
    assert_eq!(Outgoing::new(&array).stream(&NATIVE, 0, &mut outlet)?.byteless, 0);
    assert!(outlet.1.is_empty());
    let totals = Outgoing::new(&vec![Local(0); 3]).stream(&NATIVE, 8, &mut outlet)?;
    assert_eq!(totals.byteless, 3 * transport::EMPTY_ELEMENT);
    Ok(())
}

/// It would rather put any of its parts in place.
struct Eager<'a>(&'a [&'a [u8]]);

impl Inlet for Eager<'_> {
    fn next(&mut self, _: u64) -> Result<&[u8]> {
        Ok(self.0.split_off_first().copied().unwrap_or_default())
    }

    fn direct_len(&self) -> u64 {
        self.0.first().map_or(0, |part| part.len() as u64)
    }

    fn fill(&mut self, room: &mut [u8]) -> Result<()> {
        room.copy_from_slice(self.next(0)?);
        Ok(())
    }
}

#[test]
fn bytes_are_only_put_in_place_in_their_turn_and_in_native_order() -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    let list = Vec::from_iter(0x0100..0x0120_u16);
    for order in ORDERS.repeat(100) {
        let (bytes, mut copy) = (list.encode(order), Vec::<u16>::new());
        let parts = Vec::from_iter(cuts(rng, bytes.len(), 9).into_iter().map(|part| &bytes[part]));
        Incoming::new(&mut copy).read(&config(order), 72, &mut Eager(&parts), None)?;
        assert_eq!(copy, list);
    }
    Ok(())
}

#[test]
fn the_length_of_an_array_with_dimensions_is_heard_once() -> Result<()> {
    let mut target = (ndarray::Array1::<u8>::zeros(0), Uncounted::default());
    let (mut unpacker, mut lengths) = (dt_core::unpacker_into(&mut target), [3, 2].into_iter());
    for byte in hex("0000000000000003 010203 02 0405") {
        transport::unpack_with_lengths(&mut unpacker, &[byte], &mut |_| lengths.next())?;
    }
    unpacker.finish()?;
    assert_eq!((target.0.to_vec(), target.1.set), (vec![1, 2, 3], [4, 5].into()));
    Ok(())
}

#[test]
fn a_count_that_cannot_be_is_refused_where_it_stands() {
    let short = hex("0000000000000003 0102");
    assert_eq!(stop(dt_core::unpack::<Vec<u8>>(&short)), (ErrorKind::Truncated, 0));
    assert!(failure(dt_core::unpack::<ndarray::Array1<u8>>(&short)).contains("need at least 3 bytes"));
    assert_eq!(stop(dt_core::unpack::<Vec<()>>(&[0xff; 8])), (ErrorKind::Limit, 0));
    assert_eq!(stop(dt_core::unpack_partial(&mut [0_u8; 2], &[1, 2, 3])), (ErrorKind::TrailingBytes, 2));
}

#[test]
fn bytes_raise_the_default_limit_however_they_come() -> Result<()> {
    let bytes = [vec![1_u8; 1000].encode(ByteOrder::Big), (UNITS + 4000).encode(ByteOrder::Big)].concat();
    let mut target = (Vec::<u8>::new(), Vec::<()>::new());
    assert_eq!(dt_core::read_into(&mut target, &bytes[..])?, 1016);
    assert_eq!(dt_core::unpacker_into(&mut target).unpack(&bytes)?, 1016);
    assert_eq!(target.1.len() as u64, UNITS + 4000);
    Ok(())
}

#[test]
fn elements_that_turn_out_to_have_no_bytes_are_limited() {
    let (config, mut target) =
        (transport::by_value(&Config::new()), (Vec::<()>::new(), Vec::<Hollow>::new()));
    // The 16 bytes pay for 1 KiB of them.
    let most = 1024 / size_of::<Hollow>() as u64;
    assert_eq!(config.unpack_into(&mut target, &[UNITS, most].encode(ByteOrder::Big)).unwrap(), 16);
    let outcome = config.unpack_into(&mut target, &[UNITS, most + 1].encode(ByteOrder::Big));
    assert_eq!(stop(outcome), (ErrorKind::Limit, 16));
}

#[test]
fn capacity_that_a_boxed_slice_drops_is_not_charged_twice() -> Result<()> {
    let list = vec![Some(7_u64); 3000];
    let limit = Config::new().max_memory(size_of_val(&list[..]) as u64);
    let mut unpacker = limit.unpacker::<Box<[Option<u64>]>>();
    list.encode(ByteOrder::Big).chunks(2000).try_for_each(|window| unpacker.unpack(window).map(drop))?;
    assert_eq!(*unpacker.finish()?, list);
    Ok(())
}

#[test]
fn a_block_that_a_window_cuts_is_charged_with_its_overhead() {
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Block {
        n: u8,
        #[datatype(len = n)]
        bytes: *mut u8,
    }
    let verdicts = |limit| {
        let mut block = dt_core::Allocated::<Block>::new(crate::c_samples::MALLOC);
        let mut unpacker = Config::new().max_memory(limit).unpacker_into(&mut block);
        [2, 7, 7]
            .iter()
            .try_for_each(|&byte| unpacker.unpack(&[byte]).map(drop))
            .map_err(|error| error.kind())
    };
    assert_eq!([8, 1000].map(verdicts), [Err(ErrorKind::Limit), Ok(())]);
}

#[test]
fn a_character_cannot_reach_past_its_text() -> Result<()> {
    let mut unpacker = dt_core::unpacker::<String>();
    unpacker.unpack(&hex("0000000000000002 f0"))?;
    assert_eq!(stop(unpacker.unpack(&[0x9f])), (ErrorKind::InvalidText, 8));

    let mut target = (String::from("ab"), 0_u16);
    let mut assembler = dt_core::assembler(&mut target);
    assert_eq!(stop(assembler.put(8, &hex("80 61"))), (ErrorKind::InvalidText, 8));
    assembler.put(9, &hex("a9 8001"))?;
    assembler.put(0, &hex("0000000000000002 c3"))?;
    assembler.finish()?;
    assert_eq!(target, ("é".into(), 0x8001));
    Ok(())
}

#[test]
fn a_copy_whose_target_finds_another_length_is_an_error() {
    #[derive(Datatype, Default)]
    struct Disputed {
        flags: Vec<bool>,
        n: Flipped,
        #[datatype(len = n.0)]
        bytes: Vec<u8>,
    }
    for flags in [0, 9000] {
        for (n, expected) in [(2, ErrorKind::Truncated), (3, ErrorKind::TrailingBytes)] {
            let source = Disputed { flags: vec![true; flags], n: Flipped(n), bytes: vec![7; n.into()] };
            assert_eq!(kind(dt_core::copy(&source, &mut Disputed::default())), expected, "{flags}");
        }
    }
}

/// Moves so many zeros, at most 100 at a time, and then fails.
struct Breaking(usize);

impl Breaking {
    fn pass(&mut self, len: usize) -> io::Result<usize> {
        let len = len.min(self.0).min(100);
        self.0 -= len;
        if len == 0 { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(len) }
    }
}

impl Read for Breaking {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.pass(bytes.len()).inspect(|&len| bytes[..len].fill(0))
    }
}

impl Write for Breaking {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pass(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_stream_that_breaks_tells_how_far_it_came() -> Result<()> {
    let list = vec![1_u8; 200_000];
    assert_eq!(stop(dt_core::write(&list, Breaking(150_000))), (ErrorKind::Io, 150_000));
    assert_eq!(stop(dt_core::packer(&list).write_to(&mut [0; 250][..])), (ErrorKind::Io, 250));
    assert_eq!(stop(dt_core::read::<u32>(Breaking(3))), (ErrorKind::Io, 3));
    assert_eq!(stop(dt_core::read::<[u8; 600]>(Breaking(250))), (ErrorKind::Io, 250));
    let mut unpacker = dt_core::unpacker::<u32>();
    unpacker.unpack(&[0])?;
    assert_eq!(stop(unpacker.read_from(Breaking(2))), (ErrorKind::Io, 3));
    Ok(())
}

#[test]
fn a_run_is_read_in_one_call() -> Result<()> {
    struct Noting<'a>(&'a [u8], Vec<usize>);
    impl Read for Noting<'_> {
        fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
            self.1.push(bytes.len());
            self.0.read(bytes)
        }
    }
    let bytes = vec![7_u16; 500].encode(ByteOrder::Big);
    let mut reader = Noting(&bytes, Vec::new());
    assert_eq!(dt_core::read::<Vec<u16>>(&mut reader)?, [7; 500]);
    assert_eq!(reader.1, [8, 1000]);
    Ok(())
}

#[test]
fn a_checkpoint_keeps_proxied_bytes_in_a_view_and_before_a_list() -> Result<()> {
    let (layout, mut target) = (Layout::of::<Flipped>()?, [Flipped(0); 3]);
    let mut unpacker = dt_core::unpacker_into(layout.view_mut(&mut target, 3)?);
    unpacker.unpack(&[2, 4])?;
    unpacker.restore(&unpacker.checkpoint()?)?;
    unpacker.unpack(&[6])?;
    unpacker.finish()?;
    assert_eq!(target, [2, 4, 6].map(Flipped));

    #[derive(Datatype)]
    struct Listed(Flipped, #[datatype(len = 2)] LinkedList<Flipped>);
    let mut unpacker = dt_core::unpacker::<Listed>();
    unpacker.unpack(&[2, 4])?;
    unpacker.restore(&unpacker.checkpoint()?)?;
    unpacker.unpack(&[6])?;
    let Listed(first, rest) = unpacker.finish()?;
    assert_eq!((first, rest), (Flipped(2), [4, 6].map(Flipped).into()));
    Ok(())
}

/// A checkpoint of version 1 with the stamp of another, which stands after these bytes.
fn of_version_1(like: &Checkpoint, arrived: &[u8]) -> Result<Checkpoint> {
    let stamp = &dt_core::pack(like)?[12..38];
    let mut body = [stamp, &(arrived.len() as u64).to_be_bytes(), arrived].concat();
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    body.extend(body.iter().fold(0xcbf2_9ce4_8422_2325, mix).to_be_bytes());
    dt_core::unpack(&[hex("00000001"), body.encode(ByteOrder::Big)].concat())
}

#[test]
fn a_heap_of_which_version_1_had_only_the_count_goes_on_in_any_order() -> Result<()> {
    let mut unpacker = dt_core::unpacker::<BinaryHeap<u8>>();
    unpacker.restore(&of_version_1(&unpacker.checkpoint()?, &3_u64.to_be_bytes())?)?;
    unpacker.unpack(&[3, 1, 2])?;
    assert_eq!(unpacker.finish()?.into_vec(), [3, 1, 2]);
    Ok(())
}

#[test]
fn a_checkpoint_with_more_than_a_message_is_refused() -> Result<()> {
    let mut unpacker = dt_core::unpacker::<u32>();
    let long = of_version_1(&unpacker.checkpoint()?, &[1; 5])?;
    assert_eq!(stop(unpacker.restore(&long)), (ErrorKind::Mismatch, 4));
    Ok(())
}

#[test]
fn a_packer_that_refuses_an_old_checkpoint_stays_where_it_was() -> Result<()> {
    let mut packer = dt_core::packer(&0x0102_0304_u32);
    packer.pack(&mut [0])?;
    let other = of_version_1(&dt_core::packer("").checkpoint(), &[])?;
    assert_eq!(kind(packer.restore(&other)), ErrorKind::Mismatch);
    assert_eq!(pack_in_pieces(packer, 2), [2, 3, 4]);
    Ok(())
}

#[test]
fn restoring_takes_back_what_was_appended() -> Result<()> {
    let (mut head, mut list) = (0_u32, vec![9_u8]);
    let mut unpacker = dt_core::unpacker_into((&mut head, dt_core::append(&mut list)));
    let start = unpacker.checkpoint()?;
    unpacker.unpack(&hex("00000001 0000000000000001 07"))?;
    unpacker.restore(&start)?;
    drop(unpacker);
    assert_eq!(list, [9]);
    Ok(())
}

/// The checksum in a packer's checkpoint.
fn sum_of(checkpoint: &Checkpoint) -> u32 {
    u32::from_be_bytes(dt_core::pack(checkpoint).unwrap()[54..58].try_into().unwrap())
}

#[test]
fn a_checkpoint_sums_just_the_bytes_before_it() -> Result<()> {
    let refused = vec![Flipped(2), Flipped(4), Flipped(255)];
    let mut packer = dt_core::packer(&refused);
    packer.pack(&mut [0; 9])?;
    assert_eq!(sum_of(&packer.checkpoint()), crc32fast::hash(&hex("0000000000000003 03")));

    // Sums start again from a mark after each MiB, which cannot be inside a number.
    let value = (1_u8, Vec::from_iter(0..132_000_u64));
    let (bytes, mut packer) = (value.encode(ByteOrder::Big), dt_core::packer(&value));
    for offset in [1 << 20, 5, (1 << 20) + 100] {
        packer.seek(offset as u64)?;
        assert_eq!(sum_of(&packer.checkpoint()), crc32fast::hash(&bytes[..offset]));
    }
    Ok(())
}

#[test]
fn a_new_shape_forgets_the_fragments_of_the_last() -> Result<()> {
    let (old, new) = (vec![vec![1_u8; 2], vec![2; 30]], vec![vec![3_u8; 30], vec![4; 2]]);
    let (bytes, mut target) = (new.encode(ByteOrder::Big), old.clone());
    let mut assembler = dt_core::assembler(&mut target);
    assembler.put(20, &old.encode(ByteOrder::Big)[20..30])?;
    let mut assembler = assembler.with_shape(&dt_core::shape(&new)?)?;
    assembler.put(40, &bytes[40..])?;
    assembler.put(0, &bytes[..40])?;
    assembler.finish()?;
    assert_eq!(target, new);
    Ok(())
}

#[test]
fn refused_fragments_are_missing_and_can_come_again() -> Result<()> {
    let (bytes, mut target) = (hex("0000000000000003 00000061 00000062 00000063"), vec!['x'; 3]);
    let mut assembler = dt_core::assembler(&mut target);
    assembler.put(8, &hex("0011"))?;
    assert_eq!(stop(assembler.put(10, &hex("0000 00"))), (ErrorKind::InvalidValue, 8));
    assert!(assembler.missing().eq(Some(0..20)));

    assembler.put(0, &bytes[..12])?;
    assert_eq!(stop(assembler.put(12, &hex("0000d800"))), (ErrorKind::InvalidValue, 12));
    assembler.put(12, &bytes[12..])?;
    assembler.finish()?;
    assert_eq!(target, ['a', 'b', 'c']);
    Ok(())
}

#[test]
fn gathered_fragments_must_all_be_used() {
    let mut target = BTreeSet::from([1_u8, 2]);
    let outcome = dt_core::assembler(&mut target).put(0, &hex("0000000000000001 0304"));
    assert_eq!(stop(outcome), (ErrorKind::TrailingBytes, 9));
}

#[test]
fn a_shape_is_paid_for_as_its_fragments_come() -> Result<()> {
    // The first list takes about 600 bytes to pay for, and both about 900.
    let value = (vec![(); UNITS as usize + 2400], vec![(); 1200], vec![7_u8; 1000]);
    let bytes = [[UNITS + 2400, 1200].encode(ByteOrder::Big), value.2.encode(ByteOrder::Big)].concat();
    let mut target = (Vec::<()>::new(), Vec::<()>::new(), Vec::<u8>::new());
    let mut assembler = dt_core::assembler(&mut target).with_shape(&dt_core::shape(&value)?)?;
    assembler.put(100, &bytes[100..700])?;
    assembler.put(0, &[0; 8])?;
    assembler.put(8, &bytes[8..100])?;
    assert_eq!(stop(assembler.put(700, &bytes[700..])), (ErrorKind::Mismatch, 0));
    assert!(assembler.missing().eq(Some(0..100)));
    assembler.put(0, &bytes)?;
    assembler.finish()?;
    assert_eq!((target.0.len(), target.1.len(), target.2), (value.0.len(), 1200, value.2));
    Ok(())
}
