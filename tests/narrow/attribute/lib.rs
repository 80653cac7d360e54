//! Stands in for `#[test]`, whose harness cannot say on this target which tests have run.

use proc_macro::{TokenStream, TokenTree};

/// Exports the function for `run.mjs` to call.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = function.into_iter().collect();
    let mut expected = "None".to_owned();
    if let Some(at) = tokens.iter().position(|token| token.to_string().starts_with("[should_panic"))
    {
        let attribute = tokens[at].to_string();
        let message = attribute.split_once('=').and_then(|(_, rest)| rest.strip_suffix(")]"));
        expected = format!("Some({})", message.expect("`should_panic` has a message"));
        tokens.drain(at - 1..=at);
    }
    let name =
        tokens.iter().skip_while(|token| token.to_string() != "fn").nth(1).expect("a function");
    let export = format!(
        r#"const _: () = {{
            #[unsafe(export_name = concat!("test ", module_path!(), "::{name}"))]
            extern "C" fn export() {{ crate::traps::run_test({name}, {expected}) }}
        }};"#
    );
    tokens.into_iter().chain(export.parse::<TokenStream>().expect("valid Rust")).collect()
}
