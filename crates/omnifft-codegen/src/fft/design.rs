//! Chooses the passes that compute a problem.
//!
//! | Length | Passes |
//! |---|---|
//! | Fits a work group | One: Stockham, or Rader's or Bluestein's convolution |
//! | Longer, with small prime factors | Stockham passes, each with a large radix |
//! | Any other | Bluestein: passes down the columns, one that convolves the rows, and back up |
//!
//! With a middle hook, the last Stockham pass also starts the way back, and the others follow in reverse.

use std::fmt::{self, Display};
use std::sync::Arc;

use omnifft_core::backend::{Direction, Kind, Precision, Trig};
use omnifft_core::internal::FullProblem;
use omnifft_core::internal::fusion::HookedTransform;

use super::pass::{Access, Core, Format, Pass, Slot, Task};
use super::request::{Request, products};
use super::{fold, geometry, is_smooth, prime_factors};
use crate::Limits;

/// The odd parts of the lengths that Bluestein's convolution may be padded to.
const ODD_PARTS: [usize; 9] = [1, 3, 5, 7, 9, 15, 21, 25, 27];

/// The longest piece of a pass down columns. A longer one leaves room for too few of them.
const MAX_COLUMN: usize = 2048;

/// The width of a band of scratch: that of the usual tile.
const BAND_BYTES: usize = 64;

/// A launch takes as long as copying this many elements.
const LAUNCH_ELEMENTS: f64 = 500_000.0;

/// The passes that compute one pipeline on one kind of device.
#[derive(Clone, Debug)]
pub struct Design {
    pub(super) passes: Vec<Pass>,
    /// The length of the complex transform, which is half the problem's if reals go in pairs.
    pub(super) n: usize,
    pub(super) batch: Vec<usize>,
    pub(super) precision: Precision,
    /// That of the input and the output.
    pub(super) stored: [Precision; 2],
    /// The cosine or sine transform that the hooks make of it, and its length.
    pub(super) trig: Option<(Trig, usize)>,
    /// The factors on the imaginary parts that are loaded, and on both parts that are stored.
    pub(super) factors: [f64; 3],
    pub(super) scratch_elements: usize,
    pub(super) fusion: Option<Arc<HookedTransform>>,
    /// The estimated time, in copies of the complex data.
    cost: f64,
}

/// Builds the designs of one complex transform.
struct Designer<'a> {
    request: &'a Request,
    limits: &'a Limits,
    n: usize,
    input: Access,
    output: Access,
    batch: Vec<usize>,
    /// The batch loop whose lines lie closer together than their own elements do.
    across: Option<usize>,
}

impl Design {
    /// The cheapest design, or why there is none.
    pub fn new(pipeline: &FullProblem, limits: &Limits) -> Result<Self, String> {
        Self::variant(pipeline, limits, 0)
    }

    /// One of the designs that are worth timing. Two of every three variants are the cheapest passes in
    /// another geometry, and the third is other passes.
    pub fn variant(pipeline: &FullProblem, limits: &Limits, variant: usize) -> Result<Self, String> {
        Self::for_request(&Request::of_pipeline(pipeline)?, limits, variant)
    }

    /// [`variant`](Self::variant), for a transform with a user's hooks.
    pub fn fused(fusion: &HookedTransform, limits: &Limits, variant: usize) -> Result<Self, String> {
        Self::for_request(&Request::of_fusion(fusion)?, limits, variant)
    }

    fn for_request(request: &Request, limits: &Limits, variant: usize) -> Result<Self, String> {
        let ranks = if variant % 3 == 2 { [variant / 3 + 1, 0] } else { [0, variant - variant / 3] };
        if [request.precision].iter().chain(&request.stored).any(|&used| used == Precision::Double) && !limits.double {
            return Err("this device has no f64; use f32 or another scheme".into());
        }
        let (n, real_side) = (request.len, usize::from(request.direction == Direction::Inverse));
        let design = |n, mut formats: [Format; 2]| {
            formats.rotate_left(real_side);
            Designer::new(request, limits, n, formats).ranked(ranks)
        };
        let strides = request.strides[real_side].split_last();
        let aligned = request.aligned[real_side]
            && strides.is_some_and(|(&own, loops)| own == 1 && loops.iter().all(|s| s % 2 == 0));
        if request.middle().is_some() {
            let designed = match request.kind {
                _ if !is_smooth(n) => None,
                Kind::Real => (n % 2 == 0 && n > 2).then(|| design(n / 2, [Format::Pairs { aligned }; 2])).flatten(),
                _ => design(n, [Format::Complex; 2]),
            };
            return designed.ok_or_else(|| "at this length the two transforms need kernels of their own".into());
        }
        let designed = match request.kind {
            Kind::Real if n % 2 == 0 && n > 2 => design(n / 2, [Format::Pairs { aligned }, Format::Folded])
                .or_else(|| design(n, [Format::Real, Format::Half])),
            Kind::Real => design(n, [Format::Real, Format::Half]),
            _ => design(n, [Format::Complex; 2]),
        };
        designed.ok_or_else(|| "no kernel fits this device's limits".into())
    }

