//! rayon's loops that pass more than a sum from one item to the next. Each becomes a parallel loop
//! that passes nothing, and a cheap serial one.
//!
//! ```text
//! items.reduce(start, step)     =>  totals = for each run of items, on threads { its reduction }
//!                                   totals.reduce(start, step)
//!
//! items.filter(test).collect()  =>  lists = for each run of items, on threads { what it collects }
//!                                   lists.concat()
//! ```

use super::iterators::{Adaptor, Iter, Source, adapted};
use super::methods::Call;
use crate::graph::{Affine, Graph, IntOp, Loop, LoopId, NodeId, Stmt, Ty, is_float_sum};
use crate::syntax::tree::{ListKind, Site};
use crate::trace::memory::storage::{Shape, UNSTORABLE, View};
use crate::trace::values::value::{Kind, Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::Span;
use std::rc::Rc;

/// A run of simple items has at least so many operations, so that a short loop is one run.
const LEAST_RUN_OPERATIONS: usize = 8192;

/// How the call at a site is traced.
#[derive(Clone, Copy)]
pub enum Cut {
    /// In runs of at least so many items.
    Runs(i64),
    /// As one loop, since what it gives does not suit a list.
    Never,
}

type Reduction<'a, 't> = &'a mut dyn FnMut(&mut Tracer<'t>, &Rc<Iter>) -> Flow<Value>;

/// The result of a reduction.
pub enum Totals {
    Whole(Value),
    /// One for each run.
    OfRuns(Rc<Iter>),
}

/// Items with random access, and the steps after that, which take one item at a time.
struct Stretch {
    items: Rc<Iter>,
    len: NodeId,
    steps: Vec<Adaptor>,
}

impl Stretch {
    /// Its steps on other items.
    fn on(&self, source: Source) -> Rc<Iter> {
        let ingredients = vec![Value::Iter(self.items.clone())];
        let start = Rc::new(Iter { source, site: self.items.site, ingredients, made_by: None });
        self.steps.iter().cloned().fold(start, adapted)
    }
}

fn chained(iters: Vec<Rc<Iter>>) -> Rc<Iter> {
    let chain = |first: Rc<Iter>, second: Rc<Iter>| {
        let ingredients = [&first, &second].map(|own| Value::Iter(own.clone())).into();
        let site = first.site;
        Rc::new(Iter { source: Source::Chain(first, second), site, ingredients, made_by: None })
    };
    iters.into_iter().reduce(chain).expect("an iterator has a stretch")
}

/// A list would take passive data of unknown type for a float, which it need not be.
fn require_known_types(item: &Value, span: Span) -> Flow<()> {
    match item.any_part(&|part| matches!(part, Value::Opaque(opaque) if opaque.ty.is_none())) {
        true => Err(Stop::error(span, UNSTORABLE)),
        false => Ok(()),
    }
}

impl<'t> Tracer<'t> {
    /// Whether a loop of rayon's that starts here would run on threads.
    fn may_use_threads(&self) -> bool {
        self.items.types.krate.rayon().is_some()
            && !self.frames.iter().any(|frame| self.builtins.parallel_loops.contains(&frame.scope))
    }

    /// Tells the reduction that `looped` belongs to whether it needs runs.
    pub(in crate::trace) fn note_parallel_loop(&mut self, looped: &Loop) {
        if !self.may_use_threads() {
            return;
        }
        let graph = &mut self.graph;
        let is_plain = |position: usize| {
            let own = looped.carried[position];
            match graph[own.current].ty {
                _ if own.current == own.next => true,
                Ty::Int => advances_evenly(graph, looped, [own.current, own.next], looped.id),
                Ty::Float | Ty::Bool => is_float_sum(graph, looped, position),
            }
        };
        if !(0..looped.carried.len()).all(is_plain) {
            let nodes = graph
                .backward_slice(&looped.inner_operands(), |id| !graph.changes_in(id, looped.id));
            let least =
                if looped.is_innermost() { LEAST_RUN_OPERATIONS / (1 + nodes.len()) } else { 0 };
            self.builtins.least_run = Some(least.max(1) as i64);
        }
    }

