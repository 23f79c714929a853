//! Planes and volumes that the generator takes in one pass.

use omnifft::{Array, Complex16, Complex32, Norm, Plan, Scheme, Signal, TrigType, fft};
use omnifft_tests::{Outcome, ROOMY, Tests, add, assert_close, noise_array, widened};

use crate::streaming::{assert_as_on_cpu, on_cpu};

pub fn add(tests: &mut Tests) {
    tests.add_child("planes::oclgrind_finds_no_race", ROOMY, |_| check_planes([6, 8], 37));
    add!(tests, ["cuda/generated"]: planes_that_fill_a_work_group);
}

fn data<T: Signal>(shape: &[usize]) -> Array<T> {
    on_cpu(|| noise_array(shape, 1))
}

/// Every kind of transform on planes of about this shape, and with a prime side.
fn check_planes([rows, columns]: [usize; 2], prime: usize) -> Outcome {
    let (complex, real) = (data::<Complex32>(&[5, rows, columns]), data::<f32>(&[3, rows, columns / 8 * 7]));
    let padded = fft::options().shape([rows + 2, columns + 4]).norm(Norm::Ortho);
    let explanations = [
        assert_as_on_cpu(|| fft::ifft2(&complex)),
        assert_as_on_cpu(|| fft::fft2(&data::<Complex32>(&[prime, columns / 2]))),
        assert_as_on_cpu(|| fft::options().axes([0, 1]).fftn(&data::<Complex32>(&[rows / 2, 8, 19]))),
        assert_as_on_cpu(|| fft::options().axes([1, 2, 3]).rfftn(&data::<f64>(&[2, 3, 4, columns]))),
        assert_as_on_cpu(|| padded.rfft2(&real)),
        assert_as_on_cpu(|| padded.irfft2(&complex.slice(-1, ..columns / 2)?, columns + 4)),
        assert_as_on_cpu(|| fft::options().axes([1, 2]).dctn(&real, TrigType::II)),
        assert_as_on_cpu(|| fft::options().axes([1, 2]).dstn(&real, TrigType::III)),
    ];
    for text in explanations {
        assert_eq!(text.matches("generated: ").count(), 1, "{text}");
    }

    let expected = on_cpu(|| fft::fft2(&complex)?.to_vec());
    let mut in_place = Array::from_data(&complex)?;
    Plan::<Complex32>::builder([rows, columns]).batch(5).lazy().build()?.fft_in_place(&mut in_place)?;
    assert_close(&in_place, &expected, rows * columns);

    let halves = on_cpu(|| complex.cast::<Complex16>());
    let expected = widened(&on_cpu(|| fft::fft2(&halves.cast::<Complex32>()?)));
    let error = omnifft::conformance::relative_error(&fft::fft2(&halves)?.to_vec()?, &expected);
    assert!(error < f64::from(omnifft::f16::EPSILON));
    Ok(())
}

fn planes_that_fill_a_work_group(_: &Scheme) -> Outcome {
    check_planes([64, 64], 83)?;
    check_planes([128, 128], 61)
}
