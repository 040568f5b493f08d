//! Safe code that tries to cause undefined behaviour.

use crate::transport::Offer;
use dt_core::transport::Incoming;
use dt_core::{Config, Contiguous, Datatype, Definition, ErrorKind, Layout, Proxy};
use std::cell::RefCell;
use std::convert::Infallible;
use std::num::{NonZero, Wrapping};
use std::ops::Deref;
use std::rc::Rc;

/// A container that moves its elements whenever it is dereferenced.
#[derive(Datatype)]
#[datatype(contiguous)]
struct Restless(RefCell<Vec<u8>>);

impl Contiguous for Restless {
    type Item = u8;

    fn empty() -> Self {
        Self(RefCell::default())
    }

    fn as_slice(&self) -> &[u8] {
        &[7; 64][..self.0.borrow().len()]
    }

    fn as_mut_slice(&mut self) -> &mut [u8] {
        self.0.get_mut()
    }

    fn resize_with(&mut self, len: usize, blank: impl FnMut() -> u8) {
        self.0.get_mut().resize_with(len, blank);
    }
}

impl Deref for Restless {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let moved = self.0.borrow().clone();
        self.0.replace(moved);
        &[2]
    }
}

#[test]
fn a_len_cannot_free_a_segment_before_it_is_filled() {
    #[derive(Datatype)]
    struct Pair {
        first: Restless,
        #[datatype(len = first[0])]
        second: Vec<u8>,
    }

    let config = Config::new().byte_order(dt_core::ByteOrder::NATIVE);
    let bytes = config.pack(&Pair { first: Restless(vec![7; 64].into()), second: vec![1, 2] }).unwrap();
    let parts = [&bytes[..8], &bytes[8..72], &bytes[72..]];
    let (mut target, mut offer) = (dt_core::blank::<Pair>(), Offer::new(&parts));
    Incoming::new(&mut *target).read(&config, 74, &mut offer, None).unwrap();
    assert!(offer.filled.is_some());
    assert_eq!(*target.first.0.borrow(), [7; 64]);
    assert_eq!(target.second, [1, 2]);
}

#[test]
fn the_len_of_an_array_cannot_free_a_buffer_that_is_lent() {
    #[derive(Datatype)]
    struct Pair {
        first: Restless,
        #[datatype(len = first[0])]
        second: [u8; 4],
    }

    let mut target = Pair { first: Restless(vec![7; 64].into()), second: [1, 2, 0, 0] };
    let lent = Incoming::new(&mut target).overwrite(&Config::new(), |layout| {
        let root = dt_core::transport::LayoutNode::root(layout).unwrap();
        let mut runs = Vec::new();
        list_runs(root, &mut runs);
        #[allow(unsafe_code)]
        // SAFETY: the layout's entries may be read and written during the call.
        let bytes =
            runs.into_iter().flat_map(|(start, len)| unsafe { std::slice::from_raw_parts(start, len) });
        Ok(bytes.copied().collect::<Vec<_>>())
    });
    assert_eq!(lent.unwrap()[8..], [&[7; 64][..], &[1, 2]].concat());
}

fn list_runs((at, node): (i64, dt_core::transport::LayoutNode<'_>), runs: &mut Vec<(*const u8, usize)>) {
    match node.arrangement() {
        dt_core::transport::Arrangement::Run(scalar, count) => {
            runs.push((std::ptr::with_exposed_provenance(at as usize), count as usize * scalar.width()));
        }
        dt_core::transport::Arrangement::List(entries) => {
            entries.into_iter().for_each(|(offset, entry)| list_runs((at + offset, entry), runs));
        }
        part => panic!("{part:?} is not in this layout"),
    }
}

#[test]
fn a_mirror_is_not_taken_for_its_real_type() {
    #[repr(u64)]
    enum Wide {
        Only,
    }

    #[derive(Datatype)]
    #[datatype(remote = Wide)]
    enum Mirror {
        Only,
    }

    #[derive(Datatype)]
    struct Byte(u8);

    impl Proxy<Mirror> for Byte {
        type Error = Infallible;

        fn from_value(_: &Mirror) -> Result<Self, Infallible> {
            Ok(Self(0))
        }

        fn into_value(self) -> Result<Mirror, Infallible> {
            Ok(Mirror::Only)
        }

        fn blank_value() -> Mirror {
            Mirror::Only
        }
    }

    #[derive(Datatype)]
    struct HasReal(#[datatype(with = Mirror)] Wide);

    #[derive(Datatype)]
    #[repr(C)]
    struct HasMirror(#[datatype(with = Byte)] Mirror, NonZero<u64>);

    let (layout, mut slice) =
        (Layout::of::<HasReal>().unwrap(), [HasMirror(Mirror::Only, NonZero::<u64>::MAX)]);
    assert_eq!(layout.view_mut(&mut slice, 1).err().map(|error| error.kind()), Some(ErrorKind::Layout));
    assert!(layout.view_mut(&mut [HasReal(Wide::Only)], 1).is_ok());
}

#[test]
fn two_mirrors_in_one_wrapper_have_two_definitions() {
    struct Real {
        x: u8,
        y: u8,
    }

    #[derive(Datatype)]
    #[datatype(remote = Real)]
    struct Forwards {
        x: u8,
        y: u8,
    }

    #[derive(Datatype)]
    #[datatype(remote = Real)]
    struct Backwards {
        y: u8,
        x: u8,
    }

    #[derive(Datatype)]
    struct Same(#[datatype(with = Forwards)] Wrapping<Real>, #[datatype(with = Forwards)] Wrapping<Real>);

    #[derive(Datatype)]
    struct Mixed(#[datatype(with = Forwards)] Wrapping<Real>, #[datatype(with = Backwards)] Wrapping<Real>);

    assert_ne!(Definition::of::<Same>().fingerprint(), Definition::of::<Mixed>().fingerprint());
}

/// Unlike any other unpacker it takes a proxy that is not `Send`, and keeps it between calls.
#[test]
fn the_unpacker_of_a_transport_stays_on_its_thread() {
    struct Probe<'a, T>(#[expect(dead_code)] &'a T);

    trait Fallback {
        fn is_send(&self) -> bool {
            false
        }
    }

    impl<T> Fallback for Probe<'_, T> {}

    impl<T: Send> Probe<'_, T> {
        fn is_send(&self) -> bool {
            true
        }
    }

    let mut target = 0_u8;
    assert!(Probe(&dt_core::unpacker_into(&mut target)).is_send());
    assert!(!Probe(&Rc::new(())).is_send());
    assert!(!Probe(&Incoming::new(&mut target).unpacker(&Config::new(), 1)).is_send());
}
