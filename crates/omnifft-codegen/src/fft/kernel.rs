//! Prints one pass as a kernel.
//!
//! Each stage has an array of values in registers: one row for each item that a thread takes. Every
//! loop over it is unrolled, so every index into it is a literal. Idle threads are masked, and
//! never return before a barrier.

use std::collections::BTreeSet;

use omnifft_core::Result;
use omnifft_core::backend::Precision;
use omnifft_ir::DType;

use super::design::Design;
use super::exchange::Padding;
use super::pass::{Access, Core, Format, Geometry, Pass, Role, Slot, Stage};
use super::score::resident_groups;
use super::tables::{Table, Tables};
use super::{butterfly, fold};
use crate::formula::Bindings;
use crate::source::{Loops, Writer, c_type, emit, index_type};
use crate::{Gpu, Source};

const ARITHMETIC: &str = "\
FUNCTION real2 pair(real x, real y) { real2 z; z.x = x; z.y = y; return z; }
FUNCTION real2 conjugate(real2 z) { return pair(z.x, -z.y); }
FUNCTION real2 times(real2 a, real2 b) { return pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
";

pub(super) struct Printer<'a> {
    pub design: &'a Design,
    pub pass: &'a Pass,
    pub tables: &'a mut Tables,
    pub writer: Writer,
    /// The C types of an index into a line.
    pub index: &'static str,
    pub unsigned: &'static str,
    pub bindings: Bindings,
    /// While value `r` of an item is printed, its index is below `span` from `r·span` on, if that is known.
    pub span: Option<usize>,
    stages: Vec<Stage>,
}

/// The source of `pass`, and its last parameters.
///
/// The parameters are the input, the output, the table twice, the design's three factors unless it is
/// fused, the values, and the bindings.
pub(super) fn print(
    gpu: &dyn Gpu,
    design: &Design,
    pass: &Pass,
    tables: &mut Tables,
) -> Result<(Source, Vec<i64>, Bindings)> {
    let (index, unsigned) = if pass.task.len * pass.pieces < 1 << 29 { ("int", "u32") } else { ("i64", "u64") };
    let stages = pass.task.stages(&pass.geometry.radices);
    let resident = resident_groups(&pass.task, &stages, &pass.geometry, gpu.limits());
    let (mut writer, bindings) = (Writer::default(), Bindings::default());
    writer.definitions = arithmetic(design.precision);
    let radices = BTreeSet::from_iter(&pass.geometry.radices);
    writer.definitions.extend(radices.into_iter().map(|&radix| butterfly::function(radix, design.precision)));
    let mut printer = Printer { design, pass, tables, writer, index, unsigned, bindings, span: None, stages };
    let values = printer.declare();
    if let Some(fusion) = &design.fusion {
        printer.writer.definitions += &fold::definitions(fusion);
        printer.define_hooks(fusion, gpu.dialect())?;
    }
    let shared_bytes = printer.body();
    let source = Source { shared_bytes, ..printer.writer.finish(gpu.dialect(), pass.geometry.threads, resident) };
    Ok((source, values, printer.bindings))
}

/// Defines `real`, `real2` and their arithmetic.
pub(super) fn arithmetic(precision: Precision) -> String {
    format!("typedef {} real;\ntypedef {} real2;\n{ARITHMETIC}", c_type(precision.real()), c_type(precision.complex()))
}

