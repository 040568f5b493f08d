//! What a message can create is as new in a target that is reused. What the caller has put in place is kept.

use dt_core::{Datatype, Layout, Result, Target, Unpack, UnpackInto, items, items_mut, pack, unpack_into};
use std::borrow::Cow;
use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::Arc;

#[derive(Clone, Copy, Datatype, Debug, PartialEq, PartialOrd)]
struct Cached {
    mass: f32,
    #[datatype(skip = 5)]
    cache: u32,
}

const OLD: Cached = Cached { mass: 9.0, cache: 77 };
const NEW: Cached = Cached { mass: 1.0, cache: 5 };
const KEPT: Cached = Cached { mass: 1.0, cache: 77 };

/// Gives each verb a target from `old`, and the message of `expected`, which the target must then equal.
#[track_caller]
fn becomes<T: UnpackInto + Unpack + Debug + PartialEq>(old: impl Fn() -> T, expected: T) {
    let (bytes, shape) = (pack(&expected).unwrap(), dt_core::shape(&expected).unwrap());
    let verbs: [&dyn Fn(&mut T) -> Result<()>; 4] = [
        &|target| unpack_into(target, &bytes).map(drop),
        &|target| dt_core::copy(&expected, target),
        &|target| {
            let mut unpacker = dt_core::unpacker_into(target);
            bytes.chunks(1).try_for_each(|byte| unpacker.unpack(byte).map(drop))?;
            unpacker.finish()
        },
        &|target| {
            let mut assembler = dt_core::assembler(target).with_shape(&shape)?;
            bytes
                .chunks(3)
                .enumerate()
                .rev()
                .try_for_each(|(nth, piece)| assembler.put(3 * nth as u64, piece))?;
            assembler.finish()
        },
    ];
    for (nth, verb) in verbs.iter().enumerate() {
        let mut target = old();
        verb(&mut target).unwrap();
        assert_eq!(target, expected, "verb {nth}");
    }
}

#[test]
fn the_elements_of_a_container_are_as_new() {
    becomes(|| vec![OLD], vec![NEW; 2]);
    becomes(|| vec![OLD; 3], vec![NEW; 2]);
    becomes(|| VecDeque::from([OLD]), VecDeque::from([NEW]));
    becomes(|| Box::<[_]>::from([OLD]), Box::from([NEW]));
    becomes(|| Arc::<[_]>::from([OLD]), Arc::from([NEW]));
    becomes(|| smallvec::SmallVec::<[_; 2]>::from_slice(&[OLD]), smallvec::SmallVec::from_slice(&[NEW]));
    becomes(|| ndarray::arr2(&[[OLD], [OLD]]).reversed_axes(), ndarray::arr2(&[[NEW, NEW]]));
    becomes(|| ndarray::arr1(&[OLD]).into_dyn(), ndarray::arr1(&[NEW]).into_dyn());
    becomes(|| nalgebra::DMatrix::repeat(1, 2, OLD), nalgebra::DMatrix::repeat(1, 2, NEW));
}

#[test]
fn so_is_all_that_they_hold() {
    #[derive(Clone, Copy, Datatype, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Tight(u8, Cached, #[datatype(skip)] u64);
    let all = |cached, skipped| {
        let wrapped = (Cell::new(cached), std::cmp::Reverse(cached), cached..=cached);
        vec![([cached; 2], Box::new((String::from("a"), cached)), wrapped, Tight(1, cached, skipped))]
    };
    becomes(|| all(OLD, 3), all(NEW, 0));
}

#[test]
fn the_content_of_an_option_a_variant_or_a_shared_pointer_is_as_new() {
    #[derive(Datatype, Debug, PartialEq)]
    enum State {
        Named {
            name: String,
            cached: Box<Cached>,
            #[datatype(skip)]
            visits: u8,
        },
        Bare(#[datatype(skip)] u8),
    }
    let named = |cached: Cached, visits| State::Named { name: "a".into(), cached: cached.into(), visits };
    becomes(|| named(OLD, 3), named(NEW, 0));
    becomes(|| State::Bare(3), State::Bare(0));
    becomes(|| Some(OLD), Some(NEW));
    becomes(|| [Ok(OLD), Err(OLD)], [Ok(NEW), Err(NEW)]);
    becomes(|| Arc::new(OLD), Arc::new(NEW));
    becomes(|| Cow::Borrowed(&OLD), Cow::Owned(NEW));
}

#[test]
fn the_tail_of_a_partly_filled_array_follows_the_same_rule() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Few(u8, #[datatype(len = self.0)] [u16; 3], #[datatype(len = self.0, partial)] [String; 3]);
    let names = |names: [&str; 3]| names.map(String::from);
    let old = || Few(3, [7, 8, 9], names(["x", "y", "z"]));
    becomes(|| vec![old()], vec![Few(1, [1, 0, 0], names(["a", "", ""]))]);
    becomes(old, Few(1, [1, 8, 9], names(["a", "y", "z"])));
}

#[test]
fn an_assembler_with_no_shape_renews_too() -> Result<()> {
    let mut target = vec![OLD];
    dt_core::assembler(&mut target).put(0, &pack(&vec![NEW])?)?;
    assert_eq!(target, [NEW]);
    Ok(())
}

#[test]
fn what_the_caller_has_put_in_place_is_kept() -> Result<()> {
    becomes(|| ([OLD; 2], Box::new(OLD), vec![OLD]), ([KEPT; 2], Box::new(KEPT), vec![NEW]));

    fn take(target: impl Target, source: impl dt_core::Source) -> Result<()> {
        unpack_into(target, &pack(source)?).map(drop)
    }
    let mut cells = [OLD; 4];
    let [first, second, third, fourth] = cells.each_mut().map(std::slice::from_mut);
    take(items_mut(first), items(&[NEW]))?;
    take(second, &[NEW][..])?;
    take(Layout::of::<Cached>()?.view_mut(third, 1)?, &NEW)?;
    take(&mut vec![Some(fourth)], &vec![Some(vec![NEW])])?;
    assert_eq!(cells, [KEPT; 4]);
    Ok(())
}

#[test]
#[allow(unsafe_code)]
fn the_callers_pointers_stay_in_a_container_and_keep_what_they_lead_to() -> Result<()> {
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Row(#[datatype(one)] *mut Cached, #[datatype(skip)] u8);
    #[derive(Datatype)]
    struct Rows(u8, #[datatype(len = self.0)] [Row; 1]);
    let mut cell = OLD;
    let mut target = vec![Rows(1, [Row(&raw mut cell, 3)])];
    // SAFETY: the pointer leads to `cell`, which nothing else uses meanwhile.
    unpack_into(unsafe { dt_core::raw_mut(&mut target) }, &pack(&vec![(1_u8, NEW)])?)?;
    assert_eq!((cell, target[0].1[0].1), (KEPT, 0));
    Ok(())
}

#[test]
fn renewing_keeps_the_allocations() -> Result<()> {
    let mut target = vec![(OLD, Vec::<u8>::with_capacity(100))];
    unpack_into(&mut target, &pack(&vec![(NEW, vec![1_u8])])?)?;
    assert_eq!((target[0].0, target[0].1.capacity()), (NEW, 100));
    Ok(())
}
