//! Bounds the tape of a long simulation, by running it in segments that share one tape.
//!
//! The forward sweep saves the state before each segment. The reverse sweep runs each segment but
//! the last again, from that state and in copies of its buffers. While the whole tape is within the
//! budget, there is one segment, and nothing is saved or run again.
//!
//! ```text
//! for t { step, with tape }     =>  for each segment { save; for t { step, with tape } }
//! for t, backwards { reverse }      for each segment, backwards {
//!                                     restore; for t { step, with tape }
//!                                     for t, backwards { reverse }
//!                                   }
//! ```

use super::slots::{PerStep, Segment};
use crate::ad::thresholds::TAPE_BUDGET;
use crate::graph::{
    Block, BufferId, BufferKind, Carried, Copier, Dependence, Graph, IntOp, Loop, LoopId, NodeId,
    Op, Stmt, Ty, exchanged,
};
use indexmap::{IndexMap, IndexSet};

/// By buffer: the lengths of which it has the greatest, or `None` if they are not known.
type Lengths = IndexMap<BufferId, Option<Vec<NodeId>>>;

#[derive(Clone, Copy)]
pub enum Checkpointing {
    Never,
    /// `forced` sets them that many iterations apart, however short the tape is.
    Allowed {
        forced: Option<i64>,
    },
}

/// The outermost loops, with the lengths of the buffers while each runs.
pub struct Candidates {
    loops: IndexMap<LoopId, Lengths>,
    forced: Option<i64>,
}

pub struct Plan {
    /// Variables without a definition, which [`Self::apply`] replaces.
    pub segment: Segment,
    /// The buffers that a second run needs copies of, with their lengths if it reads them.
    buffers: Vec<(BufferId, Option<NodeId>)>,
    forced: Option<i64>,
}

impl Candidates {
    pub fn find(
        graph: &Graph,
        block: &[Stmt],
        memories: &[(BufferId, NodeId)],
        wanted: Checkpointing,
    ) -> Self {
        let Checkpointing::Allowed { forced } = wanted else {
            return Self { loops: IndexMap::new(), forced: None };
        };
        let mut candidates = Self { loops: IndexMap::new(), forced };
        let mut lengths = memories.iter().map(|&(buffer, len)| (buffer, Some(vec![len]))).collect();
        candidates.visit(graph, block, &mut lengths);
        candidates
    }

    fn visit(&mut self, graph: &Graph, block: &[Stmt], lengths: &mut Lengths) {
        for stmt in block {
            if let Stmt::Branch(branch) = stmt {
                for side in [&branch.then, &branch.otherwise] {
                    let mut inside = lengths.clone();
                    self.visit(graph, side, &mut inside);
                    // Such a length may have no value after the branch.
                    inside.retain(|buffer, own| lengths.get(buffer) != Some(own));
                    lengths.extend(inside.into_keys().map(|buffer| (buffer, None)));
                }
                continue;
            }
            note_lengths(graph, stmt, lengths);
            if let Stmt::Loop(looped) = stmt {
                self.loops.insert(looped.id, lengths.clone());
            }
        }
    }

    /// `None` unless `looped` is a simulation that can run again. `changed` are the buffers that are
    /// written from its start on.
    pub fn plan(
        &self,
        graph: &mut Graph,
        looped: &Loop,
        is_recurrence: bool,
        changed: &IndexSet<BufferId>,
        private: &[BufferId],
    ) -> Option<Plan> {
        let lengths =
            self.loops.get(&looped.id).filter(|_| !looped.is_parallel && !looped.gathers)?;
        (!looped.contains(&|stmt| matches!(stmt, Stmt::Residual(_)))).then_some(())?;
        // Whether each is loaded, and whether it is written.
        let mut uses: IndexMap<BufferId, [bool; 2]> = IndexMap::new();
        looped.walk(&mut |stmt| {
            let place = stmt
                .place()
                .filter(|place| changed.contains(&place.0) && !private.contains(&place.0));
            if let Some((buffer, _)) = place {
                uses.entry(buffer).or_default()[usize::from(stmt.written_buffer().is_some())] =
                    true;
            }
        });
        let is_simulation = match looped.is_innermost() {
            true => is_recurrence && uses.values().all(|&[is_loaded, _]| !is_loaded),
            false => is_recurrence || uses.values().any(|&both| both == [true; 2]),
        };
        is_simulation.then_some(())?;
        let mut buffers: Vec<(BufferId, Option<NodeId>)> = Vec::new();
        for (buffer, [is_loaded, _]) in uses {
            let mut len = graph.int(graph.buffer(buffer).len.unwrap_or(0) as i64);
            if is_loaded && graph.buffer(buffer).len.is_none() {
                lengths
                    .get(&buffer)?
                    .as_ref()?
                    .iter()
                    .for_each(|&own| len = graph.int_max(len, own));
            }
            buffers.push((buffer, is_loaded.then_some(len)));
        }
        let [first, len] = [(); 2].map(|()| graph.var(Ty::Int, LoopId::TOP, Dependence::Passive));
        Some(Plan { segment: Segment { first, len }, buffers, forced: self.forced })
    }
}

