//! The memory of a case's operands.

use omnifft_core::{Array, AsView, AsViewMut, Scheme, View, ViewMut};
use omnifft_ir::Sample;

/// Where an operand's elements lie in a flat buffer.
#[derive(Clone, Debug)]
pub(crate) struct Arrangement {
    pub first: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub buffer_len: usize,
}

impl Arrangement {
    pub fn packed(shape: &[usize]) -> Self {
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product::<usize>() as isize).collect();
        Self { first: 0, shape: shape.to_vec(), strides, buffer_len: shape.iter().product() }
    }

    /// The position of each element, in C order.
    pub fn positions(&self) -> Vec<usize> {
        self.shape.iter().zip(&self.strides).fold(vec![self.first], |starts, (&len, &stride)| {
            starts
                .into_iter()
                .flat_map(|start| (0..len as isize).map(move |i| start.wrapping_add_signed(i * stride)))
                .collect()
        })
    }
}

/// A flat buffer in the caller's memory, or on the scheme's device.
pub(crate) enum Buffer<T> {
    Host(Vec<T>),
    Device(Array<T>),
}

impl<T: Sample> Buffer<T> {
    pub fn new(values: &[T], device: Option<&Scheme>) -> omnifft_core::Result<Self> {
        device.map_or_else(
            || Ok(Self::Host(values.to_vec())),
            |scheme| scheme.run(|| Array::from_data(values).map(Self::Device)),
        )
    }

    pub fn view(&self) -> View<'_, T> {
        match self {
            Self::Host(values) => values.as_view(),
            Self::Device(array) => array.view(),
        }
    }

    pub fn arranged(&mut self, at: &Arrangement) -> omnifft_core::Result<ViewMut<'_, T>> {
        let flat = match self {
            Self::Host(values) => values.as_view_mut(),
            Self::Device(array) => array.view_mut(),
        };
        flat.strided(at.first, &at.shape, &at.strides)
    }
}
