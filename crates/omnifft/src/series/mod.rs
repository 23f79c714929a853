//! Series that know their sampling, and a matched filter over a bank of templates, in PyCBC's conventions.
//!
//! Samples lie along the last axis, and any others are a batch. Transforms approximate the continuous ones: the
//! forward sum is multiplied by `delta_t`, and the inverse by `delta_f`.
//!
//! ```
//! use omnifft::series::TimeSeries;
//!
//! let spectrum = TimeSeries::new(&[1.0f64; 4], 0.5)?.with_epoch(100.0).to_frequency_series()?;
//! assert_eq!((spectrum.data().to_vec()?[0].re, spectrum.delta_f(), spectrum.epoch()), (2.0, 0.5, 100.0));
//! assert_eq!(spectrum.to_time_series()?.data().to_vec()?, [1.0; 4]);
//! # Ok::<(), omnifft::Error>(())
//! ```

mod bank;
mod density;
mod double;
mod frequency;
mod sampling;
mod search;
mod time;
mod triggers;
mod veto;
mod whitening;

pub use self::bank::TemplateBank;
pub use self::frequency::FrequencySeries;
pub use self::time::TimeSeries;
pub use self::triggers::Trigger;
use crate::{Array, Element, Result};

/// The length of the last axis of a series' data, which must not be empty.
fn checked_len<T: Element>(data: &Array<T>) -> Result<usize> {
    crate::signal::samples("a series", &data.view())
}

/// Checks that `data` can replace that of a series of length `len`.
fn check_replacement<T: Element>(data: &Array<T>, len: usize) -> Result<()> {
    match data.shape() {
        [.., last] if *last == len => Ok(()),
        shape => Err(omnifft_core::invalid!("the series needs {len} values along its last axis, got shape {shape:?}")),
    }
}
