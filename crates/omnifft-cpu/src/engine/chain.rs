//! From the design of a contiguous line to the chain of steps that transforms it.

use num_complex::{Complex, Complex64};
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::{Bluestein, Rader, try_collect};
use omnifft_ir::Real;

use super::design::Row;
use super::fold::Fold;
use super::four_step::four_step;
use super::halves::halves;
use super::isa::Isa;
use super::link::Link;
use super::registers::Registers;
use super::{narrow, transform_filter};
use crate::machine::MACHINE;
use crate::scratch::{ScratchLayout, Span, odd_pitch};

/// Where a step reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Area {
    Input,
    Output,
    /// Scratch, with so many bytes for each line of a run.
    Work(Span, usize),
}

/// What a step multiplies by as it reads.
pub enum Factors<T> {
    /// The same for every line.
    Table(Vec<Complex<T>>),
    /// The array of the call's hook, or its conjugate.
    Hook { conjugates: bool },
}

impl<T: Real> Factors<T> {
    fn table(values: &[Complex64], scale: f64) -> Result<Self> {
        try_collect(values.len(), |at| narrow(values[at] * scale)).map(Self::Table)
    }

    fn sign(&self) -> T {
        if matches!(self, Self::Hook { conjugates: true }) { -T::one() } else { T::one() }
    }
}

pub struct Step<T> {
    pub link: Link<T>,
    pub from: Area,
    pub to: Area,
    pub factors: Option<Factors<T>>,
}

pub struct Chain<T> {
    isa: Isa<T>,
    /// The most lines in a run.
    lines: usize,
    pub steps: Vec<Step<T>>,
    pub of_run: ScratchLayout,
    /// Where a matrix rests between its halves. Both transforms of a convolution have the same one.
    work: Option<Area>,
}

