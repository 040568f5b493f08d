//! `show`, `get` and `diff`.

use crate::*;
use dt_core::{ByteOrder, Config, F128};
use std::process::Stdio;

#[test]
fn show_gives_the_type_and_each_array_s_range_and_mean() {
    let folder = Folder::new();
    let plain = std::fs::File::create(folder.path("plain.dt")).unwrap();
    dt_core::Config::new().byte_order(ByteOrder::Little).write_frame(&state(), plain).unwrap();
    for (name, kind) in [("state.dt", "big-endian, indexed"), ("plain.dt", "little-endian, no index")] {
        let wanted = [
            kind,
            "struct State {",
            "step u64 8 B 18446744073709551615\n",
            "title text 7 B \"größe\"\n",
            "heat f64 2 x 3 48 B -4.0 to 8.0, mean 1.5, and 1 NaN\n",
            "particles.id u64 20000 156.25 KiB 0 to 19999, mean 9999.5\n",
            "particles.position f32 20000 x 2 156.25 KiB -1.5 to 19999.0, mean 4999.0\n",
            "particles.is_free bool 20000 19.53 KiB 5000 true\n",
            "grains.name.values text 4 4 B\n",
            "grains.points.offsets 4 lengths 0 to 2, mean 1.0\n",
            "grains.points.values i16 3 x 2 12 B -6 to 5, mean 1.5\n",
            "grains.kind.tag enum 3 2 Dust, 1 Rock\n",
        ];
        assert_has(&folder.dt(&["show", name], 0), &wanted);
    }
    assert_has(&folder.dt(&["show", "state.dt", "heat[1]"], 0), &["values f64 3 24 B -4.0 to 8.0"]);
    folder.save("large.dt", &vec![f64::MAX, f64::MAX / 2.0]);
    assert_has(&folder.dt(&["show", "large.dt"], 0), &["mean 1.34827e308"]);
}

