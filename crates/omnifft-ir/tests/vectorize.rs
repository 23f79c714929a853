//! What `#[vectorize]` refuses, and where it points. `TRYBUILD=overwrite` records new messages.

#[test]
fn errors_point_at_their_cause() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
