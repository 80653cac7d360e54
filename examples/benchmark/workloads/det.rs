//! The determinant of an 8 by 8 matrix, by expansion in minors (GradBench's `det`).
use crate::workload::*;

/// A stack takes the place of recursion, which rolldiff refuses where the depth is known only at run time.
#[rolldiff::model(wrt(a), gradient)]
fn determinant(a: &[f64], n: usize) -> f64 {
    // Row `r` has the columns `cols[r..]` left, in order, and has tried `tried[r]` of them.
    let mut cols: Vec<usize> = (0..n).collect();
    let (mut tried, mut sums) = (vec![0; n], vec![0.0; n]);
    let mut row = 0;
    loop {
        while row + 1 < n {
            sums[row] = 0.0;
            tried[row] = 0;
            row += 1;
        }
        let mut minor = a[row * n + cols[row]];
        loop {
            if row == 0 {
                return minor;
            }
            row -= 1;
            let term = a[row * n + cols[row]] * minor;
            sums[row] += if tried[row] % 2 == 0 { term } else { -term };
            tried[row] += 1;
            if row + tried[row] < n {
                cols.swap(row, row + tried[row]);
                row += 1;
                break;
            }
            for j in row + 1..n {
                cols.swap(j - 1, j);
            }
            minor = sums[row];
        }
    }
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    Inputs { outputs: 1, wrt: vec![("a", rng.floats(64, -1.0, 1.0))], sizes: vec![("n", 8)], ..Inputs::default() }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    y[0] = determinant(i.floats("a"), i.size("n"));
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    y[0] = determinant::gradient_into(i.floats("a"), i.size("n"), &mut out.dense);
}
