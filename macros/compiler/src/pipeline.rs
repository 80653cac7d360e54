//! The stages, in order: [`trace`] gives a model, once, and [`Pipeline::compile`] makes each
//! function from it.

use crate::ad::{self, Program};
use crate::emit::{self, Body};
use crate::graph::has_parallel_loops;
use crate::graph::verify::verify;
use crate::graph::{Graph, LoopId, Needs};
use crate::opt::specialise::specialise;
use crate::opt::{self, prune};
use crate::refusal::Result;
use crate::roll::model::{RolledModel, roll_model};
use crate::schedule::{self, Schedule};
use crate::stopwatch::timed;
use crate::syntax::options::{DerivativeKind, Purpose, Scheduling};
use crate::syntax::tree::Site;
use crate::threads;
use crate::trace::{self, Model, Request};
use crate::vectorise::{self, Refusals};
use indexmap::IndexSet;

pub struct Settings {
    pub ad: ad::Settings,
    pub emit: emit::Settings,
    /// Whether speed is worth a second form of each loop.
    pub has_lanes: bool,
    pub scheduling: Scheduling,
}

pub enum Goal {
    DerivativeKind(DerivativeKind),
    /// A program that has been made from the model already, such as its value.
    Program(Box<Program>),
}

/// Is shown the name of each stage, and what it has left.
pub type Observer<'a> = &'a dyn Fn(&'static str, Snapshot);

#[derive(Clone, Copy)]
pub enum Snapshot<'a> {
    Program(&'a Program),
    Schedule(&'a Graph, &'a Schedule),
}

impl Snapshot<'_> {
    pub fn text(self) -> String {
        match self {
            Self::Program(program) => program.graph.text(&program.block),
            Self::Schedule(graph, schedule) => schedule.text(graph),
        }
    }
}

pub struct Pipeline<'a> {
    traced: &'a Model,
    settings: Settings,
    observer: Option<Observer<'a>>,
    /// Derivatives with the same needs share the stages before `differentiate`.
    prepared: Vec<(Needs, RolledModel)>,
}

/// One function, with what each stage has decided about it.
pub struct Compiled {
    /// Its statements have gone into the schedule.
    pub program: Program,
    pub vectorised_loops: IndexSet<LoopId>,
    pub refusals: Refusals,
    pub threads: threads::Decisions,
    pub schedule: Schedule,
    pub body: Body,
}

impl<'a> Pipeline<'a> {
    pub fn new(traced: &'a Model, settings: Settings, observer: Option<Observer<'a>>) -> Self {
        Self { traced, settings, observer, prepared: Vec::new() }
    }

    pub fn compile(&mut self, goal: Goal) -> Result<Compiled> {
        let Settings { ad, ref emit, has_lanes, scheduling } = self.settings;
        let is_derivative = matches!(goal, Goal::DerivativeKind(_));
        let program = match goal {
            Goal::Program(program) => *program,
            Goal::DerivativeKind(kind) => {
                let needs = self.needs_of(kind);
                if self.prepared_for(needs).is_none() {
                    let mut model = self.smoothed(needs)?;
                    self.pass("simplify", &mut model, |model| opt::simplify(model, ad.exact));
                    let steps = self.pass("roll", &mut model, |model| roll_model(model, ad.rolls));
                    self.pass("skip zeros", &mut model, |model| opt::skip_zeros(model, ad.exact));
                    self.prepared.push((needs, RolledModel { model, steps }));
                }
                let rolled = self.prepared_for(needs).expect("it has just been prepared");
                timed("differentiate", || ad::derivative(rolled, kind, ad))
            }
        };
        Ok(self.best_form(program, &|mut program| {
            self.show("differentiate", Snapshot::Program(&program));
            self.transform("prune", &mut program, prune_and_size);
            let mut threads = threads::Decisions::default();
            if has_parallel_loops(&program.block) {
                self.transform("threads", &mut program, |Program { graph, block, .. }| {
                    threads = threads::spread(graph, block, emit.rayon.is_some());
                });
            }
            if has_lanes && !emit.exact {
                self.transform("reshape", &mut program, |program| {
                    reshape(program, ad.batches);
                    if is_derivative {
                        vectorise::drop_guards(&mut program.graph, &mut program.block);
                    }
                });
            }
            let graph = &mut program.graph;
            let block = std::mem::take(&mut program.block);
            let batched = vectorise::batched_loops(&block);
            let find_lanes = || vectorise::vectorise(graph, &block, emit.exact);
            let (wide_loops, refusals) =
                if has_lanes { timed("vectorise", find_lanes) } else { Default::default() };
            let vectorised_loops = wide_loops.keys().copied().chain(batched).collect();
            let schedule =
                timed("schedule", || schedule::schedule(graph, block, wide_loops, scheduling));
            self.show("schedule", Snapshot::Schedule(graph, &schedule));
            let body = timed("emit", || emit::body(graph, &schedule, emit));
            Compiled { program, vectorised_loops, refusals, threads, schedule, body }
        }))
    }

    fn needs_of(&self, kind: DerivativeKind) -> Needs {
        let has_helpers = !self.traced.graph.names.callees.is_empty();
        let is_matrix =
            matches!(kind, DerivativeKind::Jacobian { .. } | DerivativeKind::Hessian { .. });
        let products = !is_matrix && self.traced.asks(Needs::PRODUCTS);
        Needs {
            second_order: kind.is_second_order(),
            sparsity: kind.is_sparse() && has_helpers,
            products,
            adjoints: products && kind != DerivativeKind::Jvp,
        }
    }

