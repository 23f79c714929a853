//! Every function in every type that is tested, with its reference and its names in libdevice.
//!
//! pxfm rounds correctly, and the tables come from mpmath.

use libm::Libm;
use omnifft::math::{self, Rounding};
use omnifft::vectorize::ufunc;
use omnifft::{Complex32, Complex64, Expr};
use pxfm::*;

use super::entry::{Entry, table};
use super::exact;
use super::samples::Samples;

/// An entry from its names, its call, and its cases.
macro_rules! entry {
    ($libdevice:expr, $title:expr, $function:ident($($name:ident: $type:ty),*), $cases:expr, $floor:expr) => {
        Entry::new(
            [$title, stringify!($($type),*), $libdevice],
            ufunc(|$($name: Expr<$type>),*| math::$function($($name),*)),
            Box::new($cases),
            $floor,
        )
    };
}

/// Entries whose reference is an expression of the arguments. After `in` stands a floor for the error.
macro_rules! computed {
    ($($libdevice:literal $function:ident($($name:ident: $type:ty),*) = $reference:expr $(, in $floor:expr)?;)*) => {
        vec![$(entry!(
            $libdevice, stringify!($function), $function($($name: $type),*),
            |count| <($($type,)*)>::samples(count).into_iter().map(|($($name,)*)| (($($name,)*), $reference)).collect(),
            [$($floor,)? |_| 0.0][0]
        )),*]
    };
}

/// Functions of one float, with pxfm's for `f32` and `f64`. libdevice has those that are not in brackets.
macro_rules! elementary {
    ($($function:ident $single:ident $double:ident $($fast:literal)?;)* [$($extra:ident $extra_single:ident $extra_double:ident;)*]) => {
        vec![
            $(elementary!(@ concat!(stringify!($function), "f " $(, $fast)?), $function, f32, $single),)*
            $(elementary!(@ stringify!($function), $function, f64, $double),)*
            $(elementary!(@ "", $extra, f32, $extra_single), elementary!(@ "", $extra, f64, $extra_double),)*
        ]
    };
    (@ $libdevice:expr, $function:ident, $type:ty, $reference:path) => {
        entry!($libdevice, stringify!($function), $function(x: $type), |count| <($type,)>::samples(count).into_iter().map(|(x,)| ((x,), $reference(x))).collect(), |_| 0.0)
    };
}

/// pxfm's `f32` function gives some zeros the wrong sign.
fn single_tanpi(x: f32) -> f32 {
    f_tanpif(x).copysign(f_tanpi(x.into()) as f32)
}

fn elementary() -> Vec<Entry> {
    let mut entries = elementary! {
        sin f_sinf f_sin "fast_sinf"; cos f_cosf f_cos "fast_cosf"; tan f_tanf f_tan "fast_tanf";
        sinpi f_sinpif f_sinpi; cospi f_cospif f_cospi;
        asin f_asinf f_asin; acos f_acosf f_acos; atan f_atanf f_atan;
        sinh f_sinhf f_sinh; cosh f_coshf f_cosh; tanh f_tanhf f_tanh;
        asinh f_asinhf f_asinh; acosh f_acoshf f_acosh; atanh f_atanhf f_atanh;
        exp f_expf f_exp "fast_expf"; exp2 f_exp2f f_exp2; exp10 f_exp10f f_exp10 "fast_exp10f"; expm1 f_expm1f f_expm1;
        log f_logf f_log "fast_logf"; log2 f_log2f f_log2 "fast_log2f"; log10 f_log10f f_log10 "fast_log10f";
        log1p f_log1pf f_log1p; cbrt f_cbrtf f_cbrt; rcbrt f_rcbrtf f_rcbrt; rsqrt f_rsqrtf f_rsqrt;
        erf f_erff f_erf; erfc f_erfcf f_erfc; tgamma f_tgammaf f_tgamma;
        [tanpi single_tanpi f_tanpi; asinpi f_asinpif f_asinpi; acospi f_acospif f_acospi; atanpi f_atanpif f_atanpi;]
    };
    // pxfm gives NaN for the hypot of infinity and NaN, and for lgamma above 1e300.
    entries.extend(computed! {
        "sincosf fast_sincosf" sincos(x: f32) = (f_sinf(x), f_cosf(x));
        "sincos" sincos(x: f64) = (f_sin(x), f_cos(x));
        "sincospif" sincospi(x: f32) = (f_sinpif(x), f_cospif(x));
        "sincospi" sincospi(x: f64) = (f_sinpi(x), f_cospi(x));
        "atan2f" atan2(y: f32, x: f32) = f_atan2f(y, x);
        "atan2" atan2(y: f64, x: f64) = f_atan2(y, x);
        "" atan2pi(y: f32, x: f32) = f_atan2pif(y, x);
        "" atan2pi(y: f64, x: f64) = f_atan2pi(y, x);
        "powf fast_powf" pow(x: f32, y: f32) = f_powf(x, y);
        "pow" pow(x: f64, y: f64) = f_pow(x, y);
        "powif" powi(x: f32, n: i32) = f_pow(x.into(), n.into()) as f32;
        "powi" powi(x: f64, n: i32) = f_pow(x, n.into());
        "hypotf" hypot(x: f32, y: f32) = f_hypot(x.into(), y.into()) as f32;
        "hypot" hypot(x: f64, y: f64) = f_hypot(x, y);
        "lgammaf" lgamma(x: f32) = f_lgammaf(x), in |(x,): (f32,)| f64::from(x < 0.0);
        "lgamma" lgamma(x: f64) = if x > 1e300 { libm::lgamma(x) } else { f_lgamma(x) }, in |(x,): (f64,)| f64::from(x < 0.0);
        "frsqrt_rn" rsqrt_nearest(x: f32) = f_rsqrtf(x);
        "fast_fdividef" divide(x: f32, y: f32) = x / y;
    });
    entries
}

