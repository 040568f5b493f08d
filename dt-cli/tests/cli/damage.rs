//! `check`, and the exit codes for files that are damaged or missing.

use crate::*;

#[test]
fn check_names_the_damaged_field_and_the_rest_still_reads() {
    let folder = Folder::new();
    assert_eq!(folder.dt(&["check", "state.dt"], 0), "state.dt: whole\n");
    let mut bytes = std::fs::read(folder.path("state.dt")).unwrap();
    bytes[150_000] ^= 1;
    std::fs::write(folder.path("bad.dt"), &bytes).unwrap();
    std::fs::write(folder.path("cut.dt"), &bytes[..1000]).unwrap();
    let text = folder.dt(&["check", "bad.dt", "cut.dt", "state.dt"], 1);
    assert_has(&text, &["bad.dt: State.particles[", "cut.dt: ", "state.dt: whole"]);
    assert_has(&folder.dt(&["show", "bad.dt"], 1), &["the file is damaged", "2 Dust, 1 Rock"]);
    assert_eq!(folder.dt(&["get", "bad.dt", "grains[1].age"], 0), "7\n");
    assert_has(&folder.dt(&["get", "bad.dt", "particles"], 1), &["the file is damaged"]);
    assert_has(&folder.dt(&["diff", "state.dt", "bad.dt"], 1), &["bad.dt: State.particles["]);
    assert_has(&folder.dt(&["export", "bad.dt", "-o", "bad.npz"], 1), &["the file is damaged"]);
    assert!(!folder.path("bad.npz").exists());
    assert_has(&folder.dt(&["check", "missing.dt"], 2), &["missing.dt: No such file"]);
}

#[test]
fn check_goes_through_all_files() {
    let folder = Folder::new();
    std::fs::write(folder.path("empty.dt"), []).unwrap();
    std::fs::create_dir(folder.path("folder")).unwrap();
    let text = folder.dt(&["check", "missing.dt", "folder", "empty.dt", "gone.dt", "state.dt"], 2);
    assert_has(&text, &["missing.dt: ", "folder: ", "empty.dt: ", "gone.dt: ", "state.dt: whole"]);
}

#[test]
fn a_file_that_is_cut_short_gives_1_in_every_command() {
    let folder = Folder::new();
    folder.save("whole.dt", &(7_u8, nalgebra::Matrix2::new(1_u8, 2, 3, 4)));
    let bytes = std::fs::read(folder.path("whole.dt")).unwrap();
    let index = bytes.windows(8).position(|it| it == dt_core::transport::FrameHead::INDEX_MAGIC).unwrap();
    for len in [0, 3, 20, index - 6, index - 1, index + 1, index + 20, index + 45, bytes.len() - 1] {
        std::fs::write(folder.path("cut.dt"), &bytes[..len]).unwrap();
        for command in [
            &["check", "cut.dt"][..],
            &["show", "cut.dt"],
            &["get", "cut.dt"],
            &["export", "cut.dt", "-o", "cut.npz"],
            &["diff", "cut.dt", "whole.dt"],
            &["diff", "whole.dt", "cut.dt"],
        ] {
            assert_has(&folder.dt(command, 1), &["cut.dt: "]);
        }
    }
    assert!(folder.dt(&["get", "cut.dt", "0"], 1).starts_with("7\n"));
}

#[test]
fn a_limit_is_no_damage() {
    assert_has(&Folder::new().dt(&["check", "state.dt", "--max-depth", "0"], 2), &["deeper than the limit"]);
}
