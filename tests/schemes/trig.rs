//! Cosine, sine, Hermitian and Hankel transforms against FFTW's and SciPy's values.

use omnifft::prelude::*;
use omnifft::{Array, Complex64, Expr, Hankel, Norm, Plan, Real, Scheme, Signal, TrigType, View, explain, fft, fuse};
use omnifft_tests::{
    Outcome, SMALL_SCHEMES, Tests, add, assert_as_scipy, assert_close, assert_invalid, data_folder, noise, sample,
    thinned,
};

pub fn add(tests: &mut Tests) {
    add!(tests, small: orthonormal_ends, as_scipy, hankel_transforms, bad_calls);
    add!(tests, ["simd", "cuda/generated", "opencl"]: the_reordering_is_a_hook);
    add!(tests, ["cpu"]: threads_share_long_lines_and_batches);
    add!(tests, once: previous_fast_lengths);
    tests.add_on(&SMALL_SCHEMES, "trig::fftw_vectors", &["data"], |_| {
        fftw_vectors::<f32>("fftw_single_ref.npz")?;
        fftw_vectors::<f64>("fftw_double_ref.npz")
    });
}

const NAMES: [&str; 4] = ["dct", "idct", "dst", "idst"];

fn by_name<T: Signal>(
    name: &str,
    options: &fft::Options,
    data: &Array<T>,
    kind: TrigType,
) -> omnifft::Result<Array<T>> {
    match name {
        "dct" => options.dctn(data, kind),
        "idct" => options.idctn(data, kind),
        "dst" => options.dstn(data, kind),
        _ => options.idstn(data, kind),
    }
}

fn fftw_vectors<T: Real + npyz::Deserialize>(file: &str) -> Outcome {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(data_folder().join("dct").join(file))?)?;
    let mut keys: Vec<String> = archive.file_names().map(|key| key.map(String::from)).collect::<Result<_, _>>()?;
    keys.retain(|key| key.starts_with('d'));
    keys.sort();
    assert_eq!(keys.len(), 112);
    for key in thinned(keys, 9) {
        let [name, number, len] = key.trim_end_matches(".npy").split('_').collect::<Vec<_>>()[..] else {
            panic!("{key}")
        };
        let (kind, len) = (TrigType::new(number.parse()?)?, len.parse::<usize>()?);
        let expected: Vec<T> = npyz::NpyFile::new(archive.by_name(&key)?)?.into_vec()?;
        let ramp = Array::from_data(&Vec::from_iter((0..len).map(|index| T::narrow(index as f64))))?;
        assert_close(&by_name(name, &fft::options(), &ramp, kind)?, &expected, 2 * len);
        let back = by_name(&format!("i{name}"), &fft::options(), &Array::from_data(&expected)?, kind)?;
        assert_close(&back, &ramp.to_vec()?, 2 * len);
    }
    Ok(())
}

fn orthonormal_ends(_: &Scheme) -> Outcome {
    let ortho = fft::options().norm(Norm::Ortho);
    assert_close(&ortho.dst(&[1.0f32, 2.0, 3.0, 4.0], TrigType::II)?, &[4.61939766, -2.0, 1.91341716, -1.0], 8);
    assert_close(&ortho.dct(&[1.0f32; 4], TrigType::I)?, &[1.97119712, 0.0, 0.33820396, 0.0], 6);
    assert_close(&ortho.dct(&[1.0; 2], TrigType::II.orthogonalize(false))?, &[2.0, 0.0], 4);
    Ok(())
}