    /// The kernels that one run launches, each of which is a pass over memory.
    pub fn passes(&self) -> usize {
        self.passes.len()
    }

    /// The partial results that the last pass leaves to a closing kernel, in all.
    pub(super) fn states(&self) -> usize {
        let (pieces, folds) = (self.passes[self.passes.len() - 1].pieces, self.fusion.as_deref().map(fold::folds));
        if pieces == 1 { 0 } else { pieces * folds.map_or(0, Iterator::count) * self.batch.iter().product::<usize>() }
    }

    /// The scratch that one run needs.
    pub fn scratch_bytes(&self) -> usize {
        (self.scratch_elements + self.states()) * self.precision.complex().size()
    }
}

impl Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |Pass { task, geometry, .. }: &Pass| {
            let radices: Vec<String> = geometry.radices.iter().map(usize::to_string).collect();
            let core = ["", "Bluestein over ", "Rader over ", "twice ", "twice "][task.core as usize];
            let split = if geometry.split { ", split" } else { "" };
            format!("{core}{} on {} lines by {} threads{split}", radices.join("·"), geometry.lines, geometry.threads)
        };
        f.write_str(&self.passes.iter().map(describe).collect::<Vec<_>>().join(", then "))
    }
}

/// Every way to write `n` as `count` factors, of which all but the last are pieces of columns.
fn splits(n: usize, count: u32, max_last: usize) -> Vec<Vec<usize>> {
    if count == 1 {
        return Vec::from_iter((2..=max_last).contains(&n).then(|| vec![n]));
    }
    // With more than two, very unequal factors only lengthen the search.
    let even = (n as f64).powf(1.0 / count as f64);
    let range =
        if count == 2 { 2..=MAX_COLUMN } else { ((even / 4.0) as usize).max(2)..=MAX_COLUMN.min(2 * even as usize) };
    let with_rest =
        |first: usize| splits(n / first, count - 1, max_last).into_iter().map(move |rest| [vec![first], rest].concat());
    range.filter(|&first| n.is_multiple_of(first)).flat_map(with_rest).collect()
}

impl<'a> Designer<'a> {
    fn new(request: &'a Request, limits: &'a Limits, n: usize, formats: [Format; 2]) -> Self {
        let [mut input, output] = [(0, Slot::Input), (1, Slot::Output)].map(|(side, slot)| {
            let mut loop_strides = request.strides[side].clone();
            let (stride, format) = (loop_strides.pop().unwrap_or(1), formats[side]);
            Access {
                slot,
                format,
                stride,
                loop_strides,
                step: 1,
                band: None,
                present: None,
                chirp: false,
                twiddle: None,
            }
        });
        input.present = request.present;
        let batch = request.batch.clone();
        let closest = |side: &Access| {
            (0..batch.len()).filter(|&at| side.runs_across(at)).min_by_key(|&at| side.loop_strides[at].unsigned_abs())
        };
        let across = closest(&output).or_else(|| closest(&input));
        Self { request, limits, n, input, output, batch, across }
    }

