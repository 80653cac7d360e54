//! The options of `#[model(..)]`.

use super::thresholds::{MAX_OPERATIONS_PER_STATEMENT, MAX_UNROLLED};
use super::tokens::name_of;
use super::tree::Field;
use proc_macro2::{Ident, Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Result, Token};

#[derive(Clone, Default)]
pub struct Options {
    pub wrt: Option<Vec<PlacePath>>,
    pub outputs: Option<Vec<PlacePath>>,
    pub types: Vec<Claim>,
    pub name: Option<Ident>,
    pub math: Math,
    pub derivatives: Vec<(DerivativeKind, Span)>,
    pub each_output: Option<Span>,
    /// False under the hidden option `__keep_loops`, with which tests run fixed-size models as
    /// run-time loops.
    pub unrolls: bool,
    /// Under the hidden option `__batches`, with which tests put outer loops on lanes in a debug
    /// build too.
    pub forces_batches: bool,
    /// The iterations between checkpoints under the hidden option `__small_tapes`, with which tests
    /// force them.
    pub segment: Option<i64>,
    /// False under the hidden option `__unchecked`, for tests of what the check in debug builds
    /// would hide or add.
    pub checks_itself: bool,
    /// Under the hidden option `__keep_calls`, with which tests call marked helpers as if their
    /// source could not be read.
    pub keeps_calls: bool,
    /// The most iterations of a loop to unroll, where the user has set that.
    pub unroll: Option<u32>,
    /// Whether to look for loops in straight code.
    pub rolls: bool,
    pub scheduling: Scheduling,
    pub zero_outputs: Option<Span>,
    /// Whether loops that converge are differentiated like any other.
    pub differentiates_steps: bool,
    pub explain: bool,
    pub exports: Vec<(Export, Span)>,
    /// Under the hidden option `__try_c`, with which tests export every model that can be: the
    /// others give no text.
    pub may_skip_c: bool,
    /// Whether the graph is to hold the names of the user's variables.
    pub keeps_names: bool,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug)]
pub struct Scheduling {
    /// Whether dead variables and arrays give their space to new ones.
    pub reuses: bool,
    /// An expression with more operations than this gets a name.
    pub operations_per_statement: u32,
}

impl Default for Scheduling {
    fn default() -> Self {
        Self { reuses: true, operations_per_statement: 8 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    C,
    Dot,
    Latex,
    MathMl,
}

impl Export {
    const ALL: [(Export, &'static str, &'static str); 4] = [
        (Self::C, "c", "a C99 file, with its derivatives"),
        (Self::Dot, "dot", "a graph for Graphviz"),
        (Self::Latex, "latex", "equations in LaTeX"),
        (Self::MathMl, "mathml", "equations in MathML"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn title(self) -> &'static str {
        Self::ALL[self as usize].2
    }
}

/// Why a function is traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Model,
    /// For other models to call, as its own attribute asks.
    Helper,
    /// In case other models call it. Nobody has asked, so nothing about it may be an error until
    /// one does.
    ImplicitHelper,
    /// For one model, which calls it in many places or from itself.
    Outlined,
    /// For models that call it through its marked trait.
    Twin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Math {
    /// No function splits a sum or uses vector math.
    Strict,
    /// Only derivative functions do.
    #[default]
    Standard,
    /// The annotated function does too.
    Fast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DerivativeKind {
    Gradient,
    Jvp,
    Vjp,
    Jacobian { sparse: bool },
    Hessian { sparse: bool, weighted: bool },
    Hvp { weighted: bool },
}

impl DerivativeKind {
    /// The name of the result parameter, in signatures and in messages.
    pub fn result_name(self) -> &'static str {
        match self {
            Self::Gradient => "g",
            Self::Jvp => "jv",
            Self::Vjp => "wj",
            Self::Hvp { .. } => "hv",
            Self::Jacobian { .. } => "j",
            Self::Hessian { .. } => "h",
        }
    }

    pub const ALL: [(&'static str, DerivativeKind); 11] = [
        ("gradient", DerivativeKind::Gradient),
        ("jvp", DerivativeKind::Jvp),
        ("vjp", DerivativeKind::Vjp),
        ("jacobian", DerivativeKind::Jacobian { sparse: false }),
        ("sparse_jacobian", DerivativeKind::Jacobian { sparse: true }),
        ("hessian", DerivativeKind::Hessian { sparse: false, weighted: false }),
        ("hvp", DerivativeKind::Hvp { weighted: false }),
        ("sparse_hessian", DerivativeKind::Hessian { sparse: true, weighted: false }),
        ("weighted_hessian", DerivativeKind::Hessian { sparse: false, weighted: true }),
        ("weighted_hvp", DerivativeKind::Hvp { weighted: true }),
        ("weighted_sparse_hessian", DerivativeKind::Hessian { sparse: true, weighted: true }),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|row| row.1 == self).map_or("", |row| row.0)
    }

    /// Whether it takes a weight for each output.
    pub fn takes_weights(self) -> bool {
        matches!(
            self,
            Self::Vjp | Self::Hessian { weighted: true, .. } | Self::Hvp { weighted: true }
        )
    }

    /// Whether it takes a direction in the inputs.
    pub fn takes_direction(self) -> bool {
        matches!(self, Self::Jvp | Self::Hvp { .. })
    }

    pub fn is_second_order(self) -> bool {
        matches!(self, Self::Hessian { .. } | Self::Hvp { .. })
    }

    pub fn is_sparse(self) -> bool {
        matches!(self, Self::Jacobian { sparse: true } | Self::Hessian { sparse: true, .. })
    }

    /// What to ask for instead, if this one needs the model to have exactly one output.
    pub fn for_several_outputs(self) -> Option<DerivativeKind> {
        match self {
            Self::Gradient => Some(Self::Jacobian { sparse: false }),
            Self::Hessian { sparse, weighted: false } => {
                Some(Self::Hessian { sparse, weighted: true })
            }
            Self::Hvp { weighted: false } => Some(Self::Hvp { weighted: true }),
            _ => None,
        }
    }
}

/// A parameter, or a field of one: `x`, `self.params`.
#[derive(Clone)]
pub struct PlacePath {
    pub root: Ident,
    pub fields: Vec<Field>,
}

impl PlacePath {
    pub fn root_name(&self) -> String {
        name_of(&self.root)
    }
}

impl std::fmt::Display for PlacePath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.root)?;
        self.fields.iter().try_for_each(|field| write!(f, ".{}", field.name))
    }
}

