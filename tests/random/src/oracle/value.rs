//! The values of the Rust that the generator writes.

use super::grid::Grid;
use super::integers::Int;
use super::lazy::Lazy;
use super::tape::Float;
use std::cell::RefCell;
use std::rc::Rc;

pub type Place<'a> = Rc<RefCell<Value<'a>>>;
pub type Variables<'a> = Vec<(&'a syn::Ident, Place<'a>)>;

#[derive(Clone)]
pub enum Value<'a> {
    Float(Float),
    Int(Int),
    Bool(bool),
    /// An array, a tuple, a `Vec` or an iterator. A slice shares the places of its list.
    List(Vec<Place<'a>>),
    Record(&'a syn::Path, Vec<(&'a syn::Member, Place<'a>)>),
    Variant(&'a syn::Path, Vec<Place<'a>>),
    Option(Option<Place<'a>>),
    Result(Result<Place<'a>, Place<'a>>),
    Lazy(Box<Lazy<'a>>),
    Grid(Grid<'a>),
    Reference(Place<'a>),
    Closure(&'a syn::ExprClosure, Rc<Variables<'a>>),
    Function(&'a syn::Path),
    Env,
}

/// Why an expression gives no value.
pub enum Stop<'a> {
    Break(Option<&'a syn::Lifetime>, Value<'a>),
    Continue(Option<&'a syn::Lifetime>),
    Return(Value<'a>),
    Panic,
    /// Nothing is promised: rounding may change a decision. Or the run is too long.
    Open,
    /// The source is not what the generator writes, as happens while shrinking.
    Unknown(String),
}

pub type Flow<'a, T = Value<'a>> = Result<T, Stop<'a>>;

pub fn unknown<'a, T>(what: impl std::fmt::Display) -> Flow<'a, T> {
    Err(Stop::Unknown(what.to_string()))
}

impl<'a> Value<'a> {
    pub const UNIT: Self = Self::List(Vec::new());

    pub fn size(value: usize) -> Self {
        Self::Int((value as i128, None))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().map(Self::place).collect())
    }

    pub fn option(item: Option<Self>) -> Self {
        Self::Option(item.map(Self::place))
    }

    pub fn place(self) -> Place<'a> {
        Rc::new(RefCell::new(self))
    }

    pub fn borrowed(self) -> Self {
        Self::Reference(self.place())
    }

    /// A copy that shares only what it refers to.
    pub fn copy(&self) -> Self {
        let copy = |place: &Place<'a>| read(place).place();
        match self {
            Self::List(items) => Self::List(items.iter().map(copy).collect()),
            Self::Record(ty, fields) => {
                Self::Record(ty, fields.iter().map(|(name, field)| (*name, copy(field))).collect())
            }
            Self::Option(item) => Self::Option(item.as_ref().map(copy)),
            Self::Result(item) => Self::Result(item.as_ref().map(copy).map_err(copy)),
            Self::Grid(grid) => Self::Grid(grid.copy()),
            _ => self.clone(),
        }
    }

    /// Behind any references.
    pub fn referent(self) -> Self {
        if let Self::Reference(place) = self { read(&referent(place)) } else { self }
    }

    pub fn float(self) -> Flow<'a, Float> {
        if let Self::Float(float) = self.referent() { Ok(float) } else { unknown("not a float") }
    }

    pub fn int(self) -> Flow<'a, i128> {
        if let Self::Int((value, _)) = self.referent() {
            Ok(value)
        } else {
            unknown("not an integer")
        }
    }

    pub fn bool(self) -> Flow<'a, bool> {
        if let Self::Bool(holds) = self { Ok(holds) } else { unknown("not a condition") }
    }

    pub fn payload(self) -> Flow<'a, Option<Self>> {
        if let Self::Option(item) = self {
            Ok(item.as_ref().map(read))
        } else {
            unknown("not an option")
        }
    }

    /// What a `for` loop over it gives.
    pub fn items(self) -> Flow<'a, Vec<Self>> {
        match self {
            Self::List(items) => Ok(items.iter().map(read).collect()),
            Self::Reference(place) => {
                Ok(elements(&place)?.into_iter().map(Self::Reference).collect())
            }
            _ => unknown("not a list"),
        }
    }

    pub fn flatten(&self, floats: &mut Vec<Float>) {
        match self {
            Self::Float(float) => floats.push(*float),
            Self::List(items) => items.iter().for_each(|item| item.borrow().flatten(floats)),
            Self::Option(Some(item)) | Self::Result(Ok(item)) | Self::Reference(item) => {
                item.borrow().flatten(floats)
            }
            _ => {}
        }
    }
}

pub fn read<'a>(place: &Place<'a>) -> Value<'a> {
    place.borrow().copy()
}

pub fn referent(place: Place) -> Place {
    let inner =
        if let Value::Reference(inner) = &*place.borrow() { Some(inner.clone()) } else { None };
    inner.map_or(place, referent)
}

pub fn elements<'a>(list: &Place<'a>) -> Flow<'a, Vec<Place<'a>>> {
    if let Value::List(items) = &*referent(list.clone()).borrow() {
        Ok(items.clone())
    } else {
        unknown("not a list")
    }
}
