//! A generated program, and its forms as Rust source.

use std::io::Write;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// The graph interpreter, which cannot run passive Rust or the runtime.
    Interpreter,
    Rustc,
}

/// Helpers, and a function `model(x, a, p, c, table, k, env)` with perhaps a `y` to write to.
#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    /// With the shrinker's marks, `f64` for the float type, and `DERIVATIVES` among the options.
    pub text: String,
    pub derivatives: Vec<&'static str>,
    /// The parameters that `wrt` names.
    pub inputs: Vec<&'static str>,
    /// Of every list, unless that is known only at run time.
    pub length: Option<usize>,
    pub returned: Returned,
    pub has_output: bool,
    pub is_single: bool,
    /// Whether the items are in a marked module.
    pub is_module: bool,
}

#[derive(Clone, Copy)]
pub struct Returned {
    pub ty: &'static str,
    pub template: &'static str,
    /// Rust that makes a `Vec` of a `result`, and the length of that unless it is `1 + k`.
    pub floats: &'static str,
    pub count: Option<usize>,
}

impl Program {
    pub fn items(&self) -> String {
        let text = self.text.replace(['«', '»', '‹', '›'], "").replace("f64", self.float());
        text.replace("DERIVATIVES", &self.derivatives.join(", "))
    }

    pub fn float(&self) -> &'static str {
        if self.is_single { "f32" } else { "f64" }
    }

    /// A module `marked`.
    pub fn annotated(&self) -> String {
        let mark = if self.is_module { "#[rolldiff::model]" } else { "" };
        format!("{mark} pub mod marked {{ use super::Env; {} }}", self.items())
    }

    /// A module `plain`, which is the same without the attributes.
    pub fn plain(&self) -> String {
        let items = self.items();
        let mut parts = items.split("#[rolldiff::model");
        let first = parts.next().unwrap_or_default();
        let rest: String = parts.map(|part| part.split_once(']').expect("the end of an attribute").1).collect();
        format!("pub mod plain {{ use super::Env; {first}{rest} }}")
    }

    /// For people: formatted, if rustfmt is installed.
    pub fn listing(&self) -> String {
        let formatted = || {
            let mut rustfmt = Command::new("rustfmt");
            let mut child = rustfmt.args(["--edition", "2024"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            child.stdin.take().expect("a pipe").write_all(self.annotated().as_bytes())?;
            child.wait_with_output()
        };
        let output = formatted().ok().filter(|output| output.status.success());
        output.map_or(self.annotated(), |output| String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
