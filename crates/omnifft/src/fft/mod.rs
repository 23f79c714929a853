//! Transforms under NumPy's names, with NumPy's values.
//!
//! Each takes a slice, `Vec`, view or [`Array`], leaves it unchanged, and returns a new `Array` on
//! the scheme that it ran on. Plans come from the [cache](crate::cache).
//!
//! ```
//! use omnifft::{Complex64, Norm, View, fft};
//!
//! let spectrum = fft::rfft(&[1.0, 2.0, 3.0])?;
//! assert_eq!(spectrum.to_vec()?[0], Complex64::new(6.0, 0.0));
//! assert_eq!(fft::irfft(&spectrum, 3)?.shape(), [3]);
//!
//! let image = View::new(&[1.0f32; 12]).reshape([3, 4])?;
//! let padded = fft::options().shape([8, 8]).norm(Norm::Ortho).fft2(&image)?;
//! assert_eq!(padded.shape(), [8, 8]);
//! # Ok::<(), omnifft::Error>(())
//! ```

mod helpers;
mod options;

use num_complex::Complex;

pub use self::helpers::{fftfreq, fftshift, ifftshift, next_fast_len, rfftfreq};
use self::options::Axes;
pub use self::options::{Options, options};
use crate::{Array, AsView, Real, Result, Signal};

/// Declares each transform as a method of [`Options`], and as a function with the default options.
macro_rules! transforms {
    ($(<T: $bound:ident>($input:ty $(, $len:ident)?) -> $output:ty {
        $($(#[$doc:meta])* $name:ident = $method:ident($axes:ident);)*
    })*) => {$(
        transforms!(@each $bound, $input, $output, ($($len)?), $($(#[$doc])* $name $method $axes)*);
    )*};
    (@each $bound:ident, $input:ty, $output:ty, $len:tt, $($(#[$doc:meta])* $name:ident $method:ident $axes:ident)*) => {$(
        transforms!(@one $bound, $input, $output, $len, $(#[$doc])* $name $method $axes);
    )*};
    (@one $bound:ident, $input:ty, $output:ty, ($($len:ident)?), $(#[$doc:meta])* $name:ident $method:ident $axes:ident) => {
        $(#[$doc])*
        pub fn $name<T: $bound>(data: &(impl AsView<Element = $input> + ?Sized) $(, $len: usize)?) -> Result<Array<$output>> {
            options().$name(data $(, $len)?)
        }

        impl Options {
            #[doc = concat!("[`", stringify!($name), "()`] with these options.")]
            pub fn $name<T: $bound>(&self, data: &(impl AsView<Element = $input> + ?Sized) $(, $len: usize)?) -> Result<Array<$output>> {
                self.$method(data.as_view(), Axes::$axes $(, $len)?)
            }
        }
    };
}

transforms! {
    <T: Signal>(T) -> T::Spectrum {
        /// The discrete Fourier transform along the last axis. Real data gives the full spectrum.
        fft = forward(One);
        /// [`fft()`] over the last two axes.
        fft2 = forward(Two);
        /// [`fft()`] over every axis.
        fftn = forward(All);
        /// The inverse of [`fft()`], along the last axis.
        ifft = inverse(One);
        /// [`ifft`] over the last two axes.
        ifft2 = inverse(Two);
        /// [`ifft`] over every axis.
        ifftn = inverse(All);
    }
    <T: Real>(T) -> Complex<T> {
        /// The `n / 2 + 1` non-negative frequencies of `n` real samples, along the last axis.
        rfft = real_forward(One);
        /// [`rfft`] along the last axis, and [`fft()`] along the one before.
        rfft2 = real_forward(Two);
        /// [`rfft`] along the last axis, and [`fft()`] along all the others.
        rfftn = real_forward(All);
        /// The inverse of [`hfft`]: half of the Hermitian signal that has this real spectrum.
        ihfft = hermitian_inverse(One);
        /// The inverse of [`hfftn`].
        ihfftn = hermitian_inverse(All);
    }
    <T: Real>(Complex<T>, n) -> T {
        /// The inverse of [`rfft`]: `n` real samples along the last axis. The spectrum is cropped or
        /// padded to `n / 2 + 1` bins, and the imaginary parts of DC and Nyquist are ignored.
        irfft = real_inverse(One);
        /// The inverse of [`rfft2`], with `n` samples along the last axis.
        irfft2 = real_inverse(Two);
        /// The inverse of [`rfftn`], with `n` samples along the last axis.
        irfftn = real_inverse(All);
        /// The real spectrum, of `n` bins along the last axis, of a Hermitian signal given by its
        /// first half.
        hfft = hermitian_forward(One);
        /// [`hfft`] along the last axis, and [`fft()`] along all the others.
        hfftn = hermitian_forward(All);
    }
}
