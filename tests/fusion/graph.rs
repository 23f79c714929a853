//! Functions of arrays as data, which run either through `fuse` or one step at a time on the host.

use ndarray::{ArrayD, Axis, Slice, concatenate, stack};
use omnifft::prelude::*;
use omnifft::vectorize::Out;
use omnifft::{Array, Complex, Complex64, Expr, Norm, Real, Scheme, View, fft, fuse};
use omnifft_tests::{Outcome, widened};

/// One step on the value before it. A number that is not an axis or a size names an earlier value.
#[derive(Clone, Debug)]
pub enum Op {
    Take(usize),
    Times(usize),
    Plus(usize),
    Concatenate(usize, usize),
    /// By the argument that is a number.
    Scale,
    Conjugate,
    Re,
    Power,
    /// Costly enough not to be repeated.
    Wave,
    Ramp(usize),
    Pad(usize, usize, usize),
    Slice(usize, usize, usize),
    Step(usize, isize),
    Roll(usize, isize),
    Frames(usize, usize),
    NewAxis(usize),
    Swap(usize, usize),
    Merge(usize),
    Fft(Vec<isize>, Norm),
    Ifft(Vec<isize>, Norm),
    Rfft(Vec<isize>, Norm),
    Irfft(Vec<isize>, usize, Norm),
    Sum(Vec<isize>),
    Mean(Vec<isize>),
    Max(Vec<isize>),
    Min(Vec<isize>),
    /// The sum with both neighbours along an axis.
    Stencil(usize),
    /// The mean along this axis of the product with an earlier value.
    MeanOfProduct(usize, usize),
    /// The products of each two rows, by `matmul`.
    Gram,
    /// The mean, over the first axis, of the products of each element of a row with the real part of each.
    Covariance,
    OverlapAdd(usize),
}

/// A value of the step-by-step run.
pub type Values = ArrayD<Complex64>;

/// The first three values are the arguments: two complex arrays and a real one.
#[derive(Clone, Debug)]
pub struct Graph {
    pub ops: Vec<Op>,
    pub values: Vec<Values>,
    /// The results are the last value, the real part of `second`, and where the real part of `peaks.0` is
    /// greatest along the axes `peaks.1`.
    pub second: usize,
    pub peaks: (usize, Vec<isize>),
}

const NUMBER: f64 = 0.75;

fn noise(shape: &[usize], seed: u64) -> Values {
    let values = omnifft_tests::noise::<Complex<f32>>(shape.iter().product(), seed);
    // Rounded to f32, so that either precision starts from the same numbers.
    let centred = values.iter().map(|z| Complex64::new((z.re - 0.5).into(), (z.im - 0.5).into()));
    Values::from_shape_vec(shape, centred.collect()).unwrap()
}

fn pairwise(values: &[Complex64], combine: &impl Fn(Complex64, Complex64) -> Complex64) -> Complex64 {
    match values.split_at(values.len() / 2) {
        ([], only) => only[0],
        (left, right) => combine(pairwise(left, combine), pairwise(right, combine)),
    }
}

fn fold(x: &Values, axes: &[isize], combine: impl Fn(Complex64, Complex64) -> Complex64) -> Values {
    let mut axes = axes.to_vec();
    axes.sort_unstable();
    let along = |x: Values, &axis: &isize| x.map_axis(Axis(axis as usize), |line| pairwise(&line.to_vec(), &combine));
    axes.iter().rev().fold(x.clone(), along)
}

impl Graph {
    pub fn new(shapes: [&[usize]; 3]) -> Self {
        let values = vec![noise(shapes[0], 1), noise(shapes[1], 2), noise(shapes[2], 3).mapv(|z| z.re.into())];
        Self { ops: Vec::new(), values, second: 2, peaks: (2, Vec::new()) }
    }

    pub fn last(&self) -> &Values {
        &self.values[self.values.len() - 1]
    }