/// A complex transform between two areas, with the inputs that are not padding and the factor on its outputs.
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
    /// No steps yet, for runs of at most `lines`.
    pub fn new(isa: &Isa<T>, lines: usize) -> Self {
        Self { isa: *isa, lines, steps: Vec::new(), of_run: ScratchLayout::default(), work: None }
    }

    pub fn add(&mut self, link: Link<T>, from: Area, to: Area) {
        self.steps.push(Step { link, from, to, factors: None });
    }

    /// So many bytes for each line, and for the missing partner of the last if they go in pairs.
    fn reserve_bytes(&mut self, bytes: usize, together: usize) -> Area {
        let pitch = odd_pitch(bytes);
        Area::Work(self.of_run.reserve(self.lines.next_multiple_of(together) * pitch), pitch)
    }

    fn reserve(&mut self, len: usize) -> Area {
        self.reserve_bytes(len * size_of::<Complex<T>>(), 1)
    }

    /// Where the first `len` values of `from` are, with zeros after `unpadded_len`. Scratch has room for them already.
    fn padded(&mut self, from: Area, unpadded_len: usize, len: usize) -> Area {
        if unpadded_len == len {
            return from;
        }
        let to = if matches!(from, Area::Work(..)) { from } else { self.reserve(len) };
        self.add(Link::Pad { unpadded_len, len }, from, to);
        to
    }

    fn multiply(&mut self, factors: Factors<T>, len: usize, from: Area, to: Area) {
        self.steps.push(Step { link: Link::Multiply { len, sign: factors.sign() }, from, to, factors: Some(factors) });
    }

    /// The transform of the product with `factors`, which has no padding. Scratch that it reads may be overwritten.
    ///
    /// If the first level can, it multiplies as it loads. A convolution then turns round with no pass between its
    /// transforms, since the last level of the first has left the spectrum in order.
    pub fn of_product(&mut self, design: &Row, factors: Factors<T>, task: Subtransform) -> Result<()> {
        if let Row::InCache(matrix) = design
            && (self.isa.opener)(matrix.rows, true).is_some()
        {
            let first = self.steps.len();
            self.complex(design, task)?;
            let Step { link: Link::FirstHalf(half), factors: none, .. } = &mut self.steps[first] else {
                unreachable!("a line with no padding starts with its first half")
            };
            half.multiply_as_it_loads(factors.sign());
            *none = Some(factors);
            return Ok(());
        }
        let product = if matches!(task.from, Area::Work(..)) { task.from } else { self.reserve(task.len) };
        self.multiply(factors, task.len, task.from, product);
        self.complex(design, Subtransform { from: product, ..task })
    }

    /// The areas for a convolution's signal and its spectrum. Only four-step needs them to be apart.
    fn reserve_convolution(&mut self, design: &Row, len: usize) -> (Area, Area) {
        let signal = self.reserve(len);
        (signal, if matches!(design, Row::FourStep(_)) { self.reserve(len) } else { signal })
    }

    pub fn complex(&mut self, design: &Row, task: Subtransform) -> Result<()> {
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
        match design {
            Row::InRegisters(_) => {
                let from = self.padded(from, unpadded_len, len);
                self.add(Link::Registers(Registers::new(len, direction, scale, &self.isa)?), from, to);
            }
            Row::InCache(matrix) => {
                let from = self.padded(from, unpadded_len, len);
                let (first, second) = halves(matrix, direction, scale, &self.isa)?;
                let work = self
                    .work
                    .unwrap_or_else(|| self.reserve_bytes(second.work_bytes(), design.together(self.isa.lanes)));
                self.work = Some(work);
                self.add(Link::FirstHalf(first.into()), from, work);
                self.add(Link::SecondHalf(second.into()), work, to);
            }
            Row::FourStep(matrix) => {
                let middle = if from == to { self.reserve(len) } else { to };
                let [down, along] = four_step(matrix, direction, scale, unpadded_len, &self.isa)?;
                self.add(Link::Pass(down.into()), from, middle);
                self.add(Link::Pass(along.into()), middle, to);
            }
            Row::Rader(design) => {
                let Rader { powers, filter } = Rader::new(len, direction, transform_filter)?;
                let (signal, spectrum) = self.reserve_convolution(design, len);
                // Input 0 goes last, behind the convolution.
                let powers = try_collect(len, |q| powers.get(q).copied().unwrap_or(0))?;
                let mut logarithms = try_collect(len, |_| 0)?;
                (0..).zip(&powers).for_each(|(q, &power)| logarithms[power as usize] = q);
                self.add(Link::Permute { indices: powers, end: unpadded_len, scale: T::one() }, from, signal);
                self.complex(design, inner(Direction::Forward, signal, spectrum))?;
                self.add(Link::RaderFirst(inner_len), spectrum, signal);
                self.of_product(design, Factors::table(&filter, 1.0)?, inner(Direction::Forward, spectrum, signal))?;
                self.add(Link::Permute { indices: logarithms, end: len, scale: T::narrow(scale) }, signal, to);
            }
            Row::Bluestein(design) => {
                let Bluestein { chirp, filter } = Bluestein::new(len, inner_len, direction, transform_filter)?;
                let (signal, spectrum) = self.reserve_convolution(design, inner_len);
                self.multiply(Factors::table(&chirp[..unpadded_len], 1.0)?, unpadded_len, from, signal);
                self.complex(design, Subtransform { unpadded_len, ..inner(Direction::Forward, signal, spectrum) })?;
                self.of_product(design, Factors::table(&filter, 1.0)?, inner(Direction::Inverse, spectrum, signal))?;
                self.multiply(Factors::table(&chirp, scale)?, len, signal, to);
            }
        }
        Ok(())
    }

    /// The real transform whose pairs `task` transforms, between different areas. Going back, its inputs are the bins.
    pub fn real(&mut self, design: &Row, task: Subtransform) -> Result<()> {
        let Subtransform { len: half, direction, from, to, unpadded_len, scale } = task;
        let fold = Link::Fold(Fold::new(half, direction, scale, &self.isa)?);
        if direction == Direction::Forward {
            // Bins are seldom aligned, so a short line is stored there only once.
            let is_short = half * size_of::<Complex<T>>() <= MACHINE.l1 / 4;
            let pairs = if is_short { self.reserve(half) } else { to };
            self.complex(design, Subtransform { scale: 1.0, to: pairs, ..task })?;
            self.add(fold, pairs, to);
            return Ok(());
        }
        let bins = self.padded(from, unpadded_len, half + 1);
        let folded = if bins == from { self.reserve(half) } else { bins };
        self.add(fold, bins, folded);
        self.complex(design, Subtransform { scale: 1.0, from: folded, unpadded_len: half, ..task })
    }
}
