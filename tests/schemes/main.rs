//! The tests that can share a process, each on every scheme that it applies to.

mod cases;
mod conformance;
mod functions;
mod generated;
mod plans;
mod schemes;
mod simd;
mod transfers;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in [
        generated::add,
        conformance::add,
        cases::add,
        functions::add,
        plans::add,
        schemes::add,
        simd::add,
        transfers::add,
    ] {
        add(&mut tests);
    }
    tests.run(None)
}
