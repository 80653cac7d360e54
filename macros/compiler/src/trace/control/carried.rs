//! A loop that stays one is traced until the values that it carries stop changing shape.

use super::loops::{Body, ENDLESS};
use super::merge::mismatch;
use crate::graph::{BufferId, Carried, Dependence, Loop, LoopId, NodeId, Stmt};
use crate::syntax::tree::ListKind;
use crate::trace::builtins::iterators::{Adaptor, adapted};
use crate::trace::memory::storage::{Address, View};
use crate::trace::state::Frame;
use crate::trace::values::value::{Place, Value, Var};
use crate::trace::{Flow, Stop, Tracer};
use indexmap::IndexMap;
use proc_macro2::{Ident, Span};
use std::rc::Rc;

const MOST_PASSES: usize = 64;

/// What a loop carries from one iteration to the next.
struct Carry {
    id: LoopId,
    span: Span,
    /// The variables that stand for carried scalars at the top of the body.
    vars: Vec<NodeId>,
    /// Memory that belongs to one carried sequence.
    backings: Vec<Address>,
    /// What each of `vars` is given.
    links: IndexMap<NodeId, NodeId>,
    /// The sequences to be copied to their backing memory.
    copies: Vec<(Rc<View>, Value)>,
    /// Whether the variable at hand is the value of an exit, which the loop hands out but never
    /// reads.
    is_exit: bool,
    /// The Rust variables, declared before the loop, that hold the passive parts of such values.
    options: Vec<Ident>,
    /// How many frames are open around the loop.
    depth: usize,
    is_stable: bool,
}

impl<'t> Tracer<'t> {
    /// A loop that stays one, whatever its length.
    pub(in crate::trace) fn run_time_loop(
        &mut self,
        trips: NodeId,
        span: Span,
        body: Body<'_, 't>,
    ) -> Flow<()> {
        self.flush();
        let (id, counter) = self.graph.new_loop(self.scope());
        self.bound_counter(counter, trips);
        let links: IndexMap<NodeId, NodeId> = IndexMap::new();
        let exits = self.control.exits;
        let mut carry = Carry {
            id,
            span,
            vars: Vec::new(),
            backings: Vec::new(),
            links,
            copies: Vec::new(),
            is_exit: false,
            options: Vec::new(),
            depth: self.frames.len(),
            is_stable: false,
        };
        let mut heads: Vec<(Var, Value)> = Vec::new();
        for _ in 0..MOST_PASSES {
            let (frame, stop) = self.pass(&mut carry, &mut heads, counter, body)?;
            if !carry.is_stable {
                continue;
            }
            let nexts = std::mem::take(&mut carry.links);
            for (var, head) in &heads {
                carry.is_exit = self.is_exit_value(var);
                self.widen(&mut carry, head, &self.value(var), true)?;
            }
            self.copy_backing(&mut carry)?;
            let mut looped = Loop::new(id, counter, trips, frame.block);
            looped.is_parallel = self.builtins.parallel_loops.contains(&id);
            looped.gathers = self.builtins.gathering_loops.contains(&id);
            looped.stop = Some(stop).filter(|&stop| self.graph.as_bool(stop) != Some(false));
            for (var, head) in heads {
                self.slots[var.slot]
                    .local
                    .into_iter()
                    .for_each(|local| self.name_after(local, &head));
                let result = self.map_scalars(&head, &mut |this, current| {
                    if this.graph[current].scope != id {
                        return current;
                    }
                    let ty = this.graph[current].ty;
                    let dependence = this.graph[current].dependence;
                    let initial =
                        carry.links.get(&current).copied().unwrap_or_else(|| this.graph.zero(ty));
                    let result = this.graph.var(ty, this.scope(), dependence);
                    looped.carried.push(Carried {
                        current,
                        initial,
                        next: *nexts.get(&current).unwrap_or(&current),
                        result,
                    });
                    result
                });
                self.write(&var, result);
            }
            if looped.is_parallel {
                self.note_parallel_loop(&looped);
            }
            self.sign_trips(&mut looped, span)?;
            self.emit(Stmt::Loop(looped));
            let is_endless = self.graph.as_int(trips) == Some(ENDLESS);
            return match (self.control.exits != exits, is_endless) {
                (false, true) => Err(Stop::Diverged),
                (true, true) => Err(Stop::Exit),
                (true, false) => self.resume(),
                (false, false) => Ok(()),
            };
        }
        Err(Stop::error(
            span,
            "the variables of this loop change their shape in every iteration; give them fixed \
             types",
        ))
    }

