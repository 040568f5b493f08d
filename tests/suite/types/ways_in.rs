//! How any other type gets in: proxies of any size, the container traits, mirrors and serde.

use crate::common::containers::{Bag, Decimal, Ring};
use crate::common::{failure, hex, is, kind, pack_in_pieces};
use dt_core::{Collection, Config, Contiguous, Datatype, Definition, ErrorKind, Proxy, pack, unpack};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;

const SEVEN: &str = "0000000000000001 37";

/// The sum of any container of numbers, or a number as itself.
#[derive(Datatype)]
struct Sum(u8);

macro_rules! sums {
    ($($type:ty),*) => {$(
        impl Proxy<$type> for Sum {
            type Error = Infallible;

            fn from_value(value: &$type) -> Result<Self, Infallible> {
                Ok(Self(value.iter().sum::<u32>() as u8))
            }
            fn into_value(self) -> Result<$type, Infallible> {
                Ok([self.0.into()].into())
            }
            fn blank_value() -> $type {
                <$type>::default()
            }
        }
    )*};
}
sums!(Vec<u32>, VecDeque<u32>);

#[test]
fn with_reaches_the_elements_unless_the_proxy_is_for_the_whole() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Reaching<'a> {
        #[datatype(with = Decimal)]
        map: HashMap<u8, Option<Arc<u32>>>,
        #[datatype(with = Decimal, len = map.len())]
        deque: VecDeque<u32>,
        #[datatype(with = Decimal)]
        lent: std::borrow::Cow<'a, [u32]>,
        #[datatype(with = Decimal, each)]
        own: Ring<u32>,
        #[datatype(with = Sum, whole)]
        vec: Vec<u32>,
        #[datatype(with = Sum)]
        summed: VecDeque<u32>,
    }
    let value = Reaching {
        map: [(1, Some(Arc::new(7)))].into(),
        deque: [7].into(),
        lent: [7][..].into(),
        own: Ring([7].into()),
        vec: vec![5],
        summed: [6].into(),
    };
    let one = "0000000000000001";
    is(value, &format!("{one} 01 01 {SEVEN} {SEVEN} {one} {SEVEN} {one} {SEVEN} 05 06"));
}

#[test]
fn a_generic_field_is_proxied_whole_unless_it_says_each() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Generic<T>(#[datatype(with = Sum)] VecDeque<T>, #[datatype(with = Decimal, each)] VecDeque<T>);
    is(Generic([5_u32].into(), [7].into()), &format!("05 0000000000000001 {SEVEN}"));
}

#[test]
fn a_proxy_that_refuses_gives_the_path_and_the_start_of_the_value() {
    #[derive(Datatype, Debug)]
    struct Counts(u8, #[datatype(with = Decimal)] Vec<u32>);
    let bytes = hex(&format!("00 0000000000000002 {SEVEN} 0000000000000001 78"));
    let message = "Counts.1[1]: invalid digit found in string (at byte 18)";
    assert_eq!(failure(unpack::<Counts>(&bytes)), message);
    let mut unpacker = dt_core::unpacker::<Counts>();
    assert_eq!(failure(bytes.chunks(1).try_for_each(|byte| unpacker.unpack(byte).map(drop))), message);
    let mut target = Counts(0, vec![1, 2]);
    let mut assembler = dt_core::assembler(&mut target);
    assert_eq!(failure(assembler.put(0, &bytes).and_then(|()| assembler.finish())), message);
}

thread_local! {
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

fn calls(work: impl FnOnce()) -> u32 {
    CALLS.set(0);
    work();
    CALLS.get()
}

/// Text that is sent backwards, and counts its conversions.
#[derive(Datatype, Debug, PartialEq)]
#[datatype(with = Backwards)]
struct Counted(String);

#[derive(Datatype)]
struct Backwards(String);

impl Proxy<Counted> for Backwards {
    type Error = Infallible;

    fn from_value(value: &Counted) -> Result<Self, Infallible> {
        CALLS.set(CALLS.get() + 1);
        Ok(Self(value.0.chars().rev().collect()))
    }
    fn into_value(self) -> Result<Counted, Infallible> {
        CALLS.set(CALLS.get() + 1);
        Ok(Counted(self.0.chars().rev().collect()))
    }
    fn blank_value() -> Counted {
        Counted(String::new())
    }
}

#[test]
fn a_value_is_converted_once_however_many_windows_it_takes() {
    let value = vec![Counted("ab".repeat(500)), Counted("cd".repeat(500))];
    let bytes = pack(&vec!["ba".repeat(500), "dc".repeat(500)]).unwrap();
    assert_eq!(calls(|| assert_eq!(pack(&value).unwrap(), bytes)), 2);
    for window in [1, 7, 1016, 1500] {
        assert_eq!(calls(|| assert_eq!(pack_in_pieces(dt_core::packer(&value), window), bytes)), 2);
        let mut unpacker = dt_core::unpacker::<Vec<Counted>>();
        assert_eq!(calls(|| bytes.chunks(window).for_each(|piece| _ = unpacker.unpack(piece).unwrap())), 2);
        assert_eq!(unpacker.finish().unwrap(), value);
    }
}

/// A collection that counts the items that it yields, and may claim more than it has.
#[derive(Datatype, Default)]
#[datatype(collection)]
struct Watched {
    items: Vec<u32>,
    excess: isize,
}

impl<'a> IntoIterator for &'a Watched {
    type Item = &'a u32;
    type IntoIter = Box<dyn Iterator<Item = &'a u32> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.items.iter().inspect(|_| CALLS.set(CALLS.get() + 1)))
    }
}

impl Collection for Watched {
    type Item = u32;
    const ORDERED: bool = false;

    fn empty() -> Self {
        Self::default()
    }
    fn count(&self) -> usize {
        self.items.len().wrapping_add_signed(self.excess)
    }
    fn refill(&mut self, items: &mut std::vec::IntoIter<u32>) -> Result<(), &'static str> {
        self.items = items.collect();
        Ok(())
    }
}

