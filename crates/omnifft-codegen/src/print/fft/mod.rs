//! Prints each pass of a transform as a kernel.
//!
//! Each stage has an array of values in registers: one row for each item that a thread takes. Every
//! loop over it is unrolled, so every index into it is a literal. Idle threads are masked, and
//! never return before a barrier.
//!
//! This file has the stages. `butterfly` has their arithmetic, and `hooks` the loads and stores around them, to which
//! `trig` adds cosine and sine transforms, `fused` a user's math and `reduce` a closing reduction.

mod butterfly;
mod fused;
mod hooks;
mod reduce;
mod trig;

use std::collections::BTreeSet;
use std::ops::Range;

use omnifft_core::Result;
use omnifft_core::backend::{Direction, Precision};
use omnifft_ir::DType;

use super::graph::from_bits;
use super::{Binding, Location, Loops, Printed, Writer, c_type, emit, index_type};
use crate::design::Design;
use crate::design::padding::Padding;
use crate::design::pass::{Area, Format, Geometry, Method, Pass, PassAccess, Role, Stage, Workload};
use crate::design::score::resident_groups;
use crate::design::tables::{Table, Tables};
use crate::design::transform::LineTransform;
use crate::{Dialect, Limits};

const ARITHMETIC: &str = "\
FUNCTION real2 pair(real x, real y) { real2 z; z.x = x; z.y = y; return z; }
FUNCTION real2 conjugate(real2 z) { return pair(z.x, -z.y); }
FUNCTION real2 times(real2 a, real2 b) { return pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
";

struct Printer<'a> {
    design: &'a Design,
    transform: &'a LineTransform,
    pass: &'a Pass,
    tables: &'a mut Tables,
    writer: Writer<'a>,
    /// The C types of an index into a line.
    index: &'static str,
    unsigned: &'static str,
    /// While value `r` of an item is printed, its index is below `span` from `r·span` on, if that is known.
    span: Option<usize>,
    stages: Vec<Stage>,
}

/// The kernels of `design`, and the tables that they read.
pub(crate) fn print(design: &Design, dialect: &Dialect, limits: &Limits) -> Result<(Vec<Printed>, Tables)> {
    let transform = &*design.transform;
    let mut kernels = Vec::new();
    let mut tables = Tables::default();
    for pass in &design.passes {
        let (index, unsigned) = if pass.task.len * pass.segments < 1 << 29 { ("int", "u32") } else { ("i64", "u64") };
        let stages = pass.task.stages(&pass.geometry.radices);
        let mut writer = start(dialect, pass.geometry.threads, transform.precision);
        writer.needs.resident_groups = Some(resident_groups(&pass.task, &stages, &pass.geometry, limits));
        let radices = BTreeSet::from_iter(&pass.geometry.radices);
        writer.definitions.extend(radices.into_iter().map(|&radix| butterfly::function(radix, transform.precision)));
        let tables = &mut tables;
        let mut printer = Printer { design, transform, pass, tables, writer, index, unsigned, span: None, stages };
        let groups = printer.declare();
        printer.define_hooks()?;
        printer.body();
        kernels.push(printer.writer.finish(groups));
    }
    kernels.extend((design.states() > 0).then(|| reduce::closing_kernel(design, dialect, limits)));
    Ok((kernels, tables))
}

/// Starts a kernel that has `real`, `real2` and their arithmetic.
fn start(dialect: &Dialect, threads: usize, precision: Precision) -> Writer<'_> {
    let mut writer = Writer::new(dialect, threads);
    let real = c_type(precision.real());
    let complex = c_type(precision.complex());
    writer.definitions = format!("typedef {real} real;\ntypedef {complex} real2;\n{ARITHMETIC}");
    writer.needs.double = precision == Precision::Double;
    writer
}

/// Where `slot` is. A user's hooks address their own memory, so with them the output is the states of reductions, and
/// the table stands in for what is unused.
fn location(design: &Design, slot: Area) -> Location {
    let scratch = |elements| Location::Scratch(elements * design.transform.precision.complex().size());
    match (slot, &design.transform.hooked) {
        (Area::Scratch(start), _) => scratch(start),
        (Area::Input, None) => Location::Argument(0),
        (Area::Output, None) => Location::Argument(1),
        (Area::Output, Some(_)) if design.states() > 0 => scratch(design.scratch_elements),
        (_, Some(_)) => Location::Table,
    }
}

