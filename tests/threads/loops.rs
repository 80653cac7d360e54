//! Each way to write a loop, and each way in which its parts share memory.

use rayon::prelude::*;

fn bond(d: f64) -> f64 {
    (1.0 + d * d).ln()
}

models! { [0, 12, 30_000], |x, mesh, y|
    fn neighbouring_edges(all) -> f64 {
        mesh.near.par_iter().map(|&(a, b)| bond(x[a] - x[b])).sum()
    }

    fn scattered_edges_with_a_filter(all) -> f64 {
        mesh.far.par_iter().filter(|edge| edge[0] % 3 != 0).map(|&[a, b]| bond(x[a] * x[b])).sum()
    }

    fn passive_structs(all) -> f64 {
        mesh.springs.par_iter().map(|s| s.stiffness * bond(x[s.ends[0]] - x[s.ends[1]])).sum()
    }

    fn chunks(all) -> () {
        y.par_chunks_mut(2).zip(x.par_chunks(2)).for_each(|(y, x)| {
            y[0] = x[0] * x[1].exp();
            y[1] = x[1] - x[0].sin();
        });
    }

    fn periodic_stencil(all) -> () {
        let n = x.len();
        y.par_iter_mut().enumerate().with_min_len(8).for_each(|(i, y)| {
            *y = bond(x[(i + 1) % n] - x[i]) * x[(i + n - 1) % n];
        });
    }

    fn two_fields(all) -> () {
        let (u, v) = x.split_at(x.len() / 2);
        let (du, dv) = y.split_at_mut(x.len() / 2);
        du.par_iter_mut().zip_eq(dv).zip(u.par_iter().zip(v)).for_each(|((du, dv), (u, v))| {
            *du = u * u * v.sin();
            *dv = bond(u - v);
        });
    }

    fn rows_of_a_table(all) -> () {
        y.par_iter_mut().enumerate().for_each(|(i, y)| {
            let row = &mesh.neighbours[mesh.starts[i]..mesh.starts[i + 1]];
            *y = row.iter().map(|&j| bond(x[i] - x[j])).sum();
        });
    }

    fn windows_of_what_was_collected(all) -> f64 {
        let flux: Vec<f64> = x.par_iter().zip(&mesh.weights).map(|(x, w)| (w * x).tanh()).collect();
        flux.par_windows(3).map(|f| bond(f[0] - f[2]) * f[1]).sum()
    }

    fn few_parameters_and_many_points(all) -> f64 {
        let p = &x[..x.len().min(5)];
        let point = |&t: &f64| {
            let powers: Vec<f64> = (0..p.len()).map(|k| t.powi(k as i32)).collect();
            bond(p.iter().zip(&powers).map(|(p, power)| p * power).sum())
        };
        mesh.weights.par_iter().map(point).sum::<f64>() / (1 + x.len()) as f64
    }

    fn steps_in_time(all) -> () {
        let n = x.len();
        let mut state = x.to_vec();
        for _ in 0..2 + n % 2 {
            let old = state.clone();
            state.par_iter_mut().enumerate().for_each(|(i, u)| *u += 0.1 * old[(i + 1) % n].sin());
        }
        y.copy_from_slice(&state);
    }

    fn reduced_pairs(all) -> f64 {
        let (a, b) = (0..x.len())
            .into_par_iter()
            .rev()
            .map(|i| (bond(x[i]), x[i].cos()))
            .reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        a - 2.0 * b
    }

    fn folded_and_summed(all) -> f64 {
        x.par_chunks_exact(3).fold(|| 0.0, |sum, x| sum + bond(x[0] * x[1] - x[2])).sum()
    }

    fn work_space(all) -> f64 {
        let smooth_maximum = |work: &mut Vec<f64>, x: &[f64]| {
            work.clear();
            work.extend(x.iter().map(|x| x.exp()));
            work.iter().sum::<f64>().ln()
        };
        y.par_iter_mut().zip(x).for_each_with([0.0; 2], |work, (y, x)| {
            *work = [x.sin(), x.cos()];
            *y = work[0] * work[1];
        });
        x.par_chunks(4).map_init(Vec::new, smooth_maximum).sum()
    }

    fn lists_that_are_filled_and_joined(all) -> f64 {
        let mut terms = Vec::new();
        x.par_iter().map(|x| x.sin()).collect_into_vec(&mut terms);
        terms.par_extend(x.par_iter().map(|&x| bond(x)));
        let (low, high) = terms.split_at(x.len() / 2);
        let total = |half: &[f64]| half.par_iter().map(|term| term.cos()).sum::<f64>();
        let (low, high) = rayon::join(|| total(low), || total(high));
        low - high
    }

    fn flattened_and_chained(all) -> f64 {
        let ends = mesh.springs.par_chunks(2).flat_map_iter(|pair| pair[0].ends.map(|end| x[end]));
        let large = x.par_iter().zip(&mesh.springs).filter_map(|(&x, s)| (x > -2.0).then_some(x * s.stiffness));
        ends.chain(large).chain(x.par_iter().copied().skip(3).take(7000)).map(bond).sum()
    }

    fn extremes_and_products(all) -> f64 {
        let some = || x.par_iter().take(5).cloned();
        let (a, b): (Vec<f64>, Vec<f64>) = some().map(|x| (x.sin(), x * x)).unzip();
        let highest = a.par_iter().copied().max_by(f64::total_cmp).unwrap_or(0.0);
        highest + b.into_par_iter().product::<f64>() + some().reduce_with(f64::min).unwrap_or(1.0)
    }

    fn inner_loops_without_a_useful_bound(all) -> f64 {
        let all = if mesh.near.is_empty() { 0 } else { usize::MAX };
        let term = |i: usize| {
            let mut sum: f64 = x[i..].iter().take(all).take(3).map(|x| x.sin()).sum();
            for j in 0.. {
                if j == 2 || i + j + 2 >= x.len() {
                    break;
                }
                sum += bond(x[i + j + 2]);
            }
            sum
        };
        (0..x.len()).into_par_iter().map(term).sum()
    }

    fn filtered_and_collected(all) -> f64 {
        let kept: Vec<f64> = x.par_iter().step_by(2).filter(|x| x.abs() < 2.0).map(|x| x * x).collect();
        kept.iter().map(|&x| bond(x)).sum()
    }

    fn forces_in_a_list_for_each_run(all) -> () {
        let zeros = || vec![0.0; x.len()];
        let add = |mut force: Vec<f64>, &(a, b): &(usize, usize)| {
            force[a] += bond(x[a] - x[b]);
            force[b] -= bond(x[a] - x[b]);
            force
        };
        let join = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(&b).map(|(a, b)| a + b).collect();
        y.copy_from_slice(&mesh.near.par_iter().fold(zeros, add).reduce(zeros, join));
    }
}