#[test]
fn a_collection_is_gone_through_once_however_many_windows_it_takes() {
    let value = Watched { items: (0..1000).rev().collect(), excess: 0 };
    let bytes = pack(&Vec::from_iter(0..1000_u32)).unwrap();
    assert_eq!(calls(|| assert_eq!(pack_in_pieces(dt_core::packer(&value), 10), bytes)), 1000);
    let mut packer = dt_core::packer(&value);
    let backwards = || {
        for offset in (0..bytes.len() - 8).rev().step_by(50) {
            let mut window = [0; 8];
            packer.seek(offset as u64).unwrap();
            packer.pack(&mut window).unwrap();
            assert_eq!(window, bytes[offset..][..8]);
        }
    };
    assert!(calls(backwards) <= 3000);
}

#[test]
fn a_collection_that_miscounts_gets_errors() {
    for excess in [-1, 1, -3] {
        let mut value = Watched { items: vec![1, 2], excess };
        assert!(pack(&value).is_err());
        assert!(dt_core::pack_into(&value, &mut [0; 64]).is_err());
        let mut packer = dt_core::packer(&value);
        assert!((0..64).any(|_| packer.pack(&mut [0]).is_err()));
        drop(packer);
        assert_eq!(
            kind(dt_core::unpack_into(&mut value, &pack(&vec![1_u32, 2]).unwrap())),
            ErrorKind::InvalidValue
        );
    }
}

/// A container whose every answer is a matter of chance, and which moves its elements when it likes.
#[derive(Datatype)]
#[datatype(contiguous)]
struct Fickle<T>(Vec<T>);

fn chance(len: usize) -> usize {
    if fastrand::u8(..4) == 0 { fastrand::usize(..=len) } else { len }
}

impl<T: Clone> Contiguous for Fickle<T> {
    type Item = T;

    fn empty() -> Self {
        Self(Vec::new())
    }
    fn as_slice(&self) -> &[T] {
        &self.0[..chance(self.0.len())]
    }
    fn as_mut_slice(&mut self) -> &mut [T] {
        self.0 = self.0[..chance(self.0.len())].to_vec();
        &mut self.0
    }
    fn resize_with(&mut self, len: usize, blank: impl FnMut() -> T) {
        self.0.resize_with(chance(len + 1), blank);
        self.0.truncate(len + usize::from(fastrand::u8(..4) == 0));
    }
}

