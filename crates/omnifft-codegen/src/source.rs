//! Kernels are printed once, in a C whose few differences between runtimes are macros.

use omnifft_core::internal::LoopNest;
use omnifft_ir::DType;

/// The name of every kernel's entry point.
pub const ENTRY: &str = "omnifft";

/// A runtime's flavour of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// CUDA C++, with no headers.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl {
        /// Whether to unroll loops. A GPU needs that to keep arrays in registers, and on a CPU it
        /// only slows the compiler.
        unroll: bool,
    },
}

const CUDA: &str = r#"typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
#define KERNEL(threads, groups) extern "C" __global__ void __launch_bounds__(threads, groups)
#define FUNCTION __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define RESTRICT __restrict__
#define LARGE_SHARED(type, name, count) extern __shared__ type name[]
#define GLOBAL
#define SHARED __shared__
#define GROUP blockIdx.x
#define THREAD threadIdx.x
#define BARRIER __syncthreads()
#define F32(bits) __uint_as_float(bits)
#define F64(bits) __longlong_as_double(bits)
#define BITS32 __float_as_uint
#define BITS64 __double_as_longlong
#define CONSTANT __device__ const
#define CLZ32 __clz
#define CLZ64 __clzll
#define POPCOUNT32 __popc
#define POPCOUNT64 __popcll
#define MUL_HIGH __mul64hi
#define UMUL_HIGH __umul64hi
"#;

/// A barrier orders global memory too, since in place one thread overwrites what another has read.
const OPENCL: &str = r#"typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
#define KERNEL(threads, groups) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define FUNCTION static inline
#define RESTRICT restrict
#define LARGE_SHARED(type, name, count) __local type name[count]
#define GLOBAL __global
#define SHARED __local
#define GROUP get_group_id(0)
#define THREAD ((u32)get_local_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define F32(bits) as_float(bits)
#define F64(bits) as_double(bits)
#define BITS32(x) as_uint(x)
#define BITS64(x) as_ulong(x)
#define CONSTANT __constant
#define CLZ32 clz
#define CLZ64 clz
#define POPCOUNT32 popcount
#define POPCOUNT64 popcount
#define MUL_HIGH mul_hi
#define UMUL_HIGH mul_hi
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
"#;

/// NVIDIA's compiler ignores a limit on registers if it is told the size of the work group.
const OPENCL_ON_A_GPU: &str = r#"#define UNROLL _Pragma("unroll")
#ifdef LIMITED_REGISTERS
#undef KERNEL
#define KERNEL(threads, groups) __kernel void
#endif
"#;

/// Conversions from and to the bits of an `f16`, which need no header and no extension.
const CUDA_HALVES: &str = r#"FUNCTION float half_to_float(u16 bits) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }
FUNCTION u16 half_of_float(float x) { u16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
"#;
const OPENCL_HALVES: &str = "\
FUNCTION float half_to_float(u16 bits) { return vload_half(0, (const __private half*)&bits); }
FUNCTION u16 half_of_float(float x) { u16 bits; vstore_half_rte(x, 0, (__private half*)&bits); return bits; }
";

/// `pow` in the type `REAL`. A vendor's can miss a whole power that the type holds exactly, so those go by products.
const POWER: &str = "\
FUNCTION REAL power_REAL(REAL x, REAL y) {
  bool exact = fabs(y) < 128 && y == trunc(y);
  REAL result = 1, square = x;
  for (int n = exact ? (int)fabs(y) : 0; exact && n > 0; n >>= 1) {
    REAL product = n & 1 ? result * square : result, next = square * square;
    exact = (!(n & 1) || fma(result, square, -product) == 0) && (n == 1 || fma(square, square, -next) == 0);
    result = product;
    square = next;
  }
  // Below this, the error of a product could underflow unseen.
  if (!exact || fabs(result) < TINY) return pow(x, y);
  return y < 0 ? 1 / result : result;
}
";

/// A complete kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The text to compile.
    pub text: String,
    /// The size of a work group.
    pub threads: usize,
    /// How many work groups a compute unit should have room for.
    pub groups: usize,
    /// The size of its `LARGE_SHARED` array, which CUDA takes at launch.
    pub shared_bytes: usize,
    /// Whether it uses `f64`.
    pub double: bool,
}

