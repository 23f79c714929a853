//! Which transforms are checked against the reference.

use fastrand::Rng;
use omnifft_core::Norm;
use omnifft_core::backend::{Direction, Precision};
use omnifft_ir::DType;

use crate::arrangement::Arrangement;
use crate::case::{Case, Family, spectrum_shape};

const DTYPES: [DType; 4] = [DType::C32, DType::F32, DType::C64, DType::F64];
const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Inverse];
const NORMS: [Norm; 4] = [Norm::Backward, Norm::Ortho, Norm::Forward, Norm::None];

/// Primes with smooth and rough predecessors, prime powers, and smooth lengths of several passes.
pub(crate) const LONG_LENGTHS: [usize; 24] = [
    257, 343, 400, 509, 512, 769, 997, 1000, 1009, 1024, 1088, 1331, 1920, 2042, 2048, 2187, 3000, 4093, 4096, 8192,
    10007, 12289, 16384, 44100,
];

/// A packed transform of `shape` over `axes`, in every type and both directions.
pub(crate) fn packed(shape: &[usize], axes: &[usize], seed: u64) -> Vec<Case> {
    let case = |(index, (dtype, direction)): (usize, (DType, Direction))| {
        let mut sides = [shape.to_vec(), spectrum_shape(dtype, shape, axes)].map(|shape| Arrangement::packed(&shape));
        if direction == Direction::Inverse {
            sides.reverse();
        }
        let [input, output] = sides;
        let (shape, axes, seed) = (shape.to_vec(), axes.to_vec(), seed.wrapping_add(index as u64 / 2));
        Case {
            family: Family::Fourier,
            dtype,
            direction,
            shape,
            axes,
            norm: Norm::Backward,
            input: Some(input),
            output,
            on_device: true,
            seed,
        }
    };
    DTYPES.into_iter().flat_map(|dtype| DIRECTIONS.map(|direction| (dtype, direction))).enumerate().map(case).collect()
}

/// Lengths on both sides of each change of algorithm, of every residue, and with large prime factors in n and in n ± 1.
pub(crate) const TRIG_LENGTHS: [usize; 24] =
    [2, 33, 64, 1024, 7, 10007, 1, 3, 4, 6, 8, 9, 16, 17, 31, 32, 34, 74, 127, 256, 513, 1000, 2042, 32768];

/// A complex case as one of the eight cosine and sine transforms, with a norm that follows from its seed.
pub(crate) fn as_trig(case: Case, which: usize) -> Case {
    let (random, number) = (&mut Rng::with_seed(case.seed), which as u8 % 4 + 1);
    let sine = which % 8 >= 4 || (number == 1 && case.axes.iter().any(|&axis| case.shape[axis] == 1));
    let family = Family::Trig { sine, number, orthogonalize: random.bool() };
    Case { family, dtype: case.dtype.part(), norm: pick(random, &NORMS), ..case }
}

/// The types of a signal and of its spectrum, and the precision of the arithmetic. The first two are plain half
/// precision, and the first four can run in place.
const COMPLEX_MIXES: [(DType, DType, Precision); 6] = [
    (DType::C16, DType::C16, Precision::Half),
    (DType::C16, DType::C16, Precision::Single),
    (DType::C32, DType::C32, Precision::Double),
    (DType::C64, DType::C64, Precision::Single),
    (DType::C16, DType::C32, Precision::Single),
    (DType::C32, DType::C16, Precision::Single),
];
const REAL_MIXES: [(DType, DType, Precision); 6] = [
    (DType::F16, DType::C16, Precision::Half),
    (DType::F16, DType::C16, Precision::Single),
    (DType::F32, DType::C32, Precision::Double),
    (DType::F64, DType::C64, Precision::Single),
    (DType::F32, DType::C16, Precision::Single),
    (DType::F16, DType::C64, Precision::Double),
];

