//! The ways to compute a batch, as plain data, each with its cost.

use std::fmt::{self, Display};

use omnifft_core::internal::support::sort::sort_few_by_key;
use omnifft_core::internal::{convolution_lengths, prime_factors};

use super::batch::{Axis, Batch};
use super::cost::{Costs, Lie};
use super::levels::{Levels, divisors, is_smooth};
use super::registers::matrix_in_registers;
use super::turn::opens;
use super::vector::lines_in_lanes;
use crate::machine::MACHINE;
use crate::workers::Sharing;

/// The longest line that four-step puts in a tile.
const MAX_SIDE: usize = 1 << 15;

/// How many matrices are offered for one line.
const MATRICES: usize = 6;

/// How one batch is computed.
#[derive(Clone, Debug, PartialEq)]
pub enum Design {
    /// One pass, in which the lanes hold neighbours along this batch loop.
    Tiles { short: Short, lane_loop: Option<usize> },
    /// One contiguous line after another.
    Rows(Row),
}

/// How a line in a tile is transformed. Each has the radices of its levels.
#[derive(Clone, Debug, PartialEq)]
pub enum Short {
    Direct(Vec<usize>),
    /// A prime length, as a convolution that is one shorter.
    Rader(Vec<usize>),
    /// Any length, as a convolution that is at least twice as long.
    Bluestein(Vec<usize>),
}

/// How a contiguous line is transformed by itself, with its own elements in the lanes.
#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    /// In one go, for a line of this length.
    InRegisters(usize),
    /// With the matrix in a work area between its two halves.
    InCache(Matrix),
    /// With the matrix in the output, so that a long line needs no more memory.
    FourStep(Matrix),
    Rader(Box<Row>),
    Bluestein(Box<Row>),
}

/// A line as a matrix in C order, with the transforms down its columns and along its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub down: Short,
    pub along: Short,
}

/// The designs for a batch with their costs, cheapest first. There is none for very long lines with gaps.
pub fn designs(batch: &Batch, threads: usize, costs: &Costs) -> Vec<(Design, f64)> {
    let (len, size) = (batch.line.len, costs.value_bytes as isize);
    let fold = if batch.is_real { costs.product() } else { 0.0 };
    let in_lanes = |lane_loop: Option<usize>| {
        let lanes = lane_loop.map_or(Axis::ONCE, |axis| batch.loops[axis]);
        let lie = |distance, stride| match [distance, stride].map(|step| step == size) {
            [true, _] => Lie::Across,
            [_, true] if 2 * len >= costs.lanes => Lie::Along,
            _ => Lie::Scattered,
        };
        let lies = [lie(lanes.input, batch.line.input), lie(lanes.output, batch.line.output)];
        let (short, cost) = Short::for_batch(len, lanes.len, lies, costs);
        (Design::Tiles { short, lane_loop }, cost + fold * costs.idle(lanes.len))
    };
    let mut designs = Vec::new();
    // A fold along a line takes a vector from either end.
    if batch.is_contiguous(costs.value_bytes) && !(batch.is_real && len < 2 * costs.lanes) {
        let padding = if batch.unpadded_len.is_some() { costs.transfer(Lie::Across) } else { 0.0 };
        let around = 2.0 * fold + padding;
        let rows = Row::choices(len, batch.lines(), threads, costs).into_iter();
        designs.extend(rows.map(|(row, cost)| (Design::Rows(row), cost + around)));
    }
    // A lone line leaves all lanes but one idle. An element of a tile is about a cache line.
    if (designs.is_empty() || !batch.loops.is_empty()) && len <= MACHINE.l3 / 64 {
        let loops = (0..batch.loops.len()).rev().map(Some);
        designs.push(cheapest(loops.map(in_lanes)).unwrap_or_else(|| in_lanes(None)));
    }
    sort_few_by_key(&mut designs, |&(_, cost)| cost);
    designs
}

fn cheapest<D>(choices: impl IntoIterator<Item = (D, f64)>) -> Option<(D, f64)> {
    choices.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))
}

fn suits_rader(len: usize) -> bool {
    len <= u32::MAX as usize && is_smooth(len - 1) && prime_factors(len).len() == 1
}

