//! The attribute macros of rolldiff. Depend on the `rolldiff` crate, which re-exports them.

use proc_macro::TokenStream;

/// Generates the derivatives of a function. The documentation of the `rolldiff` crate lists the options.
#[proc_macro_attribute]
pub fn model(options: TokenStream, item: TokenStream) -> TokenStream {
    rolldiff_compiler::model(options.into(), item.into()).into()
}
