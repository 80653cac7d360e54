//! What tracing gives: the function as a program over flat inputs and outputs.

use crate::graph::Needs;
use crate::graph::glue::Glue;
use crate::graph::{Block, BufferId, Graph, LoopId, NodeId, Op, Write};
use crate::syntax::tree::{Site, Type};
use indexmap::IndexMap;
use proc_macro2::{Ident, Span, TokenStream};

/// Running `prologue`, `body`, then `writes`, then `epilogue` does what the function does.
#[derive(Clone)]
pub struct Model {
    pub graph: Graph,
    /// The float type as the user writes it.
    pub float: TokenStream,
    /// The type of the inputs, if the model converts between `f32` and `f64`. Its graph is then of `f64`.
    pub two_floats: Option<crate::syntax::tree::FloatTy>,
    /// Binds the parameters. The lengths of the inputs and of `memories` are known after it.
    pub prologue: Block,
    pub body: Block,
    pub writes: Vec<Write>,
    /// Hands the outputs back. Its last statement is the value of the function.
    pub epilogue: Block,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// How many of `outputs` are the function's result.
    pub results: usize,
    /// The parameters that are written with traced values, and whether only a field of each is.
    pub mutable: Vec<(usize, bool)>,
    /// The caller's memory that the body writes, with its lengths.
    pub memories: Vec<(BufferId, NodeId)>,
    /// Whether arithmetic on integers whose type only rustc infers might overflow, which the graph
    /// cannot check.
    pub may_overflow: bool,
    /// Whether the function may return an error before it has written all that it would have.
    pub may_fail: bool,
    /// Whether it calls helpers elsewhere or library algebra, whose values the graph need not give
    /// bit for bit.
    pub has_calls: bool,
    /// Whether a second run could be noticed, or could give other outputs.
    pub has_effects: bool,
    /// Whether a function that is not correctly rounded has been evaluated at expansion, by the
    /// host's library.
    pub has_folded_functions: bool,
    /// Whether the function returns a `Result` or an `Option`.
    pub is_wrapped: bool,
    /// Whether its helpers tell only at run time which of their partials are structural zeros.
    pub has_run_time_structure: bool,
    /// The names of the outlined functions that it calls.
    pub outlined: Vec<Ident>,
    pub hints: Hints,
}

/// What the graph does not show about the places where the steps that ran may not have the
/// function's derivatives. Some entries are of code that was traced and then dropped.
#[derive(Clone, Default)]
pub struct Hints {
    /// The comparisons of differentiated floats that the user wrote as `==`, `!=` or a pattern.
    pub equalities: IndexMap<NodeId, (Site, Span)>,
    pub loops: IndexMap<LoopId, UserLoop>,
    /// By the result of a helper elsewhere: the Taylor polynomial of its variance at a kink.
    pub variances: IndexMap<NodeId, NodeId>,
    /// The loops that have been unrolled, and might converge or search.
    pub suspects: Vec<Site>,
    /// Whether long loops were not worth unrolling.
    pub has_run_time_loops: bool,
    pub differentiates_steps: bool,
    /// By the inputs of a helper: whether its caller differentiates them.
    pub moving: IndexMap<BufferId, NodeId>,
    /// By the condition of the branch, never taken, that computes its residual.
    pub roots: IndexMap<NodeId, Root>,
    /// The derivatives that it takes itself, by the numbers in their glue.
    pub sweeps: Vec<Sweep>,
    /// Why it has no second derivatives, if that is so.
    pub limit: Option<syn::Error>,
}

/// A derivative of the statements between two pieces of glue. The variables and the buffers that it
/// gives have no other definition.
#[derive(Clone)]
pub struct Sweep {
    pub is_forward: bool,
    /// How many sweeps it lies in, with itself.
    pub depth: usize,
    pub differentiates_steps: bool,
    /// Whether it repeats a run that has had the effects already.
    pub is_repeated: bool,
    /// The first node and the first buffer that were made for it.
    pub first: (NodeId, BufferId),
    /// Each input, and the second name by which the statements read it. Only that is differentiated by.
    pub inputs: Vec<[Port; 2]>,
    pub outputs: Vec<Port>,
    /// The products that are asked for.
    pub products: Vec<Product>,
    /// Values of its statements, each with the variable that stands for it afterwards.
    pub exports: Vec<[NodeId; 2]>,
    pub span: Span,
}

#[derive(Clone)]
pub struct Product {
    /// A tangent for each input, or a weight for each output. `None` stands for ones.
    pub seeds: Option<Vec<Port>>,
    /// The tangent of each output, or the adjoint of each input.
    pub results: Vec<Port>,
}

/// Floats that go into a sweep, or come out of it.
pub type Port = Output;

#[derive(Clone, Copy)]
pub struct UserLoop {
    pub site: Site,
    pub span: Span,
    /// Whether it would have been unrolled, had it not been a suspect.
    pub is_short: bool,
}

