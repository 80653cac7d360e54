//! The text form of a program, for tests and for looking at the stages.

use super::{Graph, NodeId, Op, Piece, Stmt, operands_within};
use std::fmt::Write;

impl Graph {
    /// The statements of `block`, one a line, and then the nodes that they read.
    pub fn text(&self, block: &[Stmt]) -> String {
        let mut out = String::new();
        self.write_block(block, 0, &mut out);
        let roots = operands_within(block);
        for id in self.backward_slice(&roots, |id| self[id].operands().is_empty()) {
            let _ = writeln!(out, "{id:?} = {}", self.operation(id, &|operand| self.name(operand)));
        }
        out
    }

    /// What `id` computes, from operands that have these names.
    pub fn operation(&self, id: NodeId, name: &dyn Fn(NodeId) -> String) -> String {
        let operands: Vec<String> =
            self[id].operands().iter().map(|&operand| name(operand)).collect();
        let op = match self[id].op {
            Op::Math(prim) => format!("{prim:?}"),
            Op::Integer(op) => format!("Int{op:?}"),
            op => format!("{op:?}"),
        };
        format!("{op} {}", operands.join(" "))
    }

    pub fn name(&self, id: NodeId) -> String {
        match self[id].op {
            Op::Float(bits) => format!("{:?}", f64::from_bits(bits)),
            Op::Int(value) => value.to_string(),
            Op::Bool(value) => value.to_string(),
            _ => format!("{id:?}"),
        }
    }

    fn write_block(&self, block: &[Stmt], depth: usize, out: &mut String) {
        let indent = "  ".repeat(depth);
        for stmt in block {
            let _ = writeln!(out, "{indent}{}", self.heading(stmt));
            match stmt {
                Stmt::Branch(branch) => {
                    self.write_block(&branch.then, depth + 1, out);
                    let _ = writeln!(out, "{indent}else");
                    self.write_block(&branch.otherwise, depth + 1, out);
                }
                Stmt::Loop(looped) => self.write_block(&looped.body, depth + 1, out),
                _ => {}
            }
        }
    }

    /// A statement without the blocks in it.
    pub fn heading(&self, stmt: &Stmt) -> String {
        match *stmt {
            Stmt::Load { var, buffer, index } => {
                format!("{var:?} = {buffer:?}[{}]", self.name(index))
            }
            Stmt::Store { buffer, index, value } => {
                format!("{buffer:?}[{}] = {}", self.name(index), self.name(value))
            }
            Stmt::Add { buffer, index, value } => {
                format!("{buffer:?}[{}] += {}", self.name(index), self.name(value))
            }
            Stmt::Reserve { buffer, len } => format!("reserve {buffer:?} {}", self.name(len)),
            Stmt::Push { buffer, value } => format!("push {buffer:?} {}", self.name(value)),
            Stmt::Pop { var, buffer } => format!("{var:?} = pop {buffer:?}"),
            Stmt::Check { holds, .. } => format!("check {}", self.name(holds)),
            Stmt::Residual(ref residual) => residual
                .code
                .iter()
                .fold("residual".into(), |line, piece| line + " " + self.piece(piece).trim()),
            Stmt::Branch(ref branch) => format!("if {}", self.name(branch.condition)),
            Stmt::Loop(ref looped) => {
                let mut line = format!("for {:?} < {}", looped.counter, self.name(looped.trips));
                for carried in &looped.carried {
                    let initial = self.name(carried.initial);
                    let next = self.name(carried.next);
                    let _ = write!(
                        line,
                        ", {:?} = {initial} then {next} into {:?}",
                        carried.current, carried.result
                    );
                }
                looped
                    .stop
                    .iter()
                    .fold(line, |line, &stop| format!("{line}, until {}", self.name(stop)))
            }
        }
    }

    fn piece(&self, piece: &Piece) -> String {
        match piece {
            Piece::Text(text) => text.clone(),
            Piece::Tokens(tokens) => tokens.to_string(),
            Piece::Use(id) | Piece::Def(id) => self.name(*id),
            Piece::FloatType => "float".to_owned(),
            Piece::Glue(glue) => format!("{glue:?}"),
            Piece::Only(needs, count) => format!("{needs:?}: {count}"),
            Piece::EndOfCall => " or on lanes ".to_owned(),
            Piece::Buffer(buffer) => format!("{buffer:?}"),
        }
    }
}
