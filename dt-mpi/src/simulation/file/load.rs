//! All ranks read one file, each its own part.

use super::slabs;
use crate::collective::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use crate::simulation::given::Given;
use crate::simulation::grid::Grid;
use dt_core::definition::Node;
use dt_core::transport::ReachMut;
use dt_core::{Error, Result, Unpack};
use dt_file::Part;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A file that all ranks read, from [`Comm::open`].
///
/// Every read is collective, and if any rank fails, all get an error. Each takes a [path](dt_file::Part::at), and
/// reads by name as [`dt_file::File::read`] does, so the types may have changed.
#[derive(Debug)]
pub struct SharedFile {
    comm: Comm,
    path: PathBuf,
    file: dt_file::File,
}

impl Comm {
    /// Opens a file of [`save`](Self::save), or of a serial program. It is collective.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, grid: &dt_mpi::Grid<2>, heat: &mut [f64]) -> dt_core::Result<()> {
    /// let file = comm.open("state.dt")?;
    /// let step: u32 = file.value("step")?;
    /// let names: Vec<String> = file.list("names")?;
    /// file.grid("heat", grid, heat)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn open(&self, path: impl AsRef<Path>) -> Result<SharedFile> {
        let path = path.as_ref();
        let open = |turn: &mut Turn<'_>| {
            let file =
                turn.together(|| dt_file::File::new(std::fs::File::open(path)?, &self.settings.limits))?;
            let ours = (file.definition().fingerprint(), file.packed_size(), file.checksum());
            let mut first = ours;
            let compared = turn.broadcast(&mut first, 0).and_then(|()| match ours == first {
                true => Ok(()),
                false => Err(error!(Mismatch, "it is not the file that rank 0 has opened")),
            });
            turn.agree(compared).map(|()| file)
        };
        let file =
            self.collective(Kind::Open, None, |turn| open(turn).map_err(|error| error.with_file(path)))?;
        Ok(SharedFile { comm: self.clone(), path: path.into(), file })
    }
}

/// The shape of an array whose elements are in C order.
fn shape_of(array: &Part<'_>) -> Result<Vec<u64>> {
    let refusal = |why: &str| error!(Mismatch, "it {why}; read it as a value");
    let shape = array.shape()?.ok_or_else(|| refusal("has no dimensions"))?;
    if array.types().members(array.node())[1].name == "columns" {
        return Err(refusal("is a matrix that is stored by columns"));
    }
    Ok(shape)
}

fn elements_of<'f>(array: &Part<'f>, block: &[Range<usize>]) -> Result<Part<'f>> {
    let ranges: Vec<_> = block.iter().map(|range| range.start as u64..range.end as u64).collect();
    array.block(&ranges)?.child(1)
}

/// An error that is about the program's type has that type's path. It gets the part's in front.
fn in_part(error: Error, part: &str) -> Error {
    let name = part.split(['.', '[', ':']).next().unwrap_or_default().trim();
    match error.path() {
        "" => error.with_path(part),
        path if path.starts_with(name) => error,
        path => {
            let path = format!("{part}, as {path}");
            error.with_path(path)
        }
    }
}

impl SharedFile {
    #[track_caller]
    fn read<T>(&self, kind: Kind, path: &str, read: impl FnOnce(Part<'_>) -> Result<T>) -> Result<T> {
        let read = || read(self.file.root()?.at(path)?).map_err(|error| in_part(error, path));
        self.comm
            .collective(kind, None, |turn| turn.together(read).map_err(|error| error.with_file(&self.path)))
    }

    /// Whether it has a part with this name. This is not collective.
    pub fn has(&self, name: &str) -> bool {
        let nodes = self.file.definition().nodes().unwrap_or_default();
        matches!(nodes.first(), Some(Node::Struct(parts)) if parts.iter().any(|part| part.name == name))
    }

    /// Gives each rank all of a part.
    #[track_caller]
    pub fn value<T: Unpack>(&self, path: &str) -> Result<T> {
        self.read(Kind::ReadValue, path, |part| part.read())
    }

    /// Gives each rank the elements of a list that it has saved. If the number of ranks has changed, each gets an even
    /// share, in order of rank, and the first ranks may get one more element.
    #[track_caller]
    pub fn list<T: Unpack>(&self, path: &str) -> Result<Vec<T>> {
        self.read(Kind::ReadList, path, |list| {
            if list.shape()?.is_some() {
                return Err(error!(Mismatch, "it has dimensions; read it with `grid` or `block`"));
            }
            let (rank, ranks) = (self.comm.rank() as usize, self.comm.size() as usize);
            let count = list.count()?;
            let (least, longer) = (count / ranks as u64, count % ranks as u64);
            let start = |rank: usize| match list.shares() {
                Some(shares) if shares.len() == ranks => shares[..rank].iter().sum(),
                _ => rank as u64 * least + longer.min(rank as u64),
            };
            list.range(start(rank)..start(rank + 1))?.read()
        })
    }

    /// Gives each rank the block of an array that it asks for, in C order. It has all of any axes after those given.
    #[track_caller]
    pub fn block<T: Unpack>(&self, path: &str, block: &[Range<usize>]) -> Result<Vec<T>> {
        self.read(Kind::ReadBlock, path, |array| {
            shape_of(&array)?;
            elements_of(&array, block)?.read()
        })
    }

    /// The array at a path, which must have so many cells.
    fn array_of(&self, path: &str, cells: &[usize]) -> Result<Part<'_>> {
        let array = self.file.root()?.at(path)?;
        match shape_of(&array)? {
            shape if shape.iter().copied().eq(cells.iter().map(|&len| len as u64)) => Ok(array),
            shape => Err(error!(Mismatch, "it has {shape:?} cells, but the grid has {cells:?}")),
        }
    }

    /// Fills each rank's own cells of a grid, which must have the shape of the file's. The ghosts stay as they are.
    #[track_caller]
    pub fn grid<T: Unpack + 'static, const D: usize, Way>(
        &self,
        path: &str,
        grid: &Grid<D>,
        array: &mut (impl ReachMut<T, Way> + ?Sized),
    ) -> Result<()> {
        let mut read = |turn: &mut Turn<'_>| {
            let array = turn.guard.run(|| Given::new_mut(array.reach_mut())?.shaped(&grid.array_shape()));
            let opened = array.and_then(|array| Ok((array.elements, self.array_of(path, &grid.cells())?)));
            let (array, whole) = turn.agree(opened.map_err(|error| in_part(error, path)))?;
            slabs::read(turn, grid, array, &|slab, cells| {
                let part = elements_of(&whole, slab);
                part.and_then(|part| part.read_into_view(cells)).map_err(|error| in_part(error, path))
            })
        };
        self.comm
            .collective(Kind::ReadGrid, None, |turn| read(turn).map_err(|error| error.with_file(&self.path)))
    }
}
