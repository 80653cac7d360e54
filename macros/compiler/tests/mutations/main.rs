//! The macros never panic, whatever they are given: the repository's own models, with tokens and
//! options mutated.
//!
//! `MUTATIONS=0..50000 cargo test --release -p rolldiff-compiler --test mutations` runs other
//! seeds.

mod corpus;
mod mutate;

use corpus::{Macro, Sample};
use mutate::{Mutator, Random};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

const QUICK: Range<u64> = 0..300;
/// As rustc gives its macros.
const STACK: usize = 8 << 20;

thread_local!(static LAST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) });

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("MUTATIONS") else { return QUICK };
    let (start, end) = range.split_once("..").expect("MUTATIONS is a range, such as 0..1000");
    start.parse().unwrap()..end.parse().unwrap()
}

/// The generated text, or where the macro panicked.
fn expand(sample: &Sample) -> Result<String, String> {
    let options = sample.options.clone();
    let item = sample.item.clone();
    let run = || match sample.kind {
        Macro::Model => {
            rolldiff_compiler::model(options, item, rolldiff_compiler::Build::current(64))
        }
        Macro::Rule => {
            rolldiff_compiler::rule(options, item, rolldiff_compiler::Build::current(64))
        }
        Macro::Flat => rolldiff_compiler::flat(item),
    };
    LAST_PANIC.set(Some(String::new()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    let place = LAST_PANIC.take().unwrap_or_default();
    outcome.map(|tokens| tokens.to_string()).map_err(|_| place)
}

fn run() {
    let corpus = corpus::collect();
    let mutator = Mutator::new(&corpus);
    let mut panics = BTreeMap::<String, String>::new();
    let mut refused = 0;
    let mut generated = 0;
    for seed in seeds() {
        let sample = mutator.sample(&mut Random::new(seed));
        let shown =
            format!("seed {seed}: #[{:?}({})] {}", sample.kind, sample.options, sample.item);
        // With `--nocapture`, the last line names an input that hangs or overflows the stack.
        eprintln!("{shown}");
        match expand(&sample) {
            Ok(text) if text.contains("compile_error") => refused += 1,
            Ok(text) => generated += usize::from(text.contains("__rt")),
            Err(place) => {
                eprintln!("panic at {place}");
                let shortest = panics.entry(place).or_insert(shown.clone());
                *shortest = std::cmp::min_by_key(shortest.clone(), shown, String::len);
            }
        }
    }
    let count = seeds().count();
    println!(
        "{count} inputs from {} samples: {refused} refused, {generated} generated code",
        corpus.len()
    );
    let report: Vec<String> =
        panics.iter().map(|(place, shown)| format!("{place}\n    {shown}")).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
    assert!(10 * refused.min(generated) >= count, "too few of the inputs get past the parser");
}

#[test]
fn inputs_that_once_crashed_do_not() {
    let many: String = (0..70).map(|index| format!("p{index}: f64, ")).collect();
    for (kind, options, item) in [
        (Macro::Model, "gradient", "fn f(mut x: f64) -> f64 { let mut r = &x; r = &r; x * r }"),
        (Macro::Model, "gradient", "fn f(x: &[f64]) -> f64 { x[x.len() - 1.0] }"),
        (
            Macro::Model,
            "gradient",
            "fn f(x: &[(f64, f64)]) -> f64 { let (_, _, c) = &x[x.len() - 1]; x[0].0 * c }",
        ),
        (Macro::Model, "wrt(t), gradient", "fn f64(t: f64, v: &Vector3<f64>) -> f64 { t * v.x }"),
        (Macro::Model, "each_output", "fn f(x: [f64; 4]) -> [f64; 3] {}"),
        (Macro::Model, "jacobian", "fn f(x: &[f64; 2]) -> [f64; 2] { &mut y }"),
        (Macro::Model, "gradient", "fn f(x: f64) -> f64 { self & x }"),
        (Macro::Model, "gradient", "fn f(x: &[f64; 6]) -> f64 { x.drain(1..3).product() }"),
        (Macro::Rule, "forward = g", &format!("fn f(x: &[f64], {many} y: &mut [f64]) {{}}")),
        (Macro::Flat, "", "struct r#struct(f64);"),
    ] {
        let sample =
            Sample { kind, options: options.parse().unwrap(), item: item.parse().unwrap() };
        assert!(expand(&sample).is_ok(), "{item}");
    }
}

#[test]
fn no_input_makes_a_macro_panic() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| match LAST_PANIC.take() {
        Some(_) => LAST_PANIC.set(info.location().map(ToString::to_string)),
        None => usual(info),
    }));
    std::thread::Builder::new().stack_size(STACK).spawn(run).unwrap().join().unwrap();
}
