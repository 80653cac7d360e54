//! Which method a call means, in rustc's order: at each step of autoderef, by value, then by `&`,
//! then by `&mut`, and each time an inherent method before a trait's.

use super::context::{Env, Syntax, Types};
use super::impls::Choice;
use super::table::{Fit, Table, VarKind};
use super::ty::{Bound, Head, Instance, Pick, Step, Target, Ty};
use crate::resolve::{Def, ItemId};
use crate::source::Kind;

const MOST_STEPS: usize = 12;

pub enum Probe {
    /// Its target is unknown if the steps end at a type of which not all is known.
    Found(Pick),
    /// The receiver's type is not known well enough.
    Waits,
}

/// The items of one name that a scope can call, by how they rank.
#[derive(Default)]
struct Candidates {
    inherent: Vec<ItemId>,
    /// The items of the crate's traits.
    provided: Vec<ItemId>,
    /// Those in its impls of other crates' traits.
    overloaded: Vec<ItemId>,
    std_inherent: Vec<ItemId>,
    std_provided: Vec<ItemId>,
}

/// What is found for one type, and whether the bounds of a blanket impl surely hold.
type Found = Option<(Target, bool)>;

impl Types {
    /// Whether the crate has any function or const of this name in an impl or a trait.
    pub fn has_member(&self, name: &str) -> bool {
        self.krate.members_named(name).into_iter().any(|member| !self.is_std(member))
    }

    fn candidates(
        &self,
        env: &Env,
        members: &[ItemId],
        keep: &dyn Fn(ItemId) -> bool,
    ) -> Candidates {
        let mut all = Candidates::default();
        for &member in members {
            let item = self.krate.item(member);
            let Some(owner) = item.owner.filter(|_| item.kind() != Kind::Alias && keep(member))
            else {
                continue;
            };
            match (self.is_std(member), self.trait_of(owner)) {
                (true, None) => all.std_inherent.push(member),
                (true, Some(_)) => all.std_provided.push(member),
                (false, None) if self.is_in(member, Kind::Trait) => all.provided.push(member),
                (false, None) if self.krate.is_visible(member, env.scope) => {
                    all.inherent.push(member)
                }
                (false, Some(Def::Foreign(_))) => all.overloaded.push(member),
                _ => {}
            }
        }
        all
    }

    /// How the method takes its receiver: by value, or by a reference that may be mutable.
    fn receiver_mode(&self, member: ItemId) -> Option<Option<bool>> {
        let parsed = self.parsed(member)?;
        let Syntax::Function(signature) = &parsed.syntax else { return None };
        match &*signature.receiver()?.ty {
            syn::Type::Reference(reference) => Some(Some(reference.mutability.is_some())),
            syn::Type::Path(path) if path.path.is_ident("Self") => Some(None),
            _ => None,
        }
    }

    pub fn takes_mutably(&self, method: ItemId) -> bool {
        self.receiver_mode(method) == Some(Some(true))
    }

    /// The next type of autoderef.
    pub fn step(&self, table: &mut Table, ty: &Ty) -> Option<(Step, Ty)> {
        if let Some(target) = self.pointee(ty) {
            return Some((Step::Pointer, target));
        }
        if let Some(element) = self.element(ty).filter(|_| ty.head() != Some(&Head::Slice)) {
            return Some((Step::Slice, Ty::of(Head::Slice, [element])));
        }
        self.own_adt(ty)?;
        let Choice::One(deref, _) = self.overload(table, Some("Deref"), "deref", ty, &[]) else {
            return None;
        };
        Some((Step::Overloaded, self.signature(&self.env(&deref)).1.arg(0)))
    }

