//! The resolved tree. Names of locals and of visible items are ids; everything else keeps the
//! user's tokens.

use crate::graph::IntTy;
use indexmap::IndexSet;
use proc_macro2::{Ident, Span, TokenStream};
use std::ops::Range;
use std::rc::Rc;

pub type LocalId = usize;
pub type FunctionId = usize;
pub type ConstId = usize;
pub type AdtId = usize;
/// Tells one place in the source from every other.
pub type Site = u32;

/// Everything that the macro can see.
#[derive(Default)]
pub struct Items {
    pub functions: Vec<Option<Function>>,
    pub consts: Vec<Option<(Type, Expr)>>,
    pub adts: Vec<Rc<Adt>>,
    pub members: Vec<Member>,
    pub locals: Vec<Local>,
    /// The names that are used without a path and mean no local, so that generated code must not
    /// bind them.
    pub outside_names: IndexSet<String>,
    /// Statements that compile only if names mean what they were taken for.
    pub assumptions: TokenStream,
}

pub const OPTION: AdtId = 0;
pub const RESULT: AdtId = 1;
pub const ORDERING: AdtId = 2;

#[derive(Clone)]
pub struct Local {
    pub ident: Ident,
    pub mutable: bool,
}

pub struct Function {
    pub ident: Ident,
    /// The receiver, if there is one, comes first.
    pub params: Vec<Param>,
    pub has_receiver: bool,
    pub output: Type,
    pub const_params: Vec<(LocalId, Type)>,
    pub type_params: Vec<Ident>,
    /// Those that the body names, but for the float.
    pub named_type_params: Vec<Ident>,
    /// The type parameter that stands for a float.
    pub float_param: Option<Ident>,
    pub is_of_real_field: bool,
    pub body: Expr,
    pub locals: Range<LocalId>,
    /// How many expressions the body has as written.
    pub size: usize,
    /// The items declared at the top of the body, which its passive code may name.
    pub declarations: TokenStream,
}

pub struct Param {
    pub pattern: Pat,
    pub ty: Type,
}

/// A function or a const of an impl block.
pub struct Member {
    pub owner: Type,
    /// The trait's own name, and its path as written.
    pub of_trait: Option<(String, TokenStream)>,
    pub name: String,
    pub item: Resolved,
}

/// A struct or an enum.
pub struct Adt {
    pub name: String,
    pub variants: Vec<Variant>,
    /// False for a struct that is known only from a literal, whose fields may be in any order.
    pub is_declared: bool,
}

pub struct Variant {
    pub name: String,
    pub path: TokenStream,
    pub fields: Vec<(Field, Type)>,
}

