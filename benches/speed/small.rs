//! Small and irregular values, against the hand loop alone.

use crate::data::{ByHand, records};
use crate::hand::{Record, get_all, put_all, record};
use crate::race::{Group, Race, Session};
use dt_core::{Datatype, Layout, Unpack};
use fastrand::Rng;
use ndarray::{Array2, Array3, ArrayView2, ArrayViewMut2, s};

pub const PREFIX: &str = "irregular: ";

fn with_hand<'a, T: Clone + PartialEq>(
    name: &str,
    [value, blank]: [T; 2],
    pack: impl Fn(&T, &mut [u8]) -> usize + 'a,
    unpack: impl Fn(&mut T, &[u8]) + 'a,
) -> Race<'a, T> {
    let mut expected = vec![0; 4 << 20];
    let len = pack(&value, &mut expected);
    let mut race = Race::new(name, value, blank, expected[..len].into(), 0);
    race.enter(("hand loop", Group::Hand), pack, unpack);
    race
}

fn value<T: Unpack + ByHand + Clone + PartialEq>(
    session: &mut Session,
    name: &str,
    make: impl Fn(&mut Rng) -> T,
) {
    let name = format!("{PREFIX}{name}");
    if session.wants(&name) {
        let values = [1, 2].map(|seed| make(&mut Rng::with_seed(seed)));
        let mut race = with_hand(&name, values, T::pack, |target, bytes| _ = target.unpack(bytes));
        race.enter(
            ("dt", Group::Dt),
            |value, out| dt_core::pack_into(value, out).unwrap(),
            |target, bytes| _ = dt_core::unpack_into(target, bytes).unwrap(),
        );
        race.run(session);
    }
}

