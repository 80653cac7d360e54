//! Statements: the effects of a program, in order.

use super::batch::Batch;
use super::glue::Glue;
use super::needs::Needs;
use super::node::{BufferId, IntOp, LoopId, NodeId};
use indexmap::IndexSet;
use proc_macro2::TokenStream;
use std::rc::Rc;

pub type Block = Vec<Stmt>;

/// A load or store out of range gives 0 or does nothing.
#[derive(Clone, Debug)]
pub enum Stmt {
    Load {
        var: NodeId,
        buffer: BufferId,
        index: NodeId,
    },
    Store {
        buffer: BufferId,
        index: NodeId,
        value: NodeId,
    },
    /// `buffer[index] += value`, where the order of the additions is free.
    Add {
        buffer: BufferId,
        index: NodeId,
        value: NodeId,
    },
    /// Makes a temporary at least `len` long, and keeps its content. Empties a stack.
    Reserve {
        buffer: BufferId,
        len: NodeId,
    },
    Push {
        buffer: BufferId,
        value: NodeId,
    },
    Pop {
        var: NodeId,
        buffer: BufferId,
    },
    /// Panics unless `holds`.
    Check {
        holds: NodeId,
        failure: Failure,
    },
    Residual(ResidualCode),
    Branch(Branch),
    Loop(Loop),
}

/// One element of a result whose place is known at expansion. No two writes of a program share a
/// place, so their order is free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Write {
    pub buffer: BufferId,
    pub index: usize,
    pub value: NodeId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Index {
        index: NodeId,
        len: NodeId,
    },
    Message(&'static str),
    /// Panics only in a build with overflow checks.
    Overflow(IntOp),
}

/// Rust that the compiler does not look into: the user's passive code, and glue. It is never merged
/// or run again.
#[derive(Clone, Debug, Default)]
pub struct ResidualCode {
    pub code: Vec<Piece>,
    /// Whether it may be dropped when nothing uses the variables that it defines.
    pub removable: bool,
    pub effect: Effect,
    /// Whether it needs the runtime's feature `alloc`.
    pub allocates: bool,
    pub variables: Variables,
}

/// The Rust variables that a statement names, by their numbers. The graph does not see their
/// values.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    pub named: Vec<u32>,
    pub declared: Vec<u32>,
    pub changed: Vec<u32>,
    /// Whether it may write the buffers that it borrows.
    pub lends_buffers: bool,
}

/// What running residual code does besides giving values, and so whether it may run where the model
/// would not have.
#[derive(Clone, Debug, Default)]
pub enum Effect {
    #[default]
    None,
    /// It changes variables that other residual code has declared.
    Local,
    /// It writes text, or logs.
    Prints,
    /// It panics unless `test` holds. `verdict` is a spare variable for that.
    Asserts { test: TokenStream, verdict: NodeId },
    /// It panics, or returns an error.
    Diverges,
    /// It may do anything.
    Lasting,
}

#[derive(Clone, Debug)]
pub enum Piece {
    /// What the tracer writes around the user's tokens. Need not have balanced brackets.
    Text(String),
    /// The name of the float type.
    FloatType,
    Glue(Glue),
    /// The next pieces, this many, count only for a derivative with this need. None is left after
    /// `specialise`.
    Only(Needs, usize),
    /// The user's tokens, with the user's spans.
    Tokens(TokenStream),
    /// The value of a node: a float, `i64` or `bool`.
    Use(NodeId),
    /// The name of a variable that the code assigns.
    Def(NodeId),
    /// The name of a buffer that the code binds, or borrows as a slice.
    Buffer(BufferId),
    /// Marks the code before it as a [`Call`], and starts the form for lanes.
    EndOfCall,
}

/// Residual code that declares no Rust variable, and computes the floats that it defines from the
/// nodes that it uses.
pub struct Call<'a> {
    pub scalar: &'a [Piece],
    /// Empty, or statements without effect that take the floats used as `__lanes`, an array of
    /// `__V`. They give those defined in the same way, or `None` if `scalar` must run.
    pub on_lanes: &'a [Piece],
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub condition: NodeId,
    pub then: Block,
    pub otherwise: Block,
}