/// Entries for both float types, where the reference calls the type `T`. libdevice's name for `f32`
/// comes first.
macro_rules! both {
    ($($single:literal $double:literal $function:ident($($name:ident: $type:ty),*) = $reference:expr;)*) => {
        [
            { type T = f32; computed!($($single $function($($name: $type),*) = $reference;)*).into_iter().map(|entry| entry.typed("f32")).collect::<Vec<_>>() },
            { type T = f64; computed!($($double $function($($name: $type),*) = $reference;)*).into_iter().map(|entry| entry.typed("f64")).collect() },
        ]
        .concat()
    };
}

impl Entry {
    /// Spells out the type that the title calls `T`.
    fn typed(self, name: &str) -> Self {
        Self { title: self.title.replace('T', name), is_single: name == "f32", ..self }
    }
}

fn floats() -> Vec<Entry> {
    let mut entries = both! {
        "sqrtf" "sqrt" sqrt(x: T) = x.sqrt();
        "fabsf" "fabs" fabs(x: T) = x.abs();
        "floorf" "floor" floor(x: T) = x.floor();
        "ceilf" "ceil" ceil(x: T) = x.ceil();
        "truncf" "trunc" trunc(x: T) = x.trunc();
        "rintf nearbyintf" "rint nearbyint" rint(x: T) = x.round_ties_even();
        "roundf" "round" round(x: T) = x.round();
        "llroundf" "llround" llround(x: T) = x.round() as i64;
        "copysignf" "copysign" copysign(x: T, y: T) = x.copysign(y);
        "fmaf" "fma" fma(x: T, y: T, z: T) = x.mul_add(y, z);
        "fminf" "fmin" fmin(x: T, y: T) = if x == y { y } else { x.min(y) };
        "fmaxf" "fmax" fmax(x: T, y: T) = if x == y { y } else { x.max(y) };
        "fdimf" "fdim" fdim(x: T, y: T) = Libm::<T>::fdim(x, y);
        "saturatef" "" saturate(x: T) = if x > 0.0 { x.clamp(0.0, 1.0) } else { 0.0 };
        "isnanf" "isnand" isnan(x: T) = x.is_nan();
        "isinff" "isinfd" isinf(x: T) = x.is_infinite();
        "finitef" "isfinited" isfinite(x: T) = x.is_finite();
        "signbitf" "signbitd" signbit(x: T) = x.is_sign_negative();
        "fmodf" "fmod" fmod(x: T, y: T) = Libm::<T>::fmod(x, y);
        "remainderf" "remainder" remainder(x: T, y: T) = Libm::<T>::remainder(x, y);
        "remquof" "remquo" remquo(x: T, y: T) = { let (rest, quotient) = Libm::<T>::remquo(x, y); (rest, quotient % 8) };
        "modff" "modf" modf(x: T) = Libm::<T>::modf(x);
        "ldexpf scalbnf" "ldexp scalbn" ldexp(x: T, n: i32) = Libm::<T>::ldexp(x, n);
        "frexpf" "frexp" frexp(x: T) = Libm::<T>::frexp(x);
        "ilogbf" "ilogb" ilogb(x: T) = Libm::<T>::ilogb(x);
        "logbf" "logb" logb(x: T) = if x.is_finite() && x != 0.0 { Libm::<T>::ilogb(x) as T } else { x.abs().ln() };
        "nextafterf" "nextafter" nextafter(x: T, y: T) = Libm::<T>::nextafter(x, y);
        "float_as_int" "double_as_longlong" to_bits(x: T) = x.to_bits();
    };
    entries.extend(computed! {
        "int_as_float" f32_from_bits(bits: u32) = f32::from_bits(bits);
        "longlong_as_double" f64_from_bits(bits: u64) = f64::from_bits(bits);
        "double2hiint double2loint" to_words(x: f64) = { let [low, high]: [i32; 2] = bytemuck::cast(x); (high, low) };
        "hiloint2double" from_words(high: i32, low: i32) = bytemuck::cast::<_, f64>([low, high]);
        "float2half_rn" to_half_bits(x: f32) = exact::to_half_bits(x);
        "half2float" from_half_bits(bits: u16) = exact::from_half_bits(bits);
    });
    entries
}