/// AddressSanitizer and valgrind run this too.
#[test]
fn a_container_that_lies_gets_errors_or_wrong_elements_and_no_more() {
    type Liars = (Fickle<u32>, Fickle<String>, Fickle<Option<u8>>);
    fastrand::seed(1);
    let honest = (vec![1_u32; 9], vec![String::from("text"); 3], vec![Some(1_u8); 4]);
    let (bytes, shape) = (pack(&honest).unwrap(), dt_core::shape(&honest).unwrap());
    let mut outcomes = [0; 2];
    for _ in 0..500 {
        let mut liars: Liars = (Fickle(honest.0.clone()), Fickle(honest.1.clone()), Fickle(honest.2.clone()));
        let mut note = |is_ok: bool| outcomes[usize::from(is_ok)] += 1;
        note(
            pack(&liars)
                .map(|bytes| unpack::<(Vec<u32>, Vec<String>, Vec<Option<u8>>)>(&bytes).unwrap())
                .is_ok(),
        );
        note(dt_core::write(&liars, Vec::new()).is_ok());
        let mut packer = dt_core::packer(&liars);
        note(
            packer
                .seek(20)
                .and_then(|()| (0..20).try_for_each(|_| packer.pack(&mut [0; 5]).map(drop)))
                .is_ok(),
        );
        drop(packer);
        note(dt_core::unpack_into(&mut liars, &bytes).is_ok());
        let mut unpacker = dt_core::unpacker_into(&mut liars);
        note(
            bytes
                .chunks(7)
                .try_for_each(|piece| unpacker.unpack(piece).and_then(|_| unpacker.checkpoint()).map(drop))
                .is_ok(),
        );
        drop(unpacker);
        let assembler = dt_core::assembler(&mut liars).with_shape(&shape);
        note(assembler.and_then(|mut assembler| assembler.put(11, &bytes[11..])).is_ok());
    }
    assert!(outcomes[0] > 0 && outcomes[1] > 0);
}

#[test]
fn a_users_containers_take_attributes_and_have_the_definition_of_a_vec() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Own {
        n: u8,
        #[datatype(len = n, wire = u8)]
        ring: Ring<u32>,
        #[datatype(max_len = 2)]
        bag: Bag<u8>,
        nested: Ring<Own>,
    }
    is(
        Own { n: 1, ring: Ring([9].into()), bag: Bag(vec![2, 1]), nested: Ring([].into()) },
        "01 09 0000000000000002 0102 0000000000000000",
    );
    let of_vec = Definition::of::<Vec<u8>>().fingerprint();
    assert_eq!(
        [Definition::of::<Ring<u8>>(), Definition::of::<Bag<u8>>()].map(|it| it.fingerprint()),
        [of_vec; 2]
    );
}

/// It stands for another crate.
mod other {
    #[derive(Debug, PartialEq)]
    #[repr(C)]
    pub struct Point<T> {
        pub x: T,
        pub y: T,
    }

    #[derive(Debug, PartialEq)]
    pub struct Path {
        pub n: u8,
        pub points: Vec<Point<u16>>,
        pub next: Option<Box<Path>>,
        pub cache: u64,
    }

    #[derive(Debug, PartialEq)]
    pub enum Level {
        Low = 3,
        High,
    }

    #[derive(Debug, PartialEq)]
    pub enum Mark {
        None,
        At(u8),
        Named { name: String },
    }

    #[derive(Debug, PartialEq)]
    pub struct Columns(pub Vec<u8>, pub Vec<u8>);

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    pub struct Tight(pub u8, pub u32);
}

#[derive(Datatype)]
#[datatype(remote = other::Point)]
#[repr(C)]
struct PointMirror<T> {
    x: T,
    y: T,
}

#[derive(Datatype)]
#[datatype(remote = other::Path)]
struct PathMirror {
    n: u8,
    #[datatype(len = n, with = PointMirror<u16>)]
    points: Vec<other::Point<u16>>,
    #[datatype(with = PathMirror)]
    next: Option<Box<other::Path>>,
    #[datatype(skip = 9)]
    cache: u64,
}

#[derive(Datatype)]
#[datatype(remote = "other::Level")]
enum LevelMirror {
    Low = 3,
    High,
}

#[derive(Datatype)]
#[datatype(remote = other::Mark)]
enum MarkMirror {
    None,
    At(u8),
    Named { name: String },
}

