//! Copies between any two places, and the staging of operands that live away from their call.

use std::slice;

use omnifft_ir::DType;
use omnifft_ir::graph::Graph;

use super::kernel::{self, Input};
use super::memory::{Access, Buffer, try_vec};
use super::view::RawView;
use crate::layout::Layout;
use crate::prepared::Elementwise;
use crate::space::{LoopNest, for_each_offset};
use crate::{Error, Result, Scheme};

/// Copies `from` to `to`. A transfer counts against `caller`, or else the device's own scheme.
///
/// # Safety
///
/// The two must have the same shape and type, and `to` must be the caller's to write.
pub(super) unsafe fn copy(from: &RawView<'_>, to: &RawView<'_>, caller: Option<&Scheme>) -> Result<()> {
    if !from.layout.is_packed() || !to.layout.is_packed() {
        // In the order of the device's side, both may well be packed.
        let order = if to.is_on_host() && !from.is_on_host() { from } else { to }.layout.memory_order();
        let [from, to] = [from, to].map(|view| view.layout.permuted(&order).map(|layout| view.rearranged(0, layout)));
        // SAFETY: the same elements in another order.
        return unsafe { copy_in_order(&from?, &to?, caller) };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_in_order(from, to, caller) }
}

unsafe fn copy_in_order(from: &RawView<'_>, to: &RawView<'_>, caller: Option<&Scheme>) -> Result<()> {
    let bytes = from.layout.len() * from.dtype.size();
    let packed = || Layout::packed(from.shape());
    // SAFETY: every stop on the way is new memory of the same shape and type.
    let through = |stop: RawView<'_>| unsafe {
        copy_in_order(from, &stop, caller).and_then(|()| copy_in_order(&stop, to, caller))
    };
    let through_host = || {
        let mut room = try_vec::<u64>(bytes.div_ceil(8))?;
        through(RawView::host(room.as_mut_ptr().cast(), packed()?, from.dtype))
    };
    let through_device = |scheme| through(RawView::in_buffer(&Buffer::new(scheme, bytes)?, packed()?, from.dtype));
    // SAFETY: the caller's promises cover `to`, and the slices are made of packed views only.
    unsafe {
        match (from.device(), to.device()) {
            _ if bytes == 0 => Ok(()),
            (None, None) => {
                copy_on_host(from, to);
                Ok(())
            }
            (Some(_), Some(scheme)) if from.lives_on(scheme) => {
                kernel::run_map(scheme, &Elementwise::new(Graph::copy(from.dtype)), &[Input::View(from.reborrow())], to)
            }
            (Some(_), Some(_)) => through_host(),
            (Some(scheme), None) if !from.layout.is_packed() => through_device(scheme),
            (None, Some(scheme)) if !to.layout.is_packed() => through_device(scheme),
            _ if !from.layout.is_packed() || !to.layout.is_packed() => through_host(),
            (Some(scheme), None) => {
                from.acquire(scheme, Access::Read)?;
                caller.unwrap_or(scheme).count_download(bytes);
                scheme.queue().download(from.address, slice::from_raw_parts_mut(to.address.as_ptr(), bytes))
            }
            (None, Some(scheme)) => {
                to.acquire(scheme, Access::Write)?;
                caller.unwrap_or(scheme).count_upload(bytes);
                scheme.queue().upload(slice::from_raw_parts(from.address.as_ptr(), bytes), to.address)
            }
        }
    }
}