impl Printer<'_> {
    /// The type in which `access` finds its elements.
    pub fn stored_type(&self, access: &Access) -> DType {
        let (precision, is_users) = match access.slot {
            Slot::Input => (self.design.stored[0], true),
            Slot::Output => (self.design.stored[1], true),
            Slot::Scratch(_) => (self.design.precision, false),
        };
        let is_real =
            matches!(access.format, Format::Real | Format::Pairs { .. }) || (is_users && self.design.trig.is_some());
        if is_real { precision.real() } else { precision.complex() }
    }

    fn element_type(&self, access: &Access) -> &'static str {
        match self.stored_type(access) {
            dtype if dtype == self.design.precision.real() => "real",
            dtype if dtype == self.design.precision.complex() => "real2",
            dtype => c_type(dtype),
        }
    }

    /// Declares the parameters and finds this work group's tile.
    fn declare(&mut self) -> Vec<i64> {
        let types = [&self.pass.load, &self.pass.store].map(|access| self.element_type(access));
        let (pass, w) = (self.pass, &mut self.writer);
        w.memory(types[0], "in");
        w.memory(types[1], "out");
        // What follows a convolution's middle reads the same tables through a second pointer. The
        // compiler would otherwise keep them in registers from the first half, and spill.
        ["early_table", "late_table"].into_iter().for_each(|name| w.value("GLOBAL const real2* RESTRICT", name));
        emit!(w, "GLOBAL const real2* table = early_table;");
        let fused = self.design.fusion.is_some();
        ["sign", "scale", "signed_scale"].into_iter().filter(|_| !fused).for_each(|name| w.value("real", name));
        ["lines", "in_distance", "out_distance"].into_iter().for_each(|name| w.value("i64", name));
        let groups = pass.groups(&self.design.batch);
        let indices = (0..self.design.batch.len()).filter(|_| fused).map(|axis| format!("batch{axis}"));
        let names = ["in", "out", "piece", "line"].map(String::from).into_iter().chain(indices);
        let loops = Loops::declare(w, &groups, &Vec::from_iter(names.enumerate()));
        loops.locate(w, index_type(groups.points()), "GROUP");
        emit!(
            w,
            "const u32 thread = THREAD % {}, live = lines - line_at < {1} ? lines - line_at : {1};",
            pass.geometry.threads,
            pass.geometry.lines
        );
        let [from, to] =
            [&pass.load, &pass.store].map(|access| pass.tile_loop.map_or(0, |at| access.loop_strides[at] as i64));
        [&[pass.task.lines as i64, from, to], &loops.values[..]].concat()
    }

    /// Prints the stages, and returns the bytes of shared memory that their exchanges need.
    fn body(&mut self) -> usize {
        let (task, geometry) = (&self.pass.task, &self.pass.geometry);
        let paddings: Vec<Padding> =
            self.stages.windows(2).map(|pair| Padding::choose(task, geometry, &pair[0], &pair[1])).collect();
        let (last, folding) = (self.stages[self.stages.len() - 1], self.fusion_at(1).filter(|_| task.ends[1]));
        let states = folding.map(|_| last.count << usize::from(geometry.split));
        let elements = geometry.lines * paddings.iter().map(|padding| padding.pitch).chain(states).max().unwrap_or(0);
        if elements > 0 {
            emit!(self.writer, "LARGE_SHARED({}, tile, {elements});", if geometry.split { "real" } else { "real2" });
        }
        if task.core == Core::Rader {
            emit!(self.writer, "SHARED real2 zeroth[{}];", geometry.lines);
        }
        for (number, stage) in self.stages.iter().enumerate() {
            emit!(self.writer, "real2 v{number}[{}][{}];", stage.rounds(geometry.lines, geometry.threads), stage.width);
        }
        if let Some(fusion) = folding {
            self.start_folds(fusion, last.rounds(geometry.lines, geometry.threads));
        }
        self.each_item(0, Self::load_item);
        for number in 0..self.stages.len() {
            if number > 0 {
                self.exchange(number, paddings[number - 1]);
            }
            self.each_item(number, |printer, stage, values| {
                if number == 0 {
                    printer.twiddle_pass(&printer.pass.load, stage, values);
                }
                printer.butterflies(stage, values);
                if number + 1 == printer.stages.len() {
                    printer.store_item(stage, values);
                } else if let (Role::Unfold, Some(fusion)) = (stage.role, &printer.design.fusion) {
                    printer.refold(fusion, values);
                }
            });
            if matches!(self.stages[number].role, Role::Butterfly { turns: true, .. } | Role::Unfold) {
                emit!(self.writer, "table = late_table;");
            }
        }
        if let Some(fusion) = folding {
            self.finish_folds(fusion, self.stages.len() - 1, last.count);
        }
        elements * task.size / (1 + usize::from(geometry.split))
    }

    /// Prints `body` for each item of a stage that this thread has, with `line`, `i` and `piece` set.
    pub fn each_item(&mut self, number: usize, body: impl FnOnce(&mut Self, &Stage, &str)) {
        let (stage, &Geometry { lines, threads, .. }) = (self.stages[number], &self.pass.geometry);
        let (count, w) = (stage.count, &mut self.writer);
        emit!(w, "UNROLL for (int u = 0; u < {}; u++) {{", stage.rounds(lines, threads));
        // An item's number is `thread + u·threads`. It is cut so that the rounds differ by constants.
        let (divisor, [fast, slow]) = if stage.columns { (lines, ["line", "i"]) } else { (count, ["i", "line"]) };
        match () {
            _ if lines == 1 => emit!(w, "const int line = 0, i = thread + u * {threads};"),
            _ if threads.is_multiple_of(divisor) => emit!(
                w,
                "const int {fast} = thread % {divisor}, {slow} = thread / {divisor} + u * {};",
                threads / divisor
            ),
            _ => emit!(
                w,
                "const int {fast} = (thread + u * {threads}) % {divisor}, {slow} = (thread + u * {threads}) / {divisor};"
            ),
        }
        if !(count * lines).is_multiple_of(threads) {
            emit!(w, "if (thread + u * {threads} >= {}) continue;", count * lines);
        }
        if !self.pass.task.lines.is_multiple_of(lines) {
            emit!(w, "if (line >= live) continue;");
        }
        emit!(self.writer, "const {} piece = {};", self.unsigned, self.piece());
        body(self, &stage, &format!("v{number}[u]"));
        emit!(self.writer, "}}");
    }

    /// The number of the piece that the tile's line number `line` is.
    pub fn piece(&self) -> &'static str {
        match self.pass.tile_loop {
            _ if self.pass.pieces == 1 => "0",
            Some(_) => "piece_at",
            None => "piece_at + line",
        }
    }

    /// Points `pointer` at the item's line in `operand`.
    fn locate_line(&mut self, access: &Access, pointer: &str, operand: &str) {
        let distance =
            if self.pass.tile_loop.is_some() { format!(" + line * {operand}_distance") } else { String::new() };
        let element = self.element_type(access);
        emit!(self.writer, "GLOBAL {element}* {pointer} = {operand} + {operand}_at{distance};");
    }

    /// Opens a loop over the values of an item, with `at` as each one's index in its line.
    pub fn open_values(&mut self, step: usize, band: Option<usize>, stage: &Stage) {
        let (len, pieces, index, count) = (self.pass.task.len, self.pass.pieces, self.index, stage.count);
        self.span = (step == pieces).then_some(count * step);
        let banded =
            |at: &str, band: usize, height: usize| format!("{at} / {band} * {} + {at} % {band}", band * height);
        let (first, item_step, value_step) = match band {
            Some(band) if step == pieces => (banded("piece", band, len), band, count * band),
            Some(band) if count % band == 0 => {
                (format!("piece * {band} + {}", banded("(u32)i", band, pieces)), 0, count * pieces)
            }
            Some(band) => {
                (format!("piece * {band} + {}", banded(&format!("(u32)(i + r * {count})"), band, pieces)), 0, 0)
            }
            None if step == pieces => ("piece".into(), step, count * step),
            None => (banded("piece", step, len), step, count * step),
        };
        emit!(self.writer, "UNROLL for (int r = 0; r < {}; r++) {{", stage.width);
        emit!(
            self.writer,
            "const {index} at = ({index})({first}) + ({index})i * {item_step} + ({index})r * {value_step};"
        );
    }

    fn load_item(&mut self, stage: &Stage, values: &str) {
        self.locate_line(&self.pass.load, "from", "in");
        self.open_values(self.pass.load.step, self.pass.load.band, stage);
        self.load();
        emit!(self.writer, "{values}[r] = z;");
        emit!(self.writer, "}}");
    }

    fn butterflies(&mut self, stage: &Stage, values: &str) {
        let (Role::Butterfly { done, turns }, radix) = (stage.role, stage.width) else { return };
        if done > 1 {
            let roots = self.tables.offset(Table::Roots { rows: radix - 1, columns: done, step: 1, n: done * radix });
            let root = format!("(table + {roots} + (u32)i % {done})[(r - 1) * {done}]");
            emit!(self.writer, "UNROLL for (int r = 1; r < {radix}; r++) {values}[r] = times({values}[r], {root});");
        }
        emit!(self.writer, "dft{radix}({values});");
        if turns {
            self.middle(stage, values);
            emit!(self.writer, "dft{radix}({values});");
        }
    }

    fn store_item(&mut self, stage: &Stage, values: &str) {
        self.locate_line(&self.pass.store, "to", "out");
        if self.pass.task.core == Core::Rader {
            emit!(
                self.writer,
                "UNROLL for (int r = 0; r < {}; r++) if (i == 0) {values}[r] = zeroth[line];",
                stage.width
            );
        }
        if stage.role == Role::Unfold {
            return self.store_unfolded(values);
        }
        self.twiddle_pass(&self.pass.store, stage, values);
        self.open_values(self.pass.store.step, self.pass.store.band, stage);
        emit!(self.writer, "real2 z = {values}[r];");
        self.store();
        emit!(self.writer, "}}");
    }

    /// Where in its line of the tile value `r` of item `i` is, for the stage that writes or reads it.
    fn position(&mut self, stage: &Stage, padding: Padding, writes: bool) -> String {
        let padded = |at: String| {
            if padding.gap == 0 { at } else { format!("{at} + ({at}) / {} * {}", padding.block, padding.gap) }
        };
        let (step, n) = (stage.write_step(), self.design.n);
        let element = match stage.role {
            Role::Butterfly { .. } if writes => {
                return format!(
                    "(int)({}) + r * {step}",
                    padded(format!("(u32)i / {step} * {} + (u32)i % {step}", step * stage.width))
                );
            }
            Role::Butterfly { .. } => {
                return format!("(int)({}) + r * {}", padded("(u32)i".into()), padding.position(stage.count));
            }
            Role::Copy => "i".into(),
            Role::Unfold => format!("(r == 0 || i == 0 ? i : {n} - i)"),
        };
        match self.pass.task.core {
            Core::Rader => format!("(int)table[{} + {element}].x", self.tables.offset(Table::Logarithms { p: n })),
            _ => element,
        }
    }

    /// Hands the values of the stage before `number` to that stage, through shared memory.
    fn exchange(&mut self, number: usize, padding: Padding) {
        let parts: &[&str] = if self.pass.geometry.split { &[".x", ".y"] } else { &[""] };
        for (turn, part) in parts.iter().enumerate() {
            for writes in [true, false] {
                if !writes || number > 1 || turn > 0 {
                    emit!(self.writer, "BARRIER;");
                }
                self.each_item(number - usize::from(writes), |printer, stage, values| {
                    if writes && stage.role == Role::Copy && printer.pass.task.core == Core::Rader {
                        emit!(printer.writer, "if (i == 0) {{ zeroth[line]{part} = {values}[0]{part}; continue; }}");
                    }
                    let shared =
                        format!("tile[line * {} + {}]", padding.pitch, printer.position(stage, padding, writes));
                    let own = format!("{values}[r]{part}");
                    let (target, source) = if writes { (shared, own) } else { (own, shared) };
                    emit!(printer.writer, "UNROLL for (int r = 0; r < {}; r++) {target} = {source};", stage.width);
                });
            }
        }
    }
}
