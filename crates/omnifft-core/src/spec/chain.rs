//! Hooked transforms that hand their results to one another without memory between them.

use std::fmt::{self, Display};

use super::{HookedTransform, Place, renumber};

/// Transforms that a device takes one *block* at a time, through all of them. A block is a line if they all run along one
/// axis, and a plane if they run along two.
///
/// Each link but the last stores to places that [hold the block](Place::holds_block), and only the next link's load reads
/// those. No link reads anything else that an earlier one writes. Only the last reduces, and all have one precision.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// Two or more.
    pub links: Vec<Link>,
    /// The most bytes of a block that a link hands on.
    pub block_bytes: usize,
}

/// One transform of a [`Chain`].
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The transform.
    pub hooked: HookedTransform,
    /// The batch axes that tell blocks apart. Every link has the same lengths here, in the same order.
    pub outer: Vec<usize>,
}

impl Chain {
    /// Its transforms, in order.
    pub fn hooked(&self) -> impl Iterator<Item = &HookedTransform> {
        self.links.iter().map(|link| &link.hooked)
    }

    /// Everything that it reads or writes.
    pub(crate) fn places_mut(&mut self) -> Vec<&mut Place> {
        self.links.iter_mut().flat_map(|link| link.hooked.places_mut()).collect()
    }

    /// This as a backend is asked for it, and the slot of each of its kernel's arguments.
    pub(crate) fn renumbered(&self) -> (Self, Vec<usize>) {
        let mut own = self.clone();
        let slots = renumber(own.links.iter_mut().flat_map(|link| link.hooked.arguments_mut()));
        (own, slots)
    }

    /// The length of the first axis, if that is the same outer axis in every link.
    pub(crate) fn rows(&self) -> Option<usize> {
        self.links.iter().all(|link| link.outer.first() == Some(&0)).then(|| self.links[0].hooked.batch[0])
    }
}

impl Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Link { hooked: first, outer } = &self.links[0];
        let transforms = Vec::from_iter(self.hooked().map(HookedTransform::names)).join(", hand on, ");
        let lens = Vec::from_iter(self.hooked().map(|hooked| hooked.len.to_string())).join(" then ");
        let sinks = self.links[self.links.len() - 1].hooked.actions();
        let (dtype, blocks) = (first.precision.real(), outer.iter().map(|&axis| first.batch[axis]).product::<usize>());
        write!(f, "fused load, {transforms}, {sinks}; {dtype} lines of {lens}, in {blocks} blocks")
    }
}
