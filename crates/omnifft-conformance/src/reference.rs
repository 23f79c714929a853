//! The DFT in double-double arithmetic, whose error is far below that of any `f64` transform.

use num_complex::Complex64;
use omnifft_core::backend::Direction;
use omnifft_core::internal::prime_factors;

use crate::wide::{Wide, WideComplex};

type LineTransform = dyn Fn(Vec<WideComplex>) -> Vec<WideComplex>;

/// A length with a larger prime factor goes by Bluestein's algorithm.
const MAX_RADIX: usize = 31;

/// exp(−2πi·k/n) by its series, about the nearer of 0 and 2π.
fn root(k: usize, n: usize) -> WideComplex {
    let turns = if 2 * k > n { (n - k) as f64 } else { -(k as f64) };
    let angle = Wide::TAU * turns.into() / n as f64;
    let (mut sum, mut term) = (WideComplex::from(Complex64::ONE), WideComplex::from(Complex64::ONE));
    for power in 1..48 {
        term = WideComplex { re: -term.im * angle / power as f64, im: term.re * angle / power as f64 };
        sum = sum + term;
    }
    sum
}

/// All `n` roots, as products of two short tables.
fn roots(n: usize) -> Vec<WideComplex> {
    let step = n.isqrt();
    let fine: Vec<WideComplex> = (0..step).map(|k| root(k, n)).collect();
    let coarse = (0..n).step_by(step).map(|k| root(k, n));
    coarse.flat_map(|coarse| fine.iter().map(move |&fine| coarse * fine)).take(n).collect()
}

/// Stockham's algorithm, with a pass for each prime factor. `roots` are those of the line's length.
fn mixed_radix(mut line: Vec<WideComplex>, roots: &[WideComplex]) -> Vec<WideComplex> {
    let n = line.len();
    let turned = |value: WideComplex, k: usize| match k {
        0 => value,
        _ if 2 * k == n => -value,
        _ => value * roots[k],
    };
    let (mut next, mut legs, mut done) = (line.clone(), Vec::new(), 1);
    for radix in prime_factors(n) {
        let count = n / radix;
        let step = count / done;
        let within_radix = Vec::from_iter((0..radix * radix).map(|at| at / radix * (at % radix) % radix * count));
        for (block, k) in (0..step).flat_map(|block| (0..done).map(move |k| (block * done, k))) {
            legs.clear();
            legs.extend((0..radix).map(|leg| turned(line[block + k + leg * count], leg * k * step)));
            for (bin, turns) in within_radix.chunks(radix).enumerate() {
                let others = legs.iter().zip(turns).skip(1);
                next[block * radix + k + bin * done] = others.fold(legs[0], |sum, (&leg, &k)| sum + turned(leg, k));
            }
        }
        std::mem::swap(&mut line, &mut next);
        done *= radix;
    }
    line
}

/// The forward transform of lines of length `n`.
fn forward(n: usize) -> Box<LineTransform> {
    if prime_factors(n).last() <= Some(&MAX_RADIX) {
        let roots = roots(n);
        return Box::new(move |line| mixed_radix(line, &roots));
    }
    // Bluestein's algorithm, with the inverse transform as a conjugated forward one.
    let (padded, zero) = ((2 * n).next_power_of_two(), WideComplex::default());
    let (half_roots, roots) = (roots(2 * n), roots(padded));
    let chirp = Vec::from_iter((0..n as u64).map(|j| half_roots[(j * j % (2 * n as u64)) as usize]));
    let filter = (0..padded).map(|j| chirp.get(j.min(padded - j)).map_or(zero, |chirp| chirp.conj())).collect();
    let filter = mixed_radix(filter, &roots);
    Box::new(move |line| {
        let mut data = Vec::from_iter(line.into_iter().zip(&chirp).map(|(value, &chirp)| value * chirp));
        data.resize(padded, zero);
        let product = mixed_radix(data, &roots).into_iter().zip(&filter).map(|(a, &b)| (a * b).conj()).collect();
        let (convolved, scale) = (mixed_radix(product, &roots), Wide::from((padded as f64).recip()));
        convolved.into_iter().zip(&chirp).map(|(value, &chirp)| (value.conj() * chirp).scale(scale)).collect()
    })
}

/// The length of the symmetric signal that `n` samples of a cosine or sine transform stand for.
pub(crate) fn period(sine: bool, number: u8, n: usize) -> usize {
    match (number, sine) {
        (1, false) => 2 * (n - 1),
        (1, true) => 2 * (n + 1),
        _ => 2 * n,
    }
}

/// An array in C order, in the reference's precision.
pub(crate) struct Exact {
    shape: Vec<usize>,
    values: Vec<WideComplex>,
}

impl Exact {
    pub fn new(shape: &[usize], values: &[Complex64]) -> Self {
        Self { shape: shape.to_vec(), values: values.iter().copied().map(WideComplex::from).collect() }
    }

