//! rayon's loops that pass more than a sum from one item to the next. Each becomes a parallel loop
//! that passes nothing, and a cheap serial one.
//!
//! ```text
//! items.reduce(start, step)     =>  totals = for each run of items, on threads { its reduction }
//!                                   totals.reduce(start, step)
//!
//! items.filter(test).collect()  =>  for i, on threads { if test(items[i]) { spare[i] = items[i] } }
//!                                   collect those that have passed
//! ```

use super::iterators::{Adaptor, Iter, Maker, Source, adapted};
use super::methods::Call;
use crate::graph::{IntOp, IntTy, Loop, NodeId, is_float_sum};
use crate::syntax::tree::{ListKind, Site};
use crate::trace::memory::storage::{Shape, UNSTORABLE, View};
use crate::trace::values::value::Value;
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
    /// As one loop, since what it gives does not fit in a flat list.
    Never,
}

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
    /// Whether a step may drop an item, and whether one may make several of it.
    filters: bool,
    flattens: bool,
}

impl Stretch {
    /// Its steps on other items.
    fn on(&self, source: Source) -> Rc<Iter> {
        let ingredients = vec![Value::Iter(self.items.clone())];
        let start = Rc::new(Iter { source, site: self.items.site, ingredients, made_by: None });
        self.steps.iter().cloned().fold(start, adapted)
    }
}

fn chained(iters: Vec<Rc<Iter>>) -> Option<Rc<Iter>> {
    iters.into_iter().reduce(|first, second| {
        let ingredients = [&first, &second].map(|own| Value::Iter(own.clone())).into();
        let site = first.site;
        Rc::new(Iter { source: Source::Chain(first, second), site, ingredients, made_by: None })
    })
}

/// A list would take passive data of unknown type for a float, which it need not be.
fn require_known_types(item: &Value, span: Span) -> Flow<()> {
    match item.any_part(&|part| matches!(part, Value::Opaque(opaque) if opaque.ty.is_none())) {
        true => Err(Stop::error(span, UNSTORABLE)),
        false => Ok(()),
    }
}

/// Inner `Vec`s lie in one pool, which only one thread can fill.
fn require_flat(element: &Shape, span: Span) -> Flow<()> {
    if element.is_jagged() { Err(Stop::error(span, UNSTORABLE)) } else { Ok(()) }
}

impl<'t> Tracer<'t> {
    /// Whether a loop of rayon's that starts here would run on threads.
    fn may_use_threads(&self) -> bool {
        self.items.types.krate.rayon().is_some()
            && !self.frames.iter().any(|frame| self.builtins.parallel_loops.contains(&frame.scope))
    }

