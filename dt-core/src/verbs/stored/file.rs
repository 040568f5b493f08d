//! Files of one frame.

use super::frame::{FrameHead, up_to};
use super::replace::Replacement;
use crate::config::Config;
use crate::engine::message::MessageMut;
use crate::error::{Error, ErrorKind, Result, error};
use crate::message::source::{Source, Target, blank};
use crate::message::values::Again;
use crate::walk::traits::Unpack;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, IntoInnerError};
use std::path::Path;

fn open(path: &Path) -> io::Result<(BufReader<File>, u64)> {
    let file = File::open(path)?;
    let len = file.metadata()?.len();
    Ok((BufReader::new(file), len))
}

fn check_end(file: impl io::Read) -> Result<()> {
    let rest = up_to(file, FrameHead::INDEX_MAGIC.len() as u64)?;
    if rest.is_empty() || rest == FrameHead::INDEX_MAGIC {
        Ok(())
    } else {
        Err(error!(TrailingBytes, "the file goes on after its frame"))
    }
}

impl Config {
    /// [`save`] with these settings.
    pub fn save(&self, source: impl Source, path: impl AsRef<Path>) -> Result<()> {
        let replacement = Replacement::begin(path.as_ref())?;
        let mut file = BufWriter::new(replacement.file());
        self.write_frame(source, &mut file)?;
        file.into_inner().map_err(IntoInnerError::into_error)?;
        replacement.commit()
    }

    /// [`load`] with these limits.
    pub fn load<T: Unpack>(&self, path: impl AsRef<Path>) -> Result<T> {
        let mut value = blank::<T>();
        self.load_into(&mut *value, path).map(|()| *value)
    }

    /// [`load_into`] with these limits.
    pub fn load_into(&self, target: impl Target, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let (mut file, len) = open(path).map_err(|error| Error::from(error).with_file(path))?;
        let mut message = target.into_message();
        self.frame(Again(&mut message), &mut file, len)?.map_err(|error| match error.kind() {
            ErrorKind::Mismatch => error.with_hint("the crate dt-file reads a file whose type has changed"),
            _ => error,
        })?;
        message.judged(check_end(file))
    }
}

/// Saves a source as a file of one frame. The old file stays until the new one is whole on disk.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("state.dt");
/// dt_core::save(&vec![1, 2, 3], &path)?;
/// assert_eq!(dt_core::load::<Vec<i32>>(&path)?, [1, 2, 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn save(source: impl Source, path: impl AsRef<Path>) -> Result<()> {
    Config::new().save(source, path)
}

/// Loads a new value from a file that [`save`] or the crate `dt-file` wrote. Its type must be the same.
///
/// ```
/// let error = dt_core::load::<u8>("no-such-file.dt").unwrap_err();
/// assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
/// ```
pub fn load<T: Unpack>(path: impl AsRef<Path>) -> Result<T> {
    Config::new().load(path)
}

/// Like [`load`], into a target. Damage is only found once the target has been overwritten.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("state.dt");
/// # dt_core::save(&vec![1, 2, 3], &path)?;
/// let mut state: Vec<i32> = Vec::with_capacity(3);
/// dt_core::load_into(&mut state, &path)?;
/// assert_eq!(state, [1, 2, 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn load_into(target: impl Target, path: impl AsRef<Path>) -> Result<()> {
    Config::new().load_into(target, path)
}
