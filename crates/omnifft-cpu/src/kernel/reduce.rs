//! Reductions. States are combined in a tree whose shape depends on the layout alone.
//!
//! Programs work on rows of states, one in each lane. Where lines are short or lie side by side, a
//! lane is a line. Otherwise the lanes share one line, and are folded into one at the end.

use std::ops::Range;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::LoopNest;
use omnifft_core::{Result, Scheme};
use omnifft_ir::Value;
use omnifft_ir::graph::{Binary, Graph, Op};
use omnifft_ir::reducer::Reducer;
use smallvec::SmallVec;

use super::program::Program;
use super::routine::CHUNK;
use super::sum::{self, Sum};
use super::walk::{Walk, copy_strided, write_positions};
use crate::workers::Split;

/// The lanes in a row.
const WIDTH: usize = 256;

/// A line is cut into pieces of at least this length, and at most `WIDTH` of them, for threads to share.
const PIECE: usize = 1 << 16;

/// Rows for the stage of elements or results, for positions, and for the even and odd lanes of a fold.
const STAGE: usize = 0;
const POSITIONS: usize = 1;
const HALVES: [usize; 2] = [2, 3];
/// The row that a fold's lanes shrink in, the row of a line's pieces, and a piece's two unequal parts.
const FOLD: usize = 4;
const PIECES: usize = 5;
const PARTS: usize = 6;
/// The first of two rows for each level of the tree.
const LEVELS: usize = 7;

pub(crate) struct Reduce {
    /// Start, combine and finish, each with the offset of its scratch.
    programs: [(Program, usize); 3],
    /// The offset in a row and the size of each value of a state.
    state: Vec<(usize, usize)>,
    start_is_copy: bool,
    finish_is_copy: bool,
    reads_positions: bool,
    commutative: bool,
    sum: Option<Sum>,
    lines: LoopNest,
    along: LoopNest,
    /// The input across lines and along one, and the output.
    walks: [Walk; 3],
    lane_is_line: bool,
    piece: usize,
    shares_lines: bool,
    split: Split,
    rows_offset: usize,
    row_bytes: usize,
    thread_bytes: usize,
}

impl Reduce {
    pub fn new(reducer: &Reducer, lines: &LoopNest, along: &LoopNest, threads: usize) -> Result<Self> {
        let mut rows_offset = 0;
        let mut program = |graph: &Graph, last_by_value: bool| {
            let by_value: Vec<_> = (0..graph.inputs().len()).rev().map(|back| last_by_value && back == 0).collect();
            let (program, offset) = (Program::new(graph, &by_value)?, rows_offset);
            rows_offset += program.scratch_bytes;
            Result::<_>::Ok((program, offset))
        };
        let programs =
            [program(&reducer.start, false)?, program(&reducer.combine, false)?, program(&reducer.finish, true)?];
        let sizes = || reducer.state().iter().map(|dtype| dtype.size());
        let state =
            sizes().enumerate().map(|(index, size)| (WIDTH * sizes().take(index).sum::<usize>(), size)).collect();
        let (size, result_size) = (reducer.input().size(), reducer.output().size());
        let row_bytes = WIDTH * sizes().sum::<usize>().max(size).max(result_size).max(size_of::<u64>());

        let walks = [Walk::new(lines, 0, size), Walk::new(along, 0, size), Walk::new(lines, 1, result_size)];
        let (count, len, start_is_copy) = (lines.points(), along.points(), reducer.start.is_copy());
        let sums = start_is_copy && walks[1].packed && reducer.operator() == Some(Binary::Add);
        let sum = sum::of(reducer.input()).filter(|_| sums);
        let short = len < if sum.is_some() { 2 * CHUNK } else { WIDTH };
        let lane_is_line = count >= CHUNK && (short || walks[0].step.unsigned_abs() < walks[1].step.unsigned_abs());
        let piece = len.div_ceil(WIDTH).max(PIECE).next_multiple_of(WIDTH);
        let by_lines = Split::new(count, len, if lane_is_line { WIDTH } else { 1 }, threads);
        let by_pieces = Split::new(len.div_ceil(piece), piece, 1, threads);
        let shares_lines = lane_is_line || by_lines.threads >= by_pieces.threads;
        Ok(Self {
            thread_bytes: rows_offset + row_bytes * (LEVELS + 2 * (len.ilog2() as usize + 2)),
            split: if shares_lines { by_lines } else { by_pieces },
            reads_positions: reducer.start.has(|op| op == Op::Position),
            finish_is_copy: reducer.finish.is_copy(),
            commutative: reducer.commutative,
            lines: lines.clone(),
            along: along.clone(),
            programs,
            state,
            start_is_copy,
            sum,
            walks,
            lane_is_line,
            piece,
            shares_lines,
            rows_offset,
            row_bytes,
        })
    }

