//! Decides which roots become which loop.

use super::bundles::{self, Body, Kind};
use super::groups::{Groups, NO_ROOT};
use super::pieces::{self, Pieces};
use super::rows::Rows;
use super::search::{Model, Root, Target};
use super::shapes::{Cut, own_cost};
use crate::graph::{Graph, NodeId, mix};
use crate::roll::builder::integers;
use crate::roll::classes::Classes;
use crate::roll::pattern::from_zero;
use crate::roll::thresholds::{MAX_BUNDLES, MIN_LONG_LOOP, MIN_STAGED_COST};

/// The loops, in an order in which they can run.
pub fn choose(graph: &Graph, model: &Model, groups: &Groups) -> Vec<Rows> {
    let mut chooser = Chooser::new(graph, model, groups);
    let mut members: Vec<Vec<usize>> = vec![Vec::new(); model.roots.len()];
    groups.candidates.iter().for_each(|&root| members[groups.leader[root]].push(root));
    members.retain(|group| !group.is_empty());
    chooser.roll_like_groups(members);
    // The equations of odd groups may still repeat one by one.
    let left = groups.candidates.iter().filter(|&&root| !chooser.is_taken[root]);
    chooser.roll_like_groups(left.map(|&root| vec![root]).collect());
    let mut loops = merge(model, chooser.loops);
    loops.sort_by_cached_key(|rows| (rows.level(model), rows.first_term(model)));
    loops
}

struct Chooser<'a> {
    graph: &'a Graph,
    model: &'a Model<'a>,
    /// By root: the count and the cost of the nodes that it owns, and that no straight code needs.
    owned: Vec<(usize, usize)>,
    /// By root.
    is_taken: Vec<bool>,
    /// By node: whether a loop leaves it in its staging array.
    is_staged: Vec<bool>,
    loops: Vec<Rows>,
}

impl<'a> Chooser<'a> {
    fn new(graph: &'a Graph, model: &'a Model<'a>, groups: &Groups) -> Self {
        let mut owned = vec![(0, 0); model.roots.len()];
        for &id in &model.usage.live {
            if groups.owner[id.index()] != NO_ROOT && !groups.is_straight[id.index()] {
                let (count, cost) = &mut owned[groups.owner[id.index()] as usize];
                *count += 1;
                *cost += own_cost(&graph[id]) as usize;
            }
        }
        let is_taken = vec![false; owned.len()];
        let is_staged = vec![false; graph.node_count()];
        Self { graph, model, owned, is_taken, is_staged, loops: Vec::new() }
    }

    fn roll_like_groups(&mut self, groups: Vec<Vec<usize>>) {
        let roots = &self.model.roots;
        let mut like: Classes<Vec<usize>> = Classes::new();
        for mut group in groups {
            group.sort_by_cached_key(|&root| roots[root].shape);
            like.add(group.iter().fold(0, |hash, &root| mix(hash, roots[root].shape)), group);
        }
        let mut families = like.with_at_least(self.model.thresholds.iterations);
        // The heavier iterations go first, and adopt what they can of the lighter ones.
        families.sort_by_cached_key(|family| {
            let last = &family[family.len() - 1];
            let weight: usize = last.iter().map(|&root| self.owned[root].1 + 1).sum();
            (roots[last[0]].level, std::cmp::Reverse(weight))
        });
        for mut family in families {
            family.retain(|group| group.iter().all(|&root| !self.is_taken[root]));
            if family.len() >= self.model.thresholds.iterations {
                self.roll_family(&family);
            }
        }
    }

    fn roll_family(&mut self, family: &[Vec<usize>]) -> Option<()> {
        let width = family[0].len();
        family.iter().all(|group| group.len() == width).then_some(())?;
        let columns: Vec<Vec<usize>> =
            (0..width).map(|at| family.iter().map(|group| group[at]).collect()).collect();
        columns.iter().all(|column| self.is_uniform(column)).then_some(())?;
        let rows = Rows { columns, bundles: 0, is_linear: false };
        let body = self.body_if_it_pays(&rows)?;
        let sequences = self.index_sequences(&rows, &body);
        let bundles = body.bundles.len();
        let Pieces { period, ranges } =
            pieces::straighten(&sequences, family.len(), bundles, self.model.thresholds.iterations);
        for range in ranges {
            let is_linear = sequences
                .iter()
                .all(|sequence| pieces::is_linear(&sequence[range.clone()], period));
            let mut columns: Vec<Vec<usize>> = Vec::new();
            for phase in range.start..range.start + period {
                let thin_out = |column: &Vec<usize>| {
                    column[phase..range.end].iter().copied().step_by(period).collect()
                };
                columns.extend(rows.columns.iter().map(thin_out));
            }
            columns.iter().for_each(|column| self.take(column));
            self.adopt_neighbours(&mut columns);
            self.loops.push(Rows { columns, bundles: period * bundles, is_linear });
        }
        Some(())
    }

    /// Whether one statement can stand for the roots of `column`.
    fn is_uniform(&self, column: &[usize]) -> bool {
        let first = &self.model.roots[column[0]];
        column.iter().all(|&root| {
            let other = &self.model.roots[root];
            other.shape == first.shape && other.target == first.target && other.level == first.level
        })
    }

    fn take(&mut self, column: &[usize]) {
        for &root in column {
            self.is_taken[root] = true;
            if let Root { target: Target::Array(_), value, .. } = self.model.roots[root] {
                self.is_staged[value.index()] = true;
            }
        }
    }