/// A residual at its root, whose Jacobian the code after it needs. The unknowns have derivatives,
/// but no values.
#[derive(Clone)]
pub enum Root {
    /// The variables in `inverse` stand for the Jacobian's inverse, row by row.
    Dense { unknowns: Vec<NodeId>, residuals: Vec<NodeId>, inverse: Vec<NodeId> },
    /// `factors` is to hold the runtime's `Factors`.
    Sparse { unknowns: BufferId, residuals: BufferId, len: NodeId, factors: Variable },
}

/// A Rust variable of the generated function.
#[derive(Clone)]
pub struct Variable {
    pub number: u32,
    pub name: Ident,
}

/// The floats of one differentiated parameter or field.
#[derive(Clone)]
pub struct Input {
    pub buffer: BufferId,
    pub len: NodeId,
    /// The parameter, and the fields that lead from it to the input.
    pub parameter: usize,
    pub fields: TokenStream,
    pub ty: Type,
    /// The type behind any references as the user can write it, if that is known.
    pub written: Option<TokenStream>,
}

#[derive(Clone, Copy)]
pub enum Output {
    Scalar(NodeId),
    /// A range of a buffer, as it is at the end of the body.
    Memory {
        buffer: BufferId,
        start: NodeId,
        len: NodeId,
    },
}

impl Output {
    pub fn nodes(self) -> Vec<NodeId> {
        match self {
            Output::Scalar(value) => vec![value],
            Output::Memory { start, len, .. } => vec![start, len],
        }
    }

    pub fn buffer(self) -> Option<BufferId> {
        match self {
            Output::Scalar(_) => None,
            Output::Memory { buffer, .. } => Some(buffer),
        }
    }
}

impl Model {
    /// Whether its derivatives are computed in `f64`, and handed out as `f32`.
    pub fn is_narrowed(&self) -> bool {
        self.two_floats == Some(crate::syntax::tree::FloatTy::F32)
    }

    /// The outputs, if they are straight-line functions of inputs at known places.
    pub fn straight_outputs(&self) -> Option<Vec<NodeId>> {
        let graph = &self.graph;
        let outputs = self.scalar_outputs()?;
        self.inputs.iter().try_for_each(|input| graph.as_int(input.len).map(drop))?;
        let live = graph.reachable(outputs.iter().copied());
        for (index, is_live) in live.into_iter().enumerate() {
            let id = NodeId(index as u32);
            let is_opaque = match graph[id].op {
                Op::Var => true,
                Op::Read(_) => !graph[graph[id].args[0]].is_constant(),
                _ => false,
            };
            if is_opaque && is_live && graph.is_active(id) {
                return None;
            }
        }
        Some(outputs)
    }

    /// Whether it has a part that only a derivative with these `needs` runs.
    pub fn asks(&self, needs: Needs) -> bool {
        self.prologue
            .iter()
            .any(|stmt| matches!(stmt.glue(), Some(&Glue::Flag(own)) if own == needs))
    }

    /// The outputs, if none of them lies in memory.
    pub fn scalar_outputs(&self) -> Option<Vec<NodeId>> {
        let scalar =
            |output: &Output| if let Output::Scalar(node) = *output { Some(node) } else { None };
        self.outputs.iter().map(scalar).collect()
    }

    /// The number of outputs, if it is known at expansion.
    pub fn output_count(&self) -> Option<usize> {
        let len = |output: &Output| match output {
            Output::Scalar(_) => Some(1),
            Output::Memory { len, .. } => self.graph.as_int(*len).map(|len| len as usize),
        };
        self.outputs.iter().map(len).sum()
    }

    /// Replaces each node that the body, the writes, the epilogue or the outputs read.
    pub fn map_nodes(&mut self, replace: &mut dyn FnMut(&mut Graph, NodeId) -> NodeId) {
        let graph = &mut self.graph;
        for stmt in self.body.iter_mut().chain(&mut self.epilogue) {
            stmt.replace_operands(&mut |id| replace(graph, id));
        }
        self.map_results(replace);
    }

    /// The same for the writes and the outputs alone.
    pub fn map_results(&mut self, replace: &mut dyn FnMut(&mut Graph, NodeId) -> NodeId) {
        let graph = &mut self.graph;
        self.writes.iter_mut().for_each(|write| write.value = replace(graph, write.value));
        for output in &mut self.outputs {
            match output {
                Output::Scalar(value) => *value = replace(graph, *value),
                Output::Memory { start, len, .. } => {
                    (*start, *len) = (replace(graph, *start), replace(graph, *len))
                }
            }
        }
    }

    /// The name of the parameter that holds an input, followed by its fields.
    pub fn input_place(input: &Input, arguments: &[Ident]) -> TokenStream {
        let parameter = &arguments[input.parameter];
        let fields = &input.fields;
        quote::quote!(#parameter #fields)
    }
}
