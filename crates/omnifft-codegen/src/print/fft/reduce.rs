//! Prints the reductions that close a hooked transform.
//!
//! A state is a `real2`: the value, and its position as an integer in the bits of the second part. That is offset to be a
//! normal number, since a GPU may flush a subnormal one to 0 as it moves it. Each item combines its own values, and a
//! tree in shared memory combines the items of a line. If a line has several segments, a small kernel combines
//! those. The order never depends on timing.

use omnifft_core::backend::Precision;
use omnifft_core::internal::fusion::{Aggregate, Target};
use omnifft_ir::DType;

use super::{Printer, location, start};
use crate::design::Leg;
use crate::design::pass::{Area, Geometry};
use crate::design::transform::LineTransform;
use crate::print::formula::Point;
use crate::print::{Printed, Writer, emit, index_type};
use crate::{Dialect, Limits};

/// The states that a thread combines at each level of the tree.
const FAN_IN: usize = 8;

pub(super) fn state(value: &str, position: &str) -> String {
    format!("pair({value}, FROM_POSITION((u32){position}))")
}

/// The state that changes no other.
fn neutral(aggregate: Aggregate) -> String {
    let value = match aggregate {
        Aggregate::Sum { .. } => "0",
        Aggregate::Max => "F32(0xff800000u)",
        Aggregate::Min => "F32(0x7f800000u)",
    };
    state(value, "0x7effffffu")
}

/// Defines `combine{number}`, which combines two states.
pub(super) fn definitions(transform: &LineTransform) -> String {
    let mut text = String::from(match transform.precision {
        Precision::Single => {
            "#define FROM_POSITION(p) F32(p + 0x00800000u)\n#define POSITION(z) (BITS32(z.y) - 0x00800000u)\n"
        }
        _ => "#define FROM_POSITION(p) F64((u64)p | (u64)1 << 62)\n#define POSITION(z) (u32)BITS64(z.y)\n",
    });
    for (number, aggregate, target) in transform.reductions() {
        let beats = if aggregate == Aggregate::Max { '>' } else { '<' };
        let body = match (aggregate, target) {
            (Aggregate::Sum { .. }, _) => "return pair(a.x + b.x, a.y);".into(),
            (_, Target::Reduce { position: None, .. }) => format!("return (a.x {beats} b.x) | (a.x != a.x) ? a : b;"),
            _ => format!(
                "bool first = POSITION(b) < POSITION(a), stays = (a.x {beats}= b.x) | (a.x != a.x); \
                 return (first & ((b.x {beats}= a.x) | (b.x != b.x))) | !(first | stays) ? b : a;"
            ),
        };
        text += &format!("FUNCTION real2 combine{number}(real2 a, real2 b) {{ {body} }}\n");
    }
    text
}

/// Writes the results of the state `total`.
fn finish(point: &mut Point, target: &Target, real: DType) {
    let Target::Reduce { aggregate, value, position } = target else { return };
    if let Some(place) = value {
        let divisor = if let Aggregate::Sum { divisor } = *aggregate { divisor } else { 1 };
        point.assign(place, real, &format!("total.x / (real){divisor}"));
    }
    if let Some((_, place)) = position {
        point.assign(place, DType::U64, "POSITION(total)");
    }
}

/// States in shared memory, `count` for each of `lines` lines. `tile` holds reals if it is `split`.
struct Tree {
    lines: usize,
    count: usize,
    threads: usize,
    split: bool,
}

impl Tree {
    fn get(&self, item: &str) -> String {
        let at = format!("line * {} + {item}", self.count);
        if self.split { format!("pair(tile[2 * ({at})], tile[2 * ({at}) + 1])") } else { format!("tile[{at}]") }
    }

    fn set(&self, w: &mut Writer, item: &str, state: &str) {
        let at = format!("line * {} + {item}", self.count);
        match self.split {
            true => emit!(w, "tile[2 * ({at})] = {state}.x; tile[2 * ({at}) + 1] = {state}.y;"),
            false => emit!(w, "tile[{at}] = {state};"),
        }
    }

