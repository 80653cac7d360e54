//! One self-contained C99 file, with a function for each listing.

use super::c_expression::{Expressions, SUPPORT};
use super::{Expr, Language, Line, Listing, Port, Role, Symbol};
use crate::graph::{
    Buffer, BufferId, BufferKind, Graph, Label, Name, Precision, Prim, Structure, Ty,
};
use indexmap::{IndexMap, IndexSet};

#[rustfmt::skip]
const RESERVED: [&str; 52] = [
    "auto", "break", "case", "char", "const", "continue", "default", "do", "double", "else", "enum",
    "extern", "float", "for", "goto", "if", "inline", "int", "long", "register", "restrict",
    "return", "short", "signed", "sizeof", "static", "struct", "switch", "typedef", "union",
    "unsigned", "void", "volatile", "while", "asm", "bool", "linux", "unix", "abort", "memcpy",
    "memset", "isinf", "errno", "NAN", "NULL", "INFINITY", "x", "p", "y", "w", "v", "out",
];

#[derive(Default)]
pub struct C {
    expressions: Expressions,
    functions: String,
}

/// One function to write.
pub struct CFunction<'a> {
    pub name: String,
    pub listing: Listing<'a>,
    pub ports: &'a [Port],
    /// The parameters of a derivative: whether it takes weights and a direction, and the length of
    /// its result.
    pub derivative: Option<(bool, bool, usize)>,
    pub structure: Option<&'a Structure>,
    pub zeroes_outputs: bool,
}

impl Language for C {
    const REUSES: bool = true;

    fn spell(Symbol { name, version }: &Symbol) -> String {
        let each = |c: char| match c {
            '.' => "_".to_owned(),
            _ if c.is_ascii_alphanumeric() || c == '_' => c.to_string(),
            _ => format!("u{:04x}", c as u32),
        };
        let stem: String = name.stem.trim_start_matches('_').chars().map(each).collect();
        // The headers' macros are in capitals with an underscore, and their types end in `_t`.
        let may_clash =
            stem.contains('_') && (stem.ends_with("_t") || !stem.contains(char::is_lowercase));
        let prefix = if may_clash || !stem.starts_with(char::is_alphabetic) { "the_" } else { "" };
        let indices: String = name.indices.iter().map(|index| format!("_{index}")).collect();
        let suffix = if *version < 3 { "_".repeat(*version) } else { format!("_v{version}") };
        format!("{prefix}{stem}{indices}{suffix}{}", if stem.ends_with("_t") { "_" } else { "" })
    }

    fn is_reserved(spelling: &str) -> bool {
        let is_function = |name: &str| spelling == name || spelling.strip_suffix('f') == Some(name);
        RESERVED.contains(&spelling)
            || SUPPORT.iter().any(|support| support.0 == spelling)
            || Prim::ALL.iter().any(|&prim| is_function(prim.c_name()))
    }
}

/// A function's name in C.
pub fn c_name(name: &str) -> String {
    let spelled = C::spell(&Symbol { name: Name::new(name), version: 0 });
    if C::is_reserved(&spelled) { format!("{spelled}_model") } else { spelled }
}

/// The buffers that go by the name of a parameter.
pub fn parameter_names(graph: &Graph, ports: &[Port]) -> IndexMap<BufferId, String> {
    let name = |(&id, label): (&BufferId, &Label)| {
        let name = match (label, ports.iter().find(|port| port.buffer == id)) {
            (Label::Weights, _) => "w",
            (Label::Direction, _) => "v",
            (Label::Result, _) => "out",
            (_, Some(Port { role: Role::Output, .. })) => "y",
            (Label::Named(own), Some(Port { role: Role::Input, offset: 0, .. }))
                if &**own == "x" =>
            {
                "x"
            }
            (Label::Named(own), Some(Port { role: Role::Passive, offset: 0, .. }))
                if &**own == "p" =>
            {
                "p"
            }
            _ => return None,
        };
        Some((id, name.to_owned()))
    };
    graph.names.buffers.iter().filter_map(name).collect()
}

