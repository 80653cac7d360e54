//! A graph for Graphviz: a box for each line and an arrow for each value, with loops and branches
//! as clusters.

use super::{Document, Expr, Language, Line, Listing, Plain, Symbol};
use indexmap::IndexMap;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Dot {
    text: String,
    depth: usize,
    boxes: usize,
    /// By name: the box that gives a variable, or that stands for an array or for passive data.
    sources: IndexMap<String, usize>,
    outside: String,
    arrows: BTreeSet<(usize, usize)>,
}

impl Language for Dot {
    const REUSES: bool = false;

    fn spell(symbol: &Symbol) -> String {
        Plain::spell(symbol)
    }
}

impl Document for Dot {
    fn write(title: &str, listing: &Listing) -> String {
        let mut dot = Self::default();
        dot.lines(&listing.lines);
        let arrows: String =
            dot.arrows.iter().map(|(from, to)| format!("  n{from} -> n{to};\n")).collect();
        let style = "  graph [fontname=\"sans-serif\", labeljust=l];\n  node [shape=box, \
            fontname=\"monospace\"];\n";
        format!("digraph {} {{\n{style}{}{}{arrows}}}\n", quoted(title), dot.outside, dot.text)
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

impl Dot {
    fn lines(&mut self, lines: &[Line]) {
        for line in lines {
            match line {
                Line::Assign { target, value, is_update } => {
                    self.assignment(target, if *is_update { "←" } else { "=" }, value)
                }
                Line::Add { target, value } => self.assignment(target, "+=", value),
                Line::Require(_) => {}
                Line::Stop(condition) => {
                    _ = self.node(
                        &format!("stop if {}", Plain::text(condition)),
                        "octagon",
                        &[condition],
                    )
                }
                Line::Loop { counter, trips, body, .. } => {
                    self.cluster(&format!("for 0 ≤ {counter} < {}", Plain::text(trips)), |this| {
                        // Arrows from a counter would only crowd the picture.
                        this.sources.insert(counter.clone(), usize::MAX);
                        this.lines(body);
                    });
                }
                Line::If { condition, arms, choices } => {
                    self.cluster(&format!("if {}", Plain::text(condition)), |this| {
                        let test = this.node(&Plain::text(condition), "diamond", &[condition]);
                        for (arm, label) in
                            arms.iter().zip(["then", "else"]).filter(|(arm, _)| !arm.is_empty())
                        {
                            this.cluster(label, |this| this.lines(arm));
                        }
                        for (name, [first, second]) in choices {
                            let label = format!(
                                "{name} = {} else {}",
                                Plain::text(first),
                                Plain::text(second)
                            );
                            let chosen = this.node(&label, "box", &[first, second]);
                            this.arrows.insert((test, chosen));
                            this.sources.insert(name.clone(), chosen);
                        }
                    });
                }
            }
        }
    }

    fn assignment(&mut self, target: &Expr, sign: &str, value: &Expr) {
        let label = format!("{} {sign} {}", Plain::text(target), Plain::text(value));
        match target {
            Expr::Element { array, index, .. } => {
                let arrow = (self.node(&label, "box", &[index, value]), self.source(array));
                self.arrows.insert(arrow);
            }
            _ => {
                let node = self.node(&label, "box", &[value]);
                self.sources.insert(Plain::text(target), node);
            }
        }
    }

    fn node(&mut self, label: &str, shape: &str, reads: &[&Expr]) -> usize {
        self.boxes += 1;
        let node = self.boxes;
        self.line(&format!("n{node} [label={}, shape={shape}];", quoted(label)));
        for read in reads {
            read.walk(&mut |part| {
                if let Expr::Variable(name) | Expr::Element { array: name, .. } = part {
                    let source = self.source(name);
                    self.arrows.extend((source != usize::MAX).then_some((source, node)));
                }
            });
        }
        node
    }

    fn source(&mut self, name: &str) -> usize {
        *self.sources.entry(name.to_owned()).or_insert_with(|| {
            self.boxes += 1;
            self.outside += &format!(
                "  n{} [label={}, shape=ellipse, style=filled];\n",
                self.boxes,
                quoted(name)
            );
            self.boxes
        })
    }

    fn cluster(&mut self, label: &str, content: impl FnOnce(&mut Self)) {
        self.boxes += 1;
        self.line(&format!("subgraph cluster_{} {{", self.boxes));
        self.depth += 1;
        self.line(&format!("label={};", quoted(label)));
        content(self);
        self.depth -= 1;
        self.line("}");
    }

    fn line(&mut self, text: &str) {
        self.text += &format!("{}{text}\n", "  ".repeat(self.depth + 1));
    }
}
