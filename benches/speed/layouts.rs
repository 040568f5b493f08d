//! The workloads that are run-time layouts. dt makes its view anew in every call.

use crate::hand::Record;
use crate::race::{Group, Race, Session};
use crate::recipe::Recipe;
use dt_core::{ByteOrder, Config, Pack};
use fastrand::Rng;
use std::hint::black_box;

pub const BUILD_PREFIX: &str = "building ";
const NATIVE: Config = Config::new().byte_order(ByteOrder::NATIVE);

/// A float, with the loops that move a run of them by hand.
pub trait Float: Pack + Record + Copy + PartialEq + From<i8> + 'static {
    fn put_run<const BIG: bool>(run: &[Self], out: &mut &mut [u8]);
    fn get_run<const BIG: bool>(run: &mut [Self], bytes: &mut &[u8]);
}

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Float for $float {
            #[inline(always)]
            fn put_run<const BIG: bool>(run: &[Self], out: &mut &mut [u8]) {
                let words = out.split_off_mut(..size_of_val(run)).unwrap().as_chunks_mut().0;
                for (word, number) in words.iter_mut().zip(run) {
                    *word = if BIG { number.to_be_bytes() } else { number.to_ne_bytes() };
                }
            }

            #[inline(always)]
            fn get_run<const BIG: bool>(run: &mut [Self], bytes: &mut &[u8]) {
                let words = bytes.split_off(..size_of_val(run)).unwrap().as_chunks().0;
                for (&word, number) in words.iter().zip(run) {
                    *number = if BIG { Self::from_be_bytes(word) } else { Self::from_ne_bytes(word) };
                }
            }
        }
    )*};
}
floats!(f32 f64);

/// Is told the start and the length of each run that a hand loop moves.
pub trait Runs {
    fn run(&mut self, start: usize, len: usize);
}

impl Runs for Vec<usize> {
    fn run(&mut self, start: usize, len: usize) {
        self.extend(start..start + len);
    }
}

struct Packing<'a, T, const BIG: bool>(&'a [T], &'a mut [u8]);
struct Unpacking<'a, T, const BIG: bool>(&'a mut [T], &'a [u8]);

impl<T: Float, const BIG: bool> Runs for Packing<'_, T, BIG> {
    #[inline(always)]
    fn run(&mut self, start: usize, len: usize) {
        T::put_run::<BIG>(&self.0[start..start + len], &mut self.1);
    }
}

impl<T: Float, const BIG: bool> Runs for Unpacking<'_, T, BIG> {
    #[inline(always)]
    fn run(&mut self, start: usize, len: usize) {
        T::get_run::<BIG>(&mut self.0[start..start + len], &mut self.1);
    }
}

/// Part of an array, both as a datatype and as the loops that a user would write.
pub trait Pattern {
    type Element: Float;

    fn recipe(&self) -> Recipe;

    /// How many copies of that are sent.
    fn count(&self) -> usize {
        1
    }

    fn by_hand(&self, runs: &mut impl Runs);
}

fn enter_hand<'a, P: Pattern, const BIG: bool>(
    race: &mut Race<'a, Vec<P::Element>>,
    name: (&str, Group),
    pattern: &'a P,
) {
    race.enter(
        name,
        |array, out| {
            let (room, mut packing) = (out.len(), Packing::<_, BIG>(array, out));
            pattern.by_hand(&mut packing);
            room - packing.1.len()
        },
        |array, bytes| pattern.by_hand(&mut Unpacking::<_, BIG>(array, bytes)),
    );
}

