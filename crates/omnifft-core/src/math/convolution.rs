//! The convolutions that stand in for a transform of an awkward length.
//!
//! *Bluestein:* since jk = (j² + k² − (k − j)²)/2, a transform of any length is a product with a chirp, a convolution
//! with the conjugate chirp, and another product. The convolution can be padded to a convenient length.

use num_complex::Complex64;

use super::{Direction, root_of_unity};

/// Value `j` of the chirp of a transform of `len` points: exp(∓πi·j²/`len`).
pub fn chirp(j: usize, len: usize, direction: Direction) -> Complex64 {
    root_of_unity(j as u128 * j as u128, 2 * len, direction)
}

/// Value `at` of what the chirped input is convolved with, over `padded` points: the conjugate chirp, wrapped around 0.
pub fn chirp_filter(at: usize, len: usize, padded: usize, direction: Direction) -> Complex64 {
    match at.min(padded - at) {
        lag if lag < len => chirp(lag, len, direction).conj(),
        _ => Complex64::ZERO,
    }
}

/// The lengths to which Bluestein's convolution for `len` points can be padded. The first is a power of two, and the
/// later ones have ever larger odd parts, so a backend with few radices takes only the first few.
pub fn convolution_lengths(len: usize) -> impl Iterator<Item = usize> + Clone {
    const ODD_PARTS: [usize; 12] = [1, 3, 5, 7, 9, 15, 21, 25, 27, 35, 45, 135];
    ODD_PARTS.into_iter().map(move |odd| odd * (2 * len - 1).div_ceil(odd).next_power_of_two())
}
