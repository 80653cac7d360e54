//! The environment variables. Each test runs this program again, with its variable set, to expand
//! two models.

use std::process::Command;

#[test]
fn expands_two_models() {
    for name in ["first", "second"] {
        let item = format!("fn {name}(x: &[f64]) -> f64 {{ x.iter().map(|x| x.sin()).sum() }}");
        let text = rolldiff_compiler::model(
            "gradient".parse().unwrap(),
            item.parse().unwrap(),
            rolldiff_compiler::Build::current(64),
        )
        .to_string();
        assert!(text.contains("gradient_into") && !text.contains("compile_error"), "{text}");
    }
}

fn printed_with(variable: &str, value: &str) -> String {
    let mut program = Command::new(std::env::current_exe().unwrap());
    let output = program
        .args(["--exact", "expands_two_models", "--nocapture"])
        .env(variable, value)
        .output()
        .unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn reports_are_printed_for_the_models_named() {
    for (value, expected) in
        [("1", [true, true]), ("other, second", [false, true]), ("0", [false, false])]
    {
        let printed = printed_with("ROLLDIFF_EXPLAIN", value);
        assert_eq!(
            ["model first\n", "model second\n"].map(|title| printed.contains(title)),
            expected,
            "{printed}"
        );
        assert_eq!(printed.contains("stages: source "), expected[1], "{printed}");
    }
}

#[test]
fn generated_code_is_written_to_a_folder() {
    let folder = format!("{}/dump", env!("CARGO_TARGET_TMPDIR"));
    let _ = std::fs::remove_dir_all(&folder);
    printed_with("ROLLDIFF_DUMP", &folder);
    let files: Vec<_> =
        std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 2);
    let has_rustfmt = Command::new("rustfmt")
        .arg("--version")
        .output()
        .is_ok_and(|output| output.status.success());
    for text in files.iter().map(|file| std::fs::read_to_string(file).unwrap()) {
        assert!(
            text.contains("fn gradient_into") && (text.lines().count() > 50 || !has_rustfmt),
            "{text}"
        );
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_a_compile_error() {
    let printed =
        printed_with("ROLLDIFF_DUMP", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml/dump"));
    assert!(printed.contains("set ROLLDIFF_DUMP to another folder"), "{printed}");
}
