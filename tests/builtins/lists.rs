//! The methods of slices, arrays and `Vec`s.

use crate::points;
use crate::table::Table;

pub const TABLES: &[Table] = &[
    table! {
        "Slices", points::lists, (x, k, out) -> Vec<f64>, [
            slice [] f64, [f64] => { let r = x; } { out }
            array [] f64, [f64; 3] => { let r = x; } { out }
        ]
        "len" => vec![r.len() as f64];
        "is_empty" => if r.is_empty() { vec![] } else { vec![r[0]] };
        "[k]" => vec![r[k]];
        "[k..]" => [&r[k..], &r[..k], &r[1..=k]].concat();
        "get" => vec![r.get(k).copied().unwrap_or(7.0), r.get(1..=k).map_or(7.0, |part| part.len() as f64)];
        "first" => vec![*r.first().unwrap()];
        "last" => vec![*r.last().unwrap()];
        "split_first" => r.split_first().map_or(vec![], |(a, rest)| rest.iter().map(|e| e * a).collect());
        "split_last" => r.split_last().map_or(vec![], |(a, rest)| rest.iter().map(|e| e * a).collect());
        "split_at" => { let (a, b) = r.split_at(k); [b, a].concat() };
        "iter" => r.iter().map(|e| e * e).collect();
        "windows" => r.windows(k).map(|w| w[0] * w[w.len() - 1]).collect();
        "chunks" => r.chunks(k).map(|w| w[0] * w[w.len() - 1]).rev().collect();
        "chunks_exact" => r.chunks_exact(k).map(|w| w[0] * w[w.len() - 1]).rev().collect();
        "rchunks" => r.rchunks(k).map(|w| w[0] * w[w.len() - 1]).collect();
        "rchunks_exact" => r.rchunks_exact(k).map(|w| w[0] * w[w.len() - 1]).rev().collect();
        "as_chunks" => { let (pairs, rest) = r.as_chunks::<2>(); pairs.iter().map(|[a, b]| a * b).chain(rest.iter().copied()).collect() };
        "array_windows" => r.array_windows().map(|[a, b]| a * b).collect();
        "first_chunk" => r.first_chunk::<2>().map_or(vec![], |[a, b]| vec![a * b]);
        "last_chunk" => r.last_chunk::<3>().map_or(vec![], |all| all.map(|e| e * e).to_vec());
        "split_first_chunk" => r.split_first_chunk::<2>().map_or(vec![], |(two, rest)| rest.iter().map(|e| e * two[1]).collect());
        "to_vec" => r.to_vec();
        "as_ref" => { let all: &[f64] = r.as_ref(); all.to_vec() };
        "try_into" => { let two: Result<[f64; 2], _> = r[..k.min(r.len())].try_into(); two.map_or(vec![], |a| a.to_vec()) };
        "contains" => vec![if r.contains(&1.0) { 2.0 } else { 3.0 }];
        "is_sorted" => vec![if r.is_sorted() { r[0] } else { r[1] }];
        "is_sorted_by" => vec![if r.is_sorted_by(|a, b| a > b) { r[0] } else { r[1] }];
        "partition_point" => vec![r[r.partition_point(|&e| e < 1.0)]];
        "binary_search_by" => vec![r[r.binary_search_by(|e| e.total_cmp(&1.0)).unwrap_or_else(|i| i)]];
        "binary_search_by_key" => vec![r[r.binary_search_by_key(&1, |&e| e as i32).unwrap_or_else(|i| i)]];
    },
    table! {
        "Mutable slices", points::lists, (x, k, out) -> Vec<f64>, [
            view [] f64, [f64] => { let mut all = x.to_vec(); let r = &mut all[x.len() / 4..]; } { all }
            array [] f64, [f64; 3] => { let mut all = *x; let r = &mut all; } { all.to_vec() }
        ]
        "get_mut" => if let Some(e) = r.get_mut(k) { *e *= 2.0 };
        "first_mut" => if let Some(e) = r.first_mut() { *e *= 2.0 };
        "last_mut" => if let Some(e) = r.last_mut() { *e *= 2.0 };
        "split_first_mut" => if let Some((a, rest)) = r.split_first_mut() { rest[k] *= *a; *a += 1.0 };
        "split_last_mut" => if let Some((a, rest)) = r.split_last_mut() { rest[k] *= *a; *a += 1.0 };
        "split_at_mut" => { let (a, b) = r.split_at_mut(k); a.iter_mut().zip(b).for_each(|(a, b)| std::mem::swap(a, b)) };
        "iter_mut" => r.iter_mut().step_by(k).for_each(|e| *e *= *e);
        "chunks_mut" => r.chunks_mut(k).for_each(|w| w[0] *= w[w.len() - 1]);
        "chunks_exact_mut" => r.chunks_exact_mut(k).for_each(|w| w[0] *= w[w.len() - 1]);
        "rchunks_mut" => r.rchunks_mut(k).for_each(|w| w[0] *= w[w.len() - 1]);
        "rchunks_exact_mut" => r.rchunks_exact_mut(k).for_each(|w| w[0] *= w[w.len() - 1]);
        "as_chunks_mut" => for pair in r.as_chunks_mut::<2>().0 { *pair = [pair[1], pair[0] * pair[1]] };
        "first_chunk_mut" => if let Some([a, b]) = r.first_chunk_mut() { *a *= *b };
        "last_chunk_mut" => if let Some(two) = r.last_chunk_mut::<2>() { *two = [two[1], two[0] * 2.0] };
        "select_nth_unstable_by" => { let (low, middle, high) = r.select_nth_unstable_by(k, f64::total_cmp); *middle *= low.iter().chain(&*high).sum::<f64>() };
        "select_nth_unstable_by_key" => { *r.select_nth_unstable_by_key(k, |&e| (e * -1.01) as i32).1 *= 2.0 };
        "swap" => r.swap(1, k);
        "fill" => r.fill(x[0]);
        "fill_with" => { let mut e = x[0]; r.fill_with(|| { e *= 2.0; e }) };
        "copy_from_slice" => r.copy_from_slice(&x[k..]);
        "clone_from_slice" => r.clone_from_slice(&x[k..]);
        "copy_within" => r.copy_within(..2, k);
        "reverse" => r.reverse();
        "rotate_left" => r.rotate_left(k);
        "rotate_right" => r.rotate_right(k);
        "sort_by" => r.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
        "sort_by_key" => r.sort_by_key(|&e| e as i32);
        "sort_unstable_by" => r.sort_unstable_by(|a, b| b.total_cmp(a));
        "mem::swap" => { let (a, b) = r.split_at_mut(1); std::mem::swap(&mut a[0], &mut b[k]) };
        "mem::replace" => r[0] = std::mem::replace(&mut r[k], x[0] * 2.0);
        "mem::take" => r[0] = std::mem::take(&mut r[k]);
    },
    table! {
        "Mutable slices", points::lists, (x, k, out) -> Vec<f64>, [
            view [] f64, [f64] => { let mut all = x.to_vec(); let r = &mut all[x.len() / 4..]; } { all }
            array [] f64, [f64; 3] => { let mut all = *x; let r = &mut all; } { all.to_vec() }
        ]
        "sort_unstable_by_key" => if r.iter().all(|e| e.fract().abs() > 0.0) { r.sort_unstable_by_key(|&e| (e * -64.0) as i32) };
    },
    table! {
        "Arrays", points::lists, (x, k, out) -> Vec<f64>, [
            array [] f64, [f64; 3] => { let mut r = *x; } { out }
        ]
        "map" => { let mut sum = 0.0; let all = r.map(|e| { sum += e; sum }); vec![all[1], sum] };
        "array::from_fn" => { let all: [f64; 2] = std::array::from_fn(|i| r[i] * r[k]); all.to_vec() };
        "try_from" => <[f64; 2]>::try_from(&r[k..]).map_or(vec![], |a| a.to_vec());
        "as_slice" => r.as_slice().to_vec();
        "as_mut_slice" => { r.as_mut_slice()[k] *= 2.0; r.to_vec() };
        "clone" => { let old = r.clone(); r[k] *= 2.0; [old, r].concat() };
        "into_iter" => r.into_iter().map(|e| e * e).collect();
        "concat" => [r, *x].concat();
        "as_flattened" => [r, *x].as_flattened()[k..].to_vec();
    },
    table! {
        "`Vec`", points::lists, (x, k, out) -> Vec<f64>, [
            grown [] f64, [f64] => { let mut r = x.to_vec(); } { r }
            fixed [] f64, [f64; 3] => { let mut r = x.to_vec(); } { r }
        ]
        "vec!" => r = vec![r[0]; k];
        "Vec::new" => r = { let mut new = Vec::new(); new.push(r[k]); new };
        "Vec::with_capacity" => r = { let mut new = Vec::with_capacity(k); new.push(r[0]); new };
        "Vec::from" => r = Vec::from(&x[k..]);
        "Vec::from_iter" => r = Vec::from_iter(x.iter().map(|e| e * e));
        "clone" => { let old = r.clone(); r[k] *= 2.0; r.extend(old) };
        "clone_from" => r.clone_from(&x[k..].to_vec());
        "into_boxed_slice" => r = r.into_boxed_slice().into_vec();
        "push" => r.push(x[k]);
        "pop" => if let Some(e) = r.pop() { r[k] *= e };
        "insert" => r.insert(k, x[0] * 2.0);
        "remove" => { let e = r.remove(k); r.push(e * 2.0) };
        "swap_remove" => { let e = r.swap_remove(k); r.push(e * 2.0) };
        "extend" => r.extend(x.iter().skip(k));
        "extend_from_slice" => r.extend_from_slice(&x[k..]);
        "append" => { let mut other = x[k..].to_vec(); r.append(&mut other); r.push(other.len() as f64) };
        "clear" => { r.clear(); r.push(x[0]) };
        "truncate" => r.truncate(k);
        "resize" => r.resize(k, x[0]);
        "retain" => { let mut sum = 0.0; r.retain(|e| { sum += e; sum < 2.0 || *e < 0.0 }); r.push(sum) };
        "dedup" => r.dedup();
        "dedup_by" => r.dedup_by(|next, kept| { let is_near = (*next - *kept).abs() < 0.95; if is_near { *kept += 0.5 * *next }; is_near });
        "dedup_by_key" => r.dedup_by_key(|e| (*e * 0.51) as i32);
        "split_off" => { let tail = r.split_off(k); r.extend(tail.iter().rev()) };
        "drain" => { let head: Vec<f64> = r.drain(1..k).collect(); r.extend(head) };
        "reserve" => r.reserve(k);
        "reserve_exact" => r.reserve_exact(k);
        "shrink_to_fit" => r.shrink_to_fit();
    },
];
