//! The types of std and of other crates: literal bytes, definitions, bad input and other owners.

use crate::common::containers::wrapped;
use crate::common::{failure, hex, is, kind, pack_in_pieces};
use dt_core::{ByteOrder, Config, Datatype, Definition, ErrorKind, Unpack, pack, unpack, unpack_into};
use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::CString;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::num::{Saturating, Wrapping};
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

const TWO_SHORTS: &str = "0000000000000002 0102 0304";
const HI: &str = "0000000000000002 6869";

#[test]
fn sequences_travel_as_a_vec() {
    let items = [0x0102_u16, 0x0304];
    is(wrapped(items.to_vec()), TWO_SHORTS);
    is(LinkedList::from(items), TWO_SHORTS);
    is(BTreeSet::from(items), TWO_SHORTS);
    is(HashSet::from(items), TWO_SHORTS);
    is(IndexSet::from(items), TWO_SHORTS);
    is(SmallVec::<[u16; 1]>::from_slice(&items), TWO_SHORTS);
    is(SmallVec::<[u16; 8]>::from_slice(&items), TWO_SHORTS);
    is(Arc::<[u16]>::from(items), TWO_SHORTS);
    is(Rc::<[u16]>::from(items), TWO_SHORTS);
    is(Cow::Borrowed(&items[..]), TWO_SHORTS);
    is(nalgebra::DVector::from_column_slice(&items), TWO_SHORTS);
    assert_eq!(pack(&BinaryHeap::from(items)).unwrap(), hex("0000000000000002 0304 0102"));
    assert_eq!(unpack::<BinaryHeap<u16>>(&hex(TWO_SHORTS)).unwrap().peek(), Some(&0x0304));
    assert_eq!(pack(&vec![&items[0], &items[1]]).unwrap(), hex(TWO_SHORTS));
}

#[test]
fn text_travels_as_a_string() {
    is(Box::<str>::from("hi"), HI);
    is(Arc::<str>::from("hi"), HI);
    is(Rc::<str>::from("hi"), HI);
    is(Cow::Borrowed("hi"), HI);
    is(PathBuf::from("hi"), HI);
    is(CString::from(c"hi"), HI);
}

#[test]
fn wrappers_travel_as_their_content() {
    is(Arc::new(0x0102_u16), "0102");
    is(Rc::new(0x0102_u16), "0102");
    is(Cow::<u16>::Borrowed(&0x0102), "0102");
    is((Cell::new(1_u16), Wrapping(2_u16), Saturating(3_u16), Reverse(4_u16)), "0001 0002 0003 0004");
    assert_eq!(pack(&(&1_u16, Some(&String::from("hi")))).unwrap(), hex(&format!("0001 01 {HI}")));
}

#[test]
fn values_have_their_bytes() {
    is([Ok(1_u16), Err(true)], "00 0001 01 01");
    is((1_u8..2, -1_i16..=3), "01 02 ffff 0003");
    is(Duration::new(3, 999_999_999), "0000000000000003 3b9ac9ff");
    is(glam::Vec3A::new(1.0, 2.0, -2.0), "3f800000 40000000 c0000000");
    is(glam::Mat2::from_cols_array(&[1.0, 2.0, -2.0, 0.0]), "3f800000 40000000 c0000000 00000000");
    is(glam::Quat::from_xyzw(1.0, 2.0, -2.0, 0.0), "3f800000 40000000 c0000000 00000000");
    is(nalgebra::Matrix2::new(1_u8, 2, 3, 4), "01 03 02 04");
    is(nalgebra::Point2::new(1_u16, 2), "0001 0002");
    is(
        nalgebra::DMatrix::from_row_slice(2, 3, &[1_u8, 2, 3, 4, 5, 6]),
        "0000000000000002 0000000000000003 010402050306",
    );
    is(
        ndarray::array![[1_u8, 2, 3], [4, 5, 6]].into_dyn(),
        "0000000000000002 0000000000000002 0000000000000003 010203040506",
    );
}

