//! Calls that stay calls: recursion whose depth only the run tells, and large helpers that are called
//! from many places. The function is traced once on its own, and called like a helper elsewhere.

mod arguments;
mod policy;
mod tail_calls;

use super::helpers::callee::Callee;
use super::values::value::Value;
use super::{Flow, Tracer};
use crate::graph::Precision;
use crate::refusal::Refusal;
use crate::syntax::options::PlacePath;
use crate::syntax::tree::{Function, Site, TypeKind};
use crate::types::{Instance, is_complete};
use arguments::{Leaves, Skeleton};
use indexmap::{IndexMap, IndexSet};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use std::cell::RefCell;
use std::rc::Rc;

pub use policy::State;

/// A function is traced for at most this many kinds of arguments.
const MOST_FORMS: usize = 32;

/// The outlined functions of one model, and what its traces have learnt about them.
pub struct Outlines {
    /// The start of their names.
    prefix: Ident,
    /// The model's generic parameters, each with a comma.
    generics: TokenStream,
    /// What their calls may add to a trace before a helper is outlined, as a multiple of the usual.
    patience: Option<usize>,
    all: RefCell<IndexMap<(Instance, String), Rc<Outline>>>,
    /// Those that are never inlined, and those that must be.
    chosen: RefCell<IndexSet<Instance>>,
    refused: RefCell<IndexMap<Instance, Refusal>>,
}

/// A function for one kind of arguments.
pub struct Outline {
    pub name: Ident,
    /// Its parameters are the parts of the arguments that only the run knows.
    pub function: Function,
    pub arguments: Vec<Ident>,
    pub wrt: Vec<PlacePath>,
    pub outputs: Vec<PlacePath>,
    pub(super) float: (Precision, TokenStream),
    instance: Instance,
    skeletons: Vec<Skeleton>,
    span: Span,
}

impl Outlines {
    pub fn new(prefix: Ident, generics: TokenStream, patience: Option<usize>) -> Self {
        Self {
            prefix,
            generics,
            patience,
            all: RefCell::default(),
            chosen: RefCell::default(),
            refused: RefCell::default(),
        }
    }

    pub fn named(&self, name: &Ident) -> Option<Rc<Outline>> {
        self.all.borrow().values().find(|outline| outline.name == *name).cloned()
    }

    /// Has later traces inline the function, and say `why` if they cannot.
    pub fn refuse(&self, outline: &Outline, why: Refusal) {
        self.refused.borrow_mut().insert(outline.instance.clone(), why);
    }
}

