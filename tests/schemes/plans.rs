//! Reusable plans, and the views that they take.

use std::sync::Arc;

use omnifft::prelude::*;
use omnifft::{
    Array, AsView, AsViewMut, Complex32, Complex64, Effort, Plan, Scheme, Strides, View, ViewMut, explain, fft,
};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_invalid, c, noise, thinned};

pub fn add(tests: &mut Tests) {
    add!(tests, small: the_traits_are_object_safe, a_real_transform_in_place, overlapping_frames, a_clone_outlives_its_plan);
    add!(tests, all: alignment_changes_no_bit, a_long_batch_over_a_middle_axis);
    add!(tests, ["cpu"]: shapes_and_axes_in_every_form, a_small_batch_rounds_like_its_copy);
    add!(tests, ["fftw"]: measuring_leaves_the_data_alone);
    add!(tests, ["cpu"]: errors_say_what_was_wrong, views_stay_inside_their_memory, scaling_and_padding_are_one_step);
    add!(tests, ["radix2"]: explain_names_the_steps_and_the_reason);
}

fn the_traits_are_object_safe(_: &Scheme) -> Outcome {
    let plan = Plan::<f32>::builder(4).batch(2).build()?;
    let (forward, inverse): (&dyn Fft<f32>, &dyn Ifft<f32>) = (&plan, &plan);
    let (frames, mut bins, mut back) = (noise::<f32>(8, 1), [Complex32::ZERO; 6], [0.0; 8]);
    std::thread::scope(|scope| scope.spawn(|| forward.fft_view(frames.as_view(), bins.as_view_mut())).join())
        .unwrap()?;
    inverse.ifft_view(bins.as_view(), back.as_view_mut())?;
    assert_close(&back, &frames, 4);
    assert_eq!((forward.signal_shape(), inverse.spectrum_shape()), (&[2, 4][..], &[2, 3][..]));

    let (forward, inverse): (Arc<dyn Fft<f32>>, Box<dyn Ifft<f32>>) = (Arc::new(plan.clone()), Box::new(plan));
    let (mut again, mut back) = (vec![Complex32::ZERO; forward.spectrum_len()], vec![0.0; inverse.signal_len()]);
    forward.fft(&frames, &mut again)?;
    inverse.ifft(&again, &mut back)?;
    assert_eq!(again, bins);
    assert_close(&back, &frames, 4);
    Ok(())
}

/// SciPy's `test_fft_with_order` asks this of the first shape. The second has as few lines for AVX2's registers.
fn a_small_batch_rounds_like_its_copy(_: &Scheme) -> Outcome {
    for shape @ [a, b, c] in [[8, 7, 13], [4, 3, 13]] {
        let values = noise::<Complex32>(a * b * c, 1);
        let reversed = View::new(&values).reshape(shape)?.step_by(0, -1)?;
        for view in [reversed, View::new(&values).reshape([c, b, a])?.transpose()] {
            let transform = fft::options().axes(-1);
            assert_eq!(transform.fft(&view)?.to_vec()?, transform.fft(&Array::from_data(&view)?)?.to_vec()?);
        }
    }
    Ok(())
}

fn a_clone_outlives_its_plan(_: &Scheme) -> Outcome {
    let plan = Plan::<f64>::builder(2).batch(2).signal_strides(Strides::new(2, 1)).build()?;
    let copy = plan.clone();
    drop(plan);
    let mut bins = vec![c(0, 0); copy.spectrum_len()];
    copy.fft(&[1.0, 2.0, 4.0, 8.0], &mut bins)?;
    assert_close(&bins, &[5.0, -3.0, 10.0, -6.0], 2);
    assert_eq!(Plan::<f32>::builder(4).signal_strides(Strides::new(3, 0)).build()?.signal_len(), 10);
    Ok(())
}