#[derive(Clone)]
pub struct Field {
    pub name: Rc<str>,
    pub tokens: TokenStream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatTy {
    F32,
    F64,
    /// The function's float type parameter.
    Param,
}

#[derive(Clone)]
pub struct Type {
    pub kind: Rc<TypeKind>,
    pub tokens: TokenStream,
}

pub enum TypeKind {
    Float(FloatTy),
    Int(IntTy),
    Bool,
    Tuple(Vec<Type>),
    Array(Type, Expr),
    Slice(Type),
    /// A `Vec`, or a `Box` of a slice.
    Vec(Type),
    Ref {
        mutable: bool,
        target: Type,
    },
    /// A visible struct or enum, or an `Option` or `Result` with its payload.
    Adt(AdtId, Option<Type>),
    /// A type of nalgebra or ndarray.
    Algebra(Algebra),
    Inferred,
    /// Declared where the macro cannot see.
    Hidden,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    pub site: Site,
}

pub enum ExprKind {
    Int(i128, Option<IntTy>),
    Number(Number),
    Bool(bool),
    Local(LocalId),
    Path(Path),
    Neg(Box<Expr>),
    Not(Box<Expr>),
    Deref(Box<Expr>),
    Borrow {
        mutable: bool,
        place: Box<Expr>,
    },
    /// `a + b * c - d` is `a`, `+ (b * c)`, `- d`. A list, because typed-out sums are thousands of
    /// terms long.
    Chain(Box<Expr>, Vec<(BinOp, Span, Expr)>),
    Assign {
        place: Box<Expr>,
        op: Option<BinOp>,
        value: Box<Expr>,
    },
    Field(Box<Expr>, Field),
    Index(Box<Expr>, Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    Call(Box<Expr>, Vec<Expr>),
    Method {
        receiver: Box<Expr>,
        method: Rc<Method>,
        args: Vec<Expr>,
    },
    Tuple(Vec<Expr>),
    List(ListKind, Vec<Expr>),
    Repeat {
        kind: ListKind,
        element: Box<Expr>,
        len: Box<Expr>,
    },
    Struct {
        path: Path,
        fields: Vec<(Field, Expr)>,
        rest: Option<Box<Expr>>,
    },
    Cast(Box<Expr>, Type),
    Block {
        label: Option<Label>,
        stmts: Vec<Stmt>,
        tail: Option<Box<Expr>>,
    },
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Rc<Expr>>,
    },
    Match(Box<Expr>, Vec<Arm>),
    Loop(Label, Box<Expr>),
    For {
        label: Label,
        pattern: Box<Pat>,
        source: Box<Expr>,
        body: Box<Expr>,
    },
    Break(Label, Option<Box<Expr>>),
    Continue(Label),
    Return(Option<Box<Expr>>),
    Try(Box<Expr>),
    Closure(Rc<Closure>),
    Verbatim(Verbatim),
    Algebra(Rc<Literal>),
    /// Reported only if the tracer gets there.
    Unsupported(&'static str),
    /// A body that syn cannot parse.
    Unparsed,
    /// A call of what may be `root` or `stop_gradient`, and its first argument as written.
    Detached {
        call: Box<Expr>,
        written: Box<Expr>,
    },
}

/// The site of the loop or block that `break` and `continue` mean.
pub type Label = Site;

/// A float known at expansion. Its type may be open, so it is computed in both.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub double: f64,
    pub single: f32,
    pub ty: Option<FloatTy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Array,
    Vec,
    Slice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinOp {
    pub fn symbol(self) -> &'static str {
        [
            "+", "-", "*", "/", "%", "&&", "||", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=",
            ">", ">=",
        ][self as usize]
    }

    /// The method of `std::ops` behind an arithmetic operator.
    pub fn method(self) -> Option<&'static str> {
        ["add", "sub", "mul", "div", "rem"].get(self as usize).copied()
    }

    pub fn is_comparison(self) -> bool {
        self as usize >= BinOp::Eq as usize
    }
}

pub struct Method {
    pub name: String,
    pub ident: Ident,
    pub turbofish: TokenStream,
    /// The first type in the turbofish, or the annotation of the `let` that takes the result.
    pub target: Option<Type>,
    /// Whether the floats around it get their methods from simba's `RealField`.
    pub is_of_real_field: bool,
    /// The sizes in the turbofish of `fixed_rows` and its kin.
    pub const_args: Rc<[Expr]>,
}

