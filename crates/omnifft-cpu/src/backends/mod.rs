//! The two FFT backends. Each says what it accepts and how long that would take, and core chooses.
//!
//! - `simd`: the engine, hooks, and cosine and sine transforms. `trig_matrix`: the shortest of those.
//! - `rustfft`: rustfft and realfft. `bluestein`: what replaces their own for large primes.

mod bluestein;
mod rustfft;
mod simd;
mod trig_matrix;

use omnifft_core::backend::{Kind, Problem};

pub(crate) use self::rustfft::RustFft;
pub(crate) use self::simd::SIMD;
pub use self::simd::portable_backend;
use crate::machine::MACHINE;

/// The time on a core of 3 GHz of a design that takes `rate` cycles for every 64 bytes of the signal while that is in
/// cache, and `fixed` cycles more for the call. Those bytes are one element of a tile on AVX2.
fn seconds(problem: &Problem, rate: f64, fixed: f64) -> f64 {
    const MEMORY_RATE: f64 = 20.0;
    let precision = problem.precision();
    let sample = if problem.kind() == Kind::Complex { precision.complex() } else { precision.real() };
    let bytes = problem.batch() as f64 * problem.points() as f64 * sample.size() as f64;
    let waiting = if bytes > MACHINE.l2 as f64 { MEMORY_RATE } else { 0.0 };
    (bytes / 64.0 * (rate + waiting) + fixed) / 3e9
}
