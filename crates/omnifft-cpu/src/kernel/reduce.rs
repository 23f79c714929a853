//! Reductions. States are combined in a tree whose shape depends on the layout alone.
//!
//! Programs work on rows of states, one in each lane. Where lines are short or lie side by side, a
//! lane is a line. Otherwise the lanes share one line, and are reduced to one at the end.

use std::ops::Range;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::Source;
use omnifft_core::{Result, Scheme};
use omnifft_ir::Value;
use omnifft_ir::graph::{Binary, Graph, Op};
use omnifft_ir::reducer::Reducer;
use smallvec::SmallVec;

use super::aggregate::{Locator, State};
use super::program::Bytecode;
use super::routine::CHUNK;
use super::sum::{self, Sum};
use super::walk::{Walk, copy_strided, write_positions};
use super::window::{WINDOW, Window, Windows, packed_loops};
use crate::scratch::{PerThread, Scratch, ScratchLayout, Span};
use crate::workers::Split;

/// The lanes in a row.
const WIDTH: usize = 256;

/// A line is cut into *segments* of at least this length, and at most `WIDTH` of them, for threads to share.
const SEGMENT: usize = 1 << 16;

/// Rows for the stage of elements or results, for positions, and for the even and the odd lanes of a row.
const STAGE: usize = 0;
const POSITIONS: usize = 1;
const EVENS: usize = 2;
const ODDS: usize = 3;
/// The row that lanes shrink in, the row of a line's segments, and that of a segment's whole rows and its rest.
const SHRINKING: usize = 4;
const SEGMENTS: usize = 5;
const PARTS: usize = 6;
/// The first of two rows for each level of the tree.
const LEVELS: usize = 7;

pub(crate) struct Reduce {
    start: Bytecode,
    combine: Bytecode,
    finish: Bytecode,
    /// The offset in a row and the size of each value of a state.
    state: Vec<(usize, usize)>,
    start_is_copy: bool,
    finish_is_copy: bool,
    reads_positions: bool,
    commutative: bool,
    sum: Option<Sum>,
    /// The same and the length of a line, if one call of it gives a line's result.
    whole_sum: Option<(Sum, usize)>,
    /// For the position of the greatest or least of packed floats.
    locator: Option<Locator>,
    /// What computes the elements, unless they are in memory.
    windows: Option<Windows>,
    /// The number of the argument that is the output.
    output_argument: usize,
    lines: LoopNest,
    along: LoopNest,
    input_across: Walk,
    input_along: Walk,
    output: Walk,
    lane_is_line: bool,
    segment: usize,
    shares_lines: bool,
    split: Split,
    rows: Span,
    row_bytes: usize,
    scratch: PerThread,
}

impl Reduce {
    pub fn new(reducer: &Reducer, loops: [&LoopNest; 2], source: Option<&Source>, threads: usize) -> Result<Self> {
        let packed = source.map(|_| packed_loops(loops[0], loops[1]));
        let [lines, along] = packed.as_ref().map_or(loops, <[_; 2]>::each_ref);
        let mut layout = ScratchLayout::default();
        let mut program = |graph: &Graph, last_by_value: bool| {
            let by_value: Vec<_> = (0..graph.inputs().len()).rev().map(|back| last_by_value && back == 0).collect();
            Bytecode::new(graph, &by_value, &mut layout)
        };
        let sizes = || reducer.state().iter().map(|dtype| dtype.size());
        let (size, result_size) = (reducer.input().size(), reducer.output().size());
        let row_bytes = WIDTH * sizes().sum::<usize>().max(size).max(result_size).max(size_of::<u64>());

        let (input_across, input_along) = (Walk::new(lines, 0, size), Walk::new(along, 0, size));
        let (count, len) = (lines.points(), along.points());
        let sums = reducer.start.is_copy() && input_along.packed && reducer.operator() == Some(Binary::Add);
        let sum = sum::of(reducer.input(), len).filter(|_| sums);
        let short = len < if sum.is_some() { 2 * CHUNK } else { WIDTH };
        let lane_is_line =
            count >= CHUNK && (short || input_across.step.unsigned_abs() < input_along.step.unsigned_abs());
        let segment = len.div_ceil(WIDTH).max(SEGMENT).next_multiple_of(WIDTH);
        let by_lines = Split::new(count, len, if lane_is_line { WIDTH } else { 1 }, threads);
        let by_segments = Split::new(len.div_ceil(segment), segment, 1, threads);
        let shares_lines = lane_is_line || by_lines.threads >= by_segments.threads;
        let split = if shares_lines { by_lines } else { by_segments };
        let most_at_once = if lane_is_line && input_across.step != 1 { WIDTH * len } else { WIDTH };
        Ok(Self {
            start: program(&reducer.start, false)?,
            combine: program(&reducer.combine, false)?,
            finish: program(&reducer.finish, true)?,
            state: sizes().enumerate().map(|(at, size)| (WIDTH * sizes().take(at).sum::<usize>(), size)).collect(),
            start_is_copy: reducer.start.is_copy(),
            finish_is_copy: reducer.finish.is_copy(),
            reads_positions: reducer.start.has(|op| op == Op::Position),
            commutative: reducer.commutative,
            sum,
            locator: Locator::of(reducer).filter(|_| input_along.packed),
            windows: source.map(|source| Windows::new(source, loops, most_at_once, &mut layout)).transpose()?,
            output_argument: source.map_or(1, |source| source.output),
            whole_sum: sum
                .filter(|_| source.is_none() && reducer.finish.is_copy() && !lane_is_line && len <= segment)
                .map(|sum| (sum, len)),
            lines: lines.clone(),
            along: along.clone(),
            input_across,
            input_along,
            output: Walk::new(lines, 1, result_size),
            lane_is_line,
            segment,
            shares_lines,
            split,
            rows: layout.reserve(row_bytes * (LEVELS + 2 * (len.ilog2() as usize + 2))),
            row_bytes,
            scratch: layout.per_thread(split.threads),
        })
    }

