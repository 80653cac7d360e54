//! Sources, adaptors and consumers. The `counting` form shows on which items a closure has run.

use crate::points;
use crate::table::Table;
use itertools::{Itertools, izip};
use std::cmp::Ordering;
use std::iter;

pub const TABLES: &[Table] = &[
    table! {
        "Iterators", points::lists, (x, k, out) -> Vec<f64>, [
            fixed [] f64, [f64; 3] => { let mut r = x.iter().copied(); } { out }
            filtered [] f64, [f64] => { let mut r = x.iter().copied().filter(|&e| e != 0.5); } { out }
            counting [] f64, [f64] => { let mut n = 0.0; let mut r = x.iter().map(|&e| { n += 1.0; e * n }); }
                { let mut all: Vec<f64> = out; all.push(n); all }
        ]
        "map" => r.map(|e| e * e).collect();
        "enumerate" => r.enumerate().map(|(i, e)| e * i as f64).collect();
        "rev" => r.rev().collect();
        "skip" => r.skip(k).collect();
        "take" => r.take(k).collect();
        "step_by" => r.step_by(k).collect();
        "chain" => r.chain([x[0]]).take(k).collect();
        "filter" => r.filter(|&e| e > 1.0).collect();
        "filter_map" => r.filter_map(|e| (e > 1.0).then(|| e * e)).take(k).collect();
        "flat_map" => r.flat_map(|e| [e, e * e]).take(k).collect();
        "flatten" => r.map(|e| (e > 1.0).then_some(e)).flatten().skip(k).collect();
        "scan" => r.scan(0.0, |sum, e| { *sum += e; (*sum < 3.5).then_some(*sum) }).collect();
        "take_while" => r.take_while(|&e| e > 0.0).collect();
        "skip_while" => r.skip_while(|&e| e > 0.0).collect();
        "map_while" => r.map_while(|e| (e > 0.0).then(|| e * e)).collect();
        "inspect" => { let mut sum = 0.0; let last = r.inspect(|e| sum += e).take(k).last(); vec![sum, last.unwrap_or(7.0)] };
        "fuse" => r.fuse().collect();
        "peekable" => r.peekable().collect();
        "zip" => x.iter().skip(k).zip(r).map(|(a, b)| a * b).collect();
        "sum" => vec![r.sum::<f64>()];
        "product" => vec![r.product::<f64>()];
        "fold" => vec![r.fold(1.0, |a, e| a * 0.5 + e)];
        "rfold" => vec![r.rfold(1.0, |a, e| a * 0.5 + e)];
        "try_fold" => vec![r.try_fold(0.0, |a: f64, e| (e > 0.0).then(|| a + e)).unwrap_or(7.0)];
        "reduce" => vec![r.reduce(f64::max).unwrap_or(7.0)];
        "for_each" => { let mut all = vec![]; r.for_each(|e| all.push(e * e)); all };
        "try_for_each" => { let mut all = vec![]; r.try_for_each(|e| (e > 0.0).then(|| all.push(e))); all };
        "count" => vec![r.count() as f64];
        "last" => vec![r.last().unwrap_or(7.0)];
        "next" => vec![r.next().unwrap_or(7.0)];
        "nth" => vec![r.nth(k).unwrap_or(7.0)];
        "any" => vec![if r.any(|e| e > 1.0) { x[0] } else { 7.0 }];
        "all" => vec![if r.all(|e| e > 0.0) { x[0] } else { 7.0 }];
        "find" => vec![r.find(|&e| e > 1.0).unwrap_or(7.0)];
        "find_map" => vec![r.find_map(|e| (e > 1.0).then(|| e * e)).unwrap_or(7.0)];
        "position" => vec![r.position(|e| e > 1.0).map_or(7.0, |i| x[i])];
        "max" => vec![r.map(|e| (e * 1.01) as i64).max().unwrap_or(7) as f64];
        "min" => vec![r.map(|e| (e * 1.01) as i64).min().unwrap_or(7) as f64];
        "max_by" => vec![r.max_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Less)).unwrap_or(7.0)];
        "min_by" => vec![r.min_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Greater)).unwrap_or(7.0)];
        "max_by_key" => vec![r.max_by_key(|&e| (e * 1.01) as i32).unwrap_or(7.0)];
        "min_by_key" => vec![r.min_by_key(|&e| (e * 1.01) as i32).unwrap_or(7.0)];
        "collect" => r.collect::<Vec<f64>>();
        "collect" => r.map(|e| (e > 0.0).then_some(e)).collect::<Option<Vec<f64>>>().unwrap_or_default();
        "partition" => { let (a, b): (Vec<f64>, Vec<f64>) = r.partition(|&e| e > 1.01); [a, b].concat() };
        "collect_vec" => r.collect_vec();
        "unzip" => { let (a, b): (Vec<f64>, Vec<f64>) = r.map(|e| (e, e * e)).unzip(); [a, b].concat() };
    },
    table! {
        "Iterators", points::lists, (x, k, out) -> Vec<f64>, [
            fixed [] f64, [f64; 3] => { let mut r = x.iter().copied(); } { out }
            strided [] f64, [f64] => { let mut r = x.iter().step_by(2).copied(); } { out }
            counting [] f64, [f64] => { let mut n = 0.0; let mut r = x.iter().map(|&e| { n += 1.0; e * n }); }
                { let mut all: Vec<f64> = out; all.push(n); all }
        ]
        "len" => vec![r.len() as f64];
        "take" => r.take(k).rev().collect();
        "skip" => r.skip(k).rev().collect();
        "chain" => r.chain([x[0]]).rev().take(k).collect();
        "rev" => r.rev().skip(k).collect();
        "rev" => r.rev().take(k).collect();
    },
    table! {
        "Iterators", points::lists, (x, k, out) -> Vec<f64>, [
            fixed [] f64, [f64; 3] => { let mut r = x.iter().copied(); } { out }
            strided [] f64, [f64] => { let mut r = x.iter().step_by(2).copied(); } { out }
        ]
        "zip" => r.zip(x.iter().skip(k)).map(|(a, b)| a * b).rev().collect();
        "rposition" => vec![r.rposition(|e| e > 1.0).map_or(7.0, |i| x[i])];
        "step_by" => r.step_by(k).rev().collect();
        "enumerate" => r.enumerate().rev().map(|(i, e)| e * i as f64).collect();
        "cycle" => r.cycle().skip(k.min(9)).take(5).collect();
        "nth" => vec![r.nth(k).unwrap_or(7.0), r.next().unwrap_or(8.0), r.sum::<f64>()];
        "copied" => x.iter().copied().zip(r).map(|(a, b)| a * b).collect();
        "cloned" => x.iter().cloned().zip(r).map(|(a, b)| a * b).collect();
    },
    table! {
        "Iterators", points::lists, (x, k, out) -> Vec<f64>, [
            source [] f64, [f64] => { let a = x[0]; } { out }
        ]
        "iter::once" => iter::once(a).skip(k).collect();
        "iter::empty" => iter::empty().chain([a]).collect();
        "iter::repeat" => iter::repeat(a).take(k).zip(x).map(|(a, b)| a * b).collect();
        "iter::repeat_n" => iter::repeat_n(a, k).zip(x).map(|(a, b)| a * b).collect();
        "iter::repeat_with" => { let mut e = a; iter::repeat_with(|| { e *= a; e }).take(k.min(4)).collect() };
        "iter::from_fn" => { let mut n = 0; iter::from_fn(|| { n += 1; (n < k.min(4)).then(|| a * n as f64) }).collect() };
        "izip!" => izip!(x, &x[k..], 1..4).map(|(a, b, i)| a * b * i as f64).collect();
        "iter::zip" => iter::zip(x, &x[k..]).map(|(a, b)| a * b).collect();
        "iter::successors" => iter::successors(Some(a), |e| (*e < 5.0).then(|| e + 1.0)).take(k.min(9)).collect();
        "1..k" => (1..k).rev().take(3).map(|i| a * i as f64).collect();
        "1..=k" => (1..=k).rev().take(3).map(|i| a * i as f64).collect();
        "k.." => (k..).take(2).map(|i| a * i as f64).collect();
        "contains" => vec![if (0.0..1.0).contains(&a) && (1..=3).contains(&k) { a } else { 7.0 }];
    },
    table! {
        "Iterators", points::lists, (x, k, out) -> Vec<f64>, [
            fixed [] f64, [f64; 3] => { let mut r = x.iter().copied().peekable(); } { out }
            strided [] f64, [f64] => { let mut r = x.iter().step_by(2).copied().peekable(); } { out }
            filtered [] f64, [f64] => { let mut r = x.iter().copied().filter(|&e| e != 0.5).peekable(); } { out }
        ]
        "peek" => { let mut all = vec![]; while let Some(e) = r.next() { all.push(e * r.peek().copied().unwrap_or(7.0)) } all };
        "next_if" => { let mut sum = 0.0; while let Some(e) = r.next_if(|&e| e > 0.0) { sum += e } vec![sum, r.product::<f64>()] };
        "by_ref" => vec![r.by_ref().take(k).sum::<f64>(), r.product::<f64>()];
        "by_ref" => vec![r.by_ref().take_while(|&e| e > 0.0).sum::<f64>(), r.product::<f64>()];
        "by_ref" => { let mut sum = 0.0; for e in r.by_ref() { sum += e; if e < 0.0 { break } } vec![sum, r.next().unwrap_or(7.0)] };
        "by_ref" => { let mut all: Vec<f64> = (0..k.min(2)).zip(r.by_ref()).map(|(i, e)| e * i as f64).collect(); all.extend(r); all };
        "take" => vec![(&mut r).take(k).sum::<f64>(), r.product::<f64>()];
        "find" => vec![r.find(|&e| e > 1.01).unwrap_or(7.0), r.sum::<f64>()];
        "tuple_windows" => r.tuple_windows().map(|(a, b)| a * b).collect();
        "tuples" => r.tuples::<(_, _)>().map(|pair| pair.0 * pair.1).collect();
    },
];
