//! Loops whose reverse sweep comes later, and needs what their inner loops have computed.

use rayon::prelude::*;

fn kernel(d: f64) -> f64 {
    (-d * d).exp()
}

models! { [0, 12, 150], |x, mesh, y|
    fn rows_of_a_table(all) -> f64 {
        let density = |i: usize| {
            let row = &mesh.neighbours[mesh.starts[i]..mesh.starts[i + 1]];
            row.iter().map(|&j| kernel(x[i] - x[j])).sum::<f64>()
        };
        let densities: Vec<f64> = (0..x.len()).into_par_iter().map(density).collect();
        densities.par_windows(2).map(|pair| (1.0 + pair[0] * pair[1]).ln()).sum()
    }

    fn lists_of_neighbours(all) -> f64 {
        let density = |(own, list): (&f64, &Vec<usize>)| {
            let mut sum = 0.0;
            for &j in list {
                sum += kernel(own - x[j]);
            }
            sum
        };
        let densities: Vec<f64> = x.par_iter().zip(&mesh.lists).map(density).collect();
        densities.iter().zip(x).map(|(density, x)| (density * x).sin()).sum()
    }

    fn steps_of_one_length(all) -> f64 {
        let steps = 3 + mesh.starts.len() % 2;
        let run = |&x: &f64| (0..steps).fold(x, |u, _| u + 0.1 * (u * x).sin());
        let ends: Vec<f64> = x.par_iter().map(run).collect();
        ends.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn steps_that_stop(all) -> f64 {
        let run = |(&x, &w): (&f64, &f64)| {
            let (mut u, mut time) = (x, w);
            while time < 1.0 {
                u += 0.1 * (u * x).sin();
                time += 0.4;
            }
            u
        };
        let ends: Vec<f64> = x.par_iter().zip(&mesh.weights).map(run).collect();
        ends.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn a_list_in_each_iteration(all) -> f64 {
        let layer = |(i, &own): (usize, &f64)| {
            let mut hidden: Vec<f64> = (0..2 + i % 3).map(|k| (own + k as f64).tanh()).collect();
            hidden[0] *= hidden[1];
            hidden.iter().map(|h| h * h).sum::<f64>()
        };
        let outputs: Vec<f64> = x.par_iter().enumerate().map(layer).collect();
        outputs.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn a_list_of_one_length_in_each_iteration(all) -> f64 {
        let width = 2 + mesh.starts.len() % 2;
        let layer = |&own: &f64| {
            let hidden: Vec<f64> = (0..width).map(|k| (own + k as f64).tanh()).collect();
            (0..width).map(|k| hidden.iter().map(|h| (h * k as f64).sin()).sum::<f64>().cos()).sum::<f64>()
        };
        let outputs: Vec<f64> = x.par_iter().map(layer).collect();
        outputs.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn in_each_step_of_time(all) -> () {
        let mut state = x.to_vec();
        for _ in 0..2 + mesh.starts.len() % 2 {
            let step = |i: usize| {
                let row = &mesh.neighbours[mesh.starts[i]..mesh.starts[i + 1]];
                row.iter().fold(state[i], |u, &j| u + 0.1 * kernel(u - state[j]))
            };
            state = (0..x.len()).into_par_iter().map(step).collect();
        }
        y.copy_from_slice(&state);
    }

    fn inner_loops_behind_a_filter(all) -> f64 {
        let steps = 3 + mesh.starts.len() % 2;
        y.par_iter_mut().zip(x).zip(&mesh.weights).filter(|(_, w)| **w > 0.0).for_each(|((y, &x), _)| {
            *y = (0..steps).fold(x, |u, _| u + 0.1 * (u * x).sin());
        });
        y.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn rows_that_change_in_place(all) -> f64 {
        let width = 2 + mesh.starts.len() % 2;
        y.copy_from_slice(x);
        y.par_chunks_mut(width).for_each(|row| {
            let norm = row.iter().map(|y| y * y).sum::<f64>();
            row.iter_mut().for_each(|y| *y /= (1.0 + norm).sqrt());
        });
        y.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn neighbours_in_the_other_half(all) -> f64 {
        y.copy_from_slice(x);
        let (low, high) = y.split_at_mut(x.len().div_ceil(2));
        high.par_iter_mut().enumerate().for_each(|(i, y)| *y *= low.get(i).map_or(1.0, |low| low.cos()));
        y.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn a_chain_of_lists(all) -> f64 {
        let first: Vec<f64> = x.par_iter().map(|x| x.sin()).chain(x.par_iter().map(|x| x.exp())).collect();
        first.windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    fn lists_of_lists(all) -> f64 {
        let rows: Vec<Vec<f64>> = x.par_chunks(3).map(|row| row.iter().map(|x| x.sin()).collect()).collect();
        rows.par_iter().map(|row| row.iter().product::<f64>()).sum()
    }

    fn two_stretches_that_change_in_place(all) -> f64 {
        y.copy_from_slice(x);
        let (positions, speeds) = y.split_at_mut(x.len() / 2);
        let kick = |(position, speed): (&mut f64, &mut f64)| {
            *speed -= 0.3 * position.sin();
            *position += 0.3 * *speed;
            *speed * *speed
        };
        positions.par_iter_mut().zip(speeds.par_iter_mut().rev()).map(kick).sum()
    }

    fn two_places_in_each_row(all) -> f64 {
        let width = 2 + mesh.starts.len() % 2;
        y.copy_from_slice(x);
        let change = |row: &mut [f64]| {
            row[0] *= row[width - 1].cos();
            row[0] * row[1]
        };
        y.par_chunks_exact_mut(width).map(change).sum()
    }
}
