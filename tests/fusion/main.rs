//! Fused functions, and what is built on them.

mod graph;
mod pipelines;
mod random;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in [random::add, pipelines::add] {
        add(&mut tests);
    }
    tests.run(None)
}
