"""Powers, logarithms, and circular and hyperbolic functions."""

from typing import Any

from numpy.typing import ArrayLike

from .. import _operators
from .._elementwise import apply, prepared


def abs(x: ArrayLike) -> Any:
    """The magnitude. No intermediate result overflows, but the least signed integer wraps to itself."""
    return apply("abs", x)


def arg(z: ArrayLike) -> Any:
    """The angle in the complex plane, from -π to π."""
    return apply("arg", z)


def conj(z: ArrayLike) -> Any:
    """The complex conjugate."""
    return apply("conj", z)


def minimum(x: ArrayLike, y: ArrayLike) -> Any:
    """The lesser of the two, or NaN if either is."""
    return apply("minimum", x, y)


def maximum(x: ArrayLike, y: ArrayLike) -> Any:
    """The greater of the two, or NaN if either is."""
    return apply("maximum", x, y)


def divide(x: ArrayLike, y: ArrayLike) -> Any:
    """x/y. A complex quotient overflows only if its value does. Integers are divided in double precision."""
    return _operators.divide(prepared(x), prepared(y))


def sqrt(x: ArrayLike) -> Any:
    """The square root."""
    return apply("sqrt", x)


def rsqrt(x: ArrayLike) -> Any:
    """1/√x."""
    return apply("rsqrt", x)


def cbrt(x: ArrayLike) -> Any:
    """The cube root."""
    return apply("cbrt", x)


def rcbrt(x: ArrayLike) -> Any:
    """1/∛x."""
    return apply("rcbrt", x)


def hypot(x: ArrayLike, y: ArrayLike) -> Any:
    """√(x² + y²), with no needless overflow."""
    return apply("hypot", x, y)


def pow(x: ArrayLike, y: ArrayLike) -> Any:
    """xʸ."""
    return apply("pow", x, y)


def powi(x: ArrayLike, n: ArrayLike) -> Any:
    """xⁿ."""
    return apply("powi", x, n)


def exp(x: ArrayLike) -> Any:
    """eˣ."""
    return apply("exp", x)


def exp2(x: ArrayLike) -> Any:
    """2ˣ."""
    return apply("exp2", x)


def exp10(x: ArrayLike) -> Any:
    """10ˣ."""
    return apply("exp10", x)


def expm1(x: ArrayLike) -> Any:
    """eˣ - 1, accurate near 0."""
    return apply("expm1", x)


def log(x: ArrayLike) -> Any:
    """The natural logarithm."""
    return apply("log", x)


def log2(x: ArrayLike) -> Any:
    """The logarithm to base 2."""
    return apply("log2", x)


def log10(x: ArrayLike) -> Any:
    """The logarithm to base 10."""
    return apply("log10", x)


def log1p(x: ArrayLike) -> Any:
    """log(1 + x), accurate near 0."""
    return apply("log1p", x)


def sin(x: ArrayLike) -> Any:
    """The sine."""
    return apply("sin", x)


def cos(x: ArrayLike) -> Any:
    """The cosine."""
    return apply("cos", x)


def tan(x: ArrayLike) -> Any:
    """The tangent."""
    return apply("tan", x)


def sincos(x: ArrayLike) -> tuple[Any, Any]:
    """The sine and the cosine."""
    return apply("sincos", x)


def sinpi(x: ArrayLike) -> Any:
    """sin(πx)."""
    return apply("sinpi", x)


def cospi(x: ArrayLike) -> Any:
    """cos(πx)."""
    return apply("cospi", x)


def tanpi(x: ArrayLike) -> Any:
    """tan(πx)."""
    return apply("tanpi", x)


def sincospi(x: ArrayLike) -> tuple[Any, Any]:
    """sin(πx) and cos(πx)."""
    return apply("sincospi", x)


def asin(x: ArrayLike) -> Any:
    """The inverse sine."""
    return apply("asin", x)


def acos(x: ArrayLike) -> Any:
    """The inverse cosine."""
    return apply("acos", x)


def atan(x: ArrayLike) -> Any:
    """The inverse tangent."""
    return apply("atan", x)


def atan2(y: ArrayLike, x: ArrayLike) -> Any:
    """The angle of the point (x, y), from -π to π."""
    return apply("atan2", y, x)


def asinpi(x: ArrayLike) -> Any:
    """asin(x)/π."""
    return apply("asinpi", x)


def acospi(x: ArrayLike) -> Any:
    """acos(x)/π."""
    return apply("acospi", x)


def atanpi(x: ArrayLike) -> Any:
    """atan(x)/π."""
    return apply("atanpi", x)


def atan2pi(y: ArrayLike, x: ArrayLike) -> Any:
    """atan2(y, x)/π."""
    return apply("atan2pi", y, x)


def sinh(x: ArrayLike) -> Any:
    """The hyperbolic sine."""
    return apply("sinh", x)


def cosh(x: ArrayLike) -> Any:
    """The hyperbolic cosine."""
    return apply("cosh", x)


def tanh(x: ArrayLike) -> Any:
    """The hyperbolic tangent."""
    return apply("tanh", x)


def asinh(x: ArrayLike) -> Any:
    """The inverse hyperbolic sine."""
    return apply("asinh", x)


def acosh(x: ArrayLike) -> Any:
    """The inverse hyperbolic cosine."""
    return apply("acosh", x)


def atanh(x: ArrayLike) -> Any:
    """The inverse hyperbolic tangent."""
    return apply("atanh", x)
