//! Operators, comparisons, casts and the methods of numbers.

use super::evaluate::Machine;
use super::integers::{self, IntType};
use super::value::{Flow, Stop, Value, unknown};
use std::cmp::Ordering;

impl<'a> Machine<'a> {
    /// An operator or a method, with its receiver as the first operand.
    pub fn math(&mut self, name: &str, operands: Vec<Value<'a>>) -> Flow<'a> {
        let operands: Vec<Value> = operands.into_iter().map(Value::referent).collect();
        match (name, &operands[..]) {
            (_, &[Value::Int(a), Value::Int(b)]) => {
                integers::operation(name, a, b, self.checks_overflow)
            }
            (_, [Value::Grid(grid), rest @ ..]) => self.on_grids(name, grid, rest.first()),
            ("powi", [base, Value::Int((value, _))]) => {
                let exponent = self.constant(*value as f64);
                self.math(name, vec![base.clone(), exponent])
            }
            ("sin_cos", _) => {
                Ok(Value::list([self.math("sin", operands.clone())?, self.math("cos", operands)?]))
            }
            ("log", [value, base]) => {
                let logarithms = vec![
                    self.math("ln", vec![value.clone()])?,
                    self.math("ln", vec![base.clone()])?,
                ];
                self.math("/", logarithms)
            }
            ("mul_add", [a, b, c]) => {
                let product = self.math("fused product", vec![a.clone(), b.clone()])?;
                self.math("+", vec![product, c.clone()])
            }
            ("clamp", [value, low, high]) => {
                if self.order(low.clone(), high.clone())?.is_none_or(Ordering::is_gt) {
                    return Err(Stop::Panic);
                }
                let is_low = self.order(value.clone(), low.clone())? == Some(Ordering::Less);
                let is_high = self.order(value.clone(), high.clone())? == Some(Ordering::Greater);
                Ok(if is_low {
                    low
                } else if is_high {
                    high
                } else {
                    value
                }
                .clone())
            }
            ("total_cmp", [a, b]) => {
                let order = self.order(a.clone(), b.clone())?.ok_or(Stop::Open)?;
                Ok(Value::Int((order as i128, Some(IntType::DEFAULT))))
            }
            (_, [first, rest @ ..]) => {
                let second = rest.first().map(|second| second.clone().float()).transpose()?;
                self.tape
                    .apply(name, first.clone().float()?, second)
                    .map_or_else(|| unknown(name), |id| Ok(Value::Float(id)))
            }
            _ => unknown(name),
        }
    }

    pub fn order(&mut self, left: Value<'a>, right: Value<'a>) -> Flow<'a, Option<Ordering>> {
        if let (Value::Bool(a), Value::Bool(b)) = (&left, &right) {
            return Ok(Some(a.cmp(b)));
        }
        let (Ok(left), Ok(right)) = (left.clone().float(), right.clone().float()) else {
            return Ok(Some(left.int()?.cmp(&right.int()?)));
        };
        let (a, b) = (self.tape.value(left), self.tape.value(right));
        let doubt = a.radius + b.radius;
        let is_clear = (left == right && doubt.is_finite())
            || doubt == 0.0
            || (a.centre - b.centre).abs() > 2.0 * doubt;
        if a.centre == b.centre {
            self.tape.tied.extend([left, right]);
        }
        if is_clear { Ok(a.centre.partial_cmp(&b.centre)) } else { Err(Stop::Open) }
    }

    pub fn cast(&mut self, value: Value<'a>, ty: &str) -> Flow<'a> {
        match (value, IntType::named(ty)) {
            (Value::Int((value, _)), None) => Ok(self.constant(value as f64)),
            (Value::Int((value, _)), Some(ty)) => Ok(Value::Int((ty.wrapped(value), Some(ty)))),
            (value, None) => Ok(value),
            (value, Some(ty)) => {
                let ball = self.tape.value(value.float()?);
                let [low, high] = [-2.0, 2.0].map(|side| ball.centre + side * ball.radius);
                let is_clear = low as i64 == high as i64 && high.abs() < 1e9;
                if is_clear {
                    Ok(Value::Int((ty.saturated(low as i128), Some(ty))))
                } else {
                    Err(Stop::Open)
                }
            }
        }
    }
}
