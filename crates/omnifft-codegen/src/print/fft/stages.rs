//! Prints the stages of a pass, and the exchanges between them.
//!
//! Each stage has an array of values in registers: one row for each item that a thread takes. Every
//! loop over it is unrolled, so every index into it is a literal. Idle threads are masked, and
//! never return before a barrier.

use std::ops::Range;

use super::Printer;
use super::early::Site;
use crate::design::padding::Padding;
use crate::design::pass::{Geometry, Method, Pass, PassAccess, Role, Stage, Workload};
use crate::design::tables::Table;
use crate::print::emit;

impl Printer<'_> {
    /// Prints the stages. `paddings` has the layout of each exchange.
    pub(super) fn body(&mut self, paddings: &[Padding]) {
        let (Pass { load, store, .. }, stages) = (self.pass, self.stages);
        let last = stages.len() - 1;
        self.writer.start_arrays();
        let takes_turns = self.open_turns();
        for (number, stage) in stages.iter().enumerate() {
            emit!(self.writer, "real2 v{number}[{}][{}];", self.rounds(number), stage.width);
        }
        self.start_reductions(self.rounds(last));
        if load.is_block {
            emit!(self.writer, "BARRIER;");
        }
        self.each_item_loading_early((Site::Load, 0), Self::load_item, |printer, stage, values| {
            printer.load_item(stage, values);
            printer.load_zeroth();
        });
        for (number, stage) in stages.iter().enumerate() {
            if number > 0 {
                self.exchange(number, paddings[number - 1]);
            }
            if number == last && store.is_block {
                emit!(self.writer, "BARRIER;");
            }
            if number == last && self.gains_from_whole_tiles() {
                self.whole_or_ragged(|printer| printer.compute(number));
            } else {
                self.compute(number);
            }
            if matches!(stage.role, Role::Butterfly { turns: true, .. } | Role::Unfold) {
                emit!(self.writer, "table = late_table{};", self.writer.leg);
            }
        }
        self.finish_reductions(last, stages[last].count);
        if takes_turns {
            emit!(self.writer, "}}");
        }
    }

    /// Prints the work of a stage on the values that its threads hold. The last stage stores them.
    fn compute(&mut self, number: usize) {
        let (Pass { load, store, .. }, is_last) = (self.pass, number + 1 == self.stages.len());
        let hooks = |printer: &mut Self, stage: &Stage, values: &str| {
            printer.skip_idle(stage);
            if printer.has_middle(number) {
                printer.visit_middle(stage);
            }
            if is_last && printer.store_hooks().is_some() {
                printer.store_item(stage, values);
            }
        };
        self.each_item_loading_early((Site::Stage, number), hooks, |printer, stage, values| {
            printer.skip_idle(stage);
            if number == 0 {
                printer.twiddle_pass(load, stage, values);
            }
            printer.butterflies(stage, values);
            if is_last {
                printer.twiddle_pass(store, stage, values);
                printer.store_item(stage, values);
                printer.store_zeroth();
            } else if let (Role::Unfold, Some(hooked)) = (stage.role, &printer.transform.hooked) {
                printer.refold(hooked, values);
            }
        });
    }

    /// The items that each thread has in a stage.
    pub(super) fn rounds(&self, number: usize) -> usize {
        self.stages[number].rounds(self.pass.geometry.lines, self.pass.geometry.threads)
    }

    /// Prints `body` for each of them, with `line` and `i` set, and the line's place in the tile.
    pub(super) fn each_item(&mut self, number: usize, body: impl FnOnce(&mut Self, &Stage, &str)) {
        self.each_of_items(number, 0..self.rounds(number), body);
    }

    pub(super) fn each_of_items(
        &mut self,
        number: usize,
        rounds: Range<usize>,
        body: impl FnOnce(&mut Self, &Stage, &str),
    ) {
        let stage = self.stages[number];
        let Geometry { lines, threads, .. } = self.pass.geometry;
        let count = stage.count;
        self.writer.arrays.shape = [self.rounds(number), stage.width];
        let w = &mut self.writer;
        emit!(w, "UNROLL for (int u = {}; u < {}; u++) {{", rounds.start, rounds.end);
        // An item's number is `thread + u·threads`. It is cut so that the rounds differ by constants.
        let (divisor, [fast, slow]) = if stage.columns { (lines, ["line", "i"]) } else { (count, ["i", "line"]) };
        let item = format!("(thread + u * {threads})");
        if lines == 1 {
            emit!(w, "const int line = 0, i = thread + u * {threads};");
        } else if threads.is_multiple_of(divisor) {
            emit!(w, "const int {fast} = thread % {divisor}, {slow} = thread / {divisor} + u * {};", threads / divisor);
        } else {
            emit!(w, "const int {fast} = {item} % {divisor}, {slow} = {item} / {divisor};");
        }
        if !(count * lines).is_multiple_of(threads) {
            emit!(w, "if (thread + u * {threads} >= {}) continue;", count * lines);
        }
        self.place_line();
        body(self, &stage, &format!("v{number}[u]"));
        emit!(self.writer, "}}");
    }

    /// Whether lines that are not live are left out of every stage, and not just of the store.
    fn skips_spare_lines(&self) -> bool {
        let tile = &self.pass.tile;
        // The spare segments of a long line are skipped, which on an H200 is a tenth quicker than repeating one.
        let has_spare_segments = tile.cut.is_none() && tile.mirror.is_none() && !self.counts_values();
        // With no barrier between load and store, a line that another thread may be storing in place must not be read.
        self.stages.len() == 1 || has_spare_segments
    }

    /// Whether the last stage is worth printing twice. A test in each of its rounds costs a short real transform up to a
    /// third of its speed on an H200, while a cosine transform is faster with one copy.
    fn gains_from_whole_tiles(&self) -> bool {
        let is_tested_anyway = self.skips_spare_lines() || self.pass.store.is_block || self.counts_values();
        self.is_ragged() && !is_tested_anyway && self.transform.trig.is_none() && self.rounds(self.stages.len() - 1) > 1
    }

    /// Leaves an item that has nothing to do.
    fn skip_idle(&mut self, stage: &Stage) {
        let segments = &self.pass.segments;
        if self.skips_spare_lines() {
            emit!(self.writer, "if (!is_live) continue;");
        }
        // An item that unfolds has `bin` and its opposite. Those of the upper half are some other item's opposites.
        if stage.role == Role::Unfold {
            emit!(self.writer, "const {0} bin = segment + ({0})i * {segments}, r = 0;", self.index);
            if *segments > 1 {
                // The first test lets the compiler drop the branch from every round but the last.
                let half = self.leg.n / 2;
                emit!(self.writer, "if (i >= {} && bin > {half}) continue;", half / segments);
            }
        }
    }

    /// Opens a loop over the values of an item, with `at` as each one's index in its line.
    pub(super) fn open_values(&mut self, step: usize, band: Option<usize>, stage: &Stage) {
        let Pass { segments, task: Workload { len, .. }, .. } = *self.pass;
        let index = self.index;
        let count = stage.count;
        self.span = (step == segments).then_some(count * step);
        let banded = |at: &str, band, height| format!("{at} / {band} * {} + {at} % {band}", band * height);
        let in_row = |at: &str, band| format!("segment * {band} + {}", banded(at, band, segments));
        let (first, item_step, value_step) = match band {
            Some(band) if step == segments => (banded("segment", band, len), band, count * band),
            Some(band) if count.is_multiple_of(band) => (in_row("(u32)i", band), 0, count * segments),
            Some(band) => (in_row(&format!("(u32)(i + r * {count})"), band), 0, 0),
            None if step == segments => ("segment".into(), step, count * step),
            None => (banded("segment", step, len), step, count * step),
        };
        emit!(self.writer, "UNROLL for (int r = 0; r < {}; r++) {{", stage.width);
        let at = format!("({index})({first}) + ({index})i * {item_step} + ({index})r * {value_step}");
        emit!(self.writer, "const {index} at = {at};");
    }

    /// Prints `statement` for each of these values `r` of an item.
    pub(super) fn each_value(&mut self, Range { start, end }: Range<usize>, statement: String) {
        emit!(self.writer, "UNROLL for (int r = {start}; r < {end}; r++) {statement};");
    }

    /// The same for the values of an item as `access` has them.
    fn open_access(&mut self, access: &PassAccess, stage: &Stage) {
        if access.by_powers { self.open_powers(stage) } else { self.open_values(access.step, access.band, stage) }
    }

    fn load_item(&mut self, stage: &Stage, values: &str) {
        self.skip_idle(stage);
        self.locate_line(&self.pass.load, "from", "in");
        self.open_access(&self.pass.load, stage);
        self.load();
        emit!(self.writer, "{values}[r] = z;");
        emit!(self.writer, "}}");
    }

    fn butterflies(&mut self, stage: &Stage, values: &str) {
        let Stage { role: Role::Butterfly { done, turns }, width: radix, .. } = *stage else { return };
        if done > 1 {
            let roots = self.tables.offset(Table::Roots { rows: radix - 1, columns: done, step: 1, n: done * radix });
            let root = format!("(table + {roots} + (u32)i % {done})[(r - 1) * {done}]");
            self.each_value(1..radix, format!("{values}[r] = times({values}[r], {root})"));
        }
        emit!(self.writer, "dft{radix}({values});");
        if turns {
            self.middle(stage, values);
            emit!(self.writer, "dft{radix}({values});");
        }
    }

    /// Whether the store must see each value just once, as a reduction must.
    pub(super) fn counts_values(&self) -> bool {
        self.pass.task.sinks.reduces || self.transform.summed_run().is_some()
    }

    fn store_item(&mut self, stage: &Stage, values: &str) {
        emit!(self.writer, "if (!is_live) continue;");
        self.locate_line(&self.pass.store, "to", "out");
        if self.pass.task.method == Method::Rader {
            self.each_value(0..stage.width, format!("if (i == 0) {values}[r] = zeroth[line]"));
        }
        if stage.role == Role::Unfold {
            return self.store_unfolded(values);
        }
        self.open_access(&self.pass.store, stage);
        emit!(self.writer, "real2 z = {values}[r];");
        self.store();
        emit!(self.writer, "}}");
    }

    /// Where in `tile` value `r` of item `i` is, for the stage that writes or reads it.
    fn position(&mut self, stage: &Stage, padding: Padding, writes: bool) -> String {
        let Padding { block, gap, pitch } = padding;
        let padded = |at: String| if gap == 0 { at } else { format!("{at} + ({at}) / {block} * {gap}") };
        let step = stage.write_step();
        let (line, element) = match stage.role {
            Role::Butterfly { .. } if writes => {
                let first = padded(format!("(u32)i / {step} * {} + (u32)i % {step}", step * stage.width));
                ("line".into(), format!("(int)({first}) + r * {step}"))
            }
            Role::Butterfly { .. } => {
                ("line".into(), format!("(int)({}) + r * {}", padded("(u32)i".into()), padding.position(stage.count)))
            }
            Role::Copy => ("line".into(), self.in_rader_order("i".into())),
            Role::Unfold => {
                let opposite = format!("(int)(({})({} - bin) / {})", self.unsigned, self.leg.n, self.pass.segments);
                let line = format!("(r == 0 || bin == 0 ? line : {})", self.mirror_line());
                (line, self.in_rader_order(format!("(r == 0 || bin == 0 ? i : {opposite})")))
            }
        };
        format!("{line} * {pitch} + {element}")
    }

    /// Hands the values of the stage before `number` to that stage, through shared memory.
    fn exchange(&mut self, number: usize, padding: Padding) {
        let parts: &[&str] = if self.pass.geometry.split { &[".x", ".y"] } else { &[""] };
        for (turn, part) in parts.iter().enumerate() {
            for writes in [true, false] {
                if !writes || number > 1 || turn > 0 || self.pass.load.is_block {
                    emit!(self.writer, "BARRIER;");
                }
                self.each_item(number - usize::from(writes), |printer, stage, values| {
                    printer.skip_idle(stage);
                    if writes && stage.role == Role::Copy && printer.pass.task.method == Method::Rader {
                        emit!(printer.writer, "if (i == 0) {{ zeroth[line]{part} = {values}[0]{part}; continue; }}");
                    }
                    let shared = format!("tile[{}]", printer.position(stage, padding, writes));
                    let own = format!("{values}[r]{part}");
                    let (target, source) = if writes { (shared, own) } else { (own, shared) };
                    printer.each_value(0..stage.width, format!("{target} = {source}"));
                });
            }
        }
    }
}