    /// The fast sum, if one call of it gives a line's result.
    fn whole_sum(&self) -> Option<Sum> {
        self.sum.filter(|_| self.finish_is_copy && !self.lane_is_line && self.along.points() <= self.piece)
    }
}

/// One thread at work. Its methods are safe to call with the reduction's own operands, and rows of
/// its scratch or of the first thread's.
struct Folder<'a> {
    reduce: &'a Reduce,
    scratch: *mut u8,
    /// The rows that wait for a neighbour, and how many have been pushed.
    waiting: SmallVec<[*mut u8; 16]>,
    pushed: usize,
}

impl<'a> Folder<'a> {
    unsafe fn new(reduce: &'a Reduce, scratch: Address, thread: usize) -> Self {
        let scratch = scratch.as_ptr::<u8>().wrapping_add(thread * reduce.thread_bytes);
        let len = [Argument::Value(Value::new(reduce.along.points() as u64))];
        let arguments: SmallVec<[Argument; 4]> = len.into_iter().cycle().take(reduce.state.len() + 1).collect();
        for (program, offset) in &reduce.programs {
            // SAFETY: this is the program's part of this thread's scratch.
            unsafe { program.prepare(scratch.add(*offset), &arguments) };
        }
        Self { reduce, scratch, waiting: SmallVec::new(), pushed: 0 }
    }

    fn row(&self, row: usize) -> *mut u8 {
        self.scratch.wrapping_add(self.reduce.rows_offset + row * self.reduce.row_bytes)
    }

    fn values(&self, row: *mut u8) -> impl Iterator<Item = *mut u8> {
        self.reduce.state.iter().map(move |&(offset, _)| row.wrapping_add(offset))
    }

    unsafe fn run(&self, program: usize, operands: impl Iterator<Item = *mut u8>, lanes: usize) {
        let ((program, offset), operands) = (&self.reduce.programs[program], SmallVec::<[_; 8]>::from_iter(operands));
        // SAFETY: rows have `WIDTH` lanes, and memory is used in place only in whole chunks.
        unsafe { program.run(self.scratch.add(*offset), &operands, lanes) }
    }

    unsafe fn combine(&self, [a, b]: [*mut u8; 2], to: *mut u8, lanes: usize) {
        // SAFETY: the caller's rows.
        unsafe { self.run(1, self.values(a).chain(self.values(b)).chain(self.values(to)), lanes) }
    }

    /// Copies `count` states, which start at lane `first` and are `step` apart, to lane `at` of `to` on.
    unsafe fn move_lanes(&self, from: *mut u8, [first, step, count]: [usize; 3], to: *mut u8, at: usize) {
        for &(offset, size) in &self.reduce.state {
            // SAFETY: the caller's rows.
            unsafe {
                copy_strided(size, from.add(offset + first * size), step as isize, to.add(offset + at * size), 1, count)
            }
        }
    }