fn note_lengths(graph: &Graph, stmt: &Stmt, lengths: &mut Lengths) {
    let mut traded: Vec<BufferId> = Vec::new();
    let mut trades: Vec<NodeId> = Vec::new();
    stmt.walk(&mut |inner| {
        if let Stmt::Loop(looped) = inner
            && let Some(pairs) = exchanged(looped, &looped.body)
        {
            traded.extend(pairs.concat());
            trades.push(looped.trips);
        }
    });
    stmt.walk(&mut |inner| {
        let Stmt::Reserve { buffer, len } = *inner else { return };
        match lengths.entry(buffer).or_insert(Some(Vec::new())) {
            // That is the length of one of the buffers that trade places.
            _ if traded.contains(&buffer) && trades.contains(&len) => {}
            Some(known) if known.contains(&len) => {}
            Some(known) if graph[len].scope == LoopId::TOP => known.push(len),
            known => *known = None,
        }
    });
    let all: Option<Vec<Vec<NodeId>>> =
        traded.iter().map(|buffer| lengths.get(buffer).cloned().flatten()).collect();
    let all =
        all.map(|all| all.concat().into_iter().collect::<IndexSet<_>>().into_iter().collect());
    lengths.extend(traded.into_iter().map(|buffer| (buffer, all.clone())));
}

/// Where one value or buffer of the state lies among the saved elements of its type.
struct Saved {
    store: BufferId,
    offset: NodeId,
}

/// The saved states.
struct Checkpoints {
    /// By type: the buffer, and how many elements a state takes in it.
    stores: IndexMap<Ty, (BufferId, NodeId)>,
    carried: Vec<Saved>,
    /// Each with its length.
    buffers: Vec<(BufferId, NodeId, Saved)>,
}

impl Plan {
    /// Puts both loops into segments. `before` prepares the tape, and the result takes its place.
    pub fn apply(
        self,
        graph: &mut Graph,
        mut before: Block,
        [forward, reverse]: [&mut Loop; 2],
        per_step: PerStep,
    ) -> Block {
        let checkpoints = Checkpoints::new(graph, &self, forward);
        let Some(len) = self.segment_len(graph, forward, per_step, &checkpoints) else {
            let mut copier = Copier::default();
            copier
                .nodes
                .extend([(self.segment.first, graph.int(0)), (self.segment.len, forward.trips)]);
            for stmt in before.iter_mut().chain(&mut forward.body).chain(&mut reverse.body) {
                stmt.replace_operands(&mut |id| copier.value(graph, id));
            }
            return before;
        };
        let segments = Segments { plan: self, len, before, checkpoints };
        *reverse = segments.reverse(graph, forward, reverse);
        *forward = segments.forward(graph, forward);
        Block::new()
    }

