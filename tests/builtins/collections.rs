//! Deques and maps.

use crate::points;
use crate::table::Table;
use std::collections::{BTreeMap, HashMap, VecDeque};

pub const TABLES: &[Table] = &[
    table! {
        "`VecDeque`", points::lists, (x, k, out) -> Vec<f64>, [
            grown [] f64, [f64] => { let mut r = VecDeque::new(); for &e in x { r.push_back(e) } } { r.into_iter().collect() }
            fixed [] f64, [f64; 3] => { let mut r = VecDeque::from(*x); } { r.iter().copied().collect() }
        ]
        "collect" => r = x.iter().map(|e| e * e).collect::<VecDeque<f64>>();
        "push_back" => r.push_back(x[k]);
        "push_front" => r.push_front(x[k]);
        "pop_back" => if let Some(e) = r.pop_back() { r[k] *= e };
        "pop_front" => for _ in 0..k.min(5) { if let Some(e) = r.pop_front() { r.push_back(e * r.iter().sum::<f64>()) } };
        "front" => r[k] = r.front().unwrap() * 2.0;
        "back" => r[k] = r.back().unwrap() * 2.0;
        "front_mut" => if let Some(e) = r.front_mut() { *e *= *e };
        "back_mut" => if let Some(e) = r.back_mut() { *e *= *e };
        "get" => r.push_back(r.get(k).map_or(7.0, |e| e * e));
        "len" => while r.len() > k { r.pop_front(); };
        "iter_mut" => r.iter_mut().for_each(|e| *e *= *e);
        "extend" => r.extend(&x[k..]);
        "clear" => { r.clear(); r.push_back(x[0]) };
        "truncate" => r.truncate(k);
        "rotate_left" => r.rotate_left(k);
        "clone" => { let old = r.clone(); r[k] *= 2.0; r.extend(old) };
    },
    table! {
        "`HashMap`, `BTreeMap`", points::lists, (x, k, out) -> Vec<f64>, [
            hashed [] f64, [f64] => { let mut r: HashMap<usize, f64> = HashMap::new(); for (i, &e) in x.iter().enumerate() { r.insert(5 - i % 3, e); } }
                { (0..6).map(|key| r.get(&key).copied().unwrap_or(7.0)).collect() }
            ordered [] f64, [f64; 3] => { let mut r: BTreeMap<usize, f64> = [(4, x[0]), (1, x[1]), (2, x[2])].into_iter().collect(); }
                { r.iter().map(|(&key, e)| e * key as f64).collect() }
        ]
        "insert" => if let Some(old) = r.insert(k.min(5), x[0]) { r.insert(0, old * 2.0); };
        "[&k]" => { r.insert(0, r[&k] * 2.0); };
        "get" => { r.insert(0, r.get(&k).map_or(7.0, |e| e * e)); };
        "get_mut" => if let Some(e) = r.get_mut(&k) { *e *= *e };
        "contains_key" => if r.contains_key(&k) { r.insert(0, x[0]); };
        "remove" => if let Some(e) = r.remove(&k) { r.insert(0, e * e); };
        "len" => { r.insert(0, x[0] * r.len() as f64); };
        "or_insert" => for (i, e) in x.iter().enumerate() { *r.entry(i % 2).or_insert(0.5) += e * e };
        "or_insert_with" => *r.entry(k.min(5)).or_insert_with(|| x[0] * 2.0) *= x[0];
        "and_modify" => { r.entry(k.min(5)).and_modify(|e| *e *= *e).or_insert(x[0]); };
        "values" => { r.insert(0, r.values().fold(0.25, |most, e| e.abs().max(most))); };
        "values_mut" => r.values_mut().for_each(|e| *e *= *e);
        "iter_mut" => for (key, e) in r.iter_mut() { *e *= *key as f64 };
        "clear" => { r.clear(); r.insert(1, x[0]); };
    },
];
