//! The kernel for matrix products against three plain loops. Small integers keep every sum exact.

use rolldiff::__private::{Level, Product, Real, Strided, force_level};

/// Row-major, column-major, backwards, with gaps, and with entries that share elements.
fn layouts(rows: i64, cols: i64) -> [Strided; 5] {
    [(0, cols, 1), (0, 1, rows), (rows * cols - 1, -cols, -1), (1, 2 * cols, 2), (0, 1, 1)]
        .map(|(start, down, across)| Strided { start, down, across })
}

fn index(at: Strided, i: i64, j: i64) -> usize {
    (at.start + i * at.down + j * at.across) as usize
}

/// A slice that ends with the matrix.
fn filled<T: Real>(at: Strided, rows: i64, cols: i64) -> Vec<T> {
    let len = index(at, 0, 0).max(index(at, rows - 1, cols - 1)) + 1;
    (0..len).map(|n| T::from_f64((n * n % 7) as f64 - 2.0)).collect()
}

fn check<T: Real>([rows, cols, depth]: [i64; 3], choice: usize, spoil: fn(&mut Vec<T>)) {
    let at = [
        layouts(rows, cols)[choice % 5],
        layouts(rows, depth)[choice / 5 % 5],
        layouts(depth, cols)[choice / 25],
    ];
    let (start, a, mut b) = (
        filled::<T>(at[0], rows, cols),
        filled::<T>(at[1], rows, depth),
        filled(at[2], depth, cols),
    );
    spoil(&mut b);
    let is_negated = choice.is_multiple_of(2);
    let mut expected: Vec<f64> = start.iter().map(|value| value.to_f64()).collect();
    for (i, j, k) in
        (0..rows * cols * depth).map(|n| (n / depth / cols, n / depth % cols, n % depth))
    {
        let (a, b) =
            (a[index(at[1], i, k)].to_f64(), b.get(index(at[2], k, j)).map_or(0.0, |b| b.to_f64()));
        expected[index(at[0], i, j)] += if a == 0.0 {
            0.0
        } else if is_negated {
            -a * b
        } else {
            a * b
        };
    }
    for &level in Level::testable() {
        force_level(Some(level));
        let mut result = start.clone();
        let factors = [(&a[..], at[1]), (&b[..], at[2])];
        let product = Product {
            result: (&mut result, at[0]),
            factors,
            sizes: [rows, cols, depth],
            is_negated,
            strong: Some(0),
        };
        if choice.is_multiple_of(3) {
            product.run::<true>()
        } else {
            product.run::<false>()
        }
        let agree = |(a, &b): (&T, &f64)| a.to_f64() == b || (a.to_f64().is_nan() && b.is_nan());
        assert!(
            result.iter().zip(&expected).all(agree),
            "{rows} x {cols} x {depth}, layouts {choice}, {level:?}"
        );
    }
}

#[test]
fn every_layout_and_every_rest_of_a_tile() {
    for choice in 0..125 {
        let sizes = [1 + choice as i64 % 13, 1 + choice as i64 % 37, [1, 5, 130][choice % 3]];
        check::<f64>(sizes, choice, |_| {});
        check::<f32>([sizes[1], sizes[0], sizes[2].min(7)], choice, |_| {});
    }
}

#[test]
fn a_strong_zero_hides_an_infinity() {
    (0..25).for_each(|choice| check::<f64>([9, 11, 4], choice, |b| b[5] = f64::INFINITY));
}

#[test]
fn an_element_out_of_range_is_zero() {
    (0..25).for_each(|choice| check::<f64>([9, 11, 4], 5 * choice, |b| _ = b.pop()));
}
