//! Values that travel as another type arrive as that type gives them, by every way.

use crate::common;
use crate::common::{failure, hex, kind};
use dt_core::{Datatype, ErrorKind, Layout, Proxy};
use smallvec::{SmallVec, smallvec};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Seconds as whole milliseconds. 1.001 goes back as 1000.
#[derive(Datatype)]
struct Millis(u16);

impl Proxy<f64> for Millis {
    type Error = &'static str;

    fn from_value(seconds: &f64) -> Result<Self, Self::Error> {
        Ok(Self((seconds * 1000.0) as u16))
    }
    fn into_value(self) -> Result<f64, Self::Error> {
        assert_ne!(self.0, 0x0666, "a proxy that panics");
        Ok(f64::from(self.0) / 1000.0)
    }
    fn blank_value() -> f64 {
        0.0
    }
}

#[derive(Datatype, Clone, Copy, Debug, PartialEq)]
struct Timed {
    id: u8,
    flag: char,
    #[datatype(with = Millis)]
    times: [f64; 2],
}

const TIMED: Timed = Timed { id: 7, flag: 'a', times: [1.001; 2] };
const BYTES: &str = "07 00000061 03e9 03e9";

#[test]
fn a_checkpoint_keeps_the_bytes_that_came() {
    assert_eq!(dt_core::pack(&TIMED).unwrap(), hex("07 00000061 03e8 03e8"));
    type All = (Timed, Vec<Timed>, Option<Timed>, ndarray::Array1<Timed>);
    let expected: All = (TIMED, vec![TIMED; 3], Some(TIMED), ndarray::arr1(&[TIMED; 2]));
    let bytes = hex(&format!(
        "{BYTES} 0000000000000003 {BYTES} {BYTES} {BYTES} 01 {BYTES} 0000000000000002 {BYTES} {BYTES}"
    ));
    for window in 1..bytes.len() {
        let mut unpacker = dt_core::unpacker::<All>();
        for piece in bytes.chunks(window) {
            unpacker.unpack(piece).unwrap();
            let checkpoint = unpacker.checkpoint().unwrap();
            unpacker.restore(&checkpoint).unwrap();
        }
        assert_eq!(unpacker.finish().unwrap(), expected);
    }
}

#[test]
fn a_short_message_leaves_the_fields_that_it_lacks() {
    let old = Timed { id: 1, flag: 'z', times: [0.0005; 2] };
    let bytes = hex(&BYTES.repeat(2));
    let seconds =
        [(0, 4, old), (1, 5, Timed { id: 7, ..old }), (7, 7, Timed { times: [1.001, 0.0005], ..TIMED })];
    for (len, scalars, second) in seconds {
        let mut target = [old; 3];
        assert_eq!(dt_core::unpack_partial(&mut target, &bytes[..9 + len]).unwrap(), scalars);
        assert_eq!(target, [TIMED, second, old]);
        let mut target = [old; 3];
        assert_eq!(
            dt_core::unpack_partial(dt_core::items_mut(&mut target), &bytes[..9 + len]).unwrap(),
            scalars
        );
        assert_eq!(target, [TIMED, second, old]);
    }
    assert_eq!(
        failure(dt_core::unpack_partial(
            dt_core::items_mut(&mut [old; 2]),
            &hex(&format!("{BYTES} 07 0000d800"))
        )),
        "[Timed][1].flag: 0xd800 is not a char (at byte 10)"
    );
}

