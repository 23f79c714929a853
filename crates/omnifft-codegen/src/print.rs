//! Prints a graph as a C function, with the same results in both dialects.

use omnifft_core::{Error, Result};
use omnifft_ir::DType;
use omnifft_ir::graph::{Binary, Comparison, Directed, Function, Graph, Node, Op, Rounding, Unary};

use crate::Dialect;
use crate::source::{Writer, c_type, emit, part_suffix};

/// The type in which an integer's arithmetic wraps, since C's signed overflow is undefined.
fn unsigned(dtype: DType) -> &'static str {
    if dtype.size() == 8 { "u64" } else { "u32" }
}

/// The value of type `dtype` whose bits are the integer `bits`.
pub(crate) fn from_bits(dtype: DType, bits: &str) -> String {
    match dtype {
        DType::F32 => format!("F32((u32){bits})"),
        DType::F64 => format!("F64((u64){bits})"),
        _ => format!("({}){bits}", c_type(dtype)),
    }
}

/// The name of a function of floats. CUDA spells the `f32` one with a suffix.
fn function(name: &str, dtype: DType, dialect: Dialect) -> String {
    let suffix = if dialect == Dialect::Cuda && dtype == DType::F32 { "f" } else { "" };
    format!("{name}{suffix}")
}

/// PoCL gets the signs of some zeros wrong, its `exp` overflows early and its `tgamma` underflows
/// early, so in OpenCL those are mended.
fn call(op: Function, dtype: DType, a: &str, dialect: Dialect) -> String {
    let plain = format!("{}({a})", function(&format!("{op:?}").to_lowercase(), dtype, dialect));
    let zero = from_bits(dtype, "0");
    match op {
        _ if dialect == Dialect::Cuda => plain,
        Function::Sinpi => format!("{a} == floor({a}) && !isinf({a}) ? copysign({zero}, {a}) : {plain}"),
        Function::Cospi => format!("{plain} + {zero}"),
        Function::Tgamma => {
            // Γ(x) = Γ(x + 4) / (x·(x + 1)·(x + 2)·(x + 3)).
            let (shifted, factors) = (format!("{a} < -36"), format!("{a} * ({a} + 1) * ({a} + 2) * ({a} + 3)"));
            let size = format!("tgamma({shifted} ? {a} + 4 : {a}) / ({shifted} ? {factors} : 1)");
            format!("copysign({size}, {a} < 0 ? sinpi({a}) : {a})")
        }
        Function::Exp if dtype == DType::F64 => format!("exp({a} > 709 ? {a} - 1 : {a}) * ({a} > 709 ? M_E : 1)"),
        _ => plain,
    }
}

/// CUDA's intrinsic for `op`, which is also never fused with its neighbours.
fn intrinsic(op: Directed, rounding: Rounding, dtype: DType) -> String {
    let name = match (op, dtype) {
        (Directed::Fma, DType::F32) => "fmaf".into(),
        (Directed::Fma, _) => "fma".into(),
        _ => format!("{}{op:?}", if dtype == DType::F32 { 'f' } else { 'd' }).to_lowercase(),
    };
    let mode = match rounding {
        Rounding::Nearest => "rn",
        Rounding::TowardZero => "rz",
        Rounding::Up => "ru",
        Rounding::Down => "rd",
        other => unreachable!("this crate is released together with `Rounding`, and has no case for {other:?}"),
    };
    format!("__{name}_{mode}")
}

fn unary(op: Unary, dtype: DType, a: &str, dialect: Dialect) -> String {
    let (wide, bits) = (unsigned(dtype), 8 * dtype.size());
    let zero_extended = format!("({wide})(u{bits}){a}");
    match op {
        Unary::Neg if dtype.is_float() => format!("-{a}"),
        Unary::Neg => format!("0 - ({wide}){a}"),
        Unary::Abs if dtype.is_float() => format!("{}({a})", function("fabs", dtype, dialect)),
        Unary::Abs => format!("{a} < 0 ? 0 - ({wide}){a} : ({wide}){a}"),
        Unary::Not if dtype == DType::Bool => format!("!{a}"),
        Unary::Not => format!("~{a}"),
        Unary::LeadingZeros => format!("CLZ{}({zero_extended}) - {}", bits.max(32), bits.max(32) - bits),
        Unary::CountOnes => format!("POPCOUNT{}({zero_extended})", bits.max(32)),
    }
}

fn binary(op: Binary, dtype: DType, [a, b]: [&str; 2], dialect: Dialect) -> String {
    let (wide, signed) = (unsigned(dtype), dtype.is_signed_integer());
    let call = |name| format!("{}({a}, {b})", function(name, dtype, dialect));
    let infix = |symbol| match dtype.is_float() {
        true => format!("{a} {symbol} {b}"),
        false => format!("({wide}){a} {symbol} ({wide}){b}"),
    };
    match op {
        Binary::Mul if dtype.is_float() && dialect == Dialect::Cuda => {
            format!("{}({a}, {b})", intrinsic(Directed::Mul, Rounding::Nearest, dtype))
        }
        Binary::Div | Binary::Rem if !dtype.is_float() => {
            let (symbol, by_minus_one) =
                if op == Binary::Div { ('/', format!("0 - ({wide}){a}")) } else { ('%', "0".into()) };
            let overflow = if signed { format!("{b} == -1 ? {by_minus_one} : ") } else { String::new() };
            format!("{b} == 0 ? 0 : {overflow}{a} {symbol} {b}")
        }
        Binary::Add => infix("+"),
        Binary::Sub => infix("-"),
        Binary::Mul => infix("*"),
        Binary::Div => infix("/"),
        Binary::And => infix("&"),
        Binary::Or => infix("|"),
        Binary::Xor => infix("^"),
        Binary::Shl => infix("<<"),
        Binary::Shr => format!("{a} >> {b}"),
        Binary::Min => format!("({a} < {b}) | ({a} != {a}) ? {a} : {b}"),
        Binary::Max => format!("({a} > {b}) | ({a} != {a}) ? {a} : {b}"),
        Binary::MulHigh if dtype.size() == 8 => format!("{}({a}, {b})", if signed { "MUL_HIGH" } else { "UMUL_HIGH" }),
        Binary::MulHigh => format!("({0}){a} * ({0}){b} >> {1}", if signed { "i64" } else { "u64" }, 8 * dtype.size()),
        Binary::Rem => call("fmod"),
        Binary::Hypot => call("hypot"),
        Binary::Atan2 => call("atan2"),
        Binary::Pow => format!("power_{}({a}, {b})", c_type(dtype)),
    }
}

