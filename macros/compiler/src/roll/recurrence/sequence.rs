//! The program as a list of operations and writes, in the order in which it was traced.

use crate::graph::{Graph, Node, NodeId, Op, Prim, Write, mix};
use crate::roll::thresholds::Thresholds;
use crate::roll::usage::{Usage, is_leaf, likeness};

/// The position of a node that is not in the list.
pub const LEAF: usize = usize::MAX;

pub struct Sequence<'a> {
    pub writes: &'a [Write],
    pub items: Vec<Item>,
    /// By position: a hash that is mostly the same from one step to the next.
    pub tokens: Vec<u64>,
    /// By position: that of the last item that uses it.
    pub last_use: Vec<usize>,
    /// By node.
    pub positions: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Item {
    Operation(NodeId),
    /// By its position among the writes. It follows its value at once, and is not listed if that is
    /// a leaf.
    Write(usize),
}

impl<'a> Sequence<'a> {
    pub fn of(graph: &Graph, writes: &'a [Write], thresholds: Thresholds) -> Self {
        let usage = Usage::of(graph, writes.iter().map(|write| write.value));
        let anchors = anchors(graph, &usage);
        let mut unlisted: Vec<usize> =
            (0..writes.len()).filter(|&at| !is_leaf(graph, writes[at].value)).collect();
        unlisted.sort_by_cached_key(|&at| (anchors[writes[at].value.index()], writes[at].value.0));
        let mut unlisted: &[usize] = &unlisted;
        let positions = vec![LEAF; graph.node_count()];
        let mut sequence =
            Self { writes, items: Vec::new(), tokens: Vec::new(), last_use: Vec::new(), positions };
        for id in sorted(&usage.live, &anchors) {
            if is_leaf(graph, id) {
                continue;
            }
            let node = &graph[id];
            let here = sequence.items.len();
            let mut token = likeness(graph, node);
            for &operand in node.operands() {
                let position = sequence.positions[operand.index()];
                if position != LEAF {
                    sequence.last_use[position] = here;
                }
                // An invariant is ever further away, and is known by its many uses.
                let is_near = position != LEAF
                    && (usage.uses[operand.index()] as usize) < thresholds.iterations;
                token = mix(
                    token,
                    if is_near {
                        (here - position) as u64
                    } else {
                        !likeness(graph, &graph[operand])
                    },
                );
            }
            sequence.positions[id.index()] = here;
            sequence.push(Item::Operation(id), token);
            while let [at, rest @ ..] = unlisted
                && writes[*at].value.0 == id.0
            {
                sequence.last_use[here] = sequence.items.len();
                sequence.push(Item::Write(*at), mix(u64::MAX, writes[*at].buffer.0.into()));
                unlisted = rest;
            }
        }
        sequence
    }

    fn push(&mut self, item: Item, token: u64) {
        self.items.push(item);
        self.tokens.push(token);
        self.last_use.push(0);
    }

    #[inline(always)]
    pub fn operands(&self, graph: &'a Graph, position: usize) -> &'a [NodeId] {
        match self.items[position] {
            Item::Operation(id) => graph[id].operands(),
            Item::Write(at) => std::slice::from_ref(&self.writes[at].value),
        }
    }

    /// The node that the item computes or writes.
    pub fn value(&self, position: usize) -> NodeId {
        match self.items[position] {
            Item::Operation(id) => id,
            Item::Write(at) => self.writes[at].value,
        }
    }
}

/// By node: the node that it follows in the list, which for most is the node itself.
///
/// A running sum that has been rewritten lies after all the steps that feed it. So each link of a
/// sum goes directly after its later operand.
fn anchors(graph: &Graph, usage: &Usage) -> Vec<usize> {
    let mut anchors: Vec<usize> = vec![0; graph.node_count()];
    for &id in &usage.live {
        let Node { op, args: [a, b, _], .. } = graph[id];
        let is_link = matches!(op, Op::Math(Prim::Add | Prim::Sub))
            && usage.uses[id.index()] == 1
            && (is_term(graph, usage, a) || is_term(graph, usage, b));
        anchors[id.index()] =
            if is_link { anchors[a.index()].max(anchors[b.index()]) } else { id.index() };
    }
    anchors
}

/// `nodes` by their anchors, and otherwise in order. Counting takes linear time.
fn sorted(nodes: &[NodeId], anchors: &[usize]) -> Vec<NodeId> {
    let mut starts: Vec<usize> = vec![0; anchors.len() + 1];
    nodes.iter().for_each(|id| starts[anchors[id.index()] + 1] += 1);
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut sorted = nodes.to_vec();
    for &id in nodes {
        let start = &mut starts[anchors[id.index()]];
        sorted[*start] = id;
        *start += 1;
    }
    sorted
}

/// Whether `id` is computed for one user alone, and so belongs to that user's step.
fn is_term(graph: &Graph, usage: &Usage, id: NodeId) -> bool {
    usage.uses[id.index()] == 1 && !is_leaf(graph, id)
}
