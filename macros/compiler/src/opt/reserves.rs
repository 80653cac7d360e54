//! Makes room before a loop for all that it will store. Lanes and threads cannot grow a buffer.
//!
//! ```text
//! for i { reserve t to (i + 1) * n; .. }  =>  reserve t to trips * n; for i { .. }
//! ```

use crate::graph::{Block, BufferId, BufferKind, Graph, Loop, NodeId, Reaches, Stmt};

/// Takes the reservations of the buffers that `is_wanted` accepts out of `looped`, where their
/// greatest length is known beforehand. Gives what must run before it.
pub fn hoist(graph: &mut Graph, looped: &mut Loop, is_wanted: &dyn Fn(BufferId) -> bool) -> Block {
    if looped.stop.is_some() || !looped.contains(&|stmt| matches!(stmt, Stmt::Reserve { .. })) {
        return Block::new();
    }
    let mut body = looped.body.clone();
    let runs = graph.is_positive(looped.trips);
    let mut hoister =
        Hoister { graph, reaches: Reaches::within(looped), is_wanted, runs, before: Block::new() };
    hoister.block(&mut body, Place::Body);
    let before = hoister.before;
    looped.body = body;
    before
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Body,
    InnerLoop,
    Branch,
}

struct Hoister<'a> {
    graph: &'a mut Graph,
    reaches: Reaches<'a>,
    is_wanted: &'a dyn Fn(BufferId) -> bool,
    runs: NodeId,
    before: Block,
}

impl Hoister<'_> {
    fn block(&mut self, block: &mut Block, place: Place) {
        block.retain_mut(|stmt| {
            match stmt {
                Stmt::Branch(branch) => {
                    self.block(&mut branch.then, Place::Branch);
                    self.block(&mut branch.otherwise, Place::Branch);
                }
                Stmt::Loop(inner) => {
                    let place = if place == Place::Body { Place::InnerLoop } else { place };
                    self.block(&mut inner.body, place);
                }
                &mut Stmt::Reserve { buffer, len } if (self.is_wanted)(buffer) => {
                    return self.reserve(buffer, len, place).is_none();
                }
                _ => {}
            }
            true
        });
    }

    fn reserve(&mut self, buffer: BufferId, len: NodeId, place: Place) -> Option<()> {
        let graph = &mut *self.graph;
        let known = graph.buffer(buffer);
        (known.kind == BufferKind::Temporary && !known.follows_iterations).then_some(())?;
        let zero = graph.int(0);
        let mut most = zero;
        if graph.buffer(buffer).len.is_none() {
            // A length may be absurd where it is not used. One that moves with the loops shrinks
            // with their trips.
            let moves = self.reaches.of(graph, len)?.step != zero;
            (place == Place::Body || place == Place::InnerLoop && moves).then_some(())?;

            most = self.reaches.most(graph, len)?;
        }
        self.before.push(Stmt::Reserve { buffer, len: graph.select(self.runs, most, zero) });
        Some(())
    }
}
