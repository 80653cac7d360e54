//! The functions that the library is written with. A rank is 1 or 2 for ndarray, and 0 for nalgebra.

use super::grids::{Grid, SMALL_GRID};
use super::{Class, source};
use crate::graph::{Dependence, IntOp, IntTy, NodeId, Op, Prim};
use crate::lean::CollectVec;
use crate::syntax::algebra::Family;
use crate::syntax::options::{Derivative, Purpose};
use crate::syntax::tree::{ListKind, Number, Site};
use crate::trace::iterators::{Adaptor, Iter, adapted};
use crate::trace::memory::Shape;
use crate::trace::value::{Kind, Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use quote::quote;
use std::rc::Rc;

const RANKS: [Family; 3] = [Family::Matrix, Family::Array1, Family::Array2];

impl Tracer<'_> {
    pub(super) fn library_intrinsic(
        &mut self,
        name: &str,
        args: &[Value],
        site: Site,
        span: Span,
    ) -> Flow<Option<Value>> {
        let count = |this: &mut Self, count: usize| Value::size(this.graph.int(count as i64));
        Ok(Some(match (name, args) {
            ("matrix", [rows, cols, entry]) => self.tabulated(Family::Matrix, [rows, cols], entry, span)?,
            ("array", [rank, rows, cols, entry]) => self.tabulated(self.ranked(rank), [rows, cols], entry, span)?,
            ("like", [model, rows, cols, entry]) => {
                let family: Family = self.grid(model, span)?.family;
                self.tabulated(family, [rows, cols], entry, span)?
            }
            ("shaped", [rank, rows, cols, floats]) => {
                let sizes: [NodeId; 2] = self.sizes([rows, cols], span)?;
                self.shaped(self.ranked(rank), sizes, floats, span)?
            }
            ("entries", [items, most @ ..]) => self.entries(items, most.first(), site, span)?,
            ("window", [of, rank, start, rows, cols, down, across]) => {
                let (of, sizes): (Grid, [NodeId; 5]) =
                    (self.grid(of, span)?, self.sizes([rows, cols, start, down, across], span)?);
                self.view_of(&of, self.ranked(rank), sizes)
            }
            ("layout", [of]) => Value::tuple(self.grid(of, span)?.layout.map(Value::size).to_vec()),
            ("rank", [of]) => {
                let family: Family = self.grid(of, span)?.family;
                count(self, RANKS.iter().position(|&rank| rank == family).unwrap_or(0))
            }
            ("contiguous", [of]) => {
                let grid: Grid = self.grid(of, span)?;
                let len: NodeId = self.graph.integer(IntOp::Mul, grid.rows, grid.cols);
                Value::reference(self.window(grid.floats, grid.layout[0], len, span)?, grid.is_mutable)
            }
            ("lend", [of, index]) => self.lent_entry(of, index, span)?,
            ("call_on_entries", [function, grids, index]) => {
                let entries: Flow<Vec<Value>> =
                    grids.parts().iter().map(|of| self.lent_entry(of, index, span)).collect_vec();
                self.call(function, entries?, span)?
            }
            ("joined", [tuple, last]) => Value::tuple([tuple.parts(), std::slice::from_ref(last)].concat()),
            ("unit", [inner]) if inner.family() == Some(Family::Quaternion) => {
                Class::new(Family::UnitQuaternion).holding(inner.parts().to_vec())
            }
            ("unit", [inner]) => Class::new(Family::UnitVector).holding(vec![self.owned_grid(inner, span)?]),
            ("same", [a, b]) => {
                let [a, b] = self.sizes([a, b], span)?;
                Value::size(self.same_size(a, b, span)?)
            }
            ("bounds", [chosen, len]) => self.bounds(chosen, len, span)?,
            ("frozen", [_]) => self.math(Prim::Frozen, args, span)?,
            ("displacement", [_]) => self.math(Prim::Displacement, args, span)?,
            ("zero_wins", [_, _]) => self.math(Prim::ZeroWins, args, span)?,
            ("epsilon", []) => Value::Number(Number { double: f64::EPSILON, single: f32::EPSILON, ty: None }),
            ("highest_order", []) => {
                let options = self.request.options;
                let is_second =
                    |kind: &(Derivative, Span)| matches!(kind.0, Derivative::Hessian { .. } | Derivative::Hvp { .. });
                count(
                    self,
                    1 + usize::from(options.purpose != Purpose::Model || options.derivatives.iter().any(is_second)),
                )
            }
            ("shape_error", []) => {
                let error = quote!(ndarray::ShapeError::from_kind(ndarray::ErrorKind::IncompatibleShape));
                self.outside(error, span)
            }
            _ => return self.library_predicate(name, args, span),
        }))
    }

    /// Questions that are answered at expansion, and demands.
    fn library_predicate(&mut self, name: &str, args: &[Value], span: Span) -> Flow<Option<Value>> {
        let is_range = |value: &Value| matches!(value, Value::Compound(Kind::Range { .. }, _));
        let holds: bool = match (name, args) {
            ("is_view", [of]) => self.grid(of, span)?.is_view,
            ("is_range", [chosen]) => is_range(chosen),
            ("is_nested", [list]) => match self.target(list) {
                Value::Memory(view) => !matches!(*view.element, Shape::Float),
                list => list.parts().iter().any(Value::is_sequence),
            },
            ("is_constant", [size]) => self.size(size, span).map(|size| self.graph.as_int(size).is_some())?,
            ("has_slopes", [value]) => self.dependence(value) == Dependence::Active,
            ("require", [condition, Value::Host(literal)]) => {
                let (holds, literal): (NodeId, String) =
                    (self.bool(condition, span)?, self.host_tokens(literal)?.to_string());
                let message: &'static str = source::message(&literal).unwrap_or("the dimensions do not match");
                self.require(holds, message, span).map(|()| true)?
            }
            ("require_range", [chosen]) if is_range(chosen) => true,
            ("require_range", _) => {
                return Err(Stop::error(span, "a model has no arrays of zero dimensions; index this one"));
            }
            ("require_read_only", [of]) if !self.grid(of, span)?.is_mutable => true,
            ("require_read_only", _) => {
                return Err(Stop::error(span, "a model cannot reshape a mutable view; index it instead"));
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Bool(self.graph.bool(holds))))
    }

    fn ranked(&self, rank: &Value) -> Family {
        let rank: Option<i64> = if let Value::Int(rank, _) = rank { self.graph.as_int(*rank) } else { None };
        RANKS.get(rank.unwrap_or(0) as usize).copied().unwrap_or(Family::Matrix)
    }

    fn sizes<const N: usize>(&mut self, values: [&Value; N], span: Span) -> Flow<[NodeId; N]> {
        let mut sizes: [NodeId; N] = [NodeId::NONE; N];
        for (size, value) in sizes.iter_mut().zip(values) {
            *size = self.size(value, span)?;
        }
        Ok(sizes)
    }

    fn tabulated(&mut self, family: Family, sizes: [&Value; 2], entry: &Value, span: Span) -> Flow<Value> {
        let sizes: [NodeId; 2] = self.sizes(sizes, span)?;
        self.build(family, sizes, span, &mut |this, row, col| {
            this.call(entry, vec![Value::size(row), Value::size(col)], span)
        })
    }

    /// The grid that takes over the list `floats`, which nothing else refers to.
    pub(super) fn shaped(&mut self, family: Family, sizes: [NodeId; 2], floats: &Value, span: Span) -> Flow<Value> {
        let (len, given): (NodeId, NodeId) =
            (self.graph.integer(IntOp::Mul, sizes[0], sizes[1]), self.value_len(floats));
        self.same_size(len, given, span)?;
        let is_small: bool = self.graph.as_int(len).is_some_and(|len| len <= SMALL_GRID);
        let floats: Value = match floats {
            Value::Memory(_) if is_small => {
                let grid: Value = self.owning(family, sizes, floats.clone());
                return self.owned_grid(&grid, span);
            }
            Value::Memory(_) => floats.clone(),
            _ => {
                let items = floats.parts().iter().map(|item| self.float(item, span).map(Value::Float));
                Value::list(ListKind::Array, items.collect_vec::<Flow<_>>()?)
            }
        };
        Ok(self.owning(family, sizes, floats))
    }

    /// A new list of the floats that `items` gives, up to `most`.
    fn entries(&mut self, items: &Value, most: Option<&Value>, site: Site, span: Span) -> Flow<Value> {
        let mut iter: Rc<Iter> = self.iterator(items, site, span)?;
        if let Some(most) = most {
            iter = adapted(iter, Adaptor::Take(self.size(most, span)?));
        }
        if let Some(len) = self.extent(&iter, true) {
            return self.build_list(ListKind::Vec, len, span, &mut |this, index| {
                let item: Value = this.nth(&iter, index, span)?;
                this.float(&item, span).map(Value::Float)
            });
        }
        let list: Var = self.new_var(Value::list(ListKind::Vec, Vec::new()));
        self.drive(&iter, span, &mut |this, item| {
            let item: Value = Value::Float(this.float(&item, span)?);
            this.push(&Place::Var(list.clone()), item, span)
        })?;
        Ok(self.value(&list))
    }

    fn lent_entry(&mut self, of: &Value, index: &Value, span: Span) -> Flow<Value> {
        let (mutable, place): (bool, Place) =
            (self.grid(of, span)?.is_mutable, self.behind_references(Place::Value(of.clone())).0);
        self.algebra_index(place, index, false, span).map(|entry| self.borrow(entry, mutable))
    }

    /// The first index that a range or an index chooses among `len`, and the one after the last. Negative ones count
    /// from the end.
    fn bounds(&mut self, chosen: &Value, len: &Value, span: Span) -> Flow<Value> {
        let (len, zero): (NodeId, NodeId) = (self.size(len, span)?, self.graph.int(0));
        let mut bound = |value: &Value, missing: NodeId| {
            if matches!(value, Value::Uninit) {
                return Ok(missing);
            }
            let index: NodeId = self.int(value, None, span)?;
            if matches!(value, Value::Int(_, Some(IntTy::Usize))) {
                return Ok(index);
            }
            let (is_negative, wrapped): (NodeId, NodeId) =
                (self.graph.compare(Op::Less, index, zero), self.graph.integer(IntOp::Add, len, index));
            Ok(self.graph.select(is_negative, wrapped, index))
        };
        let (start, last, is_included): (NodeId, NodeId, bool) = match chosen {
            Value::Compound(Kind::Range { inclusive }, ends) => {
                (bound(&ends[0], zero)?, bound(&ends[1], len)?, *inclusive)
            }
            _ => bound(chosen, zero).map(|index| (index, index, true))?,
        };
        Ok(Value::tuple(vec![Value::size(start), Value::size(self.graph.offset(last, i64::from(is_included)))]))
    }
}