    /// Reduces each line, and leaves open a scope that has its `line` and its `total`.
    fn reduce(&self, w: &mut Writer, number: usize) {
        let &Self { lines, threads, count: mut left, .. } = self;
        loop {
            let next = left.div_ceil(FAN_IN);
            emit!(w, "BARRIER;");
            emit!(w, "for (int task = thread; task < {}; task += {threads}) {{", lines * next);
            emit!(w, "const int line = task / {next}, item = task % {next};");
            emit!(w, "real2 total = {};", self.get("item"));
            let other = self.get(&format!("item + q * {next}"));
            let combine = format!("total = combine{number}(total, {other})");
            emit!(w, "UNROLL for (int q = 1; q < {FAN_IN}; q++) if (item + q * {next} < {left}) {combine};");
            if next == 1 {
                return;
            }
            self.set(w, "item", "total");
            emit!(w, "}}");
            left = next;
        }
    }
}

impl Printer<'_> {
    /// Declares the states of the last stage's items, if this pass reduces.
    pub(super) fn start_reductions(&mut self, rounds: usize) {
        for (number, aggregate, _) in self.transform.reductions().filter(|_| self.pass.task.sinks.reduces) {
            emit!(self.writer, "real2 state{number}[{rounds}];");
            emit!(self.writer, "UNROLL for (int u = 0; u < {rounds}; u++) state{number}[u] = {};", neutral(aggregate));
        }
    }

    /// Combines those states. A segment's goes to `out`, and a whole line's becomes its results.
    pub(super) fn finish_reductions(&mut self, last: usize, count: usize) {
        let Printer { pass, transform, .. } = *self;
        let Geometry { lines, threads, split, .. } = pass.geometry;
        let tree = Tree { lines, count, threads, split };
        for (which, (number, _, target)) in transform.reductions().filter(|_| pass.task.sinks.reduces).enumerate() {
            emit!(self.writer, "BARRIER;");
            self.each_item(last, |printer, _, _| tree.set(&mut printer.writer, "i", &format!("state{number}[u]")));
            tree.reduce(&mut self.writer, number);
            self.place_line();
            emit!(self.writer, "if (!is_live) continue;");
            if pass.segments == 1 {
                self.at_points(None, 1, |point| finish(point, target, transform.precision.real()));
            } else {
                let mut line = "0".to_string();
                for (index, &len) in self.batch_index().iter().zip(&transform.batch) {
                    line = format!("({line} * {} + {index})", self.writer.number(len as i64));
                }
                let first = format!("({line} * {} + {which}) * {}", transform.reductions().count(), pass.segments);
                emit!(self.writer, "((GLOBAL real2*)out)[{first} + segment] = total;");
            }
            emit!(self.writer, "}}");
        }
    }
}

/// The kernel that combines the states of each line's segments, with a work group for each line.
pub(super) fn closing_kernel(leg: &Leg, dialect: &Dialect, limits: &Limits) -> Printed {
    let transform = &leg.transform;
    let segments = leg.passes[leg.passes.len() - 1].segments;
    let threads = limits.usual_threads().min(segments.next_power_of_two());
    let kinds = transform.reductions().count();
    let mut writer = start(dialect, threads, transform.precision);
    let w = &mut writer;
    w.definitions += &definitions(transform);
    w.memory("real2", "states", location(leg, Area::Output));
    emit!(w, "SHARED real2 tile[{threads}];");
    emit!(w, "const int thread = THREAD, line = 0;");
    emit!(w, "{} i0 = GROUP;", index_type(transform.lines()));
    let batch = w.indices(transform.hooked.as_ref().map_or(&[], |hooked| &hooked.batch));
    let tree = Tree { lines: 1, count: threads, threads, split: false };
    for (which, (number, aggregate, target)) in transform.reductions().enumerate() {
        let own = format!("own{number}");
        let state = format!("states[((i64)GROUP * {kinds} + {which}) * {segments} + segment]");
        emit!(w, "real2 {own} = {};", neutral(aggregate));
        let combine = format!("{own} = combine{number}({own}, {state})");
        emit!(w, "for (i64 segment = thread; segment < {segments}; segment += {threads}) {combine};");
        emit!(w, "BARRIER;");
        tree.set(w, "thread", &own);
        tree.reduce(w, number);
        let mut point = Point { writer: w, batch: &batch, line: None, width: 1 };
        finish(&mut point, target, transform.precision.real());
        emit!(w, "}}");
    }
    writer.finish(transform.lines())
}