    /// `receiver.name(..)`. If `is_last_resort`, another crate's type is taken for any that it may be
    /// an alias of.
    pub fn method(
        &self,
        table: &mut Table,
        env: &Env,
        receiver: &Ty,
        name: &str,
        is_last_resort: bool,
    ) -> Probe {
        let mut steps: Vec<(Step, Ty)> = Vec::new();
        let mut ty = table.shallow(receiver);
        let mut doubtful: Option<Pick> = None;
        let unknown =
            |steps: Vec<(Step, Ty)>| Pick { steps, borrows: None, target: Target::Unknown };
        while steps.len() < MOST_STEPS {
            if table.kind(table.deep(&ty).referent()) == Some(VarKind::Any) {
                return Probe::Waits;
            }
            let members = self.krate.members_for(name, self.subject(table, &ty));
            let modes = [None, Some(false), Some(true)].map(|mode| {
                (
                    mode,
                    self.candidates(env, &members, &|member| {
                        self.receiver_mode(member) == Some(mode)
                    }),
                )
            });
            let mut subjects: Vec<(Option<bool>, Ty, &Candidates)> = Vec::new();
            for borrows in [None, Some(false), Some(true)] {
                let adjusted = borrows.map_or(ty.clone(), |mutable| ty.clone().reference(mutable));
                for (mode, candidates) in modes.iter().rev() {
                    match (mode, &adjusted) {
                        (None, _) => subjects.push((borrows, adjusted.clone(), candidates)),
                        (&Some(mutable), Ty::App(head, target))
                            if *head == (Head::Ref { mutable }) =>
                        {
                            subjects.push((borrows, table.shallow(&target[0]), candidates))
                        }
                        _ => {}
                    }
                }
            }
            // A parameter has the methods of its bounds first, however they take it.
            let ranks = [Self::inherent_item, Self::trait_item];
            let mut attempts: Vec<_> =
                subjects.iter().flat_map(|subject| [0, 1].map(|rank| (subject, rank))).collect();
            attempts.sort_by_key(|((borrows, ..), rank)| (*borrows, *rank));
            let by_bounds =
                |subject: &&(Option<bool>, Ty, &Candidates)| matches!(subject.1, Ty::Param(..));
            let as_std = subjects.iter().filter(by_bounds).map(|subject| (subject, 2));
            for ((borrows, subject, candidates), rank) in attempts.into_iter().chain(as_std) {
                let found = match ranks.get(rank) {
                    Some(find) => find(self, table, env, subject, candidates, is_last_resort),
                    None => self.std_item_of(table, subject, candidates),
                };
                let Some((target, is_sure)) = found else { continue };
                let pick = Pick { steps: steps.clone(), borrows: *borrows, target };
                match (&doubtful, is_sure) {
                    (Some(earlier), _) if same_item(&earlier.target, &pick.target) => {}
                    (Some(_), _) => return Probe::Found(unknown(Vec::new())),
                    (None, true) => return Probe::Found(pick),
                    (None, false) => {}
                }
                // A blanket impl that may apply to a reference more likely applies to what it refers to.
                if is_sure
                    || doubtful.is_none()
                    || matches!(ty.head(), Some(head) if !matches!(head, Head::Ref { .. }))
                        && borrows.is_none()
                {
                    doubtful = Some(pick);
                }
            }
            let Some((step, next)) = self.step(table, &ty) else { break };
            ty = table.shallow(&next);
            steps.push((step, next));
        }
        match doubtful {
            None if table.kind(&ty).is_some() => Probe::Waits,
            _ => Probe::Found(doubtful.unwrap_or(unknown(steps))),
        }
    }

    /// `subject::name`. `None` if the subject is not known well enough.
    pub fn associated(
        &self,
        table: &mut Table,
        env: &Env,
        subject: &Ty,
        name: &str,
    ) -> Option<Target> {
        let subject = table.shallow(subject);
        if table.kind(&subject) == Some(VarKind::Any) {
            return None;
        }
        let mut all = self.candidates(
            env,
            &self.krate.members_for(name, self.subject(table, &subject)),
            &|_| true,
        );
        let is_param = matches!(subject, Ty::Param(..));
        // `f64::from` is not that of num-traits.
        let converts = |bound: &Bound| bound.foreign_name() == Some("From");
        let has_numeric_traits =
            is_param && !(name == "from" && self.bounds_of(env, &subject).iter().any(converts));
        all.std_provided.retain(|_| has_numeric_traits);
        let found = self
            .inherent_item(table, env, &subject, &all, false)
            .or_else(|| self.trait_item(table, env, &subject, &all, false));
        Some(
            found
                .or_else(|| self.std_item_of(table, &subject, &all))
                .map_or(Target::Unknown, |found| found.0),
        )
    }

    /// The one of `members` whose impl is for `subject`.
    fn in_impl(
        &self,
        table: &mut Table,
        members: &[ItemId],
        subject: &Ty,
        takes_aliases: bool,
    ) -> Choice {
        self.choose(table, members, &|table, env| match self.is_for(
            table,
            env,
            subject,
            takes_aliases,
        ) {
            true => self.applies(table, env, subject, &[]),
            false => Fit::No,
        })
    }

    /// Whether the impl of `env` is for all types, or for one that is surely of the kind of `subject`.
    fn is_for(&self, table: &Table, env: &Env, subject: &Ty, takes_aliases: bool) -> bool {
        let own = table.deep(env.param("Self").unwrap_or(&Ty::Unknown));
        let subject = table.deep(subject);
        match (own.referent().actual(), subject.referent().actual()) {
            (Ty::Unknown, _) => false,
            (Ty::App(a, these), Ty::App(b, those)) => {
                table.heads((a, these), (b, those))
                    >= if takes_aliases { Fit::Maybe } else { Fit::Yes }
            }
            _ => true,
        }
    }