/// C leaves a float undefined in an integer type that cannot hold it, so the ends are spelt out.
pub(crate) fn cast(from: DType, to: DType, a: &str) -> String {
    if from == DType::F16 || to == DType::F16 {
        return format!("half_{}_float({a})", if from == DType::F16 { "to" } else { "of" });
    }
    if to.is_float() || !from.is_float() {
        return a.into();
    }
    let (name, bits) = (c_type(to), 8 * to.size() - usize::from(to.is_signed_integer()));
    let (limit, max) = (format!("0x1p{bits}f"), u64::MAX >> (64 - bits));
    let (low, min) = if to.is_signed_integer() { (format!("-{limit}"), !max) } else { ("0".into(), 0) };
    format!("{a} != {a} ? 0 : {a} <= {low} ? ({name}){min:#x} : {a} >= {limit} ? ({name}){max:#x} : ({name}){a}")
}

/// The statement that node `id` is.
fn statement(graph: &Graph, id: usize, name: &str, dialect: Dialect) -> Result<String> {
    let node @ Node { op, dtype, .. } = graph.nodes()[id];
    let names: Vec<String> = node.arguments().iter().map(|argument| format!("n{argument}")).collect();
    let [a, b, c] = [0, 1, 2].map(|index| names.get(index).map_or("", String::as_str));
    let from = node.arguments().first().map_or(dtype, |&first| graph.nodes()[first].dtype);
    let value = match op {
        Op::Input { index, part } => format!("in{index}{}", part_suffix(graph.inputs()[index], part)),
        Op::Position => "position".into(),
        Op::Constant(bits) => from_bits(dtype, &format!("{bits:#x}")),
        Op::Unary(op) => unary(op, dtype, a, dialect),
        Op::Call(function) => call(function, dtype, a, dialect),
        Op::Binary(op) => binary(op, dtype, [a, b], dialect),
        Op::Compare(Comparison::Less) => format!("{a} < {b}"),
        Op::Compare(Comparison::LessEqual) => format!("{a} <= {b}"),
        Op::Compare(Comparison::Equal) => format!("{a} == {b}"),
        Op::Fma => format!("{}({a}, {b}, {c})", function("fma", dtype, dialect)),
        Op::Directed(..) if dialect != Dialect::Cuda => return Err(Error::directed_rounding("opencl")),
        Op::Directed(op, rounding) => format!("{}({})", intrinsic(op, rounding, dtype), names.join(", ")),
        Op::Select => format!("{a} ? {b} : {c}"),
        Op::Cast => cast(from, dtype, a),
        Op::Reinterpret if dtype.is_float() => from_bits(dtype, a),
        Op::Reinterpret => format!("BITS{}({a})", 8 * dtype.size()),
        Op::Lookup(table) => from_bits(dtype, &format!("{name}_table{table}[{a}]")),
        Op::Variable | Op::Read => a.into(),
        Op::Loop => return Ok("for (;;) {".into()),
        Op::While => return Ok(format!("if (!{a}) break;")),
        Op::Write => return Ok(format!("{a} = {b};")),
        Op::End => return Ok("}".into()),
    };
    Ok(format!("{} n{id} = {value};", if dtype == DType::Bool { "bool" } else { c_type(dtype) }))
}

/// Defines `name(in0, …, position, &out0, …)`.
pub(crate) fn define(writer: &mut Writer, name: &str, graph: &Graph, dialect: Dialect) -> Result<()> {
    for (index, table) in graph.tables().iter().enumerate() {
        let entries: Vec<String> = table.iter().map(|bits| format!("{bits:#x}")).collect();
        writer.definitions += &format!("CONSTANT u64 {name}_table{index}[] = {{{}}};\n", entries.join(", "));
    }
    let mut function = Writer::default();
    graph.inputs().iter().enumerate().for_each(|(index, &dtype)| function.value(c_type(dtype), &format!("in{index}")));
    function.value("u64", "position");
    if dialect != Dialect::Cuda {
        emit!(function, "#pragma OPENCL FP_CONTRACT OFF");
    }
    for id in 0..graph.nodes().len() {
        function.line(&statement(graph, id, name, dialect)?);
    }
    for (output, &dtype) in graph.outputs().iter().enumerate() {
        function.value(&format!("{}*", c_type(dtype)), &format!("out{output}"));
        for (part, node) in graph.result(output).iter().enumerate() {
            emit!(function, "(*out{output}){} = n{node};", part_suffix(dtype, part));
        }
    }
    writer.definitions += &function.into_function(name);
    Ok(())
}
