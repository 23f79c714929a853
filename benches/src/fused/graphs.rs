//! Seeded random graphs, as one fused function against one call for each step on the same scheme.

use fastrand::Rng;
use omnifft::prelude::*;
use omnifft::{Complex32, Expr, Norm, Scheme};

use super::data::{Data, Function, function};
use super::gpu::finish;
use crate::Result;
use crate::race::{Statistic, Times, race_within};
use crate::report::Report;

const GRAPHS: u64 = 200;

/// The lengths of the last axis, and of the one before it.
const LINES: [usize; 14] = [64, 100, 128, 256, 400, 512, 1000, 1024, 1920, 2048, 4096, 10_000, 16_384, 65_536];
const ROWS: [usize; 8] = [4, 16, 50, 64, 128, 256, 360, 1024];

/// The length of the two arrays that every filter, window and matrix is the start of.
const WEIGHTS: usize = 1 << 18;

/// A view, which costs nothing by itself, and so is part of the call that reads it.
#[derive(Clone, Copy, Debug)]
enum Lens {
    Whole,
    Crop(isize, usize),
    Frames(usize),
}

#[derive(Clone, Copy, Debug)]
enum Op {
    /// Over this many last axes. It is real or complex as the data is.
    Forward(isize),
    ForwardDown,
    Inverse(isize),
    InverseReal(isize, usize),
    /// A product with weights of this length along an axis.
    Filter(isize, usize),
    /// A sum with the value of this number, which has the same type and shape.
    Plus(usize),
    Nonlinear,
    Power,
    Shift(isize),
    Stencil(isize),
    Pad(isize, usize),
    Mean(isize),
    Max(isize),
    /// A product with a matrix of so many rows and columns.
    Project(usize, usize),
}

#[derive(Clone, Copy)]
enum Value {
    Real(Expr<f32>),
    Complex(Expr<Complex32>),
}

macro_rules! either {
    ($value:expr, |$x:ident| $body:expr) => {
        match $value {
            Value::Real($x) => Value::Real($body),
            Value::Complex($x) => Value::Complex($body),
        }
    };
}

/// What a step makes of `value`, given the `other` value that it names and the real and complex weights.
fn traced((lens, op): (Lens, Op), value: Value, other: Value, weights: (Expr<f32>, Expr<Complex32>)) -> Value {
    use Value::{Complex, Real};
    let value = match lens {
        Lens::Whole => value,
        Lens::Crop(axis, len) => either!(value, |x| x.slice(axis, ..len)),
        Lens::Frames(len) => either!(value, |x| x.frames(len, len / 2)),
    };
    let norm = Norm::Ortho;
    match (op, value, other) {
        (Op::Forward(axes), Real(x), _) => Complex(x.rfftn(-axes..0, norm)),
        (Op::Forward(axes), Complex(z), _) => Complex(z.fftn(-axes..0, norm)),
        (Op::ForwardDown, Complex(z), _) => Complex(z.fftn(-2, norm)),
        (Op::Inverse(axes), Complex(z), _) => Complex(z.ifftn(-axes..0, norm)),
        (Op::InverseReal(axes, len), Complex(z), _) => Real(z.irfftn(-axes..0, len, norm)),
        (Op::Filter(-1, len), Real(x), _) => Real(x * weights.0.slice(0, ..len)),
        (Op::Filter(-1, len), Complex(z), _) => Complex(z * weights.1.slice(0, ..len)),
        (Op::Filter(_, len), ..) => either!(value, |x| x.scale(weights.0.slice(0, ..len).new_axis(1))),
        (Op::Plus(_), Real(x), Real(y)) => Real(x + y),
        (Op::Plus(_), Complex(x), Complex(y)) => Complex(x + y),
        (Op::Nonlinear, Real(x), _) => Real((x * x + 1.0).ln()),
        (Op::Nonlinear, Complex(z), _) => Complex(z * Expr::cis(z.norm_sqr())),
        (Op::Power, Complex(z), _) => Real(z.norm_sqr()),
        (Op::Shift(axis), ..) => either!(value, |x| x.fftshift(axis)),
        (Op::Stencil(axis), ..) => either!(value, |x| (x.roll(axis, 1) + x.roll(axis, -1) - x).scale(0.5)),
        (Op::Pad(axis, len), ..) => either!(value, |x| x.pad_axis_to(axis, len)),
        (Op::Mean(axis), ..) => either!(value, |x| x.mean(axis)),
        (Op::Max(axis), Real(x), _) => Real(x.max_axis(axis)),
        (Op::Project(rows, columns), ..) => {
            let matrix = weights.0.slice(0, ..rows * columns).frames(columns, columns);
            either!(value, |x| x.new_axis(-2).scale(matrix).sum(-1))
        }
        _ => unreachable!("{op:?} does not fit its value"),
    }
}

