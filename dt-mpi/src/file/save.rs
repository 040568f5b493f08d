//! All ranks write one file, beside the old one, which the first replaces once every rank has succeeded.

use super::slabs::{Cells, Put};
use crate::comm::Comm;
use crate::error;
use crate::plan::grid::{Grid, check_len};
use crate::sys::{Access, RawFile};
use dt_core::{ByteOrder, Config, Pack, Result, Source};
use dt_file::Replacement;
use dt_file::joint::{Outline, Receipt, Share, Writer};
use std::fmt;
use std::path::{Path, PathBuf};

type MakeShare<'a> = Box<dyn FnOnce() -> Result<Share<'a>> + 'a>;
type WriteCells<'a> = Box<dyn Fn(Put<'_>) -> Result<()> + 'a>;

/// The parts of a file that all ranks write, from [`Comm::save`]. Every rank must name the same, in the same order.
#[must_use = "nothing is saved before `write`"]
pub struct FileBuilder<'a> {
    comm: &'a Comm,
    path: PathBuf,
    config: Config,
    names: Vec<String>,
    shares: Vec<MakeShare<'a>>,
    /// Each with the index of its part.
    grids: Vec<(usize, WriteCells<'a>)>,
}

impl Comm {
    /// Begins one file that all ranks write. It holds a struct with a field for each part, in external32, and its
    /// bytes do not depend on the number of ranks.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, grid: &dt_mpi::Grid<2>, heat: &[f64], names: &[String]) -> dt_core::Result<()> {
    /// comm.save("state.dt").value("step", &7).list("names", names).grid("heat", grid, heat).write()?;
    /// # Ok(()) }
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> FileBuilder<'_> {
        FileBuilder {
            comm: self,
            path: path.as_ref().into(),
            config: self.settings().limits.byte_order(ByteOrder::Big),
            names: Vec::new(),
            shares: Vec::new(),
            grids: Vec::new(),
        }
    }
}

impl<'a> FileBuilder<'a> {
    fn part(mut self, name: &str, make: impl FnOnce(&Config, &str) -> Result<Share<'a>> + 'a) -> Self {
        let config = self.config;
        let name = name.to_owned();
        self.names.push(name.clone());
        self.shares.push(Box::new(move || make(&config, &name)));
        self
    }

    /// Adds a value that is the same on every rank. If it is not, that is an error.
    pub fn value(self, name: &str, source: impl Source + 'a) -> Self {
        self.part(name, |config, name| Share::value(config, name, source))
    }

    /// Adds a `Vec<T>` of every rank's elements, in order of rank.
    pub fn list<T: Pack>(self, name: &str, elements: &'a [T]) -> Self {
        self.part(name, |config, name| Share::list(config, name, elements))
    }

    /// Adds all the cells of a grid, without the ghosts, as an `ndarray` array. They must have a fixed size.
    pub fn grid<T: Pack + 'static, const D: usize>(
        mut self,
        name: &str,
        grid: &'a Grid<D>,
        array: &'a [T],
    ) -> Self {
        let comm = self.comm;
        let cells = Cells { grid, array, config: self.config };
        self.grids.push((self.shares.len(), Box::new(move |put| cells.write(comm, put))));
        self.part(name, |config, name| {
            check_len(array.len(), grid.array_len()).map_err(|error| error.with_path(name))?;
            Share::array::<T>(config, name, &grid.cells.map(|len| len as u64))
        })
    }

    /// Writes the file with MPI-IO. It is collective.
    ///
    /// If any rank fails, all get an error. The old file stays until the new one is whole on disk.
    pub fn write(self) -> Result<()> {
        let Self { comm, path, config, names, shares, grids } = self;
        let shares: Vec<_> = comm.together(|| shares.into_iter().map(|make| make()).collect())?;
        let outlines =
            comm.all_gather::<Vec<Outline>>(&shares.iter().map(Share::outline).collect::<Vec<_>>());
        let mut writer = comm.together(|| Writer::new(&config, comm.rank() as usize, &outlines?, &shares))?;

        let (replacement, mut file) = create(comm, &path)?;
        comm.together(|| {
            (0..shares.len()).try_for_each(|part| writer.write(&mut file, part, &shares[part]))
        })?;
        for (part, write_cells) in grids {
            write_cells(&mut |first, bytes| writer.write_elements(&mut file, part, first, bytes))
                .map_err(|error| error.with_path(&names[part]))?;
        }

        // MPI-IO makes one rank's writes visible to another only after both have synced, with a barrier between.
        comm.together(|| Ok(file.sync()?))?;
        let Some(replacement) = replacement else {
            drop(file);
            return comm.agree(comm.gather::<Receipt>(&writer.receipt(), 0).map(drop));
        };
        let receipts = comm.gather::<Receipt>(&Receipt::default(), 0);
        comm.together(|| {
            file.sync()?;
            writer.finish(&mut file, receipts?.into_iter().flatten())?;
            file.sync()?;
            drop(file);
            replacement.commit()
        })
    }
}

fn bytes_of(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().into()
}

/// The first rank makes the new file, and all open it.
fn create(comm: &Comm, path: &Path) -> Result<(Option<Replacement>, RawFile)> {
    let begun = (comm.rank() == 0).then(|| Replacement::begin(path));
    let replacement = comm.agree(begun.transpose())?;
    let mut paths =
        (bytes_of(path), replacement.as_ref().map(|new| bytes_of(new.path())).unwrap_or_default());
    let shared = comm.broadcast(&mut paths, 0);
    let file = comm.together(|| {
        shared?;
        let (first, new) = paths;
        if first != bytes_of(path) {
            let first = String::from_utf8_lossy(&first);
            return Err(error!(Mismatch, "it saves to {}, but rank 0 saves to {first}", path.display()));
        }
        RawFile::open(&new, path, Access::Write)
            .map_err(|error| error.with_hint("all ranks must see the same folder"))
    })?;
    Ok((replacement, file))
}

impl fmt::Debug for FileBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileBuilder").field("path", &self.path).field("parts", &self.names).finish()
    }
}
