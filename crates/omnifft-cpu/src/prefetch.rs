//! Asks for memory early. Hardware follows neither long strides nor many short runs.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};

use omnifft_core::internal::support::aligned::CACHE_LINE;

/// Asks for the cache line of an address, as far as L2.
#[inline(always)]
pub fn prefetch(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch touches nothing, and every x86-64 processor has it.
    unsafe {
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(_address));
    }
}

/// The same for a line that is needed at once.
#[inline(always)]
pub fn prefetch_to_l1(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as for `prefetch`.
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(_address));
    }
}

/// Asks for `bytes` from `start` on.
#[inline(always)]
pub fn prefetch_row(start: usize, bytes: usize) {
    (0..bytes).step_by(CACHE_LINE).for_each(|offset| prefetch(start.wrapping_add(offset)));
}

/// Rows of memory.
#[derive(Clone, Copy, Default)]
pub struct MemoryRows {
    pub start: usize,
    pub row_bytes: usize,
    pub stride: isize,
    pub rows: usize,
}

/// Memory that will be needed next. Loops ask for a little of it with each butterfly, so that it arrives while they compute.
/// Asking for it all at once would only stall sooner.
#[derive(Clone, Copy, Default)]
pub struct Upcoming {
    /// The bytes to ask for with each element that a loop visits.
    rate: usize,
    offset: usize,
    region: MemoryRows,
    next: MemoryRows,
}

impl Upcoming {
    /// Two regions, which are asked for evenly while loops visit so many elements.
    pub fn new(regions: [MemoryRows; 2], visits: usize) -> Self {
        let [region, next] = if regions[0].rows == 0 { [regions[1], regions[0]] } else { regions };
        let bytes = region.rows * region.row_bytes + next.rows * next.row_bytes;
        Self { rate: bytes.div_ceil(visits.max(1)), offset: 0, region, next }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.rate == 0
    }

    /// Asks for the share of so many elements.
    #[inline(always)]
    pub fn advance(&mut self, elements: usize) {
        let (mut due, region) = (elements * self.rate, &mut self.region);
        while due > 0 {
            prefetch(region.start.wrapping_add(self.offset));
            prefetch(region.start.wrapping_add(self.offset + CACHE_LINE));
            due = due.saturating_sub(2 * CACHE_LINE);
            self.offset += 2 * CACHE_LINE;
            if self.offset >= region.row_bytes {
                self.offset = 0;
                region.start = region.start.wrapping_add_signed(region.stride);
                region.rows -= 1;
                if region.rows == 0 {
                    *region = std::mem::take(&mut self.next);
                }
                if region.rows == 0 {
                    self.rate = 0;
                    return;
                }
            }
        }
    }
}
