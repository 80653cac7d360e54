//! What the compiler's command line says about the crate that is being built.

use std::path::Path;
use std::sync::OnceLock;

/// The settings that change what a function means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Build {
    /// The width of `usize` on the target. The runtime knows it, and re-exports the macros' entry
    /// points for it.
    pub pointer_bits: u32,
    pub checks_overflow: bool,
    pub has_debug_assertions: bool,
}

impl Build {
    /// An editor gives no command line. That reads as a debug build, whose code is right in any
    /// other too.
    pub fn current(pointer_bits: u32) -> Self {
        Self::of(arguments(), pointer_bits)
    }

    fn of(arguments: &[String], pointer_bits: u32) -> Self {
        let mut is_optimised = false;
        let mut assertions = None;
        let mut checks = None;
        for option in options(arguments) {
            let Some(option) = option.strip_prefix("-C").or(option.strip_prefix("--codegen="))
            else {
                is_optimised |= option == "-O";
                continue;
            };
            let (key, value) = option.split_once('=').unwrap_or((option, "on"));
            let is_on = !["n", "no", "off", "false", "0"].contains(&value);
            match key.replace('_', "-").as_str() {
                "opt-level" => is_optimised = is_on,
                "debug-assertions" => assertions = Some(is_on),
                "overflow-checks" => checks = Some(is_on),
                _ => {}
            }
        }
        let has_debug_assertions = assertions.unwrap_or(!is_optimised);
        Self {
            pointer_bits,
            checks_overflow: checks.unwrap_or(has_debug_assertions),
            has_debug_assertions,
        }
    }
}

/// The name under which this crate knows the library `own`, if that is another.
pub fn other_name(own: &str) -> Option<String> {
    name_in(arguments(), own)
}

fn name_in(arguments: &[String], own: &str) -> Option<String> {
    let mut other = None;
    for option in options(arguments) {
        let Some((name, file)) =
            option.strip_prefix("--extern=").and_then(|option| option.split_once('='))
        else {
            continue;
        };
        // As in `priv:name=target/debug/deps/libown-0123abcd.rmeta`.
        let name = name.rsplit(':').next()?;
        let library = Path::new(file).file_stem()?.to_str()?.split('-').next()?;
        if name == own {
            return None;
        } else if library.strip_prefix("lib") == Some(own) {
            other.get_or_insert(name.to_owned());
        }
    }
    other
}

/// The arguments, with the values of `-C`, `--codegen` and `--extern` joined to them.
fn options(arguments: &[String]) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for argument in arguments {
        match joined.last_mut() {
            Some(flag) if flag == "-C" => flag.push_str(argument),
            Some(flag) if flag == "--codegen" || flag == "--extern" => {
                *flag = format!("{flag}={argument}")
            }
            _ => joined.push(argument.clone()),
        }
    }
    joined
}

/// `@file` stands for the lines of that file.
fn arguments() -> &'static [String] {
    static ARGUMENTS: OnceLock<Vec<String>> = OnceLock::new();
    ARGUMENTS.get_or_init(|| {
        let mut all = Vec::new();
        for argument in std::env::args_os() {
            let argument = argument.to_string_lossy();
            match argument.strip_prefix('@').map(std::fs::read_to_string) {
                Some(Ok(file)) => all.extend(file.lines().map(str::to_owned)),
                _ => all.push(argument.into_owned()),
            }
        }
        all
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn checks_follow_the_defaults_of_rustc() {
        for (line, checks_overflow, has_debug_assertions) in [
            ("rustc", true, true),
            ("rustc -O", false, false),
            ("rustc -C opt-level=3", false, false),
            ("rustc -Copt-level=s -Copt-level=0", true, true),
            ("rustc -C opt-level=3 -C overflow-checks=on", true, false),
            ("rustc --codegen opt_level=1 --codegen=debug-assertions", true, true),
            ("rustc -C debug-assertions=off", false, false),
            ("rustc -C overflow-checks=no", false, true),
        ] {
            let expected = Build { pointer_bits: 64, checks_overflow, has_debug_assertions };
            assert_eq!(Build::of(&split(line), 64), expected, "{line}");
        }
    }

    #[test]
    fn a_renamed_dependency_is_found_by_its_file() {
        for (line, expected) in [
            ("--extern ad=/a[/librolldiff-01ab.rmeta", Some("ad")),
            ("--extern=priv:ad=librolldiff.rlib --extern proc_macro", Some("ad")),
            ("--extern old=/librolldiff-01.rlib --extern rolldiff=/librolldiff-02.rlib", None),
            ("--extern extra=/librolldiff-01/librolldiff_extra-01.rlib", None),
        ] {
            assert_eq!(name_in(&split(line), "rolldiff").as_deref(), expected, "{line}");
        }
    }
}