    /// `None` unless all items come from sources with random access.
    fn stretches(&mut self, iter: &Rc<Iter>) -> Option<Vec<Stretch>> {
        if let Some(len) = self.extent(iter, true) {
            let items = iter.clone();
            let only = Stretch { items, len, steps: Vec::new() };
            return (!self.is_huge(len)).then(|| vec![only]);
        }
        let (inner, step) = match &iter.source {
            Source::Chain(first, second) => {
                return Some(
                    self.stretches(first)?.into_iter().chain(self.stretches(second)?).collect(),
                );
            }
            Source::Adapted(inner, step) => (inner, step),
            _ => return None,
        };
        let mut stretches = self.stretches(inner)?;
        match step {
            Adaptor::Parallel { .. } => {}
            Adaptor::Map(_)
            | Adaptor::Filter(_)
            | Adaptor::Flatten
            | Adaptor::Cloned
            | Adaptor::Inspect(_) => {
                stretches.iter_mut().for_each(|stretch| stretch.steps.push(step.clone()))
            }
            _ => return None,
        }
        Some(stretches)
    }

    /// `outcome`, or a new trace in which the call at `site` is not cut, if that may avoid an error.
    fn or_uncut<T>(&mut self, site: Site, outcome: Flow<T>) -> Flow<T> {
        if let Err(Stop::Error(_)) = outcome {
            self.facts.cuts.insert(site, Cut::Never);
            return Err(Stop::Restart);
        }
        outcome
    }

    /// The stretches of `iter` and the least length of a run, if the call at `site` needs runs.
    fn cut(&mut self, iter: &Rc<Iter>, site: Site) -> Option<(Vec<Stretch>, i64)> {
        match self.facts.cuts.get(&site) {
            Some(&Cut::Runs(least)) if iter.is_spread() && self.may_use_threads() => {
                Some((self.stretches(iter)?, least))
            }
            _ => None,
        }
    }

    /// Applies `reduce` to all of `iter`, and learns whether the call at `site` needs runs.
    fn whole(&mut self, iter: &Rc<Iter>, site: Site, reduce: Reduction<'_, 't>) -> Flow<Value> {
        let around = self.builtins.least_run.take();
        let result = reduce(self, iter);
        if let Some(least) = std::mem::replace(&mut self.builtins.least_run, around)
            && !self.facts.cuts.contains_key(&site)
        {
            self.facts.cuts.insert(site, Cut::Runs(least));
            self.is_stale = true;
        }
        result
    }

    /// Applies `reduce` to all of `iter`, or to each run of it.
    pub(super) fn totals(
        &mut self,
        iter: &Rc<Iter>,
        call: &Call,
        reduce: Reduction<'_, 't>,
    ) -> Flow<Totals> {
        let Some((stretches, least)) = self.cut(iter, call.site) else {
            return self.whole(iter, call.site, reduce).map(Totals::Whole);
        };
        let of_stretch = |stretch: &Stretch| {
            let totals = self.of_runs(stretch, least, call, reduce)?;
            // A list for each run could be as long as the inputs.
            if totals.element.is_jagged() {
                return Err(Stop::error(call.span(), UNSTORABLE));
            }
            self.iterator(&Value::Memory(totals), call.site, call.span())
        };
        let lists = stretches.iter().map(of_stretch).collect();
        self.or_uncut(call.site, lists).map(|lists| Totals::OfRuns(chained(lists)))
    }

    /// The list of what `reduce` gives for each run.
    fn of_runs(
        &mut self,
        stretch: &Stretch,
        least: i64,
        call: &Call,
        reduce: Reduction<'_, 't>,
    ) -> Flow<Rc<View>> {
        let span = call.span();
        let size = self.graph.run_size(stretch.len, least);
        let runs = self.steps(stretch.len, size);
        let is_pure = self.extent(&stretch.items, false).is_some();
        self.fill_list(ListKind::Vec, runs, span, &mut |this, run| {
            this.builtins.parallel_loops.insert(this.scope());
            let first = this.graph.integer(IntOp::Mul, run, size);
            let left = this.graph.integer(IntOp::Sub, stretch.len, first);
            let count = this.graph.int_min(left, size);
            let items = stretch.items.clone();
            let item = Value::builtin(Value::Iter(items.clone()), is_pure, move |this, args| {
                let offset = this.size(&args[0], span)?;
                let index = this.graph.integer(IntOp::Add, first, offset);
                this.nth(&items, index, span)
            });
            let own = stretch.on(this.by_index(count, item, call));
            reduce(this, &own).and_then(|total| require_known_types(&total, span).map(|()| total))
        })
    }