/// As [`copy`], for two views of host memory. It needs no CPU device, which a build may lack.
unsafe fn copy_on_host(from: &RawView<'_>, to: &RawView<'_>) {
    unsafe fn run<const SIZE: usize>(from: &RawView<'_>, to: &RawView<'_>) {
        let LoopNest { mut shape, strides } = LoopNest::new(from.shape(), &[&from.layout.strides, &to.layout.strides]);
        let [source, target] = [from, to].map(|view| view.address.as_ptr::<[u8; SIZE]>());
        let run = if strides.iter().all(|strides| strides.last() == Some(&1)) { shape.pop() } else { None };
        let strides = [&strides[0][..], &strides[1]];
        // SAFETY: the offsets are those of the two views' elements.
        unsafe {
            match run {
                Some(len) => for_each_offset(&shape, strides, |[a, b]| source.offset(a).copy_to(target.offset(b), len)),
                None => for_each_offset(&shape, strides, |[a, b]| source.offset(a).copy_to(target.offset(b), 1)),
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

/// What a strict scheme says to an operand that lives elsewhere.
pub(super) fn refusal(scheme: &Scheme, view: &RawView<'_>) -> Error {
    let place = view.device().map_or("the host".into(), |own| own.own_stream().device.name());
    Error::TransferRefused { scheme: scheme.to_string(), place }
}

/// How an operand's copy lies. An input that is transposed, reversed or broadcast travels as the memory that it covers.
pub(super) fn staged_layout(layout: &Layout, access: Access) -> Layout {
    if access == Access::Read && layout.fills_its_span() { layout.clone() } else { layout.dense() }
}

/// The bytes that an operand's copy takes.
pub(crate) fn staged_bytes(view: &RawView<'_>, access: Access) -> usize {
    staged_layout(&view.layout, access).span().1 * view.dtype.size()
}

/// An operand for the length of one call: itself if it lives on the call's device, else a copy.
pub(super) struct Staged<'a> {
    original: RawView<'a>,
    scheme: &'a Scheme,
    /// The copy, with the offset of its first element and its layout.
    copy: Option<(Buffer, isize, Layout)>,
}

impl<'a> Staged<'a> {
    fn new(scheme: &'a Scheme, view: &'a RawView<'a>, access: Access) -> Result<Self> {
        let mut staged = Self { original: view.reborrow(), scheme, copy: None };
        if view.lives_on(scheme) {
            view.acquire(scheme, access)?;
        } else if scheme.is_strict() {
            return Err(refusal(scheme, view));
        } else {
            let layout = staged_layout(&view.layout, access);
            let (low, places) = layout.span();
            staged.copy = Some((Buffer::new(scheme, places * view.dtype.size())?, -low, layout));
        }
        Ok(staged)
    }

    /// Stages an operand that the call reads.
    pub fn input(scheme: &'a Scheme, view: &'a RawView<'a>) -> Result<Self> {
        let staged = Self::new(scheme, view, Access::Read)?;
        if staged.copy.is_some() {
            let ((low, places), whole_span) = (view.layout.span(), view.layout.fills_its_span());
            let [from, to] = [view.reborrow(), staged.view()]
                .map(|view| if whole_span { view.rearranged(low, Layout::line(places)) } else { view });
            // SAFETY: the target is the new buffer, and has the source's shape.
            unsafe { copy(&from, &to, Some(scheme))? };
        }
        Ok(staged)
    }

    /// Stages an operand that the call writes, and also reads if `read` is set.
    pub fn output(scheme: &'a Scheme, view: &'a RawView<'a>, read: bool) -> Result<Self> {
        let staged = Self::new(scheme, view, Access::Write)?;
        if read && staged.copy.is_some() {
            // SAFETY: the target is the new buffer, and has the source's shape.
            unsafe { copy(view, &staged.view(), Some(scheme))? };
        }
        Ok(staged)
    }

    /// The operand on the call's device.
    pub fn view(&self) -> RawView<'_> {
        match &self.copy {
            None => self.original.reborrow(),
            Some((buffer, first, layout)) => {
                RawView::in_buffer(buffer, Layout::line(0), self.original.dtype).rearranged(*first, layout.clone())
            }
        }
    }

    /// Brings an output home.
    ///
    /// # Safety
    ///
    /// The original must be the caller's to write.
    pub unsafe fn write_back(self) -> Result<()> {
        // SAFETY: the caller's promise, and the copy has the original's shape.
        if self.copy.is_some() { unsafe { copy(&self.view(), &self.original, Some(self.scheme)) } } else { Ok(()) }
    }
}
