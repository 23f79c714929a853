//! The steps that transform one long contiguous line or one plane, each a pass over it.

use std::ops::Range;

use num_complex::{Complex, Complex64};
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::{Bluestein, Rader, root_of_unity, try_collect};
use omnifft_ir::Real;

use super::design::Long;
use super::four_step::FourStep;
use super::isa::Isa;
use super::pass::Pass;
use super::pointwise::{Folding, fold_factor};
use super::{narrow, transform_filter};
use crate::scratch::{ScratchLayout, Span};

/// The points of a pointwise step that count as one item for threads.
const RUN: usize = 1024;

/// Where a step reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Area {
    Input,
    Output,
    /// Part of the line's scratch.
    Work(Span),
}

pub enum LinkAction<T> {
    Pass(Box<Pass<T>>),
    /// Multiplies as many elements as there are factors.
    Multiply(Vec<Complex<T>>),
    /// Takes each output from the index in the table, times the scale. An index from `end` on gives 0.
    Permute {
        indices: Vec<u32>,
        end: usize,
        scale: T,
    },
    /// Rader's correction for input 0, which is at this index of the target, in the spectrum that is the source.
    RaderFirst(usize),
    Fold(Fold<T>),
}

/// The step between a real transform of length 2·`half` and a complex one of length `half`.
pub struct Fold<T> {
    half: usize,
    direction: Direction,
    scale: T,
    scalars: Vec<Complex<T>>,
    vector: Vec<Complex<T>>,
    /// The factors of the bins in the middle, which fill no vector.
    rest: Vec<Complex<T>>,
}

pub struct Link<T> {
    pub action: LinkAction<T>,
    pub from: Area,
    pub to: Area,
}

pub struct Chain<T> {
    pub isa: Isa<T>,
    pub steps: Vec<Link<T>>,
    pub of_line: ScratchLayout,
}

/// A complex transform between two slots, with the inputs that are not padding and the factor on its outputs.
#[derive(Clone, Copy)]
pub struct Subtransform {
    pub len: usize,
    pub direction: Direction,
    pub from: Area,
    pub to: Area,
    pub unpadded_len: usize,
    pub scale: f64,
}

impl<T: Real> Chain<T> {
    pub fn add(&mut self, action: LinkAction<T>, from: Area, to: Area) {
        self.steps.push(Link { action, from, to });
    }

    fn reserve(&mut self, len: usize) -> Area {
        Area::Work(self.of_line.reserve(len * size_of::<Complex<T>>()))
    }

    pub fn complex(&mut self, design: &Long, task: Subtransform) -> Result<()> {
        let Subtransform { len, direction, from, to, unpadded_len, scale } = task;
        let inner_len = design.inner_len();
        let inner = |direction, from, to| Subtransform {
            len: inner_len,
            direction,
            from,
            to,
            unpadded_len: inner_len,
            scale: 1.0,
        };
        let multiply = |values: &[Complex64], scale: f64| {
            try_collect(values.len(), |at| narrow(values[at] * scale)).map(LinkAction::Multiply)
        };
        match design {
            Long::FourStep(matrix) => {
                let middle = if from == to { self.reserve(len) } else { to };
                let [down, along] = FourStep::new(matrix, direction, scale, &self.isa)?.into_passes(unpadded_len);
                self.add(LinkAction::Pass(down.into()), from, middle);
                self.add(LinkAction::Pass(along.into()), middle, to);
            }
            Long::Rader(design) => {
                let Rader { powers, filter } = Rader::new(len, direction, transform_filter)?;
                let (signal, spectrum) = (self.reserve(len), self.reserve(len));
                // Input 0 goes last, behind the convolution.
                let powers = try_collect(len, |q| powers.get(q).copied().unwrap_or(0))?;
                let mut logarithms = try_collect(len, |_| 0)?;
                (0..).zip(&powers).for_each(|(q, &power)| logarithms[power as usize] = q);
                self.add(LinkAction::Permute { indices: powers, end: unpadded_len, scale: T::one() }, from, signal);
                self.complex(design, inner(Direction::Forward, signal, spectrum))?;
                self.add(LinkAction::RaderFirst(inner_len), spectrum, signal);
                self.add(multiply(&filter, 1.0)?, spectrum, spectrum);
                self.complex(design, inner(Direction::Forward, spectrum, signal))?;
                self.add(LinkAction::Permute { indices: logarithms, end: len, scale: T::narrow(scale) }, signal, to);
            }
            Long::Bluestein(design) => {
                let Bluestein { chirp, filter } = Bluestein::new(len, inner_len, direction, transform_filter)?;
                let (signal, spectrum) = (self.reserve(inner_len), self.reserve(inner_len));
                self.add(multiply(&chirp[..unpadded_len], 1.0)?, from, signal);
                self.complex(design, Subtransform { unpadded_len, ..inner(Direction::Forward, signal, spectrum) })?;
                self.add(multiply(&filter, 1.0)?, spectrum, spectrum);
                self.complex(design, inner(Direction::Inverse, spectrum, signal))?;
                self.add(multiply(&chirp, scale)?, signal, to);
            }
        }
        Ok(())
    }

