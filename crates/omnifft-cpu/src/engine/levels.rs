//! The cheapest radices for each divisor of a length.

use omnifft_core::internal::prime_factors;
use omnifft_core::internal::support::sort::sort_few_by_key;

use super::cost::{Costs, Lie};
use super::sweep::{ENTERING, LAST, LEAVING, TWIDDLED};

pub const MAX_RADIX_PRIME: usize = 13;

pub fn is_smooth(mut len: usize) -> bool {
    for prime in [2, 3, 5, 7, 11, MAX_RADIX_PRIME] {
        while len.is_multiple_of(prime) {
            len /= prime;
        }
    }
    len == 1
}

/// In rising order.
pub fn divisors(len: usize) -> Vec<usize> {
    let mut divisors = Vec::with_capacity(32);
    divisors.push(1);
    for powers in prime_factors(len).chunk_by(|a, b| a == b) {
        for at in 0..divisors.len() * powers.len() {
            divisors.push(divisors[at] * powers[0]);
        }
    }
    divisors.sort_unstable();
    divisors
}

/// The cheapest twiddled levels whose product is a divisor.
#[derive(Clone, Copy)]
struct Part {
    cost: f64,
    /// One of its radices, and whether any of them can gather.
    radix: usize,
    can_gather: bool,
}

/// The transforms of all the divisors of a smooth length.
pub struct Levels<'a> {
    costs: &'a Costs,
    pub divisors: Vec<usize>,
    parts: Vec<Part>,
    /// The cost of each radix in [`LAST`].
    last: [f64; LAST.len()],
}

/// The cheapest levels for one length, known by the last of them.
#[derive(Clone, Copy)]
pub struct Ending {
    len: usize,
    last: usize,
    pub cost: f64,
}

impl<'a> Levels<'a> {
    pub fn new(len: usize, costs: &'a Costs) -> Self {
        let twiddled = TWIDDLED.map(|radix| (radix, costs.level(radix, true)));
        let divisors = divisors(len);
        let mut parts = Vec::with_capacity(divisors.len());
        parts.push(Part { cost: 0.0, radix: 1, can_gather: false });
        let mut levels = Self { costs, divisors, parts, last: LAST.map(|radix| costs.level(radix, false)) };
        for at in 1..levels.divisors.len() {
            let divisor = levels.divisors[at];
            let with = |&(radix, cost): &(usize, f64)| {
                let rest = levels.part(divisor / radix);
                Part { cost: rest.cost + cost, radix, can_gather: rest.can_gather || ENTERING.contains(&radix) }
            };
            let fitting = twiddled.iter().filter(|(radix, _)| divisor.is_multiple_of(*radix));
            let best = fitting.map(with).min_by(|a, b| a.cost.total_cmp(&b.cost));
            levels.parts.push(best.expect("each prime of a smooth length is a radix"));
        }
        levels
    }

    fn part(&self, divisor: usize) -> Part {
        self.parts[self.divisors.partition_point(|&smaller| smaller < divisor)]
    }

    /// The levels for a divisor above 1. Their cost includes gathering and scattering lines that lie side by side, if they
    /// `gather` and `scatter` those.
    pub fn cheapest(&self, len: usize, gather: bool, scatter: bool) -> Ending {
        let transfer = |is_needed: bool, is_merged: bool| match (is_needed, is_merged) {
            (false, _) => 0.0,
            (true, true) => self.costs.merged_transfer(),
            (true, false) => self.costs.transfer(Lie::Across),
        };
        let ending = |(last, cost): (usize, f64)| {
            let rest = self.part(len / last);
            let transfers = transfer(gather, rest.can_gather) + transfer(scatter, LEAVING.contains(&last));
            let conflicts =
                if scatter { self.costs.conflicts(last, self.divisors[self.divisors.len() - 1]) } else { 0.0 };
            Ending { len, last, cost: rest.cost + cost + transfers + conflicts }
        };
        let fitting = LAST.into_iter().zip(self.last).filter(|&(last, _)| len.is_multiple_of(last));
        let best = fitting.map(ending).min_by(|a, b| a.cost.total_cmp(&b.cost));
        best.expect("each prime of a smooth length is a radix")
    }

    /// The radices in their order. Those that can gather come first, and the smallest of them leads, since each of its legs is
    /// a stream through memory.
    pub fn radices(&self, ending: Ending) -> Vec<usize> {
        let (mut radices, mut rest) = (Vec::with_capacity(8), ending.len / ending.last);
        while rest > 1 {
            let radix = self.part(rest).radix;
            radices.push(radix);
            rest /= radix;
        }
        sort_few_by_key(&mut radices, |radix| (!ENTERING.contains(radix), *radix));
        radices.push(ending.last);
        radices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_the_cheapest_levels() {
        let costs = Costs { lanes: 8, value_bytes: 8, registers: 16, per_cycle: 4.0 };
        let mut least = vec![f64::INFINITY, 0.0];
        for len in 2..=10_000usize {
            let fitting = TWIDDLED.into_iter().filter(|&radix| len.is_multiple_of(radix));
            least
                .push(fitting.map(|radix| least[len / radix] + costs.level(radix, true)).fold(f64::INFINITY, f64::min));
            assert_eq!(is_smooth(len), least[len].is_finite(), "{len}");
            if is_smooth(len) {
                let levels = Levels::new(len, &costs);
                assert!((levels.part(len).cost - least[len]).abs() < 1e-9, "{len}");
                assert_eq!(levels.radices(levels.cheapest(len, true, true)).iter().product::<usize>(), len);
            }
        }
    }
}