#[test]
fn hashed_keys_go_in_the_order_of_their_big_endian_bytes() {
    let entries = [(-1_i16, 7_u8), (256, 8), (1, 9)];
    is(HashMap::from(entries), "0000000000000003 0001 09 0100 08 ffff 07");
    is(BTreeMap::from(entries), "0000000000000003 ffff 07 0001 09 0100 08");
    is(IndexMap::from(entries), "0000000000000003 ffff 07 0100 08 0001 09");
    let little = Config::new().byte_order(ByteOrder::Little);
    let other_hasher = HashMap::<_, _, BuildHasherDefault<DefaultHasher>>::from_iter(entries);
    assert_eq!(little.pack(&other_hasher).unwrap(), hex("0300000000000000 0100 09 0001 08 ffff 07"));
    is(
        HashSet::from(["aa", "b"].map(String::from)),
        "0000000000000002 0000000000000001 62 0000000000000002 6161",
    );
    is(
        HashSet::from([[1_u32, 0, 0], [0, 0, 2]]),
        "0000000000000002 000000000000000000000002 000000010000000000000000",
    );
}

#[test]
fn each_has_the_definition_of_what_it_travels_as() {
    #[derive(Datatype)]
    struct Ends {
        start: u8,
        end: u8,
    }
    #[derive(Datatype)]
    struct Parts {
        secs: u64,
        nanos: u32,
    }
    #[derive(Datatype)]
    #[repr(u8)]
    enum Outcome {
        Ok(u16),
        Err(String),
    }
    macro_rules! same {
        ($($wire:ty: $($type:ty),*;)*) => {$($(
            assert_eq!(Definition::of::<$type>().fingerprint(), Definition::of::<$wire>().fingerprint(), stringify!($type));
        )*)*};
    }
    same! {
        Vec<u16>: VecDeque<u16>, SmallVec<[u16; 2]>, Arc<[u16]>, Rc<[u16]>, Cow<[u16]>, HashSet<u16>, BTreeSet<u16>,
            BinaryHeap<u16>, LinkedList<u16>, Vec<&u16>;
        Vec<(u8, String)>: HashMap<u8, String>, BTreeMap<u8, String>, IndexMap<u8, String>;
        String: Box<str>, Arc<str>, Rc<str>, Cow<str>, PathBuf;
        Vec<u8>: CString;
        u16: &u16, Arc<u16>, Rc<u16>, Cell<u16>, Wrapping<u16>, Saturating<u16>, Reverse<u16>;
        Ends: Range<u8>, RangeInclusive<u8>;
        Parts: Duration;
        Outcome: Result<u16, String>;
        [f64; 3]: glam::DVec3, nalgebra::Vector3<f64>;
    }
}

#[test]
fn a_key_that_comes_twice_is_refused_with_its_place() {
    #[derive(Datatype)]
    struct Owner<M>(u8, M);
    fn refuses<M: Unpack>() {
        let bytes = hex("00 0000000000000003 0002 07 0001 08 0002 09");
        let error = unpack::<Owner<M>>(&bytes).err().unwrap();
        assert!(error.to_string().ends_with(".1[2]: this key has come before (at byte 15)"), "{error}");
        assert!(unpack::<Owner<M>>(&hex("00 0000000000000002 0002 07 0001 08")).is_ok());
        assert_eq!(
            kind(unpack::<Owner<M>>(&hex("00 0000000000000002 0001 07 0001 08"))),
            ErrorKind::InvalidValue
        );
    }
    refuses::<HashMap<u16, u8>>();
    refuses::<BTreeMap<u16, u8>>();
    refuses::<IndexMap<u16, u8>>();
    refuses::<HashSet<(u16, Ignored)>>();

    #[derive(Datatype)]
    struct Ignored(u8);
    impl PartialEq for Ignored {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }
    impl Eq for Ignored {}
    impl std::hash::Hash for Ignored {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }
}

