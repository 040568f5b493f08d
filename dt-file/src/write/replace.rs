//! Replaces a file so that a crash leaves the old one or the new one, whole.

#[cfg(unix)]
use super::unix::create_like;
use dt_core::{Error, Result};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// How many bytes of the file's name the new file's has. With its ending, that is within any file system's limit.
const NAME: usize = 128;

/// A new file beside the one that it will replace, as [`save`](crate::save) makes. If dropped, it is removed.
///
/// It is called as in `state.dt.Xq3f9a.tmp`, so that one which a killed program has left is seen.
#[derive(Debug)]
pub struct Replacement {
    new: NamedTempFile,
    /// Where any links lead.
    path: PathBuf,
    /// As the user wrote it.
    name: PathBuf,
}

/// Where a chain of symbolic links ends, and what is there, if anything.
fn follow(path: &Path) -> io::Result<(PathBuf, Option<Metadata>)> {
    // This also refuses a loop of links.
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let mut path = std::path::absolute(path)?;
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    Ok((path, old))
}

/// A rename needs only the folder's permission, so the file's own is asked first.
fn check_writable(path: &Path, old: &Metadata) -> io::Result<()> {
    if !old.is_file() {
        let kind = if old.is_dir() { ErrorKind::IsADirectory } else { ErrorKind::InvalidInput };
        return Err(io::Error::new(kind, "it is not a regular file; write_frame takes any stream"));
    }
    if old.permissions().readonly() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    File::options().write(true).open(path).map(drop)
}

#[cfg(not(unix))]
fn create_like(path: &Path, _old: &Path, _: &Metadata) -> io::Result<File> {
    File::create_new(path)
}

/// Waits until all that has been written to a file is on the disk.
pub fn sync(file: &File) -> io::Result<()> {
    #[cfg(unix)]
    return super::unix::sync(file);
    #[cfg(not(unix))]
    file.sync_all()
}

/// Makes a rename in the folder last.
fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder).and_then(|folder| sync(&folder)) {
        // Windows, a folder that cannot be listed and some network file systems offer no way to.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The start of the new file's name.
fn prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let start = name.char_indices().take_while(|(at, _)| *at < NAME).map(|(_, character)| character);
    start.chain(['.']).collect()
}

fn put_in_place(mut new: NamedTempFile, path: &Path) -> io::Result<()> {
    sync(new.as_file())?;
    // On Windows, tempfile's own `persist` fails while the old file is open.
    fs::rename(new.path(), path)?;
    new.disable_cleanup(true);
    sync_folder(folder_of(path))
}

impl Replacement {
    /// Makes the new file, unless what is at `path` may not be replaced.
    pub fn begin(path: &Path) -> Result<Self> {
        Self::create(path).map_err(|error| Error::from(error).with_file(path))
    }

    fn create(name: &Path) -> io::Result<Self> {
        let (path, old) = follow(name)?;
        if let Some(old) = &old {
            check_writable(&path, old)?;
        }
        let create = |new: &Path| match &old {
            Some(old) => create_like(new, &path, old),
            None => File::create_new(new),
        };
        let new = tempfile::Builder::new()
            .prefix(&prefix(&path))
            .suffix(".tmp")
            .make_in(folder_of(&path), create)?;
        Ok(Self { new, path, name: name.into() })
    }

    /// Where the new file is until it is committed.
    pub fn path(&self) -> &Path {
        self.new.path()
    }

    /// The new file, open for writing.
    pub fn file(&self) -> &File {
        self.new.as_file()
    }

    /// Syncs the new file, and puts it in the place of the old one.
    pub fn commit(self) -> Result<()> {
        let Self { new, path, name } = self;
        put_in_place(new, &path).map_err(|error| Error::from(error).with_file(&name))
    }
}
