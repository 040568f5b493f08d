//! Writes to a file that ranks on other machines write too.
//!
//! An NFS client writes whole pages, so two writers that share a page would undo each other's bytes. A lock on the
//! range makes the client fetch the page first and send it back at once.

use dt_file::joint::WriteAt;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

#[derive(Debug)]
pub(crate) struct LockingFile {
    file: File,
    has_locks: bool,
}

#[derive(Clone, Copy)]
enum Lock {
    Take,
    Release,
}

#[cfg(unix)]
fn lock(file: &File, change: Lock, offset: u64, len: usize) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    // SAFETY: the struct is made of integers.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = match change {
        Lock::Take => libc::F_WRLCK,
        Lock::Release => libc::F_UNLCK,
    } as _;
    range.l_whence = libc::SEEK_SET as _;
    range.l_start = libc::off_t::try_from(offset).or(Err(io::ErrorKind::FileTooLarge))?;
    range.l_len = len as _;
    // SAFETY: the file is open, and the call only reads the struct.
    while unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLKW, &range) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

#[cfg(not(unix))]
fn lock(_: &File, _: Lock, _: u64, _: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
fn is_on_nfs(file: &File) -> io::Result<bool> {
    use std::os::fd::AsRawFd;
    // SAFETY: the struct is made of integers.
    let mut facts: libc::statfs = unsafe { std::mem::zeroed() };
    // SAFETY: the file is open, and the call only writes the struct.
    match unsafe { libc::fstatfs(file.as_raw_fd(), &mut facts) } {
        0 => Ok(i128::from(facts.f_type) == i128::from(libc::NFS_SUPER_MAGIC)),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
fn is_on_nfs(_: &File) -> io::Result<bool> {
    Ok(false)
}

impl LockingFile {
    /// Opens a file that exists, for one of so many writers.
    pub(crate) fn open(path: &Path, writers: usize) -> io::Result<Self> {
        Ok(Self { file: File::options().write(true).open(path)?, has_locks: writers > 1 })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    fn take_lock(&mut self, offset: u64, len: usize) -> io::Result<()> {
        match lock(&self.file, Lock::Take, offset, len) {
            Err(error) if is_on_nfs(&self.file)? => {
                let why = format!(
                    "several ranks can only write to NFS with locks, and taking one has failed: {error}"
                );
                return Err(io::Error::new(error.kind(), why));
            }
            outcome => self.has_locks = outcome.is_ok(),
        }
        Ok(())
    }
}

impl WriteAt for LockingFile {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        // A lock of no bytes would reach to the end of the file.
        if bytes.is_empty() {
            return Ok(());
        }
        if self.has_locks {
            self.take_lock(offset, bytes.len())?;
        }
        let written = self.file.seek(SeekFrom::Start(offset)).and_then(|_| self.file.write_all(bytes));
        let released =
            if self.has_locks { lock(&self.file, Lock::Release, offset, bytes.len()) } else { Ok(()) };
        written.and(released)
    }
}
