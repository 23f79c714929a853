//! Inputs that have broken other FFT libraries.

use std::sync::LazyLock;
use std::thread;

use omnifft::backend::Direction;
use omnifft::conformance::reference::dft;
use omnifft::{Array, Complex32, Complex64, Effort, Error, Plan, Scheme, View, fft};
use omnifft_tests::{Outcome, SMALL_OPENCL, Tests, add, assert_close, assert_invalid, c, noise, thinned};

pub fn add(tests: &mut Tests) {
    add!(tests, small:
        the_inverse_real_transform_keeps_its_input,
        imaginary_dc_changes_nothing,
        an_odd_length_survives,
        cropping_to_one_point,
        length_0_is_an_error,
        length_1_is_written,
        an_empty_batch_keeps_its_shape,
        repeated_axes_are_an_error,
        fortran_order,
        negative_and_zero_strides,
        a_size_beyond_memory_is_an_error,
        the_scale_factor_is_double,
        teardown_in_every_order,
    );
    add!(tests, all:
        reals_not_aligned_to_a_complex_element,
        the_chirp_index_does_not_overflow,
        input_with_a_mean,
        the_real_inverse_of_twice_a_large_prime,
        a_cached_plan_repeats_its_bits,
    );
    add!(tests, ["cpu", "cuda/generated", SMALL_OPENCL]: a_nan_stays_in_its_row);
    add!(tests, ["cuda/cufft", "cuda/generated"]: more_than_2_to_the_31_elements);
    add!(tests, ["fftw", "mkl"]: planners_do_not_race);
    tests.add("cases::fftw_and_mkl_in_one_process", &["fftw", "mkl"], fftw_and_mkl_in_one_process);
}

fn the_inverse_real_transform_keeps_its_input(_: &Scheme) -> Outcome {
    let spectrum = fft::rfftn(&View::new(&[0.0, 1.0, 2.0, 3.0]).reshape([2, 2])?)?;
    assert_close(&fft::irfftn(&spectrum, 2)?, &[0.0, 1.0, 2.0, 3.0], 4);
    assert_eq!(spectrum.to_vec()?, [c(6, 0), c(-2, 0), c(-4, 0), c(0, 0)]);
    Ok(())
}

fn imaginary_dc_changes_nothing(_: &Scheme) -> Outcome {
    assert_close(&fft::irfft(&[c(1, 100), c(0, 0), c(0, 0), c(0, 0)], 6)?, &[1.0 / 6.0; 6], 6);
    Ok(())
}

fn an_odd_length_survives(_: &Scheme) -> Outcome {
    assert_close(&fft::irfft(&fft::rfft(&[-9.0, 1.0, 3.0])?, 3)?, &[-9.0, 1.0, 3.0], 3);
    Ok(())
}

fn cropping_to_one_point(_: &Scheme) -> Outcome {
    assert_eq!(fft::hfft(&(0..10).map(|k| c(k, 0)).collect::<Vec<_>>(), 1)?.to_vec()?, [0.0]);
    Ok(())
}

fn length_0_is_an_error(_: &Scheme) -> Outcome {
    assert_invalid(fft::fft(&[0.0f32; 0]), "length 0");
    assert_invalid(fft::rfft(&[0.0f64; 0]), "length 0");
    assert_invalid(fft::irfft(&[c(1, 0)], 0), "length 0");
    assert_invalid(fft::options().n(0).ifft(&[c(1, 0)]), "length 0");
    Ok(())
}

fn length_1_is_written(_: &Scheme) -> Outcome {
    let mut spectrum = [c(f64::NAN, f64::NAN)];
    Plan::<Complex64>::new(1)?.fft(&[c(3, 4)], &mut spectrum)?;
    assert_eq!(spectrum, [c(3, 4)]);
    let column = [1.0, 2.0, 3.0, 5.0];
    assert_close(&fft::irfftn(&fft::rfftn(&View::new(&column).reshape([4, 1])?)?, 1)?, &column, 4);
    Ok(())
}

fn an_empty_batch_keeps_its_shape(_: &Scheme) -> Outcome {
    assert_eq!(fft::fft(&Array::<Complex32>::zeros([10, 0, 5])?)?.shape(), [10, 0, 5]);
    Ok(())
}