fn integers() -> Vec<Entry> {
    fn low_24(x: i32) -> i32 {
        (x & 0x7f_ffff) - (x & 0x80_0000)
    }
    computed! {
        "abs" abs(x: i32) = x.wrapping_abs();
        "llabs" abs(x: i64) = x.wrapping_abs();
        "min" minimum(x: i32, y: i32) = x.min(y);
        "umin" minimum(x: u32, y: u32) = x.min(y);
        "llmin" minimum(x: i64, y: i64) = x.min(y);
        "ullmin" minimum(x: u64, y: u64) = x.min(y);
        "max" maximum(x: i32, y: i32) = x.max(y);
        "umax" maximum(x: u32, y: u32) = x.max(y);
        "llmax" maximum(x: i64, y: i64) = x.max(y);
        "ullmax" maximum(x: u64, y: u64) = x.max(y);
        "clz" clz(x: i32) = x.leading_zeros();
        "clzll" clz(x: i64) = x.leading_zeros();
        "ffs" ffs(x: i32) = (x.trailing_zeros() + 1) % 33;
        "ffsll" ffs(x: i64) = (x.trailing_zeros() + 1) % 65;
        "popc" popc(x: i32) = x.count_ones();
        "popcll" popc(x: i64) = x.count_ones();
        "brev" brev(x: u32) = x.reverse_bits();
        "brevll" brev(x: u64) = x.reverse_bits();
        "mulhi" mulhi(x: i32, y: i32) = ((i64::from(x) * i64::from(y)) >> 32) as i32;
        "umulhi" mulhi(x: u32, y: u32) = x.carrying_mul(y, 0).1;
        "mul64hi" mulhi(x: i64, y: i64) = ((i128::from(x) * i128::from(y)) >> 64) as i64;
        "umul64hi" mulhi(x: u64, y: u64) = x.carrying_mul(y, 0).1;
        "mul24" mul24(x: i32, y: i32) = low_24(x).wrapping_mul(low_24(y));
        "umul24" mul24(x: u32, y: u32) = (x & 0xff_ffff).wrapping_mul(y & 0xff_ffff);
        "hadd" hadd(x: i32, y: i32) = ((i64::from(x) + i64::from(y)) >> 1) as i32;
        "uhadd" hadd(x: u32, y: u32) = x.midpoint(y);
        "rhadd" rhadd(x: i32, y: i32) = ((i64::from(x) + i64::from(y) + 1) >> 1) as i32;
        "urhadd" rhadd(x: u32, y: u32) = (u64::from(x) + u64::from(y)).div_ceil(2) as u32;
        "sad" sad(x: i32, y: i32, sum: u32) = x.abs_diff(y).wrapping_add(sum);
        "usad" sad(x: u32, y: u32, sum: u32) = x.abs_diff(y).wrapping_add(sum);
        "byte_perm" byte_perm(x: u32, y: u32, selector: u32) = {
            let bytes = [x.to_le_bytes(), y.to_le_bytes()].concat();
            u32::from_le_bytes([0, 4, 8, 12].map(|shift| bytes[(selector >> shift) as usize % 8]))
        };
    }
}

