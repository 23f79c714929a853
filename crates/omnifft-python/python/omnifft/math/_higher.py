"""The error, gamma and Bessel functions."""

from numpy.typing import ArrayLike

from .._array import Result
from ._apply import apply


def erf(x: ArrayLike) -> Result:
    """The error function."""
    return apply("erf", x)


def erfc(x: ArrayLike) -> Result:
    """1 - erf(x), accurate for large x."""
    return apply("erfc", x)


def erfcx(x: ArrayLike) -> Result:
    """exp(x²)·erfc(x)."""
    return apply("erfcx", x)


def erfinv(x: ArrayLike) -> Result:
    """The inverse of `erf`."""
    return apply("erfinv", x)


def erfcinv(x: ArrayLike) -> Result:
    """The inverse of `erfc`."""
    return apply("erfcinv", x)


def normcdf(x: ArrayLike) -> Result:
    """The distribution function of the standard normal distribution."""
    return apply("normcdf", x)


def normcdfinv(p: ArrayLike) -> Result:
    """The inverse of `normcdf`."""
    return apply("normcdfinv", p)


def tgamma(x: ArrayLike) -> Result:
    """Γ(x)."""
    return apply("tgamma", x)


def lgamma(x: ArrayLike) -> Result:
    """log |Γ(x)|."""
    return apply("lgamma", x)


def j0(x: ArrayLike) -> Result:
    """The Bessel function of the first kind of order 0."""
    return apply("j0", x)


def j1(x: ArrayLike) -> Result:
    """The Bessel function of the first kind of order 1."""
    return apply("j1", x)


def jn(n: ArrayLike, x: ArrayLike) -> Result:
    """The Bessel function of the first kind of order `n`, of a real or a complex argument."""
    return apply("jn", n, x)


def y0(x: ArrayLike) -> Result:
    """The Bessel function of the second kind of order 0."""
    return apply("y0", x)


def y1(x: ArrayLike) -> Result:
    """The Bessel function of the second kind of order 1."""
    return apply("y1", x)


def yn(n: ArrayLike, x: ArrayLike) -> Result:
    """The Bessel function of the second kind of order `n`."""
    return apply("yn", n, x)


def hankel01(z: ArrayLike) -> tuple[Result, Result]:
    """The Hankel functions of the first kind of orders 0 and 1, with the cut on the negative real axis."""
    return apply("hankel01", z)
