//! Rules that give an integer from a loop's counter.

use super::thresholds::{MAX_SECTIONS, MAX_WIDTHS_TRIED};
use crate::graph::{Graph, IntOp, NodeId, Op};

/// How far an integer has moved, in iteration `i`, from its value in the first iteration.
#[derive(Clone, Debug, PartialEq)]
pub enum IndexPattern {
    /// `step * i`
    Linear {
        step: i64,
    },
    Sectioned(Vec<Section>),
    /// `outer * (i / width) + inner * (i % width)`
    Plane {
        width: usize,
        outer: i64,
        inner: i64,
    },
    /// `rows[i / columns.len()] + columns[i % columns.len()]`
    Grid {
        rows: Vec<i64>,
        columns: Vec<i64>,
    },
    Table(Vec<i64>),
}

/// `start + step * (i - from)`, from the iteration `from` until the next section's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Section {
    pub from: usize,
    pub start: i64,
    pub step: i64,
}

/// `sequence` less its first element.
pub fn from_zero(sequence: &[i64]) -> Vec<i64> {
    sequence.iter().map(|value| value.wrapping_sub(sequence[0])).collect()
}

impl IndexPattern {
    /// The simplest pattern for `moves`, which starts with 0.
    pub(super) fn of(moves: &[i64]) -> Self {
        let sections = sections(moves);
        if let Some([only]) = sections.as_deref() {
            return Self::Linear { step: only.step };
        }
        match (two_dimensional(moves), sections) {
            (Some(plane @ Self::Plane { .. }), _) => plane,
            (_, Some(sections)) => Self::Sectioned(sections),
            (grid, None) => grid.unwrap_or_else(|| Self::Table(moves.to_vec())),
        }
    }

    pub(super) fn node(&self, graph: &mut Graph, counter: NodeId) -> NodeId {
        match self {
            Self::Linear { step } => graph.scale(counter, *step),
            Self::Sectioned(sections) => {
                let mut moved = sections[0].node(graph, counter);
                for section in &sections[1..] {
                    let from = graph.int(section.from as i64);
                    let later = section.node(graph, counter);
                    let is_earlier = graph.compare(Op::Less, counter, from);
                    moved = graph.select(is_earlier, moved, later);
                }
                moved
            }
            Self::Plane { width, outer, inner } => {
                let (row, column) = row_and_column(graph, counter, *width);
                let down = graph.scale(row, *outer);
                let across = graph.scale(column, *inner);
                graph.integer(IntOp::Add, down, across)
            }
            Self::Grid { rows, columns } => {
                let (row, column) = row_and_column(graph, counter, columns.len());
                let down = look_up(graph, rows, row);
                let across = look_up(graph, columns, column);
                graph.integer(IntOp::Add, down, across)
            }
            Self::Table(entries) => look_up(graph, entries, counter),
        }
    }
}

impl Section {
    fn node(self, graph: &mut Graph, counter: NodeId) -> NodeId {
        let within = graph.offset(counter, -(self.from as i64));
        let moved = graph.scale(within, self.step);
        graph.offset(moved, self.start)
    }
}

fn sections(moves: &[i64]) -> Option<Vec<Section>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut from: usize = 0;
    while from < moves.len() {
        let step = moves.get(from + 1).map_or(0, |next| next.wrapping_sub(moves[from]));
        sections.push(Section { from, start: moves[from], step });
        (sections.len() <= MAX_SECTIONS).then_some(())?;
        from += 1;
        while from < moves.len() && moves[from].wrapping_sub(moves[from - 1]) == step {
            from += 1;
        }
    }
    Some(sections)
}

/// A plane or a grid of at least three rows.
fn two_dimensional(moves: &[i64]) -> Option<IndexPattern> {
    let repeats = |width: usize, until: usize| {
        (width..until).all(|at| moves[at] == moves[at - at % width].wrapping_add(moves[at % width]))
    };
    // A row of a plane ends where the first section does, and any narrower width repeats inside
    // that row.
    let first_bend =
        (2..moves.len()).find(|&at| moves[at].wrapping_sub(moves[at - 1]) != moves[1])?;
    let width = (first_bend..=moves.len() / 3)
        .filter(|&width| repeats(width, 2 * width))
        .take(MAX_WIDTHS_TRIED)
        .find(|&width| repeats(width, moves.len()))?;
    let rows: Vec<i64> = moves.iter().copied().step_by(width).collect();
    let columns = &moves[..width];
    Some(match (sections(&rows).as_deref(), sections(columns).as_deref()) {
        (Some([outer]), Some([inner])) => {
            IndexPattern::Plane { width, outer: outer.step, inner: inner.step }
        }
        _ => IndexPattern::Grid { rows, columns: columns.to_vec() },
    })
}

fn row_and_column(graph: &mut Graph, counter: NodeId, width: usize) -> (NodeId, NodeId) {
    let width = graph.int(width as i64);
    (
        graph.integer(IntOp::DivUnsigned, counter, width),
        graph.integer(IntOp::RemUnsigned, counter, width),
    )
}

fn look_up(graph: &mut Graph, entries: &[i64], index: NodeId) -> NodeId {
    let entries: Vec<NodeId> = entries.iter().map(|&entry| graph.int(entry)).collect();
    let table = graph.table(&entries);
    graph.read(table, index)
}
