//! Files of several frames.

use crate::*;

#[test]
fn each_command_reads_each_frame() {
    let folder = Folder::new();
    let stream = |steps: &[u8]| {
        let mut bytes = Vec::new();
        steps.iter().for_each(|&step| dt_core::write_frame(&(step, vec![step; 2]), &mut bytes).unwrap());
        bytes
    };
    std::fs::write(folder.path("a.dt"), stream(&[1, 2, 3])).unwrap();
    std::fs::write(folder.path("b.dt"), stream(&[1, 5])).unwrap();
    assert_eq!(folder.dt(&["get", "a.dt", "1"], 0), "[1,1]\n[2,2]\n[3,3]\n");
    assert_eq!(folder.dt(&["get", "a.dt", "0", "--frame", "1"], 0), "2\n");
    assert_has(&folder.dt(&["get", "a.dt", "--frame", "3"], 2), &["there is no frame 3, since it has 3"]);
    assert_has(&folder.dt(&["show", "a.dt"], 0), &["a.dt, frame 0: ", "a.dt, frame 2: "]);
    assert_has(&folder.dt(&["diff", "a.dt", "b.dt"], 1), &["frames: 3 against 2", "frame 1: 0: 2 against 5"]);
    assert_has(&folder.dt(&["export", "a.dt", "1", "-o", "a.npy"], 2), &["this has 3 frames"]);
    let arrays: Vec<_> = folder.arrays("b.dt").into_iter().map(|(name, _, data)| (name, data)).collect();
    assert_eq!(
        arrays,
        [("0.0", vec![1]), ("0.1", vec![1, 1]), ("1.0", vec![5]), ("1.1", vec![5, 5])]
            .map(|(name, data)| (name.to_string(), data))
    );

    let whole = stream(&[1, 2, 3]);
    std::fs::write(folder.path("cut.dt"), &whole[..whole.len() - 5]).unwrap();
    assert_has(&folder.dt(&["check", "cut.dt"], 1), &["frame 1: whole", "frame 2: ", "truncated"]);
}
