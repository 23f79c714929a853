//! Derives the DFT of each radix by running the textbook algorithms over symbolic values.

use omnifft_core::backend::{Direction, Precision};
use omnifft_core::internal::root_of_unity;

use crate::design::radix::Factors;

/// The text of a value's real and imaginary part.
type Value = [String; 2];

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
        let eighths = 8 * k / n;
        let c = self.literal(std::f64::consts::FRAC_1_SQRT_2);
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
                let term = |j: usize| format!("{} * {}", pairs[j][which][part], weights[j][which]);
                Vec::from_iter((0..p / 2).map(term)).join(" + ")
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
        let Some(Factors { a, b, coprime }) = Factors::of(n) else {
            return if n == 2 { self.sum_and_difference(&values[0], &values[1]).into() } else { self.prime(values) };
        };
        // Good and Thomas's index maps if the factors are coprime, and Cooley and Tukey's if not.
        let column = |j: usize| {
            (0..a).map(|i| values[(i * b + j * if coprime { a } else { 1 }) % n].clone()).collect::<Vec<_>>()
        };
        let columns: Vec<Vec<Value>> = (0..b).map(|j| self.dft(&column(j))).collect();
        let mut rows = Vec::new();
        for k in 0..a {
            let twiddled =
                |(bins, j): (&Vec<Value>, _)| self.twiddle(bins[k].clone(), if coprime { 0 } else { j * k }, n);
            let row = Vec::from_iter(columns.iter().zip(0..b).map(twiddled));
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
