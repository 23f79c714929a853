//! Has a thread load the operands of a hook for many values before it computes any.
//!
//! A quotient, a root or a sine has a branch for its rare cases, and compilers move no load across that. Each value would then
//! wait for memory by itself. So the code of such a hook is printed twice: first with only its loads, which go to registers, and
//! then with all the rest.

use std::collections::VecDeque;

use omnifft_core::internal::fusion::{Formula, Place};
use omnifft_ir::graph::{Binary, Op};

use super::Printer;
use crate::design::pass::{Format, Method, Role, Stage};
use crate::print::formula::Early;

/// The registers that early loads may take. Before the first stage, those of its values are free too.
const SPARE_WORDS: usize = 32;

/// Where in a pass a hook runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site {
    Load,
    /// In a stage's work: the middle, or the sinks.
    Stage,
}

fn branches(formula: &Formula) -> bool {
    formula.graph.has(|op| {
        matches!(op, Op::Call(_) | Op::Loop | Op::Directed(..))
            || matches!(op, Op::Binary(Binary::Div | Binary::Rem | Binary::Hypot | Binary::Atan2 | Binary::Pow))
    })
}

impl<'a> Printer<'a> {
    /// Whether the user's middle hook runs in stage `number`.
    pub(super) fn has_middle(&self, number: usize) -> bool {
        matches!(
            (self.pass.task.method, self.stages[number].role),
            (Method::Hook, Role::Butterfly { turns: true, .. }) | (Method::RealHook, Role::Unfold)
        )
    }

    /// The hooks at `site`, each with the points that it has for one value.
    fn hooks_at(&self, site: Site, number: usize) -> Vec<(&'a Formula, usize)> {
        let points = |format| if matches!(format, Format::Pairs { .. }) { 2 } else { 1 };
        if site == Site::Load {
            let format = self.pass.load.format;
            let points = if format == Format::Folded { 2 } else { points(format) };
            return Vec::from_iter(self.load_hooks().map(|hooked| (&hooked.load, points)));
        }
        let middle = self.transform.middle().filter(|_| self.has_middle(number)).map(|middle| (middle, 1));
        let sinks =
            self.store_hooks().filter(|_| number + 1 == self.stages.len()).into_iter().flat_map(|own| &own.sinks);
        middle.into_iter().chain(sinks.map(|sink| (&sink.formula, points(self.pass.store.format)))).collect()
    }

    /// The places that are worth loading early, and for how many items at a time. The largest arrays come first, since the
    /// others are in cache.
    fn early_places(&self, site: Site, number: usize) -> (Vec<Place>, usize) {
        let (hooks, stage) = (self.hooks_at(site, number), &self.stages[number]);
        let own_words = if site == Site::Load { stage.width * self.pass.task.size / 4 } else { 0 };
        let mut places = Vec::new();
        for (formula, points) in hooks.iter().filter(|_| hooks.iter().any(|hook| branches(hook.0))) {
            let words = |place: &Place| stage.width * points * place.element_size().div_ceil(4);
            places.extend(formula.places().filter(|place| !place.holds_block).map(|place| (place, words(place))));
        }
        places.sort_by_key(|(place, _)| std::cmp::Reverse(place.at.terms.len()));
        let mut taken = 0;
        places.retain(|(_, words)| {
            let fits = taken + words <= SPARE_WORDS.max(own_words);
            taken += if fits { *words } else { 0 };
            fits
        });
        let items = SPARE_WORDS / taken.saturating_sub(own_words).max(1);
        (places.into_iter().map(|(place, _)| place.clone()).collect(), items.max(1))
    }

    /// Prints `body` for each item of a stage. `hooks` comes to the hooks at `site` in the same order, and has no other effect.
    pub(super) fn each_item_loading_early(
        &mut self,
        (site, number): (Site, usize),
        hooks: impl Fn(&mut Self, &Stage, &str),
        body: impl Fn(&mut Self, &Stage, &str),
    ) {
        let (places, items) = self.early_places(site, number);
        if places.is_empty() {
            return self.each_item(number, body);
        }
        let rounds = self.rounds(number);
        for first in (0..rounds).step_by(items) {
            let some = first..rounds.min(first + items);
            self.writer.early = Some(Early { places: places.clone(), is_loading: true, loaded: VecDeque::new() });
            self.each_of_items(number, some.clone(), &hooks);
            self.writer.early.iter_mut().for_each(|early| early.is_loading = false);
            self.each_of_items(number, some, &body);
        }
        self.writer.early = None;
    }

    /// Prints a hook that the early loads did not come to.
    pub(super) fn with_no_early_loads(&mut self, print: impl FnOnce(&mut Self)) {
        let early = self.writer.early.take();
        print(self);
        self.writer.early = early;
    }
}
