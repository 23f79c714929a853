//! Prints a median, which finds the two middle values without sorting.
//!
//! Each float has a *key*: an integer that grows with it. The key of rank r is the greatest number that at most r keys are below,
//! so each round counts the keys below three candidates, and learns two more bits. Short lines take all rounds in one kernel. A
//! line in several segments takes two kernels for each round: one counts, and one adds those counts up.

use omnifft_core::internal::fusion::Lines;
use omnifft_ir::DType;

use super::share_out;
use crate::Limits;
use crate::design::lines::median_shares;
use crate::print::graph::unsigned;
use crate::print::{Location, Printed, Writer, c_type, emit, index_type};

/// Three candidates for each of the two ranks, and then the NaNs.
const COUNTS: usize = 7;

pub(super) fn print<'a>(lines: &Lines, limits: &Limits, writer: impl Fn() -> Writer<'a>) -> (Vec<Printed>, usize) {
    let (lanes, segments) = median_shares(lines, limits);
    let start = |lanes, segments| Median::new(writer(), lines, [lanes, segments]);
    let bits = 8 * lines.dtype.size();
    if segments == 1 {
        return (vec![start(lanes, 1).whole()], 0);
    }
    let adders = segments.next_power_of_two().min(writer().threads);
    let round = |shift| [start(lanes, segments).count_segment(shift), start(adders, 1).add_segments(shift, segments)];
    let kernels = (0..bits).step_by(2).rev().flat_map(round).collect();
    (kernels, lines.batch.points() * (2 + segments * COUNTS) * size_of::<u64>())
}

/// One kernel. `found` has the bits of the two keys above `shift`.
struct Median<'a> {
    writer: Writer<'a>,
    dtype: DType,
    bits: usize,
    lanes: usize,
    groups: usize,
}

impl<'a> Median<'a> {
    fn new(mut writer: Writer<'a>, lines: &Lines, [lanes, segments]: [usize; 2]) -> Self {
        let (threads, w, dtype, count) = (writer.threads, &mut writer, lines.dtype, index_type(lines.len));
        w.needs.double = dtype == DType::F64;
        w.memory(c_type(dtype), "from", Location::Argument(0));
        w.memory(c_type(dtype), "to", Location::Argument(1));
        w.long("len", lines.len as i64);
        w.long("stride", lines.strides[0] as i64);
        emit!(w, "SHARED {count} tallies[{COUNTS}][{threads}];");
        let groups = share_out(w, &lines.batch, &["in", "out"], [lanes, segments]);
        emit!(w, "{} found[2] = {{0, 0}};", unsigned(dtype));
        emit!(w, "{count} counts[{COUNTS}];");
        Self { writer, dtype, bits: 8 * dtype.size(), lanes, groups }
    }

    fn whole(mut self) -> Printed {
        emit!(self.writer, "for (int shift = {}; shift >= 0; shift -= 2) {{", self.bits - 2);
        self.count_keys();
        self.add_lanes();
        self.choose_digits();
        emit!(self.writer, "}}");
        self.store_result();
        self.writer.finish(self.groups)
    }

    /// Declares the scratch, which has each line's `found` and then each segment's counts, and reads the former.
    fn resume(&mut self, shift: usize) {
        let (w, first) = (&mut self.writer, self.bits - 2);
        w.long("shift", shift as i64);
        w.memory("u64", "kept", Location::Scratch(0));
        emit!(w, "GLOBAL u64* partial = kept + 2 * lines;");
        emit!(
            w,
            "UNROLL for (int side = 0; side < 2; side++) if (active && shift < {first}) found[side] = kept[2 * line + side];"
        );
    }

    fn count_segment(mut self, shift: usize) -> Printed {
        self.resume(shift);
        self.count_keys();
        self.add_lanes();
        self.each_count(&format!(
            "if (active && lane == 0) partial[(line * segments + segment) * {COUNTS} + c] = counts[c]"
        ));
        self.writer.finish(self.groups)
    }

    fn add_segments(mut self, shift: usize, segments: usize) -> Printed {
        self.resume(shift);
        self.writer.long("parts", segments as i64);
        self.each_count("counts[c] = 0");
        emit!(self.writer, "for (i64 part = lane; active && part < parts; part += {}) {{", self.lanes);
        self.each_count(&format!("counts[c] += partial[(line * parts + part) * {COUNTS} + c]"));
        emit!(self.writer, "}}");
        self.add_lanes();
        self.choose_digits();
        emit!(self.writer, "if (active && lane == 0) {{ kept[2 * line] = found[0]; kept[2 * line + 1] = found[1]; }}");
        emit!(self.writer, "if (shift == 0) {{");
        self.store_result();
        emit!(self.writer, "}}");
        self.writer.finish(self.groups)
    }

    fn each_count(&mut self, statement: &str) {
        emit!(self.writer, "UNROLL for (int c = 0; c < {COUNTS}; c++) {statement};");
    }

    /// Segments take their elements in turn, as their lanes do.
    fn count_keys(&mut self) {
        self.each_count("counts[c] = 0");
        let (w, lanes, bits, key) = (&mut self.writer, self.lanes, self.bits, unsigned(self.dtype));
        emit!(w, "for (i64 at = (i64)segment * {lanes} + lane; active && at < len; at += segments * {lanes}) {{");
        emit!(w, "const {} value = from[in_at + at * stride];", c_type(self.dtype));
        emit!(w, "const {key} sign = ({key})1 << {}, plain = BITS{bits}(value);", bits - 1);
        emit!(w, "const {key} key = plain & sign ? ~plain : plain | sign;");
        emit!(w, "UNROLL for (int c = 0; c < 6; c++) counts[c] += key < (found[c / 3] | ({key})(c % 3 + 1) << shift);");
        emit!(w, "counts[6] += value != value;");
        emit!(w, "}}");
    }

    /// Gives every lane the counts of all.
    fn add_lanes(&mut self) {
        emit!(self.writer, "for (u32 width = 1; width < {}; width *= 2) {{", self.lanes);
        self.each_count("tallies[c][THREAD] = counts[c]");
        emit!(self.writer, "BARRIER;");
        self.each_count("counts[c] += tallies[c][THREAD ^ width]");
        emit!(self.writer, "BARRIER;");
        emit!(self.writer, "}}");
    }

    fn choose_digits(&mut self) {
        let digit = format!("({})((i64)counts[c] <= (len - 1 + c / 3) / 2)", unsigned(self.dtype));
        emit!(self.writer, "UNROLL for (int c = 0; c < 6; c++) found[c / 3] += {digit} << shift;");
    }

    fn store_result(&mut self) {
        let (w, bits, key, own) = (&mut self.writer, self.bits, unsigned(self.dtype), c_type(self.dtype));
        emit!(w, "const {key} top = ({key})1 << {};", bits - 1);
        for (side, name) in ["low", "high"].into_iter().enumerate() {
            emit!(w, "const {own} {name} = F{bits}(found[{side}] & top ? found[{side}] ^ top : ~found[{side}]);");
        }
        emit!(w, "const {own} middle = low == high ? high : low / 2 + high / 2;");
        emit!(w, "if (active && lane == 0) to[out_at] = counts[6] > 0 ? F{bits}(~top) : middle;");
    }
}
