//! Runs a transform of packed rows over any batch of strided lines, on threads.
//!
//! Packed lines are transformed where they lie. Others are gathered into a tile, a few neighbours
//! at a time so that every cache line is used whole, and scattered afterwards. Padding happens in
//! the gather, and scaling while the result is still in cache.

use std::ops::Range;
use std::slice;
use std::sync::OnceLock;

use bytemuck::Zeroable;
use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::{Call, Dim, FftPlan, Side};
use omnifft_core::device::Address;
use omnifft_core::internal::{FullProblem, LoopNest};
use omnifft_ir::{Real, Signal};

use crate::kernel::with_simd;
use crate::workers::Split;

/// The lines in a tile of strided data: two cache lines of `Complex32`.
const TILE_LINES: usize = 16;

/// A tile of long lines has fewer of them, so that scratch stays near this many points.
const MAX_TILE_POINTS: usize = 1 << 18;

/// Packed lines are taken this many points at a time, which fit in L1.
const CHUNK_POINTS: usize = 1 << 11;

const PAGE: usize = 4096;

type Scratch<R> = [Complex<<R as Rows>::Real>];

/// A 1-D transform of one or more packed rows.
pub(crate) trait Rows: Send + Sync + 'static {
    type Real: Real;
    type Input: Signal<Real = Self::Real>;
    type Output: Signal<Real = Self::Real>;
    /// Whether `keeping` exists, and whether `in_place` does.
    const KEEPS: bool = false;
    const IN_PLACE: bool = false;

    fn scratch_len(&self) -> usize;

    /// The most rows that it takes at once, if it minds.
    fn rows(&self) -> Option<usize> {
        None
    }

    /// Transforms `input`, and leaves anything in it.
    fn consuming(
        &self,
        input: &mut [Self::Input],
        output: &mut [Self::Output],
        scratch: &mut Scratch<Self>,
    ) -> Result<()>;

    fn keeping(
        &self,
        _input: &[Self::Input],
        _output: &mut [Self::Output],
        _scratch: &mut Scratch<Self>,
    ) -> Result<()> {
        unreachable!("a real transform consumes its input")
    }

    fn in_place(&self, _data: &mut [Self::Output], _scratch: &mut Scratch<Self>) -> Result<()> {
        unreachable!("a real transform has a separate output")
    }
}

/// How the lines of one operand lie.
#[derive(Clone, Copy)]
struct Lines {
    /// The elements that a line has in memory, and those that it has in a tile.
    present: usize,
    len: usize,
    stride: isize,
    /// The step to the next line of the innermost loop.
    distance: isize,
}

impl Lines {
    /// Whether `count` lines are one slice.
    fn are_packed(&self, count: usize) -> bool {
        self.stride == 1 && self.present == self.len && (count == 1 || self.distance == self.len as isize)
    }

    /// Calls `visit` with each element's offset in memory and in a tile, in the order of memory.
    #[inline(always)]
    fn for_each(&self, count: usize, mut visit: impl FnMut(isize, usize)) {
        let mut at = |line: usize, i: usize| {
            visit(line as isize * self.distance + i as isize * self.stride, line * self.len + i)
        };
        if self.distance.unsigned_abs() >= self.stride.unsigned_abs() {
            return (0..count).for_each(|line| (0..self.present).for_each(|i| at(line, i)));
        }
        // Eight elements of each line in turn. With lines a power of two apart on both sides, a
        // plain transposition would keep more cache lines of one set in use than the set holds.
        let whole = self.present - self.present % 8;
        for start in (0..whole).step_by(8) {
            (0..count).for_each(|line| (0..8).for_each(|i| at(line, start + i)));
        }
        (0..count).for_each(|line| (whole..self.present).for_each(|i| at(line, i)));
    }

