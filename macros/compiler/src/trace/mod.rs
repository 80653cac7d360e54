//! A partial evaluator that turns a function's body into a [`Model`].
//!
//! Some decisions can only be made from what comes later: that a loop is too long to unroll, that
//! a passive variable will be given a differentiated value. Each is recorded as a fact, and the
//! trace starts again.

mod algebra;
mod arithmetic;
mod bindings;
mod buffers;
mod callee;
mod calls;
mod carried;
mod coercions;
mod conform;
mod consumers;
mod control;
mod counts;
mod dispatch;
mod drive;
mod eager;
mod effects;
mod enums;
mod equalities;
mod expr;
mod facts;
mod fallible;
mod growth;
mod guesses;
mod helpers;
mod indexing;
mod inferred;
mod inputs;
mod integers;
mod iterators;
mod libm;
mod library;
mod limits;
mod loops;
mod memory;
mod merge;
mod methods;
mod model;
mod naming;
mod opaque;
mod outcomes;
mod outputs;
mod passive;
mod patterns;
mod place;
mod queries;
mod render;
mod render_memory;
mod reorder;
mod roots;
mod routes;
mod scalars;
mod scopes;
mod sequences;
mod state;
mod try_into;
mod types;
mod value;
mod variables;
mod verbatim;

use crate::graph::{Dependence, Graph, LoopId, Needs, NodeId, Precision, Ty};
use crate::invocation::Build;
use crate::refusal::Refusal;
use crate::syntax::Items;
use crate::syntax::options::{Options, PlacePath};
use crate::syntax::tree::{Function, LocalId, Site, Type};
use algebra::Library;
pub use callee::jet_name;
use facts::Facts;
pub use helpers::{PERTURBED, STOP_GRADIENT};
use indexmap::{IndexMap, IndexSet};
use limits::Usage;
pub(crate) use loops::ENDLESS;
pub use model::{Hints, Input, Model, Output, Root, UserLoop};
use proc_macro2::{Span, TokenStream};
use value::{Slot, Value};

/// Ends the errors that only a type error in the function should lead to.
const MISTYPED: &str = "; if the types are right, write them out with `let`";

/// What to trace.
pub struct Request<'t> {
    pub items: &'t Items,
    pub function: &'t Function,
    pub options: &'t Options,
    /// The types that `types(..)` gives to places.
    pub claims: &'t [(PlacePath, Type)],
    /// How generated code names each parameter.
    pub arguments: &'t [proc_macro2::Ident],
    /// Whether loops of known length may be unrolled. Tests turn it off.
    pub unrolls: bool,
    pub build: Build,
    /// The loops that stay loops although they are short, and whether other loops do.
    pub kept: Option<(&'t [Site], bool)>,
}

pub fn trace(request: &Request) -> Result<Model, Refusal> {
    let (precision, float) = inputs::float_type(request)?;
    let mut facts = Facts::default();
    let mut library = Library::new(request.items);
    crate::stopwatch::timed("infer", || crate::infer::infer(request.items, request.function));
    let mut usage = Usage::new();
    let mut first_error: Option<Refusal> = None;
    loop {
        let mut tracer = Tracer::new(request, precision, float.clone(), facts, library, usage);
        match tracer.model() {
            Ok(mut model) => {
                [&mut model.prologue, &mut model.body, &mut model.epilogue]
                    .into_iter()
                    .for_each(|block| variables::note_variables(block));
                return Ok(model);
            }
            Err(Stop::Overrun(error)) if !tracer.is_stale || tracer.usage.is_exhausted() => {
                return Err(error);
            }
            Err(Stop::Error(_)) if matches!(tracer.require_conversions(), Err(Stop::Restart)) => {}
            // What rustc has built may have private fields, or may have to change.
            Err(Stop::Error(_))
                if !tracer.is_stale
                    && tracer.dispatch.has_left_records()
                    && !tracer.facts.inlines_passive_calls =>
            {
                tracer.facts = Facts { inlines_passive_calls: true, ..Facts::default() };
            }
            Err(Stop::Error(error)) if !tracer.is_stale => {
                let error = first_error.get_or_insert(error);
                let Some(choices) = tracer.next_choices() else { return Err(error.clone()) };
                tracer.facts = Facts {
                    inlines_passive_calls: tracer.facts.inlines_passive_calls,
                    ..Facts::default()
                };
                tracer.facts.algebra.choices = choices;
            }
            Err(Stop::Exit | Stop::Diverged) if !tracer.is_stale => {
                return Err(Refusal::new(
                    request.function.ident.span(),
                    "this function never gives a value to differentiate",
                ));
            }
            Err(_) => {}
        }
        (facts, library, usage) = (tracer.facts, tracer.library, tracer.usage.carried());
    }
}

type Flow<T> = Result<T, Stop>;

/// Why evaluation did not give a value.
#[derive(Debug)]
enum Stop {
    /// `return`, `break` or `continue` was taken.
    Exit,
    /// The code panicked, or left the model with an error.
    Diverged,
    /// A fact was learnt.
    Restart,
    Error(Refusal),
    /// The model is too large, so no other guess about it is worth a try.
    Overrun(Refusal),
}

impl Stop {
    fn error(span: Span, message: impl std::fmt::Display) -> Self {
        Stop::Error(Refusal::new(span, message))
    }

