//! Makes a program record its local partials on the runtime's tape, from which Jacobians and
//! Hessians of any size come.
//!
//! Every stored or carried value gets a vertex, and an integer beside it holds that vertex's id.
//! The expression between vertices is differentiated here, once, whatever the number of iterations.
//!
//! ```text
//! y[i] = a * sin(b)  =>  y[i] = a * sin(b)
//!                        y_id[i] = record([a_id, b_id], [sin(b), a * cos(b)])
//! ```

use super::eliminate::jacobian;
use super::stand_ins::StandIns;
use crate::ad::chain::Derivative;
use crate::ad::interface::InputSpans;
use crate::ad::modes::shadow::{Shadow, Shadows};
use crate::ad::thresholds::{MAX_PREDICATE_DEPTH, MAX_VERTEX_LEAVES, MAX_VERTEX_NODES};
use crate::graph::Loop;
use crate::graph::glue::{Glue, TapeCall, TapeId};
use crate::graph::loose::both;
use crate::graph::{
    Block, BufferId, Carried, Dependence, Graph, IntOp, LoopId, NodeId, Op, Piece, Stmt, Ty, code,
};
use crate::opt::speculate::Validity;
use indexmap::IndexMap;

pub struct Recorder {
    pub tape: TapeId,
    pub has_second_order: bool,
    pub inputs: InputSpans,
    /// The buffers of ids.
    pub shadows: Shadows,
    pub validity: Validity,
    /// The ids of the nodes that have a vertex here, and the order in which they got it.
    ids: IndexMap<NodeId, NodeId>,
    history: Vec<NodeId>,
    /// By buffer of ids: how many elements it has, if the loop at hand does not change that.
    lengths: IndexMap<BufferId, NodeId>,
}

/// Where statements are being added.
pub struct Cursor<'a> {
    pub scope: LoopId,
    /// The conjunction of the branches around it, within its scope.
    pub guard: Option<NodeId>,
    pub out: &'a mut Block,
}

/// How many elements `buffer` has been given so far.
fn reserved(graph: &mut Graph, buffer: BufferId, cursor: &mut Cursor) -> NodeId {
    let len = graph.var(Ty::Int, cursor.scope, Dependence::Passive);
    cursor.out.push(Stmt::pure_residual(code![Glue::Reserved, Piece::Def(len), buffer]));
    len
}

impl Recorder {
    pub fn new(has_second_order: bool, inputs: InputSpans, validity: Validity) -> Self {
        Self {
            tape: TapeId::Model,
            has_second_order,
            inputs,
            shadows: Shadows::default(),
            validity,
            ids: IndexMap::new(),
            history: Vec::new(),
            lengths: IndexMap::new(),
        }
    }

    pub fn shadow(&mut self, graph: &mut Graph, buffer: BufferId) -> Option<Shadow> {
        let new = |graph: &mut Graph| {
            let shadow = Shadow::beside(graph, buffer);
            *graph.buffer_mut(shadow.buffer) = crate::graph::Buffer {
                ty: Ty::Int,
                dependence: Dependence::Passive,
                // An id that is loaded before it is stored must not be one of an earlier call.
                is_zeroed: self.validity.blind_buffers.contains(&buffer),
                ..graph.buffer(shadow.buffer).clone()
            };
            shadow
        };
        (graph.buffer(buffer).dependence == Dependence::Active)
            .then(|| *self.shadows.entry(buffer).or_insert_with(|| new(graph)))
    }

    /// A variable for the id of `var`. It counts only where its statement has run.
    fn id_var(&mut self, graph: &mut Graph, var: NodeId, guard: Option<NodeId>) -> NodeId {
        let id = graph.var(Ty::Int, graph[var].scope, Dependence::Passive);
        let zero = graph.int(0);
        let is_real = both(graph, guard, self.validity.conditions.get(&var).copied());
        self.ids.insert(var, is_real.map_or(id, |is_real| graph.select(is_real, id, zero)));
        id
    }

