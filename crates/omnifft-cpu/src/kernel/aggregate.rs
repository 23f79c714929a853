//! Quick reductions of floats: those in the sinks of a hooked transform, and `argmax` and `argmin` by themselves.

use std::ops::Range;
use std::slice::from_raw_parts;

use omnifft_core::internal::fusion::Aggregate;
use omnifft_core::internal::reducers::locating;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Real};

use crate::machine::with_simd;

/// The values that are looked at together.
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

    /// Adds `values`. If positions matter, `position` gives each one's by its index, and `ascends` says whether
    /// they grow with it.
    pub fn add_all<T: Real>(
        &mut self,
        aggregate: Aggregate,
        values: &[T],
        position: Option<impl Fn(usize) -> u64>,
        ascends: bool,
    ) {
        let (chunks, rest) = values.as_chunks::<CHUNK>();
        let best = match aggregate {
            Aggregate::Sum { .. } => {
                return self.value += sum(chunks) + rest.iter().map(|value| value.widen()).sum::<f64>();
            }
            Aggregate::Max => extreme(chunks, rest, |value, best| value > best),
            Aggregate::Min => extreme(chunks, rest, |value, best| value < best),
        };
        let value = best.widen();
        let loses = if aggregate == Aggregate::Max { value < self.value } else { value > self.value };
        let Some(position) = position.filter(|_| !loses) else {
            return self.add(aggregate, Self { value, position: u64::MAX });
        };
        let ties = |own: T| if best.is_nan() { own.is_nan() } else { own == best };
        let mut next = 0;
        loop {
            if !best.is_nan() {
                next += CHUNK * first_with(values[next..].as_chunks().0, best);
            }
            let Some(index) = values[next..].iter().position(|&own| ties(own)) else { return };
            self.add(aggregate, Self { value: values[next + index].widen(), position: position(next + index) });
            if ascends {
                return;
            }
            next += index + 1;
        }
    }
}

/// Finds the first greatest or least float. That is several times as quick as carrying a position in every lane.
#[derive(Clone, Copy)]
pub struct Locator {
    pub aggregate: Aggregate,
    dtype: DType,
}

impl Locator {
    /// The one that does what `reducer` does, if any.
    pub fn of(reducer: &Reducer) -> Option<Self> {
        let dtype = reducer.input();
        let known = match dtype {
            _ if reducer.output() != DType::U64 => return None,
            DType::F32 => [locating::<f32, true>(), locating::<f32, false>()],
            DType::F64 => [locating::<f64, true>(), locating::<f64, false>()],
            _ => return None,
        };
        let found = known.iter().position(|known| *known.description == *reducer)?;
        Some(Self { aggregate: [Aggregate::Max, Aggregate::Min][found], dtype })
    }

    /// Adds the values at these positions to `best`.
    ///
    /// # Safety
    ///
    /// They must follow one another from `first` on.
    pub unsafe fn add(self, best: &mut State, first: *const u8, positions: Range<usize>) {
        let (position, len) = (Some(|index| (positions.start + index) as u64), positions.len());
        // SAFETY: the values have the reducer's type.
        unsafe {
            match self.dtype {
                DType::F32 => best.add_all(self.aggregate, from_raw_parts(first.cast::<f32>(), len), position, true),
                _ => best.add_all(self.aggregate, from_raw_parts(first.cast::<f64>(), len), position, true),
            }
        }
    }
}

/// NaN if there is one, and else the value that no other `beats`. There must be a value.
fn extreme<T: Real>(chunks: &[[T; CHUNK]], rest: &[T], beats: impl Fn(T, T) -> bool) -> T {
    let better = |best: T, value: T| if beats(best, value) { best } else { value };
    let of_chunks = chunks.first().map(|&first| {
        with_simd!({
            // A sum is the quickest way to notice NaN. Infinities of both signs raise a false alarm.
            let (mut bests, mut sums) = (first, [T::zero(); CHUNK]);
            for chunk in chunks {
                for lane in 0..CHUNK {
                    (bests[lane], sums[lane]) = (better(bests[lane], chunk[lane]), sums[lane] + chunk[lane]);
                }
            }
            for width in [16, 8, 4, 2, 1] {
                for lane in 0..width {
                    (bests[lane], sums[lane]) =
                        (better(bests[lane], bests[lane + width]), sums[lane] + sums[lane + width]);
                }
            }
            (bests[0], sums[0].is_nan())
        })
    });
    let (best, is_suspect) = of_chunks.unwrap_or_else(|| (rest[0], false));
    let unsure = if is_suspect { chunks.as_flattened() } else { &[] };
    unsure
        .iter()
        .chain(rest)
        .copied()
        .find(|value| value.is_nan())
        .unwrap_or_else(|| rest.iter().copied().fold(best, better))
}

/// The number of the first chunk that has `wanted`, or else of the chunks.
fn first_with<T: Real>(chunks: &[[T; CHUNK]], wanted: T) -> usize {
    with_simd!({
        for (index, chunk) in chunks.iter().enumerate() {
            let mut any = false;
            for &value in chunk {
                any |= value == wanted;
            }
            if any {
                return index;
            }
        }
        chunks.len()
    })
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
