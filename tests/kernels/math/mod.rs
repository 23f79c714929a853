//! Every math function against an independent reference, within the bound that the manual gives it.
//!
//! - `catalogue`: the functions, with their references and libdevice names. `exact`: some references.
//! - `entry`: one of them. `trial`: running some. `samples`: arguments, and the distance between results.
//! - `manual`: the manual's tables. `special_values`: the results that a standard spells out.
//! - `ptx`: the instructions that they become on CUDA.

mod catalogue;
mod entry;
mod exact;
mod manual;
mod ptx;
mod samples;
mod special_values;
mod trial;

use std::collections::BTreeSet;

use omnifft::prelude::*;
use omnifft::{Array, Error, Expr, Real, Scheme, math};
use omnifft_tests::{DEVICES, Outcome, SMALL_DEVICES, Tests, add, data_folder, is_full};

use self::entry::Entry;
use self::samples::Outcomes;

/// The random arguments that a function gets, and those that are enough to see that it is refused.
const RANDOM_CASES: usize = 40_000;
const FEW_CASES: usize = 10;

/// With up to four operands each, so many keep within OpenCL's least limit on a kernel's parameters.
const FUNCTIONS_IN_A_KERNEL: usize = 10;

pub fn add(tests: &mut Tests) {
    let entries = catalogue::entries();
    for device in DEVICES {
        let (refused, computed): (Vec<_>, Vec<_>) =
            entries.iter().cloned().partition(|entry| entry.is_directed && device != "cuda");
        // Each kernel costs a GPU's compiler a fixed time, so by default several functions share one.
        for group in computed.chunks(if device == "cpu" || is_full() { 1 } else { FUNCTIONS_IN_A_KERNEL }) {
            let (group, titles) = (group.to_vec(), Vec::from_iter(group.iter().map(|entry| entry.title.as_str())));
            tests.add(&format!("{device}::math::{}", titles.join("+")), &[device], move || {
                keep_their_bounds(device, &group)
            });
        }
        if !refused.is_empty() {
            tests.add(&format!("{device}::math::directed_rounding_is_refused"), &[device], move || {
                are_refused(device, &refused)
            });
        }
    }
    for entry in entries {
        if !entry.libdevice.is_empty() {
            tests.add(&format!("ptx::{}", entry.title), &["nvrtc"], move || ptx::check(&entry));
        }
    }
    tests.add("math::every_libdevice_name_has_a_function", &["data"], every_libdevice_name_has_a_function);
    tests.add_on(&SMALL_DEVICES, "math::numpy_validation_sets", &["data"], numpy_validation_sets);
    add!(tests, once: manual::lists_the_catalogue);
    add!(tests, DEVICES: single_sin_and_cos, rsqrt_is_nearest_everywhere, special_values::whole_powers);
    add!(tests, SMALL_DEVICES: special_values::complex, special_values::real, special_values::orders_past_the_limit);
}

fn keep_their_bounds(device: &str, entries: &[Entry]) -> Outcome {
    let worst = device
        .parse::<Scheme>()?
        .run(|| trial::run(entries.iter().map(|entry| (entry.trial)(RANDOM_CASES)).collect()))?;
    for (entry, (error, case)) in entries.iter().zip(worst) {
        let bound = manual::bound(entry.function, device, entry.is_single);
        println!("measured {device} {} {error:.1}", entry.title);
        assert!(error <= bound, "{}: {error} ULP is above {bound}: {case}", entry.title);
    }
    Ok(())
}

fn are_refused(device: &str, entries: &[Entry]) -> Outcome {
    for entry in entries {
        let outcome = device.parse::<Scheme>()?.run(|| trial::run(vec![(entry.trial)(FEW_CASES)]));
        assert!(matches!(&outcome, Err(Error::Unsupported(why)) if why.contains("needs cuda")), "{}", entry.title);
    }
    Ok(())
}

