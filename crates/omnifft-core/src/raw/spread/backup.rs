//! A copy of the data that a call in place overwrites piece by piece, so that a failure midway loses nothing.

use std::cell::OnceCell;

use crate::Result;
use crate::capacity::check_host_capacity;
use crate::raw::memory::HostMemory;
use crate::raw::transfer::copy;
use crate::raw::view::RawView;

pub(super) struct Backup<'a> {
    data: &'a RawView<'a>,
    saved: OnceCell<HostMemory>,
}

impl<'a> Backup<'a> {
    /// One that holds nothing yet.
    pub fn new(data: &'a RawView<'a>) -> Self {
        Self { data, saved: OnceCell::new() }
    }

    fn view(&self, memory: &HostMemory) -> RawView<'static> {
        RawView::host(memory.address().as_ptr(), self.data.layout.dense(), self.data.dtype)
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
        // SAFETY: the caller's promise, and the copy has the data's shape.
        self.saved.get().map_or(Ok(()), |memory| unsafe { copy(&self.view(memory), self.data, None) })
    }
}