#[derive(Clone, PartialEq)]
struct Type {
    is_complex: bool,
    shape: Vec<usize>,
}

struct Graph {
    steps: Vec<(Lens, Op)>,
    /// That of the argument, and that after each step.
    types: Vec<Type>,
}

/// A step that fits the last of `types`, and the type that it gives, or else none.
fn random_step(random: &mut Rng, types: &[Type]) -> Option<((Lens, Op), Type)> {
    let Type { mut is_complex, mut shape } = types.last()?.clone();
    let axis = if shape.len() > 1 && random.u8(..4) == 0 { -2 } else { -1 };
    let at = |shape: &[usize]| shape.len().wrapping_add_signed(axis);
    let lens = match (random.u8(..12), shape[at(&shape)]) {
        (0, len @ 64..) => {
            let at = at(&shape);
            shape[at] = len / 2;
            Lens::Crop(axis, len / 2)
        }
        (1, len @ 4096..) if axis == -1 => {
            let frame = random.choice([256, 400, 1024])?;
            shape.splice(shape.len() - 1.., [(len - frame) / (frame / 2) + 1, frame]);
            Lens::Frames(frame)
        }
        _ => Lens::Whole,
    };
    let (at, last) = (at(&shape), shape.len() - 1);
    let is_fast = |len: usize| omnifft::fft::next_fast_len(len).is_ok_and(|fast| fast == len && len >= 4);
    let transforms = (axis == -1 || is_fast(shape[at])) && is_fast(shape[last]);
    let op = match random.u8(..24) {
        0..5 if transforms => {
            shape[last] = if is_complex { shape[last] } else { shape[last] / 2 + 1 };
            is_complex = true;
            Op::Forward(-axis)
        }
        5 if is_complex && axis == -2 && is_fast(shape[at]) => Op::ForwardDown,
        6..10 if is_complex && transforms => Op::Inverse(-axis),
        6..10 if is_complex && is_fast(2 * shape[last] - 2) && (axis == -1 || is_fast(shape[at])) => {
            (shape[last], is_complex) = (2 * shape[last] - 2, false);
            Op::InverseReal(-axis, shape[last])
        }
        10..14 if shape[at] <= WEIGHTS => Op::Filter(axis, shape[at]),
        14 | 15 => Op::Plus(
            types[..types.len() - 1].iter().position(|own| (own.is_complex, &own.shape) == (is_complex, &shape))?,
        ),
        16 => Op::Nonlinear,
        17 if is_complex => {
            is_complex = false;
            Op::Power
        }
        18 => Op::Shift(axis),
        19 => Op::Stencil(axis),
        20 => {
            shape[at] *= 2;
            Op::Pad(axis, shape[at])
        }
        21 | 22 if shape.len() > 1 => {
            shape.remove(at);
            if is_complex || random.bool() { Op::Mean(axis) } else { Op::Max(axis) }
        }
        23 if shape[last] <= 1025 => {
            let rows = random.choice([8, 40, 64])?;
            Op::Project(rows, std::mem::replace(&mut shape[last], rows))
        }
        _ => return None,
    };
    Some(((lens, op), Type { is_complex, shape }))
}

impl Graph {
    /// Its argument has about 2 to the power of one of `sizes` elements.
    fn random(seed: u64, sizes: std::ops::Range<u32>) -> Self {
        let random = &mut Rng::with_seed(seed);
        let points = 1usize << random.u32(sizes);
        let mut shape = vec![LINES[random.usize(..LINES.len())]];
        for len in [ROWS[random.usize(..ROWS.len())], usize::MAX] {
            let len = len.min(points / shape.iter().product::<usize>());
            shape.splice(..0, (len > 1).then_some(len));
        }
        let mut graph = Self { steps: Vec::new(), types: vec![Type { is_complex: random.bool(), shape }] };
        let count = random.usize(3..10);
        while graph.steps.len() < count {
            let fits = |(_, own): &(_, Type)| {
                own.shape.len() <= 4 && own.shape.iter().product::<usize>() <= 4 * points.max(1 << 16)
            };
            let Some((step, own)) = random_step(random, &graph.types).filter(fits) else { continue };
            graph.steps.push(step);
            graph.types.push(own);
        }
        graph
    }

