//! One transform with one arrangement of its operands, checked against the reference.

use std::fmt::{self, Display};

use num_complex::{Complex32, Complex64};
use omnifft_core::backend::Direction;
use omnifft_core::{Array, AsView, AsViewMut, Fft, Ifft, Norm, Plan, Scheme, View, ViewMut};
use omnifft_ir::{DType, Signal};

use crate::measure::{Outcome, error_bound, nan, noise, same_bits, widen, within};
use crate::reference::Exact;

/// Where an operand's elements lie in a flat buffer.
#[derive(Clone, Debug)]
pub(crate) struct Arrangement {
    pub first: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub buffer_len: usize,
}

impl Arrangement {
    pub fn packed(shape: &[usize]) -> Self {
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product::<usize>() as isize).collect();
        Self { first: 0, shape: shape.to_vec(), strides, buffer_len: shape.iter().product() }
    }

    /// The position of each element, in C order.
    fn positions(&self) -> Vec<usize> {
        self.shape.iter().zip(&self.strides).fold(vec![self.first], |starts, (&len, &stride)| {
            starts
                .into_iter()
                .flat_map(|start| (0..len as isize).map(move |i| start.wrapping_add_signed(i * stride)))
                .collect()
        })
    }
}

/// A flat buffer in the caller's memory, or on the scheme's device.
enum Buffer<T> {
    Host(Vec<T>),
    Device(Array<T>),
}

impl<T: Signal> Buffer<T> {
    fn new(values: &[T], device: Option<&Scheme>) -> omnifft_core::Result<Self> {
        device.map_or_else(
            || Ok(Self::Host(values.to_vec())),
            |scheme| scheme.run(|| Array::from_data(values).map(Self::Device)),
        )
    }

    fn view(&self) -> View<'_, T> {
        match self {
            Self::Host(values) => values.as_view(),
            Self::Device(array) => array.view(),
        }
    }

    fn arranged(&mut self, at: &Arrangement) -> omnifft_core::Result<ViewMut<'_, T>> {
        let flat = match self {
            Self::Host(values) => values.as_view_mut(),
            Self::Device(array) => array.view_mut(),
        };
        flat.strided(at.first, &at.shape, &at.strides)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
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
    pub fn check(&self, scheme: &Scheme) -> Outcome {
        match self.dtype {
            DType::F32 => self.check_as::<f32>(scheme),
            DType::F64 => self.check_as::<f64>(scheme),
            DType::C32 => self.check_as::<Complex32>(scheme),
            _ => self.check_as::<Complex64>(scheme),
        }
    }

    fn points(&self) -> usize {
        self.axes.iter().map(|&axis| self.shape[axis]).product()
    }

    /// Judges `output` as the transform of `input`. Both are in C order.
    fn judge<A: Signal, B: Signal>(&self, input_shape: &[usize], input: &[A], output: &[B]) -> Outcome {
        let mut exact = Exact::new(input_shape, &input.iter().copied().map(widen).collect::<Vec<_>>());
        let spectrum = spectrum_shape(self.dtype, &self.shape, &self.axes);
        let forward = self.direction == Direction::Forward;
        for &axis in &self.axes {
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
        within("values", output, &exact.rounded(divisor), error_bound::<B>(self.points()))
    }

    fn check_as<T: Signal>(&self, scheme: &Scheme) -> Outcome {
        let axes = self.axes.iter().map(|&axis| axis as isize);
        let plan = Plan::<T>::builder(&self.shape[..])
            .axes(axes)
            .norm(self.norm)
            .scheme(scheme)
            .crop_or_pad()
            .lazy()
            .build()?;
        let device = self.on_device.then_some(scheme);
        match (&self.input, self.direction) {
            (Some(input), Direction::Forward) => self.out_of_place(device, input, |from, to| plan.fft_view(from, to)),
            (Some(input), Direction::Inverse) => self.out_of_place(device, input, |from, to| plan.ifft_view(from, to)),
            (None, Direction::Forward) => {
                self.in_place::<T, T::Spectrum, _>(device, |data| plan.fft_view_in_place(data))
            }
            (None, Direction::Inverse) => {
                self.in_place::<T::Spectrum, T, _>(device, |data| plan.ifft_view_in_place(data))
            }
        }
    }

    /// Noise at `positions`, and NaN in the gaps.
    fn fill<T: Signal>(&self, buffer: &mut [T], positions: &[usize]) -> Vec<T> {
        let values = noise(positions.len(), self.seed, self.seed.is_multiple_of(2));
        positions.iter().zip(values).for_each(|(&position, value)| buffer[position] = value);
        positions.iter().map(|&position| buffer[position]).collect()
    }

    /// Runs `transform` twice on `before`, and returns what it made of the buffer.
    fn run_twice<T: Signal>(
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

    fn out_of_place<A: Signal, B: Signal>(
        &self,
        device: Option<&Scheme>,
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
        self.judge(&at.shape, &values, &repeated_result(&runs, &self.output.positions())?)
    }

    fn in_place<A: Signal, B: Signal, C: Signal>(
        &self,
        device: Option<&Scheme>,
        transform: impl Fn(ViewMut<'_, C>) -> omnifft_core::Result<()>,
    ) -> Outcome {
        let mut signal = Arrangement { shape: self.shape.clone(), ..self.output.clone() };
        if !self.dtype.is_complex() {
            signal.first *= 2;
            signal.strides =
                signal.strides[..signal.strides.len() - 1].iter().map(|stride| 2 * stride).chain([1]).collect();
        }
        let (from, to) =
            if self.direction == Direction::Forward { (&signal, &self.output) } else { (&self.output, &signal) };
        let mut flat = vec![nan::<C>(); self.output.buffer_len];
        let values = self.fill::<A>(bytemuck::cast_slice_mut(&mut flat), &from.positions());
        let runs = self.run_twice(device, &flat, transform)?.map(|run| bytemuck::cast_slice::<C, B>(&run).to_vec());
        self.judge(&from.shape, &values, &repeated_result(&runs, &to.positions())?)
    }
}

/// The elements at `positions`, which must be the same in both runs.
fn repeated_result<T: Signal>(runs: &[Vec<T>; 2], positions: &[usize]) -> Result<Vec<T>, &'static str> {
    let [first, second]: [Vec<T>; 2] =
        runs.each_ref().map(|run| positions.iter().map(|&position| run[position]).collect());
    if same_bits(&first, &second) { Ok(first) } else { Err("a second run gave different bits") }
}
