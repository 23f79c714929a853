//! Cosine and sine transforms along one axis.
//!
//! - `direct`: short lines, as a product with the transform's matrix.
//! - `staged`: any other, by the scheme's own Fourier transform of a few lines that stay in cache.

mod direct;
mod staged;

use omnifft_core::backend::{FftPlan, Precision, Trig};
use omnifft_core::internal::FullProblem;
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use self::direct::Direct;
use self::staged::Staged;
use crate::lines::LinePlan;

/// Up to this length, the matrix is faster.
const MAX_DIRECT: usize = 32;

/// How `pipeline` is computed, or why it is not.
pub(crate) fn design(pipeline: &FullProblem, trig: Trig) -> Result<String, &'static str> {
    match pipeline.problem.dims() {
        [dim] if dim.len <= MAX_DIRECT => Ok("a product with its matrix".into()),
        [dim] => Ok(format!("around a Fourier transform of {}, in cache", trig.fourier(dim.len).2)),
        _ => Err("it takes cosine and sine transforms one axis at a time"),
    }
}

pub(crate) fn plan(pipeline: &FullProblem, trig: Trig, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
    match pipeline.problem.precision() {
        Precision::Single => plan_as::<f32>(pipeline, trig, scheme),
        _ => plan_as::<f64>(pipeline, trig, scheme),
    }
}

fn plan_as<T: Real>(pipeline: &FullProblem, trig: Trig, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
    let threads = scheme.threads();
    Ok(match pipeline.problem.points() {
        ..=8 => Box::new(Direct::<T, 8>::new(pipeline, trig, threads)),
        9..=16 => Box::new(Direct::<T, 16>::new(pipeline, trig, threads)),
        17..=MAX_DIRECT => Box::new(Direct::<T, MAX_DIRECT>::new(pipeline, trig, threads)),
        len => {
            let rows = Staged::<T>::new(&pipeline.problem, trig, scheme)?;
            Box::new(LinePlan::new(rows, pipeline, threads, 4 * len * size_of::<T>()))
        }
    })
}