    pub fn push(&mut self, op: Op) -> &mut Self {
        let (x, on_host) = (self.last(), "cpu:1/rustfft".parse::<Scheme>().unwrap());
        let options = |axes: &[isize], norm| fft::options().axes(axes.to_vec()).norm(norm).scheme(&on_host);
        let part = |axis: usize, range: std::ops::Range<usize>| x.slice_axis(Axis(axis), range.into());
        let zeros = |axis: usize, len: usize| {
            let mut shape = x.shape().to_vec();
            shape[axis] = len;
            Values::zeros(shape)
        };
        let rolled = |axis: usize, shift: isize| {
            let len = x.shape()[axis];
            let cut = (-shift).rem_euclid(len as isize) as usize;
            concatenate![Axis(axis), part(axis, cut..len), part(axis, 0..cut)]
        };
        let mean = |x: &Values, axis: usize| fold(x, &[axis as isize], |a, b| a + b) / x.shape()[axis] as f64;
        let value = match op {
            Op::Take(other) => self.values[other].clone(),
            Op::Times(other) => x * &self.values[other],
            Op::Plus(other) => x + &self.values[other],
            Op::Concatenate(axis, other) => concatenate![Axis(axis), *x, self.values[other]],
            Op::Scale => x * NUMBER,
            Op::Conjugate => x.mapv(|z| z.conj()),
            Op::Re => x.mapv(|z| z.re.into()),
            Op::Power => x.mapv(|z| z.norm_sqr().into()),
            Op::Wave => x.mapv(|z| z * (2.0 + (1.0 + z.norm_sqr()).recip().cos())),
            Op::Ramp(axis) => Values::from_shape_fn(x.shape(), |at| x[&at] * (1.0 + at[axis] as f64 / 64.0)),
            Op::Pad(axis, before, after) => concatenate![Axis(axis), zeros(axis, before), *x, zeros(axis, after)],
            Op::Slice(axis, start, end) => part(axis, start..end).to_owned(),
            Op::Step(axis, step) => x.slice_axis(Axis(axis), Slice::new(0, None, step)).to_owned(),
            Op::Roll(axis, shift) => rolled(axis, shift),
            Op::Stencil(axis) => rolled(axis, 1) + rolled(axis, -1) + x,
            Op::MeanOfProduct(axis, other) => mean(&(x * &self.values[other]), axis),
            Op::Gram => {
                let (last, conjugates) = (x.ndim() - 1, x.mapv(|z| z.conj()));
                let products = &x.clone().insert_axis(Axis(last)) * &conjugates.insert_axis(Axis(last - 1));
                fold(&products, &[last as isize + 1], |a, b| a + b)
            }
            Op::Covariance => {
                let reals = x.mapv(|z| Complex64::from(z.re)).insert_axis(Axis(x.ndim() - 1));
                mean(&(&x.clone().insert_axis(Axis(x.ndim())) * &reals), 0)
            }
            Op::OverlapAdd(hop) => {
                let (axis, len) = (x.ndim() - 2, x.shape()[x.ndim() - 1]);
                let mut sums = Values::zeros([&x.shape()[..axis], &[(x.shape()[axis] - 1) * hop + len]].concat());
                for (start, frame) in (0..).step_by(hop).zip(x.axis_iter(Axis(axis))) {
                    sums.slice_axis_mut(Axis(axis), (start..start + len).into())
                        .zip_mut_with(&frame, |sum, z| *sum += z);
                }
                sums
            }
            Op::Frames(len, hop) => {
                let (axis, starts) = (x.ndim() - 1, (0..=x.shape()[x.ndim() - 1] - len).step_by(hop));
                stack(Axis(axis), &starts.map(|start| part(axis, start..start + len)).collect::<Vec<_>>()).unwrap()
            }
            Op::NewAxis(axis) => x.clone().insert_axis(Axis(axis)),
            Op::Swap(a, b) => {
                let mut swapped = x.clone();
                swapped.swap_axes(a, b);
                swapped
            }
            Op::Merge(axis) => {
                let mut shape = x.shape().to_vec();
                shape[axis] *= shape.remove(axis + 1);
                x.to_shape(shape).unwrap().to_owned()
            }
            Op::Fft(ref axes, norm) => options(axes, norm).fftn(x).unwrap().to_ndarray().unwrap(),
            Op::Ifft(ref axes, norm) => options(axes, norm).ifftn(x).unwrap().to_ndarray().unwrap(),
            Op::Rfft(ref axes, norm) => options(axes, norm).rfftn(&x.mapv(|z| z.re)).unwrap().to_ndarray().unwrap(),
            Op::Irfft(ref axes, n, norm) => {
                options(axes, norm).irfftn(x, n).unwrap().to_ndarray().unwrap().mapv(Complex64::from)
            }
            Op::Sum(ref axes) => fold(x, axes, |a, b| a + b).mapv(|z| z.re.into()),
            Op::Mean(ref axes) => {
                fold(x, axes, |a, b| a + b) / axes.iter().map(|&axis| x.shape()[axis as usize] as f64).product::<f64>()
            }
            Op::Max(ref axes) => fold(x, axes, |a, b| a.re.max(b.re).into()).mapv(|z| z.re.into()),
            Op::Min(ref axes) => fold(x, axes, |a, b| a.re.min(b.re).into()).mapv(|z| z.re.into()),
        };
        self.ops.push(op);
        self.values.push(value);
        self
    }

