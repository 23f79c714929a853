//! A GPU, with 1 GiB in each array. `copy` is a copy that moves as many bytes as the kernel must.

use omnifft::prelude::*;
use omnifft::vectorize::{argmax, repeat, sum, sum_axis};
use omnifft::{Array, Complex32, Expr, Scheme, Signal, View};

use super::{axpy, multiply, plain_wavelet, wavelet, wavelet_arguments};
use crate::Result;
use crate::cufft::Direct;
use crate::race::{Statistic, Times, check_agreement, race};
use crate::report::Report;

const LEN: usize = 1 << 28;

/// The length of a row, where an array is a matrix.
const ROW: usize = 1 << 14;

/// Checks the last values of `ours`, given each one's index.
fn check<T: Signal>(ours: View<'_, T>, expected: impl Fn(usize) -> T) -> Result<()> {
    let (len, start) = (ours.len(), ours.len().saturating_sub(256));
    check_agreement("the host", &ours.slice(0, start..)?.to_vec()?, &(start..len).map(expected).collect::<Vec<_>>())
}

fn cases(report: &mut Report, prefix: &str, scheme: &Scheme) -> Result<()> {
    let host = wavelet_arguments::<f32>(LEN);
    let (direct, complex) = (Direct::new(&host)?, bytemuck::cast_slice::<f32, Complex32>(&host));
    let (x, y, mut out) = (Array::from_data(&host)?, Array::from_data(&host)?, Array::<f32>::zeros(LEN)?);
    // `arrays` is how many of them the kernel reads or writes. A copy reads one and writes one.
    let time = |arrays: usize, work: &mut dyn FnMut() -> omnifft::Result<()>| -> Result<Times> {
        let mut times = race(&["ours", "copy"], Statistic::Median, |index, calls| match index {
            0 => Ok((0..calls).try_for_each(|_| work()).and_then(|()| scheme.synchronize())?),
            _ => (0..calls).try_for_each(|_| direct.copy(4 * LEN)).and_then(|()| direct.synchronize()),
        })?;
        times[1].1 *= arrays as f64 / 2.0;
        Ok(times)
    };
    let mut case =
        |name: &str, measure: &mut dyn FnMut() -> Result<Times>| report.case(&format!("{prefix}/{name}"), measure);
    case("axpy", &mut || {
        let times = time(3, &mut || axpy.apply_into((1.5, &x, &y), &mut out))?;
        check(out.view(), |k| 2.5 * host[k]).map(|()| times)
    })?;
    case("broadcast", &mut || {
        let (matrix, row) = (x.view().reshape([LEN / ROW, ROW])?, y.slice(0, ..ROW)?);
        let times =
            time(2, &mut || multiply.apply_into((&matrix, &row), &mut out.view_mut().reshape([LEN / ROW, ROW])?))?;
        check(out.view(), |k| host[k] * host[k % ROW]).map(|()| times)
    })?;
    case("unaligned", &mut || {
        let times =
            time(2, &mut || multiply.apply_into((&x.slice(0, 1..)?, 2.0), &mut out.view_mut().slice(0, ..LEN - 1)?))?;
        check(out.slice(0, ..LEN - 1)?, |k| 2.0 * host[k + 1]).map(|()| times)
    })?;
    case("wavelet", &mut || {
        let times = time(2, &mut || wavelet.apply_into(&x, &mut out))?;
        check(out.view(), |k| plain_wavelet(host[k])).map(|()| times)
    })?;
    case("complex-multiply", &mut || {
        let [z, w, mut product] = [Array::from_data(complex)?, Array::from_data(complex)?, Array::zeros(LEN / 2)?];
        let times = time(3, &mut || multiply.apply_into((&z, &w), &mut product))?;
        check(product.view(), |k| complex[k] * complex[k]).map(|()| times)
    })?;
    case("bytes", &mut || {
        let bytes: &[u8] = bytemuck::cast_slice(&host);
        let (source, mut target) = (Array::from_data(bytes)?, Array::zeros(4 * LEN)?);
        let times = time(2, &mut || (|byte: Expr<u8>| byte + 1).apply_into(&source, &mut target))?;
        let last = target.slice(0, 4 * LEN - 256..)?.cast::<f32>()?;
        check(last.view(), |k| bytes[4 * LEN - 256 + k].wrapping_add(1).into()).map(|()| times)
    })?;
    let total = |values: &mut dyn Iterator<Item = &f32>| values.map(|&value| f64::from(value)).sum::<f64>() as f32;
    case("sum", &mut || {
        check(sum(&x)?.view().reshape([1])?, |_| total(&mut host.iter()))?;
        time(1, &mut || sum(&x).map(drop))
    })?;
    for (name, axis, [next, step]) in [("sum-rows", 1, [ROW, 1]), ("sum-columns", 0, [1, ROW])] {
        case(name, &mut || {
            let matrix = x.view().reshape([ROW, ROW])?;
            check(sum_axis(&matrix, axis)?.view(), |k| total(&mut host[k * next..].iter().step_by(step).take(ROW)))?;
            time(1, &mut || sum_axis(&matrix, axis).map(drop))
        })?;
    }
    // A few threads in a long loop leave the card nearly idle, so two such calls can overlap.
    case("two-streams", &mut || {
        let (streams, few) = ([scheme.stream()?, scheme.stream()?], x.slice(0, ..1024)?);
        let slow = |x: Expr<f32>| repeat(0..100_000, x, |_, x| x.mul_add(0.5, 1.0));
        check(slow.apply(&few)?.view(), |_| 2.0)?;
        race(&["ours", "one-stream"], Statistic::Median, |index, calls| {
            (0..2 * calls).try_for_each(|call| streams[call % 2 * (1 - index)].run(|| slow.apply(&few).map(drop)))?;
            Ok(streams.iter().try_for_each(Scheme::synchronize)?)
        })
    })?;
    case("argmax", &mut || {
        check_agreement(
            "the host",
            &[host[argmax(&x)?.item()? as usize]],
            &[host.iter().copied().fold(0.0, f32::max)],
        )?;
        time(1, &mut || argmax(&x).map(drop))
    })
}

pub fn run(report: &mut Report) -> Result<()> {
    for (prefix, text) in [("gpu/ufunc", "cuda"), ("gpu/opencl/ufunc", "opencl")] {
        if report.wants_some(prefix) {
            // The copy needs CUDA, whichever scheme is timed.
            match "cuda/cufft".parse::<Scheme>().and_then(|_| text.parse::<Scheme>()) {
                Ok(scheme) => scheme.run(|| cases(report, prefix, &scheme))?,
                Err(why) => report.missing(prefix, why)?,
            }
        }
    }
    Ok(())
}