fn repeated_axes_are_an_error(_: &Scheme) -> Outcome {
    assert_invalid(fft::options().axes([0, -2]).fftn(&Array::<f32>::zeros([2, 2])?), "twice");
    Ok(())
}

fn fortran_order(_: &Scheme) -> Outcome {
    let matrix = View::new(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]).strided(0, [2, 3], [1, 2])?;
    let bin = c(-1.5, 0.75f64.sqrt());
    assert_close(&fft::fft(&matrix)?, &[c(6, 0), bin, bin.conj(), c(15, 0), bin, bin.conj()], 3);
    Ok(())
}

fn negative_and_zero_strides(_: &Scheme) -> Outcome {
    let ramp = Array::from_data(&[0, 1, 2, 3].map(|k| c(k, 0)))?;
    assert_close(&fft::fft(&ramp.view().step_by(0, -1)?)?, &[c(6, 0), c(2, -2), c(2, 0), c(2, 2)], 4);
    let columns = fft::options().axis(0).fft(&ramp.view().broadcast([3, 4])?)?;
    assert_close(&columns, &[[0.0, 3.0, 6.0, 9.0], [0.0; 4], [0.0; 4]].concat(), 3);
    Ok(())
}

fn reals_not_aligned_to_a_complex_element(_: &Scheme) -> Outcome {
    let ones = Array::from_data(&View::new(&[1.0]).broadcast([2, 35, 35, 35])?)?;
    let mut expected = vec![0.0; 35 * 35 * 18];
    expected[0] = 42875.0;
    assert_close(&fft::rfftn(&ones.view().slice(0, 1..)?.reshape([35, 35, 35])?)?, &expected, 42875);
    Ok(())
}

fn a_size_beyond_memory_is_an_error(_: &Scheme) -> Outcome {
    for shape in [[1, 1 << 44], [1 << 40, 16]] {
        let result = fft::fft(&View::new(&[c(1, 0)]).broadcast(shape)?);
        assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
    }
    assert_eq!(fft::fft(&[1.0, 1.0])?.to_vec()?, [c(2, 0), c(0, 0)]);
    Ok(())
}

/// It needs 17 GiB of GPU memory.
fn more_than_2_to_the_31_elements(scheme: &Scheme) -> Outcome {
    const ROWS: usize = (1 << 21) + 2;
    let (row, last) = (noise::<Complex32>(1024, 1), noise::<Complex32>(1024, 2));
    let mut data = Array::from_data(&Array::from_data(&row)?.view().broadcast([ROWS, 1024])?)?;
    data.view_mut().slice(0, ROWS - 1..)?.copy_from(&last)?;
    Plan::<Complex32>::builder(1024).batch(ROWS).lazy().build()?.ifft_in_place(&mut data)?;
    for (index, signal) in [(0, &row), (ROWS - 2, &row), (ROWS - 1, &last)] {
        let expected: Vec<_> =
            dft(&omnifft_tests::widened(signal), Direction::Inverse).iter().map(|z| z / 1024.0).collect();
        assert_close(&data.view().slice(0, index..=index)?, &expected, 1024);
    }
    drop(data);
    scheme.release_memory();
    Ok(())
}

fn the_chirp_index_does_not_overflow(_: &Scheme) -> Outcome {
    for n in thinned([100_003, 65537], 2) {
        let angle =
            |k: usize| -std::f64::consts::TAU * (if 2 * k > n { k as f64 - n as f64 } else { k as f64 }) / n as f64;
        let expected: Vec<Complex64> = (0..n).map(|k| Complex64::cis(angle(k))).collect();
        assert_close(&fft::options().n(n).fft(&[0.0f32, 1.0])?, &expected, n);
        assert_close(&fft::options().n(n).fft(&[0.0f64, 1.0])?, &expected, n);
    }
    Ok(())
}

