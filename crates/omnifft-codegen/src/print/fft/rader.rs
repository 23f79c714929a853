//! Prints what is particular to Rader's algorithm, which convolves all elements but the *zeroth* in the order of the powers of g.
//!
//! In one pass, that order is made in shared memory, and the zeroth waits there. Over several, the first pass loads in that
//! order and the last stores in it, and the zeroth waits after its line in scratch.

use std::iter::successors;

use omnifft_core::internal::root_powers;

use super::Printer;
use crate::design::pass::{Method, Pass, PassAccess, Stage};
use crate::design::tables::Table;
use crate::print::emit;

/// Whether an item is the one that looks after its line's zeroth.
const KEEPS_ZEROTH: &str = "(is_live && segment == 0 && i == 0)";

impl Printer<'_> {
    /// Where in its line of the tile `element` is, before and after a pass's butterflies.
    pub(super) fn in_rader_order(&mut self, element: String) -> String {
        if self.pass.task.method != Method::Rader {
            return element;
        }
        format!("(int)table[{} + {element}].x", self.tables.offset(Table::Logarithms { p: self.leg.n }))
    }

    /// Opens a loop over the values of an item in the first pass or the last, with `at` as each one's index in the user's line.
    pub(super) fn open_powers(&mut self, stage: &Stage) {
        let (p, segments) = (self.leg.n, self.pass.segments);
        let powers = self.tables.offset(Table::Powers { p, len: stage.count * segments });
        let step = u64::from(root_powers(p as u32).nth(stage.count * segments).unwrap_or(1));
        // Each power comes from the first. NVRTC 12.4 takes exponential time in a chain of remainders.
        let factors = successors(Some(1), |factor| Some(factor * step % p as u64)).take(stage.width);
        let factors = Vec::from_iter(factors.map(|factor| factor.to_string())).join(", ");
        self.span = None;
        emit!(self.writer, "const u32 first_power = table[{powers} + segment + i * {segments}].x;");
        emit!(self.writer, "const u32 factors[{}] = {{{factors}}};", stage.width);
        emit!(self.writer, "UNROLL for (int r = 0; r < {}; r++) {{", stage.width);
        emit!(self.writer, "const int at = (u64)first_power * factors[r] % {p};");
    }

    /// The zeroth of the line that `pointer` has in scratch.
    fn zeroth_in(&self, pointer: &str, access: &PassAccess) -> String {
        format!("{pointer}[(i64){} * {}]", self.leg.n - 1, access.stride)
    }

    /// Prints `body` for the one item of each line that looks after the zeroth, with `at` as 0. A `continue` leaves it.
    fn for_zeroth(&mut self, body: impl FnOnce(&mut Self)) {
        emit!(self.writer, "if {KEEPS_ZEROTH} do {{");
        emit!(self.writer, "const int at = 0;");
        self.with_no_early_loads(body);
        emit!(self.writer, "}} while (0);");
    }

    /// In the first of several passes, takes the zeroth to scratch.
    pub(super) fn load_zeroth(&mut self) {
        let Pass { load, store, .. } = self.pass;
        if load.by_powers {
            self.for_zeroth(|printer| {
                printer.load();
                printer.locate_line(store, "to", "out");
                emit!(printer.writer, "{} = z;", printer.zeroth_in("to", store));
            });
        }
    }

    /// In the last of them, stores it.
    pub(super) fn store_zeroth(&mut self) {
        let Pass { load, store, .. } = self.pass;
        if store.by_powers {
            self.for_zeroth(|printer| {
                printer.locate_line(load, "from", "in");
                emit!(printer.writer, "real2 z = {};", printer.zeroth_in("from", load));
                printer.store();
            });
        }
    }

    /// Multiplies the spectrum in `values` by the filter. A second forward transform then reverses the order, which the outputs'
    /// permutation wants.
    ///
    /// Bin 0 of the result is x\[0\] plus the sum of the rest, and every other bin gains x\[0\].
    pub(super) fn rader_middle(&mut self, stage: &Stage, values: &str) {
        let filter = self.filter_value(Table::RaderFilter { p: self.leg.n, lens: self.lens_down() }, stage);
        emit!(self.writer, "real2 sum = {values}[0];");
        self.each_value(0..stage.width, format!("{values}[r] = times({values}[r], {filter})"));
        emit!(self.writer, "if {KEEPS_ZEROTH} {{");
        let mut zeroth = "zeroth[line]".to_string();
        if self.pass.task.method == Method::LongRader {
            self.locate_line(&self.pass.load, "from", "in");
            zeroth = self.zeroth_in("from", &self.pass.load);
        }
        emit!(self.writer, "real2 x0 = {zeroth};");
        emit!(self.writer, "{zeroth} = pair(x0.x + sum.x, x0.y + sum.y);");
        emit!(self.writer, "{values}[0] = pair({values}[0].x + x0.x, {values}[0].y + x0.y);");
        emit!(self.writer, "}}");
    }
}
