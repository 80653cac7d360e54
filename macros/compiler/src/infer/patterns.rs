//! Patterns, and the types that they give their locals.

use super::state::{Goal, Inference};
use crate::syntax::tree::{Field, Pat, PatKind};
use crate::types::{Head, Target, Ty};

impl<'a> Inference<'a> {
    /// False until it is known whether `subject` is a reference, where that matters.
    pub fn pattern(&mut self, pattern: &'a Pat, subject: &Ty, mut borrows: Option<bool>) -> bool {
        let mut subject = self.table.shallow(subject);
        let mut parts: Vec<(&'a Pat, Ty)> = Vec::new();
        match &pattern.kind {
            PatKind::Wild => {}
            PatKind::Bind { local, by_ref, inner } => {
                let mode = by_ref.or(borrows.filter(|_| !self.items.is_mutable(*local)));
                self.table.unify(
                    &self.local(*local),
                    &mode.map_or(subject.clone(), |mutable| subject.clone().reference(mutable)),
                );
                parts.extend(inner.as_deref().map(|inner| (inner, subject)));
            }
            PatKind::Typed(inner, written) => {
                let ty = self.open(&written.ty);
                self.table.unify(&ty, &subject);
                parts.push((inner, ty));
            }
            PatKind::Or(cases) => parts.extend(cases.iter().map(|case| (case, subject.clone()))),
            _ if self.is_open(self.table.deep(&subject).referent())
                && !matches!((&pattern.kind, subject.head()), (PatKind::Deref(_), Some(_))) =>
            {
                return false;
            }
            PatKind::Deref(inner) => {
                borrows = None;
                parts.push((
                    inner,
                    if matches!(subject.head(), Some(Head::Ref { .. })) {
                        subject.arg(0)
                    } else {
                        self.table.unknown()
                    },
                ));
            }
            _ => {
                while let Some(&Head::Ref { mutable }) = subject.head() {
                    (subject, borrows) = (
                        self.table.shallow(&subject.arg(0)),
                        Some(mutable && borrows.unwrap_or(true)),
                    );
                }
                parts = self.parts(pattern, &subject);
            }
        }
        for (pattern, subject) in parts {
            let subject = self.open(&subject);
            self.ask(Goal::Pattern { pattern, subject, borrows });
        }
        true
    }

    /// Where nothing else has told what a tuple pattern matches, rustc has taken it for a tuple. That
    /// matters only where a call has left the type to it.
    pub fn settle_tuples(&mut self) {
        for (goal, _) in self.goals.clone().into_iter().flatten() {
            if let Goal::Pattern {
                pattern: Pat { kind: PatKind::Tuple { items, rest: None }, .. },
                subject,
                ..
            } = goal
                && self
                    .open_tuples
                    .iter()
                    .any(|open| self.table.shallow(open) == self.table.shallow(&subject))
            {
                let tuple = Ty::of(
                    Head::Tuple,
                    items.iter().map(|_| self.table.unknown()).collect::<Vec<Ty>>(),
                );
                self.table.unify(&subject, &tuple);
            }
        }
    }

    /// The subpatterns, each with the type of what it matches.
    fn parts(&mut self, pattern: &'a Pat, subject: &Ty) -> Vec<(&'a Pat, Ty)> {
        match &pattern.kind {
            PatKind::Equal(value) => self.compare_with(subject, Some(value)),
            PatKind::Range { start, end, .. } => {
                [start, end].into_iter().for_each(|end| self.compare_with(subject, end.as_deref()))
            }
            PatKind::Tuple { items, rest } => {
                let types = if subject.head() == Some(&Head::Tuple) { subject.args() } else { &[] };
                let position = |at: usize| {
                    if rest.is_some_and(|rest| at >= rest) {
                        (types.len() + at).checked_sub(items.len())
                    } else {
                        Some(at)
                    }
                };
                return items
                    .iter()
                    .enumerate()
                    .map(|(at, item)| {
                        (
                            item,
                            position(at).and_then(|at| types.get(at)).cloned().unwrap_or_default(),
                        )
                    })
                    .collect();
            }
            PatKind::Slice { items, rest } => {
                if subject.head() == Some(&Head::Array) && rest.is_none() {
                    self.table.unify(&subject.arg(1), &Ty::plain(Head::Value(items.len() as i128)));
                }
                let element = self.types.element(subject).unwrap_or_default();
                let remainder = if subject.head() == Some(&Head::Slice) {
                    subject.clone()
                } else {
                    Ty::of(Head::Array, [element.clone(), Ty::Unknown])
                };
                return items
                    .iter()
                    .enumerate()
                    .map(|(at, item)| {
                        (item, if *rest == Some(at) { &remainder } else { &element }.clone())
                    })
                    .collect();
            }
            PatKind::Record { path, fields } => {
                let declared = match self.target_of(path) {
                    Target::Variant(ty, index)
                        if self.table.unify(&ty, subject) != crate::types::Fit::No =>
                    {
                        self.types.fields(&ty, index)
                    }
                    _ => Vec::new(),
                };
                let type_of = |name: &str| match name.strip_prefix('-') {
                    Some(back) => declared.get(declared.len().checked_sub(back.parse().ok()?)?),
                    None => declared.iter().find(|field| *Field::from(&field.0).name == *name),
                };
                return fields
                    .iter()
                    .map(|(name, item)| {
                        (item, type_of(name).map_or(Ty::Unknown, |field| field.1.clone()))
                    })
                    .collect();
            }
            _ => self.table.taint(subject),
        }
        Vec::new()
    }

    fn compare_with(&mut self, subject: &Ty, value: Option<&'a crate::syntax::tree::Expr>) {
        if let Some(value) = value {
            let value = self.expr(value);
            self.ask(Goal::Compare([subject.clone(), value]));
        }
    }
}