    fn trace<T: Real>(&self, arguments: [Expr<Complex<T>>; 3], number: Expr<T>) -> Vec<Expr<Complex<T>>> {
        let (mut values, constant) = (arguments.to_vec(), |value: f64| Expr::constant(T::narrow(value)));
        for op in &self.ops {
            let x = values[values.len() - 1];
            values.push(match op.clone() {
                Op::Take(other) => values[other],
                Op::Times(other) => x * values[other],
                Op::Plus(other) => x + values[other],
                Op::Concatenate(axis, other) => x.concatenate(axis as isize, values[other]),
                Op::Scale => x.scale(number),
                Op::Conjugate => x.conj(),
                Op::Re => x.re().to_complex(),
                Op::Power => x.norm_sqr().to_complex(),
                Op::Wave => x.scale(constant(2.0) + (constant(1.0) + x.norm_sqr()).recip().cos()),
                Op::Ramp(axis) => x.scale(constant(1.0) + x.indices(axis as isize).cast::<T>() / constant(64.0)),
                Op::Pad(axis, before, after) => x.pad(axis as isize, before, after),
                Op::Slice(axis, start, end) => x.slice(axis as isize, start..end),
                Op::Step(axis, step) => x.step_by(axis as isize, step),
                Op::Roll(axis, shift) => x.roll(axis as isize, shift),
                Op::Frames(len, hop) => x.frames(len, hop),
                Op::NewAxis(axis) => x.new_axis(axis as isize),
                Op::Swap(a, b) => x.swap_axes(a as isize, b as isize),
                Op::Merge(axis) => x.merge_axes(axis as isize),
                Op::Fft(axes, norm) => x.fftn(axes, norm),
                Op::Ifft(axes, norm) => x.ifftn(axes, norm),
                Op::Rfft(axes, norm) => x.re().rfftn(axes, norm),
                Op::Irfft(axes, n, norm) => x.irfftn(axes, n, norm).to_complex(),
                Op::Sum(axes) => x.re().sum(axes).to_complex(),
                Op::Mean(axes) => x.mean(axes),
                Op::Max(axes) => x.re().max_axis(axes).to_complex(),
                Op::Min(axes) => x.re().min_axis(axes).to_complex(),
                Op::Stencil(axis) => x.roll(axis as isize, 1) + x.roll(axis as isize, -1) + x,
                Op::MeanOfProduct(axis, other) => (x * values[other]).mean(axis as isize),
                Op::Gram => x.matmul(x.conj().swap_axes(-1, -2)),
                Op::Covariance => x.new_axis(-1).scale(x.re().new_axis(-2)).mean(0),
                Op::OverlapAdd(hop) => x.overlap_add(hop),
            });
        }
        values
    }

    /// For each value, a bound on what rounding errors of relative size 1 in all steps do to an element.
    fn sensitivities(&self) -> Vec<f64> {
        let size = |at: usize| self.values[at].iter().map(|z| z.norm()).fold(0.0, f64::max);
        let mut errors = vec![0.0; 3];
        for (before, op) in (2..).zip(&self.ops) {
            let ratio = |axes: &[isize]| {
                axes.iter().map(|&axis| self.values[before].shape()[axis as usize] as f64).product::<f64>()
            };
            let (own, error) = (size(before), errors[before]);
            errors.push(
                size(before + 1)
                    + match *op {
                        Op::Take(other) => errors[other],
                        Op::Times(other) => error * size(other) + errors[other] * own,
                        Op::Plus(other) | Op::Concatenate(_, other) => error + errors[other],
                        Op::Power => 2.0 * error * own,
                        Op::Stencil(_) => 3.0 * (error + own),
                        Op::MeanOfProduct(_, other) => (error + own) * size(other) + errors[other] * own,
                        Op::Gram => (2.0 * error + own) * own * ratio(&[self.values[before].ndim() as isize - 1]),
                        Op::Covariance => (2.0 * error + own) * own,
                        Op::OverlapAdd(_) => (error + own) * ratio(&[self.values[before].ndim() as isize - 2]).sqrt(),
                        Op::Wave => 4.0 * error,
                        Op::Ramp(axis) => error * (1.0 + ratio(&[axis as isize]) / 64.0),
                        Op::Sum(ref axes) => (error + own) * ratio(axes).sqrt(),
                        Op::Mean(_) => error + own,
                        // Errors add up at random, and a transform's scaling acts on them as on the data.
                        Op::Fft(ref axes, norm) | Op::Rfft(ref axes, norm) => {
                            (error + own) * gain(ratio(axes), norm, Norm::Forward)
                        }
                        Op::Ifft(ref axes, norm) => (error + own) * gain(ratio(axes), norm, Norm::Backward),
                        Op::Irfft(ref axes, _, norm) => {
                            let points = axes
                                .iter()
                                .map(|&axis| self.values[before + 1].shape()[axis as usize] as f64)
                                .product();
                            (error + own) * gain(points, norm, Norm::Backward)
                        }
                        _ => error,
                    },
            );
        }
        errors
    }

