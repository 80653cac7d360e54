//! Types, and the items that are given them as arguments.

use crate::graph::IntTy;
use crate::resolve::{Def, Foreign, ItemId};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatTy {
    F32,
    F64,
    /// The model's float type parameter.
    Param,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ty {
    #[default]
    Unknown,
    Var(usize),
    App(Head, Rc<[Ty]>),
    /// A type parameter of the function at hand, and its argument. Its methods are those of its
    /// bounds, whatever others the argument has.
    Param(Rc<str>, Rc<Ty>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Float(FloatTy),
    Int(IntTy),
    /// An integer of any type.
    Integer,
    Bool,
    Tuple,
    /// The element and the length.
    Array,
    Slice,
    Ref {
        mutable: bool,
    },
    Adt(ItemId),
    Foreign(Rc<Foreign>),
    /// Anything that can be called: its parameters, and then its result.
    Fn,
    /// The trait's own arguments.
    Dyn(ItemId),
    /// A type parameter of the model.
    Open(Rc<str>),
    /// An associated type of a subject that is not known yet: the subject, then the trait's arguments.
    Projection(Option<Def>, Rc<str>),
    Value(i128),
    /// A const parameter whose value only the tracer knows, by the id of its local.
    Local(usize),
    /// Any other constant, by its position in `Types::lengths`.
    Length(usize),
}

/// `subject: def<args, bindings>`. A function's parameters are its trait's arguments.
#[derive(Clone)]
pub struct Bound {
    pub subject: Ty,
    pub def: Def,
    pub args: Vec<Ty>,
    pub bindings: Vec<(Rc<str>, Ty)>,
}

/// A function or a const with its generic arguments, after those of its impl or its trait. A trait's
/// first one is `Self`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub item: ItemId,
    pub args: Vec<Ty>,
    /// The float that stands for the model's type parameter, in an impl for that float.
    pub stand_in: Option<FloatTy>,
}

/// What a path or a method call means.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Item(Instance),
    Variant(Ty, usize),
    /// `subject::name::<args>`, while the subject is not known well enough.
    Associated {
        subject: Ty,
        name: Rc<str>,
        args: Vec<Ty>,
    },
    /// An item of another crate's trait. The arguments of the call choose the impl.
    Overloaded {
        subject: Ty,
        name: Rc<str>,
        of_trait: Option<Rc<str>>,
    },
    Unknown,
}

/// How a method is reached from its receiver.
#[derive(Clone)]
pub struct Pick {
    /// Each with the type that it gives.
    pub steps: Vec<(Step, Ty)>,
    /// Whether the result of the steps is then borrowed, and mutably.
    pub borrows: Option<bool>,
    pub target: Target,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// Through a reference, a `Box`, an `Rc` or an `Arc`.
    Pointer,
    /// From an array or a `Vec` to its slice.
    Slice,
    /// Through one of the crate's impls of `Deref`.
    Overloaded,
}

impl Instance {
    pub fn new(item: ItemId, args: Vec<Ty>) -> Self {
        Self { item, args, stand_in: None }
    }
}

impl Ty {
    pub fn of(head: Head, args: impl IntoIterator<Item = Ty>) -> Self {
        Ty::App(head, args.into_iter().collect())
    }

    pub fn plain(head: Head) -> Self {
        Ty::of(head, [])
    }

    pub fn reference(self, mutable: bool) -> Self {
        Ty::of(Head::Ref { mutable }, [self])
    }

    /// The argument, if this is a parameter.
    pub fn actual(&self) -> &Ty {
        if let Ty::Param(_, argument) = self { argument.actual() } else { self }
    }

    pub fn head(&self) -> Option<&Head> {
        if let Ty::App(head, _) = self.actual() { Some(head) } else { None }
    }

    pub fn args(&self) -> &[Ty] {
        if let Ty::App(_, args) = self.actual() { args } else { &[] }
    }

    pub fn arg(&self, index: usize) -> Ty {
        self.args().get(index).cloned().unwrap_or_default()
    }

    /// The type behind any references.
    pub fn referent(&self) -> &Ty {
        match self.actual() {
            Ty::App(Head::Ref { .. }, target) => target[0].referent(),
            _ => self,
        }
    }

    pub fn any(&self, test: &dyn Fn(&Ty) -> bool) -> bool {
        test(self.actual()) || self.args().iter().any(|arg| arg.any(test))
    }

    pub fn is_known(&self) -> bool {
        !self.any(&|part| {
            matches!(
                part,
                Ty::Unknown | Ty::Var(_) | Ty::App(Head::Integer | Head::Projection(..), _)
            )
        })
    }

    /// This type with what `change` gives in the place of a part. It sees outer parts first.
    pub fn map(&self, change: &mut dyn FnMut(&Ty) -> Option<Ty>) -> Ty {
        match (change(self), self) {
            (Some(changed), _) => changed,
            (None, Ty::App(head, args)) if !args.is_empty() => {
                Ty::of(head.clone(), args.iter().map(|arg| arg.map(change)))
            }
            (None, Ty::Param(name, argument)) => {
                Ty::Param(name.clone(), Rc::new(argument.map(change)))
            }
            (None, _) => self.clone(),
        }
    }

    /// As another function sees it, which knows nothing of this one's parameters.
    pub fn without_params(&self) -> Ty {
        self.map(&mut |part| matches!(part, Ty::Param(..)).then(|| part.actual().without_params()))
    }
}

impl Target {
    pub fn map(&self, change: &mut dyn FnMut(&Ty) -> Ty) -> Self {
        match self {
            Target::Item(instance) => Target::Item(Instance {
                args: instance.args.iter().map(change).collect(),
                ..*instance
            }),
            Target::Variant(ty, index) => Target::Variant(change(ty), *index),
            Target::Associated { subject, name, args } => Target::Associated {
                subject: change(subject),
                name: name.clone(),
                args: args.iter().map(change).collect(),
            },
            Target::Overloaded { subject, name, of_trait } => Target::Overloaded {
                subject: change(subject),
                name: name.clone(),
                of_trait: of_trait.clone(),
            },
            Target::Unknown => Target::Unknown,
        }
    }
}