    /// This, or a kernel that starts sooner if the whole reduction is one fast sum.
    pub fn into_kernel(self) -> Box<dyn Kernel> {
        match self.whole_sum {
            Some((sum, len)) if self.lines.points() == 1 => Box::new(OneSum { sum, len }),
            _ => Box::new(self),
        }
    }

    fn row(&self, scratch: Scratch, row: usize) -> Row {
        Row { start: scratch.start(self.rows.part(row, self.row_bytes)), lanes: WIDTH }
    }
}

/// The states in so many lanes, with room for whole chunks of them. It is in scratch, or is part of the input.
#[derive(Clone, Copy)]
struct Row {
    start: *mut u8,
    lanes: usize,
}

/// One thread at work.
struct TreeReducer<'a> {
    reduce: &'a Reduce,
    input: *mut u8,
    window: Option<Window<'a>>,
    output: *mut u8,
    scratch: Scratch,
    /// The rows that wait for a neighbour, and how many have been pushed.
    waiting: SmallVec<[Row; 64]>,
    pushed: usize,
}

impl<'a> TreeReducer<'a> {
    /// # Safety
    ///
    /// The operands must be the reduction's, and the scratch this thread's. It may be given only lines and segments that
    /// exist and that no other thread is given.
    unsafe fn new(reduce: &'a Reduce, arguments: &'a [Argument], scratch: Scratch) -> Self {
        let (input, output) = operands(arguments, reduce.output_argument);
        // SAFETY: the windows were made with the layout of this scratch.
        let window = reduce.windows.as_ref().map(|windows| unsafe { windows.start(arguments, scratch) });
        let len = Argument::Value(Value::new(reduce.along.points() as u64));
        let arguments = SmallVec::<[_; 4]>::from_elem(len, reduce.state.len() + 1);
        for program in [&reduce.start, &reduce.combine, &reduce.finish] {
            // SAFETY: all three were made with the layout of this scratch.
            unsafe { program.prepare(scratch, &arguments) };
        }
        let (input, output) = (input.as_ptr(), output.as_ptr());
        Self { reduce, input, window, output, scratch, waiting: SmallVec::new(), pushed: 0 }
    }

    /// The input's first element. Of a source, only the elements of these lines at these positions are then there.
    fn input(&self, lines: &Range<usize>, positions: &Range<usize>) -> *mut u8 {
        let (Some(window), Some(windows)) = (&self.window, &self.reduce.windows) else { return self.input };
        let (count, len) = (self.reduce.lines.points(), self.reduce.along.points());
        let points = match (windows.is_across, self.reduce.lane_is_line) {
            (true, _) => positions.start * count + lines.start..positions.start * count + lines.end,
            (false, true) => lines.start * len..lines.end * len,
            (false, false) => lines.start * len + positions.start..lines.start * len + positions.end,
        };
        // SAFETY: these are at most a row of lanes or of short lines, or a window of one line.
        unsafe { window.showing(points) }
    }

