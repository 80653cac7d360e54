//! Writes the statements: the loops level by level, and then the writes that are left.

use super::bundles::{self, Bundle, Kind};
use super::emitter::{Column, Emitter, Progress};
use super::rows::Rows;
use super::search::{Model, Target};
use super::shapes::Cut;
use crate::graph::{Graph, NodeId, Write};
use crate::roll::builder::{Array, LoopBuilder};
use crate::roll::rolled::{Rolled, store};

pub fn emit(graph: &mut Graph, model: &Model, loops: &[Rows]) -> Rolled {
    let mut is_looped = vec![false; model.roots.len()];
    loops.iter().flat_map(|rows| &rows.columns).flatten().for_each(|&root| is_looped[root] = true);
    let mut emitter = Emitter {
        block: Vec::new(),
        reports: Vec::new(),
        resolved: vec![NodeId::NONE; graph.node_count()],
        sums: Progress::of_all_sums(model, &is_looped),
        arrays: model.arrays.iter().map(|members| Array::for_values(graph, members)).collect(),
        is_stored: vec![false; graph.node_count()],
        graph,
        model,
    };
    let level_of = |sum: usize| model.shapes[model.sums[sum].total].level;
    let mut open_sums: Vec<usize> = (0..model.sums.len()).collect();
    open_sums.sort_by_cached_key(|&sum| std::cmp::Reverse(level_of(sum)));
    for rows in loops {
        while let Some(sum) = open_sums.pop_if(|sum| level_of(*sum) <= rows.level(model)) {
            emitter.finish_sum(sum);
        }
        emitter.emit_loop(rows);
    }
    open_sums.into_iter().rev().for_each(|sum| emitter.finish_sum(sum));
    let mut left: Vec<Write> = Vec::new();
    for (root, is_looped) in model.roots.iter().zip(is_looped) {
        if !is_looped && matches!(root.target, Target::Buffer(_)) {
            left.push(Write { value: emitter.resolve(root.value), ..model.writes[root.write] });
        }
    }
    let Emitter { graph, mut block, reports, .. } = emitter;
    block.extend(left.into_iter().map(|write| store(graph, write)));
    Rolled::new(graph, block, reports)
}

impl Emitter<'_> {
    fn emit_loop(&mut self, rows: &Rows) {
        let roots = &self.model.roots;
        let body = bundles::expand(self.graph, self.model, rows, usize::MAX)
            .expect("the size has no limit");
        let mut builder = LoopBuilder::new(self.graph, rows.iterations());
        let mut nodes: Vec<NodeId> = Vec::new();
        for bundle in &body.bundles {
            nodes.push(self.body_node(&mut builder, bundle, &nodes));
        }
        let mut columns: Vec<Column> = rows
            .columns
            .iter()
            .zip(&body.results)
            .map(|(column, &at)| (column.as_slice(), nodes[at]))
            .collect();
        columns.sort_by_cached_key(|(column, _)| column[0]);
        let sum_of = |(column, _): &Column| match roots[column[0]].target {
            Target::Sum { sum, .. } => Some(sum),
            _ => None,
        };
        for run in columns.chunk_by(|a, b| sum_of(a).is_some() && sum_of(a) == sum_of(b)) {
            let (column, value) = run[0];
            match roots[column[0]].target {
                Target::Sum { sum, .. } => {
                    self.add_terms(&mut builder, sum, run, rows.level(self.model))
                }
                Target::Buffer(_) => {
                    let taken: Vec<usize> = column.iter().map(|&root| roots[root].write).collect();
                    builder.write(self.graph, self.model.writes, taken, value);
                }
                Target::Array(array) => {
                    column
                        .iter()
                        .for_each(|&root| self.is_stored[roots[root].value.index()] = true);
                    self.stage(&mut builder, self.arrays[array], (column, value));
                }
            }
        }
        builder.finish(&mut self.block, &mut self.reports);
    }

    /// Stores the column's values at their roots' indices.
    pub fn stage(&mut self, builder: &mut LoopBuilder, array: Array, (column, value): Column) {
        let sequence: Vec<i64> =
            column.iter().map(|&root| self.model.roots[root].index as i64).collect();
        let index = builder.index(self.graph, &sequence);
        builder.stage(self.graph, array, index, value);
    }

    /// `nodes` are those of the bundles before this one.
    fn body_node(
        &mut self,
        builder: &mut LoopBuilder,
        bundle: &Bundle,
        nodes: &[NodeId],
    ) -> NodeId {
        let members = &bundle.members;
        match bundle.kind {
            Kind::Invariant => self.resolve(members[0]),
            Kind::Constants => builder.constants(self.graph, members),
            Kind::Operation(ref operands) => {
                let operands: Vec<NodeId> =
                    operands.iter().map(|&operand| nodes[operand]).collect();
                let node = self.graph.apply(self.graph[members[0]].op, &operands);
                self.graph.name_after(node, members);
                node
            }
            Kind::Staged(array) => {
                let sequence: Vec<i64> =
                    members.iter().map(|&member| self.ensure_stored(member) as i64).collect();
                let index = builder.index(self.graph, &sequence);
                builder.load(self.graph, self.arrays[array], index)
            }
            Kind::Gathered => {
                let values: Vec<NodeId> =
                    members.iter().map(|&member| self.resolve(member)).collect();
                builder.gather(self.graph, &values, &mut self.block)
            }
        }
    }

    /// Stores a staged node that no loop took, and returns its index in its array.
    fn ensure_stored(&mut self, id: NodeId) -> usize {
        let Cut::Staged { array, index } = self.model.shapes[id].cut else {
            unreachable!("{id:?} is not staged")
        };
        if !self.is_stored[id.index()] {
            let value = self.resolve(id);
            self.arrays[array as usize].store_at(
                self.graph,
                index as usize,
                value,
                &mut self.block,
            );
            self.is_stored[id.index()] = true;
        }
        index as usize
    }

    /// `root` as straight code, on the results of the loops so far. The sums below it must be
    /// finished.
    pub fn resolve(&mut self, root: NodeId) -> NodeId {
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            if self.resolved[id.index()] != NodeId::NONE {
                pending.pop();
            } else if self.model.shapes[id].level == 0 {
                self.resolved[id.index()] = id;
            } else if let Cut::Staged { array, index } = self.model.shapes[id].cut
                && self.is_stored[id.index()]
            {
                self.resolved[id.index()] = self.arrays[array as usize].load_at(
                    self.graph,
                    index as usize,
                    &mut self.block,
                );
            } else if let Some(&operand) = self.graph[id]
                .operands()
                .iter()
                .find(|operand| self.resolved[operand.index()] == NodeId::NONE)
            {
                pending.push(operand);
            } else {
                self.resolved[id.index()] =
                    self.graph.rebuild(id, |operand| self.resolved[operand.index()]);
            }
        }
        self.resolved[root.index()]
    }
}
