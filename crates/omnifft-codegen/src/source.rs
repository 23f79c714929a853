//! Kernels are printed once, in a C whose few differences between runtimes are macros.

use omnifft_core::internal::Space;
use omnifft_ir::DType;

/// The name of every kernel's entry point.
pub const ENTRY: &str = "omnifft";

/// A runtime's flavour of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// CUDA C++, with no headers.
    Cuda,
}

const CUDA: &str = r#"typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define GLOBAL
#define SHARED __shared__
#define GROUP blockIdx.x
#define THREAD threadIdx.x
#define BARRIER __syncthreads()
#define F32(bits) __uint_as_float(bits)
#define F64(bits) __longlong_as_double(bits)
"#;

/// A complete kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The text to compile.
    pub text: String,
    /// The size of a work group.
    pub threads: usize,
}

pub(crate) fn c_type(dtype: DType) -> &'static str {
    match dtype {
        DType::F32 => "float",
        DType::F64 => "double",
        DType::C32 => "float2",
        DType::C64 => "double2",
        _ => "u64",
    }
}

/// The accessor of a part of a value of type `dtype`.
pub(crate) fn part_suffix(dtype: DType, part: usize) -> &'static str {
    if dtype.is_complex() { [".x", ".y"][part] } else { "" }
}

/// The unsigned type that counts to `count`. Dividing in 32 bits is several times quicker.
pub(crate) fn index_type(count: usize) -> &'static str {
    if count < 1 << 31 { "u32" } else { "u64" }
}

/// Adds a formatted line to a [`Writer`]'s body.
macro_rules! emit {
    ($writer:expr, $($line:tt)*) => {
        $writer.line(&format!($($line)*))
    };
}
pub(crate) use emit;

/// Collects a kernel's parameters and body.
#[derive(Default)]
pub(crate) struct Writer {
    parameters: Vec<String>,
    body: String,
    depth: usize,
}

impl Writer {
    /// Adds a line, indented by the braces that are open.
    pub fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.body.extend(std::iter::repeat_n("  ", self.depth + 1).chain([line, "\n"]));
        self.depth += usize::from(line.ends_with('{'));
    }

    pub fn value(&mut self, c_type: &str, name: &str) {
        self.parameters.push(format!("{c_type} {name}"));
    }

    /// Declares the pointer `name`. It arrives as a base and an offset, since an OpenCL buffer
    /// cannot be offset on the host.
    pub fn memory(&mut self, c_type: &str, name: &str) {
        self.parameters.push(format!("GLOBAL char* {name}_base, i64 {name}_start"));
        emit!(self, "GLOBAL {c_type}* {name} = (GLOBAL {c_type}*)({name}_base + {name}_start);");
    }

    pub fn finish(self, dialect: Dialect, threads: usize) -> Source {
        let prelude = match dialect {
            Dialect::Cuda => CUDA,
        };
        let text = format!("{prelude}KERNEL({threads}) {ENTRY}({}) {{\n{}}}\n", self.parameters.join(", "), self.body);
        Source { text, threads }
    }
}

/// The loops of a [`Space`] as parameters, so that a new shape of the same rank compiles nothing.
pub(crate) struct Loops {
    rank: usize,
    names: Vec<String>,
    /// The values of the parameters that [`declare`](Self::declare) adds.
    pub values: Vec<i64>,
}

impl Loops {
    /// Takes the operands that are named, each with its position in `space`.
    pub fn declare(writer: &mut Writer, space: &Space, operands: &[(usize, String)]) -> Self {
        let (rank, mut values) = (space.shape.len(), Vec::new());
        let mut add = |name: String, value: i64| {
            writer.value("i64", &name);
            values.push(value);
        };
        (1..rank).for_each(|axis| add(format!("len{axis}"), space.shape[axis] as i64));
        for (operand, name) in operands {
            (0..rank).for_each(|axis| add(format!("{name}_stride{axis}"), space.strides[*operand][axis] as i64));
        }
        Self { rank, names: operands.iter().map(|(_, name)| name.clone()).collect(), values }
    }

    /// Defines `NAME_at`, the offset of each operand at the point whose number is `point`.
    pub fn locate(&self, writer: &mut Writer, index: &str, point: &str) {
        emit!(writer, "{index} i0 = {point};");
        for axis in (1..self.rank).rev() {
            emit!(writer, "{index} i{axis} = i0 % ({index})len{axis}; i0 /= ({index})len{axis};");
        }
        for name in &self.names {
            let terms: Vec<String> = (0..self.rank).map(|axis| format!("(i64)i{axis} * {name}_stride{axis}")).collect();
            emit!(writer, "i64 {name}_at = {};", terms.join(" + "));
        }
    }
}
