//! The reduction in a sink of a hooked transform.

use omnifft_core::internal::fusion::Aggregate;
use omnifft_ir::Real;

use crate::machine::with_simd;

/// The values that are looked at together. Most such chunks have none that beats the best so far.
const CHUNK: usize = 32;

/// The result so far of one line.
#[derive(Clone, Copy)]
pub struct State {
    pub value: f64,
    pub position: u64,
}

impl State {
    /// The state that changes no other.
    pub fn neutral(aggregate: Aggregate) -> Self {
        let value = match aggregate {
            Aggregate::Sum { .. } => 0.0,
            Aggregate::Max => f64::NEG_INFINITY,
            Aggregate::Min => f64::INFINITY,
        };
        Self { value, position: u64::MAX }
    }

    #[inline]
    pub fn add(&mut self, aggregate: Aggregate, other: Self) {
        let keeps = |early: Self, late: Self| match aggregate {
            Aggregate::Max => early.value >= late.value || early.value.is_nan(),
            _ => early.value <= late.value || early.value.is_nan(),
        };
        match aggregate {
            Aggregate::Sum { .. } => self.value += other.value,
            _ if if other.position < self.position { keeps(other, *self) } else { !keeps(*self, other) } => {
                *self = other
            }
            _ => {}
        }
    }

    /// Adds `values`, of which `position` gives the position by the index.
    pub fn add_all<T: Real>(&mut self, aggregate: Aggregate, values: &[T], position: impl Fn(usize) -> u64) {
        let (chunks, rest) = values.as_chunks::<CHUNK>();
        let mut add_each = |state: &mut Self, start: usize, values: &[T]| {
            for (index, value) in values.iter().map(|value| value.widen()).enumerate() {
                let loses = (aggregate == Aggregate::Max && value < state.value)
                    || (aggregate == Aggregate::Min && value > state.value);
                if !loses {
                    state.add(aggregate, Self { value, position: position(start + index) });
                }
            }
        };
        match aggregate {
            Aggregate::Sum { .. } => {
                return self.value += sum(chunks) + rest.iter().map(|value| value.widen()).sum::<f64>();
            }
            Aggregate::Max => self.contest(chunks, |value, best| value < best, &mut add_each),
            Aggregate::Min => self.contest(chunks, |value, best| value > best, &mut add_each),
        }
        add_each(self, values.len() - rest.len(), rest);
    }

    /// Hands `add_each` the chunks in which not every value `loses` to the best so far.
    fn contest<T: Real>(
        &mut self,
        chunks: &[[T; CHUNK]],
        loses: impl Fn(T, T) -> bool,
        add_each: &mut impl FnMut(&mut Self, usize, &[T]),
    ) {
        let mut next = 0;
        loop {
            let (best, rest) = (T::narrow(self.value), &chunks[next..]);
            next += with_simd!({
                for (index, chunk) in rest.iter().enumerate() {
                    let mut all_lose = true;
                    for &value in chunk {
                        all_lose &= loses(value, best);
                    }
                    if !all_lose {
                        return index;
                    }
                }
                rest.len()
            });
            let Some(chunk) = chunks.get(next) else { return };
            add_each(self, next * CHUNK, chunk);
            next += 1;
        }
    }
}

fn sum<T: Real>(chunks: &[[T; CHUNK]]) -> f64 {
    with_simd!({
        let mut sums = [T::zero(); CHUNK];
        for chunk in chunks {
            for lane in 0..CHUNK {
                sums[lane] += chunk[lane];
            }
        }
        for width in [16, 8, 4, 2, 1] {
            for lane in 0..width {
                sums[lane] += sums[lane + width];
            }
        }
        sums[0].widen()
    })
}
