//! Passive values of unknown type, kept as the Rust that gives them.
//!
//! A call is *deferred*: it waits to become part of a larger passive expression, so that its
//! temporaries live as they did, and is flushed to a variable before anything else is emitted. A
//! path of fields that nothing changes is *stable*: it is read once, where its root is bound.
//! Arithmetic on stable values waits until its type is known.

use super::State;
use super::variables::PREFIX;
use crate::graph::glue::Glue;
use crate::graph::{self, Dependence, Effect, NodeId, Piece, Stmt, code};
use crate::syntax::tree::{BinOp, Field, LocalId, Type};
use crate::trace::builtins::table::Property;
use crate::trace::facts::FieldPath;
use crate::trace::model::Variable;
use crate::trace::values::value::{Slot, Value};
use crate::trace::{Flow, Stop, Tracer};

use indexmap::IndexMap;
use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::quote;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub type Opaque = Rc<OpaqueData>;

pub struct OpaqueData {
    pub form: RefCell<Form>,
    pub ty: Option<Type>,
    pub origin: Origin,
    /// `Active` marks text or an error that was made from a differentiated number. No float may be
    /// read from it.
    pub dependence: Dependence,
    pub span: Span,
}

#[derive(Clone)]
pub enum Form {
    Place(OpaquePlace),
    /// `op` on two operands, or the negation of one.
    Arithmetic {
        op: BinOp,
        operands: Vec<Value>,
        size: usize,
        depth: usize,
    },
    Deferred {
        tokens: TokenStream,
        is_place: bool,
    },
    /// The content of an `Option` variable that a branch has filled.
    Optional {
        name: Ident,
        depth: usize,
    },
}

#[derive(Clone)]
pub struct OpaquePlace {
    pub root: Rc<Root>,
    pub tokens: TokenStream,
    pub path: FieldPath,
    pub reach: Reach,
    /// How many frames must be open for `tokens` to be in scope.
    pub depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The variable itself.
    Bare,
    /// Through fields and `*`, which cannot fail.
    Projected,
    Indexed,
}

/// A Rust variable of the generated function, or the world outside it.
pub struct Root {
    pub depth: usize,
    pub kind: RootKind,
    pub local: Cell<Option<LocalId>>,
    /// The fields that are traced, because they hold differentiated values.
    pub fields: RefCell<Vec<(FieldPath, Slot)>>,
    /// The scalars that have been read from it, by their code.
    pub reads: RefCell<IndexMap<String, NodeId>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RootKind {
    /// Nothing behind it changes: a shared reference, or a path.
    Immutable,
    /// An immutable variable, which may still be a `&mut`.
    Fixed,
    Variable,
}

/// The variable that an opaque value is part of. If a differentiated value is later stored in
/// that part, this says which variable must be traced.
#[derive(Clone)]
pub enum Origin {
    Unknown,
    /// `whole` is the type before the indices, where that is known.
    Place {
        local: LocalId,
        fields: Vec<Field>,
        indices: usize,
        whole: Option<Type>,
    },
    /// An iterator over items of this origin.
    Items(Rc<Origin>),
    Pair(Rc<[Origin; 2]>),
}

impl State {
    /// `new`, which takes the turn of `old` if that is deferred.
    pub fn replace(&mut self, old: &Opaque, new: OpaqueData) -> Opaque {
        let new = Rc::new(new);
        self.deferred
            .iter_mut()
            .filter(|known| Rc::ptr_eq(known, old))
            .for_each(|known| *known = new.clone());
        new
    }

    pub fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }
}

impl OpaqueData {
    pub fn new(form: Form, dependence: Dependence, span: Span) -> Self {
        Self { form: RefCell::new(form), ty: None, origin: Origin::Unknown, dependence, span }
    }

    pub fn form(&self) -> Form {
        self.form.borrow().clone()
    }

    pub fn place(&self) -> Option<OpaquePlace> {
        if let Form::Place(place) = self.form() { Some(place) } else { None }
    }

    pub fn is_tainted(&self) -> bool {
        self.dependence == Dependence::Active
    }

    pub fn is_temporary(&self) -> bool {
        !matches!(*self.form.borrow(), Form::Place(_))
    }

    /// Whether it is known to be an array, a slice or a `Vec`, or a reference to one.
    pub fn is_list(&self) -> bool {
        self.ty.as_ref().is_some_and(|ty| ty.referent().element().is_some())
    }