/// Runs `body` with `counter` from 0 while it is below `trips`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub id: LoopId,
    pub counter: NodeId,
    pub trips: NodeId,
    pub carried: Vec<Carried>,
    /// Ends the loop after an iteration in which it holds.
    pub stop: Option<NodeId>,
    pub body: Block,
    /// A promise that no iteration loads or stores a place that another one stores.
    pub disjoint: bool,
    /// A promise that no value passes through these buffers from one iteration to another, or out
    /// of the loop. One that is zeroed is all zeros between iterations.
    pub private: Vec<BufferId>,
    /// A promise that, of the buffers that it swaps, no element beyond `trips` is needed. They may
    /// then be swapped whole, by their addresses.
    pub exchanges: bool,
    /// Whether it seldom runs, and is not worth a long build.
    pub is_rare: bool,
    /// A promise that the source runs it with rayon, so that no iteration depends on another but
    /// through what it carries.
    pub is_parallel: bool,
    /// Whether its iterations are the runs of a parallel loop, and each takes what that run has left
    /// in the buffers that follow iterations.
    pub gathers: bool,
    /// Whether it goes back through the iterations of another loop.
    pub is_reversed: bool,
    /// Makes it the frame of a loop on threads. Its body runs once for each part of that loop, and
    /// the parts' next values are added to the initial ones.
    pub is_team: bool,
    /// Makes it the frame of a batch, which runs once or not at all.
    pub batch: Option<Rc<Batch>>,
}

/// `current` is `initial` at first, and then the `next` of the iteration before. `result` is its
/// value after the loop.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub current: NodeId,
    pub initial: NodeId,
    pub next: NodeId,
    pub result: NodeId,
}

impl Loop {
    pub fn new(id: LoopId, counter: NodeId, trips: NodeId, body: Block) -> Self {
        Self {
            id,
            counter,
            trips,
            carried: Vec::new(),
            stop: None,
            body,
            disjoint: false,
            private: Vec::new(),
            exchanges: false,
            is_rare: false,
            is_parallel: false,
            gathers: false,
            is_reversed: false,
            is_team: false,
            batch: None,
        }
    }

    /// The nodes that are read inside it.
    pub fn inner_operands(&self) -> Vec<NodeId> {
        operands_within(&self.body).into_iter().chain(self.closing_operands()).collect()
    }

    /// Whether `test` accepts a statement inside it.
    pub fn contains(&self, test: &dyn Fn(&Stmt) -> bool) -> bool {
        self.body.iter().any(|stmt| stmt.contains(test))
    }

    pub fn is_innermost(&self) -> bool {
        !self.contains(&|stmt| matches!(stmt, Stmt::Loop(_)))
    }

    /// Visits the statements inside it, in order.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Stmt)) {
        self.body.iter().for_each(|stmt| stmt.walk(visit));
    }

    /// The nodes that are read after the body, in every iteration.
    pub fn closing_operands(&self) -> impl Iterator<Item = NodeId> {
        self.carried.iter().map(|carried| carried.next).chain(self.stop)
    }
}

/// The pairs of buffers that `looped` [exchanges](Loop::exchanges), if `body` does nothing else.
pub fn exchanged(looped: &Loop, body: &[Stmt]) -> Option<Vec<[BufferId; 2]>> {
    (looped.exchanges && looped.carried.is_empty()).then_some(())?;
    let mut loads: Vec<(NodeId, BufferId)> = Vec::new();
    let mut moves: Vec<[BufferId; 2]> = Vec::new();
    for stmt in body {
        let is_unwritten = moves.iter().all(|&[_, to]| Some(to) != stmt.buffer());
        match *stmt {
            Stmt::Load { var, buffer, index } if index == looped.counter && is_unwritten => {
                loads.push((var, buffer))
            }
            Stmt::Store { buffer, index, value } if index == looped.counter && is_unwritten => {
                moves.push([loads.iter().find(|load| load.0 == value)?.1, buffer])
            }
            _ => return None,
        }
    }
    let are_pairs = moves.iter().all(|&[from, to]| moves.contains(&[to, from]));
    are_pairs.then(|| moves.into_iter().filter(|[from, to]| from < to).collect())
}

