//! diffsol finds a Jacobian's structure by putting a NaN into `v` and looking for it in the
//! product.

/// The outputs that turn NaN, for each input in turn.
fn probe<const N: usize>(jvp: impl Fn(&[f64]) -> Vec<f64>) -> [Vec<usize>; N] {
    std::array::from_fn(|input| {
        let mut v = [0.0; N];
        v[input] = f64::NAN;
        jvp(&v)
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_nan())
            .map(|(output, _)| output)
            .collect()
    })
}

#[rolldiff::model(jvp)]
fn smooth(y: &[f64; 3]) -> [f64; 4] {
    [y[0] * y[1], y[1].powi(3), y[2].sqrt(), y[0] / (1.0 + y[2] * y[2])]
}

#[rolldiff::model(jvp)]
fn chain(y: &[f64]) -> Vec<f64> {
    y.windows(2).map(|pair| pair[0] * pair[1].exp()).collect()
}

#[rolldiff::model(jvp, sparse_jacobian)]
fn switched(y: &[f64; 2]) -> f64 {
    if y[0] > 0.0 { y[1] } else { y[0] }
}

#[test]
fn a_nan_passes_through_partials_that_are_zero_or_infinite() {
    assert_eq!(probe(|v| smooth::jvp(&[0.0; 3], v)), [vec![0, 3], vec![0, 1], vec![2, 3]]);
}

#[test]
fn a_nan_stays_in_its_lane() {
    let expected = std::array::from_fn(|input| {
        (0..19).filter(|row| (*row..row + 2).contains(&input)).collect()
    });
    assert_eq!(probe::<20>(|v| chain::jvp(&[0.0; 20], v)), expected as [Vec<usize>; 20]);
}

#[test]
fn a_probe_sees_one_side_of_a_branch_and_a_sparse_jacobian_both() {
    assert_eq!(probe(|v| switched::jvp(&[0.0; 2], v)), [vec![0], vec![]]);
    assert_eq!(switched::sparse_jacobian(&[0.0; 2]).col_indices(), [0, 1]);
}
