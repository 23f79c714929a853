//! Fused functions, and what is built on them.

mod chains;
mod corners;
mod examples;
mod filters;
mod graph;
mod ligo;
mod pipelines;
mod random;
mod range;
mod reductions;
mod routes;
mod sampling;
mod series;
mod signal;
mod state;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in [
        random::add,
        pipelines::add,
        chains::add,
        reductions::add,
        routes::add,
        state::add,
        corners::add,
        signal::add,
        filters::add,
        series::add,
        sampling::add,
        range::add,
        ligo::add,
        examples::add,
    ] {
        add(&mut tests);
    }
    tests.run(None)
}