    /// Folds the lanes of `row`, neighbour with neighbour, into lane `at` of `to`.
    unsafe fn fold_lanes(&self, mut row: *mut u8, mut lanes: usize, to: *mut u8, at: usize) {
        let halves = HALVES.map(|half| self.row(half));
        // SAFETY: the caller's rows.
        unsafe {
            while lanes > 1 {
                let pairs = lanes / 2;
                self.move_lanes(row, [0, 2, lanes - pairs], halves[0], 0);
                self.move_lanes(row, [1, 2, pairs], halves[1], 0);
                row = self.row(FOLD);
                self.combine(halves, row, pairs);
                self.move_lanes(halves[0], [pairs, 1, lanes % 2], row, pairs);
                lanes -= pairs;
            }
            self.move_lanes(row, [0, 1, 1], to, at);
        }
    }

    /// The row for the next state to be pushed.
    fn next_row(&self) -> *mut u8 {
        self.row(LEVELS + 2 * self.waiting.len())
    }

    /// The states of `points` of an operand, whose positions start at `position[0]` and are `position[1]` apart.
    unsafe fn start(&self, walk: usize, first: *mut u8, points: Range<usize>, position: [usize; 2]) -> *mut u8 {
        let (reduce, lanes, row) = (self.reduce, points.len(), self.next_row());
        let (space, walk) = ([&reduce.lines, &reduce.along][walk], reduce.walks[walk]);
        // SAFETY: the caller's operand, and at most a row of its points.
        unsafe {
            if reduce.start_is_copy {
                return walk.gather(space, first, points, row);
            }
            if reduce.reads_positions {
                write_positions(self.row(POSITIONS), position[0], position[1], lanes);
            }
            let elements = walk.gather(space, first, points, self.row(STAGE));
            self.run(0, [elements].into_iter().chain(self.values(row)).chain([self.row(POSITIONS)]), lanes);
        }
        row
    }

    /// Combines the last two rows that wait. A program's outputs cannot be its inputs, so each level
    /// has two rows that take turns.
    unsafe fn merge(&mut self, lanes: usize) {
        let level = self.waiting.len() - 2;
        let pair = [self.waiting[level], self.waiting[level + 1]];
        let to = self.row(LEVELS + 2 * level + usize::from(pair[0] == self.row(LEVELS + 2 * level)));
        // SAFETY: these rows were pushed.
        unsafe { self.combine(pair, to, lanes) };
        self.waiting.truncate(level);
        self.waiting.push(to);
    }

    /// Adds a row to the tree. As in counting in binary, equal subtrees merge at once.
    unsafe fn push(&mut self, row: *mut u8, lanes: usize) {
        self.waiting.push(row);
        // SAFETY: the caller's row.
        (0..self.pushed.trailing_ones()).for_each(|_| unsafe { self.merge(lanes) });
        self.pushed += 1;
    }

    /// The root of the tree, which is then empty.
    unsafe fn root(&mut self, lanes: usize) -> *mut u8 {
        // SAFETY: these rows were pushed.
        (1..self.waiting.len()).for_each(|_| unsafe { self.merge(lanes) });
        self.pushed = 0;
        self.waiting.remove(0)
    }

    /// Writes the results of `lines`, whose states are the lanes of `row`.
    unsafe fn finish(&self, row: *mut u8, output: *mut u8, lines: Range<usize>) {
        let stage = if self.reduce.finish_is_copy { row } else { self.row(STAGE) };
        // SAFETY: the caller's row and operand.
        unsafe {
            if !self.reduce.finish_is_copy {
                self.run(2, self.values(row).chain([stage; 2]), lines.len());
            }
            self.reduce.walks[2].scatter(&self.reduce.lines, output, lines, stage);
        }
    }

    /// Reduces at most a row of lines, each in its own lane.
    unsafe fn side_by_side(&mut self, input: *mut u8, output: *mut u8, lines: Range<usize>) {
        let reduce = self.reduce;
        // SAFETY: the caller's operands.
        unsafe {
            for position in 0..reduce.along.points() {
                let first = reduce.walks[1].locate(&reduce.along, input, position);
                self.push(self.start(0, first, lines.clone(), [position, 0]), lines.len());
            }
            let root = self.root(lines.len());
            self.finish(root, output, lines);
        }
    }

