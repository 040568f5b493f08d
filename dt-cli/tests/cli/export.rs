//! `export`.

use crate::*;
use dt_core::{ByteOrder, Config};

#[test]
fn an_array_has_its_shape_and_native_bytes() {
    let folder = Folder::new();
    folder.dt(&["export", "state.dt", "heat[.., ..2]", "-o", "heat.NPY"], 0);
    let bytes = std::fs::read(folder.path("heat.NPY")).unwrap();
    let (header, data) = bytes.split_at(bytes.len() - 32);
    assert_has(
        &String::from_utf8_lossy(header),
        &["NUMPY", ["'<f8'", "'>f8'"][usize::from(ByteOrder::NATIVE == ByteOrder::Big)], "False", "(2, 2, )"],
    );
    assert_eq!(data, [1.0, 2.0, -4.0, 0.5].map(f64::to_ne_bytes).as_flattened());
}

#[test]
fn what_does_not_fit_the_format_is_refused() {
    let folder = Folder::new();
    let text = folder.dt(&["export", "state.dt", "grains[0]", "-o", "grain.npy"], 2);
    assert_has(&text, &["has 5 (name, points, kind.tag, kind.Rock.mass, age.tag); write a .npz"]);
    assert_has(&folder.dt(&["export", "state.dt", "-o", "state.csv"], 2), &["must end in .npy or .npz"]);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[derive(Datatype, Clone, Copy)]
struct Complex {
    re: f32,
    im: f32,
}

#[derive(Datatype)]
struct Odd {
    waves: Vec<Complex>,
    block: [[u8; 3]; 2],
    point: (char, i128, ()),
    rows: Vec<Vec<Vec<u16>>>,
    matrix: nalgebra::DMatrix<i32>,
    nothing: String,
    größe: Vec<(u8, Box<[u8; 1_100_000]>)>,
}

/// Saves a frame of a list of one record, which has so many fields.
fn save_wide(folder: &Folder, name: &str, fields: usize) {
    save_record(folder, name, (0..fields).map(|nth| format!("field_{nth}")), 0);
}

/// The same with these fields, each a byte in so many arrays of one.
fn save_record(folder: &Folder, name: &str, fields: impl Iterator<Item = String>, arrays: usize) {
    use dt_core::definition::{Length, Member, Node};
    let members: Vec<_> = fields.map(|field| Member::new(field, "", 2)).collect();
    let payload = [&1_u64.to_be_bytes()[..], &vec![5; members.len()]].concat();
    let mut nodes = vec![Node::Buffer(Length::Counted, 1), Node::Struct(members)];
    nodes.extend((0..arrays).map(|nth| Node::Array(1, 3 + nth)));
    nodes.push(Node::Scalar(dt_core::type_map::Scalar::U8));
    let definition = dt_core::Definition::from_nodes("Wide", &nodes).unwrap();
    let head = dt_core::transport::FrameHead::new(&Config::new(), definition, payload.len() as u64)
        .to_bytes()
        .unwrap();
    std::fs::write(
        folder.path(name),
        [&head[..], &payload, &crc32fast::hash(&payload).to_be_bytes()].concat(),
    )
    .unwrap();
}

#[test]
#[ignore = "needs numpy"]
fn numpy_reads_what_is_exported() {
    let odd = Odd {
        waves: vec![Complex { re: 1.0, im: -2.0 }],
        block: [[1, 2, 3], [4, 5, 6]],
        point: ('é', -2, ()),
        rows: vec![vec![vec![1, 2], vec![]], vec![], vec![vec![3]]],
        matrix: nalgebra::DMatrix::from_row_slice(2, 3, &[1, 2, 3, 4, 5, 6]),
        nothing: String::new(),
        größe: vec![(1, vec![9; 1_100_000].try_into().unwrap())],
    };
    for order in [ByteOrder::Big, ByteOrder::Little] {
        let (folder, config) = (Folder::new(), Config::new().byte_order(order));
        dt_file::save_with(&config, &state(), folder.path("state.dt")).unwrap();
        dt_file::save_with(&config, &odd, folder.path("odd.dt")).unwrap();
        folder.dt(&["export", "state.dt", "-o", "state.npz"], 0);
        folder.dt(&["export", "state.dt", "particles[3]", "-o", "particle.npy"], 0);
        folder.dt(&["export", "odd.dt", "-o", "odd.npz"], 0);
        save_wide(&folder, "wide.dt", 450);
        save_wide(&folder, "narrow.dt", 300);
        folder.save("deep.dt", &ndarray::ArrayD::from_elem(vec![1; 64], 7_u8));
        for name in ["wide", "narrow", "deep"] {
            folder.dt(&["export", &format!("{name}.dt"), "-o", &format!("{name}.npz")], 0);
        }
        folder.dt(&["export", "wide.dt", "-o", "wide.npy"], 2);
        folder.python("exported.py");
    }
}

#[test]
fn the_input_is_never_the_output() {
    let folder = Folder::new();
    folder.save("x.npz", &vec![1_u8, 2]);
    let before = std::fs::read(folder.path("x.npz")).unwrap();
    std::fs::create_dir(folder.path("inner")).unwrap();
    std::fs::hard_link(folder.path("x.npz"), folder.path("hard.npy")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("x.npz", folder.path("soft.npz")).unwrap();
    let names = ["x.npz", "inner/../x.npz", "hard.npy", "soft.npz"];
    for name in names.into_iter().filter(|name| folder.path(name).exists()) {
        assert_has(&folder.dt(&["export", "x.npz", "-o", name], 2), &["the output is the input"]);
        assert_has(&folder.dt(&["export", name, "-o", "x.npz"], 2), &["the output is the input"]);
        assert_eq!(std::fs::read(folder.path(name)).unwrap(), before);
    }
    std::fs::write(folder.path("copy.npz"), before).unwrap();
    folder.dt(&["export", "x.npz", "-o", "copy.npz"], 0);
}

#[track_caller]
fn assert_all_differ<T: dt_core::Pack>(values: &[T]) {
    let folder = Folder::new();
    let mut seen = std::collections::HashSet::new();
    for (index, value) in values.iter().enumerate() {
        folder.save("one.dt", value);
        assert!(seen.insert(folder.arrays("one.dt")), "value {index} exports as an earlier one");
    }
}

#[test]
fn different_values_export_differently() {
    #[derive(Datatype)]
    struct Tagged {
        tag: Option<u8>,
    }
    assert_all_differ(&[None, Some(Kind::Dust), Some(Kind::Rock { mass: 0.0 })]);
    assert_all_differ(&[None, Some(None), Some(Some(None)), Some(Some(Some(0_u8)))]);
    assert_all_differ(&[None, Some(Ok(())), Some(Err(0_u8))]);
    assert_all_differ(&[None, Some(Tagged { tag: None }), Some(Tagged { tag: Some(0) })]);
    assert_all_differ(&[vec![None], vec![Some(None)], vec![Some(Some(Kind::Dust))]]);
    assert_all_differ(&["", "\0", "\0\0"].map(String::from));
}

#[test]
fn an_option_has_a_tag_of_its_own_only_where_its_content_has_one() {
    let folder = Folder::new();
    folder.save("some.dt", &(Some(Kind::Dust), Some(None::<u8>), Some(5_u8), Some(vec![Kind::Dust])));
    let arrays = folder.arrays("some.dt");
    let found: Vec<_> = arrays.iter().map(|(name, _, data)| (&**name, data.iter().max().copied())).collect();
    let wanted = [
        ("0.tag", Some(1)),
        ("0.values.tag", Some(0)),
        ("1.tag", Some(1)),
        ("1.values.tag", Some(0)),
        ("2", Some(5)),
        ("3.tag", Some(1)),
        ("3.values.tag", Some(0)),
        ("3.values.Rock.mass", None),
    ];
    assert_eq!(found, wanted);
    assert_has(&folder.dt(&["export", "state.dt", "note", "-o", "note.npy"], 2), &["it is None"]);
}

#[test]
fn no_header_is_longer_or_deeper_than_numpy_takes() {
    let folder = Folder::new();
    save_record(&folder, "wide.dt", (0..300).map(|nth| format!("f{nth}")), 8);
    let arrays = folder.arrays("wide.dt");
    assert!(arrays.len() == 300 && arrays.iter().all(|(_, header, _)| header.len() < 10_000));
    for (rank, count) in [(31, 1), (32, 2)] {
        folder.save("deep.dt", &ndarray::ArrayD::from_elem(vec![1; rank], [7_u8]));
        assert_eq!(folder.arrays("deep.dt").len(), count);
    }
}

#[test]
fn long_names_stay_apart() {
    let folder = Folder::new();
    save_record(&folder, "long.dt", ('a'..='z').map(|last| format!("{}{last}", "x".repeat(999))), 0);
    let names: std::collections::HashSet<_> =
        folder.arrays("long.dt").into_iter().map(|array| array.0).collect();
    assert_eq!(names.len(), 26);
}

#[test]
#[cfg(unix)]
fn a_group_that_cannot_be_kept_gets_what_others_had() {
    use std::os::unix::fs::{PermissionsExt, chown};
    use std::os::unix::process::CommandExt;
    let folder = Folder::new();
    let output = folder.path("heat.npy");
    std::fs::write(&output, "").unwrap();
    std::fs::set_permissions(&output, std::fs::Permissions::from_mode(0o664)).unwrap();
    // The other user may not reach the folder that it was built in. With `fs::copy`, another test's child could
    // inherit the open copy, which then could not be run.
    assert!(
        Command::new("cp").arg(env!("CARGO_BIN_EXE_dt")).arg(folder.path("dt")).status().unwrap().success()
    );
    let mut command = Command::new(folder.path("dt"));
    // Only root can give a file away. Any other user keeps the group.
    let is_root = ["", "state.dt", "heat.npy"]
        .iter()
        .all(|name| chown(folder.path(name), Some(1234), Some(5678)).is_ok());
    if is_root {
        command.uid(1234).gid(1234);
    }
    command.args(["export", "state.dt", "heat", "-o", "heat.npy"]).current_dir(folder.path(""));
    assert!(command.status().unwrap().success());
    assert_eq!(output.metadata().unwrap().permissions().mode() & 0o777, if is_root { 0o644 } else { 0o664 });
}
