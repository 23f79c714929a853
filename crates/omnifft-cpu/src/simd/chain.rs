//! The steps that transform one long contiguous line or one plane, each a pass over it.

use std::ops::Range;

use num_complex::{Complex, Complex64};
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::root_of_unity;
use omnifft_ir::Real;

use super::design::Long;
use super::isa::Isa;
use super::pass::{Lines, Pass, Strides};
use super::pointwise::Folding;
use super::tables::{Bluestein, Rader, fold_factor, narrow, table};
use super::tile::Tile;

/// The points of a pointwise step that count as one item for threads.
const RUN: usize = 1024;

/// Where a step reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Input,
    Output,
    /// This many elements into the line's work area.
    KernelSpec(usize),
}

pub enum Action<T> {
    Pass(Box<Pass<T>>),
    /// Multiplies as many elements as there are factors.
    Multiply(Vec<Complex<T>>),
    /// Takes each output from the index in the table, times the scale. An index from `present` on gives 0.
    Permute {
        indices: Vec<u32>,
        present: usize,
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

pub struct Step<T> {
    pub action: Action<T>,
    pub slots: [Slot; 2],
}

pub struct Chain<T> {
    isa: Isa<T>,
    pub steps: Vec<Step<T>>,
    /// The elements of work area that a line needs.
    pub work: usize,
}

/// A complex transform between two slots, with the inputs that are present and the factor on its outputs.
#[derive(Clone, Copy)]
pub struct Task {
    pub len: usize,
    pub direction: Direction,
    pub slots: [Slot; 2],
    pub present: usize,
    pub scale: f64,
}

impl<T: Real> Chain<T> {
    pub fn new(isa: &Isa<T>) -> Self {
        Self { isa: *isa, steps: Vec::new(), work: 0 }
    }

    pub fn add(&mut self, action: Action<T>, slots: [Slot; 2]) {
        self.steps.push(Step { action, slots });
    }

    fn reserve(&mut self, len: usize) -> Slot {
        let start = self.work;
        self.work += len.next_multiple_of(16);
        Slot::KernelSpec(start)
    }

    pub fn complex(&mut self, design: &Long, task: Task) -> Result<()> {
        let Task { len, direction, slots: [from, to], present, scale } = task;
        let inner_len = design.inner_len();
        let inner = |direction, slots, present| Task { len: inner_len, direction, slots, present, scale: 1.0 };
        let narrowed = |values: &[Complex64], scale: f64| table(values.len(), |at| narrow(values[at] * scale));
        match design {
            Long::FourStep([(rows, down), (columns, along)]) => {
                let (size, middle) =
                    (size_of::<Complex<T>>() as isize, if from == to { self.reserve(len) } else { to });
                let across = |width: usize| Strides { stride: width as isize * size, distance: size };
                let turned = Strides { stride: size, distance: *rows as isize * size };
                let pass = |len, design, count, strides, present, scale| {
                    let lines = Lines { count, strides, outer: Lines::once(), present, cold: false };
                    Tile::new(len, design, direction, &self.isa).map(|tile| Pass::new(&self.isa, tile, lines, scale))
                };
                let first = pass(
                    *rows,
                    down,
                    *columns,
                    [across(*columns), turned],
                    (present / columns, present % columns),
                    1.0,
                )?;
                let second = pass(*columns, along, *rows, [across(*rows); 2], (*columns, 0), scale)?;
                self.add(Action::Pass(Box::new(first.twiddled(direction)?)), [from, middle]);
                self.add(Action::Pass(Box::new(second)), [middle, to]);
            }
            Long::Rader(design) => {
                let (Rader { mut powers, filter }, signal, spectrum) =
                    (Rader::new(len, direction)?, self.reserve(len), self.reserve(len));
                powers.push(0);
                let mut logarithms = table(len, |_| 0)?;
                (0..).zip(&powers).for_each(|(q, &power)| logarithms[power as usize] = q);
                self.add(Action::Permute { indices: powers, present, scale: T::one() }, [from, signal]);
                self.complex(design, inner(Direction::Forward, [signal, spectrum], inner_len))?;
                self.add(Action::RaderFirst(inner_len), [spectrum, signal]);
                self.add(Action::Multiply(narrowed(&filter, 1.0)?), [spectrum; 2]);
                self.complex(design, inner(Direction::Forward, [spectrum, signal], inner_len))?;
                self.add(Action::Permute { indices: logarithms, present: len, scale: T::narrow(scale) }, [signal, to]);
            }
            Long::Bluestein(design) => {
                let Bluestein { chirp, filter } = Bluestein::new(len, inner_len, direction)?;
                let (signal, spectrum) = (self.reserve(inner_len), self.reserve(inner_len));
                self.add(Action::Multiply(narrowed(&chirp[..present], 1.0)?), [from, signal]);
                self.complex(design, inner(Direction::Forward, [signal, spectrum], present))?;
                self.add(Action::Multiply(narrowed(&filter, 1.0)?), [spectrum; 2]);
                self.complex(design, inner(Direction::Inverse, [spectrum, signal], inner_len))?;
                self.add(Action::Multiply(narrowed(&chirp, scale)?), [signal, to]);
            }
        }
        Ok(())
    }

    /// The real transform whose pairs `task` transforms, between different slots.
    pub fn real(&mut self, design: &Long, task: Task) -> Result<()> {
        let Task { len: half, direction, slots: [from, to], .. } = task;
        let (lanes, forward) = (self.isa.lanes, direction == Direction::Forward);
        // Vectors take the bins from 1 on, as long as they do not meet their opposites.
        let vectors = (half - 1) / 2 / lanes;
        let fold = Action::Fold(Fold {
            scale: T::narrow(if forward { task.scale / 2.0 } else { task.scale }),
            scalars: table(vectors, |at| narrow(fold_factor(1 + at * lanes, half, direction)))?,
            vector: table(lanes, |lane| narrow(root_of_unity(lane as u128, 2 * half, direction)))?,
            rest: table(half / 2 - vectors * lanes, |at| {
                narrow(fold_factor(1 + vectors * lanes + at, half, direction))
            })?,
            half,
            direction,
        });
        if forward {
            self.complex(design, Task { scale: 1.0, ..task })?;
            self.add(fold, [to; 2]);
            return Ok(());
        }
        let folded = self.reserve(half);
        self.add(fold, [from, folded]);
        self.complex(design, Task { scale: 1.0, slots: [folded, to], ..task })
    }

    /// Runs some of the [`items`](Action::items) of a step.
    ///
    /// # Safety
    ///
    /// As for [`Pass::run`], with `operands` as the step's slots.
    #[inline]
    pub unsafe fn run(&self, action: &Action<T>, operands: [*mut u8; 2], items: Range<usize>, scratch: *mut u8) {
        let [from, to] = operands.map(<*mut u8>::cast::<Complex<T>>);
        let points = |len: usize| items.start * RUN..len.min(items.end * RUN);
        // SAFETY: the slots have what the step was made for, and each item writes its own part.
        unsafe {
            match action {
                Action::Pass(pass) => pass.run(operands, items, scratch),
                Action::Multiply(factors) => {
                    let points = points(factors.len());
                    (self.isa.multiply_line)(from.add(points.start), to.add(points.start), &factors[points]);
                }
                &Action::Permute { ref indices, present, scale } => {
                    for at in points(indices.len()) {
                        let index = indices[at] as usize;
                        *to.add(at) = if index < present { *from.add(index) * scale } else { Complex::from(T::zero()) };
                    }
                }
                &Action::RaderFirst(at) => {
                    // The filter's first factor is −1 over the length, and this makes it add input 0.
                    let (sum, first) = (*from, *to.add(at));
                    (*from, *to.add(at)) = (sum - first * T::narrow(at as f64), sum + first);
                }
                Action::Fold(fold) => fold.run(&self.isa, [from, to], items),
            }
        }
    }
}

impl<T: Real> Fold<T> {
    unsafe fn run(&self, isa: &Isa<T>, [from, to]: [*mut Complex<T>; 2], items: Range<usize>) {
        let &Self { half, scale, ref scalars, ref vector, .. } = self;
        let vectors = items.start * RUN / isa.lanes..scalars.len().min(items.end * RUN / isa.lanes);
        let first = 1 + vectors.start * isa.lanes;
        // SAFETY: the caller's lines, of which the one with the bins has one more than `half`.
        unsafe {
            let [low, high] = [first, half - first].map(|bin| [from.add(bin), to.add(bin)]);
            (isa.fold_line)(&Folding { low, high, scalars: &scalars[vectors], vector, scale });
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

impl<T: Real> Action<T> {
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

    /// The scratch that a thread needs, and the size of the tables.
    pub fn bytes(&self) -> (usize, usize) {
        match self {
            Self::Pass(pass) => (pass.scratch_bytes(), pass.table_bytes()),
            Self::Multiply(factors) | Self::Fold(Fold { scalars: factors, .. }) => (0, size_of_val(&factors[..])),
            Self::Permute { indices, .. } => (0, size_of_val(&indices[..])),
            Self::RaderFirst(_) => (0, 0),
        }
    }
}
