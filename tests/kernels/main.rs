//! The tests of elementwise kernels, reductions and math, each on every device.

mod arrays;
mod instruction_sets;
mod language;
mod math;
mod reductions;
mod repeats;
mod ufuncs;

fn main() {
    let mut tests = omnifft_tests::Tests::default();
    for add in
        [ufuncs::add, language::add, reductions::add, arrays::add, math::add, repeats::add, instruction_sets::add]
    {
        add(&mut tests);
    }
    tests.run(None)
}