    /// The cost model: the code must shrink, and the loop must not compute much more than the
    /// straight code does.
    fn body_if_it_pays(&self, rows: &Rows) -> Option<Body> {
        let iterations = rows.iterations();
        let width = rows.columns.len();
        let mut old_size = iterations * width;
        let mut old_cost = iterations * width;
        for &root in rows.columns.iter().flatten() {
            old_size += self.owned[root].0;
            old_cost += self.owned[root].1;
        }
        (old_size > self.model.thresholds.saving).then_some(())?;
        let allowed_cost = match iterations {
            ..MIN_LONG_LOOP => 2 * old_cost / iterations,
            _ => 4 * old_cost / iterations + MIN_STAGED_COST as usize * width,
        };
        // An operation costs at least 1, and brings at most two elements and their indices.
        let body = bundles::expand(self.graph, self.model, rows, 5 * allowed_cost + 2 * width)?;
        let mut size = width;
        let mut cost: usize = 0;
        for bundle in &body.bundles {
            let (added_size, added_cost): (usize, u32) = match bundle.kind {
                Kind::Invariant | Kind::Constants => (0, 0),
                Kind::Operation(_) => (1, own_cost(&self.graph[bundle.members[0]])),
                Kind::Staged(_) => {
                    (1 + bundle.members.iter().filter(|id| !self.is_staged[id.index()]).count(), 0)
                }
                Kind::Gathered => (1 + iterations, 1),
            };
            size += added_size;
            cost += added_cost as usize;
        }
        (cost <= allowed_cost && size + self.model.thresholds.saving <= old_size).then_some(body)
    }

    /// The indices of the loop's accesses, without those that differ from another by a constant.
    fn index_sequences(&self, rows: &Rows, body: &Body) -> Vec<Vec<i64>> {
        let Model { roots, shapes, .. } = self.model;
        let element = |&id: &NodeId| {
            if let Cut::Staged { index, .. } = shapes[id].cut { index.into() } else { 0 }
        };
        let loaded = body.bundles.iter().filter_map(|bundle| match bundle.kind {
            Kind::Constants => integers(self.graph, &bundle.members),
            Kind::Staged(_) => Some(bundle.members.iter().map(element).collect()),
            _ => None,
        });
        let stored = (rows.columns.iter())
            .filter(|column| !matches!(roots[column[0]].target, Target::Sum { .. }))
            .map(|column| column.iter().map(|&root| roots[root].index as i64).collect());
        let mut sequences: Vec<Vec<i64>> =
            loaded.chain(stored).map(|indices: Vec<i64>| from_zero(&indices)).collect();
        sequences.sort();
        sequences.dedup();
        sequences
    }

    /// Adds the cheap writes that lie beside a column's in every iteration, so that runs of
    /// elements are stored at once.
    fn adopt_neighbours(&mut self, columns: &mut Vec<Vec<usize>>) {
        let mut next: usize = 0;
        while next < columns.len() {
            for direction in [-1, 1] {
                if let Some(column) = self.neighbours(&columns[next], direction) {
                    self.take(&column);
                    columns.push(column);
                }
            }
            next += 1;
        }
    }

    /// The writes that come just before or after those of `column`, if they are free, alike and
    /// equally far away.
    fn neighbours(&self, column: &[usize], direction: isize) -> Option<Vec<usize>> {
        let roots = &self.model.roots;
        let mut distance: Option<usize> = None;
        let neighbour = |&root: &usize| {
            let at = root.checked_add_signed(direction)?;
            let own = &roots[root];
            let other = roots.get(at)?;
            let apart = own.index.abs_diff(other.index);
            let fits = !self.is_taken[at]
                && matches!(own.target, Target::Buffer(_))
                && other.target == own.target
                && other.level <= own.level
                && *distance.get_or_insert(apart) == apart;
            fits.then_some(at)
        };
        let found: Vec<usize> = column.iter().map(neighbour).collect::<Option<_>>()?;
        let value = |at: usize| roots[found[at]].value;
        let is_cheap = self.model.shapes[value(0)].cost < MIN_STAGED_COST
            || (1..found.len()).all(|at| value(at) == value(0));
        (is_cheap && self.is_uniform(&found)).then_some(found)
    }
}

/// Joins loops of one length, which then share their loads and fill each other's gaps in the
/// outputs.
fn merge(model: &Model, loops: Vec<Rows>) -> Vec<Rows> {
    let mut like: Classes<Rows> = Classes::new();
    for rows in loops {
        like.add(
            mix(rows.level(model).into(), 2 * rows.iterations() as u64 + u64::from(rows.is_linear)),
            rows,
        );
    }
    let mut merged: Vec<Rows> = Vec::new();
    for rows in like.with_at_least(1).into_iter().flatten() {
        match merged.last_mut().filter(|last| can_merge(model, last, &rows)) {
            Some(last) => {
                last.bundles += rows.bundles;
                last.columns.extend(rows.columns);
            }
            None => merged.push(rows),
        }
    }
    merged
}

fn can_merge(model: &Model, a: &Rows, b: &Rows) -> bool {
    // Two ranges of a sum that keeps its order can only be added up one after the other.
    let are_in_turn = model.exact
        && a.first_term(model)
            .zip(b.first_term(model))
            .is_some_and(|(x, y)| x.abs_diff(y) >= a.iterations());
    (a.level(model), a.iterations(), a.is_linear) == (b.level(model), b.iterations(), b.is_linear)
        && a.bundles + b.bundles <= MAX_BUNDLES
        && !are_in_turn
}
