//! Which of the crate's impls applies.

use super::context::{Env, Syntax, Types};
use super::table::{Fit, Table, VarKind};
use super::ty::{Bound, FloatTy, Head, Instance, Ty};
use crate::resolve::{Def, ItemId, Subject};
use crate::source::Kind;

pub enum Choice {
    None,
    One(Instance, Fit),
    Many,
}

impl Types {
    /// `item` with a new variable for each generic argument.
    pub fn fresh_instance(&self, table: &mut Table, item: ItemId) -> Instance {
        let args = (0..self.param_count(item)).map(|_| table.fresh(VarKind::Any)).collect();
        Instance { item, args, stand_in: None }
    }

    /// The one of `candidates` that `attempt` accepts. Impls do not overlap, so one that surely
    /// fits rules out those that may.
    pub(super) fn choose(
        &self,
        table: &mut Table,
        candidates: &[ItemId],
        attempt: &dyn Fn(&mut Table, &Env) -> Fit,
    ) -> Choice {
        let run = |table: &mut Table, item: ItemId| {
            let instance = self.fresh_instance(table, item);
            (attempt(table, &self.env(&instance)), instance)
        };
        let fits: Vec<Fit> =
            candidates.iter().map(|&item| table.trial(|table| run(table, item).0)).collect();
        let best = fits.iter().copied().max().unwrap_or(Fit::No);
        let mut chosen = candidates.iter().zip(&fits).filter(|(_, fit)| **fit == best);
        match (chosen.next(), chosen.next()) {
            _ if best == Fit::No => Choice::None,
            (Some((&item, _)), None) => Choice::One(run(table, item).1, best),
            _ => Choice::Many,
        }
    }

    /// The impl that the item of `env` is or is in.
    fn block(&self, env: &Env) -> ItemId {
        self.krate.item(env.item).owner.unwrap_or(env.item)
    }

    /// The trait of that impl.
    pub fn implemented(&self, env: &Env) -> Option<Bound> {
        let parsed = self.parsed(self.block(env))?;
        let Syntax::Impl(_, Some(path)) = &parsed.syntax else { return None };
        Some(self.lower_bound(env, env.param("Self")?.clone(), path, path.segments.len()))
    }

    /// The trait of an impl, without its arguments.
    pub fn trait_of(&self, block: ItemId) -> Option<Def> {
        let parsed = self.parsed(block)?;
        let Syntax::Impl(_, Some(path)) = &parsed.syntax else { return None };
        let names = super::names::names(path, path.segments.len());
        Some(
            self.krate
                .resolve(self.krate.item(block).scope, &names, crate::resolve::Namespace::Type)
                .0,
        )
    }

    /// Whether the impl of `env` is for `subject`, and its own bounds hold.
    pub(super) fn applies(&self, table: &mut Table, env: &Env, subject: &Ty, args: &[Ty]) -> Fit {
        let mut fit = table.unify(env.param("Self").unwrap_or(&Ty::Unknown), subject);
        if fit != Fit::No
            && !args.is_empty()
            && let Some(own) = self.implemented(env)
        {
            fit = fit.min(table.unify_all(&own.args, args));
        }
        if fit != Fit::No {
            let block = Env { item: self.block(env), ..env.clone() };
            fit = self
                .bounds(&block)
                .iter()
                .fold(fit, |fit, bound| fit.min(self.holds(table, bound)));
        }
        fit
    }

    /// Which of the crate's structs and enums `ty` may be, or refer to.
    pub(super) fn subject(&self, table: &Table, ty: &Ty) -> Option<Subject> {
        let mut ty = table.deep(ty);
        while let Some(Head::Ref { .. }) = ty.head() {
            ty = ty.arg(0);
        }
        match (self.own_adt(&ty), ty.head()) {
            (Some(adt), _) => Some(Subject::Adt(adt)),
            (_, None) if matches!(table.kind(&ty), Some(VarKind::Int | VarKind::Float)) => None,
            (_, Some(Head::Foreign(foreign))) if foreign.home.is_none() => None,
            (_, None | Some(Head::Foreign(_) | Head::Open(_) | Head::Projection(..))) => {
                Some(Subject::Any)
            }
            _ => None,
        }
    }

    pub fn impls(&self, def: &Def) -> Vec<ItemId> {
        self.impls_for(def, Some(Subject::Any))
    }

    pub(super) fn impls_for(&self, def: &Def, subject: Option<Subject>) -> Vec<ItemId> {
        let name = match def {
            &Def::Item(item) => self.krate.item(item).name().to_owned(),
            Def::Foreign(foreign) => foreign.name().to_owned(),
            _ => return Vec::new(),
        };
        let is_it = |found: Def| {
            matches!((&found, def), (Def::Foreign(found), Def::Foreign(_)) if found.name() == name)
                || found == *def
        };
        let mut impls = self.krate.impls_for(&name, subject);
        impls.retain(|&block| !self.is_std(block) && self.trait_of(block).is_some_and(is_it));
        impls
    }