    /// Folds one piece of a line into that piece's lane of `to`.
    unsafe fn piece(&mut self, input: *mut u8, line: usize, piece: usize, to: *mut u8) {
        let reduce = self.reduce;
        let (first, walk) = (reduce.walks[0].locate(&reduce.lines, input, line), reduce.walks[1]);
        let (start, end) = (piece * reduce.piece, reduce.along.points().min((piece + 1) * reduce.piece));
        let (whole, parts) = (end - (end - start) % WIDTH, self.row(PARTS));
        // SAFETY: the caller's operand and row.
        unsafe {
            if let Some(sum) = reduce.sum {
                return sum(first.add(start * walk.size), end - start, to.add(piece * walk.size));
            }
            // Lanes that each take every `WIDTH`-th element would change the order.
            let lanes = if reduce.commutative { WIDTH } else { 1 };
            for at in (start..whole).step_by(WIDTH) {
                let mut row = self.start(1, first, at..at + WIDTH, [at, 1]);
                if !reduce.commutative {
                    self.fold_lanes(row, WIDTH, self.next_row(), 0);
                    row = self.next_row();
                }
                self.push(row, lanes);
            }
            let has = [whole > start, end > whole].map(usize::from);
            if whole > start {
                let root = self.root(lanes);
                self.fold_lanes(root, lanes, parts, 0);
            }
            if end > whole {
                self.fold_lanes(self.start(1, first, whole..end, [whole, 1]), end - whole, parts, has[0]);
            }
            self.fold_lanes(parts, has[0] + has[1], to, piece);
        }
    }

    /// Writes the result of a line whose pieces are done.
    unsafe fn finish_line(&self, output: *mut u8, line: usize, pieces: usize) {
        // SAFETY: the caller's operand.
        unsafe {
            if pieces > 1 {
                self.fold_lanes(self.row(PIECES), pieces, self.row(PIECES), 0);
            }
            self.finish(self.row(PIECES), output, line..line + 1);
        }
    }
}

impl Kernel for Reduce {
    fn scratch_bytes(&self) -> usize {
        if self.whole_sum().is_some() { 0 } else { self.split.threads * self.thread_bytes }
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let &[Argument::Memory(input), Argument::Memory(output)] = arguments else {
            unreachable!("a reduction has an input and an output")
        };
        let pieces = self.along.points().div_ceil(self.piece);
        if let Some(sum) = self.whole_sum() {
            self.split.run(|_, lines| {
                for line in lines {
                    let [from, to] = [(0, input), (2, output)]
                        .map(|(walk, first)| self.walks[walk].locate(&self.lines, first.as_ptr(), line));
                    // SAFETY: the caller's operands match the work, and each line has its own output.
                    unsafe { sum(from, self.along.points(), to) }
                }
            });
            return Ok(());
        }
        // SAFETY: the caller's operands match the work. Each thread has its own scratch, and writes its
        // own lines or its own lanes of the first thread's row of pieces.
        unsafe {
            if self.shares_lines {
                self.split.run(|thread, lines| {
                    let (mut folder, input, output) =
                        (Folder::new(self, scratch, thread), input.as_ptr(), output.as_ptr());
                    for line in lines.clone().step_by(if self.lane_is_line { WIDTH } else { 1 }) {
                        if self.lane_is_line {
                            folder.side_by_side(input, output, line..lines.end.min(line + WIDTH));
                        } else {
                            (0..pieces).for_each(|piece| folder.piece(input, line, piece, folder.row(PIECES)));
                            folder.finish_line(output, line, pieces);
                        }
                    }
                });
                return Ok(());
            }
            let shared = scratch.add_bytes((self.rows_offset + PIECES * self.row_bytes) as isize);
            for line in 0..self.lines.points() {
                self.split.run(|thread, share| {
                    let mut folder = Folder::new(self, scratch, thread);
                    share.for_each(|piece| folder.piece(input.as_ptr(), line, piece, shared.as_ptr()));
                });
                Folder::new(self, scratch, 0).finish_line(output.as_ptr(), line, pieces);
            }
        }
        Ok(())
    }
}
