//! Prints the kernels of a transform.
//!
//! This file has what surrounds the legs of a kernel. `stages` has the steps of each leg, `tile` finds its lines, and `butterfly`
//! has its arithmetic. `hooks` has its loads and stores, to which `rader` adds that algorithm's order, `trig` cosine and sine
//! transforms, `fused` and `early` a user's math, and `reduce` a closing reduction.

mod butterfly;
mod early;
mod fused;
mod hooks;
mod rader;
mod reduce;
mod stages;
mod tile;
mod trig;

use std::collections::BTreeSet;

use omnifft_core::Result;
use omnifft_core::backend::{Direction, Precision};
use omnifft_ir::DType;

use super::graph::from_bits;
use super::{Binding, Location, Printed, Writer, c_type, emit};
use crate::design::padding::Padding;
use crate::design::pass::{Area, Format, Geometry, Method, Pass, PassAccess, Stage};
use crate::design::score::{Fitted, resident_groups};
use crate::design::tables::Tables;
use crate::design::transform::LineTransform;
use crate::design::{Design, Leg};
use crate::{Dialect, Limits};

const ARITHMETIC: &str = "\
FUNCTION real2 pair(real x, real y) { real2 z; z.x = x; z.y = y; return z; }
FUNCTION real2 conjugate(real2 z) { return pair(z.x, -z.y); }
FUNCTION real2 times(real2 a, real2 b) { return pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
";

/// A pass, with its stages and the layout of each exchange between two of them.
struct Staged<'a> {
    leg: &'a Leg,
    pass: &'a Pass,
    stages: Vec<Stage>,
    paddings: Vec<Padding>,
}

impl<'a> Staged<'a> {
    fn new((leg, pass @ Pass { task, geometry, .. }): (&'a Leg, &'a Pass)) -> Self {
        let stages = task.stages(&geometry.radices);
        let paddings = stages.windows(2).map(|pair| Padding::choose(task, geometry, &pair[0], &pair[1])).collect();
        Self { leg, pass, stages, paddings }
    }

    fn fitted(&self) -> Fitted<'_> {
        let Geometry { lines, threads, split, .. } = self.pass.geometry;
        Fitted { task: &self.pass.task, stages: &self.stages, lines, threads, split }
    }

    /// The elements of `tile` that it uses.
    fn shared_elements(&self) -> usize {
        let Pass { task, geometry, .. } = self.pass;
        let states =
            task.sinks.reduces.then_some(self.stages[self.stages.len() - 1].count << usize::from(geometry.split));
        let pitch = self.paddings.iter().map(|padding| padding.pitch).chain(states).max().unwrap_or(0);
        (geometry.lines * pitch).max(self.pass.width() * task.block_pitch().unwrap_or(0))
    }
}

/// Prints one pass of one leg.
struct Printer<'a> {
    leg: &'a Leg,
    transform: &'a LineTransform,
    pass: &'a Pass,
    stages: &'a [Stage],
    tables: &'a mut Tables,
    writer: Writer<'a>,
    /// The C types of an index into a line.
    index: &'static str,
    unsigned: &'static str,
    /// While value `r` of an item is printed, its index is below `span` from `r·span` on, if that is known.
    span: Option<usize>,
    /// Whether what is being printed runs only in tiles whose lines are all live.
    is_whole_tile: bool,
}

/// The kernels of `design`, and the tables that they read.
pub(crate) fn print(design: &Design, dialect: &Dialect, limits: &Limits) -> Result<(Vec<Printed>, Tables)> {
    let (mut kernels, mut tables) = (Vec::new(), Tables::default());
    for number in 0..design.passes() {
        kernels.push(kernel(&Vec::from_iter(design.kernel(number).map(Staged::new)), &mut tables, dialect, limits)?);
    }
    let closed = design.legs.iter().filter(|leg| leg.states() > 0);
    kernels.extend(closed.map(|leg| reduce::closing_kernel(leg, dialect, limits)));
    Ok((kernels, tables))
}

