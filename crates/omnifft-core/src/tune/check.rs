//! Checks a vendor's plan before it serves a call.
//!
//! A library can be wrong at a few lengths, in a few bins, on one kind of processor and in one release. So each new plan
//! transforms noise once, and its whole output is compared with that of a backend of omnifft's own.
#![allow(unsafe_code)]

use omnifft_ir::Real;

use super::program_by_rule;
use crate::layout::{Layout, LoopNest, for_each_offset};
use crate::math::prime_factors;
use crate::memory::{HostMemory, try_vec, with_scratch};
use crate::runtime::{Address, Call, FftPlan, Scheme, unrecorded};
use crate::spec::Side::{self, Input, Output};
use crate::spec::{Dim, FullProblem, Precision, Problem, Subject};
use crate::support::capacity::check_host_capacity;
use crate::{Error, Result};

/// The part of the contract's bound that a plan may use here. The rest is room for other input.
const MARGIN: f64 = 0.7;

/// A larger batch runs slice by slice, so that its check takes the time and the memory of one slice.
const SLICE_POINTS: usize = 1 << 22;

/// A slice grows up to this size to give each thread a transform.
const MAX_SLICE_POINTS: usize = 1 << 26;

/// A line with a larger prime factor may go by Rader's or Bluestein's convolution.
const MAX_RADIX: usize = 13;

/// The input of a check.
#[derive(Clone, Copy, PartialEq)]
enum Probe {
    Noise,
    /// Each of the two convolutions turns one of these into a single bin, where an error in its filter is not averaged away.
    ChirpAndMean,
}

/// What `make` plans for `problem` or for slices of its batch, on the host. A plan that differs from `simd`'s is
/// [`Error::Unsupported`], which declines.
pub fn checked_plan(
    problem: &Problem,
    scheme: &Scheme,
    make: impl Fn(&Problem) -> Result<Box<dyn FftPlan>>,
) -> Result<Box<dyn FftPlan>> {
    let reference = Scheme::cpu()?.with_threads(1)?.with_fft_backends(["simd"])?;
    let plan = |problem: &Problem| {
        let operands = Operands::new(problem)?;
        let plan = make(problem)?;
        unrecorded(|| match problem.precision {
            Precision::Double => operands.check::<f64>(&*plan, scheme, &reference),
            _ => operands.check::<f32>(&*plan, scheme, &reference),
        })
        .map(|()| plan)
    };
    let Some((axis, rows)) = slicing(problem, scheme.threads()) else { return plan(problem) };
    let with_rows = |rows: usize| {
        let mut slice = problem.clone();
        slice.loops[axis].len = rows;
        slice.merge_loops();
        plan(&slice)
    };
    let Dim { len, input_stride, output_stride } = problem.loops[axis];
    let bytes = |side: Side, stride: isize| stride * (rows * problem.dtype(side).size()) as isize;
    Ok(Box::new(Sliced {
        whole: with_rows(rows)?,
        rest: (len % rows > 0).then(|| with_rows(len % rows)).transpose()?,
        steps: Dim {
            len: len / rows,
            input_stride: bytes(Input, input_stride),
            output_stride: bytes(Output, output_stride),
        },
    }))
}

/// The loop along which a large batch is cut, and the rows of a slice. Every slice is aligned as the first is.
fn slicing(problem: &Problem, threads: usize) -> Option<(usize, usize)> {
    let (axis, dim) = problem.loops.iter().enumerate().max_by_key(|(_, dim)| dim.len)?;
    let row_points = problem.points() * (problem.batch() / dim.len);
    let rows = threads.clamp(SLICE_POINTS / row_points, MAX_SLICE_POINTS / row_points).max(1);
    let keeps_alignment = |&rows: &usize| {
        let bytes = |side: Side| rows * problem.strides(side)[axis].unsigned_abs() * problem.dtype(side).size();
        bytes(Input).is_multiple_of(16) && bytes(Output).is_multiple_of(16)
    };
    (rows..dim.len).find(keeps_alignment).map(|rows| (axis, rows))
}

