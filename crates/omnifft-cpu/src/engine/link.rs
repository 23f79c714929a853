//! The steps of a chain, each a pass over a run of lines.

use std::ops::Range;

use num_complex::Complex;
use omnifft_ir::Real;

use super::fold::Fold;
use super::halves::{FirstHalf, SecondHalf};
use super::isa::Isa;
use super::pass::Pass;
use super::registers::Registers;
use super::run::Run;
use crate::prefetch::Upcoming;

/// The points of a pointwise step that count as one item for threads.
const ITEM: usize = 1024;

pub enum Link<T> {
    Pass(Box<Pass<T>>),
    Registers(Registers),
    FirstHalf(Box<FirstHalf<T>>),
    SecondHalf(Box<SecondHalf<T>>),
    Fold(Fold<T>),
    /// Multiplies by the run's factors, or for a sign of −1 by their conjugates.
    Multiply {
        len: usize,
        sign: T,
    },
    /// Copies the first elements, unless it is in place, and sets the others to 0.
    Pad {
        unpadded_len: usize,
        len: usize,
    },
    /// Takes each output from the index in the table, times the scale. An index from `end` on gives 0.
    Permute {
        indices: Vec<u32>,
        end: usize,
        scale: T,
    },
    /// Rader's correction for input 0, which is at this index of the target, in the spectrum that is the source.
    RaderFirst(usize),
}

impl<T: Real> Link<T> {
    /// The items of one line, which threads can share out, and the points in each.
    pub fn items(&self) -> (usize, usize) {
        let points = match self {
            Self::Pass(pass) => return pass.items(),
            Self::Registers(registers) => return (1, registers.len),
            Self::FirstHalf(half) => return half.items(),
            Self::SecondHalf(half) => return half.items(),
            Self::Fold(fold) => return fold.items(),
            &Self::Multiply { len, .. } | &Self::Pad { len, .. } => len,
            Self::Permute { indices, .. } => indices.len(),
            Self::RaderFirst(_) => 1,
        };
        (points.div_ceil(ITEM), ITEM)
    }

    /// The elements of a line whose visits ask for what is upcoming.
    pub fn visits(&self) -> usize {
        match self {
            Self::Registers(registers) => registers.visits(),
            Self::FirstHalf(half) => half.visits(),
            Self::SecondHalf(half) => half.visits(),
            _ => 0,
        }
    }

    pub fn tile_bytes(&self) -> usize {
        match self {
            Self::Pass(pass) => pass.tile_bytes(),
            Self::FirstHalf(half) => half.tile_bytes(),
            _ => 0,
        }
    }

    pub fn table_bytes(&self) -> usize {
        match self {
            Self::Pass(pass) => pass.table_bytes(),
            Self::Registers(registers) => registers.table_bytes(),
            Self::FirstHalf(half) => half.table_bytes(),
            Self::SecondHalf(half) => half.table_bytes(),
            Self::Fold(fold) => fold.table_bytes(),
            Self::Permute { indices, .. } => size_of_val(&indices[..]),
            Self::Multiply { .. } | Self::Pad { .. } | Self::RaderFirst(_) => 0,
        }
    }

    /// Runs some of the [`items`](Self::items) of each line.
    ///
    /// # Safety
    ///
    /// The run must be [valid](Run) for what the step was made for, and the items must be this thread's. So must `tiles`,
    /// which has [`tile_bytes`](Self::tile_bytes) aligned to 64.
    #[inline(always)]
    pub unsafe fn run(&self, isa: &Isa<T>, run: &Run, items: Range<usize>, tiles: *mut u8, upcoming: &mut Upcoming) {
        // SAFETY: the contracts are the same.
        unsafe {
            match self {
                Self::Registers(registers) => registers.run(run, upcoming),
                Self::FirstHalf(half) => half.run(run, items, tiles, upcoming),
                Self::SecondHalf(half) => half.run(run, items, upcoming),
                Self::Fold(fold) => fold.run(run, items),
                _ => (0..run.lines).for_each(|line| self.run_line(isa, run, line, items.clone(), tiles)),
            }
        }
    }

    /// The steps that take one line at a time.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and the line must be one of the run's.
    #[inline(never)]
    unsafe fn run_line(&self, isa: &Isa<T>, run: &Run, line: usize, items: Range<usize>, tiles: *mut u8) {
        let (from, to) = run.line(line);
        let (from, to) = (from.cast::<Complex<T>>(), to.cast::<Complex<T>>());
        let points = |len: usize| len.min(items.start * ITEM)..len.min(items.end * ITEM);
        // SAFETY: both sides have what the step was made for, and each item writes its own part.
        unsafe {
            match self {
                Self::Pass(pass) => pass.run(from.cast(), to.cast(), items, tiles),
                &Self::Multiply { len, sign } => {
                    let (start, len) = (points(len).start, points(len).len());
                    let factors = run.factors_of(line).cast::<Complex<T>>();
                    (isa.multiply_line)(from.add(start), to.add(start), factors.add(start), sign, len);
                }
                &Self::Pad { unpadded_len, len } => {
                    let (kept, all) = (points(unpadded_len), points(len));
                    if from != to {
                        from.add(kept.start).copy_to_nonoverlapping(to.add(kept.start), kept.len());
                    }
                    to.add(all.start + kept.len()).write_bytes(0, all.len() - kept.len());
                }
                &Self::Permute { ref indices, end, scale } => {
                    let points = points(indices.len());
                    for (at, &index) in points.clone().zip(&indices[points]) {
                        let index = index as usize;
                        *to.add(at) = if index < end { *from.add(index) * scale } else { Complex::from(T::zero()) };
                    }
                }
                &Self::RaderFirst(at) => {
                    // The filter's first factor is −1 over the length, and this makes it add input 0.
                    let (sum, first) = (*from, *to.add(at));
                    (*from, *to.add(at)) = (sum - first * T::narrow(at as f64), sum + first);
                }
                Self::Registers(_) | Self::FirstHalf(_) | Self::SecondHalf(_) | Self::Fold(_) => {
                    unreachable!("it takes a whole run")
                }
            }
        }
    }
}