    fn row(&self, row: usize, lanes: usize) -> Row {
        debug_assert!(lanes <= WIDTH);
        Row { lanes, ..self.reduce.row(self.scratch, row) }
    }

    fn values(&self, row: Row) -> impl Iterator<Item = *mut u8> {
        self.reduce.state.iter().map(move |&(offset, _)| row.start.wrapping_add(offset))
    }

    /// Combines the lanes of `b` with those of `a`, into the row of this number.
    fn combine(&self, a: Row, b: Row, to: usize) -> Row {
        let to = self.row(to, b.lanes.min(a.lanes));
        let operands: SmallVec<[_; 8]> = self.values(a).chain(self.values(b)).chain(self.values(to)).collect();
        // SAFETY: all three rows have these lanes, in whole chunks.
        unsafe { self.reduce.combine.run(self.scratch, &operands, to.lanes) };
        to
    }

    /// Copies every `step`-th state of `from`, starting with `first`, to the lanes of `to` from `at` on.
    fn move_lanes(&self, from: Row, first: usize, step: usize, to: Row, at: usize) {
        let count = (from.lanes - first).div_ceil(step);
        assert!(at + count <= to.lanes);
        for &(offset, size) in &self.reduce.state {
            let (from, to) =
                (from.start.wrapping_add(offset + first * size), to.start.wrapping_add(offset + at * size));
            // SAFETY: both rows have these lanes, and no other thread is given those of `to`.
            unsafe { copy_strided(size, from, step as isize, to, 1, count) }
        }
    }

    /// Reduces the lanes of `row`, neighbour with neighbour, into lane `at` of `to`.
    fn reduce_lanes(&self, mut row: Row, to: Row, at: usize) {
        while row.lanes > 1 {
            let (evens, odds) = (self.row(EVENS, row.lanes.div_ceil(2)), self.row(ODDS, row.lanes / 2));
            self.move_lanes(row, 0, 2, evens, 0);
            self.move_lanes(row, 1, 2, odds, 0);
            row = Row { lanes: evens.lanes, ..self.combine(evens, odds, SHRINKING) };
            // A last lane with no neighbour goes on as it is.
            self.move_lanes(evens, odds.lanes, 1, row, odds.lanes);
        }
        self.move_lanes(row, 0, 1, to, at);
    }

    /// Reduces a whole row to one lane, each half with the other. That moves nothing, but changes the order.
    fn fold(&self, mut row: Row) -> Row {
        for to in [EVENS, ODDS].into_iter().cycle().take(WIDTH.ilog2() as usize) {
            let to = self.row(to, row.lanes / 2);
            let upper =
                self.reduce.state.iter().map(|&(offset, size)| row.start.wrapping_add(offset + to.lanes * size));
            let operands: SmallVec<[_; 8]> = self.values(row).chain(upper).chain(self.values(to)).collect();
            // SAFETY: a half is whole chunks, or else lies early enough in a row of scratch.
            unsafe { self.reduce.combine.run(self.scratch, &operands, to.lanes) };
            row = to;
        }
        row
    }

    /// The row for the next states to be pushed.
    fn next_row(&self, lanes: usize) -> Row {
        self.row(LEVELS + 2 * self.waiting.len(), lanes)
    }

    /// The states of one element of each of `lines`, or of one line at each of `positions`.
    fn start(&self, lines: Range<usize>, positions: Range<usize>) -> Row {
        let reduce @ Reduce { input_across: across, input_along: along, .. } = self.reduce;
        let (position, step) = (positions.start, usize::from(!reduce.lane_is_line));
        let input = self.input(&lines, &positions);
        let (walk, nest, first, points) = match reduce.lane_is_line {
            true => (across, &reduce.lines, along.locate(&reduce.along, input, position), lines),
            false => (along, &reduce.along, across.locate(&reduce.lines, input, lines.start), positions),
        };
        let row = self.next_row(points.len());
        let [stage, positions] = [STAGE, POSITIONS].map(|number| self.row(number, row.lanes).start);
        // SAFETY: the input has these points, which fit a row. They are used where they lie only in whole chunks.
        unsafe {
            if reduce.start_is_copy {
                let start = walk.gather(nest, first, points, row.start);
                if self.window.is_none() {
                    return Row { start, ..row };
                }
                // The window moves on while this row waits.
                row.start.copy_from(start, row.lanes * walk.size);
                return row;
            }
            if reduce.reads_positions {
                write_positions(positions, position, step, row.lanes);
            }
            let elements = walk.gather(nest, first, points, stage);
            let operands: SmallVec<[_; 8]> =
                [elements].into_iter().chain(self.values(row)).chain([positions]).collect();
            reduce.start.run(self.scratch, &operands, row.lanes);
        }
        row
    }

