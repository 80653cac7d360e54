//! Functions that are generic over the lane type, and the calls that choose that type.
//!
//! Each `unsafe` block here is sound because `is_available` has vouched for the type whose
//! instructions it enables. No other code names a vector type.

use super::function::QUIET;
use super::lane_loop::closure_name;
use super::printer::{Function, Printer};
use super::thresholds::MIN_WIDEST_VECTORS;
use crate::graph::{Batch, NodeId, Op};
use crate::schedule::{LoopStep, Step, WideStep};
use crate::vectorise::{LaneStmt, WideLoop};
use std::rc::Rc;

/// A finished function, and the arguments for it.
struct Generic {
    name: String,
    arguments: Vec<String>,
}

impl Printer<'_> {
    /// Writes a loop around short wide loops, or one with products to fuse.
    pub(super) fn nest(&mut self, looped: &LoopStep) {
        let depth = self.graph.depth(looped.header.id);
        let carried = || looped.header.carried.iter();
        let function = self.generic_function("nest", depth, &[], |this| {
            this.repeat(looped);
            let finals: String =
                carried().map(|carried| this.name(carried.current) + ",").collect();
            this.line(&format!("({finals})"));
            carried()
                .map(|carried| format!("{},", this.type_name(this.graph[carried.current].ty)))
                .collect()
        });
        let results: String = carried().map(|carried| self.name(carried.result) + ",").collect();
        let widest = self.suits_widest(looped);
        self.line(&format!("({results}) = {};", self.on_any_type(&function, widest)));
    }

    /// Writes straight code with products to fuse.
    pub(super) fn fused_part(&mut self, steps: &[Step]) {
        let function = self.generic_function("part", 0, &[], |this| {
            this.steps(steps);
            String::new()
        });
        self.line(&self.on_any_type(&function, None));
    }

    /// Writes a wide loop apart from its scalar loop, which is then compiled only once. The
    /// narrower vectors must be available.
    pub(super) fn wide_function(&mut self, wide: &WideStep) {
        let depth = self.graph.depth(wide.header.id);
        let mut extra: Vec<(String, String)> =
            ["__first", "__limit"].map(|name| (format!("{name}: i64"), name.to_owned())).into();
        for step in &wide.body {
            if let Step::Lanes(LaneStmt::Call(call)) = step {
                let name = closure_name(call);
                let arguments = call.arguments.len();
                let results = call.results.len();
                let ty = format!(
                    "impl ::core::ops::FnMut([__V; {arguments}]) -> ::core::option::Option<[__V; \
                     {results}]>"
                );
                extra.push((format!("mut {name}: {ty}"), self.closure(call)));
            }
        }
        let function = self.generic_function("lanes", depth, &extra, |this| {
            this.iterate_on_lanes(wide);
            format!("i64, {}", format!("{},", this.float()).repeat(wide.header.sums.len()))
        });
        let lanes = self.lane_type(true);
        let widest = (wide.header.widest_from).map(|least| {
            format!("__limit - __first >= ::core::cmp::max({least}i64, {lanes}::WIDTH as i64)")
        });
        self.line(&format!(
            "{}{{ {} }}",
            self.on_widest(&function, widest),
            self.on_vectors(&function, &self.vector_type(false))
        ));
    }

    /// Writes the frame of a batch, for as many lanes as its items can fill.
    pub(super) fn batch(&mut self, frame: &LoopStep, batch: &Rc<Batch>) {
        let trips = frame.body.iter().find_map(|step| match step {
            Step::Loop(items) if Some(items.header.id) == batch.items => Some(items.header.trips),
            _ => None,
        });
        let Some(trips) = trips.map(|trips| self.expression(trips)) else { return };
        let others = self.items.len();
        let depth = self.graph.depth(frame.header.id);
        let function = self.generic_function("batch", depth, &[], |this| {
            this.frame(frame, batch);
            String::new()
        });
        // Without lanes, the runtime may lack what the function names.
        let mut text = self.items.split_off(others);
        for is_widest in [true, false] {
            let vector = format!("__rt::Twice<{}>", self.vector_type(is_widest));
            text += &format!(
                "if {trips} >= <{vector} as __rt::Lanes>::WIDTH as i64 && {}::is_available() {{ {} }} else ",
                self.lane_type(is_widest),
                self.on_vectors(&function, &vector)
            );
        }
        let runs = self.operand(frame.header.trips);
        self.line(&format!(
            "if {runs} > 0i64 {{ __rt::if_lanes! {{ {{ {text} {{}} }} else {{}} }} }}"
        ));
    }

    /// A vector type, as the start of a path.
    pub(super) fn lane_type(&self, is_widest: bool) -> String {
        format!("<{} as __rt::Lanes>", self.vector_type(is_widest))
    }

    fn vector_type(&self, is_widest: bool) -> String {
        format!("<{} as __rt::Real>::{}", self.float(), if is_widest { "Widest" } else { "Wide" })
    }

    /// `write` writes the body, and gives the types of the result. `extra` are further parameters
    /// with their arguments.
    fn generic_function(
        &mut self,
        kind: &str,
        depth: u32,
        extra: &[(String, String)],
        write: impl FnOnce(&mut Self) -> String,
    ) -> Generic {
        let caller = std::mem::replace(&mut self.function, Function::inner(depth));
        self.function.knows_lanes = true;
        let types = write(self);
        let name = self.next_function_name(kind);
        let real = if self.is_generic() { "__R: __rt::Real, " } else { "" };
        let leading: String = extra.iter().map(|(parameter, _)| format!("{parameter},")).collect();
        let bound = if self.function.batch.is_some() { "Batch" } else { "Lanes" };
        let float = self.float();
        let parameters = self.parameters();
        let body = self.finished_text();
        self.items += &format!(
            "{QUIET} #[inline(always)]
            fn {name}<{real}__V: __rt::{bound}<Real = {float}>>({leading}{parameters}) -> ({types}) \
            {{\n{body}}}\n"
        );
        let arguments: Vec<String> = extra
            .iter()
            .map(|(_, argument)| argument.clone())
            .chain(self.return_to(caller))
            .collect();
        Generic { name, arguments }
    }

    /// The condition under which a nest's inner loops are all long enough for the widest lanes, if
    /// they can be.
    fn suits_widest(&mut self, nest: &LoopStep) -> Option<String> {
        let mut inner: Vec<(NodeId, &WideLoop)> = Vec::new();
        for step in &nest.body {
            step.walk(&mut |step| {
                if let Step::Loop(looped) = step {
                    inner
                        .extend(looped.wide.iter().map(|wide| (looped.header.trips, &wide.header)));
                }
            });
        }
        inner.iter().any(|(_, wide)| wide.widest_from.is_some()).then_some(())?;
        let graph = self.graph;
        let depth = self.graph.depth(nest.header.id);
        let is_outside = |id: NodeId| graph.depth(graph[id].scope) < depth;
        let mut condition: String = "true".into();
        for (trips, wide) in inner {
            if is_outside(trips) {
                let trips = self.expression(trips);
                let least = match wide.is_partial {
                    true => format!("{}::WIDTH + 1", self.lane_type(false)),
                    false => format!("{MIN_WIDEST_VECTORS} * {}::WIDTH", self.lane_type(true)),
                };
                condition += &format!(" && {trips} >= ({least}) as i64");
            } else if graph
                .backward_slice(&[trips], is_outside)
                .iter()
                .any(|&id| matches!(graph[id].op, Op::Read(_)))
            {
                // Rows of a jagged table are mostly short.
                return None;
            }
        }
        Some(condition)
    }

    fn on_any_type(&self, function: &Generic, widest: Option<String>) -> String {
        format!(
            "{}if {}::is_available() {{ {} }} else {{ {}({}) }}",
            self.on_widest(function, widest),
            self.lane_type(false),
            self.on_vectors(function, &self.vector_type(false)),
            self.instance(function, self.float()),
            function.arguments.join(", ")
        )
    }

    /// The first arm of a choice, if there is a `condition` for it.
    fn on_widest(&self, function: &Generic, condition: Option<String>) -> String {
        let lanes = self.lane_type(true);
        let call = self.on_vectors(function, &self.vector_type(true));
        condition.map_or(String::new(), |condition| {
            format!("if {condition} && {lanes}::is_available() {{ {call} }} else ")
        })
    }

    /// The closure takes its arguments by value, so that the caller's locals can stay in registers.
    fn on_vectors(&self, function: &Generic, vector: &str) -> String {
        let packed: String =
            function.arguments.iter().map(|argument| format!("{argument},")).collect();
        let packed = packed.replace("__V", vector);
        let unpacked: String =
            (0..function.arguments.len()).map(|at| format!("__packed.{at},")).collect();
        let callee = self.instance(function, vector);
        format!(
            "let __packed = ({packed}); unsafe {{ <{vector} as __rt::Lanes>::enable(#[inline(always)] move || \
             {callee}({unpacked})) }}"
        )
    }

    fn instance(&self, function: &Generic, lanes: &str) -> String {
        let real = if self.is_generic() { format!("{}, ", self.float()) } else { String::new() };
        format!("{}::<{real}{lanes}>", function.name)
    }
}