    /// Checks the fused function against the step-by-step values, and gives its explanation.
    pub fn check<T: Real>(&self) -> Result<omnifft::Explanation, Box<dyn std::error::Error>> {
        let (last, second, peaks, axes) = (self.values.len() - 1, self.second, self.peaks.0, &self.peaks.1);
        let function = fuse(|a: Expr<Complex<T>>, b: Expr<Complex<T>>, c: Expr<T>, number: Expr<T>| {
            let values = self.trace([a, b, c.to_complex()], number);
            (values[last], values[second].re(), values[peaks].re().argmax(axes.clone()))
        });
        let [a, b] = [0, 1].map(|at| self.values[at].mapv(|z| Complex::new(T::narrow(z.re), T::narrow(z.im))));
        // The real argument lies backwards in memory, and off any alignment.
        let c: Vec<T> = self.values[2].iter().map(|z| T::narrow(z.re)).chain([T::nan()]).collect();
        let c: Vec<T> = if self.ops.len().is_multiple_of(2) { c } else { c.into_iter().rev().collect() };
        let c = View::new(&c).step_by(0, if self.ops.len().is_multiple_of(2) { 1 } else { -1 })?;
        let c = c.slice(0, ..self.values[2].len())?.reshape(self.values[2].shape())?;
        let (results, explanation) = omnifft::explain(|| function.apply((&a, &b, c.clone(), T::narrow(NUMBER))));
        let (results, bounds) = (results?, self.sensitivities());
        let bound = |at: usize| 4.0 * T::epsilon().widen() * bounds[at];
        let compare = |at: usize, shape: &[usize], actual: Vec<Complex64>, expected: &Values| -> Outcome {
            let off = actual.iter().zip(expected).position(|(a, b)| (a - b).norm() > bound(at) || a.is_nan());
            match (shape == expected.shape(), off) {
                (true, None) => Ok(()),
                _ => Err(format!(
                    "value {at} of shape {shape:?} is off at {off:?}: {:?}, bound {:e}\n{:?}\n{:?} {second} {peaks} {axes:?}\n{explanation}",
                    off.map(|off| (actual[off], expected.iter().nth(off))), bound(at),
                    self.ops,
                    self.values.iter().map(Values::shape).collect::<Vec<_>>()
                ).into()),
            }
        };
        compare(last, results.0.shape(), widened(&results.0), &self.values[last])?;
        compare(second, results.1.shape(), widened(&results.1), &self.values[second].mapv(|z| z.re.into()))?;
        // In place has other steps, which PoCL would take as long again to compile.
        if results.0.shape() == a.shape() && results.0.scheme().device_kind() != "opencl" {
            let (mut state, mut others) = (Array::from_data(&a)?, (results.1.try_clone()?, results.2.try_clone()?));
            function.apply_in_place((Out, &b, c, T::narrow(NUMBER)), (&mut state, &mut others.0, &mut others.1))?;
            compare(last, state.shape(), widened(&state), &self.values[last])?;
            compare(second, others.0.shape(), widened(&others.0), &self.values[second].mapv(|z| z.re.into()))?;
        }
        // Of nearly equal peaks any is right, so it is the value at the position that counts.
        let (x, mut order) = (&self.values[peaks], Vec::from_iter(0..self.values[peaks].ndim()));
        order.sort_by_key(|&axis| axes.contains(&(axis as isize)));
        let greatest = fold(x, axes, |a, b| a.re.max(b.re).into()).mapv(|z| Complex64::from(z.re));
        let lines: Vec<f64> = x.view().permuted_axes(order).iter().map(|z| z.re).collect();
        let found = lines.chunks(lines.len() / greatest.len()).zip(results.2.to_vec()?);
        compare(
            peaks,
            results.2.shape(),
            found.map(|(line, at)| line.get(at as usize).map_or(f64::NAN, |&x| x).into()).collect(),
            &greatest,
        )?;
        Ok(explanation)
    }
}

/// The steps that run a transform together with the math around it.
pub fn fused_steps(explanation: &omnifft::Explanation) -> Vec<String> {
    explanation.steps().iter().filter(|step| step.contains("fused load")).cloned().collect()
}

/// What a transform of `points` does to the size of noise. It divides by their number under `dividing`.
fn gain(points: f64, norm: Norm, dividing: Norm) -> f64 {
    match norm {
        Norm::Ortho => 1.0,
        _ if norm == dividing => points.sqrt().recip(),
        _ => points.sqrt(),
    }
}
