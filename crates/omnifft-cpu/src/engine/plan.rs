//! A batch as a chain of steps, which runs once for each run of lines, or once for the whole batch in tiles.

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::{Call, Direction, FftPlan};
use omnifft_core::device::Address;
use omnifft_core::internal::LoopNest;
use omnifft_ir::Real;

use super::batch::{Axis, Batch, Product, loops_over};
use super::chain::{Area, Chain, Factors, Step, Subtransform};
use super::design::{Design, Row};
use super::isa::Isa;
use super::link::Link;
use super::pass::{LineStrides, Lines, Pass};
use super::run::Run;
use super::tile::Tile;
use crate::machine::MACHINE;
use crate::prefetch::{MemoryRows, Upcoming};
use crate::scratch::{Scratch, ScratchLayout, Span};
use crate::workers::Sharing;

/// A thread takes the items of a step in this many shares. Within a share, each item prefetches the next.
const SHARES_PER_THREAD: usize = 2;

pub struct ChainPlan<T> {
    isa: Isa<T>,
    steps: Vec<Step<T>>,
    /// The lines that runs are cut from, the most of them in a run, and how many runs that makes.
    neighbours: Axis,
    lines: usize,
    runs: usize,
    /// The distance between their factors, if a hook multiplies them.
    factors_distance: isize,
    /// The loops around those lines.
    outer: LoopNest,
    /// The bytes of a line that are asked for ahead of time.
    prefetched: usize,
    /// Whether that holds for the input and for the output. A stage is in cache.
    is_cold: [bool; 2],
    /// The elements of a line over whose visits that is spread.
    visits: usize,
    sharing: Sharing,
    tiles: Span,
}

/// How many lines go through the steps together. They share the cost of each call, and must stay in L1 between steps.
fn run_length<T: Real>(batch: &Batch, row: &Row, lanes: usize) -> usize {
    let is_one_step =
        matches!(row, Row::InRegisters(_)) && !batch.is_real && batch.unpadded_len.is_none() && batch.product.is_none();
    let room = if is_one_step && !batch.is_cold { MACHINE.l2 / 4 } else { MACHINE.l1 / 4 };
    // A power of two suits lines that go in pairs.
    1 << (room / (row.inner_len() * size_of::<Complex<T>>())).max(row.together(lanes)).ilog2()
}

impl<T: Real> ChainPlan<T> {
    pub fn new(isa: &Isa<T>, batch: &Batch, design: &Design, threads: usize) -> Result<Self> {
        let Batch { line, direction, is_real, scale, .. } = *batch;
        let from = if batch.is_in_place { Area::Output } else { Area::Input };
        let mut loops = batch.loops.clone();
        let (mut neighbours, mut lines, mut prefetched) = (Axis::ONCE, 1, 0);
        let mut chain;
        match *design {
            Design::Tiles { ref short, lane_loop } => {
                let lanes = lane_loop.map_or(Axis::ONCE, |axis| loops.remove(axis));
                let tile = Tile::new(line.len, short, direction, isa)?;
                let tile = if is_real { tile.real(direction)? } else { tile };
                let input = LineStrides { stride: line.input, distance: lanes.input };
                let output = LineStrides { stride: line.output, distance: lanes.output };
                let side_by_side =
                    Lines::new(lanes.len, batch.unpadded_len.unwrap_or(tile.inputs.len()), input, output);
                let all = Lines { outer: loops_over(&std::mem::take(&mut loops)), cold: batch.is_cold, ..side_by_side };
                let scale = if is_real && direction == Direction::Forward { scale / 2.0 } else { scale };
                chain = Chain::new(isa, 1);
                chain.add(Link::Pass(Pass::new(isa, tile, all, scale).into()), from, Area::Output);
            }
            Design::Rows(ref row) => {
                neighbours = loops.pop().unwrap_or(Axis::ONCE);
                lines = run_length::<T>(batch, row, isa.lanes).min(neighbours.len);
                let line_bytes = line.len * size_of::<Complex<T>>();
                if batch.is_cold && line_bytes <= MACHINE.l2 / 4 {
                    prefetched = line_bytes;
                }
                let inputs = line.len + usize::from(is_real && direction == Direction::Inverse);
                let unpadded_len = batch.unpadded_len.unwrap_or(inputs);
                let task = Subtransform { len: line.len, direction, from, to: Area::Output, unpadded_len, scale };
                chain = Chain::new(isa, lines);
                match batch.product {
                    Some(Product { conjugates, .. }) => chain.of_product(row, Factors::Hook { conjugates }, task)?,
                    None if is_real => chain.real(row, task)?,
                    None => chain.complex(row, task)?,
                }
            }
        }
        let Chain { steps, of_run, .. } = chain;
        let splits = |threads: usize| {
            let shares = SHARES_PER_THREAD * threads;
            let split =
                |(items, points): (usize, usize)| Sharing::split_step(items, points, items.div_ceil(shares), threads);
            steps.iter().map(|step| split(step.link.items())).collect()
        };
        let mut of_helper = ScratchLayout::default();
        let tiles = of_helper.reserve(steps.iter().map(|step| step.link.tile_bytes()).max().unwrap_or(0));
        let (outer, runs) = (loops_over(&loops), neighbours.len.div_ceil(lines));
        let points = (lines * line.len) << usize::from(is_real);
        let sharing = Sharing::new(outer.points() * runs, points, threads, splits, of_run, of_helper);
        let visits = steps.iter().map(|step| step.link.visits()).sum();
        let factors_distance = batch.product.map_or(0, |product| product.distance);
        Ok(Self {
            isa: *isa,
            factors_distance,
            visits,
            steps,
            neighbours,
            lines,
            runs,
            outer,
            prefetched,
            is_cold: batch.is_staged.map(|is_staged| !is_staged),
            sharing,
            tiles,
        })
    }

