//! What cargo has recorded of the dependencies that it has built.
//!
//! `cargo metadata` would give the features of a whole workspace, and not those of this build. These
//! files are exact, wherever the sources are:
//!
//! ```text
//! deps/NAME-HASH.d                          the sources, the root first
//! .fingerprint/PACKAGE-HASH/lib-NAME        its fingerprint, once it is built
//! .fingerprint/PACKAGE-HASH/lib-NAME.json   its features, and its dependencies' fingerprints
//! build/PACKAGE-HASH/output                 what its build script has printed
//! ```

use super::conditions::Configuration;
use super::settings::{Extern, Locator, Settings, Unit};
use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tinyjson::JsonValue;

/// Cargo starts a library while its dependencies are still in LLVM, and records them afterwards.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_millis(20);

const SCRIPT: &str = "run-build-script-";

pub fn unit(locator: &Locator) -> Option<Unit> {
    match locator {
        Locator::File(file) => {
            let stem = file.file_stem()?.to_str()?.strip_prefix("lib")?;
            let (name, hash) = stem.split_once('-').unwrap_or((stem, ""));
            let units = records(file.parent()?.parent()?)
                .map(|record| Unit { name: name.to_owned(), record });
            // A library that is also a `cdylib` has no hash in its file names.
            let is_it = |unit: &Unit| match hash {
                "" => {
                    unit.record.join(format!("lib-{name}")).exists()
                        && unit.listing().is_some_and(|listing| {
                            listing.file_stem().is_some_and(|stem| stem == name)
                        })
                }
                _ => unit.package().is_some_and(|package| package.1 == hash),
            };
            units.filter(is_it).max_by_key(|unit| {
                unit.record
                    .join("invoked.timestamp")
                    .metadata()
                    .and_then(|stamp| stamp.modified())
                    .ok()
            })
        }
        Locator::Fingerprint(profile, fingerprint) => {
            let (record, name) = eventually(|| with_fingerprint(profile, "lib-", *fingerprint))?;
            Some(Unit { name, record })
        }
    }
}