fn input_with_a_mean(_: &Scheme) -> Outcome {
    static CASES: LazyLock<[(Vec<f64>, Vec<Complex64>); 7]> = LazyLock::new(|| {
        [86, 379, 667, 701, 4 * 1361, 65537, 786_433].map(|n| {
            let signal = noise::<f64>(n, 3);
            let spectrum = dft(&omnifft_tests::widened(&signal), Direction::Forward);
            (signal, spectrum)
        })
    });
    for (signal, spectrum) in thinned(&*CASES, 5) {
        assert_close(&fft::fft(signal)?, spectrum, signal.len());
        assert_close(&fft::rfft(signal)?, &spectrum[..=signal.len() / 2], signal.len());
    }
    Ok(())
}

fn the_real_inverse_of_twice_a_large_prime(_: &Scheme) -> Outcome {
    let signal: Vec<f32> = noise::<f32>(2 * 10007, 3).iter().map(|sample| sample - 0.5).collect();
    assert_close(&fft::irfft(&fft::rfft(&signal)?, signal.len())?, &signal, signal.len());
    Ok(())
}

fn the_scale_factor_is_double(_: &Scheme) -> Outcome {
    let spectrum = noise::<Complex64>(1000, 4);
    let expected: Vec<_> = dft(&spectrum, Direction::Inverse).iter().map(|z| z / 1000.0).collect();
    assert_close(&fft::ifft(&spectrum)?, &expected, 1000);
    Ok(())
}

fn a_cached_plan_repeats_its_bits(_: &Scheme) -> Outcome {
    let image = Array::from_data(&noise::<f32>(151 * 2229, 5))?.reshape([151, 2229])?;
    assert!(fft::rfft2(&image)?.to_vec()? == fft::rfft2(&image)?.to_vec()?);
    Ok(())
}

fn teardown_in_every_order(parent: &Scheme) -> Outcome {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let scheme = parent.stream()?;
        let plan = Plan::<Complex64>::builder(67).scheme(&scheme).build()?;
        let (signal, mut spectrum) =
            scheme.run(|| Ok::<_, Error>((Array::from_data(&[c(1, 0); 67])?, Array::zeros(67)?)))?;
        plan.fft(&signal, &mut spectrum)?;
        let mut owners: [Option<Box<dyn Send>>; 3] =
            [Some(Box::new(scheme)), Some(Box::new(plan)), Some(Box::new(signal))];
        order.into_iter().for_each(|index| owners[index] = None);
        assert_close(&spectrum.view().slice(0, ..1)?, &[67.0], 67);
    }
    Ok(())
}

fn a_nan_stays_in_its_row(_: &Scheme) -> Outcome {
    for (n, axis) in [(2, 1), (8, 1), (30, 1), (101, 1), (1024, 1), (30, 0)] {
        let rows = |values: &[f32]| {
            let view = View::new(values).reshape([4, n])?.permute([1 - axis as isize, axis as isize])?;
            let options = fft::options().axis(axis as isize);
            let others = |spectrum: Array<Complex32>| spectrum.view().slice(1 - axis as isize, 1..)?.to_vec();
            Ok::<_, Error>((others(options.rfft(&view)?)?, others(options.fft(&view)?)?))
        };
        let mut values = noise::<f32>(4 * n, 6);
        let clean = rows(&values)?;
        values[1] = f32::NAN;
        assert_eq!(rows(&values)?, clean, "length {n}");
    }
    Ok(())
}

fn planners_do_not_race(scheme: &Scheme) -> Outcome {
    let scheme = scheme.with_effort(Effort::Measure).with_time_limit(std::time::Duration::from_millis(1));
    thread::scope(|scope| {
        for first in 0..8 {
            // More plans than the cache holds, so that they are dropped as others are made.
            scope.spawn(scheme.bind(move || {
                for n in (2 + first..400).step_by(8) {
                    assert_close(&fft::options().n(n).fft(&[c(1, 0)]).unwrap(), &vec![1.0; n], n);
                }
            }));
        }
    });
    Ok(())
}

fn fftw_and_mkl_in_one_process() -> Outcome {
    let signal = noise::<Complex64>(1 << 17, 7);
    let expected = dft(&signal, Direction::Forward);
    for text in ["mkl:2", "fftw:2", "mkl:1", "fftw:1"] {
        assert_close(&text.parse::<Scheme>()?.run(|| fft::fft(&signal))?, &expected, signal.len());
    }
    Ok(())
}