    /// `None` if one segment is sure to do.
    fn segment_len(
        &self,
        graph: &mut Graph,
        looped: &Loop,
        PerStep { known, has_unknown }: PerStep,
        checkpoints: &Checkpoints,
    ) -> Option<NodeId> {
        (known.is_some() || has_unknown).then_some(())?;
        if let Some(len) = self.forced {
            return Some(graph.int(len));
        }
        let [one, two, budget] = [1, 2, TAPE_BUDGET].map(|value| graph.int(value));
        let state =
            checkpoints.stores.values().fold(one, |sum, own| graph.integer(IntOp::Add, sum, own.1));
        // A step whose tape is not known is taken to need as much as its state.
        let step =
            graph.integer(IntOp::Add, known.unwrap_or(one), if has_unknown { state } else { one });
        let fitting = graph.integer(IntOp::Div, budget, step);
        let fits = graph.compare(Op::LessEqual, looped.trips, fitting);
        (graph.as_bool(fits) != Some(true)).then_some(())?;
        // The tape and the checkpoints are least when they are equal. Newton's method gives the
        // square root for that, from above.
        let mut balanced = graph.int(LIKELY_SEGMENT);
        if looped.stop.is_none() {
            let states = graph.integer(IntOp::Mul, looped.trips, state);
            let square = graph.integer(IntOp::Div, states, step);
            for _ in 0..4 {
                let other = graph.integer(IntOp::Div, square, balanced);
                let sum = graph.integer(IntOp::Add, balanced, other);
                balanced = graph.integer(IntOp::Div, sum, two);
            }
        }
        let len = graph.int_max(fitting, balanced);
        let len = graph.select(fits, looped.trips, len);
        Some(graph.int_max(len, one))
    }
}

/// The square root of a usual number of steps.
const LIKELY_SEGMENT: i64 = 64;

impl Checkpoints {
    fn new(graph: &mut Graph, plan: &Plan, looped: &Loop) -> Self {
        let mut stores: IndexMap<Ty, (BufferId, NodeId)> = IndexMap::new();
        let mut place = |graph: &mut Graph, ty: Ty, len: NodeId| {
            let (store, size) = stores.entry(ty).or_insert_with(|| {
                let dependence = Dependence::Active.of_type(ty);
                (graph.new_buffer(ty, BufferKind::Temporary, None, dependence), graph.int(0))
            });
            let offset = std::mem::replace(size, graph.integer(IntOp::Add, *size, len));
            Saved { store: *store, offset }
        };
        let one = graph.int(1);
        let carried =
            looped.carried.iter().map(|own| place(graph, graph[own.current].ty, one)).collect();
        let buffers = plan
            .buffers
            .iter()
            .filter_map(|&(buffer, len)| {
                Some((buffer, len?, place(graph, graph.buffer(buffer).ty, len?)))
            })
            .collect();
        Self { stores, carried, buffers }
    }

    fn at(&self, graph: &mut Graph, saved: &Saved, segment: NodeId) -> (BufferId, NodeId) {
        let size = self.stores[&graph.buffer(saved.store).ty].1;
        let first = graph.integer(IntOp::Mul, segment, size);
        (saved.store, graph.integer(IntOp::Add, first, saved.offset))
    }
}

struct Segments {
    plan: Plan,
    len: NodeId,
    before: Block,
    checkpoints: Checkpoints,
}

impl Segments {
    /// A copier for one of the segments of so many `trips`, and that segment.
    fn start(&self, graph: &mut Graph, segment: NodeId, trips: NodeId) -> (Copier, Segment) {
        let first = graph.integer(IntOp::Mul, segment, self.len);
        let left = graph.integer(IntOp::Sub, trips, first);
        let own = Segment { first, len: graph.int_min(left, self.len) };
        let mut copier = Copier::default();
        copier.nodes.extend([(self.plan.segment.first, first), (self.plan.segment.len, own.len)]);
        (copier, own)
    }

    /// The taped steps of a segment, from the carried values `state`.
    fn steps(
        &self,
        graph: &mut Graph,
        (mut copier, Segment { first, len }): (Copier, Segment),
        looped: &Loop,
        state: Vec<NodeId>,
        scope: LoopId,
    ) -> (Block, Loop) {
        let before = copier.block(graph, &self.before, scope);
        let iteration =
            |graph: &mut Graph, counter: NodeId| graph.integer(IntOp::Add, first, counter);
        let mut steps = copier.part(graph, looped, scope, len, &iteration);
        steps.carried.iter_mut().zip(state).for_each(|(carried, value)| carried.initial = value);
        (before, steps)
    }