    unsafe fn gather<T: Copy + Zeroable>(&self, first: *const T, tile: &mut [T]) {
        let count = tile.len() / self.len;
        for (line, row) in tile.chunks_exact_mut(self.len).enumerate() {
            row[self.present..].fill(T::zeroed());
            if self.stride == 1 {
                // SAFETY: the caller has as many lines as the tile.
                unsafe {
                    first.offset(line as isize * self.distance).copy_to_nonoverlapping(row.as_mut_ptr(), self.present)
                };
            }
        }
        if self.stride != 1 {
            // SAFETY: as above, and the tile's offsets are below `count * len`.
            self.for_each(count, |memory, index| unsafe { *tile.get_unchecked_mut(index) = *first.offset(memory) });
        }
    }

    unsafe fn scatter<T: Copy>(&self, tile: &[T], first: *mut T) {
        // SAFETY: as in `gather`.
        self.for_each(tile.len() / self.len, |memory, index| unsafe {
            *first.offset(memory) = *tile.get_unchecked(index)
        });
    }
}

pub(crate) struct LinePlan<R: Rows> {
    rows: R,
    input: Lines,
    output: Lines,
    batch: LoopNest,
    in_place: bool,
    scale: Option<R::Real>,
    /// The most lines that are transformed at once.
    tile: usize,
    /// Whether the input and the output go through tiles.
    tiled: [bool; 2],
    /// A thread's scratch holds the transform's own, the input tile and the output tile. These are
    /// the byte offsets at which each ends.
    ends: [usize; 3],
    scratch_len: usize,
    split: Split,
    table_bytes: usize,
}

impl<R: Rows> LinePlan<R> {
    pub fn new(rows: R, pipeline: &FullProblem, threads: usize, table_bytes: usize) -> Self {
        let problem = &pipeline.problem;
        let (dim, loops) = (problem.dims()[0], problem.loops());
        let strides = [Side::Input, Side::Output].map(|side| problem.strides(side));
        let lengths: Vec<usize> = loops.iter().map(|dim| dim.len).collect();
        let [mut input, output] = [Side::Input, Side::Output].map(|side| {
            let (len, strides) = (problem.shape(side)[loops.len()], &strides[side as usize]);
            let distance = strides[..loops.len()].last().copied().unwrap_or(isize::MAX);
            Lines { present: len, len, stride: strides[loops.len()], distance }
        });
        input.present = pipeline.unpadded_lens().map_or(input.len, |present| present[0]);
        let scale = (pipeline.scale() != 1.0).then(|| Real::narrow(pipeline.scale()));

        let tile = if let Some(rows) = rows.rows() {
            rows
        } else if input.stride != 1 || output.stride != 1 {
            (MAX_TILE_POINTS / dim.len).clamp(1, TILE_LINES).max(CHUNK_POINTS / dim.len)
        } else if R::KEEPS && input.are_packed(2) && output.are_packed(2) && scale.is_none() {
            usize::MAX
        } else {
            (CHUNK_POINTS / dim.len).max(1)
        };
        let tile = tile.min(loops.last().unwrap_or(&Dim::ONCE).len);
        let as_it_lies = if problem.is_in_place() { R::IN_PLACE } else { R::KEEPS };
        let tiled = [!as_it_lies || !input.are_packed(tile), !output.are_packed(tile)];
        let bytes = [
            rows.scratch_len() * size_of::<Complex<R::Real>>(),
            tiled[0] as usize * tile * input.len * size_of::<R::Input>(),
            tiled[1] as usize * tile * output.len * size_of::<R::Output>(),
        ];
        Self {
            input,
            output,
            batch: LoopNest::new(&lengths, &[&strides[0], &strides[1]]),
            in_place: problem.is_in_place(),
            scale,
            tile,
            tiled,
            ends: std::array::from_fn(|index| bytes[..=index].iter().map(|bytes| bytes.next_multiple_of(128)).sum()),
            scratch_len: rows.scratch_len(),
            split: Split::new(
                problem.batch(),
                dim.len,
                if tiled[1] || rows.rows().is_some() { tile } else { 1 },
                threads,
            ),
            rows,
            table_bytes,
        }
    }