impl Short {
    /// The cheapest design, with the cost of its levels and of gathering and scattering lines that lie so.
    fn new(len: usize, lies: [Lie; 2], costs: &Costs) -> (Self, f64) {
        let smooth = |len: usize, [gather, scatter]: [bool; 2]| {
            let levels = Levels::new(len, costs);
            let ending = levels.cheapest(len, gather, scatter);
            (levels.radices(ending), ending.cost + costs.spill(len))
        };
        let transfers = lies.map(|lie| costs.transfer(lie));
        if len == 1 {
            return (Self::Direct(Vec::new()), transfers[0] + transfers[1]);
        }
        if is_smooth(len) {
            let merged = lies.map(|lie| lie == Lie::Across);
            let (radices, cost) = smooth(len, merged);
            let apart: f64 = (0..2).filter(|&side| !merged[side]).map(|side| transfers[side]).sum();
            return (Self::Direct(radices), cost + apart);
        }
        let rader = suits_rader(len).then(|| smooth(len - 1, [false; 2]));
        let rader = rader.map(|(radices, cost)| (Self::Rader(radices), 2.0 * cost + costs.product()));
        let bluestein = convolution_lengths(len).map(|padded| {
            let (radices, cost) = smooth(padded, [false; 2]);
            (Self::Bluestein(radices), (2.0 * cost + 2.5 * costs.product()) * padded as f64 / len as f64)
        });
        let (design, cost) = cheapest(bluestein.chain(rader)).expect("any length can be padded");
        (design, cost + transfers[0] + transfers[1])
    }

    /// The design for `lines` lines that share the lanes of tiles, with its whole cost.
    fn for_batch(len: usize, lines: usize, lies: [Lie; 2], costs: &Costs) -> (Self, f64) {
        let (design, cost) = Self::new(len, lies, costs);
        // Lines that lie side by side, but fill no tile, move one by one.
        let sides = lies.iter().filter(|&&lie| lie == Lie::Across).count();
        let singly = (sides * (lines % costs.lanes)) as f64 / lines as f64 * costs.scattered();
        (design, cost * costs.idle(lines) + singly)
    }

    pub fn radices(&self) -> &[usize] {
        let (Self::Direct(radices) | Self::Rader(radices) | Self::Bluestein(radices)) = self;
        radices
    }
}

impl Row {
    fn in_registers(len: usize, lines: usize, costs: &Costs) -> Option<(Self, f64)> {
        let (rows, columns, together) = matrix_in_registers(len, costs.lanes)?;
        let cost = costs.opening(rows) + costs.level(columns, false);
        Some((Self::InRegisters(len), cost * lines.next_multiple_of(together) as f64 / lines as f64))
    }

    /// The cheapest matrices for a smooth line. If threads share it, both sides have tiles for them all.
    fn in_cache(len: usize, lines: usize, is_shared: bool, costs: &Costs) -> Vec<(Self, f64)> {
        let levels = Levels::new(len, costs);
        let design = |&rows: &usize| {
            let columns = len / rows;
            let down = (!opens(rows, costs.lanes)).then(|| levels.cheapest(rows, true, false));
            let first = match down {
                Some(down) => {
                    let turn = costs.turn() * costs.idle(rows) + costs.calls(3, len);
                    down.cost + costs.spill(rows) + costs.strides(len) + turn
                }
                None => costs.opening(rows) + costs.conflicts(rows, len),
            };
            let along = levels.cheapest(columns, false, true);
            let second = along.cost + costs.spill_in_order(columns);
            let together = lines_in_lanes(costs.lanes, rows);
            let cost = first * costs.idle(together * columns) + second * costs.idle(together * rows);
            let alone = lines.next_multiple_of(together) as f64 / lines as f64;
            ((rows, down, along), (cost + costs.calls(4, together * len)) * alone)
        };
        let shortest = if is_shared { 16 * costs.lanes } else { costs.lanes };
        let goes_in_pairs = |rows: usize| {
            lines > 1 && !is_shared && rows < costs.lanes && opens(rows, costs.lanes) && len / rows >= rows
        };
        let sides = levels.divisors.iter().filter(|&&rows| rows.min(len / rows) >= shortest || goes_in_pairs(rows));
        let mut matrices: Vec<_> = sides.map(design).collect();
        sort_few_by_key(&mut matrices, |&(_, cost)| cost);
        let best = matrices.into_iter().take(MATRICES);
        best.map(|((rows, down, along), cost)| {
            let down = Short::Direct(down.map_or_else(|| vec![rows], |down| levels.radices(down)));
            let along = Short::Direct(levels.radices(along));
            (Self::InCache(Matrix { rows, columns: len / rows, down, along }), cost)
        })
        .collect()
    }

    /// The squarest matrices.
    pub fn four_steps(len: usize, costs: &Costs) -> Vec<(Matrix, f64)> {
        let mut sides = divisors(len);
        // Beyond the longest side squared, or with a factor that large, no split is within it.
        let longest = MAX_SIDE.max(2 * len.isqrt());
        sides.retain(|&rows| rows.min(len / rows) >= costs.lanes.max(2) && rows.max(len / rows) <= longest);
        sort_few_by_key(&mut sides, |&rows| rows.max(len / rows));
        let design = |rows: usize| {
            let columns = len / rows;
            let (down, first) = Short::for_batch(rows, columns, [Lie::Across, Lie::Along], costs);
            let (along, second) = Short::for_batch(columns, rows, [Lie::Across; 2], costs);
            (
                Matrix { rows, columns, down, along },
                first + second + costs.product() + 2.0 * costs.strides(len) + costs.calls(24, len),
            )
        };
        let mut matrices: Vec<_> = sides.into_iter().take(MATRICES).map(design).collect();
        sort_few_by_key(&mut matrices, |&(_, cost)| cost);
        matrices
    }

