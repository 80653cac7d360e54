//! The loops that stay on one thread are right, and say why.

use rayon::prelude::*;

models! { [0, 12, 150], |x, mesh, y|
    fn a_new_list_for_each_item() -> f64 {
        let count = 2 + mesh.starts.len() % 2;
        let powers = |x: &f64| (0..count).map(|k| x.powi(k as i32)).collect::<Vec<f64>>();
        let join = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(&b).map(|(a, b)| a + b).collect();
        let moments = x.par_iter().map(powers).reduce(|| vec![0.0; count], join);
        (moments[1] * moments[count - 1]).sin()
    }

    fn the_greatest_in_each_bin() -> f64 {
        let raise = |mut bins: Vec<f64>, (i, x): (usize, &f64)| {
            let bin = i % bins.len();
            bins[bin] = bins[bin].max(x.sin() + f64::from(i < 9) * 3.0);
            bins
        };
        let zeros = || vec![0.0; 9 + mesh.starts.len()];
        let join = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(&b).map(|(a, b)| a.max(*b)).collect();
        x.par_iter().enumerate().fold(zeros, raise).reduce(zeros, join).iter().take(9).map(|x| x * x).sum()
    }

    fn any_element_of_the_other_half() -> f64 {
        y.copy_from_slice(x);
        let (low, high) = y.split_at_mut(x.len() / 2);
        high.par_iter_mut().enumerate().for_each(|(i, y)| *y *= low[i * 7 % low.len()].cos());
        y.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }
}
