//! Notes the user's names for values, where a report or an export will show them.

use super::value::{Kind, Value};
use crate::graph::{Label, Name};
use crate::syntax::tree::LocalId;
use crate::trace::Tracer;
use syn::ext::IdentExt;

/// The parts of a longer list are not worth a name each.
const LONGEST_LIST: usize = 64;

impl Tracer<'_> {
    pub(in crate::trace) fn name_after(&mut self, local: LocalId, value: &Value) {
        if !self.request.options.keeps_names {
            return;
        }
        let stem = Some(self.items.local(local))
            .filter(|local| !local.is_library)
            .map(|local| local.ident.unraw().to_string());
        if let Some(stem) = stem.filter(|stem| !stem.starts_with("__")) {
            self.name_parts(value, Name::new(&stem));
        }
    }

    fn name_parts(&mut self, value: &Value, name: Name) {
        match value {
            Value::Float(node) | Value::Single(node) | Value::Int(node, _) | Value::Bool(node) => {
                self.graph.give_name(*node, name)
            }
            Value::Memory(view) => {
                self.graph.label(view.at.storage.floats, Label::Named(name.stem))
            }
            Value::Ref { place, .. } => {
                let target = self.peek(place);
                self.name_parts(&target, name);
            }
            Value::Compound(Kind::Record(adt), parts) if !adt.has_tag() => {
                for (part, (field, _)) in parts.iter().zip(&adt.variants[0].fields) {
                    self.name_parts(
                        part,
                        Name {
                            stem: format!("{}.{}", name.stem, field.name).into(),
                            ..name.clone()
                        },
                    );
                }
            }
            Value::Compound(Kind::Tuple | Kind::List(_), parts) => {
                for (index, part) in parts.iter().take(LONGEST_LIST).enumerate() {
                    self.name_parts(
                        part,
                        Name { indices: [&name.indices[..], &[index]].concat(), ..name.clone() },
                    );
                }
            }
            _ => {}
        }
    }
}