/// A batch as whole slices, and then a shorter one.
struct Sliced {
    whole: Box<dyn FftPlan>,
    rest: Option<Box<dyn FftPlan>>,
    /// The number of whole slices, and the bytes from one to the next.
    steps: Dim,
}

impl Sliced {
    fn plans(&self) -> impl Iterator<Item = &Box<dyn FftPlan>> {
        [&self.whole].into_iter().chain(&self.rest)
    }
}

impl FftPlan for Sliced {
    fn scratch_bytes(&self) -> usize {
        self.plans().map(|plan| plan.scratch_bytes()).max().unwrap_or(0)
    }

    fn table_bytes(&self) -> usize {
        self.plans().map(|plan| plan.table_bytes()).sum()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let slices = std::iter::repeat_n(&self.whole, self.steps.len).chain(&self.rest);
        (0..).zip(slices).try_for_each(|(index, plan)| {
            // SAFETY: the slices together are the caller's operands, and each has the plan that was made for it.
            unsafe { plan.execute(&call.at(self.steps, index)) }
        })
    }
}

/// One operand in host memory, taken as reals.
struct Reals {
    _memory: HostMemory,
    first: Address,
    layout: Layout,
}

impl Reals {
    /// Room for `side`, whose gaps are never touched and so cost no memory.
    fn new(problem: &Problem, side: Side) -> Result<Self> {
        let dtype = problem.dtype(side);
        let (mut shape, mut strides) = (problem.shape(side), problem.strides(side));
        strides.iter_mut().for_each(|stride| *stride *= dtype.parts() as isize);
        shape.push(dtype.parts());
        strides.push(1);
        let layout = Layout::strided(&shape, &strides)?;
        let ((low, places), size) = (layout.span(), dtype.part().size());
        let before = (low.unsigned_abs() * size).next_multiple_of(16);
        let memory = HostMemory::new(before + places * size)?;
        Ok(Self { first: memory.address().add_bytes(before as isize), _memory: memory, layout })
    }
}

/// The memory of a check.
struct Operands<'a> {
    problem: &'a Problem,
    /// The same out of place, into an output with no gaps.
    reference_problem: Problem,
    input: Reals,
    /// `None` in place.
    output: Option<Reals>,
    expected: Reals,
}

impl<'a> Operands<'a> {
    fn new(problem: &'a Problem) -> Result<Self> {
        let mut reference_problem = Problem { in_place: false, prepared: false, aligned: [true; 2], ..problem.clone() };
        let dense = Layout::strided(&problem.shape(Output), &problem.strides(Output))?.dense();
        reference_problem.set_strides(Output, &dense.strides);
        // Core can reduce anything but one packed line, so other problems leave most of the memory to the caller.
        let is_packed = problem.is_packed(Input) && problem.is_packed(Output);
        let is_line = problem.dims.len() == 1 && problem.loops.is_empty() && is_packed;
        let copies = if problem.in_place { 2 } else { 3 } * if is_line { 1 } else { 3 } + 1;
        let allocate = || {
            check_host_capacity((dense.len() * problem.dtype(Output).size()).saturating_mul(copies))?;
            Ok(Self {
                problem,
                input: Reals::new(problem, Input)?,
                output: (!problem.in_place).then(|| Reals::new(problem, Output)).transpose()?,
                expected: Reals::new(&reference_problem, Output)?,
                reference_problem,
            })
        };
        allocate().map_err(|error| match error {
            Error::OutOfMemory { .. } if !is_line => {
                Error::Unsupported("its plan would take too much memory to check".into())
            }
            other => other,
        })
    }

    /// Calls `visit` with the offset of each line along the input's last axis, and the step and the count of its elements.
    fn for_each_line(&self, mut visit: impl FnMut(isize, isize, usize)) {
        // The layout's last axis is that of an element's parts.
        let Layout { shape, strides } = &self.input.layout;
        let axis = shape.len() - 2;
        for_each_offset(&shape[..axis], [&strides[..axis]], |[first]| visit(first, strides[axis], shape[axis]));
    }

