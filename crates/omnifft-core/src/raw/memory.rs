//! The three lifetimes of device memory: an array's buffer, a plan's table and a call's scratch.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::sync::Arc;

use omnifft_ir::Element;
use parking_lot::Mutex;

use super::contracts::Address;
use super::stream::{Block, OpenDevice, Stream};
use crate::{Error, Result, Scheme, registry};

/// Host scratch up to this size belongs to the thread, so that short transforms take no lock.
const THREAD_SCRATCH_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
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

/// What `allocate` gives for `bytes` of host memory. If that is nothing, the CPU's pools and cached plans give way.
fn host_allocation<T>(bytes: usize, allocate: impl Fn() -> Option<T>) -> Result<T> {
    let attempt = || allocate().ok_or_else(|| Error::OutOfMemory { device: "cpu".into(), bytes });
    attempt().or_else(|error| registry::open("cpu", 0).map_err(|_| error)?.device.retry(bytes, attempt))
}

/// Zeroed host memory that belongs to no device, since a build may lack the CPU's.
pub(crate) struct HostMemory {
    address: Address,
    layout: Layout,
}

impl HostMemory {
    pub fn new(bytes: usize) -> Result<Self> {
        host_allocation(bytes, || {
            // With no alignment asked of it, the allocator leaves large blocks untouched.
            let slack = size_of::<CacheLine>();
            let layout = Layout::array::<u8>(bytes.saturating_add(slack)).ok()?;
            // SAFETY: the layout's size is not zero.
            let base = Some(unsafe { alloc::alloc_zeroed(layout) }).filter(|base| !base.is_null())?;
            Some(Self { address: Address::new(base).add_bytes(base.align_offset(slack) as isize), layout })
        })
    }

    pub fn address(&self) -> Address {
        self.address
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: `new` made this base with this layout.
        unsafe { alloc::dealloc(self.address.base, self.layout) }
    }
}

/// Pooled memory that orders the work of different streams on it.
pub(crate) struct Buffer {
    block: Block,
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

    #[inline]
    pub fn is_on_host(&self) -> bool {
        self.scheme.is_host() || self.host.is_some()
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
            Access::Write => users.wait_for_readers()?,
            Access::Read => users.forget_dropped_readers(),
        }
        if !is_writer {
            stream.queue.wait_for(&*users.writer.queue)?;
            match access {
                Access::Read => users.readers.push(stream.clone()),
                Access::Write => users.writer = stream.clone(),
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

/// Constants on a device, such as twiddle factors, which any of its queues may read.
pub struct Table {
    block: Block,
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

/// An empty vector with room for `len` values, or an error where `Vec` would abort.
///
/// To make room it may drop cached plans, so the caller must hold no lock that dropping a plan takes.
pub fn try_vec<T>(len: usize) -> Result<Vec<T>> {
    host_allocation(len.saturating_mul(size_of::<T>()), || {
        let mut vec = Vec::new();
        vec.try_reserve_exact(len).ok()?;
        // Some callers only ask whether there is room, and the optimiser may take an unused allocation to succeed.
        Some(std::hint::black_box(vec))
    })
}

/// The first `len` values of `entry`, or an error if they do not fit in memory.
pub fn try_collect<T>(len: usize, entry: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut values = try_vec(len)?;
    values.extend((0..len).map(entry));
    Ok(values)
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[allow(dead_code)] [u8; 64]);

thread_local! {
    static THREAD_SCRATCH: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) };
}

#[cold]
fn new_thread_scratch(bytes: usize) -> Result<Vec<CacheLine>> {
    let len = bytes.div_ceil(size_of::<CacheLine>());
    let mut lines = try_vec(len)?;
    lines.resize(len, CacheLine([0; 64]));
    Ok(lines)
}

/// Lends `work` scratch memory on `scheme`'s device, for what it queues on that scheme.
#[inline]
pub(crate) fn with_scratch(scheme: &Scheme, bytes: usize, work: impl FnOnce(Address) -> Result<()>) -> Result<()> {
    if bytes == 0 {
        return work(Address::NOWHERE);
    }
    if scheme.is_host() && bytes <= THREAD_SCRATCH_BYTES {
        let mut lines = THREAD_SCRATCH.try_with(Cell::take).unwrap_or_default();
        if lines.len() * size_of::<CacheLine>() < bytes {
            drop(lines);
            lines = new_thread_scratch(bytes)?;
        }
        let result = work(Address::new(lines.as_mut_ptr().cast()));
        _ = THREAD_SCRATCH.try_with(|scratch| scratch.set(lines));
        return result;
    }
    let block = scheme.own_stream().take(bytes)?;
    let result = work(block.address);
    scheme.own_stream().give_back(block);
    result
}
