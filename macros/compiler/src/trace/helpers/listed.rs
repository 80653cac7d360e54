//! Runs the list of partials that a helper has given, on the perturbations of its arguments.

use super::dense::FEW_FLOATS;
use crate::graph::{IntOp, NodeId, Op, Ty, code};
use crate::syntax::tree::{BinOp, ListKind};
use crate::trace::memory::storage::{Shape, View};
use crate::trace::values::value::{Place, Value};
use crate::trace::{Flow, Tracer};
use proc_macro2::{Ident, Span};
use std::rc::Rc;

/// Differentiated floats that are columns of a call, up to the column `end`.
pub struct Segment {
    pub floats: Place,
    end: NodeId,
}

pub fn is_of_floats(shape: &Shape) -> bool {
    match shape {
        Shape::Array(element, _) => is_of_floats(element),
        _ => matches!(shape, Shape::Float),
    }
}

impl Tracer<'_> {
    /// Adds the floats of `value`, and gives their first column and their number. Long lists stay where they
    /// are, so that a call which reads little of one costs little.
    pub(super) fn add_segment(
        &mut self,
        segments: &mut Vec<Segment>,
        value: &Value,
        span: Span,
    ) -> Flow<[NodeId; 2]> {
        let start = segments.last().map_or_else(|| self.graph.int(0), |last| last.end);
        let floats = match value {
            Value::Memory(view)
                if is_of_floats(&view.element)
                    && self.graph.as_int(view.len).is_none_or(|len| len > FEW_FLOATS as i64) =>
            {
                let each = view.element.size(&mut self.graph)[0];
                let len = self.graph.integer(IntOp::Mul, view.len, each);
                Place::Value(Value::Memory(Rc::new(View {
                    at: view.at.clone(),
                    len,
                    element: Rc::new(Shape::Float),
                    kind: ListKind::Slice,
                    source: None,
                })))
            }
            _ => {
                let list = self.new_var(Value::list(ListKind::Vec, Vec::new()));
                let floats = self.all_traced(value, span)?;
                self.gather_floats(&floats, &list, span)?;
                Place::Var(list)
            }
        };
        let len = self.len_at(&floats);
        segments.push(Segment { floats, end: self.graph.integer(IntOp::Add, start, len) });
        Ok([start, len])
    }

    /// The polynomial of each float in `outputs`.
    pub(super) fn polynomials(
        &mut self,
        jet: &Ident,
        inputs: &[Segment],
        outputs: &Value,
        has_variance: bool,
        span: Span,
    ) -> Flow<Value> {
        let floats = self.new_var(Value::list(ListKind::Vec, Vec::new()));
        self.gather_floats(outputs, &floats, span)?;
        let count = self.len_at(&Place::Var(floats));
        let count = self.graph.offset(count, has_variance.into());
        let steps = self.read_pure(Ty::Int, code![format!("{jet}.steps")]);
        let rows = self.graph.integer(IntOp::Add, steps, count);
        let terms = View {
            at: self.new_storage(),
            len: rows,
            element: Rc::new(Shape::Float),
            kind: ListKind::Slice,
            source: None,
        };
        self.allocate(&terms.at, &Shape::Float, rows);
        self.for_indices(rows, span, &mut |this, row| {
            let term = this.element_at(&terms, row);
            this.store(&term, Value::number(0.0), span)
        })?;
        let mut columns: Vec<Rc<View>> = Vec::new();
        for segment in inputs {
            let len = self.len_at(&segment.floats);
            if self.graph.as_int(len) != Some(0) {
                columns.push(self.in_memory(&segment.floats, span)?);
            }
        }
        columns.push(Rc::new(terms.clone()));
        let zero = self.graph.int(0);
        let len = self.read_pure(Ty::Int, code![format!("{jet}.len")]);
        self.run_time_loop(len, span, &mut |this, index| {
            let types = [Ty::Int, Ty::Int, Ty::Int, Ty::Float];
            let [row, a, b, coefficient] = [0, 1, 2, 3].map(|part| {
                this.read_pure(
                    types[part],
                    code![format!("{jet}.entry("), index, format!(").{part}")],
                )
            });
            let is_wanted = this.graph.compare(Op::Less, row, rows);
            let is_first = this.graph.compare(Op::Less, b, zero);
            let is_second_order = this.flag(this.helper_needs(crate::graph::Needs::SECOND_ORDER));
            let is_first_order = this.graph.not(is_second_order);
            let is_first = this.graph.or(is_first_order, is_first);
            this.when(is_wanted, span, &mut |this| {
                let term = this.branch(is_first, span, &mut |this, is_first| {
                    let factor = if is_first {
                        Value::Float(coefficient)
                    } else {
                        this.times_column(&columns, b, coefficient, span)?
                    };
                    let factor = this.float(&factor, span)?;
                    let term = this.times_column(&columns, a, factor, span)?;
                    let sum = this.element_at(&terms, row);
                    this.update(sum, BinOp::Add, term, span).map(|()| Value::unit())
                })?;
                this.discard(&term)
            })
        })?;
        let results = self.subview(&terms, steps, count);
        Ok(self.peek(&results))
    }

    /// `factor` times the perturbation of a float of `lists`, which are counted through.
    fn times_column(
        &mut self,
        lists: &[Rc<View>],
        column: NodeId,
        factor: NodeId,
        span: Span,
    ) -> Flow<Value> {
        let is_in_first = if lists.len() == 1 {
            self.graph.bool(true)
        } else {
            self.graph.compare(Op::Less, column, lists[0].len)
        };
        self.branch(is_in_first, span, &mut |this, is_in_first| {
            if !is_in_first {
                let column = this.graph.integer(IntOp::Sub, column, lists[0].len);
                return this.times_column(&lists[1..], column, factor, span);
            }
            let float = this.element_at(&lists[0], column);
            let float = this.peek(&float);
            this.float(&float, span).map(|float| Value::Float(this.perturbed(float, factor)))
        })
    }
}
