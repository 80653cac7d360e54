//! A loop that runs its interior on lanes:
//!
//! ```text
//! span = the iterations that meet the limits;  end = if a vector fits in it { span.from } else { trips };
//! loop {
//!     while i < end { scalar body }
//!     if end == trips { break }
//!     while i + WIDTH <= span.to { wide body }
//!     end = trips;
//! }
//! ```
//!
//! The accesses of the wide body are unchecked. That is sound because every lane's iteration lies in the span, which
//! lies in `0..trips`, and `vectorise` leaves an access unchecked only in two cases. Either a limit compares it with
//! the very slice that it indexes, whose length nothing in the loop can change. Or it is in range for all of
//! `0..trips` by the buffer's fixed length, which is part of the parameter's type. No `Check` is relied on.

use super::Printer;
use crate::graph::{BufferId, NodeId, Ty};
use crate::schedule::{LoopStep, Step, WideStep};
use crate::vectorise::{LaneStmt, Place, holds_lanes};

pub const WIDTH: &str = "(__V::WIDTH as i64)";

impl Printer<'_> {
    pub(super) fn loop_with_lanes(&mut self, looped: &LoopStep, wide: &WideStep) {
        let trips: String = self.expression(looped.header.trips);
        let limits: String = self.limits(&wide.header.limits);
        self.line(&format!(
            "{{
            let (mut __span, mut __end) = (__rt::Span::new({trips}), {trips});
            if const {{ __V::WIDTH > 1 }} && {trips} >= {WIDTH} {{
                {limits}
                if __span.to - __span.from >= {WIDTH} {{ __end = __span.from; }}
            }}
            loop {{"
        ));
        self.iterate(looped, "__end");
        self.line(&format!("if const {{ __V::WIDTH == 1 }} {{ break; }} if __end == {trips} {{ break; }}"));
        self.function.wide_loop = Some(wide.header.id);
        self.iterate_on_lanes(looped, wide);
        self.function.wide_loop = None;
        self.line(&format!("__end = {trips}; }} }}"));
    }

    fn iterate_on_lanes(&mut self, looped: &LoopStep, WideStep { header, body }: &WideStep) {
        let counter: String = self.name(looped.header.counter);
        let zero: String = Self::splat(Ty::Float, &self.float_literal(-0.0));
        let delays: Vec<(NodeId, BufferId, NodeId, i64)> = body.iter().filter_map(delay).collect();
        for sum in &header.sums {
            self.assign(sum.current, &zero);
        }
        for (var, ..) in &delays {
            self.line(&format!("let mut __delayed{} = {zero};", var.0));
        }
        self.line(&format!("let __last = __span.to - {WIDTH};"));
        self.line(&format!("'__lanes: loop {{ while {counter} <= __last {{ let __at = {counter};"));
        self.assign(header.counter, &Self::each_lane(Ty::Int, "__at + __lane as i64"));
        self.steps(body);
        for sum in &header.sums {
            let next: String = self.lanes(sum.next);
            self.assign(sum.current, &next);
        }
        self.line(&format!("{counter} += {WIDTH}; }}"));
        if header.is_repeatable {
            self.line(&format!("if {counter} < __span.to {{ {counter} = __last; continue; }}"));
        }
        self.line("break '__lanes; }");
        for (var, buffer, origin, step) in delays {
            let index: String = format!("i64::wrapping_add({}, {step}i64 * {counter})", self.expression(origin));
            let buffer: String = self.buffer(buffer);
            self.line(&format!("__rt::add({buffer}, {index}, __V::lane(__delayed{}, __V::WIDTH - 1));", var.0));
        }
        for (carried, sum) in looped.header.carried.iter().zip(&header.sums) {
            let total: String = format!("{} + __V::sum({})", self.name(carried.current), self.name(sum.current));
            self.assign(carried.current, &total);
        }
    }

    pub(super) fn lane_statement(&mut self, stmt: &LaneStmt) -> String {
        match *stmt {
            LaneStmt::Require(condition) => format!("if !__V::all({}) {{ break '__lanes; }}", self.lanes(condition)),
            LaneStmt::Load { ref vars, buffer, place } => self.lane_load(vars, buffer, place),
            LaneStmt::Store { ref values, buffer, place } => self.lane_write(values, buffer, place, false),
            LaneStmt::Add { ref values, buffer, place } => self.lane_write(values, buffer, place, true),
            LaneStmt::Delay { var, value, .. } => {
                format!("{} = __rt::delay(&mut __delayed{}, {});", self.name(var), var.0, self.lanes(value))
            }
        }
    }

    fn lane_load(&mut self, vars: &[NodeId], id: BufferId, place: Place) -> String {
        let (buffer, ty): (String, Ty) = (self.buffer(id), self.graph.buffer(id).ty);
        let targets: String = vars.iter().map(|&var| self.name(var)).collect::<Vec<String>>().join(", ");
        let element: String = match place {
            Place::Contiguous { origin, is_reversed } => {
                let lanes: String = format!("unsafe {{ __V::load({buffer}, {}) }}", self.lowest(origin, is_reversed));
                return format!("{targets} = {};", oriented(lanes, is_reversed));
            }
            Place::Packed { origin } => {
                let (index, count): (String, usize) = (self.packed(origin, vars.len()), vars.len());
                return format!("[{targets}] = unsafe {{ __V::load_packed::<{count}>({buffer}, {index}) }};");
            }
            Place::Run { at, offset } if holds_lanes(self.graph.buffer(id), self.graph.precision) => {
                let (at, count): (String, usize) = (self.lanes(at), vars.len());
                return format!("[{targets}] = unsafe {{ __V::load_run::<{count}>({buffer}, {at}, {offset}i64) }};");
            }
            Place::Run { at, offset } => {
                let index: String = format!("i64::wrapping_add({}, {offset}i64) as usize", self.expression(at));
                format!("(unsafe {{ *<[_]>::get_unchecked({buffer}, {index}) }})")
            }
            Place::Checked { at } => format!("__rt::get({buffer}, {})", self.expression(at)),
        };
        format!("{targets} = {};", Self::each_lane(ty, &self.decoded(id, element)))
    }

    fn lane_write(&mut self, values: &[NodeId], id: BufferId, place: Place, adds: bool) -> String {
        let buffer: String = self.buffer(id);
        let lanes: String = values.iter().map(|&value| self.lanes(value)).collect::<Vec<String>>().join(", ");
        match place {
            Place::Contiguous { origin, is_reversed } => {
                let (function, index) = (if adds { "add_to" } else { "store" }, self.lowest(origin, is_reversed));
                format!("unsafe {{ __V::{function}({buffer}, {index}, {}); }}", oriented(lanes, is_reversed))
            }
            Place::Packed { origin } => {
                let index: String = self.packed(origin, values.len());
                format!("unsafe {{ __V::write_packed::<{}, {adds}>({buffer}, {index}, [{lanes}]); }}", values.len())
            }
            Place::Run { at, offset } => {
                let function: &str = if adds { "add_run" } else { "store_run" };
                format!("unsafe {{ __V::{function}({buffer}, {}, {offset}i64, [{lanes}]); }}", self.lanes(at))
            }
            Place::Checked { at } => {
                let function: &str = if adds { "scatter_add" } else { "scatter" };
                format!("__rt::{function}::<__V>({buffer}, {}, {lanes});", self.lanes(at))
            }
        }
    }

    /// The lowest index of a packed access.
    fn packed(&mut self, origin: NodeId, count: usize) -> String {
        format!("i64::wrapping_add({}, i64::wrapping_mul({count}i64, __at))", self.expression(origin))
    }

    /// The lowest index of a contiguous access.
    fn lowest(&mut self, origin: NodeId, is_reversed: bool) -> String {
        match is_reversed {
            false => format!("i64::wrapping_add({}, __at)", self.expression(origin)),
            true => format!("i64::wrapping_sub({}, __at + ({WIDTH} - 1))", self.expression(origin)),
        }
    }
}

fn oriented(lanes: String, is_reversed: bool) -> String {
    if is_reversed { format!("__rt::reversed({lanes})") } else { lanes }
}

fn delay(step: &Step) -> Option<(NodeId, BufferId, NodeId, i64)> {
    let Step::Lanes(LaneStmt::Delay { var, buffer, origin, step, .. }) = *step else { return None };
    Some((var, buffer, origin, step))
}
