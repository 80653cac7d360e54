//! Programs whose third derivative is taken, by a model that calls one of their derivatives.

use crate::generate::generate;
use crate::program::{Layout, Program, Route};

/// The name of the derivative: that of the outputs times `w`, twice along `v`.
pub const THIRD: &str = "third";

/// Models that each call a derivative of the one before, and the derivative that the last has.
const CHAINS: [&[&str]; 5] = [
    &["vjp", "hvp"],
    &["jvp", "hvp"],
    &["weighted_hvp", "gradient"],
    &["jvp", "jvp", "gradient"],
    &["vjp", "gradient", "gradient"],
];

/// A program that the models of a chain can call.
pub fn nested(seed: u64) -> Program {
    let is_callable = |program: &Program| {
        let may_fail = program.returned.floats.contains('?');
        program.receiver.is_none() && program.layout != Layout::Marked && !may_fail
    };
    let mut candidates = (0..).map(|attempt: u64| generate(seed | attempt << 32, Route::Rustc));
    let program = candidates.find(is_callable).expect("endless candidates");
    let chain = CHAINS[seed as usize % CHAINS.len()];
    let text = program.text.replace("DERIVATIVES", chain[0]);
    Program { seed, text, derivatives: vec![THIRD], chain, ..program }
}

impl Program {
    /// The functions `level_1` and so on, each a derivative of the one before times a vector.
    pub fn outer_models(&self) -> String {
        let list = |element: &str| {
            self.length.map_or(format!("[{element}]"), |length| format!("[{element}; {length}]"))
        };
        let (floats, indices) = (list("f64"), list("usize"));
        let mut parameters = format!(
            "x: &{floats}, a: f64, p: &{floats}, c: f64, table: &{indices}, k: usize, env: &Env"
        );
        if self.has_output {
            parameters += &format!(", y: &{floats}");
        }
        let level = |(rank, pair): (usize, &[&str])| {
            let (callee, last) = match (rank, self.has_output) {
                (0, true) => ("model".to_owned(), "&mut y, "),
                (0, false) => ("model".to_owned(), ""),
                (_, true) => (format!("level_{rank}"), "y, w, v, "),
                (_, false) => (format!("level_{rank}"), "w, v, "),
            };
            let copy = match (last, self.length) {
                ("&mut y, ", Some(_)) => "let mut y = *y;",
                ("&mut y, ", None) => "let mut y = y.to_vec();",
                _ => "",
            };
            let (vectors, factors) = match (pair[0], rank) {
                ("vjp", _) => ("w, ", "v"),
                ("weighted_hvp", _) => ("w, v, ", "v"),
                ("jvp", 0) => ("v, ", "w"),
                ("jvp", _) => ("v, ", "[1.0]"),
                _ => ("", "v"),
            };
            format!(
                "#[rolldiff::model(wrt({}), {})] pub fn level_{}({parameters}, w: &[f64], v: &[f64]) -> f64 {{\n\
                 {copy} let mut found = vec![0.0; {factors}.len()];\n\
                 {callee}::{}_into(x, a, p, c, table, k, env, {last}{vectors}&mut found);\n\
                 (0..found.len()).map(|i| found[i] * {factors}[i]).sum() }}\n",
                self.inputs.join(", "),
                pair[1],
                rank + 1,
                pair[0],
            )
        };
        let models: String = self.chain.windows(2).enumerate().map(level).collect();
        models.replace("f64", self.float())
    }

    /// The call that writes the third derivative, given the arguments of the model.
    pub fn outermost_call(&self, arguments: &str) -> String {
        let (rank, last) = (self.chain.len() - 1, self.chain[self.chain.len() - 1]);
        let direction = if last == "hvp" { "&call.v, " } else { "" };
        let arguments = arguments.replace("&mut ", "&");
        format!(
            "marked::level_{rank}::{last}_into({arguments}, &call.w, &call.v, {direction}&mut call.dense)"
        )
    }
}
