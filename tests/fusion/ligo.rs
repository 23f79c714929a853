//! The matched filter example finds the published events.

#[path = "../../crates/omnifft/examples/matched_filter/input.rs"]
mod input;
#[path = "../../crates/omnifft/examples/matched_filter/search.rs"]
mod search;

use omnifft::series::Trigger;
use omnifft::{Complex64, Real, Scheme};
use omnifft_tests::{Outcome, Tests, add, assert_invalid, data_folder, takes_fewer, thinned};

use self::search::{Data, chirp_masses};

/// Each event and detector with its peak, on which SciPy and PyCBC agree to 1e-12.
const EVENTS: [(&str, &str, usize, f64); 4] = [
    ("GW150914", "H1", 67336, 18.577846678),
    ("GW150914", "L1", 67307, 13.165946059),
    ("GW151226", "H1", 68189, 9.632624112),
    ("GW151226", "L1", 68184, 7.166579124),
];

pub fn add(tests: &mut Tests) {
    tests.add_on_all("ligo::the_events_are_found", &["data"], the_events_are_found);
    tests.add("ligo::the_hdf5_file_holds_the_same_strain", &["data"], the_hdf5_file_holds_the_same_strain);
    add!(tests, all: a_simulated_chirp_is_found_on_the_device);
}

type Search = fn(&[f64], &[Complex64]) -> omnifft::Result<Trigger>;

fn search<T: Real>(strain: &[f64], template: &[Complex64]) -> omnifft::Result<Trigger> {
    let data = Data::<T>::new(strain)?;
    Ok(data.bank_of(template)?.peaks(&data.spectrum, data.valid.clone())?[0])
}

fn the_events_are_found(_: &Scheme) -> Outcome {
    for (event, detector, sample, snr) in EVENTS {
        let strain = input::read_strain(&data_folder().join(format!("ligo/{event}_{detector}.npy")))?;
        let template = input::read_template(&data_folder().join(format!("ligo/{event}_template.npy")))?;
        let searches: [(Search, f64); 2] = [(search::<f32>, 2e-3), (search::<f64>, 1e-6)];
        for (search, bound) in thinned(searches, 2) {
            let found = search(&strain, &template)?;
            assert!(found.sample == sample && (found.snr - snr).abs() < bound, "{event} {detector}: {found:?}");
        }
    }
    Ok(())
}

fn the_hdf5_file_holds_the_same_strain() -> Outcome {
    let read = |name| input::read_strain(&data_folder().join("ligo").join(name));
    assert!(read("H-H1_LOSC_4_V2-1126259446-32.hdf5")? == read("GW150914_H1.npy")?);
    Ok(())
}

fn a_simulated_chirp_is_found_on_the_device(scheme: &Scheme) -> Outcome {
    let (mut strain, template) = input::simulate();
    let found = scheme.with_strict(true).run(|| search::<f32>(&strain, &template))?;
    assert!(
        found.sample.abs_diff(input::SIMULATED_MERGER) <= 4 && found.snr > 10.0,
        "{} at {}",
        found.snr,
        found.sample
    );
    // The density comes back to be scaled and to be interpolated, and its band for the square root.
    let (density, band) = (search::SEGMENT as u64 / 2 + 1, (1024 - 20) * (strain.len() / search::RATE) as u64);
    assert_eq!(
        scheme.stats().downloaded_bytes,
        if scheme.is_host() { 0 } else { (4 + 8) * density + 8 * band + 3 * 4 + 12 },
        "only the density, its scale and its top, σ, the peak and its index come back"
    );
    let louder: Vec<_> = template.iter().map(|h| h * 1e21).collect();
    assert!((search::<f32>(&strain, &louder)?.snr - found.snr).abs() < 2e-3, "units change no SNR");
    let (data, masses) = (Data::<f32>::new(&strain)?, chirp_masses(if takes_fewer() { 40 } else { 200 }));
    let triggers = data.bank_of_chirps(&masses)?.triggers(&data.spectrum, data.valid.clone(), 8.0, 4096)?;
    assert!(
        !triggers.is_empty() && triggers.iter().all(|found| found.sample.abs_diff(input::SIMULATED_MERGER) < 400),
        "{triggers:?}"
    );
    strain[5] = f64::NAN;
    assert_invalid(search::<f32>(&strain, &template).map(|found| found.snr), "NaN");
    Ok(())
}
