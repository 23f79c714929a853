//! Prints one pass of a reduction. A thread's states are the arrays `s0`, `s1` and so on, one for each value of a state.

use omnifft_core::Result;
use omnifft_core::internal::fusion::Source;

use super::formula::Point;
use super::graph::define;
use super::{Location, Loops, Printed, Writer, c_type, emit, index_type};
use crate::design::reduction::ReductionPass;

impl ReductionPass<'_> {
    /// `text` for the number of each value of a state, with commas between.
    fn each(&self, text: impl Fn(usize) -> String) -> String {
        (0..self.reducer.state().len()).map(text).collect::<Vec<_>>().join(", ")
    }

    /// Combines the state `s[at]` with the one whose values `other` names, into `s[at]`.
    fn combine(&self, at: &str, other: impl Fn(usize) -> String) -> String {
        let [own, to] = ["", "&"].map(|prefix| self.each(|value| format!("{prefix}s{value}[{at}]")));
        format!("combine({own}, {}, 0, {to});", self.each(other))
    }

    /// Combines this thread's elements, of which it has `count`, into the state `s0[0]` and so on.
    fn combine_own(&self, w: &mut Writer) {
        let &Self { reducer, lanes, run, .. } = self;
        // Neighbouring threads read neighbouring elements, unless the order of combining matters.
        let (lane_step, step) = if reducer.commutative { (1, lanes) } else { (run, 1) };
        emit!(w, "i64 begin = (i64)segment * {};", lanes * run);
        emit!(w, "int left = !active ? 0 : len - begin < {0} ? (int)(len - begin) : {0};", lanes * run);
        emit!(w, "int count = (left - (int)lane * {lane_step} + {}) / {step};", step - 1);
        emit!(w, "int lanes_used = (left + {}) / {lane_step};", lane_step - 1);
        emit!(w, "begin += lane * {lane_step};");
        let loops = Loops::declare(w, "k", &self.along, &[(0, "element".into())]);
        // With a whole run the compiler drops the tests. Branches between the loads would keep them from overlapping.
        emit!(w, "if (count >= {run}) {{");
        emit!(w, "const int count = {run};");
        self.combine_run(w, &loops, step);
        emit!(w, "}} else {{");
        self.combine_run(w, &loops, step);
        emit!(w, "}}");
    }

    /// Loads `count` elements, `step` apart, and combines them as a tree.
    fn combine_run(&self, w: &mut Writer, loops: &Loops, step: usize) {
        let &Self { reducer, run, ref along, .. } = self;
        let first = self.from.is_empty();
        let source = self.source.filter(|_| first);
        if first {
            emit!(w, "{} elements[{run}];", c_type(reducer.input()));
        }
        emit!(w, "UNROLL for (int j = 0; j < {run}; j++) {{");
        emit!(w, "if (j >= count) continue;");
        match along.strides[0][..] {
            [1] if source.is_none() => emit!(w, "i64 element_at = begin + j * {step};"),
            _ => loops.locate(w, index_type(along.points()), &format!("begin + j * {step}")),
        }
        if let Some(source) = source {
            evaluate(w, source);
        } else if first {
            emit!(w, "elements[j] = from0[in_at + element_at];");
        } else {
            (0..reducer.state().len()).for_each(|value| emit!(w, "s{value}[j] = from{value}[in_at + element_at];"));
        }
        emit!(w, "}}");
        if first {
            let start =
                format!("start(elements[j], begin + j * {step}, {});", self.each(|value| format!("&s{value}[j]")));
            emit!(w, "UNROLL for (int j = 0; j < {run}; j++) if (j < count) {start}");
        }
        for width in (0..run.ilog2()).map(|level| 1 << level) {
            let combine = self.combine("j", |value| format!("s{value}[j + {width}]"));
            emit!(w, "UNROLL for (int j = 0; j < {run}; j += {}) if (j + {width} < count) {combine}", 2 * width);
        }
    }
}

