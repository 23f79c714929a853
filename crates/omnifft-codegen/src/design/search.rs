//! Chooses the passes that compute a problem.
//!
//! | Length | Passes |
//! |---|---|
//! | Fits a work group | One: Stockham, or Rader's or Bluestein's convolution |
//! | Longer, with small prime factors | Stockham passes, each with a large radix |
//! | A prime that is one more than that | Rader: a pass down the columns, one that convolves the rows, and back up |
//! | Any other | Bluestein, in the same way |
//!
//! With a middle hook, the last Stockham pass also starts the way back, and the others follow in reverse.

use std::sync::Arc;

use omnifft_core::backend::{Direction, Kind};
use omnifft_core::internal::fusion::{Formula, Place};
use omnifft_core::internal::{convolution_lengths, prime_factors};

use super::chain::Blocks;
use super::pass::{Area, Format, Method, Pass, PassAccess, Reach, Sinks, Workload};
use super::tile::{Extent, Mirror, Tile};
use super::transform::{LineTransform, OperandLayout};
use super::{Leg, MAX_PRIME, geometry};
use crate::Limits;

/// The longest segment of a pass down columns. A longer one leaves room for too few of them.
const MAX_COLUMN: usize = 2048;

/// The width of a band of scratch: that of the usual tile.
const BAND_BYTES: usize = 64;

/// What each kernel adds, in copies. It is the same for any batch, so that a new batch count gets the same design.
pub(super) const LAUNCH_COST: f64 = 0.03;

/// A loop with this many places fills every tile but for a share too small to count.
const MANY_PLACES: usize = 1024;

/// Rader's algorithm reads and writes a line in no order, so the line must stay in cache.
const MAX_RADER_BYTES: usize = 4 << 20;

/// It keeps element 0 after the others in scratch. This much room for that keeps the lines aligned.
const ZEROTH_ROOM: usize = 16;

/// Which design to take, counting from the cheapest. Beyond the last one, it is the last.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    pub passes: usize,
    pub geometry: usize,
}

impl Rank {
    pub const BEST: Self = Self { passes: 0, geometry: 0 };
}

/// Builds the designs of one complex transform.
struct Designer<'a> {
    transform: &'a Arc<LineTransform>,
    limits: &'a Limits,
    n: usize,
    input: PassAccess,
    output: PassAccess,
    /// The batch loop whose lines lie closer together than their own elements do.
    across: Option<usize>,
    /// Those of the chain that it is a leg of.
    blocks: Option<Blocks>,
}

fn is_smooth(n: usize) -> bool {
    prime_factors(n).last().is_none_or(|&largest| largest <= MAX_PRIME)
}

/// What a hook costs, in complex products with a value from memory.
fn products(formula: &Formula) -> usize {
    (formula.graph.weight() / 5).max(formula.places().count())
}

/// A real transform of even length goes as a complex one of half the length if it can, and else of the whole length.
pub(super) fn leg(
    transform: &Arc<LineTransform>,
    blocks: Option<Blocks>,
    limits: &Limits,
    rank: Rank,
) -> Result<Leg, String> {
    let forward = transform.direction == Direction::Forward;
    let design = |n, signal, spectrum| {
        let (load, store) = if forward { (signal, spectrum) } else { (spectrum, signal) };
        Designer { blocks, ..Designer::new(transform, limits, n, load, store) }.ranked(rank)
    };
    let n = transform.len;
    let reals = if forward { &transform.input } else { &transform.output };
    let in_pairs = matches!(&reals.strides[..], [loops @ .., 1] if loops.iter().all(|stride| stride % 2 == 0));
    let pairs = Format::Pairs { aligned: reals.aligned && in_pairs };
    let halved = |spectrum| (n.is_multiple_of(2) && n > 2).then(|| design(n / 2, pairs, spectrum)).flatten();
    let has_middle = transform.middle().is_some();
    let found = match transform.kind {
        _ if has_middle && !is_smooth(n) => None,
        Kind::Real if has_middle => halved(pairs),
        Kind::Real => halved(Format::Folded).or_else(|| design(n, Format::Real, Format::Half)),
        _ => design(n, Format::Complex, Format::Complex),
    };
    found.ok_or_else(|| match has_middle {
        true => "at this length the two transforms need kernels of their own".into(),
        false => "no kernel fits this device's limits".into(),
    })
}

