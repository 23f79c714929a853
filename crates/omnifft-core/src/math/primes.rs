//! The number theory of transform lengths.

/// The prime factors of `n` in rising order, with repeats.
pub fn prime_factors(mut n: usize) -> Vec<usize> {
    let (mut factors, mut factor) = (Vec::new(), 2);
    while factor * factor <= n {
        if n.is_multiple_of(factor) {
            factors.push(factor);
            n /= factor;
        } else {
            factor += 1;
        }
    }
    factors.extend((n > 1).then_some(n));
    factors
}

/// The `prime − 1` powers of a primitive root, from the zeroth on: the order of Rader's algorithm.
pub fn root_powers(prime: u32) -> impl Iterator<Item = u32> {
    let (order, modulus) = (prime as usize - 1, u64::from(prime));
    let power = |base: u64, exponent: usize| {
        let factor = |bit: u32| if exponent >> bit & 1 == 1 { base } else { 1 };
        (0..=exponent.ilog2()).rev().fold(1, |result: u64, bit| result * result % modulus * factor(bit) % modulus)
    };
    let factors = prime_factors(order);
    let root = (2..modulus).find(|&base| factors.iter().all(|factor| power(base, order / factor) != 1)).unwrap_or(1);
    std::iter::successors(Some(1), move |&power| Some((u64::from(power) * root % modulus) as u32)).take(order)
}
