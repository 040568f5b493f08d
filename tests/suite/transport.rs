//! What a transport of the user's sees of a message.

use dt_core::transport::{Arrangement, Form, Incoming, Inlet, LayoutNode, Outgoing, Segment};
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Config, Definition, ErrorKind, Layout, Result, items};

type Sample = (u8, Vec<u16>, String, Vec<u32>);

fn sample() -> Sample {
    (7, vec![1, 2, 3, 4], "hi".into(), vec![5])
}

#[test]
fn a_label_tells_the_type() -> Result<()> {
    let value = Outgoing::new(&[1.5_f32; 3]).label();
    assert_eq!((value.form, value.count, value.packed_size), (Form::Value, 1, Some(12)));
    assert_eq!(value.definition, Definition::of::<[f32; 3]>().fingerprint());
    let run = Outgoing::new(items(&[1.5_f32; 3])).label();
    assert_eq!((run.form, run.count, run.signature), (Form::Items, 3, value.signature));
    let view = Outgoing::new(Layout::of::<f32>()?.view(&[1.5_f32; 3], 3)?).label();
    assert_eq!((view.form, view.count, view.signature), (Form::View, 3, value.signature));
    let text = Incoming::new(&mut String::new()).label();
    assert_eq!((text.signature, text.packed_size), (None, None));
    Ok(())
}

#[test]
fn appending_stops_at_its_limit() -> Result<()> {
    let (outgoing, mut bytes) = (Outgoing::new("abc"), vec![9]);
    assert!(!outgoing.append(&Config::new(), 10, &mut bytes)?);
    bytes.truncate(1);
    assert!(outgoing.append(&Config::new(), 11, &mut bytes)?);
    assert_eq!(bytes, *b"\x09\0\0\0\0\0\0\0\x03abc");
    Ok(())
}

const NATIVE: Config = Config::new().byte_order(ByteOrder::NATIVE);

/// Three parts of a message, of which it would rather put the second in place.
pub struct Offer<'a> {
    parts: std::slice::Iter<'a, &'a [u8]>,
    pub filled: Option<*const u8>,
}

impl<'a> Offer<'a> {
    pub fn new(parts: &'a [&'a [u8]; 3]) -> Self {
        Self { parts: parts.iter(), filled: None }
    }
}

impl Inlet for Offer<'_> {
    fn next(&mut self, _: u64) -> Result<&[u8]> {
        Ok(self.parts.next().copied().unwrap_or_default())
    }

    fn direct_len(&self) -> u64 {
        if let [second, _] = self.parts.as_slice() { second.len() as u64 } else { 0 }
    }

    fn fill(&mut self, room: &mut [u8]) -> Result<()> {
        room.copy_from_slice(self.parts.next().unwrap());
        self.filled = Some(room.as_ptr());
        Ok(())
    }
}

#[test]
fn segments_move_from_memory_to_memory() -> Result<()> {
    let (value, mut rest) = (sample(), Vec::new());
    let outgoing = Outgoing::new(&value);
    let segments = outgoing.split(&NATIVE, 8, u64::MAX, &mut rest)?.unwrap();
    let [segment] = segments[..] else { panic!("{segments:?}") };
    assert_eq!((segment.range(), segment.bytes.as_ptr()), (9..17, value.1.as_ptr().cast()));
    assert_eq!(outgoing.measure(&NATIVE, 8)?, (39, 8));
    let counts = [4_u64, 2, 1].map(u64::to_ne_bytes);
    assert_eq!(rest, [&[7][..], &counts[0], &counts[1], b"hi", &counts[2], &5_u32.to_ne_bytes()].concat());

    let parts = [&rest[..9], segment.bytes, &rest[9..]];
    let (mut copy, mut offer) = (Sample::default(), Offer::new(&parts));
    Incoming::new(&mut copy).read(&NATIVE, 39, &mut offer, None)?;
    assert_eq!((&copy, Some(copy.1.as_ptr().cast())), (&value, offer.filled));
    Ok(())
}

#[test]
fn only_native_numbers_are_segments() -> Result<()> {
    let value = (vec![1_u16; 4], vec![true; 9], vec![(1_u8, 2_u32); 4], vec![3_u16; 3], vec![4_u64]);
    let outgoing = Outgoing::new(&value);
    let ranges = |config| {
        let segments = outgoing.split(&config, 8, u64::MAX, &mut Vec::new()).unwrap().unwrap();
        segments.iter().map(Segment::range).collect::<Vec<_>>()
    };
    assert_eq!(ranges(NATIVE), [8..16, 83..91]);
    let other = if ByteOrder::NATIVE == ByteOrder::Big { ByteOrder::Little } else { ByteOrder::Big };
    assert_eq!(ranges(Config::new().byte_order(other)), []);
    Ok(())
}

