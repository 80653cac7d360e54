//! Passive data of unknown type, and passive code, which runs once and in order.

use crate::data::{Law, SCALE, STENCIL, WIDTH};

models! { |x, p| [jacobian, vjp]
    fn outside_constants() -> [f64; WIDTH] {
        let mut y = [0.0; WIDTH];
        for (i, y) in y.iter_mut().enumerate() {
            *y = STENCIL.iter().zip(&x[i..]).map(|(c, v)| c * v * v).sum::<f64>() * (SCALE / 2.0).sqrt() + STENCIL[i];
        }
        let mut copy = STENCIL;
        copy[1] *= x[0];
        y[WIDTH - 1] *= copy[1] * copy[2];
        y
    }
    fn index_tables() -> Vec<f64> {
        let mut y = vec![0.0; p.rows.len()];
        for (y, row) in y.iter_mut().zip(&p.rows) { for &(j, a) in row { *y += a * x[j] * x[p.order[j]]; } }
        for spring in &p.springs { let (i, j) = spring.ends; y[i % 3] -= spring.stiffness * (x[i] - x[j]).sin(); }
        y
    }
    fn chains_over_collections() -> [f64; 4] {
        [
            p.rates.iter().filter(|(i, _)| **i < x.len()).map(|(&i, rate)| rate * x[i] * x[i]).sum(),
            p.queue.iter().rev().zip(x).fold(0.0, |sum, (q, v)| sum * v + q),
            p.weights.windows(2).zip(x).take_while(|(_, v)| **v > 0.3).map(|(w, v)| (w[1] - w[0]) * v.exp()).sum(),
            p.rows.iter().flatten().map(|&(j, a)| a * x[j]).fold(f64::MIN, f64::max) / p.weights.iter().sum::<f64>(),
        ]
    }
    fn enums_strings_and_options() -> f64 {
        let mut sum = match p.name.as_str() { "cubic" => x[0] * x[0] * x[0], _ => x[0] };
        for (law, &v) in p.laws.iter().zip(x) {
            sum += match *law { Law::Linear(k) => k * v, Law::Power { factor, exponent } => factor * (v * f64::from(exponent)).sin(), Law::Off => continue };
        }
        if let Some(limit) = p.limit { sum += x[0].min(limit); }
        sum * p.missing.unwrap_or(x[1]) * p.limit.map_or(1.0, |limit| limit * x[1]) + p.rates.get(&2).unwrap() * x[0]
    }
    fn passive_lists_become_active() -> (Vec<f64>, f64) {
        let (mut y, mut level) = (p.weights.clone(), p.gain);
        for (i, v) in x.iter().enumerate() { y[i + 1] += y[i] * v; level *= v; }
        (y, level)
    }
    fn calls_run_once_in_order() -> f64 {
        let unused = p.tick(0);
        let mut sum = p.tick(1) - x[0] * p.tick(2);
        for (i, v) in x.iter().enumerate() {
            if *v > 1.0 && p.tick(3) > 1.5 { sum *= p.tick(4); continue; }
            let k = p.tick(5 + i);
            sum += k * v * k;
            if sum > 30.0 { break; }
        }
        p.tick(9);
        sum
    }
    fn arguments_run_in_order() -> f64 {
        let a = x[0].mul_add(p.tick(0), p.tick(1)) + x[1].clamp(p.tick(2) - 1.0, p.tick(3));
        let pair = (p.tick(4), p.tick(5));
        let list = [p.tick(6), x[0], p.tick(7)];
        let scaled = |a: f64, b: f64| a * x[0] + b;
        a + pair.1 * x[0] + pair.0 + list[2] * list[1] + scaled(p.tick(8), p.tick(9)) + p.tick(10) * (p.tick(11) * x[1])
    }
    fn indices_are_computed_once() -> f64 {
        let weight = &p.weights[p.next_index()];
        let spring = &p.springs[p.next_index()];
        let mut y = [x[0], x[1], x[2]];
        y[p.next_index()] *= weight * x[0] * weight;
        let _unused = &p.weights[p.next_index()];
        y[0] * y[1] * y[2] * spring.stiffness + x[spring.ends.0]
    }
    fn unused_lookups_still_panic() -> f64 {
        let _row = &p.rows[x.len() % 4];
        x[0] * x[0]
    }
    fn cells_are_read_when_written() -> f64 {
        let mut sum = 0.0;
        for v in x {
            let before = p.level.get();
            p.level.set(before * 1.1);
            sum += v * before + v * v * p.level.get();
        }
        sum
    }
    fn borrows_end_where_they_did() -> f64 {
        let mut sum = x[0] * p.log.borrow().len() as f64;
        { let mut log = p.log.borrow_mut(); log.push(1); log.push(2); }
        let first = { let log = p.log.borrow(); log[0] };
        let log = p.log.borrow();
        sum += x[log[1] % x.len()] * x[first];
        drop(log);
        for v in x { let log = p.log.borrow(); if *v > 1.4 { break; } sum += v * log[1] as f64; }
        sum * p.tick(3)
    }
    fn borrows_end_at_early_exits() -> f64 {
        let scaled = |v: f64| { let log = p.log.borrow(); if v > 1.0 { return v; } v * v * (1 + log.len()) as f64 };
        let a = scaled(x[0]) * p.tick(0);
        for entry in p.log.borrow().iter() { assert_eq!(*entry, 0); }
        a * scaled(x[1]) * p.tick(1)
    }
    fn iterators_over_temporaries() -> f64 {
        let a: f64 = p.weights.clone().iter().zip(x).map(|(w, v)| w * v * v).sum();
        let b: f64 = x.iter().zip(p.order.to_vec().iter().rev()).map(|(v, &i)| v.sin() * i as f64).sum();
        let picks: Vec<usize> = (0..x.len()).map(|i| i / 2).collect();
        p.log.borrow_mut().push(picks[x.len() / 2]);
        a * b * p.tick(0)
    }
    fn passive_values_chosen_and_carried() -> f64 {
        let row = if x[0] > 1.0 { &p.rows[0] } else { &p.rows[2] };
        let (mut previous, mut sum) = (p.gain, 0.0);
        for (&(j, a), w) in row.iter().zip(&p.weights) { sum += previous * x[j % x.len()] * x[0]; previous = a * w; }
        let mut at = p.order[0];
        while at < x.len() { sum *= x[at]; at += p.steps; }
        sum
    }
    fn passive_closures_see_current_values() -> f64 {
        let (mut offset, mut counts) = (0, [0usize; 3]);
        let mut sum = 0.0;
        for v in x {
            offset += 1;
            let near = p.order.iter().filter(|&&i| i < offset).count();
            p.order.iter().for_each(|&i| counts[(i + offset) % 3] += i);
            sum += v * v * (near + counts[1]) as f64;
        }
        sum
    }
    fn lookups_by_the_inputs() -> f64 {
        let cell = p.weights.iter().position(|&w| w > x[0]).unwrap_or(1);
        let slope = p.weights[cell + 1] - p.weights[cell];
        let table = [p.gain, SCALE, 2.0];
        slope * (x[0] - p.weights[cell]) * table[(x[1] * 1.7) as usize] * x[1]
    }
    fn passive_locals_change() -> f64 {
        let (mut seen, mut k) = (std::collections::BTreeSet::new(), p.gain);
        let mut order: Vec<usize> = (0..x.len()).collect();
        order.sort_by_key(|i| (i * 7) % 5);
        let mut sum = 0.0;
        for &i in &order {
            let old = k;
            k = k * 0.9 + 0.2;
            if seen.insert(i / 2) { sum = sum * old + x[i] * k; }
        }
        sum
    }
}