impl C {
    pub fn new(precision: Precision) -> Self {
        Self {
            expressions: Expressions {
                is_single: precision == Precision::Single,
                ..Expressions::default()
            },
            ..Self::default()
        }
    }

    pub fn finish(self, summary: &str) -> String {
        let used = SUPPORT.iter().filter(|support| self.expressions.used.contains(support.0));
        let support: String = used.map(|support| format!("\n{}\n", support.1)).collect();
        let support = support
            .replace("REAL", self.expressions.real())
            .replace('@', self.expressions.suffix());
        let headers = ["math", "stdint", "stdlib", "string"]
            .map(|header| format!("#include <{header}.h>\n"))
            .concat();
        format!("/* {summary} */\n{headers}{support}{}", self.functions)
    }

    pub fn function(&mut self, function: &CFunction) {
        let CFunction { name, listing, .. } = function;
        let real = self.expressions.real();
        let mut parameters = vec![("const ", "x"), ("const ", "p"), ("", "y")];
        if let Some((has_weights, has_direction, _)) = function.derivative {
            parameters.extend(
                [
                    has_weights.then_some(("const ", "w")),
                    has_direction.then_some(("const ", "v")),
                    Some(("", "out")),
                ]
                .into_iter()
                .flatten(),
            );
        }
        for (part, values) in function
            .structure
            .iter()
            .flat_map(|own| [("row_offsets", &own.row_offsets), ("col_indices", &own.col_indices)])
        {
            let entries: Vec<String> = values.iter().map(u32::to_string).collect();
            self.functions += &format!(
                "\nconst int32_t {name}_{part}[{}] = {};\n",
                entries.len().max(1),
                braced(&entries)
            );
        }
        let list: Vec<String> =
            parameters.iter().map(|(constness, own)| format!("{constness}{real} *{own}")).collect();
        self.functions += &format!("\nvoid {name}({}) {{\n", list.join(", "));
        self.line(
            1,
            &parameters
                .iter()
                .map(|(_, own)| format!("(void){own};"))
                .collect::<Vec<String>>()
                .join(" "),
        );
        self.clear_results(function);
        listing.buffers.iter().for_each(|(id, own)| self.declare_array(function, *id, own));
        self.declare_variables(listing);
        self.lines(&listing.lines, 1);
        self.functions += "}\n";
    }

    /// The lines leave out the zeros of a dense result, and the constants of a sparse one.
    fn clear_results(&mut self, function: &CFunction) {
        let outputs = function
            .ports
            .iter()
            .filter(|port| port.role == Role::Output && function.zeroes_outputs);
        for len in outputs.filter_map(|port| function.listing.graph.buffer(port.buffer).len) {
            self.line(1, &format!("memset(y, 0, {len} * sizeof *y);"));
        }
        match (function.structure, function.derivative) {
            (Some(structure), _) if structure.constants.iter().any(|&constant| constant != 0.0) => {
                let constants: Vec<String> = structure
                    .constants
                    .iter()
                    .map(|&constant| self.expressions.float(constant))
                    .collect();
                let table = format!(
                    "static const {} constants[] = {};",
                    self.expressions.real(),
                    braced(&constants)
                );
                self.line(1, &format!("{{ {table} memcpy(out, constants, sizeof constants); }}"));
            }
            (_, Some((.., len @ 1..))) => {
                self.line(1, &format!("memset(out, 0, {len} * sizeof *out);"))
            }
            _ => {}
        }
    }

