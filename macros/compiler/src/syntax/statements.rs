//! Blocks and their statements.

use super::body::leading_attributes;
use super::conditions::CONDITIONAL;
use super::reader::{Origin, Reader};
use super::tree::{Expr, ExprKind, Stmt};
use crate::source::Code;
use quote::ToTokens;
use syn::spanned::Spanned;

/// What has been read of a block.
#[derive(Default)]
struct Statements {
    stmts: Vec<Stmt>,
    tail: Option<Box<Expr>>,
}

impl Statements {
    fn push(&mut self, stmt: Stmt) {
        self.stmts.extend(self.tail.take().map(|expr| Stmt::Expr(*expr)));
        self.stmts.push(stmt);
    }

    fn push_expr(&mut self, expr: Expr, is_terminated: bool) {
        self.stmts.extend(self.tail.take().map(|expr| Stmt::Expr(*expr)));
        if is_terminated {
            self.stmts.push(Stmt::Expr(expr))
        } else {
            self.tail = Some(Box::new(expr))
        }
    }
}

impl Reader<'_> {
    /// Generated code repeats the items at the top of the model's body, and so has their names.
    pub(super) fn body(&mut self, block: &syn::Block) -> Expr {
        self.declare_items(&block.stmts);
        if self.origin == Origin::Model {
            self.items.types.home.set(self.env.scope);
            self.items.forget_paths();
        }
        let mut read = Statements::default();
        self.statements(&block.stmts, &mut read);
        self.node(
            ExprKind::Block { label: None, stmts: read.stmts, tail: read.tail },
            block.brace_token.span.join(),
        )
    }

    pub(super) fn block(&mut self, block: &syn::Block, name: Option<&syn::Label>) -> Expr {
        self.block_of(&block.stmts, name, block.brace_token.span.join())
    }

    pub(super) fn block_of(
        &mut self,
        stmts: &[syn::Stmt],
        name: Option<&syn::Label>,
        span: proc_macro2::Span,
    ) -> Expr {
        let line = self.line;
        let mut read = Statements::default();
        let (label, ()) = self.labelled(name, false, |this, _| {
            this.declare_items(stmts);
            this.statements(stmts, &mut read)
        });
        self.line = line;
        self.node(
            ExprKind::Block { label: name.map(|_| label), stmts: read.stmts, tail: read.tail },
            span,
        )
    }

    fn statements(&mut self, written: &[syn::Stmt], read: &mut Statements) {
        for stmt in written {
            self.find_line(stmt);
            let attributes = match stmt {
                syn::Stmt::Local(binding) => &binding.attrs[..],
                syn::Stmt::Macro(call) => &call.attrs,
                syn::Stmt::Expr(expr, _) => leading_attributes(expr),
                syn::Stmt::Item(syn::Item::Macro(defined)) => &defined.attrs,
                syn::Stmt::Item(_) => &[],
            };
            match (self.items.types.exists(self.env.scope, attributes), stmt) {
                (Some(false), _) => {}
                (None, syn::Stmt::Macro(call)) => {
                    read.push_expr(self.conditional_macro(call), true)
                }
                (None, _) => {
                    read.push_expr(self.node(ExprKind::Unsupported(CONDITIONAL), stmt.span()), true)
                }
                (_, syn::Stmt::Item(syn::Item::Macro(defined))) => self.define_macro(defined),
                (_, syn::Stmt::Item(item @ syn::Item::Static(_)))
                    if self.origin != Origin::File =>
                {
                    read.push_expr(self.node(ExprKind::Unsupported(STATIC), item.span()), true)
                }
                (_, syn::Stmt::Item(_)) => {}
                (_, syn::Stmt::Local(binding)) => read.push(self.binding(binding)),
                (_, syn::Stmt::Macro(call)) => self.macro_statement(call, read),
                (_, syn::Stmt::Expr(expr, end)) => read.push_expr(self.expr(expr), end.is_some()),
            }
        }
    }

    /// What a macro declares among statements lasts to the end of the caller's block.
    fn macro_statement(&mut self, call: &syn::StmtMacro, read: &mut Statements) {
        let declares = |stmt: &syn::Stmt| !matches!(stmt, syn::Stmt::Expr(..));
        match self.expansion(&call.mac) {
            Some(Ok(expansion))
                if expansion.stmts.iter().any(declares) && !self.is_log(&call.mac) =>
            {
                self.expansions[0] += 1;
                self.declare_items(&expansion.stmts);
                self.statements(&expansion.stmts, read);
                self.expansions[0] -= 1;
                if call.semi_token.is_some()
                    && let Some(last) = read.tail.take()
                {
                    read.push_expr(*last, true);
                }
            }
            expansion => {
                read.push_expr(self.expanded_macro(&call.mac, expansion), call.semi_token.is_some())
            }
        }
    }

    /// Tokens from a file have no lines, so a statement is looked for in the text.
    fn find_line(&mut self, stmt: &syn::Stmt) {
        if self.rest.is_empty() || self.expansions[0] > 0 {
            return;
        }
        let start: proc_macro2::TokenStream = stmt.to_token_stream().into_iter().take(4).collect();
        let text: String = start.to_string().chars().take(40).collect();
        let mut wanted = Code::new(text).leaves();
        wanted.truncate(wanted.len().saturating_sub(1).clamp(1, 6));
        let is_it = |run: &[Code]| run.iter().zip(&wanted).all(|(a, b)| a.is(b.as_str()));
        if let Some(at) = self.rest.windows(wanted.len().max(1)).skip(1).position(is_it) {
            self.rest = &self.rest[at + 1..];
            self.line = self.rest[0].line() as u32;
        }
    }

    fn binding(&mut self, binding: &syn::Local) -> Stmt {
        let init = binding.init.as_ref();
        let value = init.map(|init| match (&*init.expr, &binding.pat) {
            (syn::Expr::MethodCall(call), syn::Pat::Type(typed)) => {
                let annotation = self.ty(&typed.ty);
                let kind = self.method(call, Some(annotation));
                self.node(kind, call.method.span())
            }
            (value, syn::Pat::Type(typed)) => {
                let mut value = self.expr(value);
                self.complete_owner(&mut value, &typed.ty);
                value
            }
            (value, _) => self.expr(value),
        });
        let otherwise =
            init.and_then(|init| init.diverge.as_ref()).map(|(_, expr)| self.boxed(expr));
        Stmt::Let {
            pattern: Box::new(self.pattern(&binding.pat, otherwise.is_some())),
            value,
            otherwise,
        }
    }
}

const STATIC: &str =
    "each derivative would get its own copy of this `static`; move it out of the model";
