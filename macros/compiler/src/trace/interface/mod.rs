//! The model's parameters and results, as flat inputs and outputs.

mod buffers;
pub mod inputs;
mod outputs;

use crate::trace::values::value::Slot;
use std::rc::Rc;

#[derive(Default)]
pub struct State {
    mutables: Rc<[inputs::Mutable]>,
}

impl State {
    pub fn is_seen_by_caller(&self, slot: Slot) -> bool {
        self.mutables.iter().any(|mutable| mutable.slot == slot)
    }
}