impl Tracer<'_> {
    /// The call of `instance` as that of its outlined function. The inner error says why there is none.
    fn outlined_call(
        &mut self,
        instance: &Instance,
        args: &[Value],
        site: Site,
        span: Span,
    ) -> Flow<Result<Value, Refusal>> {
        let function = self.function(instance, span)?;
        let name = function.ident.to_string();
        let refusal = |why: &str| {
            Ok(Err(Refusal::new(
                span,
                format!(
                    "`{name}` calls itself more often than a model can unroll, and {why}; write it as a loop"
                ),
            )))
        };
        let Some(outlines) = self.request.outlines else {
            return refusal("its derivative has no place beside this function");
        };
        if let Some(why) = outlines.refused.borrow().get(instance) {
            return Ok(Err(why.clone()));
        }
        let output = &function.output;
        if self.has_singles(output)
            || function.params.iter().any(|param| self.has_singles(&param.ty))
            || args.iter().any(|arg| self.holds_singles(arg))
        {
            return refusal("it has `f32` in a model of two float types");
        }
        if !self.can_be_written(output) || !self.can_come_back(output) {
            return refusal("its result is a reference or of a private type");
        }
        let mut leaves = Leaves::default();
        let mut skeletons: Vec<Skeleton> = Vec::new();
        for (param, arg) in function.params.iter().zip(args) {
            let arg = self.conform(arg.clone(), &param.ty, span)?;
            match self.skeleton(&arg, Some(&param.ty), false, &mut leaves, span)? {
                Some(skeleton) => skeletons.push(skeleton),
                None => {
                    return refusal(&format!(
                        "`{}` is an iterator, a closure that changes variables, or of a private type",
                        param.pattern.tokens
                    ));
                }
            }
        }
        let key = (instance.clone(), std::mem::take(&mut leaves.key));
        let leaves = self.packed(leaves);
        if matches!(*output.kind, TypeKind::Adt(_, Some(_)))
            && leaves.iter().any(|leaf| leaf.is_written)
        {
            return refusal("it may fail after it has written floats");
        }
        let mut all = outlines.all.borrow_mut();
        if !all.contains_key(&key)
            && all.keys().filter(|known| known.0 == *instance).count() >= MOST_FORMS
        {
            return refusal("its arguments take ever new forms");
        }
        let number = all.len();
        let outline = all
            .entry(key)
            .or_insert_with(|| {
                let arguments: Vec<Ident> =
                    (0..leaves.len()).map(|at| format_ident!("__leaf{at}")).collect();
                let named = || arguments.iter().zip(&leaves);
                let places = |is_wanted: fn(&arguments::Leaf) -> bool| {
                    named()
                        .filter(|(_, leaf)| is_wanted(leaf))
                        .map(|(root, _)| PlacePath { root: root.clone(), fields: Vec::new() })
                        .collect()
                };
                let params =
                    named().map(|(name, leaf)| (name.clone(), leaf.ty.clone(), leaf.is_written));
                Rc::new(Outline {
                    name: format_ident!("{}{number}", outlines.prefix),
                    function: self.items.bodiless(
                        self.request.function,
                        Ident::new(&name.replace("r#", "_"), span),
                        params,
                        output.clone(),
                    ),
                    wrt: places(|leaf| leaf.is_active),
                    outputs: places(|leaf| leaf.is_written),
                    arguments,
                    float: (self.graph.precision, self.float.clone()),
                    instance: instance.clone(),
                    skeletons,
                    span,
                })
            })
            .clone();
        drop(all);
        let hidden = &outline.name;
        let generics = &outlines.generics;
        let second = Ident::new(self.wants_second(), Span::call_site());
        let path = quote!(Self::#hidden::<#generics #second, _>);
        self.findings.outlines.insert(hidden.clone());
        let args: Vec<Value> = leaves.into_iter().map(|leaf| leaf.value).collect();
        self.call_helper(Callee::Hidden { name: &name, path: &path, output }, &args, site, span)
            .map(Ok)
    }

    /// Whether a signature beside the model can have this type.
    fn can_be_written(&self, ty: &crate::syntax::tree::Type) -> bool {
        let krate = &self.items.types.krate;
        let is_in_block = |part: &crate::types::Ty| {
            self.items.types.own_adt(part).is_some_and(|item| {
                krate.module_of(krate.item(item).scope) != krate.item(item).scope
                    && !krate
                        .lexical_scopes(krate.item(self.items.model).scope)
                        .any(|scope| scope == krate.item(item).scope)
            })
        };
        !ty.tokens.is_empty() && is_complete(&ty.tokens) && !ty.ty.any(&is_in_block)
    }

    fn can_come_back(&self, ty: &crate::syntax::tree::Type) -> bool {
        !matches!(*ty.kind, TypeKind::Ref { .. })
            && self.require_reachable_floats(ty, true, self.span).is_ok()
    }

    /// The body of an outlined function, whose parameters have been bound.
    pub(super) fn outlined_body(&mut self, outline: &Outline) -> Flow<Value> {
        let mut leaves: Vec<Value> = Vec::new();
        for param in &outline.function.params {
            let slot = self.slot_of(param.pattern.locals[0], outline.span)?;
            leaves.push(self.slots[slot].value.clone());
        }
        let args: Vec<Value> = outline
            .skeletons
            .iter()
            .map(|skeleton| self.rebuilt(skeleton, &leaves, outline.span))
            .collect::<Flow<_>>()?;
        self.activate(&outline.instance, args, 0, outline.span)
    }
}
