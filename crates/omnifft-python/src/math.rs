//! The functions of `omnifft::math`, and the operators of device arrays, for each type that they take.

use std::collections::HashMap;
use std::sync::LazyLock;

use omnifft::math::{self, Rounding};
use omnifft::prelude::*;
use omnifft::vectorize::repeat;
use omnifft::{Array, AsView, DType, Element, Error, Expr, Integer, Result};
use pyo3::prelude::*;

use crate::call::{call, choose};
use crate::data::{Data, Output, code_of, dtype_of, family, with_type};
use crate::scheme::Scheme;

/// A function for one choice of types.
struct Variant {
    /// Each argument's type, and whether that is the generic one.
    arguments: Vec<(DType, bool)>,
    run: fn(&[&Data], Rounding) -> Result<Vec<Output>>,
}

trait Outputs {
    fn outputs(self) -> Vec<Output>;
}

impl<T: Element> Outputs for Array<T> {
    fn outputs(self) -> Vec<Output> {
        vec![self.into()]
    }
}

impl<T: Element, U: Element> Outputs for (Array<T>, Array<U>) {
    fn outputs(self) -> Vec<Output> {
        vec![self.0.into(), self.1.into()]
    }
}

macro_rules! for_each {
    ([$($type:ty),*] $variant:expr) => {
        vec![$({
            #[allow(dead_code)] // Some functions are not generic.
            type T = $type;
            $variant
        }),*]
    };
}

/// `$body` with each argument as a reference to a view.
macro_rules! variant {
    (($($argument:ident: $type:ty),*) $rounding:pat, $body:expr) => {
        Variant {
            arguments: vec![$((<$type>::DTYPE, stringify!($type) == "T")),*],
            run: |arguments, $rounding| {
                let [$($argument),*] = arguments else {
                    return Err(Error::InvalidArgument("wrong number of arguments".into()));
                };
                $(let $argument = &$argument.operand::<$type>()?;)*
                $body.map(Outputs::outputs)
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
    ($table:ident: $($name:literal $family:ident |$($argument:ident),*| $body:expr;)*) => {$(
        $table.insert($name, family!($family, for_each!(
            variant!(($($argument: T),*) _, (|$($argument: Expr<T>),*| $body).apply(($($argument,)*)))
        )));
    )*};
}

/// A power by repeated squaring, which wraps as a product does. The exponent must not be negative.
fn whole_power<T: Integer>(base: Expr<T>, exponent: Expr<T>) -> Expr<T> {
    let (one, bits) = (Expr::constant(T::one()), 8 * size_of::<T>() as u32);
    let (power, _) = repeat(0..bits, (one, base), |bit: Expr<u32>, (power, square)| {
        (((exponent >> bit) & one).equal(one).select(power * square, power), square * square)
    });
    power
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
        "+" Arithmetic |x, y| x + y;
        "-" Arithmetic |x, y| x - y;
        "*" Arithmetic |x, y| x * y;
        "**" Integer |x, y| whole_power(x, y);
        "negative" Arithmetic |x| -x;
        "<" Number |x, y| x.less(y);
        "<=" Number |x, y| x.less_equal(y);
        "==" Element |x, y| x.equal(y);
        "!=" Element |x, y| x.not_equal(y);
        "&" Bitwise |x, y| x & y;
        "|" Bitwise |x, y| x | y;
        "^" Bitwise |x, y| x ^ y;
        "~" Bitwise |x| !x;
    }
    table
});

fn variants(name: &str) -> Result<&'static [Variant]> {
    TABLE.get(name).map(Vec::as_slice).ok_or_else(|| Error::InvalidArgument(format!("there is no function `{name}`")))
}

fn to_rounding(name: &str) -> Result<Rounding> {
    use Rounding::{Down, Nearest, TowardZero, Up};
    choose("rounding", name, &[("nearest", Nearest), ("toward_zero", TowardZero), ("up", Up), ("down", Down)])
}

/// For each variant, narrowest first, each argument's type and whether that is the generic one.
#[pyfunction]
pub fn signatures(py: Python<'_>, name: &str) -> PyResult<Vec<Vec<(&'static str, bool)>>> {
    let signature = |variant: &Variant| variant.arguments.iter().map(|&(dtype, is_t)| (code_of(dtype), is_t)).collect();
    call(py, || Ok(variants(name)?.iter().map(signature).collect()))
}

/// A number from the host as an array on the device. That is no transfer, so a strict scheme allows it.
fn constant(data: &Data) -> Result<Data> {
    with_type!(data.dtype, |T: Element| Array::full([0usize; 0], data.operand::<T>()?.as_view().to_vec()?[0])
        .map(Data::own))
}

#[pyfunction]
pub fn apply(
    py: Python<'_>,
    scheme: &Scheme,
    name: &str,
    arguments: Vec<Py<Data>>,
    rounding: &str,
) -> PyResult<Vec<Output>> {
    let arguments: Vec<&Data> = arguments.iter().map(Py::get).collect();
    scheme.call(py, || {
        let types = || arguments.iter().map(|data| data.dtype);
        let variant = variants(name)?.iter().find(|variant| variant.arguments.iter().map(|pair| pair.0).eq(types()));
        let variant = variant.ok_or_else(|| Error::Unsupported(format!("`{name}` does not take these types")))?;
        let is_number = |data: &Data| data.is_borrowed() && data.shape.is_empty() && !scheme.0.is_host();
        let constants = arguments.iter().map(|data| is_number(data).then(|| constant(data)).transpose());
        let constants = constants.collect::<Result<Vec<_>>>()?;
        let placed: Vec<&Data> =
            constants.iter().zip(&arguments).map(|(new, old)| new.as_ref().unwrap_or(old)).collect();
        (variant.run)(&placed, to_rounding(rounding)?)
    })
}

/// Every narrower type widens exactly to one of the four that this takes.
#[pyfunction]
pub fn convert(py: Python<'_>, scheme: &Scheme, data: &Data, code: &str, rounding: &str) -> PyResult<Output> {
    scheme.call(py, || {
        let rounding = to_rounding(rounding)?;
        with_type!(data.dtype, |T: [i64, u64, f32, f64]| {
            let operand = data.operand::<T>()?;
            with_type!(dtype_of(code)?, |U: Number| math::convert::<U, T, _>(&operand, rounding).map(Output::from))
        })
    })
}
