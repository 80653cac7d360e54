//! Where the values of each iteration lie in a tape.
//!
//! The tape of a loop is an array, which lanes can use, unless the loop may stop early. Iterations
//! are numbered through all the runs of their loop: by a formula in a rectangular nest, and else
//! from a cursor.

use crate::graph::{
    Block, BufferId, BufferKind, Copier, Dependence, Graph, IntOp, Label, Loop, LoopId, NodeId, Op,
    Stmt, Ty,
};
use indexmap::{IndexMap, IndexSet};

/// By their variables: the loads that a reverse sweep can do again, and where.
pub type Repeatable = IndexMap<NodeId, (BufferId, NodeId)>;

/// An iteration's number among all that its loop runs within the reversed loops around it.
#[derive(Clone, Copy)]
pub struct Slot {
    pub index: NodeId,
    /// How many there are up to the end of this run of the loop, unless it may stop early.
    pub end: Option<NodeId>,
    /// How many there are in one iteration of the outermost reversed loop, if that is known.
    per_step: Option<NodeId>,
    /// Whether it comes from a cursor inside a parallel loop.
    follows_iterations: bool,
}

/// The iterations of the outermost reversed loop that share a tape.
#[derive(Clone, Copy)]
pub struct Segment {
    pub first: NodeId,
    pub len: NodeId,
}

/// How much one iteration of the outermost reversed loop tapes.
#[derive(Clone, Copy, Default)]
pub struct PerStep {
    pub known: Option<NodeId>,
    pub has_unknown: bool,
}

/// A reversed loop.
struct Open {
    id: LoopId,
    /// The scope that it lies in.
    scope: LoopId,
    slot: Option<Slot>,
    is_parallel: bool,
    before: Block,
}

#[derive(Default)]
pub struct Slots {
    open: Vec<Open>,
    pub per_step: PerStep,
    /// Each parallel loop has its own.
    stacks: IndexMap<(Ty, Option<LoopId>), BufferId>,
}

impl Slots {
    /// Numbers the iterations of `looped`, which lies in `scope`. If it `is_rare`, a formula might
    /// leave most of the tape unused.
    pub fn enter(
        &mut self,
        graph: &mut Graph,
        looped: &Loop,
        scope: LoopId,
        is_rare: bool,
        segment: Option<Segment>,
    ) {
        let Loop { counter, trips, stop, .. } = *looped;
        let mut before = Block::new();
        let slot = match self.open.last().map(|parent| parent.slot) {
            None => {
                (self.per_step, self.stacks) = Default::default();
                let Segment { first, len } =
                    segment.unwrap_or_else(|| Segment { first: graph.int(0), len: trips });
                let index = graph.integer(IntOp::Sub, counter, first);
                Some(Slot {
                    index,
                    end: stop.is_none().then_some(len),
                    per_step: Some(graph.int(1)),
                    follows_iterations: false,
                })
            }
            _ if stop.is_some() => None,
            Some(Some(around)) if !is_rare && !graph.changes_in(trips, self.open[0].id) => {
                let stride = if looped.is_innermost() { padded(graph, trips) } else { trips };
                Some(within(graph, around, counter, stride))
            }
            Some(_) => {
                let dependence = graph[trips].dependence;
                let buffer = graph.new_buffer(Ty::Int, BufferKind::Temporary, Some(1), dependence);
                let follows_iterations = self.parallel().is_some();
                graph.buffer_mut(buffer).follows_iterations = follows_iterations;
                let zero = graph.int(0);
                self.open[0].before.push(Stmt::Store { buffer, index: zero, value: zero });
                let (load, first) = graph.load(buffer, zero, scope);
                let [index, end] = [counter, graph.count(trips)]
                    .map(|more| graph.integer(IntOp::Add, first, more));
                before.extend([load, Stmt::Store { buffer, index: zero, value: end }]);
                Some(Slot { index, end: Some(end), per_step: None, follows_iterations })
            }
        };
        self.open.push(Open {
            id: looped.id,
            scope,
            slot,
            is_parallel: looped.is_parallel,
            before,
        });
    }

    /// The outermost of the reversed loops that is parallel.
    fn parallel(&self) -> Option<LoopId> {
        self.open.iter().find(|open| open.is_parallel).map(|open| open.id)
    }

    /// Of the innermost reversed loop.
    pub fn current(&self) -> Option<Slot> {
        self.open.last()?.slot
    }

    /// Ends the innermost reversed loop, and gives what must run before it.
    pub fn leave(&mut self) -> Block {
        self.open.pop().map_or(Block::new(), |open| open.before)
    }

    /// An array with an element for each `slot` up to `len`.
    pub fn array(&mut self, graph: &mut Graph, like: NodeId, slot: Slot, len: NodeId) -> BufferId {
        let buffer =
            graph.new_buffer(graph[like].ty, BufferKind::Temporary, None, graph[like].dependence);
        graph.label(buffer, Label::Tape);
        graph.buffer_mut(buffer).follows_iterations = slot.follows_iterations;
        if let Some(open) = self.open.last_mut() {
            open.before.push(Stmt::Reserve { buffer, len });
        }
        let PerStep { known, has_unknown } = &mut self.per_step;
        match slot.per_step {
            Some(own) => {
                *known = Some(known.map_or(own, |sum| graph.integer(IntOp::Add, sum, own)))
            }
            None => *has_unknown = true,
        }
        buffer
    }

