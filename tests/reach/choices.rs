//! References, functions and iterators that are chosen at run time, and lists of them.

use std::collections::{BTreeMap, VecDeque};

struct Cell {
    heat: f64,
    visits: usize,
}

impl Cell {
    fn warm(&mut self, by: f64) {
        self.heat = self.heat * by + 1.0;
        self.visits += 1;
    }
}

fn twice(value: &mut f64, by: f64) {
    *value *= by * by;
}

fn scaled(by: f64) -> Box<dyn Fn(f64) -> f64> {
    Box::new(move |t| (by * t).sin())
}

reached! {
    |x|
    fn one_of_two_variables() -> f64 {
        let (mut low, mut high) = (1.0, 2.0);
        for &e in x {
            let side = if e < 1.0 { &mut low } else { &mut high };
            *side = *side * e + 1.0;
            twice(side, e);
        }
        *(if x[0] > 1.0 { &mut low } else { &mut high }) += x[1];
        low * high
    }

    fn one_of_three_lists() -> f64 {
        let (mut a, mut b, mut c) = (vec![x[0]], x.to_vec(), Vec::new());
        for &e in x {
            let list = match e { ..0.5 => &mut a, ..1.5 => &mut b, _ => &mut c };
            list.push(e * e);
            list[0] *= e;
            for item in list.iter_mut() { *item += e; }
        }
        a.iter().product::<f64>() + b.iter().sum::<f64>() * c.iter().sum::<f64>()
    }

    fn one_of_two_structs() -> f64 {
        let (mut a, mut b) = (Cell { heat: x[0], visits: 0 }, Cell { heat: 1.0, visits: 2 });
        for &e in x {
            let cell = if e < 1.0 { &mut a } else { &mut b };
            cell.warm(e);
            cell.heat += cell.visits as f64 * e;
        }
        a.heat * b.heat
    }

    fn an_array_of_mutable_references() -> f64 {
        let (mut a, mut b, mut c) = (x[0], x[1], 1.0);
        let targets = [&mut a, &mut b, &mut c];
        for (i, e) in x.iter().enumerate() { *targets[(i + *e as usize) % 3] *= e; }
        a + b * c
    }

    fn mutable_references_into_a_list() -> f64 {
        let mut all = x.to_vec();
        let mut large: Vec<&mut f64> = all.iter_mut().filter(|e| **e > 0.5).collect();
        *large[1] *= *large[0];
        for e in large { *e = e.sin(); }
        all.iter().product()
    }

    fn mutable_rows() -> f64 {
        let mut all = x.to_vec();
        let mut rows: Vec<&mut [f64]> = all.chunks_mut(2).collect();
        let at = usize::from(x[0] > 1.0);
        rows[at][1] *= rows[1 - at][0];
        all[1] * all[3]
    }

    fn shared_references_and_slices() -> f64 {
        let large: Vec<&f64> = x.iter().filter(|e| **e > 0.5).collect();
        let mut parts: Vec<&[f64]> = x.chunks(3).collect();
        parts.push(&x[1..]);
        let at = usize::from(x[0] > 1.0);
        parts.iter().map(|part| part.iter().product::<f64>()).sum::<f64>() * large[at] * parts[at][0]
    }

    fn a_function_pointer() -> f64 {
        fn cube(t: f64) -> f64 { t * t * t }
        let f: fn(f64) -> f64 = if x[0] > 1.0 { f64::sin } else if x[1] > 1.0 { cube } else { |t| 2.0 * t };
        let table = [f64::cos as fn(f64) -> f64, cube, f64::exp];
        x.iter().enumerate().map(|(i, &e)| f(e) * table[i % 3](e)).sum()
    }

    fn a_borrowed_closure() -> f64 {
        let (a, b) = (|t: f64| t * x[0], |t: f64| (t + x[0]).ln());
        let f: &dyn Fn(f64) -> f64 = if x[0] > 1.0 { &a } else { &b };
        f(x[1]) * f(x[2])
    }

    fn boxed_closures() -> f64 {
        let first = x[0];
        let mut steps: Vec<Box<dyn Fn(f64) -> f64>> = vec![Box::new(|t| t * t), scaled(x[1])];
        steps.push(if x[2] > 1.0 { Box::new(move |t| t / first) } else { scaled(first) });
        let chained = steps.iter().fold(x[3], |t, step| step(t));
        chained + x.iter().enumerate().map(|(i, &e)| steps[i % 3](e)).sum::<f64>()
    }

    fn a_boxed_closure_with_state() -> f64 {
        let mut total = x[0];
        let mut add: Box<dyn FnMut(f64) -> f64> = Box::new(move |t| { total = total * t + 1.0; total });
        x.iter().map(|&e| add(e)).sum()
    }

    fn a_sliding_window() -> f64 {
        let mut window = VecDeque::with_capacity(3);
        let mut total = 0.0;
        for &e in x.iter().chain(x) {
            window.push_back(e + total * 0.1);
            if window.len() > 2 { window.pop_front(); }
            total += window.iter().product::<f64>();
        }
        total
    }

    fn sums_by_a_name() -> f64 {
        let mut sums: BTreeMap<&str, f64> = BTreeMap::new();
        for (name, e) in ["b", "a", "b", "c"].into_iter().zip(x) { *sums.entry(name).or_insert(1.0) *= e; }
        let mut cells = BTreeMap::new();
        for e in x { *cells.entry(*e as i32).or_insert(0.0) += e * e; }
        sums.values().fold(sums["b"], |all, e| all * 0.5 + e) * cells.values().product::<f64>()
    }

    fn a_slice_whose_start_moves() -> f64 {
        let all = [x[0], x[1] * x[1], x[2], x[3]];
        let mut rest = &all[..];
        let mut total = 1.0;
        while let [first, others @ ..] = rest {
            total = total * first + 1.0;
            rest = others;
            if total > 3.0 { break; }
        }
        total * rest.iter().sum::<f64>()
    }
}

