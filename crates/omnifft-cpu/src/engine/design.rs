//! The ways to compute a problem, as plain data. A cost is in cycles for one element of a tile, as timed on AVX2.

use std::fmt::{self, Display};
use std::iter::repeat_n;

use omnifft_core::backend::{Direction, Kind, Side};
use omnifft_core::internal::{FullProblem, convolution_lengths, prime_factors};

use super::sweep::{LAST, TWIDDLED};
use crate::machine::MACHINE;

pub const MAX_RADIX_PRIME: usize = 13;

/// The longest line that four-step puts in a tile.
const MAX_SIDE: usize = 1 << 15;

/// A gather and a scatter; the same for a tile that is not full; and a product with a table.
const TRANSFER: f64 = 8.0;
const PARTIAL_TRANSFER: f64 = 14.0;
const PRODUCT: f64 = 3.0;

/// What a gather or a scatter adds if it goes element by element.
const STRIDED: f64 = 16.0;

/// How one problem is computed.
#[derive(Clone, Debug, PartialEq)]
pub enum Design {
    /// One pass, in which the lanes hold neighbours along this batch loop.
    Tiles { short: Short, lane_loop: Option<usize> },
    /// Both axes of one plane after another, while it is in cache.
    Planes { rows: Short, columns: Short },
    /// One line after another.
    Lines(Long),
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
pub enum Long {
    FourStep(Matrix),
    Rader(Box<Long>),
    Bluestein(Box<Long>),
}

/// A line as a matrix in C order, with the transforms down its columns and along its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub down: Short,
    pub along: Short,
}

/// The designs for a complex or real problem with their costs, cheapest first, or why there is none.
pub fn designs(full: &FullProblem, lanes: usize) -> Result<Vec<(Design, f64)>, &'static str> {
    const ONE_AXIS: &str = "it transforms one axis at a time, or planes that fit in cache";
    let problem = &full.problem;
    let (Kind::Complex | Kind::Real, [dim] | [_, dim]) = (problem.kind(), problem.dims()) else { return Err(ONE_AXIS) };
    let (real, forward) = (problem.kind() == Kind::Real, problem.direction() == Direction::Forward);
    if real && (dim.len % 2 == 1 || if forward { dim.input_stride } else { dim.output_stride } != 1) {
        return Err("it takes reals in contiguous pairs");
    }
    if real && forward && full.unpadded_lens().is_some_and(|lens| lens[0] % 2 == 1) {
        return Err("it pads reals in pairs");
    }
    let len = dim.len >> usize::from(real);
    let (contiguous, padded) = ((dim.input_stride, dim.output_stride) == (1, 1), full.unpadded_lens().is_some());
    if let [height, _] = problem.dims() {
        let bytes = len * height.len * problem.precision().complex().size();
        if bytes > MACHINE.l2 || len.min(height.len) < lanes || !contiguous || padded || problem.is_complex_to_real() {
            return Err(ONE_AXIS);
        }
        let ((rows, first), (columns, second)) = (Short::new(len), Short::new(height.len));
        // The plane is fetched once, and all else finds it in cache.
        let cost = first - spill(len) + second - spill(height.len) + TRANSFER;
        return Ok(vec![(Design::Planes { rows, columns }, cost)]);
    }
    let in_lanes = |lane_loop: Option<usize>| {
        let (short, cost) = Short::for_batch(len, lane_loop.map_or(1, |axis| problem.loops()[axis].len), lanes);
        let is_strided = |side| {
            let strides = problem.strides(side);
            strides[strides.len() - 1] != 1 && lane_loop.is_none_or(|axis| strides[axis] != 1)
        };
        let strided = f64::from(is_strided(Side::Input)) + f64::from(is_strided(Side::Output));
        (Design::Tiles { short, lane_loop }, cost + STRIDED * strided)
    };
    let mut designs = Vec::new();
    // An element of a tile is about a cache line.
    if len <= MACHINE.l3 / 64 {
        let loops = (0..problem.loops().len()).rev().map(Some);
        designs.push(cheapest(loops.map(in_lanes)).unwrap_or_else(|| in_lanes(None)));
    }
    if contiguous && !(padded && problem.is_complex_to_real()) {
        designs.extend(Long::choices(len, lanes).into_iter().map(|(long, cost)| (Design::Lines(long), cost)));
    }
    designs.sort_by(|a, b| a.1.total_cmp(&b.1));
    if designs.is_empty() { Err("it takes lines this long only if they are contiguous and whole") } else { Ok(designs) }
}

