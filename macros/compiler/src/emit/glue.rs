//! The Rust for each piece of glue.

use super::printer::Printer;
use crate::graph::glue::RuleTask;
use crate::graph::glue::{
    AssemblyCall, CHOICE, DIRECTION, Glue, JET, JetCall, JetEntry, OneOutput, ProductKind, RESULT,
    SECOND, SELF_CHECK, STRUCTURE, Seed, StencilCall, TapeCall, TapeId, WEIGHTS,
};
use crate::graph::{BufferId, BufferKind, Piece, Structure, Ty};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// Its address tells the runtime's plans for one model from those for another.
const IDENTITY: &str = "static __MODEL: u8 = 0;";

impl Printer<'_> {
    pub(super) fn glue(&mut self, glue: &Glue, operands: &[Piece]) -> String {
        match glue {
            Glue::Bind => self.binding(buffer_of(&operands[0]), &operands[1..]),
            Glue::Prefix => {
                let [buffer, len] = self.each(operands);
                format!("&{buffer}[..{len} as usize]")
            }
            Glue::Stretches => {
                let [buffer] = self.each(operands);
                let [mut views, mut ranges]: [String; 2] = Default::default();
                for stretch in operands[1..].chunks(3) {
                    views += &self.list(&stretch[..1], &|view| view + ",");
                    ranges += &(self.array(&stretch[1..]) + ",");
                }
                format!("let [{views}] = __rt::stretches(&mut {buffer}[..], [{ranges}]);")
            }
            Glue::KeepAlive => self.list(operands, &|buffer| format!("let _ = {buffer};")),
            Glue::Length => {
                let [len, buffer] = self.each(operands);
                format!("{len} = <[_]>::len({buffer}) as i64;")
            }
            Glue::Reserved => {
                let [len, buffer] = self.each(operands);
                match self.graph.buffer(buffer_of(&operands[1])).len {
                    Some(fixed) => format!("{len} = {fixed}i64;"),
                    None => format!("{len} = __rt::Scratch::reserved({buffer});"),
                }
            }
            Glue::Clear => format!(
                "{}.fill(::core::default::Default::default());",
                self.residual_code(operands)
            ),
            Glue::Assign => format!(
                "{} = {};",
                self.residual_code(&operands[..1]),
                self.residual_code(&operands[1..])
            ),
            Glue::TypeCheck => format!("if false {{{}}}", self.residual_code(operands)),
            Glue::OpenBlock => "{".into(),
            Glue::CloseBlock => "}".into(),
            Glue::Seed(seed) => seed_names(*seed).0.into(),
            Glue::CheckSeed(seed) => {
                let (variable, shown) = seed_names(*seed);
                format!(
                    "__rt::check_len({shown:?}, {variable}.len(), {} as usize);",
                    self.residual_code(operands)
                )
            }
            Glue::CheckOneOutput(name) => {
                format!("__rt::check_one_output({name:?}, {});", self.residual_code(operands))
            }
            Glue::DenseResult(name) => {
                let [rows, columns] = self.each(operands);
                format!("{RESULT}.claim({name:?}, {rows} as usize, {columns} as usize)")
            }
            Glue::SparseValues => format!("__rt::fixed_values({RESULT}, {STRUCTURE})"),
            Glue::Invert => {
                let (inverse, entries) = operands.split_at(operands.len() / 2);
                format!("{} = __rt::inverse({});", self.square(inverse), self.square(entries))
            }
            Glue::ReportDoubt => format!("{SELF_CHECK}.doubt({});", self.residual_code(operands)),
            Glue::Flag(_) => unreachable!("`specialise` has decided every flag"),
            Glue::OpenSweep(_) | Glue::CloseSweep(_) => unreachable!("`nest` has made every sweep"),
            Glue::Coincidence => self.list(&operands[..2], &|zero| {
                format!("{zero} = ::core::default::Default::default();")
            }),
            Glue::Product(kind) => self.product(*kind, operands),
            Glue::Rule(task) => self.rule(*task, operands),
            Glue::OneOutput(part) => self.one_output(part, operands),
            Glue::Tape(tape, call) => self.tape_call(*tape, call, operands),
            Glue::Blocks(widths) => self.blocks(widths, operands),
            Glue::Stencil(call) => self.stencil_call(call, operands),
            Glue::Assembly(call) => self.assembly_call(call, operands),
            Glue::HasLanes => format!(
                "{} = {}::is_available();",
                self.residual_code(operands),
                self.lane_type(false)
            ),
            Glue::Jet(call) => self.jet_call(call, operands),
            Glue::Team(call) => self.team_call(*call, operands),
            Glue::Shelf(call) => self.shelf_call(*call, operands),
        }
    }

    pub(super) fn each<const N: usize>(&mut self, operands: &[Piece]) -> [String; N] {
        std::array::from_fn(|at| self.residual_code(&operands[at..=at]))
    }

    fn list(&mut self, operands: &[Piece], item: &dyn Fn(String) -> String) -> String {
        operands.chunks(1).map(|operand| item(self.residual_code(operand))).collect()
    }

    pub(super) fn array(&mut self, operands: &[Piece]) -> String {
        format!("[{}]", self.list(operands, &|element| element + ", "))
    }

    /// An array of tuples, each of which has one of `keys` before one of `operands`.
    fn keyed(&mut self, keys: impl Iterator<Item = String>, operands: &[Piece]) -> String {
        let tuple = |(key, operand)| format!("({key}, {}), ", self.residual_code(operand));
        format!("[{}]", keys.zip(operands.chunks(1)).map(tuple).collect::<String>())
    }

    fn square(&mut self, entries: &[Piece]) -> String {
        let rows: String =
            entries.chunks(entries.len().isqrt()).map(|row| self.array(row) + ",").collect();
        format!("[{rows}]")
    }

    fn product(&mut self, kind: ProductKind, operands: &[Piece]) -> String {
        let [result, left, right] = [0, 4, 8].map(|first| {
            let [buffer, start, down, across] = self.each(&operands[first..]);
            format!(
                "{buffer}[..], __rt::Strided {{ start: {start}, down: {down}, across: {across} }}"
            )
        });
        let sizes = self.array(&operands[12..]);
        let strong = if kind.is_strong { "Some(0usize)" } else { "None" };
        format!(
            "__rt::Product::<{}> {{ result: (&mut {result}), factors: [(&{left}), (&{right})], sizes: {sizes}, \
             is_negated: {}, strong: ::core::option::Option::{strong} }}.run::<{}>();",
            self.float(),
            kind.is_negated,
            kind.fuses
        )
    }

    fn rule(&mut self, task: RuleTask, operands: &[Piece]) -> String {
        let (name, count) = match task {
            RuleTask::Value => ("value", 1),
            RuleTask::Forward => ("forward", 2),
            RuleTask::Reverse => ("reverse", 2),
            RuleTask::Second => ("second", 4),
        };
        let [start, inputs, outputs] = self.each(operands);
        let (buffers, call) = operands[3..].split_at(count);
        let read = self.list(&buffers[..count - 1], &|buffer| format!("&{buffer}[..], "));
        let written = self.residual_code(&buffers[count - 1..]);
        let call = self.residual_code(call);
        format!(
            "__rt::RuleCall::<{}>::new([{start}, {inputs}, {outputs}], &{call}).{name}({read}&mut {written}[..]);",
            self.float()
        )
    }

    fn binding(&mut self, id: BufferId, slice: &[Piece]) -> String {
        let buffer = self.graph.buffer(id);
        let name = self.buffer(id);
        let slice = self.residual_code(slice);
        let borrow = if buffer.kind == BufferKind::Output { "&mut " } else { "&" };
        let element = self.element_type(buffer);
        match buffer.len {
            None => format!("let {name}: {borrow}[{element}] = {slice};"),
            Some(len) => {
                let array = format!("::core::convert::TryInto::try_into({slice}).unwrap()");
                format!("let {name}: {borrow}[{element}; {len}] = {array};")
            }
        }
    }

    fn one_output(&mut self, part: &OneOutput, operands: &[Piece]) -> String {
        match part {
            OneOutput::Choice => format!("{} = {CHOICE} as i64;", self.residual_code(operands)),
            OneOutput::Declare => {
                format!(
                    "let mut __value = [<{} as ::core::default::Default>::default()];",
                    self.float()
                )
            }
            OneOutput::Value => "&mut __value[..]".into(),
            OneOutput::Row(rows) => {
                let rows = self.residual_code(&[Piece::Tokens(structure(rows))]);
                format!("__rt::fixed_row({RESULT}, {rows}, {CHOICE})")
            }
            OneOutput::Return if self.is_generic() => "__rt::own(__value[0])".into(),
            OneOutput::Return => "__value[0]".into(),
        }
    }

    fn tape_call(&mut self, tape: TapeId, call: &TapeCall, operands: &[Piece]) -> String {
        let tape = tape_name(tape);
        match call {
            TapeCall::Start => {
                let inputs = self.residual_code(operands);
                format!("let mut {tape} = __rt::Tape::<{}>::take({inputs} as usize);", self.float())
            }
            TapeCall::Record { parents } => self.record(tape, *parents, operands),
            TapeCall::Output => format!("{tape}.output({}[0]);", self.ids(tape, operands)),
            TapeCall::Jacobian => self.matrix(tape, "jacobian", "", operands),
            TapeCall::Hessian { is_weighted } => {
                let weights = if *is_weighted { WEIGHTS } else { "&[__rt::Real::from_f64(1.0)]" };
                self.matrix(tape, "hessian", &format!("{weights}, "), operands)
            }
            TapeCall::HandOver(parameters) => {
                let lengths = self.keyed(parameters.iter().map(usize::to_string), operands);
                format!("{IDENTITY} {tape}.hand_over(&__MODEL, &{lengths}, {JET});")
            }
            TapeCall::Factorise => format!(
                "{{ {IDENTITY} let mut __matrix = ::rolldiff::Sparse::new(); \
                 {tape}.sparse_jacobian(&__MODEL, &mut __matrix); ::core::mem::drop({tape}); {} = \
                 __rt::Factors::of(&__matrix); }}",
                self.residual_code(operands)
            ),
        }
    }

    /// An array of vertices. Those from a loop on threads still go by their parts' numbers for them.
    fn ids(&mut self, tape: &str, ids: &[Piece]) -> String {
        let ids = self.array(ids);
        if self.has_teams { format!("{tape}.resolved({ids})") } else { ids }
    }

    fn record(&mut self, tape: &str, parents: usize, operands: &[Piece]) -> String {
        let (ids, rest) = operands[1..].split_at(parents);
        let (partials, rest) = rest.split_at(parents);
        let (pairs, second) = rest.split_at(rest.len() / 3 * 2);
        let mut position = |operand: &Piece| {
            if let Piece::Use(id) = *operand
                && let Some(known) = self.graph.as_int(id)
            {
                known.to_string()
            } else {
                format!("({}) as u8", self.residual_code(std::slice::from_ref(operand)))
            }
        };
        let pairs: String = pairs
            .chunks(2)
            .map(|pair| format!("({}, {}), ", position(&pair[0]), position(&pair[1])))
            .collect();
        let ids = self.ids(tape, ids);
        let [partials, second] = [partials, second].map(|list| self.array(list));
        format!(
            "{} = {tape}.record_curved({ids}, {partials}, [{pairs}], {second});",
            self.residual_code(&operands[..1])
        )
    }

    fn matrix(&mut self, tape: &str, name: &str, weights: &str, dense_result: &[Piece]) -> String {
        match dense_result {
            [] => format!("{IDENTITY} {tape}.sparse_{name}(&__MODEL, {weights}{RESULT});"),
            _ => format!("{tape}.{name}({weights}{});", self.residual_code(dense_result)),
        }
    }

    fn blocks(&mut self, widths: &[usize], operands: &[Piece]) -> String {
        let shape = self.array(&operands[..2]);
        let [first_row, count] = self.each(&operands[2..]);
        let columns: String = operands[4..].chunks(2).map(|pair| self.array(pair) + ",").collect();
        format!(
            "__rt::Blocks {{ shape: {shape}, first_row: {first_row}, widths: &{widths:?}, \
             columns: &[{columns}] }}.values({RESULT}, {count})"
        )
    }

    fn stencil_call(&mut self, call: &StencilCall, operands: &[Piece]) -> String {
        match call {
            StencilCall::Start => {
                let [rows, columns] = self.each(operands);
                let fill = format!(
                    "__rt::StencilFill::new({RESULT}, &__MODEL, {rows} as usize, {columns} as \
                     usize)"
                );
                format!("{IDENTITY} let mut __fill = {fill};")
            }
            StencilCall::IsStale => {
                format!(
                    "{} = __fill.is_stale({});",
                    self.residual_code(&operands[..1]),
                    self.stencil_key(&operands[1..])
                )
            }
            StencilCall::Site { entries } => {
                let [first_row, rows] = self.each(operands);
                format!("__fill.site({first_row}, {rows}, {entries});")
            }
            StencilCall::Row { site } => {
                format!(
                    "__fill.row({site}, {}, &{});",
                    self.residual_code(&operands[..1]),
                    self.array(&operands[1..])
                )
            }
            StencilCall::Build => "__fill.build();".into(),
            StencilCall::Uniform(places) => {
                let entries = self
                    .keyed(places.iter().map(|(site, entry)| format!("{site}, {entry}")), operands);
                format!("let (__values, __sites) = __fill.parts(&{entries});")
            }
            StencilCall::Values => "__values".into(),
            StencilCall::Slots { site, entry } => format!("__sites[{site}].slots({entry})"),
            StencilCall::Finish => "__fill.finish();".into(),
        }
    }

    fn assembly_call(&mut self, call: &AssemblyCall, operands: &[Piece]) -> String {
        match call {
            AssemblyCall::Start { is_symmetric } => {
                let [outputs, inputs] = self.each(operands);
                format!(
                    "{IDENTITY} let mut __fill = __rt::AssemblyFill::new({RESULT}, &__MODEL, \
                     [{outputs} as usize, {inputs} as usize], {is_symmetric});"
                )
            }
            AssemblyCall::IsStale => self.stencil_call(&StencilCall::IsStale, operands),
            AssemblyCall::Search { writes } => format!("__fill.search.start({writes});"),
            AssemblyCall::Site { write, columns, entries } => {
                let entries: String =
                    entries.iter().map(|[a, b]| format!("[{a}u8, {b}u8],")).collect();
                format!("__fill.search.site({write}, {columns}, &[{entries}]);")
            }
            AssemblyCall::Element { site } => {
                format!("__fill.search.element({site}, &{});", self.array(operands))
            }
            AssemblyCall::Write { write, replaces } => {
                format!(
                    "__fill.search.write({write}, {}, {replaces});",
                    self.residual_code(operands)
                )
            }
            AssemblyCall::Build => "__fill.build();".into(),
            AssemblyCall::Mark { site } => format!("__fill.search.mark({site});"),
            AssemblyCall::Clear => format!("__fill.clear({});", self.threads()),
            AssemblyCall::Seek { site } => {
                format!("__fill.seek({site}, {});", self.residual_code(operands))
            }
            AssemblyCall::Pass { site } => {
                format!("__fill.pass({site}, {});", self.residual_code(operands))
            }
            AssemblyCall::Add { site, entries, row } => {
                let [block, count] = self.each(operands);
                format!("__fill.add::<{entries}, {row}>({site}, &{block}[..], {count});")
            }
            AssemblyCall::Finish => "__fill.finish();".into(),
        }
    }

    fn stencil_key(&mut self, operands: &[Piece]) -> String {
        let [mut integers, mut indices, mut floats]: [String; 3] = Default::default();
        for operand in operands {
            let name = self.residual_code(std::slice::from_ref(operand));
            match *operand {
                Piece::Use(id) if self.graph[id].ty == Ty::Float => {
                    floats += &format!("&[{name}], ")
                }
                Piece::Use(_) => integers += &format!("{name} as i64, "),
                _ if self.graph.buffer(buffer_of(operand)).ty == Ty::Float => {
                    floats += &format!("&{name}[..], ")
                }
                _ => indices += &format!("&{name}[..], "),
            }
        }
        format!(
            "__rt::Key {{ integers: &[{integers}], indices: &[{indices}], floats: \
             &[{floats}], threads: {} }}",
            self.threads()
        )
    }

    fn jet_call(&mut self, call: &JetCall, operands: &[Piece]) -> String {
        match call {
            JetCall::CheckArguments { helper, parameters } => {
                let lengths = self.keyed(parameters.iter().map(usize::to_string), operands);
                format!("__rt::Jet::arguments({JET}).check({helper:?}, &{lengths});")
            }
            JetCall::IsActive(parameter) => {
                let bit = 1u64.checked_shl(*parameter as u32).unwrap_or(0);
                format!("{} = __Jet::ACTIVE & {bit} != 0;", self.residual_code(operands))
            }
            JetCall::WantsSecond => format!("{} = {SECOND};", self.residual_code(operands)),
            JetCall::Give(entry) => give(entry, &self.residual_code(operands)),
            JetCall::LaneCount => format!("{} = __V::WIDTH as i64;", self.residual_code(operands)),
            JetCall::TakeLanes { all, read } => {
                let take = |(at, column)| {
                    format!("__rt::Jet::argument({JET}, {column:?}, __lanes[{at}]),")
                };
                let lanes: String = read.iter().enumerate().map(take).collect();
                format!(
                    "if __rt::Jet::passes_only({JET}, &{all:?}) {{ \
                     ::core::option::Option::Some([{lanes}]) }} else {{ \
                     ::core::option::Option::None }}"
                )
            }
            JetCall::GiveLanes(entries) => {
                let partials: String = entries
                    .iter()
                    .enumerate()
                    .map(|(at, entry)| give(entry, &format!("__lanes[{at}]")))
                    .collect();
                format!(
                    "{partials} __rt::Jet::finish({JET}, &__lanes[{}..]); \
                     ::core::option::Option::Some([])",
                    entries.len()
                )
            }
        }
    }
}

