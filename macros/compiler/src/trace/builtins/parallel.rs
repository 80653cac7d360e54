//! rayon's iterators. Each is traced as its serial twin, and its loop is marked for the stage that
//! puts it on threads again.

use super::iterators::{Adaptor, Iter, Maker, Source, adapted};
use super::methods::Call;
use super::runs::Totals;
use crate::graph::{IntOp, NodeId, Op};
use crate::resolve::Def;
use crate::syntax::tree::{BinOp, Method, Path};
use crate::trace::values::value::{Kind, Place, Value};
use crate::trace::{Flow, Stop, Tracer};
use proc_macro2::{Ident, Span};
use quote::quote;
use std::rc::Rc;

/// The methods of rayon that differ from their serial twins only by `par_`.
const SOURCES: &str = "par_iter par_iter_mut into_par_iter par_windows par_chunks par_chunks_mut \
    par_chunks_exact par_chunks_exact_mut par_rchunks par_rchunks_mut par_rchunks_exact \
    par_rchunks_exact_mut";

impl Iter {
    /// Whether it is one of rayon's.
    fn is_parallel(&self) -> bool {
        self.has_mark(false)
    }

    /// Whether the source runs its items on threads.
    pub(super) fn is_spread(&self) -> bool {
        self.has_mark(true)
    }

    fn has_mark(&self, must_spread: bool) -> bool {
        match &self.source {
            &Source::Adapted(_, Adaptor::Parallel { spreads }) if spreads || !must_spread => true,
            Source::Adapted(inner, _) | Source::Zip(inner, _) | Source::Chain(inner, _) => {
                inner.has_mark(must_spread)
            }
            _ => false,
        }
    }
}

/// `method` as a call that the tracer has made up, under another name.
fn renamed(method: &Method, name: &str) -> Rc<Method> {
    Rc::new(Method {
        name: name.into(),
        ident: Ident::new(name, method.ident.span()),
        env: None,
        pick: Default::default(),
        ..method.clone()
    })
}

fn is_shared(value: &Value) -> bool {
    match value {
        Value::Opaque(opaque) => opaque.ty.as_ref().is_some_and(|ty| ty.is_shared_reference()),
        _ => matches!(value, Value::Ref { mutable: false, .. }),
    }
}

/// `source` as the result of `call` on `receiver`, which is how passive code makes it again.
fn made_by(call: &Call, receiver: Value, source: Source) -> Value {
    Value::Iter(Rc::new(Iter {
        source,
        site: call.site,
        ingredients: [&[receiver], call.args].concat(),
        made_by: Some(Maker::Method(call.method.clone())),
    }))
}

