//! Elementwise kernels. Contiguous operands are used where they lie, and others pass through a stage.

use std::ops::Range;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::LoopNest;
use omnifft_core::{Result, Scheme};
use omnifft_ir::graph::{Graph, Op};
use smallvec::SmallVec;

use super::program::Program;
use super::routine::CHUNK;
use super::walk::{Walk, copy_strided, runs, write_positions};
use crate::workers::Split;

/// The elements that a stage holds.
const STAGE: usize = 256;

/// Less than this of a row is not worth a block of its own.
const SHORT_RUN: usize = 4 * CHUNK;

pub(crate) struct Map {
    program: Program,
    space: LoopNest,
    /// The operands in memory: each one's number, and the offset of its stage in a lane's scratch.
    operands: Vec<(usize, Walk, usize)>,
    inputs: usize,
    /// The offset of the positions' stage, if the graph reads them.
    positions: Option<usize>,
    /// Whether rows need no stage, so that they can be of any length.
    unit_steps: bool,
    is_copy: bool,
    lane_bytes: usize,
    split: Split,
}

impl Map {
    pub fn new(graph: &Graph, space: &LoopNest, by_value: &[bool], threads: usize) -> Result<Self> {
        let program = Program::new(graph, by_value)?;
        let mut lane_bytes = program.scratch_bytes;
        let mut stage = |size: usize| {
            lane_bytes += STAGE * size;
            lane_bytes - STAGE * size
        };
        let operands: Vec<_> = (graph.inputs().iter().chain(graph.outputs()).enumerate())
            .filter(|&(operand, _)| by_value.get(operand) != Some(&true))
            .map(|(operand, dtype)| (operand, Walk::new(space, operand, dtype.size()), stage(dtype.size())))
            .collect();
        let positions = graph.has(|op| op == Op::Position).then(|| stage(size_of::<u64>()));
        Ok(Self {
            unit_steps: positions.is_none() && operands.iter().all(|(_, walk, _)| walk.step == 1),
            is_copy: graph.is_copy() && by_value == [false],
            split: Split::new(space.points(), 1, STAGE, threads),
            space: space.clone(),
            inputs: graph.inputs().len(),
            program,
            operands,
            positions,
            lane_bytes,
        })
    }

    /// A plain copy needs no stage.
    unsafe fn copy(&self, firsts: &[*mut u8], points: Range<usize>) {
        let (from, to) = (self.operands[0].1, self.operands[1].1);
        for (point, len) in runs(&self.space, points) {
            let (source, target) =
                (from.locate(&self.space, firsts[0], point), to.locate(&self.space, firsts[1], point));
            // SAFETY: these are `len` elements of each operand.
            unsafe { copy_strided(from.size, source, from.step, target, to.step, len) };
        }
    }

    /// How many of `points` the next block takes.
    #[inline]
    fn block(&self, points: &Range<usize>) -> usize {
        let in_row = match self.space.shape[..] {
            [_] => points.len(),
            ref shape => points.len().min(shape[shape.len() - 1] - points.start % shape[shape.len() - 1]),
        };
        match in_row {
            SHORT_RUN.. if self.unit_steps => in_row - in_row % CHUNK,
            SHORT_RUN.. => STAGE.min(in_row - in_row % CHUNK),
            _ => STAGE.min(points.len()),
        }
    }

    /// `firsts` has each operand's first element, and `scratch` is prepared.
    unsafe fn compute(&self, firsts: &[*mut u8], scratch: *mut u8, mut points: Range<usize>) {
        let (space, mut places) = (&self.space, SmallVec::<[*mut u8; 8]>::from_slice(firsts));
        places.extend(self.positions.map(|offset| scratch.wrapping_add(offset)));
        while !points.is_empty() {
            let block = points.start..points.start + self.block(&points);
            // SAFETY: the operands have an element at every point, and a block that needs a stage fits one.
            unsafe {
                for &(operand, walk, stage) in &self.operands {
                    places[operand] = match operand < self.inputs {
                        true => walk.gather(space, firsts[operand], block.clone(), scratch.add(stage)),
                        false => walk.direct(space, firsts[operand], &block).unwrap_or(scratch.add(stage)),
                    };
                }
                if let Some(offset) = self.positions {
                    write_positions(scratch.add(offset), block.start, 1, block.len());
                }
                self.program.run(scratch, &places, block.len());
                for &(operand, walk, stage) in &self.operands {
                    if operand >= self.inputs && places[operand] == scratch.add(stage) {
                        walk.scatter(space, firsts[operand], block.clone(), places[operand]);
                    }
                }
            }
            points.start = block.end;
        }
    }
}

impl Kernel for Map {
    fn scratch_bytes(&self) -> usize {
        self.split.threads * self.lane_bytes
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        self.split.run(|lane, points| {
            let first = |argument: &Argument| match argument {
                Argument::Memory(address) => address.as_ptr(),
                Argument::Value(_) => std::ptr::null_mut(),
            };
            let firsts: SmallVec<[*mut u8; 8]> = arguments.iter().map(first).collect();
            let scratch = scratch.as_ptr::<u8>().wrapping_add(lane * self.lane_bytes);
            // SAFETY: the caller's operands match the work, and each lane has its own scratch and points.
            unsafe {
                if self.is_copy {
                    return self.copy(&firsts, points);
                }
                self.program.prepare(scratch, arguments);
                self.compute(&firsts, scratch, points);
            }
        });
        Ok(())
    }
}
