//! All that the compiler reads of the world.

use super::cargo;
use super::conditions::Configuration;
use super::settings::{Locator, Settings, Unit};
use std::path::{Path, PathBuf};

pub trait Files {
    fn read(&self, path: &Path) -> Option<String>;

    /// The same for all paths of one file.
    fn identity(&self, path: &Path) -> PathBuf;

    fn unit(&self, _locator: &Locator) -> Option<Unit> {
        None
    }

    /// The file at the root of `unit`, and how it is built for the target of `host`.
    fn build(&self, _unit: &Unit, _host: &Configuration) -> Option<(PathBuf, Settings)> {
        None
    }
}

pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> Option<String> {
        // A pipe or a device might never end.
        path.is_file().then(|| std::fs::read_to_string(path).ok())?
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.to_owned())
    }

    fn unit(&self, locator: &Locator) -> Option<Unit> {
        cargo::unit(locator)
    }

    fn build(&self, unit: &Unit, host: &Configuration) -> Option<(PathBuf, Settings)> {
        cargo::build(unit, host)
    }
}

/// Paths, each with its text.
impl Files for Vec<(&'static str, &'static str)> {
    fn read(&self, path: &Path) -> Option<String> {
        self.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.to_owned())
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }
}
