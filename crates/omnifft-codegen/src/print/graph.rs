//! Prints a graph as a C function, with the same results in every dialect.

use omnifft_core::{Error, Result};
use omnifft_ir::DType;
use omnifft_ir::graph::{Binary, Comparison, Graph, Node, Op, Rounding, Unary};

use super::{Writer, c_type, emit, part_suffix};
use crate::Dialect;

/// The type in which an integer's arithmetic wraps, since C's signed overflow is undefined.
pub(super) fn unsigned(dtype: DType) -> &'static str {
    if dtype.size() == 8 { "u64" } else { "u32" }
}

/// The value of type `dtype` whose bits are the integer `bits`.
pub(super) fn from_bits(dtype: DType, bits: &str) -> String {
    match dtype {
        DType::F32 => format!("F32((u32){bits})"),
        DType::F64 => format!("F64((u64){bits})"),
        _ => format!("({}){bits}", c_type(dtype)),
    }
}

/// The dialect's own expression for the operation `name` on floats, if it has one.
fn spelt(name: &str, dtype: DType, arguments: &[&str], dialect: &Dialect) -> Option<String> {
    let (_, spelling) = dialect.math.iter().find(|(own, _)| *own == name)?;
    let template = if dtype == DType::F32 { spelling.narrow } else { spelling.wide };
    Some(
        ["{a}", "{b}", "{c}"]
            .iter()
            .zip(arguments)
            .fold(template.into(), |text, (key, value)| text.replace(key, value)),
    )
}

/// A call of C's math function `name`.
fn call(name: &str, dtype: DType, arguments: &[&str], dialect: &Dialect) -> String {
    let suffix = if dtype == DType::F32 { dialect.float_suffix } else { "" };
    spelt(name, dtype, arguments, dialect).unwrap_or_else(|| format!("{name}{suffix}({})", arguments.join(", ")))
}

fn mode(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::Nearest => "rn",
        Rounding::TowardZero => "rz",
        Rounding::Up => "ru",
        Rounding::Down => "rd",
        other => unreachable!("this crate is released together with `Rounding`, and has no case for {other:?}"),
    }
}

fn unary(op: Unary, dtype: DType, a: &str, dialect: &Dialect) -> String {
    let wide = unsigned(dtype);
    let bits = 8 * dtype.size();
    let zero_extended = format!("({wide})(u{bits}){a}");
    match op {
        Unary::Neg if dtype.is_float() => format!("-{a}"),
        Unary::Neg => format!("0 - ({wide}){a}"),
        Unary::Abs if dtype.is_float() => call("fabs", dtype, &[a], dialect),
        Unary::Abs => format!("{a} < 0 ? 0 - ({wide}){a} : ({wide}){a}"),
        Unary::Not if dtype == DType::Bool => format!("!{a}"),
        Unary::Not => format!("~{a}"),
        Unary::LeadingZeros => format!("CLZ{}({zero_extended}) - {}", bits.max(32), bits.max(32) - bits),
        Unary::CountOnes => format!("POPCOUNT{}({zero_extended})", bits.max(32)),
    }
}

