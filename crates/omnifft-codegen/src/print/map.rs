//! Elementwise kernels.
//!
//! A thread loads all its points before it stores any, which keeps several loads in flight even
//! though the output may be one of the inputs. Contiguous operands move 16 bytes at a time.

use omnifft_core::Result;
use omnifft_core::internal::LoopNest;
use omnifft_ir::DType;
use omnifft_ir::graph::Graph;

use super::graph::define;
use super::{Location, Loops, Printed, Writer, c_type, emit, index_type};
use crate::design::elementwise::geometry;

pub(crate) fn print(
    mut writer: Writer,
    graph: &Graph,
    nest: &LoopNest,
    by_value: &[bool],
    aligned: bool,
) -> Result<Printed> {
    let w = &mut writer;
    let threads = w.threads;
    let inputs = graph.inputs().len();
    define(w, "compute", graph)?;
    let operands: Vec<_> = graph.inputs().iter().chain(graph.outputs()).copied().enumerate().collect();
    let in_memory = |operand: usize| by_value.get(operand) != Some(&true);
    let arrays: Vec<_> = operands.iter().copied().filter(|&(operand, _)| in_memory(operand)).collect();
    let (width, rounds) = geometry(graph, nest, &arrays, aligned);
    let is_vector = |operand: usize| width > 1 && nest.strides[operand].last() == Some(&1);
    let word = |dtype: DType| ["u16", "u32", "uint2", "uint4"][(width * dtype.size()).ilog2() as usize - 1];
    for &(operand, dtype) in &operands {
        let element = c_type(dtype);
        if !in_memory(operand) {
            emit!(w, "{element} v{operand};");
            w.assign_argument(&format!("v{operand}"), operand, dtype);
            continue;
        }
        w.memory(element, &format!("a{operand}"), Location::Argument(operand));
        match is_vector(operand) {
            true => emit!(w, "union {{ {} whole; {element} at[{width}]; }} v{operand}[{rounds}];", word(dtype)),
            false => emit!(w, "{element} v{operand}[{rounds}];"),
        }
    }
    w.long("points", nest.points() as i64);
    let named: Vec<_> = arrays.iter().map(|&(operand, _)| (operand, format!("a{operand}"))).collect();
    let loops = Loops::declare(w, "i", nest, &named);
    let index = index_type(nest.points());
    let open_loop = |w: &mut Writer| {
        emit!(w, "UNROLL for (int j = 0; j < {rounds}; j++) {{");
        emit!(w, "{index} point = ((({index})GROUP * {rounds} + j) * {threads} + THREAD) * {width};");
        emit!(w, "if (point >= ({index})points) continue;");
        emit!(w, "{index} left = ({index})points - point;");
        loops.locate(w, index, "point");
    };
    let each_lane = format!("UNROLL for (int k = 0; k < {width}; k++)");

    open_loop(w);
    for &(n, dtype) in arrays.iter().filter(|&&(operand, _)| operand < inputs) {
        if is_vector(n) {
            emit!(w, "if (left >= {width}) v{n}[j].whole = *(GLOBAL {}*)(a{n} + a{n}_at);", word(dtype));
            emit!(w, "else {each_lane} v{n}[j].at[k] = a{n}[a{n}_at + (k < left ? k : 0)];");
        } else {
            emit!(w, "v{n}[j] = a{n}[a{n}_at];");
        }
    }
    emit!(w, "}}");

    open_loop(w);
    let lane = |&(n, _): &(usize, DType)| match (in_memory(n), is_vector(n)) {
        (false, _) => format!("v{n}"),
        (true, false) => format!("v{n}[j]"),
        (true, true) => format!("v{n}[j].at[k]"),
    };
    let (reads, writes) = operands.split_at(inputs);
    let results = writes.iter().map(|output| format!("&{}", lane(output)));
    let arguments: Vec<_> = reads.iter().map(lane).chain(["point + k".into()]).chain(results).collect();
    emit!(w, "{each_lane} compute({});", arguments.join(", "));
    for &(n, dtype) in writes {
        if is_vector(n) {
            emit!(w, "if (left >= {width}) *(GLOBAL {}*)(a{n} + a{n}_at) = v{n}[j].whole;", word(dtype));
            emit!(w, "else {each_lane} if (k < left) a{n}[a{n}_at + k] = v{n}[j].at[k];");
        } else {
            emit!(w, "a{n}[a{n}_at] = v{n}[j];");
        }
    }
    emit!(w, "}}");
    Ok(writer.finish(nest.points().div_ceil(threads * width * rounds)))
}