    pub fn is_deferred(&self) -> bool {
        matches!(*self.form.borrow(), Form::Deferred { .. })
    }

    pub fn is_variable(&self) -> bool {
        self.place().is_some_and(|place| {
            place.root.kind == RootKind::Variable && place.reach == Reach::Bare
        })
    }

    pub fn option_name(&self) -> Option<Ident> {
        if let Form::Optional { name, .. } = self.form() { Some(name) } else { None }
    }

    pub fn depth(&self) -> usize {
        match &*self.form.borrow() {
            Form::Place(OpaquePlace { depth, .. })
            | Form::Arithmetic { depth, .. }
            | Form::Optional { depth, .. } => *depth,
            Form::Deferred { .. } => usize::MAX,
        }
    }

    pub fn hides_traced_fields(&self) -> bool {
        self.place().is_some_and(|place| {
            place.root.fields.borrow().iter().any(|(path, _)| path.starts_with(&place.path))
        })
    }

    /// An operand of waiting arithmetic that shows whether it is on floats or on integers.
    pub fn scalar_leaf(&self) -> Option<Value> {
        let Form::Arithmetic { operands, .. } = self.form() else { return None };
        operands.into_iter().find_map(|operand| match operand {
            Value::Opaque(inner) => inner.scalar_leaf(),
            scalar => Some(scalar),
        })
    }
}

impl Root {
    pub fn new(kind: RootKind, depth: usize) -> Rc<Self> {
        Rc::new(Self {
            depth,
            kind,
            local: Cell::new(None),
            fields: RefCell::default(),
            reads: RefCell::default(),
        })
    }

    /// The place that `tokens` name.
    pub fn place(self: Rc<Self>, tokens: TokenStream) -> Form {
        Form::Place(OpaquePlace {
            depth: self.depth,
            root: self,
            tokens,
            path: FieldPath::new(),
            reach: Reach::Bare,
        })
    }
}

/// Whether `call` visibly borrows a `RefCell` or takes a lock.
fn takes_a_guard(call: &TokenStream) -> bool {
    call.clone().into_iter().any(|tree| match tree {
        TokenTree::Ident(name) => Property::Guards.is_of(&name.to_string()),
        TokenTree::Group(group) => takes_a_guard(&group.stream()),
        _ => false,
    })
}

fn overlap(a: &FieldPath, b: &FieldPath) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

fn ends_in_call(trees: &[TokenTree]) -> bool {
    let [.., callee, TokenTree::Group(arguments)] = trees else { return false };
    arguments.delimiter() == Delimiter::Parenthesis
        && (matches!(callee, TokenTree::Ident(_))
            || matches!(callee, TokenTree::Punct(end) if end.as_char() == '>'))
}