/// The entries of one function in the four roundings. libdevice has those whose suffixes are listed.
macro_rules! rounded {
    ($entries:ident: $($prefix:literal $($only:literal)? $function:ident[$($generics:tt)*]($($name:ident: $type:ty),*) = $reference:expr;)*) => {$({
        let in_mode = |(suffix, rounding): (&str, Rounding)| {
            let reference: fn($($type,)* Rounding) -> _ = $reference;
            let cases = move |count| <($($type,)*)>::samples(count).into_iter().map(|($($name,)*)| (($($name,)*), reference($($name,)* rounding))).collect();
            let kernel = ufunc(|$($name: Expr<$type>),*| math::$function$($generics)*($($name,)* rounding));
            let entry = Entry::new([stringify!($function), "", ""], kernel, Box::new(cases), |_| 0.0);
            let name = format!("{}_{suffix}", $prefix);
            Entry {
                is_directed: rounding != Rounding::Nearest && entry.function != "convert",
                libdevice: vec![name.clone()].into_iter().filter(|_| true $(&& suffix == $only)?).collect(),
                title: name,
                ..entry
            }
        };
        let modes = [("rn", Rounding::Nearest), ("rz", Rounding::TowardZero), ("ru", Rounding::Up), ("rd", Rounding::Down)];
        $entries.extend(modes.map(in_mode).into_iter().filter(|entry| !entry.libdevice.is_empty()));
    })*};
}

fn rounded() -> Vec<Entry> {
    let mut entries = Vec::new();
    macro_rules! conversions {
        ($($prefix:literal $($only:literal)? $from:ty => $to:ty;)*) => {
            rounded!(entries: $($prefix $($only)? convert[::<$to, _, _>](x: $from) = exact::convert::<$from, $to>;)*);
        };
    }
    conversions! {
        "float2int" f32 => i32; "float2uint" f32 => u32; "float2ll" f32 => i64; "float2ull" f32 => u64;
        "double2int" f64 => i32; "double2uint" f64 => u32; "double2ll" f64 => i64; "double2ull" f64 => u64;
        "int2float" i32 => f32; "uint2float" u32 => f32; "ll2float" i64 => f32; "ull2float" u64 => f32;
        "int2double" "rn" i32 => f64; "uint2double" "rn" u32 => f64; "ll2double" i64 => f64; "ull2double" u64 => f64;
        "double2float" f64 => f32;
    }
    for (title, synonym) in [("float2ll_rn", "llrintf"), ("double2ll_rn", "llrint")] {
        entries.iter_mut().filter(|entry| entry.title == title).for_each(|entry| entry.libdevice.push(synonym.into()));
    }
    rounded! { entries:
        "fadd" add_rounded[](x: f32, y: f32) = exact::add;
        "dadd" add_rounded[](x: f64, y: f64) = exact::add;
        "fsub" sub_rounded[](x: f32, y: f32) = |x, y, rounding| exact::add(x, -y, rounding);
        "fmul" mul_rounded[](x: f32, y: f32) = exact::mul;
        "dmul" mul_rounded[](x: f64, y: f64) = exact::mul;
        "fdiv" div_rounded[](x: f32, y: f32) = exact::div;
        "ddiv" div_rounded[](x: f64, y: f64) = exact::div;
        "frcp" recip_rounded[](x: f32) = |x, rounding| exact::div(1.0, x, rounding);
        "drcp" recip_rounded[](x: f64) = |x, rounding| exact::div(1.0, x, rounding);
        "fsqrt" sqrt_rounded[](x: f32) = exact::sqrt;
        "dsqrt" sqrt_rounded[](x: f64) = exact::sqrt;
        "fmaf" fma_rounded[](x: f32, y: f32, z: f32) = exact::fma;
        "fma" fma_rounded[](x: f64, y: f64, z: f64) = exact::fma;
    }
    entries
}