    /// Traces the body once from `heads`, and widens them to cover what it leaves.
    fn pass(
        &mut self,
        carry: &mut Carry,
        heads: &mut Vec<(Var, Value)>,
        counter: NodeId,
        body: Body<'_, 't>,
    ) -> Flow<(Frame, NodeId)> {
        self.step(carry.span)?;
        let before = self.buffer_dependences(self.graph.buffer_count());
        self.open_frame(carry.id);
        heads.iter().for_each(|(var, head)| self.write(var, head.clone()));
        self.clear_exits();
        let depth = self.frames.len();
        let outcome = body(self, counter).map(|()| Value::unit());
        let _ = self.close_guards(depth, outcome)?;
        let stop = self.is_leaving();
        let frame = self.close_frame();
        for (Var { slot, .. }, _) in &frame.journal {
            if !heads.iter().any(|(var, _)| var.slot == *slot) {
                heads.push((Var::whole(*slot), self.slots[*slot].value.clone()));
            }
        }
        self.reopen_frame(frame);
        carry.is_stable = true;
        carry.links.clear();
        for (var, head) in heads.iter_mut() {
            carry.is_exit = self.is_exit_value(var);
            *head = self
                .widen(carry, head, &self.value(var), false)
                .map_err(|stop| self.or_as_opaque(var.slot, stop))?;
        }
        self.copy_backing(carry)?;
        carry.is_stable &= self.buffer_dependences(before.len()) == before;
        Ok((self.close_frame(), stop))
    }

    fn buffer_dependences(&self, count: usize) -> Vec<Dependence> {
        (0..count as u32).map(|id| self.graph.buffer(BufferId(id)).dependence).collect()
    }

