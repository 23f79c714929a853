//! GNU C as a dialect.

use omnifft::gpu::{Dialect, Spelling};

pub const GNU_C: Dialect = {
    let mut c = Dialect::CUDA;
    c.name = "cc";
    c.kernel = "static void";
    c.function = "static";
    c.unroll = "";
    c.restrict = "restrict";
    c.global = "";
    c.constant = "static const";
    // One work group runs at a time.
    c.shared = "static";
    c.large_shared = "static type name[count]";
    c.group = "self->group";
    c.thread = "self->thread";
    c.barrier = "self->barrier()";
    c.from_bits = Spelling::new("PUN(u32, float, x)", "PUN(u64, double, x)");
    c.to_bits = Spelling::new("PUN(float, u32, x)", "PUN(double, u64, x)");
    c.leading_zeros = Spelling::new("((x) ? __builtin_clz(x) : 32)", "((x) ? __builtin_clzll(x) : 64)");
    c.count_ones = Spelling::new("__builtin_popcount(x)", "__builtin_popcountll(x)");
    c.mul_high = "(i64)((__int128)(x) * (y) >> 64)";
    c.unsigned_mul_high = "(u64)((unsigned __int128)(x) * (y) >> 64)";
    c.header = concat!(include_str!("thread.h"), include_str!("header.h"));
    c.halves = "\
        static float half_to_float(u16 bits) { return PUN(u16, _Float16, bits); }\n\
        static u16 half_of_float(float x) { return PUN(_Float16, u16, x); }\n";
    // The compiler's options see to it.
    c.no_contraction = None;
    c.float_suffix = "f";
    c.math = MATH;
    c
};

/// What older C libraries lack.
const MATH: &[(&str, Spelling)] =
    &[("sinpi", Spelling::new("sin_pi({a})", "sin_pi({a})")), ("cospi", Spelling::new("cos_pi({a})", "cos_pi({a})"))];
