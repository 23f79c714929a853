"""Functions that depend on how floats are stored."""

from numpy.typing import ArrayLike

from .._array import Result
from ._apply import apply


def fabs(x: ArrayLike) -> Result:
    """The magnitude."""
    return apply("fabs", x)


def floor(x: ArrayLike) -> Result:
    """The greatest integer that is not above `x`."""
    return apply("floor", x)


def ceil(x: ArrayLike) -> Result:
    """The least integer that is not below `x`."""
    return apply("ceil", x)


def trunc(x: ArrayLike) -> Result:
    """The integer part."""
    return apply("trunc", x)


def rint(x: ArrayLike) -> Result:
    """The nearest integer, and on a tie the even one."""
    return apply("rint", x)


def round(x: ArrayLike) -> Result:
    """The nearest integer, and on a tie the one further from zero."""
    return apply("round", x)


def llround(x: ArrayLike) -> Result:
    """`round` as an `i64`. It saturates, and NaN is 0."""
    return apply("llround", x)


def copysign(x: ArrayLike, sign: ArrayLike) -> Result:
    """The magnitude of `x` with the sign of `sign`."""
    return apply("copysign", x, sign)


def fma(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Result:
    """x·y + z, rounded once."""
    return apply("fma", x, y, z)


def fmin(x: ArrayLike, y: ArrayLike) -> Result:
    """The lesser of the two, or the other if one is NaN."""
    return apply("fmin", x, y)


def fmax(x: ArrayLike, y: ArrayLike) -> Result:
    """The greater of the two, or the other if one is NaN."""
    return apply("fmax", x, y)


def fdim(x: ArrayLike, y: ArrayLike) -> Result:
    """x - y, or 0 if that is negative."""
    return apply("fdim", x, y)


def saturate(x: ArrayLike) -> Result:
    """The nearest value from 0 to 1. NaN is 0."""
    return apply("saturate", x)


def isnan(x: ArrayLike) -> Result:
    """Whether `x`, or either part of it, is NaN."""
    return apply("isnan", x)


def isinf(x: ArrayLike) -> Result:
    """Whether `x`, or either part of it, is infinite."""
    return apply("isinf", x)


def isfinite(x: ArrayLike) -> Result:
    """Whether `x` is neither infinite nor NaN."""
    return apply("isfinite", x)


def signbit(x: ArrayLike) -> Result:
    """Whether the sign bit is set, as it is in -0."""
    return apply("signbit", x)


def fmod(x: ArrayLike, y: ArrayLike) -> Result:
    """What is left of `x` after dividing by `y` and truncating. It has the sign of `x`."""
    return apply("fmod", x, y)


def remainder(x: ArrayLike, y: ArrayLike) -> Result:
    """x - n·y, where n is the integer nearest to x/y, and on a tie the even one."""
    return apply("remainder", x, y)


def remquo(x: ArrayLike, y: ArrayLike) -> tuple[Result, Result]:
    """`remainder`, and the low three bits of its n with the sign of x/y."""
    return apply("remquo", x, y)


def modf(x: ArrayLike) -> tuple[Result, Result]:
    """The fractional part and the integer part, both with the sign of `x`."""
    return apply("modf", x)


def ldexp(x: ArrayLike, n: ArrayLike) -> Result:
    """x·2ⁿ."""
    return apply("ldexp", x, n)


def frexp(x: ArrayLike) -> tuple[Result, Result]:
    """The m and n for which x = m·2ⁿ and 1/2 ≤ |m| < 1. Zero, infinity and NaN give themselves and 0."""
    return apply("frexp", x)


def ilogb(x: ArrayLike) -> Result:
    """⌊log₂ |x|⌋. It is `i32::MIN` for zero and NaN, and `i32::MAX` for infinity."""
    return apply("ilogb", x)


def logb(x: ArrayLike) -> Result:
    """⌊log₂ |x|⌋ as a float."""
    return apply("logb", x)


def nextafter(x: ArrayLike, toward: ArrayLike) -> Result:
    """The neighbour of `x` in the direction of `toward`."""
    return apply("nextafter", x, toward)


def to_bits(x: ArrayLike) -> Result:
    """The bits of `x`."""
    return apply("to_bits", x)


def f32_from_bits(bits: ArrayLike) -> Result:
    """The `f32` with these bits."""
    return apply("f32_from_bits", bits)


def f64_from_bits(bits: ArrayLike) -> Result:
    """The `f64` with these bits."""
    return apply("f64_from_bits", bits)


def to_words(x: ArrayLike) -> tuple[Result, Result]:
    """The upper and the lower 32 bits of `x`."""
    return apply("to_words", x)


def from_words(high: ArrayLike, low: ArrayLike) -> Result:
    """The `f64` with these upper and lower 32 bits."""
    return apply("from_words", high, low)


def to_half_bits(x: ArrayLike) -> Result:
    """The bits of the half-precision number nearest to `x`."""
    return apply("to_half_bits", x)


def from_half_bits(bits: ArrayLike) -> Result:
    """The value of the half-precision number with these bits."""
    return apply("from_half_bits", bits)
