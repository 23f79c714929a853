//! cuFFT's time, in passes over memory. It depends on the problem alone.
//!
//! The figures follow what an H200 measures (`docs/performance.md`). Other kernels cost a whole number of passes, so each
//! figure is moved to the side of that number on which cuFFT was measured. They rank well, and are rough as times.

use omnifft_codegen::pass_seconds;
use omnifft_core::backend::{Kind, Problem};
use omnifft_core::internal::prime_factors;

/// An axis of an N-d plan, which is tuned as a whole.
const AXIS_OF_SEVERAL: f64 = 0.9;

/// Complex powers of two up to this length have kernels of their own, which nothing beats.
const LONGEST_TUNED: usize = 8192;
const TUNED: f64 = 0.95;

/// A real transform is more than one pass, but works on half as many complex values at any length.
const REAL: f64 = 1.5;

/// Any other length takes a pass for every seven bits of it at worst, at a little below full speed.
const BITS_PER_PASS: f64 = 7.0;
const GENERAL_PASS: f64 = 1.15;

/// With a larger prime factor it convolves: two transforms of over twice the length, and three products.
const LARGEST_FAST_PRIME: usize = 31;
const CONVOLUTION: f64 = 4.5;

pub(super) fn seconds(problem: &Problem) -> f64 {
    let lens = Vec::from_iter(problem.dims().iter().map(|dim| dim.len));
    passes(problem.kind(), &lens) * pass_seconds(problem)
}

fn has_large_prime(len: usize) -> bool {
    prime_factors(len).last() > Some(&LARGEST_FAST_PRIME)
}

fn passes(kind: Kind, lens: &[usize]) -> f64 {
    let general = |len: usize| GENERAL_PASS * ((len as f64).log2() / BITS_PER_PASS).ceil();
    match *lens {
        [len] if has_large_prime(len) => CONVOLUTION * general(len),
        [_] if kind == Kind::Real => REAL,
        [len] if len.is_power_of_two() && len <= LONGEST_TUNED => TUNED,
        [len] => general(len),
        [ref outer @ .., last] if lens.iter().copied().any(has_large_prime) => {
            passes(kind, &[last]) + outer.iter().map(|&len| passes(Kind::Complex, &[len])).sum::<f64>()
        }
        _ => AXIS_OF_SEVERAL * lens.len() as f64,
    }
}

#[cfg(test)]
mod tests {
    use omnifft_codegen::{Design, Limits};
    use omnifft_core::backend::{Dim, Direction, Precision};
    use omnifft_core::internal::{FullProblem, Request};

    use super::*;

    const LENGTHS: [usize; 34] = [
        2, 6, 27, 31, 64, 74, 120, 124, 127, 128, 400, 899, 961, 1000, 1009, 1024, 2018, 4093, 8192, 10007, 15360,
        16384, 20677, 44100, 65536, 65537, 823543, 923521, 1000000, 1000003, 1048576, 2097152, 14348907, 16777216,
    ];

    /// The shared memory of an H200's work group, and of a T4's.
    const SHARED_BYTES: [usize; 2] = [227 << 10, 64 << 10];

    /// Transforms of about 2²⁴ points in all, along rows or down columns, or of a single line.
    fn problems(kind: Kind, len: usize) -> impl Iterator<Item = Problem> {
        let (lines, bins) = ((1usize << 24).div_ceil(len), if kind == Kind::Real { len / 2 + 1 } else { len });
        let dim = |len, input: usize, output: usize| Dim { len, input_stride: input as _, output_stride: output as _ };
        let layouts = [
            (dim(len, 1, 1), dim(lines, len, bins)),
            (dim(len, lines, lines), dim(lines, 1, 1)),
            (dim(len, 1, 1), Dim::ONCE),
        ];
        let of = move |precision| {
            layouts.map(|(line, lines)| Problem::of_lines(kind, Direction::Forward, precision, line, lines))
        };
        [Precision::Single, Precision::Double].into_iter().flat_map(of)
    }

    fn generated_passes(problem: &Problem, shared_bytes: usize) -> usize {
        let request = Request::Plain(FullProblem::bare(problem.clone()).into());
        Design::new(&request, &Limits::new(1024, shared_bytes)).unwrap().passes()
    }

    #[test]
    fn it_wins_short_powers_of_two_and_long_real_transforms() {
        for (kind, len) in [Kind::Complex, Kind::Real].into_iter().flat_map(|kind| LENGTHS.map(|len| (kind, len))) {
            for (problem, shared_bytes) in
                problems(kind, len).flat_map(|own| SHARED_BYTES.map(|bytes| (own.clone(), bytes)))
            {
                let generated = generated_passes(&problem, shared_bytes);
                let wins = match kind {
                    _ if has_large_prime(len) => false,
                    Kind::Real => generated > 1,
                    _ => len.is_power_of_two() && len <= 8192,
                };
                let is_cheaper = seconds(&problem) < generated as f64 * pass_seconds(&problem);
                assert_eq!(is_cheaper, wins, "{problem}, which is {generated} passes in {shared_bytes} bytes");
            }
        }
    }

    /// The passes of the cheaper backend along one axis, in each layout.
    fn best_passes(kind: Kind, len: usize) -> impl Iterator<Item = f64> {
        problems(kind, len)
            .map(move |problem| passes(kind, &[len]).min(generated_passes(&problem, SHARED_BYTES[1]) as f64))
    }

    #[test]
    fn it_keeps_several_axes_together_unless_one_has_a_large_prime() {
        let shapes: [&[usize]; 9] = [
            &[2, 2],
            &[64, 64],
            &[1000, 44100],
            &[256; 3],
            &[101, 101],
            &[37, 2],
            &[8, 74],
            &[65537, 16],
            &[16384, 37, 2],
        ];
        for (kind, lens) in [Kind::Complex, Kind::Real].into_iter().flat_map(|kind| shapes.map(|lens| (kind, lens))) {
            let (&last, outer) = lens.split_last().unwrap();
            let axes = || outer.iter().map(|&len| best_passes(Kind::Complex, len)).chain([best_passes(kind, last)]);
            let least: f64 = axes().map(|axis| axis.fold(f64::MAX, f64::min)).sum();
            let most: f64 = axes().map(|axis| axis.fold(0.0, f64::max)).sum();
            // The outer axes of a real transform go over its spectrum, which is a little larger than its signal.
            let growth = if kind == Kind::Real { (last + 2) as f64 / (last + 1) as f64 } else { 1.0 };
            match lens.iter().copied().any(has_large_prime) {
                true => assert!(passes(kind, lens) > growth * most, "{kind:?} {lens:?}"),
                false => assert!(passes(kind, lens) < least, "{kind:?} {lens:?}"),
            }
        }
    }
}
