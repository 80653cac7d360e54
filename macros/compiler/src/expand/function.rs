//! One annotated function: its new body, and the functions that its options ask for.

use super::forms::{Made, lints};
use super::generator::{Context, Functions, Generator, Source, has_large_array};
use super::rustdoc::Interface;
use super::self_check::SelfCheck;
use super::signature::{Namespace, Parts, Signature};
use super::thresholds::{BODY_SIZE_RATIO, MAX_IMPLICIT_HELPER, MIN_LONG_BODY, MIN_REPLACED_NODES};
use super::{environment, inspect};
use crate::ad::{self, Program};
use crate::emit;
use crate::explain;
use crate::graph::glue::SECOND;
use crate::graph::{Needs, Precision, Stmt};
use crate::invocation;
use crate::pipeline::{self, Compiled, Goal, Pipeline, Settings};
use crate::refusal::{Refusal, Result};

use crate::stopwatch::timed;
use crate::syntax::options::{Claim, DerivativeKind, Math, Options, Purpose};
use crate::syntax::tree::Function;
use crate::syntax::{self, Given, Reading};
use crate::trace::Model;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use syn::ext::IdentExt;

#[derive(Default)]
pub struct Expansion {
    /// The function's new body, where that is better than its own.
    pub body: Option<TokenStream>,
    /// What the function gets before its own attributes.
    pub attributes: TokenStream,
    pub generated: TokenStream,
}

