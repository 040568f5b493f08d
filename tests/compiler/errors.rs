//! Each mistake gives one compile error, at the user's field.
#![cfg(target_arch = "x86_64")]

/// The last line of a case that the compiler reports at each place that uses the field.
const REPEATS: &str = "// This error repeats.";

#[test]
fn mistakes() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
    for file in std::fs::read_dir("ui").unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "stderr") {
            let errors = std::fs::read_to_string(&file)
                .unwrap()
                .lines()
                .filter(|line| line.starts_with("error"))
                .count();
            let may_repeat = std::fs::read_to_string(file.with_extension("rs")).unwrap().contains(REPEATS);
            assert!(errors == 1 || may_repeat, "{}", file.display());
        }
    }
}
