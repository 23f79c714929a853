//! One CPU thread, into an output that exists already.

use std::hint::black_box;

use num_traits::Float;
use omnifft::prelude::*;
use omnifft::vectorize::sum;
use omnifft::{Complex32, Real, Scheme, Signal, View};

use super::{axpy, multiply, plain_wavelet, wavelet, wavelet_arguments};
use crate::aligned::Aligned;
use crate::python::Python;
use crate::race::{Statistic, Times, check_agreement, noise, race};
use crate::report::Report;
use crate::{Result, by_hand};

/// The bytes in each array, for operands that fit in L1, in L2, in L3 and in none of them.
const SIZES: [(&str, usize); 4] = [("8KiB", 8 << 10), ("128KiB", 128 << 10), ("2MiB", 2 << 20), ("256MiB", 256 << 20)];

/// Races two functions of two inputs that write an output of `outputs` values.
fn against_hand<T: Signal>(
    len: usize,
    outputs: usize,
    ours: impl Fn(&[T], &[T], &mut [T]) -> omnifft::Result<()>,
    theirs: impl Fn(&[T], &[T], &mut [T]),
) -> Result<Times> {
    let (mut x, mut y, mut out) = (Aligned::new(len, 1), Aligned::new(len, 2), Aligned::new(outputs, 0));
    let (x, y, out) = (x.get(), y.get(), out.get());
    // Sums of these multiples of 1/16 are exact, and so agree although the hand-written one is not pairwise.
    let mut values = noise::<T>(len);
    let sixteen = T::Real::narrow(16.0);
    bytemuck::cast_slice_mut::<T, T::Real>(&mut values)
        .iter_mut()
        .for_each(|part| *part = (*part * sixteen).round() / sixteen);
    x.copy_from_slice(&values);
    values.reverse();
    y.copy_from_slice(&values);
    let times = race(&["ours", "by-hand"], Statistic::Minimum, |index, calls| {
        for _ in 0..calls {
            let (x, y, out) = black_box((&*x, &*y, &mut *out));
            if index == 0 { ours(x, y, out)? } else { theirs(x, y, out) }
        }
        Ok(())
    })?;
    let mut expected = out.to_vec();
    ours(x, y, &mut expected)?;
    theirs(x, y, out);
    check_agreement("by-hand", &expected, out).map(|()| times)
}

fn transcendental<T: Real>(len: usize, python: &mut Python) -> Result<Times> {
    let u = wavelet_arguments::<T>(len);
    let (mut ours, mut plain) = (u.clone(), u.clone());
    let names = [vec!["ours", "std"], python.load("wavelet", &[View::new(&u)], &[])?].concat();
    let times = race(&names, Statistic::Minimum, |index, calls| match index {
        2.. => python.run(names[index], calls),
        0 => Ok((0..calls).try_for_each(|_| wavelet.apply_into(black_box(&u), &mut ours))?),
        _ => {
            (0..calls).for_each(|_| plain.iter_mut().zip(black_box(&u)).for_each(|(out, &u)| *out = plain_wavelet(u)));
            Ok(())
        }
    })?;
    check_agreement("std", &ours, &plain)?;
    names[2..].iter().try_for_each(|peer| check_agreement(peer, &ours, &python.result(peer, len)?)).map(|()| times)
}

pub fn run(report: &mut Report) -> Result<()> {
    if !report.wants_some("cpu/ufunc") {
        return Ok(());
    }
    let python = &mut Python::default();
    "cpu:1".parse::<Scheme>()?.run(|| {
        for (size, bytes) in SIZES {
            let ours = |x: &[f32], y: &[f32], out: &mut [f32]| axpy.apply_into((1.5, x, y), out);
            let case = || against_hand(bytes / 4, bytes / 4, ours, |x, y, out| by_hand::axpy(1.5, x, y, out));
            report.case(&format!("cpu/ufunc/axpy/{size}"), case)?;
        }
        for (size, bytes) in SIZES {
            let ours = |x: &[Complex32], y: &[Complex32], out: &mut [Complex32]| multiply.apply_into((x, y), out);
            let case = || against_hand(bytes / 8, bytes / 8, ours, by_hand::multiply);
            report.case(&format!("cpu/ufunc/complex-multiply/{size}"), case)?;
        }
        for (size, bytes) in SIZES {
            let ours = |x: &[f32], _: &[f32], out: &mut [f32]| sum(x)?.item().map(|total| out[0] = total);
            let case = || against_hand(bytes / 4, 1, ours, |x, _, out| by_hand::sum(x, &mut out[0]));
            report.case(&format!("cpu/ufunc/sum/{size}"), case)?;
        }
        for len in [1 << 14, 1 << 22] {
            report.case(&format!("cpu/ufunc/wavelet/f32x{len}"), || transcendental::<f32>(len, python))?;
            report.case(&format!("cpu/ufunc/wavelet/f64x{len}"), || transcendental::<f64>(len, python))?;
        }
        Ok(())
    })
}