    /// A value that stands for both `head` and `given`, which is the value on entry if
    /// `is_initial`.
    fn widen(
        &mut self,
        carry: &mut Carry,
        head: &Value,
        given: &Value,
        is_initial: bool,
    ) -> Flow<Value> {
        let span = carry.span;
        match (head, given) {
            (_, Value::Uninit) => Ok(head.clone()),
            _ if head.is_same(given) => Ok(head.clone()),
            (Value::Uninit, _) => {
                carry.is_stable = false;
                self.blank(carry, given)
            }
            _ if head.is_scalar() || given.is_scalar() => {
                let is_open =
                    !head.is_scalar() || matches!(head, Value::Neutral(_) | Value::Int(_, None));
                let model = if is_open && given.is_scalar() && !matches!(given, Value::Neutral(_)) {
                    given
                } else {
                    head
                };
                let given = self.scalar_like(model, given, span)?;
                let current = match (head, &given) {
                    (Value::Int(_, None), Value::Int(_, Some(_))) if !is_initial => None,
                    (
                        Value::Float(node)
                        | Value::Single(node)
                        | Value::Int(node, _)
                        | Value::Bool(node),
                        _,
                    ) => Some(*node),
                    _ => None,
                };
                let floor = self.dependence(head);
                Ok(self
                    .map_scalars(&given, &mut |this, next| this.link(carry, current, floor, next)))
            }
            (Value::Compound(kind, parts), Value::Compound(other, next))
                if kind.matches(other) && parts.len() == next.len() =>
            {
                let next = self.in_field_order(kind, other, next);
                let widened: Flow<Vec<Value>> = parts
                    .iter()
                    .zip(next.iter())
                    .map(|(a, b)| self.widen(carry, a, b, is_initial))
                    .collect();
                Ok(Value::Compound(kind.clone(), Rc::new(widened?)))
            }
            _ if head.is_sequence() && given.is_sequence() => {
                self.widen_sequence(carry, head, given)
            }
            (Value::Ref { mutable: false, .. }, Value::Ref { .. }) => {
                let head = self.referent(head)?;
                let given = self.referent(given)?;
                Ok(self.widen(carry, &head, &given, is_initial)?.borrowed())
            }
            (Value::Ref { .. }, Value::Ref { .. }) => Err(Stop::error(span, MOVING_REFERENCE)),
            (Value::Iter(head), Value::Iter(given)) => {
                let (start, used, next) =
                    self.common_start(head, given).ok_or_else(|| Stop::error(span, UNCARRIED))?;
                let linked = self.link(carry, Some(used), self.graph[used].dependence, next);
                let used = self.made_of(linked, [used, next]);
                Ok(Value::Iter(adapted(start, Adaptor::Skip(used))))
            }
            (Value::Opaque(old), Value::Opaque(new)) if carry.is_exit => {
                match old.option_name().filter(|name| carry.options.contains(name)) {
                    Some(name) if old.dependence >= new.dependence => {
                        self.fill_option(&name, given, span).map(|()| head.clone())
                    }
                    // Another variable would leave this one unused, and without a type.
                    Some(name) => {
                        carry.is_stable = false;
                        Ok(self.at_depth(carry.depth, |this| {
                            this.optional_opaque(name, new.dependence, carry.span)
                        }))
                    }

                    None => Ok(self.way_out(carry, old.dependence.max(new.dependence))),
                }
            }
            (Value::Opaque(_), Value::Compound(..) | Value::Memory(_)) => {
                carry.is_stable = false;
                self.blank(carry, given)
            }
            (Value::Compound(..) | Value::Memory(_), Value::Opaque(opaque)) => {
                if let Value::Compound(..) = head
                    && let Some(variant) = self.as_plain_enum(opaque)?
                {
                    return self.widen(carry, head, &variant, is_initial);
                }
                let ty = self.type_of(head).ok_or_else(|| mismatch(span))?;
                let given = self.import(opaque, &ty)?;
                self.widen(carry, head, &given, is_initial)
            }
            (Value::Opaque(opaque), _) => {
                let head =
                    self.as_plain_enum(opaque)?.ok_or_else(|| Stop::error(span, UNCARRIED))?;
                self.widen(carry, &head, given, is_initial)
            }
            _ => Err(Stop::error(span, UNCARRIED)),
        }
    }

    /// The variable that carries `next`: `current` if it can, or else a new one.
    fn link(
        &mut self,
        carry: &mut Carry,
        current: Option<NodeId>,
        floor: Dependence,
        next: NodeId,
    ) -> NodeId {
        let dependence = self.graph[next].dependence.max(floor);
        match current {
            Some(current) if current == next => current,
            Some(current)
                if carry.vars.contains(&current)
                    && self.graph[current].dependence >= dependence =>
            {
                carry.links.insert(current, next);
                current
            }
            _ => {
                carry.is_stable = false;
                carry.vars.push(self.graph.var(self.graph[next].ty, carry.id, dependence));
                carry.vars[carry.vars.len() - 1]
            }
        }
    }

