//! A plain problem as a chain of steps, which runs once for each line or plane, or once for a whole batch in tiles.

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::{Call, Direction, FftPlan, Kind, Side};
use omnifft_core::internal::{FullProblem, LoopNest};
use omnifft_ir::Real;

use super::chain::{Area, Chain, Link, LinkAction, Subtransform};
use super::design::Design;
use super::isa::Isa;
use super::pass::{LineStrides, Lines, Pass};
use super::tile::Tile;
use crate::machine::MACHINE;
use crate::scratch::{ScratchLayout, Span};
use crate::workers::{Sharing, Split};

/// A thread takes its items in this many runs. Within a run, each item prefetches the next.
const RUNS_PER_THREAD: usize = 2;

pub struct ChainPlan<T> {
    isa: Isa<T>,
    steps: Vec<Link<T>>,
    /// What the chain is run for, with strides in bytes.
    lines: LoopNest,
    sharing: Sharing,
    tiles: Span,
}

/// An axis of a problem, with the length of its output and with strides in bytes.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    input: isize,
    output: isize,
}

fn loops_over(axes: Vec<Axis>) -> LoopNest {
    let (shape, inputs, outputs): (Vec<_>, Vec<_>, Vec<_>) =
        axes.iter().map(|axis| (axis.len, axis.input, axis.output)).collect();
    LoopNest::new(&shape, &[&inputs, &outputs])
}

impl<T: Real> ChainPlan<T> {
    pub fn new(isa: &Isa<T>, full: &FullProblem, design: &Design, threads: usize) -> Result<Self> {
        let problem = &full.problem;
        let (direction, real) = (problem.direction(), problem.kind() == Kind::Real);
        let bytes = |side, stride: isize| stride * problem.dtype(side).size() as isize;
        let mut axes = Vec::new();
        for (dim, len) in problem.loops().iter().chain(problem.dims()).zip(problem.shape(Side::Output)) {
            axes.push(Axis {
                len,
                input: bytes(Side::Input, dim.input_stride),
                output: bytes(Side::Output, dim.output_stride),
            });
        }
        let mut last = axes.remove(axes.len() - 1);
        // Real data is transformed as half as many complex pairs.
        let len = problem.dims()[problem.dims().len() - 1].len >> usize::from(real);
        let reals_per_input = if real && direction == Direction::Forward { 2 } else { 1 };
        if real {
            *(if direction == Direction::Forward { &mut last.input } else { &mut last.output }) *= 2;
        }
        let unpadded_len = full.unpadded_lens().map(|lens| lens[0] / reals_per_input);
        let from = if problem.is_in_place() { Area::Output } else { Area::Input };
        let cold = problem.batch() * problem.points() * size_of::<Complex<T>>() > MACHINE.l2 << usize::from(real);
        let along_last = |short, lanes: Axis, outer| {
            let tile = Tile::new(len, short, direction, isa)?;
            let tile = if real { tile.real(direction)? } else { tile };
            let input = LineStrides { stride: last.input, distance: lanes.input };
            let output = LineStrides { stride: last.output, distance: lanes.output };
            let lines = Lines::new(lanes.len, unpadded_len.unwrap_or(tile.inputs.len()), input, output);
            let lines = Lines { outer: loops_over(outer), cold, ..lines };
            Result::<_>::Ok(LinkAction::Pass(Pass::new(isa, tile, lines, full.scale() / reals_per_input as f64).into()))
        };
        let mut chain = Chain { isa: *isa, steps: Vec::new(), of_line: ScratchLayout::default() };
        match *design {
            Design::Tiles { ref short, lane_loop } => {
                let lanes = lane_loop.map_or(Axis { len: 1, input: 0, output: 0 }, |axis| axes.remove(axis));
                chain.add(along_last(short, lanes, std::mem::take(&mut axes))?, from, Area::Output);
            }
            Design::Planes { ref rows, ref columns } => {
                let height = axes.remove(axes.len() - 1);
                chain.add(along_last(rows, height, Vec::new())?, from, Area::Output);
                let strides = LineStrides { stride: height.output, distance: last.output };
                let lines = Lines::new(last.len, height.len, strides, strides);
                let pass = Pass::new(isa, Tile::new(height.len, columns, direction, isa)?, lines, 1.0);
                chain.add(LinkAction::Pass(pass.into()), Area::Output, Area::Output);
            }
            Design::Lines(ref long) => {
                let unpadded_len = unpadded_len.unwrap_or(len);
                let task = Subtransform { len, direction, from, to: Area::Output, unpadded_len, scale: full.scale() };
                if real { chain.real(long, task)? } else { chain.complex(long, task)? }
            }
        }
        let Chain { steps, of_line, .. } = chain;
        let splits = |threads: usize| {
            let runs = RUNS_PER_THREAD * threads;
            let split = |(items, points): (usize, usize)| Split::new(items, points, items.div_ceil(runs), threads);
            steps.iter().map(|step| split(step.action.items())).collect()
        };
        let mut of_helper = ScratchLayout::default();
        let tiles = of_helper.reserve(steps.iter().map(|step| step.action.tile_bytes()).max().unwrap_or(0));
        let lines = loops_over(axes);
        let sharing = Sharing::new(lines.points(), problem.points(), threads, splits, of_line, of_helper);
        Ok(Self { isa: *isa, steps, lines, sharing, tiles })
    }
}

impl<T: Real> FftPlan for ChainPlan<T> {
    fn scratch_bytes(&self) -> usize {
        self.sharing.scratch_bytes()
    }

    fn table_bytes(&self) -> usize {
        self.steps.iter().map(|step| step.action.table_bytes()).sum()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        self.sharing.lines(call.scratch, |line, of_line| {
            let locate = |slot| match slot {
                Area::Input => call.input.add_bytes(self.lines.offset(0, line)),
                Area::Output => call.output.add_bytes(self.lines.offset(1, line)),
                Area::Work(span) => of_line.address(span),
            };
            for (number, step) in self.steps.iter().enumerate() {
                let (from, to) = (locate(step.from), locate(step.to));
                // SAFETY: the operands lie as the problem says, and each thread has its own items and tiles.
                self.sharing.step(number, of_line, |scratch, items| unsafe {
                    step.action.run(&self.isa, from.as_ptr(), to.as_ptr(), items, scratch.start(self.tiles))
                });
            }
        });
        Ok(())
    }
}
