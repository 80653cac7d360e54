//! The operations of integers that come from the inputs.

use crate::points;
use crate::table::Table;

pub const TABLES: &[Table] = &[
    table! {
        "Integers", points::integers, (x, k, out) -> f64, [
            usize [] f64, [f64; 3] => { let (r, b) = (x[0] as usize, x[1] as usize); } { out as f64 * x[2] }
            i32 [] f64, [f64; 3] => { let (r, b) = (x[0] as i32, x[1] as i32); } { out as f64 * x[2] }
            u8 [] f64, [f64; 3] => { let (r, b) = (x[0] as u8, x[1] as u8); } { out as f64 * x[2] }
            i64 [] f64, [f64; 3] => { let (r, b) = (x[0] as i64, x[1] as i64); } { out as f64 * x[2] }
        ]
        "+" => r + b;
        "-" => r - b;
        "*" => r * b;
        "/" => r / b;
        "%" => r % b;
        "<" => if r < b { 1 } else if r == b { 2 } else { 3 };
        "as" => r as u16 as i64 + b as i8 as i64;
        "min" => r.min(b);
        "max" => r.max(b);
        "clamp" => r.clamp(b, 100);
        "pow" => r.pow(3);
        "rem_euclid" => r.rem_euclid(b);
        "abs_diff" => r.abs_diff(b);
        "saturating_sub" => r.saturating_sub(b);
        "checked_sub" => r.checked_sub(b).unwrap_or(5);
        "cmp" => if r.cmp(&b).is_lt() { 1 } else { 2 };
        "cmp::min" => std::cmp::min(r, b);
        "cmp::max" => std::cmp::max(r, b);
    },
    table! {
        "Integers", points::integers, (x, k, out) -> f64, [
            i32 [] f64, [f64; 3] => { let (r, b) = (x[0] as i32, x[1] as i32); } { out as f64 * x[2] }
            i64 [] f64, [f64; 3] => { let (r, b) = (x[0] as i64, x[1] as i64); } { out as f64 * x[2] }
        ]
        "abs" => r.abs();
        "-" => -r;
    },
    table! {
        "Integers", points::integers, (x, k, out) -> f64, [
            usize [] f64, [f64; 3] => { let (r, b) = (x[0] as usize, x[1] as usize); } { out as f64 * x[2] }
            u8 [] f64, [f64; 3] => { let (r, b) = (x[0] as u8, x[1] as u8); } { out as f64 * x[2] }
        ]
        "div_ceil" => r.div_ceil(b);
    },
];