#[test]
fn passive_data_is_matched_and_lent_without_being_moved() {
    enum Method {
        Named { name: String, gain: f64 },
        Plain,
    }

    impl Method {
        fn state(&self) -> Option<String> {
            matches!(self, Method::Plain).then(|| "four".to_owned())
        }

        fn apply(&self, x: f64, state: Option<&mut String>) -> f64 {
            match self {
                Method::Named { name, gain } => x * gain * name.len() as f64,
                Method::Plain => x * state.map_or(0, |state| state.len()) as f64,
            }
        }
    }

    struct Owner(Method);

    #[rolldiff::model(wrt(x), gradient)]
    fn applied(owner: &Owner, x: f64) -> f64 {
        owner.0.apply(x, owner.0.state().as_mut())
    }

    assert_eq!(applied::gradient(&Owner(Method::Plain), 1.0), 4.0);
    assert_eq!(applied::gradient(&Owner(Method::Named { name: "ab".into(), gain: 3.0 }), 1.0), 6.0);
}

#[test]
fn a_passive_result_is_read_only_where_it_was_returned() {
    struct Pair(f64, f64);

    #[inline(never)]
    fn listed(table: &[f64]) -> Pair {
        Pair(table.iter().sum(), 1.0)
    }

    fn clipped(x: f64, table: &[f64]) -> Pair {
        if x < 0.0 {
            if x < -1.0 {
                return listed(table);
            }
        } else if x > 1.0 {
            return Pair(x, x);
        }
        Pair(x * x, 3.0)
    }

    #[rolldiff::model(wrt(x), gradient)]
    fn area(x: f64, table: &[f64]) -> f64 {
        let Pair(width, height) = clipped(x, table);
        width * height
    }

    assert_eq!([-2.0, -0.5, 2.0].map(|x| area::gradient(x, &[1.0])), [0.0, -3.0, 4.0]);
}
