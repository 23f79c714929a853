//! One description gives both the size of a plan's scratch and its parts.
//!
//! While a plan is made, it reserves a [`Span`] of a [`ScratchLayout`] for each thing that a thread needs. [`PerThread`] repeats
//! that layout, and so has the size to ask core for. In a call it gives each thread its [`Scratch`], in which the spans are
//! looked up. Debug builds check every lookup.

use omnifft_core::device::Address;
use omnifft_core::internal::support::aligned::CACHE_LINE;

/// `bytes` rounded up to an odd number of cache lines. Buffers that far apart stay out of one another's cache sets.
pub fn odd_pitch(bytes: usize) -> usize {
    (bytes.div_ceil(CACHE_LINE) | 1) * CACHE_LINE
}

/// Some bytes of a thread's scratch.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Span {
    offset: usize,
    bytes: usize,
}

impl Span {
    /// Number `index` of its parts of `bytes` each.
    #[inline]
    pub fn part(self, index: usize, bytes: usize) -> Self {
        debug_assert!((index + 1) * bytes <= self.bytes, "{} bytes have no part {index} of {bytes}", self.bytes);
        Self { offset: self.offset + index * bytes, bytes }
    }
}

/// The spans of one thread, each of which starts on a cache line.
#[derive(Default)]
pub struct ScratchLayout {
    bytes: usize,
}

impl ScratchLayout {
    pub fn reserve(&mut self, bytes: usize) -> Span {
        let offset = self.bytes;
        self.bytes += bytes.next_multiple_of(CACHE_LINE);
        Span { offset, bytes }
    }

    pub fn per_thread(self, threads: usize) -> PerThread {
        PerThread { bytes_each: self.bytes, threads }
    }
}

/// A finished layout, once for each thread.
pub struct PerThread {
    pub bytes_each: usize,
    threads: usize,
}

impl PerThread {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.threads * self.bytes_each
    }

    /// One thread's share of the [`bytes`](Self::bytes) at `start`.
    #[inline]
    pub fn of(&self, thread: usize, start: Address) -> Scratch {
        debug_assert!(thread < self.threads && start.as_ptr::<u8>().addr().is_multiple_of(CACHE_LINE));
        Scratch { start: start.add_bytes((thread * self.bytes_each) as isize), bytes: self.bytes_each }
    }
}

/// One thread's scratch in one call.
#[derive(Clone, Copy)]
pub struct Scratch {
    start: Address,
    bytes: usize,
}

impl Scratch {
    #[inline]
    pub fn address(self, span: Span) -> Address {
        debug_assert!(span.offset + span.bytes <= self.bytes, "the span is from another layout");
        self.start.add_bytes(span.offset as isize)
    }

    #[inline]
    pub fn start(self, span: Span) -> *mut u8 {
        self.address(span).as_ptr()
    }

    /// # Safety
    ///
    /// The scratch must be the caller's, nothing else may use the span during `'a`, and any bits must be a `T`.
    #[inline]
    pub unsafe fn slice<'a, T>(self, span: Span) -> &'a mut [T] {
        // SAFETY: scratch is initialised, and a span starts on a cache line or at a multiple of its own size from one.
        unsafe { std::slice::from_raw_parts_mut(self.address(span).as_ptr(), span.bytes / size_of::<T>()) }
    }
}
