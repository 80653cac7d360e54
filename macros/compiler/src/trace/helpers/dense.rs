//! Calls of helpers that take and give a few floats, and hand over all their partials.
//!
//! Such a call is one closed statement from nodes to nodes, so it can be rolled into a loop and run
//! on lanes.

use crate::graph::{Dependence, Needs, NodeId, Op, Piece, Precision, Prim, Stmt, Ty, code};
use crate::syntax::options::Purpose;
use crate::syntax::tree::{FloatTy, ListKind, Type, TypeKind};
use crate::trace::helpers::callee::Callee;
use crate::trace::passive::opaque::{OpaqueData, Root, RootKind};
use crate::trace::values::value::{Kind, Value};
use crate::trace::{Flow, Tracer};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::rc::Rc;

/// Up to this many floats in and out, the partials stay in registers.
pub const FEW_FLOATS: usize = 8;

/// A call whose arguments have been looked at.
pub struct DenseCall<'a> {
    pub callee: Callee<'a>,
    /// The differentiated arguments have all their floats traced.
    pub args: Vec<Value>,
    /// The differentiated floats.
    pub inputs: Vec<NodeId>,
    /// What makes the jet, after the sizes of its type.
    pub jet: Vec<Piece>,
    /// Whether a row for the variance follows those of the result.
    pub has_variance: bool,
    pub span: Span,
}

/// What a call defines, each with the field of the jet that holds it, and with who needs it.
#[derive(Default)]
struct Outcome {
    vars: Vec<(NodeId, String, Needs)>,
    /// For each row, the Taylor polynomial in the perturbations of the inputs.
    polynomials: Vec<Value>,
}

/// The arguments, as code for scalars and for lanes.
#[derive(Default)]
struct Arguments {
    tokens: Vec<TokenStream>,
    scalar: Vec<Piece>,
    /// `None` if an argument cannot be evaluated a second time.
    wide: Option<Vec<Piece>>,
    /// The parameter and the index of each float that `scalar` reads.
    columns: Vec<(usize, usize)>,
}

