//! Each mistake gives one compile error, at the user's field.
#![cfg(target_arch = "x86_64")]

#[test]
fn mistakes() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
    for file in std::fs::read_dir("tests/ui").unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "stderr") {
            let errors = std::fs::read_to_string(&file)
                .unwrap()
                .lines()
                .filter(|line| line.starts_with("error"))
                .count();
            // The compiler reports these at each place that uses the field.
            let may_repeat =
                ["mirror_field", "without_trait"].iter().any(|name| file.to_string_lossy().contains(name));
            assert!(errors == 1 || may_repeat, "{}", file.display());
        }
    }
}