    /// `smooth` can work only with the partials of a rule, so a model that it changes keeps those.
    fn smoothed(&self, needs: Needs) -> Result<Model> {
        let mut model = self.traced.clone();
        let with_partials = Needs { products: false, adjoints: false, ..needs };
        self.pass("specialise", &mut model, |model| specialise(model, with_partials));
        let has_changed = self.pass("smooth", &mut model, |model| {
            ad::smooth(model, 1 + usize::from(needs.second_order))
        })?;
        Ok(if needs.products && !has_changed { specialised(self.traced, needs) } else { model })
    }

    fn prepared_for(&self, needs: Needs) -> Option<&RolledModel> {
        self.prepared.iter().find(|known| known.0 == needs).map(|known| &known.1)
    }

    /// A program may have a second form, which is faster only if a certain loop of it runs on
    /// lanes.
    fn best_form(&self, mut program: Program, finish: &dyn Fn(Program) -> Compiled) -> Compiled {
        let second_form = program.for_lanes.take().filter(|_| self.settings.has_lanes);
        let portable = finish(program);
        let Some((other, id)) = second_form else { return portable };
        let other = finish(*other);
        if !other.vectorised_loops.contains(&id) {
            return portable;
        }
        Compiled { body: emit::either(other.body, portable.body), ..other }
    }

    fn pass<T>(
        &self,
        stage: &'static str,
        model: &mut Model,
        work: impl FnOnce(&mut Model) -> T,
    ) -> T {
        let result = timed(stage, || work(model));
        // The unknowns of a root have no definition until `smooth` has taken them out.
        if self.observer.is_some() && model.hints.roots.is_empty() {
            self.show(stage, Snapshot::Program(&Program::of_model(model.clone())));
        }
        result
    }

    fn transform(
        &self,
        stage: &'static str,
        program: &mut Program,
        work: impl FnOnce(&mut Program),
    ) {
        timed(stage, || work(program));
        self.show(stage, Snapshot::Program(program));
    }

    fn show(&self, stage: &'static str, snapshot: Snapshot) {
        if let Some(observer) = self.observer {
            observer(stage, snapshot);
        }
    }
}

fn prune_and_size(Program { graph, block, .. }: &mut Program) {
    prune(graph, block);
    schedule::fix_lengths(graph, block);
}

fn reshape(Program { graph, block, .. }: &mut Program, batches: bool) {
    if vectorise::reshape(graph, block, batches) {
        prune(graph, block);
    }
}

/// An observer for tests.
///
/// # Panics
///
/// If `stage` has broken an invariant of the graph.
pub fn check(stage: &'static str, snapshot: Snapshot) {
    if let Snapshot::Program(program) = snapshot
        && let Err(fault) = verify(&program.graph, &program.block)
    {
        panic!("after `{stage}`, {fault}:\n{}", snapshot.text());
    }
}

/// The model, unless its roundings to `f32` hide something that its derivatives need.
pub fn trace(request: &Request) -> Result<Model> {
    let model = trace_with_iterations(request)?;
    if model.two_floats.is_some() {
        let options = request.options;
        let second_order = options.purpose != Purpose::Model
            || options.derivatives.iter().any(|asked| asked.0.is_second_order());
        let plain = specialised(&model, Needs { second_order, ..Needs::default() });
        ad::require_plain_roundings(
            &plain,
            1 + usize::from(second_order),
            request.function.ident.span(),
        )?;
    }
    Ok(model)
}

/// The model, in which the short loops that converge or search have stayed loops.
///
/// Only a loop shows that it does, so a model with a short loop that might is traced again, without
/// unrolling that.
fn trace_with_iterations(request: &Request) -> Result<Model> {
    let run = |kept: Option<(&[Site], bool)>| {
        timed("trace", || trace::trace(&Request { kept, ..*request }))
    };
    let nested = |model: Model| timed("nest", || ad::nest(model));
    let model = run(None)?;
    let suspects = &model.hints.suspects;
    let keeping = |sites: &[Site]| run(Some((sites, model.hints.has_run_time_loops)));
    let is_settled =
        suspects.is_empty() || model.hints.differentiates_steps && model.hints.sweeps.is_empty();
    let Some(Ok(trial)) = (!is_settled).then(|| keeping(suspects)) else {
        return Ok(nested(model)?.0);
    };
    let (trial, inner) = nested(trial)?;
    let plain = specialised(&trial, Needs::default());
    let twin = ad::unrounded(&plain);
    let outer: Vec<Site> = twin.into_iter().chain([plain]).flat_map(ad::iterations).collect();
    let sites: Vec<Site> = suspects
        .iter()
        .copied()
        .filter(|site| inner.contains(site) || outer.contains(site))
        .collect();
    match sites.len() {
        0 => Ok(nested(model)?.0),
        count if count == suspects.len() => Ok(trial),
        _ => Ok(nested(keeping(&sites)?)?.0),
    }
}

/// A traced model as a program with these `needs` sees it.
pub fn specialised(traced: &Model, needs: Needs) -> Model {
    let mut model = traced.clone();
    timed("specialise", || specialise(&mut model, needs));
    model
}
