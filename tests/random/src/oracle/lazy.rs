//! Iterators that run item by item, as std's do. Only a closure with effects can tell.

use super::evaluate::Machine;
use super::value::{Flow, Value, unknown};
use std::collections::VecDeque;

#[derive(Clone)]
pub enum Lazy<'a> {
    Items(VecDeque<Value<'a>>),
    Adapted(Box<Self>, Adaptor<'a>),
}

#[derive(Clone)]
pub enum Adaptor<'a> {
    Map(Value<'a>),
    Filter(Value<'a>),
    TakeWhile(Value<'a>),
    Rev,
    Take(usize),
    Skip(usize),
    /// The items to skip before the next one, and before each later one.
    StepBy(usize, usize),
    Zip(Box<Lazy<'a>>),
}

/// Whether a method with these arguments needs its iterator to be lazy.
pub fn has_effects(arguments: &[Value]) -> bool {
    match arguments {
        [Value::Closure(closure, _)] => matches!(closure.output, syn::ReturnType::Type(..)),
        other => matches!(other, [Value::Lazy(_)]),
    }
}

impl<'a> Lazy<'a> {
    pub fn of(value: Value<'a>) -> Flow<'a, Self> {
        if let Value::Lazy(lazy) = value {
            Ok(*lazy)
        } else {
            Ok(Self::Items(value.items()?.into()))
        }
    }

    fn len(&self) -> Flow<'a, usize> {
        match self {
            Self::Items(items) => Ok(items.len()),
            Self::Adapted(inner, Adaptor::Map(_) | Adaptor::Rev) => inner.len(),
            Self::Adapted(inner, Adaptor::Zip(other)) => Ok(inner.len()?.min(other.len()?)),
            Self::Adapted(..) => unknown("the length of an iterator"),
        }
    }
}

impl<'a> Machine<'a> {
    pub fn of_lazy(&mut self, name: &str, mut lazy: Lazy<'a>, arguments: &[Value<'a>]) -> Flow<'a> {
        let count = || arguments[0].clone().int().map(|count| count as usize);
        let adaptor = match (name, arguments) {
            ("map", [function]) => Adaptor::Map(function.clone()),
            ("filter", [test]) => Adaptor::Filter(test.clone()),
            ("take_while", [test]) => Adaptor::TakeWhile(test.clone()),
            ("rev", []) => Adaptor::Rev,
            ("take", [_]) => Adaptor::Take(count()?),
            ("skip", [_]) => Adaptor::Skip(count()?),
            ("step_by", [_]) => Adaptor::StepBy(0, count()? - 1),
            ("zip", [other]) => Adaptor::Zip(Box::new(Lazy::of(other.clone())?)),
            ("find", [test]) => {
                let mut found = Lazy::Adapted(Box::new(lazy), Adaptor::Filter(test.clone()));
                return self.next(&mut found, false).map(Value::option);
            }
            _ => {
                let mut items: Vec<Value> =
                    std::iter::from_fn(|| self.next(&mut lazy, false).transpose())
                        .collect::<Flow<_>>()?;
                return match name {
                    "last" => Ok(Value::option(items.pop())),
                    _ => self.method(name, Value::list(items).place(), arguments.to_vec()),
                };
            }
        };
        Ok(Value::Lazy(Box::new(Lazy::Adapted(Box::new(lazy), adaptor))))
    }

    pub fn next(&mut self, lazy: &mut Lazy<'a>, from_back: bool) -> Flow<'a, Option<Value<'a>>> {
        let (inner, adaptor) = match lazy {
            Lazy::Items(items) => {
                return Ok(if from_back { items.pop_back() } else { items.pop_front() });
            }
            Lazy::Adapted(inner, adaptor) => (&mut **inner, adaptor),
        };
        match (adaptor, from_back) {
            (Adaptor::Map(function), _) => {
                self.next(inner, from_back)?.map(|item| self.call(function, vec![item])).transpose()
            }
            (Adaptor::Filter(test), _) => loop {
                let Some(item) = self.next(inner, from_back)? else { return Ok(None) };
                if self.call(test, vec![item.clone().borrowed()])?.bool()? {
                    return Ok(Some(item));
                }
            },
            (Adaptor::TakeWhile(test), false) => {
                let Some(item) = self.next(inner, false)? else { return Ok(None) };
                Ok(self.call(test, vec![item.clone().borrowed()])?.bool()?.then_some(item))
            }
            (Adaptor::Rev, _) => self.next(inner, !from_back),
            (Adaptor::Take(0), _) => Ok(None),
            (Adaptor::Take(left), _) => {
                let dropped = if from_back { inner.len()?.saturating_sub(*left) } else { 0 };
                *left -= 1;
                self.nth(inner, dropped, from_back)
            }
            (Adaptor::Skip(count), false) => self.nth(inner, std::mem::take(count), false),
            (Adaptor::Skip(count), true) if inner.len()? > *count => self.next(inner, true),
            (Adaptor::Skip(_), true) => Ok(None),
            (Adaptor::StepBy(now, later), false) => {
                self.nth(inner, std::mem::replace(now, *later), false)
            }
            (Adaptor::Zip(other), _) => {
                if from_back {
                    let common = inner.len()?.min(other.len()?);
                    for side in [&mut *inner, &mut **other] {
                        (common..side.len()?).try_for_each(|_| self.next(side, true).map(drop))?;
                    }
                }
                let Some(first) = self.next(inner, from_back)? else { return Ok(None) };
                Ok(self.next(other, from_back)?.map(|second| Value::list([first, second])))
            }
            _ => unknown("an iterator from the back"),
        }
    }

    fn nth(
        &mut self,
        lazy: &mut Lazy<'a>,
        skipped: usize,
        from_back: bool,
    ) -> Flow<'a, Option<Value<'a>>> {
        for _ in 0..skipped {
            if self.next(lazy, from_back)?.is_none() {
                return Ok(None);
            }
        }
        self.next(lazy, from_back)
    }
}
