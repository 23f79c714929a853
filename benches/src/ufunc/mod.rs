//! The elementwise and reduction cases, and the kernels that they time.

pub mod cpu;
pub mod gpu;

use omnifft::{Real, Signal, vectorize};

#[vectorize]
fn axpy<T: Signal>(a: T, x: T, y: T) -> T {
    a * x + y
}

#[vectorize]
fn multiply<T: Signal>(x: T, y: T) -> T {
    x * y
}

#[vectorize]
fn wavelet<T: Real>(u: T) -> T {
    (-u * u).exp() * (3.0 * u).sin() + 1.0
}

/// [`wavelet`] as plain Rust.
fn plain_wavelet<T: Real>(u: T) -> T {
    (-u * u).exp() * (T::narrow(3.0) * u).sin() + T::one()
}

/// Arguments of [`wavelet`], from −4 to 4.
fn wavelet_arguments<T: Real>(len: usize) -> Vec<T> {
    crate::race::noise::<T>(len).into_iter().map(|u| u * T::narrow(8.0)).collect()
}
