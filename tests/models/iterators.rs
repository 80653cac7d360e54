//! Iterator chains over the inputs.

use std::iter;

models! { |x, p| [jacobian, vjp]
    fn adaptors_with_random_access() -> f64 {
        let a: f64 = x.iter().zip(x.iter().skip(1).rev()).enumerate().map(|(i, (a, b))| a * b * i as f64).sum();
        let b = x.iter().copied().step_by(2).take(3).product::<f64>();
        let c: f64 = (1..=x.len()).rev().step_by(3).zip(x.iter().cycle().skip(2)).map(|(i, v)| x[i - 1] * v).sum();
        a + b * c
    }
    fn windows_and_chunks() -> Vec<f64> {
        let mut y: Vec<f64> = x.windows(3).map(|w| w[0] - 2.0 * w[1] * w[2]).collect();
        for (to, from) in y.chunks_mut(2).zip(x.chunks_exact(3)) { to[to.len() - 1] *= from[2]; }
        for pair in y.chunks_exact_mut(2) { pair.swap(0, 1); }
        y.extend(x.chunks(4).rev().map(|chunk| chunk.iter().product::<f64>()));
        y
    }
    fn chains() -> Vec<f64> {
        let padded = iter::once(0.5).chain(x.iter().cloned()).chain(iter::repeat(x[0]).take(2));
        padded.zip(x.iter().rev().chain(&[2.0, 3.0])).enumerate().skip(1).map(|(i, (a, b))| a * b + i as f64).collect()
    }
    fn filters() -> [f64; 4] {
        [
            x.iter().filter(|&&v| v > 0.8).enumerate().map(|(i, v)| v * v * i as f64).sum(),
            x.iter().filter_map(|&v| (v < 1.2).then(|| v.ln())).rev().fold(0.0, |sum, v| 0.5 * sum + v),
            x.iter().skip_while(|v| **v < 1.0).take_while(|v| **v > 0.4).product(),
            x[0] * x.iter().filter(|v| **v > 1.0).count() as f64,
        ]
    }
    fn flat_maps_and_scans() -> Vec<f64> {
        let pairs = (0..x.len().min(5)).flat_map(|i| (0..i).map(move |j| (i, j)));
        let products = pairs.map(|(i, j)| x[i] * x[j]).flat_map(|v| [v, v.sin()]);
        products.scan(0.0, |sum, v| { *sum = 0.5 * *sum + v; Some(*sum) }).collect()
    }
    fn extremes() -> [f64; 4] {
        let (at, least) = x.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).unwrap();
        [
            x.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            x.iter().map(|v| v.sin()).reduce(f64::min).unwrap_or(0.0),
            *x.iter().max_by(|a, b| a.partial_cmp(b).unwrap()).expect("no inputs"),
            least * x[at / 2],
        ]
    }
    fn searches() -> f64 {
        let mut y = x.iter().find(|v| **v > 1.2).map_or(1.0, |v| v * v);
        if x.iter().any(|&v| v < 0.3) || x.iter().all(|&v| v < 1.5) { y *= x[0]; }
        if let Some(at) = x.iter().position(|&v| v > 1.0) { y += x[at].sin(); }
        y + x.iter().rposition(|&v| v > 1.0).map_or(0.0, |at| x[at]) + x.iter().last().unwrap() * x.iter().nth(1).unwrap()
    }
    fn repeated_lists_are_copies() -> f64 {
        let mut rows: Vec<Vec<f64>> = iter::repeat(x.to_vec()).take(2).collect();
        let mut again: Vec<Vec<f64>> = vec![x.to_vec()].into_iter().cycle().take(2).collect();
        (rows[0][0], again[0][0]) = (x[1].sin(), x[1].cos());
        rows[0][0] * rows[1][0] + again[0][0] * again[1][0]
    }
    fn until_a_failure() -> [f64; 3] {
        let roots: Option<Vec<f64>> = x.iter().map(|v| (*v > 0.3).then(|| v.sqrt())).collect();
        let mut sum = 0.0;
        let added = x.iter().try_for_each(|v| if *v > 1.5 { Err(p.name.clone()) } else { sum += v * v; Ok(()) });
        [
            roots.map_or(x[0], |roots| roots.iter().rfold(0.0, |sum, root| sum * x[0] + root)),
            x.iter().try_fold(0.0, |sum, v| (*v > 0.3).then(|| sum * v + v)).unwrap_or(x[0]),
            if added.is_ok() { sum } else { sum.sin() },
        ]
    }
    fn stepping_by_hand() -> f64 {
        let mut items = x.iter();
        let mut sum = *items.next().unwrap() * items.next().unwrap_or(&2.0);
        for v in items { sum = sum.sin() + v; }
        sum
    }
    fn stepping_in_a_loop() -> f64 {
        let (mut items, mut sum) = (x.iter(), 0.0);
        while let Some(a) = items.next() {
            sum += if *a > 1.0 { a * items.next().unwrap_or(&0.5) } else { a.sin() };
        }
        sum
    }
    fn closures_run_lazily_and_in_order() -> [f64; 2] {
        let mut state = 1.0;
        let sum: f64 = x.iter().map(|v| { state = state * 0.5 + v; state }).skip(1).step_by(2).take(3).sum();
        let last = x.iter().map(|v| { state *= v; state }).rev().take(2).last();
        [sum * last.unwrap_or(1.0), state]
    }
    fn unzip_and_successors() -> f64 {
        let (sines, cosines): (Vec<f64>, Vec<f64>) = x.iter().map(|v| v.sin_cos()).unzip();
        let powers = iter::successors(Some(1.0), |power| Some(power * x[0]));
        iter::zip(&sines, cosines).zip(powers).map(|((s, c), power)| s * c * power).sum()
    }
    fn zips_with_endless_sides() -> f64 {
        let mut calls = 0.0;
        let powers = iter::successors(Some(1.0), |power| { calls += 1.0; Some(power * x[0]) });
        let sum: f64 = x.iter().filter(|v| **v > 0.6).zip(powers).map(|(v, power)| v * power).sum();
        sum * calls
    }
    fn zips_stop_with_their_first_side() -> f64 {
        let mut state = 1.0;
        let sum: f64 = p.queue.iter().zip(x.iter().map(|v| { state *= v; state })).map(|(q, v)| q * v).sum();
        sum + state
    }
    fn stepped_passive_iterators() -> f64 {
        let (mut weights, mut indices) = (p.weights.iter(), 0..x.len());
        let mut sum = x[indices.next().unwrap()] * weights.next().unwrap();
        for i in indices { sum = sum * x[i] + weights.next().unwrap(); }
        sum
    }
    fn folds_of_compound_states() -> (f64, Vec<f64>) {
        let (sum, squares) = x.iter().fold((0.0, [0.0; 2]), |(sum, [a, b]), v| (sum + v, [b, a + v * v]));
        let sums = x.iter().fold(vec![1.0], |mut sums, v| { sums.push(sums[sums.len() - 1] * v); sums });
        (sum * squares[0], sums)
    }
}
