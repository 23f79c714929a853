//! The operands of a call, and the copies of those that live away from its device.
#![allow(unsafe_code)]

use omnifft_ir::Value;

use super::{Access, Buffer, RawView, copy};
use crate::layout::Layout;
use crate::runtime::{Argument, Scheme};
use crate::{Error, Result};

/// One operand of a call.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    Array(&'a RawView<'a>, Access),
    Value(Value),
    /// The number of the first row that is at hand, as a `u64`. It is 0 unless the call goes in chunks.
    FirstRow,
}

impl<'a> Operand<'a> {
    /// The operands of a call that reads one array and writes another.
    #[inline]
    pub fn from_to(input: &'a RawView<'a>, output: &'a RawView<'a>) -> [Self; 2] {
        [Self::Array(input, Access::Read), Self::Array(output, Access::Write)]
    }

    #[inline]
    pub fn view(&self) -> Option<&'a RawView<'a>> {
        if let Self::Array(view, _) = self { Some(view) } else { None }
    }

    /// What a program gets for it, if it is on the program's device.
    #[inline]
    pub fn argument(&self) -> Argument {
        match *self {
            Self::Array(view, _) => Argument::Memory(view.address),
            Self::Value(value) => Argument::Value(value),
            Self::FirstRow => Argument::Value(Value::new(0u64)),
        }
    }

    /// `operands`, with each array that has a view in `views` replaced by that.
    pub fn replaced(operands: &[Self], views: &'a [Option<RawView<'a>>]) -> Vec<Self> {
        let replace = |(&operand, view): (&Self, &'a Option<RawView<'a>>)| match (operand, view) {
            (Self::Array(_, access), Some(view)) => Self::Array(view, access),
            _ => operand,
        };
        operands.iter().zip(views).map(replace).collect()
    }
}

impl RawView<'_> {
    /// An error if `scheme` is strict, and this view lives elsewhere.
    pub fn check_may_travel(&self, scheme: &Scheme) -> Result<()> {
        if !scheme.is_strict() || self.lives_on(scheme) {
            return Ok(());
        }
        let place = self.device().map_or("the host".into(), |own| own.own_stream().device.name());
        Err(Error::transfer_refused(scheme, place))
    }

    /// Whether its copy is all the memory that it covers. So travels an input that is transposed, reversed or broadcast.
    fn travels_as_span(&self, access: Access) -> bool {
        access == Access::Read && self.layout.fills_its_span()
    }

    /// A stand-in that lies as its copy would, in a buffer that starts at the copy's lowest element.
    pub(crate) fn staged_stand_in(&self, access: Access) -> RawView<'static> {
        let layout = if self.travels_as_span(access) { self.layout.as_ref().clone() } else { self.layout.dense() };
        RawView::stand_in(Layout::line(0), self.dtype).rearranged(-layout.span().0, layout)
    }

    /// The bytes that its copy takes.
    pub(crate) fn staged_bytes(&self, access: Access) -> usize {
        self.dtype.size() * if self.travels_as_span(access) { self.layout.span().1 } else { self.layout.len() }
    }
}

/// An array for the length of one call: itself if it lives on the call's device, and else a copy.
pub(crate) struct Staged<'a> {
    original: &'a RawView<'a>,
    access: Access,
    scheme: &'a Scheme,
    copy: Option<Buffer>,
}

impl<'a> Staged<'a> {
    /// Makes room for the copy, and fills it if the call reads it.
    pub fn new(scheme: &'a Scheme, original: &'a RawView<'a>, access: Access) -> Result<Self> {
        if original.lives_on(scheme) {
            original.acquire(scheme, access)?;
            return Ok(Self { original, access, scheme, copy: None });
        }
        original.check_may_travel(scheme)?;
        let staged = Self { original, access, scheme, copy: Some(Buffer::new(scheme, original.staged_bytes(access))?) };
        if access != Access::Write {
            let ((low, places), as_span) = (original.layout.span(), original.travels_as_span(access));
            let [from, to] = [original.reborrow(), staged.view()]
                .map(|view| if as_span { view.rearranged(low, Layout::line(places)) } else { view });
            // SAFETY: the target is the new buffer, and has the source's shape.
            unsafe { copy(&from, &to, Some(scheme))? };
        }
        Ok(staged)
    }

    /// The array on the call's device.
    pub fn view(&self) -> RawView<'_> {
        let Some(buffer) = &self.copy else { return self.original.reborrow() };
        let stand_in = self.original.staged_stand_in(self.access);
        RawView { address: buffer.address().add_bytes(stand_in.address.offset), owner: Some(buffer), ..stand_in }
    }

    /// Brings home what the call wrote.
    ///
    /// # Safety
    ///
    /// Unless the access is `Read`, the original must be the caller's to write.
    pub unsafe fn write_back(self) -> Result<()> {
        if self.copy.is_none() || self.access == Access::Read {
            return Ok(());
        }
        // SAFETY: the original may be written, and the copy has its shape and type.
        unsafe { copy(&self.view(), self.original, Some(self.scheme)) }
    }
}
