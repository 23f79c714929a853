//! The DFT in double-double arithmetic, whose error is far below that of any `f64` transform.

use num_complex::{Complex, Complex64};
use omnifft_core::backend::Direction;
use twofloat::TwoFloat;

type Wide = Complex<TwoFloat>;
type LineTransform = dyn Fn(&[Wide]) -> Vec<Wide>;

/// Up to this length the definition is quicker than an FFT.
const DIRECT: usize = 24;

fn widen(z: Complex64) -> Wide {
    Wide::new(z.re.into(), z.im.into())
}

/// exp(−2πi·k/n) by its series, about the nearer of 0 and 2π.
fn root(k: usize, n: usize) -> Wide {
    let turns = if 2 * k > n { (n - k) as f64 } else { -(k as f64) };
    let angle = twofloat::consts::TAU * turns / n as f64;
    let (mut sum, mut term) = (widen(Complex64::ONE), widen(Complex64::ONE));
    for power in 1..48 {
        term = Wide::new(-term.im * angle / power as f64, term.re * angle / power as f64);
        sum += term;
    }
    sum
}

/// All `n` roots, as products of two short tables.
fn roots(n: usize) -> Vec<Wide> {
    let step = n.isqrt();
    let fine: Vec<Wide> = (0..step).map(|k| root(k, n)).collect();
    let coarse = (0..n).step_by(step).map(|k| root(k, n));
    coarse.flat_map(|coarse| fine.iter().map(move |fine| coarse * fine)).take(n).collect()
}

fn direct(line: &[Wide], roots: &[Wide]) -> Vec<Wide> {
    let n = line.len();
    (0..n).map(|k| line.iter().enumerate().map(|(j, value)| value * roots[j * k % n]).sum()).collect()
}

fn radix_2(line: &[Wide], roots: &[Wide]) -> Vec<Wide> {
    let n = line.len();
    let mut data: Vec<Wide> = (0..n).map(|index| line[index.reverse_bits() >> (usize::BITS - n.ilog2())]).collect();
    for half in (0..n.ilog2()).map(|stage| 1 << stage) {
        for block in data.chunks_exact_mut(2 * half) {
            for k in 0..half {
                let (even, odd) = (block[k], block[half + k] * roots[k * (n / 2 / half)]);
                (block[k], block[half + k]) = (even + odd, even - odd);
            }
        }
    }
    data
}

/// The forward transform of lines of length `n`.
fn forward(n: usize) -> Box<LineTransform> {
    if n <= DIRECT || n.is_power_of_two() {
        let roots = roots(n);
        return Box::new(move |line| if n <= DIRECT { direct(line, &roots) } else { radix_2(line, &roots) });
    }
    // Bluestein's algorithm, with the inverse transform as a conjugated forward one.
    let (padded, zero) = ((2 * n).next_power_of_two(), widen(Complex64::ZERO));
    let (half_roots, roots) = (roots(2 * n), roots(padded));
    let chirp: Vec<Wide> = (0..n as u64).map(|j| half_roots[(j * j % (2 * n as u64)) as usize]).collect();
    let filter: Vec<Wide> = (0..padded).map(|j| chirp.get(j.min(padded - j)).map_or(zero, Wide::conj)).collect();
    let filter = radix_2(&filter, &roots);
    Box::new(move |line| {
        let mut data: Vec<Wide> = line.iter().zip(&chirp).map(|(value, chirp)| value * chirp).collect();
        data.resize(padded, zero);
        let product: Vec<Wide> = radix_2(&data, &roots).iter().zip(&filter).map(|(a, b)| (a * b).conj()).collect();
        let scale = TwoFloat::from((padded as f64).recip());
        radix_2(&product, &roots).iter().zip(&chirp).map(|(value, chirp)| (value.conj() * chirp).scale(scale)).collect()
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
    values: Vec<Wide>,
}

impl Exact {
    pub fn new(shape: &[usize], values: &[Complex64]) -> Self {
        Self { shape: shape.to_vec(), values: values.iter().copied().map(widen).collect() }
    }

    /// Replaces each line along `axis` with one of `len` values.
    fn map_lines(&mut self, axis: usize, len: usize, map: impl Fn(Vec<Wide>) -> Vec<Wide>) {
        let (old_len, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        self.shape[axis] = len;
        let mut values = vec![widen(Complex64::ZERO); self.shape.iter().product()];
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
        let bin = |half: &[Wide], k: usize| match k {
            _ if k == 0 || 2 * k == len => Wide::new(half[k].re, 0.0.into()),
            _ if 2 * k < len => half[k],
            _ => half[len - k].conj(),
        };
        self.map_lines(axis, len, |half| (0..len).map(|k| bin(&half, k)).collect());
    }

    pub fn transform(&mut self, axis: usize, direction: Direction) {
        let forward = forward(self.shape[axis]);
        self.map_lines(axis, self.shape[axis], |line| {
            let mut bins = forward(&line);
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
        let (forward, roots, one) = (forward(len), roots(4 * len), TwoFloat::from(1.0));
        let weights =
            if orthogonalize { [twofloat::consts::SQRT_2, twofloat::consts::FRAC_1_SQRT_2] } else { [one; 2] };
        self.map_lines(axis, n, |line| {
            let mut spread = vec![widen(Complex64::ZERO); len];
            for (j, value) in line.iter().enumerate() {
                spread[j] = roots[2 * j * beta] * value.scale(if first.contains(&j) { weights[0] } else { one + one });
            }
            let bins = forward(&spread);
            let turned = |k: usize| bins[k] * roots[alpha * (2 * k + beta)];
            let output = |k: usize| if sine { -turned(k).im } else { turned(k).re };
            (0..n)
                .map(|k| Wide::new(output(k) * if last.contains(&k) { weights[1] } else { one }, 0.0.into()))
                .collect()
        });
    }

    /// The values over `divisor`, rounded.
    pub fn rounded(&self, divisor: f64) -> Vec<Complex64> {
        self.values.iter().map(|z| Complex64::new((z.re / divisor).hi(), (z.im / divisor).hi())).collect()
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

    fn distance(a: Wide, b: Wide) -> f64 {
        (a - b).norm_sqr().hi().sqrt()
    }

    #[test]
    fn roots_have_twice_double_precision() {
        let twelfth = root(1, 12);
        assert!((twelfth.im + 0.5).hi().abs() < 1e-30 && (twelfth.re * twelfth.re - 0.75).hi().abs() < 1e-30);
        assert!(distance(root(6, 12), widen(-Complex64::ONE)) < 1e-29);
    }

    #[test]
    fn the_fast_paths_agree_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for n in [25, 64, 97, 360] {
            let line: Vec<Wide> = (0..n).map(|_| widen(Complex64::new(random.f64(), random.f64()))).collect();
            let slow = direct(&line, &(0..n).map(|k| root(k, n)).collect::<Vec<_>>());
            assert!(
                forward(n)(&line).into_iter().zip(slow).all(|(fast, slow)| distance(fast, slow) < 1e-26),
                "n = {n}"
            );
        }
    }
}
