//! Prints the reduction that closes a pipeline.
//!
//! A state is a `real2`: the value, and the bits of its position. Each item folds its own values, and a
//! tree in shared memory folds the items of a line. If a line has several pieces, a small kernel folds
//! those. The order never depends on timing.

use omnifft_core::backend::Precision;
use omnifft_core::internal::fusion::{Aggregate, HookedTransform, Target};
use omnifft_ir::DType;

use super::design::Design;
use super::kernel::{Printer, arithmetic};
use crate::formula::{Bindings, Point};
use crate::source::{Writer, emit, index_type};
use crate::{Gpu, Source};

/// The states that a thread combines at each level of the tree.
const FAN_IN: usize = 8;

/// Each sink that folds, with its number.
pub(super) fn folds(fusion: &HookedTransform) -> impl Iterator<Item = (usize, Aggregate, &Target)> {
    fusion.sinks.iter().enumerate().filter_map(|(number, sink)| match sink.target {
        Target::Reduce { fold, .. } => Some((number, fold, &sink.target)),
        Target::Store(_) => None,
    })
}

pub(super) fn state(value: &str, position: &str) -> String {
    format!("pair({value}, FROM_POSITION((u32){position}))")
}

/// The state that changes no other.
fn neutral(fold: Aggregate) -> String {
    let value = match fold {
        Aggregate::Sum { .. } => "0",
        Aggregate::Max => "F32(0xff800000u)",
        Aggregate::Min => "F32(0x7f800000u)",
    };
    state(value, "0xffffffffu")
}

/// Defines `fold{number}`, which combines two states.
pub(super) fn definitions(fusion: &HookedTransform) -> String {
    let mut text = String::from(match fusion.precision {
        Precision::Single => "#define FROM_POSITION(p) F32(p)\n#define POSITION(z) BITS32(z.y)\n",
        _ => "#define FROM_POSITION(p) F64((u64)p)\n#define POSITION(z) (u32)BITS64(z.y)\n",
    });
    for (number, fold, target) in folds(fusion) {
        let beats = if fold == Aggregate::Max { '>' } else { '<' };
        let body = match (fold, target) {
            (Aggregate::Sum { .. }, _) => "return pair(a.x + b.x, a.y);".into(),
            (_, Target::Reduce { position: None, .. }) => format!("return (a.x {beats} b.x) | (a.x != a.x) ? a : b;"),
            _ => format!(
                "bool first = POSITION(b) < POSITION(a), stays = (a.x {beats}= b.x) | (a.x != a.x); \
                 return (first & ((b.x {beats}= a.x) | (b.x != b.x))) | !(first | stays) ? b : a;"
            ),
        };
        text += &format!("FUNCTION real2 fold{number}(real2 a, real2 b) {{ {body} }}\n");
    }
    text
}

