//! Long use, scarce memory and hostile surroundings. The tests run one at a time, and each prints a line of figures.
//!
//! - `mixing`, `lengths`: memory stays flat. `host_memory`, `device_memory`: it runs out, and work goes on.
//! - `files`, `kills`, `unwritable`: what happens to stored files.
//! - `child`: work in another process. `usage`: measuring memory. `known`: work whose answer is known.

mod child;
mod device_memory;
mod files;
mod host_memory;
mod kills;
mod known;
mod lengths;
mod mixing;
mod unwritable;
mod usage;

/// The number of calls that `mixing` makes. The other tests grow with it.
fn calls() -> usize {
    std::env::var("OMNIFFT_TEST_CALLS").map_or(40_000, |text| text.parse().expect("OMNIFFT_TEST_CALLS is a number"))
}

fn main() {
    child::serve(&[host_memory::JOBS, files::JOBS, kills::JOBS, unwritable::JOBS].concat());
    usage::fix_trim_threshold();
    let mut tests = omnifft_tests::Tests::default();
    for add in
        [mixing::add, lengths::add, host_memory::add, device_memory::add, files::add, kills::add, unwritable::add]
    {
        add(&mut tests);
    }
    tests.run(Some(1))
}