    /// The real transform whose pairs `task` transforms, between different slots.
    pub fn real(&mut self, design: &Long, task: Subtransform) -> Result<()> {
        let Subtransform { len: half, direction, from, to, .. } = task;
        let (lanes, forward) = (self.isa.lanes, direction == Direction::Forward);
        // Vectors take the bins from 1 on, as long as they do not meet their opposites.
        let vectors = (half - 1) / 2 / lanes;
        let fold = LinkAction::Fold(Fold {
            scale: T::narrow(if forward { task.scale / 2.0 } else { task.scale }),
            scalars: try_collect(vectors, |at| narrow(fold_factor(1 + at * lanes, half, direction)))?,
            vector: try_collect(lanes, |lane| narrow(root_of_unity(lane as u128, 2 * half, direction)))?,
            rest: try_collect(half / 2 - vectors * lanes, |at| {
                narrow(fold_factor(1 + vectors * lanes + at, half, direction))
            })?,
            half,
            direction,
        });
        if forward {
            self.complex(design, Subtransform { scale: 1.0, ..task })?;
            self.add(fold, to, to);
            return Ok(());
        }
        let folded = self.reserve(half);
        self.add(fold, from, folded);
        self.complex(design, Subtransform { scale: 1.0, from: folded, ..task })
    }
}

impl<T: Real> Fold<T> {
    /// # Safety
    ///
    /// Both lines must have `half` values, and that of the bins one more. The items must be this thread's.
    unsafe fn run(&self, isa: &Isa<T>, from: *mut Complex<T>, to: *mut Complex<T>, items: Range<usize>) {
        let &Self { half, scale, ref scalars, ref vector, .. } = self;
        let vectors = items.start * RUN / isa.lanes..scalars.len().min(items.end * RUN / isa.lanes);
        let low = 1 + vectors.start * isa.lanes;
        // SAFETY: an item has its own bins and their opposites, and the first item also has those that fill no vector.
        unsafe {
            (isa.fold_line)(&Folding { from, to, low, high: half - low, scalars: &scalars[vectors], vector, scale });
            if items.start > 0 {
                return;
            }
            for (k, &factor) in (1 + scalars.len() * isa.lanes..).zip(&self.rest) {
                let (a, b) = (*from.add(k) * scale, (*from.add(half - k)).conj() * scale);
                (*to.add(k), *to.add(half - k)) = (a + b + factor * (a - b), (a + b - factor * (a - b)).conj());
            }
            if self.direction == Direction::Forward {
                let Complex { re, im } = *from * (scale + scale);
                (*to, *to.add(half)) = ((re + im).into(), (re - im).into());
            } else {
                let (dc, nyquist) = ((*from).re * scale, (*from.add(half)).re * scale);
                *to = Complex::new(dc + nyquist, dc - nyquist);
            }
        }
    }
}

impl<T: Real> LinkAction<T> {
    /// The items, which threads can share out, and the points in each.
    pub fn items(&self) -> (usize, usize) {
        let points = match self {
            Self::Pass(pass) => return pass.items(),
            Self::Multiply(factors) => factors.len(),
            Self::Permute { indices, .. } => indices.len(),
            Self::RaderFirst(_) => 1,
            Self::Fold(fold) => (fold.scalars.len() * fold.vector.len()).max(1),
        };
        (points.div_ceil(RUN), RUN)
    }

    pub fn tile_bytes(&self) -> usize {
        if let Self::Pass(pass) = self { pass.tile_bytes() } else { 0 }
    }

    pub fn table_bytes(&self) -> usize {
        match self {
            Self::Pass(pass) => pass.table_bytes(),
            Self::Multiply(factors) | Self::Fold(Fold { scalars: factors, .. }) => size_of_val(&factors[..]),
            Self::Permute { indices, .. } => size_of_val(&indices[..]),
            Self::RaderFirst(_) => 0,
        }
    }

    /// Runs some of the [`items`](Self::items).
    ///
    /// # Safety
    ///
    /// As for [`Pass::run`], with the step's slots as the operands.
    #[inline]
    pub unsafe fn run(&self, isa: &Isa<T>, from: *mut u8, to: *mut u8, items: Range<usize>, tiles: *mut u8) {
        let (from, to) = (from.cast::<Complex<T>>(), to.cast::<Complex<T>>());
        let points = |len: usize| items.start * RUN..len.min(items.end * RUN);
        // SAFETY: the slots have what the step was made for, and each item writes its own part.
        unsafe {
            match self {
                Self::Pass(pass) => pass.run(from.cast(), to.cast(), items, tiles),
                Self::Multiply(factors) => {
                    let points = points(factors.len());
                    (isa.multiply_line)(from.add(points.start), to.add(points.start), &factors[points]);
                }
                &Self::Permute { ref indices, end, scale } => {
                    for at in points(indices.len()) {
                        let index = indices[at] as usize;
                        *to.add(at) = if index < end { *from.add(index) * scale } else { Complex::from(T::zero()) };
                    }
                }
                &Self::RaderFirst(at) => {
                    // The filter's first factor is −1 over the length, and this makes it add input 0.
                    let (sum, first) = (*from, *to.add(at));
                    (*from, *to.add(at)) = (sum - first * T::narrow(at as f64), sum + first);
                }
                Self::Fold(fold) => fold.run(isa, from, to, items),
            }
        }
    }
}