#[allow(clippy::needless_borrows_for_generic_args)]
fn shapes_and_axes_in_every_form(_: &Scheme) -> Outcome {
    let (shape, axes) = (vec![2, 3, 4], vec![-2, -1]);
    let cube = Array::from_data(&noise::<f64>(24, 1))?.reshape(&shape)?;
    assert_eq!(cube.view().reshape(24)?.reshape(&[4, 6])?.shape(), [4, 6]);
    assert_eq!(cube.view().permute([-1, 0, 1])?.shape(), [4, 2, 3]);
    assert_invalid(cube.view().permute([0, 1, -2]), "twice");
    let (options, expected) = (fft::options, fft::fft2(&cube)?.to_vec()?);
    for options in
        [options().axes(1..3), options().axes(&axes), options().axes(&axes[..]), options().shape(&shape[1..])]
    {
        assert_eq!(options.fftn(&cube)?.to_vec()?, expected);
    }
    assert_eq!(options().axes(..).fftn(&cube)?.to_vec()?, fft::fftn(&cube)?.to_vec()?);
    assert_invalid(options().axes(..).fft(&cube), "fftn");
    assert_invalid(options().axes(0..isize::MAX).fftn(&cube), "out of range");
    assert_eq!(Plan::<f64>::builder(&shape).axes(0).build()?.spectrum_shape(), [2, 3, 4]);
    assert_eq!(Plan::<f64>::builder(&shape).axes(0).axes(..).build()?.spectrum_shape(), [2, 3, 3]);
    Ok(())
}

fn a_real_transform_in_place(_: &Scheme) -> Outcome {
    let (plan, image) = (Plan::<f64>::new([3, 5])?, Array::from_data(&noise::<f64>(15, 2))?.reshape([3, 5])?);
    let mut data = Array::<Complex64>::zeros([3, 3])?;
    data.view_mut().reals()?.slice(1, ..5)?.copy_from(&image)?;
    plan.fft_in_place(&mut data)?;
    assert_close(&data, &fft::rfft2(&image)?.to_vec()?, 15);
    plan.ifft_in_place(&mut data)?;
    assert_close(&data.view().reals()?.slice(1, ..5)?, &image.to_vec()?, 15);
    Ok(())
}

fn overlapping_frames(_: &Scheme) -> Outcome {
    let plan = Plan::<f64>::builder(2).batch(3).signal_strides(Strides::new(1, 1)).build()?;
    let (mut samples, mut bins) = ([1.0, 2.0, 4.0, 8.0], [c(0, 0); 6]);
    plan.fft(&samples, &mut bins)?;
    assert_close(&bins, &[3.0, -1.0, 6.0, -2.0, 12.0, -4.0], 2);
    assert_invalid(plan.ifft(&bins, &mut samples), "overlaps itself");
    Ok(())
}

/// Two batch dimensions, of which a backend that takes one gets the shorter as repeated calls.
fn a_long_batch_over_a_middle_axis(_: &Scheme) -> Outcome {
    let data = Array::from_data(&noise::<Complex32>(3 << 18, 3))?.reshape([3, 64, 4096])?;
    let spectrum = fft::options().axis(1).fft(&data)?;
    let expected = "cpu"
        .parse::<Scheme>()?
        .run(|| fft::options().axis(1).fft(&View::new(&omnifft_tests::widened(&data)).reshape(data.shape())?))?;
    assert_close(&spectrum, &expected.to_vec()?, 64);
    Ok(())
}

fn alignment_changes_no_bit(_: &Scheme) -> Outcome {
    for shape in thinned([&[64, 64][..], &[4096], &[1 << 16]], 3) {
        let plan = Plan::<f32>::builder(shape).lazy().build()?;
        let samples = Array::from_data(&noise::<f32>(shape.iter().product::<usize>() + 1, 5))?;
        let bins = plan.spectrum_shape().iter().product::<usize>();
        let (mut aligned, mut shifted) = (Array::zeros(bins)?, Array::zeros(bins + 1)?);
        plan.fft(&Array::from_data(&samples.view().slice(0, 1..)?)?, &mut aligned)?;
        plan.fft(&samples.view().slice(0, 1..)?, &mut shifted.view_mut().slice(0, 1..)?)?;
        assert!(aligned.to_vec()? == shifted.to_vec()?[1..], "{shape:?}");
    }
    Ok(())
}

fn measuring_leaves_the_data_alone(scheme: &Scheme) -> Outcome {
    let plan = Plan::<Complex64>::builder(96).scheme(&scheme.with_effort(Effort::Measure)).lazy().build()?;
    let mut data = noise::<Complex64>(96, 4);
    let expected = fft::fft(&data)?.to_vec()?;
    plan.fft_in_place(&mut data)?;
    assert_close(&data, &expected, 96);
    Ok(())
}

