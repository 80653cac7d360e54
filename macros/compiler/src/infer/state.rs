//! What is known while one function is inferred, and what is still asked.

use crate::resolve::ScopeId;
use crate::syntax::Items;
use crate::syntax::tree::{Closure, Expr, Function, Label, LocalId, Method, Pat, Path};
use crate::types::{Bound, Head, Pick, Table, Target, Ty, Types, VarKind};
use indexmap::IndexMap;
use std::rc::Rc;

pub struct Inference<'a> {
    pub items: &'a Items,
    pub types: &'a Types,
    pub function: &'a Function,
    pub table: Table,
    /// From the function's first local on.
    pub locals: Vec<Ty>,
    /// Of the function, and of the closures around the point at hand.
    pub results: Vec<Ty>,
    /// The values that each loop or block around it is left with.
    pub exits: Vec<(Label, Vec<Ty>)>,
    /// Each with the position of the one around it.
    pub closures: Vec<(&'a Closure, Option<usize>)>,
    pub closure: Option<usize>,

    /// Those that have been met are gone. Each is within a closure, or none.
    pub goals: Vec<Option<(Goal<'a>, Option<usize>)>>,
    /// By variable: the goals that its value may help.
    pub waiting: IndexMap<usize, Vec<usize>>,
    /// How much of the table's trail has woken its goals.
    pub woken: usize,
    /// How many associated types are being looked up within each other.
    pub projections: usize,
    /// The results of `into`, and the items of `tuple_windows` and its kin.
    pub open_tuples: Vec<Ty>,
    /// Typed-out code calls a few methods thousands of times.
    pub known_methods: IndexMap<(Ty, ScopeId, &'a str), Rc<KnownMethod>>,

    pub exprs: Vec<(&'a Expr, Ty)>,
    pub paths: Vec<(&'a Path, Target)>,
    pub picks: Vec<(&'a Method, Pick)>,
}

pub struct KnownMethod {
    pub pick: Pick,
    pub params: Vec<Ty>,
    pub output: Ty,
}

/// A question that the types may not answer yet.
#[derive(Clone)]
pub enum Goal<'a> {
    Coerce {
        from: Ty,
        to: Ty,
    },
    /// The arms of a branch, or the items of a list.
    Join {
        parts: Vec<Ty>,
        result: Ty,
    },
    Holds(Bound),
    Project {
        projection: Ty,
        result: Ty,
    },
    Field {
        base: Ty,
        name: Rc<str>,
        result: Ty,
    },
    Index {
        base: Ty,
        index: Ty,
        result: Ty,
    },
    Deref {
        base: Ty,
        result: Ty,
    },
    Operator {
        method: Rc<str>,
        operands: Vec<Ty>,
        result: Ty,
    },
    Compare([Ty; 2]),
    Method {
        method: &'a Method,
        receiver: Ty,
        args: Vec<Ty>,
        result: Ty,
    },
    /// With `args`, it is called, and `result` is that of the call.
    Path {
        path: &'a Path,
        target: Target,
        args: Option<Vec<Ty>>,
        result: Ty,
    },
    Call {
        callee: Ty,
        args: Vec<Ty>,
        result: Ty,
    },
    /// `borrows` is the default binding mode.
    Pattern {
        pattern: &'a Pat,
        subject: Ty,
        borrows: Option<bool>,
    },
}

impl<'a> Inference<'a> {
    pub fn new(items: &'a Items, function: &'a Function) -> Self {
        let mut table = Table::default();
        Self {
            items,
            types: &items.types,
            function,
            locals: function.locals.clone().map(|_| table.fresh(VarKind::Any)).collect(),
            table,
            results: Vec::new(),
            exits: Vec::new(),
            closures: Vec::new(),
            closure: None,
            goals: Vec::new(),
            waiting: IndexMap::new(),
            woken: 0,
            projections: 0,
            open_tuples: Vec::new(),
            known_methods: IndexMap::new(),
            exprs: Vec::new(),
            paths: Vec::new(),
            picks: Vec::new(),
        }
    }

    pub fn fresh(&mut self) -> Ty {
        self.table.fresh(VarKind::Any)
    }

    pub fn local(&self, local: LocalId) -> Ty {
        let known =
            local.checked_sub(self.function.locals.start).and_then(|at| self.locals.get(at));
        known.cloned().unwrap_or_default()
    }

    /// Whether nothing is known of `ty`, not even that it is a number.
    pub fn is_open(&self, ty: &Ty) -> bool {
        self.table.kind(ty) == Some(VarKind::Any)
    }

    /// `ty` with variables for what is unknown, and for its associated types.
    pub fn open(&mut self, ty: &Ty) -> Ty {
        let ty = self.table.open(ty);
        ty.map(&mut |part| {
            let Ty::App(head @ Head::Projection(..), args) = part else { return None };
            let projection =
                Ty::of(head.clone(), args.iter().map(|arg| self.open(arg)).collect::<Vec<Ty>>());
            Some(self.asking(|result| Goal::Project { projection, result }))
        })
    }

    /// The result of a goal.
    pub fn asking(&mut self, goal: impl FnOnce(Ty) -> Goal<'a>) -> Ty {
        let result = self.fresh();
        self.ask(goal(result.clone()));
        result
    }

    /// Notes that the closures around this point cannot be passive code of the model's.
    pub fn note_private(&mut self, name: &str) {
        let mut around = self.closure;
        while let Some((closure, outer)) = around.map(|position| self.closures[position]) {
            closure.source.private.get_or_init(|| name.to_owned());
            around = outer;
        }
    }

    /// Writes what has been found into the tree.
    pub fn finish(mut self) {
        self.solve();
        self.settle_tuples();
        self.give_up();
        self.table.apply_defaults();
        self.solve();
        let table = &self.table;
        for (local, ty) in self.function.locals.clone().zip(&self.locals) {
            self.items.set_local_type(local, table.close(ty));
        }
        for (expr, ty) in &self.exprs {
            expr.ty.get_or_init(|| table.close(ty));
        }
        for (path, target) in self.paths.iter().rev() {
            path.inferred.get_or_init(|| target.map(&mut |ty| table.close(ty)));
        }
        for (method, Pick { steps, borrows, target }) in &self.picks {
            let steps = steps.iter().map(|(step, ty)| (*step, table.close(ty))).collect();
            method.pick.get_or_init(|| Pick {
                steps,
                borrows: *borrows,
                target: target.map(&mut |ty| table.close(ty)),
            });
        }
    }
}