/// Both forms of the walk over a statement's operands: `$(mut)?` is their only difference.
macro_rules! operands {
    ($stmt:ident, $visit:ident $(, $mutable:tt)?) => {
        match $stmt {
            Stmt::Load { index: id, .. } | Stmt::Reserve { len: id, .. } | Stmt::Push { value: id,
                .. } => $visit(id),
            Stmt::Branch(Branch { condition: id, .. }) => $visit(id),
            Stmt::Store { index, value, .. } | Stmt::Add { index, value, .. } => {
                $visit(index);
                $visit(value);
            }
            Stmt::Pop { .. } => {}
            Stmt::Check { holds, failure } => {
                $visit(holds);
                if let Failure::Index { index, len } = failure {
                    $visit(index);
                    $visit(len);
                }
            }
            Stmt::Residual(ResidualCode { code, .. }) => {
                for piece in code {
                    if let Piece::Use(id) = piece {
                        $visit(id);
                    }
                }
            }
            Stmt::Loop(Loop { trips, carried, .. }) => {
                $visit(trips);
                for carried in carried {
                    $visit(&$($mutable)? carried.initial);
                }
            }
        }
    };
}

/// Whether the source runs a loop of `block` with rayon.
pub fn has_parallel_loops(block: &[Stmt]) -> bool {
    let is_parallel = |stmt: &Stmt| matches!(stmt, Stmt::Loop(looped) if looped.is_parallel);
    block.iter().any(|stmt| stmt.contains(is_parallel))
}

/// The variables that `block` defines, inside its loops too.
pub fn definitions(block: &[Stmt]) -> IndexSet<NodeId> {
    let mut found: IndexSet<NodeId> = IndexSet::new();
    for stmt in block {
        stmt.walk(&mut |inner| {
            inner.for_each_definition(|var| found.extend([var]));
            if let Stmt::Loop(looped) = inner {
                found.extend(looped.carried.iter().map(|own| own.current).chain([looped.counter]));
            }
        });
    }
    found
}

/// The nodes that are read anywhere in `block`.
pub fn operands_within(block: &[Stmt]) -> Vec<NodeId> {
    let mut found: Vec<NodeId> = Vec::new();
    for stmt in block {
        stmt.walk(&mut |inner| {
            inner.for_each_operand(|id| found.push(id));
            if let Stmt::Loop(looped) = inner {
                found.extend(looped.closing_operands());
            }
        });
    }
    found
}

// Visitors are `dyn`, since a copy of the walk for each closure would lengthen every user's first
// build.
impl Stmt {
    /// Visits the nodes that are read on reaching this statement, and not those that its blocks
    /// read.
    pub fn for_each_operand(&self, mut visit: impl FnMut(NodeId)) {
        let mut visit = |id: &NodeId| visit(*id);
        operands!(self, visit);
    }

    /// Replaces the nodes that are read anywhere in this statement.
    pub fn replace_operands(&mut self, replace: &mut dyn FnMut(NodeId) -> NodeId) {
        self.walk_mut(&mut |stmt| {
            let mut visit = |id: &mut NodeId| *id = replace(*id);
            if let Stmt::Loop(looped) = stmt {
                looped.carried.iter_mut().for_each(|carried| visit(&mut carried.next));
                looped.stop.iter_mut().for_each(&mut visit);
            }
            operands!(stmt, visit, mut);
        });
    }