    /// A value of the shape of `model`, made of new carried variables.
    fn blank(&mut self, carry: &mut Carry, model: &Value) -> Flow<Value> {
        match model {
            Value::Uninit => Ok(Value::Uninit),
            Value::Compound(kind, parts) => {
                // A matrix keeps the sizes that are known, until an iteration shows that they
                // change.
                let mut blank = |part: &Value| match part {
                    Value::Int(size, _)
                        if model.family().is_some() && self.graph.as_int(*size).is_some() =>
                    {
                        Ok(part.clone())
                    }
                    _ => self.blank(carry, part),
                };
                let parts: Flow<Vec<Value>> = parts.iter().map(&mut blank).collect();
                Ok(Value::Compound(kind.clone(), Rc::new(parts?)))
            }
            Value::Memory(view) => {
                self.widen_sequence(carry, &Value::list(view.kind, Vec::new()), model)
            }
            Value::Ref { mutable: false, .. } => {
                let target = self.referent(model)?;
                Ok(self.blank(carry, &target)?.borrowed())
            }
            Value::Opaque(opaque) if carry.is_exit => Ok(self.way_out(carry, opaque.dependence)),
            Value::Opaque(opaque) => {
                let variant = self
                    .as_plain_enum(opaque)?
                    .ok_or_else(|| Stop::error(carry.span, UNCARRIED))?;
                self.blank(carry, &variant)
            }
            _ if model.is_scalar() => {
                let scalar = self.scalar_like(model, model, carry.span)?;
                Ok(self.map_scalars(&scalar, &mut |this, node| {
                    this.link(carry, None, Dependence::Passive, node)
                }))
            }
            _ => Err(Stop::error(carry.span, UNCARRIED)),
        }
    }

    /// A new variable through which passive data, such as an error, can leave the loop.
    fn way_out(&mut self, carry: &mut Carry, dependence: Dependence) -> Value {
        carry.is_stable = false;
        self.at_depth(carry.depth, |this| {
            let name = this.declare_option();
            carry.options.push(name.clone());
            this.optional_opaque(name, dependence, carry.span)
        })
    }

    fn widen_sequence(&mut self, carry: &mut Carry, head: &Value, given: &Value) -> Flow<Value> {
        let len = self.value_len(head);
        let next_len = self.value_len(given);
        let mut link = |this: &mut Self, a: NodeId, b: NodeId| {
            this.link(carry, Some(a), this.graph[a].dependence, b)
        };
        let len = link(self, len, next_len);
        if let (Value::Memory(view), Value::Memory(next)) = (head, given)
            && Rc::ptr_eq(&view.at.storage, &next.at.storage)
        {
            let floats = link(self, view.at.floats, next.at.floats);
            let ints = link(self, view.at.ints, next.at.ints);
            return Ok(Value::Memory(Rc::new(View {
                at: Address { floats, ints, ..view.at.clone() },
                len,
                source: None,
                ..View::clone(view)
            })));
        }
        // Its start moves within its backing, and goes back when it is given other items.
        if let Value::Memory(view) = head
            && let Some(start) = carry
                .backings
                .iter()
                .find(|backing| {
                    Rc::ptr_eq(&backing.storage, &view.at.storage) && !backing.is_same(&view.at)
                })
                .cloned()
        {
            let floats = self.link(
                carry,
                Some(view.at.floats),
                self.graph[view.at.floats].dependence,
                start.floats,
            );
            let ints = self.link(
                carry,
                Some(view.at.ints),
                self.graph[view.at.ints].dependence,
                start.ints,
            );
            let moved =
                View { at: Address { floats, ints, ..start.clone() }, len, ..View::clone(view) };
            carry.copies.push((Rc::new(View { at: start, ..moved.clone() }), given.clone()));
            return Ok(Value::Memory(Rc::new(moved)));
        }
        let backing = match head {
            Value::Memory(view)
                if carry.backings.iter().any(|backing| backing.is_same(&view.at)) =>
            {
                Rc::new(View { len, ..View::clone(view) })
            }
            _ => {
                let (element, kind) = self.common_layout([head, given]);
                let element = element.ok_or_else(|| Stop::error(carry.span, UNCARRIED))?;
                carry.is_stable = false;
                carry.backings.push(self.new_storage());
                let at = carry.backings[carry.backings.len() - 1].clone();
                let dependence = self.dependence(head);
                at.raise(&mut self.graph, dependence);
                Rc::new(View { at, len, element, kind, source: None })
            }
        };
        carry.copies.push((backing.clone(), given.clone()));
        Ok(Value::Memory(backing))
    }

