//! The access patterns of real applications, as Schneider, Gerstenberger and Hoefler describe them in
//! "Micro-Applications for Communication Data Access Patterns and MPI Datatypes" (2012).

use crate::layouts::{Pattern, Runs, Transpose, race};
use crate::race::Session;
use crate::recipe::Recipe;
use fastrand::Rng;

pub const PREFIX: &str = "DDTBench ";

/// NAS LU: a row of a square of cells with five numbers each.
struct LuRow(usize);

impl Pattern for LuRow {
    type Element = f64;

    fn recipe(&self) -> Recipe {
        Recipe::Double.contiguous(5).contiguous(self.0)
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        runs.run(0, 5 * self.0);
    }
}

/// A column of the same, which has a ghost at each end of a row.
struct LuColumn(usize);

impl Pattern for LuColumn {
    type Element = f64;

    fn recipe(&self) -> Recipe {
        Recipe::Double.hvector(self.0, 5, 40 * (self.0 + 2))
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        (0..self.0).for_each(|row| runs.run(5 * row * (self.0 + 2), 5));
    }
}

/// NAS MG: a face of a grid, without its ghosts. The last axis is the fastest.
struct MgFace<const AXIS: usize>([usize; 3]);

impl<const AXIS: usize> Pattern for MgFace<AXIS> {
    type Element = f64;

    fn recipe(&self) -> Recipe {
        let [z, y, x] = self.0;
        match AXIS {
            2 => Recipe::Double.hvector(y - 2, 1, 8 * x).hvector(z - 2, 1, 8 * x * y),
            1 => Recipe::Double.hvector(z - 2, x - 2, 8 * x * y),
            _ => Recipe::Double.hvector(y - 2, x - 2, 8 * x),
        }
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        let [z, y, x] = self.0;
        match AXIS {
            2 => (0..z - 2).for_each(|k| (0..y - 2).for_each(|j| runs.run((k * y + j) * x, 1))),
            1 => (0..z - 2).for_each(|k| runs.run(k * y * x, x - 2)),
            _ => (0..y - 2).for_each(|j| runs.run(j * x, x - 2)),
        }
    }
}

/// MILC: one plane in z of a lattice in x, y, z and t, whose even and odd sites lie apart. A site has six floats.
struct Milc([usize; 4]);

impl Pattern for Milc {
    type Element = f32;

    fn recipe(&self) -> Recipe {
        let [x, y, z, t] = self.0;
        Recipe::Float.contiguous(6).hvector(t, x * y / 2, 12 * x * y * z).hvector(2, 1, 12 * x * y * z * t)
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        let [x, y, z, t] = self.0;
        for parity in 0..2 {
            (0..t).for_each(|time| runs.run(3 * x * y * z * (parity * t + time), 3 * x * y));
        }
    }
}

/// WRF: a halo of three cells, of four 2-D, three 3-D and two 4-D fields. Each has y as its slowest axis but for the
/// fourth, and x as its fastest.
struct Wrf {
    /// The cells in y, z and x.
    cells: [usize; 3],
    /// Those of the halo in y and x.
    halo: [usize; 2],
}

impl Wrf {
    /// Each field's start, its species and its levels.
    fn fields(&self) -> [[usize; 3]; 9] {
        let ([y, z, x], mut start) = (self.cells, 0);
        [[1, 1], [1, 1], [1, 1], [1, 1], [1, z], [1, z], [1, z], [2, z], [2, z]].map(|[species, levels]| {
            start += species * y * levels * x;
            [start - species * y * levels * x, species, levels]
        })
    }
}

impl Pattern for Wrf {
    type Element = f32;

    fn recipe(&self) -> Recipe {
        let ([y, _, x], [rows, columns]) = (self.cells, self.halo);
        let member = |[start, species, levels]: [usize; 3]| {
            let (sizes, subsizes) = ([species, y, levels, x], [species, rows, levels, columns]);
            (4 * start, Recipe::Float.subarray(&sizes, &subsizes, &[0, 3, 0, 3]))
        };
        Recipe::Struct(self.fields().map(member).into())
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        let ([y, _, x], [rows, columns]) = (self.cells, self.halo);
        for [start, species, levels] in self.fields() {
            for kind in 0..species {
                for row in 3..3 + rows {
                    (0..levels).for_each(|level| {
                        runs.run(start + ((kind * y + row) * levels + level) * x + 3, columns)
                    });
                }
            }
        }
    }
}

