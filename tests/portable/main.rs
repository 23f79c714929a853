//! Transforms, math and fused functions against plain loops, on any target. `node.mjs` runs it as WebAssembly.

use omnifft::backend::Direction;
use omnifft::prelude::*;
use omnifft::{Array, Complex, Complex64, Effort, Error, Expr, Real, Result, Scheme, View, explain, fft, fuse, signal};
use omnifft_conformance::reference::dft;
use omnifft_conformance::{error_bound, relative_error};

/// Prints a line, where WebAssembly has no standard output.
fn say(text: &str) {
    cfg_select! {
        target_arch = "wasm32" => {
            #[link(wasm_import_module = "host")]
            unsafe extern "C" {
                safe fn print(start: *const u8, len: usize);
            }
            print(text.as_ptr(), text.len());
        }
        _ => println!("{text}"),
    }
}

fn noise<T: Real>(len: usize) -> Vec<Complex<T>> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    Vec::from_iter((0..len).map(|_| Complex::new(T::narrow(random.f64() - 0.5), T::narrow(random.f64() - 0.5))))
}

fn widened<T: Real>(values: &[Complex<T>]) -> Vec<Complex64> {
    values.iter().map(|z| Complex64::new(z.re.widen(), z.im.widen())).collect()
}

fn transformed_rows(values: &[Complex64], len: usize) -> Vec<Complex64> {
    values.chunks(len).flat_map(|row| dft(row, Direction::Forward)).collect()
}

fn transposed(values: &[Complex64], len: usize) -> Vec<Complex64> {
    (0..len).flat_map(|column| values[column..].iter().step_by(len)).copied().collect()
}

/// `trips` is the number of transforms that the values have been through.
#[track_caller]
fn assert_close<T: Real>(actual: &Array<Complex<T>>, expected: &[Complex64], points: usize, trips: f64) -> Result<()> {
    let error = relative_error(&actual.to_vec()?, expected);
    assert!(error <= trips * error_bound::<T>(points), "{error:e} in {} at {:?}", T::DTYPE, actual.shape());
    Ok(())
}

fn transforms<T: Real>() -> Result<()> {
    let shapes = (1..=130).map(|len| [5, len]).chain([[1, 1000], [3, 1009], [2, 4096], [1, 44_100], [1, 1 << 18]]);
    for shape in shapes {
        let values = noise::<T>(shape[0] * shape[1]);
        let (rows, wide) = (View::new(&values).reshape(shape)?, widened(&values));
        let along_rows = transformed_rows(&wide, shape[1]);
        assert_close(&fft::fft(&rows)?, &along_rows, shape[1], 1.0)?;
        assert_close(&fft::ifft(&fft::fft(&rows)?)?, &wide, shape[1], 2.0)?;
        let along_both = transposed(&transformed_rows(&transposed(&along_rows, shape[1]), shape[0]), shape[0]);
        assert_close(&fft::fft2(&rows)?, &along_both, values.len(), 1.0)?;

        let reals = Vec::from_iter(values.iter().map(|z| z.re));
        let reals = View::new(&reals).reshape(shape)?;
        let as_complex = Vec::from_iter(wide.iter().map(|z| Complex64::from(z.re)));
        let whole = transformed_rows(&as_complex, shape[1]);
        let halves = Vec::from_iter(whole.chunks(shape[1]).flat_map(|row| &row[..=shape[1] / 2]).copied());
        assert_close(&fft::rfft(&reals)?, &halves, shape[1], 1.0)?;
        assert_close::<T>(&fft::irfft(&fft::rfft(&reals)?, shape[1])?.cast()?, &as_complex, shape[1], 2.0)?;
    }
    Ok(())
}

fn fused_functions() -> Result<()> {
    let search = fuse(|late: Expr<Complex64>, early: Expr<Complex64>| {
        (late.fft() * early.fft().conj()).ifft().norm_sqr().argmax(-1)
    });
    for len in [100, 1 << 17] {
        let (early, mut late) = (noise(len), noise(len));
        late.rotate_right(37);
        assert_eq!(search.apply((&late, &early))?.item()?, 37);
    }
    let angles = Vec::from_iter((0..1000).map(|at| at as f32 / 100.0));
    let wavelet = fuse(|u: Expr<f32>| (-u * u).exp() * (u * 3.0).sin()).apply(&angles)?.to_vec()?;
    assert!(angles.iter().zip(wavelet).all(|(u, found)| (found - (-u * u).exp() * (u * 3.0).sin()).abs() < 1e-6));
    let sums = signal::convolve(&[1.0f32; 5000], &[1.0; 300], signal::Mode::Valid)?.to_vec()?;
    assert!(sums.len() == 4701 && sums.iter().all(|sum| (sum - 300.0).abs() < 1e-3));
    Ok(())
}

/// What needs threads, a clock or much memory works without them, or is an error.
fn settings() -> Result<()> {
    omnifft::wisdom::set_file(None);
    let scheme = "cpu:4".parse::<Scheme>()?.with_effort(Effort::Measure);
    let ones = Array::full([64, 4096], Complex64::ONE)?;
    assert_eq!(scheme.run(|| fft::fft(&ones))?.get([63, 0])?.re, 4096.0);
    let too_long = fft::options().n(usize::MAX / 8).fft(&[1.0f64]);
    assert!(matches!(too_long, Err(Error::OutOfMemory { .. } | Error::InvalidArgument(_))), "{too_long:?}");
    Ok(())
}

fn main() {
    std::panic::set_hook(Box::new(|panic| say(&panic.to_string())));
    for text in ["cpu", "simd"] {
        let scheme: Scheme = text.parse().unwrap();
        scheme.run(|| transforms::<f32>().and_then(|()| transforms::<f64>()).and_then(|()| fused_functions())).unwrap();
        say(&format!("passed on {scheme}: {}", scheme.run(|| explain(|| fft::fft(&[1.0f32; 4096]))).1));
    }
    settings().unwrap();
    say("all passed");
}