impl Tracer<'_> {
    pub(in crate::trace) fn fresh_name(&mut self) -> Ident {
        self.fresh_variable().name
    }

    pub(super) fn fresh_variable(&mut self) -> Variable {
        self.passive.names += 1;
        let number = self.passive.names;
        Variable { number, name: Ident::new(&format!("{PREFIX}{number}"), Span::call_site()) }
    }

    /// Emits code that needs the runtime's feature `alloc` if it `allocates`.
    pub(in crate::trace) fn emit_storage(&mut self, code: Vec<Piece>, allocates: bool) {
        self.emit(Stmt::Residual(graph::ResidualCode { code, allocates, ..Default::default() }));
    }

    /// Emits passive code.
    pub(in crate::trace) fn statement(&mut self, tokens: TokenStream) {
        self.statement_with(Effect::None, tokens);
    }

    pub(in crate::trace) fn statement_with(&mut self, effect: Effect, tokens: TokenStream) {
        self.passive.count_statement();
        self.passive.guards += usize::from(takes_a_guard(&tokens));
        let effect = if let (Effect::Local, Effect::Lasting) = (&effect, self.changes.pending()) {
            Effect::Lasting
        } else {
            effect
        };
        self.emit(Stmt::Residual(graph::ResidualCode {
            code: vec![Piece::Tokens(tokens)],
            effect,
            ..Default::default()
        }));
    }

    /// Emits passive code that never ends.
    pub(in crate::trace) fn diverge<T>(&mut self, tokens: TokenStream) -> Flow<T> {
        self.statement_with(Effect::Diverges, tokens);
        Err(Stop::Diverged)
    }

    /// Names the value of `code`, which has no effect, so deferred calls may wait.
    pub(in crate::trace) fn name(&mut self, code: Vec<Piece>) -> Ident {
        let name = self.fresh_name();
        self.frame().block.push(Stmt::residual(code![format!("let {name} = "), code, ";"]));
        name
    }

    /// Emits, once, code that only has to compile.
    pub(in crate::trace) fn assume(&mut self, check: TokenStream) {
        if self.passive.checks.insert(check.to_string()) {
            self.frames[0].block.push(Stmt::residual(code![Glue::TypeCheck, &check]));
        }
    }

    /// The same for code that names variables, and so must stand where they are in scope. It may move them.
    pub(in crate::trace) fn check_here(&mut self, check: TokenStream) {
        let check = quote!(#check ::core::unreachable!(););
        self.frame().block.push(Stmt::residual(code![Glue::TypeCheck, &check]));
    }

    /// Runs `work` as if only the first `depth` frames were open.
    pub(in crate::trace) fn at_depth<T>(
        &mut self,
        depth: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let inner = self.frames.split_off(depth.min(self.frames.len()));
        let deferred = std::mem::take(&mut self.passive.deferred);
        let result = work(self);
        self.flush();
        self.passive.deferred = deferred;
        self.frames.extend(inner);
        result
    }

    pub(in crate::trace) fn defer(&mut self, opaque: OpaqueData) -> Opaque {
        let opaque = Rc::new(opaque);
        self.passive.deferred.push(opaque.clone());
        opaque
    }

    /// The value of the passive expression `tokens`.
    pub(in crate::trace) fn deferred(
        &mut self,
        tokens: TokenStream,
        dependence: Dependence,
        span: Span,
    ) -> Value {
        Value::Opaque(self.defer(OpaqueData::new(
            Form::Deferred { tokens, is_place: false },
            dependence,
            span,
        )))
    }

    pub(in crate::trace) fn optional_opaque(
        &self,
        name: Ident,
        dependence: Dependence,
        span: Span,
    ) -> Value {
        Value::Opaque(Rc::new(OpaqueData::new(
            Form::Optional { name, depth: self.frames.len() },
            dependence,
            span,
        )))
    }

    /// Gives each deferred call a variable.
    pub(in crate::trace) fn flush(&mut self) {
        if self.passive.deferred.is_empty() {
            return;
        }
        for opaque in std::mem::take(&mut self.passive.deferred) {
            if let Form::Deferred { tokens, is_place } = opaque.form() {
                let is_iterator = matches!(opaque.origin, Origin::Items(_));
                let tokens = if is_iterator {
                    self.without_temporaries(tokens)
                } else {
                    self.with_lasting_receiver(tokens)
                };
                let name = self.fresh_name();
                let root = Root::new(RootKind::Fixed, self.frames.len());
                self.statement(if is_place {
                    quote!(let #name = &#tokens;)
                } else {
                    quote!(let mut #name = #tokens;)
                });
                opaque.form.replace(root.place(if is_place {
                    quote!((*#name))
                } else {
                    quote!(#name)
                }));
            }
        }
    }

    /// Runs the calls that were deferred before `opaque` and after it, unless it is the last and
    /// can wait for its use.
    pub(super) fn flush_around(&mut self, opaque: &Opaque) {
        if self.passive.deferred.iter().rev().skip(1).any(|other| Rc::ptr_eq(other, opaque)) {
            self.flush();
        }
    }

    /// `call`, with a variable for its receiver if it is a view of that, as `f().as_ref()` is.
    fn with_lasting_receiver(&mut self, call: TokenStream) -> TokenStream {
        let trees: Vec<TokenTree> = call.clone().into_iter().collect();
        let is = |tree: &TokenTree, text: &str| tree.to_string() == text;
        match &trees[..] {
            [receiver @ .., dot, TokenTree::Ident(method), arguments]
                if is(dot, ".")
                    && method.to_string().starts_with("as_")
                    && ends_in_call(receiver) =>
            {
                let name = self.fresh_name();
                self.statement(quote!(let mut #name = #(#receiver)*;));
                quote!(#name #dot #method #arguments)
            }
            // The call that only names a type.
            [head @ .., TokenTree::Group(inner)]
                if head.get(8).is_some_and(|name| is(name, "identity"))
                    && head.iter().all(|tree| !is(tree, ".")) =>
            {
                let inner = self.with_lasting_receiver(inner.stream());
                quote!(#(#head)*(#inner))
            }
            _ => call,
        }
    }

    /// The last call of a chain, after the others have been given variables: an iterator borrows
    /// from them.
    fn without_temporaries(&mut self, chain: TokenStream) -> TokenStream {
        let mut rest: Vec<TokenTree> = Vec::new();
        for tree in chain {
            if ends_in_call(&rest) && matches!(&tree, TokenTree::Punct(dot) if dot.as_char() == '.')
            {
                let name = self.fresh_name();
                let call: TokenStream = rest.drain(..).collect();
                self.statement(quote!(let mut #name = #call;));
                rest.push(name.into());
            }
            rest.push(tree);
        }
        rest.into_iter().collect()
    }

    /// The code for `opaque`, to be used once. A deferred call becomes part of that use.
    pub(in crate::trace) fn opaque_tokens(&mut self, opaque: &Opaque) -> Flow<TokenStream> {
        Ok(match opaque.form() {
            Form::Place(place) => place.tokens,
            Form::Optional { name, .. } => quote!(#name.unwrap()),
            Form::Deferred { tokens, .. } => {
                self.passive.deferred.retain(|other| !Rc::ptr_eq(other, opaque));
                tokens
            }
            Form::Arithmetic { op, operands, depth, .. } => {
                self.passive.escapes += 1;
                let name = self.fresh_name();
                self.at_depth(depth, |this| {
                    let tokens = this.operation_tokens(op, &operands, opaque.span)?;
                    this.statement(quote!(let mut #name = #tokens;));
                    Ok(())
                })?;
                opaque.form.replace(Root::new(RootKind::Fixed, depth).place(quote!(#name)));
                quote!(#name)
            }
        })
    }

    /// A new variable that holds the value of `tokens`.
    pub(in crate::trace) fn new_opaque(
        &mut self,
        kind: RootKind,
        tokens: TokenStream,
        like: &OpaqueData,
    ) -> Opaque {
        let name = self.fresh_name();
        self.statement(quote!(let mut #name = #tokens;));
        let form = Root::new(kind, self.frames.len()).place(quote!(#name));
        Rc::new(OpaqueData {
            ty: like.ty.clone(),
            origin: like.origin.clone(),
            ..OpaqueData::new(form, like.dependence, like.span)
        })
    }

    /// `opaque` as a place, which can be named any number of times.
    pub(in crate::trace) fn pinned(&mut self, opaque: &Opaque) -> Flow<Opaque> {
        self.flush();
        if opaque.is_temporary() {
            let tokens = self.opaque_tokens(opaque)?;
            if opaque.is_temporary() {
                return Ok(self.new_opaque(RootKind::Fixed, tokens, opaque));
            }
        }
        Ok(opaque.clone())
    }

    /// Whether the place has the same value wherever it is in scope. A later change to it makes the
    /// trace stale.
    pub(in crate::trace) fn is_stable(&mut self, place: &OpaquePlace) -> bool {
        match (place.root.kind, place.reach, place.root.local.get()) {
            (_, Reach::Indexed, _) => false,
            (RootKind::Immutable, ..) | (RootKind::Fixed, Reach::Bare, _) => true,
            (_, _, None) => false,
            (_, _, Some(local)) => {
                let is_touched = self
                    .facts
                    .touched
                    .iter()
                    .any(|(other, path)| *other == local && overlap(path, &place.path));
                if !is_touched {
                    self.passive.trusted.insert((local, place.path.clone()));
                }
                !is_touched
            }
        }
    }

    /// Notes that passive code may change `opaque`.
    pub(super) fn touch(&mut self, opaque: &Opaque) {
        let Some(place) = opaque.place().filter(|place| place.root.kind != RootKind::Immutable)
        else {
            return;
        };
        let Some(local) = place.root.local.get() else { return };
        if self.facts.touched.insert((local, place.path.clone())) {
            self.is_stale |= self
                .passive
                .trusted
                .iter()
                .any(|(other, path)| *other == local && overlap(path, &place.path));
        }
    }
}
