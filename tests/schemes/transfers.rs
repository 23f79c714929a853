//! Data on a device: when it moves, and how streams take turns with it.

use omnifft::vectorize::{Vectorized, ufunc};
use omnifft::{Array, Complex32, Error, Expr, Plan, Scheme, View, ViewMut, explain, fft};
use omnifft_tests::{Outcome, SMALL_OPENCL, Tests, add, assert_close, mirror, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, ["mirror", "cuda", SMALL_OPENCL]:
        data_stays_on_the_device,
        an_operand_elsewhere_is_copied_and_not_moved,
        a_strict_scheme_refuses_copies,
    );
    add!(tests, ["mirror", "cuda", "opencl"]: transfers_of_any_size_and_layout, arrays_pass_between_streams);
    add!(tests, ["mirror", "cuda", "opencl"]: large_host_data_goes_in_parts_or_in_chunks);
    add!(tests, ["mirror"]: streams_wait_only_where_they_conflict);
    add!(tests, ["cpu"]: slices_on_the_host_are_not_copied);
}

fn data_stays_on_the_device(scheme: &Scheme) -> Outcome {
    let samples = noise::<f32>(1000, 1);
    assert_close(&fft::irfft(&fft::ifftshift(&fft::fftshift(&fft::rfft(&samples)?)?)?, 1000)?, &samples, 1000);
    let stats = scheme.stats();
    assert_eq!((stats.uploads, stats.uploaded_bytes, stats.downloads, stats.downloaded_bytes), (1, 4000, 1, 4000));
    Ok(())
}

fn large_host_data_goes_in_parts_or_in_chunks(_: &Scheme) -> Outcome {
    const ROWS: usize = 8200;
    let ramp = Vec::from_iter(0..ROWS as u64 * 1025);
    let negated = Vec::from_iter(ramp.iter().map(|value| !value));
    let negate = ufunc(|x: Expr<u64>| !x);
    assert!(negate.apply(&Array::from_data(&ramp)?)?.to_vec()? == negated);

    let (input, mut output) = (View::new(&ramp).reshape([ROWS, 1025])?, vec![0; ramp.len()]);
    let (outcome, steps) = explain(|| negate.apply_into(&input, &mut ViewMut::new(&mut output).reshape([ROWS, 1025])?));
    outcome?;
    assert!(output == negated && steps.to_string().contains("chunks of"), "{steps}");
    Ok(())
}

fn an_operand_elsewhere_is_copied_and_not_moved(scheme: &Scheme) -> Outcome {
    let array = Array::from_data(&[1.0, 2.0])?;
    for (text, uploads) in [("cpu", 0), ("mirror:1", 1)] {
        let other: Scheme = text.parse()?;
        let copy = other.run(|| Array::from_data(&array))?;
        assert_eq!((other.stats().uploads, copy.to_vec()?), (uploads, vec![1.0, 2.0]));
    }
    let cpu: Scheme = "cpu".parse()?;
    assert_close(&cpu.run(|| fft::rfft(&array))?, &[3.0, -1.0], 2);
    assert_eq!((cpu.stats().downloads, array.scheme().to_string(), array.as_slice()), (1, scheme.to_string(), None));
    Ok(())
}

fn a_strict_scheme_refuses_copies(scheme: &Scheme) -> Outcome {
    scheme.with_strict(true).run(|| {
        assert!(matches!(fft::rfft(&[1.0, 2.0]), Err(Error::TransferRefused { .. })));
        let array = Array::from_data(&[1.0, 2.0])?;
        assert_close(&fft::rfft(&array)?, &[3.0, -1.0], 2);
        assert!(matches!(
            "cpu".parse::<Scheme>()?.with_strict(true).run(|| fft::rfft(&array)),
            Err(Error::TransferRefused { .. })
        ));
        Ok(())
    })
}

fn transfers_of_any_size_and_layout(_: &Scheme) -> Outcome {
    // Around the size of the pieces in which CUDA transfers travel.
    for len in [0, 1, (1 << 18) - 1, 1 << 18, (1 << 18) + 1, 5 << 18, 1_500_001] {
        let values: Vec<u64> = (0..len).collect();
        let array = Array::from_data(&values)?;
        assert!(array.to_vec()? == values);
        let sparse = View::new(&values).step_by(0, -3)?;
        assert!(Array::from_data(&sparse)?.to_vec()? == sparse.to_vec()?);
        let mut target = vec![0; 2 * sparse.len()];
        ViewMut::new(&mut target).step_by(0, 2)?.copy_from(&array.view().step_by(0, -3)?)?;
        assert!(target == sparse.to_vec()?.into_iter().flat_map(|value| [value, 0]).collect::<Vec<_>>());
    }
    Ok(())
}

/// Long work on alternating streams, each step of which needs the last one's result.
fn arrays_pass_between_streams(scheme: &Scheme) -> Outcome {
    const LEN: usize = 1 << 22;
    let (streams, increment) = ([scheme.stream()?, scheme.stream()?], ufunc(|x: Expr<f32>| x + 1.0));
    let mut array = Array::<f32>::zeros(LEN)?;
    for step in 0..40 {
        array = streams[step % 2].run(|| increment.apply(&array))?;
    }
    drop(streams);
    assert!(array.to_vec()? == vec![40.0; LEN]);
    Ok(())
}

fn streams_wait_only_where_they_conflict(scheme: &Scheme) -> Outcome {
    let (home, other) = (scheme.stream()?, scheme.stream()?);
    let [at_home, at_other] = [&home, &other].map(|scheme| mirror::identity(scheme.queue()));
    let waits = || -> Vec<_> {
        mirror::WAITS.lock().unwrap().extract_if(.., |wait| [at_home, at_other].contains(&wait[0])).collect()
    };
    waits();
    let mut array = home.run(|| Array::<f32>::zeros(8))?;
    (0..2).try_for_each(|_| other.run(|| fft::rfft(&array)).and(home.run(|| fft::rfft(&array))).map(drop))?;
    assert_eq!(waits(), [[at_other, at_home]], "readers wait for the writer once, and not for each other");
    array.view_mut().copy_from(&[1.0; 8])?;
    assert_eq!(waits(), [[at_home, at_other]], "a writer waits for the readers");
    other.run(|| fft::rfft(&array))?;
    drop(array);
    assert_eq!(waits(), [[at_other, at_home], [at_home, at_other]], "memory is reused only after its readers");
    Ok(())
}

fn slices_on_the_host_are_not_copied(scheme: &Scheme) -> Outcome {
    let mut bins = [Complex32::ZERO; 2];
    Plan::<f32>::builder(2).scheme(&scheme.with_strict(true)).build()?.fft(&[1.0, 2.0], &mut bins)?;
    assert_close(&bins, &[3.0, -1.0], 2);
    assert_eq!(scheme.stats().uploads + scheme.stats().downloads, 0);
    Ok(())
}
