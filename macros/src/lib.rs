//! The attribute macros of rolldiff. Depend on the `rolldiff` crate, which re-exports them.

use proc_macro::TokenStream;
use rolldiff_compiler::Build;

/// A macro runs on the host and cannot ask for the target's width of `usize`. So each width has its
/// entry points, and the runtime, which is built for the target, re-exports the right ones.
macro_rules! attributes {
    ($($model:ident, $rule:ident: $pointer_bits:literal;)+) => {$(
        /// Generates the derivatives of a function. The documentation of the `rolldiff` crate lists
        /// the options.
        #[proc_macro_attribute]
        pub fn $model(options: TokenStream, item: TokenStream) -> TokenStream {
            rolldiff_compiler::model(options.into(), item.into(),
                Build::current($pointer_bits)).into()
        }

        /// Gives the derivatives of a function by hand, for models to call. The manual's page on
        /// rules has both forms.
        #[proc_macro_attribute]
        pub fn $rule(options: TokenStream, item: TokenStream) -> TokenStream {
            rolldiff_compiler::rule(options.into(), item.into(),
                Build::current($pointer_bits)).into()
        }
    )+};
}

attributes! {
    model, rule: 64;
    model_32, rule_32: 32;
    model_16, rule_16: 16;
}

/// Opens the private fields of a struct to the crate's models, and shows its public ones to models
/// in other crates.
///
/// Its floats are flattened in field order. A field marked `#[flat(skip)]` is passive.
#[proc_macro_derive(Flat, attributes(flat))]
pub fn flat(item: TokenStream) -> TokenStream {
    rolldiff_compiler::flat(item.into()).into()
}