/// Times packing and unpacking in both byte orders, and the making of the layout.
pub fn race<P: Pattern>(session: &mut Session, name: &str, pattern: P) {
    let building = format!("{BUILD_PREFIX}{name}");
    if !session.wants(name) && !session.wants(&building) {
        return;
    }
    let (pattern, mut indices, mut rng) = (black_box(&pattern), Vec::new(), Rng::with_seed(1));
    pattern.by_hand(&mut indices);
    let blank = vec![P::Element::from(-1); indices.iter().max().unwrap() + 1];
    let mut value = blank.clone();
    indices.iter().for_each(|&index| value[index] = Record::random(&mut rng));
    let new_race = |name: &str| {
        let picked: Vec<_> = indices.iter().map(|&index| value[index]).collect();
        let [mut big, mut native] = [(); 2].map(|()| vec![0; size_of_val(&picked[..])]);
        Float::put_run::<true>(&picked, &mut &mut big[..]);
        Float::put_run::<false>(&picked, &mut &mut native[..]);
        let mut race = Race::new(name, value.clone(), blank.clone(), big, 0);
        race.native = native;
        race
    };
    let (recipe, count) = (pattern.recipe(), pattern.count());
    let numbers = [vec![count as i32, size_of_val(&blank[..]) as i32], recipe.numbers()].concat();
    let layout = &recipe.layout().unwrap();

    if session.wants(name) {
        let mut race = new_race(name);
        race.enter_memcpy();
        enter_hand::<P, true>(&mut race, ("hand loop", Group::Hand), pattern);
        enter_hand::<P, false>(&mut race, ("hand loop, native", Group::HandNative), pattern);
        for (name, config) in [(("dt", Group::Dt), Config::new()), (("dt, native", Group::DtNative), NATIVE)]
        {
            race.enter(
                name,
                move |array, out| config.pack_into(layout.view(array, count).unwrap(), out).unwrap(),
                move |array, bytes| {
                    _ = config.unpack_into(layout.view_mut(array, count).unwrap(), bytes).unwrap()
                },
            );
        }
        let mut forms = vec![("recipe".into(), "")];
        forms.extend((count > 1).then(|| ("recipe-whole".into(), ", one contiguous type")));
        race.enter_mpi(&session.libraries, &forms, &race.native.clone(), &numbers);
        race.run(session);
    }
    if session.wants(&building) {
        let mut race = new_race(&building);
        race.enter_unchecked(
            ("dt", Group::Dt),
            |array, _| black_box(recipe.layout().unwrap().view(array, count)).map(|_| 0).unwrap(),
            |array, _| _ = black_box(recipe.layout().unwrap().view_mut(array, count)).unwrap(),
        );
        race.enter_mpi_builds(&session.libraries, &numbers);
        race.run(session);
    }
}

/// The second plane across an axis of a cube of 128.
struct Face(usize);

impl Pattern for Face {
    type Element = f64;

    fn recipe(&self) -> Recipe {
        let (mut subsizes, mut corner) = ([128; 3], [0; 3]);
        (subsizes[self.0], corner[self.0]) = (1, 1);
        Recipe::Double.subarray(&[128; 3], &subsizes, &corner)
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        match self.0 {
            2 => (0..128 * 128).for_each(|row| runs.run(row * 128 + 1, 1)),
            1 => (0..128).for_each(|plane| runs.run(plane * 128 * 128 + 128, 128)),
            _ => runs.run(128 * 128, 128 * 128),
        }
    }
}

/// Where blocks of three start.
struct Gather(Vec<usize>);

impl Pattern for Gather {
    type Element = f64;

    fn recipe(&self) -> Recipe {
        Recipe::Double.indexed(3, self.0.iter().copied())
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        self.0.iter().for_each(|&start| runs.run(start, 3));
    }
}

/// The first rows and columns of a square matrix of complex numbers, column by column.
pub struct Transpose {
    pub side: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Pattern for Transpose {
    type Element = f64;

    fn recipe(&self) -> Recipe {
        Recipe::Double.hvector(self.rows, 2, 16 * self.side).resized(16)
    }

    fn count(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        for column in 0..self.columns {
            (0..self.rows).for_each(|row| runs.run(2 * (row * self.side + column), 2));
        }
    }
}

pub fn run(session: &mut Session) {
    for (name, axis) in [("face x", 2), ("face y", 1), ("face z", 0)] {
        race(session, name, Face(axis));
    }
    let mut rng = Rng::with_seed(1);
    let starts = (0..).filter(|_| rng.u8(..8) == 0).map(|block| 3 * block).take((1 << 20) / 24);
    race(session, "gather", Gather(starts.collect()));
    race(session, "transpose", Transpose { side: 256, rows: 256, columns: 256 });
}
