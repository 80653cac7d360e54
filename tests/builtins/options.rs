//! The methods of `Option`, `Result` and `bool`.

use crate::points;
use crate::table::Table;

pub const TABLES: &[Table] = &[
    table! {
        "`Option`", points::options, (x, k, out) -> f64, [
            option [] f64, [f64; 3] => {
                let [mut r, other] = [x[0], x[1]].map(|e| if e >= 0.0 { Some(e) } else { None });
                let c = x[2];
            } { out }
        ]
        "unwrap" => r.unwrap();
        "expect" => r.expect("a positive number");
        "unwrap_or" => r.unwrap_or(c);
        "unwrap_or_default" => r.unwrap_or_default();
        "map" => r.map(|a| a * c).unwrap_or(c);
        "map_or" => r.map_or(c, |a| a * c);
        "and" => r.and(other).unwrap_or(c);
        "or" => r.or(other).unwrap_or(c);
        "and_then" => r.and_then(|a| other.map(|b| a * b)).unwrap_or(c);
        "as_ref" => r.as_ref().map_or(c, |a| a * c);
        "as_mut" => { r.as_mut().map(|a| *a *= c); r.unwrap_or(c) };
        "iter" => r.iter().fold(c, |c, a| a * c);
        "iter_mut" => { r.iter_mut().for_each(|a| *a *= c); r.unwrap_or(c) };
        "into_iter" => r.into_iter().fold(c, |c, a| a * c);
        "copied" => r.as_ref().copied().unwrap_or(c);
        "cloned" => r.as_ref().cloned().unwrap_or(c);
        "as_deref" => r.map(|a| vec![a, c]).as_deref().map_or(c, |all| all[0] * all[1]);
        "is_some" => if r.is_some() { c } else { -c };
        "is_none" => if r.is_none() { c } else { -c };
        "is_some_and" => if r.is_some_and(|a| a > 1.0) { c } else { -c };
        "is_none_or" => if r.is_none_or(|a| a > 1.0) { c } else { -c };
        "unwrap_or_else" => r.unwrap_or_else(|| c * c);
        "map_or_else" => r.map_or_else(|| c * c, |a| a * c);
        "or_else" => r.or_else(|| other).unwrap_or(c);
        "filter" => r.filter(|&a| a > 1.0).unwrap_or(c);
        "zip" => r.zip(other).map_or(c, |(a, b)| a * b);
        "flatten" => r.map(|_| other).flatten().unwrap_or(c);
        "ok_or" => r.ok_or(3).unwrap_or_else(|code| c * code as f64);
        "ok_or_else" => r.ok_or_else(|| 3).unwrap_or_else(|code| c * code as f64);
        "take" => r.take().unwrap_or(c) * r.unwrap_or(c);
        "replace" => r.replace(c).unwrap_or(2.0) * r.unwrap_or(3.0);
        "insert" => { *r.insert(c) *= c; r.unwrap() };
        "get_or_insert" => { *r.get_or_insert(c) *= c; r.unwrap() };
        "get_or_insert_with" => { *r.get_or_insert_with(|| c * c) *= c; r.unwrap() };
    },
    table! {
        "`Result`", points::options, (x, k, out) -> f64, [
            result [] f64, [f64; 3] => {
                let mut r: Result<f64, u8> = if x[0] >= 0.0 { Ok(x[0]) } else { Err(3) };
                let other: Result<f64, u8> = if x[1] >= 0.0 { Ok(x[1]) } else { Err(5) };
                let c = x[2];
            } { out }
        ]
        "unwrap" => r.unwrap();
        "expect" => r.expect("a positive number");
        "unwrap_or" => r.unwrap_or(c);
        "unwrap_or_default" => r.unwrap_or_default();
        "map" => r.map(|a| a * c).unwrap_or(c);
        "map_or" => r.map_or(c, |a| a * c);
        "and" => r.and(other).unwrap_or(c);
        "or" => r.or(other).unwrap_or(c);
        "and_then" => r.and_then(|a| other.map(|b| a * b)).unwrap_or(c);
        "as_ref" => r.as_ref().map_or(c, |a| a * c);
        "as_mut" => { r.as_mut().map(|a| *a *= c); r.unwrap_or(c) };
        "iter" => r.iter().fold(c, |c, a| a * c);
        "iter_mut" => { r.iter_mut().for_each(|a| *a *= c); r.unwrap_or(c) };
        "into_iter" => r.into_iter().fold(c, |c, a| a * c);
        "copied" => r.as_ref().copied().unwrap_or(c);
        "cloned" => r.as_ref().cloned().unwrap_or(c);
        "as_deref" => r.map(|a| vec![a, c]).as_deref().map_or(c, |all| all[0] * all[1]);
        "is_ok" => if r.is_ok() { c } else { -c };
        "is_err" => if r.is_err() { c } else { -c };
        "is_ok_and" => if r.is_ok_and(|a| a > 1.0) { c } else { -c };
        "unwrap_or_else" => r.unwrap_or_else(|code| c * code as f64);
        "map_or_else" => r.map_or_else(|code| c * code as f64, |a| a * c);
        "or_else" => r.or_else(|_| other).unwrap_or_else(|code| c * code as f64);
        "map_err" => r.map_err(|code| code + 1).unwrap_or_else(|code| c * code as f64);
        "ok" => r.ok().unwrap_or(c);
    },
    table! {
        "`bool`", points::options, (x, k, out) -> f64, [
            flag [] f64, [f64; 3] => { let (r, mut c) = (x[0] >= 0.0, x[2]); } { out }
        ]
        "then" => r.then(|| { c *= x[1]; c }).unwrap_or(2.0) * c;
        "then_some" => r.then_some({ c *= x[1]; c }).unwrap_or(2.0) * c;
    },
];