    pub fn block(
        &mut self,
        graph: &mut Graph,
        block: Block,
        scope: LoopId,
        guard: Option<NodeId>,
    ) -> Block {
        let mut out: Block = Vec::with_capacity(2 * block.len());
        for mut stmt in block {
            let shadow = stmt
                .buffer()
                .and_then(|buffer| self.shadow(graph, buffer))
                .map(|shadow| shadow.buffer);
            let mut cursor = Cursor { scope, guard, out: &mut out };
            let mirror = match (&mut stmt, shadow) {
                (&mut Stmt::Load { var, index, .. }, Some(buffer)) if graph.is_active(var) => {
                    // The statement that reserves the element may be on a side that did not run.
                    let exists = self.may_lie_beyond(graph, var, buffer).then(|| {
                        let known = self.lengths.get(&buffer).copied();
                        let len = known.unwrap_or_else(|| reserved(graph, buffer, &mut cursor));
                        graph.compare(Op::LessUnsigned, index, len)
                    });
                    let guard = both(graph, guard, exists);
                    Some(Stmt::Load { var: self.id_var(graph, var, guard), buffer, index })
                }
                (&mut Stmt::Store { index, value, .. }, Some(buffer)) => Some(Stmt::Store {
                    buffer,
                    index,
                    value: self.vertex(graph, value, &mut cursor),
                }),

                (&mut Stmt::Reserve { len, .. }, Some(buffer)) => {
                    Some(Stmt::Reserve { buffer, len })
                }
                (Stmt::Branch(branch), _) => {
                    let taken = branch.condition;
                    for (side, condition) in
                        [(&mut branch.then, taken), (&mut branch.otherwise, graph.not(taken))]
                    {
                        let known = self.history.len();
                        let guard = both(graph, guard, Some(condition));
                        *side = self.block(graph, std::mem::take(side), scope, guard);
                        for id in self.history.drain(known..) {
                            self.ids.swap_remove(&id);
                        }
                    }
                    None
                }
                (Stmt::Loop(looped), _) => {
                    let known = self.lengths.len();
                    self.measure_before(graph, looped, &mut cursor);
                    self.repeat(graph, &mut stmt, &mut cursor);
                    self.lengths.truncate(known);
                    None
                }
                _ => None,
            };
            out.push(stmt);
            out.extend(mirror);
        }
        out
    }

    /// Whether the load of `var` may be of an element that `ids` has not been given.
    fn may_lie_beyond(&self, graph: &Graph, var: NodeId, ids: BufferId) -> bool {
        self.validity.blind_loads.contains(&var) && graph.buffer(ids).len.is_none()
    }

    /// Finds the lengths that `looped` needs and does not change. Its parts on threads could not.
    fn measure_before(&mut self, graph: &mut Graph, looped: &Loop, cursor: &mut Cursor) {
        let mut loads: IndexMap<BufferId, NodeId> = IndexMap::new();
        let mut grown: Vec<BufferId> = Vec::new();
        looped.walk(&mut |stmt| match *stmt {
            Stmt::Load { var, buffer, .. } if self.validity.blind_loads.contains(&var) => {
                loads.extend([(buffer, var)])
            }
            Stmt::Reserve { buffer, .. } => grown.push(buffer),
            _ => {}
        });
        for (buffer, var) in loads.into_iter().filter(|load| !grown.contains(&load.0)) {
            if let Some(Shadow { buffer: ids, .. }) = self.shadow(graph, buffer)
                && self.may_lie_beyond(graph, var, ids)
            {
                self.lengths.entry(ids).or_insert_with(|| reserved(graph, ids, cursor));
            }
        }
    }

