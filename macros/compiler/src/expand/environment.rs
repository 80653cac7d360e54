//! What environment variables ask of a build: reports on the terminal, and the generated Rust in a folder.

use crate::explain::Report;
use crate::lean::CollectVec;
use crate::stopwatch;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use syn::{Error, Result};

const EXPLAIN: &str = "ROLLDIFF_EXPLAIN";
const DUMP: &str = "ROLLDIFF_DUMP";

fn value(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|value| !value.is_empty() && value != "0")
}

/// A statement that makes cargo build again when one of the variables changes.
pub fn watch() -> TokenStream {
    quote!(let _ = (::core::option_env!(#EXPLAIN), ::core::option_env!(#DUMP));)
}

/// The variable holds `1`, or the names of models with commas between them.
pub fn wants_report(model: &str) -> bool {
    value(EXPLAIN).is_some_and(|names| names == "1" || names.split(',').any(|name| name.trim() == model))
}

pub fn print(report: &Report) {
    let times =
        stopwatch::take().into_iter().map(|(stage, time)| format!("{stage} {:.1} ms", 1e3 * time.as_secs_f64()));
    eprintln!("{report}stages: {}\n", times.collect_vec::<Vec<String>>().join(", "));
}

/// Writes what `item` became. The hash in the file's name keeps items of one name apart.
pub fn dump(name: &str, item: &TokenStream, expanded: &TokenStream) -> Result<()> {
    let Some(folder) = value(DUMP).map(PathBuf::from) else { return Ok(()) };
    let mut hasher: DefaultHasher = DefaultHasher::new();
    item.to_string().hash(&mut hasher);
    let path: PathBuf = folder.join(format!("{name}-{:08x}.rs", hasher.finish() as u32));
    std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, expanded.to_string())).map_err(|error| {
        Error::new(
            Span::call_site(),
            format!("cannot write {}: {error}; set {DUMP} to another folder, or unset it", path.display()),
        )
    })?;
    // rustfmt leaves alone a statement that does not fit its lines. Without rustfmt, the file stays as it is.
    let mut rustfmt: Command = Command::new("rustfmt");
    let _ = rustfmt
        .args(["--edition", "2024", "--config", "max_width=200"])
        .arg(&path)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    Ok(())
}
