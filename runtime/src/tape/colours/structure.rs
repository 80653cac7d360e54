//! The exact pattern of a tape's Jacobian or Hessian, as a question of which inputs reach which
//! nodes.

use super::index_sets::inputs_reaching;
use crate::heap::Vec;
use crate::lists::Lists;
use crate::sparse::Pattern;
use crate::tape::graph::Graph;

pub fn of_jacobian(graph: Graph) -> Pattern {
    let sources = Lists::group(graph.len(), |sink| {
        for vertex in graph.vertices() {
            vertex.edges().for_each(|(_, from)| sink.put(vertex.id, from as u32));
        }
    });
    inputs_reaching(graph.inputs, &sources, graph.outputs)
}

/// Both triangles. The Hessian is the Jacobian of the reverse sweep, which adds an adjoint node for
/// each vertex. An adjoint's index set is the vertex's interaction set, and no product of two sets
/// is ever formed.
pub fn of_hessian(graph: Graph) -> Pattern {
    let live = graph.live();
    let adjoint = |id: usize| 2 * graph.len() - 1 - id;
    let sources = Lists::group(2 * graph.len(), |sink| {
        for vertex in graph.vertices().filter(|vertex| live[vertex.id]) {
            for (_, from) in vertex.edges() {
                sink.put(vertex.id, from as u32);
                sink.put(adjoint(from), adjoint(vertex.id) as u32);
            }
            for pair in vertex.pairs() {
                sink.put(adjoint(pair.a), pair.b as u32);
                if pair.a != pair.b {
                    sink.put(adjoint(pair.b), pair.a as u32);
                }
            }
        }
    });
    let rows: Vec<u32> = (1..=graph.inputs).map(|input| adjoint(input) as u32).collect();
    inputs_reaching(graph.inputs, &sources, &rows)
}
