//! cuFFT's time, in passes over memory. It depends on the problem alone.
//!
//! The figures follow what an H200 and an H100 measure. Other kernels cost a whole number of passes, so each
//! figure is moved to the side of that number on which cuFFT was measured. They rank well, and are rough as times.

use omnifft_codegen::pass_seconds;
use omnifft_core::backend::{Kind, Precision, Problem};
use omnifft_core::internal::prime_factors;

/// An axis of an N-d plan, if its columns fit a work group side by side. A longer one is as slow as any long line.
const AXIS_OF_SEVERAL: f64 = 1.05;
const LONGEST_AXIS: usize = 2048;

/// Complex powers of two up to this length have kernels of their own, which nothing beats.
const LONGEST_TUNED: usize = 8192;
const TUNED: f64 = 0.95;

/// Lines of this many complex values take it less than two passes on an H100.
const QUICKEST_LONG: usize = 32_768;

/// A real transform works on half as many complex values, and then takes most of a pass to separate their bins.
const UNFOLDING: f64 = 0.5;

/// Any other length takes a pass for every seven bits of it at worst, at a little below full speed.
const BITS_PER_PASS: f64 = 7.0;
const GENERAL_PASS: f64 = 1.15;

/// With a larger prime factor it convolves: two transforms of over twice the length, and three products.
const LARGEST_FAST_PRIME: usize = 31;
const CONVOLUTION: f64 = 4.5;

pub(super) fn seconds(problem: &Problem) -> f64 {
    let lens = Vec::from_iter(problem.dims().iter().map(|dim| dim.len));
    let is_quickest = problem.kind() == Kind::Complex && problem.is_packed_1d() && problem.points() == QUICKEST_LONG;
    let passes = match problem.precision() {
        Precision::Half => TUNED * lens.len() as f64,
        Precision::Single if is_quickest => 2.0 * TUNED,
        _ => passes(problem.kind(), &lens),
    };
    passes * pass_seconds(problem)
}

fn has_large_prime(len: usize) -> bool {
    prime_factors(len).last() > Some(&LARGEST_FAST_PRIME)
}

fn passes(kind: Kind, lens: &[usize]) -> f64 {
    let general = |len: usize| GENERAL_PASS * ((len as f64).log2() / BITS_PER_PASS).ceil();
    match *lens {
        [len] if has_large_prime(len) => CONVOLUTION * general(len),
        [len] if kind == Kind::Real => general(len.div_ceil(2).max(2)) + UNFOLDING,
        [len] if len.is_power_of_two() && len <= LONGEST_TUNED => TUNED,
        [len] => general(len),
        [ref outer @ .., last] if lens.iter().copied().any(has_large_prime) => {
            passes(kind, &[last]) + outer.iter().map(|&len| passes(Kind::Complex, &[len])).sum::<f64>()
        }
        _ => lens.iter().map(|&len| if len <= LONGEST_AXIS { AXIS_OF_SEVERAL } else { general(len) }).sum(),
    }
}

#[cfg(test)]
mod tests {
    use omnifft_codegen::{Design, Limits};
    use omnifft_core::backend::{Dim, Direction};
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
    fn it_wins_only_some_powers_of_two() {
        for (kind, len) in [Kind::Complex, Kind::Real].into_iter().flat_map(|kind| LENGTHS.map(|len| (kind, len))) {
            for (problem, shared_bytes) in
                problems(kind, len).flat_map(|own| SHARED_BYTES.map(|bytes| (own.clone(), bytes)))
            {
                let generated = generated_passes(&problem, shared_bytes);
                let wins = kind == Kind::Complex && len.is_power_of_two() && len <= 8192;
                let is_cheaper = seconds(&problem) < generated as f64 * pass_seconds(&problem);
                assert_eq!(is_cheaper, wins, "{problem}, which is {generated} passes in {shared_bytes} bytes");
            }
        }
    }

    #[test]
    fn it_loses_several_axes_to_one_pass_for_each() {
        let shapes: [&[usize]; 7] =
            [&[2, 2], &[64, 64], &[1000, 44100], &[256; 3], &[101, 101], &[8, 74], &[65537, 16]];
        for (kind, lens) in [Kind::Complex, Kind::Real].into_iter().flat_map(|kind| shapes.map(|lens| (kind, lens))) {
            let most = |&len: &usize| problems(kind, len).map(|own| generated_passes(&own, SHARED_BYTES[0])).max();
            assert!(passes(kind, lens) > lens.iter().filter_map(most).sum::<usize>() as f64, "{kind:?} {lens:?}");
        }
    }
}