    pub fn stack(&mut self, graph: &mut Graph, ty: Ty) -> BufferId {
        self.per_step.has_unknown = true;
        let parallel = self.parallel();
        *self.stacks.entry((ty, parallel)).or_insert_with(|| {
            let buffer =
                graph.new_buffer(ty, BufferKind::Stack, None, Dependence::Active.of_type(ty));
            graph.label(buffer, Label::Tape);
            graph.buffer_mut(buffer).follows_iterations = parallel.is_some();
            self.open[0].before.push(Stmt::Reserve { buffer, len: graph.int(0) });
            buffer
        })
    }

    /// Makes loads repeatable that `nest`, which has just been entered, does many times over, as a
    /// matrix product does. What they read is copied to the tape once, before the nest.
    pub fn snapshot(
        &mut self,
        graph: &mut Graph,
        nest: &Loop,
        lent: &IndexSet<BufferId>,
        repeatable: &mut Repeatable,
    ) {
        let around = match &self.open[..] {
            [.., Open { slot: Some(slot), .. }, _] => *slot,
            [_] => {
                Slot { index: graph.int(0), end: None, per_step: None, follows_iterations: false }
            }
            _ => return,
        };
        let mut changed = lent.clone();
        nest.walk(&mut |stmt| changed.extend(stmt.written_buffer()));
        let mut loads: Vec<(&Stmt, Vec<&Loop>)> = Vec::new();
        nested_loads(&nest.body, &mut vec![nest], &mut loads);
        for (load, mut loops) in loads {
            let Stmt::Load { var, buffer, index } = *load else { continue };
            let mut vars = graph.backward_slice(&[index], |id| !graph.changes_in(id, nest.id));
            vars.retain(|&id| graph[id].op == Op::Var);
            let depth = loops.len();
            loops.retain(|looped| vars.contains(&looped.counter));
            let is_regular = |looped: &&Loop| {
                looped.stop.is_none() && !graph.changes_in(looped.trips, self.open[0].id)
            };
            // The outermost loop may be cut into segments, so its counter must not number a copy.
            let is_cut = |looped: &&Loop| looped.id == self.open[0].id;
            if (1..depth).contains(&loops.len())
                && loops.len() == vars.len()
                && loops.iter().all(is_regular)
                && !loops.iter().any(is_cut)
                && !changed.contains(&buffer)
                && !repeatable.contains_key(&var)
            {
                repeatable.insert(var, self.copy(graph, load, var, &loops, around));
            }
        }
    }

    /// Tapes what `load` reads in all iterations of `loops`, and gives the place of each.
    fn copy(
        &mut self,
        graph: &mut Graph,
        load: &Stmt,
        var: NodeId,
        loops: &[&Loop],
        around: Slot,
    ) -> (BufferId, NodeId) {
        let mut slot = around;
        let mut len = graph.offset(around.index, 1);
        for looped in loops {
            slot = within(graph, slot, looped.counter, looped.trips);
            len = graph.integer(IntOp::Mul, len, looped.trips);
        }
        let buffer = self.array(graph, var, slot, len);
        let mut body = vec![load.clone(), Stmt::Store { buffer, index: slot.index, value: var }];
        for looped in loops.iter().rev() {
            body = vec![Stmt::Loop(Loop::new(looped.id, looped.counter, looped.trips, body))];
        }
        if let Some(open) = self.open.last_mut() {
            open.before.extend(Copier::default().block(graph, &body, open.scope));
        }
        (buffer, slot.index)
    }
}

/// `trips` rounded up to whole cache lines, so that each run of a loop on lanes starts one. Short
/// runs of a known length stay as they are.
fn padded(graph: &mut Graph, trips: NodeId) -> NodeId {
    const LINE: i64 = 8;
    if graph.as_int(trips).is_some_and(|trips| trips < 4 * LINE) {
        return trips;
    }
    let [line, most] = [graph.int(LINE), graph.offset(trips, LINE - 1)];
    let lines = graph.integer(IntOp::Div, most, line);
    let is_short = graph.compare(Op::Less, trips, line);
    let whole = graph.scale(lines, LINE);
    graph.select(is_short, trips, whole)
}

fn within(graph: &mut Graph, around: Slot, counter: NodeId, trips: NodeId) -> Slot {
    let first = graph.integer(IntOp::Mul, around.index, trips);
    let [index, end] = [counter, trips].map(|more| graph.integer(IntOp::Add, first, more));
    let count = graph.count(trips);
    let per_step = around.per_step.map(|runs| graph.integer(IntOp::Mul, runs, count));
    Slot { index, end: Some(end), per_step, ..around }
}

/// The loads that run in every iteration of their loops, with those loops.
fn nested_loads<'a>(
    block: &'a [Stmt],
    loops: &mut Vec<&'a Loop>,
    found: &mut Vec<(&'a Stmt, Vec<&'a Loop>)>,
) {
    for stmt in block {
        match stmt {
            Stmt::Load { .. } if loops.len() > 1 => found.push((stmt, loops.clone())),
            Stmt::Loop(inner) => {
                loops.push(inner);
                nested_loads(&inner.body, loops, found);
                loops.pop();
            }
            _ => {}
        }
    }
}