fn kernel(legs: &[Staged], tables: &mut Tables, dialect: &Dialect, limits: &Limits) -> Result<Printed> {
    let (&Staged { leg, pass, .. }, last) = (&legs[0], &legs[legs.len() - 1]);
    let (precision, Geometry { threads, split, .. }) = (leg.transform.precision, &pass.geometry);
    let mut writer = start(dialect, *threads, precision);
    writer.needs.resident_groups = Some(resident_groups(&Vec::from_iter(legs.iter().map(Staged::fitted)), limits));
    let radices = BTreeSet::from_iter(legs.iter().flat_map(|own| &own.pass.geometry.radices));
    writer.definitions.extend(radices.into_iter().map(|&radix| butterfly::function(radix, precision)));
    let groups = tile::declare(&mut writer, (&leg.transform, pass), (&last.leg.transform, last.pass));

    let elements = legs.iter().map(Staged::shared_elements).max().unwrap_or(0);
    writer.needs.shared_bytes = elements * pass.task.size / (1 + usize::from(*split));
    if elements > 0 {
        emit!(writer, "LARGE_SHARED({}, tile, {elements});", if *split { "real" } else { "real2" });
    }
    let by_rader = legs.iter().filter(|own| own.pass.task.method == Method::Rader);
    if let Some(lines) = by_rader.map(|own| own.pass.geometry.lines).max() {
        emit!(writer, "SHARED real2 zeroth[{lines}];");
    }
    let (index, unsigned) = if pass.task.len * pass.segments < 1 << 29 { ("int", "u32") } else { ("i64", "u64") };
    let mut printer = Printer {
        leg,
        transform: &leg.transform,
        pass,
        stages: &[],
        tables,
        writer,
        index,
        unsigned,
        span: None,
        is_whole_tile: false,
    };
    for Staged { leg, pass, stages, paddings } in legs {
        printer = Printer { leg, transform: &leg.transform, pass, stages, span: None, ..printer };
        emit!(printer.writer, "{{");
        printer.declare();
        printer.define_hooks()?;
        printer.body(paddings);
        emit!(printer.writer, "}}");
        printer.writer.leg += 1;
    }
    Ok(printer.writer.finish(groups))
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
fn location(leg: &Leg, slot: Area) -> Location {
    let scratch = |elements| Location::Scratch(elements * leg.transform.precision.complex().size());
    match (slot, &leg.transform.hooked) {
        (Area::Scratch(start), _) => scratch(start),
        (Area::Input, None) => Location::Argument(0),
        (Area::Output, None) => Location::Argument(1),
        (Area::Output, Some(_)) if leg.states() > 0 => scratch(leg.scratch_elements),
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

    /// Declares the parameters that are this leg's own.
    fn declare(&mut self) {
        let (pass, leg) = (self.pass, self.writer.leg);
        for (name, access) in [("in", &pass.load), ("out", &pass.store)].into_iter().filter(|own| !own.1.is_block) {
            self.writer.needs.double |= self.stored_type(access).part() == DType::F64;
            self.writer.memory(self.element_type(access), name, location(self.leg, access.slot));
            let (name, distance) = (format!("{name}_distance"), pass.tile.cut.map_or(0, |at| access.loop_strides[at]));
            match i32::try_from(distance) {
                Ok(distance) => self.writer.parameter("i32", &name, Binding::Word(distance as u32)),
                Err(_) => self.writer.long(&name, distance as i64),
            }
        }
        // Each leg, and what follows a convolution's middle, reads the same tables through a pointer of its own. The
        // compiler would otherwise keep them in registers from before, and spill.
        for name in ["early_table", "late_table"] {
            self.writer.parameter(
                "GLOBAL const real2* RESTRICT",
                &format!("{name}{leg}"),
                Binding::Base(Location::Table),
            );
        }
        emit!(self.writer, "GLOBAL const real2* table = early_table{leg};");
        for (name, factor) in self.factors() {
            let binding = match self.transform.precision {
                Precision::Single => Binding::Word(self.bits(factor) as u32),
                _ => Binding::Long(self.bits(factor)),
            };
            // As parameters, they let one kernel serve both directions and every norm.
            let value = if self.transform.hooked.is_some() { self.literal(factor) } else { format!("{name}{leg}") };
            if self.transform.hooked.is_none() {
                self.writer.parameter("real", &value, binding);
            }
            emit!(self.writer, "const real {name} = {value};");
        }
    }
}
