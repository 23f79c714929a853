//! Calls on host data against the CPU's results, for this binary and for `serial`.

use omnifft::prelude::*;
use omnifft::signal::Segments;
use omnifft::vectorize::sum_axis;
use omnifft::{Array, Complex16, Complex32, Expr, Norm, Plan, Scheme, Signal, TrigType, View, explain, fft, fuse};
use omnifft_tests::{Outcome, assert_close, assert_within, noise, thinned};

pub fn on_cpu<R>(work: impl FnOnce() -> omnifft::Result<R>) -> R {
    "cpu".parse::<Scheme>().unwrap().run(work).unwrap()
}

/// Asserts that `work` gives on the current scheme what it does on the CPU, and the same bits twice.
#[track_caller]
pub fn assert_as_on_cpu<T: Signal>(work: impl Fn() -> omnifft::Result<Array<T>>) -> String {
    let ((result, steps), expected) = (explain(&work), on_cpu(&work));
    let result = result.unwrap();
    assert_eq!(result.shape(), expected.shape());
    // The contract lets two transforms of 2¹⁴ points differ by this much. The longer ones here must keep to it too.
    assert_within(&result, &expected.to_vec().unwrap(), 16.0);
    assert!(result.to_vec() == work().unwrap().to_vec());
    steps.to_string()
}

/// Every kind of call, on `len` values of at least 4 bytes. `len` is a power of two, and one less than it is prime.
pub fn stream(len: usize) -> Outcome {
    let (complex, real) = (noise::<Complex32>(len, 1), noise::<f64>(len, 2));
    let (rows, volume) =
        (View::new(&complex).reshape([len / 256, 256])?, View::new(&real).reshape([2, len / 512, 16, 16])?);
    let calls: [&dyn Fn() -> String; _] = [
        &|| assert_as_on_cpu(|| fft::fft(&rows)),
        &|| assert_as_on_cpu(|| fft::ifft2(&rows.clone().transpose())),
        &|| assert_as_on_cpu(|| fft::options().shape([len / 200, 250]).irfft2(&rows, 250)),
        &|| assert_as_on_cpu(|| fft::options().axes([1, 2, 3]).rfftn(&volume)),
        &|| assert_as_on_cpu(|| fft::dstn(&volume, TrigType::III)),
        &|| assert_as_on_cpu(|| fft::ifft(&complex)),
        &|| assert_as_on_cpu(|| fft::fft(&complex[1..])),
        &|| assert_as_on_cpu(|| fft::rfft(&real)),
        &|| assert_as_on_cpu(|| fft::irfft(&complex[..len / 4], len)),
        &|| assert_as_on_cpu(|| fft::hfft(&complex[..100], len)),
        &|| assert_as_on_cpu(|| fft::fft(&real[..len / 4])),
        &|| assert_as_on_cpu(|| Segments::new(256).unpadded().stft(&real)),
        &|| assert_as_on_cpu(|| fft::options().norm(Norm::Ortho).dct(&real, TrigType::II)),
        &|| {
            assert_as_on_cpu(|| {
                fuse(|z: Expr<Complex32>, h: Expr<Complex32>| (z.fft() * h).ifft()).apply((&rows, &complex[..256]))
            })
        },
        &|| assert_as_on_cpu(|| fuse(|x: Expr<f64>| x.frames(256, 128).rfft().norm_sqr()).apply(&real)),
        &|| assert_as_on_cpu(|| &rows * &rows),
        &|| assert_as_on_cpu(|| sum_axis(&rows, -1)),
    ];
    for steps in thinned(calls, 7).map(|call| call()) {
        assert!(steps.contains("chunks of"), "{steps}");
    }
    assert!(fft::fft(&rows)?.as_slice().is_some());

    let mut data = complex.clone();
    Plan::<Complex32>::new(len)?.fft_in_place(&mut data)?;
    assert_close(&data, &on_cpu(|| fft::fft(&complex)?.to_vec()), len);
    let (half, ortho) = (rows.cast::<Complex16>()?, fft::options().norm(Norm::Ortho));
    let expected = omnifft_tests::widened(&on_cpu(|| ortho.fft2(&half.cast::<Complex32>()?)));
    assert!(omnifft::conformance::relative_error(&ortho.fft2(&half)?.to_vec()?, &expected) < 0.0005);
    Ok(())
}
