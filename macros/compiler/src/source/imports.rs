//! The leaves of a `use` tree.

use super::lexer::{Code, TokenKind};

pub struct Use {
    /// It starts with an empty name if it is written with a leading `::`.
    pub path: Vec<String>,
    /// `None` for a glob.
    pub name: Option<String>,
}

/// `tree` may start with its `use`.
pub fn uses(tree: &Code) -> Vec<Use> {
    let mut found: Vec<Use> = Vec::new();
    let mut pending = vec![(Vec::<String>::new(), tree.clone())];
    'trees: while let Some((mut path, tree)) = pending.pop() {
        let mut tokens = tree.tokens().skip_while(|token| token.is("use"));
        let mut renamed: Option<String> = None;
        while let Some(token) = tokens.next() {
            match token.kind() {
                TokenKind::Group => {
                    pending
                        .extend(token.inside().list().into_iter().map(|tree| (path.clone(), tree)));
                    continue 'trees;
                }
                _ if token.is("*") => {
                    found.push(Use { path, name: None });
                    continue 'trees;
                }
                _ if token.is("as") => renamed = tokens.next().map(|name| name.name().to_owned()),
                _ if token.is(":") && path.is_empty() => path.push(String::new()),
                TokenKind::Word if path.is_empty() || !token.is("self") => {
                    path.push(token.name().to_owned())
                }
                _ => {}
            }
        }
        let name = renamed.or(path.last().cloned());
        found.extend(name.is_some().then_some(Use { path, name }));
    }
    found
}
