//! Kernels are printed in one C. What a language spells differently is looked up in its table.

/// How one language spells what kernels need. To make another, copy the nearest constant and set its fields.
///
/// The fields from `kernel` to `unsigned_mul_high` become the bodies of macros, with the arguments that each names.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dialect {
    /// What errors call it.
    pub name: &'static str,
    /// What precedes a kernel's name. It has `threads` to a work group, and wants `groups` on a compute unit.
    pub kernel: &'static str,
    /// What precedes any other function.
    pub function: &'static str,
    /// What precedes a loop that must be unrolled for its arrays to stay in registers.
    pub unroll: &'static str,
    /// C's `restrict`.
    pub restrict: &'static str,
    /// The address space of the device's memory.
    pub global: &'static str,
    /// The address space of a table that is part of the source.
    pub constant: &'static str,
    /// The address space of a variable that a work group shares.
    pub shared: &'static str,
    /// Declares the one shared array that may be large: `name`, with `count` elements of `type`.
    pub large_shared: &'static str,
    /// The number of the work group.
    pub group: &'static str,
    /// The number of the thread in its work group, as a `u32`.
    pub thread: &'static str,
    /// Waits for the work group. It orders global memory too, since one thread may overwrite what another has read.
    pub barrier: &'static str,
    /// The `float` and the `double` whose bits are `x`.
    pub from_bits: Spelling,
    /// The bits of the `float` and of the `double` `x`.
    pub to_bits: Spelling,
    /// The leading zeros of the unsigned `x`, which may be 0.
    pub leading_zeros: Spelling,
    /// The bits that are set in the unsigned `x`.
    pub count_ones: Spelling,
    /// The upper half of the product of the `i64`s `x` and `y`.
    pub mul_high: &'static str,
    /// The same for `u64`s.
    pub unsigned_mul_high: &'static str,
    /// What follows the macros. It defines `u8` to `u64`, `i8` to `i64` and whichever of these the language lacks:
    /// `bool`, C's math functions, `uint2`, `uint4`, and `ushort2`, `float2` and `double2` with members `x` and `y`.
    pub header: &'static str,
    /// Defines `float half_to_float(u16)` and `u16 half_of_float(float)`, which rounds to nearest.
    pub halves: &'static str,
    /// The first line of a function of a user's math, if it takes one to keep products from being fused with sums.
    pub no_contraction: Option<&'static str>,
    /// What the name of a math function ends in for `float`s.
    pub float_suffix: &'static str,
    /// Expressions of `{a}`, `{b}` and `{c}` that replace the C math function of that name, or with `mul` the product.
    ///
    /// Directed rounding is unsupported without `add_rounded`, `mul_rounded`, `div_rounded`, `sqrt_rounded` and
    /// `fma_rounded`, in which `{mode}` is `rn`, `rz`, `ru` or `rd`.
    pub math: &'static [(&'static str, Spelling)],
}

/// An operation in each of its two sizes.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    /// For `float` or `u32`.
    pub narrow: &'static str,
    /// For `double` or `u64`.
    pub wide: &'static str,
}

impl Spelling {
    /// The two spellings.
    pub const fn new(narrow: &'static str, wide: &'static str) -> Self {
        Self { narrow, wide }
    }
}