    /// The designs that need no convolution of the whole line.
    fn direct(len: usize, lines: usize, threads: usize, costs: &Costs) -> Vec<(Self, f64)> {
        let (bytes, is_smooth) = (len * costs.value_bytes, is_smooth(len));
        if let Some(design) = Self::in_registers(len, lines, costs) {
            return vec![design];
        }
        let mut choices = if is_smooth && bytes <= MACHINE.l3 / 4 {
            Self::in_cache(len, lines, Sharing::shares_steps(lines, len, threads), costs)
        } else {
            Vec::new()
        };
        if choices.is_empty() || bytes > MACHINE.l2 {
            choices
                .extend(Self::four_steps(len, costs).into_iter().map(|(matrix, cost)| (Self::FourStep(matrix), cost)));
        }
        choices
    }

    /// The designs for each of `lines` lines.
    fn choices(len: usize, lines: usize, threads: usize, costs: &Costs) -> Vec<(Self, f64)> {
        let mut choices = Self::direct(len, lines, threads, costs);
        if !is_smooth(len) {
            let inner = |len| cheapest(Self::direct(len, lines, threads, costs));
            let rader = suits_rader(len).then(|| inner(len - 1)).flatten();
            let around = costs.product() + 1.5 * costs.scattered();
            choices.extend(rader.map(|(design, cost)| (Self::Rader(Box::new(design)), 2.0 * cost + around)));
            choices.extend(cheapest(convolution_lengths(len).filter_map(|padded| {
                let (design, cost) = inner(padded)?;
                let cost = (2.0 * cost + 3.0 * costs.product()) * padded as f64 / len as f64;
                Some((Self::Bluestein(Box::new(design)), cost))
            })));
        }
        choices
    }

    /// How many lines share the lanes.
    pub fn together(&self, lanes: usize) -> usize {
        match self {
            &Self::InRegisters(len) => matrix_in_registers(len, lanes).map_or(1, |(.., together)| together),
            Self::InCache(matrix) | Self::FourStep(matrix) => lines_in_lanes(lanes, matrix.rows),
            Self::Rader(inner) | Self::Bluestein(inner) => inner.together(lanes),
        }
    }

    /// The length of the transform at its heart.
    pub fn inner_len(&self) -> usize {
        match self {
            &Self::InRegisters(len) => len,
            Self::InCache(matrix) | Self::FourStep(matrix) => matrix.rows * matrix.columns,
            Self::Rader(inner) | Self::Bluestein(inner) => inner.inner_len(),
        }
    }
}

impl Matrix {
    pub fn transposed(&self) -> Self {
        Self { rows: self.columns, columns: self.rows, down: self.along.clone(), along: self.down.clone() }
    }
}

/// `{}` gives a design in words, for `explain`. `{:#}` gives its id, such as `tiles:4x4x16`, which wisdom stores.
impl Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tiles { short, .. } if f.alternate() => write!(f, "tiles:{short:#}"),
            Self::Tiles { short, .. } => write!(f, "{short}, a line in each lane"),
            Self::Rows(row) => row.fmt(f),
        }
    }
}

impl Display for Short {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, words) = match self {
            Self::Direct(_) => ("", ""),
            Self::Rader(_) => ("rader:", "Rader over "),
            Self::Bluestein(_) => ("bluestein:", "Bluestein over "),
        };
        let (prefix, times) = if f.alternate() { (id, "x") } else { (words, "·") };
        write!(f, "{prefix}{}", self.radices().iter().map(usize::to_string).collect::<Vec<_>>().join(times))
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InRegisters(_) if f.alternate() => write!(f, "registers"),
            Self::InRegisters(len) => write!(f, "{len} points in registers"),
            Self::InCache(Matrix { down, along, .. }) if f.alternate() => write!(f, "row:{down:#}/{along:#}"),
            Self::InCache(Matrix { down, along, .. }) => write!(f, "{down} by {along}, within each line"),
            Self::FourStep(matrix) => matrix.fmt(f),
            Self::Rader(inner) if f.alternate() => write!(f, "rader:{inner:#}"),
            Self::Rader(inner) => write!(f, "Rader over {inner}"),
            Self::Bluestein(inner) if f.alternate() => write!(f, "bluestein:{inner:#}"),
            Self::Bluestein(inner) => write!(f, "Bluestein over {inner}"),
        }
    }
}

impl Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, down, along, .. } = self;
        if f.alternate() {
            write!(f, "four-step:{rows}:{down:#}/{along:#}")
        } else {
            write!(f, "four-step of {down} by {along}")
        }
    }
}