/// What a tile beyond L1 adds to its transfers and its first levels.
fn spill(len: usize) -> f64 {
    (len as f64 / (MACHINE.l1 / 128) as f64).log2().max(0.0).powi(2)
}

fn is_smooth(len: usize) -> bool {
    prime_factors(len).last() <= Some(&MAX_RADIX_PRIME)
}

fn cheapest<D>(choices: impl IntoIterator<Item = (D, f64)>) -> Option<(D, f64)> {
    choices.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))
}

/// How many levels there are of each radix in [`TWIDDLED`].
type Counts = [u8; TWIDDLED.len()];

/// For each `n`, the primes that divide any of the first `n` radices in [`TWIDDLED`], as bits.
const PRIMES_OF_FIRST: [u16; TWIDDLED.len() + 1] = {
    let (mut primes, mut n) = ([0; _], 0);
    while n < TWIDDLED.len() {
        primes[n + 1] = primes[n] | radix_primes(TWIDDLED[n].0);
        n += 1;
    }
    primes
};

/// The primes up to [`MAX_RADIX_PRIME`] that divide `len`, as bits.
const fn radix_primes(len: usize) -> u16 {
    const fn bit(len: usize, prime: usize) -> u16 {
        (len.is_multiple_of(prime) as u16) << prime
    }
    bit(len, 2) | bit(len, 3) | bit(len, 5) | bit(len, 7) | bit(len, 11) | bit(len, 13)
}

/// The cheapest twiddled levels whose product is `len`, from the first `radices` in [`TWIDDLED`]. One plan makes
/// thousands of these searches, so it allocates nothing and leaves dead ends at once.
fn twiddled(len: usize, radices: usize) -> Option<(Counts, f64)> {
    if len == 1 || radices == 0 || radix_primes(len) & !PRIMES_OF_FIRST[radices] != 0 {
        return (len == 1).then_some(([0; _], 0.0));
    }
    let (radix, cost) = TWIDDLED[radices - 1];
    let with = len.is_multiple_of(radix).then(|| twiddled(len / radix, radices)).flatten();
    let with = with.map(|(mut counts, rest)| {
        counts[radices - 1] += 1;
        (counts, rest + cost)
    });
    cheapest(with.into_iter().chain(twiddled(len, radices - 1)))
}

fn levels(len: usize) -> Option<(Vec<usize>, f64)> {
    if len == 1 {
        return Some((Vec::new(), 0.0));
    }
    let ending_in = |&(last, cost): &(usize, f64)| {
        let (counts, rest) = twiddled(len / last, TWIDDLED.len())?;
        Some(((counts, last), rest + cost))
    };
    let fitting = LAST.iter().filter(|(last, _)| len.is_multiple_of(*last));
    let ((counts, last), cost) = is_smooth(len).then(|| cheapest(fitting.filter_map(ending_in))).flatten()?;
    let radices = TWIDDLED.iter().zip(counts).rev().flat_map(|(&(radix, _), count)| repeat_n(radix, count.into()));
    Some((radices.chain([last]).collect(), cost + spill(len)))
}

fn suits_rader(len: usize) -> bool {
    len <= u32::MAX as usize && prime_factors(len).len() == 1 && is_smooth(len - 1)
}

impl Short {
    /// The cheapest design, with its cost apart from the gather and the scatter.
    pub fn new(len: usize) -> (Self, f64) {
        if let Some((radices, cost)) = levels(len) {
            return (Self::Direct(radices), cost);
        }
        let rader = suits_rader(len).then(|| levels(len - 1)).flatten();
        let bluestein = convolution_lengths(len).filter_map(|padded| {
            let (radices, cost) = levels(padded)?;
            Some((Self::Bluestein(radices), (2.0 * cost + 2.5 * PRODUCT) * padded as f64 / len as f64))
        });
        let rader = rader.map(|(radices, cost)| (Self::Rader(radices), 2.0 * cost + PRODUCT));
        cheapest(bluestein.chain(rader)).expect("a power of two has levels")
    }