#[test]
fn keys_that_differ_only_in_what_is_skipped_are_not_sent() {
    #[derive(Datatype, PartialEq, Eq, Hash)]
    struct Key(u8, #[datatype(skip)] u8);
    assert!(
        failure(pack(&HashSet::from([Key(1, 2), Key(1, 3)]))).contains("two keys pack to the same bytes")
    );
}

#[test]
fn bad_values_are_errors_with_their_path() {
    #[derive(Datatype, Debug)]
    struct Run {
        limit: Duration,
        name: CString,
        marks: BTreeMap<u8, char>,
        last: Result<u8, u8>,
    }
    let parts = ["0000000000000001 00000000", HI, "0000000000000001 05 00000041", "00 00"];
    for (nth, bad, message) in [
        (
            0,
            "0000000000000001 3b9aca00",
            "Run.limit: 1000000000 nanoseconds are a second or more (at byte 8)",
        ),
        (1, "0000000000000002 6800", "Run.name: a C string cannot hold a NUL (at byte 21)"),
        (2, "0000000000000001 05 0000d800", "Run.marks[0].1: "),
        (3, "02 00", "Run.last: "),
    ] {
        let mut parts = parts;
        parts[nth] = bad;
        let error = failure(unpack::<Run>(&hex(&parts.concat())));
        assert!(error.starts_with(message), "{error}");
    }
    assert_eq!(kind(unpack::<Arc<str>>(&hex("0000000000000001 ff"))), ErrorKind::InvalidText);
    let mut used = 1_u8..=1;
    used.next();
    assert_eq!(kind(pack(&used)), ErrorKind::InvalidValue);
}

#[cfg(unix)]
#[test]
fn a_path_that_is_not_utf8_is_refused() {
    use std::os::unix::ffi::OsStringExt;
    let path = PathBuf::from(std::ffi::OsString::from_vec(vec![0xff]));
    assert_eq!(kind(pack(&path)), ErrorKind::InvalidText);
}

#[test]
fn absurd_counts_are_refused() {
    fn refuses<T: Unpack>() {
        for count in [u64::MAX, 1 << 40] {
            let bytes = [count.to_be_bytes(), count.to_be_bytes(), [0; 8]].concat();
            assert!(unpack::<T>(&bytes).is_err(), "{}", T::TYPE_MAP.name());
            let mut unpacker = Config::new().max_memory(1 << 20).unpacker::<T>();
            assert!(unpacker.unpack(&bytes).and_then(|_| unpacker.finish()).is_err());
        }
    }
    refuses::<HashMap<u8, u8>>();
    refuses::<HashSet<()>>();
    refuses::<LinkedList<()>>();
    refuses::<BinaryHeap<u8>>();
    refuses::<VecDeque<u64>>();
    refuses::<SmallVec<[u8; 2]>>();
    refuses::<Arc<[u64]>>();
    refuses::<Box<str>>();
    refuses::<nalgebra::DMatrix<f64>>();
    refuses::<ndarray::ArrayD<f64>>();
}

#[test]
fn attributes_work_on_the_containers() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Short {
        n: u8,
        #[datatype(len = n)]
        map: BTreeMap<u8, u8>,
        #[datatype(len = map.len(), wire = u8)]
        deque: VecDeque<u32>,
        #[datatype(max_len = 1)]
        set: Arc<HashSet<u8>>,
    }
    let short = |set: &[u8]| Short {
        n: 1,
        map: [(2, 3)].into(),
        deque: [4].into(),
        set: Arc::new(set.iter().copied().collect()),
    };
    is(short(&[5]), "01 0203 04 0000000000000001 05");
    assert!(failure(pack(&short(&[5, 6]))).starts_with("Short.set: "));
    assert!(failure(pack(&Short { n: 2, ..short(&[]) })).starts_with("Short.map: len is 2"));
    assert!(failure(unpack::<Short>(&hex("00 0000000000000002 05 06"))).starts_with("Short.set: "));
}

#[test]
fn generic_maps_need_no_bounds_written() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Node<K: Ord, V>(BTreeMap<K, Node<K, V>>, Option<Arc<V>>);
    #[derive(Datatype)]
    struct Table<K, V, S>(HashMap<K, V, S>);
    is(
        Node([(1_u8, Node([].into(), Some(Arc::new(2_u8))))].into(), None),
        "0000000000000001 01 0000000000000000 0102 00",
    );
    assert_eq!(pack(&Table(HashMap::from([(1_u8, 2_u8)]))).unwrap(), hex("0000000000000001 0102"));
}

