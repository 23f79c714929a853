//! Strain and templates, from files or simulated.

use std::error::Error;
use std::f64::consts::TAU;
use std::fmt::Display;
use std::path::Path;

use hdf5_pure::AttrValue;
use npyz::{Deserialize, NpyFile};
use omnifft::{Complex32, Complex64};

use super::search::RATE;

const SIMULATED_LEN: usize = 32 * RATE;
pub const SIMULATED_MERGER: usize = 70_000;

fn named<T>(path: &Path, read: impl FnOnce() -> Result<T, Box<dyn Error>>) -> Result<T, String> {
    read().map_err(|error| format!("{}: {error}", path.display()).lines().take(1).collect())
}

/// A 1-D `.npy` file of `T`, or of its single-precision form `S`.
fn read_npy<T: Deserialize, S: Deserialize>(path: &Path, widen: fn(S) -> T) -> Result<Vec<T>, Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    // The header's parser takes exponential time in its nesting.
    if bytes.iter().skip(10).take_while(|&&byte| byte != b'\n').filter(|byte| b"([{".contains(byte)).count() > 4 {
        return Err("this is not a .npy file of numbers".into());
    }
    let file = NpyFile::new(&bytes[..])?;
    match *file.shape() {
        [len] if len > bytes.len() as u64 => Err("the file is shorter than its header says".into()),
        [_] => Ok(match file.try_data::<S>() {
            Ok(values) => values.map(|value| value.map(widen)).collect::<Result<_, _>>()?,
            Err(file) => file.into_vec()?,
        }),
        ref shape => Err(format!("expected one axis, got shape {shape:?}").into()),
    }
}

fn all_finite<T: Display>(samples: Vec<T>, is_finite: fn(&T) -> bool) -> Result<Vec<T>, Box<dyn Error>> {
    match samples.iter().position(|sample| !is_finite(sample)) {
        Some(at) => Err(format!("sample {at} is {}; take a stretch with no gaps", samples[at]).into()),
        None => Ok(samples),
    }
}

pub fn read_template(path: &Path) -> Result<Vec<Complex64>, String> {
    let widen = |z: Complex32| Complex64::new(z.re.into(), z.im.into());
    named(path, || all_finite(read_npy(path, widen)?, |z| z.is_finite()))
}

fn read_hdf5(path: &Path) -> Result<Vec<f64>, Box<dyn Error>> {
    let file = hdf5_pure::File::open(path)?;
    let strain = file.dataset("strain/Strain")?;
    match strain.attrs()?.get("Xspacing") {
        Some(&AttrValue::F64(spacing)) if spacing * RATE as f64 != 1.0 => {
            Err(format!("it is sampled at {} Hz, and this search needs {RATE} Hz", spacing.recip()).into())
        }
        _ => Ok(strain.read_f64()?),
    }
}

pub fn read_strain(path: &Path) -> Result<Vec<f64>, String> {
    named(path, || {
        let samples = if hdf5_pure::is_hdf5(path)? { read_hdf5(path) } else { read_npy::<f64, f32>(path, f64::from) };
        all_finite(samples?, |sample| sample.is_finite())
    })
}

/// White noise that hides a chirp, and the chirp's template.
pub fn simulate() -> (Vec<f64>, Vec<Complex64>) {
    // To leading order the frequency goes as τ^(−3/8) and the amplitude as τ^(−1/4), with τ the time
    // left. This one passes 40 Hz with a second to go, and is cut off near 230 Hz.
    let chirp = |samples_left: usize| {
        let tau = 0.01 + samples_left as f64 / RATE as f64;
        Complex64::from_polar(1e-22 * tau.powf(-0.25), -TAU * 40.0 * 1.6 * tau.powf(0.625))
    };
    let wave = |merger: usize| (0..SIMULATED_LEN).map(move |i| merger.checked_sub(i).map_or(Complex64::ZERO, chirp));
    let mut random = fastrand::Rng::with_seed(150914);
    let mut gaussian = || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
    (wave(SIMULATED_MERGER).map(|h| h.re + 6e-22 * gaussian()).collect(), wave(SIMULATED_LEN / 2).collect())
}