    /// Combines the last two rows that wait. A program's outputs cannot be its inputs, so each level has two rows that take
    /// turns.
    fn merge(&mut self) {
        let level = self.waiting.len() - 2;
        let (a, b) = (self.waiting[level], self.waiting[level + 1]);
        let first = LEVELS + 2 * level;
        self.waiting[level] = self.combine(a, b, first + usize::from(a.start == self.row(first, 0).start));
        self.waiting.pop();
    }

    /// Adds a row to the tree. As in counting in binary, equal subtrees merge at once.
    fn push(&mut self, row: Row) {
        self.waiting.push(row);
        (0..self.pushed.trailing_ones()).for_each(|_| self.merge());
        self.pushed += 1;
    }

    /// The root of the tree, which is then empty.
    fn root(&mut self) -> Row {
        (1..self.waiting.len()).for_each(|_| self.merge());
        self.pushed = 0;
        self.waiting.remove(0)
    }

    /// Writes the results of the lines from `first` on, whose states are the lanes of `row`.
    fn finish(&self, row: Row, first: usize) {
        let stage = if self.reduce.finish_is_copy { row.start } else { self.row(STAGE, row.lanes).start };
        // SAFETY: a row has room for as many results, and these lines are this thread's.
        unsafe {
            if !self.reduce.finish_is_copy {
                let operands: SmallVec<[_; 8]> = self.values(row).chain([stage; 2]).collect();
                self.reduce.finish.run(self.scratch, &operands, row.lanes);
            }
            self.reduce.output.scatter(&self.reduce.lines, self.output, first..first + row.lanes, stage);
        }
    }

    /// Reduces at most a row of lines, each in its own lane.
    fn side_by_side(&mut self, lines: Range<usize>) {
        for position in 0..self.reduce.along.points() {
            self.push(self.start(lines.clone(), position..position + 1));
        }
        let root = self.root();
        self.finish(root, lines.start);
    }

    /// Reduces at most a row of lines, for each of which one call of `sum` is enough.
    fn short_sums(&self, sum: Sum, lines: Range<usize>) {
        let (reduce, row) = (self.reduce, self.row(SEGMENTS, lines.len()));
        let (len, size) = (reduce.along.points(), reduce.input_along.size);
        for (lane, line) in lines.clone().enumerate() {
            let first = reduce.input_across.locate(&reduce.lines, self.input(&(line..line + 1), &(0..len)), line);
            // SAFETY: the line is packed, and a state is one element.
            unsafe { sum(first, len, row.start.add(lane * size)) };
        }
        self.finish(row, lines.start);
    }

    /// Reduces one segment of a line into that segment's lane of `to`.
    fn segment(&mut self, line: usize, segment: usize, to: Row) {
        let reduce = self.reduce;
        let (start, end) = (segment * reduce.segment, reduce.along.points().min((segment + 1) * reduce.segment));
        let (size, most) = (reduce.input_along.size, if self.window.is_some() { WINDOW } else { reduce.segment });
        if let Some(locator) = reduce.locator {
            let mut best = State::neutral(locator.aggregate);
            for at in (start..end).step_by(most) {
                let positions = at..end.min(at + most);
                let first = reduce.input_across.locate(&reduce.lines, self.input(&(line..line + 1), &positions), line);
                // SAFETY: the line is packed.
                unsafe { locator.add(&mut best, first.wrapping_add(at * size), positions) };
            }
            let at = best.position as usize;
            return self.move_lanes(self.start(line..line + 1, at..at + 1), 0, 1, to, segment);
        }
        if let Some(sum) = reduce.sum {
            for at in (start..end).step_by(most) {
                let (positions, row) = (at..end.min(at + most), self.next_row(1));
                let first = reduce.input_across.locate(&reduce.lines, self.input(&(line..line + 1), &positions), line);
                // SAFETY: the line is packed, and a state is one element.
                unsafe { sum(first.wrapping_add(at * size), positions.len(), row.start) };
                self.push(row);
            }
            let root = self.root();
            return self.move_lanes(root, 0, 1, to, segment);
        }
        let whole = end - (end - start) % WIDTH;
        for at in (start..whole).step_by(WIDTH) {
            let mut row = self.start(line..line + 1, at..at + WIDTH);
            // Lanes that each take every `WIDTH`-th element would change the order.
            if !reduce.commutative {
                self.reduce_lanes(row, self.next_row(1), 0);
                row = self.next_row(1);
            }
            self.push(row);
        }
        let parts = self.row(PARTS, usize::from(whole > start) + usize::from(end > whole));
        if whole > start {
            let root = self.root();
            self.move_lanes(if reduce.commutative { self.fold(root) } else { root }, 0, 1, parts, 0);
        }
        if end > whole {
            self.reduce_lanes(self.start(line..line + 1, whole..end), parts, parts.lanes - 1);
        }
        self.reduce_lanes(parts, to, segment);
    }

