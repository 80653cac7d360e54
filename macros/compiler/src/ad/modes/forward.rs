//! Forward mode: each statement is followed by the same statement on tangents.
//!
//! ```text
//! y[i] = a * b  =>  y[i] = a * b
//!                   dy[i] = da * b + a * db
//! ```

use super::shadow::{Shadow, Shadows};
use crate::ad::chain::{Derivative, resolve};
use crate::ad::partials::partials;
use crate::graph::glue::{Glue, RuleTask};
use crate::graph::{
    Block, BufferId, Carried, Dependence, Graph, IntOp, IntTy, Loop, NodeId, Op, Prim, Stmt,
};
use indexmap::IndexMap;

pub struct Forward {
    /// Where the tangents of each buffer are. Temporaries and stacks get theirs on demand.
    pub shadows: Shadows,
    /// Inputs whose tangents are arbitrary numbers, each with its phase and with whether it moves
    /// at all.
    pub generic: IndexMap<BufferId, (f64, NodeId)>,
    /// Inputs with a unit tangent in one element among all: where each starts, and which element that
    /// is, as a float.
    pub units: IndexMap<BufferId, (NodeId, NodeId)>,
    /// Whether a tie has the derivative of the side that the direction leads to, and not the mean.
    pub is_one_sided: bool,
    /// By node index. The outer `None` is a node that has not been visited.
    tangents: Vec<Option<Option<Derivative>>>,
}

impl Forward {
    pub fn new(shadows: Shadows) -> Self {
        Self {
            shadows,
            generic: IndexMap::new(),
            units: IndexMap::new(),
            is_one_sided: false,
            tangents: Vec::new(),
        }
    }

    /// In the direction of one input, which the node `read` reads.
    pub fn along(graph: &mut Graph, read: NodeId) -> Self {
        let mut forward = Self::new(Shadows::default());
        forward.set(read, Some(Derivative::of(graph.float(1.0))));
        forward
    }

    /// The tangent of `root`, once the statements that define its variables have been transformed.
    pub fn tangent(&mut self, graph: &mut Graph, root: NodeId) -> NodeId {
        let derivative = self.derivative(graph, root);
        resolve(graph, derivative)
    }

    fn known(&self, id: NodeId) -> Option<Option<Derivative>> {
        self.tangents.get(id.index()).copied().flatten()
    }

    pub fn set(&mut self, id: NodeId, tangent: Option<Derivative>) {
        self.tangents.resize(self.tangents.len().max(id.index() + 1), None);
        self.tangents[id.index()] = Some(tangent);
    }

    /// Visits the nodes in the order in which they were made, which keeps repeated steps periodic.
    pub fn prepare(&mut self, graph: &mut Graph, roots: &[NodeId]) {
        for id in graph.backward_slice(roots, |id| !graph.is_active(id) || self.known(id).is_some())
        {
            let node = graph[id];
            let mut tangent = None;
            if let Op::Read(buffer) = node.op
                && let Some(&(phase, moves)) = self.generic.get(&buffer)
            {
                tangent = Some(
                    Derivative::of(generic(graph, node.args[0], phase))
                        .predicated(graph, Some(moves)),
                );
            } else if let Op::Read(buffer) = node.op
                && let Some(&(start, chosen)) = self.units.get(&buffer)
            {
                let position = graph.integer(IntOp::Add, start, node.args[0]);
                let position = graph.cast_to_float(IntTy::I32, position);
                let is_chosen = graph.compare(Op::Equal, position, chosen);
                let [one, zero] = [1.0, 0.0].map(|value| graph.float(value));
                tangent = Some(Derivative::of(graph.select(is_chosen, one, zero)));
            } else if let Op::Read(buffer) = node.op {
                tangent = self
                    .shadows
                    .get(&buffer)
                    .map(|shadow| shadow.at(graph, node.args[0]))
                    .map(|(seed, index)| Derivative::of(graph.read(seed, index)));
            } else if node.operands().iter().any(|&operand| self.known(operand).flatten().is_some())
            {
                for (operand, partial) in
                    node.args.into_iter().zip(partials(graph, id, &mut |_, id| id))
                {
                    if let Some((inner, partial)) =
                        partial.and_then(|partial| Some((self.known(operand)??, partial)))
                    {
                        // This product has honoured the partial's strong zero. Whether a later one needs a
                        // guard is for that one's partial to say.
                        Derivative { has_strong_zero: false, ..inner.times(graph, partial) }
                            .add_to(graph, &mut tangent);
                    }
                }
            }
            if let (true, Some(mean)) = (self.is_one_sided, tangent) {
                tangent = Some(self.one_sided(graph, id, mean));
            }
            self.set(id, tangent);
        }
    }

    fn one_sided(&self, graph: &mut Graph, id: NodeId, mean: Derivative) -> Derivative {
        let node = graph[id];
        let Op::Math(prim @ (Prim::Abs | Prim::Max | Prim::Min)) = node.op else { return mean };
        let other = if prim == Prim::Abs { graph.float(0.0) } else { node.args[1] };
        let is_tie = graph.compare(Op::Equal, node.args[0], other);
        let tangents: Vec<NodeId> = node
            .operands()
            .iter()
            .map(|&operand| resolve(graph, self.known(operand).flatten()))
            .collect();
        let [side, mean] = [graph.math(prim, &tangents), mean.resolve(graph)];
        Derivative::of(graph.select(is_tie, side, mean))
    }

    fn derivative(&mut self, graph: &mut Graph, root: NodeId) -> Option<Derivative> {
        self.prepare(graph, &[root]);
        self.known(root).flatten()
    }

