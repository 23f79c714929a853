//! Decides how kernels divide their work. Everything here is plain data, with no source text.
//!
//! A transform becomes a [`Design`]: a list of passes over memory, one kernel each. Every pass is a mixed-radix
//! Stockham transform between a load and a store, with a product and a second transform if it convolves. Kernels only
//! transform forward, and an inverse conjugates on the way in and out. A *chain* is one kernel with several such *legs*, as for
//! the rows and the columns of a plane.
//!
//! - `transform`: what is asked for. `search`: the passes that could compute it. `pass`, `tile`: what one pass is.
//! - `geometry`: the ways to fit a pass to a work group. `chain`: the same for several. `score`: what each would cost.
//! - `radix`: the butterflies. `padding`: the layout of shared memory. `tables`: the constants.
//! - `elementwise`, `reduction`, `matmul`: the same decisions for kernels that transform nothing.

mod chain;
pub(crate) mod elementwise;
mod geometry;
pub(crate) mod lines;
pub(crate) mod matmul;
pub(crate) mod padding;
pub(crate) mod pass;
pub(crate) mod radix;
pub(crate) mod reduction;
pub(crate) mod score;
mod search;
pub(crate) mod tables;
pub(crate) mod tile;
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

/// The kernels that compute one request on one kind of device.
#[derive(Clone, Debug)]
pub struct Design {
    /// One with a kernel for each of its passes, or else a chain of legs that have one pass each.
    pub(crate) legs: Vec<Leg>,
    /// The estimated time, in copies of the first leg's complex data.
    cost: f64,
}

/// The passes that compute one transform of lines.
#[derive(Clone, Debug)]
pub(crate) struct Leg {
    pub transform: Arc<LineTransform>,
    pub passes: Vec<Pass>,
    /// The length of the complex transform, which is half the problem's if reals go in pairs.
    pub n: usize,
    /// The complex values that passes leave in scratch for one another.
    pub scratch_elements: usize,
    /// The estimated time, in copies of the complex data, if it runs by itself.
    cost: f64,
}

impl Leg {
    /// The partial results of reductions that the last pass leaves in scratch, for a closing kernel to combine.
    pub fn states(&self) -> usize {
        let segments = self.passes[self.passes.len() - 1].segments;
        if segments == 1 { 0 } else { segments * self.transform.reductions().count() * self.transform.lines() }
    }
}

impl Design {
    /// The cheapest design, or why there is none.
    pub fn new(request: &Request, limits: &Limits) -> Result<Self, String> {
        let transforms = Vec::from_iter(transform::legs(request)?.into_iter().map(Arc::new));
        let mut precisions = transforms.iter().flat_map(|own| [own.precision, own.input.stored, own.output.stored]);
        if precisions.any(|precision| precision == Precision::Double) && !limits.double {
            return Err(NO_DOUBLE.into());
        }
        let design = Self::ranked(&transforms, limits, Rank::BEST)?;
        // Core weighs a chain of its own making against the steps that it had before.
        if matches!(request, Request::Plain(_)) && transforms.len() > 1 {
            chain::check_gain(&design, limits)?;
        }
        Ok(design)
    }

    fn ranked(transforms: &[Arc<LineTransform>], limits: &Limits, rank: Rank) -> Result<Self, String> {
        match transforms {
            [transform] => {
                search::leg(transform, None, limits, rank).map(|leg| Self { cost: leg.cost, legs: vec![leg] })
            }
            _ => chain::design(transforms, limits, rank),
        }
    }

    /// This design, and then the others that are worth timing, some of them twice. Two of every three are the cheapest
    /// passes in another geometry, and the third is other passes.
    pub(crate) fn and_others(self, limits: Limits) -> impl Iterator<Item = Self> {
        let transforms = Vec::from_iter(self.legs.iter().map(|leg| leg.transform.clone()));
        let rank = |number: usize| match number % 3 {
            2 => Rank { passes: number / 3 + 1, geometry: 0 },
            _ => Rank { passes: 0, geometry: number - number / 3 },
        };
        let others = (1..36).filter_map(move |number| Self::ranked(&transforms, &limits, rank(number)).ok());
        std::iter::once(self).chain(others)
    }

    /// The kernels that one run launches to transform, each of which is a pass over memory.
    pub fn passes(&self) -> usize {
        self.legs[0].passes.len()
    }

    /// What the kernel of this number does, in order.
    pub(crate) fn kernel(&self, number: usize) -> impl Iterator<Item = (&Leg, &Pass)> + Clone {
        self.legs.iter().map(move |leg| (leg, &leg.passes[number]))
    }

    pub(crate) fn precision(&self) -> Precision {
        self.legs[0].transform.precision
    }

    /// The time that its score stands for.
    pub(crate) fn seconds(&self, limits: &Limits) -> f64 {
        let Leg { n, transform, .. } = &self.legs[0];
        let bytes = (n * self.precision().complex().size()) as f64 * transform.lines() as f64;
        2.0 * self.cost * bytes / limits.bytes_per_second()
    }

    pub(crate) fn scratch_bytes(&self) -> usize {
        (self.legs[0].scratch_elements + self.legs[0].states()) * self.precision().complex().size()
    }

    /// The text of each pass, with one separator between the legs of a kernel and another between kernels.
    fn joined(&self, text: impl Fn(&Pass) -> String, [legs, kernels]: [&str; 2]) -> String {
        let kernel = |number| Vec::from_iter(self.kernel(number).map(|(_, pass)| text(pass))).join(legs);
        Vec::from_iter((0..self.passes()).map(kernel)).join(kernels)
    }

    /// What tells it from the other designs of its request, such as `s25x14l16t224-s18x7l32t128h`. For each pass that
    /// is the method, the radices, the lines, the threads, and `h` if it is split. Wisdom files hold these.
    pub(crate) fn id(&self) -> String {
        let id = |Pass { task, geometry, .. }: &Pass| {
            let (letter, _) = names(task.method);
            let Geometry { lines, threads, split, .. } = *geometry;
            format!("{letter}{}l{lines}t{threads}{}", radices(geometry, "x"), if split { "h" } else { "" })
        };
        self.joined(id, ["+", "-"])
    }
}

/// What stands for `method` in an id, and in a description.
fn names(method: Method) -> (char, &'static str) {
    match method {
        Method::Stockham => ('s', ""),
        Method::Bluestein => ('b', "Bluestein over "),
        Method::Rader | Method::LongRader => ('r', "Rader over "),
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
        f.write_str(&self.joined(describe, [" and ", ", then "]))
    }
}
