//! Derives the DFT of each radix by running the textbook algorithms over symbolic values.

use omnifft_core::backend::{Direction, Precision};
use omnifft_core::internal::root_of_unity;

use super::prime_factors;

/// The text of a value's real and imaginary part.
type Value = [String; 2];

/// How a composite radix is cut in two: into coprime factors if it can be, which need no twiddles.
fn factors(radix: usize) -> Option<(usize, usize, bool)> {
    let primes = prime_factors(radix);
    let power: usize = primes.iter().filter(|&&prime| prime == primes[0]).product();
    let first = match primes.len() {
        0 | 1 => return None,
        _ if power < radix => power,
        3.. if primes[0] == 2 => 4,
        _ => primes[0],
    };
    Some((first, radix / first, power < radix))
}

/// Roughly the instructions that the DFT of `radix` takes.
pub(super) fn instructions(radix: usize) -> f64 {
    static TABLE: std::sync::LazyLock<Vec<f64>> = std::sync::LazyLock::new(|| {
        (0..=super::MAX_PRIME + 1).fold(Vec::new(), |mut table, radix| {
            table.push(match factors(radix) {
                None if radix < 3 => 2.0 * radix as f64,
                None => ((radix - 1) * (radix + 3)) as f64,
                Some((a, b, coprime)) => {
                    let twiddles = if coprime || radix == 4 { 0 } else { (a - 1) * (b - 1) };
                    b as f64 * table[a] + a as f64 * table[b] + 3.0 * twiddles as f64
                }
            });
            table
        })
    });
    TABLE[radix]
}

struct Tracer {
    text: String,
    temporaries: usize,
    precision: Precision,
}

impl Tracer {
    fn literal(&self, value: f64) -> String {
        if self.precision == Precision::Single { format!("{:e}f", value as f32) } else { format!("{value:e}") }
    }

    fn define(&mut self, part: impl Fn(usize) -> String) -> Value {
        self.temporaries += 1;
        let names = ["x", "y"].map(|part| format!("{part}{}", self.temporaries));
        self.text += &format!("  real {} = {}, {} = {};\n", names[0], part(0), names[1], part(1));
        names
    }

    fn sum_and_difference(&mut self, a: &Value, b: &Value) -> [Value; 2] {
        ["+", "-"].map(|sign| self.define(|part| format!("{} {sign} {}", a[part], b[part])))
    }

    /// `value` times w(k, n). Quarter turns only rename, and eighth turns share a factor.
    fn twiddle(&mut self, value: Value, k: usize, n: usize) -> Value {
        let quarter = |[x, y]: Value| [y, format!("(-{x})")];
        let [x, y] = &value;
        if !(8 * k).is_multiple_of(n) {
            let w = root_of_unity(k as u128, n, Direction::Forward);
            let (c, s) = (self.literal(w.re), self.literal(w.im));
            return self
                .define(|part| [format!("{x} * {c} - {y} * {s}"), format!("{x} * {s} + {y} * {c}")][part].clone());
        }
        let (eighths, c) = (8 * k / n, self.literal(std::f64::consts::FRAC_1_SQRT_2));
        let eighth = |part: usize| [format!("({x} + {y}) * {c}"), format!("({y} - {x}) * {c}")][part].clone();
        let start = if eighths % 2 == 1 { self.define(eighth) } else { value.clone() };
        (0..eighths / 2).fold(start, |value, _| quarter(value))
    }

    /// Bins k and p − k of an odd prime share their sums over cosines and over sines.
    fn prime(&mut self, values: &[Value]) -> Vec<Value> {
        let p = values.len();
        let pairs: Vec<[Value; 2]> = (1..=p / 2).map(|j| self.sum_and_difference(&values[j], &values[p - j])).collect();
        let dc = self.define(|part| {
            pairs.iter().fold(values[0][part].clone(), |text, [sum, _]| format!("{text} + {}", sum[part]))
        });
        let mut bins = vec![dc; p];
        for k in 1..=p / 2 {
            let roots = (1..=p / 2).map(|j| root_of_unity((j * k) as u128, p, Direction::Inverse));
            let weights: Vec<[String; 2]> = roots.map(|w| [self.literal(w.re), self.literal(w.im)]).collect();
            let series = |which: usize, part: usize| {
                let terms = pairs
                    .iter()
                    .zip(&weights)
                    .map(|(pair, weight)| format!("{} * {}", pair[which][part], weight[which]));
                terms.collect::<Vec<_>>().join(" + ")
            };
            let even = self.define(|part| format!("{} + {}", values[0][part], series(0, part)));
            let odd = self.define(|part| series(1, part));
            let odd = self.twiddle(odd, 1, 4);
            [bins[k], bins[p - k]] = self.sum_and_difference(&even, &odd);
        }
        bins
    }

    fn dft(&mut self, values: &[Value]) -> Vec<Value> {
        let n = values.len();
        let Some((a, b, coprime)) = factors(n) else {
            return if n == 2 { self.sum_and_difference(&values[0], &values[1]).into() } else { self.prime(values) };
        };
        // Good and Thomas's index maps if the factors are coprime, and Cooley and Tukey's if not.
        let column = |j: usize| {
            (0..a).map(|i| values[(i * b + j * if coprime { a } else { 1 }) % n].clone()).collect::<Vec<_>>()
        };
        let columns: Vec<Vec<Value>> = (0..b).map(|j| self.dft(&column(j))).collect();
        let mut rows = Vec::new();
        for k in 0..a {
            let row: Vec<Value> = columns
                .iter()
                .enumerate()
                .map(|(j, bins)| self.twiddle(bins[k].clone(), if coprime { 0 } else { j * k }, n))
                .collect();
            rows.push(self.dft(&row));
        }
        (0..n).map(|k| rows[k % a][if coprime { k % b } else { k / a }].clone()).collect()
    }
}

/// The C function `dftR`, which transforms `radix` values forward and in place.
pub(super) fn function(radix: usize, precision: Precision) -> String {
    let mut tracer = Tracer { text: String::new(), temporaries: 0, precision };
    let inputs: Vec<Value> = (0..radix).map(|j| tracer.define(|part| format!("v[{j}].{}", ["x", "y"][part]))).collect();
    let stores: String =
        tracer.dft(&inputs).iter().enumerate().map(|(k, [x, y])| format!("  v[{k}] = pair({x}, {y});\n")).collect();
    format!("FUNCTION void dft{radix}(real2* v) {{\n{}{stores}}}\n", tracer.text)
}
