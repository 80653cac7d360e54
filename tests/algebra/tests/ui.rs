//! `TRYBUILD=overwrite cargo test --workspace --test ui` rewrites the expected messages.

#[test]
fn refusals() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