fn as_scipy(_: &Scheme) -> Outcome {
    let (complex, real) = (sample::<Complex64>(&[3, 4]), sample::<f64>(&[3, 4]));
    for (name, number) in thinned(NAMES.into_iter().flat_map(|name| (1..=4).map(move |number| (name, number))), 3) {
        let kind = TrigType::new(number)?;
        let resized = by_name(name, &fft::options().shape([4, 3]).norm(Norm::Ortho), &complex, kind)?;
        assert_as_scipy(&format!("{name} {number} ortho"), &resized);
        let columns = by_name(name, &fft::options().axis(0).norm(Norm::Forward), &real, kind.orthogonalize(true))?;
        assert_as_scipy(&format!("{name} {number} forward"), &columns);
    }
    assert_as_scipy("hfft2", &fft::options().norm(Norm::Ortho).hfft2(&complex, 7)?);
    assert_as_scipy("hfft2", &fuse(|z: Expr<Complex64>| z.hfftn(.., 7, Norm::Ortho)).apply(&complex)?);
    assert_as_scipy("ihfft2", &fft::ihfft2(&real)?);
    assert_as_scipy("ihfft2", &fuse(|x: Expr<f64>| x.ihfftn(.., Norm::Backward)).apply(&real)?);
    Ok(())
}

fn hankel_transforms(scheme: &Scheme) -> Outcome {
    let parameters = [
        [0.4, 0.0, 0.0, 0.0],
        [0.05, 2.5, 0.4, 0.3],
        [-0.2, -0.7, -1.0, -0.8],
        [0.3, 0.5, 0.1, -1.5],
        [0.3, 0.5, 0.1, 1.5],
        [0.3, -4.0, 0.0, 1.0],
        [0.2, -60.3, 0.0, 0.5],
    ];
    for (number, [dln, mu, offset, bias]) in parameters.into_iter().enumerate() {
        let hankel = Hankel::new(dln, mu).offset(offset).bias(bias);
        // Only where one gamma function has a pole, and the other has none.
        assert_eq!((hankel.is_singular(), hankel.inverse_is_singular()), (number == 3, number == 4));
        assert_as_scipy(&format!("fhtoffset {number}"), &[fft::fhtoffset(hankel)?]);
        for len in [1, 8, 9] {
            assert_as_scipy(&format!("fht {number} {len}"), &fft::fht(&sample::<f64>(&[2, len]), hankel)?);
            assert_as_scipy(&format!("ifht {number} {len}"), &fft::ifht(&sample::<f64>(&[2, len]), hankel)?);
        }
    }
    assert_as_scipy("fht 0 8", &fft::fht(&sample::<f32>(&[2, 8]), Hankel::new(0.4, 0.0))?);
    let columns =
        fft::options().axis(0).scheme(scheme).ifht(&sample::<f64>(&[2, 9]).transpose(), Hankel::new(0.4, 0.0))?;
    assert_as_scipy("ifht 0 9", &columns.transpose());
    let (hankel, samples) = (Hankel::new(0.01, 1.0).bias(0.1), noise::<f64>(3 * 1001, 1));
    let round_trip = fuse(move |x: Expr<f64>| x.fht(hankel).ifht(hankel));
    omnifft_tests::assert_close_after(
        &scheme.run(|| round_trip.apply(View::new(&samples).reshape([3, 1001])?))?,
        &samples,
        &[1001; 4],
    );
    Ok(())
}

fn bad_calls(_: &Scheme) -> Outcome {
    assert_invalid(TrigType::new(5), "type 1, 2, 3 or 4, got 5");
    assert_invalid(fft::dct(&[1.0], TrigType::I), "a DCT of type I needs a length of at least 2");
    assert_invalid(fuse(|x: Expr<f64>| x.idct(TrigType::I)).apply(&[1.0]), "a DCT of type I needs");
    assert_invalid(fft::dst(&[0.0f32; 0], TrigType::I), "at least 1");
    assert_invalid(fft::options().axes([0, -1]).dctn(&[Complex64::ONE], TrigType::II), "twice");
    assert_invalid(fft::options().axis(1).dct(&[Complex64::ONE; 2], TrigType::II), "out of range");
    assert_invalid(
        Plan::<f32>::builder(8).lazy().build_dst(TrigType::IV)?.forward(&[0.0; 8], &mut [0.0; 5]),
        "dst-IV of length 8 needs an output of 8 values, got 5",
    );
    assert_invalid(fft::fht(&[1.0; 4], Hankel::new(0.0, 1.0)), "spacing other than 0");
    assert_invalid(fft::fhtoffset(Hankel::new(0.1, f64::NAN)), "finite");
    assert_invalid(fft::fhtoffset(Hankel::new(1e-320, 0.0)), "overflows");
    assert_invalid(fft::options().n(8).fht(&[1.0; 4], Hankel::new(0.1, 1.0)), "takes no `n`");
    assert_invalid(fft::ifht(&[0.0; 0], Hankel::new(0.1, 1.0)), "at least 1");
    assert_eq!(fft::dct(&View::new(&[0.0; 0]).reshape([0, 5])?, TrigType::III)?.shape(), [0, 5]);
    Ok(())
}

