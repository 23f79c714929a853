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
mod frequency;
mod time;

pub use self::bank::{TemplateBank, Trigger};
pub use self::frequency::FrequencySeries;
pub use self::time::TimeSeries;
use crate::{Array, Element, Result};

/// The length of the last axis of a series' data, if that and its `spacing` make sense.
fn checked_len<T: Element>(data: &Array<T>, name: &str, spacing: f64) -> Result<usize> {
    if !(spacing > 0.0 && spacing.is_finite()) {
        return Err(omnifft_core::invalid!("a series needs a finite {name} above 0, got {spacing}"));
    }
    crate::signal::samples("a series", &data.view())
}

/// Whether two spacings are the same but for rounding.
fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * a.abs()
}
