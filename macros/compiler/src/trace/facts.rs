//! What earlier attempts at a trace have learnt.

use super::algebra::{Learnt, is_library_site};
use super::{Stop, Tracer};
use crate::syntax::tree::{Field, LocalId, Site, Type, TypeKind};
use crate::trace::passive::opaque::{Opaque, Origin};
use crate::trace::values::value::{Place, Slot, Value};
use indexmap::{IndexMap, IndexSet};
use proc_macro2::{Span, TokenStream};
use smallvec::SmallVec;
use std::rc::Rc;

/// Field names that lead from a variable to a part of it.
pub type FieldPath = SmallVec<[Rc<str>; 2]>;

#[derive(Default)]
pub struct Facts {
    /// Whether the model has derivatives in loops or in memory, so that unrolling it further gains
    /// nothing.
    pub has_run_time_loops: bool,
    pub run_time_loops: IndexSet<Site>,
    /// Whether the passive calls that give the crate's structs are traced, since the trace fails without.
    pub inlines_passive_calls: bool,
    /// Why the expansion of a macro could not be traced.
    pub unexpanded: IndexMap<Site, crate::refusal::Refusal>,
    /// Passive calls that are left to rustc, because they could not be traced.
    pub opaque_calls: IndexSet<Site>,
    /// Calls of float methods whose passive receiver must be read before the arguments run.
    pub early_receivers: IndexSet<Site>,
    /// Passive variables that are left to rustc.
    pub opaques: IndexSet<LocalId>,
    /// Variables with floats that a call may change, and the name of what it calls.
    pub lent: IndexSet<(LocalId, String)>,
    /// Those of them that were left to rustc, and must be traced after all.
    pub taken_back: IndexSet<LocalId>,
    /// The names of what must be called as a helper, although its arguments are passive.
    pub helpers: IndexSet<String>,
    /// Lists whose passive items are floats.
    pub numeric: IndexSet<LocalId>,
    /// The types of variables and fields that start passive and are given a differentiated value.
    pub shapes: Vec<(LocalId, Vec<Field>, Type)>,
    /// Passive places that passive code may change.
    pub touched: IndexSet<(LocalId, FieldPath)>,
    /// `&mut Vec` parameters that change their length or are replaced.
    pub resized: IndexSet<LocalId>,
    /// The types of the results of helpers elsewhere, where they are not floats.
    pub results: IndexMap<Site, Type>,
    /// The types of the arrays that `from_fn` and `try_into` make.
    pub lengths: IndexMap<Site, Type>,
    /// The functions that end by calling themselves, and which of their arguments change.
    pub looped: IndexMap<crate::types::Instance, Vec<bool>>,
    /// Whether deques, maps, lists of `&mut` and all of rayon's iterators are traced from the start, since the trace fails without.
    pub traces_more: bool,
    /// Lists that lie in memory from the start, since a list of references points into them.
    pub in_memory: IndexSet<LocalId>,
    /// Iterators that are gone on with after a part of them has been used.
    pub stepped: IndexSet<LocalId>,
    /// How the calls that end rayon's iterators are traced, where that has been settled.
    pub cuts: IndexMap<Site, super::builtins::runs::Cut>,
    pub algebra: Learnt,
}

impl Facts {
    /// For a trace that starts afresh, but traces as much as this one.
    pub fn afresh(&mut self) -> Self {
        Self {
            inlines_passive_calls: self.inlines_passive_calls,
            traces_more: self.traces_more,
            in_memory: std::mem::take(&mut self.in_memory),
            stepped: std::mem::take(&mut self.stepped),
            ..Self::default()
        }
    }
}

