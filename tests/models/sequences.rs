//! Slices and `Vec`s, above all as they move through loops and branches.

use std::mem;

models! { |x, p| [jacobian, vjp]
    fn sub_slices() -> Vec<f64> {
        let mut y = vec![0.0; x.len()];
        y[1..].copy_from_slice(&x[..x.len() - 1]);
        y[..=1].fill(x[2] * x[0]);
        let (front, back) = x.split_at(x.len() / 2);
        y[2..][0] *= front[0] * back[back.len() - 1];
        y.swap(0, x.len() - 1);
        y[1..].reverse();
        y
    }
    fn slice_patterns() -> f64 {
        let mut rest = &x[..];
        let mut sum = 0.0;
        while let [first, second, tail @ ..] = rest { sum = sum * first + second; rest = tail; }
        match rest { [] => sum, [only] => sum * only, _ => unreachable!() }
    }
    fn double_buffering() -> Vec<f64> {
        let (mut old, mut new) = (x.to_vec(), vec![0.0; x.len()]);
        for step in 0..p.steps {
            for i in 0..x.len() { new[i] = 0.5 * new[i] + old[i] * old[(i + 1) % x.len()].sin(); }
            if step != 1 || x[0] > 1.0 { mem::swap(&mut old, &mut new); }
        }
        old
    }
    fn three_vecs_rotate() -> (Vec<f64>, Vec<f64>) {
        let (mut older, mut old) = (vec![1.0; x.len()], x.to_vec());
        for _ in 0..p.steps {
            let new: Vec<f64> = (0..x.len()).map(|i| x[i] * old[i] - 0.5 * older[x.len() - 1 - i]).collect();
            older = mem::replace(&mut old, new);
        }
        (older, old)
    }
    fn clones_are_independent() -> (Vec<f64>, Vec<f64>) {
        let mut y = x[..].to_owned();
        let mut best = y.clone();
        for i in 0..x.len() {
            let before = y.clone();
            y[i] *= before[0];
            y[0] += before[i].sin();
            if x[i] > 1.0 { best = before; } else if x[i] < 0.5 { best.clone_from(&y); }
        }
        (y, best)
    }
    fn growing_and_shrinking() -> f64 {
        let mut y = Vec::with_capacity(4);
        for &v in x {
            if v > 0.6 { y.push(v * v); } else { y.extend([v, v.sin()]); }
            if y.len() > 4 { let kept = y[3]; y.clear(); y.resize(2, kept); }
        }
        y.extend_from_slice(x);
        y.extend(x.iter().map(|v| v.exp()));
        y.truncate(7);
        y.iter().fold(0.0, |sum, v| sum * 0.7 + v)
    }
    fn take_and_refill() -> Vec<f64> {
        let mut level = x.to_vec();
        while level.len() > 2 {
            let old = mem::take(&mut level);
            for pair in old.chunks(2) { level.push(pair.iter().product::<f64>().sqrt()); }
        }
        level
    }
    fn moved_in_one_branch() -> Vec<f64> {
        let y = x.to_vec();
        let mut z = if x[0] > 1.0 { y } else { let mut twice = y.clone(); twice[0] *= y[1]; twice };
        z.push(z[0] * z[1]);
        z
    }
    fn matrix_of_vecs() -> Vec<Vec<f64>> {
        let n = x.len().min(4);
        let mut a = vec![vec![0.0; n]; n];
        for i in 0..n { for j in 0..n { a[i][j] = (x[i] * (j + 1) as f64).sin() + if i == j { 3.0 } else { 0.0 }; } }
        for k in 0..n {
            if x[k] > 1.0 { a.swap(k, n - 1); }
            let pivot = a[k].clone();
            for row in a.iter_mut().skip(k + 1) { for (v, above) in row.iter_mut().zip(&pivot) { *v -= 0.1 * above * *v; } }
        }
        a
    }
    fn jagged_rows() -> f64 {
        let mut buckets: Vec<Vec<f64>> = vec![Vec::new(); 3];
        for (i, &v) in x.iter().enumerate() { buckets[(v * 1.7) as usize].push(v * x[i / 2]); }
        let mut history = Vec::new();
        let mut row = x.to_vec();
        for bucket in &buckets { row[0] += bucket.iter().product::<f64>(); history.push(row.clone()); }
        let taken = mem::take(&mut buckets[1]);
        history.iter().map(|row| row[0] * row[row.len() - 1]).sum::<f64>() + taken.iter().sum::<f64>()
    }
    fn lists_of_tuples_and_arrays() -> Vec<(f64, [f64; 2])> {
        let mut items: Vec<(usize, f64, [f64; 2])> = x.iter().enumerate().map(|(i, &v)| (i / 2, v, [v * v, 1.0])).collect();
        for (at, weight, [_, second]) in &mut items { *second += *weight * x[*at]; }
        if items.len() > 2 { let first = items[0]; items.swap(0, 2); items[2].2[0] *= first.1; items[1] = first; }
        items.into_iter().map(|(_, weight, pair)| (weight, pair)).collect()
    }
    fn boxed_slices_and_conversions() -> f64 {
        let boxed: Box<[f64]> = x.iter().map(|v| v * v).collect();
        let head: [f64; 2] = x[..2].try_into().unwrap();
        let joined = [&boxed[..], x].concat();
        let copy = Vec::from(head).into_boxed_slice();
        joined[x.len() + 1] * boxed[0] * copy[1]
    }
    fn insert_and_remove() -> Vec<f64> {
        let mut y = x.to_vec();
        y.insert(1, x[0] * x[1]);
        let (a, b) = (y.remove(0), y.swap_remove(1));
        y.insert(y.len(), a * b);
        y
    }
    fn rotate_and_copy_within() -> Vec<f64> {
        let mut y = x.to_vec();
        y.rotate_left(2);
        y[0] *= y[1];
        y[1..].rotate_right(1);
        y.copy_within(..2, 1);
        y.copy_within(2.., 1);
        y
    }
    fn taking_items_out() -> (Vec<f64>, Vec<f64>) {
        let mut y = x.to_vec();
        let product: f64 = y.drain(1..3).product();
        let mut tail = y.split_off(1);
        tail.retain(|v| *v > 0.8);
        y.push(product);
        (y, tail)
    }
    fn look_ups_in_tables() -> f64 {
        let right = p.weights.partition_point(|&knot| knot <= x[0]);
        let near = match p.weights.binary_search_by(|knot| knot.total_cmp(&x[1])) { Ok(at) | Err(at) => at };
        let own = x.partition_point(|&v| v < x[2]);
        let y = (p.weights[right] - x[0]) * p.weights[near] * x[own / 2];
        if x.is_sorted() || x.contains(&0.5) { y } else { y * y }
    }
    fn sorting() -> Vec<f64> {
        let mut y: Vec<f64> = x.iter().map(|v| (3.0 * v).sin()).collect();
        y.sort_by(|a, b| b.partial_cmp(a).unwrap());
        y[1..].sort_unstable_by(f64::total_cmp);
        y
    }
    fn sorting_indices_by_the_inputs() -> f64 {
        let mut order: Vec<usize> = (0..x.len()).collect();
        order.sort_by(|&a, &b| x[a].floor().total_cmp(&x[b].floor()));
        order.iter().fold(0.0, |sum, &i| sum * 0.5 + x[i] * x[i])
    }
    fn values_saved_from_a_list_that_changes() -> f64 {
        let mut rows: Vec<[f64; 2]> = x.iter().map(|&v| [v, v * v]).collect();
        let mut pairs: Vec<(f64, [f64; 2])> = rows.iter().map(|row| (row[0], *row)).collect();
        let (mut best, popped) = (rows[0], pairs.pop().unwrap());
        pairs.push((1.0, [2.0, 3.0]));
        let widest = rows.iter().copied().reduce(|a, b| if a[0] > b[0] { a } else { b }).unwrap();
        let found = rows.iter().cloned().find(|row| row[0] > 1.0);
        for row in &mut rows { if row[0] < best[0] { best = *row; } row[0] *= 3.0; row[1] = 0.0; }
        best[0] * best[1] + widest[1] + found.map_or(0.0, |row| row[1]) + popped.1[1]
    }
    fn rows_moved_out_of_a_list() -> f64 {
        let mut rows = vec![x.to_vec(); p.steps];
        let mut current = rows.pop().unwrap();
        for i in 0..rows.len() {
            current[0] *= x[1];
            mem::swap(&mut current, &mut rows[i]);
            current.push(rows[i][0]);
        }
        let old = mem::replace(&mut rows, vec![current]);
        old.iter().chain(&rows).map(|row| row[0] * row[row.len() - 1]).sum()
    }
    fn swap_then_replace_in_a_loop() -> (Vec<f64>, Vec<f64>) {
        let (mut a, mut b) = (x.to_vec(), vec![1.0; x.len()]);
        for step in 0..p.steps {
            if x[step] > 1.0 { b = a; a = b.iter().map(|v| v.sin()).collect(); } else { (a, b) = (b, a); }
            a[0] *= b[1];
        }
        (a, b)
    }
    fn lists_of_indices_and_flags() -> f64 {
        let (mut large, mut is_used) = (Vec::new(), vec![false; x.len()]);
        for i in 0..x.len() { if x[i] > 0.9 { large.push(i); is_used[i / 2] = true; } }
        large.iter().map(|&i| if is_used[i] { x[i] * x[i] } else { x[i].sin() }).sum()
    }
}
