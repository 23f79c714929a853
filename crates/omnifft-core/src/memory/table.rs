//! The constants of a plan.
#![allow(unsafe_code)]

use std::sync::Arc;

use omnifft_ir::Element;

use crate::Result;
use crate::runtime::{Address, Allocation, OpenDevice, Scheme};

/// Constants on a device, such as twiddle factors, which any of its queues may read.
pub struct Table {
    block: Allocation,
    device: Arc<OpenDevice>,
}

impl Table {
    /// Copies `values` to `scheme`'s device, and waits for them to arrive.
    pub fn new<T: Element>(scheme: &Scheme, values: &[T]) -> Result<Self> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let device = scheme.own_stream().device.clone();
        let table = Self { block: device.allocate(bytes.len().max(1))?, device };
        // SAFETY: the block is new, and as long as `bytes`.
        unsafe { scheme.queue().upload(bytes, table.address())? };
        scheme.synchronize()?;
        Ok(table)
    }

    /// Where the first value is.
    pub fn address(&self) -> Address {
        self.block.address
    }

    /// The size in bytes.
    pub fn bytes(&self) -> usize {
        self.block.bytes
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.device.free(std::mem::take(&mut self.block));
    }
}