impl Tracer<'_> {
    /// After a failure: whether what was done the cheap way could be traced in full. It is from now on.
    pub(super) fn has_more_to_trace(&mut self) -> bool {
        let facts = &mut self.facts;
        let before = (facts.traces_more, facts.in_memory.len(), facts.stepped.len());
        facts.traces_more |= self.builtins.has_left_something;
        facts.in_memory.extend(&self.builtins.lent_lists);
        facts.stepped.extend(&self.builtins.spent);
        let is_more = before != (facts.traces_more, facts.in_memory.len(), facts.stepped.len());
        if is_more {
            *facts = facts.afresh();
        }
        is_more
    }

    /// `stop`, unless leaving the passive variable in `slot` to rustc may avoid it.
    pub(super) fn or_as_opaque(&mut self, slot: Slot, stop: Stop) -> Stop {
        let local = self.slots[slot].local.filter(|_| !self.is_active(&self.slots[slot].value));
        self.or_local_as_opaque(local, stop)
    }

    pub(super) fn or_local_as_opaque(&mut self, local: Option<LocalId>, stop: Stop) -> Stop {
        let is_parameter = |local: &LocalId| {
            self.request.function.params.iter().any(|param| param.pattern.locals.contains(local))
        };
        let local = local
            .filter(|&local| {
                !self.items.local(local).is_library && !self.facts.taken_back.contains(&local)
            })
            .filter(|local| !self.facts.numeric.contains(local) || !is_parameter(local));
        match (local, &stop) {
            (Some(local), Stop::Error(_))
                if !self.has_shape(local) && self.facts.opaques.insert(local) =>
            {
                Stop::Restart
            }
            _ => stop,
        }
    }

    fn has_shape(&self, local: LocalId) -> bool {
        self.facts.shapes.iter().any(|(known, fields, _)| *known == local && fields.is_empty())
    }

    /// `stop`, unless leaving the passive call at `site` to rustc may avoid it.
    pub(super) fn or_opaque(&mut self, site: Site, stop: Stop) -> Stop {
        // Any of the calls under way may be the costly one, so this goes on to the outer ones.
        if matches!(stop, Stop::Overrun(_)) && !is_library_site(site) {
            self.is_stale |= self.facts.opaque_calls.insert(site);
        }
        let may_help = matches!(stop, Stop::Error(_)) && !is_library_site(site);
        if may_help && self.facts.opaque_calls.insert(site) { Stop::Restart } else { stop }
    }

    /// Learns that the passive place `opaque` takes values like `model`, `indices` levels of lists
    /// down.
    pub(super) fn learn_shape(
        &mut self,
        opaque: &Opaque,
        indices: usize,
        model: &Value,
        span: Span,
    ) -> Stop {
        self.type_of(model).map_or(Stop::error(span, HIDDEN_STORE), |ty| {
            self.learn_type(opaque, indices, ty, span)
        })
    }

    pub(super) fn learn_type(
        &mut self,
        opaque: &Opaque,
        indices: usize,
        mut ty: Type,
        span: Span,
    ) -> Stop {
        let refusal = Stop::error(span, HIDDEN_STORE);
        let Origin::Place { local, fields, indices: depth, whole } = &opaque.origin else {
            return refusal;
        };
        for _ in 0..indices + depth {
            ty = Type::new(TypeKind::Vec(ty), TokenStream::new());
        }
        let ty = whole
            .clone()
            .filter(|whole| self.is_numeric(whole.referent()))
            .map_or(ty, |whole| whole.referent().clone());
        // Its constructor may then be traced, which keeps its zeros.
        if ty.algebra().is_some() && !std::mem::replace(&mut self.facts.algebra.is_used, true) {
            return Stop::Restart;
        }
        let same = |known: &[Field]| {
            known.iter().map(|field| &field.name).eq(fields.iter().map(|field| &field.name))
        };
        if self.facts.shapes.iter().any(|(known, path, _)| known == local && same(path)) {
            return refusal;
        }
        if fields.is_empty() && self.facts.opaques.swap_remove(local) {
            self.facts.numeric.insert(*local);
        }
        self.facts.shapes.push((*local, fields.clone(), ty));
        Stop::Restart
    }

    /// Learns that `from_fn` at `sites` makes arrays of type `ty`.
    pub(super) fn measure(&mut self, sites: &[Site], ty: Option<Type>, span: Span) -> Stop {
        let Some(ty) =
            ty.filter(|_| sites.iter().any(|site| !self.facts.lengths.contains_key(site)))
        else {
            return Stop::error(span, UNMEASURED);
        };
        self.facts.lengths.extend(sites.iter().map(|&site| (site, ty.clone())));
        Stop::Restart
    }

    pub(super) fn measure_like(&mut self, sites: &[Site], model: &Value, span: Span) -> Stop {
        let ty = self.type_of(model).filter(|ty| matches!(*ty.kind, TypeKind::Array(..)));
        self.measure(sites, ty, span)
    }

    /// Whether `value` is a number or a list, and no guess could be to blame for that.
    fn has_certain_type(&self, value: &Value) -> bool {
        (value.is_scalar() || value.is_sequence())
            && !self.guesses.has_results()
            && !self.guesses.has_inputs()
            && self.facts.shapes.is_empty()
    }

    /// The error for a use that the value at `place` does not allow. An input of hidden type is
    /// tried as a list first.
    pub(super) fn misshapen(&mut self, place: &Place, span: Span, message: &str) -> Stop {
        match self.peek(place) {
            Value::Unmeasured(_) => Stop::error(span, UNMEASURED),
            value => self
                .retry_as_list(&value)
                .or_else(|| self.retry_as_grid(&value, None))
                .unwrap_or_else(|| {
                    Stop::error_unless(self.has_certain_type(&value), span, message)
                }),
        }
    }
}

pub const STORED: &str = "a differentiated value is stored where the model cannot follow it";
const HIDDEN_STORE: &str = "a differentiated value is stored where the model cannot follow it; \
    store it in a `let mut` variable, a `&mut` parameter or a field of one";
pub const UNMEASURED: &str =
    "a model cannot tell the length of this array; give it a type, as in `let a: [f64; 3] = ..`";
