//! Elementwise kernels. Contiguous operands are used where they lie, and others pass through a stage.

use std::ops::Range;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::LoopNest;
use omnifft_core::{Result, Scheme};
use omnifft_ir::graph::{Graph, Op};
use smallvec::SmallVec;

use super::program::Bytecode;
use super::routine::CHUNK;
use super::walk::{Walk, copy_strided, runs, write_positions};
use crate::scratch::{PerThread, Scratch, ScratchLayout, Span};
use crate::workers::Split;

/// The elements that a stage holds.
const STAGE: usize = 256;

/// Less than this of a row is not worth a block of its own.
const SHORT_RUN: usize = 4 * CHUNK;

pub(crate) struct Map {
    program: Bytecode,
    nest: LoopNest,
    /// The operands in memory: each one's number, and its stage.
    operands: Vec<(usize, Walk, Span)>,
    inputs: usize,
    /// The stage of the positions, if the graph reads them.
    positions: Option<Span>,
    /// Whether rows need no stage, so that they can be of any length.
    unit_steps: bool,
    /// Whether the elements of every operand follow one another, so that all can be used where they lie.
    is_packed: bool,
    is_copy: bool,
    scratch: PerThread,
    split: Split,
}

/// An operand's first element, or null for a number.
#[inline]
fn first(argument: &Argument) -> *mut u8 {
    match argument {
        Argument::Memory(address) => address.as_ptr(),
        Argument::Value(_) => std::ptr::null_mut(),
    }
}

impl Map {
    pub fn new(graph: &Graph, nest: &LoopNest, by_value: &[bool], threads: usize) -> Result<Self> {
        let mut layout = ScratchLayout::default();
        let program = Bytecode::new(graph, by_value, &mut layout)?;
        let mut stage = |size: usize| layout.reserve(STAGE * size);
        let operands: Vec<_> = (graph.inputs().iter().chain(graph.outputs()).enumerate())
            .filter(|&(operand, _)| by_value.get(operand) != Some(&true))
            .map(|(operand, dtype)| (operand, Walk::new(nest, operand, dtype.size()), stage(dtype.size())))
            .collect();
        let positions = graph.has(|op| op == Op::Position).then(|| stage(size_of::<u64>()));
        let split = Split::new(nest.points(), 1, STAGE, threads);
        Ok(Self {
            unit_steps: positions.is_none() && operands.iter().all(|(_, walk, _)| walk.step == 1),
            is_packed: positions.is_none() && operands.iter().all(|(_, walk, _)| walk.packed),
            is_copy: graph.is_copy() && by_value == [false],
            scratch: layout.per_thread(split.threads),
            nest: nest.clone(),
            inputs: graph.inputs().len(),
            program,
            operands,
            positions,
            split,
        })
    }

    /// A plain copy needs no stage.
    ///
    /// # Safety
    ///
    /// The arguments must be the kernel's, and the points must be this thread's to write.
    #[inline(never)]
    unsafe fn copy(&self, arguments: &[Argument], points: Range<usize>) {
        let (from, to) = (self.operands[0].1, self.operands[1].1);
        for (point, len) in runs(&self.nest, points) {
            let source = from.locate(&self.nest, first(&arguments[0]), point);
            let target = to.locate(&self.nest, first(&arguments[1]), point);
            // SAFETY: these are `len` elements of each operand.
            unsafe { copy_strided(from.size, source, from.step, target, to.step, len) };
        }
    }

    /// How many of `points` the next block takes.
    #[inline]
    fn block(&self, points: &Range<usize>) -> usize {
        let in_row = match self.nest.shape[..] {
            [_] => points.len(),
            ref shape => points.len().min(shape[shape.len() - 1] - points.start % shape[shape.len() - 1]),
        };
        match in_row {
            SHORT_RUN.. if self.unit_steps => in_row - in_row % CHUNK,
            SHORT_RUN.. => STAGE.min(in_row - in_row % CHUNK),
            _ => STAGE.min(points.len()),
        }
    }

    /// Computes packed operands where they lie, and gives the points that are left, which are fewer than a chunk.
    ///
    /// # Safety
    ///
    /// As for [`compute`](Self::compute), and the operands must be packed.
    #[inline(always)]
    unsafe fn compute_packed(&self, arguments: &[Argument], scratch: Scratch, points: Range<usize>) -> Range<usize> {
        let operand = |number: usize| first(&arguments[number]);
        let mut next = points.start..points.end - points.len() % CHUNK;
        loop {
            // SAFETY: these are whole chunks of this thread's points.
            unsafe { self.program.run_at(scratch, operand, next.clone()) };
            // A last chunk can go over some points again, unless their inputs have been overwritten.
            let is_in_place = || (0..self.inputs).any(|input| operand(input) == operand(self.inputs));
            if next.end == points.end || next.is_empty() || is_in_place() {
                return next.end..points.end;
            }
            next = points.end - CHUNK..points.end;
        }
    }

    /// # Safety
    ///
    /// As for [`copy`](Self::copy), and the scratch must be this thread's and prepared.
    #[inline(never)]
    unsafe fn compute(&self, arguments: &[Argument], scratch: Scratch, mut points: Range<usize>) {
        let (nest, mut places) = (&self.nest, SmallVec::<[*mut u8; 16]>::from_iter(arguments.iter().map(first)));
        places.extend(self.positions.map(|stage| scratch.start(stage)));
        while !points.is_empty() {
            let block = points.start..points.start + self.block(&points);
            // SAFETY: the operands have an element at every point, and a block that needs a stage fits one.
            unsafe {
                for &(operand, walk, stage) in &self.operands {
                    places[operand] = match operand < self.inputs {
                        true => walk.gather(nest, first(&arguments[operand]), block.clone(), scratch.start(stage)),
                        false => walk.direct(nest, first(&arguments[operand]), &block).unwrap_or(scratch.start(stage)),
                    };
                }
                if let Some(stage) = self.positions {
                    write_positions(scratch.start(stage), block.start, 1, block.len());
                }
                self.program.run(scratch, &places, block.len());
                for &(operand, walk, stage) in &self.operands {
                    if operand >= self.inputs && places[operand] == scratch.start(stage) {
                        walk.scatter(nest, first(&arguments[operand]), block.clone(), places[operand]);
                    }
                }
            }
            points.start = block.end;
        }
    }
}

impl Kernel for Map {
    fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        self.split.run(
            #[inline(always)]
            |thread, points| {
                let scratch = self.scratch.of(thread, scratch);
                // SAFETY: core gives the kernel's operands, and each thread has its own scratch and points.
                unsafe {
                    if self.is_copy {
                        return self.copy(arguments, points);
                    }
                    self.program.prepare(scratch, arguments);
                    let rest = if self.is_packed { self.compute_packed(arguments, scratch, points) } else { points };
                    if rest.start < rest.end {
                        self.compute(arguments, scratch, rest);
                    }
                }
            },
        );
        Ok(())
    }
}
