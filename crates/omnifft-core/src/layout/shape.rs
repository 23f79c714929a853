//! How a caller names a shape, and some of its axes.

use std::borrow::Cow;
use std::ops::{Range, RangeFull};

use super::{MAX_RANK, PerAxis};

/// The length of each axis. A single length, an array, a slice and a `Vec` all convert to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape(pub(crate) PerAxis<usize>);

impl AsRef<[usize]> for Shape {
    fn as_ref(&self) -> &[usize] {
        &self.0
    }
}

impl From<usize> for Shape {
    fn from(len: usize) -> Self {
        [len].into()
    }
}

macro_rules! shapes {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> From<$type> for Shape {
            fn from(shape: $type) -> Self {
                Self(shape[..].into())
            }
        }
    )*};
}
shapes! {
    [const N: usize] [usize; N];
    [const N: usize] &[usize; N];
    [] &[usize];
    [] Vec<usize>;
    [] &Vec<usize>;
}

mod sealed {
    pub trait Sealed {}
}

/// One axis, an array, slice, `Vec` or range of them, or `..` for all. A negative axis counts from the end. It is sealed.
pub trait Axes: sealed::Sealed {
    /// `None` stands for all.
    #[doc(hidden)]
    fn list(&self) -> Option<Cow<'_, [isize]>>;
}

macro_rules! axes {
    ($([$($generics:tt)*] $type:ty, |$axes:pat_param| $list:expr;)*) => {$(
        impl<$($generics)*> sealed::Sealed for $type {}

        impl<$($generics)*> Axes for $type {
            #[inline]
            fn list(&self) -> Option<Cow<'_, [isize]>> {
                let $axes = self;
                $list
            }
        }
    )*};
}
axes! {
    [] RangeFull, |_| None;
    [] isize, |axis| Some(std::slice::from_ref(axis).into());
    [const N: usize] [isize; N], |axes| Some(axes[..].into());
    [const N: usize] &[isize; N], |axes| Some(axes[..].into());
    [] &[isize], |axes| Some(axes[..].into());
    [] Vec<isize>, |axes| Some(axes[..].into());
    [] &Vec<isize>, |axes| Some(axes[..].into());
    // One more than an array can have is enough to be refused.
    [] Range<isize>, |axes| Some(axes.clone().take(MAX_RANK + 1).collect());
}

/// Axes that a reduction's result keeps with a length of 1, so that it broadcasts against the input.
#[derive(Clone, Copy, Debug)]
pub struct KeepDims<A>(pub A);

/// The axes of a reduction: any [`Axes`], or those in a [`KeepDims`]. It is sealed.
pub trait ReducedAxes: sealed::Sealed {
    #[doc(hidden)]
    const ARE_KEPT: bool;

    #[doc(hidden)]
    fn axes(&self) -> &impl Axes;
}

impl<A: Axes> ReducedAxes for A {
    const ARE_KEPT: bool = false;

    #[inline]
    fn axes(&self) -> &impl Axes {
        self
    }
}

impl<A: Axes> sealed::Sealed for KeepDims<A> {}

impl<A: Axes> ReducedAxes for KeepDims<A> {
    const ARE_KEPT: bool = true;

    fn axes(&self) -> &impl Axes {
        &self.0
    }
}

/// How far apart a GPU wants rows of `len` elements of `size` bytes. A half spectrum has one more than a round number, so each
/// row would start at another place in a cache line. They are aligned as far as an eighth more memory allows.
pub(crate) fn spectrum_pitch(len: usize, size: usize) -> usize {
    let mut pitches = [128, 64, 32].into_iter().map(|bytes| len.next_multiple_of(bytes / size));
    pitches.find(|pitch| len % 2 == 1 && pitch - len <= len / 8).unwrap_or(len)
}