#[derive(Datatype)]
#[datatype(remote = other::Columns)]
struct ColumnsMirror(#[datatype(len = super)] Vec<u8>, #[datatype(len = super)] Vec<u8>);

#[derive(Datatype)]
#[datatype(remote = other::Tight)]
#[repr(C, packed)]
struct TightMirror(u8, u32);

#[test]
fn mirrors_send_another_crates_types() {
    #[derive(Datatype, Debug, PartialEq)]
    struct All {
        #[datatype(with = PathMirror)]
        path: other::Path,
        #[datatype(with = LevelMirror)]
        level: other::Level,
        #[datatype(with = MarkMirror)]
        marks: BTreeMap<u8, [other::Mark; 3]>,
        #[datatype(with = ColumnsMirror, len = path.n)]
        columns: other::Columns,
        #[datatype(with = TightMirror)]
        tight: other::Tight,
    }
    let end = other::Path { n: 0, points: vec![], next: None, cache: 9 };
    let value = All {
        path: other::Path {
            n: 1,
            points: vec![other::Point { x: 2, y: 3 }],
            next: Some(Box::new(end)),
            cache: 9,
        },
        level: other::Level::High,
        marks: [(5, [other::Mark::None, other::Mark::At(6), other::Mark::Named { name: "7".into() }])].into(),
        columns: other::Columns(vec![8], vec![9]),
        tight: other::Tight(1, 2),
    };
    let marks = format!("0000000000000001 05 00000000 00000001 06 00000002 {SEVEN}");
    is(value, &format!("01 0002 0003 01 00 00  00000004  {marks}  08 09  01 00000002"));
}

#[test]
fn two_mirrors_of_one_type_are_told_apart() {
    #[derive(Datatype)]
    #[datatype(remote = other::Point<u16>)]
    struct Narrow {
        #[datatype(wire = u8)]
        y: u16,
        #[datatype(skip)]
        x: u16,
    }
    #[derive(Datatype, Debug, PartialEq)]
    struct Both(
        #[datatype(with = PointMirror<u16>)] Vec<other::Point<u16>>,
        #[datatype(with = Narrow)] Vec<other::Point<u16>>,
    );
    #[derive(Datatype)]
    struct Wide {
        x: u16,
        y: u16,
    }
    #[derive(Datatype)]
    struct Half {
        y: u8,
    }
    let points = || vec![other::Point { x: 0, y: 3 }];
    is(Both(points(), points()), "0000000000000001 0000 0003 0000000000000001 03");
    assert_eq!(
        Definition::of::<Both>().fingerprint(),
        Definition::of::<(Vec<Wide>, Vec<Half>)>().fingerprint()
    );
}

#[test]
fn a_serde_field_with_no_mark_is_the_bytes_of_postcard() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Peer {
        #[datatype(serde)]
        ports: Vec<u16>,
        #[datatype(serde = std::net::Ipv4Addr::UNSPECIFIED)]
        host: std::net::Ipv4Addr,
    }
    let host = "0000000000000004 c0000201";
    let peer = Peer { ports: vec![1, 300], host: [192, 0, 2, 1].into() };
    assert_eq!(unpack::<Peer>(&hex(&format!("0000000000000004 02 01 ac02 {host}"))).unwrap(), peer);
    for (ports, message) in [
        ("0000000000000001 05", "serde cannot read this"),
        ("0000000000000002 00 00", "serde leaves 1 bytes"),
    ] {
        let error = failure(unpack::<Peer>(&hex(&format!("{ports} {host}"))));
        assert!(error.starts_with(&format!("Peer.ports: {message}")), "{error}");
    }
}

#[test]
fn a_serde_field_cannot_nest_until_the_stack_ends() {
    #[derive(Default)]
    struct Chain(Option<Box<Chain>>);
    impl serde::Serialize for Chain {
        fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            self.0.serialize(out)
        }
    }
    impl<'de> serde::Deserialize<'de> for Chain {
        fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
            Option::deserialize(input).map(Self)
        }
    }
    #[derive(Datatype)]
    struct Holder(#[datatype(serde)] Chain);
    let chain = |links: usize| pack(&[vec![1_u8; links], vec![0]].concat()).unwrap();
    assert!(unpack::<Holder>(&chain(50)).is_ok());
    assert_eq!(kind(Config::new().unpack::<Holder>(&chain(1_000_000))), ErrorKind::Limit);
}

#[test]
fn a_proxy_that_is_not_send_works_but_in_an_unpacker() {
    #[derive(Datatype)]
    struct Local(std::rc::Rc<u8>);
    impl Proxy<u8> for Local {
        type Error = Infallible;

        fn from_value(value: &u8) -> Result<Self, Infallible> {
            Ok(Self((*value).into()))
        }
        fn into_value(self) -> Result<u8, Infallible> {
            Ok(*self.0)
        }
        fn blank_value() -> u8 {
            0
        }
    }
    #[derive(Datatype, Debug, PartialEq)]
    struct Holder(#[datatype(with = Local)] u8);
    assert_eq!(dt_core::read::<Holder>(&[7][..]).unwrap(), Holder(7));
    assert!(failure(dt_core::unpacker::<Holder>().unpack(&[7])).contains("must be Send"));
}