    pub fn select(&self, table: &mut Table, bound: &Bound) -> Choice {
        self.choose(
            table,
            &self.impls_for(&bound.def, self.subject(table, &bound.subject)),
            &|table, env| self.applies(table, env, &bound.subject, &bound.args),
        )
    }

    /// Whether the crate implements std's trait `name` for `ty` by hand.
    pub fn has_impl(&self, ty: &Ty, name: &str) -> bool {
        let mut table = Table::default();
        let def = Def::foreign(vec!["std".to_owned(), name.to_owned()], None);
        let bound = Bound { subject: table.open(ty), def, args: Vec::new(), bindings: Vec::new() };
        !matches!(self.select(&mut table, &bound), Choice::None)
    }

    pub(super) fn implemented_type(
        &self,
        table: &mut Table,
        def: &Def,
        name: &str,
        args: &[Ty],
    ) -> Option<Ty> {
        let bound = Bound {
            subject: args[0].clone(),
            def: def.clone(),
            args: args[1..].to_vec(),
            bindings: Vec::new(),
        };
        let Choice::One(block, _) = self.select(table, &bound) else { return None };
        Some(self.aliased(&Instance { item: self.krate.member(block.item, name)?, ..block }))
    }

    /// The type `name` of the one impl for `subject` that has one.
    pub(super) fn only_associated_type(
        &self,
        table: &mut Table,
        name: &str,
        subject: &Ty,
    ) -> Option<Ty> {
        let mut members = self.krate.members_for(name, self.subject(table, subject));
        members.retain(|&member| {
            self.krate.item(member).kind() == Kind::Alias && self.is_in(member, Kind::Impl)
        });
        let Choice::One(alias, _) =
            self.choose(table, &members, &|table, env| self.applies(table, env, subject, &[]))
        else {
            return None;
        };
        Some(self.aliased(&alias))
    }

    pub fn is_in(&self, member: ItemId, kind: Kind) -> bool {
        self.krate.item(member).owner.is_some_and(|owner| self.krate.item(owner).kind() == kind)
    }

    /// The crate's items of this name in impls of other crates' traits. An empty name for the trait
    /// stands for any of std's.
    fn overloads(
        &self,
        of_trait: Option<&str>,
        name: &str,
        subject: Option<Subject>,
    ) -> impl Iterator<Item = ItemId> {
        let is_wanted = move |def: Def| match (def, of_trait) {
            (Def::Foreign(foreign), Some("")) => {
                foreign.is_std()
                    || foreign.home.is_some()
                    || super::names::operator_method(foreign.name()).is_some()
            }
            (Def::Foreign(foreign), _) => of_trait.is_none_or(|name| name == foreign.name()),
            _ => false,
        };
        let is_absent =
            of_trait.is_some_and(|name| !name.is_empty() && self.krate.impls_of(name).is_empty());
        let members = if is_absent { Vec::new() } else { self.krate.members_for(name, subject) };
        members.into_iter().filter(move |&member| {
            !self.is_std(member)
                && self
                    .krate
                    .item(member)
                    .owner
                    .and_then(|block| self.trait_of(block))
                    .is_some_and(is_wanted)
        })
    }

    pub fn has_overload(&self, of_trait: Option<&str>, name: &str) -> bool {
        self.overloads(of_trait, name, Some(Subject::Any)).next().is_some()
    }

    /// The one of those for `subject` that takes `args`.
    pub fn overload(
        &self,
        table: &mut Table,
        of_trait: Option<&str>,
        name: &str,
        subject: &Ty,
        args: &[Ty],
    ) -> Choice {
        let takes_self = matches!(of_trait, Some("" | "Clone" | "Iterator" | "IntoIterator"));
        let sought = match (self.subject(table, subject), args.first()) {
            (Some(Subject::Any), Some(receiver)) if takes_self => self.subject(table, receiver),
            (sought, _) => sought,
        };
        // Other impls than the crate's may apply unless one of its types is sure to take part.
        let is_own = |ty: &Ty| {
            let ty = table.deep(ty);
            self.own_adt(ty.referent()).is_some()
                || matches!(ty.referent().head(), Some(Head::Foreign(foreign)) if foreign.home.is_some())
        };
        let is_open = |ty: &Ty| table.kind(table.deep(ty).referent()) == Some(VarKind::Any);
        if !is_own(subject) && !args.iter().any(is_own) {
            let may_apply = (is_open(subject) || args.iter().any(is_open))
                && self.overloads(of_trait, name, sought).next().is_some();
            return if may_apply { Choice::Many } else { Choice::None };
        }
        let candidates: Vec<ItemId> = self.overloads(of_trait, name, sought).collect();
        let has_open_subject = is_open(subject) && !args.is_empty();
        self.choose(table, &candidates, &|table, env| {
            let is_chosen_by_arguments = has_open_subject
                || self.implemented(env).is_some_and(|bound| {
                    !bound.args.is_empty()
                        || bound.foreign_name().is_some_and(|name| name.starts_with("Partial"))
                });
            let params = self.signature(env).0;
            let mut fit = table.unify(env.param("Self").unwrap_or(&Ty::Unknown), subject);
            if fit != Fit::No {
                let taken = table.unify_all(&params, args);
                fit = if is_chosen_by_arguments || taken != Fit::No { fit.min(taken) } else { fit };
            }
            if fit == Fit::No { fit } else { fit.min(self.applies(table, env, subject, &[])) }
        })
    }

