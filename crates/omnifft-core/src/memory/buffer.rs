//! The memory of an array, which orders the work of different queues on it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::HostMemory;
use crate::Result;
use crate::runtime::{Address, Allocation, Scheme, Stream};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Both: what is written replaces what was read.
    Update,
}

/// The streams whose queued work may still touch a buffer.
struct Users {
    writer: Arc<Stream>,
    readers: Vec<Arc<Stream>>,
}

impl Users {
    fn wait_for_readers(&mut self) -> Result<()> {
        self.readers.iter().try_for_each(|reader| self.writer.queue.wait_for(&*reader.queue))?;
        self.readers.clear();
        Ok(())
    }

    /// Keeps a long-lived buffer from collecting every stream that ever read it. A stream that
    /// nothing else holds gets no more work, so it is enough for the writer to wait for it once.
    fn forget_dropped_readers(&mut self) {
        self.readers
            .retain(|reader| Arc::strong_count(reader) > 1 || self.writer.queue.wait_for(&*reader.queue).is_err());
    }
}

/// Pooled memory that orders the work of different streams on it.
pub(crate) struct Buffer {
    block: Allocation,
    /// What holds the block if it is on the host, although its scheme's device is not.
    host: Option<HostMemory>,
    pub scheme: Scheme,
    users: Mutex<Users>,
}

impl Buffer {
    /// `bytes` with arbitrary contents.
    pub fn new(scheme: &Scheme, bytes: usize) -> Result<Self> {
        let stream = scheme.own_stream();
        let users = Mutex::new(Users { writer: stream.clone(), readers: Vec::new() });
        Ok(Self { block: stream.take(bytes)?, host: None, scheme: scheme.clone(), users })
    }

    /// Memory for an array of `scheme` that is not kept on its device.
    pub fn on_host(scheme: &Scheme, bytes: usize) -> Result<Self> {
        let (mut buffer, host) = (Self::new(scheme, 0)?, HostMemory::new(bytes)?);
        (buffer.block.address, buffer.host) = (host.address(), Some(host));
        Ok(buffer)
    }

    /// Memory of `scheme`'s device that someone else owns. A block of no bytes is neither pooled nor freed.
    pub fn foreign(scheme: &Scheme, address: Address) -> Result<Self> {
        let mut buffer = Self::new(scheme, 0)?;
        buffer.block.address = address;
        Ok(buffer)
    }

    #[inline]
    pub fn is_on_host(&self) -> bool {
        self.scheme.is_host() || self.host.is_some()
    }

    pub fn is_foreign(&self) -> bool {
        self.block.bytes == 0 && self.host.is_none()
    }

    #[inline]
    pub fn address(&self) -> Address {
        self.block.address
    }

    /// Makes `scheme`'s queue wait for the work of other queues that `access` conflicts with.
    pub fn acquire(&self, scheme: &Scheme, access: Access) -> Result<()> {
        let stream = scheme.own_stream();
        let mut users = self.users.lock();
        let is_writer = Arc::ptr_eq(&users.writer, stream);
        if access == Access::Read && (is_writer || users.readers.iter().any(|reader| Arc::ptr_eq(reader, stream))) {
            return Ok(());
        }
        match access {
            Access::Write | Access::Update => users.wait_for_readers()?,
            Access::Read => users.forget_dropped_readers(),
        }
        if !is_writer {
            stream.queue.wait_for(&*users.writer.queue)?;
            match access {
                Access::Read => users.readers.push(stream.clone()),
                Access::Write | Access::Update => users.writer = stream.clone(),
            }
        }
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let (users, block) = (self.users.get_mut(), std::mem::take(&mut self.block));
        match users.wait_for_readers() {
            Ok(()) => users.writer.give_back(block),
            Err(_) => users.writer.device.free(block),
        }
    }
}