    /// Transforms `count` neighbouring lines, which are no more than a tile.
    #[inline(always)]
    unsafe fn run_tile(
        &self,
        input: *mut R::Input,
        output: *mut R::Output,
        count: usize,
        scratch: Address,
    ) -> Result<()> {
        let (input_len, output_len) = (count * self.input.len, count * self.output.len);
        // SAFETY: the operands have these lines, which no other thread writes, and they are one
        // slice where they are not tiled. The scratch is this thread's, and its parts are disjoint.
        unsafe {
            let work = slice::from_raw_parts_mut(scratch.as_ptr(), self.scratch_len);
            let target = if self.tiled[1] { scratch.add_bytes(self.ends[1] as isize).as_ptr() } else { output };
            if self.tiled[0] {
                let tile = slice::from_raw_parts_mut(scratch.add_bytes(self.ends[0] as isize).as_ptr(), input_len);
                self.input.gather(input, tile);
                self.rows.consuming(tile, slice::from_raw_parts_mut(target, output_len), work)?;
            } else if self.in_place {
                self.rows.in_place(slice::from_raw_parts_mut(target, output_len), work)?;
            } else {
                self.rows.keeping(
                    slice::from_raw_parts(input, input_len),
                    slice::from_raw_parts_mut(target, output_len),
                    work,
                )?;
            }
            let result = slice::from_raw_parts_mut(target, output_len);
            if let Some(scale) = self.scale {
                let reals: &mut [R::Real] = bytemuck::cast_slice_mut(result);
                with_simd(
                    #[inline(always)]
                    || reals.iter_mut().for_each(|value| *value *= scale),
                );
            }
            if self.tiled[1] {
                self.output.scatter(result, output);
            }
        }
        Ok(())
    }

    unsafe fn run_lines(&self, input: Address, output: Address, lines: Range<usize>, scratch: Address) -> Result<()> {
        let neighbours = self.batch.shape[self.batch.shape.len() - 1];
        let mut line = lines.start;
        while line < lines.end {
            let count = self.tile.min(lines.end - line).min(neighbours - line % neighbours);
            let input = input.as_ptr::<R::Input>().wrapping_offset(self.batch.offset(0, line));
            let output = output.as_ptr::<R::Output>().wrapping_offset(self.batch.offset(1, line));
            // SAFETY: these lines are in the caller's range.
            unsafe { self.run_tile(input, output, count, scratch)? };
            line += count;
        }
        Ok(())
    }
}

/// The place within a page of `scratch` that is far from both operands' offsets in their pages.
/// Arrays at equal offsets share cache sets, which can make a transform half again as slow.
#[inline]
fn staggered(scratch: Address, input: Address, output: Address) -> Address {
    let [start, input, output] = [scratch, input, output].map(|address| address.as_ptr::<u8>().addr());
    let gap = input.wrapping_sub(output) % PAGE;
    let middle = if gap >= PAGE / 2 { output + gap / 2 } else { input + (PAGE - gap) / 2 };
    scratch.add_bytes((middle.wrapping_sub(start) % PAGE / 64 * 64) as isize)
}

impl<R: Rows> FftPlan for LinePlan<R> {
    fn scratch_bytes(&self) -> usize {
        self.split.threads * self.ends[2] + if self.ends[2] >= PAGE { PAGE } else { 0 }
    }

    fn table_bytes(&self) -> usize {
        self.table_bytes
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let Call { input, output, mut scratch, .. } = *call;
        if self.ends[2] >= PAGE {
            scratch = staggered(scratch, input, output);
        }
        // SAFETY: the caller vouches for the operands, and each lane has its own lines and scratch.
        unsafe {
            if self.batch.shape == [self.tile] && self.split.threads == 1 {
                return self.run_tile(input.as_ptr(), output.as_ptr(), self.tile, scratch);
            }
            let (scratch, failure) = (|lane: usize| scratch.add_bytes((lane * self.ends[2]) as isize), OnceLock::new());
            self.split.run(|lane, lines| {
                _ = self.run_lines(input, output, lines, scratch(lane)).map_err(|error| failure.set(error))
            });
            failure.into_inner().map_or(Ok(()), Err)
        }
    }
}
