//! One output at a time.

use rolldiff::{Sparse, model};

#[model(wrt(x), sparse_jacobian, each_output)]
fn balances(x: &[f64; 12], gain: f64, y: &mut [f64; 23]) -> f64 {
    let shared = (x[0] * x[11]).exp();
    let rare = if x[3] > 0.0 { shared.ln_1p() * x[3] } else { x[4] };
    for i in 0..10 {
        y[2 * i] = shared * (x[i] - x[i + 1]).sin() * (1.0 + i as f64);
        y[2 * i + 1] = gain * x[(7 * i) % 12].tanh();
    }
    (y[20], y[21]) = (rare * shared, 2.5);
    rare + x[5]
}

#[test]
fn each_output_and_its_row_agree_with_the_whole() {
    let mut row = Sparse::new();
    for sign in [1.0, -1.0] {
        let (x, mut y) = (std::array::from_fn(|i| sign * (0.3 + 0.1 * i as f64)), [7.0; 23]);
        let (first, jacobian) =
            (balances(&x, 1.5, &mut y), balances::sparse_jacobian(&x, 1.5, &mut [7.0; 23]));
        for (i, expected) in std::iter::once(first).chain(y).enumerate() {
            let mut untouched = [7.0; 23];
            assert_eq!(balances::output(&x, 1.5, &mut untouched, i), expected, "output {i}");
            assert_eq!(
                balances::output_gradient_into(&x, 1.5, &mut untouched, i, &mut row),
                expected
            );
            let entries: Vec<_> = jacobian.triplets().filter(|entry| entry.0 == i).collect();
            assert_eq!(
                (row.nrows(), row.ncols(), row.nnz(), untouched),
                (1, 12, entries.len(), [7.0; 23])
            );
            for (own, whole) in row.triplets().zip(entries) {
                assert!(
                    own.1 == whole.1 && (own.2 - whole.2).abs() < 1e-12,
                    "{own:?} is not {whole:?}"
                );
            }
        }
    }
}

#[test]
#[should_panic(expected = "the len is 24 but the index is 24")]
fn an_output_beyond_the_last_panics() {
    balances::output(&[0.0; 12], 1.0, &mut [0.0; 23], 24);
}