/// `lists` are the options of the function's attributes. Without any, it is a member of a marked
/// block.
pub fn expand_function(
    context: &Context,
    parts: &Parts,
    lists: Vec<TokenStream>,
    namespace: Namespace,
    errors: &mut Vec<Refusal>,
) -> Expansion {
    let mut expansion = Expansion::default();
    if !parts.exists(namespace) {
        return expansion;
    }
    let all: Vec<Options> = lists
        .iter()
        .filter_map(|list| keep(Options::read(list.clone()).map_err(Refusal::from), errors))
        .collect();
    let mut generators: Vec<Generator> = Vec::new();
    for options in
        all.iter().filter(|options| options.asks_for_functions() || options.wrt.is_some())
    {
        let mut generator = Generator::new(context, parts, namespace, options);
        if generators.iter().any(|earlier| earlier.name == generator.name) {
            errors.push(Refusal::new(
                generator.name.span(),
                "a second `#[model]` needs a name of its own, as in `name = other`",
            ));
            continue;
        }
        match keep(generator.run(generators.is_empty()), errors) {
            Some(body) => expansion.body = expansion.body.or(body),
            None => generator.declare_without_bodies(&errors[errors.len() - 1]),
        }
        generators.push(generator);
    }
    let plain = Options::plain();
    let bare = all.iter().find(|options| !options.asks_for_functions() && options.wrt.is_none());
    if bare.is_some()
        || lists.is_empty()
        || (errors.is_empty() && generators.iter().any(|generator| generator.is_small))
    {
        let options = bare.or(all.first()).unwrap_or(&plain);
        let position = generators
            .iter()
            .position(|generator| {
                generator.name == *options.name.as_ref().unwrap_or(&parts.sig.ident)
            })
            .unwrap_or(generators.len());
        generators.extend(
            (position == generators.len())
                .then(|| Generator::new(context, parts, namespace, options)),
        );
        // Inside a block a helper is checked where it is inlined, with the arguments that it really
        // gets.
        let purpose = if bare.is_some() { Purpose::Helper } else { Purpose::ImplicitHelper };
        let failure = generators[position].helper(options, purpose).err();
        if bare.is_some() && all.len() == 1 {
            expansion.body = generators[position].run(true).ok().flatten();
        }
        errors.extend(failure.filter(|_| bare.is_some() && context.is_lone_function));
    }
    if !lists.is_empty() {
        // A model that is used only through its derivatives is not dead code.
        expansion.attributes = quote!(#[allow(dead_code)]);
    }
    expansion.generated = generators.into_iter().map(Generator::finish).collect();
    expansion
}

impl<'a> Generator<'a> {
    pub fn new(
        context: &'a Context<'a>,
        parts: &'a Parts<'a>,
        namespace: Namespace<'a>,
        options: &'a Options,
    ) -> Self {
        let name = options.name.clone().unwrap_or_else(|| parts.sig.ident.clone());
        Self {
            context,
            parts,
            traced: parts.block,
            namespace,
            name,
            signature: Signature::new(parts.sig, namespace),
            options,
            functions: Functions::default(),
            interface: Interface::default(),
            opening: TokenStream::new(),
            assumptions: TokenStream::new(),
            items: None,
            stub: quote!(::core::unreachable!()),
            unknown: TokenStream::new(),
            is_small: false,
            is_helper: false,
            readings: 0,
            has_room: true,
        }
    }

    pub fn read(&mut self, options: &Options) -> Result<Source> {
        let sig = self.parts.sig;
        if let Some(token) = sig.asyncness {
            return Err(Refusal::new(
                token.span,
                "a model cannot be `async`; move the arithmetic into a plain function",
            ));
        }
        let (krate, settings) = timed("source", invocation::current_crate);
        let given = Given {
            krate,
            settings,
            items: &self.context.items,
            structs: &self.context.structs.items,
            written: (sig, self.parts.block),
            position: invocation::position(sig.ident.span()),
            owner: if let Namespace::Block(block) = self.namespace { Some(block) } else { None },
            body: self.traced,
            claims: &options.types,
        };
        let Reading { items, function, claims } = timed("syntax", || syntax::read(&given))
            .ok_or_else(|| Refusal::new(sig.ident.span(), UNFOUND))?;
        if matches!(self.namespace, Namespace::Companion)
            && options.name.is_none()
            && items.types.krate.meets_its_module(items.model)
        {
            let message = format!(
                "the derivatives go on a type named `{}`, but a module has that name; choose another with `name = ..`",
                sig.ident
            );
            return Err(Refusal::new(sig.ident.span(), message));
        }
        self.signature.make_way_for(&items.outside_names.borrow());
        self.items = Some(items.clone());
        Ok(Source { items, function, claims, build: self.context.build, outlines: self.outlines() })
    }

    /// Runs `trace` with the names of the arguments, and again if it finds that one of those would hide
    /// a name of an inlined function's, or if a function that it has outlined cannot be.
    pub fn trace(
        &mut self,
        source: &Source,
        trace: impl Fn(&Self) -> Result<Model>,
    ) -> Result<Model> {
        loop {
            let model = trace(self);
            let outlined =
                model.as_ref().map_or(Some(Vec::new()), |model| self.trace_outlined(source, model));
            if !self.signature.make_way_for(&source.items.outside_names.borrow())
                && let Some(outlined) = outlined
            {
                outlined.iter().for_each(|(outline, model)| self.add_outlined(outline, model));
                return model;
            }
        }
    }

    /// Generates the functions, and returns the new body if it is `wanted`.
    fn run(&mut self, wanted: bool) -> Result<Option<TokenStream>> {
        crate::stopwatch::take();
        let sig = self.parts.sig;
        let source = self.read(self.options)?;
        let function = source.function();
        let traced =
            self.trace(&source, |this| source.trace(this.options, &this.signature.arguments));
        self.ask_for_structs(&source, traced.as_ref().ok());
        let traced = traced?;
        // An editor cannot show the macro the crate, so what it would guess there is left open.
        let is_unsure = traced.has_calls || traced.inputs.iter().any(|input| input.ty.is_guessed());
        if invocation::is_in_editor() && is_unsure {
            return Err(Refusal::left_to_rustc(sig.ident.span(), "the crate cannot be read"));
        }
        let model = pipeline::specialised(&traced, Needs::default());
        self.is_small = function.size <= MAX_IMPLICIT_HELPER.0
            && model.graph.node_count() <= MAX_IMPLICIT_HELPER.1;
        let request = source.request(self.options, &self.signature.arguments);
        self.interface = Interface::new(&model, &request, sig);
        self.check_layouts(&source, &model);
        let is_generic = model.graph.precision == Precision::Generic;
        if is_generic {
            self.signature.require_float(&model.float);
        }
        if let Some(span) = self.options.zero_outputs {
            self.opening = inspect::zeroing(&source, &model, &self.signature, self.options, span)?;
        }
        let arguments = self.signature.arguments.clone();
        let is_checked = self.context.build.has_debug_assertions
            && self.options.checks_itself
            && !self.options.derivatives.is_empty();
        let check = is_checked.then(|| SelfCheck::new(&source, &model, &arguments)).flatten();
        let (reports, has_rolled) = self.derivatives(&source, &traced, check.as_ref())?;
        if let Some(span) = self.options.each_output {
            self.each_output(&model, function, span)?;
        }
        let is_replaceable = wanted
            && !is_generic
            && model.two_floats.is_none()
            && !model.may_fail
            && !model.has_calls
            && self.signature.is_plain
            && sig.constness.is_none();
        let body = is_replaceable.then(|| self.better_body(&model, function)).flatten();
        if let Some(check) = &check {
            // Another attribute of this function may have replaced its body.
            self.verification(check, &source, &model, has_rolled, body.is_some() || !wanted);
        }
        if self.wants_report() {
            self.explain(&source, &model, reports, body.is_some())?;
        }
        if !self.options.exports.is_empty() {
            self.exports(&source)?;
        }
        let opening = &self.opening;
        let written = self.parts.block;
        Ok(if opening.is_empty() {
            body
        } else {
            Some(body.map_or(
                quote!({ #opening #[allow(unused_braces)] #written }),
                |body| quote!({ #opening #body }),
            ))
        })
    }

    fn check_layouts(&mut self, source: &Source, model: &Model) {
        let name = |item: &syn::Item| {
            if let syn::Item::Struct(shown) = item {
                Some(shown.ident.unraw().to_string())
            } else {
                None
            }
        };
        let shown: Vec<String> = self.context.structs.items.iter().filter_map(name).collect();
        for input in &model.inputs {
            let place = Model::input_place(input, &self.signature.arguments);
            self.assumptions.extend(source.items.layout_checks(&input.ty, &place, &shown));
        }
    }

    /// Adds the derivatives, and gives the reports on them if one is wanted, and whether loops were
    /// found in any.
    fn derivatives(
        &mut self,
        source: &Source,
        model: &Model,
        check: Option<&SelfCheck>,
    ) -> Result<(Vec<explain::Function>, bool)> {
        let options = self.options;
        let exact = self.options.math == Math::Strict;
        if options.derivatives.is_empty() {
            return Ok((Vec::new(), false));
        }
        for &(kind, span) in &options.derivatives {
            check_outputs(kind, span, model.output_count())?;
        }
        let observer = environment::observer(self.name.unraw().to_string());
        let mut pipeline = Pipeline::new(model, self.settings(model, exact), observer.as_deref());
        let mut reports = Vec::new();
        let mut has_rolled = false;
        for &(kind, _) in &options.derivatives {
            let compiled = pipeline.compile(Goal::DerivativeKind(kind))?;
            has_rolled |= compiled.program.rolled.is_none_or(|(_, loops)| loops > 0);
            reports
                .extend(self.wants_report().then(|| explain::Function::new(Some(kind), &compiled)));
            let second = Ident::new(SECOND, Span::call_site());
            let is_second = kind.is_second_order();
            let watch = environment::watch();
            let opening = &self.opening;
            let statements = self.statements(&compiled, source.function());
            let made = Made {
                statements: quote!(const #second: bool = #is_second; #watch #opening #statements),
                allocates: compiled.body.allocates,
                structure: compiled.program.structure.as_ref(),
                model,
                items: &source.items,
                check,
            };
            self.derivative(kind, &model.float, Some(made));
        }
        Ok((reports, has_rolled))
    }

    pub fn derivation(&self, exact: bool) -> ad::Settings {
        ad::Settings {
            exact,
            rolls: self.options.rolls,
            counts: self.wants_report(),
            segment: self.options.segment,
            // A debug build uses no lanes, and would only take longer.
            batches: self.options.forces_batches || !self.context.build.has_debug_assertions,
        }
    }

    pub fn settings(&self, model: &Model, exact: bool) -> Settings {
        let float = &model.float;
        let is_generic = model.graph.precision == Precision::Generic;
        let native = if is_generic {
            format!("<{float} as ::rolldiff::Float>::Native")
        } else if model.is_narrowed() {
            "f64".to_owned()
        } else {
            float.to_string()
        };
        let rayon = self
            .items
            .as_ref()
            .and_then(|items| items.types.krate.rayon())
            .map(|name| format!("::{name}"));
        Settings {
            ad: self.derivation(exact),
            emit: emit::Settings { float: native, exact, is_one_vector: false, rayon },
            has_lanes: true,
            scheduling: self.options.scheduling,
        }
    }

    /// Runs the stages after `differentiate` on a `program` that has been made from `model`.
    pub fn compile(&self, program: Program, model: &Model, settings: Settings) -> Compiled {
        let observer = environment::observer(self.name.unraw().to_string());
        let compiled = Pipeline::new(model, settings, observer.as_deref())
            .compile(Goal::Program(program.into()));
        compiled.expect("only the stages before `differentiate` refuse")
    }

    /// The statements of `compiled`, after what they take from `function`.
    pub fn statements(&self, compiled: &Compiled, function: &Function) -> TokenStream {
        let declarations = &function.declarations;
        let statements = &compiled.body.tokens;
        let claims = self.options.types.iter().filter_map(|claim| match claim {
            Claim::Alias { written, ty, .. } => {
                Some(quote!(let _: ::core::marker::PhantomData<#ty> =
                    ::core::marker::PhantomData::<#written>;))
            }
            Claim::Place(..) | Claim::Flat(_) => None,
        });
        let imports = self.items.as_ref().map(|items| items.imports());
        let assumptions = self
            .items
            .iter()
            .map(|items| items.assumptions())
            .chain([self.assumptions.clone()])
            .collect::<TokenStream>();
        let assumptions = Some(assumptions)
            .filter(|checks| !checks.is_empty())
            .map(|checks| quote!(if false { #checks }));
        quote!(use ::rolldiff::__private as __rt; #imports #assumptions #declarations #(#claims)*
            #statements)
    }

    /// Our body, if it is shorter than the source, spares the stack or runs wholly on lanes. The
    /// source stays for rustc to check.
    fn better_body(&self, model: &Model, function: &Function) -> Option<TokenStream> {
        let exact = self.options.math != Math::Fast;
        let has_loops =
            model.body.iter().any(|stmt| stmt.contains(|inner| matches!(inner, Stmt::Loop(_))));
        if !has_loops && model.graph.node_count() < MIN_REPLACED_NODES
            || crate::graph::has_parallel_loops(&model.body)
        {
            return None;
        }
        let program = ad::value(model.clone(), self.derivation(exact));
        let (size, loops) = program.rolled?;
        let is_needed = has_large_array(model);
        if model.may_overflow && self.context.build.checks_overflow && !is_needed {
            return None;
        }
        let is_better = is_needed
            || (loops > 0 && BODY_SIZE_RATIO * size < function.size)
            || (size > MIN_LONG_BODY && size < function.size);
        if !is_better && (size > BODY_SIZE_RATIO * function.size || (loops == 0 && !has_loops)) {
            return None;
        }
        let all_on_lanes = loops_without_temporaries(&program.block);
        let body = self.compile(program, model, self.settings(model, exact));
        let source = self.parts.block;
        let statements = self.statements(&body, function);
        let lints = lints();

        (is_better
            || all_on_lanes.is_some_and(|loops| loops > 0 && body.vectorised_loops.len() >= loops))
        .then(|| {
            quote!({
                #[allow(unreachable_code, unused_braces, clippy::diverging_sub_expression)]
                if false { return #source; }
                #lints
                { #statements }
            })
        })
    }

    fn each_output(&mut self, model: &Model, function: &Function, span: Span) -> Result<()> {
        if model.is_narrowed() {
            return Err(Refusal::new(
                span,
                "`each_output` needs `f64` inputs in a model of two float types; use `sparse_jacobian` or `vjp` instead",
            ));
        }
        if model.is_wrapped {
            return Err(Refusal::new(
                span,
                "`each_output` needs a model that cannot fail; return the floats themselves",
            ));
        }
        if model.outputs.is_empty() {
            return Err(Refusal::new(span, NO_OUTPUT));
        }
        let mut model = model.clone();
        ad::smooth(&mut model, 1)?;
        let model = &model;
        let body = |with_gradient: bool| match ad::one_output(model.clone(), with_gradient) {
            Some(program) => {
                let second = Ident::new(SECOND, Span::call_site());
                let statements = self.statements(
                    &self.compile(program, model, self.settings(model, true)),
                    function,
                );
                Ok(quote!(const #second: bool = false; #statements))
            }
            None => Err(Refusal::new(span, UNFIXED)),
        };
        let bodies = [body(false)?, body(true)?];
        self.output_functions(&model.float, bodies, model.graph.precision == Precision::Generic);
        Ok(())
    }
}

const UNFOUND: &str =
    "a model cannot tell this function from another of its name and text; rename one of the two";
const NO_OUTPUT: &str = "this function has no output to differentiate; return floats, or write \
    them to a `&mut` parameter";
const UNFIXED: &str = "`each_output` needs a model whose sizes and loops are fixed at expansion, \
    and small enough to unroll; use `sparse_jacobian` or `vjp` instead";

/// How many innermost loops `block` has, unless it needs temporary memory, where rustc's own code
/// does better.
fn loops_without_temporaries(block: &[Stmt]) -> Option<usize> {
    let is_loop = |stmt: &Stmt| matches!(stmt, Stmt::Loop(_));
    let mut loops: usize = 0;
    let mut reserves = false;
    for stmt in block {
        stmt.walk(&mut |inner| match inner {
            Stmt::Loop(looped) => {
                loops += usize::from(!looped.body.iter().any(|stmt| stmt.contains(is_loop)))
            }
            _ => reserves |= matches!(inner, Stmt::Reserve { .. }),
        });
    }
    (!reserves).then_some(loops)
}

fn check_outputs(kind: DerivativeKind, span: Span, count: Option<usize>) -> Result<()> {
    match (count, kind.for_several_outputs()) {
        (Some(0), _) => Err(Refusal::new(span, NO_OUTPUT)),
        (Some(count @ 2..), Some(other)) => Err(Refusal::new(
            span,
            format!(
                "`{}` needs one output, but this model has {count}; use `{}`",
                kind.name(),
                other.name()
            ),
        )),
        _ => Ok(()),
    }
}

pub fn keep<T>(result: Result<T>, errors: &mut Vec<Refusal>) -> Option<T> {
    result.map_err(|error| errors.push(error)).ok()
}