    /// The design for `lines` lines that go `lanes` to a tile, with its whole cost.
    pub fn for_batch(len: usize, lines: usize, lanes: usize) -> (Self, f64) {
        let (design, cost) = Self::new(len);
        let (whole, partial) = ((lines / lanes) as f64, f64::from(!lines.is_multiple_of(lanes)));
        (design, (whole * (cost + TRANSFER) + partial * (cost + PARTIAL_TRANSFER)) * lanes as f64 / lines as f64)
    }

    pub fn radices(&self) -> &[usize] {
        let (Self::Direct(radices) | Self::Rader(radices) | Self::Bluestein(radices)) = self;
        radices
    }
}

impl Long {
    fn four_steps(len: usize, lanes: usize) -> Vec<(Self, f64)> {
        let mut divisors = vec![1];
        for prime in prime_factors(len) {
            divisors.extend(divisors.clone().into_iter().map(|divisor| divisor * prime));
            divisors.sort_unstable();
            divisors.dedup();
        }
        // Beyond the longest side squared, or with a factor that large, no split is within it.
        let longest = MAX_SIDE.max(2 * len.isqrt());
        divisors.retain(|&rows| rows.min(len / rows) >= lanes.max(2) && rows.max(len / rows) <= longest);
        divisors.sort_by_key(|&rows| rows.max(len / rows));
        let design = |rows: usize| {
            let columns = len / rows;
            let (down, first) = Short::for_batch(rows, columns, lanes);
            let (along, second) = Short::for_batch(columns, rows, lanes);
            (Self::FourStep(Matrix { rows, columns, down, along }), first + second + PRODUCT)
        };
        divisors.into_iter().take(8).map(design).collect()
    }

    /// The designs that fit, cheapest first.
    pub fn choices(len: usize, lanes: usize) -> Vec<(Self, f64)> {
        let mut choices = Self::four_steps(len, lanes);
        if !is_smooth(len) || choices.is_empty() {
            let inner = |len| cheapest(Self::four_steps(len, lanes));
            let rader = suits_rader(len).then(|| inner(len - 1)).flatten();
            choices.extend(rader.map(|(design, cost)| (Self::Rader(Box::new(design)), 2.0 * cost + 20.0 * PRODUCT)));
            choices.extend(cheapest(convolution_lengths(len).filter_map(|padded| {
                let (design, cost) = inner(padded)?;
                Some((Self::Bluestein(Box::new(design)), (2.0 * cost + 6.0 * PRODUCT) * padded as f64 / len as f64))
            })));
        }
        choices.sort_by(|a, b| a.1.total_cmp(&b.1));
        choices
    }

    /// The length of the four-step transform at its heart.
    pub fn inner_len(&self) -> usize {
        match self {
            Self::FourStep(matrix) => matrix.rows * matrix.columns,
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
            Self::Planes { rows, columns } if f.alternate() => write!(f, "planes:{rows:#}/{columns:#}"),
            Self::Planes { rows, columns } => write!(f, "{rows} along the rows of each plane, then {columns} down"),
            Self::Lines(long) => long.fmt(f),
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

impl Display for Long {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_the_cheapest_levels() {
        let mut least = vec![f64::INFINITY, 0.0];
        for len in 2..=10_000usize {
            let fitting = TWIDDLED.iter().filter(|(radix, _)| len.is_multiple_of(*radix));
            least.push(fitting.map(|(radix, cost)| least[len / radix] + cost).fold(f64::INFINITY, f64::min));
            match twiddled(len, TWIDDLED.len()) {
                None => assert_eq!(least[len], f64::INFINITY, "{len}"),
                Some((_, cost)) => assert!((cost - least[len]).abs() < 1e-9, "{len}"),
            }
            assert_eq!(levels(len).map(|(radices, _)| radices.iter().product()), is_smooth(len).then_some(len));
        }
    }
}
