//! The parts of the contract that are not about one transform's values.

use std::thread;

use num_complex::{Complex32, Complex64};
use omnifft_core::backend::{Direction, Precision};
use omnifft_core::{Array, Error, Norm, Plan, Scheme, Strides, TrigType, View, ViewMut};
use omnifft_ir::{Complex16, Sample, f16};

use crate::measure::{Outcome, epsilon, error_bound, nan, noise, same_bits, widen, within};
use crate::reference::dft;

/// A name, roughly how many values it transforms, and the check.
pub(crate) type Check = (&'static str, usize, fn(&Scheme) -> Outcome);

pub(crate) const CHECKS: [Check; 7] = [
    ("bad calls are errors, after which the scheme works", 8, bad_calls),
    ("an empty batch gives an empty result", 0, empty_batch),
    ("the imaginary parts of DC and Nyquist are ignored", 1024, imaginary_ends),
    ("FFTW's strides, distances and embeddings", 72, advanced_layout),
    ("threads and streams share a plan", 20_014, sharing),
    ("half precision is scaled before it is narrowed", 1 << 18, no_overflow),
    ("half precision with strides, distances and embeddings", 1024, half_layout),
];

/// The sum of these values is twice the greatest `f16`.
fn no_overflow(scheme: &Scheme) -> Outcome {
    const SHAPE: [usize; 3] = [64; 3];
    let signal = noise::<f16>(64 * 64 * 64, 3, true);
    let (mut spectrum, mut expected) = (vec![nan(); 64 * 64 * 33], vec![nan(); 64 * 64 * 33]);
    Plan::<f16>::builder(SHAPE).norm(Norm::Forward).scheme(scheme).lazy().build()?.fft(&signal, &mut spectrum)?;
    let singles: Vec<f32> = signal.into_iter().map(f32::from).collect();
    Plan::<f32>::builder(SHAPE).norm(Norm::Forward).scheme(scheme).lazy().build()?.fft(&singles, &mut expected)?;
    within("values", &spectrum, &Vec::from_iter(expected.into_iter().map(widen)), epsilon(Precision::Half))
}

/// Four 16×16 transforms, each every other element of the corner of an 18×20 array, against single precision.
fn half_layout(scheme: &Scheme) -> Outcome {
    fn plan<T: Sample>(scheme: &Scheme) -> omnifft_core::Result<Plan<T>> {
        let builder = Plan::builder([16, 16]).batch(4).norm(Norm::None).scheme(scheme).lazy();
        builder
            .signal_strides(Strides::new(2, 800).embed([18, 20]))
            .spectrum_strides(Strides::new(1, 300).embed([16, 18]))
            .build()
    }
    let signal = scheme.run(|| Array::from_data(&noise::<Complex16>(3200, 4, false)))?;
    let (mut spectrum, mut expected) = (scheme.run(|| Array::zeros(1200))?, vec![Complex32::ZERO; 1200]);
    plan::<Complex16>(scheme)?.fft(&signal, &mut spectrum)?;
    plan::<Complex32>(scheme)?.fft(&signal.cast()?, &mut expected)?;
    within("values", &spectrum.to_vec()?, &Vec::from_iter(expected.into_iter().map(widen)), error_bound::<f16>(256))
}

fn bad_calls(scheme: &Scheme) -> Outcome {
    let builder = |shape: &[usize]| Plan::<Complex64>::builder(shape).scheme(scheme);
    let (plan, signal, mut spectrum) = (builder(&[8]).build()?, noise(8, 1, false), vec![nan(); 8]);
    let overlapping = builder(&[4]).batch(2).spectrum_strides(Strides::new(1, 2)).build()?;
    for (what, result) in [
        ("length 0", builder(&[3, 0]).build().map(drop)),
        ("a repeated axis", builder(&[2, 2]).axes([0, -2]).build().map(drop)),
        ("an axis out of range", builder(&[2, 2]).axes([2]).build().map(drop)),
        ("a size that overflows", builder(&[usize::MAX / 2, 4]).build().map(drop)),
        ("a DCT-I of one sample", Plan::<f64>::builder(1).scheme(scheme).build_dct(TrigType::I).map(drop)),
        (
            "two precisions in place",
            Plan::<Complex16>::builder(8)
                .spectrum::<Complex64>()
                .scheme(scheme)
                .lazy()
                .build()?
                .fft_in_place(&mut spectrum),
        ),
        ("a short output", plan.fft(&signal, &mut spectrum[..7])),
        ("a short input", plan.fft(&signal[..7], &mut spectrum)),
        ("an output that overlaps itself", overlapping.fft(&signal, &mut spectrum)),
    ] {
        if !matches!(result, Err(Error::InvalidArgument(_))) {
            return Err(format!("{what} gave {result:?}").into());
        }
    }
    plan.fft(&signal, &mut spectrum)?;
    within("afterwards", &spectrum, &dft(&signal, Direction::Forward), error_bound::<f64>(8))
}

fn empty_batch(scheme: &Scheme) -> Outcome {
    let plan = Plan::<f32>::builder([10, 0, 5]).axes([-1]).scheme(scheme).build()?;
    plan.fft(&View::new(&[]).reshape([10, 0, 5])?, &mut ViewMut::new(&mut []).reshape([10, 0, 3])?)?;
    plan.ifft(&[], &mut [])?;
    plan.fft_in_place(&mut [])?;
    Ok(0.0)
}

fn imaginary_ends(scheme: &Scheme) -> Outcome {
    let mut worst = 0.0;
    for n in [2, 6, 7, 64, 74, 211, 1024] {
        let plan = Plan::<f32>::builder(n).scheme(scheme).lazy().build()?;
        let (mut spectrum, mut signal) = (vec![Complex32::ZERO; n / 2 + 1], vec![nan(); n]);
        spectrum[0] = Complex32::new(1.0, 1e20);
        if n % 2 == 0 {
            spectrum[n / 2].im = -1e20;
        }
        plan.ifft(&spectrum, &mut signal)?;
        let expected = vec![Complex64::from(1.0 / n as f64); n];
        worst = within(&format!("length {n}"), &signal, &expected, error_bound::<f32>(n))?.max(worst);
    }
    Ok(worst)
}

/// Three interleaved 4×6 transforms, each the corner of a 5×8 array, against the packed plan.
fn advanced_layout(scheme: &Scheme) -> Outcome {
    let builder = || Plan::<Complex64>::builder([4, 6]).batch(3).norm(Norm::None).scheme(scheme).lazy();
    let plan =
        builder().signal_strides(Strides::new(3, 1).embed([5, 8])).spectrum_strides(Strides::new(2, 50)).build()?;
    let flat = noise(120, 2, false);
    let mut spectrum = scheme.run(|| Array::from_data(&[nan::<Complex64>(); 150]))?;
    plan.fft(&scheme.run(|| Array::from_data(&flat))?, &mut spectrum)?;
    let mut expected = vec![nan(); 72];
    builder().build()?.fft(&View::new(&flat).strided(0, [3, 4, 6], [1, 24, 3])?.to_vec()?, &mut expected)?;
    if spectrum.to_vec()?.iter().filter(|bin| bin.is_nan()).count() != 150 - 72 {
        return Err("it wrote between the elements of its output".into());
    }
    within("values", &spectrum.view().strided(0, [3, 24], [50, 2])?.to_vec()?, &expected, 2.0 * error_bound::<f64>(24))
}

/// The length is prime, so that every backend needs a work area.
fn sharing(scheme: &Scheme) -> Outcome {
    const LEN: usize = 10007;
    let build = |scheme: &Scheme| Plan::<Complex32>::builder(LEN).batch(2).scheme(scheme).lazy().build();
    let run = |plan: &Plan<Complex32>, seed: u64| {
        let signal = plan.scheme().run(|| Array::from_data(&noise::<Complex32>(2 * LEN, seed, false)))?;
        let mut spectrum = plan.scheme().run(|| Array::zeros(2 * LEN))?;
        (0..4).try_for_each(|_| plan.fft(&signal, &mut spectrum))?;
        spectrum.to_vec()
    };
    let plans = [build(scheme)?, build(&scheme.stream()?)?];
    let plan = |seed: u64| &plans[seed as usize % 2];
    let alone = (0..8).map(|seed| run(plan(seed), seed)).collect::<Result<Vec<_>, _>>()?;
    let together: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|seed| scope.spawn(move || run(plan(seed), seed))).collect();
        threads.into_iter().map(|thread| thread.join()).collect()
    });
    for (alone, together) in alone.iter().zip(together) {
        if !same_bits(alone, &together.map_err(|_| "a thread panicked")??) {
            return Err("runs at the same time differ from runs one after another".into());
        }
    }
    Ok(0.0)
}
