//! Decides how kernels divide their work. Everything here is plain data, with no source text.
//!
//! A transform becomes a [`Design`]: a list of passes over memory, one kernel each. Every kernel is a mixed-radix
//! Stockham transform between a load and a store, with a product and a second transform if it convolves. Kernels only
//! transform forward, and an inverse conjugates on the way in and out.
//!
//! - `transform`: what is asked for. `search`: the passes that could compute it. `pass`: what one pass is.
//! - `geometry`: the ways to fit a pass to a work group. `score`: what each would cost. `radix`: the butterflies.
//! - `padding`: the layout of shared memory. `tables`: the constants.
//! - `elementwise`, `reduction`, `matmul`: the same decisions for kernels that transform nothing.

pub(crate) mod elementwise;
mod geometry;
pub(crate) mod matmul;
pub(crate) mod padding;
pub(crate) mod pass;
pub(crate) mod radix;
pub(crate) mod reduction;
pub(crate) mod score;
mod search;
pub(crate) mod tables;
pub(crate) mod transform;

use std::fmt::{self, Display};
use std::sync::Arc;

use omnifft_core::backend::Precision;
use omnifft_core::internal::Request;

use self::pass::{Geometry, Method, Pass};
use self::search::Rank;
use self::transform::LineTransform;
use crate::Limits;

pub(crate) const NO_DOUBLE: &str = "this device has no f64; use f32 or another scheme";

/// The largest prime that has a butterfly. Larger ones go through Rader's or Bluestein's algorithm.
const MAX_PRIME: usize = 31;

/// The passes that compute one transform on one kind of device.
#[derive(Clone, Debug)]
pub struct Design {
    pub(crate) transform: Arc<LineTransform>,
    pub(crate) passes: Vec<Pass>,
    /// The length of the complex transform, which is half the problem's if reals go in pairs.
    pub(crate) n: usize,
    /// The complex values that passes leave in scratch for one another.
    pub(crate) scratch_elements: usize,
    /// The estimated time, in copies of the complex data.
    cost: f64,
}

impl Design {
    /// The cheapest design, or why there is none.
    pub fn new(request: &Request, limits: &Limits) -> Result<Self, String> {
        let transform = LineTransform::new(request)?;
        let precisions = [transform.precision, transform.input.stored, transform.output.stored];
        if precisions.contains(&Precision::Double) && !limits.double {
            return Err(NO_DOUBLE.into());
        }
        search::design(&Arc::new(transform), limits, Rank { passes: 0, geometry: 0 })
    }

    /// This design, and then the others that are worth timing, some of them twice. Two of every three are the cheapest
    /// passes in another geometry, and the third is other passes.
    pub(crate) fn and_others(self, limits: Limits) -> impl Iterator<Item = Self> {
        let transform = self.transform.clone();
        let rank = |number: usize| match number % 3 {
            2 => Rank { passes: number / 3 + 1, geometry: 0 },
            _ => Rank { passes: 0, geometry: number - number / 3 },
        };
        let others = (1..36).filter_map(move |number| search::design(&transform, &limits, rank(number)).ok());
        std::iter::once(self).chain(others)
    }

    /// The kernels that one run launches to transform, each of which is a pass over memory.
    pub fn passes(&self) -> usize {
        self.passes.len()
    }

    /// The partial results of reductions that the last pass leaves in scratch, for a closing kernel to combine.
    pub(crate) fn states(&self) -> usize {
        let segments = self.passes[self.passes.len() - 1].segments;
        if segments == 1 { 0 } else { segments * self.transform.reductions().count() * self.transform.lines() }
    }

    pub(crate) fn scratch_bytes(&self) -> usize {
        (self.scratch_elements + self.states()) * self.transform.precision.complex().size()
    }

    /// What tells it from the other designs of its transform, such as `s25x14l16t224-s18x7l32t128h`. For each pass that
    /// is the method, the radices, the lines, the threads, and `h` if it is split. Wisdom files hold these.
    pub(crate) fn id(&self) -> String {
        let id = |Pass { task, geometry, .. }: &Pass| {
            let (letter, _) = names(task.method);
            let Geometry { lines, threads, split, .. } = *geometry;
            format!("{letter}{}l{lines}t{threads}{}", radices(geometry, "x"), if split { "h" } else { "" })
        };
        Vec::from_iter(self.passes.iter().map(id)).join("-")
    }
}

/// What stands for `method` in an id, and in a description.
fn names(method: Method) -> (char, &'static str) {
    match method {
        Method::Stockham => ('s', ""),
        Method::Bluestein => ('b', "Bluestein over "),
        Method::Rader => ('r', "Rader over "),
        Method::Hook | Method::RealHook => ('m', "twice "),
    }
}

fn radices(geometry: &Geometry, separator: &str) -> String {
    Vec::from_iter(geometry.radices.iter().map(usize::to_string)).join(separator)
}

impl Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |Pass { task, geometry, .. }: &Pass| {
            let (_, words) = names(task.method);
            let Geometry { lines, threads, split, .. } = *geometry;
            let split = if split { ", split" } else { "" };
            format!("{words}{} on {lines} lines by {threads} threads{split}", radices(geometry, "·"))
        };
        f.write_str(&Vec::from_iter(self.passes.iter().map(describe)).join(", then "))
    }
}