    fn inherent_item(
        &self,
        table: &mut Table,
        env: &Env,
        subject: &Ty,
        all: &Candidates,
        _: bool,
    ) -> Found {
        let bounds = match (subject, subject.head()) {
            _ if all.provided.is_empty() => Vec::new(),
            (Ty::Param(..), _) => self.bounds_of(env, subject),
            (_, Some(Head::Open(_))) => self
                .model_bounds
                .borrow()
                .iter()
                .filter(|bound| bound.subject.actual() == subject)
                .cloned()
                .collect(),
            (_, Some(&Head::Dyn(item))) => self.with_supertraits(vec![Bound {
                subject: subject.clone(),
                def: Def::Item(item),
                args: subject.args().to_vec(),
                bindings: Vec::new(),
            }]),
            _ => Vec::new(),
        };
        for &member in &all.provided {
            let is_its = |bound: &&Bound| {
                self.krate.item(member).owner.is_some_and(|owner| bound.def == Def::Item(owner))
            };
            let bounds: Vec<&Bound> = bounds.iter().filter(is_its).collect();
            if let Some(first) = bounds.first() {
                let instance = self.fresh_instance(table, member);
                let known =
                    std::iter::once(subject).chain(first.args.iter().filter(|_| bounds.len() == 1));
                table.unify_all(&instance.args, &known.cloned().collect::<Vec<Ty>>());
                return Some((Target::Item(instance), true));
            }
        }
        if matches!(subject, Ty::Param(..)) {
            return None;
        }
        [&all.inherent, &all.std_inherent].into_iter().find_map(|members| {
            match self.in_impl(table, members, subject, false) {
                Choice::One(instance, _) => Some((Target::Item(instance), true)),
                Choice::Many => Some((Target::Unknown, true)),
                Choice::None => None,
            }
        })
    }

    fn trait_item(
        &self,
        table: &mut Table,
        env: &Env,
        subject: &Ty,
        all: &Candidates,
        takes_aliases: bool,
    ) -> Found {
        let is_param = matches!(subject, Ty::Param(..));
        let own_block = self.krate.item(env.item).owner;
        let is_in_scope = |def: &Def, name: &str| {
            let is_own = own_block.is_some_and(|block| {
                Def::Item(block) == *def || self.trait_of(block).as_ref() == Some(def)
            });
            is_own || self.krate.has_trait(env.scope, name, def)
        };
        for &member in &all.provided {
            let Some(owner) = self.krate.item(member).owner else { continue };
            if !is_in_scope(&Def::Item(owner), self.krate.item(owner).name()) {
                continue;
            }
            let impls = self.impls_for(&Def::Item(owner), self.subject(table, subject));
            let fit = |&block: &ItemId| {
                let mut is_blanket = false;
                let fit = table.trial(|table| {
                    let instance = self.fresh_instance(table, block);
                    let env = self.env(&instance);
                    is_blanket =
                        env.param("Self").is_some_and(|own| matches!(own.referent(), Ty::Var(_)));
                    let may_apply = self.is_for(table, &env, subject, takes_aliases)
                        && (is_blanket || !is_param);
                    if may_apply { self.applies(table, &env, subject, &[]) } else { Fit::No }
                });
                if is_blanket || fit == Fit::No { fit } else { Fit::Yes }
            };
            let best = impls.iter().map(fit).max().unwrap_or(Fit::No);
            if best != Fit::No {
                let instance = self.fresh_instance(table, member);
                table.unify(instance.args.first().unwrap_or(&Ty::Unknown), subject);
                return Some((Target::Item(instance), best == Fit::Yes));
            }
        }
        for &member in &all.overloaded {
            let item = self.krate.item(member);
            let Some(def @ Def::Foreign(_)) = item.owner.and_then(|block| self.trait_of(block))
            else {
                continue;
            };
            let Def::Foreign(foreign) = &def else { continue };
            // A glob of another crate may have brought it.
            let may_be_imported = || {
                !self.krate.is_whole()
                    || self
                        .krate
                        .lexical_scopes(env.scope)
                        .any(|scope| !self.krate.foreign_globs(scope).is_empty())
            };
            let fits = |table: &mut Table| {
                if let Choice::One(..) = self.in_impl(table, &[member], subject, takes_aliases) {
                    Fit::Yes
                } else {
                    Fit::No
                }
            };
            if (is_param || is_in_scope(&def, foreign.name()) || may_be_imported())
                && table.trial(fits) != Fit::No
            {
                return Some((
                    Target::Overloaded {
                        subject: subject.clone(),
                        name: item.name().into(),
                        of_trait: Some(foreign.name().into()),
                    },
                    true,
                ));
            }
        }
        (!is_param).then(|| self.std_trait_item(table, subject, all)).flatten()
    }

    /// The traits of other crates mirror the methods of std, so those give a parameter's types.
    fn std_item_of(&self, table: &mut Table, subject: &Ty, all: &Candidates) -> Found {
        match self.in_impl(table, &all.std_inherent, subject, false) {
            Choice::One(instance, _)
                if matches!(subject.head(), Some(Head::Float(_) | Head::Int(_))) =>
            {
                Some((Target::Item(instance), true))
            }
            _ => self.std_trait_item(table, subject, all),
        }
    }

    fn std_trait_item(&self, table: &mut Table, subject: &Ty, all: &Candidates) -> Found {
        let holds = |table: &mut Table, env: &Env| {
            Fit::of(self.applies(table, env, subject, &[]) == Fit::Yes)
        };
        let Choice::One(instance, _) = self.choose(table, &all.std_provided, &holds) else {
            return None;
        };
        Some((Target::Item(instance), true))
    }
}

fn same_item(a: &Target, b: &Target) -> bool {
    matches!((a, b), (Target::Item(Instance { item: a, .. }), Target::Item(Instance { item: b, .. })) if a == b)
}
