//! The tests that can share a process, each on every scheme that it applies to.

mod accuracy;
mod backends;
mod cases;
mod checked;
mod conformance;
mod functions;
mod generated;
mod half;
mod planes;
mod plans;
mod schemes;
mod sharing;
mod simd;
mod spread;
mod streaming;
mod transfers;
mod trig;
#[cfg(target_os = "linux")]
mod vendors;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in [
        generated::add,
        conformance::add,
        checked::add,
        backends::add,
        accuracy::add,
        cases::add,
        functions::add,
        planes::add,
        plans::add,
        schemes::add,
        sharing::add,
        simd::add,
        transfers::add,
        trig::add,
        half::add,
        spread::add,
        #[cfg(target_os = "linux")]
        vendors::add,
    ] {
        add(&mut tests);
    }
    tests.run(None)
}