/// Sets `elements[j]` from the formula, at the point whose indices are `i0`, `i1`… across the lines and `k0`, `k1`… along them.
fn evaluate(w: &mut Writer, Source { formula, kept, reduced, .. }: &Source) {
    let mut batch = vec![String::new(); kept.len() + reduced.len()];
    for (prefix, axes) in [("i", kept), ("k", reduced)] {
        for (own, &axis) in axes.iter().enumerate() {
            batch[axis] = if axis == 0 {
                format!("((i64){prefix}{own} + {})", w.origin())
            } else {
                format!("(i64){prefix}{own}")
            };
        }
    }
    Point { writer: w, batch: &batch, line: None, width: 1 }.evaluate("element", formula, &[]);
    emit!(w, "elements[j] = result0_0;");
}

pub(crate) fn print(mut writer: Writer, pass: &ReductionPass) -> Result<Printed> {
    let &ReductionPass { reducer, ref lines, segments, lanes, run, .. } = pass;
    let w = &mut writer;
    let threads = w.threads;
    let first = pass.from.is_empty();
    let last = pass.to.is_empty();
    let state = reducer.state();
    let steps =
        [("start", &reducer.start, first), ("combine", &reducer.combine, true), ("finish", &reducer.finish, last)];
    for (name, graph, _) in steps.into_iter().filter(|&(.., is_used)| is_used) {
        define(w, name, graph)?;
    }
    if let Some(source) = pass.source.filter(|_| first) {
        define(w, "element", &source.formula.graph)?;
    }
    let [input, output] = pass.source.map_or([Some(0), Some(1)], |source| [None, Some(source.output)]);
    for (name, offsets, argument, dtype) in
        [("from", &pass.from, input, reducer.input()), ("to", &pass.to, output, reducer.output())]
    {
        if let Some(argument) = argument.filter(|_| offsets.is_empty()) {
            w.memory(c_type(dtype), &format!("{name}0"), Location::Argument(argument));
        }
        for (value, &offset) in offsets.iter().enumerate() {
            w.memory(c_type(state[value]), &format!("{name}{value}"), Location::Scratch(offset));
        }
    }
    w.long("lines", lines.points() as i64);
    w.long("segments", segments as i64);
    w.long("len", pass.along.points() as i64);
    w.long("total", pass.total as i64);
    w.long("segment_stride", pass.segment_stride as i64);
    let across = Loops::declare(w, "i", lines, &[(0, "in".into()), (1, "out".into())]);
    for (value, &dtype) in state.iter().enumerate() {
        emit!(w, "{} s{value}[{run}];", c_type(dtype));
        emit!(w, "SHARED {} shared{value}[{}];", c_type(dtype), if lanes > 1 { threads } else { 1 });
    }
    let index = index_type(lines.points() * segments * lanes);
    emit!(w, "u32 lane = THREAD % {lanes};");
    // Neighbouring tasks take neighbouring lines, which suits a reduction over a slow axis.
    emit!(w, "{index} task = ({index})GROUP * {} + THREAD / {lanes};", threads / lanes);
    emit!(w, "{index} segment = task / ({index})lines;");
    emit!(w, "bool active = segment < ({index})segments;");
    across.locate(w, index, &format!("task % ({index})lines"));
    pass.combine_own(w);
    emit!(w, "for (u32 width = 1; width < {lanes}; width *= 2) {{");
    emit!(w, "u32 place = lane & (2 * width - 1);");
    let share = pass.each(|value| format!("shared{value}[THREAD] = s{value}[0]"));
    emit!(w, "if (place == width && count > 0) {share};");
    emit!(w, "BARRIER;");
    let combine = pass.combine("0", |value| format!("shared{value}[THREAD + width]"));
    emit!(w, "if (place == 0 && (int)(lane + width) < lanes_used) {combine}");
    emit!(w, "}}");
    emit!(w, "if (active && lane == 0) {{");
    if last {
        emit!(w, "{} result;", c_type(reducer.output()));
        emit!(w, "finish({}, total, 0, &result);", pass.each(|value| format!("s{value}[0]")));
        emit!(w, "to0[out_at] = result;");
    } else {
        emit!(w, "{};", pass.each(|value| format!("to{value}[out_at + segment * segment_stride] = s{value}[0]")));
    }
    emit!(w, "}}");
    Ok(writer.finish((lines.points() * segments).div_ceil(threads / lanes)))
}
