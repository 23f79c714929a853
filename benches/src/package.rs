//! Short calls of the Python package against SciPy's, on one thread and in double precision.

use omnifft::{Complex64, Signal, View};

use crate::Result;
use crate::python::Python;
use crate::race::{Statistic, Times, check_agreement, race_within, seeded_noise};
use crate::report::Report;

/// The values of a result that are compared.
const COMPARED: usize = 1 << 16;

/// Races a function of signals of `T` with these lengths, which gives `U`.
fn race<T: Signal, U: Signal>(python: &mut Python, group: &str, lens: &[usize]) -> Result<Times> {
    let signals = Vec::from_iter(lens.iter().zip(1..).map(|(&len, seed)| seeded_noise::<T>(len, seed)));
    let names = python.load(group, &Vec::from_iter(signals.iter().map(|signal| View::new(signal))), &[])?;
    if names != ["ours", "scipy"] {
        return Err("it needs the Python package and SciPy".into());
    }
    check_agreement::<U>("scipy", &python.result("ours", COMPARED)?, &python.result("scipy", COMPARED)?)?;
    race_within(1.0, &names, Statistic::Minimum, |index, calls| python.run(names[index], calls))
}

pub fn run(report: &mut Report) -> Result<()> {
    type Race = fn(&mut Python, &str, &[usize]) -> Result<Times>;
    let transforms: &[&[usize]] = &[&[16], &[64], &[1000], &[4096], &[65536]];
    let groups: [(&str, Race, &[&[usize]]); 6] = [
        ("python/fft", race::<Complex64, Complex64>, transforms),
        ("python/backend-fft", race::<Complex64, Complex64>, transforms),
        ("python/backend-rfft", race::<f64, Complex64>, transforms),
        ("python/backend-dct", race::<f64, f64>, transforms),
        ("python/welch", race::<f64, f64>, &[&[10_000], &[100_000], &[1_000_000]]),
        (
            "python/fftconvolve",
            race::<f64, f64>,
            &[
                &[10_000, 101],
                &[10_000, 1000],
                &[10_000; 2],
                &[100_000, 1000],
                &[100_000; 2],
                &[1_000_000, 101],
                &[1_000_000; 2],
            ],
        ),
    ];
    let python = &mut Python::default();
    for (group, race, cases) in groups {
        for lens in cases {
            let size = Vec::from_iter(lens.iter().map(usize::to_string)).join("x");
            report.case(&format!("{group}/{size}"), || race(python, group, lens))?;
        }
    }
    Ok(())
}
