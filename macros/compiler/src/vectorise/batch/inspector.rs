//! One iteration of a batch, reduced to the values that are fixed. It makes the checks on those,
//! measures the windows, and adds up what the batch gains.

use super::cost::{self, Gain};
use super::kinds::{Control, Kind, Kinds};
use super::windows::Windows;
use crate::graph::{
    Block, Branch, BufferId, BufferKind, Carried, Copier, Dependence, Graph, IntOp, Loop, LoopId,
    NodeId, Op, Stmt, Ty,
};
use indexmap::IndexMap;

/// Further than any offset in a window that is of use. Sums of a few such numbers do not wrap.
pub const FAR: i64 = 1 << 48;

/// The cells in which the inspector works. Each window has two more.
const FAILED: usize = 0;
const GAIN: usize = 1;

pub struct Findings {
    /// Whether every check that the inspector has made holds.
    pub holds: NodeId,
    /// For each iteration, before the cost of the windows.
    pub gain: NodeId,
    /// By window.
    pub ranges: Vec<Range>,
}

/// The least and the greatest offset. `last` is below `first` if there is none.
#[derive(Clone, Copy)]
pub struct Range {
    pub first: NodeId,
    pub last: NodeId,
}

impl Range {
    pub fn count(self, graph: &mut Graph) -> NodeId {
        let distance = graph.integer(IntOp::Sub, self.last, self.first);
        let count = graph.offset(distance, 1);
        graph.count(count)
    }
}

/// `originals` pairs each private buffer with the one that it is a copy of.
pub fn run(
    graph: &mut Graph,
    items: &Loop,
    kinds: &Kinds,
    windows: &Windows,
    originals: &[(BufferId, BufferId)],
    scope: LoopId,
) -> (Block, Findings) {
    let mut starts = vec![0, cost::gain(graph, items, kinds, windows).each_trip];
    starts.extend(windows.all.iter().flat_map(|_| [FAR, -FAR]));
    let mut copier = Copier::default();
    for &(copy, original) in originals {
        copier.buffers.insert(copy, graph.buffer_like(original));
        if let Some(window) = windows.of_own(copy) {
            starts[3 + 2 * window] = graph.buffer(original).len.unwrap_or(0) as i64 - 1;
        }
    }
    let cells =
        graph.new_buffer(Ty::Int, BufferKind::Temporary, Some(starts.len()), Dependence::Passive);
    let mut inspector = Inspector { graph, kinds, windows, cells, copier };
    let mut block = Block::new();
    for (cell, &start) in starts.iter().enumerate() {
        let [index, value] = [cell as i64, start].map(|number| inspector.graph.int(number));
        block.push(Stmt::Store { buffer: cells, index, value });
    }
    block.extend(inspector.block(&items.body, Control::ALWAYS, scope));
    let values: Vec<NodeId> =
        (0..starts.len()).map(|cell| inspector.load(cell, scope, &mut block)).collect();
    let failed = graph.is_positive(values[FAILED]);
    let ranges =
        values[2..].chunks(2).map(|pair| Range { first: pair[0], last: pair[1] }).collect();
    (block, Findings { holds: graph.not(failed), gain: values[GAIN], ranges })
}

/// By window and base: the least and the greatest constant that is added to that base.
type Offsets = IndexMap<(usize, NodeId), [i64; 2]>;

struct Inspector<'a> {
    graph: &'a mut Graph,
    kinds: &'a Kinds,
    windows: &'a Windows,
    cells: BufferId,
    copier: Copier,
}

