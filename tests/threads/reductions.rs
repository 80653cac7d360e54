//! Loops that give something other than a sum of floats, or a list with an item for each iteration.

use rayon::prelude::*;

models! { [0, 12, 150], |x, mesh, y|
    fn a_product(all) -> f64 {
        x.par_iter().map(|x| 1.0 + 1e-3 * x.sin()).product()
    }

    fn a_maximum(all) -> f64 {
        let lifted = x.par_iter().enumerate().map(|(i, x)| x.sin() + f64::from(i == 7) * 3.0);
        lifted.reduce(|| -9.0, f64::max)
    }

    fn the_best_and_where_it_is(all) -> f64 {
        let lifted = x.par_iter().enumerate().map(|(i, x)| (i, x.sin() + f64::from(i == 9) * 3.0));
        lifted.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |(i, best)| best * x[i])
    }

    fn maps_that_do_not_commute(all) -> f64 {
        let steps = x.par_iter().map(|x| (1.0 - 1e-4 * x * x, 1e-2 * x.sin()));
        let (scale, shift) = steps.reduce(|| (1.0, 0.0), |a, b| (a.0 * b.0, a.1 * b.0 + b.1));
        scale + shift
    }

    fn some_of_them_without_an_identity(all) -> f64 {
        let some = x.par_iter().zip(&mesh.weights).filter(|(_, w)| **w > 0.5).map(|(x, w)| w * x.cos());
        some.reduce_with(f64::hypot).unwrap_or(0.0)
    }

    fn a_sum_and_a_count(all) -> f64 {
        let add = |(sum, count): (f64, usize), x: &f64| (sum + x.exp(), count + 1);
        let runs = x.par_iter().filter(|x| x.abs() < 2.0).fold(|| (0.0, 0), add);
        let (sum, count) = runs.reduce(|| (0.0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        sum / (1 + count) as f64
    }

    fn counted(all) -> f64 {
        let count = x.par_iter().zip(&mesh.weights).filter(|(x, w)| x.sin() < 5.0 * w.signum()).count();
        let ranks: usize = x.par_iter().map(|x| usize::from(x.exp() < 9.0)).sum();
        x.first().map_or(0.0, |x| x.sin() * (count + ranks) as f64)
    }

    fn filtered_and_collected(all) -> f64 {
        let near = mesh.near.par_iter().filter(|edge| edge.0 % 3 > 0).map(|&(a, b)| (a, x[a] * x[b]));
        let kept: Vec<(usize, f64)> = near.filter_map(|(a, p)| (p < 2.0).then(|| (a, p.exp()))).collect();
        kept.windows(2).map(|pair| (pair[0].1 - pair[1].1).sin() * x[pair[0].0]).sum()
    }

    fn unzipped(all) -> f64 {
        let (a, b): (Vec<f64>, Vec<f64>) = x.par_iter().map(|x| (x.sin(), x.exp())).unzip();
        a.iter().zip(b.iter().rev()).map(|(a, b)| a * b).sum()
    }

    fn filtered_into_a_list_with_items(all) -> f64 {
        let mut terms = x.to_vec();
        terms.par_extend(x.par_iter().filter(|x| x.abs() < 2.0).map(|x| x.exp()));
        terms.iter().map(|term| term.sin()).sum()
    }

    fn log_sum_exp(all) -> f64 {
        let shift = x.par_iter().copied().reduce(|| -9.0, f64::max);
        shift + (1.0 + x.par_iter().map(|x| (x - shift).exp()).sum::<f64>()).ln()
    }

    fn any_number_of_items_for_each(all) -> f64 {
        let pairs = |(i, list): (usize, &Vec<usize>)| list.iter().map(|&j| (x[i] * x[j]).sin()).collect::<Vec<f64>>();
        let all: Vec<f64> = mesh.lists.par_iter().enumerate().flat_map(pairs).chain(x.par_iter().copied()).collect();
        all.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn filtered_and_unzipped(all) -> f64 {
        let kept = x.par_iter().enumerate().filter(|(i, _)| i % 3 > 0);
        let (places, terms): (Vec<usize>, Vec<f64>) = kept.map(|(i, x)| (i / 2, x.exp())).unzip();
        places.iter().zip(&terms).map(|(&place, term)| (x[place] * term).sin()).sum()
    }

    fn the_least_index(all) -> f64 {
        let stretch = |spring: &&Spring| x[spring.ends[0]].cos() + f64::from(spring.ends[0] == 0) * -3.0;
        let first = mesh.springs[..x.len()].par_iter().filter(|spring| stretch(spring) < -1.5).map(|spring| spring.ends[0]);
        first.min().map_or(0.0, |at| x[at].sin())
    }
}