methods! { |self, x|
    fn fields_change_between_reads, fields_change_between_reads_jacobian, fields_change_between_reads_vjp() -> f64 {
        let (before, twice) = (self.gain, self.gain * 2.0);
        let mut sum = x[0] * self.gain + self.gain * (self.advance() * x[0]);
        for v in x { sum += v * v * self.gain; self.gain *= 0.9; }
        sum * before + twice * x[0] * self.gain
    }
    fn references_keep_their_index, references_keep_their_index_jacobian, references_keep_their_index_vjp() -> f64 {
        let mut sum = 0.0;
        for v in x {
            let entry = &self.table[self.cursor];
            self.cursor += 1;
            sum += v * v * entry;
        }
        sum
    }
    fn aliases_of_fields, aliases_of_fields_jacobian, aliases_of_fields_vjp() -> f64 {
        let first = x[0] * self.gain;
        let Self { gain, cursor, .. } = self;
        let second = x[0] * *gain;
        *gain += 1.0;
        *cursor += 2;
        let third = x[1] * *gain;
        let alias = &mut self.gain;
        *alias *= 3.0;
        first * second + third * self.gain
    }
    fn receivers_are_read_first, receivers_are_read_first_jacobian, receivers_are_read_first_vjp() -> f64 {
        let a = self.gain.atan2(x[0] * self.advance());
        let b = self.table[self.cursor].hypot(x[0] * self.advance());
        let pair = (self.gain, self.advance(), self.gain);
        a + b + x[0] * pair.0 + x[1] * pair.2
    }
    fn fields_given_slopes, fields_given_slopes_jacobian, fields_given_slopes_vjp() -> f64 {
        let before = self.spare[0];
        if x[0] > 1.0 { self.spare[0] = x[0] * x[1]; }
        self.table[self.cursor] *= x[1];
        self.cursor += 1;
        let copy = self.spare.clone();
        self.spare.fill(0.0);
        before * copy[0] * self.table[0] + self.spare[0]
    }
    fn workspace, workspace_jacobian, workspace_vjp() -> f64 {
        for (i, v) in x.iter().enumerate() { self.work[i + 1] = self.work[i] * v + self.table[i]; }
        for (spare, work) in self.spare.iter_mut().zip(&self.work) { *spare += work * work; }
        std::mem::swap(&mut self.work, &mut self.spare);
        self.work.iter().sum::<f64>() * self.spare[1]
    }
    fn growing_workspace, growing_workspace_jacobian, growing_workspace_vjp() -> Vec<f64> {
        self.work.clear();
        self.work.extend(x.iter().map(|v| v * self.gain));
        let work = &mut self.work;
        work.push(x[0] * x[0]);
        self.work.windows(2).map(|pair| pair[0] * pair[1]).collect()
    }
}
