//! Elementwise functions as steps of a trace, for each type that they take: those of `omnifft::math`, and operators.

use std::collections::HashMap;
use std::sync::LazyLock;

use omnifft::math::{self, Rounding};
use omnifft::vectorize::repeat;
use omnifft::{Complex, DType, Element, Error, Expr, Integer, Result};
use omnifft_core::invalid;
use omnifft_ir::{Untyped, trace_untyped};
use pyo3::prelude::*;

use crate::call::{call, choose};
use crate::dtype::{code_of, family, with_type};

/// A function for one choice of types.
struct Variant {
    /// Each argument's type, and whether that is the generic one.
    arguments: Vec<(DType, bool)>,
    record: fn(&[Untyped], Rounding) -> Vec<Untyped>,
}

/// Each argument's code and whether that is the generic type, and then each result's code.
type Signature = (Vec<(&'static str, bool)>, Vec<&'static str>);

macro_rules! for_each {
    ([$($type:ty),*] $variant:expr) => {
        vec![$({
            #[allow(dead_code)] // Some functions are not generic.
            type T = $type;
            $variant
        }),*]
    };
}

/// `$body` with each argument as an `Expr`.
macro_rules! variant {
    (($($argument:ident: $type:ty),*) $rounding:pat, $body:expr) => {
        Variant {
            arguments: vec![$((<$type>::DTYPE, stringify!($type) == "T")),*],
            record: |arguments, $rounding| {
                let [$($argument),*] = arguments else { unreachable!("a variant is chosen by its arguments") };
                $(let $argument = $argument.typed::<$type>();)*
                Untyped::each($body)
            },
        }
    };
}

macro_rules! plain {
    ($name:ident ($($argument:ident: $type:ty),*)) => { variant!(($($argument: $type),*) _, math::$name($($argument),*)) };
}

macro_rules! rounded {
    ($name:ident ($($argument:ident: $type:ty),*)) => {
        variant!(($($argument: $type),*) rounding, math::$name($($argument,)* rounding))
    };
}

macro_rules! functions {
    ($table:ident, $kind:ident: $($family:tt $arguments:tt => $($name:ident)*;)*) => {
        $($($table.insert(stringify!($name), family!($family, for_each!($kind!($name $arguments))));)*)*
    };
}

macro_rules! operators {
    ($table:ident: $($name:literal $family:tt |$($argument:ident: $type:ty),*| $body:expr;)*) => {$(
        $table.insert($name, family!($family, for_each!(variant!(($($argument: $type),*) _, $body))));
    )*};
}

/// A power by repeated squaring, which wraps as a product does. A negative exponent gives the quotient, truncated.
fn whole_power<T: Integer>(base: Expr<T>, exponent: Expr<T>) -> Expr<T> {
    let (one, bits) = (Expr::constant(T::one()), 8 * size_of::<T>() as u32);
    let (power, _) = repeat(0..bits, (one, base), |bit: Expr<u32>, (power, square)| {
        (((exponent >> bit) & one).equal(one).select(power * square, power), square * square)
    });
    (exponent.less(T::zero()) & base.abs().not_equal(one)).select(Expr::constant(T::zero()), power)
}

static TABLE: LazyLock<HashMap<&str, Vec<Variant>>> = LazyLock::new(|| {
    let mut table = HashMap::new();
    functions! { table, plain:
        Arithmetic (x: T) => abs;
        Number (x: T, y: T) => minimum maximum;
        Signal (x: T) => arg conj sqrt exp log sin cos tan sinh cosh tanh isnan isinf isfinite;
        Signal (x: T, y: T) => divide pow;
        Signal (x: T, n: i32) => powi;
        Signal (n: i32, x: T) => jn;
        Complex (z: T) => hankel01;
        Real (x: T) => rsqrt cbrt rcbrt exp2 exp10 expm1 log2 log10 log1p sincos sinpi cospi tanpi sincospi;
        Real (x: T) => asin acos atan asinpi acospi atanpi asinh acosh atanh;
        Real (x: T) => fabs floor ceil trunc rint round llround saturate signbit modf frexp ilogb logb to_bits;
        Real (x: T) => erf erfc erfcx erfinv erfcinv normcdf normcdfinv tgamma lgamma j0 j1 y0 y1;
        Real (x: T, y: T) => hypot atan2 atan2pi copysign fmin fmax fdim fmod remainder remquo nextafter;
        Real (x: T, y: T, z: T) => fma;
        Real (x: T, n: i32) => ldexp;
        Real (n: i32, x: T) => yn;
        Integer (x: T) => clz ffs popc brev;
        Integer (x: T, y: T) => mulhi hadd rhadd;
        Integer (x: T, y: T, sum: <T as Integer>::Unsigned) => sad;
        [i32, u32] (x: T, y: T) => mul24;
        [()] (x: f32) => to_half_bits rsqrt_nearest;
        [()] (x: f64) => to_words;
        [()] (bits: u16) => from_half_bits;
        [()] (bits: u32) => f32_from_bits;
        [()] (bits: u64) => f64_from_bits;
        [()] (high: i32, low: i32) => from_words;
        [()] (x: u32, y: u32, selector: u32) => byte_perm;
    }
    functions! { table, rounded:
        Real (x: T) => recip_rounded sqrt_rounded;
        Real (x: T, y: T) => add_rounded sub_rounded mul_rounded div_rounded;
        Real (x: T, y: T, z: T) => fma_rounded;
    }
    operators! { table:
        "+" Arithmetic |x: T, y: T| x + y;
        "-" Arithmetic |x: T, y: T| x - y;
        "*" Arithmetic |x: T, y: T| x * y;
        "/" Arithmetic |x: T, y: T| x / y;
        "%" Number |x: T, y: T| x % y;
        "**" Integer |x: T, y: T| whole_power(x, y);
        "negative" Arithmetic |x: T| -x;
        "<" Number |x: T, y: T| x.less(y);
        "<=" Number |x: T, y: T| x.less_equal(y);
        "==" Element |x: T, y: T| x.equal(y);
        "&" Bitwise |x: T, y: T| x & y;
        "|" Bitwise |x: T, y: T| x | y;
        "^" Bitwise |x: T, y: T| x ^ y;
        "~" Bitwise |x: T| !x;
        "<<" Integer |x: T, y: T| x << y;
        ">>" Integer |x: T, y: T| x >> y;
        "where" Element |test: bool, x: T, y: T| test.select(x, y);
        "broadcast" Element |x: T, against: T| Expr::from(true).select(x, against);
        "real" Complex |z: T| z.re();
        "imag" Complex |z: T| z.im();
        "norm_sqr" Complex |z: T| z.norm_sqr();
        "complex" Real |re: T, im: T| Expr::<Complex<T>>::new(re, im);
        "cis" Real |angle: T| Expr::<Complex<T>>::cis(angle);
    }
    table
});

fn variants(name: &str) -> Result<&'static [Variant]> {
    TABLE.get(name).map(Vec::as_slice).ok_or_else(|| invalid!("there is no function `{name}`"))
}

