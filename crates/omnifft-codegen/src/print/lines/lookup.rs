//! Prints a lookup, with one thread for each key.

use omnifft_core::internal::fusion::{LineOperation, Lines};
use omnifft_ir::DType;

use super::share_out;
use crate::print::{Location, Printed, Writer, c_type, emit, part_suffix};

pub(super) fn print(lines: &Lines, mut writer: Writer) -> Printed {
    let (w, takes) = (&mut writer, lines.operation == LineOperation::Take);
    // Taking only moves bits, so it needs no `f64` of the device.
    let dtype = if takes && lines.dtype.part() == DType::F64 { DType::U64 } else { lines.dtype };
    let (own, words) = (c_type(dtype), lines.dtype.size() / dtype.size());
    w.needs.double = dtype == DType::F64;
    w.memory(if takes { "u64" } else { own }, "keys", Location::Argument(0));
    w.memory(own, "from", Location::Argument(1));
    w.memory(if takes { own } else { "u64" }, "to", Location::Argument(2));
    w.long("len", lines.len as i64);
    w.long("stride", lines.strides[0] as i64);
    let groups = share_out(w, &lines.batch, &["key", "in", "out"], [1, 1]);
    emit!(w, "if (!active) return;");
    if takes {
        emit!(w, "const u64 key = keys[key_at];");
        for word in 0..words {
            emit!(w, "{own} value{word};");
            (0..dtype.parts()).for_each(|part| emit!(w, "value{word}{} = 0;", part_suffix(dtype, part)));
            emit!(w, "if (key < (u64)len) value{word} = from[(in_at + (i64)key * stride) * {words} + {word}];");
            emit!(w, "to[out_at * {words} + {word}] = value{word};");
        }
    } else {
        emit!(w, "const {own} key = keys[key_at];");
        emit!(w, "i64 low = 0, high = len;");
        emit!(w, "while (low < high) {{");
        emit!(w, "const i64 middle = (low + high) / 2;");
        emit!(w, "if (key != key || from[in_at + middle * stride] <= key) low = middle + 1; else high = middle;");
        emit!(w, "}}");
        emit!(w, "to[out_at] = low;");
    }
    writer.finish(groups)
}
