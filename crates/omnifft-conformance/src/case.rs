//! One transform with one arrangement of its operands, checked against the reference.

use std::fmt::{self, Display};

use num_complex::{Complex32, Complex64};
use omnifft_core::backend::{Direction, Precision};
use omnifft_core::{Fft, Ifft, Norm, Plan, PlanBuilder, Scheme, TrigType, View, ViewMut};
use omnifft_ir::{Complex16, DType, Real, Sample, f16};

use crate::arrangement::{Arrangement, Buffer};
use crate::measure::{Outcome, bound_of, epsilon, nan, noise, real_bins_are_real, same_bits, widen, within};
use crate::memo::Memo;
use crate::reference::{Exact, period};

/// Which transform a case is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Family {
    Fourier,
    /// With a spectrum of this type, and arithmetic in this precision.
    Mixed {
        spectrum: DType,
        compute: Precision,
    },
    Trig {
        sine: bool,
        number: u8,
        orthogonalize: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub family: Family,
    /// The type of the signal.
    pub dtype: DType,
    pub direction: Direction,
    /// The shape of the signal.
    pub shape: Vec<usize>,
    pub axes: Vec<usize>,
    pub norm: Norm,
    /// `None` is in place, in the arrangement of `output`, which is then the spectrum's.
    pub input: Option<Arrangement>,
    pub output: Arrangement,
    pub on_device: bool,
    pub seed: u64,
}

/// The shape of the spectrum of a signal.
pub(crate) fn spectrum_shape(dtype: DType, shape: &[usize], axes: &[usize]) -> Vec<usize> {
    let halved = axes.last().filter(|_| !dtype.is_complex());
    shape.iter().enumerate().map(|(axis, &len)| if halved == Some(&axis) { len / 2 + 1 } else { len }).collect()
}

impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dtype, direction, shape, axes, norm, input, output, .. } = self;
        write!(f, "{:?} ", self.family)?;
        write!(f, "{direction:?} {dtype} of shape {shape:?} over axes {axes:?}, norm {norm}, ")?;
        match input {
            Some(Arrangement { first, shape, strides, .. }) => {
                write!(f, "from {shape:?} by {strides:?} at {first} to")?
            }
            None => write!(f, "in place")?,
        }
        write!(f, " {:?} at {}, in {}", output.strides, output.first, if self.on_device { "arrays" } else { "slices" })
    }
}

impl Case {
    pub fn check(&self, scheme: &Scheme, memo: &Memo) -> Outcome {
        match (self.family, self.dtype) {
            (Family::Trig { sine, number, orthogonalize }, dtype) => {
                let kind = TrigType::new(number)?.orthogonalize(orthogonalize);
                if dtype == DType::F32 {
                    self.check_trig::<f32>(scheme, memo, sine, kind)
                } else {
                    self.check_trig::<f64>(scheme, memo, sine, kind)
                }
            }
            (Family::Mixed { spectrum: DType::C16, .. }, DType::F32) => self.check_as::<f32, Complex16>(scheme, memo),
            (Family::Mixed { spectrum: DType::C16, .. }, DType::C32) => {
                self.check_as::<Complex32, Complex16>(scheme, memo)
            }
            (Family::Mixed { spectrum: DType::C32, .. }, DType::C16) => {
                self.check_as::<Complex16, Complex32>(scheme, memo)
            }
            (Family::Mixed { spectrum: DType::C64, .. }, DType::F16) => self.check_as::<f16, Complex64>(scheme, memo),
            (_, DType::F16) => self.check_as::<f16, Complex16>(scheme, memo),
            (_, DType::C16) => self.check_as::<Complex16, Complex16>(scheme, memo),
            (_, DType::F32) => self.check_as::<f32, Complex32>(scheme, memo),
            (_, DType::F64) => self.check_as::<f64, Complex64>(scheme, memo),
            (_, DType::C32) => self.check_as::<Complex32, Complex32>(scheme, memo),
            _ => self.check_as::<Complex64, Complex64>(scheme, memo),
        }
    }

    /// What the norm and the error bound count as the transform's size.
    fn points(&self) -> usize {
        let size = |len: usize| {
            if let Family::Trig { sine, number, .. } = self.family { period(sine, number, len) } else { len }
        };
        self.axes.iter().map(|&axis| size(self.shape[axis])).product()
    }

