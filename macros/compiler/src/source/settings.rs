//! How a crate is built, as far as that decides what its text means.

use super::conditions::Configuration;
use std::path::PathBuf;

#[derive(Default)]
pub struct Settings {
    pub configuration: Configuration,
    pub is_edition_2015: bool,
    pub externs: Vec<Extern>,
    /// What `env!` gives, unless this is the crate that is being built.
    pub variables: Option<Vec<(String, String)>>,
}

/// A dependency, under the name that the crate has for it.
pub struct Extern {
    pub name: String,
    pub locator: Option<Locator>,
}

/// What leads to one build of a library.
pub enum Locator {
    /// The file that rustc is given.
    File(PathBuf),
    /// Its fingerprint, among those in the folder of a profile.
    Fingerprint(PathBuf, f64),
}

/// One build of a library: a version of it, with its features.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unit {
    /// Its own name.
    pub name: String,
    /// The folder with cargo's record of it.
    pub record: PathBuf,
}

impl Extern {
    /// Whether its file is named after the library `name`.
    pub fn may_be(&self, name: &str) -> bool {
        matches!(&self.locator, Some(Locator::File(file)) if file.file_name().is_some_and(|own| own.to_string_lossy().contains(name)))
    }
}

impl Settings {
    pub fn variable(&self, name: &str) -> Option<String> {
        match &self.variables {
            Some(all) => all.iter().find(|known| known.0 == name).map(|known| known.1.clone()),
            None => std::env::var(name).ok(),
        }
    }

    pub fn dependency(&self, name: &str) -> Option<&Extern> {
        self.externs.iter().find(|known| known.name == name)
    }
}