pub fn to_rounding(name: &str) -> Result<Rounding> {
    use Rounding::{Down, Nearest, TowardZero, Up};
    choose("rounding", name, &[("nearest", Nearest), ("toward_zero", TowardZero), ("up", Up), ("down", Down)])
}

/// Those of a function's variants, narrowest first.
#[pyfunction]
pub fn signatures(py: Python<'_>, name: &str) -> PyResult<Vec<Signature>> {
    let signature = |variant: &Variant| {
        let graph = trace_untyped(|inputs| {
            let arguments = Vec::from_iter(variant.arguments.iter().map(|&(dtype, _)| inputs.declare_untyped(dtype)));
            (variant.record)(&arguments, Rounding::Nearest)
        })?;
        let arguments = variant.arguments.iter().map(|&(dtype, is_generic)| (code_of(dtype), is_generic)).collect();
        Ok((arguments, graph.outputs().iter().copied().map(code_of).collect()))
    };
    call(py, || variants(name)?.iter().map(signature).collect())
}

/// Records the function `name` in the trace that is under way.
pub fn record(name: &str, arguments: &[Untyped], rounding: Rounding) -> Result<Vec<Untyped>> {
    let types = || arguments.iter().map(|argument| argument.dtype);
    let variant = variants(name)?.iter().find(|variant| variant.arguments.iter().map(|pair| pair.0).eq(types()));
    let variant = variant.ok_or_else(|| Error::Unsupported(format!("`{name}` does not take these types")))?;
    Ok((variant.record)(arguments, rounding))
}

/// Records `math::convert`. Every narrower type widens exactly to one of the four that this takes.
pub fn convert(value: Untyped, dtype: DType, rounding: Rounding) -> Result<Untyped> {
    with_type!(value.dtype, |T: [i64, u64, f32, f64]| with_type!(dtype, |U: Number| {
        Ok(math::convert::<U, T, _>(value.typed::<T>(), rounding).into())
    }))
}
