//! The example.

#[path = "../../examples/template_bank/search.rs"]
mod search;

use omnifft_mpi::mpi::traits::Communicator;
use omnifft_tests::Outcome;

use self::search::{INJECTED_MASS, INJECTED_SAMPLE, INJECTED_SNR, chirp_mass, search};
use crate::launch::{World, mpirun};

pub const JOB: &str = "bank::print_best";

pub fn print_best(world: &World) -> Outcome {
    const COUNT: usize = 1000;
    let found = search(world, COUNT)?;
    assert!((chirp_mass(found.template, COUNT) / INJECTED_MASS - 1.0).abs() < 0.005);
    // The noise in an SNR has a standard deviation of 1.
    assert!(found.sample.abs_diff(INJECTED_SAMPLE) <= 8 && (found.snr - INJECTED_SNR).abs() < 3.0);
    assert!(found.seconds > 0.0 && found.rank == found.template * world.size() as usize / COUNT);
    // With fewer templates than ranks, some have none.
    assert_eq!(search(world, 1)?.template, 0);
    if world.rank() == 0 {
        println!("best: template {}, sample {}, SNR {:.3}", found.template, found.sample, found.snr);
    }
    Ok(())
}

pub fn ranks_find_the_same_template() -> Outcome {
    let best = |ranks| mpirun(JOB, ranks).map(|text| text.lines().find(|line| line.contains("best")).map(String::from));
    assert_eq!(best(1)?.ok_or("nothing was found")?, best(3)?.ok_or("nothing was found")?);
    Ok(())
}