    fn refused(error: syn::Error) -> Self {
        Stop::Error(error.into())
    }

    /// The same, but if `is_mistyped`, rustc refuses the function as written and needs no second
    /// message from us.
    fn error_unless(is_mistyped: bool, span: Span, message: impl std::fmt::Display) -> Self {
        if is_mistyped {
            Stop::Error(Refusal::left_to_rustc(span, format!("{message}{MISTYPED}")))
        } else {
            Stop::error(span, message)
        }
    }
}

struct Tracer<'t> {
    request: &'t Request<'t>,
    items: &'t Items,
    facts: Facts,
    /// Whether a fact learnt since the start makes part of this trace wrong.
    is_stale: bool,
    graph: Graph,
    /// The float type as the user writes it.
    float: TokenStream,
    unrolls: bool,

    slots: Vec<state::Cell>,
    /// The slot of each local that is in scope.
    bound: Vec<Option<Slot>>,
    dispatch: dispatch::State,
    frames: Vec<state::Frame>,
    targets: Vec<control::Target>,
    /// The return types of the functions and closures being inlined.
    calls: Vec<Option<Type>>,
    mutables: std::rc::Rc<[inputs::Mutable]>,
    passive: opaque::PassiveState,
    /// Whether the expression at hand ends up in an error, which may hold the value of a
    /// differentiated number.
    allows_plain_values: bool,
    /// Whether it is the first argument of `root` or `stop_gradient`.
    is_detached: bool,
    takes_opaques_for_floats: bool,
    /// The statement being traced.
    span: Span,

    // Counters. A change between two points tells what has happened between them.
    exits: usize,
    residual_count: usize,
    /// Passive values that have been put where they may outlive their block.
    escapes: usize,
    repetitions: usize,
    usage: Usage,
    longest_unrolled: i64,
    integers: integers::Knowledge,
    may_fail: bool,
    has_calls: bool,
    has_folded_functions: bool,
    guesses: Vec<guesses::Guess>,
    changes: effects::Changes,
    /// The variables that the first side of a running `zip` changes.
    unsettled: Vec<Slot>,
    /// The calls whose result goes straight to a method that only iterators have.
    iterator_sites: IndexSet<Site>,
    /// The calls of `try_into` whose target is not known yet, and whether each is passive.
    unconverted: Vec<(Site, Span, bool)>,
    /// The variables that say what the derivative needs.
    flags: Vec<(Needs, NodeId)>,
    hints: Hints,
    /// By its tag: the floats that an `Ordering` compares.
    orderings: IndexMap<NodeId, [NodeId; 2]>,
    library: Library<'t>,
    algebra: algebra::State,
}

impl<'t> Tracer<'t> {
    fn new(
        request: &'t Request<'t>,
        precision: Precision,
        float: TokenStream,
        mut facts: Facts,
        library: Library<'t>,
        usage: Usage,
    ) -> Self {
        facts.has_run_time_loops |= request.kept.is_some_and(|kept| kept.1);
        Self {
            request,
            items: request.items,
            facts,
            is_stale: false,
            graph: Graph::new(precision),
            float,
            unrolls: request.unrolls,
            slots: Vec::new(),
            bound: vec![None; request.items.local_count()],
            dispatch: dispatch::State::default(),
            frames: vec![state::Frame::new(LoopId::TOP, 0)],
            targets: Vec::new(),
            calls: Vec::new(),
            mutables: Default::default(),
            passive: opaque::PassiveState::default(),
            allows_plain_values: false,
            is_detached: false,
            takes_opaques_for_floats: false,
            span: request.function.ident.span(),
            exits: 0,
            residual_count: 0,
            escapes: 0,
            repetitions: 0,
            usage,
            longest_unrolled: 0,
            integers: integers::Knowledge::default(),
            may_fail: false,
            has_calls: false,
            has_folded_functions: false,
            guesses: Vec::new(),
            changes: effects::Changes::default(),
            unsettled: Vec::new(),
            iterator_sites: IndexSet::new(),
            unconverted: Vec::new(),
            hints: Hints {
                differentiates_steps: request.options.differentiates_steps,
                ..Hints::default()
            },
            orderings: IndexMap::new(),
            flags: Vec::new(),
            library,
            algebra: algebra::State::default(),
        }
    }

    /// Whether the derivative has these `needs`. One trace serves all derivatives, so only a later
    /// stage knows.
    fn flag(&mut self, needs: Needs) -> NodeId {
        if let Some(known) = self.flags.iter().find(|known| known.0 == needs) {
            return known.1;
        }
        let flag = self.graph.var(Ty::Bool, LoopId::TOP, Dependence::Passive);
        self.flags.push((needs, flag));
        flag
    }

    /// What the budget for unrolling is measured in.
    fn work(&self) -> usize {
        self.graph.node_count() + 2 * self.repetitions
    }

    /// Counts one unrolled iteration or inlined call.
    fn spend(&mut self, span: Span) -> Flow<()> {
        self.repetitions += 1;
        self.step(span)
    }

    fn slot_of(&self, local: LocalId, span: Span) -> Flow<Slot> {
        let unknown = || {
            Stop::error(span, "a model cannot tell the value of this here; pass it as an argument")
        };
        let slot = self.bound.get(local).copied().flatten().ok_or_else(unknown)?;
        self.require_settled(slot, span).map(|()| slot)
    }
}