    fn type_name(&self, ty: Ty) -> &'static str {
        [self.expressions.real(), "int64_t", "int"][ty as usize]
    }

    fn declare_array(&mut self, function: &CFunction, id: BufferId, name: &str) {
        let graph = function.listing.graph;
        let Buffer { ty, kind, len, .. } = graph.buffer(id);
        let port = function.ports.iter().find(|port| port.buffer == id);
        let ty = self.type_name(*ty);
        let len = len.unwrap_or(1).max(1);
        let declaration = match (port, kind) {
            _ if RESERVED.contains(&name) => return,
            (Some(Port { role: Role::Entry, offset, .. }), ..) => {
                format!("{ty} {name}[{len}]; memcpy({name}, y + {offset}, sizeof {name});")
            }
            (Some(Port { role, offset, .. }), ..) => {
                format!(
                    "const {ty} *{name} = {} + {offset};",
                    if *role == Role::Input { "x" } else { "p" }
                )
            }
            (_, BufferKind::Table(entries)) => {
                let entries: Vec<String> = entries
                    .iter()
                    .map(|&entry| self.expressions.text(&Expr::Constant(graph[entry].op)))
                    .collect();
                format!("static const {ty} {name}[{len}] = {};", braced(&entries))
            }
            _ => format!("{ty} {name}[{len}] = {{0}};"),
        };
        self.line(1, &declaration);
    }

    fn declare_variables(&mut self, listing: &Listing) {
        let mut read: IndexSet<&str> = IndexSet::new();
        listing.lines.iter().for_each(|line| {
            line.walk(&mut |inner| read.extend(inner.reads().into_iter().flat_map(Expr::variables)))
        });
        for ty in [Ty::Float, Ty::Int, Ty::Bool] {
            let own = listing.variables.iter().filter(|variable| variable.1 == ty);
            for group in
                own.map(|(name, _)| format!("{name} = 0")).collect::<Vec<String>>().chunks(8)
            {
                self.line(1, &format!("{} {};", self.type_name(ty), group.join(", ")));
            }
        }
        for (name, _) in listing.variables.iter().filter(|(name, _)| !read.contains(name.as_str()))
        {
            self.line(1, &format!("(void){name};"));
        }
    }

    fn lines(&mut self, lines: &[Line], depth: usize) {
        for line in lines {
            let text = match line {
                Line::Assign {
                    target: Expr::Variable(target),
                    value: Expr::Variable(value),
                    ..
                } if target == value => {
                    continue;
                }
                Line::Assign { target, value, .. } => self.assignment(target, "=", value),
                Line::Add { target, value } => self.assignment(target, "+=", value),
                Line::Require(holds) => {
                    format!("if (!({})) {{ abort(); }}", self.expressions.text(holds))
                }
                Line::Stop(condition) => {
                    format!("if ({}) {{ break; }}", self.expressions.text(condition))
                }
                Line::Loop { counter, trips, body, .. } => {
                    let trips = self.expressions.text(trips);
                    self.line(
                        depth,
                        &format!("for ({counter} = 0; {counter} < {trips}; {counter}++) {{"),
                    );
                    self.lines(body, depth + 1);
                    "}".into()
                }
                Line::If { condition, arms, choices } => {
                    for (side, opening) in
                        [format!("if ({}) {{", self.expressions.text(condition)), "} else {".into()]
                            .iter()
                            .enumerate()
                    {
                        self.line(depth, opening);
                        self.lines(&arms[side], depth + 1);
                        for (name, values) in choices {
                            let text =
                                format!("{name} = {};", self.expressions.text(&values[side]));
                            self.line(depth + 1, &text);
                        }
                    }
                    "}".into()
                }
            };
            self.line(depth, &text);
        }
    }

    fn assignment(&mut self, target: &Expr, sign: &str, value: &Expr) -> String {
        let (place, inside) = self.expressions.place(target);
        let statement = format!("{place} {sign} {};", self.expressions.text(value));
        inside.map_or(statement.clone(), |inside| format!("if ({inside}) {{ {statement} }}"))
    }

    fn line(&mut self, depth: usize, text: &str) {
        self.functions += &format!("{}{text}\n", "    ".repeat(depth));
    }
}

/// An initialiser, which C does not allow to be empty.
fn braced(entries: &[String]) -> String {
    let rows: Vec<String> = entries.chunks(12).map(|row| row.join(", ")).collect();
    format!("{{{}}}", if rows.is_empty() { "0".to_owned() } else { rows.join(",\n        ") })
}
