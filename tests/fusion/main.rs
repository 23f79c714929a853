//! Fused functions, and what is built on them.

mod corners;
mod examples;
mod graph;
mod ligo;
mod pipelines;
mod random;
mod series;
mod signal;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in [random::add, pipelines::add, corners::add, signal::add, series::add, ligo::add, examples::add] {
        add(&mut tests);
    }
    tests.run(None)
}