    /// The design of this rank by cost, with the geometries of that rank, or the last of either.
    fn ranked(&self, [rank, geometry_rank]: [usize; 2]) -> Option<Design> {
        let (n, smooth) = (self.n, is_smooth(self.n));
        let padded = ODD_PARTS.map(|odd| odd * (2 * n - 1).div_ceil(odd).next_power_of_two());
        let mut found = Vec::new();
        if !smooth && prime_factors(n).len() == 1 && is_smooth(n - 1) {
            found.extend(self.single(n - 1, Core::Rader));
        }
        // Each pass costs at least a copy and a launch, so the search ends once that is too much, or
        // well past a design that fits. Unfolding needs the whole line in one work group.
        let returns = self.request.middle().is_some();
        let unfolds = self.output.format == Format::Folded || (returns && self.request.kind == Kind::Real);
        for count in 1..=if unfolds { 1 } else { 12 } {
            let launches = if smooth && !returns { count as usize } else { 2 * count as usize - 1 };
            let floor = 1.1 * if smooth { launches } else { 2 * launches - 1 } as f64 + self.launch_cost(launches);
            if found.iter().any(|design: &Design| design.cost < floor || design.passes() + 2 < launches) {
                break;
            }
            if smooth {
                found.extend(
                    splits(n, count, if count == 1 { n } else { MAX_COLUMN })
                        .iter()
                        .filter_map(|lens| self.stockham(lens)),
                );
            } else {
                let lens = padded
                    .iter()
                    .filter(|&&len| len < 3 * n || len.is_power_of_two())
                    .flat_map(|&len| splits(len, count, self.limits.shared_bytes));
                found.extend(lens.collect::<Vec<_>>().iter().filter_map(|lens| self.bluestein(lens)));
            }
        }
        found.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let mut design = found.into_iter().take(rank + 1).next_back()?;
        for pass in &mut design.passes {
            (pass.geometry, pass.cost) = geometry::ranked(&pass.task, self.limits, geometry_rank)?;
        }
        Some(design)
    }

    /// Packed scratch for lines of `len`, after `before` such arrays.
    fn scratch(&self, len: usize, before: usize) -> Access {
        let mut loop_strides = vec![1; self.batch.len()];
        let stride = self.across.map_or(1, |at| self.batch[at]);
        let mut elements = stride * len;
        for at in (0..self.batch.len()).rev().filter(|&at| Some(at) != self.across) {
            loop_strides[at] = elements as isize;
            elements *= self.batch[at];
        }
        let slot = Slot::Scratch(before * elements);
        Access { slot, format: Format::Raw, stride: stride as isize, loop_strides, ..self.output.clone() }
    }

    fn pass(&self, len: usize, pieces: usize, core: Core, load: Access, store: Access) -> Option<Pass> {
        let longest = || (0..self.batch.len()).max_by_key(|&at| self.batch[at]).filter(|_| pieces == 1);
        let tile_loop = self.across.or_else(longest);
        let sides = [&load, &store];
        let own = |side: &&Access| usize::from(side.chirp) + 2 * usize::from(side.twiddle.is_some());
        let hooks = self.request.fusion.iter().flat_map(|fusion| {
            let sinks = fusion.sinks.iter().map(|sink| &sink.formula).filter(|_| store.slot == Slot::Output);
            let middle = self.request.middle().filter(|_| matches!(core, Core::Hook | Core::RealHook));
            (load.slot == Slot::Input).then_some(&fusion.load).into_iter().chain(middle).chain(sinks)
        });
        let task = Task {
            len,
            core,
            columns: sides.map(|side| tile_loop.map_or(side.step > 1, |at| side.runs_across(at))),
            lines: tile_loop.map_or(pieces, |at| self.batch[at]),
            unfold: (store.format == Format::Folded).then_some(self.n),
            products: sides.iter().map(own).chain(hooks.map(products)).sum(),
            ends: if store.slot == Slot::Output { self.request.ends() } else { [true, false] },
            size: self.request.precision.complex().size(),
        };
        let (geometry, cost) = geometry::ranked(&task, self.limits, 0)?;
        Some(Pass { task, geometry, load, store, pieces, tile_loop, cost })
    }

    fn launch_cost(&self, launches: usize) -> f64 {
        launches as f64 * LAUNCH_ELEMENTS / (self.n * self.request.lines()) as f64
    }

    fn finish(&self, passes: Vec<Pass>) -> Design {
        let request = self.request;
        let sign = if request.direction == Direction::Forward { 1.0 } else { -1.0 };
        let last_sign = if request.middle().is_some() { -sign } else { sign };
        let line = passes[0].task.len * passes[0].pieces;
        let scratch_end =
            |pass: &Pass| if let Slot::Scratch(start) = pass.store.slot { start + line * request.lines() } else { 0 };
        Design {
            n: self.n,
            batch: self.batch.clone(),
            precision: request.precision,
            stored: request.stored,
            trig: request.trig,
            fusion: request.fusion.clone(),
            factors: [sign, request.scale, last_sign * request.scale],
            scratch_elements: passes.iter().map(scratch_end).max().unwrap_or(0),
            cost: passes.iter().map(|pass| pass.cost).sum::<f64>() * line as f64 / self.n as f64
                + self.launch_cost(passes.len()),
            passes,
        }
    }

