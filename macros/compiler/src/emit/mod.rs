//! Writes a program as Rust.
//!
//! The text is built as a string and lexed once. Generated names start with `__`: `__f`, `__i` and `__c` are locals
//! (`__vf` and so on hold lanes), `__s*` arrays of values that cross functions, `__b` buffers and `__T` tables.

mod dispatch;
mod expression;
mod function;
mod glue;
mod lane_expression;
mod lane_limits;
mod lane_loop;
mod memory;
mod splice;
mod statement;

use crate::graph::{BufferId, Graph, Precision};
use crate::schedule::Schedule;
use function::Function;
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::BTreeSet;

pub use glue::structure;

pub struct Settings {
    /// The float type. For `Precision::Generic`, any type that implements `Real`.
    pub float: String,
    /// Whether every float must have the bits that scalar code with std's functions gives.
    pub exact: bool,
    /// Whether the function has a lane type `__V`, and runs its loop for one vector of that, or not at all.
    pub is_one_vector: bool,
}

pub struct Body {
    /// The statements of a function, in which `__rt` must name the runtime's private module.
    pub tokens: TokenStream,

    /// Of the arrays on the stack.
    pub stack_elements: usize,
    /// Whether it needs the runtime's `alloc`.
    pub allocates: bool,
}

pub fn body(graph: &Graph, schedule: &Schedule, settings: &Settings) -> Body {
    let mut printer: Printer = Printer {
        graph,
        schedule,
        settings,
        function: Function::outer(),
        items: String::new(),
        function_count: 0,
        uses_math: false,
        allocates: false,
        tables: BTreeSet::new(),
        user_tokens: Vec::new(),
    };
    printer.steps(&schedule.steps);
    let (memory, stack_elements): (String, usize) = printer.memory_declarations();
    let needs: &str = if printer.uses_math { "__rt::needs_math!();" } else { "" };
    let statements: String = memory + needs + &printer.local_declarations() + &printer.function.text;
    let mut tokens: TokenStream = splice::lex(&(printer.table_declarations() + &printer.items));
    tokens.extend([splice::splice(splice::lex(&statements), &printer.user_tokens)]);
    Body { tokens, stack_elements, allocates: printer.allocates }
}

/// `for_lanes` where the runtime is built with vectors.
pub fn either(for_lanes: Body, portable: Body) -> Body {
    let (first, second): (TokenStream, TokenStream) = (for_lanes.tokens, portable.tokens);
    let tokens: TokenStream = quote!(__rt::if_lanes! { { #first } else { #second } });
    Body { tokens, ..for_lanes }
}

struct Printer<'a> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    settings: &'a Settings,
    /// The function being written.
    function: Function,
    /// The inner functions that are finished.
    items: String,
    function_count: usize,
    /// Whether it calls a float function that `core` lacks.
    uses_math: bool,
    /// Whether it needs the runtime's `alloc`.
    allocates: bool,
    tables: BTreeSet<BufferId>,
    /// What the placeholders in the outer function stand for.
    user_tokens: Vec<TokenStream>,
}

impl Printer<'_> {
    fn line(&mut self, text: &str) {
        self.function.text.push_str(text);
        self.function.text.push('\n');
    }

    fn is_generic(&self) -> bool {
        matches!(self.graph.precision, Precision::Generic)
    }

    /// An inner function cannot see the outer one's type parameters, so it has one of its own.
    fn float(&self) -> &str {
        if self.function.is_inner && self.is_generic() { "__R" } else { &self.settings.float }
    }
}