#[derive(Clone)]
pub struct Path {
    pub names: Rc<[String]>,
    /// Its value, in a form that means the same wherever the function is inlined.
    pub in_scope: TokenStream,
    pub tokens: TokenStream,
    pub resolved: Resolved,
    /// What the segments before the last one name, taken for a type.
    pub owner: Option<Type>,
    /// The last segment's generic arguments that are integers or names of consts.
    pub const_args: Rc<[Expr]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolved {
    Function(FunctionId),
    Const(ConstId),
    Variant(AdtId, usize),
    Outside,
}

pub enum Stmt {
    Let { pattern: Box<Pat>, value: Option<Expr>, otherwise: Option<Box<Expr>> },
    Expr(Expr),
}

pub struct Arm {
    pub pattern: Pat,
    pub guard: Option<Expr>,
    pub body: Rc<Expr>,
}

pub struct Closure {
    pub params: Vec<Pat>,
    pub output: Option<Type>,
    pub body: Expr,
    pub is_move: bool,
    pub locals: Range<LocalId>,
    /// The closure as written. Its mentions are the captures.
    pub source: Verbatim,
    /// Whether its text shows that leaving a call out changes nothing.
    pub is_pure: bool,
}

/// Code that goes through as written.
pub struct Verbatim {
    pub tokens: TokenStream,
    pub mentions: Vec<Mention>,
    pub role: Role,
    /// Whether its text shows that it can do nothing but give a value or panic.
    pub is_quiet: bool,
    /// Whether it has the name of a logging macro, and no `?` that could leave the model.
    pub is_log: bool,
}

pub struct Mention {
    pub local: LocalId,
    pub access: Access,
    /// Those of the names that mean it, since another local may have its name.
    pub origins: Vec<String>,
    /// Whether a format string names it.
    pub is_in_text: bool,
}

/// The most that the text around a name does to its variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    /// It is called, or one of its methods is.
    Call,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Expression,
    /// A string or character literal.
    Literal,
    /// An unknown macro, which might hide a `return`.
    Macro,
    /// Reads its arguments and gives nothing back, like `assert!` and `println!`.
    Sink,
    /// A sink that never returns.
    Panic,
    /// A sink that may return an error, like `ensure!`, or always does, like `bail!`.
    Bail {
        always: bool,
    },
    /// Makes text of its arguments.
    Format,
}

pub struct Pat {
    pub kind: PatKind,
    pub tokens: TokenStream,
    /// The locals that it binds.
    pub locals: Vec<LocalId>,
    pub span: Span,
}

pub enum PatKind {
    Wild,
    Bind {
        local: LocalId,
        by_ref: Option<bool>,
        inner: Option<Box<Pat>>,
    },
    /// A literal or a constant.
    Equal(Expr),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    /// `rest` is the position of the `..`, which is not among the `items`.
    Tuple {
        items: Vec<Pat>,
        rest: Option<usize>,
    },
    /// `rest` is the position of the item that takes the remainder.
    Slice {
        items: Vec<Pat>,
        rest: Option<usize>,
    },
    /// Positional fields are named by their index, or from the end (`-1`) after a `..`.
    Record {
        path: Path,
        fields: Vec<(Rc<str>, Pat)>,
    },
    Deref(Box<Pat>),
    Or(Vec<Pat>),
    Typed(Box<Pat>, Type),
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Matrix,
    /// One row.
    Array1,
    Array2,
    Point,
    Translation,
    Quaternion,
    UnitQuaternion,
    UnitVector,
    UnitComplex,
    Rotation,
    /// With a unit quaternion, or in the plane a unit complex number.
    Isometry,
    IsometryMatrix,
    Cholesky,
    Lu,
    Zip,
    /// What `s![]` gives.
    Slice,
    /// What `into()` gives, until a type says what it becomes.
    Converted,
}

#[derive(Clone)]
pub enum Size {
    Known(usize),
    /// Fixed by the type, to a constant's name.
    Named(Rc<Expr>),
    /// Chosen at run time, and given to constructors.
    Dynamic,
    /// It may be either.
    Open,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holding {
    Owned,
    /// A view, or a storage that the macro cannot tell.
    Borrowed,
    Mutable,
}

#[derive(Clone)]
pub struct Algebra {
    pub family: Family,
    /// `None` where the name has no generic arguments, as in `Vector3::zeros()`.
    pub float: Option<FloatTy>,
    /// Rows and columns. A geometric type has the dimension of its space for rows.
    pub sizes: [Size; 2],
    pub holding: Holding,
}

/// A part of a geometric type, and the code after a value that reads it and that writes it.
pub struct Component {
    pub name: &'static str,
    pub read: TokenStream,
    pub write: TokenStream,
    pub ty: Type,
}

/// A call of `vector!` or one of its kin.
pub struct Literal {
    /// The type's name, or `s`.
    pub of: &'static str,
    pub rows: Vec<Vec<Expr>>,
    pub as_written: Expr,
    /// The same macro around a zero.
    pub sample: TokenStream,
}
