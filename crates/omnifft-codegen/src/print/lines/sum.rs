//! Prints a running sum. On the way up each level adds up its segments, and on the way down it sums within each, starting from
//! the total of those before. The order never depends on timing.

use omnifft_core::internal::fusion::Lines;
use omnifft_ir::DType;

use super::share_out;
use crate::Limits;
use crate::design::lines::{RUN, SumLevel, sum_levels};
use crate::print::{Location, Printed, Writer, c_type, emit};

pub(super) fn print<'a>(lines: &Lines, limits: &Limits, writer: impl Fn() -> Writer<'a>) -> (Vec<Printed>, usize) {
    let (levels, bytes) = sum_levels(lines, limits);
    let kernel = |number: usize, is_up| {
        let operands = match number.checked_sub(1) {
            Some(below) => [Location::Scratch(levels[below].totals); 2],
            None => [0, 1].map(Location::Argument),
        };
        print_level(writer(), &levels[number], operands, is_up)
    };
    let up = (0..levels.len() - 1).map(|number| kernel(number, true));
    (up.chain((0..levels.len()).rev().map(|number| kernel(number, false))).collect(), bytes)
}

fn print_level(mut writer: Writer, level: &SumLevel, [from, to]: [Location; 2], is_up: bool) -> Printed {
    let &SumLevel { ref lines, lanes, segments, totals, total_stride } = level;
    let (threads, w, own) = (writer.threads, &mut writer, c_type(lines.dtype));
    w.needs.double = lines.dtype == DType::F64;
    w.memory(own, "from", from);
    w.memory(own, "to", to);
    if segments > 1 {
        w.memory(own, "totals", Location::Scratch(totals));
    }
    w.long("len", lines.len as i64);
    w.long("in_step", lines.strides[0] as i64);
    w.long("out_step", lines.strides[1] as i64);
    w.long("total_step", total_stride as i64);
    emit!(w, "SHARED {own} values[{}];", threads * RUN);
    emit!(w, "SHARED {own} sums[{threads}];");
    let groups = share_out(w, &lines.batch, &["in", "out", "total"], [lanes, segments]);
    // Neighbouring lanes move neighbouring elements, and in between each has a run of them.
    let each_element = |w: &mut Writer| {
        emit!(w, "UNROLL for (int j = 0; j < {RUN}; j++) {{");
        emit!(w, "const i64 at = (i64)segment * {} + j * {lanes} + lane;", lanes * RUN);
        emit!(w, "const u32 place = (THREAD - lane) * {RUN} + j * {lanes} + lane;");
    };
    each_element(w);
    emit!(w, "values[place] = active && at < len ? from[in_at + at * in_step] : 0;");
    emit!(w, "}}");
    emit!(w, "BARRIER;");
    emit!(w, "{own} sum = 0;");
    emit!(w, "UNROLL for (int j = 0; j < {RUN}; j++) values[THREAD * {RUN} + j] = sum += values[THREAD * {RUN} + j];");
    emit!(w, "sums[THREAD] = sum;");
    emit!(w, "for (u32 width = 1; width < {lanes}; width *= 2) {{");
    emit!(w, "BARRIER;");
    emit!(w, "if (lane >= width) sum += sums[THREAD - width];");
    emit!(w, "BARRIER;");
    emit!(w, "sums[THREAD] = sum;");
    emit!(w, "}}");
    if is_up {
        emit!(w, "if (active && lane == {}) totals[total_at + (i64)segment * total_step] = sum;", lanes - 1);
        return writer.finish(groups);
    }
    emit!(w, "BARRIER;");
    emit!(w, "{own} before = 0;");
    if segments > 1 {
        emit!(w, "if (active && segment > 0) before = totals[total_at + (i64)(segment - 1) * total_step];");
    }
    each_element(w);
    emit!(w, "const u32 owner = place / {RUN};");
    emit!(w, "const {own} within = owner % {lanes} > 0 ? sums[owner - 1] + values[place] : values[place];");
    emit!(w, "if (active && at < len) to[out_at + at * out_step] = before + within;");
    emit!(w, "}}");
    writer.finish(groups)
}