#[test]
fn nesting_through_maps_is_limited() {
    #[derive(Datatype, Default)]
    struct Node(BTreeMap<u8, Node>);
    let deep = (0..5).fold(Node::default(), |node, _| Node([(0, node)].into()));
    let (bytes, shallow) = (pack(&deep).unwrap(), Config::new().max_depth(4));
    assert_eq!(kind(shallow.pack(&deep)), ErrorKind::Limit);
    assert_eq!(kind(shallow.unpack::<Node>(&bytes)), ErrorKind::Limit);
}

#[test]
fn unpacking_changes_nothing_that_another_owner_sees() {
    type Shared<'a> = (Arc<Vec<u16>>, Arc<[u16]>, Rc<u16>, Rc<[String]>, Arc<str>, Cow<'a, [u16]>);
    let make = |n: u16, lent| -> Shared<'static> {
        (
            vec![n].into(),
            [n].into(),
            n.into(),
            [n.to_string()].into(),
            n.to_string().into(),
            Cow::Borrowed(lent),
        )
    };
    let (old, new) = (make(1, &[1]), make(2, &[2]));
    let bytes = pack(&new).unwrap();
    let ways: [&dyn Fn(&mut Shared<'_>); 4] = [
        &|target| _ = unpack_into(target, &bytes).unwrap(),
        &|target| {
            let mut unpacker = dt_core::unpacker_into(target);
            bytes.chunks(1).for_each(|byte| _ = unpacker.unpack(byte).unwrap());
        },
        &|target| {
            let mut assembler =
                dt_core::assembler(target).with_shape(&dt_core::shape(&new).unwrap()).unwrap();
            (0..bytes.len()).rev().for_each(|at| assembler.put(at as u64, &bytes[at..=at]).unwrap());
            assembler.finish().unwrap();
        },
        &|target| {
            let mut assembler = dt_core::assembler(target);
            (0..bytes.len()).rev().for_each(|at| assembler.put(at as u64, &bytes[at..=at]).unwrap());
            assembler.finish().unwrap();
        },
    ];
    for way in ways {
        let mut target = old.clone();
        way(&mut target);
        assert_eq!((&target, &old), (&new, &make(1, &[1])));
    }
}

#[test]
fn a_slice_with_one_owner_is_filled_in_place() {
    let mut target = Arc::<[u16]>::from([0, 0]);
    let address = target.as_ptr();
    unpack_into(&mut target, &hex(TWO_SHORTS)).unwrap();
    assert_eq!((target.as_ptr(), &*target), (address, &[0x0102, 0x0304][..]));
}

#[test]
fn a_checkpoint_fits_a_map_with_another_seed() {
    let make =
        || HashMap::<String, Vec<u8>>::from_iter((0..40).map(|n| (n.to_string(), vec![n; n as usize % 3])));
    let (first, second) = (make(), make());
    let bytes = pack(&first).unwrap();
    for cut in (0..bytes.len()).step_by(7) {
        let mut packer = dt_core::packer(&first);
        packer.pack(&mut vec![0; cut]).unwrap();
        let mut resumed = dt_core::packer(&second);
        resumed.restore(&packer.checkpoint()).unwrap();
        assert_eq!(pack_in_pieces(resumed, 100), bytes[cut..]);
    }
}

#[test]
fn a_checkpoint_keeps_entries_that_came_in_another_order() {
    let bytes = hex("0000000000000002 09 01 03 02 ff");
    for cut in 0..=bytes.len() {
        let mut unpacker = dt_core::unpacker::<(HashMap<u8, u8>, u8)>();
        unpacker.unpack(&bytes[..cut]).unwrap();
        let mut resumed = dt_core::unpacker::<(HashMap<u8, u8>, u8)>();
        resumed.restore(&unpacker.checkpoint().unwrap()).unwrap();
        resumed.unpack(&bytes[cut..]).unwrap();
        assert_eq!(resumed.finish().unwrap(), (HashMap::from([(9, 1), (3, 2)]), 0xff));
    }
}