/// Every way to write `n` as `count` factors, of which all but the last are segments of columns.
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
    fn new(transform: &'a Arc<LineTransform>, limits: &'a Limits, n: usize, load: Format, store: Format) -> Self {
        let access = |slot, format, operand: &OperandLayout, unpadded_len| {
            let mut loop_strides = operand.strides.clone();
            let stride = loop_strides.pop().unwrap_or(1);
            let is_block = operand.block_bytes.is_some();
            PassAccess { slot, is_block, format, stride, loop_strides, unpadded_len, step: 1, ..PassAccess::default() }
        };
        let input = access(Area::Input, load, &transform.input, transform.unpadded_len);
        let output = access(Area::Output, store, &transform.output, None);
        let closest = |access: &PassAccess| {
            let across = (0..transform.batch.len()).filter(|&at| access.runs_across(at));
            across.min_by_key(|&at| access.loop_strides[at].unsigned_abs())
        };
        let across = closest(&output).or_else(|| closest(&input));
        Self { transform, limits, n, input, output, across, blocks: None }
    }

    fn ranked(&self, rank: Rank) -> Option<Leg> {
        let n = self.n;
        let smooth = is_smooth(n);
        // A chain and a sum across lines need each line in one work group.
        let is_whole = self.blocks.is_some() || self.transform.summed_run().is_some();
        // The later lengths have radices that are slow here.
        let padded = convolution_lengths(n).take(9).filter(|&len| len < 3 * n || len.is_power_of_two());
        let mut found = Vec::new();
        if !smooth && prime_factors(n).len() == 1 && is_smooth(n - 1) {
            let pass = self.pass(n - 1, 1, Method::Rader, self.input.clone(), self.output.clone());
            found.extend(pass.map(|pass| self.finish(vec![pass])));
            // Its order keeps opposite bins from sharing a work group.
            let fits = n * self.transform.precision.complex().size() <= MAX_RADER_BYTES;
            if fits && !is_whole && self.output.format != Format::Folded {
                let choices = splits(n - 1, 2, MAX_COLUMN);
                found.extend(choices.iter().filter_map(|lens| self.convolution(lens, Method::LongRader)));
            }
        }
        // Each pass costs at least a copy and a launch, so the search ends once that is too much, or
        // well past a design that fits.
        let has_middle = self.transform.middle().is_some();
        for count in 1..=if is_whole { 1 } else { 12 } {
            let launches = if smooth && !has_middle { count as usize } else { 2 * count as usize - 1 };
            let floor = 1.1 * if smooth { launches } else { 2 * launches - 1 } as f64 + LAUNCH_COST * launches as f64;
            if found.iter().any(|leg: &Leg| leg.cost < floor || leg.passes.len() + 2 < launches) {
                break;
            }
            if smooth {
                let choices = splits(n, count, if count == 1 { n } else { MAX_COLUMN });
                found.extend(choices.iter().filter_map(|lens| self.stockham(lens)));
            } else {
                let choices = padded.clone().flat_map(|len| splits(len, count, self.limits.shared_bytes));
                found.extend(choices.filter_map(|lens| self.convolution(&lens, Method::Bluestein)));
            }
        }
        found.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let mut leg = found.into_iter().take(rank.passes + 1).next_back()?;
        for pass in &mut leg.passes {
            (pass.geometry, pass.cost) = geometry::ranked(&pass.task, self.limits, rank.geometry)?;
        }
        Some(leg)
    }

    /// Packed scratch for lines of `len`, after `before` such arrays.
    fn scratch(&self, len: usize, before: usize) -> PassAccess {
        let mut loop_strides = vec![1; self.transform.batch.len()];
        let stride = self.across.map_or(1, |at| self.transform.batch[at]);
        let mut elements = stride * len;
        for at in (0..self.transform.batch.len()).rev().filter(|&at| Some(at) != self.across) {
            loop_strides[at] = elements as isize;
            elements *= self.transform.batch[at];
        }
        let slot = Area::Scratch(before * elements);
        PassAccess { slot, format: Format::Raw, stride: stride as isize, loop_strides, ..self.output.clone() }
    }

    /// The tile of a pass with so many segments, and what its geometry depends on.
    fn tile(&self, segments: usize, unfolds: bool) -> (Tile, Extent) {
        let LineTransform { batch, outer, .. } = &**self.transform;
        let (cut, interleaves) = match self.blocks {
            Some(blocks) => (Some(outer[blocks.cut]), blocks.interleave),
            None => {
                let longest = (0..batch.len()).max_by_key(|&at| batch[at]).filter(|_| segments == 1);
                (self.across.or(longest), self.across.is_some())
            }
        };
        let mut loops = Vec::from_iter((0..batch.len()).filter(|at| !outer.contains(at)));
        let in_memory = if self.output.is_block { &self.input } else { &self.output };
        loops.sort_by_key(|&at| in_memory.loop_strides[at].unsigned_abs());
        let mirror = (unfolds && segments > 1).then(|| Mirror::new(self.n, segments));
        let depth = if mirror.is_some() { 2 } else { loops.iter().map(|&at| batch[at]).product() };
        let runs_along_cut = interleaves || loops.is_empty();
        cut.into_iter().for_each(|cut| loops.insert(if runs_along_cut { 0 } else { loops.len() }, cut));
        let tile = Tile { cut, loops, mirror, rereading: None };
        let places = tile.places(batch, segments);
        let is_batch_count = cut.is_some() && !interleaves && (outer.len() == 1 || places >= MANY_PLACES);
        (tile, Extent { places: (!is_batch_count).then_some(places), depth, runs_along_cut })
    }

    /// A batch loop along which one of `hooks` reads the same array, if the cache would not keep that.
    fn rereading(&self, hooks: &[&Formula]) -> Option<usize> {
        let hooked = self.transform.hooked.as_ref()?;
        let shape = [&hooked.batch[..], &[self.n]].concat();
        let is_large = |place: &&Place| place.elements(&shape) * place.element_size() > self.limits.cache_bytes / 4;
        let large = Vec::from_iter(hooks.iter().flat_map(|hook| hook.places()).filter(is_large));
        (0..hooked.batch.len()).rfind(|&at| large.iter().any(|place| place.at.step(at) == 0))
    }

    fn pass(&self, len: usize, segments: usize, method: Method, load: PassAccess, store: PassAccess) -> Option<Pass> {
        let unfold = (store.format == Format::Folded).then_some(self.n / 2 / segments + 1);
        let (mut tile, extent) = self.tile(segments, unfold.is_some() || method == Method::RealHook);
        let own = |access: &PassAccess| {
            usize::from(access.chirp) + 2 * usize::from(access.by_powers) + 2 * usize::from(access.twiddle.is_some())
        };
        let hooks = self.transform.hooked.iter().flat_map(|hooked| {
            let sinks = hooked.sinks.iter().map(|sink| &sink.formula).filter(|_| store.slot == Area::Output);
            let middle = self.transform.middle().filter(|_| matches!(method, Method::Hook | Method::RealHook));
            (load.slot == Area::Input).then_some(&hooked.load).into_iter().chain(middle).chain(sinks)
        });
        let hooks = Vec::from_iter(hooks);
        tile.rereading = self.rereading(&hooks).filter(|_| tile.cut.is_none());
        let by_columns = |access: &PassAccess| match tile.loops.first() {
            None => access.step > 1,
            // Neighbouring blocks start in neighbouring banks.
            Some(_) if access.is_block && extent.runs_along_cut => access.stride.abs() > 1,
            Some(&fastest) => access.runs_across(fastest),
        };
        let reach = |access: &PassAccess| match self.blocks {
            Some(Blocks { pitch, .. }) if access.is_block => Reach::Block { pitch },
            _ if access.by_powers && self.across.is_none() => Reach::Scattered,
            _ if access.format == Format::Folded && unfold.is_some() && tile.cut.is_none() => Reach::Ragged,
            _ => Reach::Memory,
        };
        let task = Workload {
            len,
            method,
            loads_columns: by_columns(&load),
            stores_columns: by_columns(&store),
            reaches: [&load, &store].map(reach),
            extent,
            unfold,
            products: own(&load) + own(&store) + hooks.into_iter().map(products).sum::<usize>(),
            sinks: if store.slot == Area::Output { self.transform.sinks() } else { Sinks::STORE },
            size: self.transform.precision.complex().size(),
        };
        let (geometry, cost) = geometry::ranked(&task, self.limits, 0)?;
        Some(Pass { task, geometry, load, store, segments, tile, cost })
    }

    fn finish(&self, passes: Vec<Pass>) -> Leg {
        let line = passes[0].task.len * passes[0].segments;
        let room = line + if passes[0].load.by_powers { ZEROTH_ROOM } else { 0 };
        let start = |pass: &Pass| if let Area::Scratch(start) = pass.store.slot { Some(start) } else { None };
        let scratch_elements =
            passes.iter().filter_map(start).max().map_or(0, |last| last + room * self.transform.lines());
        let copies = passes.iter().map(|pass| pass.cost).sum::<f64>() * line as f64 / self.n as f64;
        let cost = copies + LAUNCH_COST * passes.len() as f64;
        Leg { transform: self.transform.clone(), passes, n: self.n, scratch_elements, cost }
    }

    /// Stockham's algorithm with `lens` as its radices. Its last pass writes where it reads, so the
    /// one before can write to the output.
    fn stockham(&self, lens: &[usize]) -> Option<Leg> {
        let mut passes = Vec::new();
        let mut from = self.input.clone();
        let mut done = 1;
        let two_hooked = self.transform.hooked.is_some() && lens.len() == 2;
        let band = BAND_BYTES / self.transform.precision.complex().size();
        let band = (two_hooked && self.across.is_none() && lens[0].is_multiple_of(band)).then_some(band);
        // A pass that reduces or has the middle hook is bound by arithmetic, so the one before takes the twiddle factors.
        let early = two_hooked && (self.transform.middle().is_some() || self.transform.sinks().reduces);
        for (index, &len) in lens.iter().enumerate() {
            let output_is_free = self.transform.output_holds_values() && (index > 0 || !self.transform.in_place);
            let to = match lens.len() - index {
                1 => self.output.clone(),
                2 if output_is_free => PassAccess { format: Format::Raw, ..self.output.clone() },
                _ => PassAccess { band, ..self.scratch(self.n, index % 2) },
            };
            let load = PassAccess { step: self.n / len, twiddle: (done > 1 && !early).then_some(done), ..from };
            if self.transform.middle().is_some() && index + 1 == lens.len() {
                return self.and_back(passes, len, load);
            }
            let store = PassAccess { step: done, twiddle: (done == 1 && early).then_some(self.n / len), ..to.clone() };
            passes.push(self.pass(len, self.n / len, Method::Stockham, load, store)?);
            (from, done) = (to, done * len);
        }
        Some(self.finish(passes))
    }

    /// Adds the pass with the middle hook, and then `passes` backwards with their sides exchanged. The
    /// transform's matrix is symmetric, so these transposed passes compute it too.
    fn and_back(&self, mut passes: Vec<Pass>, len: usize, load: PassAccess) -> Option<Leg> {
        let store = |load: &PassAccess| match load.slot {
            Area::Input => PassAccess { step: load.step, ..self.output.clone() },
            _ => load.clone(),
        };
        let back = |Pass { task, load, store: from, segments, .. }: &Pass| {
            self.pass(task.len, *segments, Method::Stockham, from.clone(), store(load))
        };
        let back = passes.iter().rev().map(back).collect::<Option<Vec<_>>>()?;
        let method = if self.transform.kind == Kind::Real { Method::RealHook } else { Method::Hook };
        passes.push(self.pass(len, self.n / len, method, load.clone(), store(&load))?);
        Some(self.finish([passes, back].concat()))
    }

    /// Bluestein's or Rader's convolution, whose length is the product of `lens`. The way down leaves the spectrum
    /// permuted, the filter is stored to match, and the way up undoes it.
    fn convolution(&self, lens: &[usize], middle: Method) -> Option<Leg> {
        let total: usize = lens.iter().product();
        let is_rader = middle == Method::LongRader;
        let work = self.scratch(total + if is_rader { ZEROTH_ROOM } else { 0 }, 0);
        let mut passes = Vec::new();
        let last = 2 * (lens.len() - 1);
        for index in 0..=last {
            let level = index.min(last - index);
            let len = lens[level];
            let step = lens[level + 1..].iter().product();
            let access = |user: &PassAccess, at_end: bool, twiddled: bool| PassAccess {
                step,
                chirp: at_end && !is_rader,
                by_powers: at_end && is_rader,
                twiddle: twiddled.then_some(step),
                ..if at_end { user } else { &work }.clone()
            };
            let load = access(&self.input, index == 0, 2 * index > last);
            let store = access(&self.output, index == last, 2 * index < last);
            let method = if 2 * index == last { middle } else { Method::Stockham };
            passes.push(self.pass(len, total / len, method, load, store)?);
        }
        Some(self.finish(passes))
    }
}
