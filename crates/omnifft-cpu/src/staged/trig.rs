//! The steps before and after the Fourier transform at the heart of a cosine or sine transform, as loops that the
//! compiler vectorises. `omnifft_core`'s `trig` has the formulas.

use bytemuck::cast_slice_mut;
use num_complex::{Complex, Complex64};
use omnifft_core::backend::{Dim, Kind, Side, Trig};
use omnifft_core::internal::{FullProblem, try_collect};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use super::{Driver, Inner, Operands, Rows, StridedPlan, contiguous_lines};
use crate::engine::narrow;
use crate::machine::{MACHINE, with_simd};
use crate::scratch::{Scratch, ScratchLayout, odd_pitch};

/// The lines in a stage of strided data: a cache line of `f32`.
const STRIDED_LINES: usize = 16;

pub struct TrigRows<T> {
    trig: Trig,
    len: usize,
    lines: usize,
    fourier: Inner,
    /// The reals in a line of the Fourier transform's input and output.
    input_width: usize,
    output_width: usize,
    input_twiddles: Vec<Complex<T>>,
    output_twiddles: Vec<Complex<T>>,
    /// The outputs that orthogonalizing weighs.
    ends: Vec<usize>,
}

/// The even samples, and then the odd ones backwards and times `sign`.
#[inline(always)]
fn unshuffle<T: Real>(x: &[T], v: &mut [T], sign: T) {
    let (evens, odds) = v.split_at_mut(x.len().div_ceil(2));
    for (([a, b], even), odd) in x.as_chunks().0.iter().zip(&mut *evens).zip(odds.iter_mut().rev()) {
        (*even, *odd) = (*a, *b * sign);
    }
    if x.len() % 2 == 1 {
        evens[x.len() / 2] = x[x.len() - 1];
    }
}

#[inline(always)]
fn shuffle<T: Real>(v: &[T], y: &mut [T], sign: T) {
    let (evens, odds) = v.split_at(y.len().div_ceil(2));
    let (pairs, last) = y.as_chunks_mut();
    for ((pair, even), odd) in pairs.iter_mut().zip(evens).zip(odds.iter().rev()) {
        *pair = [*even, *odd * sign];
    }
    last.fill(evens[evens.len() - 1]);
}

impl<T: Real> TrigRows<T> {
    /// `lanes` are those of the engine.
    pub fn plan(full: &FullProblem, trig: Trig, scheme: &Scheme, lanes: usize) -> Result<StridedPlan<Self>> {
        let problem = &full.problem;
        let (dim, len) = (problem.dims()[0], problem.points());
        let bytes = len * size_of::<T>();
        let (kind, _, inner_len) = trig.fourier(len);
        let points = inner_len >> usize::from(kind == Kind::Real && inner_len % 2 == 0);
        let mut lines = contiguous_lines(points, size_of::<Complex<T>>(), lanes, MACHINE.l1 / 4);
        if (dim.input_stride, dim.output_stride) != (1, 1) {
            lines = lines.max((2 * MACHINE.l2 / bytes).min(STRIDED_LINES));
        }
        let neighbours = problem.loops().last().unwrap_or(&Dim::ONCE).len;
        let lines = lines.min(neighbours);
        // Threads share out the stages, or else each Fourier transform.
        let shared = Driver::split(problem.batch(), neighbours, lines, len, scheme.threads()).threads > 1;
        let inner_scheme = if shared { scheme.with_threads(1)? } else { scheme.clone() };
        let inner = Inner::problem(trig.fourier(len), problem.precision(), lines, false);
        let reals = |side| inner.shape(side).iter().product::<usize>() * inner.dtype(side).size() / size_of::<T>();
        let (inputs, outputs) = (reals(Side::Input), reals(Side::Output));
        let mut layout = ScratchLayout::default();
        let stages = [(); 2].map(|()| layout.reserve(odd_pitch(inputs.max(outputs) * size_of::<T>())));
        let fourier = Inner::new(FullProblem::bare(inner), &inner_scheme, stages, &mut layout)?;
        let table_bytes = 4 * bytes + fourier.plan.table_bytes();
        // A sine transform of type II or III has its two halves exchanged, which is a quarter turn.
        let turn = if trig.sine && matches!(trig.number, 2 | 3) { Complex64::I } else { Complex64::ONE };
        let twiddles = |side, factor: Complex64| match trig.twiddles(side, len) {
            Some(roots) => try_collect(roots.len, |k| narrow(roots.value(k) * factor)),
            None => Ok(Vec::new()),
        };
        let rows = Self {
            trig,
            len,
            lines,
            fourier,
            input_width: inputs / lines,
            output_width: outputs / lines,
            input_twiddles: twiddles(Side::Input, turn.conj())?,
            output_twiddles: twiddles(Side::Output, turn * trig.gain())?,
            ends: if trig.orthogonalize { trig.ends(Side::Output, len) } else { Vec::new() },
        };
        Ok(StridedPlan::new(rows, layout, full, scheme.threads(), table_bytes))
    }

    fn sign(&self) -> T {
        if self.trig.sine { -T::one() } else { T::one() }
    }