impl Inspector<'_> {
    fn is_fixed(&self, id: NodeId) -> bool {
        self.kinds.of_node(id) == Kind::Fixed
    }

    fn load(&mut self, cell: usize, scope: LoopId, out: &mut Block) -> NodeId {
        let index = self.graph.int(cell as i64);
        let (load, var) = self.graph.load(self.cells, index, scope);
        out.push(load);
        var
    }

    fn update(
        &mut self,
        cell: usize,
        scope: LoopId,
        out: &mut Block,
        new: &dyn Fn(&mut Graph, NodeId) -> NodeId,
    ) {
        let old = self.load(cell, scope, out);
        let value = new(self.graph, old);
        out.push(Stmt::Store { buffer: self.cells, index: self.graph.int(cell as i64), value });
    }

    fn require(&mut self, holds: NodeId, scope: LoopId, out: &mut Block) {
        let one = self.graph.int(1);
        self.update(FAILED, scope, out, &|graph, old| graph.select(holds, old, one));
    }

    fn block(&mut self, block: &[Stmt], control: Control, scope: LoopId) -> Block {
        let mut offsets = Offsets::new();
        let mut out = self.statements(block, control, scope, &mut offsets);
        self.measure(&offsets, scope, &mut out);
        out
    }

    fn measure(&mut self, offsets: &Offsets, scope: LoopId, out: &mut Block) {
        for (&(window, base), ends) in offsets {
            // Both ends count for both bounds, in case one of them has wrapped.
            let [a, b] = ends.map(|end| self.graph.offset(base, end));
            for (cell, extreme) in
                [(2, Graph::int_min as fn(&mut Graph, _, _) -> _), (3, Graph::int_max)]
            {
                let own = extreme(self.graph, a, b);
                self.update(cell + 2 * window, scope, out, &|graph, old| extreme(graph, old, own));
            }
        }
    }

    fn note(&mut self, window: usize, offset: NodeId, offsets: &mut Offsets) {
        let offset = self.copier.value(self.graph, offset);
        let (base, constant) = crate::vectorise::limits::split(self.graph, offset);
        let [least, most] = offsets.entry((window, base)).or_insert([constant; 2]);
        (*least, *most) = (constant.min(*least), constant.max(*most));
    }

    fn statements(
        &mut self,
        block: &[Stmt],
        control: Control,
        scope: LoopId,
        offsets: &mut Offsets,
    ) -> Block {
        let mut out = Block::new();
        for stmt in block.iter().filter(|_| control.is_inspected) {
            if let Some((window, offset)) = self.windows.find(stmt, control) {
                self.note(window, offset, offsets);
            }
            match *stmt {
                Stmt::Load { var, .. } if self.is_fixed(var) => {
                    out.push(self.copier.stmt(self.graph, stmt, scope))
                }
                Stmt::Check { holds, .. } if self.is_fixed(holds) => {
                    let holds = self.copier.value(self.graph, holds);
                    self.require(holds, scope, &mut out);
                }
                Stmt::Store { buffer, .. } | Stmt::Reserve { buffer, .. } => {
                    if let (&Stmt::Reserve { len, .. }, Some(window)) =
                        (stmt, self.windows.of_own(buffer))
                        && self.is_fixed(len)
                    {
                        let last = self.graph.offset(len, -1);
                        let last = self.graph.count(last);
                        self.note(window, last, offsets);
                    }
                    if self.kinds.of_buffer(buffer) == Some(Kind::Fixed) {
                        out.push(self.copier.stmt(self.graph, stmt, scope));
                    }
                }
                Stmt::Branch(ref branch) => self.branch(branch, control, scope, &mut out),
                Stmt::Loop(ref looped) => {
                    self.repeat(looped, self.kinds.in_loop(looped, control), scope, &mut out)
                }
                _ => {}
            }
        }
        out
    }

    fn branch(&mut self, branch: &Branch, around: Control, scope: LoopId, out: &mut Block) {
        let control = self.kinds.in_branch(branch, around);
        let [then, otherwise] =
            [&branch.then, &branch.otherwise].map(|side| self.block(side, control, scope));
        if self.is_fixed(branch.condition) {
            let condition = self.copier.value(self.graph, branch.condition);
            out.push(Stmt::Branch(Branch { condition, then, otherwise }));
        } else {
            out.extend([then, otherwise].concat());
        }
    }

    fn repeat(&mut self, looped: &Loop, control: Control, scope: LoopId, out: &mut Block) {
        if !control.is_inspected {
            return;
        }
        let trips = self.copier.value(self.graph, looped.trips);
        let (id, counter) = self.graph.new_loop(scope);
        self.copier.nodes.insert(looped.counter, counter);
        let mut copy = Loop::new(id, counter, trips, Block::new());
        copy.carried.extend(looped.carried.iter().filter(|carried| self.is_fixed(carried.current)));
        for carried in &mut copy.carried {
            carried.initial = self.copier.value(self.graph, carried.initial);
            carried.current = self.copier.variable(self.graph, carried.current, id);
        }
        let mut offsets = Offsets::new();
        copy.body = self.statements(&looped.body, control, id, &mut offsets);
        let Gain { each_trip, each_run } = cost::gain(self.graph, looped, self.kinds, self.windows);
        self.update(GAIN, scope, out, &|graph, old| graph.offset(old, each_run));
        let only_loads = copy.body.iter().all(|stmt| matches!(stmt, Stmt::Load { .. }));
        if only_loads
            && copy.carried.is_empty()
            && looped.stop.is_none()
            && let Some(ends) = self.at_the_ends(&offsets, &copy)
        {
            let mut measured = Block::new();
            let most = self.graph.int(i32::MAX.into());
            let is_moderate = self.graph.compare(Op::Less, trips, most);
            self.require(is_moderate, scope, &mut measured);
            self.measure(&ends, scope, &mut measured);
            let all = self.graph.scale(trips, each_trip);
            self.update(GAIN, scope, &mut measured, &|graph, old| {
                graph.integer(IntOp::Add, old, all)
            });
            return out.push(Stmt::when(self.graph.is_positive(trips), measured));
        }
        self.measure(&offsets, id, &mut copy.body);
        self.update(GAIN, id, &mut copy.body, &|graph, old| graph.offset(old, each_trip));
        // After a failed check, the trips may be anything.
        let failed = self.load(FAILED, id, &mut copy.body);
        let failed = self.graph.is_positive(failed);
        let stop = looped.stop.map(|stop| self.copier.value(self.graph, stop));
        copy.stop = Some(stop.map_or(failed, |stop| self.graph.or(stop, failed)));
        for Carried { next, result, .. } in &mut copy.carried {
            *next = self.copier.value(self.graph, *next);
            *result = self.copier.variable(self.graph, *result, scope);
        }
        out.push(Stmt::Loop(copy));
    }

    /// `offsets` in the first and the last iteration of `looped`, if all others lie between those.
    /// With small steps and moderate trips, an offset cannot wrap and come back.
    fn at_the_ends(&mut self, offsets: &Offsets, looped: &Loop) -> Option<Offsets> {
        let graph = &mut *self.graph;
        let steps = graph.offset(looped.trips, -1);
        let mut ends = Offsets::new();
        for (&(window, base), &[least, most]) in offsets {
            let line = graph.affine(base, looped.counter)?;
            let distance = graph.as_int(line.step).filter(|&step| i16::try_from(step).is_ok())?;
            let distance = graph.scale(steps, distance);
            for base in [line.start, graph.integer(IntOp::Add, line.start, distance)] {
                let known = ends.entry((window, base)).or_insert([least, most]);
                *known = [known[0].min(least), known[1].max(most)];
            }
        }
        Some(ends)
    }
}
