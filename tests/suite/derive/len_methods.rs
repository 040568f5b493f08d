//! No method of std's integers panics in a `len`, whatever the input.

use crate::common::kind;
use dt_core::{Datatype, ErrorKind, pack, unpack};

/// For each `len`: an input and the length that it gives, and inputs on which the method would panic.
macro_rules! lens {
    ($n:ident, $m:ident; $($type:ty: $len:expr, $good:expr => $expected:literal, $($bad:expr),+;)*) => {$({
        #[derive(Datatype, Debug)]
        struct Rows {
            $n: $type,
            $m: $type,
            #[datatype(len = $len)]
            cells: Vec<u8>,
        }
        let good: ($type, $type) = $good;
        let bytes = pack(&(good, [7_u8; $expected])).unwrap();
        assert_eq!(unpack::<Rows>(&bytes).unwrap().cells, [7; $expected], "{}", stringify!($len));
        $(
            let bad: ($type, $type) = $bad;
            assert_eq!(kind(unpack::<Rows>(&pack(&bad).unwrap())), ErrorKind::Length, "{}", stringify!($len));
        )+
    })*};
}

#[test]
fn each_has_its_checked_form() {
    use std::ops::{Mul, Shl};
    lens! { n, m;
        u32: n.ilog2(), (9, 0) => 3, (0, 0);
        u64: n.ilog2(), (u64::MAX, 0) => 63, (0, 0);
        i32: n.ilog10(), (100, 0) => 2, (0, 0), (-1, 0);
        u32: n.ilog(m), (9, 3) => 2, (9, 1), (0, 2);
        i32: n.isqrt(), (10, 0) => 3, (-1, 0);
        i8: n.abs(), (-3, 0) => 3, (i8::MIN, 0);
        u8: n.next_power_of_two(), (5, 0) => 8, (129, 0);
        u8: n.next_multiple_of(m), (5, 4) => 8, (5, 0), (255, 2);
        i8: n.div_euclid(m), (7, 2) => 3, (1, 0), (i8::MIN, -1);
        i8: n.rem_euclid(m), (-1, 4) => 3, (1, 0), (i8::MIN, -1);
        u8: n.clamp(m, 5), (9, 1) => 5, (9, 6);
        u8: n.wrapping_div(m), (7, 2) => 3, (1, 0);
        u8: n.saturating_div(m), (7, 2) => 3, (1, 0);
        u8: n.overflowing_rem(m).0, (7, 2) => 1, (1, 0);
        u8: n.mul(m), (2, 3) => 6, (16, 16);
        u8: n.shl(m), (1, 2) => 4, (1, 8);
        u32: n.pow(m).min(5), (2, 2) => 4, (2, 32);
        u32: n.div_ceil(m).min(5), (7, 2) => 4, (7, 0);
        u32: n.next_power_of_two().ilog2() + 1, (5, 0) => 4, (u32::MAX, 0);
        u32: u32::ilog2(n), (9, 0) => 3, (0, 0);
        u32: u32::max(n.ilog2(), m), (9, 0) => 3, (0, 0);
    }
}

#[test]
fn a_sum_is_checked_inside_another_call() {
    #[derive(Datatype, Debug)]
    struct Rows([u8; 2], #[datatype(len = self.0.iter().sum::<u8>().min(3))] Vec<u8>);
    assert_eq!(unpack::<Rows>(&[1, 1, 7, 7]).unwrap().1, [7, 7]);
    assert_eq!(kind(unpack::<Rows>(&[200, 200])), ErrorKind::Length);
}

#[test]
fn a_method_of_the_users_with_such_a_name_is_called() {
    #[derive(Datatype, Debug)]
    struct Size(String);
    impl Size {
        fn ilog2(&self) -> usize {
            self.0.len()
        }
        fn clamp(&self, _: Option<&str>, most: usize) -> usize {
            most
        }
    }
    #[derive(Datatype, Debug)]
    struct Rows(Size, #[datatype(len = self.0.ilog2() + self.0.clamp(None, 1))] Vec<u8>);
    assert_eq!(unpack::<Rows>(&pack(&(String::from("a"), [7_u8; 2])).unwrap()).unwrap().1, [7, 7]);
}
