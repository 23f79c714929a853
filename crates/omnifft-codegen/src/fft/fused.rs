//! Prints a user's hooks into a pass. They take the place of the loads and stores of `hooks`.

use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::fusion::{HookedTransform, Target};
use omnifft_ir::{DType, Value};

use super::fold;
use super::kernel::Printer;
use super::pass::{Core, Slot, Stage};
use crate::Dialect;
use crate::formula::{Line, Point, all};
use crate::print::{define, from_bits};
use crate::source::emit;

impl<'a> Printer<'a> {
    /// The fusion, if this pass has its load (`side` 0) or its sinks (1).
    pub(super) fn fusion_at(&self, side: usize) -> Option<&'a HookedTransform> {
        let is_end = [self.pass.load.slot == Slot::Input, self.pass.store.slot == Slot::Output][side];
        self.design.fusion.as_deref().filter(|_| is_end)
    }

    pub(super) fn literal(&self, value: f64) -> String {
        let dtype = self.design.precision.real();
        let value = if dtype == DType::F32 { Value::new(value as f32) } else { Value::new(value) };
        from_bits(dtype, &format!("{:#x}", value.bits(0)))
    }

    /// Defines the functions of this pass's hooks, and the design's factors as constants.
    pub(super) fn define_hooks(&mut self, fusion: &HookedTransform, dialect: Dialect) -> Result<()> {
        if self.fusion_at(0).is_some() {
            define(&mut self.writer, "load_hook", &fusion.load.graph, dialect)?;
        }
        if let (Core::Hook | Core::RealHook, Some((middle, _))) = (self.pass.task.core, &fusion.middle) {
            define(&mut self.writer, "middle_hook", &middle.graph, dialect)?;
        }
        for (number, sink) in self.fusion_at(1).iter().flat_map(|fusion| &fusion.sinks).enumerate() {
            define(&mut self.writer, &format!("sink{number}"), &sink.formula.graph, dialect)?;
        }
        let [sign, scale, signed_scale] = self.design.factors.map(|factor| self.literal(factor));
        emit!(self.writer, "const real sign = {sign}, scale = {scale}, signed_scale = {signed_scale};");
        Ok(())
    }

    /// The index along each batch axis of the tile's line number `line`, not counting the origin.
    pub(super) fn batch_index(&self) -> Vec<String> {
        let index =
            |axis| format!("(batch{axis}_at{})", if self.pass.tile_loop == Some(axis) { " + line" } else { "" });
        (0..self.design.batch.len()).map(index).collect()
    }

    /// Lends `print` the points from `line` on, in a scope of their own.
    pub(super) fn at_points(&mut self, line: Option<Line>, width: usize, print: impl FnOnce(&mut Point<'_>)) {
        let mut batch = self.batch_index();
        if let Some(first) = batch.first_mut() {
            *first = format!("({first} + {})", self.bindings.origin(&mut self.writer));
        }
        emit!(self.writer, "{{");
        print(&mut Point { writer: &mut self.writer, bindings: &mut self.bindings, batch: &batch, line, width });
        emit!(self.writer, "}}");
    }

    /// The user's index for `width` values at `at`. That of the current value has a known window.
    fn line(&self, at: &str, width: usize) -> Option<Line> {
        let window = self.span.filter(|_| at == "at").map(|span| (format!("r * {}", span * width), span * width));
        Some(Line { at: format!("{width} * ({at})"), window })
    }

    /// Sets each of `targets` to a neighbouring input of the transform.
    pub(super) fn hooked_load(&mut self, fusion: &HookedTransform, at: &str, targets: &[&str]) {
        self.at_points(self.line(at, targets.len()), targets.len(), |point| {
            point.evaluate("load_hook", &fusion.load, &[]);
            for (k, target) in targets.iter().enumerate() {
                emit!(point.writer, "if ({}) {target} = result0_{k};", all(&fusion.load.guards, k));
            }
        });
    }

    /// Hands neighbouring outputs of the transform to every sink.
    pub(super) fn hooked_store(&mut self, fusion: &HookedTransform, at: &str, values: &[String]) {
        for (number, sink) in fusion.sinks.iter().enumerate() {
            self.at_points(self.line(at, values.len()), values.len(), |point| {
                point.evaluate(&format!("sink{number}"), &sink.formula, values);
                match &sink.target {
                    Target::Store(place) => point.store(&sink.formula, 0, place),
                    Target::Reduce { position, .. } => {
                        for k in 0..values.len() {
                            let position = position.as_ref().map_or("0".into(), |(form, _)| point.form(form, k));
                            let (state, exists) = (format!("state{number}[u]"), all(&sink.formula.guards, k));
                            let own = fold::state(&format!("result0_{k}"), &position);
                            emit!(point.writer, "if ({exists}) {state} = fold{number}({state}, {own});");
                        }
                    }
                }
            });
        }
    }

    /// Replaces the bin `value`, whose index is `at`, by what the middle hook makes of it times `factors`.
    fn filter(&mut self, fusion: &HookedTransform, at: &str, value: &str, factors: [f64; 2]) {
        let Some((middle, _)) = &fusion.middle else { return };
        let scale = fusion.norm.scale(fusion.direction, fusion.len);
        let [re, im] = factors.map(|factor| self.literal(factor * scale));
        self.at_points(self.line(at, 1), 1, |point| {
            point.evaluate("middle_hook", middle, &[format!("pair({value}.x * {re}, {value}.y * {im})")]);
            emit!(point.writer, "{value} = result0_0;");
        });
    }

    /// Runs the middle hook on the spectrum in `values`. The inverse of the two transforms conjugates.
    pub(super) fn hooked_middle(&mut self, fusion: &HookedTransform, stage: &Stage, values: &str) {
        let forward = fusion.direction == Direction::Forward;
        self.open_values(self.pass.pieces, None, stage);
        self.filter(fusion, "at", &format!("{values}[r]"), [1.0, if forward { 1.0 } else { -1.0 }]);
        if forward {
            emit!(self.writer, "{values}[r] = conjugate({values}[r]);");
        }
        emit!(self.writer, "}}");
    }

    /// Unfolds bins `i` and `n − i` of a real transform, runs the middle hook, and folds them for the inverse.
    pub(super) fn refold(&mut self, fusion: &HookedTransform, values: &str) {
        let n = self.design.n;
        self.unfold(values);
        self.filter(fusion, "i", "low", [0.5; 2]);
        self.filter(fusion, &format!("{n} - i"), "high", [0.5; 2]);
        emit!(self.writer, "if (i == 0) low.y = high.y = 0;");
        emit!(self.writer, "even = pair(low.x + high.x, low.y - high.y);");
        emit!(self.writer, "odd = times(pair(low.x - high.x, low.y + high.y), conjugate(root));");
        emit!(self.writer, "{values}[0] = pair(even.x - odd.y, -even.y - odd.x);");
        emit!(self.writer, "{values}[1] = pair(even.x + odd.y, even.y - odd.x);");
    }
}
