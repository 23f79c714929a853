//! A problem as the engine sees it: one-dimensional transforms of complex values, with strides in bytes.

use omnifft_core::backend::{Dim, Direction, Kind, Side};
use omnifft_core::internal::{FullProblem, LoopNest};

use crate::machine::MACHINE;

/// A length, with its strides in bytes.
#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    pub input: isize,
    pub output: isize,
}

impl Axis {
    pub const ONCE: Self = Self { len: 1, input: 0, output: 0 };

    /// The stride of the input, which is side 0, or of the output.
    pub fn step_mut(&mut self, side: usize) -> &mut isize {
        if side == 0 { &mut self.input } else { &mut self.output }
    }
}

pub fn loops_over(axes: &[Axis]) -> LoopNest {
    let (shape, inputs, outputs): (Vec<_>, Vec<_>, Vec<_>) =
        axes.iter().map(|axis| (axis.len, axis.input, axis.output)).collect();
    LoopNest::new(&shape, &[&inputs, &outputs])
}

/// The same transform of many lines. Real data is transformed as half as many complex pairs.
#[derive(Clone)]
pub struct Batch {
    pub line: Axis,
    pub loops: Vec<Axis>,
    pub direction: Direction,
    pub is_real: bool,
    pub is_in_place: bool,
    /// The inputs that a line has in memory, if some are missing.
    pub unpadded_len: Option<usize>,
    pub scale: f64,
    /// Whether the problem has more data than L2 holds.
    pub is_cold: bool,
    /// Whether the input and the output are stages or scratch, which are in cache even so.
    pub is_staged: [bool; 2],
    /// What the lines are multiplied by as they are read. They must be contiguous, complex and whole, with at most one loop.
    pub product: Option<Product>,
}

/// A hook that multiplies by a second array of contiguous lines.
#[derive(Clone, Copy)]
pub struct Product {
    /// From one of its lines to the next, in bytes.
    pub distance: isize,
    pub conjugates: bool,
}

/// The shapes of problem that the engine takes.
#[derive(Clone)]
pub enum Task {
    Lines(Batch),
    /// The two axes of one plane, and the loops over the planes.
    Planes {
        rows: Batch,
        columns: Batch,
        loops: Vec<Axis>,
    },
}

/// Whether the reals of a real problem can be taken as complex values where they lie.
pub fn has_pairs(full: &FullProblem) -> bool {
    let (dims, is_forward) = (full.problem.dims(), full.problem.direction() == Direction::Forward);
    let Dim { len, input_stride, output_stride } = dims[dims.len() - 1];
    let unpadded_len = full.unpadded_lens().filter(|_| is_forward).map_or(len, |lens| lens[dims.len() - 1]);
    len % 2 == 0 && unpadded_len.is_multiple_of(2) && if is_forward { input_stride } else { output_stride } == 1
}

impl Task {
    /// The task of a complex or real problem, or why the engine does not take it.
    pub fn new(full: &FullProblem) -> Result<Self, &'static str> {
        const ONE_AXIS: &str = "it transforms one axis at a time, or planes that fit in cache";
        let problem = &full.problem;
        let (Kind::Complex | Kind::Real, [dim] | [_, dim]) = (problem.kind(), problem.dims()) else {
            return Err(ONE_AXIS);
        };
        let (is_real, direction) = (problem.kind() == Kind::Real, problem.direction());
        let is_real_input = is_real && direction == Direction::Forward;
        let unpadded_len = full.unpadded_lens().map(|lens| lens[0]);
        if is_real && !has_pairs(full) {
            return Err("it takes reals in contiguous pairs");
        }
        let [input_size, output_size] = [Side::Input, Side::Output].map(|side| problem.dtype(side).size() as isize);
        let axis = |dim: &Dim| Axis {
            len: dim.len,
            input: dim.input_stride * input_size,
            output: dim.output_stride * output_size,
        };
        let (size, len) = (problem.precision().complex().size(), dim.len >> usize::from(is_real));
        let line = match (is_real, direction) {
            (false, _) => axis(dim),
            (true, Direction::Forward) => Axis { len, input: size as isize, ..axis(dim) },
            (true, Direction::Inverse) => Axis { len, output: size as isize, ..axis(dim) },
        };
        let mut rows = Batch {
            line,
            loops: problem.loops().iter().map(axis).collect(),
            direction,
            is_real,
            is_in_place: problem.is_in_place(),
            unpadded_len: unpadded_len.map(|len| len >> usize::from(is_real_input)),
            scale: full.scale(),
            is_cold: full.is_piece.contains(&true)
                || problem.batch() * problem.points() * size > MACHINE.l2 << usize::from(is_real),
            is_staged: full.is_piece.map(|is_piece| !is_piece && full.is_piece.contains(&true)),
            product: None,
        };
        let [height, _] = problem.dims() else { return Ok(Self::Lines(rows)) };
        let is_plain = rows.is_contiguous(size) && unpadded_len.is_none() && !problem.is_complex_to_real();
        if len * height.len * size > MACHINE.l2 || len.min(height.len) * size < 64 || !is_plain {
            return Err(ONE_AXIS);
        }
        let height = axis(height);
        let loops = std::mem::replace(&mut rows.loops, vec![height]);
        let columns = Batch {
            line: Axis { input: height.output, ..height },
            loops: vec![Axis { len: len + usize::from(is_real), input: line.output, output: line.output }],
            is_real: false,
            is_in_place: true,
            scale: 1.0,
            is_cold: false,
            ..rows
        };
        Ok(Self::Planes { rows, columns, loops })
    }
}

impl Batch {
    /// Lines of `len` complex values of `size` bytes, or of as many pairs of reals, that follow one another in a stage.
    pub fn packed(len: usize, lines: usize, size: usize, direction: Direction, is_real: bool) -> Self {
        let [pairs, bins] = [len, len + usize::from(is_real)].map(|len| (len * size) as isize);
        let [input, output] = if direction == Direction::Forward { [pairs, bins] } else { [bins, pairs] };
        Self {
            line: Axis { len, input: size as isize, output: size as isize },
            loops: Vec::from_iter((lines > 1).then_some(Axis { len: lines, input, output })),
            direction,
            is_real,
            is_in_place: false,
            unpadded_len: None,
            scale: 1.0,
            is_cold: false,
            is_staged: [true; 2],
            product: None,
        }
    }

    /// These [packed](Self::packed) complex lines, side by side instead.
    pub fn side_by_side(self) -> Self {
        let (lines, size) = (self.lines(), self.line.input);
        let line = Axis { input: lines as isize * size, output: lines as isize * size, ..self.line };
        Self { line, loops: vec![Axis { len: lines, input: size, output: size }], ..self }
    }

    pub fn lines(&self) -> usize {
        self.loops.iter().map(|axis| axis.len).product()
    }

    /// Whether each line has no gaps, if a complex value has `size` bytes.
    pub fn is_contiguous(&self, size: usize) -> bool {
        [self.line.input, self.line.output] == [size as isize; 2]
    }
}