impl Printer<'_> {
    /// The bits of `value` as a `real`.
    fn bits(&self, value: f64) -> u64 {
        if self.transform.precision == Precision::Single { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    fn literal(&self, value: f64) -> String {
        from_bits(self.transform.precision.real(), &format!("{:#x}", self.bits(value)))
    }

    /// The factors on the imaginary parts that are loaded, and on the real and the imaginary parts that are stored.
    fn factors(&self) -> [(&'static str, f64); 3] {
        let sign = if self.transform.direction == Direction::Forward { 1.0 } else { -1.0 };
        let last_sign = if self.transform.middle().is_some() { -sign } else { sign };
        [("sign", sign), ("scale", self.transform.scale), ("signed_scale", last_sign * self.transform.scale)]
    }

    /// The type in which `access` finds its elements.
    fn stored_type(&self, access: &PassAccess) -> DType {
        let (precision, is_users) = match access.slot {
            Area::Input => (self.transform.input.stored, true),
            Area::Output => (self.transform.output.stored, true),
            Area::Scratch(_) => (self.transform.precision, false),
        };
        let is_real =
            matches!(access.format, Format::Real | Format::Pairs { .. }) || (is_users && self.transform.trig.is_some());
        if is_real { precision.real() } else { precision.complex() }
    }

    fn element_type(&self, access: &PassAccess) -> &'static str {
        match self.stored_type(access) {
            dtype if dtype == self.transform.precision.real() => "real",
            dtype if dtype == self.transform.precision.complex() => "real2",
            dtype => c_type(dtype),
        }
    }

    /// Declares the parameters and finds this work group's tile. Returns the number of work groups.
    fn declare(&mut self) -> usize {
        let pass = self.pass;
        let operands = [("in", &pass.load), ("out", &pass.store)];
        for (name, access) in operands {
            self.writer.needs.double |= self.stored_type(access).part() == DType::F64;
            self.writer.memory(self.element_type(access), name, location(self.design, access.slot));
        }
        // What follows a convolution's middle reads the same tables through a second pointer. The
        // compiler would otherwise keep them in registers from the first half, and spill.
        for name in ["early_table", "late_table"] {
            self.writer.parameter("GLOBAL const real2* RESTRICT", name, Binding::Base(Location::Table));
        }
        emit!(self.writer, "GLOBAL const real2* table = early_table;");
        let is_hooked = self.transform.hooked.is_some();
        for (name, factor) in self.factors().into_iter().filter(|_| !is_hooked) {
            let binding = match self.transform.precision {
                Precision::Single => Binding::Word(self.bits(factor) as u32),
                _ => Binding::Long(self.bits(factor)),
            };
            self.writer.parameter("real", name, binding);
        }
        let w = &mut self.writer;
        w.long("lines", pass.task.lines as i64);
        for (name, access) in operands {
            w.long(&format!("{name}_distance"), pass.tile_loop.map_or(0, |at| access.loop_strides[at] as i64));
        }
        let groups = pass.groups(&self.transform.batch);
        let indices = (0..self.transform.batch.len()).filter(|_| is_hooked).map(|axis| format!("batch{axis}"));
        let names = ["in", "out", "segment", "line"].map(String::from).into_iter().chain(indices);
        let loops = Loops::declare(w, "i", &groups, &Vec::from_iter(names.enumerate()));
        loops.locate(w, index_type(groups.points()), "GROUP");
        let Geometry { lines, threads, .. } = pass.geometry;
        emit!(w, "const u32 thread = THREAD % {threads};");
        emit!(w, "const u32 live = lines - line_at < {lines} ? lines - line_at : {lines};");
        groups.points()
    }

    /// Prints the stages, and the exchanges between them.
    fn body(&mut self) {
        let Pass { task, geometry, .. } = self.pass;
        let paddings: Vec<Padding> =
            self.stages.windows(2).map(|pair| Padding::choose(task, geometry, &pair[0], &pair[1])).collect();
        let last = self.stages[self.stages.len() - 1];
        let states = task.sinks.reduces.then_some(last.count << usize::from(geometry.split));
        let elements = geometry.lines * paddings.iter().map(|padding| padding.pitch).chain(states).max().unwrap_or(0);
        self.writer.needs.shared_bytes = elements * task.size / (1 + usize::from(geometry.split));
        if elements > 0 {
            emit!(self.writer, "LARGE_SHARED({}, tile, {elements});", if geometry.split { "real" } else { "real2" });
        }
        if task.method == Method::Rader {
            emit!(self.writer, "SHARED real2 zeroth[{}];", geometry.lines);
        }
        let takes_turns = self.open_turns();
        for (number, stage) in self.stages.iter().enumerate() {
            emit!(self.writer, "real2 v{number}[{}][{}];", stage.rounds(geometry.lines, geometry.threads), stage.width);
        }
        self.start_reductions(last.rounds(geometry.lines, geometry.threads));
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
                } else if let (Role::Unfold, Some(hooked)) = (stage.role, &printer.transform.hooked) {
                    printer.refold(hooked, values);
                }
            });
            if matches!(self.stages[number].role, Role::Butterfly { turns: true, .. } | Role::Unfold) {
                emit!(self.writer, "table = late_table;");
            }
        }
        self.finish_reductions(self.stages.len() - 1, last.count);
        if takes_turns {
            emit!(self.writer, "}}");
        }
    }

    /// Prints `body` for each item of a stage that this thread has, with `line`, `i` and `segment` set.
    fn each_item(&mut self, number: usize, body: impl FnOnce(&mut Self, &Stage, &str)) {
        let stage = self.stages[number];
        let Geometry { lines, threads, .. } = self.pass.geometry;
        let count = stage.count;
        let w = &mut self.writer;
        emit!(w, "UNROLL for (int u = 0; u < {}; u++) {{", stage.rounds(lines, threads));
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
        if !self.pass.task.lines.is_multiple_of(lines) {
            emit!(w, "if (line >= live) continue;");
        }
        emit!(self.writer, "const {} segment = {};", self.unsigned, self.segment());
        body(self, &stage, &format!("v{number}[u]"));
        emit!(self.writer, "}}");
    }

    /// The number of the segment that the tile's line number `line` is.
    fn segment(&self) -> &'static str {
        match self.pass.tile_loop {
            _ if self.pass.segments == 1 => "0",
            Some(_) => "segment_at",
            None => "segment_at + line",
        }
    }

    /// Points `pointer` at the item's line in `operand`.
    fn locate_line(&mut self, access: &PassAccess, pointer: &str, operand: &str) {
        let distance = self.pass.tile_loop.map_or(String::new(), |_| format!(" + line * {operand}_distance"));
        let element = self.element_type(access);
        emit!(self.writer, "GLOBAL {element}* {pointer} = {operand} + {operand}_at{distance};");
    }

    /// Opens a loop over the values of an item, with `at` as each one's index in its line.
    fn open_values(&mut self, step: usize, band: Option<usize>, stage: &Stage) {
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
    fn each_value(&mut self, Range { start, end }: Range<usize>, statement: String) {
        emit!(self.writer, "UNROLL for (int r = {start}; r < {end}; r++) {statement};");
    }

    fn load_item(&mut self, stage: &Stage, values: &str) {
        self.locate_line(&self.pass.load, "from", "in");
        self.open_values(self.pass.load.step, self.pass.load.band, stage);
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

    fn store_item(&mut self, stage: &Stage, values: &str) {
        self.locate_line(&self.pass.store, "to", "out");
        if self.pass.task.method == Method::Rader {
            self.each_value(0..stage.width, format!("if (i == 0) {values}[r] = zeroth[line]"));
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
        let Padding { block, gap, .. } = padding;
        let padded = |at: String| if gap == 0 { at } else { format!("{at} + ({at}) / {block} * {gap}") };
        let step = stage.write_step();
        let n = self.design.n;
        let element = match stage.role {
            Role::Butterfly { .. } if writes => {
                let first = padded(format!("(u32)i / {step} * {} + (u32)i % {step}", step * stage.width));
                return format!("(int)({first}) + r * {step}");
            }
            Role::Butterfly { .. } => {
                return format!("(int)({}) + r * {}", padded("(u32)i".into()), padding.position(stage.count));
            }
            Role::Copy => "i".into(),
            Role::Unfold => format!("(r == 0 || i == 0 ? i : {n} - i)"),
        };
        match self.pass.task.method {
            Method::Rader => format!("(int)table[{} + {element}].x", self.tables.offset(Table::Logarithms { p: n })),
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
                    if writes && stage.role == Role::Copy && printer.pass.task.method == Method::Rader {
                        emit!(printer.writer, "if (i == 0) {{ zeroth[line]{part} = {values}[0]{part}; continue; }}");
                    }
                    let shared =
                        format!("tile[line * {} + {}]", padding.pitch, printer.position(stage, padding, writes));
                    let own = format!("{values}[r]{part}");
                    let (target, source) = if writes { (shared, own) } else { (own, shared) };
                    printer.each_value(0..stage.width, format!("{target} = {source}"));
                });
            }
        }
    }
}
