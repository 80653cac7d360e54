//! What is known of each method of std by its name. `types/std.txt` has the signatures.

use crate::graph::Prim;

#[derive(Clone, Copy, PartialEq)]
pub enum Property {
    /// Of floats, and made of primitives.
    Float,
    /// Gives an iterator from another.
    Adaptor,
    /// Runs an iterator.
    Consumer,
    /// Of `Option` or `Result`: branches on success, and takes so many arguments.
    Outcome(usize),
    /// An iterator's runs its closure later, but an array's or an `Option`'s at once.
    MayBeEager,
    /// Leaves a collection as it is.
    Reads,
    /// Puts its last argument into a list.
    Fills,
    /// Puts the items of its last argument into a list.
    Copies,
    /// Puts a value into a cell, a map or a channel.
    Stores,
    /// Takes a lock, or borrows a `RefCell`.
    Guards,
    /// Its result takes its type from where it goes.
    Inferred,
    /// The same, and that may be a number.
    InferredNumber,
}

fn properties(name: &str) -> &'static [Property] {
    use Property::*;
    match name {
        "abs_sub" | "clamp" | "fract" | "is_finite" | "is_infinite" | "is_nan" | "is_normal"
        | "is_sign_negative" | "is_sign_positive" | "is_subnormal" | "log" | "partial_cmp"
        | "recip" | "sin_cos" | "to_degrees" | "to_radians" | "total_cmp" => &[Float],
        "filter" | "map" => &[Adaptor, Outcome(1), MayBeEager],
        "cloned" | "copied" | "flatten" => &[Adaptor, Outcome(0)],
        "chain" | "cycle" | "enumerate" | "filter_map" | "flat_map" | "fuse" | "into_iter"
        | "map_while" | "peekable" | "rev" | "scan" | "skip" | "skip_while" | "step_by"
        | "take" | "take_while" | "by_ref" | "tuple_windows" | "tuples" => &[Adaptor],
        "inspect" => &[Adaptor, MayBeEager],
        "zip" => &[Adaptor, Outcome(1)],
        "product" | "sum" => &[Consumer, Inferred, InferredNumber],
        "all" | "any" | "count" | "find" | "find_map" | "fold" | "for_each" | "max" | "max_by"
        | "max_by_key" | "min" | "min_by" | "min_by_key" | "next" | "nth" | "position"
        | "reduce" | "rfold" | "rposition" | "unzip" | "partition" | "peek" | "next_if"
        | "collect_vec" => &[Consumer],
        "collect" | "try_fold" | "try_for_each" => &[Consumer, Inferred],
        "last" | "len" => &[Consumer, Reads],
        "is_none" | "is_some" => &[Outcome(0), Reads],
        "is_err" | "is_ok" | "ok" | "unwrap" => &[Outcome(0)],
        "and" | "and_then" | "expect" | "is_none_or" | "is_ok_and" | "is_some_and" | "map_err"
        | "ok_or" | "ok_or_else" | "or" | "or_else" | "unwrap_or" | "unwrap_or_else" => {
            &[Outcome(1)]
        }
        "unwrap_or_default" => &[Outcome(0), Inferred],
        "map_or" | "map_or_else" => &[Outcome(2)],
        "as_ref" | "as_slice" | "binary_search" | "binary_search_by" | "chunks"
        | "chunks_exact" | "clone" | "contains" | "contains_key" | "ends_with" | "first"
        | "get" | "is_empty" | "iter" | "partition_point" | "starts_with" | "to_vec"
        | "windows" => &[Reads],
        "fill" | "push" | "resize" => &[Fills],
        "clone_from_slice" | "copy_from_slice" | "extend" | "extend_from_slice" => &[Copies],
        "get_or_insert" | "or_insert" | "push_back" | "push_front" | "replace" | "send" | "set"
        | "store" | "swap" => &[Stores],
        "borrow" | "borrow_mut" | "lock" | "read" | "write" => &[Guards],
        "into" | "parse" => &[Inferred, InferredNumber],
        "default" | "from" | "from_iter" | "try_into" => &[Inferred],
        _ => &[],
    }
}

impl Property {
    pub fn is_of(self, name: &str) -> bool {
        properties(name).contains(&self)
    }
}

pub fn is_float_method(name: &str) -> bool {
    Prim::method(name).is_some() || Property::Float.is_of(name)
}

pub fn is_iterator_method(name: &str) -> bool {
    Property::Adaptor.is_of(name) || Property::Consumer.is_of(name)
}

pub fn is_outcome_method(name: &str) -> bool {
    properties(name).iter().any(|property| matches!(property, Property::Outcome(_)))
}
