//! Products of matrices, block by block.
//!
//! A block of the smaller factor is packed in strips that are two vectors wide, and the larger is read where it lies. Sums of
//! more terms than one block has go on in `f64`.

use std::ops::Range;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::Matmul;
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use crate::engine::{Isa, MatrixTile, TILE_ROWS};
use crate::machine::MACHINE;
use crate::scratch::{PerThread, Scratch, ScratchLayout, Span};
use crate::workers::Split;

/// The most rows and columns in a block.
const ROWS: usize = 32 * TILE_ROWS;
const COLUMNS: usize = 128;

/// With this many columns, it matters more that they are contiguous in the output than that they are the smaller side.
const WIDE: usize = 64;

pub(crate) struct MatrixProduct<T> {
    isa: Isa<T>,
    batch: LoopNest,
    rows: LoopNest,
    columns: LoopNest,
    inner: LoopNest,
    /// The number of the factor that has the rows, and of the one that has the columns.
    factors: [usize; 2],
    /// The terms in a block.
    terms: usize,
    /// The offsets of a block's terms in each factor, and of its columns in theirs and in the output.
    term_offsets: [Span; 2],
    column_offsets: [Span; 2],
    packed: Span,
    tile: Span,
    totals: Span,
    split: Split,
    scratch: PerThread,
}

/// Run `number` of those of `len` that `count` items make.
fn run(number: usize, len: usize, count: usize) -> Range<usize> {
    number * len..count.min((number + 1) * len)
}

impl<T: Real> MatrixProduct<T> {
    pub fn new(Matmul { batch, sides, inner, .. }: &Matmul, isa: Isa<T>, threads: usize) -> Self {
        let is_contiguous = |side: &LoopNest| side.points() >= WIDE && side.strides[1].last() == Some(&1);
        let has_columns = match sides.iter().position(is_contiguous) {
            Some(side) if sides.iter().all(|side| side.points() >= WIDE) => side,
            _ => usize::from(sides[1].points() <= sides[0].points()),
        };
        let (rows, columns) = (sides[1 - has_columns].clone(), sides[has_columns].clone());
        // A strip stays in L1 while all the rows of a block pass.
        let strip_bytes = 2 * isa.lanes * size_of::<T>();
        let terms = inner.points().div_ceil(inner.points().div_ceil(MACHINE.l1 * 5 / 8 / strip_bytes));
        let (height, width) = (ROWS.min(rows.points()), COLUMNS.min(columns.points()).next_multiple_of(2 * isa.lanes));
        let blocks = batch.points() * rows.points().div_ceil(ROWS) * columns.points().div_ceil(COLUMNS);
        let split = Split::new(blocks, height * width * inner.points() / 32, 1, threads);
        let mut layout = ScratchLayout::default();
        Self {
            term_offsets: [(); 2].map(|()| layout.reserve(terms * size_of::<isize>())),
            column_offsets: [(); 2].map(|()| layout.reserve(width * size_of::<isize>())),
            packed: layout.reserve(terms * width * size_of::<T>()),
            tile: layout.reserve(TILE_ROWS * strip_bytes),
            totals: layout.reserve(if terms < inner.points() { height * width * size_of::<f64>() } else { 0 }),
            scratch: layout.per_thread(split.threads),
            factors: [1 - has_columns, has_columns],
            batch: batch.clone(),
            inner: inner.clone(),
            isa,
            rows,
            columns,
            terms,
            split,
        }
    }
}

/// One thread at work.
struct Multiplier<'a, T> {
    kernel: &'a MatrixProduct<T>,
    /// The factors in the kernel's order, and the output.
    operands: [*mut T; 3],
    scratch: Scratch,
    /// The start of the matrix, the columns and the terms that are packed.
    held: Option<(*const T, Range<usize>, Range<usize>)>,
}

