//! Whole pipelines, against libraries that run them step by step.

pub mod cpu;
mod data;
pub mod gpu;
pub mod graphs;
pub mod pipelines;

use omnifft::prelude::*;
use omnifft::{Complex32, Expr, Fused, Norm, fuse};

/// Where each template of a bank best matches the data. Both have half of the `len` bins.
fn matched_filter(len: usize) -> Fused<(Complex32, Complex32), Expr<u64>> {
    fuse(move |bank: Expr<Complex32>, data: Expr<Complex32>| {
        (bank.conj() * data).pad_to(len).ifftn(-1, Norm::None).norm_sqr().argmax(-1)
    })
}

/// Noise for a second argument.
fn other_noise<T: omnifft::Signal>(len: usize) -> Vec<T> {
    crate::race::seeded_noise(len, 2)
}

/// Prints the steps of a case, if `OMNIFFT_BENCH_EXPLAIN` is set.
fn explain_if_asked<T: std::fmt::Display>(explain: impl FnOnce() -> omnifft::Result<T>) -> omnifft::Result<()> {
    if std::env::var_os("OMNIFFT_BENCH_EXPLAIN").is_some() {
        eprintln!("{}", explain()?);
    }
    Ok(())
}
