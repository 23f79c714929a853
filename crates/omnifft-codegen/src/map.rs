//! Elementwise kernels.
//!
//! A thread loads all its points before it stores any, which keeps several loads in flight even
//! though the output may be one of the inputs. Contiguous operands move 16 bytes at a time.

use std::sync::Arc;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::LoopNest;
use omnifft_core::{Result, Scheme};
use omnifft_ir::DType;
use omnifft_ir::graph::Graph;

use crate::print::{define, from_bits};
use crate::runtime::Parameters;
use crate::source::{Loops, Writer, c_type, emit, index_type, part_suffix};
use crate::{Dialect, Function, Gpu, Source};

/// The instructions that the copies of a graph in one thread may add up to.
const UNROLLED_WEIGHT: usize = 500;

/// A printed kernel, and what launching it takes.
pub(crate) struct Printed {
    pub source: Source,
    groups: usize,
    /// The parameters after the operands.
    values: Vec<i64>,
}

pub(crate) struct Map {
    function: Arc<dyn Function>,
    groups: usize,
    values: Vec<i64>,
}

/// The neighbouring points that a thread takes together, and how many such vectors it takes.
fn geometry(graph: &Graph, space: &LoopNest, arrays: &[(usize, DType)], aligned: bool) -> [usize; 2] {
    let widest = arrays.iter().map(|(_, dtype)| dtype.size()).max().unwrap_or(16);
    let (copies, inner) = ((UNROLLED_WEIGHT / graph.weight().max(1)).max(1), space.shape.len() - 1);
    let width = (16 / widest).min(1 << copies.ilog2());
    let fits = |&(operand, _): &(usize, DType)| match space.strides[operand].split_at(inner) {
        (outer, [1]) => outer.iter().all(|stride| stride % width as isize == 0),
        (_, stride) => stride == [0],
    };
    match aligned && (inner == 0 || space.shape[inner].is_multiple_of(width)) && arrays.iter().all(fits) {
        true => [width, (copies / width).clamp(1, 2)],
        false => [1, copies.min(4)],
    }
}

pub(crate) fn print(
    dialect: Dialect,
    threads: usize,
    graph: &Graph,
    space: &LoopNest,
    by_value: &[bool],
    aligned: bool,
) -> Result<Printed> {
    let (mut writer, inputs) = (Writer::default(), graph.inputs().len());
    let w = &mut writer;
    define(w, "compute", graph, dialect)?;
    let operands: Vec<_> = graph.inputs().iter().chain(graph.outputs()).copied().enumerate().collect();
    let in_memory = |operand: usize| by_value.get(operand) != Some(&true);
    let arrays: Vec<_> = operands.iter().copied().filter(|&(operand, _)| in_memory(operand)).collect();
    let [width, rounds] = geometry(graph, space, &arrays, aligned);
    let is_vector = |operand: usize| width > 1 && space.strides[operand].last() == Some(&1);
    let word = |dtype: DType| ["u16", "u32", "uint2", "uint4"][(width * dtype.size()).ilog2() as usize - 1];
    for &(operand, dtype) in &operands {
        let element = c_type(dtype);
        if !in_memory(operand) {
            emit!(w, "{element} v{operand};");
            for part in 0..dtype.parts() {
                let bits = format!("a{operand}_{part}");
                w.value(if dtype.part().size() == 8 { "u64" } else { "u32" }, &bits);
                emit!(w, "v{operand}{} = {};", part_suffix(dtype, part), from_bits(dtype.part(), &bits));
            }
            continue;
        }
        w.memory(element, &format!("a{operand}"));
        match is_vector(operand) {
            true => emit!(w, "union {{ {} whole; {element} at[{width}]; }} v{operand}[{rounds}];", word(dtype)),
            false => emit!(w, "{element} v{operand}[{rounds}];"),
        }
    }
    w.value("i64", "points");
    let named: Vec<_> = arrays.iter().map(|&(operand, _)| (operand, format!("a{operand}"))).collect();
    let (loops, index) = (Loops::declare(w, space, &named), index_type(space.points()));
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
    Ok(Printed {
        source: writer.finish(dialect, threads, 1),
        groups: space.points().div_ceil(threads * width * rounds),
        values: [&[space.points() as i64], &loops.values[..]].concat(),
    })
}

impl Map {
    pub fn new(gpu: &dyn Gpu, graph: &Graph, space: &LoopNest, by_value: &[bool], aligned: bool) -> Result<Self> {
        let Printed { source, groups, values } =
            print(gpu.dialect(), gpu.limits().usual_threads(), graph, space, by_value, aligned)?;
        Ok(Self { function: gpu.load(source)?, groups, values })
    }
}

impl Kernel for Map {
    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], _: Address) -> Result<()> {
        let mut parameters = Parameters::default();
        arguments.iter().for_each(|&argument| parameters.argument(argument));
        parameters.longs(&self.values);
        // SAFETY: the parameters are in the order of their declarations, over the caller's operands.
        unsafe { self.function.launch(scheme, self.groups, &parameters.0) }
    }
}