#[derive(Datatype, Clone, PartialEq)]
struct Narrowed(#[datatype(wire = f32)] Vec<f64>);

/// It is exact or an error too.
impl ByHand for Narrowed {
    fn pack(&self, out: &mut [u8]) -> usize {
        let mut is_exact = true;
        for (&wide, out) in self.0.iter().zip(out[8..].as_chunks_mut().0) {
            is_exact &= f64::from(wide as f32) == wide;
            *out = (wide as f32).to_be_bytes();
        }
        assert!(is_exact);
        put_all(&[self.0.len() as u64], out) + 4 * self.0.len()
    }

    fn unpack(&mut self, bytes: &[u8]) -> usize {
        self.0.clear();
        self.0.extend(bytes[8..].as_chunks().0.iter().map(|&word| f64::from(f32::from_be_bytes(word))));
        bytes.len()
    }
}

#[derive(Datatype, Clone, Default, PartialEq)]
pub struct Entry {
    id: u64,
    weight: f64,
    samples: Vec<f32>,
    name: String,
}

impl Entry {
    pub fn random(rng: &mut Rng) -> Self {
        let name = (0..rng.usize(4..=16)).map(|_| rng.alphanumeric()).collect();
        Self { id: rng.u64(..), weight: rng.f64(), samples: records(&mut rng.fork(), rng.usize(1..=8)), name }
    }
}

impl ByHand for Entry {
    #[inline]
    fn pack(&self, out: &mut [u8]) -> usize {
        let at = put_all(&[self.id, self.weight.to_bits()], out) + self.samples.pack(&mut out[16..]);
        at + self.name.pack(&mut out[at..])
    }

    #[inline]
    fn unpack(&mut self, bytes: &[u8]) -> usize {
        self.id.get(&bytes[..8]);
        self.weight.get(&bytes[8..16]);
        let at = 16 + self.samples.unpack(&bytes[16..]);
        at + self.name.unpack(&bytes[at..])
    }
}

crate::data::ragged!(Entry = Entry::default());

#[derive(Datatype, Clone, Default, PartialEq)]
struct Tree {
    mass: f64,
    left: Option<Box<Tree>>,
    right: Option<Box<Tree>>,
}

impl Tree {
    fn random(rng: &mut Rng, depth: u32) -> Self {
        let [left, right] = [(); 2].map(|()| (depth > 0).then(|| Self::random(rng, depth - 1).into()));
        Self { mass: rng.f64(), left, right }
    }
}

impl ByHand for Tree {
    fn pack(&self, out: &mut [u8]) -> usize {
        let mut at = put_all(&[self.mass], out);
        for child in [&self.left, &self.right] {
            out[at] = child.is_some().into();
            at += 1 + child.as_ref().map_or(0, |child| child.pack(&mut out[at + 1..]));
        }
        at
    }

    fn unpack(&mut self, bytes: &[u8]) -> usize {
        let mut at = get_all(std::slice::from_mut(&mut self.mass), bytes);
        for child in [&mut self.left, &mut self.right] {
            at += 1;
            match bytes[at - 1] {
                0 => *child = None,
                1 => at += child.get_or_insert_default().unpack(&bytes[at..]),
                tag => panic!("{tag} is no option"),
            }
        }
        at
    }
}

impl ByHand for Option<f64> {
    #[inline]
    fn pack(&self, out: &mut [u8]) -> usize {
        out[0] = self.is_some().into();
        1 + put_all(self.as_slice(), &mut out[1..])
    }

    #[inline]
    fn unpack(&mut self, bytes: &[u8]) -> usize {
        *self = match bytes[0] {
            0 => None,
            1 => Some(f64::from_be_bytes(bytes[1..9].try_into().unwrap())),
            tag => panic!("{tag} is no option"),
        };
        1 + 8 * self.iter().len()
    }
}

#[derive(Datatype, Clone, PartialEq)]
struct Columns(Vec<f64>, Vec<f64>, Vec<f64>, Vec<f32>);

impl ByHand for Columns {
    fn pack(&self, out: &mut [u8]) -> usize {
        let at = [&self.0, &self.1, &self.2].iter().fold(0, |at, column| at + column.pack(&mut out[at..]));
        at + self.3.pack(&mut out[at..])
    }

    fn unpack(&mut self, bytes: &[u8]) -> usize {
        let at = [&mut self.0, &mut self.1, &mut self.2]
            .into_iter()
            .fold(0, |at, column| at + column.unpack(&bytes[at..]));
        at + self.3.unpack(&bytes[at..])
    }
}

record! { Atom { position: [f64; 3], velocity: [f64; 3], id: u32, is_free: bool } }

/// Some of each atom, or all of some.
fn atoms(session: &mut Session) {
    let (mut rng, count) = (Rng::with_seed(1), 4000);
    let blank: Vec<Atom> = records(&mut rng, count);
    let name = format!("{PREFIX}chosen fields, with a `bool`");
    if session.wants(&name) {
        let changed = |atom: &Atom| Atom { position: [1.5; 3], is_free: !atom.is_free, ..atom.clone() };
        let layout = Layout::fields::<Atom>(&["position", "is_free"]).unwrap();
        let mut race = with_hand(
            &name,
            [blank.iter().map(changed).collect(), blank.clone()],
            |atoms: &Vec<Atom>, out| {
                for (atom, out) in atoms.iter().zip(out.as_chunks_mut::<25>().0) {
                    atom.position.put(&mut out[..24]);
                    atom.is_free.put(&mut out[24..]);
                }
                25 * atoms.len()
            },
            |atoms, bytes| {
                for (atom, bytes) in atoms.iter_mut().zip(bytes.as_chunks::<25>().0) {
                    Record::get(&mut atom.position, &bytes[..24]);
                    atom.is_free.get(&bytes[24..]);
                }
            },
        );
        enter_view(&mut race, &layout, count);
        race.run(session);
    }
    let name = format!("{PREFIX}indexed structs, with a `bool`");
    if session.wants(&name) {
        let (chosen, mut value) = (rng.choose_multiple(0..count, count / 4), blank.clone());
        chosen.iter().for_each(|&index| value[index] = Record::random(&mut rng));
        let layout = Layout::indexed_block(1, &chosen, &Layout::of::<Atom>().unwrap()).unwrap();
        let mut race = with_hand(
            &name,
            [value, blank],
            |atoms, out| {
                chosen
                    .iter()
                    .zip(out.chunks_exact_mut(Atom::SIZE))
                    .map(|(&index, out)| put_all(&atoms[index..=index], out))
                    .sum()
            },
            |atoms, bytes| {
                chosen
                    .iter()
                    .zip(bytes.chunks_exact(Atom::SIZE))
                    .for_each(|(&index, bytes)| atoms[index].get(bytes))
            },
        );
        enter_view(&mut race, &layout, 1);
        race.run(session);
    }
}

fn enter_view<'a>(race: &mut Race<'a, Vec<Atom>>, layout: &'a Layout, count: usize) {
    race.enter(
        ("dt", Group::Dt),
        move |atoms, out| dt_core::pack_into(layout.view(atoms, count).unwrap(), out).unwrap(),
        move |atoms, bytes| _ = dt_core::unpack_into(layout.view_mut(atoms, count).unwrap(), bytes).unwrap(),
    );
}

