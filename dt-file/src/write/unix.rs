//! What replacing a file takes on Unix: the old file's owner, mode, ACL and attributes, and a sync.

use rustix::io::Errno;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;
use xattr::FileExt;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

/// Makes a new file that is open to nobody to whom the old one is closed.
pub(super) fn create_like(path: &Path, old_path: &Path, old: &Metadata) -> io::Result<File> {
    let new = File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
    inherit(&new, old_path, old).inspect_err(|_| _ = fs::remove_file(path))?;
    Ok(new)
}

fn inherit(new: &File, old_path: &Path, old: &Metadata) -> io::Result<()> {
    // Each is kept where it is allowed: a user may be in the group and yet not the owner.
    let _ = fchown(new, None, Some(old.gid()));
    let _ = fchown(new, Some(old.uid()), None);
    copy_attributes(old_path, new)?;
    let mut mode = old.mode();
    if new.metadata()?.gid() != old.gid() {
        // To the old file, the members of our group were others.
        mode &= !GROUP | (mode & OTHERS) << 3;
    }
    new.set_permissions(Permissions::from_mode(mode))
}

/// Whether an extended attribute is an ACL, POSIX's or NFS's.
fn is_acl(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"system.")
}

fn names(listed: io::Result<xattr::XAttrs>) -> io::Result<Vec<OsString>> {
    match listed {
        Err(error) if is_unsupported(&error) => Ok(Vec::new()),
        listed => listed.map(Iterator::collect),
    }
}

fn copy_attributes(old: &Path, new: &File) -> io::Result<()> {
    let kept = names(xattr::list(old))?;
    // The folder may have handed down an ACL that the old file has not.
    for name in names(new.list_xattr())?.iter().filter(|name| is_acl(name) && !kept.contains(name)) {
        new.remove_xattr(name)?;
    }
    for name in &kept {
        match xattr::get(old, name).and_then(|value| new.set_xattr(name, &value.unwrap_or_default())) {
            // Some are only the system's to set.
            Err(error)
                if !is_acl(name)
                    && (error.kind() == ErrorKind::PermissionDenied || is_unsupported(&error)) => {}
            copied => copied?,
        }
    }
    Ok(())
}

fn is_unsupported(error: &io::Error) -> bool {
    let codes = [Errno::NOTSUP, Errno::NOTTY, Errno::INVAL];
    error.kind() == ErrorKind::Unsupported
        || Errno::from_io_error(error).is_some_and(|code| codes.contains(&code))
}

/// On macOS, `sync_all` asks for a full sync. SMB shares refuse that, and take a plain one.
pub(super) fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        synced => synced,
    }
}
