//! Copies between any two places.
#![allow(unsafe_code)]

use omnifft_ir::DType;
use omnifft_ir::graph::Graph;

use super::transfer::{download, upload};
use super::{Access, Buffer, RawView, try_vec, with_scratch};
use crate::Result;
use crate::layout::{Layout, LoopNest, for_each_offset};
use crate::runtime::{Address, Argument, Explanation, Scheme, record};
use crate::spec::KernelSpec;

/// Copies `from` to `to`. A transfer counts against `caller`, or else the device's own scheme.
///
/// # Safety
///
/// The two must have the same shape and type, and `to` must be the caller's to write.
pub(crate) unsafe fn copy(from: &RawView<'_>, to: &RawView<'_>, caller: Option<&Scheme>) -> Result<()> {
    if !from.layout.is_packed() || !to.layout.is_packed() {
        // In the order of the device's side, both may well be packed.
        let order = if to.is_on_host() && !from.is_on_host() { from } else { to }.layout.memory_order();
        let [from, to] = [from, to].map(|view| view.layout.permuted(&order).map(|layout| view.rearranged(0, layout)));
        // SAFETY: the same elements in another order.
        return unsafe { copy_in_order(&from?, &to?, caller) };
    }
    // SAFETY: the views are the caller's, and its contract is this function's.
    unsafe { copy_in_order(from, to, caller) }
}

/// Copies in C order, through packed stops where a transfer needs them.
///
/// # Safety
///
/// As for [`copy`].
unsafe fn copy_in_order(from: &RawView<'_>, to: &RawView<'_>, caller: Option<&Scheme>) -> Result<()> {
    let bytes = from.layout.len() * from.dtype.size();
    let packed = || Layout::packed(from.shape());
    // SAFETY: every stop on the way is new memory of the same shape and type.
    let through = |stop: RawView<'_>| unsafe {
        copy_in_order(from, &stop, caller).and_then(|()| copy_in_order(&stop, to, caller))
    };
    let through_host = || {
        let mut room = try_vec::<u64>(bytes.div_ceil(8))?;
        through(RawView::host(Address::new(room.as_mut_ptr().cast()), packed()?, from.dtype))
    };
    let through_device = |scheme| through(RawView::in_buffer(&Buffer::new(scheme, bytes)?, packed()?, from.dtype));
    // SAFETY: `to` is the caller's to write and has the shape of `from`. Only packed views are transferred.
    unsafe {
        match (from.device(), to.device()) {
            _ if bytes == 0 => Ok(()),
            (None, None) => {
                copy_on_host(from, to);
                Ok(())
            }
            (Some(_), Some(scheme)) if from.lives_on(scheme) => copy_on_device(scheme, from, to),
            (Some(_), Some(_)) => through_host(),
            (Some(scheme), None) if !from.layout.is_packed() => through_device(scheme),
            (None, Some(scheme)) if !to.layout.is_packed() => through_device(scheme),
            _ if !from.layout.is_packed() || !to.layout.is_packed() => through_host(),
            (Some(scheme), None) => {
                caller.unwrap_or(scheme).count_download(bytes);
                download(from, to, bytes, scheme)
            }
            (None, Some(scheme)) => {
                caller.unwrap_or(scheme).count_upload(bytes);
                upload(from, to, bytes, scheme)
            }
        }
    }
}

/// # Safety
///
/// As for [`copy`], and both views must be on `scheme`'s device.
unsafe fn copy_on_device(scheme: &Scheme, from: &RawView<'_>, to: &RawView<'_>) -> Result<()> {
    let nest = LoopNest::new(from.shape(), &[&from.layout.strides, &to.layout.strides]);
    let aligned = from.is_aligned() && to.is_aligned();
    let spec = KernelSpec::Map { graph: Graph::copy(from.dtype).into(), nest, by_value: vec![false], aligned };
    let kernel = scheme.compile(&spec)?;
    record(|| Explanation::of_kernel(&spec).on(scheme));
    from.acquire(scheme, Access::Read)?;
    to.acquire(scheme, Access::Write)?;
    let arguments = [from.address, to.address].map(Argument::Memory);
    // SAFETY: the kernel was compiled for these two layouts, and gets the scratch that it asks for.
    with_scratch(scheme, kernel.scratch_bytes(), |scratch| unsafe { kernel.run(scheme, &arguments, scratch) })
}

/// It needs no CPU device, which a build may lack.
///
/// # Safety
///
/// As for [`copy`], and both views must be in host memory.
unsafe fn copy_on_host(from: &RawView<'_>, to: &RawView<'_>) {
    /// # Safety
    ///
    /// As for [`copy_on_host`], and `SIZE` must be that of an element.
    unsafe fn run<const SIZE: usize>(from: &RawView<'_>, to: &RawView<'_>) {
        // The last axes are one run as far as both views are packed there. Nothing here allocates, so a real-time thread may copy.
        let (mut outer, mut len) = (from.shape().len(), 1);
        let continues = |axis: usize, len: usize| {
            from.shape()[axis] == 1 || [from, to].iter().all(|view| view.layout.strides[axis] == len as isize)
        };
        while outer > 0 && continues(outer - 1, len) {
            outer -= 1;
            len *= from.shape()[outer];
        }
        let [source, target] = [from, to].map(|view| view.address.as_ptr::<[u8; SIZE]>());
        let (shape, strides) = (&from.shape()[..outer], [from, to].map(|view| &view.layout.strides[..outer]));
        // SAFETY: the offsets are those of the two views' elements.
        unsafe {
            match len {
                1 => for_each_offset(shape, strides, |[a, b]| source.offset(a).copy_to(target.offset(b), 1)),
                _ => for_each_offset(shape, strides, |[a, b]| source.offset(a).copy_to(target.offset(b), len)),
            }
        }
    }
    // SAFETY: the size is that of the elements.
    unsafe {
        match from.dtype.size() {
            1 => run::<1>(from, to),
            2 => run::<2>(from, to),
            4 => run::<4>(from, to),
            8 => run::<8>(from, to),
            _ => run::<{ DType::C64.size() }>(from, to),
        }
    }
}
