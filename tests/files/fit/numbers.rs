//! A number converts if it fits exactly. The language's own casts, and `half`'s, tell when that is.

use crate::{framed, open};
use dt_core::{F128, Pack, Unpack};
use half::{bf16, f16};

fn each<A: Pack, B: Unpack>(numbers: &Vec<A>) -> Vec<Option<B>> {
    let file = open(framed(numbers));
    let root = file.root().unwrap();
    root.children().unwrap().map(|number| number.unwrap().read().ok()).collect()
}

macro_rules! integers {
    ($numbers:expr, $($type:ty),*) => {$(
        assert_eq!(each::<_, $type>($numbers), $numbers.iter().map(|&n| <$type>::try_from(n).ok()).collect::<Vec<_>>());
    )*};
}

#[test]
fn integers_fit_as_try_from_says() {
    let signed: Vec<i128> = (0..128)
        .flat_map(|bit| [-1, 0, 1].map(|by| (1_i128 << bit).wrapping_add(by)))
        .flat_map(|n| [n, n.wrapping_neg()])
        .collect();
    let unsigned: Vec<u128> = signed.iter().map(|&n| n as u128).collect();
    let small: Vec<i16> = signed.iter().map(|&n| n as i16).collect();
    integers!(&signed, u8, i8, u32, i64, u128);
    integers!(&unsigned, u16, i8, u64, i128);
    integers!(&small, u8, i8, u64, i128);
    let exact = |n: i128| Some(n as f32).filter(|float| *float as i128 == n && n != i128::MAX);
    assert_eq!(each::<_, f32>(&signed), signed.iter().map(|&n| exact(n)).collect::<Vec<_>>());
}

#[test]
fn floats_fit_if_they_come_back_the_same() {
    let mut rng = fastrand::Rng::with_seed(1);
    let powers = (-160..135)
        .chain([-1074, -1023, -1022, 1023])
        .map(|power| 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2));
    let mut numbers: Vec<f64> = powers
        .flat_map(|power| [power, -power * (1.0 + f64::from(rng.u8(..)) / f64::from(256 << rng.u8(..18)))])
        .collect();
    numbers.extend([
        0.0,
        -0.0,
        0.1,
        65_504.0,
        65_520.0,
        f64::from(f32::MAX),
        f64::INFINITY,
        f64::NEG_INFINITY,
        -128.0,
        255.0,
    ]);
    let expected = |there_and_back: fn(f64) -> f64| {
        numbers.iter().map(|&n| (there_and_back(n) == n).then_some(n.to_bits())).collect::<Vec<_>>()
    };
    fn found<T: Unpack>(numbers: &Vec<f64>, back: fn(T) -> f64) -> Vec<Option<u64>> {
        each::<f64, T>(numbers)
            .into_iter()
            .map(|number| number.map(|number| back(number).to_bits()))
            .collect()
    }
    assert_eq!(found::<f32>(&numbers, f64::from), expected(|n| f64::from(n as f32)));
    assert_eq!(found(&numbers, f16::to_f64), expected(|n| f16::from_f64(n).to_f64()));
    assert_eq!(found(&numbers, bf16::to_f64), expected(|n| bf16::from_f64(n).to_f64()));
    assert_eq!(found(&numbers, F128::to_f64), expected(|n| n));
    assert_eq!(
        each::<f64, i8>(&numbers),
        numbers.iter().map(|&n| Some(n as i8).filter(|&i| f64::from(i) == n)).collect::<Vec<_>>()
    );

    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let wide = open(framed(&halves)).read::<Vec<f64>>().unwrap();
    assert!(
        halves
            .iter()
            .zip(wide)
            .all(|(half, wide)| half.to_f64().to_bits() == wide.to_bits() || half.is_nan() && wide.is_nan())
    );
    assert!(each::<f64, f32>(&vec![f64::from_bits(0x7ff0_0000_0000_0001)])[0].unwrap().is_nan());
    assert_eq!(each::<f32, u8>(&vec![f32::NAN]), [None]);
}
