//! Whether the cost in pieces, and of seeks, grows only as it should.

use crate::values::{rows, strings};
use dt_core::{Datatype, Proxy, Unpack};
use fastrand::Rng;
use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::time::Instant;

#[derive(Datatype)]
#[datatype(with = Text)]
struct Note(String);

#[derive(Datatype)]
struct Text(String);

impl Proxy<Note> for Text {
    type Error = Infallible;

    fn from_value(note: &Note) -> Result<Self, Infallible> {
        Ok(Self(note.0.clone()))
    }
    fn into_value(self) -> Result<Note, Infallible> {
        Ok(Note(self.0))
    }
    fn blank_value() -> Note {
        Note(String::new())
    }
}

fn best(mut call: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        call();
        start.elapsed().as_secs_f64()
    };
    (0..9).map(time).fold(f64::MAX, f64::min)
}

/// Seconds to pack in one call, to pack and to unpack a new value in 1,500-byte windows, and for
/// 10,000 random seeks.
fn costs<T: Unpack>(value: &T) -> [f64; 4] {
    let (mut bytes, mut rng) = (dt_core::pack(value).unwrap(), Rng::with_seed(1));
    let whole = best(|| _ = dt_core::pack_into(value, &mut bytes).unwrap());
    let pack = best(|| {
        let mut packer = dt_core::packer(value);
        bytes.chunks_mut(1500).for_each(|window| _ = packer.pack(window).unwrap());
    });
    let unpack = best(|| {
        let mut unpacker = dt_core::unpacker::<T>();
        bytes.chunks(1500).for_each(|window| _ = unpacker.unpack(window).unwrap());
        std::hint::black_box(unpacker.finish().unwrap());
    });
    let seek = best(|| {
        let mut packer = dt_core::packer(value);
        (0..10_000).for_each(|_| packer.seek(rng.u64(..bytes.len() as u64)).unwrap());
    });
    [whole, pack, unpack, seek]
}

fn row<T: Unpack>(name: &str, make: impl Fn(usize) -> T) {
    let [small, middle, large] = [20_000, 200_000, 2_000_000].map(|count| costs(&make(count)));
    let factors = [0, 1, 2, 3]
        .map(|cost| format!("{:.1}, {:.1}", middle[cost] / small[cost], large[cost] / middle[cost]));
    println!("| {name} | {} |", factors.join(" | "));
}

pub fn run() {
    println!("\n### Ten times the data: the factor in time\n");
    println!(
        "| 20,000 to 200,000 elements, then to 2,000,000 | pack in one call | pack in pieces | unpack in pieces | 10,000 seeks |\n|---|---|---|---|---|"
    );
    row("`Vec<Vec<f32>>`", |count| rows(&mut Rng::with_seed(1), count));
    row("`Vec<String>`", |count| strings(&mut Rng::with_seed(1), count));
    row("one `String`", |count| "é€".repeat(count));
    row("one `Box<[f32]>`", |count| vec![1.0_f32; count].into_boxed_slice());
    row("one `HashMap<u64, u32>`", |count| HashMap::<_, _>::from_iter((0..count as u64).zip(0_u32..)));
    row("one `BTreeMap<u64, u32>`", |count| BTreeMap::from_iter((0..count as u64).zip(0_u32..)));
    row("one proxied `String`", |count| Note("é€".repeat(count)));
}