impl Tracer<'_> {
    /// The item of `iter` for a loop over all of them, whose counter is `index`.
    pub(in crate::trace) fn item_of_loop(
        &mut self,
        iter: &Iter,
        index: NodeId,
        span: Span,
    ) -> Flow<Value> {
        if iter.is_spread() && !self.graph[index].is_constant() {
            self.builtins.parallel_loops.insert(self.scope());
        }
        self.nth(iter, index, span)
    }

    /// `value` is what `receiver` holds behind its references. `None` also for the methods that
    /// parallel and serial iterators have in common.
    pub(super) fn parallel_method(
        &mut self,
        receiver: &Place,
        value: &Value,
        call: &Call,
    ) -> Flow<Option<Value>> {
        match value {
            Value::Iter(iter) if iter.is_parallel() => self.parallel_step(iter, call),
            Value::Compound(Kind::Record(_), _) => Ok(None),
            _ if !call.method.name.contains("par_") => Ok(None),
            _ if call.method.name == "par_extend"
                && value.is_sequence()
                && self.rayon_of(call).is_some() =>
            {
                let method = renamed(call.method, "extend");
                let args = &match call.args {
                    [Value::Iter(items)] if self.extent(items, true).is_none() => {
                        vec![self.collected_in_runs(items, call)?]
                    }
                    other => other.to_vec(),
                };
                self.method(receiver.clone(), &Call { method: &method, args, ..*call }).map(Some)
            }
            _ if SOURCES.split(' ').any(|name| name == call.method.name) => {
                self.parallel_source(receiver, value, call)
            }
            _ => Ok(None),
        }
    }

    /// The name of rayon in the crate that makes `call`.
    fn rayon_of(&self, call: &Call) -> Option<String> {
        self.items.types.krate.rayon_of(call.method.env.as_ref()?.scope)
    }

    /// `rayon::join`, as its two calls in turn.
    pub(in crate::trace) fn join_call(
        &mut self,
        path: &Path,
        args: &[Value],
        span: Span,
    ) -> Flow<Option<Value>> {
        let (Some(Def::Foreign(function)), [first, second]) = (&path.foreign, args) else {
            return Ok(None);
        };
        let is_join = matches!(&function.path[..], [root, name] if name == "join"
            && self.items.types.krate.rayon().as_deref().unwrap_or("rayon") == root);
        if !is_join || self.all_passive(args) && !args.iter().any(|arg| self.changes_variables(arg))
        {
            return Ok(None);
        }
        let first = self.call(first, Vec::new(), span)?;
        self.flush();
        Ok(Some(Value::tuple(vec![first, self.call(second, Vec::new(), span)?])))
    }

    fn parallel_source(
        &mut self,
        receiver: &Place,
        value: &Value,
        call: &Call,
    ) -> Flow<Option<Value>> {
        let Method { name, is_at_home, .. } = &**call.method;
        let Some(rayon) = self.rayon_of(call) else { return Ok(None) };
        let span = call.span();
        if *is_at_home && value.is_sequence() && name != "into_par_iter" {
            let [rayon, name] = [&rayon, name].map(|word| Ident::new(word, span));
            let size = call.args.iter().map(|_| quote!(1));
            self.assume(quote! {
                let _ = |list: &mut [u8]| ::#rayon::iter::ParallelIterator::count(list.#name(#(#size)*));
            });
        }
        let serial = name.replace("par_", "");
        let only_reads = match &*serial {
            "into_iter" => is_shared(&self.peek(receiver)),
            _ => ["iter", "windows", "chunks", "chunks_exact"].contains(&&*serial),
        };
        let listed = if only_reads { self.passive_list(value, &serial, call)? } else { None };
        let items = match listed {
            Some(items) => items,
            None if matches!(value, Value::Opaque(_)) && !self.facts.traces_more => {
                self.builtins.has_left_rayon = true;
                return Ok(None);
            }
            None => {
                let method = renamed(call.method, &serial);
                let items = self.method(receiver.clone(), &Call { method: &method, ..*call })?;
                self.iterator(&items, call.site, span)?
            }
        };
        let origin = items
            .ingredients
            .first()
            .filter(|_| !matches!(value, Value::Opaque(_)))
            .unwrap_or(value)
            .clone();
        Ok(Some(made_by(call, origin, Source::Adapted(items, Adaptor::Parallel { spreads: true }))))
    }

    /// The items or the pieces of passive data, by their positions, if it is known to be a list.
    fn passive_list(&mut self, list: &Value, name: &str, call: &Call) -> Flow<Option<Rc<Iter>>> {
        if !matches!(list, Value::Opaque(opaque) if opaque.is_list() && !opaque.hides_traced_fields())
        {
            return Ok(None);
        }
        let span = call.span();
        let (place, total) = self.as_sequence(list, span)?;
        let list = self.borrow(place.clone(), false);
        let pieces =
            call.args.first().map(|size| self.pieces(name, total, size, span)).transpose()?;
        let item = Value::builtin(list.clone(), true, move |this, args| {
            let mut index = args[0].clone();
            if let Some([size, _, step]) = pieces {
                let position = this.size(&index, span)?;
                let start = this.graph.integer(IntOp::Mul, position, step);
                let end = this.graph.integer(IntOp::Add, start, size);
                let ends = [start, this.graph.int_min(end, total)].map(Value::size);
                index = Value::Compound(Kind::Range { inclusive: false }, Rc::new(ends.into()));
            }
            this.index(place.clone(), &index, span).map(|item| this.borrow(item, false))
        });
        let source = self.by_index(pieces.map_or(total, |[_, count, _]| count), item, call);
        Ok(Some(Rc::new(Iter { source, site: call.site, ingredients: vec![list], made_by: None })))
    }

    /// The argument of `zip` as an iterator. A passive list goes by positions, so that the loop's
    /// length is known beforehand.
    pub(super) fn zip_partner(&mut self, other: &Value, call: &Call) -> Flow<Rc<Iter>> {
        let list = self.behind_references(Place::Value(other.clone())).1;
        if is_shared(other)
            && let Some(items) = self.passive_list(&list, "iter", &Call { args: &[], ..*call })?
        {
            return Ok(items);
        }
        self.iterator(other, call.site, call.span())
    }

    fn parallel_step(&mut self, iter: &Rc<Iter>, call: &Call) -> Flow<Option<Value>> {
        let span = call.span();
        let receiver = Value::Iter(iter.clone());
        let source = match (call.method.name.as_str(), call.args) {
            ("into_par_iter", []) => return Ok(Some(receiver)),
            ("with_min_len" | "with_max_len", [_]) => {
                Source::Adapted(iter.clone(), Adaptor::Parallel { spreads: false })
            }
            ("flatten_iter", []) => Source::Adapted(iter.clone(), Adaptor::Flatten),
            ("flat_map_iter", [function]) => Source::Adapted(
                adapted(iter.clone(), Adaptor::Map(function.clone())),
                Adaptor::Flatten,
            ),
            (name @ ("zip" | "zip_eq"), [other]) => {
                let other = self.zip_partner(other, call)?;
                if name == "zip_eq" {
                    let lens = self.extent(iter, true).zip(self.extent(&other, true));
                    let (a, b) = lens.ok_or_else(|| {
                        Stop::error(span, "a model cannot tell the lengths of these; use `zip`")
                    })?;
                    let are_equal = self.graph.compare(Op::Equal, a, b);
                    self.require(are_equal, "iterators must have the same length", span)?;
                }
                self.zipped(iter.clone(), other)
            }
            // rayon may give each item a state of its own.
            (
                name @ ("map_init" | "map_with" | "for_each_init" | "for_each_with"),
                [state, step],
            ) => {
                let is_made = name.ends_with("init");
                let [state, step] = [self.reusable(state)?, step.clone()];
                let parts = Value::tuple(vec![state.clone(), step.clone()]);
                let function = Value::builtin(parts, false, move |this, args| {
                    let own = match is_made {
                        true => this.call(&state, Vec::new(), span)?,
                        false => this.clone_of(&Place::Value(state.clone()), span)?,
                    };
                    let own = match own {
                        Value::Opaque(opaque) => this.opaque_variable(&opaque)?,
                        own => this.writable(own, span)?,
                    };
                    let own = Place::Var(this.new_var(own));
                    let args = [vec![this.borrow(own, true)], args].concat();
                    this.call(&step, args, span)
                });
                if name.starts_with("for_each") {
                    let method = renamed(call.method, "for_each");
                    let call = Call { method: &method, args: &[function], ..*call };
                    return self.consume(&Place::Value(receiver), iter, &call);
                }
                Source::Adapted(iter.clone(), Adaptor::Map(function))
            }
            ("collect_into_vec", [target]) => {
                let list = self.collected_in_runs(iter, call)?;
                let target = self.deref(Place::Value(target.clone()));
                return self.store(&target, list, span).map(|()| Some(Value::unit()));
            }
            ("collect" | "unzip", []) => {
                let place = Place::Value(receiver);
                let lists = self.gathered(iter, call, &mut |this, items| {
                    Ok(this.consume(&place, items, call)?.unwrap_or(Value::Uninit))
                })?;
                return Ok(Some(lists).filter(|lists| !matches!(lists, Value::Uninit)));
            }
            ("fold", [_, _]) => {
                let items =
                    match self.totals(iter, call, &mut |this, items| this.folded(items, call))? {
                        Totals::OfRuns(totals) => totals,
                        Totals::Whole(total) => self
                            .some(total)
                            .and_then(|only| self.iterator(&only, call.site, span))?,
                    };
                Source::Adapted(items, Adaptor::Parallel { spreads: false })
            }
            ("reduce", [_, _])
            | ("sum" | "product" | "count" | "max" | "min", [])
            | ("reduce_with" | "max_by" | "min_by" | "max_by_key" | "min_by_key", [_]) => {
                return self.reduction(iter, call).map(Some);
            }
            _ => return Ok(None),
        };
        Ok(Some(made_by(call, receiver, source)))
    }

    fn collected_in_runs(&mut self, iter: &Rc<Iter>, call: &Call) -> Flow<Value> {
        self.gathered(iter, call, &mut |this, items| this.collect(items, None, call.span()))
    }

    /// For rayon's `fold` and `reduce`, whose first argument makes the state.
    fn folded(&mut self, items: &Iter, call: &Call) -> Flow<Value> {
        let span = call.span();
        let start = self.call(&call.args[0], Vec::new(), span)?;
        self.fold(items, start, span, &mut |this, state, item| {
            this.call(&call.args[1], vec![state, item], span)
        })
    }

    fn reduction(&mut self, iter: &Rc<Iter>, call: &Call) -> Flow<Value> {
        let (name, span) = (call.method.name.as_str(), call.span());
        let serial = if name == "reduce_with" {
            renamed(call.method, "reduce")
        } else {
            call.method.clone()
        };
        let mut reduce = |this: &mut Self, items: &Rc<Iter>| match name {
            "reduce" => this.folded(items, call),
            _ => {
                let call = Call { method: &serial, ..*call };
                let total = this.consume(&Place::Value(Value::unit()), items, &call)?;
                Ok(total.expect("serial iterators have every reduction"))
            }
        };
        match (self.totals(iter, call, &mut reduce)?, name) {
            (Totals::Whole(total), _) => Ok(total),
            (Totals::OfRuns(totals), "reduce" | "sum" | "product") => reduce(self, &totals),
            (Totals::OfRuns(counts), "count") => {
                let zero = Value::size(self.graph.int(0));
                self.fold(&counts, zero, span, &mut |this, sum, count| {
                    this.binary(BinOp::Add, sum, count, span)
                })
            }
            (Totals::OfRuns(options), _) => reduce(self, &adapted(options, Adaptor::Flatten)),
        }
    }
}
