//! What environment variables ask of a build: reports on the terminal, and the generated Rust in a
//! folder.

use crate::explain::Report;
use crate::pipeline::{self, Snapshot};
use crate::stopwatch;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use syn::{Error, Result};

const EXPLAIN: &str = "ROLLDIFF_EXPLAIN";
const DUMP: &str = "ROLLDIFF_DUMP";
const STAGES: &str = "ROLLDIFF_STAGES";
/// The repository sets this one for its own builds.
const VERIFY: &str = "ROLLDIFF_VERIFY";

fn value(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|value| !value.is_empty() && value != "0")
}

/// A statement that makes cargo build again when one of the variables changes.
pub fn watch() -> TokenStream {
    quote!(let _ = (::core::option_env!(#EXPLAIN), ::core::option_env!(#DUMP),
        ::core::option_env!(#STAGES));)
}

/// Whether `variable` holds `1`, or `model` among names with commas between them.
fn names(variable: &str, model: &str) -> bool {
    value(variable)
        .is_some_and(|names| names == "1" || names.split(',').any(|name| name.trim() == model))
}

pub fn wants_report(model: &str) -> bool {
    names(EXPLAIN, model)
}

type Observer = Box<dyn Fn(&'static str, Snapshot)>;

/// What prints and verifies the output of each stage, if either is wanted.
pub fn observer(model: String) -> Option<Observer> {
    let prints = names(STAGES, &model);
    let observe = move |stage: &'static str, snapshot: Snapshot| {
        if prints {
            eprintln!("{model} after {stage}:\n{}", snapshot.text());
        }
        pipeline::check(stage, snapshot);
    };
    (prints || value(VERIFY).is_some()).then(|| Box::new(observe) as Observer)
}

pub fn print(report: &Report) {
    let times = stopwatch::take()
        .into_iter()
        .map(|(stage, time)| format!("{stage} {:.1} ms", 1e3 * time.as_secs_f64()));
    eprintln!("{report}stages: {}\n", times.collect::<Vec<String>>().join(", "));
}

/// Writes what `item` became. The hash in the file's name keeps items of one name apart.
pub fn dump(name: &str, item: &TokenStream, expanded: &TokenStream) -> Result<()> {
    let Some(folder) = value(DUMP).map(PathBuf::from) else { return Ok(()) };
    let mut hasher = DefaultHasher::new();
    item.to_string().hash(&mut hasher);
    let path = folder.join(format!("{name}-{:08x}.rs", hasher.finish() as u32));
    std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(&path, expanded.to_string()))
        .map_err(|error| {
            Error::new(
                Span::call_site(),
                format!(
                    "cannot write {}: {error}; set {DUMP} to another folder, or unset it",
                    path.display()
                ),
            )
        })?;
    // rustfmt leaves alone a statement that does not fit its lines. Without rustfmt, the file stays
    // as it is.
    let mut rustfmt = Command::new("rustfmt");
    let _ = rustfmt
        .args(["--edition", "2024", "--config", "max_width=200"])
        .arg(&path)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    Ok(())
}
