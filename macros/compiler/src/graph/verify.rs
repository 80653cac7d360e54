//! Checks the invariants that later stages rely on:
//!
//! - a variable is defined once, in its own scope, before any statement reads it or a node made
//!   from it;
//! - a value of a loop is not read after that loop;
//! - `Read` applies to buffers that never change, and writes apply to the others;
//! - what is stored or carried has the type of its place.

use super::{BufferKind, Graph, LoopId, NodeId, Op, Stmt};

pub fn verify(graph: &Graph, block: &[Stmt]) -> Result<(), String> {
    let mut verifier =
        Verifier { graph, ready: vec![false; graph.node_count()], open: vec![LoopId::TOP] };
    verifier.block(block)
}

struct Verifier<'a> {
    graph: &'a Graph,
    ready: Vec<bool>,
    open: Vec<LoopId>,
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), String> {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), String> {
        let mut operands: Vec<NodeId> = Vec::new();
        let mut defined: Vec<NodeId> = Vec::new();
        stmt.for_each_operand(|id| operands.push(id));
        stmt.for_each_definition(|id| defined.push(id));
        operands.into_iter().try_for_each(|id| self.read(id))?;
        if let Some(buffer) =
            stmt.written_buffer().filter(|&buffer| never_changes(&self.graph.buffer(buffer).kind))
        {
            return Err(format!("a statement writes the read-only {buffer:?}"));
        }
        match stmt {
            Stmt::Store { buffer, value, .. }
            | Stmt::Add { buffer, value, .. }
            | Stmt::Push { buffer, value }
                if self.graph[*value].ty != self.graph.buffer(*buffer).ty =>
            {
                return Err(format!("{value:?} does not have the type of {buffer:?}"));
            }
            Stmt::Branch(branch) => {
                defined.drain(..).try_for_each(|id| self.define(id))?;
                self.block(&branch.then)?;
                self.block(&branch.otherwise)?;
            }
            Stmt::Loop(looped) => {
                self.open.push(looped.id);
                self.define(looped.counter)?;
                for carried in &looped.carried {
                    self.define(carried.current)?;
                    let others = [carried.initial, carried.next, carried.result];
                    if others.iter().any(|&id| self.graph[id].ty != self.graph[carried.current].ty)
                    {
                        return Err(format!("{:?} changes its type", carried.current));
                    }
                }
                self.block(&looped.body)?;
                looped.closing_operands().try_for_each(|id| self.read(id))?;
                self.open.pop();
            }
            _ => {}
        }
        defined.into_iter().try_for_each(|id| self.define(id))
    }

    fn define(&mut self, var: NodeId) -> Result<(), String> {
        let misplaced =
            self.graph[var].op != Op::Var || self.open.last() != Some(&self.graph[var].scope);
        if std::mem::replace(&mut self.ready[var.index()], true) || misplaced {
            return Err(format!("{var:?} is defined twice, or outside its scope"));
        }
        Ok(())
    }

    fn read(&mut self, root: NodeId) -> Result<(), String> {
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            if !self.open.contains(&self.graph[id].scope) {
                return Err(format!("{id:?} is read outside its loop"));
            }
            if std::mem::replace(&mut self.ready[id.index()], true) {
                continue;
            }
            match self.graph[id].op {
                Op::Var => return Err(format!("{id:?} is read before it is defined")),
                Op::Read(buffer) if !never_changes(&self.graph.buffer(buffer).kind) => {
                    return Err(format!("{id:?} reads {buffer:?}, which changes"));
                }
                _ => pending.extend_from_slice(self.graph[id].operands()),
            }
        }
        Ok(())
    }
}

fn never_changes(kind: &BufferKind) -> bool {
    matches!(kind, BufferKind::Input | BufferKind::Table(_))
}
