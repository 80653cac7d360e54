//! Rolls independent iterations and sums.
//!
//! `shapes` hashes each expression without its indices and constants, and `sums` takes long sums
//! apart. The values that must be produced are the `roots`. Those that share temporaries form
//! `groups`, which are the iterations to be, and `staging` moves the costly values that several
//! groups need into loops of their own. `loops` makes a loop of like groups, with `bundles` for its
//! body and `pieces` to straighten its indices, and `emit` writes the statements.
//!
//! Hashes only propose. What a loop computes is decided by `bundles`, from the nodes themselves.
//!
//! ```text
//! y[0] = 2 * x[0] * x[1]  =>  for k { y[k] = table[k] * x[k] * x[k + 1] }
//! y[1] = 5 * x[1] * x[2]
//! ..
//! ```

mod accumulate;
mod bundles;
mod emit;
mod emitter;
mod groups;
mod loops;
mod pieces;
mod roots;
mod rows;
mod search;
mod shapes;
mod staging;
mod sums;
mod terms;

use super::rolled::{Rolled, store};
use super::thresholds::Thresholds;
use super::usage::Usage;
use crate::graph::{Block, Graph, Write};
use groups::Groups;
use rows::Rows;
use search::Model;
use shapes::Shapes;

pub fn roll(graph: &mut Graph, writes: &[Write], exact: bool, thresholds: Thresholds) -> Rolled {
    let usage = Usage::of(graph, writes.iter().map(|write| write.value));
    let shapes = Shapes::of(graph, &usage, thresholds);
    let sums = sums::find(graph, &usage, &shapes, exact, thresholds);
    let mut model = Model {
        writes,
        exact,
        thresholds,
        usage,
        shapes,
        sums,
        arrays: Vec::new(),
        roots: Vec::new(),
    };
    let loops = model.find_loops(graph);
    if loops.is_empty() {
        let block: Block = writes.iter().map(|&write| store(graph, write)).collect();
        return Rolled::new(graph, block, Vec::new());
    }
    emit::emit(graph, &model, &loops)
}

impl Model<'_> {
    fn find_loops(&mut self, graph: &Graph) -> Vec<Rows> {
        let Some(mut groups) = self.regroup(graph) else { return Vec::new() };
        self.arrays = staging::choose(graph, self, &groups);
        if !self.arrays.is_empty() {
            let Some(staged) = self.regroup(graph) else { return Vec::new() };
            groups = staged;
        }
        loops::choose(graph, self, &groups)
    }

    /// Brings the shapes and the roots up to date with the sums and the arrays. `None` if no root
    /// repeats.
    fn regroup(&mut self, graph: &Graph) -> Option<Groups> {
        if !self.sums.is_empty() || !self.arrays.is_empty() {
            self.shapes.cut_at(&self.sums, &self.arrays);
            self.shapes.update(graph, &self.usage, self.thresholds);
        }
        self.roots = roots::collect(self);
        groups::find(graph, self)
    }
}