    /// What `collect` gives for all of `iter`: a list, or a tuple of lists.
    pub(super) fn gathered(
        &mut self,
        iter: &Rc<Iter>,
        call: &Call,
        collect: Reduction<'_, 't>,
    ) -> Flow<Value> {
        let Some((stretches, least)) = self.cut(iter, call.site) else {
            return self.whole(iter, call.site, &mut |this, iter| {
                let lists = collect(this, iter)?;
                // Inner `Vec`s lie in one pool, which only one thread can fill.
                let has_pool =
                    |part: &Value| matches!(part, Value::Memory(view) if view.element.is_jagged());
                if iter.is_spread() && this.may_use_threads() && lists.any_part(&has_pool) {
                    this.builtins.least_run = Some(1);
                }
                Ok(lists)
            });
        };
        let of_stretch = |stretch: &Stretch| self.of_runs(stretch, least, call, collect);
        let all = stretches.iter().map(of_stretch).collect::<Flow<Vec<_>>>();
        let lists = all.and_then(|all| self.concatenated(&all, call));
        self.or_uncut(call.site, lists)
    }

    fn concatenated(&mut self, all: &[Rc<View>], call: &Call) -> Flow<Value> {
        let span = call.span();
        let is_list = |shape: &Rc<Shape>| matches!(**shape, Shape::Vec(_));
        let count = match &*all[0].element {
            Shape::Vec(_) => 1,
            Shape::Parts(Kind::Tuple, parts) if parts.len() == 2 && parts.iter().all(is_list) => 2,
            _ => return Err(Stop::error(span, UNSTORABLE)),
        };
        let lists: Vec<Var> =
            (0..count).map(|_| self.new_var(Value::list(ListKind::Vec, Vec::new()))).collect();
        for runs in all {
            for buffer in runs.at.pool().into_iter().flat_map(|pool| [pool.floats, pool.ints]) {
                self.graph.buffer_mut(buffer).follows_iterations = true;
            }
            self.run_time_loop(runs.len, span, &mut |this, run| {
                this.builtins.gathering_loops.insert(this.scope());
                let place = this.element_at(runs, run);
                let pieces = match this.peek(&place) {
                    Value::Compound(_, parts) => parts.to_vec(),
                    only => vec![only],
                };
                lists.iter().zip(&pieces).try_for_each(|(list, piece)| {
                    this.extend(&Place::Var(list.clone()), piece, call)
                })
            })?;
        }
        Ok(match &lists[..] {
            [only] => self.value(only),
            _ => Value::tuple(lists.iter().map(|list| self.value(list)).collect()),
        })
    }
}

/// Whether `next` is `current`, an integer of `looped`, plus what does not change in `outermost`.
/// `opt::induction` then computes it from the counter.
fn advances_evenly(
    graph: &mut Graph,
    looped: &Loop,
    [current, next]: [NodeId; 2],
    outermost: LoopId,
) -> bool {
    if let Some(Affine { start, step }) = graph.affine(next, current) {
        return graph.as_int(step) == Some(1) && !graph.changes_in(start, outermost);
    }
    let result = graph.split_offset(next).0;
    looped.body.iter().any(|stmt| {
        let Stmt::Loop(inner @ Loop { stop: None, .. }) = stmt else { return false };
        inner.carried.iter().filter(|own| own.result == result).any(|own| {
            !graph.changes_in(inner.trips, outermost)
                && advances_evenly(graph, inner, [own.current, own.next], outermost)
                && advances_evenly(graph, looped, [current, own.initial], outermost)
        })
    })
}
