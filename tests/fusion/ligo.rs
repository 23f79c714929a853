//! The matched filter example finds the published events.

#[path = "../../crates/omnifft/examples/matched_filter/input.rs"]
mod input;
#[path = "../../crates/omnifft/examples/matched_filter/inspiral.rs"]
mod inspiral;
#[path = "../../crates/omnifft/examples/matched_filter/search.rs"]
mod search;

use omnifft::series::Trigger;
use omnifft::{Complex64, Real, Scheme};
use omnifft_tests::{Outcome, Tests, add, assert_invalid, data_folder, takes_fewer, thinned};

use self::search::Data;

/// Each event and detector with its peak, on which SciPy and PyCBC agree to 1e-12.
const EVENTS: [(&str, &str, usize, f64); 4] = [
    ("GW150914", "H1", 67336, 18.577846678),
    ("GW150914", "L1", 67307, 13.165946059),
    ("GW151226", "H1", 68189, 9.632624112),
    ("GW151226", "L1", 68184, 7.166579124),
];

pub fn add(tests: &mut Tests) {
    tests.add(
        "ligo::strain_is_known_by_its_content_and_a_gap_is_named",
        &["data"],
        strain_is_known_by_its_content_and_a_gap_is_named,
    );
    tests.add_on_all("ligo::the_events_are_found", &["data"], the_events_are_found);
    tests.add_on(&["cpu", "cuda", "opencl"], "ligo::the_triggers_are_pycbcs", &["data"], the_triggers_are_pycbcs);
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

/// The bytes that a search downloads to check the range of its density and of its templates.
fn checks<T>() -> u64 {
    size_of::<T>() as u64 + 8
}

fn the_triggers_are_pycbcs(scheme: &Scheme) -> Outcome {
    for (event, detector, ..) in thinned(EVENTS, 4) {
        check_triggers::<f32>(scheme, &format!("{event}_{detector}"))?;
    }
    if takes_fewer() { Ok(()) } else { check_triggers::<f64>(scheme, "GW150914_L1") }
}

fn check_triggers<T: Real>(scheme: &Scheme, name: &str) -> Outcome {
    let lines = include_str!("../reference/triggers.txt").lines().filter_map(|line| line.strip_prefix(name));
    let expected: Vec<Vec<f64>> =
        lines.map(|line| line.split_whitespace().map(str::parse).collect()).collect::<Result<_, _>>()?;
    let strain = inspiral::condition::<T>(&input::read_strain(&data_folder().join(format!("ligo/{name}.npy")))?)?;
    let templates = inspiral::chirps::<f64>(&inspiral::chirp_masses(128), strain.len())?.cast()?;
    let before = scheme.stats().downloaded_bytes;
    let triggers = inspiral::triggers(&inspiral::bank(&strain, templates)?, &strain)?;
    assert_eq!(triggers.len(), expected.len(), "{name}");
    for (found, own) in triggers.iter().zip(&expected) {
        // The first χ² is PyCBC's. The others differ from it only if the edge of a bin is closer to a tie than `f32` resolves.
        let allowed = if size_of::<T>() == 4 { &own[4..] } else { &own[4..5] };
        let agrees = [found.template as f64, found.sample as f64] == own[..2]
            && (found.complex_snr - Complex64::new(own[2], own[3])).norm() < 1e-4
            && allowed.iter().any(|chi_squared| (found.chi_squared.unwrap() / chi_squared - 1.0).abs() < 2e-3);
        if (found.chi_squared.unwrap() / own[4] - 1.0).abs() >= 2e-3 {
            println!("measured {name}: template {} has a bin's edge on the other side of a tie", found.template);
        }
        assert!(agrees, "{name}: {found:?} is not {own:?}");
    }
    // One more check, their number, and for each its stretch, its sample, its SNR as a magnitude and as two parts, and its χ².
    let bytes = checks::<T>() + 8 + 8 + triggers.len() as u64 * (8 + 8 + 4 * size_of::<T>() as u64);
    assert_eq!(scheme.stats().downloaded_bytes - before, if scheme.is_host() { 0 } else { bytes });
    Ok(())
}

fn the_hdf5_file_holds_the_same_strain() -> Outcome {
    let read = |name| input::read_strain(&data_folder().join("ligo").join(name));
    assert!(read("H-H1_LOSC_4_V2-1126259446-32.hdf5")? == read("GW150914_H1.npy")?);
    Ok(())
}

fn strain_is_known_by_its_content_and_a_gap_is_named() -> Outcome {
    let (folder, ligo) = (tempfile::tempdir()?, data_folder().join("ligo"));
    let (renamed, gapped) = (folder.path().join("STRAIN.HDF5"), folder.path().join("gapped.npy"));
    std::fs::copy(ligo.join("H-H1_LOSC_4_V2-1126259446-32.hdf5"), &renamed)?;
    assert_eq!(input::read_strain(&renamed)?.len(), 131_072);
    npyz::to_file_1d(&gapped, [0.0, f64::NAN])?;
    assert!(input::read_strain(&gapped).unwrap_err().contains("gapped.npy: sample 1 is NaN"));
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
    assert_eq!(
        scheme.stats().downloaded_bytes,
        if scheme.is_host() { 0 } else { checks::<f32>() + 4 + 8 + 8 },
        "only two checks, the peak's magnitude, its sample and its complex value come back"
    );
    let louder: Vec<_> = template.iter().map(|h| h * 1e21).collect();
    assert!((search::<f32>(&strain, &louder)?.snr - found.snr).abs() < 2e-3, "units change no SNR");
    let (series, masses) =
        (inspiral::condition::<f32>(&strain)?, inspiral::chirp_masses(if takes_fewer() { 40 } else { 200 }));
    let mut triggers =
        inspiral::triggers(&inspiral::bank(&series, inspiral::chirps(&masses, series.len())?)?, &series)?;
    triggers.retain(|trigger| trigger.snr > 9.0);
    assert!(
        !triggers.is_empty() && triggers.iter().all(|found| found.sample.abs_diff(input::SIMULATED_MERGER) < 400),
        "{triggers:?}"
    );
    strain[5] = f64::NAN;
    assert_invalid(search::<f32>(&strain, &template).map(|found| found.snr), "NaN");
    Ok(())
}
