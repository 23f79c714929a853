//! Prints a user's hooks into a pass. They take the place of the loads and stores of `hooks`.

use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::fusion::{HookedTransform, Target};

use super::{Printer, reduce};
use crate::design::pass::{Area, Method, Role, Stage};
use crate::print::emit;
use crate::print::formula::{Line, Point, all};
use crate::print::graph::define;

impl<'a> Printer<'a> {
    /// The user's hooks, if this pass has their load.
    pub(super) fn load_hooks(&self) -> Option<&'a HookedTransform> {
        self.transform.hooked.as_deref().filter(|_| self.pass.load.slot == Area::Input)
    }

    /// The user's hooks, if this pass has their sinks.
    pub(super) fn store_hooks(&self) -> Option<&'a HookedTransform> {
        self.transform.hooked.as_deref().filter(|_| self.pass.store.slot == Area::Output)
    }

    /// With a user's hooks, defines the functions of this pass's.
    pub(super) fn define_hooks(&mut self) -> Result<()> {
        let Some(hooked) = &self.transform.hooked else { return Ok(()) };
        self.writer.definitions += &reduce::definitions(self.transform);
        let load = self.load_hooks().map(|_| ("load_hook".into(), &hooked.load));
        let has_middle = matches!(self.pass.task.method, Method::Hook | Method::RealHook);
        let middle = self.transform.middle().filter(|_| has_middle).map(|middle| ("middle_hook".into(), middle));
        let sinks = self.store_hooks().into_iter().flat_map(|hooked| &hooked.sinks).enumerate();
        let sinks = sinks.map(|(number, sink)| (format!("sink{number}"), &sink.formula));
        for (name, formula) in load.into_iter().chain(middle).chain(sinks) {
            let name = self.writer.in_leg(&name);
            define(&mut self.writer, &name, &formula.graph)?;
        }
        Ok(())
    }

    /// If a sink sums runs of lines, opens a loop in which each `turn` takes the next line of each run.
    pub(super) fn open_turns(&mut self) -> bool {
        let (Some(hooked), Some((axis, run))) = (&self.transform.hooked, self.transform.summed_run()) else {
            return false;
        };
        self.writer.long("summed", hooked.batch[axis] as i64);
        self.writer.long("turns", run as i64);
        self.writer.long("nothing", 0);
        emit!(self.writer, "for (i64 turn = 0; turn < turns; turn++) {{");
        emit!(self.writer, "BARRIER;");
        // The compiler would otherwise keep every twiddle factor in a register, and spill.
        emit!(self.writer, "table = early_table{} + turn * nothing;", self.writer.leg);
        true
    }

    /// Lends `print` the points from `line` on, in a scope of their own. Past the end of a short run, they repeat its last.
    pub(super) fn at_points(&mut self, line: Option<Line>, width: usize, print: impl FnOnce(&mut Point)) {
        let mut batch = self.batch_index();
        batch.truncate(self.transform.hooked.as_ref().map_or(0, |hooked| hooked.batch.len()));
        emit!(self.writer, "{{");
        if let Some((axis, _)) = self.transform.summed_run() {
            emit!(self.writer, "const i64 run_start = {} * turns;", batch[axis]);
            emit!(self.writer, "const i64 in_run = run_start + turn < summed ? turn : summed - 1 - run_start;");
            batch[axis] = "(run_start + in_run)".into();
        }
        if let Some(first) = batch.first_mut().filter(|_| self.transform.outer.contains(&0)) {
            *first = format!("({first} + {})", self.writer.origin());
        }
        print(&mut Point { writer: &mut self.writer, batch: &batch, line, width });
        emit!(self.writer, "}}");
    }

    /// The user's index for `width` values at `at`. That of the current value has a known window.
    fn line(&self, at: &str, width: usize) -> Option<Line> {
        let window = self.span.filter(|_| at == "at").map(|span| (format!("r * {}", span * width), span * width));
        Some(Line { at: format!("{width} * ({at})"), window })
    }

    /// Sets each of `targets` to a neighbouring input of the transform.
    pub(super) fn hooked_load(&mut self, hooked: &HookedTransform, at: &str, targets: &[&str]) {
        self.at_points(self.line(at, targets.len()), targets.len(), |point| {
            point.evaluate(&point.writer.in_leg("load_hook"), &hooked.load, &[]);
            for (k, target) in targets.iter().enumerate() {
                emit!(point.writer, "if ({}) {target} = result0_{k};", all(&hooked.load.guards, k));
            }
        });
    }

    /// Hands neighbouring outputs of the transform to every sink.
    pub(super) fn hooked_store(&mut self, hooked: &HookedTransform, at: &str, values: &[&str]) {
        for (number, sink) in hooked.sinks.iter().enumerate() {
            self.at_points(self.line(at, values.len()), values.len(), |point| {
                point.evaluate(&point.writer.in_leg(&format!("sink{number}")), &sink.formula, values);
                if point.writer.is_loading_early() {
                    return;
                }
                match &sink.target {
                    Target::Store(place) => point.store(&sink.formula, 0, place),
                    Target::Sum { place, axis, .. } => {
                        let mut first = point.batch.to_vec();
                        first[*axis] = format!("({} - in_run)", first[*axis]);
                        let (line, width) = (point.line.clone(), point.width);
                        Point { writer: point.writer, batch: &first, line, width }.add(&sink.formula, place);
                    }
                    Target::Reduce { position, .. } => {
                        for k in 0..values.len() {
                            let position = position.as_ref().map_or("0".into(), |(affine, _)| point.affine(affine, k));
                            let state = format!("state{number}[u]");
                            let exists = all(&sink.formula.guards, k);
                            let own = reduce::state(&format!("result0_{k}"), &position);
                            emit!(point.writer, "if ({exists}) {state} = combine{number}({state}, {own});");
                        }
                    }
                }
            });
        }
    }

    /// Runs the middle hook on the bin `value`, whose index is `at`. Its parts are first scaled by `re` and `im`.
    fn filter(&mut self, hooked: &HookedTransform, at: &str, value: &str, re: f64, im: f64) {
        let Some((middle, _)) = &hooked.middle else { return };
        let scale = hooked.norm.scale(hooked.direction, hooked.len);
        let [re, im] = [re, im].map(|factor| self.literal(factor * scale));
        self.at_points(self.line(at, 1), 1, |point| {
            point.evaluate(
                &point.writer.in_leg("middle_hook"),
                middle,
                &[&format!("pair({value}.x * {re}, {value}.y * {im})")],
            );
            emit!(point.writer, "{value} = result0_0;");
        });
    }

    /// Comes to the middle hook at each point of an item, for its early loads.
    pub(super) fn visit_middle(&mut self, stage: &Stage) {
        let Some(hooked) = &self.transform.hooked else { return };
        emit!(self.writer, "real2 unused = pair(0, 0);");
        if stage.role == Role::Unfold {
            ["bin".into(), format!("{} - bin", self.leg.n)]
                .iter()
                .for_each(|at| self.filter(hooked, at, "unused", 1.0, 1.0));
        } else {
            self.open_values(self.pass.segments, None, stage);
            self.filter(hooked, "at", "unused", 1.0, 1.0);
            emit!(self.writer, "}}");
        }
    }

    /// Runs the middle hook on the spectrum in `values`. The inverse of the two transforms conjugates.
    pub(super) fn hooked_middle(&mut self, hooked: &HookedTransform, stage: &Stage, values: &str) {
        let forward = hooked.direction == Direction::Forward;
        self.open_values(self.pass.segments, None, stage);
        self.filter(hooked, "at", &format!("{values}[r]"), 1.0, if forward { 1.0 } else { -1.0 });
        if forward {
            emit!(self.writer, "{values}[r] = conjugate({values}[r]);");
        }
        emit!(self.writer, "}}");
    }

    /// Unfolds bins `bin` and `n − bin` of a real transform, runs the middle hook, and folds them for the inverse.
    pub(super) fn refold(&mut self, hooked: &HookedTransform, values: &str) {
        let n = self.leg.n;
        self.unfold(values);
        self.filter(hooked, "bin", "low", 0.5, 0.5);
        self.filter(hooked, &format!("{n} - bin"), "high", 0.5, 0.5);
        emit!(self.writer, "if (bin == 0) low.y = high.y = 0;");
        emit!(self.writer, "even = pair(low.x + high.x, low.y - high.y);");
        emit!(self.writer, "odd = times(pair(low.x - high.x, low.y + high.y), conjugate(root));");
        emit!(self.writer, "{values}[0] = pair(even.x - odd.y, -even.y - odd.x);");
        emit!(self.writer, "{values}[1] = pair(even.x + odd.y, even.y - odd.x);");
    }
}