    /// Visits the variables that this statement defines for the statements after it, and not those
    /// of its blocks.
    pub fn for_each_definition(&self, mut visit: impl FnMut(NodeId)) {
        match self {
            Stmt::Load { var, .. } | Stmt::Pop { var, .. } => visit(*var),
            Stmt::Loop(looped) => looped.carried.iter().for_each(|carried| visit(carried.result)),
            Stmt::Residual(residual) => {
                for piece in &residual.code {
                    if let Piece::Def(var) = piece {
                        visit(*var);
                    }
                }
            }
            _ => {}
        }
    }

    /// The buffer that this statement accesses, if it is a memory statement.
    pub fn buffer(&self) -> Option<BufferId> {
        match *self {
            Stmt::Load { buffer, .. } | Stmt::Store { buffer, .. } | Stmt::Add { buffer, .. } => {
                Some(buffer)
            }
            Stmt::Reserve { buffer, .. } | Stmt::Push { buffer, .. } | Stmt::Pop { buffer, .. } => {
                Some(buffer)
            }
            _ => None,
        }
    }

    /// The buffer that it changes.
    pub fn written_buffer(&self) -> Option<BufferId> {
        self.buffer().filter(|_| !matches!(self, Stmt::Load { .. } | Stmt::Reserve { .. }))
    }

    /// The buffer and the index of a load, a store or an addition.
    pub fn place(&self) -> Option<(BufferId, NodeId)> {
        match *self {
            Stmt::Load { buffer, index, .. }
            | Stmt::Store { buffer, index, .. }
            | Stmt::Add { buffer, index, .. } => Some((buffer, index)),
            _ => None,
        }
    }

    /// `then` where `condition` holds.
    pub fn when(condition: NodeId, then: Block) -> Self {
        Stmt::Branch(Branch { condition, then, otherwise: Vec::new() })
    }

    /// The opaque code of this statement itself.
    pub fn residual_code(&self) -> Option<&[Piece]> {
        match self {
            Stmt::Residual(ResidualCode { code, .. }) => Some(code),
            _ => None,
        }
    }

    /// The buffers that its opaque code binds or borrows.
    pub fn residual_buffers(&self) -> impl Iterator<Item = BufferId> {
        let buffer =
            |piece: &Piece| if let Piece::Buffer(buffer) = *piece { Some(buffer) } else { None };
        self.residual_code().unwrap_or_default().iter().filter_map(buffer)
    }

    pub fn call(&self) -> Option<Call<'_>> {
        let code = self.residual_code()?;
        let end = code.iter().position(|piece| matches!(piece, Piece::EndOfCall))?;
        Some(Call { scalar: &code[..end], on_lanes: &code[end + 1..] })
    }

    /// Replaces the variables that residual code defines.
    pub fn replace_definitions(&mut self, mut replace: impl FnMut(NodeId) -> NodeId) {
        if let Stmt::Residual(residual) = self {
            for piece in &mut residual.code {
                if let Piece::Def(var) = piece {
                    *var = replace(*var);
                }
            }
        }
    }

    /// Visits this statement and then those inside it, in order. Blocks nest only as deep as the
    /// source does.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Stmt)) {
        visit(self);
        match self {
            Stmt::Branch(branch) => {
                branch.then.iter().chain(&branch.otherwise).for_each(|stmt| stmt.walk(visit))
            }
            Stmt::Loop(looped) => looped.body.iter().for_each(|stmt| stmt.walk(visit)),
            _ => {}
        }
    }

    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Stmt)) {
        visit(self);
        match self {
            Stmt::Branch(branch) => {
                branch
                    .then
                    .iter_mut()
                    .chain(&mut branch.otherwise)
                    .for_each(|stmt| stmt.walk_mut(visit));
            }
            Stmt::Loop(looped) => looped.body.iter_mut().for_each(|stmt| stmt.walk_mut(visit)),
            _ => {}
        }
    }

    /// Whether `test` accepts this statement or one inside it.
    pub fn contains(&self, mut test: impl FnMut(&Stmt) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |stmt| found |= test(stmt));
        found
    }
}
