//! Runs a body as plain Rust and as a model, on the same arguments.

use crate::draw::Draw;
use crate::observe::Seen;
use rolldiff::__private::{Level, force_level};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::sync::Once;

const DRAWS: u64 = 600;

/// A table has the models' options, their parameters with how to draw each, and statements that
/// every row starts with.
macro_rules! differential {
    ($options:tt |$draw:ident| $params:tt $start:tt $($name:ident: $output:ty = $body:expr;)*) => {$(
        differential!(@ $name, $options, $draw, $params, $start, $output, $body);
    )*};
    (@ $name:ident, [$($option:tt)*], $draw:ident, ($($param:ident: $ty:ty = $arg:expr),*), { $($start:tt)* },
     $output:ty, $body:expr) => {
        #[test]
        #[allow(unused, deprecated)]
        fn $name() {
            use $crate::observe::seen;
            use std::convert::identity;

            fn plain($($param: $ty),*) -> $output { $($start)* $body }
            #[rolldiff::model(jvp, $($option)*)]
            fn model($($param: $ty),*) -> $output { $($start)* $body }

            $crate::compare::check(&$crate::compare::Forms {
                arguments: |$draw| [$(format!("{:?}", identity::<$ty>($arg))),*].join(", "),
                plain: |$draw| seen(&plain($($arg),*)),
                annotated: |$draw| seen(&model($($arg),*)),
                jvp: |$draw| drop(model::jvp($($arg,)* &$draw.direction())),
                jvp_into: |$draw, out| seen(&model::jvp_into($($arg,)* &$draw.direction(), out)),
            });
        }
    };
}

pub struct Forms {
    pub arguments: fn(&mut Draw) -> String,
    pub plain: fn(&mut Draw) -> Seen,
    pub annotated: fn(&mut Draw) -> Seen,
    pub jvp: fn(&mut Draw),
    pub jvp_into: fn(&mut Draw, &mut [f64]) -> Seen,
}

pub fn check(forms: &Forms) {
    let mut slopes_checked = 0;
    for seed in 0..DRAWS {
        // The check of debug builds runs only without lanes.
        force_level(Some(if seed % 3 == 0 { Level::highest_testable() } else { Level::Scalar }));
        match compare(forms, seed) {
            Ok(is_smooth) => slopes_checked += usize::from(is_smooth),
            Err(fault) => {
                panic!("{fault}\nfor draw {seed}: {}", (forms.arguments)(&mut Draw::new(seed, 0.0)))
            }
        }
    }
    assert!(slopes_checked >= 3, "too few of the draws suit this body");
}

/// Says whether the derivative could be compared too.
fn compare(forms: &Forms, seed: u64) -> Result<bool, String> {
    let draw = || Draw::new(seed, 0.0);
    let annotated = attempt(|| (forms.annotated)(&mut draw()));
    let expected = match attempt(|| (forms.plain)(&mut draw())) {
        Ok(expected) => expected,
        Err(_) if annotated.is_err() && attempt(|| (forms.jvp)(&mut draw())).is_err() => {
            return Ok(false);
        }
        Err(message) => return Err(format!("only the library panics: {message}")),
    };
    let mut slopes = vec![f64::NAN; expected.floats.len()];
    let mut traced = attempt(|| (forms.jvp_into)(&mut draw(), &mut slopes));
    // The buffer must fit a result of fixed size even where there is none.
    if let (Some(len), true) =
        (traced.as_ref().err().and_then(|message| needed_len(message)), slopes.is_empty())
    {
        traced = attempt(|| (forms.jvp_into)(&mut draw(), &mut vec![0.0; len]));
    }
    for (form, found) in [("the annotated function", annotated), ("`jvp_into`", traced)] {
        if !found.as_ref().is_ok_and(|found| found.matches(&expected)) {
            return Err(format!("{form} gives {found:?}\nand the library {expected:?}"));
        }
    }
    let Some(differences) =
        draw().is_generic().then(|| differences(forms, seed, &expected)).flatten()
    else {
        return Ok(false);
    };
    if !are_close(&slopes, &differences, 1e-5) {
        return Err(format!("the slopes are {slopes:?}\nand the differences {differences:?}"));
    }
    Ok(true)
}

fn needed_len(message: &str) -> Option<usize> {
    message.strip_suffix(" is needed")?.rsplit(' ').next()?.parse().ok()
}

/// Central differences of the plain function, if two step sizes agree on them.
fn differences(forms: &Forms, seed: u64, centre: &Seen) -> Option<Vec<f64>> {
    let at = |step| {
        attempt(|| (forms.plain)(&mut Draw::new(seed, step)))
            .ok()
            .filter(|at| at.facts == centre.facts)
    };
    let with_step = |step: f64| {
        let (above, below) = (at(step)?.floats, at(-step)?.floats);
        Some(
            above
                .iter()
                .zip(below)
                .map(|(above, below)| (above - below) / (2.0 * step))
                .collect::<Vec<f64>>(),
        )
    };
    let (coarse, fine) = (with_step(1e-5)?, with_step(1e-6)?);
    are_close(&coarse, &fine, 1e-6).then_some(fine)
}

fn are_close(found: &[f64], expected: &[f64], tolerance: f64) -> bool {
    found
        .iter()
        .zip(expected)
        .all(|(found, expected)| (found - expected).abs() <= tolerance * (1.0 + expected.abs()))
}

/// The result or the panic's message. Thousands of panics are expected, so they print nothing.
fn attempt<T>(call: impl FnOnce() -> T) -> Result<T, String> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = take_hook();
        set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                report(panic);
            }
        }));
    });
    IS_QUIET.set(true);
    let result = catch_unwind(AssertUnwindSafe(call));
    IS_QUIET.set(false);
    result.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().copied().unwrap_or_default().to_owned(),
    })
}
