//! Workspaces that cargo builds, offline, in which only the top function is marked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("dependencies")
}

fn write(name: &str, text: &str) {
    let path = folder().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// `rest` follows the `[dependencies]` of its manifest.
fn package(
    place: &str,
    [name, version, edition]: [&str; 3],
    rest: &str,
    (file, code): (&str, &str),
) {
    let rest = rest.replace(
        "RUNTIME",
        &format!("rolldiff = {{ path = '{}/runtime' }}", env!("CARGO_MANIFEST_DIR")),
    );
    write(
        &format!("{place}/Cargo.toml"),
        &format!(
            "[package]\nname = '{name}'\nversion = '{version}'\nedition = '{edition}'\n[dependencies]\n{rest}"
        ),
    );
    write(&format!("{place}/src/{file}"), code);
}

/// What the program prints, or else its errors. The target folder is outside the workspace.
fn run(place: &str, program: &str, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(program);
    command
        .current_dir(folder().join(place))
        .args(arguments)
        .env("CARGO_TARGET_DIR", folder().with_file_name("dependencies target"));
    let output = command.env_remove("RUSTC_WRAPPER").output().unwrap();
    let [printed, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    if output.status.success() { Ok(printed) } else { Err(errors) }
}

fn cargo(place: &str, arguments: &str) -> Result<String, String> {
    run(
        place,
        env!("CARGO"),
        &arguments.split(' ').chain(["--offline", "-q"]).collect::<Vec<&str>>(),
    )
}

const UNITS: &str = "
 #[derive(Clone, Copy)] pub struct Metres(f64);
 impl Metres { pub fn new(value: f64) -> Self { Metres(value) } pub fn get(self) -> f64 { self.0 } }
 impl std::ops::Mul for Metres { type Output = f64; fn mul(self, other: Self) -> f64 { self.0 * other.0 * scale() } }
 #[cfg(feature = \"double\")] fn scale() -> f64 { 2.0 }
 #[cfg(not(feature = \"double\"))] fn scale() -> f64 { 1.0 }
 #[macro_export] macro_rules! square { ($side:expr) => { $crate::Metres::new($side) * $crate::Metres::new($side) } }";

const SHAPES: &str = "
 mod plate {
 pub struct Plate { side: f64, layers: u8 }
 impl Plate {
 pub fn new(layers: u8, side: f64) -> Self { Self { side, layers } }
 pub fn side(&self) -> f64 { self.side }
 pub fn layers(&self) -> u8 { self.layers }
 pub fn grown(&self, by: f64) -> Self { Self { side: self.side * by, ..*self } }
 }
 pub trait Area { fn area(&self) -> f64; }
 impl Area for Plate { fn area(&self) -> f64 { lengths::square!(self.side) * f64::from(self.layers) } }
 }
 pub use plate::{Area, Plate};";

const TOP: &str = "
 use shapes::{Area, Plate};
 #[rolldiff::model(wrt(by), gradient)]
 pub fn cost(plate: &Plate, by: f64) -> f64 { plate.grown(by).area() + units::offset(by) }
 #[rolldiff::model(jacobian)]
 pub fn plate(side: f64) -> Plate { Plate::new(1, side).grown(side) }
 pub fn report() -> String { format!(\"{} {:?}\", cost::gradient(&Plate::new(2, 3.0), 1.0), plate::jacobian(4.0).as_slice()) }";

const SUMS: &str = "
    use rayon::prelude::*;
    pub fn squares(x: &[f64]) -> f64 { x.par_iter().map(|x| x * x).sum() }";

const USER: &str = "
    #[rolldiff::model(gradient, explain)]
    fn total(x: &[f64]) -> f64 { sums::squares(x) }
    fn main() { print!(\"{:?} {}\", total::gradient(&[1.0, 3.0]), total::explain().functions[1].why_one_thread[0]); }";

/// One test, since its steps share a build.
#[test]
fn values_are_followed_wherever_cargo_finds_a_crate() {
    let _ = fs::remove_dir_all(folder());
    let library = |code| ("lib.rs", code);
    let features = "[features]\ndouble = []";
    write(
        "work/Cargo.toml",
        "[workspace]\nmembers = ['app', 'top', 'shapes', 'units', 'sums', 'user']\nexclude = ['vendor']\nresolver = '3'\n[profile.dev]\ndebug = false",
    );
    write("work/Cargo.lock", include_str!("../Cargo.lock"));
    package("work/units", ["units", "2.0.0", "2021"], features, library(UNITS));
    package(
        "old",
        ["units", "1.0.0", "2015"],
        "[workspace]",
        library("pub fn offset(x: f64) -> f64 { 5.0 * x }"),
    );
    let renamed = "lengths = { package = 'units', path = '../units' }\n[features]\ndouble = ['lengths/double']";
    package("work/shapes", ["shapes", "0.1.0", "2018"], renamed, library(SHAPES));
    let top = |units: &str| {
        package(
            "work/top",
            ["top", "0.1.0", "2024"],
            &format!("RUNTIME\nshapes = {{ path = '../shapes' }}\nunits = {units}"),
            library(TOP),
        )
    };
    top("{ path = '../../old' }");
    let app = "top = { path = '../top' }\nshapes = { path = '../shapes' }";
    package(
        "work/app",
        ["app", "0.1.0", "2024"],
        app,
        ("main.rs", "fn main() { print!(\"{}\", top::report()); }"),
    );
    let sums = |runtime: &str, code| {
        package(
            "work/sums",
            ["sums", "0.1.0", "2024"],
            &format!("rayon = '1'\n{runtime}"),
            library(code),
        )
    };
    sums("", SUMS);
    package(
        "work/user",
        ["user", "0.1.0", "2024"],
        "RUNTIME\nsums = { path = '../sums' }",
        ("main.rs", USER),
    );
    assert_eq!(cargo("work", "run -p app").unwrap(), "41 [8.0]");

    // Threads need rayon in the model's own crate, and std.
    assert_eq!(
        cargo("work", "run -p user").unwrap(),
        "[2.0, 6.0] the model's crate does not depend on rayon"
    );
    let marked = SUMS.replace("pub fn", "#[rolldiff::model(gradient)] pub fn");
    sums(
        &format!(
            "rolldiff = {{ path = '{}/runtime', default-features = false, features = ['alloc'] }}",
            env!("CARGO_MANIFEST_DIR")
        ),
        &marked,
    );
    let errors = cargo("work", "build -p sums").unwrap_err();
    assert!(errors.contains("this model uses rayon; turn on rolldiff's feature `std`"), "{errors}");

    // A feature of a dependency's dependency, and then an edit of it.
    assert_eq!(cargo("work", "run -p app --features shapes/double").unwrap(), "77 [8.0]");
    write("work/units/src/lib.rs", &UNITS.replace("{ 1.0 }", "{ 3.0 }"));
    assert_eq!(cargo("work", "run -p app").unwrap(), "113 [8.0]");

    // Newer dependencies than those locked would need another build of the macro.
    cargo("work", "install --locked --path app --debug --root ../installed").unwrap();
    assert_eq!(
        run("work", folder().join("installed/bin/app").to_str().unwrap(), &[]).unwrap(),
        "113 [8.0]"
    );

    // A crate of a registry, whose sources are vendored.
    package(
        "work/vendor/units",
        ["units", "1.0.0", "2015"],
        "",
        library("pub fn offset(x: f64) -> f64 { 7.0 * x }"),
    );
    write("work/vendor/units/.cargo-checksum.json", "{\"files\": {}}");
    write(
        "work/.cargo/config.toml",
        "[source.own]\nregistry = 'sparse+https://example.invalid/'\nreplace-with = 'vendored'\n[source.vendored]\ndirectory = 'vendor'\n[registries.own]\nindex = 'sparse+https://example.invalid/'",
    );
    top("{ version = '1', registry = 'own' }");
    assert_eq!(cargo("work", "run -p app").unwrap(), "115 [8.0]");

    write("work/shapes/src/lib.rs", &SHAPES.replace("pub fn side", "fn side"));
    let errors = cargo("work", "run -p app").unwrap_err();
    assert!(
        errors.contains(
            "the field `side` of `Plate`, which is private to its crate and has no getter"
        ),
        "{errors}"
    );
}