fn binary(op: Binary, dtype: DType, [a, b]: [&str; 2], dialect: &Dialect) -> String {
    let wide = unsigned(dtype);
    let signed = dtype.is_signed_integer();
    let call = |name| call(name, dtype, &[a, b], dialect);
    let infix = |symbol| match dtype.is_float() {
        true => format!("{a} {symbol} {b}"),
        false => format!("({wide}){a} {symbol} ({wide}){b}"),
    };
    match op {
        Binary::Mul if dtype.is_float() => spelt("mul", dtype, &[a, b], dialect).unwrap_or_else(|| infix("*")),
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
pub(super) fn cast(w: &mut Writer, from: DType, to: DType, a: &str) -> String {
    if from == DType::F16 || to == DType::F16 {
        w.needs.halves = true;
        return format!("half_{}_float({a})", if from == DType::F16 { "to" } else { "of" });
    }
    if to.is_float() || !from.is_float() {
        return a.into();
    }
    let name = c_type(to);
    let bits = 8 * to.size() - usize::from(to.is_signed_integer());
    let limit = format!("0x1p{bits}f");
    let max = u64::MAX >> (64 - bits);
    let (low, min) = if to.is_signed_integer() { (format!("-{limit}"), !max) } else { ("0".into(), 0) };
    format!("{a} != {a} ? 0 : {a} <= {low} ? ({name}){min:#x} : {a} >= {limit} ? ({name}){max:#x} : ({name}){a}")
}

/// The statement that node `id` is.
fn statement(w: &mut Writer, graph: &Graph, id: usize, name: &str) -> Result<String> {
    let dialect = w.dialect;
    let node @ Node { op, dtype, .. } = graph.nodes()[id];
    let names: Vec<String> = node.arguments().iter().map(|argument| format!("n{argument}")).collect();
    let [a, b, c] = [0, 1, 2].map(|index| names.get(index).map_or("", String::as_str));
    let from = node.arguments().first().map_or(dtype, |&first| graph.nodes()[first].dtype);
    w.needs.powers.extend((op == Op::Binary(Binary::Pow)).then_some(dtype));
    let value = match op {
        Op::Input { index, part } => format!("in{index}{}", part_suffix(graph.inputs()[index], part)),
        Op::Position => "position".into(),
        Op::Constant(bits) => from_bits(dtype, &format!("{bits:#x}")),
        Op::Unary(op) => unary(op, dtype, a, dialect),
        Op::Call(function) => call(&format!("{function:?}").to_lowercase(), dtype, &[a], dialect),
        Op::Binary(op) => binary(op, dtype, [a, b], dialect),
        Op::Compare(Comparison::Less) => format!("{a} < {b}"),
        Op::Compare(Comparison::LessEqual) => format!("{a} <= {b}"),
        Op::Compare(Comparison::Equal) => format!("{a} == {b}"),
        Op::Fma => call("fma", dtype, &[a, b, c], dialect),
        Op::Directed(op, rounding) => spelt(&format!("{op:?}_rounded").to_lowercase(), dtype, &[a, b, c], dialect)
            .ok_or_else(|| Error::directed_rounding(dialect.name))?
            .replace("{mode}", mode(rounding)),
        Op::Select => format!("{a} ? {b} : {c}"),
        Op::Cast => cast(w, from, dtype, a),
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
pub(super) fn define(w: &mut Writer, name: &str, graph: &Graph) -> Result<()> {
    let mut dtypes = graph.nodes().iter().map(|node| &node.dtype).chain(graph.inputs()).chain(graph.outputs());
    w.needs.double |= dtypes.any(|dtype| dtype.part() == DType::F64);
    for (index, table) in graph.tables().iter().enumerate() {
        let entries: Vec<String> = table.iter().map(|bits| format!("{bits:#x}")).collect();
        w.definitions += &format!("CONSTANT u64 {name}_table{index}[] = {{{}}};\n", entries.join(", "));
    }
    let inputs = graph.inputs().iter().enumerate().map(|(index, &dtype)| format!("{} in{index}", c_type(dtype)));
    let mut parameters = Vec::from_iter(inputs.chain(["u64 position".into()]));
    let mut function = Writer::new(w.dialect, w.threads);
    w.dialect.no_contraction.into_iter().for_each(|line| function.line(line));
    for id in 0..graph.nodes().len() {
        function.line(&statement(w, graph, id, name)?);
    }
    for (output, &dtype) in graph.outputs().iter().enumerate() {
        parameters.push(format!("{}* out{output}", c_type(dtype)));
        for (part, node) in graph.result(output).iter().enumerate() {
            emit!(function, "(*out{output}){} = n{node};", part_suffix(dtype, part));
        }
    }
    w.definitions += &format!("FUNCTION void {name}({}) {{\n{}}}\n", parameters.join(", "), function.body);
    Ok(())
}