impl<T: Real> Multiplier<'_, T> {
    /// Packs a block of `matrix`, and fills the tables of offsets.
    ///
    /// # Safety
    ///
    /// The matrix must have the block, and the scratch must be this thread's.
    unsafe fn pack(&mut self, matrix: *const T, columns: &Range<usize>, terms: &Range<usize>) {
        let (kernel, block) = (self.kernel, Some((matrix, columns.clone(), terms.clone())));
        if std::mem::replace(&mut self.held, block.clone()) == block {
            return;
        }
        let tabulate = |span: Span, nest: &LoopNest, operand: usize, points: &Range<usize>| {
            // SAFETY: each span is filled once here, and has room for a block's offsets.
            let offsets = unsafe { &mut self.scratch.slice::<isize>(span)[..points.len()] };
            offsets.iter_mut().zip(points.clone()).for_each(|(offset, point)| *offset = nest.offset(operand, point));
            &*offsets
        };
        let [_, terms] =
            [0, 1].map(|side| tabulate(kernel.term_offsets[side], &kernel.inner, kernel.factors[side], terms));
        let [columns, _] =
            [0, 1].map(|operand| tabulate(kernel.column_offsets[operand], &kernel.columns, operand, columns));
        let width = 2 * kernel.isa.lanes;
        // SAFETY: nothing else uses that span.
        let packed = unsafe { self.scratch.slice::<T>(kernel.packed) };
        for (strip, columns) in packed.chunks_mut(terms.len() * width).zip(columns.chunks(width)) {
            for (row, &term) in strip.chunks_exact_mut(width).zip(terms) {
                for (value, &column) in row.iter_mut().zip(columns) {
                    // SAFETY: this is an element of the block.
                    *value = unsafe { *matrix.offset(term + column) };
                }
                row[columns.len()..].fill(T::zero());
            }
        }
    }

    /// Computes one block of one matrix's results.
    ///
    /// # Safety
    ///
    /// The operands must be the kernel's, and the block and the scratch this thread's.
    unsafe fn block(&mut self, matrix: usize, rows: Range<usize>, columns: Range<usize>) {
        let (kernel, width) = (self.kernel, 2 * self.kernel.isa.lanes);
        let start =
            |side: usize, operand: usize| self.operands[side].wrapping_offset(kernel.batch.offset(operand, matrix));
        let (first, second, output) = (start(0, kernel.factors[0]), start(1, kernel.factors[1]), start(2, 2));
        let mut row_offsets = [[0; 2]; ROWS];
        for (offsets, row) in row_offsets.iter_mut().zip(rows.clone()) {
            *offsets = [0, 1].map(|operand| kernel.rows.offset(operand, row));
        }
        let passes = kernel.inner.points().div_ceil(kernel.terms);
        for pass in 0..passes {
            let terms = run(pass, kernel.terms, kernel.inner.points());
            // SAFETY: the spans are apart and have just been filled, and every offset is that of an element of the block.
            unsafe {
                self.pack(second, &columns, &terms);
                let terms = &self.scratch.slice::<isize>(kernel.term_offsets[0])[..terms.len()];
                let targets = &self.scratch.slice::<isize>(kernel.column_offsets[1])[..columns.len()];
                let (tile, totals) = (self.scratch.slice::<T>(kernel.tile), self.scratch.slice::<f64>(kernel.totals));
                for (strip, targets) in targets.chunks(width).enumerate() {
                    let packed = self.scratch.start(kernel.packed).cast::<T>().add(strip * terms.len() * width);
                    let is_contiguous = targets.iter().zip(targets[0]..).all(|(&target, expected)| target == expected);
                    for (number, own) in row_offsets[..rows.len()].chunks(TILE_ROWS).enumerate() {
                        // A tile that is short of rows repeats its last.
                        let starts =
                            std::array::from_fn(|row| first.offset(own[row.min(own.len() - 1)][0]).cast_const());
                        (kernel.isa.multiply_matrices)(&MatrixTile { rows: starts, terms, packed }, tile.as_mut_ptr());
                        let sums = &mut tile[..own.len() * width];
                        if passes > 1 {
                            accumulate(
                                &mut totals[(strip * rows.len() + number * TILE_ROWS) * width..],
                                sums,
                                pass == 0,
                            );
                        }
                        for (sums, [_, row]) in sums.chunks(width).zip(own).filter(|_| pass + 1 == passes) {
                            match is_contiguous {
                                true => output
                                    .offset(row + targets[0])
                                    .copy_from_nonoverlapping(sums.as_ptr(), targets.len()),
                                false => sums
                                    .iter()
                                    .zip(targets)
                                    .for_each(|(&sum, target)| *output.offset(row + target) = sum),
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Adds `sums` to their totals, and replaces them with those.
fn accumulate<T: Real>(totals: &mut [f64], sums: &mut [T], is_first: bool) {
    for (total, sum) in totals.iter_mut().zip(sums) {
        *total = if is_first { sum.widen() } else { *total + sum.widen() };
        *sum = T::narrow(*total);
    }
}

impl<T: Real> Kernel for MatrixProduct<T> {
    fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let start = |argument: usize| match arguments[argument] {
            Argument::Memory(address) => address.as_ptr(),
            Argument::Value(_) => unreachable!("a matrix is in memory"),
        };
        let (rows, columns) = (self.rows.points(), self.columns.points());
        let (down, across) = (rows.div_ceil(ROWS), columns.div_ceil(COLUMNS));
        self.split.run(|thread, blocks| {
            let operands = [self.factors[0], self.factors[1], 2].map(start);
            let mut multiplier =
                Multiplier { kernel: self, operands, scratch: self.scratch.of(thread, scratch), held: None };
            for block in blocks {
                let (rows, columns) = (run(block % down, ROWS, rows), run(block / down % across, COLUMNS, columns));
                // SAFETY: core gives the kernel's operands, and each thread has its own blocks and scratch.
                unsafe { multiplier.block(block / down / across, rows, columns) };
            }
        });
        Ok(())
    }
}