    fn repeat(&mut self, graph: &mut Graph, stmt: &mut Stmt, cursor: &mut Cursor) {
        // What the loop uses from around it is recorded once, before it.
        let mut roots: Vec<NodeId> = Vec::new();
        stmt.walk(&mut |inner| match inner {
            Stmt::Store { value, .. } => roots.push(*value),
            Stmt::Loop(nested) => roots
                .extend(nested.carried.iter().flat_map(|carried| [carried.initial, carried.next])),
            _ => {}
        });
        let depth = graph.depth(cursor.scope);
        let inside = graph.backward_slice(&roots, |id| {
            !graph.is_active(id) || graph.depth(graph[id].scope) <= depth
        });
        let operands = inside.iter().flat_map(|&id| graph[id].owned_operands());
        let used: Vec<NodeId> = roots
            .iter()
            .copied()
            .chain(operands)
            .filter(|&id| graph.depth(graph[id].scope) <= depth)
            .collect();
        for id in used {
            self.vertex(graph, id, cursor);
        }

        let Stmt::Loop(looped) = stmt else { return };
        let active: Vec<Carried> = looped
            .carried
            .iter()
            .copied()
            .filter(|carried| graph.is_active(carried.current))
            .collect();
        let currents: Vec<NodeId> =
            active.iter().map(|carried| self.id_var(graph, carried.current, None)).collect();
        looped.body = self.block(graph, std::mem::take(&mut looped.body), looped.id, None);
        for (carried, current) in active.into_iter().zip(currents) {
            let next = self.vertex(
                graph,
                carried.next,
                &mut Cursor { scope: looped.id, guard: None, out: &mut looped.body },
            );
            let initial = self.vertex(graph, carried.initial, cursor);
            looped.carried.push(Carried {
                current,
                initial,
                next,
                result: self.id_var(graph, carried.result, cursor.guard),
            });
        }
    }

    fn has_id(&self, graph: &Graph, id: NodeId) -> bool {
        self.ids.contains_key(&id) || matches!(graph[id].op, Op::Read(_) | Op::Var)
    }

    fn id_of(&mut self, graph: &mut Graph, id: NodeId) -> NodeId {
        let zero = graph.int(0);
        match (self.ids.get(&id), graph[id].op) {
            (Some(&known), _) => known,
            (_, Op::Read(buffer)) => {
                let Some(&(len, start)) = self.inputs.get(&buffer) else { return zero };
                let index = graph[id].args[0];
                let exists = graph.compare(Op::LessUnsigned, index, len);
                let position = graph.integer(IntOp::Add, start, index);
                let id = graph.offset(position, 1);
                graph.select(exists, id, zero)
            }
            _ => zero,
        }
    }

    /// The id of the vertex for `root`, which is recorded here unless it has one.
    pub fn vertex(&mut self, graph: &mut Graph, root: NodeId, cursor: &mut Cursor) -> NodeId {
        let nodes =
            graph.backward_slice(&[root], |id| !graph.is_active(id) || self.has_id(graph, id));
        let mut uses: IndexMap<NodeId, usize> = IndexMap::new();
        for &id in &nodes {
            let operands = graph[id].operands();
            operands
                .iter()
                .enumerate()
                .filter(|(slot, operand)| !operands[..*slot].contains(operand))
                .for_each(|(_, &operand)| *uses.entry(operand).or_default() += 1);
        }
        let is_large = nodes.len() > MAX_VERTEX_NODES[usize::from(self.has_second_order)];
        let mut leaves: IndexMap<NodeId, Vec<NodeId>> = IndexMap::new();
        for id in nodes {
            let mut own: Vec<NodeId> = Vec::new();
            for operand in graph[id].operands().iter().filter(|&&operand| graph.is_active(operand))
            {
                own.extend(leaves.get(operand).cloned().unwrap_or_else(|| vec![*operand]));
            }
            own.sort();
            own.dedup();
            if id == root
                || own.len() > MAX_VERTEX_LEAVES
                || (is_large && uses[&id] > 1 && own.len() > 1)
            {
                self.record(graph, id, &own, cursor);
            } else {
                leaves.insert(id, own);
            }
        }
        self.id_of(graph, root)
    }

