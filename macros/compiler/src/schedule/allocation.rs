//! Gives each named value a local, or a slot of an array if several parts mention it, and reuses
//! those of dead values.
//!
//! A value lives from its first mention in the program's text to its last. One that a loop mentions
//! but did not define lives to that loop's end.
//!
//! ```text
//! v1 = sin(x); v2 = v1 * v1; v3 = v2 * v2  =>  f0 = sin(x); f0 = f0 * f0; f0 = f0 * f0
//! ```

use super::{LoopStep, Step, WideStep};
use crate::graph::{Batch, Graph, LoopId, NodeId, Ty};
use std::rc::Rc;

/// The Rust type of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub ty: Ty,
    /// Whether it holds one value per lane.
    pub is_wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub class: Class,
    pub is_slot: bool,
    /// Counts the locations of the same class and kind.
    pub number: u32,
}

pub struct Allocation {
    by_node: Vec<Option<Location>>,
    counts: [u32; POOLS],
}

impl Allocation {
    pub fn of(&self, id: NodeId) -> Location {
        self.by_node[id.index()].expect("every value that a step mentions has a location")
    }

    /// How many scalar values have a location.
    pub fn value_count(&self) -> usize {
        self.by_node.iter().flatten().filter(|location| !location.class.is_wide).count()
    }

    /// How many locations they share.
    pub fn location_count(&self) -> usize {
        let scalars = [Ty::Float, Ty::Int, Ty::Bool]
            .map(|ty| self.local_count(Class { ty, is_wide: false }) + self.slot_count(ty));
        scalars.iter().sum::<u32>() as usize
    }

    pub fn local_count(&self, class: Class) -> u32 {
        self.counts[pool(class, false)]
    }

    pub fn slot_count(&self, ty: Ty) -> u32 {
        self.counts[pool(Class { ty, is_wide: false }, true)]
    }
}

const POOLS: usize = 12;

#[inline(always)]
fn pool(class: Class, is_slot: bool) -> usize {
    4 * class.ty as usize + 2 * class.is_wide as usize + is_slot as usize
}

pub fn assign(graph: &Graph, steps: &[Step], inlined: &[bool], reuses: bool) -> Allocation {
    let mut liveness = Liveness {
        graph,
        inlined,
        lives: vec![None; graph.node_count()],
        born: Vec::new(),
        open_loops: Vec::new(),
        wide_loop: None,
        batch: None,
        part: 0,
        now: 0,
    };
    liveness.steps(steps);
    let mut allocation = Allocation { by_node: vec![None; graph.node_count()], counts: [0; POOLS] };
    let mut free: [Vec<u32>; POOLS] = Default::default();
    let mut deaths: Vec<Vec<Location>> = vec![Vec::new(); liveness.now + 1];
    let mut buried: usize = 0;
    for id in liveness.born {
        let Some(life) = liveness.lives[id.index()] else { continue };
        while buried < life.first {
            while let Some(location) = deaths[buried].pop() {
                free[pool(location.class, location.is_slot)].push(location.number);
            }
            buried += 1;
        }
        let class = Class { ty: graph[id].ty, is_wide: life.is_wide };
        let pool = pool(class, life.crosses_parts);
        let number = free[pool].pop().unwrap_or_else(|| {
            allocation.counts[pool] += 1;
            allocation.counts[pool] - 1
        });
        let location = Location { class, is_slot: life.crosses_parts, number };
        allocation.by_node[id.index()] = Some(location);
        deaths[life.last].extend(reuses.then_some(location));
    }
    allocation
}

#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
    /// The number of loops around the first mention.
    depth: usize,
    part: usize,
    crosses_parts: bool,
    is_wide: bool,
}

struct Liveness<'a> {
    graph: &'a Graph,
    inlined: &'a [bool],
    lives: Vec<Option<Life>>,
    /// Values in the order of their first mentions.
    born: Vec<NodeId>,
    /// For each loop around the current step, the outside values that must last to its end.
    open_loops: Vec<Vec<NodeId>>,
    wide_loop: Option<LoopId>,
    batch: Option<Rc<Batch>>,
    /// The time at which the current part began, or 0 in the outer function.
    part: usize,
    now: usize,
}

