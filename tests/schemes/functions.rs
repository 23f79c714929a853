//! The NumPy-named functions: their defaults, options and helpers.

use ndarray::{Array2, ShapeBuilder, s};
use omnifft::{Array, Complex64, Norm, Plan, Scheme, View, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_invalid, c, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, small: default_axes_and_shapes, cropping_and_padding, the_four_norms, hermitian_transforms, shifts, ndarray_operands);
    add!(tests, once: bad_options, frequencies, fast_lengths);
}

fn default_axes_and_shapes(_: &Scheme) -> Outcome {
    let ones = View::new(&[1.0]).broadcast([2, 3, 4])?;
    for (spectrum, shape, dc) in [
        (fft::fft(&ones)?, [2, 3, 4], 4.0),
        (fft::fft2(&ones)?, [2, 3, 4], 12.0),
        (fft::fftn(&ones)?, [2, 3, 4], 24.0),
        (fft::ifft2(&ones)?, [2, 3, 4], 1.0),
        (fft::rfft(&ones)?, [2, 3, 3], 4.0),
        (fft::rfft2(&ones)?, [2, 3, 3], 12.0),
        (fft::options().axes([2, 1]).rfftn(&ones)?, [2, 2, 4], 12.0),
        (fft::options().shape([2, 8]).fftn(&ones)?, [2, 2, 8], 8.0),
        (fft::options().axes([]).fftn(&ones)?, [2, 3, 4], 1.0),
    ] {
        assert_eq!(spectrum.shape(), shape);
        assert_close(&spectrum.to_vec()?[..1], &[dc], 24);
    }
    Ok(())
}

fn cropping_and_padding(_: &Scheme) -> Outcome {
    assert_close(&fft::options().n(4).rfft(&[1.0, 2.0])?, &[c(3, 0), c(1, -2), c(-1, 0)], 4);
    assert_close(&fft::options().n(2).fft(&[1.0, 2.0, 9.0])?, &[3.0, -1.0], 2);
    assert_close(&fft::options().n(2).fft(&View::new(&[1.0]).broadcast([1 << 40])?)?, &[2.0, 0.0], 2);
    assert_close(&fft::irfft(&[c(4, 0)], 4)?, &[1.0; 4], 4);
    assert_eq!(fft::options().n(3).fft(&[0.0f64; 0])?.to_vec()?, [c(0, 0); 3]);
    Ok(())
}

fn the_four_norms(_: &Scheme) -> Outcome {
    for (norm, forward, inverse) in
        [("backward", 1.0, 0.25), ("ortho", 0.5, 0.5), ("forward", 0.25, 1.0), ("none", 1.0, 1.0)]
    {
        let options = fft::options().n(4).norm(norm.parse()?);
        assert_close(&options.fft(&[1.0])?, &[forward; 4], 4);
        assert_close(&options.ifft(&[1.0])?, &[inverse; 4], 4);
        assert_close(&options.hfft(&[c(1, 0)], 4)?, &[forward; 4], 4);
        assert_close(&options.ihfft(&[1.0])?, &[inverse; 3], 4);
    }
    Ok(())
}

fn hermitian_transforms(_: &Scheme) -> Outcome {
    let half = [c(1, 0), c(0, 1), c(2, 0)];
    assert_close(&fft::hfft(&half, 4)?, &[3.0, 1.0, 3.0, -3.0], 4);
    assert_close(&fft::ihfft(&[3.0, 1.0, 3.0, -3.0])?, &half, 4);
    let image = Array::from_data(&noise::<f64>(15, 1))?.reshape([3, 5])?;
    assert_close(&fft::hfftn(&fft::ihfftn(&image)?, 5)?, &image.to_vec()?, 15);
    Ok(())
}

fn shifts(_: &Scheme) -> Outcome {
    let matrix = View::new(&[0u64, 1, 2, 3, 4, 5]).reshape([2, 3])?;
    let shifted = fft::fftshift(&matrix)?;
    assert_eq!(shifted.to_vec()?, [5, 3, 4, 2, 0, 1]);
    assert_eq!(fft::ifftshift(&shifted)?.to_vec()?, matrix.to_vec()?);
    assert_eq!(fft::options().axis(-1).ifftshift(&matrix)?.to_vec()?, [1, 2, 0, 4, 5, 3]);
    let counting: Vec<u64> = (0..64).collect();
    assert!(fft::fftshift(&View::new(&counting).reshape([2; 6])?)?.to_vec()?.into_iter().eq((0..64).rev()));
    assert_eq!(fft::fftshift(&Array::<f32>::zeros([0, 3])?)?.shape(), [0, 3]);
    Ok(())
}

fn ndarray_operands(_: &Scheme) -> Outcome {
    let whole = Array2::from_shape_vec((6, 8).f(), noise::<Complex64>(48, 2))?;
    let part = whole.slice(s![..;-1, 1..;2]);
    let packed: Vec<Complex64> = part.iter().copied().collect();
    let expected = fft::fft2(&View::new(&packed).reshape([6, 4])?)?.to_vec()?;
    let spectrum = fft::fft2(&part)?.to_ndarray()?;
    assert_eq!(spectrum.shape(), [6, 4]);
    assert_close(&spectrum, &expected, 24);
    let mut target = Array2::zeros((4, 12));
    Plan::<Complex64>::new([6, 4])?.fft(&part, &mut target.slice_mut(s![.., ..;2]).reversed_axes())?;
    assert_close(&target.slice(s![.., ..;2]).t(), &expected, 24);
    assert!(target.slice(s![.., 1..;2]).iter().all(|&gap| gap == Complex64::ZERO));
    Ok(())
}

fn bad_options() -> Outcome {
    let matrix = View::new(&[1.0; 4]).reshape([2, 2])?;
    assert_invalid(fft::options().axes([0, 1]).fft(&matrix), "fftn");
    assert_invalid(fft::options().axis(2).fft(&matrix), "axis 2 is out of range");
    assert_invalid(fft::options().axes([0]).shape([2, 2]).fftn(&matrix), "one length for each");
    assert_invalid(fft::options().axes([]).rfftn(&matrix), "at least one axis");
    assert_invalid(fft::options().n(5).irfft(&[c(1, 0)], 4), "output length 4");
    assert_invalid(fft::options().n(4).fftshift(&[1.0]), "does not crop");
    assert_invalid(fft::fft2(&[1.0]), "out of range");
    assert_eq!(
        "orto".parse::<Norm>().unwrap_err().to_string(),
        "unknown norm `orto`; the known ones are backward, ortho, forward, none"
    );
    Ok(())
}

fn frequencies() -> Outcome {
    assert_eq!(fft::fftfreq(5, 0.1f32)?, [0.0, 2.0, 4.0, -4.0, -2.0]);
    assert_eq!(fft::rfftfreq(5, 0.1)?, [0.0, 2.0, 4.0]);
    assert_invalid(fft::fftfreq(0, 1.0), "at least 1");
    assert_invalid(fft::rfftfreq(4, 0.0), "spacing");
    Ok(())
}

fn fast_lengths() -> Outcome {
    let is_fast = |n: &usize| 210u128.pow(12).is_multiple_of(*n as u128);
    for n in 0..3000 {
        assert_eq!(Some(fft::next_fast_len(n)?), (n.max(1)..).find(is_fast));
    }
    assert_invalid(fft::next_fast_len(usize::MAX), "no fast length");
    Ok(())
}