    /// Fills `v` from the line `x`. `spare` is at least as long as that.
    #[inline(always)]
    fn before(&self, x: &[T], v: &mut [T], spare: &mut [T]) {
        let Self { len: n, trig: Trig { sine, .. }, input_twiddles: ref twiddles, .. } = *self;
        let sign = self.sign();
        let weight = T::narrow(if self.trig.orthogonalize { Trig::weight(Side::Input) } else { 1.0 });
        match self.trig.number {
            1 => {
                let (first, second) = v.split_at_mut(v.len() / 2);
                (first[0], second[0]) = if sine { (T::zero(), T::zero()) } else { (x[0] * weight, x[n - 1] * weight) };
                let inside = if sine { x } else { &x[1..n - 1] };
                first[1..].copy_from_slice(inside);
                second[1..].iter_mut().zip(inside.iter().rev()).for_each(|(v, x)| *v = *x * sign);
            }
            2 => unshuffle(x, v, sign),
            3 => {
                let (end, body) = if sine { (x[n - 1], &x[..n - 1]) } else { (x[0], &x[1..]) };
                let bins = cast_slice_mut::<T, Complex<T>>(v);
                let pairs = body[..n / 2].iter().zip(body[(n - 1) / 2..].iter().rev());
                for ((bin, twiddle), (up, down)) in bins[1..].iter_mut().zip(&twiddles[1..]).zip(pairs) {
                    *bin = Complex::new(*up, -*down * sign) * twiddle;
                }
                bins[0] = (end * weight).into();
            }
            _ if twiddles.len() < n => {
                unshuffle(x, &mut spare[..n], T::one());
                let (evens, odds) = spare[..n].split_at(n / 2);
                let parts = if sine { odds.iter().zip(evens) } else { evens.iter().zip(odds) };
                for ((z, twiddle), (re, im)) in cast_slice_mut::<T, Complex<T>>(v).iter_mut().zip(twiddles).zip(parts) {
                    *z = Complex::new(*re, *im) * twiddle;
                }
            }
            _ => {
                unshuffle(x, &mut spare[..n], -T::one());
                if sine {
                    spare[..n].chunks_mut(n.div_ceil(2)).for_each(<[T]>::reverse);
                }
                for ((z, twiddle), re) in cast_slice_mut::<T, Complex<T>>(v).iter_mut().zip(twiddles).zip(&*spare) {
                    *z = twiddle * *re;
                }
            }
        }
    }

    /// Fills the line `y` from `v`. `spare` is at least as long as that.
    #[inline(always)]
    fn after(&self, v: &[T], y: &mut [T], spare: &mut [T]) {
        let Self { len: n, trig: Trig { sine, .. }, output_twiddles: ref twiddles, .. } = *self;
        let sign = self.sign();
        let bins: &[Complex<T>] = bytemuck::cast_slice(&v[..v.len() / 2 * 2]);
        match self.trig.number {
            1 if sine => y.iter_mut().zip(&bins[1..]).for_each(|(y, bin)| *y = -bin.im),
            1 => y.iter_mut().zip(bins).for_each(|(y, bin)| *y = bin.re),
            2 => {
                y[if sine { n - 1 } else { 0 }] = bins[0].re + bins[0].re;
                let (ups, downs) = if sine { &mut y[..n - 1] } else { &mut y[1..] }.split_at_mut(n / 2);
                ups[n / 2 - 1] = (bins[n / 2] * twiddles[n / 2]).re;
                let pairs = ups.iter_mut().zip(downs.iter_mut().rev());
                for ((bin, twiddle), (up, down)) in bins[1..].iter().zip(&twiddles[1..]).zip(pairs) {
                    let z = bin * twiddle;
                    (*up, *down) = (z.re, -z.im * sign);
                }
            }
            3 => shuffle(v, y, sign),
            _ if twiddles.len() < n => {
                let (evens, odds) = spare[..n].split_at_mut(n / 2);
                for ((bin, twiddle), (even, odd)) in bins.iter().zip(twiddles).zip(evens.iter_mut().zip(odds)) {
                    Complex { re: *even, im: *odd } = bin * twiddle;
                }
                shuffle(&spare[..n], y, -sign);
            }
            _ => {
                for (k, ((y, bin), twiddle)) in y.iter_mut().zip(bins).zip(twiddles).enumerate() {
                    *y = (bin * twiddle).re * if k % 2 == 1 { sign } else { T::one() };
                }
            }
        }
        self.ends.iter().for_each(|&end| y[end] *= T::narrow(Trig::weight(Side::Output)));
    }
}

impl<T: Real> Rows for TrigRows<T> {
    type Real = T;
    type Input = T;
    type Output = T;
    const KEEPS: bool = true;

    fn most_rows(&self) -> Option<usize> {
        Some(self.lines)
    }

    unsafe fn run(&self, rows: Operands<'_, T, T>, scheme: &Scheme, scratch: Scratch) -> Result<()> {
        let (input, output) = rows.apart();
        // SAFETY: the stages are this thread's and apart, and each borrow ends before the next use of them.
        let stages = || unsafe { (scratch.slice::<T>(self.fourier.from), scratch.slice::<T>(self.fourier.to)) };
        let (from, to) = stages();
        // The plan takes a whole stage, and stale values could be subnormal and slow.
        from[input.len() / self.len * self.input_width..self.lines * self.input_width].fill(T::zero());
        with_simd!(for (x, v) in input.chunks_exact(self.len).zip(from.chunks_exact_mut(self.input_width)) {
            self.before(x, v, to);
        });
        // SAFETY: each stage has room for the larger side.
        unsafe { self.fourier.run(scheme, scratch)? };
        let (from, to) = stages();
        with_simd!(for (v, y) in to.chunks_exact(self.output_width).zip(output.chunks_exact_mut(self.len)) {
            self.after(v, y, from);
        });
        Ok(())
    }
}
