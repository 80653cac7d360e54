//! Compares the bits of the values, the panics, and a directional derivative with a finite
//! difference.

use crate::table::{Form, Point, Table};
use std::panic::{UnwindSafe, catch_unwind};

pub fn faults(table: &Table) -> Vec<String> {
    let points = (table.points)();
    let mut faults = Vec::new();
    for row in table.rows {
        for form in row.forms {
            let slopes: Result<usize, String> = (points
                .iter()
                .filter(|point| (form.takes)(&point.x)))
            .map(|point| compare(form, point).map_err(|fault| format!("{fault} at {point:?}")))
            .sum();
            let fault = match slopes {
                Ok(0) => "no slope was compared".into(),
                Ok(_) => continue,
                Err(fault) => fault,
            };
            faults.push(format!("{}, {}, `{}`: {fault}", table.ty, form.name, row.code));
        }
    }
    faults
}

fn outcome(run: impl FnOnce() -> Vec<f64> + UnwindSafe) -> Option<Vec<f64>> {
    catch_unwind(run).ok()
}

/// Gives the number of slopes that it compared.
fn compare(form: &Form, &Point { ref x, k, is_smooth }: &Point) -> Result<usize, String> {
    let v: Vec<f64> =
        (0..x.len()).map(|i| 0.5 + 0.3 * (i as f64 + 1.0).sin() * (i as f64 + 1.0)).collect();
    let (plain, slopes) = (outcome(|| (form.plain)(x, k)), outcome(|| (form.jvp)(x, k, &v)));
    let agrees = |name: &str, found: Option<Vec<f64>>| {
        // This form tells the zeros apart, but not the NaNs.
        let is_same = format!("{found:?}") == format!("{plain:?}");
        if is_same { Ok(()) } else { Err(format!("{name} gives {found:?} instead of {plain:?}")) }
    };
    agrees("the annotated function", outcome(|| (form.annotated)(x, k)))?;
    let Some(value) = &plain else { return agrees("`jvp`", slopes).map(|()| 0) };
    agrees("`jvp_into`", outcome(|| (form.traced)(x, k, value.len())))?;
    let slopes = slopes.ok_or("`jvp` panics")?;
    if !is_smooth {
        return Ok(0);
    }
    let step = form.epsilon.cbrt() / 4.0;
    let [above, below] = [step, -step]
        .map(|h| (form.plain)(&x.iter().zip(&v).map(|(x, v)| x + h * v).collect::<Vec<_>>(), k));
    let mut compared = 0;
    for i in (0..value.len()).filter(|&i| value[i].is_finite()) {
        let difference = (above[i] - below[i]) / (2.0 * step);
        let is_near = (slopes[i] - difference).abs()
            <= 4e3 * step * step * (1.0 + difference.abs() + value[i].abs());
        is_near
            .then(|| compared += 1)
            .ok_or(format!("slope {i} is {} instead of {difference}", slopes[i]))?;
    }
    Ok(compared)
}