    /// A variable for the tangent of `var`.
    fn tangent_var(&mut self, graph: &mut Graph, var: NodeId) -> NodeId {
        let shadow = graph.var(graph[var].ty, graph[var].scope, Dependence::Active);
        self.set(var, Some(Derivative::of(shadow)));
        shadow
    }

    pub fn shadow(&mut self, graph: &mut Graph, buffer: BufferId) -> Option<Shadow> {
        (graph.buffer(buffer).dependence == Dependence::Active)
            .then(|| *self.shadows.entry(buffer).or_insert_with(|| Shadow::beside(graph, buffer)))
    }

    /// Zeroes the tangents of the caller's `memories`, whose content on entry is passive.
    pub fn start(&mut self, graph: &mut Graph, memories: &[(BufferId, NodeId)]) -> Block {
        let mut block: Block = Vec::new();
        for &(buffer, len) in memories {
            block.extend(
                self.shadow(graph, buffer).map_or(Vec::new(), |shadow| shadow.zeroed(graph, len)),
            );
        }
        block
    }

    /// The tangents of `stmt`, if it calls a rule over slices.
    fn products(&mut self, graph: &mut Graph, stmt: &Stmt) -> Option<Block> {
        let &Glue::Rule(task) = stmt.glue()? else { return None };
        let own: Vec<BufferId> = stmt.residual_buffers().collect();
        let moved: Vec<BufferId> = own
            .iter()
            .map(|&buffer| Some(self.shadow(graph, buffer)?.buffer))
            .collect::<Option<_>>()?;
        Some(match task {
            RuleTask::Value => vec![stmt.with_task(RuleTask::Forward, &[own[0], moved[0]])],
            RuleTask::Reverse => vec![
                stmt.with_task(task, &[own[0], moved[1]]),
                stmt.with_task(RuleTask::Second, &[own, moved].concat()),
            ],
            RuleTask::Forward | RuleTask::Second => {
                unreachable!("a product takes one forward sweep, which is its last")
            }
        })
    }

    fn mirror(&mut self, graph: &mut Graph, stmt: &Stmt, shadow: Shadow) -> Option<Stmt> {
        let buffer = shadow.buffer;
        Some(match *stmt {
            Stmt::Load { var, index, .. } if graph.is_active(var) => Stmt::Load {
                var: self.tangent_var(graph, var),
                buffer,
                index: shadow.at(graph, index).1,
            },
            Stmt::Store { index, value, .. } => Stmt::Store {
                buffer,
                index: shadow.at(graph, index).1,
                value: self.tangent(graph, value),
            },
            Stmt::Add { index, value, .. } => Stmt::Add {
                buffer,
                index: shadow.at(graph, index).1,
                value: self.derivative(graph, value)?.resolve(graph),
            },
            Stmt::Reserve { len, .. } => Stmt::Reserve { buffer, len },
            Stmt::Push { value, .. } => Stmt::Push { buffer, value: self.tangent(graph, value) },
            Stmt::Pop { var, .. } => Stmt::Pop { var: self.tangent_var(graph, var), buffer },
            _ => return None,
        })
    }
}

/// Element `index` of a direction that no simple relation holds in.
fn generic(graph: &mut Graph, index: NodeId, phase: f64) -> NodeId {
    let [position, phase, shift] =
        [graph.cast_to_float(IntTy::I64, index), graph.float(phase), graph.float(1.5)];
    let angle = graph.math(Prim::Add, &[position, phase]);
    let wave = graph.math(Prim::Sin, &[angle]);
    graph.math(Prim::Add, &[shift, wave])
}

/// `block` with the tangents of each of `sweeps`.
pub fn transform(graph: &mut Graph, block: Block, sweeps: &mut [Forward]) -> Block {
    let mut out: Block = Vec::with_capacity((1 + sweeps.len()) * block.len());
    for mut stmt in block {
        let mut mirrors: Block = Vec::new();
        for sweep in sweeps.iter_mut() {
            let shadow = stmt.buffer().and_then(|buffer| sweep.shadow(graph, buffer));
            mirrors.extend(shadow.and_then(|shadow| sweep.mirror(graph, &stmt, shadow)));
            mirrors.extend(sweep.products(graph, &stmt).unwrap_or_default());
        }
        match &mut stmt {
            Stmt::Branch(branch) => {
                branch.then = transform(graph, std::mem::take(&mut branch.then), sweeps);
                branch.otherwise = transform(graph, std::mem::take(&mut branch.otherwise), sweeps);
            }
            Stmt::Loop(looped) => transform_loop(graph, looped, sweeps),
            _ => {}
        }
        out.push(stmt);
        out.extend(mirrors);
    }
    out
}

fn transform_loop(graph: &mut Graph, looped: &mut Loop, sweeps: &mut [Forward]) {
    let active: Vec<Carried> =
        looped.carried.iter().copied().filter(|carried| graph.is_active(carried.current)).collect();
    let mut shadows: Vec<(usize, Carried, NodeId)> = Vec::new();
    for (at, sweep) in sweeps.iter_mut().enumerate() {
        shadows.extend(
            active.iter().map(|&carried| (at, carried, sweep.tangent_var(graph, carried.current))),
        );
    }
    looped.body = transform(graph, std::mem::take(&mut looped.body), sweeps);
    for buffer in looped.private.clone() {
        let shadows = sweeps.iter_mut().filter_map(|sweep| sweep.shadow(graph, buffer));
        looped.private.extend(shadows.map(|shadow| shadow.buffer));
    }
    for (at, carried, current) in shadows {
        let sweep = &mut sweeps[at];
        let initial = sweep.tangent(graph, carried.initial);
        let next = sweep.tangent(graph, carried.next);
        looped.carried.push(Carried {
            current,
            initial,
            next,
            result: sweep.tangent_var(graph, carried.result),
        });
    }
}
