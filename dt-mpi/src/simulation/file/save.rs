//! All ranks write one file, beside the old one, which the first replaces once every rank has succeeded.

use super::slabs::{Cells, Put};
use crate::collective::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::settings::Settings;
use crate::protocol::stamp::Kind;
use crate::simulation::given::Given;
use crate::simulation::grid::Grid;
use crate::sys::LockingFile;
use dt_core::transport::Reach;
use dt_core::{ByteOrder, Config, Error, Pack, Result, Source};
use dt_file::Replacement;
use dt_file::joint::{Outline, Receipt, Share, Writer};
use std::fmt;
use std::path::{Path, PathBuf};

type MakeShare<'a> = Box<dyn FnOnce() -> Result<Share<'a>> + 'a>;
type WriteCells<'a> = Box<dyn Fn(&mut Turn<'_>, Put<'_>) -> Result<()> + 'a>;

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
    /// Begins one file that all ranks write. It holds a struct with a field for each part, in external32. Only its
    /// index depends on the number of ranks: it has each rank's share of each list.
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
            config: self.settings.limits.byte_order(ByteOrder::Big),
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
    pub fn grid<T: Pack + 'static, const D: usize, Way: 'a>(
        mut self,
        name: &str,
        grid: &'a Grid<D>,
        array: &'a (impl Reach<T, Way> + ?Sized),
    ) -> Self {
        let array =
            Given::new(array.reach()).and_then(|it| it.shaped(&grid.array_shape())).map(|it| it.elements);
        let cells = Cells { grid, array: array.clone().unwrap_or_default(), config: self.config };
        self.grids.push((self.shares.len(), Box::new(move |turn, put| cells.write(turn, put))));
        self.part(name, |config, name| {
            array.map_err(|error| error.with_path(name))?;
            Share::array::<T>(config, name, &grid.cells().map(|len| len as u64))
        })
    }

    /// Writes the file. It is collective.
    ///
    /// If any rank fails, all get an error. The old file stays until the new one is whole on disk.
    #[track_caller]
    pub fn write(self) -> Result<()> {
        let path = self.path.clone();
        self.comm
            .collective(Kind::Save, None, |turn| self.write_in(turn).map_err(|error| error.with_file(&path)))
    }

    fn write_in(self, turn: &mut Turn<'_>) -> Result<()> {
        let Self { path, config, names, shares, grids, .. } = self;
        // The user's limits are for the values, not for what the ranks tell each other of them.
        turn.settings = &Settings::DEFAULT;
        let rank = turn.seat.rank as usize;
        let shares: Vec<_> = turn.together(|| shares.into_iter().map(|make| make()).collect())?;
        let outlines =
            turn.all_gather::<Vec<Outline>>(&shares.iter().map(Share::outline).collect::<Vec<_>>());
        let mut writer = turn.together(|| Writer::new(&config, rank, &outlines?, &shares))?;

        let (replacement, mut file) = create(turn, &path)?;
        turn.together(|| {
            (0..shares.len()).try_for_each(|part| writer.write(&mut file, part, &shares[part]))
        })?;
        for (part, write_cells) in grids {
            write_cells(turn, &mut |first, bytes| writer.write_elements(&mut file, part, first, bytes))
                .map_err(|error| error.with_path(&names[part]))?;
        }

        // A sync on one machine does not reach what another has written.
        turn.together(|| Ok(dt_file::joint::sync(file.file())?))?;
        let Some(replacement) = replacement else {
            drop(file);
            let sent = turn.gather::<Receipt>(&writer.receipt(), 0);
            return turn.agree(sent.map(drop));
        };
        let receipts = turn.gather::<Receipt>(&Receipt::default(), 0);
        turn.together(|| {
            writer.finish(&mut file, receipts?.into_iter().flatten())?;
            drop(file);
            replacement.commit()
        })
    }
}

/// The reverse of [`bytes_of`].
#[cfg(unix)]
fn path_from(bytes: Vec<u8>) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into()
}

#[cfg(not(unix))]
fn path_from(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

fn bytes_of(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().into()
}

/// The first rank makes the new file, and all open it.
fn create(turn: &mut Turn<'_>, path: &Path) -> Result<(Option<Replacement>, LockingFile)> {
    let writers = turn.seat.size as usize;
    let begun = (turn.seat.rank == 0).then(|| Replacement::begin(path));
    let replacement = turn.agree(begun.transpose())?;
    let mut paths =
        (bytes_of(path), replacement.as_ref().map(|new| bytes_of(new.path())).unwrap_or_default());
    let shared = turn.broadcast(&mut paths, 0);
    let file = turn.together(|| {
        shared?;
        let [first, new] = [paths.0, paths.1].map(path_from);
        if first != path {
            return Err(error!(
                Mismatch,
                "it saves to {}, but rank 0 saves to {}",
                path.display(),
                first.display()
            ));
        }
        LockingFile::open(&new, writers)
            .map_err(|error| Error::from(error).with_hint("all ranks must see the same folder"))
    })?;
    Ok((replacement, file))
}

impl fmt::Debug for FileBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileBuilder").field("path", &self.path).field("parts", &self.names).finish()
    }
}