    /// The exact transform of `input`. Both are in C order.
    fn expected(&self, input_shape: &[usize], input: &[Complex64]) -> Vec<Complex64> {
        let mut exact = Exact::new(input_shape, input);
        let spectrum = spectrum_shape(self.dtype, &self.shape, &self.axes);
        let forward = self.direction == Direction::Forward;
        for &axis in &self.axes {
            if let Family::Trig { sine, number, orthogonalize } = self.family {
                exact.resize(axis, self.shape[axis]);
                exact.trig(axis, sine, if forward || number % 3 == 1 { number } else { 5 - number }, orthogonalize);
                continue;
            }
            exact.resize(axis, if forward { self.shape[axis] } else { spectrum[axis] });
            if !forward && !self.dtype.is_complex() && self.axes.last() == Some(&axis) {
                exact.mirror(axis, self.shape[axis]);
            }
            exact.transform(axis, self.direction);
            if forward {
                exact.resize(axis, spectrum[axis]);
            }
        }
        let divisor = match (self.norm, forward) {
            (Norm::Ortho, _) => (self.points() as f64).sqrt(),
            (Norm::Forward, true) | (Norm::Backward, false) => self.points() as f64,
            _ => 1.0,
        };
        exact.rounded(divisor)
    }

    /// Judges `output` as the transform of `input`.
    fn judge<A: Sample, B: Sample>(&self, memo: &Memo, input_shape: &[usize], input: &[A], output: &[B]) -> Outcome {
        let compute = || self.expected(input_shape, &Vec::from_iter(input.iter().copied().map(widen)));
        let (expected, stored) = (memo.get(format!("{self:?}"), compute), Precision::of(B::DTYPE));
        let compute = if let Family::Mixed { compute, .. } = self.family { compute } else { stored };
        let narrowing = if stored.real().size() < compute.real().size() { epsilon(stored) / 2.0 } else { 0.0 };
        let error = within("values", output, &expected, bound_of(compute, self.points()) + narrowing)?;
        if !A::DTYPE.is_complex() && B::DTYPE.is_complex() {
            real_bins_are_real(output, &self.shape, &self.axes)?;
        }
        Ok(error)
    }

    fn builder<T: Sample>(&self, scheme: &Scheme) -> PlanBuilder<T> {
        let axes = Vec::from_iter(self.axes.iter().map(|&axis| axis as isize));
        let builder = Plan::builder(&self.shape[..]).axes(axes).norm(self.norm).scheme(scheme).crop_or_pad().lazy();
        if let Family::Mixed { compute, .. } = self.family { builder.compute(compute) } else { builder }
    }

    fn check_as<T: Sample, S: Sample<Spectrum = S>>(&self, scheme: &Scheme, memo: &Memo) -> Outcome {
        let (plan, device) = (self.builder::<T>(scheme).spectrum::<S>().build()?, self.on_device.then_some(scheme));
        match (&self.input, self.direction) {
            (Some(input), Direction::Forward) => {
                self.out_of_place(device, memo, input, |from, to| plan.fft_view(from, to))
            }
            (Some(input), Direction::Inverse) => {
                self.out_of_place(device, memo, input, |from, to| plan.ifft_view(from, to))
            }
            (None, Direction::Forward) => self.in_place::<T, S, _>(device, memo, |data| plan.fft_view_in_place(data)),
            (None, Direction::Inverse) => self.in_place::<S, T, _>(device, memo, |data| plan.ifft_view_in_place(data)),
        }
    }

    fn check_trig<T: Real>(&self, scheme: &Scheme, memo: &Memo, sine: bool, kind: TrigType) -> Outcome {
        let (builder, device) = (self.builder::<T>(scheme), self.on_device.then_some(scheme));
        let plan = if sine { builder.build_dst(kind)? } else { builder.build_dct(kind)? };
        match (&self.input, self.direction) {
            (Some(input), Direction::Forward) => {
                self.out_of_place(device, memo, input, |from, mut to| plan.forward(&from, &mut to))
            }
            (Some(input), Direction::Inverse) => {
                self.out_of_place(device, memo, input, |from, mut to| plan.inverse(&from, &mut to))
            }
            (None, Direction::Forward) => {
                self.in_place::<T, T, _>(device, memo, |mut data| plan.forward_in_place(&mut data))
            }
            (None, Direction::Inverse) => {
                self.in_place::<T, T, _>(device, memo, |mut data| plan.inverse_in_place(&mut data))
            }
        }
    }