#[test]
fn a_segment_is_only_lent_where_any_bytes_are_valid() -> Result<()> {
    let bytes = NATIVE.pack(&sample())?;
    // Text, a count, a range that leaves its sub-buffer, and one that cuts an element.
    for range in [25..27, 1..5, 15..19, 9..12] {
        let parts = [&bytes[..range.start], &bytes[range.clone()], &bytes[range.end..]];
        let (mut copy, mut offer) = (Sample::default(), Offer::new(&parts));
        Incoming::new(&mut copy).read(&NATIVE, 39, &mut offer, None)?;
        assert_eq!((copy, offer.filled), (sample(), None));
    }
    let parts = [&bytes[..], &[], &[0]];
    let error =
        Incoming::new(&mut Sample::default()).read(&NATIVE, 40, &mut Offer::new(&parts), None).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::TrailingBytes, 39));
    Ok(())
}

#[test]
fn a_layout_shows_its_structure() -> Result<()> {
    let layout = Layout::subarray(&[4, 5], &[2, 3], &[1, 1], dt_core::Order::C, &Layout::of::<u16>()?)?;
    let (displacement, root) = LayoutNode::root(&layout).unwrap();
    let Arrangement::Repeat(count, stride, row) = root.arrangement() else { panic!("{root:?}") };
    assert_eq!((displacement, count, stride), (12, 2, 10));
    assert!(matches!(row.arrangement(), Arrangement::Run(Scalar::U16, 3)));
    Ok(())
}

#[test]
fn elements_too_large_for_atoms_move_with_no_copy() {
    let native = Config::new().byte_order(ByteOrder::NATIVE);
    let rows: Vec<[f64; 65]> = (0..20).map(|row| [f64::from(row); 65]).collect();
    let outgoing = Outgoing::new(&rows);
    assert_eq!(outgoing.measure(&native, 512).unwrap(), (8 + 20 * 520, 20 * 520));
    let segments = outgoing.split(&native, 512, 8, &mut Vec::new()).unwrap().unwrap();
    assert_eq!((segments[0].range(), segments[0].bytes.as_ptr()), (8..8 + 20 * 520, rows.as_ptr().cast()));

    let mut target = rows.clone();
    assert_eq!(
        Incoming::new(&mut target).overwrite(&native, |layout| Ok(layout.size())).unwrap(),
        8 + 20 * 520
    );
    assert_eq!(target, rows);
}

#[test]
fn a_run_that_is_left_out_does_not_count_against_the_most() {
    let mut ring = std::collections::VecDeque::with_capacity(1050);
    ring.extend(0..1000_u64);
    (0..50).for_each(|nth| ring.push_front(nth));
    let (outgoing, mut bytes) = (Outgoing::new(&ring), Vec::new());
    let segments =
        outgoing.split(&Config::new().byte_order(ByteOrder::NATIVE), 512, 408, &mut bytes).unwrap();
    assert_eq!((segments.unwrap()[0].range(), bytes.len()), (408..8408, 408));
}

#[test]
fn a_buffer_that_is_appended_to_grows_by_doubling() {
    let (mut bytes, mut capacities) = (Vec::new(), std::collections::BTreeSet::new());
    for number in 0..1000_u64 {
        assert!(Outgoing::new(&number).append(&Config::new(), 8, &mut bytes).unwrap());
        capacities.insert(bytes.capacity());
    }
    assert!(capacities.len() < 12);
}

#[test]
fn an_outlet_may_ask_for_pieces_of_any_size() {
    struct Pieces(usize, Vec<u8>);

    impl dt_core::transport::Outlet for Pieces {
        fn put(&mut self, bytes: &[u8]) -> dt_core::Result<()> {
            self.1.extend(bytes);
            Ok(())
        }

        fn piece_size(&self) -> Option<usize> {
            Some(self.0)
        }
    }

    for size in [0, 1, usize::MAX] {
        let mut outlet = Pieces(size, Vec::new());
        Outgoing::new(&[7_u8; 1000]).stream(&Config::new(), 1000, &mut outlet).unwrap();
        assert_eq!(outlet.1, [7; 1000]);
    }
}

#[test]
fn a_value_may_not_go_on_after_the_size_of_its_message() {
    let mut inlet = dt_core::transport::slices([&[0_u8; 8][..]].into_iter());
    let error = Incoming::new(&mut (1_u32, 1_u32)).read(&Config::new(), 4, &mut inlet, None).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Truncated, 4));
}
