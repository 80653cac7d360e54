#!/usr/bin/env python3
"""The time and memory of `cargo check` on runaway and very large models: `examples/limits.py [NAME..]`.

Each model is alone in a scratch crate, so the macro runs unoptimised on rustc's stack, as it does for users.
A NAME picks the models whose names contain it. `--expansion` stops rustc after the macro, and `--plain` leaves the
attribute out, which shows what rustc needs for the function alone.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = ROOT / "target" / "limits"
KINDS = "gradient, hvp, sparse_hessian"
GIVE_UP_SECONDS = 60
# A missing file is the one error that ends rustc before it checks types.
STOP = 'include!("expanded");'


def model(body, x="f64", kinds=KINDS):
    return f"#[rolldiff::model({kinds})] pub fn f(x: {x}) -> f64 {{ {body} }}"


def steps(loops, step="s = (s * x).sin();"):
    return model(f"let mut s = x; {''.join(head + ' {' for head in loops)} {step} {'}' * len(loops)} s")


def doubling(first, line, last, count=40):
    return model(first + "".join(line.format(new=i + 1, old=i) for i in range(count)) + last.format(count))


def irregular(operations, kinds):
    """Statements of four operations that no loop can replace."""
    state, lines = 1, [f"let mut v{i} = x[{i}];" for i in range(8)]
    for i in range(operations // 4):
        state = state * 48271 % 2147483647
        a, b = (i + 7) % 8, state % 7
        call, sign = ["sin", "cos", "tanh"][state // 7 % 3], "+-"[state // 21 % 2]
        lines.append(f"v{i % 8} = (v{a} * v{b}).{call}() {sign} {1 + state % 1000 / 1000} * v{i % 8};")
    return model("\n".join(lines) + "v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7", "&[f64; 8]", kinds)


def long_sum(terms):
    return " + ".join(f"{i}.5 * x[{i % 50}] * x[{i * i % 47}]" for i in range(terms))


def nested(opening, core, closing, depth):
    return model(opening * depth + core + closing * depth)


def branches(count):
    return "".join(f"if x < {i}.0 {{ x * x * {i}.5 }} else " for i in range(count)) + "{ x }"


def arms(count):
    return "match x as usize {" + "".join(f"{i} => x * x * {i}.5," for i in range(count)) + "_ => x }"


MODELS = {
    "recursion": model("fn g(x: f64) -> f64 { g(x * x) + x } g(x)"),
    "recursion-mutual": model("fn g(x: f64) -> f64 { h(x) * x } fn h(x: f64) -> f64 { g(x) + g(-x) } g(x)"),
    "recursion-branching": model("fn g(x: f64) -> f64 { if x < 1.0 { x } else { g(x - 1.0) * g(x - 2.0) } } g(x)"),
    "recursion-in-deep-code": model(f"fn g(x: f64) -> f64 {{ {'for _ in 0..1 {' * 60} g(x); {'}' * 60} x }} g(x)"),
    "endless-loop": steps(["loop"]),
    "endless-while": model("let (mut s, mut i) = (x, 0u64); while i != 1 { s *= x; i += 2; } s"),
    "endless-iterator": model("(0u64..).map(|i| x * i as f64).sum()"),
    "trillion-steps": steps(["for _ in 0..1_000_000_000_000u64"]),
    "trillion-nested": steps(["for _ in 0..1000"] * 4),
    "trillion-by-twos": steps(["for _ in 0..2"] * 40),
    "trillion-by-whiles": steps(["let mut i = 0; while { i += 1; i < 11 }"] * 12),
    "trillion-at-run-time": steps(["for _ in 0..x as usize"] * 40),
    "doubling-helpers": doubling(
        "fn g0(x: f64) -> f64 { x.sin() }", "fn g{new}(x: f64) -> f64 {{ g{old}(g{old}(x)) }}", "g{}(x)"
    ),
    "doubling-passive": doubling(
        "fn g0(k: f64) -> f64 { k + 1.0 }", "fn g{new}(k: f64) -> f64 {{ g{old}(g{old}(k)) }}", "x * g{}(1.0)"
    ),
    "doubling-long-helpers": doubling(
        f"fn g0(x: f64) -> f64 {{ {'let _ = x;' * 1000} x }}", "fn g{new}(x: f64) -> f64 {{ g{old}(g{old}(x)) }}", "g{}(x)"
    ),
    "doubling-closures": doubling("let g0 = |x: f64| x.sin();", "let g{new} = |x: f64| g{old}(g{old}(x));", "g{}(x)"),
    "doubling-captures": doubling(
        "let (g0, h0) = (|| x, || x);", "let (g{new}, h{new}) = (|| g{old}() * h{old}(), || g{old}() + h{old}());", "g{}()"
    ),
    "doubling-tuples": doubling("let t0 = x;", "let t{new} = (&t{old}, &t{old});", "let _ = t{}; x", 24),
    "doubling-arrays": doubling("let t0 = x;", "let t{new} = [t{old}; 2];", "t{}" + "[1]" * 40),
    "doubling-aliases": doubling("type T0 = f64;", "type T{new} = (T{old}, T{old});", "let _: Option<T{}> = None; x", 22),
    "doubling-vec": model("let mut v = vec![x]; for _ in 0..40 { let w = v.clone(); v.extend(w); } v[7]"),
    "doubling-consts": doubling("const C0: f64 = 1.0;", "const C{new}: f64 = C{old} + C{old};", "x * C{}"),
    "huge-input": model("x.iter().map(|v| v * v).sum()", "&[f64; 1_000_000_000_000]"),
    "huge-cube": model("x[1][2][3] * x[3][2][1]", "&[[[f64; 1000]; 1000]; 1000]"),
    "huge-local": model("let a = [[[[[[[[x; 16]; 16]; 16]; 16]; 16]; 16]; 16]; 16]; a[1][2][3][4][5][6][7][8]"),
    "huge-dense-hessian": model("x.iter().sum::<f64>().exp()", "&[f64; 4000]", "hessian, sparse_hessian"),
    "deep-parentheses-120": nested("(1.5 + x * ", "x", ")", 120),
    "deep-parentheses-300": nested("(1.5 + x * ", "x", ")", 300),
    "deep-blocks-120": nested("{ let x = x.sin(); ", "x", "}", 120),
    "deep-blocks-500": nested("{ let x = x.sin(); ", "x", "}", 500),
    "deep-ifs-120": nested("if x > 0.5 { let x = x.sin(); ", "x", "} else { x }", 120),
    "deep-closures-40": nested("(|x: f64| ", "x * x", ")(x.sin())", 40),
    "deep-closures-300": model(f"let _ = {'|| ' * 300} x; x"),
    "deep-types-120": model(f"let _: Option<{'Option<' * 120}f64{'>' * 121} = None; x"),
    "deep-negations-1000": model("- " * 1000 + "x"),
    "else-if-400": model(branches(400)),
    "else-if-2000": model(branches(2000)),
    "match-arms-500": model(arms(500)),
    "match-arms-2000": model(arms(2000)),
    "early-returns-2000": model("".join(f"if x < {i}.0 {{ return x * x * {i}.5; }}" for i in range(2000)) + "x"),
    "method-chain-1000": model("x" + ".sin()" * 1000),
    "method-chain-2000": model("x" + ".sin()" * 2000),
    "iterator-chain-40": model("x.iter().copied()" + ".map(|v| v.sin())" * 40 + ".sum()", "&[f64]"),
    "sum-500": model(long_sum(500), "&[f64; 50]"),
    "sum-5000": model(long_sum(5000), "&[f64; 50]"),
    "sum-5000-in-module": f"#[rolldiff::model] pub mod m {{ {model(long_sum(5000), '&[f64; 50]')} }}",
    "sum-5000-in-closure": model(f"let g = || {long_sum(5000)}; g()", "&[f64; 50]"),
    "sum-20000": model(" + ".join(["x"] * 20_000)),
    "operations-10000": irregular(10_000, "gradient"),
    "operations-100000": irregular(100_000, "gradient"),
}
# rustc needs exponential time for the types of these, with or without the attribute.
TOO_MUCH_FOR_RUSTC = {"doubling-captures", "doubling-tuples", "doubling-aliases"}


def check(source):
    """CPU seconds, megabytes at the peak, and the outcome."""
    (SCRATCH / "lib.rs").write_text("#![allow(warnings)]\n" + source)
    limit = lambda: resource.setrlimit(resource.RLIMIT_CPU, (GIVE_UP_SECONDS, GIVE_UP_SECONDS))
    cargo = subprocess.Popen(
        ["cargo", "check", "--quiet", "--message-format=short"],
        cwd=SCRATCH, stderr=subprocess.PIPE, text=True, preexec_fn=limit,
    )
    messages = cargo.stderr.read()
    _, status, usage = os.wait4(cargo.pid, 0)
    found = re.search(r"signal: .*", messages) or re.search(r"error.*", messages)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, "compiles" if not status else "expands" if "`expanded`" in found[0] else found[0][:110]


def main():
    SCRATCH.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "Cargo.lock", SCRATCH)
    (SCRATCH / "lib.rs").write_text("")
    (SCRATCH / "Cargo.toml").write_text(
        '[package]\nname = "limits"\nedition = "2024"\n[lib]\npath = "lib.rs"\n[workspace]\n'
        '[dependencies]\nrolldiff = { path = "../../runtime" }\n[profile.dev.package.limits]\nincremental = false\n'
    )
    subprocess.run(["cargo", "check", "--quiet"], cwd=SCRATCH, check=True)
    wanted = [word for word in sys.argv[1:] if not word.startswith("--")]
    for name, source in MODELS.items():
        if any(word in name for word in wanted or [""]):
            if "--plain" in sys.argv:
                source = re.sub(r"#\[rolldiff.*?\]", "", source)
            stops = "--expansion" in sys.argv or (name in TOO_MUCH_FOR_RUSTC and "--plain" not in sys.argv)
            seconds, megabytes, outcome = check(source + (STOP if stops else ""))
            print(f"{name:24} {seconds:5.1f} s {megabytes:5.0f} MB  {outcome}", flush=True)


if __name__ == "__main__":
    main()
