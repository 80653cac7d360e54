//! What is a copy and what is a reference: bindings, closures, nested functions and structs.

use std::mem;

models! { |x, p| [jacobian, vjp]
    fn patterns_shadowing_and_local_items() -> f64 {
        const HALF: f64 = 1.0 / 2.0;
        type Pair = (f64, [f64; 2]);
        let pair: Pair = (x[0], [x[1], x[2]]);
        let (a, [b, mut c]) = pair;
        c *= HALF;
        let a = { let a = a * c; a - b };
        let (mut u, mut v) = (a, b);
        (u, v) = (v * u, u);
        [u, _] = [u + v, v];
        u / pair.1[1] - v % 0.3
    }
    fn arrays_are_copied() -> ([f64; 3], [f64; 3]) {
        let mut a = [x[0], x[1], x[2]];
        let mut before = a;
        for i in 0..x.len() {
            let old = a;
            a[i % 3] *= x[i];
            a[(i + 1) % 3] += old[i % 3];
            if x[i] > 1.0 { before = old; }
        }
        (a, before)
    }
    fn long_arrays_are_copied() -> f64 {
        fn spoil(mut copy: [f64; 40], at: usize) -> f64 { copy[at] *= copy[at + 1]; copy[at] }
        let mut a = [0.5; 40];
        let mut sum = 0.0;
        for (i, v) in x.iter().enumerate() {
            let old = a;
            a[i] = v * a[i + 1];
            a[i + 1] = spoil(a, i) + old[i];
            sum += a[i] * old[i];
        }
        for (i, v) in a.into_iter().enumerate() { a[(i + 1) % 40] += v; }
        sum + a[3]
    }
    fn operands_are_read_in_order() -> f64 {
        let mut a = x[0];
        let b = a * { a += x[1]; a } + a;
        let c = a.max({ a *= 0.1; a });
        let d = a.atan2({ a += x[0]; a });
        let pair = (a, { a = 3.0; a });
        let mut list = [x[0], x[1]];
        let mut at = 0;
        list[at] *= a;
        list[at] += { at = 1; b };
        b + c + d + pair.0 * pair.1 + list[0] * list[1]
    }
    fn writes_through_references() -> Vec<f64> {
        let mut y = x.to_vec();
        let mut at = 0;
        let first = &mut y[at];
        at += 1;
        *first *= x[at];
        let (front, back) = y.split_at_mut(1);
        for v in back.iter_mut() { let again = &mut *v; *again *= front[0]; front[0] += *v * 0.1; }
        if let Some(last) = y.last_mut() { *last = last.sqrt(); }
        y
    }
    fn chosen_references() -> f64 {
        let (low, high) = (x.to_vec(), x.iter().map(|v| v * v).collect::<Vec<_>>());
        let chosen = if x[0] > 1.0 { &low } else { &high };
        let mut best = &x[0];
        for v in chosen { if v > best { best = v; } }
        best * chosen[1]
    }
    fn closures_that_mutate() -> f64 {
        let (mut total, mut calls, mut seen) = (0.0, 0, Vec::new());
        let mut add = |v: f64| { calls += 1; if v < 0.5 { return; } total = total * 0.5 + v; seen.push(total); };
        x.iter().for_each(|&v| add(v));
        add(2.0);
        total * calls as f64 + seen.iter().product::<f64>()
    }
    fn move_closures_keep_their_own_copy() -> f64 {
        let mut scale = x[0];
        let scaled = move |v: f64| v * scale;
        let mut running = move |v: f64| { scale *= v; scale };
        scale += x[1];
        let mut sum = scale;
        for &v in x { sum += scaled(v) + running(v); }
        sum
    }
    fn copied_closures_keep_their_own_state() -> f64 {
        let mut state = x[0];
        let mut first = move |v: f64| { state *= v; state };
        first(x[1]);
        let mut second = first;
        first(x[2]) + second(x[1])
    }
    fn functions_as_arguments() -> f64 {
        fn twice(f: impl Fn(f64) -> f64, v: f64) -> f64 { f(f(v)) }
        fn apply(f: &dyn Fn(f64) -> f64, v: f64) -> f64 { f(v) }
        fn power(v: f64, n: u32) -> f64 { if n == 0 { 1.0 } else { v * power(v, n - 1) } }
        fn norm<const N: usize>(v: [f64; N]) -> f64 { v.iter().map(|v| v * v).sum::<f64>().sqrt() }
        let times = |k: f64| move |v: f64| k * v;
        let (a, b) = (times(x[0]), times(x[1]));
        twice(f64::sin, x[0]) + twice(a, x[2]) + apply(&b, x[0]) + power(x[1], 3) + norm([x[0], x[2]])
    }
    fn local_structs() -> f64 {
        #[derive(Clone, Copy)]
        struct Body { position: f64, velocity: f64 }
        impl Body { fn kick(&mut self, by: f64) { self.velocity += by * self.position; } }
        let mut bodies: Vec<Body> = x.iter().map(|&position| Body { position, velocity: 0.0 }).collect();
        let start = bodies[0];
        for body in &mut bodies { body.kick(start.position); *body = Body { position: body.velocity.sin(), ..*body }; }
        bodies.iter().map(|Body { position, velocity }| position * velocity + start.velocity).sum()
    }
    fn swap_replace_and_take() -> [f64; 3] {
        let (mut a, mut b, mut c) = (x[0], 1.0, [0.5, x[0]]);
        for &v in x {
            mem::swap(&mut a, &mut b);
            a = mem::replace(&mut b, a * v) + mem::take(&mut c[0]);
            c.swap(0, 1);
            c[1] += v;
        }
        [a, b, c[0] * c[1]]
    }
    fn arrays_from_functions() -> [[f64; 2]; 3] {
        let base: [f64; 3] = std::array::from_fn(|i| x[i] * x[i + 1]);
        let mut grid = base.map(|v| [v, v.cos()]);
        grid.iter_mut().flatten().for_each(|v| *v *= x[0]);
        grid[2] = grid[0];
        grid[0][1] = grid.as_flattened()[3];
        grid
    }
    fn array_iterators_own_a_copy() -> f64 {
        let mut a = [x[0], x[1], x[2]];
        a[x.len() % 3] *= x[0];
        let (items, pair, held) = (a.into_iter(), (a, 1), Some(a));
        let read = move || a[0];
        a[x.len() % 3] = 5.0;
        a[0] += 1.0;
        items.product::<f64>() + pair.0[0] * held.unwrap()[1] + read() * a[0]
    }
    fn integer_arithmetic_and_casts() -> f64 {
        let mut sum = 0.0;
        for i in 0..x.len() {
            let k = (i as i32 - 3).rem_euclid(4) + (i as i32 - 3) / 2 + ((i << 1) ^ 5) as i32 + (i * 90) as u8 as i32;
            sum += x[i.saturating_sub(2)] * f64::from(k) + x[i] * (x[i] * 3.0) as i64 as f64;
            sum += x[i.abs_diff(1).min(i)] * f64::from(u8::from(x[i] > 1.0)) * (i as f64 + 1.0).sqrt();
        }
        sum
    }
}
