//! A problem as a chain of steps, and how threads share them.

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::{Call, Direction, FftPlan, Kind, Side};
use omnifft_core::internal::{FullProblem, LoopNest};
use omnifft_ir::Real;

use super::backend::Design;
use super::chain::{Action, Chain, Slot, Task};
use super::isa::Isa;
use super::pass::{CACHED_BYTES, Lines, Pass, Strides};
use super::tile::Tile;
use crate::workers::Split;

/// With this many lines for each thread, sharing out whole lines leaves none idle for long.
const LINES_PER_THREAD: usize = 4;

/// A thread takes its items in this many runs. Within a run, each item prefetches the next.
const RUNS_PER_THREAD: usize = 2;

pub struct Plan<T> {
    chain: Chain<T>,
    /// The lines or planes that the chain is run for, in bytes. A batch in tiles is one.
    lines: LoopNest,
    /// Threads share out either the lines, or each step of a line.
    by_line: Split,
    by_step: Vec<Split>,
    batch_scratch_bytes: usize,
    tile_bytes: usize,
}

impl<T: Real> Plan<T> {
    pub fn new(isa: &Isa<T>, pipeline: &FullProblem, design: &Design, threads: usize) -> Result<Self> {
        let (problem, mut chain) = (&pipeline.problem, Chain::new(isa));
        let (direction, real, size) = (problem.direction(), problem.kind() == Kind::Real, size_of::<Complex<T>>());
        let mut shape = problem.shape(Side::Output);
        let mut sides = [Side::Input, Side::Output].map(|side| -> Vec<isize> {
            problem.strides(side).iter().map(|stride| stride * problem.dtype(side).size() as isize).collect()
        });
        let mut take_axis = |axis: usize| (shape.remove(axis), sides.each_mut().map(|strides| strides.remove(axis)));
        let (rank, last) = (problem.loops().len() + problem.dims().len(), problem.dims()[problem.dims().len() - 1]);
        let (outputs, mut steps) = take_axis(rank - 1);
        // Real data is transformed as half as many complex pairs.
        let (len, pairs) = (last.len >> usize::from(real), usize::from(real && direction == Direction::Forward));
        if real {
            steps[1 - pairs] *= 2;
        }
        let present = pipeline.unpadded_lens().map(|present| present[0] >> pairs);
        let slots = [if problem.is_in_place() { Slot::Output } else { Slot::Input }, Slot::Output];
        let cold = problem.batch() * problem.points() * size > CACHED_BYTES << usize::from(real);
        let along_last = |short, (count, distances): (usize, [isize; 2]), outer| {
            let tile = Tile::new(len, short, direction, isa)?;
            let tile = if real { tile.real(direction)? } else { tile };
            let strides = [0, 1].map(|side| Strides { stride: steps[side], distance: distances[side] });
            let lines = Lines { count, strides, outer, present: (present.unwrap_or(tile.inputs.len()), 0), cold };
            Result::<_>::Ok(Action::Pass(Box::new(Pass::new(isa, tile, lines, pipeline.scale() / (1 + pairs) as f64))))
        };
        match *design {
            Design::Tiles { ref short, lane_loop } => {
                let neighbours = lane_loop.map_or((1, [0; 2]), take_axis);
                let outer = LoopNest::new(&std::mem::take(&mut shape), &[&sides[0], &sides[1]]);
                chain.add(along_last(short, neighbours, outer)?, slots);
            }
            Design::Planes { ref rows, ref columns } => {
                let (height, distances) = take_axis(rank - 2);
                chain.add(along_last(rows, (height, distances), Lines::once())?, slots);
                let strides = [Strides { stride: distances[1], distance: steps[1] }; 2];
                let lines = Lines { count: outputs, strides, outer: Lines::once(), present: (height, 0), cold: false };
                let pass = Pass::new(isa, Tile::new(height, columns, direction, isa)?, lines, 1.0);
                chain.add(Action::Pass(Box::new(pass)), [Slot::Output; 2]);
            }
            Design::Lines(ref long) => {
                let task = Task { len, direction, slots, present: present.unwrap_or(len), scale: pipeline.scale() };
                if real { chain.real(long, task)? } else { chain.complex(long, task)? }
            }
        }
        let lines = LoopNest::new(&shape, &[&sides[0], &sides[1]]);
        let steps = |threads: usize| -> Vec<Split> {
            let split = |(items, points): (usize, usize)| {
                Split::new(items, points, items.div_ceil(RUNS_PER_THREAD * threads), threads)
            };
            chain.steps.iter().map(|step| split(step.action.items())).collect()
        };
        let by_line =
            lines.points() >= LINES_PER_THREAD * threads || steps(threads).iter().all(|split| split.threads == 1);
        let [line_threads, step_threads] = if by_line { [threads, 1] } else { [1, threads] };
        Ok(Self {
            by_line: Split::new(lines.points(), problem.points(), 1, line_threads),
            by_step: steps(step_threads),
            batch_scratch_bytes: chain.work * size,
            tile_bytes: chain.steps.iter().map(|step| step.action.bytes().0).max().unwrap_or(0),
            chain,
            lines,
        })
    }

    /// The scratch of a thread that takes lines: its work area, and tiles for all who help it.
    fn line_bytes(&self) -> usize {
        self.batch_scratch_bytes + self.tile_bytes * self.by_step.iter().map(|split| split.threads).max().unwrap_or(1)
    }
}

impl<T: Real> FftPlan for Plan<T> {
    fn scratch_bytes(&self) -> usize {
        self.by_line.threads * self.line_bytes()
    }

    fn table_bytes(&self) -> usize {
        self.chain.steps.iter().map(|step| step.action.bytes().1).sum()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let Call { input, output, scratch, .. } = *call;
        self.by_line.run(|thread, lines| {
            let work = scratch.add_bytes(if thread == 0 { 0 } else { (thread * self.line_bytes()) as isize });
            for line in lines {
                for (step, split) in self.chain.steps.iter().zip(&self.by_step) {
                    let operands = step.slots.map(|slot| match slot {
                        Slot::Input => input.add_bytes(self.lines.offset(0, line)),
                        Slot::Output => output.add_bytes(self.lines.offset(1, line)),
                        Slot::KernelSpec(start) => work.add_bytes((start * size_of::<Complex<T>>()) as isize),
                    });
                    split.run(|helper, items| {
                        let tiles = work.add_bytes((self.batch_scratch_bytes + helper * self.tile_bytes) as isize);
                        // SAFETY: the caller vouches for the operands, and each thread has its own items and tiles.
                        unsafe {
                            self.chain.run(&step.action, operands.map(|slot| slot.as_ptr()), items, tiles.as_ptr())
                        }
                    });
                }
            }
        });
        Ok(())
    }
}