    /// `T` is the problem's real type.
    fn fill<T: Real>(&self, probe: Probe) -> Result<()> {
        let (layout, problem) = (&self.input.layout, self.problem);
        // SAFETY: every offset below is that of a part of one of the input's elements.
        let set = |at: isize, value: f64| unsafe { *self.input.first.as_ptr::<T>().offset(at) = T::narrow(value) };
        match probe {
            Probe::Noise => {
                let (nest, mut random) =
                    (LoopNest::new(&layout.shape, &[&layout.strides]), fastrand::Rng::with_seed(0));
                for_each_offset(&nest.shape, [&nest.strides[0]], |[at]| set(at, random.f64() - 0.5));
            }
            Probe::ChirpAndMean => {
                let chirp = |t: usize| crate::math::chirp(t, problem.points(), problem.direction).conj();
                let mut line = try_vec(problem.points())?;
                line.extend((0..problem.points()).map(|t| chirp(t) + 1.0));
                let is_complex = problem.dtype(Input).is_complex();
                self.for_each_line(|first, step, count| {
                    for (t, value) in (0..).zip(&line[..count]) {
                        set(first + t * step, value.re);
                        if is_complex {
                            set(first + t * step + 1, value.im);
                        }
                    }
                });
            }
        }
        if problem.prepared {
            let has_nyquist = problem.points().is_multiple_of(2);
            self.for_each_line(|first, step, count| {
                set(first + 1, 0.0);
                set(first + 1 + if has_nyquist { (count - 1) as isize * step } else { 0 }, 0.0);
            });
        }
        Ok(())
    }

    /// The relative L2 distance of `output` from the expected values.
    fn error<T: Real>(&self, output: &Reals) -> f64 {
        let nest = LoopNest::new(&output.layout.shape, &[&output.layout.strides, &self.expected.layout.strides]);
        let (mut difference, mut size) = (0.0, 0.0);
        for_each_offset(&nest.shape, [&nest.strides[0], &nest.strides[1]], |[at, expected_at]| {
            // SAFETY: the offsets are those of the two operands' elements.
            let (actual, expected) = unsafe {
                (*output.first.as_ptr::<T>().offset(at), *self.expected.first.as_ptr::<T>().offset(expected_at))
            };
            difference += (actual - expected).widen().powi(2);
            size += expected.widen().powi(2);
        });
        (difference / size).sqrt()
    }

    /// The two plans' errors are independent, so their distance is more than the error of either.
    fn check<T: Real>(&self, plan: &dyn FftPlan, scheme: &Scheme, reference: &Scheme) -> Result<()> {
        let (input, output) = (self.input.first, self.output.as_ref().unwrap_or(&self.input));
        let mut reference_problem = self.reference_problem.clone();
        reference_problem.merge_loops();
        let (problem, expected) =
            (self.problem, program_by_rule(reference, &Subject::Transform(FullProblem::bare(reference_problem)))?);
        let points: f64 = problem.dims.iter().map(|dim| problem.kind.period(dim.len) as f64).product();
        let allowed = MARGIN * 3.0 * T::epsilon().widen() * points.log2().sqrt();
        let convolves = problem.dims.len() == 1 && prime_factors(problem.points()).last() > Some(&MAX_RADIX);
        for probe in [Probe::Noise].into_iter().chain(convolves.then_some(Probe::ChirpAndMean)) {
            self.fill::<T>(probe)?;
            // SAFETY: the operands lie as each problem says. The reference goes first, since it keeps the input.
            unsafe {
                expected.run_transform(reference, input, self.expected.first)?;
                with_scratch(scheme, plan.scratch_bytes(), |scratch| {
                    plan.execute(&Call { scheme, input, output: output.first, scratch })
                })?;
            }
            let error = self.error::<T>(output);
            if error.is_nan() || error > allowed {
                let probe = if probe == Probe::Noise { "noise" } else { "a chirp" };
                return Err(Error::Unsupported(format!(
                    "its plan of the {problem} failed a check on {probe}, with a relative error of {error:.1e} where \
                     {allowed:.1e} is allowed"
                )));
            }
        }
        Ok(())
    }
}
