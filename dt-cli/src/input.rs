//! Opens files, and shows how much of them has been read.

use crate::args::Limits;
use dt_core::{Config, Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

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

    /// Starts the bar anew, for about so many bytes.
    pub fn expect(&self, bytes: u64) {
        self.bar.set_length(bytes);
        self.bar.reset();
    }

    pub fn open(&self, path: &Path) -> Result<dt_file::File<Counted>> {
        let config = Config::new().max_depth(self.limits.max_depth);
        let config = self.limits.max_memory.map_or(config, |bytes| config.max_memory(bytes));
        let file = fs::File::open(path).map_err(|error| Error::from(error).with_file(path))?;
        let file = dt_file::File::new(Counted { file, bar: self.bar.clone() }, &config)
            .map_err(|error| error.with_file(path))?;
        self.expect(file.packed_size());
        Ok(file)
    }
}
