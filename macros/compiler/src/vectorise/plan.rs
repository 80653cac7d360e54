//! A loop in lanes: what it does, and for which iterations that is right.

use crate::graph::{BufferId, LoopId, NodeId, Piece, Prim};

/// Stands in for the iterations of a scalar loop that meet all `limits`, several at a time. Every
/// node of the scope `id` holds one value per lane.
#[derive(Debug)]
pub struct WideLoop {
    pub id: LoopId,
    /// Each lane's iteration of the scalar loop.
    pub counter: NodeId,
    pub limits: Vec<Limit>,
    pub body: Vec<LaneStmt>,
    /// One for each carried value of the scalar loop. It starts empty, and its lanes join that value.
    pub sums: Vec<Sum>,
    pub tail: Tail,
    /// Whether a last vector that is not full repeats its last iteration, and stores and adds only
    /// the others. If not, it overlaps the vector before: the repeated lanes store again, and add
    /// nothing.
    pub is_partial: bool,
    /// From how many iterations on lanes pay.
    pub least_trips: i64,
    /// From how many iterations on the widest lanes pay, if they ever do.
    pub widest_from: Option<i64>,
}

/// What runs the iterations that fill no vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tail {
    Scalar,
    /// The wide body once more.
    Again,
    /// A second copy of it, which spares a short body the masks.
    Copy,
}

#[derive(Clone, Copy, Debug)]
pub struct Sum {
    /// `Add`, `Max` or `Min`.
    pub prim: Prim,
    pub current: NodeId,
    pub next: NodeId,
}

/// A condition on the iteration `i`. Its nodes do not change in the loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// `low <= start + step * i` and `start + step * i + reach < high`, without wrapping.
    Within {
        start: NodeId,
        step: NodeId,
        reach: i64,
        low: Bound,
        high: Bound,
        /// Two values between which `start` stays throughout the loop around this one, if they are
        /// known.
        extremes: Option<[NodeId; 2]>,
    },
    /// Two ranges of at most `reach + 1` elements, which start `distance` apart and move by `step`,
    /// never meet in different lanes of one vector.
    Apart {
        distance: NodeId,
        step: NodeId,
        reach: i64,
    },
    Holds(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// The end of the range of `i64`.
    Open,
    At(NodeId),
    /// One more than the node.
    After(NodeId),
    Len(BufferId),
    /// The lesser of the node and the length.
    AtMostLen(NodeId, BufferId),
}

#[derive(Debug)]
pub enum LaneStmt {
    /// Unless this holds in all lanes, the scalar loop takes over from the vector's first
    /// iteration. No write precedes it but stores that can be repeated.
    Require(NodeId),
    /// A call's form for lanes, whose own nodes do not change in the loop. It may hand over as
    /// `Require` does.
    Call(LaneCall),
    /// Defines `vars`, which are variables or `Read` nodes, as adjacent elements.
    Load {
        vars: Vec<NodeId>,
        buffer: BufferId,
        place: Place,
    },
    Store {
        values: Vec<NodeId>,
        buffer: BufferId,
        place: Place,
    },
    Add {
        values: Vec<NodeId>,
        buffer: BufferId,
        place: Place,
    },
    /// Defines `var` as the `value` of the iteration before, or zero at first. What is left over
    /// after the last iteration is added to `buffer[origin + step * i]`, for the `i` that would
    /// come next.
    Delay {
        var: NodeId,
        value: NodeId,
        buffer: BufferId,
        origin: NodeId,
        step: i64,
    },
}

#[derive(Clone, Debug)]
pub struct LaneCall {
    pub arguments: Vec<NodeId>,
    pub results: Vec<NodeId>,
    pub code: Vec<Piece>,
}

/// Where each lane's element is. Only `Checked` may be out of range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// `origin + i`, or `origin - i` if reversed.
    Contiguous {
        origin: NodeId,
        is_reversed: bool,
    },
    /// From `origin + n * i` on, for `n` elements up to [`Place::MAX_RUN`]: runs without gaps
    /// between them.
    Packed {
        origin: NodeId,
    },
    /// From `at + offset` on, for up to [`Place::MAX_RUN`] elements.
    Run {
        at: NodeId,
        offset: i64,
    },
    Checked {
        at: NodeId,
    },
}

impl Place {
    pub const MAX_RUN: usize = 4;

    pub(super) fn operand(self) -> NodeId {
        match self {
            Place::Contiguous { origin: id, .. }
            | Place::Packed { origin: id }
            | Place::Run { at: id, .. }
            | Place::Checked { at: id } => id,
        }
    }
}

impl Limit {
    pub fn for_each_operand(&self, mut visit: impl FnMut(NodeId)) {
        match *self {
            Limit::Within { start, step, low, high, extremes, .. } => {
                extremes.into_iter().flatten().for_each(&mut visit);
                visit(start);
                visit(step);
                for bound in [low, high] {
                    if let Bound::At(id) | Bound::After(id) | Bound::AtMostLen(id, _) = bound {
                        visit(id);
                    }
                }
            }
            Limit::Apart { distance, step, .. } => [distance, step].into_iter().for_each(visit),
            Limit::Holds(condition) => visit(condition),
        }
    }
}

impl LaneStmt {
    pub fn for_each_operand(&self, mut visit: impl FnMut(NodeId)) {
        match self {
            LaneStmt::Require(condition) => visit(*condition),
            LaneStmt::Call(call) => {
                let used = call
                    .code
                    .iter()
                    .filter_map(|piece| if let Piece::Use(id) = *piece { Some(id) } else { None });
                call.arguments.iter().copied().chain(used).for_each(visit);
            }
            LaneStmt::Load { place, .. } => visit(place.operand()),
            LaneStmt::Store { values, place, .. } | LaneStmt::Add { values, place, .. } => {
                visit(place.operand());
                values.iter().copied().for_each(visit);
            }
            LaneStmt::Delay { value, origin, .. } => [*value, *origin].into_iter().for_each(visit),
        }
    }

    pub fn definitions(&self) -> &[NodeId] {
        match self {
            LaneStmt::Load { vars, .. } | LaneStmt::Call(LaneCall { results: vars, .. }) => vars,
            LaneStmt::Delay { var, .. } => std::slice::from_ref(var),
            _ => &[],
        }
    }
}
