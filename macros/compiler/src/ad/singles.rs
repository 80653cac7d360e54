//! What the roundings to `f32` hide from `smooth`, which knows iterations and kinks by their formulas.
//!
//! A model is compared with a twin that does not round. Where the two are treated differently, its
//! derivatives could be those of its steps, so it is refused.

use indexmap::IndexMap;
use proc_macro2::Span;

use super::smooth::{iterations, smooth};
use crate::graph::{Graph, NodeId, Op, Prim};
use crate::trace::{Model, Root};

/// `model` without its roundings, if it has any.
pub fn unrounded(model: &Model) -> Option<Model> {
    model.two_floats?;
    let mut twin = model.clone();
    let mut copies: IndexMap<NodeId, NodeId> = IndexMap::new();
    let mut has_rounded = false;
    let mut strip = |graph: &mut Graph, root: NodeId| {
        for id in graph.backward_slice(&[root], |id| copies.contains_key(&id)) {
            let copy = if graph[id].op == Op::Math(Prim::ToSingle) {
                has_rounded = true;
                copies[&graph[id].args[0]]
            } else {
                graph.rebuild(id, |operand| copies[&operand])
            };
            copies.insert(id, copy);
        }
        copies[&root]
    };
    twin.map_nodes(&mut strip);
    for root in twin.hints.roots.values_mut() {
        if let Root::Dense { unknowns, residuals, .. } = root {
            unknowns.iter_mut().chain(residuals).for_each(|id| *id = strip(&mut twin.graph, *id));
        }
    }
    let equalities = model.hints.equalities.iter();
    twin.hints.equalities =
        equalities.filter_map(|(id, &place)| Some((*copies.get(id)?, place))).collect();
    has_rounded.then_some(twin)
}

/// Refuses `model` if its roundings change what is done for derivatives up to this `order`.
pub fn require_plain_roundings(model: &Model, order: usize, span: Span) -> syn::Result<()> {
    let Some(twin) = unrounded(model) else { return Ok(()) };

    if !model.hints.differentiates_steps {
        let [own, plain] = [model, &twin].map(|model| iterations(model.clone()));
        let mut loops = model.hints.loops.values();
        if let Some(hidden) =
            loops.find(|looped| own.contains(&looped.site) != plain.contains(&looped.site))
        {
            return Err(syn::Error::new(hidden.span, ITERATION));
        }
    }
    if mends(model.clone(), order)? < mends(twin, order)? {
        return Err(syn::Error::new(span, KINK));
    }
    Ok(())
}

/// How many values `smooth` gives the derivatives of another expression.
fn mends(mut model: Model, order: usize) -> syn::Result<usize> {
    smooth(&mut model, order)?;
    let mut roots: Vec<NodeId> = Vec::new();
    model.map_nodes(&mut |_, root| {
        roots.push(root);
        root
    });
    let live = model.graph.backward_slice(&roots, |_| false);
    Ok(live.into_iter().filter(|&id| model.graph[id].op == Op::Math(Prim::Perturbation)).count())
}

const ITERATION: &str = "a model of two float types cannot tell whether this loop in `f32` \
    converges; run it in `f64`, or add the option `differentiate_steps`";
const KINK: &str = "this model has a kink that cancels or a shortcut, which it cannot follow through \
    its roundings to `f32`; compute that part in `f64`";