impl Tracer<'_> {
    /// Whether a call is small enough to take all its partials at once.
    pub(super) fn may_be_dense(&self, rows: usize, columns: usize) -> bool {
        (1..=FEW_FLOATS).contains(&rows)
            && columns <= FEW_FLOATS
            && matches!(self.request.options.purpose, Purpose::Model | Purpose::Outlined)
    }

    /// How many floats `ty` has, if it is made of floats, tuples and arrays of known length.
    pub(in crate::trace) fn dense_rows(&mut self, ty: &Type) -> Flow<Option<usize>> {
        Ok(match &*ty.kind {
            TypeKind::Float(float) => self.is_own(*float).then_some(1),
            TypeKind::Tuple(parts) => parts
                .iter()
                .map(|part| self.dense_rows(part))
                .collect::<Flow<Vec<_>>>()?
                .into_iter()
                .sum(),
            TypeKind::Array(element, len) => {
                let len = self.length(len)?;
                let each = self.dense_rows(element)?;
                self.graph
                    .as_int(len)
                    .zip(each)
                    .and_then(|(len, each)| each.checked_mul(len as usize))
            }
            _ => None,
        })
    }

    /// Emits a call whose result, of the type `ty`, has `rows` floats. Gives the result without
    /// derivatives, and their terms.
    pub(super) fn closed_call(
        &mut self,
        call: DenseCall,
        ty: &Type,
        rows: usize,
    ) -> Flow<(Value, Value)> {
        let arguments = self.arguments(&call)?;
        let mut outcome = self.partials(&call, rows);
        let mut values: Vec<NodeId> = Vec::new();
        let (result, pattern) = self.result_of(ty, &mut values)?;
        if self.request.options.keeps_names {
            self.graph.names.sources.insert(values[0], call.callee.name().into());
        }
        let mut scalar =
            code!["{", self.invocation(&call, &arguments, rows, code!["let ", &pattern, " = "])];
        for (row, &value) in values.iter().enumerate() {
            let name =
                format_ident!("__result{row}", span = call.span.resolved_at(Span::call_site()));
            let read = code![
                "__rt::passive::<",
                &self.float,
                ", _>",
                &quote_spanned!(call.span=> (#name))
            ];
            scalar.extend(code![Piece::Def(value), " = ", self.to_native(read), ";"]);
        }
        scalar.extend(code![outcome.definitions(), "}", Piece::EndOfCall]);
        outcome.vars.splice(
            0..0,
            values
                .iter()
                .enumerate()
                .map(|(row, &value)| (value, format!("values[{row}]"), Needs::default())),
        );
        let wide = arguments.wide.map_or(Vec::new(), |bindings| {
            let lanes: String = arguments
                .columns
                .iter()
                .zip(0..)
                .map(|(column, at)| format!("({column:?}, __lanes[{at}]),"))
                .collect();
            let fields: Vec<Piece> = outcome
                .vars
                .iter()
                .flat_map(|(_, field, needs)| only(*needs, code![format!("__call.{field},")]))
                .collect();
            code![
                bindings,
                format!("let __given = [{lanes}]; let mut __call = __rt::DenseJet::<__V, "),
                call.row_count(rows, self.helper_needs(Needs::SECOND_ORDER)),
                call.jet,
                ".with_lanes(&__given);",
                &call.callee.spell_for_lanes(&arguments.tokens, &jet_ident()),
                "; if __call.is_filled { ::core::option::Option::Some([",
                fields,
                "]) } else { ::core::option::Option::None }"
            ]
        });
        self.passive.count_statement();
        self.emit(Stmt::residual(code![scalar, wide]));
        Ok((result, Value::list(ListKind::Array, outcome.polynomials)))
    }

    /// The same for a result that may be an error, and so stays passive data.
    pub(super) fn open_call(&mut self, call: DenseCall, rows: usize) -> Flow<(Value, Value)> {
        let arguments = self.arguments(&call)?;
        let outcome = self.partials(&call, rows);
        let name = self.fresh_name();
        let invocation = self.invocation(&call, &arguments, rows, code!["let __result = "]);
        self.passive.count_statement();
        self.emit(Stmt::residual(code![
            "let mut ",
            &name,
            " = {",
            invocation,
            outcome.definitions(),
            "__result };"
        ]));
        let form = Root::new(RootKind::Fixed, self.frames.len()).place(quote!(#name));
        let returned =
            Value::Opaque(Rc::new(OpaqueData::new(form, Dependence::Discrete, call.span)));
        Ok((returned, Value::list(ListKind::Array, outcome.polynomials)))
    }

    fn invocation(
        &self,
        call: &DenseCall,
        arguments: &Arguments,
        rows: usize,
        binding: Vec<Piece>,
    ) -> Vec<Piece> {
        let spelled = call.callee.spell(&arguments.tokens, &jet_ident(), false, call.span);
        let jet = code![
            "let mut __call = __rt::DenseJet::<",
            Piece::FloatType,
            ", ",
            call.row_count(rows, self.helper_needs(Needs::SECOND_ORDER)),
            call.jet.clone(),
            ";"
        ];
        code![arguments.scalar.clone(), jet, binding, &spelled, ";"]
    }

    fn partials(&mut self, call: &DenseCall, rows: usize) -> Outcome {
        let mut outcome = Outcome::default();

        // One partial alone makes no Jacobian denser.
        let is_wide = rows * call.inputs.len() > 1;
        let sparse =
            if is_wide { Needs::SPARSITY } else { Needs::SPARSITY.and(Needs::SECOND_ORDER) };
        for row in 0..rows + usize::from(call.has_variance) {
            let needs = if row < rows { Needs::default() } else { Needs::SECOND_ORDER };
            let polynomial = self.polynomial(
                &call.inputs,
                row,
                [needs, needs.and(sparse)].map(|needs| self.helper_needs(needs)),
                &mut outcome,
            );
            outcome.polynomials.push(Value::Float(polynomial));
        }
        outcome
    }

    /// The Taylor polynomial of `row`. `needs` say who needs it, and who needs to know its
    /// structure.
    fn polynomial(
        &mut self,
        inputs: &[NodeId],
        row: usize,
        needs: [Needs; 2],
        outcome: &mut Outcome,
    ) -> NodeId {
        let half = self.graph.float(0.5);
        let is_second = self.flag(self.helper_needs(Needs::SECOND_ORDER));
        let second_needs = needs.map(|needs| self.helper_needs(needs.and(Needs::SECOND_ORDER)));
        let mut total: Option<NodeId> = None;
        for (a, &input) in inputs.iter().enumerate() {
            let field = format!("first[{row}][{a}]");
            let first = self.jet_field(field.clone(), needs[0], outcome);
            let mut derivative = first;
            for (b, &other) in inputs[..=a].iter().enumerate() {
                let field = format!("second[{row}][{a}][{b}]");
                let curvature = self.jet_field(field.clone(), second_needs[0], outcome);
                let share =
                    if a == b { self.graph.math(Prim::Mul, &[half, curvature]) } else { curvature };
                let term = self.perturbed(other, share);
                let term = self.where_given(term, &field, second_needs[1], outcome);
                derivative = self.graph.math(Prim::LooseAdd, &[derivative, term]);
            }
            let derivative = self.graph.select(is_second, derivative, first);
            let term = self.perturbed(input, derivative);
            let term = self.where_given(term, &field, needs[1], outcome);
            total =
                Some(total.map_or(term, |total| self.graph.math(Prim::LooseAdd, &[total, term])));
        }
        total.unwrap_or_else(|| self.graph.float(0.0))
    }

    /// A variable for a field of the jet.
    fn jet_field(&mut self, field: String, needs: Needs, outcome: &mut Outcome) -> NodeId {
        let var = self.graph.var(Ty::Float, self.scope(), Dependence::Passive);
        outcome.vars.push((var, field, needs));
        var
    }

    /// `term`, which for a derivative with these `needs` is a structural zero unless the helper has
    /// set `field`.
    fn where_given(
        &mut self,
        term: NodeId,
        field: &str,
        needs: Needs,
        outcome: &mut Outcome,
    ) -> NodeId {
        let zero = self.graph.float(0.0);
        let mark = self.jet_field(format!("has_{field}"), needs, outcome);
        let is_given = self.graph.compare(Op::Less, zero, mark);
        let structural = self.graph.select(is_given, term, zero);
        let is_needed = self.flag(needs);
        self.graph.select(is_needed, structural, term)
    }

    /// A value of the type `ty` with new variables for its floats, and the pattern that names
    /// those.
    fn result_of(&mut self, ty: &Type, values: &mut Vec<NodeId>) -> Flow<(Value, TokenStream)> {
        let types = match &*ty.kind {
            TypeKind::Tuple(parts) => parts.iter().collect(),
            TypeKind::Array(element, len) => self
                .length(len)
                .map(|len| vec![element; self.graph.as_int(len).unwrap_or(0) as usize])?,
            _ => {
                let name = format_ident!("__result{}", values.len());
                values.push(self.graph.var(Ty::Float, self.scope(), Dependence::Discrete));
                return Ok((Value::Float(values[values.len() - 1]), quote!(#name)));
            }
        };
        let (parts, patterns): (Vec<Value>, Vec<TokenStream>) =
            types.into_iter().map(|part| self.result_of(part, values)).collect::<Flow<_>>()?;
        Ok(match *ty.kind {
            TypeKind::Tuple(_) => (Value::tuple(parts), quote!((#(#patterns,)*))),
            _ => (Value::list(ListKind::Array, parts), quote!([#(#patterns),*])),
        })
    }

    fn arguments(&mut self, call: &DenseCall) -> Flow<Arguments> {
        let mut all = Arguments {
            wide: (!matches!(call.callee, Callee::Hidden { .. })).then(Vec::new),
            ..Arguments::default()
        };
        for (position, arg) in call.args.iter().enumerate() {
            let (referent, is_reference) = match arg {
                Value::Ref { place, mutable: false } => (self.peek(place), true),
                _ => (arg.clone(), false),
            };
            let Some(scalar) = self.closed_code(&referent, is_reference) else {
                let is_place =
                    matches!(&referent, Value::Opaque(opaque) if opaque.place().is_some());
                all.wide = all
                    .wide
                    .filter(|_| is_place || matches!(referent, Value::Number(_) | Value::Int(..)));
                let is_active = self.is_active(arg);
                all.tokens.push(if is_active {
                    self.with_plain_values(|this| this.render(arg, call.span))?
                } else {
                    self.render(arg, call.span)?
                });
                continue;
            };
            let name = format_ident!("__argument{position}");
            let zero = self.graph.float(0.0);
            let scalar = code!["let ", &name, " = ", scalar, ";"];
            let first = all.columns.len();
            for piece in &scalar {
                let is_float = matches!(*piece, Piece::Use(id) if self.graph[id].ty == Ty::Float);
                all.columns.extend(is_float.then_some((position, all.columns.len() - first)));
                all.wide.iter_mut().for_each(|wide| {
                    wide.push(if is_float { Piece::Use(zero) } else { piece.clone() })
                });
            }
            all.scalar.extend(scalar);
            all.tokens.push(match (is_reference, &referent) {
                (true, Value::Compound(Kind::List(ListKind::Slice), _)) => quote!((&#name[..])),
                (true, _) => quote!((&#name)),
                (false, _) => quote!(#name),
            });
        }
        Ok(all)
    }

    /// Code for `value` that mentions nothing but nodes, with one for each float, in order.
    pub(super) fn closed_code(&mut self, value: &Value, may_be_slice: bool) -> Option<Vec<Piece>> {
        let mut parts = |parts: &[Value]| {
            parts
                .iter()
                .map(|part| Some(code![self.closed_code(part, false)?, ","]))
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat())
        };
        Some(match *value {
            Value::Compound(Kind::Tuple, ref all) => code!["(", parts(all)?, ")"],
            Value::Compound(Kind::List(kind), ref all)
                if !all.is_empty()
                    && (kind == ListKind::Array || (kind == ListKind::Slice && may_be_slice)) =>
            {
                code!["[", parts(all)?, "]"]
            }
            Value::Float(node) => self.to_own(code![node]),
            Value::Bool(node) => code![node],
            Value::Int(node, Some(ty)) => code![node, format!(" as {}", ty.name())],
            // The helper's parameter decides the type, as it would for the literal.
            Value::Number(number)
                if self.graph.precision == Precision::Double
                    && number
                        .ty
                        .map_or(number.double as f32 == number.single, |ty| ty == FloatTy::F64) =>
            {
                let like = if number.ty.is_some() { "0.0f64" } else { "0.0" };
                code![format!("__rt::Real::like({like}, "), self.graph.float(number.double), ")"]
            }
            _ => return None,
        })
    }
}

impl Outcome {
    fn definitions(&self) -> Vec<Piece> {
        self.vars
            .iter()
            .flat_map(|(var, field, needs)| {
                only(*needs, code![Piece::Def(*var), format!(" = __call.{field};")])
            })
            .collect()
    }
}

impl DenseCall<'_> {
    /// The number of the jet's rows, as a generic argument.
    fn row_count(&self, rows: usize, second_order: Needs) -> Vec<Piece> {
        let variance =
            if self.has_variance { only(second_order, code![" + 1"]) } else { Vec::new() };
        code![format!("{{ {rows}"), variance, " }, "]
    }
}

fn only(needs: Needs, pieces: Vec<Piece>) -> Vec<Piece> {
    code![Piece::Only(needs, pieces.len()), pieces]
}

fn jet_ident() -> Ident {
    Ident::new("__call", Span::call_site())
}