pub(crate) fn c_type(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool | DType::U8 => "u8",
        DType::U16 | DType::F16 => "u16",
        DType::U32 => "u32",
        DType::I8 => "i8",
        DType::I16 => "i16",
        DType::I32 => "i32",
        DType::I64 => "i64",
        DType::F32 => "float",
        DType::F64 => "double",
        DType::C16 => "ushort2",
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
    /// Types and functions that come before the kernel.
    pub definitions: String,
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

    /// The parameters and the body as a function that a kernel can call.
    pub fn into_function(self, name: &str) -> String {
        format!("FUNCTION void {name}({}) {{\n{}}}\n", self.parameters.join(", "), self.body)
    }

    /// The compiler is asked to leave room for `groups` work groups on a compute unit.
    pub fn finish(self, dialect: Dialect, threads: usize, groups: usize) -> Source {
        let prelude = match dialect {
            Dialect::Cuda => [CUDA, ""],
            Dialect::OpenCl { unroll: true } => [OPENCL, OPENCL_ON_A_GPU],
            Dialect::OpenCl { unroll: false } => [OPENCL, "#define UNROLL\n"],
        };
        let Self { definitions, parameters, body, .. } = self;
        let own = format!("{definitions}KERNEL({threads}, {groups}) {ENTRY}({}) {{\n{body}}}\n", parameters.join(", "));
        let halves = match dialect {
            _ if !own.contains("half_to_float") && !own.contains("half_of_float") => "",
            Dialect::Cuda => CUDA_HALVES,
            Dialect::OpenCl { .. } => OPENCL_HALVES,
        };
        let powers: String = [("float", "0x1p-100f"), ("double", "0x1p-960")]
            .into_iter()
            .filter(|(real, _)| own.contains(&format!("power_{real}(")))
            .map(|(real, tiny)| POWER.replace("REAL", real).replace("TINY", tiny))
            .collect();
        Source {
            double: own.contains("double"),
            text: prelude.concat() + halves + &powers + &own,
            threads,
            groups,
            shared_bytes: 0,
        }
    }
}

/// The loops of a [`LoopNest`] as parameters, so that a new shape of the same rank compiles nothing.
pub(crate) struct Loops {
    /// What the names of its indices and lengths start with.
    prefix: &'static str,
    rank: usize,
    names: Vec<String>,
    /// The values of the parameters that [`declare`](Self::declare) adds.
    pub values: Vec<i64>,
}

impl Loops {
    /// Takes the operands that are named, each with its position in `space`.
    pub fn declare(writer: &mut Writer, space: &LoopNest, operands: &[(usize, String)]) -> Self {
        Self::declare_as("i", writer, space, operands)
    }

    /// For a kernel's second set of loops, whose indices need other names.
    pub fn declare_as(
        prefix: &'static str,
        writer: &mut Writer,
        space: &LoopNest,
        operands: &[(usize, String)],
    ) -> Self {
        let (rank, mut values) = (space.shape.len(), Vec::new());
        let mut add = |name: String, value: i64| {
            writer.value("i64", &name);
            values.push(value);
        };
        (1..rank).for_each(|axis| add(format!("{prefix}_len{axis}"), space.shape[axis] as i64));
        for (operand, name) in operands {
            (0..rank).for_each(|axis| add(format!("{name}_stride{axis}"), space.strides[*operand][axis] as i64));
        }
        Self { prefix, rank, names: operands.iter().map(|(_, name)| name.clone()).collect(), values }
    }

    /// Defines `NAME_at`, the offset of each operand at the point whose number is `point`.
    pub fn locate(&self, writer: &mut Writer, index: &str, point: &str) {
        let i = self.prefix;
        emit!(writer, "{index} {i}0 = {point};");
        for axis in (1..self.rank).rev() {
            emit!(writer, "{index} {i}{axis} = {i}0 % ({index}){i}_len{axis}; {i}0 /= ({index}){i}_len{axis};");
        }
        for name in &self.names {
            let terms: Vec<String> =
                (0..self.rank).map(|axis| format!("(i64){i}{axis} * {name}_stride{axis}")).collect();
            emit!(writer, "i64 {name}_at = {};", terms.join(" + "));
        }
    }
}
