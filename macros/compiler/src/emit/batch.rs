//! The statements of a batch, in a function whose lane type `__V` is a `Batch`.
//!
//! An access is unchecked only if the batch has proved its place. The inspector has then met the
//! same index, since it is the same in every iteration and is computed exactly. The frame runs only
//! if all such indices are within the length of the very slice, or within what the frame reserves.

use super::lane_loop::WIDTH;
use super::printer::{Masks, Printer};
use crate::graph::{Batch, BufferId, BufferKind, Layout, NodeId, Op, Prim, Stmt, Ty};
use crate::schedule::LoopStep;
use crate::vectorise::holds_lanes;
use std::rc::Rc;

/// A load, a store or an addition.
struct Access {
    id: BufferId,
    buffer: String,
    index: NodeId,
    layout: Option<Layout>,
    is_proven: bool,
    is_adjacent: bool,
}

impl Printer<'_> {
    /// The body of the function, with the buffers that are its own.
    pub(super) fn frame(&mut self, frame: &LoopStep, batch: &Rc<Batch>) {
        self.function.batch = Some(batch.clone());
        self.steps(&frame.body);
        let mut declarations = String::new();
        for &id in batch.own.keys() {
            if self.function.buffers.remove(&id).is_some() {
                let element = self.element_type(self.graph.buffer(id));
                declarations +=
                    &format!("let __b{} = &mut __rt::Scratch::<{element}>::take();\n", id.0);
            }
        }
        self.function.text.insert_str(0, &declarations);
    }

    /// The loop whose iterations are on lanes. Its last batch may overlap the one before.
    pub(super) fn items(&mut self, items: &LoopStep) {
        let trips = self.operand(items.header.trips);
        self.line(&format!(
            "let (mut __at, __last, mut __fresh) = (0i64, {trips} - {WIDTH}, __V::mask(true)); loop {{"
        ));
        self.assign(items.header.counter, &Self::each_lane(Ty::Int, "__at + __lane as i64"));
        self.function.masks = Masks::Overlap;
        self.steps(&items.body);
        self.function.masks = Masks::None;
        for sum in &items.header.carried {
            let next = format!(
                "__V::select(__fresh, {}, {})",
                self.lanes(sum.next),
                self.name(sum.current)
            );
            self.assign(sum.current, &next);
        }
        self.line(&format!(
            "if __at == __last {{ break; }} __at += {WIDTH};
            if __at > __last {{ (__fresh, __at) = (__V::lanes_from(__at - __last), __last); }} }}"
        ));
    }

    /// `None` if it is written as anywhere else.
    pub(super) fn batch_effect(&mut self, stmt: &Stmt) -> Option<String> {
        let batch = self.function.batch.clone()?;
        let layout = stmt.buffer().and_then(|buffer| batch.own.get(&buffer).copied());
        let access = |this: &mut Self, id: BufferId, index: NodeId| Access {
            id,
            buffer: this.buffer(id),
            index,
            layout,
            is_proven: batch.proven.contains(&(id, index)),
            is_adjacent: batch.adjacent.contains(&index)
                && holds_lanes(this.graph.buffer(id), this.graph.precision),
        };
        Some(match (stmt, layout) {
            (&Stmt::Load { var, buffer, index }, _) => {
                let access = access(self, buffer, index);
                let value = self.batch_load(&access)?;
                format!("{} = {value};", self.name(var))
            }
            (&(Stmt::Store { buffer, index, value } | Stmt::Add { buffer, index, value }), _) => {
                let access = access(self, buffer, index);
                self.batch_write(&access, value, matches!(stmt, Stmt::Add { .. }))?
            }
            (&Stmt::Reserve { buffer, len }, Some(Layout::Rows | Layout::Sums))
                if self.graph.buffer(buffer).kind == BufferKind::Temporary =>
            {
                let row = if layout == Some(Layout::Rows) { "WIDTH" } else { "PARTS" };
                format!(
                    "__rt::Scratch::{}({}, <i64>::saturating_mul({}, __V::{row} as i64));",
                    self.reservation(buffer),
                    self.buffer(buffer),
                    self.expression(len)
                )
            }
            (&Stmt::Push { buffer, value }, Some(Layout::Rows)) => {
                format!("__V::push({}, {});", self.buffer(buffer), self.lanes(value))
            }
            (&Stmt::Pop { var, buffer }, Some(Layout::Rows)) => {
                format!("{} = __V::pop({});", self.name(var), self.buffer(buffer))
            }
            (&Stmt::Check { holds, failure }, _) => format!(
                "{{ let __holds = {} | !__fresh; if !__V::all(__holds) {{ let __lane = \
                 __V::first_false(__holds); {}; }} }}",
                self.lanes(holds),
                self.panic(failure)
            ),
            _ => return None,
        })
    }

    fn batch_load(&mut self, access: &Access) -> Option<String> {
        let Access { id, ref buffer, index, layout, .. } = *access;
        let ty = self.graph.buffer(id).ty;
        let is_gather = self.is_wide(index);
        let at = self.expression(index);
        let element = match layout {
            Some(Layout::Rows) if ty == Ty::Float && !is_gather => return Some(row(access, &at)),
            Some(Layout::Rows) => format!("__rt::get({buffer}, {})", in_row(&at)),
            Some(Layout::Sums) => return Some(format!("__V::total({buffer}, {at})")),
            _ if access.is_adjacent => {
                return Some(format!("__V::adjacent({buffer}, {})", first_lane(&at)));
            }
            _ if is_gather => format!("__rt::get({buffer}, {at})"),
            _ if access.is_proven => {
                return Some(
                    self.decoded(id, format!("(unsafe {{ __rt::get_proven({buffer}, {at}) }})")),
                );
            }
            _ => return None,
        };
        Some(Self::each_lane(ty, &self.decoded(id, element)))
    }

    fn batch_write(&mut self, access: &Access, value: NodeId, adds: bool) -> Option<String> {
        let Access { id, ref buffer, index, layout, is_proven, .. } = *access;
        let is_scatter = self.is_wide(index);
        let is_item = self.function.masks != Masks::None;
        let at = self.expression(index);
        Some(match layout {
            Some(Layout::Rows) if self.graph.buffer(id).ty == Ty::Float && !is_scatter => {
                let new = if adds {
                    self.plus_lanes(&row(access, "__index"), value)
                } else {
                    self.lanes(value)
                };
                let store = match is_proven {
                    true => format!("unsafe {{ __V::store({buffer}, __index * {WIDTH}, __new) }}"),
                    false => format!("__V::set_row({buffer}, __index, __new)"),
                };
                format!("{{ let __index = {at}; let __new = {new}; {store} }}")
            }
            Some(Layout::Rows) => format!(
                "for __lane in 0..__V::WIDTH {{ __rt::{}({buffer}, {}, {}); }}",
                if adds { "add" } else { "set" },
                in_row(&at),
                self.encoded(id, value)
            ),
            Some(Layout::Sums) => {
                format!(
                    "unsafe {{ __V::accumulate({buffer}, {at}, __V::keep(__fresh, {})); }}",
                    self.lanes(value)
                )
            }
            Some(Layout::Uniform) if is_proven && !adds => {
                format!(
                    "unsafe {{ __rt::set_proven({buffer}, {at}, {}); }}",
                    self.encoded(id, value)
                )
            }
            Some(Layout::Uniform) => return None,
            None if access.is_adjacent => format!(
                "__V::set_adjacent::<{adds}>({buffer}, {}, __fresh, {});",
                first_lane(&at),
                self.lanes(value)
            ),
            None if is_scatter => {
                format!(
                    "__V::set_each::<{adds}>({buffer}, {}, __fresh, {});",
                    self.lanes(index),
                    self.lanes(value)
                )
            }
            None if is_item => {
                format!(
                    "__rt::add({buffer}, {at}, __V::sum(__V::keep(__fresh, {})));",
                    self.lanes(value)
                )
            }
            None if self.is_wide(value) => {
                format!("__rt::add({buffer}, {at}, __V::sum({}));", self.lanes(value))
            }
            None => return None,
        })
    }

    /// The order of the additions to memory is free, and so a product may be fused with them.
    fn plus_lanes(&mut self, old: &str, term: NodeId) -> String {
        let [a, b, _] = self.graph[term].args;
        if self.schedule.inlined[term.index()] && self.graph[term].op == Op::Math(Prim::Mul) {
            format!("__V::fused({}, {}, {old})", self.lanes(a), self.lanes(b))
        } else {
            format!("{old} + {}", self.lanes(term))
        }
    }
}

fn row(Access { buffer, is_proven, .. }: &Access, at: &str) -> String {
    match is_proven {
        true => format!("(unsafe {{ __V::load({buffer}, <i64>::wrapping_mul({at}, {WIDTH})) }})"),
        false => format!("__V::row({buffer}, {at})"),
    }
}

/// The element of `__lane` in a row.
fn in_row(at: &str) -> String {
    format!("__V::in_row({at}, __lane)")
}

fn first_lane(at: &str) -> String {
    format!("{{ let __lane = 0usize; {at} }}")
}