impl Dialect {
    /// CUDA C++, with no headers.
    pub const CUDA: Self = Self {
        name: "cuda",
        kernel: r#"extern "C" __global__ void __launch_bounds__(threads, groups)"#,
        function: "__device__ __forceinline__",
        unroll: r#"_Pragma("unroll")"#,
        restrict: "__restrict__",
        global: "",
        constant: "__device__ const",
        shared: "__shared__",
        large_shared: "extern __shared__ type name[]",
        group: "blockIdx.x",
        thread: "threadIdx.x",
        barrier: "__syncthreads()",
        from_bits: Spelling::new("__uint_as_float(x)", "__longlong_as_double(x)"),
        to_bits: Spelling::new("__float_as_uint(x)", "__double_as_longlong(x)"),
        leading_zeros: Spelling::new("__clz(x)", "__clzll(x)"),
        count_ones: Spelling::new("__popc(x)", "__popcll(x)"),
        mul_high: "__mul64hi(x, y)",
        unsigned_mul_high: "__umul64hi(x, y)",
        header: include_str!("dialect/cuda.h"),
        halves: include_str!("dialect/cuda_halves.h"),
        no_contraction: None,
        float_suffix: "f",
        math: &[
            // An intrinsic is never fused with its neighbours.
            ("mul", Spelling::new("__fmul_rn({a}, {b})", "__dmul_rn({a}, {b})")),
            // The long way for huge arguments would be copied for every value of a thread, and crowd the instruction cache.
            ("sin", Spelling::new(OUT_OF_LINE[0], "sin({a})")),
            ("cos", Spelling::new(OUT_OF_LINE[1], "cos({a})")),
            ("add_rounded", Spelling::new("__fadd_{mode}({a}, {b})", "__dadd_{mode}({a}, {b})")),
            ("mul_rounded", Spelling::new("__fmul_{mode}({a}, {b})", "__dmul_{mode}({a}, {b})")),
            ("div_rounded", Spelling::new("__fdiv_{mode}({a}, {b})", "__ddiv_{mode}({a}, {b})")),
            ("sqrt_rounded", Spelling::new("__fsqrt_{mode}({a})", "__dsqrt_{mode}({a})")),
            ("fma_rounded", Spelling::new("__fmaf_{mode}({a}, {b}, {c})", "__fma_{mode}({a}, {b}, {c})")),
        ],
    };

    /// OpenCL C 1.2.
    pub const OPENCL: Self = Self {
        name: "opencl",
        kernel: "__kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void",
        function: "static inline",
        unroll: r#"_Pragma("unroll")"#,
        restrict: "restrict",
        global: "__global",
        constant: "__constant",
        shared: "__local",
        large_shared: "__local type name[count]",
        group: "get_group_id(0)",
        thread: "((u32)get_local_id(0))",
        barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
        from_bits: Spelling::new("as_float(x)", "as_double(x)"),
        to_bits: Spelling::new("as_uint(x)", "as_ulong(x)"),
        leading_zeros: Spelling::new("clz(x)", "clz(x)"),
        count_ones: Spelling::new("popcount(x)", "popcount(x)"),
        mul_high: "mul_hi(x, y)",
        unsigned_mul_high: "mul_hi(x, y)",
        header: include_str!("dialect/opencl.h"),
        halves: include_str!("dialect/opencl_halves.h"),
        no_contraction: Some("#pragma OPENCL FP_CONTRACT OFF"),
        float_suffix: "",
        // PoCL gets the signs of some zeros wrong, its `exp` overflows early and its `tgamma` underflows early.
        math: &[
            (
                "sinpi",
                Spelling::new(
                    "{a} == floor({a}) && !isinf({a}) ? copysign(F32((u32)0), {a}) : sinpi({a})",
                    "{a} == floor({a}) && !isinf({a}) ? copysign(F64((u64)0), {a}) : sinpi({a})",
                ),
            ),
            ("cospi", Spelling::new("cospi({a}) + F32((u32)0)", "cospi({a}) + F64((u64)0)")),
            ("exp", Spelling::new("exp({a})", "exp({a} > 709 ? {a} - 1 : {a}) * ({a} > 709 ? M_E : 1)")),
            ("tgamma", Spelling::new(SHIFTED_GAMMA, SHIFTED_GAMMA)),
        ],
    };
}

/// Γ(x) = Γ(x + 4) / (x·(x + 1)·(x + 2)·(x + 3)).
const SHIFTED_GAMMA: &str = "copysign(tgamma({a} < -36 ? {a} + 4 : {a}) / \
    ({a} < -36 ? {a} * ({a} + 1) * ({a} + 2) * ({a} + 3) : 1), {a} < 0 ? sinpi({a}) : {a})";

/// CUDA's `sinf` and `cosf`, with a call for the arguments at which they take their long way.
const OUT_OF_LINE: [&str; 2] = [
    "fabsf({a}) >= 105615.0f ? [](float x) __attribute__((noinline)) { return sinf(x); }({a}) : sinf({a})",
    "fabsf({a}) >= 105615.0f ? [](float x) __attribute__((noinline)) { return cosf(x); }({a}) : cosf({a})",
];