/// One entry of `types(..)`.
#[derive(Clone)]
pub enum Claim {
    Alias {
        name: String,
        written: syn::Path,
        ty: syn::Type,
    },
    Place(PlacePath, syn::Type),
    /// `Name = Flat`: a struct that derives it.
    Flat(Ident),
}

#[rustfmt::skip]
const OTHER_OPTIONS: [&str; 14] = [
    "wrt", "outputs", "types", "name", "math", "differentiate_steps", "each_output", "explain",
    "export", "no_roll", "no_reuse", "operations_per_statement", "unroll", "zero_outputs",
];

impl Options {
    /// Those of a bare attribute.
    pub fn plain() -> Self {
        Self { unrolls: true, checks_itself: true, rolls: true, ..Self::default() }
    }

    pub fn read(tokens: TokenStream) -> Result<Self> {
        syn::parse2(tokens)
    }

    /// Whether the attribute asks for any function beside the annotated one.
    pub fn asks_for_functions(&self) -> bool {
        !self.derivatives.is_empty()
            || self.each_output.is_some()
            || self.explain
            || !self.exports.is_empty()
            || self.zero_outputs.is_some()
    }

    fn read_option(&mut self, key: &Ident, input: ParseStream) -> Result<()> {
        match key.to_string().as_str() {
            "wrt" => self.wrt = Some(list(key, input, "x, self.params")?),
            "outputs" => self.outputs = Some(list(key, input, "y")?),
            "types" => self.types = list(key, input, "State = [f64; 3]")?,
            "name" => self.name = Some(assigned(key, input, "other")?),
            "each_output" => self.each_output = Some(key.span()),
            "explain" => self.explain = true,
            "differentiate_steps" => self.differentiates_steps = true,
            "export" => self.exports = languages(list(key, input, "c, latex")?)?,
            "no_roll" => self.rolls = false,
            "no_reuse" => self.scheduling.reuses = false,
            "operations_per_statement" => {
                self.scheduling.operations_per_statement =
                    number(key, input, 1..=MAX_OPERATIONS_PER_STATEMENT)?
            }
            "unroll" => self.unroll = Some(number(key, input, 0..=MAX_UNROLLED)?),
            "zero_outputs" => self.zero_outputs = Some(key.span()),
            "__try_c" => (self.exports, self.may_skip_c) = (vec![(Export::C, key.span())], true),
            "__unchecked" => self.checks_itself = false,
            "__keep_loops" => self.unrolls = false,
            "__small_tapes" => self.segment = Some(3),
            "__batches" => self.forces_batches = true,
            "__keep_calls" => self.keeps_calls = true,
            "math" => {
                let mode = assigned(key, input, "strict")?;
                self.math = match mode.to_string().as_str() {
                    "strict" => Math::Strict,
                    "fast" => Math::Fast,
                    _ => return Err(Error::new(mode.span(), "expected `strict` or `fast`")),
                };
            }
            name => {
                let found = DerivativeKind::ALL
                    .iter()
                    .find(|row| row.0 == name)
                    .ok_or_else(|| unknown_option(key))?;
                self.derivatives.push((found.1, key.span()));
            }
        }
        Ok(())
    }
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Options::plain();
        let mut seen: Vec<Ident> = Vec::new();
        while !input.is_empty() {
            let key = Ident::parse_any(input)
                .map_err(|_| input.error("expected an option, such as `gradient`"))?;
            if seen.contains(&key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice; remove one")));
            }
            options.read_option(&key, input)?;
            seen.push(key);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

impl Parse for PlacePath {
    fn parse(input: ParseStream) -> Result<Self> {
        let root =
            Ident::parse_any(input).map_err(|_| input.error("expected a parameter's name"))?;
        let mut fields: Vec<Field> = Vec::new();
        while input.parse::<Option<Token![.]>>()?.is_some() {
            fields.push((&input.parse::<syn::Member>()?).into());
        }
        Ok(Self { root, fields })
    }
}

impl Parse for Claim {
    fn parse(input: ParseStream) -> Result<Self> {
        let first = Ident::parse_any(&input.fork())?.to_string();
        if first.starts_with(char::is_uppercase) || input.peek2(Token![::]) {
            let written: syn::Path = input.parse()?;
            let names: Vec<String> =
                written.segments.iter().map(|segment| name_of(&segment.ident)).collect();
            input.parse::<Token![=]>()?;
            return Ok(match (input.parse()?, written.get_ident()) {
                (syn::Type::Path(ty), Some(name)) if ty.path.is_ident("Flat") => {
                    Claim::Flat(name.clone())
                }
                (ty, _) => Claim::Alias { name: names.join("::"), written, ty },
            });
        }
        let place: PlacePath = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok(Claim::Place(place, input.parse()?))
    }
}

fn list<T: Parse>(key: &Ident, input: ParseStream, example: &str) -> Result<Vec<T>> {
    if !input.peek(syn::token::Paren) {
        return Err(Error::new(
            key.span(),
            format!("`{key}` takes a list, as in `{key}({example})`"),
        ));
    }
    let content;
    syn::parenthesized!(content in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&content)?.into_iter().collect())
}

fn assigned(key: &Ident, input: ParseStream, example: &str) -> Result<Ident> {
    let value = input.parse::<Token![=]>().and_then(|_| input.parse());
    value.map_err(|_| {
        Error::new(key.span(), format!("`{key}` takes a word, as in `{key} = {example}`"))
    })
}

fn number(key: &Ident, input: ParseStream, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
    let value =
        input.parse::<Token![=]>().and_then(|_| input.parse::<syn::LitInt>()?.base10_parse());
    value.ok().filter(|value| range.contains(value)).ok_or_else(|| {
        Error::new(
            key.span(),
            format!(
                "`{key}` takes a number from {} to {}, as in `{key} = 16`",
                range.start(),
                range.end()
            ),
        )
    })
}

fn languages(names: Vec<Ident>) -> Result<Vec<(Export, Span)>> {
    let mut found: Vec<(Export, Span)> = Vec::new();
    for name in names {
        let Some(&(language, ..)) = Export::ALL.iter().find(|row| name == row.1) else {
            let advice =
                suggestion(&name.to_string().to_lowercase(), &Export::ALL.map(|row| row.1));
            return Err(Error::new(name.span(), format!("unknown language `{name}`; {advice}")));
        };
        if found.iter().any(|known| known.0 == language) {
            return Err(Error::new(name.span(), format!("`{name}` is given twice; remove one")));
        }
        found.push((language, name.span()));
    }
    Ok(found)
}

fn unknown_option(key: &Ident) -> Error {
    let known: Vec<&str> =
        DerivativeKind::ALL.iter().map(|row| row.0).chain(OTHER_OPTIONS).collect();
    Error::new(
        key.span(),
        format!("unknown option `{key}`; {}", suggestion(&key.to_string(), &known)),
    )
}

/// The nearest of the `known` names if one is near, or else all of them.
pub fn suggestion(written: &str, known: &[&str]) -> String {
    let is_near = |name: &&&str| {
        3 * edit_distance(written, name) <= written.len().max(name.len())
            || (written.len() > 2 && name.starts_with(written))
    };
    match known.iter().filter(is_near).min_by_key(|name| edit_distance(written, name)) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => {
            format!(
                "expected one of {}",
                known.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            )
        }
    }
}

fn edit_distance(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.chars().count()).collect();
    for (i, left) in a.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, right) in b.chars().enumerate() {
            let best = (diagonal + usize::from(left != right)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[row.len() - 1]
}