/// The file at the root of `unit`, and how it is built for the target of `host`.
pub fn build(unit: &Unit, host: &Configuration) -> Option<(PathBuf, Settings)> {
    let listing = read_to_string(unit.listing()?).ok()?;
    let root = first_source(&listing)?;
    let is_edition_2015 = is_edition_2015(&root, unit.package()?.0)?;
    let stamp = unit.record.join(format!("lib-{}", unit.name));
    eventually(|| fingerprint(&stamp))?;
    let record: JsonValue = read_to_string(stamp.with_extension("json")).ok()?.parse().ok()?;
    let features: JsonValue = field(&record, "features")?.get::<String>()?.parse().ok()?;
    let mut options: Vec<String> =
        strings(&features)?.iter().map(|name| format!("feature={name:?}")).collect();
    // Its vector registers cannot be traced, and its scalar form has the same interface.
    options.extend((unit.name == "glam").then(|| r#"feature="scalar-math""#.to_owned()));
    options.extend(flagged_options(&strings(field(&record, "rustflags")?)?));
    let profile = unit.profile()?;
    let mut externs: Vec<Extern> = Vec::new();
    for dependency in field(&record, "deps")?.get::<Vec<JsonValue>>()? {
        let [_, JsonValue::String(name), _, JsonValue::Number(print)] =
            &dependency.get::<Vec<JsonValue>>()?[..]
        else {
            return None;
        };
        if name.starts_with("build_script_") {
            options.extend(scripted_options(profile, *print)?);
        } else {
            externs.push(Extern {
                name: name.clone(),
                locator: Some(Locator::Fingerprint(profile.to_owned(), *print)),
            });
        }
    }
    let variable = |line: &str| {
        let (name, value) = line.strip_prefix("# env-dep:")?.split_once('=')?;
        Some((name.to_owned(), value.replace("\\\\", "\\")))
    };
    let variables = Some(listing.lines().filter_map(variable).collect());
    Some((
        root,
        Settings {
            configuration: host.of_dependency(options),
            is_edition_2015,
            externs,
            variables,
        },
    ))
}

impl Unit {
    /// The name of its package, and its hash.
    fn package(&self) -> Option<(&str, &str)> {
        self.record.file_name()?.to_str()?.rsplit_once('-')
    }

    fn profile(&self) -> Option<&Path> {
        self.record.parent()?.parent()
    }

    /// The file in which rustc has listed its sources.
    fn listing(&self) -> Option<PathBuf> {
        let folder = self.profile()?.join("deps");
        let names = [format!("{}-{}.d", self.name, self.package()?.1), format!("{}.d", self.name)];
        names.into_iter().map(|name| folder.join(name)).find(|file| file.exists())
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn records(profile: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(&profile.join(".fingerprint"))
}

fn eventually<T>(attempt: impl Fn() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < LONGEST_WAIT => std::thread::sleep(PAUSE),
            found => return found,
        }
    }
}

/// As JSON's numbers have it. The file is empty while its unit is built again.
fn fingerprint(stamp: &Path) -> Option<f64> {
    Some(u64::from_str_radix(&read_to_string(stamp).ok()?, 16).ok()?.swap_bytes() as f64)
}

/// The record that has the `wanted` fingerprint in a file whose name starts with `prefix`, and the rest of that name.
fn with_fingerprint(profile: &Path, prefix: &str, wanted: f64) -> Option<(PathBuf, String)> {
    records(profile).flat_map(|record| entries(&record)).find_map(|stamp| {
        let name = stamp.file_name()?.to_str()?.strip_prefix(prefix)?;
        (stamp.extension().is_none() && fingerprint(&stamp)? == wanted).then_some(())?;
        Some((stamp.parent()?.to_owned(), name.to_owned()))
    })
}

/// The first line is `target: root others`, with a backslash before each space in a path.
fn first_source(listing: &str) -> Option<PathBuf> {
    let sources = listing.lines().next()?.split_once(": ")?.1.replace("\\ ", "\0");
    Some(sources.split(' ').next()?.replace('\0', " ").into())
}

/// `None` unless `root` is of this `package`. A relative path starts where cargo has run rustc for that package, which may be another folder than for ours.
fn is_edition_2015(root: &Path, package: &str) -> Option<bool> {
    let root = std::path::absolute(root).ok()?;
    let mut manifests =
        root.ancestors().filter_map(|folder| read_to_string(folder.join("Cargo.toml")).ok());
    let own = manifests.next()?;
    let own = toml_span::parse(&own).ok()?;
    (own.pointer("/package/name")?.as_str()? == package).then_some(())?;
    let Some(edition) = own.pointer("/lib/edition").or(own.pointer("/package/edition")) else {
        return Some(true);
    };
    let shared = |manifest: &toml_span::Value| {
        Some(manifest.pointer("/workspace/package/edition")?.as_str()? == "2015")
    };
    edition
        .as_str()
        .map(|year| year == "2015")
        .or(shared(&own))
        .or_else(|| manifests.find_map(|text| shared(&toml_span::parse(&text).ok()?)))
}

fn field<'a>(object: &'a JsonValue, name: &str) -> Option<&'a JsonValue> {
    let JsonValue::Object(fields) = object else { return None };
    fields.get(name)
}

fn strings(list: &JsonValue) -> Option<Vec<&str>> {
    list.get::<Vec<JsonValue>>()?
        .iter()
        .map(|item| item.get::<String>().map(String::as_str))
        .collect()
}

/// The `cfg` options among rustc's flags.
fn flagged_options(flags: &[&str]) -> Vec<String> {
    let apart = flags.windows(2).filter(|pair| pair[0] == "--cfg").map(|pair| pair[1]);
    apart
        .chain(flags.iter().filter_map(|flag| flag.strip_prefix("--cfg=")))
        .map(str::to_owned)
        .collect()
}

/// The `cfg` options that the run of a build script has set.
fn scripted_options(profile: &Path, fingerprint: f64) -> Option<Vec<String>> {
    let (record, _) = with_fingerprint(profile, SCRIPT, fingerprint)?;
    let output =
        read_to_string(profile.join("build").join(record.file_name()?).join("output")).ok()?;
    let option = |line: &str| {
        Some(
            line.strip_prefix("cargo:")?
                .trim_start_matches(':')
                .strip_prefix("rustc-cfg=")?
                .to_owned(),
        )
    };
    Some(output.lines().filter_map(option).collect())
}
