//! How the butterfly of each radix is made of smaller ones, and what that costs.

use std::sync::LazyLock;

use omnifft_core::internal::prime_factors;

/// A composite radix as `a·b`. The two are coprime if they can be, since then they need no twiddle factors.
pub(crate) struct Factors {
    pub a: usize,
    pub b: usize,
    pub coprime: bool,
}

impl Factors {
    pub fn of(radix: usize) -> Option<Self> {
        let primes = prime_factors(radix);
        let power: usize = primes.iter().filter(|&&prime| prime == primes[0]).product();
        let a = match primes.len() {
            0 | 1 => return None,
            _ if power < radix => power,
            3.. if primes[0] == 2 => 4,
            _ => primes[0],
        };
        Some(Self { a, b: radix / a, coprime: power < radix })
    }
}

/// Roughly the instructions that the butterfly of `radix` takes.
pub(crate) fn instructions(radix: usize) -> f64 {
    static KNOWN: LazyLock<[usize; super::MAX_PRIME + 2]> = LazyLock::new(|| std::array::from_fn(count));
    KNOWN[radix] as f64
}

fn count(radix: usize) -> usize {
    let Some(Factors { a, b, coprime }) = Factors::of(radix) else {
        return if radix < 3 { 2 * radix } else { (radix - 1) * (radix + 3) };
    };
    let twiddles = if coprime || radix == 4 { 0 } else { (a - 1) * (b - 1) };
    b * count(a) + a * count(b) + 3 * twiddles
}
