//! Asks for memory early. Hardware follows neither long strides nor many short runs.

/// The memory that is asked for at a time: two cache lines.
const STEP: usize = 128;

#[inline(always)]
fn prefetch(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in [0, 64] {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch touches nothing, and every x86-64 processor has it.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(_address.wrapping_add(line))) }
    }
}

/// Asks for `bytes` from `start` on.
#[inline]
pub fn prefetch_row(start: usize, bytes: usize) {
    (0..bytes).step_by(STEP).for_each(|offset| prefetch(start.wrapping_add(offset)));
}

/// Rows of memory.
#[derive(Clone, Copy, Default)]
pub struct MemoryRows {
    pub start: usize,
    pub row_bytes: usize,
    pub stride: isize,
    pub rows: usize,
}

/// Memory that will be needed next. Sweeps ask for a little of it with each butterfly, so that it arrives
/// while they compute. Asking for it all at once would only stall sooner.
#[derive(Clone, Copy, Default)]
pub struct Upcoming {
    offset: usize,
    region: MemoryRows,
    next: MemoryRows,
}

impl Upcoming {
    pub fn new(region: MemoryRows, next: MemoryRows) -> Self {
        Self { offset: 0, region, next }
    }

    pub fn is_empty(&self) -> bool {
        self.region.rows == 0
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        let region = &mut self.region;
        if region.rows == 0 {
            return;
        }
        prefetch(region.start.wrapping_add(self.offset));
        self.offset += STEP;
        if self.offset >= region.row_bytes {
            self.offset = 0;
            region.start = region.start.wrapping_add_signed(region.stride);
            region.rows -= 1;
            if region.rows == 0 {
                *region = std::mem::take(&mut self.next);
            }
        }
    }
}
