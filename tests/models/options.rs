//! `Option`s and `Result`s of differentiated values.

models! { |x, p| [jacobian, vjp]
    fn carried_through_a_loop() -> f64 {
        let (mut previous, mut best): (Option<f64>, Option<(usize, f64)>) = (None, None);
        let mut sum = 0.0;
        for (i, &v) in x.iter().enumerate() {
            if let Some(previous) = previous.replace(v * v) { sum += previous * v; }
            if best.is_none_or(|(_, least)| v < least) { best = Some((i, v)); }
            if v > 1.5 { sum += previous.take().unwrap(); }
        }
        match best { Some((i, v)) => sum * v + i as f64, None => sum }
    }
    fn combinators() -> [f64; 4] {
        let large = |v: f64| if v > 0.9 { Some(v * v) } else { None };
        let (a, b) = (large(x[0]), large(x[1]));
        [
            a.map(f64::sin).or(b).unwrap_or_default(),
            a.and_then(|v| large(v * x[2])).filter(|v| *v < 3.0).unwrap_or_else(|| x[2].exp()),
            a.zip(b).map_or_else(|| x[0], |(a, b)| a * b),
            x.get(7).copied().unwrap_or(1.0) * a.iter().chain(&b).sum::<f64>(),
        ]
    }
    fn changed_in_place() -> f64 {
        let mut total = None;
        for &v in x {
            if v > 0.7 { *total.get_or_insert(1.0) *= v; }
            if let Some(total) = total.as_mut() { *total += 0.1 * v; }
            if let Some(total) = &mut total { *total *= 0.9; }
        }
        total.unwrap_or(0.0)
    }
    fn question_marks_in_helpers() -> f64 {
        fn ratio(x: &[f64]) -> Option<f64> { Some(x.first()? / x.get(4)?) }
        fn root(v: f64) -> Result<f64, String> { if v < 0.8 { Err(format!("{v} is small")) } else { Ok(v.sqrt()) } }
        fn both(a: f64, b: f64) -> Result<f64, String> { Ok(root(a)? * root(b)?) }
        ratio(x).unwrap_or(2.0) * both(x[0], x[1]).unwrap_or(x[0])
    }
    fn lists_of_options() -> f64 {
        let mut slots: Vec<Option<f64>> = vec![None; x.len()];
        for (i, &v) in x.iter().enumerate() { if v > 0.8 { slots[i / 2] = Some(v * slots[i / 2].unwrap_or(1.0)); } }
        slots.iter().flatten().map(|v| v * v).sum()
    }
    fn option_of_a_vec() -> f64 {
        let mut saved: Option<Vec<f64>> = None;
        let mut y = x.to_vec();
        for i in 0..x.len() { if x[i] > 1.1 { saved = Some(y.clone()); } y[0] *= x[i]; }
        saved.map_or(1.0, |saved| saved[0]) * y[0]
    }
}
