//! Each mistake gives one error, at the user's tokens, that names the way out.
//! `TRYBUILD=overwrite cargo test --test ui` rewrites the expected messages.

#[test]
fn refusals() {
    let cases = trybuild::TestCases::new();
    cases.pass("tests/ui/builds/*.rs");
    cases.compile_fail("tests/ui/*.rs");
}