    /// What runs for `instance`: itself, unless it is a trait's item that an impl has its own of.
    pub fn implementation(&self, instance: &Instance) -> Option<Instance> {
        let instance =
            Instance { args: instance.args.iter().map(Ty::without_params).collect(), ..*instance };
        if !self.is_in(instance.item, Kind::Trait) {
            return Some(instance);
        }
        if let Some(known) = self.implementations.borrow().get(&instance) {
            return known.clone();
        }
        let found =
            self.implementation_for(&instance, None).or_else(|| self.for_both_floats(&instance));
        self.implementations.borrow_mut().insert(instance, found.clone());
        found
    }

    fn implementation_for(
        &self,
        instance: &Instance,
        stand_in: Option<FloatTy>,
    ) -> Option<Instance> {
        let item = self.krate.item(instance.item);
        let of_trait = item.owner?;
        let mut table = Table::default();
        table.stand_in = stand_in;
        let args: Vec<Ty> = instance.args.iter().map(|arg| table.open(arg)).collect();
        let (outer, own) = args.split_at_checked(self.param_count(of_trait))?;
        let bound = Bound {
            subject: outer.first()?.clone(),
            def: Def::Item(of_trait),
            args: outer[1..].to_vec(),
            bindings: Vec::new(),
        };
        // Another crate may implement the trait for a type of its own.
        let is_closed = !matches!(bound.subject.head(), None | Some(Head::Open(_) | Head::Dyn(_)));
        let Choice::One(block, fit) = self.select(&mut table, &bound) else { return None };
        if !is_closed && fit != Fit::Yes || !self.krate.item(block.item).surely_exists {
            return None;
        }
        let closed = |args: &[Ty]| args.iter().map(|arg| table.close(arg)).collect::<Vec<Ty>>();
        match self.krate.member(block.item, item.name()) {
            Some(member) => Some(Instance {
                item: member,
                args: [closed(&block.args), closed(own)].concat(),
                stand_in,
            }),
            None if self.krate.has_unread_members(block.item)
                || self.krate.item(block.item).unknown_attribute.is_some() =>
            {
                None
            }
            None => Some(Instance::new(instance.item, closed(&args))),
        }
    }

    /// A generic model has derivatives for `f32` and `f64`. One impl serves if it is the only one,
    /// or if the other has the same text but for the name of the float.
    fn for_both_floats(&self, instance: &Instance) -> Option<Instance> {
        if !instance
            .args
            .iter()
            .any(|arg| arg.any(&|part| part.head() == Some(&Head::Float(FloatTy::Param))))
        {
            return None;
        }
        let text = |found: &Instance| {
            self.krate.item(found.item).declaration.code.fingerprint().replace("f32", "f64")
        };
        let meaning = |found: &Instance| (text(found), self.krate.item(found.item).scope);
        match [FloatTy::F64, FloatTy::F32]
            .map(|float| self.implementation_for(instance, Some(float)))
        {
            [Some(double), Some(single)] => {
                (meaning(&double) == meaning(&single)).then_some(double)
            }
            [double, single] => double.or(single),
        }
    }

    /// `instance`, with the arguments that those of a call add to what it has.
    pub fn completed(&self, instance: &Instance, args: &[Ty]) -> Instance {
        let mut table = Table::default();
        let open = Instance {
            args: instance.args.iter().map(|arg| table.open(arg)).collect(),
            ..*instance
        };
        let env = self.env(&open);
        for (param, arg) in self.signature(&env).0.iter().zip(args) {
            let arg = table.open(arg);
            if table.trial(|table| table.unify(param, &arg)) != Fit::No {
                table.unify(param, &arg);
            }
        }
        self.bounds(&env).iter().for_each(|bound| _ = self.holds(&mut table, bound));
        Instance { args: open.args.iter().map(|arg| table.close(arg)).collect(), ..open }
    }
}
