//! Opens files, and shows how much of them has been read.

use crate::args::Limits;
use crate::terminal::Output;
use dt_core::{Config, Error, Result};
use dt_file::Part;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

pub type File = dt_file::File<Counted>;

pub struct Inputs {
    pub limits: Limits,
    bar: ProgressBar,
}

/// A file whose reads move the bar. Its seeks do not, since the index is at its end.
pub struct Counted {
    file: fs::File,
    bar: ProgressBar,
}

impl Read for Counted {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.file.read(bytes).inspect(|&len| self.bar.inc(len as u64))
    }
}

impl Seek for Counted {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

impl Inputs {
    /// The bar is drawn only if the standard error is a terminal.
    pub fn new(limits: &Limits, has_bar: bool) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left");
        let bar = if has_bar { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let bar = bar.with_style(style.expect("the template is sound")).with_finish(ProgressFinish::AndClear);
        Self { limits: *limits, bar }
    }

    pub fn bar(&self) -> &ProgressBar {
        &self.bar
    }

    /// Starts the bar anew, for these parts. Finding their size can take a pass, so a hidden bar does not.
    pub fn expect(&self, parts: &[Part<'_>]) {
        if !self.bar.is_hidden() {
            self.restart_bar(parts.iter().map(|part| part.packed_size().unwrap_or(0)).sum());
        }
    }

    fn restart_bar(&self, bytes: u64) {
        self.bar.set_length(bytes);
        self.bar.reset();
    }

    fn config(&self) -> Config {
        let config = Config::new().max_depth(self.limits.max_depth);
        self.limits.max_memory.map_or(config, |bytes| config.max_memory(bytes))
    }

    fn open_quietly(&self, path: &Path) -> Result<File> {
        let counted = Counted { file: fs::File::open(path)?, bar: self.bar.clone() };
        let file = File::new(counted, &self.config())?;
        self.restart_bar(file.packed_size());
        Ok(file)
    }

    /// All that is wrong with a file.
    pub fn faults(&self, path: &Path) -> Result<Vec<Error>> {
        self.open_quietly(path)?.check()
    }

    /// A file whose index cannot be used still opens, so that its data can be rescued, but `out` is told.
    pub fn open(&self, path: &Path, out: &mut Output) -> Result<File> {
        let file = self.open_quietly(path).map_err(|error| error.with_file(path))?;
        if let Some(fault) = file.index_fault() {
            let hint = "without it, a matrix reads as a list of its columns, and a map as a list of pairs";
            out.error(&fault.clone().with_file(path).with_hint(hint));
        }
        Ok(file)
    }
}
