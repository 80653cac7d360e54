//! The neo-Hookean energy of a sheet of triangles, whose corners come from an index table.

use crate::timing::{batch, print_row};
use crate::{check, scattered};
use rolldiff::{Sparse, model};

with_plain_twin! {
    #[model(wrt(position), gradient, sparse_hessian)]
    pub fn energy(position: &[[f64; 2]], triangles: &[[usize; 3]], inverse_rest: &[[f64; 4]], areas: &[f64]) -> f64 {
        const SHEAR: f64 = 0.4;
        const BULK: f64 = 1.7;
        let mut total: f64 = 0.0;
        for (e, &[a, b, c]) in triangles.iter().enumerate() {
            let u: [f64; 2] = [position[b][0] - position[a][0], position[b][1] - position[a][1]];
            let v: [f64; 2] = [position[c][0] - position[a][0], position[c][1] - position[a][1]];
            let m: [f64; 4] = inverse_rest[e];
            let f: [f64; 4] = [
                u[0] * m[0] + v[0] * m[2],
                u[0] * m[1] + v[0] * m[3],
                u[1] * m[0] + v[1] * m[2],
                u[1] * m[1] + v[1] * m[3],
            ];
            let stretch: f64 = f.iter().map(|f| f * f).sum();
            let log_volume: f64 = (f[0] * f[3] - f[1] * f[2]).ln();
            total += areas[e] * (0.5 * SHEAR * (stretch - 2.0) - SHEAR * log_volume + 0.5 * BULK * log_volume.powi(2));
        }
        total
    }
}

/// Nodes along each side of the sheet.
const SIDE: usize = 33;

pub fn report() {
    let corners = (0..SIDE * (SIDE - 1)).filter(|node| node % SIDE != SIDE - 1);
    let triangles: &[[usize; 3]] = &corners
        .flat_map(|n| [[n, n + 1, n + SIDE], [n + SIDE + 1, n + SIDE, n + 1]])
        .collect::<Vec<_>>();
    let inverse_rest: &[[f64; 4]] =
        &[[1.0, 0.0, 0.0, 1.0], [-1.0, 0.0, 0.0, -1.0]].repeat(triangles.len() / 2);
    let areas: &[f64] = &vec![0.5; triangles.len()];
    let mut x: Vec<f64> = scattered(1, 2 * SIDE * SIDE, -0.15, 0.15);
    for (node, point) in x.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        *point = [point[0] + (node % SIDE) as f64, point[1] + (node / SIDE) as f64];
    }
    let position: &[[f64; 2]] = x.as_chunks().0;

    let gradient_at = |x: &[f64]| {
        let mut gradient: Vec<f64> = vec![0.0; x.len()];
        energy::gradient_into(x.as_chunks().0, triangles, inverse_rest, areas, &mut gradient);
        gradient
    };
    let mut gradient: Vec<f64> = gradient_at(&x);
    let mut hessian: Sparse<f64> = energy::sparse_hessian(position, triangles, inverse_rest, areas);
    check::gradient(
        &x,
        |x| plain::energy(x.as_chunks().0, triangles, inverse_rest, areas),
        &gradient,
    );
    check::sparse(&x, gradient_at, &hessian.to_full());

    print_row(
        &format!("finite elements, {} triangles", triangles.len()),
        batch(|| plain::energy(position, triangles, inverse_rest, areas)),
        batch(|| energy(position, triangles, inverse_rest, areas)),
        vec![
            (
                "gradient",
                batch(|| {
                    energy::gradient_into(position, triangles, inverse_rest, areas, &mut gradient)
                }),
            ),
            (
                "sparse_hessian",
                batch(|| {
                    energy::sparse_hessian_into(
                        position,
                        triangles,
                        inverse_rest,
                        areas,
                        &mut hessian,
                    )
                }),
            ),
        ],
    );
}