    /// Writes the result of a line whose segments are done.
    fn finish_line(&self, line: usize, segments: usize) {
        if segments > 1 {
            self.reduce_lanes(self.row(SEGMENTS, segments), self.row(SEGMENTS, 1), 0);
        }
        self.finish(self.row(SEGMENTS, 1), line);
    }
}

impl Reduce {
    /// # Safety
    ///
    /// The operands, and the whole sum with its length, must be the reduction's.
    #[inline(never)]
    unsafe fn run_sums(&self, sum: Sum, len: usize, input: Address, output: Address) {
        self.split.run(|_, lines| {
            for line in lines {
                let from = self.input_across.locate(&self.lines, input.as_ptr(), line);
                // SAFETY: the line is packed, and has its own output.
                unsafe { sum(from, len, self.output.locate(&self.lines, output.as_ptr(), line)) }
            }
        });
    }

    /// # Safety
    ///
    /// The operands and the scratch must be the reduction's.
    #[inline(never)]
    unsafe fn run_trees(&self, arguments: &[Argument], scratch: Address) {
        let segments = self.along.points().div_ceil(self.segment);
        // SAFETY: below, each thread has its own scratch, and its own lines or its own lanes of the first thread's row of
        // segments.
        let reducer = |thread| unsafe { TreeReducer::new(self, arguments, self.scratch.of(thread, scratch)) };
        if self.shares_lines {
            self.split.run(|thread, lines| {
                let mut reducer = reducer(thread);
                let short_sum = self.sum.filter(|_| self.along.points() <= WINDOW);
                for line in lines.clone().step_by(if self.lane_is_line || short_sum.is_some() { WIDTH } else { 1 }) {
                    if self.lane_is_line {
                        reducer.side_by_side(line..lines.end.min(line + WIDTH));
                    } else if let Some(sum) = short_sum {
                        reducer.short_sums(sum, line..lines.end.min(line + WIDTH));
                    } else {
                        (0..segments).for_each(|segment| reducer.segment(line, segment, reducer.row(SEGMENTS, WIDTH)));
                        reducer.finish_line(line, segments);
                    }
                }
            });
        } else {
            for line in 0..self.lines.points() {
                self.split.run(|thread, share| {
                    let mut reducer = reducer(thread);
                    let shared = self.row(self.scratch.of(0, scratch), SEGMENTS);
                    share.for_each(|segment| reducer.segment(line, segment, shared));
                });
                reducer(0).finish_line(line, segments);
            }
        }
    }
}

/// The input, unless there is a source, and the output, which is the argument of this number.
#[inline]
fn operands(arguments: &[Argument], output: usize) -> (Address, Address) {
    let address =
        |argument: usize| if let Argument::Memory(address) = arguments[argument] { address } else { Address::NOWHERE };
    (address(0), address(output))
}

/// The sum of one packed line.
struct OneSum {
    sum: Sum,
    len: usize,
}

impl Kernel for OneSum {
    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], _: Address) -> Result<()> {
        let (input, output) = operands(arguments, 1);
        // SAFETY: core gives the reduction's operands, which are the line and its result.
        unsafe { (self.sum)(input.as_ptr(), self.len, output.as_ptr()) };
        Ok(())
    }
}

impl Kernel for Reduce {
    fn scratch_bytes(&self) -> usize {
        if self.whole_sum.is_some() { 0 } else { self.scratch.bytes() }
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let (input, output) = operands(arguments, self.output_argument);
        // SAFETY: core gives the reduction's operands, and its scratch. A line that has a whole sum is packed.
        unsafe {
            match self.whole_sum {
                Some((sum, len)) => self.run_sums(sum, len, input, output),
                None => self.run_trees(arguments, scratch),
            }
        }
        Ok(())
    }
}
