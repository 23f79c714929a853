//! The tests that watch or change something process-wide, and so run one at a time.

mod allocations;
mod cache;
mod every_problem;
mod fftw_wisdom;
mod memory_limit;
#[path = "../schemes/streaming.rs"]
mod streaming;
mod thread_exit;
mod wisdom;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in [allocations::add, cache::add, memory_limit::add, thread_exit::add, fftw_wisdom::add, wisdom::add] {
        add(&mut tests);
    }
    tests.run(Some(1))
}
