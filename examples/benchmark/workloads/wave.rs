//! The misfit of a 2-D wave at 16 receivers, after each of 100 leapfrog steps on a 64 by 64 grid, by the field of speeds.
use crate::workload::*;

#[rolldiff::model(wrt(speed), gradient)]
fn misfit(speed: &[f64], start: &[f64], receivers: &[usize], recorded: &[f64], n: usize) -> f64 {
    let courant: Vec<f64> = speed.iter().map(|c| 0.25 * c * c).collect();
    let (mut before, mut now, mut next) = (start.to_vec(), start.to_vec(), vec![0.0; n * n]);
    let mut total = 0.0;
    for trace in recorded.chunks(receivers.len()) {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                let at = i * n + j;
                let laplacian = now[at - 1] + now[at + 1] + now[at - n] + now[at + n] - 4.0 * now[at];
                next[at] = 2.0 * now[at] - before[at] + courant[at] * laplacian;
            }
        }
        std::mem::swap(&mut before, &mut now);
        std::mem::swap(&mut now, &mut next);
        total += receivers.iter().zip(trace).map(|(&at, seen)| (now[at] - seen).powi(2)).sum::<f64>();
    }
    0.5 * total
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    let (n, steps, receivers) = (64, 100, 16);
    let bump = |i: usize| (4.0 * (i * (n - 1 - i)) as f64 / (n * n) as f64).powi(8);
    Inputs {
        outputs: 1,
        wrt: vec![("speed", rng.floats(n * n, 0.8, 1.2))],
        data: vec![
            ("start", (0..n * n).map(|at| bump(at / n) * bump(at % n)).collect()),
            ("recorded", rng.floats(steps * receivers, -0.1, 0.1)),
        ],
        tables: vec![("receivers", (0..receivers).map(|r| 5 * n + 8 + 3 * r).collect())],
        sizes: vec![("n", n)],
    }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    let [speed, start, recorded] = ["speed", "start", "recorded"].map(|name| i.floats(name));
    y[0] = misfit(speed, start, i.table("receivers"), recorded, i.size("n"));
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    let [speed, start, recorded] = ["speed", "start", "recorded"].map(|name| i.floats(name));
    y[0] = misfit::gradient_into(speed, start, i.table("receivers"), recorded, i.size("n"), &mut out.dense);
}
