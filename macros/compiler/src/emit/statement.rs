//! Steps as statements.

use super::printer::Printer;
use super::splice;
use crate::graph::{BufferKind, Carried, Failure, IntOp, Loop, NodeId, Piece, Stmt};
use crate::schedule::{LoopStep, Step};

impl Printer<'_> {
    pub(super) fn steps(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Compute(id) => {
                let value =
                    if self.is_wide(id) { self.lane_operation(id) } else { self.operation(id) };
                self.assign(id, &value);
            }
            Step::SinCos { sin, cos } => {
                self.uses_math = true;
                let angle = self.graph[sin].args[0];
                let angle =
                    if self.is_wide(sin) { self.lanes(angle) } else { self.expression(angle) };
                let text = format!(
                    "({}, {}) = __rt::Lanes::sin_cos({angle});",
                    self.name(sin),
                    self.name(cos)
                );
                self.line(&text);
            }
            Step::Copy { target, value } => self.copy(target, value),
            Step::Effect(ref stmt) => {
                let text = self.batch_effect(stmt).unwrap_or_else(|| self.effect(stmt));
                self.line(&text);
            }
            Step::Lanes(ref stmt) => {
                let text = self.lane_statement(stmt);
                self.line(&text);
            }
            Step::If { condition, ref then, ref otherwise } => {
                self.branch(condition, then, otherwise)
            }
            Step::Loop(ref looped) => {
                if self.settings.is_one_vector
                    && let Some(wide) = &looped.wide
                {
                    self.one_vector(wide)
                } else if looped.header.is_team {
                    self.team(looped)
                } else if let Some(batch) = &looped.header.batch {
                    self.batch(looped, batch)
                } else if let Some(text) = self.exchange(looped) {
                    self.line(&text)
                } else if looped.dispatches && looped.wide.is_none() {
                    self.nest(looped)
                } else {
                    self.repeat(looped);
                    looped
                        .header
                        .carried
                        .iter()
                        .for_each(|carried| self.copy(carried.result, carried.current));
                }
            }
            Step::Part { ref steps, dispatches: false } => self.part(steps),
            Step::Part { ref steps, dispatches: true } => self.fused_part(steps),
        }
    }

    pub(super) fn assign(&mut self, target: NodeId, value: &str) {
        let text = format!("{} = {value};", self.name(target));
        self.line(&text);
    }

    fn copy(&mut self, target: NodeId, value: NodeId) {
        let value = self.value_for(target, value);
        self.assign(target, &value);
    }

    fn value_for(&mut self, target: NodeId, value: NodeId) -> String {
        if self.is_wide(target) { self.lanes(value) } else { self.expression(value) }
    }

    fn effect(&mut self, stmt: &Stmt) -> String {
        match *stmt {
            Stmt::Load { var, buffer, index } => {
                format!("{} = {};", self.name(var), self.load(buffer, index))
            }
            Stmt::Store { buffer, index, value } => self.write(buffer, index, value, false),
            Stmt::Add { buffer, index, value } => self.write(buffer, index, value, true),
            Stmt::Reserve { buffer, .. } if self.graph.buffer(buffer).len.is_some() => {
                String::new()
            }
            Stmt::Reserve { buffer, .. } if self.graph.buffer(buffer).kind == BufferKind::Stack => {
                format!("__rt::Scratch::clear({});", self.growing_buffer(buffer))
            }
            Stmt::Reserve { buffer, len } => {
                format!(
                    "__rt::Scratch::{}({}, {});",
                    self.reservation(buffer),
                    self.growing_buffer(buffer),
                    self.expression(len)
                )
            }
            Stmt::Push { buffer, value } => {
                format!(
                    "__rt::Scratch::push({}, {});",
                    self.growing_buffer(buffer),
                    self.encoded(buffer, value)
                )
            }
            Stmt::Pop { var, buffer } => {
                let element = format!("__rt::Scratch::pop({})", self.growing_buffer(buffer));
                format!("{} = {};", self.name(var), self.decoded(buffer, element))
            }
            Stmt::Check { holds, failure } => {
                format!("if !{} {{ {}; }}", self.operand(holds), self.panic(failure))
            }
            Stmt::Residual(ref residual) => {
                self.allocates |= residual.allocates;
                self.residual_code(stmt.call().map_or(&residual.code, |call| call.scalar))
            }
            Stmt::Branch(_) | Stmt::Loop(_) => {
                unreachable!("branches and loops have steps of their own")
            }
        }
    }

    pub(super) fn panic(&mut self, failure: Failure) -> String {
        match failure {
            Failure::Index { index, len } => {
                format!("__rt::out_of_bounds({}, {})", self.expression(index), self.expression(len))
            }
            // The operator itself overflows, so that it obeys the settings of the user's crate.
            Failure::Overflow(IntOp::Sub) => "let _ = 0u8 - ::core::hint::black_box(1u8)".into(),
            Failure::Overflow(IntOp::Mul) => "let _ = 255u8 * ::core::hint::black_box(2u8)".into(),
            Failure::Overflow(_) => "let _ = 255u8 + ::core::hint::black_box(1u8)".into(),
            Failure::Message(message) => format!("::core::panic!(\"{{}}\", {message:?})"),
        }
    }

    pub(super) fn residual_code(&mut self, code: &[Piece]) -> String {
        let mut text = String::new();
        for (at, piece) in code.iter().enumerate() {
            text += &match piece {
                Piece::Glue(glue) => return text + &self.glue(glue, &code[at + 1..]),
                Piece::Text(text) => text.clone(),
                Piece::FloatType => self.float().to_owned(),
                Piece::Tokens(tokens) => {
                    self.user_tokens.push(tokens.clone());
                    format!(" {} ", splice::placeholder(self.user_tokens.len() - 1))
                }
                Piece::Use(id) | Piece::Def(id) => format!(" {} ", self.expression(*id)),
                Piece::Buffer(buffer) => format!(" {} ", self.buffer(*buffer)),
                Piece::EndOfCall | Piece::Only(..) => String::new(),
            };
        }
        text
    }

    fn branch(&mut self, condition: NodeId, then: &[Step], otherwise: &[Step]) {
        let condition = match self.is_wide(condition) {
            true => format!("!__V::all(!{})", self.lanes(condition)),
            false => self.expression(condition),
        };
        for (opening, steps) in [(format!("if {condition} {{"), then), ("else {".into(), otherwise)]
        {
            self.line(&opening);
            self.steps(steps);
            self.line("}");
        }
    }

    /// Leaves the results in the carried variables.
    pub(super) fn repeat(&mut self, looped: &LoopStep) {
        looped
            .header
            .carried
            .iter()
            .for_each(|carried| self.copy(carried.current, carried.initial));
        if self.is_wide(looped.header.counter) {
            return self.items(looped);
        }
        self.assign(looped.header.counter, "0i64");
        match &looped.wide {
            Some(wide) => self.loop_with_lanes(looped, wide),
            None => {
                let trips = self.expression(looped.header.trips);
                self.iterate(looped, &trips);
            }
        }
    }

    /// The iterations from the counter's present value up to `end`.
    pub(super) fn iterate(&mut self, looped: &LoopStep, end: &str) {
        let Loop { counter, trips, stop, ref carried, .. } = looped.header;
        let counter = self.name(counter);
        // A bound that LLVM can see spares the checks on arrays of that length.
        let end = match self.graph.as_capped(trips) {
            Some(most) => format!("::core::cmp::min({end}, {most}i64)"),
            None => end.to_owned(),
        };
        self.line(&format!("while {counter} < {end} {{"));
        self.steps(&looped.body);
        let stop = stop.map(|stop| self.expression(stop));
        if let Some(stop) = &stop {
            self.line(&format!("let __stop = {stop};"));
        }
        self.advance(carried);
        if stop.is_some() {
            self.line("if __stop { break; }");
        }
        self.line(&format!("{counter} += 1i64; }}"));
    }

    /// All at once, since the next value of one may be made from the present value of another.
    fn advance(&mut self, carried: &[Carried]) {
        if !carried.is_empty() {
            let targets: String =
                carried.iter().map(|carried| self.name(carried.current) + ",").collect();
            let values: String = carried
                .iter()
                .map(|carried| self.value_for(carried.current, carried.next) + ",")
                .collect();
            self.line(&format!("({targets}) = ({values});"));
        }
    }
}
