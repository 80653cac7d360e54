//! The statements of a sweep, with the products that it is asked for.

use super::interface::Interface;
use super::plain;
use crate::ad::chain::{Derivative, resolve};
use crate::ad::modes::forward::{Forward, transform};
use crate::ad::modes::reverse::seeds::{OutputRange, Seeds};
use crate::ad::modes::reverse::{self, Checkpointing};
use crate::ad::modes::shadow::{Shadow, Shadows};
use crate::ad::transformed::for_each_element;
use crate::graph::{Block, BufferId, Graph, IntOp, LoopId, NodeId, Stmt};
use crate::opt::prune_for;
use crate::trace::{Model, Port, Product};

/// The new statements, and the results that are scalars. The buffers `lasting` are read later.
pub fn differentiate(
    model: &mut Model,
    is_forward: bool,
    interface: &Interface,
    mut lasting: Vec<BufferId>,
) -> (Block, Vec<NodeId>) {
    let body = std::mem::take(&mut model.body);
    let (block, results) = match is_forward {
        true => tangents(&mut model.graph, body, interface),
        false => adjoints(model, body, interface, &interface.products[0]),
    };
    let mut block = plain::rewrite(&mut model.graph, block);
    lasting.extend(
        interface
            .products
            .iter()
            .flat_map(|product| &product.results)
            .filter_map(|port| port.buffer()),
    );
    prune_for(&model.graph, &mut block, [&results[..], &interface.kept].concat(), lasting);
    model.hints = Default::default();
    (block, results)
}

/// The shadow that has element `first` of `buffer` beside element `start` of a list.
fn beside(graph: &mut Graph, start: NodeId, buffer: BufferId, first: NodeId) -> Shadow {
    Shadow { buffer, offset: graph.integer(IntOp::Sub, first, start) }
}

fn tangents(graph: &mut Graph, body: Block, interface: &Interface) -> (Block, Vec<NodeId>) {
    let mut sweeps: Vec<Forward> = Vec::new();
    for product in &interface.products {
        let mut sweep = Forward::new(Shadows::default());
        for (&input, &seed) in interface.inputs.iter().zip(product.seeds.iter().flatten()) {
            match (input, seed) {
                (
                    Port::Memory { buffer, start, .. },
                    Port::Memory { buffer: seeds, start: first, .. },
                ) => {
                    sweep.shadows.insert(buffer, beside(graph, start, seeds, first));
                }
                _ => sweep.set(
                    input.nodes()[0],
                    Some(Derivative::of(seed.nodes()[0])).filter(|seed| !seed.is_zero(graph)),
                ),
            }
        }
        sweeps.push(sweep);
    }
    let mut block = transform(graph, body, &mut sweeps);
    let mut scalars: Vec<NodeId> = Vec::new();
    for (sweep, product) in sweeps.iter_mut().zip(&interface.products) {
        let mut lists = product.results.iter().filter_map(|port| port.buffer());
        for &output in &interface.outputs {
            let Port::Memory { buffer: source, start, len } = output else {
                scalars.push(sweep.tangent(graph, output.nodes()[0]));
                continue;
            };
            let buffer = lists.next().expect("each list has a list of tangents");
            match sweep.shadow(graph, source) {
                None => block.extend(Shadow { buffer, offset: graph.int(0) }.zeroed(graph, len)),
                Some(shadow) => block.extend([
                    Stmt::Reserve { buffer, len },
                    for_each_element(
                        graph,
                        LoopId::TOP,
                        shadow.buffer,
                        start,
                        len,
                        |_, value, index| Stmt::Store { buffer, index, value },
                    ),
                ]),
            }
        }
    }
    (block, scalars)
}

fn adjoints(
    model: &mut Model,
    body: Block,
    interface: &Interface,
    product: &Product,
) -> (Block, Vec<NodeId>) {
    let graph = &mut model.graph;
    let zero = graph.int(0);
    let mut seeds = Seeds::default();
    for (at, &output) in interface.outputs.iter().enumerate() {
        let weights = product.seeds.as_ref().map(|seeds| seeds[at]);
        match output {
            Port::Scalar(value) => seeds
                .scalars
                .push((value, weights.map_or(graph.float(1.0), |weight| weight.nodes()[0]))),
            Port::Memory { buffer, start, len } => {
                let weights = weights.and_then(|weights| {
                    Some(Shadow { buffer: weights.buffer()?, offset: weights.nodes()[0] })
                });
                seeds.ranges.push(OutputRange { buffer, start, len, weights });
            }
        }
    }
    let mut block = Block::new();
    let mut shadows = Shadows::default();
    let lists = interface.inputs.iter().filter(|port| port.buffer().is_some());
    for (&input, result) in lists.zip(product.results.iter().filter_map(|port| port.buffer())) {
        if let Port::Memory { buffer, start, len } = input {
            block.extend(Shadow { buffer: result, offset: zero }.zeroed(graph, len));
            shadows.insert(buffer, beside(graph, start, result, zero));
        }
    }
    // The sweep around this one would tape the second runs as well.
    let (swept, adjoints) = reverse::sweep(model, body, &seeds, shadows, Checkpointing::Never);
    block.extend(swept);
    let scalars = interface.inputs.iter().filter(|port| port.buffer().is_none());
    (
        block,
        scalars
            .map(|port| resolve(&mut model.graph, adjoints.get(&port.nodes()[0].0).copied()))
            .collect(),
    )
}