    fn forward(&self, graph: &mut Graph, looped: &Loop) -> Loop {
        let mut outer = graph.over_blocks(LoopId::TOP, &looped.carried, looped.trips, self.len);
        let state: Vec<NodeId> = outer.carried.iter().map(|carried| carried.current).collect();
        let Checkpoints { stores, carried, buffers } = &self.checkpoints;
        let following = graph.offset(outer.counter, 1);
        let mut save = Block::new();
        for &(buffer, size) in stores.values() {
            save.push(Stmt::Reserve { buffer, len: graph.integer(IntOp::Mul, following, size) });
        }
        for (saved, &value) in carried.iter().zip(&state) {
            let (buffer, index) = self.checkpoints.at(graph, saved, outer.counter);
            save.push(Stmt::Store { buffer, index, value });
        }
        for (buffer, len, saved) in buffers {
            let places =
                [(*buffer, graph.int(0)), self.checkpoints.at(graph, saved, outer.counter)];
            save.push(graph.copy_range(outer.id, places, *len));
        }
        outer.body.push(Stmt::when(graph.compare(Op::Less, following, outer.trips), save));
        let start = self.start(graph, outer.counter, looped.trips);
        let (before, mut steps) = self.steps(graph, start, looped, state, outer.id);
        if let Some(next) = steps.stop {
            let [current, result] = [steps.id, outer.id]
                .map(|scope| graph.var(Ty::Bool, scope, graph[next].dependence));
            steps.carried.push(Carried { current, initial: graph.bool(false), next, result });
            outer.stop = Some(result);
        }
        outer.body.extend(before);
        close(outer, steps)
    }

    fn reverse(&self, graph: &mut Graph, forward: &Loop, looped: &Loop) -> Loop {
        let mut outer = graph.over_blocks(LoopId::TOP, &looped.carried, looped.trips, self.len);
        let last = graph.offset(outer.trips, -1);
        let segment = graph.integer(IntOp::Sub, last, outer.counter);
        let again = self.again(graph, forward, segment, looped.trips, outer.id);
        outer.body.push(Stmt::when(graph.is_positive(outer.counter), again));

        let (mut copier, Segment { first, len }) = self.start(graph, segment, looped.trips);
        let (id, counter) = graph.new_loop(outer.id);
        let [last, last_here] = [looped.trips, len].map(|count| graph.offset(count, -1));
        let position = graph.integer(IntOp::Sub, last_here, counter);
        let iteration = graph.integer(IntOp::Sub, last, looped.counter);
        let own = graph.integer(IntOp::Add, first, position);
        let slot = graph.integer(IntOp::Sub, iteration, self.plan.segment.first);
        let done = graph.integer(IntOp::Sub, last, own);
        copier.nodes.extend([(looped.counter, done), (iteration, own), (slot, position)]);
        let mut steps =
            copier.fill(graph, looped, Loop::new(id, counter, len, Block::new()), outer.id);
        steps
            .carried
            .iter_mut()
            .zip(&outer.carried)
            .for_each(|(own, around)| own.initial = around.current);
        close(outer, steps)
    }

    /// Fills the tape of `segment` again.
    fn again(
        &self,
        graph: &mut Graph,
        looped: &Loop,
        segment: NodeId,
        trips: NodeId,
        scope: LoopId,
    ) -> Block {
        let mut start = self.start(graph, segment, trips);
        start
            .0
            .buffers
            .extend(self.plan.buffers.iter().map(|own| (own.0, graph.buffer_like(own.0))));
        let mut block = Block::new();
        let mut state: Vec<NodeId> = Vec::new();
        for saved in &self.checkpoints.carried {
            let (buffer, index) = self.checkpoints.at(graph, saved, segment);
            let (load, value) = graph.load(buffer, index, scope);
            block.push(load);
            state.push(value);
        }
        for (original, len, saved) in &self.checkpoints.buffers {
            let buffer = start.0.buffer(*original);
            let places = [self.checkpoints.at(graph, saved, segment), (buffer, graph.int(0))];
            block.extend([
                Stmt::Reserve { buffer, len: *len },
                graph.copy_range(scope, places, *len),
            ]);
        }
        let (before, steps) = self.steps(graph, start, looped, state, scope);
        [block, before, vec![Stmt::Loop(Loop { is_rare: true, ..steps })]].concat()
    }
}

/// `outer`, with `steps` at the end of its body to give the next of each carried value.
fn close(mut outer: Loop, steps: Loop) -> Loop {
    outer.carried.iter_mut().zip(&steps.carried).for_each(|(around, own)| around.next = own.result);
    outer.body.push(Stmt::Loop(steps));
    outer
}