fn errors_say_what_was_wrong(_: &Scheme) -> Outcome {
    assert_invalid(
        Plan::<f64>::new(8)?.fft(&[0.0; 8], &mut [c(0, 0); 4]),
        "rfft of length 8 needs an output of 5 values, got 4",
    );
    let (plan, mut data) = (Plan::<Complex64>::new([2, 3])?, [c(0, 0); 6]);
    assert_invalid(Plan::<Complex64>::new(2)?.fft_in_place(&mut data), ".batch(3)");
    assert_invalid(Plan::<Complex64>::new(3)?.fft_in_place(&mut ViewMut::new(&mut data).reshape([2, 3])?), ".batch(2)");
    assert_invalid(plan.fft_in_place(&mut ViewMut::new(&mut data).reshape([3, 2])?), "shape [2, 3], got [3, 2]");
    let gapped = Plan::<Complex64>::builder(3).signal_strides(Strides::new(2, 0)).build()?;
    assert_invalid(gapped.fft(&[c(0, 0); 4], &mut data[..3]), "at least 5 contiguous values");
    assert_invalid(gapped.fft_in_place(&mut data[..3]), "to match the spectrum's");
    assert_invalid(
        Plan::<f32>::builder([2, 4]).signal_strides(Strides::new(1, 0).embed([2, 3])).build(),
        "cannot be embedded",
    );
    assert_invalid(Plan::<f32>::builder(4).signal_strides(Strides::new(usize::MAX, 0)).build(), "too large");
    assert_invalid(Plan::<f32>::builder(4).batch(usize::MAX).build(), "too large");
    assert_invalid(Plan::<f64>::builder([4, 2]).axes([0]).build()?.fft_in_place(&mut data), "must halve the last axis");
    Ok(())
}

fn views_stay_inside_their_memory(_: &Scheme) -> Outcome {
    let mut data = [0.0; 6];
    let view = || View::new(&data);
    assert_invalid(view().strided(0, [4], [2]), "reaches outside");
    assert_invalid(view().strided(2, [4], [-1]), "reaches outside");
    assert_invalid(view().strided(usize::MAX, [1], [1]), "reaches outside");
    assert_invalid(view().step_by(0, 2)?.strided(0, [3], [1]), "contiguous");
    assert_invalid(view().slice(0, 2..7), "does not fit");
    assert_invalid(view().reshape([4]), "sizes differ");
    assert_invalid(view().reshape([2, 3])?.permute([1, 0])?.reshape([6]), "cannot be reshaped");
    assert_invalid(view().reshape([2, 3])?.permute([1]), "not a permutation");
    assert_invalid(view().broadcast([2, 3]), "cannot be broadcast");
    assert_invalid(view().step_by(0, 0), "cannot be 0");
    assert_eq!(View::<f32>::new(&[]).strided(0, [0, 2], [1, -1])?.slice(1, 1..)?.as_slice(), Some(&[][..]));
    assert_eq!(view().step_by(0, isize::MIN)?.len(), 1);
    assert_invalid(ViewMut::new(&mut data).strided(0, [2, 3], [2, 1]), "overlaps itself");
    Ok(())
}

fn scaling_and_padding_are_one_step(_: &Scheme) -> Outcome {
    // Which of these `cpu` takes depends on the instruction set.
    for backend in ["rustfft", "simd"] {
        let (_, explanation) = backend.parse::<Scheme>()?.run(|| explain(|| fft::options().n(64).ifft(&[c(1, 0); 8])));
        assert_eq!((explanation.steps().len(), explanation.backends()), (1, &[backend][..]), "{explanation}");
    }
    let (_, explanation) = explain(|| fft::options().shape([8, 8]).ifft2(&View::new(&[c(1, 0); 6]).reshape([2, 3])?));
    assert_eq!(explanation.steps().len(), 2, "{explanation}");
    let (_, explanation) = "cpu/radix2,rustfft".parse::<Scheme>()?.run(|| explain(|| fft::ifft(&vec![c(1, 0); 8])));
    assert_eq!(explanation.backends(), ["radix2"], "scaling does not override a preference");
    Ok(())
}

fn explain_names_the_steps_and_the_reason(_: &Scheme) -> Outcome {
    let text = Plan::<Complex32>::new(5)?.explain()?.to_string();
    assert!(
        text.contains("radix2: f32 fft of [16]") && text.contains("because radix2 declined: it takes packed"),
        "{text}"
    );
    Ok(())
}