/// A case with one of the mixes of precisions.
pub(crate) fn as_mixed(case: Case, which: usize) -> Case {
    let mixes = if case.dtype.is_complex() { COMPLEX_MIXES } else { REAL_MIXES };
    let (dtype, spectrum, compute) = mixes[which % if case.input.is_some() { mixes.len() } else { 4 }];
    Case { family: Family::Mixed { spectrum, compute }, dtype, ..case }
}

/// Packed complex transforms in half precision, both ways, with and without scaling. Their input has no mean, which
/// would overflow.
pub(crate) fn half(shape: &[usize], axes: &[usize], seed: u64) -> Vec<Case> {
    let singles = packed(shape, axes, seed | 1).into_iter().filter(|case| case.dtype == DType::C32);
    singles.flat_map(|case| [Norm::None, Norm::Ortho].map(|norm| as_mixed(Case { norm, ..case.clone() }, 0))).collect()
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Any order of axes, with gaps, reversals and an odd start. With `rows`, the last axis stays packed.
fn arrange(random: &mut Rng, shape: &[usize], rows: bool) -> Arrangement {
    let mut at = Arrangement::packed(shape);
    if random.u8(..4) == 0 {
        return at;
    }
    let mut order: Vec<usize> = (0..shape.len()).rev().collect();
    if random.bool() {
        random.shuffle(&mut order[usize::from(rows)..]);
    }
    at.first = pick(random, &[0, 0, 1, 3]);
    let (mut stride, margin) = (if rows { 1 } else { pick(random, &[1, 1, 1, 2, 3]) }, at.first + 2);
    for axis in order {
        let reversed = random.u8(..6) == 0 && !(rows && axis + 1 == shape.len());
        at.strides[axis] = if reversed { -(stride as isize) } else { stride as isize };
        at.first += if reversed { stride * (shape[axis] - 1) } else { 0 };
        stride = stride * shape[axis] + pick(random, &[0, 0, 0, 1, stride]);
    }
    Arrangement { buffer_len: stride + margin, ..at }
}

/// A transform with random shape, axes, norm, padding and arrangement.
pub(crate) fn random(seed: u64) -> Case {
    let random = &mut Rng::with_seed(seed);
    let (dtype, direction, in_place) = (pick(random, &DTYPES), pick(random, &DIRECTIONS), random.u8(..4) == 0);
    let rank = pick(random, &[1, 2, 2, 2, 3, 3, 4, 5]);
    let longest = [0, 300, 48, 16, 8, 5][rank];
    let shape: Vec<usize> = (0..rank).map(|_| random.usize(1..=longest)).collect();
    let mut axes: Vec<usize> = (0..rank).collect();
    random.shuffle(&mut axes);
    axes.truncate(random.usize(1..=rank));
    let real_in_place = in_place && !dtype.is_complex();
    if real_in_place {
        axes.retain(|&axis| axis != rank - 1);
        axes.push(rank - 1);
    }
    let spectrum = spectrum_shape(dtype, &shape, &axes);
    let (mut from, to) =
        if direction == Direction::Forward || in_place { (shape.clone(), spectrum) } else { (spectrum, shape.clone()) };
    if random.u8(..3) == 0 {
        axes.iter().for_each(|&axis| from[axis] = random.usize(1..=from[axis] + 3));
    }
    let mut input = arrange(random, &from, false);
    if random.u8(..6) == 0 {
        // A broadcast, or frames that overlap.
        let stride = &mut input.strides[random.usize(..rank)];
        *stride = if *stride < 0 { *stride } else { pick(random, &[0, *stride / 2]) };
    }
    let (norm, on_device, output) = (pick(random, &NORMS), random.u8(..4) > 0, arrange(random, &to, real_in_place));
    Case {
        family: Family::Fourier,
        dtype,
        direction,
        shape,
        axes,
        norm,
        input: (!in_place).then_some(input),
        output,
        on_device,
        seed,
    }
}
