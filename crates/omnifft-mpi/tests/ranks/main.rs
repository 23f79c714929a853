//! Each test starts this program again under `mpirun`, and runs there on every rank.
//!
//! - `values`, `operands`: results, against one process's. `costs`: memory and bytes sent.
//! - `failures`: errors on all ranks. `bank`: the example.
//! - `launch`: starting the ranks. `case`: a transform and its check.
//! - `allocator`, `faulty`: memory that is counted or refused, and a backend that fails.

mod allocator;
mod bank;
mod case;
mod costs;
mod failures;
mod faulty;
mod launch;
mod operands;
mod values;

use omnifft_tests::Tests;

use crate::launch::Job;

/// Each job's name, its numbers of ranks, what else it needs, and what the ranks run.
const JOBS: &[(&str, &[usize], &[&str], Job)] = &[
    ("values::every_layout", &[1, 2, 3, 4], &[], values::every_layout),
    ("values::every_norm", &[4], &[], values::every_norm),
    ("values::spectra_that_are_not_hermitian", &[4], &[], values::spectra_that_are_not_hermitian),
    ("values::pieces_of_several_messages", &[3], &[], values::pieces_of_several_messages),
    ("values::groups_and_other_messages", &[4], &[], values::groups_and_other_messages),
    ("values::a_scheme_for_each_rank", &[4], &["opencl", "fftw"], values::a_scheme_for_each_rank),
    ("operands::strided_views", &[1, 3], &[], operands::strided_views),
    ("operands::arrays_on_a_device", &[4], &[], operands::arrays_on_a_device),
    ("costs::bytes_follow_the_formula", &[1, 2, 3, 4], &[], costs::bytes_follow_the_formula),
    ("costs::memory_is_three_shares", &[2, 4], &[], costs::memory_is_three_shares),
    ("failures::different_options", &[2, 4], &[], failures::different_options),
    ("failures::invalid_options", &[1, 2], &[], failures::invalid_options),
    ("failures::two_groups", &[2], &[], failures::two_groups),
    ("failures::wrong_operands", &[1, 3], &[], failures::wrong_operands),
    ("failures::different_calls", &[3], &[], failures::different_calls),
    ("failures::local_plans_and_transforms", &[2, 4], &[], failures::local_plans_and_transforms),
    ("failures::allocations", &[3], &[], failures::allocations),
];

fn main() {
    match launch::job_name().as_deref() {
        Some(bank::JOB) => launch::run_rank(bank::print_best),
        Some(failures::WITHOUT_MPI) => failures::without_mpi(),
        Some(name) => launch::run_rank(JOBS.iter().find(|job| job.0 == name).expect("the job is listed").3),
        None => {}
    }
    let mut tests = Tests::default();
    for &(name, counts, needs, _) in JOBS {
        for &ranks in counts {
            let needs = [&["mpi"], needs].concat();
            tests.add(&format!("{name}::{ranks}"), &needs, move || launch::mpirun(name, ranks).map(drop));
        }
    }
    tests.add(failures::WITHOUT_MPI, &["mpi"], || launch::mpirun(failures::WITHOUT_MPI, 2).map(drop));
    tests.add("bank::ranks_find_the_same_template", &["mpi"], bank::ranks_find_the_same_template);
    // One job at a time, since each has up to four processes.
    tests.run(Some(1))
}
