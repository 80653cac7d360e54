//! Branches, loops and early exits.

models! { |x, p| [jacobian, vjp]
    fn branches_and_early_return() -> f64 {
        if x[0] > 1.3 && x[1] < 1.2 || !(x[2] > 0.4) {
            return x[0] * x[1];
        }
        let y;
        if x[1] > 1.0 { y = x[1].ln() } else if x[2] > 1.0 { y = x[2] * x[0] } else { y = 2.0 }
        y * x[2]
    }
    fn match_on_numbers() -> f64 {
        let mut sum = 0.0;
        for (i, &v) in x.iter().enumerate() {
            sum += match (i % 4, v > 1.0) {
                (0 | 2, true) => v * v,
                (k @ 1..=2, _) if v < 0.7 => v * k as f64,
                (0..=3, _) => match v { ..0.5 => -v, 0.5..1.0 => v.sin(), _ => v * sum },
                _ => unreachable!("a remainder of {i}"),
            };
        }
        sum
    }
    fn labelled_exits() -> f64 {
        let mut sum = 0.0;
        'rows: for i in 0..x.len() {
            for j in 0..=i {
                if x[j] < 0.35 { continue 'rows; }
                if x[i] * x[j] > 2.3 { break 'rows; }
                if j == 2 { continue; }
                sum += x[i] * x[j];
            }
            sum *= 0.9;
        }
        'block: { if sum > 4.0 { break 'block sum.sqrt(); } sum * sum }
    }
    fn return_from_nested_loops() -> [f64; 2] {
        let mut product = 1.0;
        for a in x {
            for b in x.iter().rev() {
                product *= 0.5 + 0.5 * b;
                if a * product > 1.9 { return [product, a * b]; }
            }
        }
        [product, 0.0]
    }
    fn an_error_leaves_the_loops_of_an_inlined_function() -> f64 {
        fn root(v: f64) -> Result<f64, String> { if v < 0.3 { Err(format!("{v:.2}")) } else { Ok(v.sqrt()) } }
        fn total(x: &[f64]) -> Result<f64, String> {
            if x.len() == 2 { return Err("a pair".to_owned()); }
            let mut sum = 0.0;
            for chunk in x.chunks(3) {
                for v in chunk { sum += root(*v)? * chunk[0]; }
                if sum > 9.0 { return Err("too large".to_owned()); }
            }
            Ok(sum)
        }
        total(x).unwrap_or_else(|error| if error.len() > 6 { x[0] } else { x[1] * x[0] })
    }
    fn while_and_loop() -> f64 {
        let (mut root, mut count) = (x[0] + 1.0, 0);
        while (root * root - x[1]).abs() > 1e-14 && count < 50 {
            root = 0.5 * (root + x[1] / root);
            count += 1;
        }
        let mut term = x[0];
        root * loop { term *= 0.4 * x[1]; if term < 0.01 { break term + 1.0; } }
    }
    fn while_let_pops_a_stack() -> f64 {
        let mut stack = x.to_vec();
        let mut sum = 0.0;
        while let Some(top) = stack.pop() {
            sum = 0.5 * sum + top * top;
            if top > 1.4 { stack.push(top * 0.5); }
        }
        sum
    }
    fn exits_leave_a_vec_half_done() -> Vec<f64> {
        let mut y = x.to_vec();
        for i in 1..y.len() {
            y[i] *= y[i - 1];
            if y[i] > 1.5 { break; }
            if y[i] < 0.4 { continue; }
            y[i - 1] += y[i].sin();
        }
        y
    }
    fn indices_from_the_inputs() -> f64 {
        let mut best = 0;
        for i in 1..x.len() { if x[i] > x[best] { best = i; } }
        let cell = (x[0] * 2.0) as usize;
        let mut sum = x[best] * x[(best + 1) % x.len()];
        for _ in 0..cell { sum *= x[cell.min(x.len() - 1)]; }
        sum
    }
    fn let_chains_and_let_else() -> f64 {
        let Some(&first) = x.first() else { return -1.0 };
        if let Some(second) = x.get(1) && *second > 0.8 && let [.., last] = x { first * second * last } else { first }
    }
    fn assertions_pass_through() -> f64 {
        assert!(x.len() > 1, "{} inputs", x.len());
        debug_assert!(x.iter().all(|v| v.is_finite()));
        let y = x[0] * x[1];
        assert!(y < 2.0, "y is {y}");
        assert_ne!(y, 0.0);
        println!("{y:.3} {:?} {}", x, p.name);
        if matches!(x.len(), 3 | 4) { panic!("three or four") }
        y
    }
    fn loop_too_long_to_unroll() -> f64 {
        let mut state = [x[0], x[1]];
        for step in 0..5000 { state = [state[0] + 1e-4 * state[1], state[1] - 1e-4 * state[step % 2].sin()]; }
        state[0] * state[1]
    }
}