    /// The number of the other value that step `at` reads. Most read only their own.
    fn other(&self, at: usize) -> usize {
        if let Op::Plus(other) = self.steps[at].1 { other } else { at }
    }

    /// The `steps` as a function of their first value, the other value of the first step, and both weights.
    fn function(&self, steps: std::ops::Range<usize>) -> Function {
        let run = |first: Value, other: Value, weights| {
            let mut values = vec![other; steps.start];
            values.push(first);
            steps
                .clone()
                .for_each(|at| values.push(traced(self.steps[at], values[at], values[self.other(at)], weights)));
            values[steps.end]
        };
        macro_rules! between {
            ($from:ident $type:ty, $to:ident) => {
                function!(|x: $type, y: $type, real: f32, complex: Complex32| {
                    let Value::$to(result) = run(Value::$from(x), Value::$from(y), (real, complex)) else {
                        unreachable!("the graph has the type of its result")
                    };
                    result
                })
            };
        }
        match [steps.start, steps.end].map(|at| self.types[at].is_complex) {
            [false, false] => between!(Real f32, Real),
            [false, true] => between!(Real f32, Complex),
            [true, false] => between!(Complex Complex32, Real),
            [true, true] => between!(Complex Complex32, Complex),
        }
    }

    fn race(&self, scheme: &Scheme) -> Result<Times> {
        let noise = |is_complex, shape: &[usize], seed| Data::noise(is_complex, shape, seed)?.copy_on(scheme);
        let x = noise(self.types[0].is_complex, &self.types[0].shape, 1)?;
        let (real, complex, count) = (noise(false, &[WEIGHTS], 2)?, noise(true, &[WEIGHTS], 3)?, self.steps.len());
        let (whole, parts) = (self.function(0..count), Vec::from_iter((0..count).map(|at| self.function(at..at + 1))));
        super::explain_if_asked(|| {
            Ok(format!("{:?} {:?}\n{}", self.types[0].shape, self.steps, (whole.explain)(&[&x, &x, &real, &complex])?))
        })?;
        let fused = || (whole.apply)(&[&x, &x, &real, &complex]);
        let unfused = || {
            // Each value is dropped once no later step reads it, so that the next can have its memory.
            let mut values: Vec<Option<Data>> = vec![None];
            for (at, part) in parts.iter().enumerate() {
                let value = |number: usize| values[number].as_ref().unwrap_or(&x);
                let next = (part.apply)(&[value(at), value(self.other(at)), &real, &complex])?;
                let is_read = |number: usize| (at + 1..count).any(|later| self.other(later) == number);
                (0..=at).filter(|&number| !is_read(number)).for_each(|number| values[number] = None);
                values.push(Some(next));
            }
            Ok(values.pop().flatten().expect("a graph has a step"))
        };
        let (ours, theirs) = (fused()?.start()?.0, unfused()?.start()?.0);
        let energy = |values: &mut dyn Iterator<Item = f32>| values.map(|value| f64::from(value).powi(2)).sum::<f64>();
        // A phase that depends on the value magnifies rounding.
        if energy(&mut ours.iter().zip(&theirs).map(|(a, b)| a - b)) > 1e-4 * energy(&mut theirs.iter().copied()) {
            return Err("the fused function differs from its steps".into());
        }
        let statistic = if scheme.is_host() { Statistic::Minimum } else { Statistic::Median };
        race_within(0.15, &["ours", "unfused"], statistic, |index, calls| match index {
            0 => finish(scheme, calls, fused),
            _ => finish(scheme, calls, unfused),
        })
    }
}

pub fn run(report: &mut Report) -> Result<()> {
    for (device, scheme, sizes) in [("cpu", "cpu:1", 12..22), ("gpu", "cuda", 18..26)] {
        if !report.wants_some(&format!("{device}/graph")) {
            continue;
        }
        let scheme = match scheme.parse::<Scheme>() {
            Ok(scheme) => scheme,
            Err(why) => return report.missing(device, why),
        };
        for seed in 0..GRAPHS {
            report.case(&format!("{device}/graph/{seed:03}"), || Graph::random(seed, sizes.clone()).race(&scheme))?;
        }
    }
    Ok(())
}
