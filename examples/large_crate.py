#!/usr/bin/env python3
"""How much slower models expand in a crate of 100,000 lines than alone. Run `cargo build` first."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

BUILT = Path(__file__).resolve().parents[1] / "target/debug"
STRUCTS = 12
# Every struct has methods and operators of the same names, which is the worst case for the index.
ITEMS = """
/// A pair.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pair# {
    pub a: f64,
    pub b: f64,
}

impl Pair# {
    pub fn new(a: f64, b: f64) -> Self {
        Self { a, b }
    }

    pub fn norm(&self) -> f64 {
        let mut sum = 0.0;
        for part in [self.a, self.b] {
            sum += if part > #.0 { part * part } else { part.sin() };
        }
        sum.sqrt()
    }
}

impl std::ops::Add for Pair# {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.a + other.a, self.b + other.b)
    }
}

impl std::ops::Mul<f64> for Pair# {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self::new(self.a * factor, self.b * factor)
    }
}

pub fn size#(x: f64, y: f64) -> f64 {
    let pair = Pair#::new(x, y);
    let label = format!("{}", #);
    assert!(!label.is_empty());
    (pair * y + Pair#::new(1.0, x)).norm()
}
"""


def expansion_seconds(modules: int, models: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for module in range(modules):
            text = "".join(re.sub(r"#(?!\[)", str(rank), ITEMS) for rank in range(STRUCTS))
            Path(folder, f"part{module}.rs").write_text(text)
        lines = [f"pub mod part{module};" for module in range(modules)]
        for model in range(models):
            body = f"part0::size{model % STRUCTS}(x, y) * {model}.5"
            lines.append(f"#[rolldiff::model(gradient)] pub fn model{model}(x: f64, y: f64) -> f64 {{ {body} }}")
        Path(folder, "lib.rs").write_text("\n".join(lines))
        runtime = max(BUILT.glob("deps/librolldiff-*.rlib"), key=os.path.getmtime)
        command = ["rustc", "--edition=2024", "--crate-type=lib", "-Zunpretty=expanded", "-Ztime-passes"]
        command += [f"-Ldependency={BUILT / 'deps'}", f"--extern=rolldiff={runtime}", f"{folder}/lib.rs"]
        environment = os.environ | {"RUSTC_BOOTSTRAP": "1"}
        runs = [subprocess.run(command, env=environment, capture_output=True, text=True, check=True) for _ in range(3)]
    return min(float(re.search(r"time: +([\d.]+).*\texpand_crate\n", run.stderr)[1]) for run in runs)


for count in [1, 100]:
    alone = expansion_seconds(1, count) - expansion_seconds(1, 0)
    within = expansion_seconds(200, count) - expansion_seconds(200, 0)
    print(f"{count:3} models: {alone:.2f} s alone, {within:.2f} s in the large crate")
