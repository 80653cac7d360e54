//! Whole crates, written to disk as people have them and built by rustc.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

struct Project(PathBuf);

impl Project {
    fn new(name: &str, files: &[(&str, &str)]) -> Self {
        let project = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        let _ = fs::remove_dir_all(&project.0);
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// What the program prints, or else rustc's errors.
    fn run(&self, options: &[&str]) -> Result<String, String> {
        let libraries = std::env::current_exe().unwrap().parent().unwrap().to_owned();
        let mut rustc = Command::new("rustc");
        rustc.current_dir(&self.0).args(["main.rs", "-oprogram", "-Awarnings"]).args(options);
        rustc.arg(format!("-Ldependency={}", libraries.display()));
        for name in ["rolldiff", "rolldiff_test_library"] {
            let is_it =
                |file: &str| file.starts_with(&format!("lib{name}-")) && file.ends_with(".rlib");
            let builds = fs::read_dir(&libraries)
                .unwrap()
                .flatten()
                .filter(|file| is_it(&file.file_name().to_string_lossy()));
            let newest = builds.max_by_key(|file| file.metadata().unwrap().modified().unwrap());
            // A copy has no record of its sources beside it.
            let copy = self.0.join(format!("lib{name}.rlib"));
            fs::copy(newest.unwrap().path(), &copy).unwrap();
            rustc.arg(format!("--extern={name}={}", copy.display()));
        }
        let built = rustc.output().unwrap();
        let output = if built.status.success() {
            Command::new(self.0.join("program")).output().unwrap()
        } else {
            built
        };
        let [printed, errors] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        if output.status.success() { Ok(printed) } else { Err(errors) }
    }
}

const NEWEST: &str = "--edition=2024";
const MAIN: &str = "mod law;
#[rolldiff::model(gradient)]
fn cost(x: f64) -> f64 {
    law::rate(x)
}
fn main() { print!(\"{}\", cost::gradient(3.0)); }
";
const SQUARE: &str = "pub fn rate(x: f64) -> f64 {\n    x * x\n}\n";

#[test]
fn each_message_s_advice_works() {
    let lines = include_str!("ui/reach.rs").lines().filter(|line| !line.ends_with("//-"));
    let advised: String = lines.map(|line| line.replace("//+ ", "") + "\n").collect();
    assert_eq!(Project::new("advice", &[("main.rs", &advised)]).run(&[NEWEST]), Ok(String::new()));
}

#[test]
fn line_ends_marks_shebangs_and_odd_paths() {
    let windows =
        |text: &str| format!("\u{feff}#!/usr/bin/env cargo 'script\n{text}").replace('\n', "\r\n");
    let law = "/* /* fn rate( */ \" */ const _: (&str, char) = (r#\"}\n\"\"#, '{');\n".to_owned()
        + SQUARE;
    let project = Project::new(
        "a folder, папка",
        &[("main.rs", &windows(MAIN)), ("law/mod.rs", &windows(&law))],
    );
    assert_eq!(project.run(&[NEWEST]).unwrap(), "6");
}

#[test]
#[cfg(unix)]
fn symbolic_links() {
    let project = Project::new(
        "links",
        &[("real/main.rs", MAIN), ("real/law.rs", "fn broken("), ("other.rs", SQUARE)],
    );
    for (target, link) in [("real/main.rs", "main.rs"), ("other.rs", "law.rs")] {
        std::os::unix::fs::symlink(target, project.0.join(link)).unwrap();
    }
    assert_eq!(project.run(&[NEWEST]).unwrap(), "6");
}

#[test]
fn the_edition_of_2015_starts_its_imports_at_the_root() {
    let law = "use scales::gain; mod scales { pub fn gain() -> f64 { 0.0 } }
        pub trait Anonymous { fn of(f64) -> f64; }
        pub fn rate(x: f64) -> f64 { ::scales::gain(gain(x)) }";
    let main = format!(
        "extern crate rolldiff; mod scales {{ pub fn gain(x: f64) -> f64 {{ 2.0 * x }} }} {MAIN}"
    );
    let project = Project::new("edition", &[("main.rs", &main), ("law.rs", law)]);
    assert_eq!(project.run(&[]).unwrap(), "4");
    project.write("law.rs", "pub fn rate(x: f64) -> f64 { f64::from_bits(x.to_bits()) }");
    assert!(project.run(&[]).unwrap_err().contains("would hide the derivative"));
}

#[test]
fn an_incremental_build_sees_other_options_and_an_edited_helper() {
    let law = format!(
        "#[cfg(feature = \"square\")] {SQUARE} #[cfg(not(feature = \"square\"))] pub fn rate(x: f64) -> f64 {{ x }}"
    );
    let project = Project::new("edits", &[("main.rs", MAIN), ("law.rs", &law)]);
    let options = [NEWEST, "-Cincremental=cache", "--cfg", "feature=\"square\""];
    assert_eq!(project.run(&options[..2]).unwrap(), "1");
    assert_eq!(project.run(&options).unwrap(), "6");
    project.write("law.rs", &law.replace("x * x", "x * x * x"));
    assert_eq!(project.run(&options).unwrap(), "27");
}

#[test]
fn broken_crates_end_in_a_message() {
    for (law, message) in [
        ("#[path = \"main.rs\"] mod again;", "circular modules"),
        ("mod missing; pub use missing::rate;", "file not found"),
        (
            "pub use self::a::*; mod a { pub use super::b::rate; } mod b { pub use super::a::rate; }",
            "unresolved import",
        ),
        (
            "macro_rules! more { ($($t:tt)*) => { more!(rate $($t)*); } } more!(rate);",
            "recursion limit",
        ),
        (
            "macro_rules! more { ($x:expr) => { 1.0 + more!($x) } } pub fn rate(x: f64) -> f64 { more!(x) }",
            "recursion limit",
        ),
        ("type A = B; type B = A; const C: A = C; pub fn rate(x: A) -> f64 { x * C }", "cycle"),
        ("pub fn rate(x: f64) -> f64 { (x }", "mismatched closing"),
    ] {
        let project = Project::new("broken", &[("main.rs", MAIN), ("law.rs", law)]);
        let errors = project.run(&[NEWEST]).unwrap_err();
        assert!(
            errors.contains(message) && !errors.contains("panicked") && !errors.contains("SIG"),
            "{errors}"
        );
    }
}

#[test]
fn a_dependency_whose_sources_are_not_found_serves_through_its_marks() {
    let main = "use rolldiff_test_library::{Spring, saturation, unmarked};
        #[rolldiff::model(wrt(spring), gradient, types(Spring = Flat))]
        fn force(spring: &Spring) -> f64 { saturation(spring.ends[0]) * spring.stiffness }
        fn main() { print!(\"{:?}\", force::gradient(&Spring { stiffness: 2.0, turns: 1, ends: [0.0; 2] }).ends); }";
    let project = Project::new("unfound", &[("main.rs", main)]);
    assert_eq!(project.run(&[NEWEST]).unwrap(), "[12.0, 0.0]");
    project.write("main.rs", &main.replace("{ saturation(", "{ unmarked("));
    let errors = project.run(&[NEWEST]).unwrap_err();
    assert!(
        errors.contains("its source has not been found") && errors.contains("replaces"),
        "{errors}"
    );
    let rule = "#[rolldiff::rule(replaces = unmarked, partials(3.0))] fn known(x: f64) -> f64 { unmarked(x) }";
    project.write("main.rs", &(main.replace("{ saturation(", "{ unmarked(") + rule));
    assert_eq!(project.run(&[NEWEST]).unwrap(), "[6.0, 0.0]");
}