    fn single(&self, len: usize, core: Core) -> Option<Design> {
        let pass = self.pass(len, 1, core, self.input.clone(), self.output.clone())?;
        Some(self.finish(vec![pass]))
    }

    /// Stockham's algorithm with `lens` as its radices. Its last pass writes where it reads, so the
    /// one before can write to the output.
    fn stockham(&self, lens: &[usize]) -> Option<Design> {
        let (mut passes, mut from, mut done) = (Vec::new(), self.input.clone(), 1);
        let (band, two) =
            (BAND_BYTES / self.request.precision.complex().size(), self.request.fusion.is_some() && lens.len() == 2);
        let band = Some(band).filter(|&band| two && self.across.is_none() && lens[0].is_multiple_of(band));
        // A pass that reduces or turns around is short of arithmetic, so the one before takes the twiddle factors.
        let early = two && (self.request.middle().is_some() || self.request.ends()[1]);
        for (index, &len) in lens.iter().enumerate() {
            let to = match lens.len() - index {
                1 => self.output.clone(),
                2 if self.request.output_is_free[index.min(1)] => Access { format: Format::Raw, ..self.output.clone() },
                _ => Access { band, ..self.scratch(self.n, index % 2) },
            };
            let load = Access { step: self.n / len, twiddle: (done > 1 && !early).then_some(done), ..from };
            if self.request.middle().is_some() && index + 1 == lens.len() {
                return self.and_back(passes, len, load);
            }
            let store = Access { step: done, twiddle: (done == 1 && early).then_some(self.n / len), ..to.clone() };
            passes.push(self.pass(len, self.n / len, Core::Transform, load, store)?);
            (from, done) = (to, done * len);
        }
        Some(self.finish(passes))
    }

    /// Adds the pass with the middle hook, and then `passes` backwards with their sides exchanged. The
    /// transform's matrix is symmetric, so these transposed passes compute it too.
    fn and_back(&self, mut passes: Vec<Pass>, len: usize, load: Access) -> Option<Design> {
        let store = |load: &Access| match load.slot {
            Slot::Input => Access { step: load.step, ..self.output.clone() },
            _ => load.clone(),
        };
        let back = |Pass { task, load, store: from, pieces, .. }: &Pass| {
            self.pass(task.len, *pieces, Core::Transform, from.clone(), store(load))
        };
        let back = passes.iter().rev().map(back).collect::<Option<Vec<_>>>()?;
        let core = if self.request.kind == Kind::Real { Core::RealHook } else { Core::Hook };
        passes.push(self.pass(len, self.n / len, core, load.clone(), store(&load))?);
        Some(self.finish([passes, back].concat()))
    }

    /// A convolution whose length is the product of `lens`. The way down leaves the spectrum
    /// permuted, the filter is stored to match, and the way up undoes it.
    fn bluestein(&self, lens: &[usize]) -> Option<Design> {
        let total: usize = lens.iter().product();
        let (work, mut passes) = (self.scratch(total, 0), Vec::new());
        let last = 2 * (lens.len() - 1);
        for index in 0..=last {
            let level = index.min(last - index);
            let (len, step) = (lens[level], lens[level + 1..].iter().product());
            let side = |user: &Access, at_end: bool, twiddled: bool| Access {
                step,
                chirp: at_end,
                twiddle: twiddled.then_some(step),
                ..if at_end { user } else { &work }.clone()
            };
            let (load, store) =
                (side(&self.input, index == 0, 2 * index > last), side(&self.output, index == last, 2 * index < last));
            passes.push(self.pass(
                len,
                total / len,
                if 2 * index == last { Core::Bluestein } else { Core::Transform },
                load,
                store,
            )?);
        }
        Some(self.finish(passes))
    }
}

impl Access {
    /// Whether neighbours along batch loop `at` are closer than neighbours along a line.
    fn runs_across(&self, at: usize) -> bool {
        (1..self.stride.unsigned_abs()).contains(&self.loop_strides[at].unsigned_abs())
    }
}
