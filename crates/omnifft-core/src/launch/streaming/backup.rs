//! A copy of the data that a call in place overwrites chunk by chunk, so that a failure midway loses nothing.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use crate::Result;
use crate::memory::{HostMemory, RawView, copy};
use crate::support::capacity::check_host_capacity;

pub(super) struct Backup<'a> {
    data: &'a RawView<'a>,
    saved: OnceLock<HostMemory>,
}

impl<'a> Backup<'a> {
    /// One that holds nothing yet.
    pub fn new(data: &'a RawView<'a>) -> Self {
        Self { data, saved: OnceLock::new() }
    }

    fn view(&self, memory: &HostMemory) -> RawView<'static> {
        RawView::host(memory.address(), self.data.layout.dense(), self.data.dtype)
    }

    /// Copies the data to the host, unless that has been done.
    pub fn save(&self) -> Result<()> {
        if self.saved.get().is_none() {
            let bytes = self.data.layout.len() * self.data.dtype.size();
            check_host_capacity(bytes.saturating_mul(1 + usize::from(self.data.is_on_host())))?;
            let memory = HostMemory::new(bytes)?;
            // SAFETY: the memory is new, and has room for the data's shape.
            unsafe { copy(self.data, &self.view(&memory), None)? };
            _ = self.saved.set(memory);
        }
        Ok(())
    }

    /// Puts back what was saved, if anything was.
    ///
    /// # Safety
    ///
    /// The data must be the caller's to write.
    pub unsafe fn restore(&self) -> Result<()> {
        // SAFETY: the data may be written, and the copy has its shape.
        self.saved.get().map_or(Ok(()), |memory| unsafe { copy(&self.view(memory), self.data, None) })
    }
}
