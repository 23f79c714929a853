//! Transfers through pinned memory.
//!
//! A device reaches pinned memory at the speed of the bus, and ordinary memory at a fraction of that. So bytes go by way of two
//! pinned buffers: the host copies to or from one while the other travels.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use omnifft_core::Result;
use omnifft_core::device::Address;

/// The size of a pinned buffer.
pub const PINNED_BYTES: usize = 2 << 20;

/// A pinned buffer that belongs to one queue.
///
/// # Safety
///
/// [`memory`](Self::memory) must be [`PINNED_BYTES`] of host memory, which no copy uses after [`wait`](Self::wait).
pub unsafe trait Pinned {
    /// Where it starts.
    fn memory(&self) -> *mut u8;

    /// Waits for the last copy that was queued, if there was any.
    fn wait(&mut self) -> Result<()>;

    /// Queues a copy of the first `len` bytes to the device.
    ///
    /// # Safety
    ///
    /// Both sides must have that many, and `to` must be the caller's to write.
    unsafe fn send(&mut self, len: usize, to: Address) -> Result<()>;

    /// Queues a copy of `len` bytes from the device.
    ///
    /// # Safety
    ///
    /// Both sides must have that many.
    unsafe fn fetch(&mut self, from: Address, len: usize) -> Result<()>;
}

/// The two buffers of a queue. The first is the one that has been idle for longer.
pub struct Relay<P>(pub [P; 2]);

fn place_of(chunk: usize, first: Address) -> Address {
    first.add_bytes((chunk * PINNED_BYTES) as isize)
}

impl<P: Pinned> Relay<P> {
    /// # Safety
    ///
    /// As for [`Queue::upload`](omnifft_core::device::Queue::upload).
    pub unsafe fn upload(&mut self, from: &[u8], to: Address) -> Result<()> {
        for (chunk, bytes) in from.chunks(PINNED_BYTES).enumerate() {
            let buffer = &mut self.0[0];
            buffer.wait()?;
            // SAFETY: the buffer is idle and large enough, and `to` has room for all of `from`.
            unsafe {
                bytes.as_ptr().copy_to_nonoverlapping(buffer.memory(), bytes.len());
                buffer.send(bytes.len(), place_of(chunk, to))?;
            }
            self.0.swap(0, 1);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Queue::download`](omnifft_core::device::Queue::download).
    pub unsafe fn download(&mut self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let total = to.len();
        let request = |buffer: &mut P, chunk: usize| match total.saturating_sub(chunk * PINNED_BYTES) {
            0 => Ok(()),
            // SAFETY: the queue orders this after any upload from the buffer, and `from` has `total` bytes.
            left => unsafe { buffer.fetch(place_of(chunk, from), left.min(PINNED_BYTES)) },
        };
        request(&mut self.0[0], 0)?;
        for (chunk, bytes) in to.chunks_mut(PINNED_BYTES).enumerate() {
            let [arriving, next] = &mut self.0;
            request(next, chunk + 1)?;
            arriving.wait()?;
            // SAFETY: that many bytes have arrived in the buffer.
            unsafe { bytes.as_mut_ptr().copy_from_nonoverlapping(arriving.memory().cast(), bytes.len()) };
            self.0.swap(0, 1);
        }
        Ok(())
    }
}
