//! Buffers: their declarations, their types and scalar access to them. The name of a buffer is
//! always a reference.

use super::function::{TYPES, slots_name};
use super::printer::Printer;
use super::thresholds::{MAX_STACK_ARRAY, MAX_STACK_TOTAL};
use crate::graph::{Block, Buffer, BufferId, BufferKind, IntTy, NodeId, Op, Ty};
use crate::schedule::{LoopStep, Step};

impl Printer<'_> {
    pub(super) fn buffer(&mut self, id: BufferId) -> String {
        if matches!(self.graph.buffer(id).kind, BufferKind::Table(_)) {
            self.tables.insert(id);
            return format!("(&__T{})", id.0);
        }
        let owner = self.schedule.storage[id.index()];
        self.function.buffers.entry(owner).or_insert(false);
        format!("__b{}", owner.0)
    }

    /// A buffer as a `Scratch`, and not just as a slice.
    pub(super) fn growing_buffer(&mut self, id: BufferId) -> String {
        self.function.buffers.insert(self.schedule.storage[id.index()], true);
        self.buffer(id)
    }

    /// The method of `Scratch` that makes room in a temporary.
    pub(super) fn reservation(&self, id: BufferId) -> &'static str {
        if self.graph.buffer(id).is_zeroed { "reserve_zeroed" } else { "reserve" }
    }

    /// What stands for a loop that only swaps buffers on the heap.
    pub(super) fn exchange(&mut self, looped: &LoopStep) -> Option<String> {
        (looped.header.exchanges && self.function.batch.is_none()).then_some(())?;
        let effect =
            |step: &Step| if let Step::Effect(stmt) = step { Some(stmt.clone()) } else { None };
        let body: Block = looped.body.iter().map(effect).collect::<Option<_>>()?;
        let pairs = self.graph.swaps_addresses(&looped.header, &body)?;
        let swap = |pair: [BufferId; 2]| {
            let is_zeroed = self.graph.buffer(pair[0]).is_zeroed;
            let [a, b] = pair.map(|buffer| self.growing_buffer(buffer));
            format!("__rt::Scratch::exchange::<{is_zeroed}>({a}, {b});")
        };
        Some(pairs.into_iter().map(swap).collect())
    }

    pub(super) fn buffer_parameter(&self, id: BufferId, grows: bool) -> String {
        let buffer = self.graph.buffer(id);
        let element = self.element_type(buffer);
        let reference = if buffer.kind == BufferKind::Input { "&" } else { "&mut " };
        if let BufferKind::Scattered { adds } = buffer.kind {
            let view = if adds { "Window" } else { "Cells" };
            return format!("__b{}: &mut __rt::{view}<'_, {element}>,", id.0);
        }
        match buffer.len {
            _ if grows => format!("__b{}: &mut __rt::Scratch<{element}>,", id.0),
            Some(len) => format!("__b{}: {reference}[{element}; {len}],", id.0),
            None => format!("__b{}: {reference}[{element}],", id.0),
        }
    }

    pub(super) fn buffer_argument(&mut self, id: BufferId, grows: bool) -> String {
        let name = if grows { self.growing_buffer(id) } else { self.buffer(id) };
        if self.graph.buffer(id).kind == BufferKind::Input { name } else { format!("&mut *{name}") }
    }

    pub(super) fn element_type(&self, buffer: &Buffer) -> &str {
        match (buffer.ty, is_callers(buffer)) {
            (Ty::Float, _) => self.float(),
            (Ty::Int, true) => "usize",
            (Ty::Bool, true) => "bool",
            (Ty::Int | Ty::Bool, false) => "i64",
        }
    }

    /// The value of a node, from the text of an element.
    pub(super) fn decoded(&self, id: BufferId, element: String) -> String {
        let buffer = self.graph.buffer(id);
        match buffer.ty {
            Ty::Float if self.is_generic() && matches!(buffer.kind, BufferKind::Table(_)) => {
                self.converted(&element)
            }
            Ty::Int => format!("({element} as i64)"),
            Ty::Bool if !is_callers(buffer) => format!("({element} != 0)"),
            Ty::Float | Ty::Bool => element,
        }
    }

    /// The text of an element, from the value of a node.
    pub(super) fn encoded(&mut self, id: BufferId, value: NodeId) -> String {
        let buffer = self.graph.buffer(id);
        match buffer.ty {
            Ty::Float => self.expression(value),
            Ty::Int | Ty::Bool => {
                format!("{} as {}", self.operand(value), self.element_type(buffer))
            }
        }
    }

    pub(super) fn load(&mut self, id: BufferId, index: NodeId) -> String {
        let element = match self.fixed_element(id, index) {
            Some(element) => element,
            None => format!("__rt::get({}, {})", self.buffer(id), self.expression(index)),
        };
        self.decoded(id, element)
    }

    pub(super) fn write(
        &mut self,
        id: BufferId,
        index: NodeId,
        value: NodeId,
        adds: bool,
    ) -> String {
        let value = self.encoded(id, value);
        match (self.fixed_element(id, index), adds) {
            (Some(element), false) => format!("{element} = {value};"),
            (Some(element), true) => format!("{element} = {element} + ({value});"),
            (None, _) => {
                let function = match self.graph.buffer(id).kind {
                    BufferKind::Scattered { .. } => "Sink::put",
                    _ if adds => "add",
                    _ => "set",
                };
                format!(
                    "__rt::{function}({}, {}, {value});",
                    self.buffer(id),
                    self.expression(index)
                )
            }
        }
    }

    /// Plain indexing, where it cannot fail.
    fn fixed_element(&mut self, id: BufferId, index: NodeId) -> Option<String> {
        let index = usize::try_from(self.graph.as_int(index)?).ok()?;
        (index < self.graph.buffer(id).len?).then(|| format!("{}[{index}usize]", self.buffer(id)))
    }

    /// The temporaries, stacks and slots that the outer function or its callees mention, and how
    /// many of their elements are on the stack.
    pub(super) fn memory_declarations(&mut self) -> (String, usize) {
        let mut stack_left = MAX_STACK_TOTAL;
        let mut text = String::new();
        let slots = self.function.slots;
        for ty in TYPES.into_iter().filter(|&ty| slots[ty as usize]) {
            let len = self.schedule.allocation.slot_count(ty) as usize;
            text += &self.declaration(&slots_name(ty), ty, Some(len), &mut stack_left);
        }
        for id in self.function.buffers.keys().copied().collect::<Vec<_>>() {
            let buffer = self.graph.buffer(id);
            if !is_borrowed(buffer) {
                let ty = if buffer.ty == Ty::Float { Ty::Float } else { Ty::Int };
                let len = buffer.len.filter(|_| buffer.kind == BufferKind::Temporary);
                text += &self.declaration(&format!("__b{}", id.0), ty, len, &mut stack_left);
                if buffer.is_zeroed && len.is_some() {
                    text += &format!("<[_]>::fill(__b{}, {});\n", id.0, self.zero(ty));
                }
            }
        }
        (text, MAX_STACK_TOTAL - stack_left)
    }

    fn declaration(
        &mut self,
        name: &str,
        ty: Ty,
        len: Option<usize>,
        stack_left: &mut usize,
    ) -> String {
        match len {
            // Flags have no scratch memory, and take only a byte each.
            Some(len) if len <= MAX_STACK_ARRAY.min(*stack_left) || ty == Ty::Bool => {
                *stack_left = stack_left.saturating_sub(len);
                format!("let {name} = &mut [{}; {len}];\n", self.zero(ty))
            }
            Some(len) => format!(
                "let {name} = &mut __rt::Room::<{}, {len}>::take(); let {name} = {name}.array();\n",
                self.type_name(ty)
            ),
            None => {
                self.allocates = true;
                format!("let {name} = &mut __rt::Scratch::<{}>::take();\n", self.type_name(ty))
            }
        }
    }

    pub(super) fn table_declarations(&self) -> String {
        let declaration = |id: &BufferId| {
            let Buffer { kind: BufferKind::Table(entries), ty, .. } = self.graph.buffer(*id) else {
                return None;
            };
            let element = match ty {
                Ty::Float => self.literal_type(),
                Ty::Int | Ty::Bool => self.narrowest(entries).name(),
            };
            let entry = |&id: &NodeId| match self.graph.as_float(id) {
                Some(value) => self.plain_float_literal(value) + ",",
                None => format!("{}{element},", self.table_integer(id)),
            };
            let values: String = entries.iter().map(entry).collect();
            Some(format!("static __T{}: [{element}; {}] = [{values}];\n", id.0, entries.len()))
        };
        self.tables.iter().filter_map(declaration).collect()
    }

    fn table_integer(&self, entry: NodeId) -> i128 {
        match self.graph[entry].op {
            Op::Int(value) => value.into(),
            op => (op == Op::Bool(true)).into(),
        }
    }

    fn narrowest(&self, entries: &[NodeId]) -> IntTy {
        let values = || entries.iter().map(|&entry| self.table_integer(entry));
        let low = values().min().unwrap_or(0);
        let high = values().max().unwrap_or(0);
        let narrow = [IntTy::U8, IntTy::I8, IntTy::U16, IntTy::I16, IntTy::U32, IntTy::I32];
        narrow
            .into_iter()
            .find(|ty| ty.lowest() <= low && high <= ty.highest())
            .unwrap_or(IntTy::I64)
    }
}

/// Whether residual code binds the buffer.
fn is_borrowed(buffer: &Buffer) -> bool {
    buffer.views_temporary
        || matches!(
            buffer.kind,
            BufferKind::Input | BufferKind::Output | BufferKind::Scattered { .. }
        )
}

/// Whether its elements have the types of the user's lists.
fn is_callers(buffer: &Buffer) -> bool {
    is_borrowed(buffer) && !buffer.views_temporary
}