    /// # Safety
    ///
    /// The operands must lie as the batch says, and `scratch` must be aligned and have the plan's bytes.
    #[inline]
    pub unsafe fn run(&self, input: Address, output: Address, scratch: Address) {
        // SAFETY: with no product, nothing reads the factors.
        unsafe { self.run_hooked([input, input, output], scratch, &Default::default()) }
    }

    /// The operands are the input, the factors and the output. It asks for the memory `ahead` as it goes.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and if the batch has a product, the factors must be its array.
    #[inline(never)]
    pub unsafe fn run_hooked(&self, operands: [Address; 3], scratch: Address, ahead: &[MemoryRows; 2]) {
        // SAFETY: each run goes to one thread, which has its own scratch.
        self.sharing.lines(
            scratch,
            #[inline(always)]
            |number, of_run| unsafe { self.run_one(number, operands, of_run, ahead) },
        );
    }

    /// Takes the run of this number through all the steps.
    ///
    /// # Safety
    ///
    /// The operands must lie as the batch says, and the run and its scratch must be this thread's.
    #[inline(always)]
    unsafe fn run_one(&self, mut number: usize, operands: [Address; 3], of_run: Scratch, hooks: &[MemoryRows; 2]) {
        let [mut input, factors, mut output] = operands;
        let neighbours = self.neighbours;
        if number >= self.runs {
            input = input.add_bytes(self.outer.offset(0, number / self.runs));
            output = output.add_bytes(self.outer.offset(1, number / self.runs));
            number %= self.runs;
        }
        let first = number * self.lines;
        let lines = self.lines.min(neighbours.len - first);
        let input = input.add_bytes(first as isize * neighbours.input);
        let output = output.add_bytes(first as isize * neighbours.output);
        let hook = factors.add_bytes(first as isize * self.factors_distance);
        let locate = |area| match area {
            Area::Input => (input.as_ptr(), neighbours.input),
            Area::Output => (output.as_ptr(), neighbours.output),
            Area::Work(span, pitch) => (of_run.start(span), pitch as isize),
        };
        let mut upcoming = Upcoming::default();
        if self.prefetched > 0 || hooks[0].rows > 0 {
            let region = |start: Address, stride: isize, is_cold: bool| MemoryRows {
                start: start.add_bytes(lines as isize * stride).as_ptr::<u8>().addr(),
                row_bytes: self.prefetched,
                stride,
                rows: if is_cold && self.prefetched > 0 { lines } else { 0 },
            };
            let reads = region(input, neighbours.input, self.is_cold[0]);
            let writes = region(output, neighbours.output, self.is_cold[1] && input != output);
            let mut wanted = [reads, writes]
                .into_iter()
                .chain(hooks.iter().copied().filter(|_| number == 0))
                .filter(|own| own.rows > 0);
            upcoming = Upcoming::new([(); 2].map(|()| wanted.next().unwrap_or_default()), lines * self.visits);
        }
        let tiles = self.sharing.of_helper(0, of_run).start(self.tiles);
        for (number, step) in self.steps.iter().enumerate() {
            let ((from, from_distance), (to, to_distance)) = (locate(step.from), locate(step.to));
            let (factors, factors_distance) = match &step.factors {
                Some(Factors::Table(table)) => (table.as_ptr().cast(), 0),
                _ => (hook.as_ptr::<u8>().cast_const(), self.factors_distance),
            };
            let run = Run { from, to, from_distance, to_distance, lines, factors, factors_distance };
            // SAFETY: the areas have what the step was made for.
            unsafe {
                match self.sharing.unshared(number) {
                    Some(items) => step.link.run(&self.isa, &run, items, tiles, &mut upcoming),
                    None => self.share_step(number, run, of_run),
                }
            }
        }
    }

    /// # Safety
    ///
    /// The run must be [valid](Run) for the step of this number, and the scratch must be the run's.
    #[inline(never)]
    unsafe fn share_step(&self, number: usize, run: Run, of_run: Scratch) {
        // SAFETY: each thread has its own items and tiles.
        self.sharing.step(number, of_run, |scratch, items| unsafe {
            self.steps[number].link.run(&self.isa, &run, items, scratch.start(self.tiles), &mut Upcoming::default())
        });
    }
}

impl<T: Real> FftPlan for ChainPlan<T> {
    fn scratch_bytes(&self) -> usize {
        self.sharing.scratch_bytes()
    }

    fn table_bytes(&self) -> usize {
        let factors =
            |step: &Step<T>| if let Some(Factors::Table(table)) = &step.factors { size_of_val(&table[..]) } else { 0 };
        self.steps.iter().map(|step| step.link.table_bytes() + factors(step)).sum()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the batch is the problem's.
        unsafe { self.run(call.input, call.output, call.scratch) };
        Ok(())
    }
}