fn every_libdevice_name_has_a_function() -> Outcome {
    let (listed, entries) = (std::fs::read_to_string(data_folder().join("libdevice-names.txt"))?, catalogue::entries());
    let mapped: BTreeSet<&str> = entries.iter().flat_map(|entry| entry.libdevice.iter().map(String::as_str)).collect();
    assert_eq!(mapped, listed.split_whitespace().collect());
    assert_eq!(mapped.len(), 317);
    Ok(())
}

fn single_sin_and_cos(_: &Scheme) -> Outcome {
    let angles = Array::linspace(-10.0f32, 10.0, 1_000_001)?;
    let (sin, cos) = math::sincos(&angles)?;
    for ((angle, sin), cos) in angles.to_vec()?.into_iter().map(f64::from).zip(sin.to_vec()?).zip(cos.to_vec()?) {
        assert!((f64::from(sin) - angle.sin()).abs() < 2e-7 && (f64::from(cos) - angle.cos()).abs() < 2e-7, "{angle}");
    }
    Ok(())
}

/// It rounds twice, so only trying every significand shows that the first rounding never matters.
fn rsqrt_is_nearest_everywhere(_: &Scheme) -> Outcome {
    let values: Vec<f32> = (1f32.to_bits()..4f32.to_bits()).map(f32::from_bits).collect();
    let roots = math::rsqrt_nearest(&values)?.to_vec()?;
    assert_eq!(values.into_iter().zip(roots).find(|&(x, root)| root != pxfm::f_rsqrtf(x)), None);
    Ok(())
}

/// The most by which `function` exceeds the allowance of NumPy's rows of its type.
fn excess<T: Real + Outcomes>(
    name: &str,
    function: impl Vectorized<(T,), Expr<T>>,
) -> Result<f64, Box<dyn std::error::Error>> {
    let file = if name.starts_with('a') { name.replacen('a', "arc", 1) } else { name.into() };
    let text = std::fs::read_to_string(data_folder().join(format!("umath/umath-validation-set-{file}.csv")))?;
    let value = |hex: &str| -> T {
        let bytes = u64::from_str_radix(&hex[2..], 16).unwrap().to_le_bytes();
        bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
    };
    let prefix = format!("np.float{},", 8 * size_of::<T>());
    let rows: Vec<Vec<&str>> =
        text.lines().filter_map(|line| Some(line.strip_prefix(&prefix)?.split(',').collect())).collect();
    assert!(rows.len() > 50, "{name} has {} rows", rows.len());
    let results = function
        .apply::<[omnifft::vectorize::Arrays; 1], _>(&rows.iter().map(|row| value(row[0])).collect::<Vec<_>>())?;
    let beyond =
        |(row, result): (&Vec<&str>, T)| result.distance(value(row[1]), 0.0) - row[2].trim().parse::<f64>().unwrap();
    Ok(rows.iter().zip(results.to_vec()?).map(beyond).fold(0.0, f64::max))
}

fn numpy_validation_sets(scheme: &Scheme) -> Outcome {
    let mut looser = Vec::new();
    macro_rules! sets {
        ($($name:ident)*) => {$(
            let name = stringify!($name);
            let both = [excess(name, |x: Expr<f32>| math::$name(x))?, excess(name, |x: Expr<f64>| math::$name(x))?];
            for (excess, is_single) in both.into_iter().zip([true, false]).filter(|&(excess, _)| excess > 0.0) {
                // No allowance is below 1 ULP.
                assert!(excess < manual::bound(name, scheme.device_kind(), is_single), "{name} is {excess} ULP beyond");
                looser.extend((!manual::is_looser(name, scheme.device_kind(), is_single)).then_some((name, is_single, excess)));
            }
        )*};
    }
    sets!(acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh);
    assert!(looser.is_empty(), "beyond NumPy's allowance, which the manual does not say: {looser:?}");
    Ok(())
}
