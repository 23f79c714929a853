//! Fused functions, and what is built on them.

mod chains;
mod corners;
mod examples;
mod filters;
mod graph;
mod ligo;
mod lines;
mod pipelines;
mod random;
mod range;
mod reductions;
mod routes;
mod sampling;
mod search;
mod series;
mod signal;
mod state;
mod streams;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in [
        random::add,
        pipelines::add,
        chains::add,
        reductions::add,
        lines::add,
        routes::add,
        state::add,
        corners::add,
        signal::add,
        filters::add,
        streams::add,
        series::add,
        search::add,
        sampling::add,
        range::add,
        ligo::add,
        examples::add,
    ] {
        add(&mut tests);
    }
    tests.run(None)
}