fn give(&JetEntry { row, column, second_column }: &JetEntry, value: &str) -> String {
    match second_column {
        None => format!("__rt::Jet::first({JET}, {row}, {column:?}, {value});"),
        Some(other) => format!("__rt::Jet::second({JET}, {row}, {column:?}, {other:?}, {value});"),
    }
}

/// The variable, and what the user's documentation calls it.
fn seed_names(seed: Seed) -> (&'static str, &'static str) {
    match seed {
        Seed::Weights => (WEIGHTS, "w"),
        Seed::Direction => (DIRECTION, "v"),
    }
}

pub(super) fn tape_name(tape: TapeId) -> &'static str {
    match tape {
        TapeId::Model => "__tape",
        TapeId::Residual => "__root_tape",
    }
}

pub(super) fn buffer_of(operand: &Piece) -> BufferId {
    let Piece::Buffer(buffer) = *operand else {
        unreachable!("this glue takes a buffer, and has {operand:?}")
    };
    buffer
}

/// A reference to a `static` of the runtime's type. Its tables are byte strings, which cost rustc
/// next to nothing.
pub fn structure(structure: &Structure) -> TokenStream {
    let constants: &[f64] = if structure.constants.iter().all(|&constant| constant == 0.0) {
        &[]
    } else {
        &structure.constants
    };
    let constants: Vec<u8> = constants.iter().flat_map(|constant| constant.to_le_bytes()).collect();
    let [offsets, indices] = [&structure.row_offsets, &structure.col_indices]
        .map(|all| all.iter().flat_map(|at| at.to_le_bytes()).collect());
    let [offsets, indices, constants] =
        [offsets, indices, constants].map(|bytes: Vec<u8>| Literal::byte_string(&bytes));
    let columns = structure.columns;
    let is_symmetric = structure.is_symmetric;
    quote!({
        static __STRUCTURE: ::rolldiff::Structure = ::rolldiff::Structure::__new(#columns,
            #is_symmetric, #offsets, #indices, #constants);
        &__STRUCTURE
    })
}
