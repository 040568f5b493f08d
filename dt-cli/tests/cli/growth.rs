//! How many bytes a command reads, as Linux counts them.

use crate::*;

/// Asserts that a command succeeds, and reads at most so many times the size of `big.dt`.
#[track_caller]
fn assert_reads(folder: &Folder, args: &[&str], times: u64) {
    // A process is charged with what its ended children have read.
    let script = r#""$@" > /dev/null && cat /proc/$$/io"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, "sh", env!("CARGO_BIN_EXE_dt")]).args(args).current_dir(folder.path(""));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let counts = String::from_utf8(output.stdout).unwrap();
    let read: u64 = counts.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap();
    let size = std::fs::metadata(folder.path("big.dt")).unwrap().len();
    assert!(size / 2 < read && read <= times * size, "{args:?} read {read} bytes of {size}");
}

type Four<T> = (T, T, T, T);

fn four<T: Clone>(value: T) -> Four<T> {
    (value.clone(), value.clone(), value.clone(), value)
}

#[derive(Datatype, Clone)]
struct Wide {
    texts: Four<Four<String>>,
    lists: Four<Four<Vec<u32>>>,
    options: Four<Four<Option<u64>>>,
}

fn wide(len: usize) -> Wide {
    Wide { texts: four(four("a".repeat(len))), lists: four(four(vec![7; len])), options: four(four(Some(1))) }
}

#[test]
fn many_fields_take_few_passes() {
    let folder = Folder::new();
    for (count, len, path) in [(1000, 20, ""), (2, 15_000, ""), (1, 30_000, "[0]")] {
        let value = vec![wide(len); count];
        folder.save("big.dt", &value);
        assert_reads(&folder, &["show", "big.dt", path], 4);
        assert_reads(&folder, &["export", "big.dt", path, "-o", "big.npz"], 4);
        // With no index, each level of large values is walked to find where they end.
        dt_core::write_frame(&value, std::fs::File::create(folder.path("big.dt")).unwrap()).unwrap();
        assert_reads(&folder, &["show", "big.dt", path], 7);
        assert_reads(&folder, &["export", "big.dt", path, "-o", "big.npz"], 7);
    }
}

#[test]
fn columns_that_memory_does_not_hold_come_whole() {
    let folder = Folder::new();
    let rows: Vec<_> = (0..200_u8).map(|row| (row, vec![row; 100_000], vec![!row; row.into()])).collect();
    folder.save("big.dt", &rows);
    assert_reads(&folder, &["export", "big.dt", "-o", "big.npz"], 3);
    let arrays = folder.arrays("big.dt");
    assert_eq!(arrays[0].2, Vec::from_iter(0..200));
    assert!(arrays[2].2.iter().eq(rows.iter().flat_map(|row| &row.1)));
    assert!(arrays[4].2.iter().eq(rows.iter().flat_map(|row| &row.2)));
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 4);
}

#[test]
fn maps_in_another_order_take_few_passes() {
    let folder = Folder::new();
    let entries = |shift: f64| (0..40_000_u64).map(move |key| (key, [key as f64 + shift; 4]));
    folder.save("big.dt", &entries(0.0).collect::<std::collections::BTreeMap<_, _>>());
    for (shift, times) in [(0.0, 3), (0.25, 14)] {
        let mut shuffled: Vec<_> = entries(shift).collect();
        shuffled.sort_by_key(|(key, _)| key * 7919 % 40_000);
        folder.save("other.dt", &shuffled);
        assert_reads(&folder, &["diff", "big.dt", "other.dt", "-t", "0.5"], times);
    }
}
