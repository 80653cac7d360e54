//! All that the compiler reads of the world.

use std::path::{Path, PathBuf};

pub trait Files {
    fn read(&self, path: &Path) -> Option<String>;

    /// The same for all paths of one file.
    fn identity(&self, path: &Path) -> PathBuf;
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
