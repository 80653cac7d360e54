//! Writes a program as Rust.
//!
//! The text is built as a string and lexed once. Generated names start with `__`: `__f`, `__i` and
//! `__c` are locals (`__vf` and so on hold lanes), `__s*` arrays of values that cross functions,
//! `__b` buffers and `__T` tables.

mod batch;
mod dispatch;
mod expression;
mod function;
mod glue;
mod lane_expression;
mod lane_limits;
mod lane_loop;
mod memory;
mod printer;
mod splice;
mod statement;
mod team;
mod thresholds;

use crate::graph::Graph;
use crate::schedule::Schedule;
use crate::schedule::Step;
pub use glue::structure;
pub use printer::Settings;
use printer::{Function, Printer};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::BTreeSet;

pub struct Body {
    /// The statements of a function, in which `__rt` must name the runtime's private module.
    pub tokens: TokenStream,

    /// Of the arrays on the stack.
    pub stack_elements: usize,
    /// Whether it needs the runtime's `alloc`.
    pub allocates: bool,
}

pub fn body(graph: &Graph, schedule: &Schedule, settings: &Settings) -> Body {
    let mut has_teams = false;
    for step in &schedule.steps {
        step.walk(&mut |inner| {
            has_teams |= matches!(inner, Step::Loop(looped) if looped.header.is_team)
        });
    }
    let mut printer = Printer {
        has_teams,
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
    let (memory, stack_elements) = printer.memory_declarations();
    let needs = if printer.uses_math { "__rt::needs_math!();" } else { "" };
    let statements = memory + needs + &printer.local_declarations() + &printer.function.text;
    let mut tokens = splice::lex(&(printer.table_declarations() + &printer.items));
    tokens.extend([splice::splice(splice::lex(&statements), &printer.user_tokens)]);
    Body { tokens, stack_elements, allocates: printer.allocates }
}

/// `for_lanes` where the runtime is built with vectors.
pub fn either(for_lanes: Body, portable: Body) -> Body {
    let first = for_lanes.tokens;
    let second = portable.tokens;
    let tokens = quote!(__rt::if_lanes! { { #first } else { #second } });
    Body { tokens, ..for_lanes }
}
