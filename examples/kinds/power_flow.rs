//! The active and reactive power that each bus of an AC grid sends into its lines.

use crate::timing::{batch, print_row};
use crate::{check, scattered};
use rolldiff::{Sparse, model};

pub struct Line {
    from: usize,
    to: usize,
    conductance: f64,
    susceptance: f64,
}

with_plain_twin! {
    #[model(wrt(voltage, angle), sparse_jacobian)]
    pub fn power(
        voltage: &[f64],
        angle: &[f64],
        lines: &[crate::power_flow::Line],
        active: &mut [f64],
        reactive: &mut [f64],
    ) {
        active.fill(0.0);
        reactive.fill(0.0);
        for line in lines {
            let (i, j) = (line.from, line.to);
            let (g, b) = (line.conductance, line.susceptance);
            let (sin, cos) = (angle[i] - angle[j]).sin_cos();
            let both: f64 = voltage[i] * voltage[j];
            active[i] += g * voltage[i].powi(2) - both * (g * cos + b * sin);
            active[j] += g * voltage[j].powi(2) - both * (g * cos - b * sin);
            reactive[i] += -b * voltage[i].powi(2) - both * (g * sin - b * cos);
            reactive[j] += -b * voltage[j].powi(2) + both * (g * sin + b * cos);
        }
    }
}

const BUSES: usize = 1000;

/// A ring, with a tie from every second bus to one further on.
fn grid() -> Vec<Line> {
    let ring = (0..BUSES).map(|bus| (bus, bus + 1));
    let ties = (0..BUSES).step_by(2).map(|bus| (bus, bus + 2 + bus * 7919 % 61));
    ring.chain(ties)
        .zip(scattered(5, 2 * BUSES, 1.0, 4.0))
        .map(|((from, to), g)| Line { from, to: to % BUSES, conductance: g, susceptance: -3.0 * g })
        .collect()
}

pub fn report() {
    let lines: &[Line] = &grid();
    let x: Vec<f64> = [scattered(6, BUSES, 0.95, 1.05), scattered(7, BUSES, -0.3, 0.3)].concat();
    let (voltage, angle) = x.split_at(BUSES);
    let [p1, q1, p2, q2, p3, q3] = &mut std::array::from_fn(|_| vec![0.0; BUSES]);

    let mut jacobian: Sparse<f64> = power::sparse_jacobian(voltage, angle, lines, p1, q1);
    let power_at = |x: &[f64]| {
        let (mut active, mut reactive) = (vec![0.0; BUSES], vec![0.0; BUSES]);
        plain::power(&x[..BUSES], &x[BUSES..], lines, &mut active, &mut reactive);
        [active, reactive].concat()
    };
    check::sparse(&x, power_at, &jacobian);

    print_row(
        &format!("power flow, {BUSES} buses, {} lines", lines.len()),
        batch(|| plain::power(voltage, angle, lines, p1, q1)),
        batch(|| power(voltage, angle, lines, p2, q2)),
        vec![(
            "sparse_jacobian",
            batch(|| power::sparse_jacobian_into(voltage, angle, lines, p3, q3, &mut jacobian)),
        )],
    );
}
