//! The engine at every width of vector, whatever this processor has.

use num_complex::{Complex, Complex64};
use omnifft_conformance::reference::dft;
use omnifft_conformance::{Depth, Suite, error_bound, relative_error};
use omnifft_core::backend::{Direction, Registration, submit};
use omnifft_core::{Norm, Plan, Result, Scheme, explain};
use omnifft_cpu::portable_backend;
use omnifft_ir::Real;

submit!(Registration::Backend(&portable_backend::<4, 2>("vectors_of_128_bits")));
submit!(Registration::Backend(&portable_backend::<8, 4>("vectors_of_256_bits")));
submit!(Registration::Backend(&portable_backend::<16, 8>("vectors_of_512_bits")));

const WIDTHS: [&str; 3] = ["vectors_of_128_bits", "vectors_of_256_bits", "vectors_of_512_bits"];

#[test]
fn every_width_conforms() {
    let mut suite = None::<Suite>;
    for name in WIDTHS {
        let scheme = name.parse().unwrap();
        let first = suite.get_or_insert_with(|| Suite::new(&scheme).depth(Depth::Sparse));
        let report = first.on(&scheme).run();
        assert!(report.passed(), "{name}: {report}");
    }
}

/// Lengths in registers, with a side of one butterfly, with sides that fill no whole vectors, with gaps in their tiles, with
/// factored twiddles, and with a convolution. Half of each is the length of a real transform's pairs.
const LENGTHS: [usize; 24] = [
    8,
    16,
    32,
    64,
    128,
    256,
    512,
    1024,
    4096,
    36,
    100,
    210,
    336,
    450,
    675,
    1000,
    1001,
    1920,
    2310,
    44100,
    1 << 16,
    257,
    2 * 641,
    4099,
];

/// Transforms three lines every way, under `scheme`, and says how it went about it.
fn check_lines<T: Real>(scheme: &Scheme, reals: &[Complex64], spectrum: &[Complex64]) -> Result<String> {
    let (len, bins) = (reals.len(), reals.len() / 2 + 1);
    // Each line is the one before, halved. That is exact, and tells a line from its neighbour.
    let lines = |line: &[Complex64]| {
        [1.0, 0.5, 0.25].iter().flat_map(|&factor| line.iter().map(move |z| z * factor)).collect::<Vec<_>>()
    };
    let narrow = |values: &[Complex64]| {
        values.iter().map(|z| Complex::new(T::narrow(z.re), T::narrow(z.im))).collect::<Vec<_>>()
    };
    let check =
        |what: &str, error: f64| assert!(error < error_bound::<T>(len), "{what} of {len} on {scheme}: {error:e}");

    // Times 1 + i, both parts have work to do.
    let turned = |line: &[Complex64]| lines(line).iter().map(|z| z * Complex64::new(1.0, 1.0)).collect::<Vec<_>>();
    let complex = Plan::<Complex<T>>::builder(len).batch(3).norm(Norm::Backward).scheme(scheme).lazy().build()?;
    let mut values = narrow(&turned(spectrum));
    let (result, explanation) = explain(|| complex.fft(&narrow(&turned(reals)), &mut values));
    result.map(|()| check("fft", relative_error(&values, &turned(spectrum))))?;
    values = narrow(&turned(spectrum));
    complex.ifft_in_place(&mut values)?;
    check("ifft", relative_error(&values, &turned(reals)));

    let real = Plan::<T>::builder(len).batch(3).scheme(scheme).lazy().build()?;
    let (mut signal, mut half): (Vec<T>, _) =
        (lines(reals).iter().map(|z| T::narrow(z.re)).collect(), vec![Complex::from(T::zero()); 3 * bins]);
    real.fft(&signal, &mut half)?;
    check("rfft", relative_error(&half, &lines(&spectrum[..bins])));
    signal.fill(T::nan());
    real.ifft(&narrow(&lines(&spectrum[..bins])), &mut signal)?;
    check("irfft", relative_error(&signal, &lines(reals)));
    Ok(explanation.to_string())
}

#[test]
fn every_width_has_each_design_within_a_line() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut texts = [const { String::new() }; 4];
    for len in LENGTHS {
        let reals: Vec<Complex64> = (0..len).map(|_| f64::from(random.f32() - 0.5).into()).collect();
        let spectrum = dft(&reals, Direction::Forward);
        for (name, text) in WIDTHS.into_iter().chain(["simd"]).zip(&mut texts) {
            for variant in 0..if len < 5000 { 4 } else { 2 } {
                let scheme = name.parse::<Scheme>()?.with_threads(1)?.with_variant(variant);
                *text += &check_lines::<f32>(&scheme, &reals, &spectrum)?;
                *text += &check_lines::<f64>(&scheme, &reals, &spectrum)?;
            }
        }
    }
    for (text, design) in texts.iter().flat_map(|text| {
        ["in registers", "within each line", "Rader over", "Bluestein over"].map(|design| (text, design))
    }) {
        assert!(text.contains(design), "nothing ran as {design}");
    }
    Ok(())
}
