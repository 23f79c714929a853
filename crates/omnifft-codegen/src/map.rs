//! Elementwise kernels.

use std::sync::Arc;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::Space;
use omnifft_core::{Result, Scheme};
use omnifft_ir::graph::{Binary, Graph, Op, Scalar, Unary};

use crate::runtime::Parameters;
use crate::source::{Loops, Writer, c_type, emit, index_type, part_suffix};
use crate::{Function, Gpu};

/// The points of each thread. All are loaded before any is stored, which keeps several loads in
/// flight even though the output may be one of the inputs.
const POINTS: usize = 4;

pub(crate) struct Map {
    function: Arc<dyn Function>,
    points: usize,
    groups: usize,
    loops: Vec<i64>,
}

/// Defines `nK` for each node K, given the text of each part of each input.
fn print_nodes(writer: &mut Writer, graph: &Graph, input: impl Fn(usize, usize) -> String) {
    for (id, node) in graph.nodes().iter().enumerate() {
        let name = match node.scalar {
            Scalar::Bool => "bool",
            Scalar::U64 => "u64",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
        };
        let value = match node.op {
            Op::Input { index, part } => input(index, part),
            Op::Constant(bits) => match node.scalar {
                Scalar::F32 => format!("F32({bits:#x}u)"),
                Scalar::F64 => format!("F64((u64){bits:#x})"),
                _ => format!("{bits:#x}"),
            },
            Op::Unary(Unary::Neg, a) => format!("-n{a}"),
            Op::Unary(Unary::Abs, a) => format!("fabs(n{a})"),
            Op::Unary(Unary::Sqrt, a) => format!("sqrt(n{a})"),
            Op::Binary(Binary::Add, a, b) => format!("n{a} + n{b}"),
            Op::Binary(Binary::Sub, a, b) => format!("n{a} - n{b}"),
            Op::Binary(Binary::Mul, a, b) => format!("n{a} * n{b}"),
            Op::Binary(Binary::Div, a, b) => format!("n{a} / n{b}"),
            Op::Binary(Binary::Hypot, a, b) => format!("hypot(n{a}, n{b})"),
            Op::Less(a, b) => format!("n{a} < n{b}"),
            Op::Select(test, a, b) => format!("n{test} ? n{a} : n{b}"),
            Op::Cast(a) => format!("({name})n{a}"),
        };
        emit!(writer, "{name} n{id} = {value};");
    }
}

impl Map {
    pub fn new(gpu: &dyn Gpu, graph: &Graph, space: &Space, by_value: &[bool]) -> Result<Self> {
        let (mut writer, inputs, output) = (Writer::default(), graph.inputs(), graph.output());
        let (w, mut arrays) = (&mut writer, Vec::new());
        for (index, &dtype) in inputs.iter().enumerate() {
            if by_value[index] {
                (0..dtype.parts()).for_each(|part| w.value(c_type(dtype.part()), &format!("in{index}_{part}")));
            } else {
                w.memory(c_type(dtype), &format!("in{index}"));
                emit!(w, "{} loaded{index}[{POINTS}];", c_type(dtype));
                arrays.push((index, format!("in{index}")));
            }
        }
        w.memory(c_type(output), "out");
        w.value("i64", "points");
        let loops = Loops::declare(w, space, &[&arrays[..], &[(inputs.len(), "out".into())]].concat());
        let (index, threads) = (index_type(space.points()), gpu.limits().usual_threads());
        let open_loop = |w: &mut Writer| {
            emit!(w, "UNROLL for (int j = 0; j < {POINTS}; j++) {{");
            emit!(w, "{index} point = (({index})GROUP * {POINTS} + j) * {threads} + THREAD;");
            emit!(w, "if (point >= ({index})points) continue;");
            loops.locate(w, index, "point");
        };
        open_loop(w);
        arrays.iter().for_each(|(index, name)| emit!(w, "loaded{index}[j] = {name}[{name}_at];"));
        emit!(w, "}}");
        open_loop(w);
        print_nodes(w, graph, |index, part| match by_value[index] {
            true => format!("in{index}_{part}"),
            false => format!("loaded{index}[j]{}", part_suffix(inputs[index], part)),
        });
        emit!(w, "{} result;", c_type(output));
        graph
            .result()
            .iter()
            .enumerate()
            .for_each(|(part, node)| emit!(w, "result{} = n{node};", part_suffix(output, part)));
        emit!(w, "out[out_at] = result;");
        emit!(w, "}}");
        Ok(Self {
            function: gpu.load(writer.finish(gpu.dialect(), threads, 1))?,
            points: space.points(),
            groups: space.points().div_ceil(threads * POINTS),
            loops: loops.values,
        })
    }
}

impl Kernel for Map {
    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], _: Address) -> Result<()> {
        let mut parameters = Parameters::default();
        for argument in arguments {
            match *argument {
                Argument::Memory(address) => parameters.memory(address),
                Argument::Value(value) => {
                    (0..value.dtype().parts())
                        .for_each(|part| parameters.bits(value.bits(part), value.dtype().part().size()));
                }
            }
        }
        parameters.longs(&[self.points as i64]);
        parameters.longs(&self.loops);
        // SAFETY: the parameters are in the order of their declarations, over the caller's operands.
        unsafe { self.function.launch(scheme, self.groups, &parameters.0) }
    }
}
