//! Names as they are written.

use syn::ext::IdentExt;

/// The names of the first `count` segments. A leading `::` is an empty name.
pub fn names(path: &syn::Path, count: usize) -> Vec<String> {
    let segments =
        path.segments.iter().take(count).map(|segment| segment.ident.unraw().to_string());
    path.leading_colon.map(|_| String::new()).into_iter().chain(segments).collect()
}

/// The method of a trait behind an operator.
pub fn operator_method(of_trait: &str) -> Option<String> {
    let plain = of_trait.strip_suffix("Assign");
    let is_operator = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not Index"
        .split(' ')
        .any(|known| known == plain.unwrap_or(of_trait));
    is_operator
        .then(|| plain.map_or(of_trait.to_lowercase(), |plain| plain.to_lowercase() + "_assign"))
}