/// `count` different numbers below `of`, in no order.
fn chosen(count: usize, of: usize) -> Vec<usize> {
    let mut all: Vec<_> = (0..of).collect();
    Rng::with_seed(1).shuffle(&mut all);
    all[..count].into()
}

/// LAMMPS: chosen atoms, from one array of positions and several of one number each.
struct Lammps {
    atoms: usize,
    arrays: usize,
    chosen: Vec<usize>,
}

impl Pattern for Lammps {
    type Element = f64;

    fn recipe(&self) -> Recipe {
        let positions = Recipe::Double.indexed(3, self.chosen.iter().map(|atom| 3 * atom));
        let others = (3..3 + self.arrays)
            .map(|nth| (8 * nth * self.atoms, Recipe::Double.indexed(1, self.chosen.iter().copied())));
        Recipe::Struct([(0, positions)].into_iter().chain(others).collect())
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        self.chosen.iter().for_each(|atom| runs.run(3 * atom, 3));
        for nth in 3..3 + self.arrays {
            self.chosen.iter().for_each(|atom| runs.run(nth * self.atoms + atom, 1));
        }
    }
}

/// SPECFEM3D: chosen points of each of some regions, with `N` floats a point.
struct Specfem<const N: usize> {
    points: usize,
    regions: Vec<Vec<usize>>,
}

impl<const N: usize> Pattern for Specfem<N> {
    type Element = f32;

    fn recipe(&self) -> Recipe {
        let region = |(nth, chosen): (usize, &Vec<usize>)| {
            (4 * N * nth * self.points, Recipe::Float.indexed(N, chosen.iter().map(|point| N * point)))
        };
        Recipe::Struct(self.regions.iter().enumerate().map(region).collect())
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        for (nth, chosen) in self.regions.iter().enumerate() {
            chosen.iter().for_each(|point| runs.run(N * (nth * self.points + point), N));
        }
    }
}

/// SPECFEM3D's gathered matrix: every other block of so many floats.
struct Blocks {
    count: usize,
    len: usize,
}

impl Pattern for Blocks {
    type Element = f32;

    fn recipe(&self) -> Recipe {
        Recipe::Float.hvector(self.count, self.len, 8 * self.len)
    }

    #[inline(always)]
    fn by_hand(&self, runs: &mut impl Runs) {
        (0..self.count).for_each(|block| runs.run(2 * block * self.len, self.len));
    }
}

fn both<P: Pattern>(session: &mut Session, name: &str, [small, large]: [P; 2]) {
    race(session, &format!("{PREFIX}{name}, small"), small);
    race(session, &format!("{PREFIX}{name}, large"), large);
}

pub fn run(session: &mut Session) {
    both(session, "LU x", [12, 1020].map(LuRow));
    both(session, "LU y", [12, 408].map(LuColumn));
    let grids = [[10, 10, 18], [130, 130, 258]];
    both(session, "MG x", grids.map(MgFace::<2>));
    both(session, "MG y", grids.map(MgFace::<1>));
    both(session, "MG z", grids.map(MgFace::<0>));
    both(session, "MILC", [[4, 4, 4, 4], [16, 16, 16, 16]].map(Milc));
    let grids = [[14, 4, 14], [61, 65, 43]];
    both(session, "WRF x", grids.map(|cells| Wrf { cells, halo: [cells[0] - 6, 3] }));
    both(session, "WRF y", grids.map(|cells| Wrf { cells, halo: [3, cells[2] - 6] }));
    for (name, arrays) in [("LAMMPS atomic", 3), ("LAMMPS full", 5)] {
        both(
            session,
            name,
            [(20, 400), (3062, 35_000)].map(|(count, atoms)| Lammps {
                atoms,
                arrays,
                chosen: chosen(count, atoms),
            }),
        );
    }
    let sizes = [(120, 3000), (12_857, 150_000)];
    both(
        session,
        "SPECFEM oc",
        sizes.map(|(count, points)| Specfem::<1> { points, regions: vec![chosen(count, points)] }),
    );
    let regions = |count, points| vec![chosen(count, points), chosen(count / 8, points)];
    both(
        session,
        "SPECFEM cm",
        sizes.map(|(count, points)| Specfem::<3> { points, regions: regions(count, points) }),
    );
    both(session, "SPECFEM mt", [20, 7600].map(|count| Blocks { count, len: 6 }));
    both(session, "FFT", [16, 512].map(|side| Transpose { side, rows: side / 2, columns: side / 2 }));
}
