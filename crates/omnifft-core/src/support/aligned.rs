//! Host memory that starts on a cache line.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// The alignment of every block, which is also that of the widest SIMD register.
pub const CACHE_LINE: usize = 64;

/// Zeroed bytes that start on a [`CACHE_LINE`].
///
/// An allocator that is asked for this alignment writes the zeros itself. Asked for none, it takes fresh pages from the
/// system, which cost nothing until they are touched. So a block is a cache line longer than it needs to be, and is
/// aligned by hand.
pub struct AlignedBytes {
    allocation: NonNull<u8>,
    len: usize,
}

// SAFETY: it owns its memory, as a `Box<[u8]>` does.
unsafe impl Send for AlignedBytes {}
// SAFETY: a shared reference gives only a raw pointer, and using that takes `unsafe`.
unsafe impl Sync for AlignedBytes {}

fn with_slack(len: usize) -> Option<Layout> {
    Layout::array::<u8>(len.checked_add(CACHE_LINE)?).ok()
}

impl AlignedBytes {
    /// `len` zeros, or `None` if there is no memory for them.
    pub fn zeroed(len: usize) -> Option<Self> {
        // SAFETY: with its slack, the layout's size is not zero.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(with_slack(len)?) })?;
        Some(Self { allocation, len })
    }

    /// The first byte.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.allocation.as_ptr().map_addr(|address| address.next_multiple_of(CACHE_LINE))
    }

    /// The number of bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.len
    }

    /// Gives up the memory, as the allocator's pointer and the distance from that to the [`start`](Self::start).
    pub fn into_raw(self) -> (*mut u8, usize) {
        let this = ManuallyDrop::new(self);
        (this.allocation.as_ptr(), this.start().addr() - this.allocation.addr().get())
    }

    /// Takes memory back.
    ///
    /// # Safety
    ///
    /// `allocation` must come from [`into_raw`](Self::into_raw) on a block of `len` bytes, and be taken back only once.
    pub unsafe fn from_raw(allocation: *mut u8, len: usize) -> Self {
        // SAFETY: `into_raw` took the pointer from a `NonNull`.
        Self { allocation: unsafe { NonNull::new_unchecked(allocation) }, len }
    }
}

impl Drop for AlignedBytes {
    fn drop(&mut self) {
        let layout = with_slack(self.len).expect("the block was allocated with this layout");
        // SAFETY: `zeroed` made the allocation with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), layout) }
    }
}
