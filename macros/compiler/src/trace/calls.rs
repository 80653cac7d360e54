//! Paths, and calls of closures and of visible functions, methods and operators, which are inlined.

use super::callee::Callee;
use super::control::Exit;
use super::methods::Call;
use super::opaque::{Form, OpaqueData};
use super::patterns::is_local;
use super::render::UNSEEN;
use super::types::same_type;
use super::value::{Callable, Place, Slot, Value};
use super::{Flow, Stop, Tracer};
use crate::syntax::tree::{
    Access, BinOp, Closure, ConstId, Expr, ExprKind, Function, FunctionId, LocalId, Member, Path,
    RESULT, Resolved, Site, Type, TypeKind,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::rc::Rc;

impl<'t> Tracer<'t> {
    /// What `path` names, among the members of visible impl blocks too.
    pub(super) fn resolve(&mut self, path: &Path) -> Resolved {
        let Some(owner) = path.owner.as_ref().filter(|_| path.resolved == Resolved::Outside) else {
            return path.resolved;
        };
        let is_named = |member: &&Member| {
            Some(&member.name) == path.names.last() && same_type(&member.owner, owner)
        };
        let members: Vec<&'t Member> = self.items.members.iter().filter(is_named).collect();
        self.preferred(&members).map_or(Resolved::Outside, |member| member.item)
    }

    /// An inherent member comes first. It may be in a block that the macro cannot see, which rustc
    /// then finds out.
    fn preferred(&mut self, members: &[&'t Member]) -> Option<&'t Member> {
        let inherent: Vec<&'t Member> =
            members.iter().copied().filter(|member| member.of_trait.is_none()).collect();
        // Several are for different instances of a generic type, and only rustc can choose.
        let ((&[member], _) | (&[], &[member])) = (&inherent[..], members) else { return None };
        if let (Some((_, of_trait)), Resolved::Function(id)) = (&member.of_trait, member.item)
            && let Some(function) = &self.items.functions[id]
            && function.type_params.is_empty()
            && function.const_params.is_empty()
        {
            let owner = &member.owner.tokens;
            let name = &function.ident;
            self.assume(quote!(__rt::same_item(<#owner>::#name, <#owner as #of_trait>::#name);));
        }
        Some(member)
    }

    pub(super) fn path_value(&mut self, path: &Path, expr: &Expr) -> Flow<Value> {
        match self.resolve(path) {
            Resolved::Const(id) if !self.facts.opaque_calls.contains(&expr.site) => {
                self.constant(id, expr.span).map_err(|stop| self.or_opaque(expr.site, stop))
            }
            Resolved::Variant(id, index)
                if self.items.adts[id].variants[index].fields.is_empty() =>
            {
                self.variant(id, index, Vec::new(), expr.span)
            }
            Resolved::Function(_) | Resolved::Variant(..) => {
                Ok(Value::Callable(Rc::new(Callable::Path(path.clone()))))
            }
            _ => Ok(self
                .library_value(path)
                .unwrap_or_else(|| self.outside(path.in_scope.clone(), expr.span))),
        }
    }

    fn constant(&mut self, id: ConstId, span: Span) -> Flow<Value> {
        if let Some(known) = self.constants.get(&id) {
            return Ok(known.clone());
        }
        let (ty, value) =
            self.items.consts[id].as_ref().ok_or_else(|| Stop::error(span, UNSEEN))?;
        let value = self.inlined(Some(ty), span, &mut |this| this.eval(value))?;
        let is_variable = |part: &Value| match part {
            Value::Float(node) | Value::Int(node, _) | Value::Bool(node) => {
                !self.graph[*node].is_constant()
            }
            _ => !matches!(part, Value::Number(_) | Value::Uninit),
        };
        if !value.any_part(&is_variable) {
            self.constants.insert(id, value.clone());
        }
        Ok(value)
    }

    pub(super) fn call_expr(&mut self, callee: &Expr, args: &[Expr], call: &Expr) -> Flow<Value> {
        let ExprKind::Path(path) = &callee.kind else {
            let place = self.place(callee)?;
            let callee = self.behind_references(place).1;
            let args = self.eval_all(args)?;
            return self.call(&callee, args, call.span);
        };
        let is_error = path.resolved == Resolved::Variant(RESULT, 1);
        let args = if is_error {
            self.with_plain_values(|this| this.eval_all(args))?
        } else {
            self.eval_all(args)?
        };
        let is_passive = self.all_passive(&args);
        if is_passive && self.facts.opaque_calls.contains(&call.site) {
            return self.call_outside(path, &args, call.site, call.span);
        }
        let result = self.call_path(path, args, call.site, call.span);
        result.map_err(|stop| if is_passive { self.or_opaque(call.site, stop) } else { stop })
    }

    fn call_path(&mut self, path: &Path, args: Vec<Value>, site: u32, span: Span) -> Flow<Value> {
        match self.resolve(path) {
            Resolved::Variant(id, index) => self.construct(id, index, args, span),
            Resolved::Function(id)
                if self.function(id, span)?.type_params.is_empty() || !self.all_passive(&args) =>
            {
                self.require_same_type_parameters(id, &path.tokens, &args, span)?;
                self.call_function(id, args, &path.const_args, span)
            }
            Resolved::Outside
                if let Some(result) = self.algebra_call(path, &args, site, span)? =>
            {
                Ok(result)
            }
            Resolved::Outside
                if let Some(result) = self.library_call(path, &args, site, span)? =>
            {
                Ok(result)
            }
            _ => self.call_outside(path, &args, site, span),
        }
    }

    fn call_outside(&mut self, path: &Path, args: &[Value], site: Site, span: Span) -> Flow<Value> {
        if let Some(result) = self.intrinsic(&path.names[0], args, span)? {
            return Ok(result);
        }
        if !self.allows_plain_values && !self.all_passive(args) {
            if matches!(
                path.names[0].as_str(),
                "std" | "core" | "Box" | "Rc" | "Arc" | "Cell" | "RefCell" | "f32" | "f64"
            ) {
                return Err(Stop::error(span, UNSEEN));
            }
            return self.call_helper(Callee::Path(&path.tokens), args, site, span);
        }
        let ty = self.constructed_type(path, args);
        let is_constructor = path.names[path.names.len() - 1].starts_with(char::is_uppercase);
        self.note_call(ty.is_some() || is_constructor, args);
        self.passive_or_helper(Callee::Path(&path.tokens), args, site, span, &mut |this| {
            let result = this.opaque_call(path.tokens.clone(), &Value::Uninit, args, span)?;
            Ok(Value::Opaque(this.defer(OpaqueData { ty: ty.clone(), ..result })))
        })
    }

    pub(super) fn call_helper(
        &mut self,
        callee: Callee,
        args: &[Value],
        site: Site,
        span: Span,
    ) -> Flow<Value> {
        if self.is_detached {
            return Err(Stop::error(span, UNSEEN));
        }
        self.take_back_from(&callee)?;
        let args: Vec<Value> =
            args.iter().map(|arg| self.for_helper(arg, span)).collect::<Flow<_>>()?;
        self.helper_call(callee, &args, site, span)
    }

    pub(super) fn call(&mut self, callee: &Value, args: Vec<Value>, span: Span) -> Flow<Value> {
        match callee {
            Value::Callable(callable) => match &**callable {
                Callable::Closure { closure, captures } => {
                    self.call_closure(closure, captures, args, span)
                }
                Callable::Path(path) => self.call_path(path, args, 0, span),
                Callable::Watched(function, open) => self.call_watched(function, *open, args, span),
            },
            Value::Ref { .. } => {
                self.referent(callee).and_then(|callee| self.call(&callee, args, span))
            }
            Value::Opaque(opaque)
                if !self.allows_plain_values
                    && !self.all_passive(&args)
                    && let Some(path) = self.outside_path(opaque) =>
            {
                let site = path
                    .to_string()
                    .bytes()
                    .fold(0, |hash, byte| crate::graph::mix(hash, byte.into()))
                    as Site;
                self.call_helper(Callee::Path(&path), &args, site, opaque.span)
            }
            Value::Opaque(opaque) => {
                // An iterator calls its function in many places.
                let opaque = if matches!(opaque.form(), Form::Deferred { is_place: true, .. }) {
                    opaque.clone()
                } else {
                    self.pinned(opaque)?
                };
                let tokens = self.render(&Value::Opaque(opaque), span)?;
                self.note_call(false, &args);
                let result = self.opaque_call(quote!((#tokens)), callee, &args, span)?;
                Ok(Value::Opaque(self.defer(result)))
            }
            _ => Err(Stop::error(span, "the model expected a function here")),
        }
    }

    /// Traces a body that `return` leaves.
    pub(super) fn inlined(
        &mut self,
        output: Option<&Type>,
        span: Span,
        body: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        self.spend(span)?;
        self.check_call_depth(span)?;
        self.calls.push(output.cloned());
        let result = self.catching(Exit::Return, &mut |this| {
            body(this).and_then(|value| this.returned(value, span))
        });
        self.calls.pop();
        result
    }

    /// `value` as the result of the function that is being traced.
    pub(super) fn returned(&mut self, value: Value, span: Span) -> Flow<Value> {
        match self.calls.last().cloned() {
            Some(Some(output)) => self.conform(value, &output, span),
            Some(None) => Ok(value),
            None => self.model_result(value, span),
        }
    }

    fn call_closure(
        &mut self,
        closure: &Closure,
        captures: &[(LocalId, Slot)],
        args: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        let own = self.bound[closure.locals.clone()].to_vec();
        let outer: Vec<Option<Slot>> =
            captures.iter().map(|&(local, slot)| self.bound[local].replace(slot)).collect();
        let mut args = args.into_iter();
        let result = self.inlined(closure.output.as_ref(), span, &mut |this| {
            closure
                .params
                .iter()
                .zip(&mut args)
                .try_for_each(|(param, arg)| this.bind(param, Place::Value(arg)))?;
            this.eval(&closure.body)
        });
        captures.iter().zip(outer).for_each(|(&(local, _), slot)| self.bound[local] = slot);
        self.bound[closure.locals.clone()].copy_from_slice(&own);
        result
    }

    fn function(&self, id: FunctionId, span: Span) -> Flow<&'t Function> {
        self.items.functions[id].as_ref().ok_or_else(|| Stop::error(span, UNSEEN))
    }

    fn call_function(
        &mut self,
        id: FunctionId,
        args: Vec<Value>,
        const_args: &[Expr],
        span: Span,
    ) -> Flow<Value> {
        let function = self.function(id, span)?;
        if args.len() != function.params.len() {
            return Err(Stop::error(
                span,
                format!("`{}` takes {} arguments", function.ident, function.params.len()),
            ));
        }
        let consts = if const_args.len() == function.const_params.len() {
            self.eval_all(const_args)?
        } else {
            Vec::new()
        };
        let own: Vec<Option<Slot>> =
            self.bound[function.locals.clone()].iter_mut().map(Option::take).collect();
        let mut consts = Some(consts);
        let mut args = Some(args);
        let result = self.inlined(Some(&function.output), span, &mut |this| {
            let args = args.take().unwrap_or_default();
            for ((local, ty), value) in
                function.const_params.iter().zip(consts.take().unwrap_or_default())
            {
                let value = this.conform(value, ty, span)?;
                this.declare(*local, value, false);
            }
            if !function.const_params.is_empty() {
                function
                    .params
                    .iter()
                    .zip(&args)
                    .try_for_each(|(param, arg)| this.infer_lengths(&param.ty, arg))?;
            }
            for (param, arg) in function.params.iter().zip(args) {
                let arg = this.conform(arg, &param.ty, span)?;
                this.bind(&param.pattern, Place::Value(arg))?;
            }
            this.eval(&function.body)
        });
        self.bound[function.locals.clone()].copy_from_slice(&own);
        result
    }

    /// Binds the const parameters that are lengths in `ty` to those of `value`.
    fn infer_lengths(&mut self, ty: &Type, value: &Value) -> Flow<()> {
        if let Some(algebra) = ty.referent().algebra() {
            return self.infer_sizes(algebra, value);
        }
        let TypeKind::Array(element, len) = &*ty.referent().kind else { return Ok(()) };
        let (place, value) = self.behind_references(Place::Value(value.clone()));
        let count = match &value {
            Value::Opaque(opaque) => {
                self.pinned(opaque).and_then(|opaque| self.opaque_len(&opaque, element))?
            }
            _ if value.is_sequence() => self.value_len(&value),
            _ => return Ok(()),
        };
        if let Some(local) = is_local(len).filter(|&local| self.bound[local].is_none()) {
            self.declare(local, Value::size(count), false);
        }
        let first = self.part(place, 0);
        let first = self.peek(&first);
        self.infer_lengths(element, &first)
    }

    /// Calls the visible method that `call` names, if there is one.
    pub(super) fn user_method(
        &mut self,
        receiver: &Place,
        place: &Place,
        value: &Value,
        call: &Call,
    ) -> Flow<Option<Value>> {
        let mut members: Vec<&'t Member> = Vec::new();
        for member in self.items.members.iter().filter(|member| member.name == call.method.name) {
            let is_owner = match value {
                Value::Opaque(opaque) => {
                    opaque.ty.as_ref().is_some_and(|ty| same_type(ty.referent(), &member.owner))
                }
                _ => self.has_type(value, &member.owner),
            };
            members.extend(is_owner.then_some(member));
        }
        let Some(Resolved::Function(id)) = members.first().map(|member| member.item) else {
            return Ok(None);
        };
        // Passive methods of passive data are left alone: they may use anything of Rust.
        let is_passive = matches!(value, Value::Opaque(_))
            && !self.is_active(value)
            && self.all_passive(call.args);
        if is_passive || !self.function(id, call.span())?.has_receiver {
            return Ok(None);
        }
        let Some(Resolved::Function(id)) = self.preferred(&members).map(|member| member.item)
        else {
            return Ok(None);
        };
        let is_reference = matches!(value, Value::Opaque(opaque)
            if opaque.ty.as_ref().is_some_and(|ty| matches!(*ty.kind, TypeKind::Ref { .. })));
        let this = match (&*self.function(id, call.span())?.params[0].ty.kind, is_reference) {
            (TypeKind::Ref { .. }, true) => value.clone(),
            (&TypeKind::Ref { mutable, .. }, false) => self.borrow(place.clone(), mutable),
            (_, true) => {
                let target = self.deref(receiver.clone());
                self.load(&target, call.span())?
            }
            (_, false) => self.load(place, call.span())?,
        };
        let args: Vec<Value> = std::iter::once(this).chain(call.args.iter().cloned()).collect();
        let turbofish = &call.method.turbofish;
        self.require_same_type_parameters(id, &quote!(method #turbofish), &args, call.span())?;
        self.call_function(id, args, &[], call.span()).map(Some)
    }

    /// Inlined passive code stands in the model, so a type parameter in it means the model's own of that name. That is
    /// right only if the `call` passes that very type.
    fn require_same_type_parameters(
        &self,
        id: FunctionId,
        call: &TokenStream,
        args: &[Value],
        span: Span,
    ) -> Flow<()> {
        let function = self.function(id, span)?;
        let is_shared = |name: &&Ident| self.request.function.type_params.contains(name);
        for name in function.named_type_params.iter().filter(is_shared) {
            let is_it = |ty: &TokenStream| *name == ty.to_string();
            let position = function.type_params.iter().position(|param| param == name);
            let is_written =
                position.and_then(|at| type_argument(call, at)).is_some_and(|ty| is_it(&ty));
            let is_inferred = function.params.iter().zip(args).any(|(param, arg)| {
                let ty = if let Value::Opaque(opaque) = arg { opaque.ty.as_ref() } else { None };
                is_it(&param.ty.referent().tokens)
                    && ty.is_some_and(|ty| is_it(&ty.referent().tokens))
            });
            if !is_written && !is_inferred {
                let callee = &function.ident;
                return Err(Stop::error(
                    span,
                    format!(
                        "a model cannot tell which type `{name}` is in this call of `{callee}`; if it is the model's own, write `{callee}::<{name}>`, and else pass what is needed of it as a value"
                    ),
                ));
            }
        }
        Ok(())
    }

    /// Calls the visible impl of the operator whose method is `name`, if the operands have one.
    pub(super) fn user_operator(
        &mut self,
        name: Option<&str>,
        operands: &[Value],
        span: Span,
    ) -> Flow<Option<Value>> {
        let mut found: Vec<FunctionId> = Vec::new();
        for member in self
            .items
            .members
            .iter()
            .filter(|member| Some(member.name.as_str()) == name && member.of_trait.is_some())
        {
            let Resolved::Function(id) = member.item else { continue };
            let params = &self.function(id, span)?.params;
            let mut fits = |(param, operand): (&crate::syntax::tree::Param, &Value)| {
                let is_open = matches!(operand, Value::Opaque(opaque) if opaque.ty.is_none());
                is_open || self.has_type(operand, &param.ty)
            };
            if params.len() == operands.len() && params.iter().zip(operands).all(&mut fits) {
                found.push(id);
            }
        }
        let is_traced = operands
            .iter()
            .any(|operand| matches!(self.operand(operand.clone()), Value::Compound(..)))
            || operands.iter().any(|operand| {
                matches!(operand, Value::Opaque(opaque)
                if opaque.ty.as_ref().is_some_and(|ty| matches!(*ty.referent().kind,
                    TypeKind::Adt(..))))
            });
        match found[..] {
            [id] if is_traced => {
                self.require_operand_types(id, operands, span)?;
                self.call_function(id, operands.to_vec(), &[], span).map(Some)
            }
            [_, _, ..] if is_traced && !self.all_passive(operands) => Err(Stop::error(
                span,
                "a model cannot tell which impl of this operator applies; give the passive \
                 operand a type with `let`",
            )),
            _ => Ok(None),
        }
    }

    /// An operand of unknown type may have an impl of its own elsewhere, so rustc must confirm that it fits this one.
    fn require_operand_types(
        &mut self,
        id: FunctionId,
        operands: &[Value],
        span: Span,
    ) -> Flow<()> {
        for (param, operand) in self.function(id, span)?.params.iter().zip(operands) {
            let ty = param.ty.referent();
            if let (Value::Opaque(opaque), TypeKind::Adt(..)) = (operand, &*ty.kind)
                && let (None, Some(place)) = (&opaque.ty, opaque.place())
                && syn::parse2::<Ident>(ty.tokens.clone()).is_ok()
            {
                let ty = &ty.tokens;
                let place = place.tokens;
                self.check_here(quote_spanned!(span=> __rt::operand_is::<#ty, _>(&#place);));
            }
        }
        Ok(())
    }

    /// `place op= value`, on a struct.
    pub(super) fn user_assignment(
        &mut self,
        place: Place,
        op: BinOp,
        value: Value,
        span: Span,
    ) -> Flow<()> {
        let operands = [self.borrow(place.clone(), true), value];
        let name = op.method().map(|name| format!("{name}_assign"));
        if self.user_operator(name.as_deref(), &operands, span)?.is_some() {
            return Ok(());
        }
        self.render_place(&place, true, span)?;
        Err(Stop::error(span, UNSEEN))
    }

    /// Whether `value` is a closure that assigns a traced variable, or an iterator that would call
    /// one.
    pub(super) fn changes_variables(&self, value: &Value) -> bool {
        match value {
            Value::Iter(iter) => iter.ingredients.iter().any(|part| self.changes_variables(part)),
            Value::Ref { place, mutable: true } => {
                !matches!(&**place, Place::Value(Value::Opaque(_)))
            }
            Value::Callable(callable)
                if let Callable::Closure { closure, captures } = &**callable =>
            {
                captures.iter().any(|&(local, slot)| {
                    let cell = &self.slots[slot];
                    let access = closure
                        .source
                        .mentions
                        .iter()
                        .find(|mention| mention.local == local)
                        .map(|mention| mention.access);
                    let changes = access == Some(Access::Write)
                        || (access == Some(Access::Call) && !cell.value.is_scalar());
                    changes
                        && !matches!(cell.value, Value::Opaque(_))
                        && (cell.mutable || self.changes_variables(&cell.value))
                })
            }
            _ => false,
        }
    }
}

/// The type at `position` in the turbofish at the end of `path`.
fn type_argument(path: &TokenStream, position: usize) -> Option<TokenStream> {
    let path: syn::ExprPath = syn::parse2(path.clone()).ok()?;
    let syn::PathArguments::AngleBracketed(list) = &path.path.segments.last()?.arguments else {
        return None;
    };
    let mut types =
        list.args.iter().filter(|argument| matches!(argument, syn::GenericArgument::Type(_)));
    types.nth(position).map(ToTokens::to_token_stream)
}

pub fn method_named(name: &str, span: Span) -> Rc<crate::syntax::tree::Method> {
    let ident = Ident::new(name, span);
    Rc::new(crate::syntax::tree::Method {
        name: name.to_owned(),
        ident,
        turbofish: Default::default(),
        target: None,
        is_of_real_field: false,
        const_args: Rc::new([]),
    })
}