    /// Noise at `positions`, and NaN in the gaps.
    fn fill<T: Sample>(&self, buffer: &mut [T], positions: &[usize]) -> Vec<T> {
        let values = noise(positions.len(), self.seed, self.seed.is_multiple_of(2));
        positions.iter().zip(values).for_each(|(&position, value)| buffer[position] = value);
        positions.iter().map(|&position| buffer[position]).collect()
    }

    /// Runs `transform` twice on `before`, and returns what it made of the buffer.
    fn run_twice<T: Sample>(
        &self,
        device: Option<&Scheme>,
        before: &[T],
        transform: impl Fn(ViewMut<'_, T>) -> omnifft_core::Result<()>,
    ) -> Result<[Vec<T>; 2], Box<dyn std::error::Error>> {
        let run = || -> Result<Vec<T>, Box<dyn std::error::Error>> {
            let mut buffer = Buffer::new(before, device)?;
            transform(buffer.arranged(&self.output)?)?;
            let after = buffer.view().to_vec()?;
            let mut expected = before.to_vec();
            self.output.positions().into_iter().for_each(|position| expected[position] = after[position]);
            if same_bits(&after, &expected) {
                Ok(after)
            } else {
                Err("it wrote between the elements of its output".into())
            }
        };
        Ok([run()?, run()?])
    }

    fn out_of_place<A: Sample, B: Sample>(
        &self,
        device: Option<&Scheme>,
        memo: &Memo,
        at: &Arrangement,
        transform: impl Fn(View<'_, A>, ViewMut<'_, B>) -> omnifft_core::Result<()>,
    ) -> Outcome {
        let mut flat = vec![nan(); at.buffer_len];
        let values = self.fill(&mut flat, &at.positions());
        let input = Buffer::new(&flat, device)?;
        let view = input.view().strided(at.first, &at.shape, &at.strides)?;
        let runs =
            self.run_twice(device, &vec![nan(); self.output.buffer_len], |output| transform(view.clone(), output))?;
        if !same_bits(&input.view().to_vec()?, &flat) {
            return Err("it changed its input".into());
        }
        self.judge(memo, &at.shape, &values, &repeated_result(&runs, &self.output.positions())?)
    }

    fn in_place<A: Sample, B: Sample, C: Sample>(
        &self,
        device: Option<&Scheme>,
        memo: &Memo,
        transform: impl Fn(ViewMut<'_, C>) -> omnifft_core::Result<()>,
    ) -> Outcome {
        let mut signal = Arrangement { shape: self.shape.clone(), ..self.output.clone() };
        if !self.dtype.is_complex() && C::DTYPE.is_complex() {
            signal.first *= 2;
            signal.strides =
                signal.strides[..signal.strides.len() - 1].iter().map(|stride| 2 * stride).chain([1]).collect();
        }
        let (from, to) =
            if self.direction == Direction::Forward { (&signal, &self.output) } else { (&self.output, &signal) };
        let mut flat = vec![nan::<C>(); self.output.buffer_len];
        let values = self.fill::<A>(bytemuck::cast_slice_mut(&mut flat), &from.positions());
        let runs = self.run_twice(device, &flat, transform)?.map(|run| bytemuck::cast_slice::<C, B>(&run).to_vec());
        self.judge(memo, &from.shape, &values, &repeated_result(&runs, &to.positions())?)
    }
}

/// The elements at `positions`, which must be the same in both runs.
fn repeated_result<T: Sample>(runs: &[Vec<T>; 2], positions: &[usize]) -> Result<Vec<T>, &'static str> {
    let [first, second]: [Vec<T>; 2] =
        runs.each_ref().map(|run| positions.iter().map(|&position| run[position]).collect());
    if same_bits(&first, &second) { Ok(first) } else { Err("a second run gave different bits") }
}