impl Liveness<'_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            self.now += 1;
            self.step(step);
        }
        self.now += 1;
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Compute(id) => {
                self.read_operands(*id);
                // The result may take the location of an operand that dies here.
                self.now += 1;
                self.mention(*id);
            }
            Step::SinCos { sin, cos } => {
                self.read_operands(*sin);
                self.mention(*sin);
                self.mention(*cos);
            }
            Step::Copy { target, value } => {
                self.read(*value);
                self.mention(*target);
            }
            Step::Effect(stmt) => {
                stmt.for_each_operand(|id| self.read(id));
                stmt.for_each_definition(|var| self.mention(var));
            }
            Step::Lanes(stmt) => {
                stmt.for_each_operand(|id| self.read(id));
                stmt.definitions().iter().for_each(|&var| self.mention(var));
            }
            Step::If { condition, then, otherwise } => {
                self.read(*condition);
                self.steps(then);
                self.steps(otherwise);
            }
            Step::Loop(looped) => self.repeat(looped),
            Step::Part { steps, .. } => {
                let outer = std::mem::replace(&mut self.part, self.now);
                self.steps(steps);
                self.part = outer;
            }
        }
    }

    fn repeat(&mut self, LoopStep { header, body, wide, .. }: &LoopStep) {
        header.carried.iter().for_each(|carried| self.read(carried.initial));
        let mut state: Vec<NodeId> = header.carried.iter().map(|carried| carried.current).collect();
        state.push(header.counter);
        state.iter().for_each(|&var| self.mention(var));
        self.open_loops.push(state);
        self.read(header.trips);
        self.batch = header.batch.clone().or(self.batch.take());
        self.steps(body);
        header.closing_operands().for_each(|id| self.read(id));
        if let Some(wide) = wide {
            self.repeat_wide(wide);
        }
        self.close_loop();
        header.carried.iter().for_each(|carried| self.mention(carried.result));
    }

    fn repeat_wide(&mut self, WideStep { header, body }: &WideStep) {
        self.wide_loop = Some(header.id);
        header.limits.iter().for_each(|limit| limit.for_each_operand(|id| self.read(id)));
        let state: Vec<NodeId> =
            header.sums.iter().map(|sum| sum.current).chain([header.counter]).collect();
        state.iter().for_each(|&var| self.mention(var));
        self.open_loops.push(state);
        self.steps(body);
        header.sums.iter().for_each(|sum| self.read(sum.next));
        self.close_loop();
        self.wide_loop = None;
    }

    fn close_loop(&mut self) {
        self.now += 1;
        for id in self.open_loops.pop().unwrap_or_default() {
            if let Some(life) = &mut self.lives[id.index()] {
                life.last = self.now;
            }
        }
    }

    fn read_operands(&mut self, id: NodeId) {
        for &operand in self.graph[id].operands() {
            self.read(operand);
        }
    }

    /// The recursion is as deep as an expression, which inlining caps.
    fn read(&mut self, id: NodeId) {
        if self.inlined[id.index()] {
            self.read_operands(id);
        } else if !self.graph[id].is_constant() {
            self.mention(id);
        }
    }

    fn mention(&mut self, id: NodeId) {
        let now = self.now;
        let depth = self.open_loops.len();
        let part = self.part;
        let Some(life) = &mut self.lives[id.index()] else {
            let is_wide = self.wide_loop == Some(self.graph[id].scope)
                || self.batch.as_ref().is_some_and(|batch| batch.varying.contains(&id));
            self.lives[id.index()] =
                Some(Life { first: now, last: now, depth, part, crosses_parts: false, is_wide });
            self.born.push(id);
            return;
        };
        life.last = now;
        life.crosses_parts |= life.part != part;
        if depth > life.depth {
            self.open_loops[life.depth].push(id);
        }
    }
}