    /// A sequence that lives in another's backing memory moves out first, unless they trade places.
    fn copy_backing(&mut self, carry: &mut Carry) -> Flow<()> {
        let mut copies = std::mem::take(&mut carry.copies);
        let cycles = take_cycles(&mut copies);
        let overwritten: Vec<Address> =
            copies.iter().map(|(backing, _)| backing.at.clone()).collect();
        for (index, (_, source)) in copies.iter_mut().enumerate() {
            let is_earlier_backing = |view: &View| {
                overwritten[..index]
                    .iter()
                    .any(|backing| Rc::ptr_eq(&backing.storage, &view.at.storage))
            };
            if matches!(source, Value::Memory(view) if is_earlier_backing(view)) {
                *source = self.in_new_memory(source, ListKind::Vec, carry.span)?;
            }
        }
        copies.iter().try_for_each(|(backing, source)| {
            self.copy_into(&backing.at, &backing.element, source, carry.span).map(drop)
        })?;
        cycles.iter().for_each(|cycle| self.trade_places(cycle));
        Ok(())
    }

    /// `value` with each of its nodes replaced.
    fn map_scalars(
        &mut self,
        value: &Value,
        replace: &mut dyn FnMut(&mut Self, NodeId) -> NodeId,
    ) -> Value {
        match value {
            Value::Float(node) => Value::Float(replace(self, *node)),
            Value::Single(node) => Value::Single(replace(self, *node)),
            Value::Int(node, ty) => Value::Int(replace(self, *node), *ty),
            Value::Bool(node) => Value::Bool(replace(self, *node)),
            Value::Compound(kind, parts) => Value::Compound(
                kind.clone(),
                Rc::new(parts.iter().map(|part| self.map_scalars(part, replace)).collect()),
            ),
            Value::Memory(view) => {
                let at = Address {
                    floats: replace(self, view.at.floats),
                    ints: replace(self, view.at.ints),
                    ..view.at.clone()
                };
                Value::Memory(Rc::new(View {
                    at,
                    len: replace(self, view.len),
                    ..View::clone(view)
                }))
            }
            Value::Ref { place, mutable } => {
                let Place::Value(target) = &**place else { return value.clone() };
                Value::reference(Place::Value(self.map_scalars(target, replace)), *mutable)
            }
            Value::Iter(iter) => {
                let Some((start, used)) = iter.stepped() else { return value.clone() };
                let replaced = replace(self, used);
                Value::Iter(adapted(
                    start.clone(),
                    Adaptor::Skip(self.made_of(replaced, [used; 2])),
                ))
            }
            _ => value.clone(),
        }
    }
}

/// Takes out the copies by which sequences trade their backing memory. In each cycle, a sequence
/// moves to the memory of the one before it.
fn take_cycles(copies: &mut Vec<(Rc<View>, Value)>) -> Vec<Vec<Rc<View>>> {
    let source = |at: usize| match &copies[at] {
        (backing, Value::Memory(view)) if !backing.element.is_jagged() => {
            Some((copies.iter().position(|other| other.0.at.is_same(&view.at))?, view.clone()))
        }
        _ => None,
    };
    let mut cycles: Vec<Vec<Rc<View>>> = Vec::new();
    let mut taken: Vec<usize> = Vec::new();
    for first in 0..copies.len() {
        let chain = std::iter::successors(source(first), |link| source(link.0)).take(copies.len());
        let chain: Vec<(usize, Rc<View>)> = chain.collect();
        if let Some(last @ 1..) = chain.iter().position(|link| link.0 == first)
            && !taken.contains(&first)
        {
            taken.extend(chain[..=last].iter().map(|link| link.0));
            cycles.push(chain[..=last].iter().map(|link| link.1.clone()).collect());
        }
    }
    let mut positions = 0..;
    copies.retain(|_| positions.next().is_some_and(|at| !taken.contains(&at)));
    cycles
}

const MOVING_REFERENCE: &str = "a `&mut` reference cannot change its target from one iteration of \
    this loop to the next; swap the `Vec`s themselves, or keep an index instead";

const UNCARRIED: &str = "this loop passes a value of unknown type from one iteration to the next, \
    or out of itself; give it a type, as in `let value: f64 = ..`";