    /// Tells the reduction that `looped` belongs to whether it needs runs.
    pub(in crate::trace) fn note_parallel_loop(&mut self, looped: &Loop) {
        let graph = &self.graph;
        let is_plain = |position: usize| {
            let own = looped.carried[position];
            own.current == own.next || is_float_sum(graph, looped, position)
        };
        if self.may_use_threads() && !(0..looped.carried.len()).all(is_plain) {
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
            let only = Stretch { items, len, steps: Vec::new(), filters: false, flattens: false };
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
        let is_option =
            matches!(&iter.made_by, Some(Maker::Method(method)) if method.name == "filter_map");
        for stretch in &mut stretches {
            match step {
                Adaptor::Filter(_) => stretch.filters = true,
                Adaptor::Flatten if is_option => stretch.filters = true,
                Adaptor::Flatten => stretch.flattens = true,
                Adaptor::Map(_) | Adaptor::Cloned | Adaptor::Inspect(_) => {}
                Adaptor::Parallel { .. } => continue,
                _ => return None,
            }
            stretch.steps.push(step.clone());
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

    /// Applies `reduce` to all of `iter`, or to each run of it.
    pub(super) fn totals(
        &mut self,
        iter: &Rc<Iter>,
        call: &Call,
        reduce: &mut dyn FnMut(&mut Self, &Rc<Iter>) -> Flow<Value>,
    ) -> Flow<Totals> {
        let cut = self.facts.cuts.get(&call.site).copied();
        if let Some(Cut::Runs(least)) = cut
            && self.may_use_threads()
            && let Some(stretches) = self.stretches(iter)
        {
            let of_stretch = |stretch: &Stretch| self.totals_of_runs(stretch, least, call, reduce);
            let lists = stretches.iter().map(of_stretch).collect();
            if let Some(totals) = chained(self.or_uncut(call.site, lists)?) {
                return Ok(Totals::OfRuns(totals));
            }
        }
        let around = self.builtins.least_run.take();
        let whole = reduce(self, iter);
        if let (Some(least), None) = (std::mem::replace(&mut self.builtins.least_run, around), cut)
        {
            self.facts.cuts.insert(call.site, Cut::Runs(least));
            self.is_stale = true;
        }
        whole.map(Totals::Whole)
    }

    fn totals_of_runs(
        &mut self,
        stretch: &Stretch,
        least: i64,
        call: &Call,
        reduce: &mut dyn FnMut(&mut Self, &Rc<Iter>) -> Flow<Value>,
    ) -> Flow<Rc<Iter>> {
        let span = call.span();
        let size = self.graph.run_size(stretch.len, least);
        let runs = self.steps(stretch.len, size);
        let is_pure = self.extent(&stretch.items, false).is_some();
        let totals = self.fill_list(ListKind::Vec, runs, span, &mut |this, run| {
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
        })?;
        require_flat(&totals.element, span)?;
        self.iterator(&Value::Memory(totals), call.site, span)
    }

    /// The items of `iter`. If it filters, they are made on threads first, each at its position.
    pub(super) fn prefiltered(&mut self, iter: &Rc<Iter>, call: &Call) -> Flow<Rc<Iter>> {
        let may_cut =
            self.may_use_threads() && iter.is_spread() && !self.facts.cuts.contains_key(&call.site);
        let stretches = self.stretches(iter).filter(|_| may_cut).unwrap_or_default();
        let gains = |stretch: &Stretch| stretch.filters && !self.is_short(stretch.len, false);
        if !stretches.iter().any(gains) || stretches.iter().any(|stretch| stretch.flattens) {
            return Ok(iter.clone());
        }
        let lists =
            stretches.iter().map(|stretch| self.prefiltered_stretch(stretch, call)).collect();
        Ok(chained(self.or_uncut(call.site, lists)?).unwrap_or_else(|| iter.clone()))
    }

    fn prefiltered_stretch(&mut self, stretch: &Stretch, call: &Call) -> Flow<Rc<Iter>> {
        let (span, len) = (call.span(), stretch.len);
        let at = self.new_storage();
        let mut flags: Option<Rc<View>> = None;
        let element = self.allocated_before(&at, len, &mut |this| {
            let mut element: Option<Rc<Shape>> = None;
            flags = Some(this.fill_list(ListKind::Vec, len, span, &mut |this, index| {
                this.builtins.parallel_loops.insert(this.scope());
                let item =
                    this.nth(&stretch.items, index, span).and_then(|item| this.some(item))?;
                let [no, yes] = [false, true].map(|flag| Value::Bool(this.graph.bool(flag)));
                let has_passed = this.new_var(no);
                this.drive(&stretch.on(Source::AtMostOne(item)), span, &mut |this, item| {
                    require_known_types(&item, span)?;
                    let shape = this.item_shape(&item, span)?;
                    require_flat(&shape, span)?;
                    this.write(&has_passed, yes.clone());
                    let place = at.after(&mut this.graph, &shape, index);
                    this.store_element(&place, element.insert(shape), &item, span)
                })?;
                Ok(this.value(&has_passed))
            })?);
            Ok(element)
        })?;
        let flags = flags.ok_or_else(|| Stop::error(span, UNSTORABLE))?;
        let items = Rc::new(View { at, len, element, kind: ListKind::Vec, source: None });
        let [has_passed, item] = [flags, items].map(|list| {
            Value::builtin(Value::Memory(list.clone()), true, move |this, args| {
                let index = this.operand(args[0].clone());
                let index = this.size(&index, span)?;
                let place = this.element_at(&list, index);
                Ok(this.peek(&place))
            })
        });
        let (start, last) = (self.graph.int(0), Some(self.graph.offset(len, -1)));
        let source = Source::Count { start, last, ty: Some(IntTy::Usize), len };
        let positions =
            Rc::new(Iter { source, site: call.site, ingredients: Vec::new(), made_by: None });
        let passed =
            adapted(adapted(positions, Adaptor::Filter(has_passed)), Adaptor::Map(item.clone()));
        // Its ingredients say whether it has derivatives.
        Ok(Rc::new(Iter {
            source: Source::Adapted(passed, Adaptor::Same),
            site: call.site,
            ingredients: vec![item],
            made_by: None,
        }))
    }
}
