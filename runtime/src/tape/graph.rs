//! The integer part of a tape: all that a structure may depend on.

use crate::heap::{Vec, vec};
use crate::threads::{self, Join};
/// The cells before this one belong to no vertex, so that a plan can keep constants there.
pub const FIRST_CELL: usize = 2;

/// Vertex 0 is passive, `1..=inputs` are the inputs, and each later vertex reads only earlier ones.
///
/// A recorded vertex owns adjacent cells: one for each edge, then one for each second partial.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub inputs: usize,
    /// The vertex of each row.
    pub outputs: &'a [u32],
    /// Where each recorded vertex's edges end and where its pairs end, after one entry that marks
    /// the start.
    pub ends: &'a [[u32; 2]],
    /// In an edge's cell the vertex read, in a pair's cell two positions among the edges.
    pub links: &'a [u32],
}

/// A recorded vertex.
#[derive(Clone, Copy)]
pub struct Vertex<'a> {
    pub id: usize,
    first_cell: usize,
    from: &'a [u32],
    pairs: &'a [u32],
}

/// A second partial with respect to two vertices that are not passive.
#[derive(Clone, Copy)]
pub struct Pair {
    pub cell: usize,
    pub a: usize,
    pub b: usize,
    /// Whether it also stands for its mirror image. That can be so even if `a == b`.
    pub off_diagonal: bool,
}

#[inline(always)]
pub fn pack_pair((a, b): (u8, u8)) -> u32 {
    u32::from(a) << 8 | u32::from(b)
}

impl<'a> Graph<'a> {
    /// The number of ids.
    #[inline]
    pub fn len(self) -> usize {
        self.inputs + self.ends.len()
    }

    #[inline]
    pub fn is_recorded(self, id: usize) -> bool {
        id > self.inputs
    }

    /// The recorded vertices, in order.
    #[inline(always)]
    pub fn vertices(self) -> impl DoubleEndedIterator<Item = Vertex<'a>> {
        (1..self.ends.len()).map(
            #[inline(always)]
            move |index| self.vertex(index),
        )
    }

    /// A recorded vertex, counted from 1.
    #[inline(always)]
    pub fn vertex(self, index: usize) -> Vertex<'a> {
        let first_cell = self.ends[index - 1][1] as usize;
        let [middle, end] = self.ends[index];
        let (from, pairs) =
            self.links[first_cell..end as usize].split_at(middle as usize - first_cell);
        Vertex { id: self.inputs + index, first_cell, from, pairs }
    }

    /// For each id, whether it reaches an output.
    pub fn live(self) -> Vec<bool> {
        let mut live = vec![false; self.len()];
        self.outputs.iter().for_each(|&output| live[output as usize] = true);
        for vertex in self.vertices().rev() {
            if live[vertex.id] {
                vertex.edges().for_each(|(_, from)| live[from] = true);
            }
        }
        live
    }
}

impl Vertex<'_> {
    /// The cell and the source of each edge that is not passive.
    #[inline(always)]
    pub fn edges(self) -> impl Iterator<Item = (usize, usize)> {
        let all = self
            .from
            .iter()
            .enumerate()
            .map(move |(k, &from)| (self.first_cell + k, from as usize));
        all.filter(|&(_, from)| from != 0)
    }

    #[inline(always)]
    pub fn pairs(self) -> impl Iterator<Item = Pair> {
        let all = self.pairs.iter().enumerate().map(move |(s, &packed)| {
            let a = packed as usize >> 8;
            let b = packed as usize & 0xff;
            let cell = self.first_cell + self.from.len() + s;
            Pair { cell, a: self.from[a] as usize, b: self.from[b] as usize, off_diagonal: a != b }
        });
        all.filter(|pair| pair.a != 0 && pair.b != 0)
    }
}

/// A graph that outlives its tape.
pub struct OwnedGraph {
    inputs: usize,
    outputs: Vec<u32>,
    ends: Vec<[u32; 2]>,
    links: Vec<u32>,
}

impl OwnedGraph {
    pub fn new(Graph { inputs, outputs, ends, links }: Graph) -> Self {
        Self { inputs, outputs: outputs.to_vec(), ends: ends.to_vec(), links: links.to_vec() }
    }

    /// Whether it is `graph`, which has as many inputs and outputs.
    pub fn equals(&self, graph: Graph, threads: Option<Join>) -> bool {
        let same = |a: &[u32], b: &[u32]| {
            a.len() == b.len()
                && threads::all(threads, 0..a.len(), &|range| a[range.clone()] == b[range])
        };
        same(&self.outputs, graph.outputs)
            && same(self.ends.as_flattened(), graph.ends.as_flattened())
            && same(&self.links, graph.links)
    }

    pub fn view(&self) -> Graph<'_> {
        Graph { inputs: self.inputs, outputs: &self.outputs, ends: &self.ends, links: &self.links }
    }
}
