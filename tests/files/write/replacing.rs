//! What a save does to the file that was there.

use crate::common::{failure, kind};
use crate::{Rock, framed, rock};
use dt_core::ErrorKind;

fn load<T: dt_core::Unpack>(path: &std::path::Path) -> dt_core::Result<T> {
    dt_file::open(path)?.read()
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    #[derive(dt_core::Datatype)]
    struct Narrow(#[datatype(wire = u8)] Vec<u16>);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.dt");
    dt_file::save(&rock(3), &path).unwrap();
    assert_eq!(
        kind(dt_file::save(&Narrow([vec![0; 200_000], vec![256]].concat()), &path)),
        ErrorKind::OutOfRange
    );
    assert_eq!(load::<Rock>(&path).unwrap(), rock(3));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    assert!(failure(dt_file::save(&0_u8, folder.path().join("none/state.dt"))).contains("state.dt: "));

    std::fs::write(&path, [framed(&rock(3)), vec![0]].concat()).unwrap();
    assert_eq!(kind(load::<Rock>(&path)), ErrorKind::TrailingBytes);
}

#[test]
#[cfg(unix)]
fn saving_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    dt_file::save(&1_u8, &file).unwrap();
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    dt_file::save(&2_u8, &link).unwrap();
    assert_eq!(
        (load::<u8>(&file).unwrap(), file.metadata().unwrap().permissions().mode() & 0o777),
        (2, 0o640)
    );
}

#[test]
#[cfg(unix)]
fn saving_follows_a_dangling_link_and_keeps_the_owner() {
    use std::os::unix::fs::{MetadataExt, chown, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link, second] = ["file", "link", "second"].map(|name| folder.path().join(name));
    symlink("file", &link).and_then(|()| symlink("link", &second)).unwrap();
    dt_file::save(&1_u8, &second).unwrap();
    assert!(link.is_symlink() && second.is_symlink() && load::<u8>(&file).unwrap() == 1);

    // Only root can give a file away.
    let _ = chown(&file, Some(1234), Some(5678));
    let owner = || file.metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let before = owner();
    dt_file::save(&2_u8, &link).unwrap();
    assert_eq!(owner(), before);
}

#[test]
#[cfg(unix)]
fn saving_refuses_what_is_no_writable_regular_file() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, socket, circle] = ["file", "socket", "circle"].map(|name| folder.path().join(name));
    dt_file::save(&1_u8, &file).unwrap();
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o444)).unwrap();
    assert!(failure(dt_file::save(&2_u8, &file)).ends_with("file: the file is read-only"));
    assert_eq!(load::<u8>(&file).unwrap(), 1);

    std::os::unix::net::UnixDatagram::bind(&socket).unwrap();
    symlink("circle", &circle).unwrap();
    for path in [&socket, folder.path()] {
        assert!(failure(dt_file::save(&2_u8, path)).contains("not a regular file"));
    }
    assert_eq!(kind(dt_file::save(&2_u8, &circle)), ErrorKind::Io);
    assert!(circle.is_symlink() && !socket.is_file() && std::fs::read_dir(&folder).unwrap().count() == 3);
}

#[test]
fn the_new_file_is_named_after_the_old() {
    let folder = tempfile::tempdir().unwrap();
    let new = dt_file::Replacement::begin(&folder.path().join("state.dt")).unwrap();
    let name = new.path().file_name().unwrap().to_str().unwrap();
    assert!(name.starts_with("state.dt.") && name.ends_with(".tmp"), "{name}");

    let longest = folder.path().join("é".repeat(127));
    dt_file::save(&1_u8, &longest).unwrap();
    assert_eq!(load::<u8>(&longest).unwrap(), 1);
}

#[test]
fn a_file_that_is_open_is_replaced_and_still_reads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.dt");
    dt_file::save(&1_u8, &path).unwrap();
    let old = dt_file::open(&path).unwrap();
    dt_file::save(&2_u8, &path).unwrap();
    assert_eq!((old.read::<u8>().unwrap(), load::<u8>(&path).unwrap()), (1, 2));
}

/// The ACL of a file that user 1234 may read, and its group may not, as Linux stores it.
#[cfg(target_os = "linux")]
fn shared_with_one_user() -> Vec<u8> {
    let entries =
        [(1_u16, 6_u16, u32::MAX), (2, 4, 1234), (4, 0, u32::MAX), (16, 4, u32::MAX), (32, 0, u32::MAX)];
    crate::common::config(dt_core::ByteOrder::Little).pack(&(2_u32, entries)).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn saving_keeps_the_acl_and_the_attributes() {
    const ACL: &str = "system.posix_acl_access";
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let [shared, private] = ["shared", "private"].map(|name| folder.path().join(name));
    dt_file::save(&1_u8, &shared).and_then(|()| dt_file::save(&1_u8, &private)).unwrap();
    xattr::set(&shared, ACL, &shared_with_one_user()).unwrap();
    xattr::set(&shared, "user.run", b"argon").unwrap();
    dt_file::save(&2_u8, &shared).unwrap();
    assert_eq!(xattr::get(&shared, ACL).unwrap(), Some(shared_with_one_user()));
    assert_eq!(xattr::get(&shared, "user.run").unwrap().unwrap(), b"argon");

    xattr::set(folder.path(), "system.posix_acl_default", &shared_with_one_user()).unwrap();
    dt_file::save(&2_u8, &private).unwrap();
    assert_eq!(xattr::get(&private, ACL).unwrap(), None);
}
