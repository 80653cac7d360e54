//! Building the code of a [`Host`] statement.

use super::{Buffer, BufferId, BufferKind, Graph, Host, NodeId, Piece, Stmt, Ty};
use crate::lean::PushAll;
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;

/// Pieces of code from text, tokens, nodes (their values), buffers (their names) and other pieces.
macro_rules! code {
    ($($fragment:expr),* $(,)?) => {{
        let mut pieces: Vec<$crate::graph::Piece> = Vec::new();
        $($crate::graph::Fragment::append_to($fragment, &mut pieces);)*
        pieces
    }};
}
pub(crate) use code;

pub trait Fragment {
    fn append_to(self, pieces: &mut Vec<Piece>);
}

macro_rules! fragments {
    ($($ty:ty => |$value:ident| $pieces:expr;)+) => {$(
        impl Fragment for $ty {
            fn append_to(self, pieces: &mut Vec<Piece>) {
                let $value: $ty = self;
                pieces.push_all($pieces);
            }
        }
    )+};
}

fragments! {
    &str => |text| [Piece::Text(text.to_owned())];
    String => |text| [Piece::Text(text)];
    &Ident => |ident| [Piece::Tokens(ident.to_token_stream())];
    &TokenStream => |tokens| [Piece::Tokens(tokens.clone())];
    NodeId => |node| [Piece::Use(node)];
    BufferId => |buffer| [Piece::Buffer(buffer)];
    Piece => |piece| [piece];
    Vec<Piece> => |pieces| pieces;
}

impl Stmt {
    /// Code that always runs.
    pub fn host(code: Vec<Piece>) -> Self {
        Stmt::Host(Host { code, ..Host::default() })
    }

    /// Code that runs only if a variable that it defines is used.
    pub fn pure_host(code: Vec<Piece>) -> Self {
        Stmt::Host(Host { code, removable: true, ..Host::default() })
    }

    /// Whether it is code for rustc to check, which never runs.
    pub fn is_only_compiled(&self) -> bool {
        matches!(self.host_code(), Some([Piece::Text(first), _, _]) if first == "if false {")
    }
}

impl Graph {
    /// The first `len` elements of a finished temporary, as an input. Gives that, the statement that binds it, and one
    /// for after its last read, which keeps other temporaries out of the memory until then.
    pub fn frozen(&mut self, temporary: BufferId, len: NodeId) -> (BufferId, Stmt, Stmt) {
        let Buffer { ty, len: fixed, dependence, .. } = *self.buffer(temporary);
        let input: BufferId = self.new_buffer(ty, BufferKind::Input, fixed, dependence);
        let bound: Stmt = self.bind_buffer(input, code!["&", temporary, "[..", len, " as usize]"]);
        (input, bound, Stmt::host(code!["let _ = ", temporary, ";"]))
    }

    /// The statement that binds an input or an output to `slice`.
    pub fn bind_buffer(&self, buffer: BufferId, slice: Vec<Piece>) -> Stmt {
        let known: &Buffer = self.buffer(buffer);
        let borrow: &str = if known.kind == BufferKind::Output { "&mut " } else { "&" };
        let element: &str = if known.ty == Ty::Float { "__F" } else { "usize" };
        Stmt::host(match known.len {
            None => code!["let ", buffer, format!(": {borrow}[{element}] = "), slice, ";"],
            Some(len) => {
                let ty: String = format!("{borrow}[{element}; {len}]");
                code!["let ", buffer, format!(": {ty} = ::core::convert::TryInto::try_into("), slice, ").unwrap();"]
            }
        })
    }
}
