"""Powers, logarithms, and circular and hyperbolic functions."""

import numpy as np
from numpy.typing import ArrayLike

from .._array import Result
from .._methods import FUNCTIONS
from .._operands import prepared
from ._apply import apply, common_type


def abs(x: ArrayLike) -> Result:
    """The magnitude. No intermediate result overflows, but the least signed integer wraps to itself."""
    return apply("abs", x)


def arg(z: ArrayLike) -> Result:
    """The angle in the complex plane, from -π to π."""
    return apply("arg", z)


def conj(z: ArrayLike) -> Result:
    """The complex conjugate."""
    return apply("conj", z)


def minimum(x: ArrayLike, y: ArrayLike) -> Result:
    """The lesser of the two, or NaN if either is."""
    return apply("minimum", x, y)


def maximum(x: ArrayLike, y: ArrayLike) -> Result:
    """The greater of the two, or NaN if either is."""
    return apply("maximum", x, y)


def divide(x: ArrayLike, y: ArrayLike) -> Result:
    """x/y. A complex quotient overflows only if its value does. Integers are divided in double precision."""
    operands = [prepared(x), prepared(y)]
    return (
        FUNCTIONS[np.ufunc](np.divide, "__call__", operands, {})
        if common_type(operands).kind in "biu"
        else apply("divide", *operands)
    )


def sqrt(x: ArrayLike) -> Result:
    """The square root."""
    return apply("sqrt", x)


def rsqrt(x: ArrayLike) -> Result:
    """1/√x."""
    return apply("rsqrt", x)


def cbrt(x: ArrayLike) -> Result:
    """The cube root."""
    return apply("cbrt", x)


def rcbrt(x: ArrayLike) -> Result:
    """1/∛x."""
    return apply("rcbrt", x)


def hypot(x: ArrayLike, y: ArrayLike) -> Result:
    """√(x² + y²), with no needless overflow."""
    return apply("hypot", x, y)


def pow(x: ArrayLike, y: ArrayLike) -> Result:
    """xʸ."""
    return apply("pow", x, y)


def powi(x: ArrayLike, n: ArrayLike) -> Result:
    """xⁿ."""
    return apply("powi", x, n)


def exp(x: ArrayLike) -> Result:
    """eˣ."""
    return apply("exp", x)


def exp2(x: ArrayLike) -> Result:
    """2ˣ."""
    return apply("exp2", x)


def exp10(x: ArrayLike) -> Result:
    """10ˣ."""
    return apply("exp10", x)


def expm1(x: ArrayLike) -> Result:
    """eˣ - 1, accurate near 0."""
    return apply("expm1", x)


def log(x: ArrayLike) -> Result:
    """The natural logarithm."""
    return apply("log", x)


def log2(x: ArrayLike) -> Result:
    """The logarithm to base 2."""
    return apply("log2", x)


def log10(x: ArrayLike) -> Result:
    """The logarithm to base 10."""
    return apply("log10", x)


def log1p(x: ArrayLike) -> Result:
    """log(1 + x), accurate near 0."""
    return apply("log1p", x)


def sin(x: ArrayLike) -> Result:
    """The sine."""
    return apply("sin", x)


def cos(x: ArrayLike) -> Result:
    """The cosine."""
    return apply("cos", x)


def tan(x: ArrayLike) -> Result:
    """The tangent."""
    return apply("tan", x)


def sincos(x: ArrayLike) -> tuple[Result, Result]:
    """The sine and the cosine."""
    return apply("sincos", x)


def sinpi(x: ArrayLike) -> Result:
    """sin(πx)."""
    return apply("sinpi", x)


def cospi(x: ArrayLike) -> Result:
    """cos(πx)."""
    return apply("cospi", x)


def tanpi(x: ArrayLike) -> Result:
    """tan(πx)."""
    return apply("tanpi", x)


def sincospi(x: ArrayLike) -> tuple[Result, Result]:
    """sin(πx) and cos(πx)."""
    return apply("sincospi", x)


def asin(x: ArrayLike) -> Result:
    """The inverse sine."""
    return apply("asin", x)


def acos(x: ArrayLike) -> Result:
    """The inverse cosine."""
    return apply("acos", x)


def atan(x: ArrayLike) -> Result:
    """The inverse tangent."""
    return apply("atan", x)


def atan2(y: ArrayLike, x: ArrayLike) -> Result:
    """The angle of the point (x, y), from -π to π."""
    return apply("atan2", y, x)


def asinpi(x: ArrayLike) -> Result:
    """asin(x)/π."""
    return apply("asinpi", x)


def acospi(x: ArrayLike) -> Result:
    """acos(x)/π."""
    return apply("acospi", x)


def atanpi(x: ArrayLike) -> Result:
    """atan(x)/π."""
    return apply("atanpi", x)


def atan2pi(y: ArrayLike, x: ArrayLike) -> Result:
    """atan2(y, x)/π."""
    return apply("atan2pi", y, x)


def sinh(x: ArrayLike) -> Result:
    """The hyperbolic sine."""
    return apply("sinh", x)


def cosh(x: ArrayLike) -> Result:
    """The hyperbolic cosine."""
    return apply("cosh", x)


def tanh(x: ArrayLike) -> Result:
    """The hyperbolic tangent."""
    return apply("tanh", x)


def asinh(x: ArrayLike) -> Result:
    """The inverse hyperbolic sine."""
    return apply("asinh", x)


def acosh(x: ArrayLike) -> Result:
    """The inverse hyperbolic cosine."""
    return apply("acosh", x)


def atanh(x: ArrayLike) -> Result:
    """The inverse hyperbolic tangent."""
    return apply("atanh", x)
