//! The arguments of each kind of table.

use crate::table::Point;

const NAN: f64 = f64::NAN;
const COUNTS: [usize; 9] = [0, 1, 2, 3, 4, 7, usize::MAX / 2 + 1, usize::MAX - 1, usize::MAX];

fn points(smooth: &[&[f64]], special: Vec<Vec<f64>>, counts: &[usize]) -> Vec<Point> {
    let lists =
        smooth.iter().map(|x| (x.to_vec(), true)).chain(special.into_iter().map(|x| (x, false)));
    lists
        .flat_map(|(x, is_smooth)| {
            counts.iter().map(move |&k| Point { x: x.clone(), k, is_smooth })
        })
        .collect()
}

pub fn floats() -> Vec<Point> {
    let sizes = [0.0, 0.5, 1.0, 2.5, 1e-310, 1e-40, f64::MAX, f64::INFINITY];
    let values: Vec<f64> = sizes.iter().flat_map(|&size| [size, -size]).chain([NAN]).collect();
    let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let triples = pairs.flat_map(|(a, b)| [-0.0, 1.0, NAN].map(|c| vec![a, b, c]));
    points(
        &[&[0.3, 0.7, 1.9], &[1.4, 0.6, 2.2], &[-1.7, -0.6, 0.4], &[2.7, 1.2, 2.1]],
        triples.collect(),
        &[3],
    )
}

/// The first two floats are cast to the table's type, which saturates.
pub fn integers() -> Vec<Point> {
    let values = [0.0, 1.0, -1.0, 2.0, 7.0, -7.0, 200.0, 1e10, 1e19, 1e30, -1e30, NAN];
    let pairs = values.iter().flat_map(|&a| values.map(|b| vec![a, b, 1.0]));
    points(&[&[7.5, 2.5, 1.3], &[2.5, 7.5, 1.3], &[-7.5, 2.5, 1.3]], pairs.collect(), &[3])
}

pub fn lists() -> Vec<Point> {
    let special: [&[f64]; 10] = [
        &[],
        &[-0.0],
        &[1.0, 1.0, 1.0],
        &[2.0, 1.0, 2.0],
        &[0.0, -0.0, 0.0],
        &[-0.0, -0.0, -0.0],
        &[-0.0, 0.0, -0.0, 0.0],
        &[NAN, 2.0, 0.5],
        &[0.5, NAN, 2.0],
        &[0.5, f64::INFINITY, NAN],
    ];
    let smooth: [&[f64]; 6] = [
        &[1.3],
        &[0.3, 1.8],
        &[0.3, 0.7, 1.9],
        &[1.4, -0.6, 2.2],
        &[1.6, 2.3, 0.4, 1.2],
        &[1.1, 2.7, -0.4, 1.8, 0.3, 3.1],
    ];
    points(&smooth, special.map(<[f64]>::to_vec).to_vec(), &COUNTS)
}

pub fn options() -> Vec<Point> {
    let special = vec![vec![0.0, -0.0, 1.0], vec![-0.0, NAN, 1.0], vec![NAN, 0.0, -0.0]];
    points(
        &[&[0.3, 0.7, 1.9], &[1.4, -0.6, 2.2], &[-1.7, 0.6, 0.4], &[-1.2, -0.8, 0.9]],
        special,
        &[0],
    )
}