    /// Replaces each line along `axis` with one of `len` values.
    fn map_lines(&mut self, axis: usize, len: usize, map: impl Fn(Vec<WideComplex>) -> Vec<WideComplex>) {
        let (old_len, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        self.shape[axis] = len;
        let mut values = vec![WideComplex::default(); self.shape.iter().product()];
        for line in 0..values.len() / len {
            let at = |len: usize, index: usize| (line / inner * len + index) * inner + line % inner;
            let mapped = map((0..old_len).map(|index| self.values[at(old_len, index)]).collect());
            mapped.into_iter().take(len).enumerate().for_each(|(index, value)| values[at(len, index)] = value);
        }
        self.values = values;
    }

    /// Crops `axis`, or pads it with zeros.
    pub fn resize(&mut self, axis: usize, len: usize) {
        self.map_lines(axis, len, |line| line);
    }

    /// Completes a half spectrum to `len` bins, whose inverse transform is real.
    pub fn mirror(&mut self, axis: usize, len: usize) {
        let bin = |half: &[WideComplex], k: usize| match k {
            _ if k == 0 || 2 * k == len => WideComplex::real(half[k].re),
            _ if 2 * k < len => half[k],
            _ => half[len - k].conj(),
        };
        self.map_lines(axis, len, |half| (0..len).map(|k| bin(&half, k)).collect());
    }

    pub fn transform(&mut self, axis: usize, direction: Direction) {
        let forward = forward(self.shape[axis]);
        self.map_lines(axis, self.shape[axis], |line| {
            let mut bins = forward(line);
            if direction == Direction::Inverse {
                bins[1..].reverse();
            }
            bins
        });
    }

    /// SciPy's unnormalised cosine or sine transform of this type, for real values.
    ///
    /// Each is a sum of 2·x\[j\]·cos(2π·(j + α)·(k + β)/period), or of such sines, and so a DFT of one period between twiddle factors.
    pub fn trig(&mut self, axis: usize, sine: bool, number: u8, orthogonalize: bool) {
        let n = self.shape[axis];
        // Twice α and β, and the inputs and outputs that lie on a point of symmetry.
        let (alpha, beta, first, last) = match (sine, number) {
            (false, 1) => (0, 0, vec![0, n - 1], vec![0, n - 1]),
            (false, 2) => (1, 0, vec![], vec![0]),
            (false, 3) => (0, 1, vec![0], vec![]),
            (true, 1) => (2, 2, vec![], vec![]),
            (true, 2) => (1, 2, vec![], vec![n - 1]),
            (true, 3) => (2, 1, vec![n - 1], vec![]),
            _ => (1, 1, vec![], vec![]),
        };
        let len = period(sine, number, n);
        let (forward, roots, one) = (forward(len), roots(4 * len), Wide::from(1.0));
        let weights = if orthogonalize { [Wide::SQRT_2, Wide::SQRT_2 / 2.0] } else { [one; 2] };
        self.map_lines(axis, n, |line| {
            let mut spread = vec![WideComplex::default(); len];
            for (j, value) in line.iter().enumerate() {
                spread[j] = roots[2 * j * beta] * value.scale(if first.contains(&j) { weights[0] } else { one + one });
            }
            let bins = forward(spread);
            let turned = |k: usize| bins[k] * roots[alpha * (2 * k + beta)];
            let output = |k: usize| if sine { -turned(k).im } else { turned(k).re };
            (0..n).map(|k| WideComplex::real(output(k) * if last.contains(&k) { weights[1] } else { one })).collect()
        });
    }

    /// The values over `divisor`, rounded.
    pub fn rounded(&self, divisor: f64) -> Vec<Complex64> {
        self.values.iter().map(|z| Complex64::new((z.re / divisor).high, (z.im / divisor).high)).collect()
    }
}

/// The unnormalised DFT of `signal`, rounded once to `f64`.
pub fn dft(signal: &[Complex64], direction: Direction) -> Vec<Complex64> {
    let mut exact = Exact::new(&[signal.len()], signal);
    if !signal.is_empty() {
        exact.transform(0, direction);
    }
    exact.rounded(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distance(a: WideComplex, b: WideComplex) -> f64 {
        (a.re - b.re).high.hypot((a.im - b.im).high)
    }

    #[test]
    fn roots_have_twice_double_precision() {
        let twelfth = root(1, 12);
        assert!((twelfth.im + 0.5.into()).high.abs() < 1e-30);
        assert!((twelfth.re * twelfth.re - 0.75.into()).high.abs() < 1e-30);
        assert!(distance(root(6, 12), (-Complex64::ONE).into()) < 1e-29);
        assert!((Wide::SQRT_2 * Wide::SQRT_2 - 2.0.into()).high.abs() < 1e-30);
    }

    #[test]
    fn the_fast_paths_agree_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for n in [1, 25, 62, 64, 97, 360] {
            let line: Vec<WideComplex> = (0..n).map(|_| Complex64::new(random.f64(), random.f64()).into()).collect();
            let roots = Vec::from_iter((0..n).map(|k| root(k, n)));
            let slow = |k: usize| (0..n).fold(WideComplex::default(), |sum, j| sum + line[j] * roots[j * k % n]);
            let fast = forward(n)(line.clone());
            assert!((0..n).all(|k| distance(fast[k], slow(k)) < 1e-26), "n = {n}");
        }
    }
}