#[test]
fn get_keeps_every_value() {
    let folder = Folder::new();
    for (path, json) in [
        ("step", "18446744073709551615"),
        (" heat [0, 1..] ", r#"{"shape":[2],"data":[2.0,"NaN"]}"#),
        ("particles[19999]", r#"{"id":19999,"position":[19999.0,-1.5],"is_free":false}"#),
        ("grains[0]", r#"{"name":"a","points":[[1,2],[3,4]],"kind":{"Rock":{"mass":2.5}},"age":null}"#),
        ("grains[1:2]", r#"[{"name":"éb","points":[],"kind":"Dust","age":7}]"#),
    ] {
        assert_eq!(folder.dt(&["get", "state.dt", path], 0).trim_end(), json);
    }
    let third = F128::from_bits(0x3ffd_5555_5555_5555_5555_5555_5555_5555);
    let floats = (0.1_f32, [f32::INFINITY, -f32::INFINITY], F128::from(0.5), third);
    folder.save("odd.dt", &(i128::MIN, floats, [None, Some(None), Some(Some('é'))]));
    let json = r#"[-170141183460469231731687303715884105728,[0.1,["Infinity","-Infinity"],0.5,"0x1.5555555555555555555555555555p-2"],[null,{"Some":[null]},{"Some":["é"]}]]"#;
    assert_eq!(folder.dt(&["get", "odd.dt"], 0).trim_end(), json);
    folder.save("minus.dt", &F128::from_bits(third.to_bits() | 1 << 127));
    assert_has(&folder.dt(&["get", "minus.dt"], 0), &["\"-0x1.555"]);
    assert_has(&folder.dt(&["get", "state.dt", "stop"], 2), &["no field `stop`", "`step`, `title`"]);
}

#[test]
fn numbers_and_characters_that_straddle_chunks_come_whole() {
    let folder = Folder::new();
    let value = (1_u8, (0..40_000).collect::<Vec<u32>>(), "é€𝄞".repeat(30_000));
    folder.save("long.dt", &value);
    assert!(folder.dt(&["get", "long.dt"], 0).trim_end() == serde_json::to_string(&value).unwrap());
}

#[test]
fn diff_finds_each_difference_beyond_the_tolerance() {
    let folder = Folder::new();
    dt_file::save_with(&Config::new().byte_order(ByteOrder::Little), &state(), folder.path("same.dt"))
        .unwrap();
    assert_eq!(folder.dt(&["diff", "state.dt", "same.dt"], 0), "");

    let mut other = state();
    other.step -= 1;
    other.heat[[1, 2]] = 8.5;
    other.particles[19_000].position[1] = -1.75;
    other.grains[0].kind = Kind::Dust;
    other.grains[1].name.push('!');
    other.grains[2].points.clear();
    folder.save("other.dt", &other);
    let all = [
        "step: 18446744073709551615 against 18446744073709551614\n",
        "heat[1, 2]: 8.0 against 8.5\n",
        "particles[19000].position[1]: -1.5 against -1.75\n",
        "grains[0].kind: Rock against Dust\n",
        "grains[1].name: \"éb\" against \"éb!\"\n",
        "grains[2].points: 1 elements against 0\n",
    ];
    let diff =
        |options: &[&str], code| folder.dt(&[&["diff", "state.dt", "other.dt"], options].concat(), code);
    assert_eq!(diff(&[], 1), all.concat());
    assert_eq!(diff(&["-t", "0.25"], 1), [&all[..2], &all[3..]].concat().concat());
    assert_eq!(diff(&["--relative=6e-2"], 1), [&all[..1], &all[2..]].concat().concat());
    assert_eq!(diff(&["heat", "--tolerance", "0.5"], 0), "");
    assert_eq!(diff(&["-n", "1"], 1), all[0].to_owned() + "and more; --max-differences shows them\n");
    for tolerance in ["-1", "0,5", "NaN"] {
        assert_has(&diff(&["-t", tolerance], 2), &["such as 0.01"]);
    }
}

#[test]
fn diff_pairs_by_name_and_compares_by_value() {
    #[derive(Datatype)]
    struct Old(Vec<Before>, Vec<u64>, Vec<u32>, f64);
    #[derive(Datatype)]
    struct New(Vec<After>, Vec<f64>, Vec<f32>, f64, u8);
    #[derive(Datatype, Clone)]
    enum Before {
        On,
        Off,
    }
    #[derive(Datatype, Clone)]
    enum After {
        Off,
        On,
    }
    let folder = Folder::new();
    let ones = vec![1.0_f32.to_bits(); 40];
    folder.save(
        "old.dt",
        &Old([vec![Before::On; 39], vec![Before::Off]].concat(), vec![3, (1 << 53) + 1], ones, f64::INFINITY),
    );
    folder.save(
        "new.dt",
        &New(
            [vec![After::Off; 39], vec![After::On]].concat(),
            vec![3.0, 2_f64.powi(53)],
            vec![1.0; 40],
            1.0,
            0,
        ),
    );
    let text = folder.dt(&["diff", "old.dt", "new.dt", "-n", "100"], 1);
    let wanted = [
        "0[0]: On against Off",
        "1[1]: 9007199254740993 against",
        "2[39]: 1065353216 against 1.0",
        "4: only in the second",
    ];
    assert_has(&text, &wanted);
    assert_eq!(text.lines().count(), 40 + 1 + 40 + 2);
    assert_eq!(folder.dt(&["diff", "old.dt", "new.dt", "3", "-r", "1"], 1), "3: inf against 1.0\n");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::new();
    folder.save("other.dt", &0_u8);
    for (args, code) in
        [(&["get", "state.dt"][..], 0), (&["show", "state.dt"], 0), (&["diff", "state.dt", "other.dt"], 1)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(code), &[][..]));
    }
}

#[test]
fn it_has_the_usual_help() {
    let folder = Folder::new();
    assert_has(&folder.dt(&["--help"], 0), &["show", "export", "exit code"]);
    assert_has(&folder.dt(&["--version"], 0), &[env!("CARGO_PKG_VERSION")]);
    assert_has(&folder.dt(&["shwo"], 2), &["show"]);
}

#[test]
fn files_with_no_index_read_as_far_as_they_tell() {
    let golden = |name: &str| format!("{}/../tests/data/v1/{name}", env!("CARGO_MANIFEST_DIR"));
    let folder = Folder::new();
    assert_has(
        &folder.dt(&["get", &golden("frame")], 0),
        &[r#"{"size":[2,1],"cells":[1.5,-2.0],"name":"né","#],
    );
    assert_eq!(folder.dt(&["diff", &golden("frame"), &golden("frame-little")], 0), "");
    assert_has(&folder.dt(&["get", &golden("frame-of-view")], 2), &["holds a view and has no index"]);
}

#[test]
fn diff_compares_integers_by_value_and_never_with_a_bool() {
    let folder = Folder::new();
    folder.save("old.dt", &(5_u8, u64::MAX, true, 'a', i64::MAX, vec![1_u8]));
    folder.save("new.dt", &(5_i64, -1_i64, 1_u8, 'b', i64::MAX as f64, String::from("x")));
    let wanted = [
        "1: 18446744073709551615 against -1\n",
        "2: true against 1\n",
        "3: 'a' against 'b'\n",
        "4: 9223372036854775807 against ",
        "5: a list against a text\n",
    ];
    let text = folder.dt(&["diff", "old.dt", "new.dt"], 1);
    assert_has(&text, &wanted);
    assert_eq!(text.lines().count(), wanted.len(), "{text}");
}

#[test]
fn show_gives_the_range_of_characters_and_of_nothing_but_nan() {
    let folder = Folder::new();
    folder.save("odd.dt", &(vec!['m', 'z', 'b'], vec![f32::NAN; 2]));
    assert_has(&folder.dt(&["show", "odd.dt"], 0), &["'b' to 'z'\n", "8 B NaN\n"]);
}

#[test]
fn show_tells_integers_apart_that_no_float_does() {
    let folder = Folder::new();
    folder.save("ids.dt", &(vec![u64::MAX - 1, u64::MAX, u64::MAX - 2], vec![i64::MIN + 1, i64::MIN]));
    let wanted =
        ["18446744073709551613 to 18446744073709551615", "-9223372036854775808 to -9223372036854775807"];
    assert_has(&folder.dt(&["show", "ids.dt"], 0), &wanted);
}

#[test]
fn diff_places_a_change_in_a_long_text_and_in_long_lists_of_other_arrays() {
    let folder = Folder::new();
    folder.save("old.dt", &("a".repeat(100) + "b", vec![[0_u8; 2]; 5000]));
    folder.save("new.dt", &("a".repeat(100) + "c", vec![[0_u8; 3]; 5000]));
    let text = folder.dt(&["diff", "old.dt", "new.dt"], 1);
    assert_has(&text, &["ac\", from character 80\n", "1[0]: 2 elements against 3\n"]);
}