#[test]
fn vectors_of_other_crates_take_layouts() {
    let every_other =
        dt_core::Layout::vector(2, 1, 2, &dt_core::Layout::of::<glam::DVec3>().unwrap()).unwrap();
    let points = [1.0, 2.0, 3.0].map(glam::DVec3::splat);
    assert_eq!(
        pack(every_other.view(&points, 1).unwrap()).unwrap(),
        pack(&[[1.0_f64; 3], [3.0; 3]]).unwrap()
    );
}

#[test]
fn an_array_of_empty_elements_keeps_its_shape_in_any_order() {
    let turned = ndarray::Array2::from_elem([2, 3], ()).reversed_axes();
    is(turned.clone(), "0000000000000003 0000000000000002");
    let mut target = turned.clone();
    assert_eq!(unpack_into(&mut target, &pack(&turned).unwrap()).unwrap(), 16);
    assert_eq!(target.shape(), [3, 2]);
}

#[test]
fn an_array_of_over_64_dimensions_is_not_packed() {
    let array = |rank| ndarray::ArrayD::from_elem(vec![1; rank], 7_u8);
    assert_eq!(pack(&array(64)).unwrap().len(), 8 + 64 * 8 + 1);
    assert_eq!(kind(pack(&array(65))), ErrorKind::Length);
}

#[test]
fn a_heap_pops_ties_in_the_same_order() {
    #[derive(Clone, Datatype, Debug)]
    struct Event(u32, u32);
    impl PartialEq for Event {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0
        }
    }
    impl Eq for Event {}
    impl PartialOrd for Event {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    impl Ord for Event {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            self.0.cmp(&other.0)
        }
    }
    let ids = |mut heap: BinaryHeap<Event>| {
        std::iter::from_fn(|| heap.pop().map(|event| event.1)).collect::<Vec<_>>()
    };
    let mut heap = BinaryHeap::new();
    for id in 0..60 {
        heap.push(Event(id * 7 % 3, id));
        assert_eq!(ids(dt_core::unpack(&dt_core::pack(&heap).unwrap()).unwrap()), ids(heap.clone()));
    }
}

#[test]
fn keys_that_would_arrive_as_one_are_refused() {
    #[derive(Datatype, PartialEq, Eq, PartialOrd, Ord, Hash)]
    struct Key<T>(T, #[datatype(skip)] u32);
    /// It goes by its number alone, so keys with other bytes arrive as equal.
    #[derive(Datatype)]
    struct Interned(String, #[datatype(skip)] u32);
    impl PartialEq for Interned {
        fn eq(&self, other: &Self) -> bool {
            self.1 == other.1
        }
    }
    impl Eq for Interned {}
    impl std::hash::Hash for Interned {
        fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
            self.1.hash(state);
        }
    }
    let refusals = [
        dt_core::pack(&BTreeSet::from([Key(1_u8, 1), Key(1, 2)])),
        dt_core::pack(&BTreeMap::from([
            (vec![Key(1_u8, 1)], 0_u8),
            (vec![Key(2, 1)], 0),
            (vec![Key(1, 2)], 0),
        ])),
        dt_core::pack(&BTreeSet::from([Key("a", 1), Key("a", 2)])),
        dt_core::pack(&indexmap::IndexSet::<_>::from([Key(1_u8, 1), Key(1, 2)])),
        dt_core::pack(&HashSet::from([Interned("a".into(), 1), Interned("b".into(), 2)])),
    ];
    assert_eq!(refusals.map(kind), [ErrorKind::InvalidValue; 5]);
    let distinct = dt_core::pack(&(
        BTreeSet::from([Key(2_u8, 1), Key(1, 1)]),
        BTreeSet::from([Key("a", 1), Key("b", 1)]),
    ));
    assert_eq!(distinct.unwrap(), dt_core::pack(&(vec![1_u8, 2], vec!["a", "b"])).unwrap());
}
