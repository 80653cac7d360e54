//! The ports of a sweep, while its own model is rewritten.

use super::mover::Mover;
use crate::graph::glue::Glue;
use crate::graph::{BufferId, BufferKind, Dependence, NodeId, Piece, Stmt, Ty, Write, code};
use crate::syntax::tree::{Type, TypeKind};
use crate::trace::{Input, Model, Output, Port, Product, Sweep};

/// What the code around a sweep has to do with it, in the sweep's own model.
pub struct Interface {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// Of their results, only the lists.
    pub products: Vec<Product>,
    /// The values that are read afterwards.
    pub kept: Vec<NodeId>,
    /// For each of [`Self::nodes`], whether it is among the model's outputs.
    are_active: Vec<bool>,
}

impl Interface {
    pub fn of(sweep: &Sweep, kept: &[[NodeId; 2]], mover: &mut Mover, own: &mut Model) -> Self {
        let kept: Vec<NodeId> = kept.iter().map(|pair| pair[0]).collect();
        let roots: Vec<NodeId> = sweep
            .outputs
            .iter()
            .flat_map(|port| port.nodes())
            .chain(kept.iter().copied())
            .collect();
        mover.nodes(own, &roots);
        let kept = kept.into_iter().map(|id| mover.node(own, id)).collect();
        let mut ports =
            |ports: &[Port]| ports.iter().map(|&port| mover.port(own, port)).collect::<Vec<Port>>();
        let inputs = ports(&sweep.inputs.iter().map(|pair| pair[1]).collect::<Vec<Port>>());
        let outputs = ports(&sweep.outputs);
        let mut products: Vec<Product> = Vec::new();
        for Product { seeds, results } in &sweep.products {
            // A scalar result has no value yet.
            let lists: Vec<Port> =
                results.iter().copied().filter(|port| port.buffer().is_some()).collect();
            products
                .push(Product { seeds: seeds.as_deref().map(&mut ports), results: ports(&lists) });
        }
        Self { inputs, outputs, products, kept, are_active: Vec::new() }
    }

    fn nodes(&mut self) -> Vec<&mut NodeId> {
        let products = self
            .products
            .iter_mut()
            .flat_map(|product| product.seeds.iter_mut().flatten().chain(&mut product.results));
        let ports = self
            .inputs
            .iter_mut()
            .filter(|port| port.buffer().is_some())
            .chain(&mut self.outputs)
            .chain(products);
        let of_port = |port| match port {
            &mut Output::Scalar(ref mut value) => vec![value],
            Output::Memory { start, len, .. } => vec![start, len],
        };
        ports.flat_map(of_port).chain(&mut self.kept).collect()
    }

    /// Makes all of it results of `own`, so that every rewrite follows it. The buffers `lasting` are read later.
    pub fn attach(&mut self, own: &mut Model, lasting: &[BufferId]) {
        let graph = &mut own.graph;
        let is_input = |&buffer: &BufferId| {
            graph.buffer(buffer).kind == BufferKind::Input
                && graph.buffer(buffer).dependence == Dependence::Active
        };
        let buffers: Vec<BufferId> =
            (0..graph.buffer_count() as u32).map(BufferId).filter(is_input).collect();
        let len = graph.int(0);
        let ty = Type::new(TypeKind::Hidden, Default::default());
        own.inputs = buffers
            .into_iter()
            .map(|buffer| Input {
                buffer,
                len,
                parameter: 0,
                fields: Default::default(),
                ty: ty.clone(),
                written: None,
            })
            .collect();
        let nodes: Vec<NodeId> = self.nodes().into_iter().map(|id| *id).collect();
        self.are_active = nodes.iter().map(|&id| graph.is_active(id)).collect();
        let buffer = graph.new_buffer(Ty::Float, BufferKind::Output, None, Dependence::Active);
        own.writes = nodes
            .iter()
            .enumerate()
            .map(|(index, &value)| Write { buffer, index, value })
            .collect();
        own.outputs = nodes
            .iter()
            .map(|&id| Output::Scalar(if graph.is_active(id) { id } else { graph.float(0.0) }))
            .collect();
        own.outputs.extend(self.outputs.iter().filter(|port| port.buffer().is_some()));
        let others = lasting
            .iter()
            .filter(|&&buffer| self.outputs.iter().all(|port| port.buffer() != Some(buffer)));
        own.epilogue = vec![Stmt::residual(code![
            Glue::KeepAlive,
            others.map(|&buffer| Piece::Buffer(buffer)).collect::<Vec<Piece>>()
        ])];
    }

    pub fn refresh(&mut self, own: &Model) {
        let are_active = std::mem::take(&mut self.are_active);
        for (at, id) in self.nodes().into_iter().enumerate() {
            *id = if are_active[at] { own.outputs[at].nodes()[0] } else { own.writes[at].value };
        }
    }
}
