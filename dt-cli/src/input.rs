//! Opens files, and shows how much of them has been read.

use crate::args::Limits;
use crate::terminal::Output;
use dt_core::transport::FrameHead;
use dt_core::{Config, Error, Result};
use dt_file::Part;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub type File = dt_file::File<Counted>;

pub struct Inputs {
    pub limits: Limits,
    bar: ProgressBar,
}

/// One frame of a file, with its index if it has one.
pub struct Frame<'a> {
    pub path: &'a Path,
    /// Its place in a file that has several.
    pub number: Option<usize>,
    bytes: Range<u64>,
}

impl Frame<'_> {
    /// That of its file, and its number.
    pub fn name(&self) -> PathBuf {
        self.number
            .map_or(self.path.into(), |number| format!("{}, frame {number}", self.path.display()).into())
    }
}

/// A frame whose reads move the bar. Its seeks do not, since the index is at its end.
pub struct Counted {
    file: io::Take<fs::File>,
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

    /// Where the frame ends that starts here, if its head can be read.
    fn end_of_frame(&self, file: &mut fs::File, start: u64) -> Option<u64> {
        const CHECKSUM: u64 = 4;
        file.seek(SeekFrom::Start(start)).ok()?;
        let size = FrameHead::read(&mut *file, &self.config()).ok()?.size;
        file.stream_position().ok()?.checked_add(size)?.checked_add(CHECKSUM)
    }

    /// The frames of a file, or the one that `--frame` names. There is at least one, and the last has all that is left.
    pub fn frames<'a>(&self, path: &'a Path) -> Result<Vec<Frame<'a>>> {
        let find = || {
            let mut file = fs::File::open(path)?;
            let (len, mut bounds) = (file.seek(SeekFrom::End(0))?, vec![0]);
            while let Some(end) =
                self.end_of_frame(&mut file, bounds[bounds.len() - 1]).filter(|&end| end < len)
            {
                let mut magic = Vec::new();
                file.seek(SeekFrom::Start(end))?;
                (&file).take(FrameHead::MAGIC.len() as u64).read_to_end(&mut magic)?;
                if magic != FrameHead::MAGIC {
                    break;
                }
                bounds.push(end);
            }
            bounds.push(len);
            let frame = |(nth, pair): (usize, &[u64])| Frame {
                path,
                number: (bounds.len() > 2).then_some(nth),
                bytes: pair[0]..pair[1],
            };
            let mut frames = bounds.windows(2).enumerate().map(frame);
            let Some(nth) = self.limits.frame else { return Ok(frames.collect()) };
            let missing = || {
                error!(
                    Position,
                    "there is no frame {nth}, since it has {}, and the first is 0",
                    bounds.len() - 1
                )
            };
            Ok(vec![frames.nth(nth).ok_or_else(missing)?])
        };
        find().map_err(|error: Error| error.with_file(path))
    }

    fn open_quietly(&self, frame: &Frame<'_>) -> Result<File> {
        let mut file = fs::File::open(frame.path)?;
        file.seek(SeekFrom::Start(frame.bytes.start))?;
        let counted = Counted { file: file.take(frame.bytes.end - frame.bytes.start), bar: self.bar.clone() };
        let file = File::new(counted, &self.config())?;
        self.restart_bar(file.packed_size());
        Ok(file)
    }

    /// All that is wrong with a frame.
    pub fn faults(&self, frame: &Frame<'_>) -> Result<Vec<Error>> {
        self.open_quietly(frame)?.check()
    }

    /// One whose index cannot be used still opens, so that its data can be rescued, but `out` is told.
    pub fn open(&self, frame: &Frame<'_>, out: &mut Output) -> Result<File> {
        let file = self.open_quietly(frame).map_err(|error| error.with_file(&frame.name()))?;
        if let Some(fault) = file.index_fault() {
            let hint = "without it, a matrix reads as a list of its columns, and a map as a list of pairs";
            out.error(&fault.clone().with_file(&frame.name()).with_hint(hint));
        }
        Ok(file)
    }
}