    fn record(&mut self, graph: &mut Graph, root: NodeId, leaves: &[NodeId], cursor: &mut Cursor) {
        let stand_ins = self.has_second_order.then(|| StandIns::new(graph, leaves));
        let (root_copy, columns) = stand_ins
            .as_ref()
            .map_or((root, leaves), |stand_ins| (stand_ins.put_in(graph, root), &stand_ins.vars));
        let column = |_: &Graph, id: NodeId| columns.binary_search(&id).ok();
        let first = jacobian(graph, &[root_copy], &column, usize::MAX)
            .and_then(|mut rows| rows.pop())
            .unwrap_or_default();
        let mut values: Vec<NodeId> =
            first.iter().map(|(_, derivative)| derivative.resolve(graph)).collect();
        let mut ids: Vec<NodeId> = Vec::new();
        for &(leaf, Derivative { predicate, .. }) in &first {
            let id = self.id_of(graph, leaves[leaf]);
            let zero = graph.int(0);
            ids.push(predicate.map_or(id, |predicate| {
                let is_possible = passive_part(graph, predicate, true, 0);
                graph.select(is_possible, id, zero)
            }));
        }
        let mut pairs: Vec<NodeId> = Vec::new();
        let mut curvatures: Vec<NodeId> = Vec::new();
        let second =
            self.has_second_order.then(|| jacobian(graph, &values, &column, usize::MAX)).flatten();
        for (row, entries) in second.into_iter().flatten().enumerate() {
            for (leaf, derivative) in entries {
                if let Some(other) = first[..=row].iter().position(|entry| entry.0 == leaf) {
                    let parents = [first[row].1.predicate, first[other].1.predicate];
                    let exists = further_condition(graph, derivative.predicate, parents);
                    let [own, nobody] = [[row, other], [first.len(); 2]]
                        .map(|pair| pair.map(|position| graph.int(position as i64)));
                    pairs.extend([0, 1].map(|side| graph.select(exists, own[side], nobody[side])));
                    curvatures.push(derivative.resolve(graph));
                }
            }
        }
        // A second partial that passive data rules out is given to a parent that does not exist.
        if pairs.iter().any(|&position| !graph[position].is_constant()) {
            ids.push(graph.int(0));
            values.push(graph.float(0.0));
        }
        let [values, curvatures] = match &stand_ins {
            Some(stand_ins) => [values, curvatures].map(|nodes| stand_ins.take_out(graph, &nodes)),
            None => [values, curvatures],
        };

        let var = graph.var(Ty::Int, cursor.scope, Dependence::Passive);
        let call = Glue::Tape(self.tape, TapeCall::Record { parents: ids.len() });
        cursor.out.push(Stmt::pure_residual(code![
            call,
            Piece::Def(var),
            &ids[..],
            &values[..],
            &pairs[..],
            &curvatures[..]
        ]));
        self.ids.insert(root, var);
        self.history.push(root);
    }
}

/// The passive condition of a second partial with this `predicate`, unless those of its two
/// `parents` say as much.
fn further_condition(
    graph: &mut Graph,
    predicate: Option<NodeId>,
    parents: [Option<NodeId>; 2],
) -> NodeId {
    let always = graph.bool(true);
    let [own, first, second] = [predicate, parents[0], parents[1]].map(|predicate| {
        predicate.map_or(always, |predicate| passive_part(graph, predicate, true, 0))
    });
    let both = graph.and(first, second);
    if [first, second, both].iter().any(|&known| graph.implies(known, own)) { always } else { own }
}

/// `predicate` with every decision of the inputs replaced by `assumed`.
pub fn passive_part(graph: &mut Graph, predicate: NodeId, assumed: bool, depth: usize) -> NodeId {
    let node = graph[predicate];
    match node.op {
        _ if node.dependence == Dependence::Passive => predicate,
        Op::Not if depth < MAX_PREDICATE_DEPTH => {
            let inner = passive_part(graph, node.args[0], !assumed, depth + 1);
            graph.not(inner)
        }
        Op::And | Op::Or if depth < MAX_PREDICATE_DEPTH => {
            let parts = [0, 1].map(|slot| passive_part(graph, node.args[slot], assumed, depth + 1));
            graph.apply(node.op, &parts)
        }
        _ => graph.bool(assumed),
    }
}
