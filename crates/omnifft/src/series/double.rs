//! Steps that may need `f64`, which some devices lack.

use crate::{Array, Element, Error, Result, Scheme};

/// What `compute` gives on `scheme`. If the device lacks what that needs, it runs on the CPU, and the result is copied.
pub(super) fn on_device_or_cpu<T: Element>(
    scheme: &Scheme,
    compute: impl Fn() -> Result<Array<T>>,
) -> Result<Array<T>> {
    match scheme.run(&compute) {
        Err(Error::Unsupported(_)) if !scheme.is_host() => {
            let result = Scheme::cpu()?.run(compute)?;
            scheme.run(|| Array::from_data(&result))
        }
        result => result,
    }
}