fn array_view(
    session: &mut Session,
    name: &str,
    shape: (usize, usize),
    view: impl Fn(ArrayView2<'_, f64>) -> ArrayView2<'_, f64>,
    view_mut: impl Fn(ArrayViewMut2<'_, f64>) -> ArrayViewMut2<'_, f64>,
) {
    let name = format!("{PREFIX}{name}");
    if !session.wants(&name) {
        return;
    }
    let (mut rng, blank) = (Rng::with_seed(1), Array2::zeros(shape));
    let mut value = blank.clone();
    view_mut(value.view_mut()).map_inplace(|number| *number = rng.f64());
    let mut race = with_hand(
        &name,
        [value, blank],
        |array, out| view(array.view()).iter().fold(0, |at, number| at + put_all(&[*number], &mut out[at..])),
        |array, bytes| {
            _ = view_mut(array.view_mut())
                .iter_mut()
                .fold(0, |at, number| at + get_all(std::slice::from_mut(number), &bytes[at..]))
        },
    );
    race.enter(
        ("dt", Group::Dt),
        |array, out| dt_core::pack_into(view(array.view()), out).unwrap(),
        |array, bytes| _ = dt_core::unpack_into(view_mut(array.view_mut()), bytes).unwrap(),
    );
    race.run(session);
}

pub fn run(session: &mut Session) {
    value(session, "`wire = f32`, 10,000", |rng| Narrowed((0..10_000).map(|_| rng.f32().into()).collect()));
    atoms(session);
    value(session, "records, 1,000", |rng| (0..1000).map(|_| Entry::random(rng)).collect::<Vec<_>>());
    value(session, "a `Box` tree of 1,023", |rng| Tree::random(rng, 9));
    value(session, "one `Option<f64>`", |rng| Some(rng.f64()));
    value(session, "one record", Entry::random);
    value(session, "four arrays of 8", |rng| {
        Columns(records(rng, 8), records(rng, 8), records(rng, 8), records(rng, 8))
    });
    array_view(
        session,
        "an ndarray column of 32",
        (32, 32),
        |all| all.slice_move(s![.., 1..2]),
        |all| all.slice_move(s![.., 1..2]),
    );
    array_view(
        session,
        "an ndarray block of 100",
        (12, 12),
        |all| all.slice_move(s![1..11, 1..11]),
        |all| all.slice_move(s![1..11, 1..11]),
    );
    array_view(
        session,
        "a 10,000 x 3 transpose",
        (10_000, 3),
        |all| all.reversed_axes(),
        |all| all.reversed_axes(),
    );
    let name = format!("{PREFIX}a transpose of 40 x 40 x 40");
    if session.wants(&name) {
        let (mut rng, side) = (Rng::with_seed(1), std::hint::black_box(40));
        let cubes = [(); 2].map(|()| Array3::from_shape_simple_fn([side; 3], || rng.f64()));
        let places = move || (0..side * side).map(move |line| line % side * side + line / side);
        let mut race = with_hand(
            &name,
            cubes,
            |cube, out| {
                let cells = cube.as_slice().unwrap();
                for (start, out) in places().zip(out.as_chunks_mut().0.chunks_exact_mut(side)) {
                    (0..side).for_each(|i| out[i] = cells[start + i * side * side].to_be_bytes());
                }
                8 * cells.len()
            },
            |cube, bytes| {
                let cells = cube.as_slice_mut().unwrap();
                for (start, bytes) in places().zip(bytes.as_chunks().0.chunks_exact(side)) {
                    (0..side).for_each(|i| cells[start + i * side * side] = f64::from_be_bytes(bytes[i]));
                }
            },
        );
        race.enter(
            ("dt", Group::Dt),
            |cube, out| dt_core::pack_into(cube.t(), out).unwrap(),
            |cube, bytes| _ = dt_core::unpack_into(cube.view_mut().reversed_axes(), bytes).unwrap(),
        );
        race.run(session);
    }
}