/// Writes the results of the state `total`.
fn finish(point: &mut Point<'_>, target: &Target, real: DType) {
    let Target::Reduce { fold, value, position } = target else { return };
    if let Some(place) = value {
        let divisor = if let Aggregate::Sum { divisor } = *fold { divisor } else { 1 };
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

    /// Folds each of the `live` lines, and leaves open a scope that has its `line` and its `total`.
    fn fold(&self, w: &mut Writer, number: usize) {
        let (&Self { lines, threads, .. }, mut left) = (self, self.count);
        loop {
            let next = left.div_ceil(FAN_IN);
            emit!(w, "BARRIER;");
            emit!(w, "for (int task = thread; task < {} && task / {next} < live; task += {threads}) {{", lines * next);
            emit!(w, "const int line = task / {next}, item = task % {next};");
            emit!(w, "real2 total = {};", self.get("item"));
            let other = self.get(&format!("item + q * {next}"));
            emit!(
                w,
                "UNROLL for (int q = 1; q < {FAN_IN}; q++) if (item + q * {next} < {left}) total = fold{number}(total, {other});"
            );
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
    /// Declares the states of the last stage's items.
    pub(super) fn start_folds(&mut self, fusion: &HookedTransform, rounds: usize) {
        for (number, fold, _) in folds(fusion) {
            emit!(self.writer, "real2 state{number}[{rounds}];");
            emit!(self.writer, "UNROLL for (int u = 0; u < {rounds}; u++) state{number}[u] = {};", neutral(fold));
        }
    }

    /// Folds those states. A piece's goes to `out`, and a whole line's becomes its results.
    pub(super) fn finish_folds(&mut self, fusion: &HookedTransform, last: usize, count: usize) {
        let (pass, geometry, design) = (self.pass, &self.pass.geometry, self.design);
        let tree = Tree { lines: geometry.lines, count, threads: geometry.threads, split: geometry.split };
        for (which, (number, _, target)) in folds(fusion).enumerate() {
            emit!(self.writer, "BARRIER;");
            self.each_item(last, |printer, _, _| tree.set(&mut printer.writer, "i", &format!("state{number}[u]")));
            tree.fold(&mut self.writer, number);
            if pass.pieces == 1 {
                self.at_points(None, 1, |point| finish(point, target, design.precision.real()));
            } else {
                let mut line = "0".to_string();
                for (index, &len) in self.batch_index().iter().zip(&design.batch) {
                    line = format!("({line} * {} + {index})", self.bindings.number(&mut self.writer, len as i64));
                }
                let (kinds, piece) = (folds(fusion).count(), self.piece());
                emit!(
                    self.writer,
                    "((GLOBAL real2*)out)[({line} * {kinds} + {which}) * {} + {piece}] = total;",
                    pass.pieces
                );
            }
            emit!(self.writer, "}}");
        }
    }
}

/// The kernel that folds the `pieces` states of each line, with a work group for each. Its parameters are
/// the states and then the bindings.
pub(super) fn closing_kernel(
    gpu: &dyn Gpu,
    design: &Design,
    fusion: &HookedTransform,
    pieces: usize,
) -> (Source, Bindings) {
    let (mut writer, mut bindings) = (Writer::default(), Bindings::default());
    let (w, threads, kinds) =
        (&mut writer, gpu.limits().usual_threads().min(pieces.next_power_of_two()), folds(fusion).count());
    w.definitions = arithmetic(design.precision) + &definitions(fusion);
    w.memory("real2", "states");
    emit!(w, "SHARED real2 tile[{threads}];");
    emit!(w, "const int thread = THREAD, live = 1, line = 0;");
    let index = index_type(design.batch.iter().product());
    emit!(w, "{index} i0 = GROUP;");
    for (axis, &len) in design.batch.iter().enumerate().skip(1).rev() {
        let len = bindings.number(w, len as i64);
        emit!(w, "const {index} i{axis} = i0 % ({index}){len}; i0 /= ({index}){len};");
    }
    let origin = bindings.origin(w);
    let own = |axis| if axis == 0 { format!("((i64)i0 + {origin})") } else { format!("(i64)i{axis}") };
    let (batch, tree) =
        (Vec::from_iter((0..design.batch.len()).map(own)), Tree { lines: 1, count: threads, threads, split: false });
    for (which, (number, fold, target)) in folds(fusion).enumerate() {
        let (own, state) =
            (format!("own{number}"), format!("states[((i64)GROUP * {kinds} + {which}) * {pieces} + piece]"));
        emit!(w, "real2 {own} = {};", neutral(fold));
        emit!(
            w,
            "for (i64 piece = thread; piece < {pieces}; piece += {threads}) {own} = fold{number}({own}, {state});"
        );
        emit!(w, "BARRIER;");
        tree.set(w, "thread", &own);
        tree.fold(w, number);
        let mut point = Point { writer: w, bindings: &mut bindings, batch: &batch, line: None, width: 1 };
        finish(&mut point, target, design.precision.real());
        emit!(w, "}}");
    }
    (writer.finish(gpu.dialect(), threads, 1), bindings)
}