/// A transform is one pass, with a user's math around it too.
fn the_reordering_is_a_hook(_: &Scheme) -> Outcome {
    let (rows, window) = (Array::from_data(&noise::<f32>(40 * 96, 1))?.reshape([40, 96])?, noise::<f32>(96, 2));
    for (number, sine) in thinned([(1, true), (2, false), (3, true), (4, false)], 4) {
        let (kind, ortho) = (TrigType::new(number)?, fft::options().norm(Norm::Ortho).n(128));
        let windowed = (&rows * View::new(&window))?;
        let (plain, steps) = explain(|| if sine { ortho.idst(&windowed, kind) } else { ortho.dct(&windowed, kind) });
        assert_eq!(steps.passes(), 1, "{steps}");
        let pipeline = fuse(move |x: Expr<f32>, window: Expr<f32>| {
            let padded = (x * window).pad_to(128);
            let sizes =
                if sine { padded.idstn(-1, kind, Norm::Ortho) } else { padded.dctn(-1, kind, Norm::Ortho) }.abs();
            (sizes.slice(-1, 1..), sizes.sum(-1))
        });
        assert_eq!(pipeline.explain((&rows, &window))?.passes(), 1);
        let ((sizes, sums), expected) = (pipeline.apply((&rows, &window))?, omnifft::math::abs(&plain?)?);
        omnifft_tests::assert_close_after(&sizes, &expected.slice(-1, 1..)?.to_vec()?, &[2 * 128; 2]);
        omnifft_tests::assert_close_after(
            &sums,
            &omnifft::vectorize::sum_axis(&expected, -1)?.to_vec()?,
            &[2 * 128; 2],
        );
    }
    let both_axes =
        fuse(|x: Expr<f32>| (x.dctn(.., TrigType::II, Norm::Backward) * 2.0).idctn(.., TrigType::II, Norm::Backward));
    omnifft_tests::assert_close_after(&both_axes.apply(&rows)?, &(&rows * 2.0)?.to_vec()?, &[(2 * 40) * (2 * 96); 2]);
    Ok(())
}

fn threads_share_long_lines_and_batches(scheme: &Scheme) -> Outcome {
    for (shape, axis) in [([1, 1 << 18], 1), ([1001, 200], 1), ([200, 1001], 0), ([30001, 7], 1), ([12, 20003], 0)] {
        let signal = Array::from_data(&noise::<f64>(shape[0] * shape[1], 1))?.reshape(shape)?;
        let on = |scheme: Scheme| fft::options().axis(axis).scheme(&scheme).dct(&signal, TrigType::III);
        // The longest line is held to the bound of a shorter one.
        omnifft_tests::assert_close_after(
            &on(scheme.with_threads(3)?)?,
            &on("rustfft:1".parse()?)?.to_vec()?,
            &[(2 * shape[axis as usize]).min(1 << 15); 2],
        );
    }
    Ok(())
}

fn previous_fast_lengths() -> Outcome {
    let mut previous = 1;
    for n in 1..3000 {
        previous = if fft::next_fast_len(n)? == n { n } else { previous };
        assert_eq!(fft::prev_fast_len(n)?, previous);
    }
    let greatest = fft::prev_fast_len(usize::MAX)?;
    assert!(fft::next_fast_len(greatest)? == greatest && fft::next_fast_len(greatest + 1).is_err());
    assert_invalid(fft::prev_fast_len(0), "length of 0");
    Ok(())
}