/// Entries for both precisions from a table, in which `T` is the float type and `Z` the complex one.
macro_rules! tabled {
    ($($single:literal $double:literal $title:literal $function:ident($($name:ident: $type:ty),*) in $file:literal, $keep:expr, $floor:literal;)*) => {{
        let mut entries = Vec::new();
        $(tabled!(@ entries, f32, Complex32, $single, $title, $function($($name: $type),*), $file, $keep, $floor);)*
        $(tabled!(@ entries, f64, Complex64, $double, $title, $function($($name: $type),*), $file, $keep, $floor);)*
        entries
    }};
    (@ $entries:ident, $real:ty, $complex:ty, $libdevice:literal, $title:literal, $function:ident($($name:ident: $type:ty),*), $file:literal, $keep:expr, $floor:literal) => {{
        #[allow(dead_code)]
        type T = $real;
        #[allow(dead_code)]
        type Z = $complex;
        let entry = entry!($libdevice, $title, $function($($name: $type),*), |_| table(include_str!(concat!("../../reference/", $file, ".csv")), $keep), |_| $floor);
        $entries.push(Entry { title: entry.title.replace('Z', stringify!($complex)), ..entry }.typed(stringify!($real)));
    }};
}

fn tabled() -> Vec<Entry> {
    fn all(_: &mut Vec<f64>) -> bool {
        true
    }
    /// Takes the rows of one order, without the column that holds it.
    fn order<const N: u8>(columns: &mut Vec<f64>) -> bool {
        columns.remove(0) == f64::from(N)
    }
    tabled! {
        "erfinvf" "erfinv" "erfinv" erfinv(x: T) in "erfinv", all, 0.0;
        "erfcinvf" "erfcinv" "erfcinv" erfcinv(x: T) in "erfcinv", all, 0.0;
        "erfcxf" "erfcx" "erfcx" erfcx(x: T) in "erfcx", all, 0.0;
        "normcdff" "normcdf" "normcdf" normcdf(x: T) in "normcdf", all, 0.0;
        "normcdfinvf" "normcdfinv" "normcdfinv" normcdfinv(x: T) in "normcdfinv", all, 0.0;
        "j0f" "j0" "j0" j0(x: T) in "jn", order::<0>, 1.0;
        "j1f" "j1" "j1" j1(x: T) in "jn", order::<1>, 1.0;
        "jnf" "jn" "jn" jn(n: i32, x: T) in "jn", all, 1.0;
        "y0f" "y0" "y0" y0(x: T) in "yn", order::<0>, 1.0;
        "y1f" "y1" "y1" y1(x: T) in "yn", order::<1>, 1.0;
        "ynf" "yn" "yn" yn(n: i32, x: T) in "yn", all, 1.0;
        "" "" "complex_jn" jn(n: i32, z: Z) in "complex_jn", all, 0.0;
        "" "" "complex_hankel01" hankel01(z: Z) in "hankel1_01", all, 0.0;
        "" "" "complex_exp" exp(z: Z) in "complex_exp", all, 0.0;
        "" "" "complex_log" log(z: Z) in "complex_log", all, 0.0;
        "" "" "complex_sqrt" sqrt(z: Z) in "complex_sqrt", all, 0.0;
        "" "" "complex_pow" pow(z: Z, w: Z) in "complex_pow", all, 0.0;
        "" "" "complex_sin" sin(z: Z) in "complex_sin", all, 0.0;
        "" "" "complex_cos" cos(z: Z) in "complex_cos", all, 0.0;
        "" "" "complex_tan" tan(z: Z) in "complex_tan", all, 0.0;
        "" "" "complex_sinh" sinh(z: Z) in "complex_sinh", all, 0.0;
        "" "" "complex_cosh" cosh(z: Z) in "complex_cosh", all, 0.0;
        "" "" "complex_tanh" tanh(z: Z) in "complex_tanh", all, 0.0;
        "" "" "complex_abs" abs(z: Z) in "complex_abs", all, 0.0;
        "" "" "complex_arg" arg(z: Z) in "complex_arg", all, 0.0;
        "" "" "complex_divide" divide(a: Z, b: Z) in "complex_div", all, 0.0;
    }
}

pub fn entries() -> Vec<Entry> {
    [elementary(), floats(), integers(), rounded(), tabled()].concat()
}