#[test]
fn a_proxy_that_is_cut_short_keeps_its_other_scalars() {
    #[derive(Datatype)]
    struct Halves(u8, u8);
    impl Proxy<u16> for Halves {
        type Error = &'static str;

        fn from_value(value: &u16) -> Result<Self, Self::Error> {
            Ok(Self((value >> 8) as u8, *value as u8))
        }
        fn into_value(self) -> Result<u16, Self::Error> {
            Ok(u16::from_be_bytes([self.0, self.1]))
        }
        fn blank_value() -> u16 {
            0
        }
    }
    #[derive(Datatype, Debug, PartialEq)]
    struct Word(#[datatype(with = Halves)] u16);
    let mut words = [Word(0x0102), Word(0x0304)];
    dt_core::unpack_partial(&mut words, &[5]).unwrap();
    assert_eq!(words, [Word(0x0502), Word(0x0304)]);
    let layout = Layout::of::<Word>().unwrap();
    dt_core::unpack_partial(layout.view_mut(&mut words, 2).unwrap(), &[6, 7, 8]).unwrap();
    assert_eq!(words, [Word(0x0607), Word(0x0804)]);
}

/// Sends nothing, refuses to send 9, and gives 1.
#[derive(Datatype)]
struct Reset;

impl Proxy<u8> for Reset {
    type Error = &'static str;

    fn from_value(value: &u8) -> Result<Self, Self::Error> {
        if *value == 9 { Err("nine") } else { Ok(Self) }
    }
    fn into_value(self) -> Result<u8, Self::Error> {
        Ok(1)
    }
    fn blank_value() -> u8 {
        0
    }
}

#[derive(Datatype, Clone, Debug, PartialEq)]
struct Mark(#[datatype(with = Reset)] u8);

#[test]
fn a_proxy_with_no_bytes_is_called_wherever_it_is() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Marks(#[datatype(len = 2)] Vec<Mark>, (u8, [Mark; 2]), Vec<Mark>, ndarray::Array1<Mark>);
    let marks = |last| {
        Marks(vec![Mark(1); 2], (7, [Mark(1), Mark(1)]), vec![Mark(1), Mark(last)], ndarray::arr1(&[Mark(1)]))
    };
    let bytes = "07 0000000000000002 0000000000000001";
    common::is(marks(1), bytes);
    assert_eq!(failure(dt_core::pack(&marks(9))), "Marks.2[1]: nine (at byte 9)");
    assert_eq!(kind(dt_core::pack(&[Mark(1), Mark(9)])), ErrorKind::InvalidValue);

    let mut shaped = marks(0);
    shaped.0[0].0 = 0;
    let shape = dt_core::shape(&shaped).unwrap();
    let mut blank = dt_core::blank::<Marks>();
    for mut assembler in
        [dt_core::assembler(&mut shaped), dt_core::assembler(&mut *blank).with_shape(&shape).unwrap()]
    {
        hex(bytes)
            .iter()
            .enumerate()
            .rev()
            .for_each(|(at, &byte)| assembler.put(at as u64, &[byte]).unwrap());
        assembler.finish().unwrap();
    }
    assert_eq!([&shaped, &*blank], [&marks(1); 2]);

    let mut alone = [Mark(0)];
    dt_core::assembler(&mut alone).finish().unwrap();
    assert_eq!(alone, [Mark(1)]);
}

#[test]
fn an_assembler_does_not_finish_after_a_panic() {
    let mut target = TIMED;
    let mut assembler = dt_core::assembler(&mut target);
    assembler.put(0, &hex("07 00000061 03e9 06")).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| assembler.put(8, &[0x66]))).is_err());
    assert_eq!(failure(assembler.finish()), "an earlier call panicked, so the position is lost");
    assert_eq!(kind(assembler.put(8, &[0])), ErrorKind::Position);
}

#[test]
fn a_proxy_reaches_the_elements_of_slices_and_small_vecs() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Times {
        #[datatype(with = Millis)]
        boxed: Box<[f64]>,
        #[datatype(with = Millis)]
        shared: Arc<[f64]>,
        #[datatype(with = Millis)]
        small: SmallVec<[f64; 2]>,
        #[datatype(with = Millis, max_len = 1)]
        limited: VecDeque<f64>,
    }
    let times =
        Times { boxed: [1.0].into(), shared: [2.0].into(), small: smallvec![3.0], limited: [4.0].into() };
    common::is(
        times,
        "0000000000000001 03e8 0000000000000001 07d0 0000000000000001 0bb8 0000000000000001 0fa0",
    );

    #[derive(Datatype, Debug, PartialEq)]
    struct Counted(
        #[datatype(with = Millis, len = 1)] Box<[f64]>,
        #[datatype(with = Millis, len = 1)] Arc<[f64]>,
    );
    common::is(Counted([1.0].into(), [2.0].into()), "03e8 07d0");

    // The lifetime has the name of a module.
    #[derive(Datatype)]
    struct Borrowed<'std>(
        #[datatype(with = Millis)] &'std [f64],
        #[datatype(with = Millis)] std::borrow::Cow<'std, f64>,
    );
    let borrowed = Borrowed(&[1.0], std::borrow::Cow::Owned(2.0));
    assert_eq!(dt_core::pack(&borrowed).unwrap(), hex("0000000000000001 03e8 07d0"));
}

#[test]
fn a_proxy_of_text_stands_for_its_owner() {
    #[derive(Datatype)]
    struct Number(u8);
    impl<T: AsRef<str> + From<String>> Proxy<T> for Number {
        type Error = std::num::ParseIntError;

        fn from_value(text: &T) -> Result<Self, Self::Error> {
            text.as_ref().parse().map(Self)
        }
        fn into_value(self) -> Result<T, Self::Error> {
            Ok(self.0.to_string().into())
        }
        fn blank_value() -> T {
            String::from("0").into()
        }
    }
    #[derive(Datatype, Debug, PartialEq)]
    struct Texts(#[datatype(with = Number)] Box<str>, #[datatype(with = Number)] Arc<str>);
    common::is(Texts("17".into(), "255".into()), "11 ff");
}

#[test]
fn a_proxy_may_be_a_parameter() {
    #[derive(Datatype)]
    struct Time<P>(#[datatype(with = P)] f64, PhantomData<P>);
    assert_eq!(dt_core::pack(&Time::<Millis>(1.0, PhantomData)).unwrap(), hex("03e8"));

    #[derive(Datatype)]
    struct Times<T>(#[datatype(with = Millis, len = 2)] VecDeque<T>);
    assert_eq!(dt_core::pack(&Times([1.0, 2.0].into())).unwrap(), hex("03e8 07d0"));
}
