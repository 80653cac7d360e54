//! Gives nodes and buffers the user's names.

use super::names::{Label, Name};
use super::{BufferId, Graph, NodeId, Op};

impl Graph {
    /// The first name stays. An element that is only read names its buffer instead.
    pub fn give_name(&mut self, id: NodeId, name: Name) {
        match self[id].op {
            Op::Float(_) | Op::Int(_) | Op::Bool(_) => {}
            Op::Read(buffer)
                if !self.names.buffers.contains_key(&buffer)
                    && self.as_int(self[id].args[0]) == Some(0) =>
            {
                self.label(buffer, Label::Named(name.stem));
            }
            Op::Read(_) => {}
            _ => _ = self.names.nodes.entry(id).or_insert(name),
        }
    }

    /// The first label stays.
    pub fn label(&mut self, buffer: BufferId, label: Label) {
        self.names.buffers.entry(buffer).or_insert(label);
    }

    /// Names `id` after the `members` that it stands for. Numbered ones, such as `r0` and `r1`,
    /// give `r`.
    #[inline(always)]
    pub fn name_after(&mut self, id: NodeId, members: &[NodeId]) {
        if !self.names.nodes.is_empty() {
            self.inherit(id, members);
        }
    }

    pub fn inherit(&mut self, id: NodeId, members: &[NodeId]) {
        let [first, last] =
            [members.first(), members.last()].map(|member| self.names.nodes.get(member?));
        let name = match (first, last) {
            (Some(first), Some(last)) if first == last => first.clone(),
            (Some(first), Some(last)) if first.stem == last.stem => Name::new(&first.stem),
            (Some(first), Some(_)) => {
                Name::new(first.stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_'))
            }
            _ => return,
        };
        if !name.stem.is_empty() && !matches!(self[id].op, Op::Read(_)) {
            self.give_name(id, name);
        }
    }
}
