"""Bits and products of integers."""

from numpy.typing import ArrayLike

from .._array import Result
from ._apply import apply


def clz(x: ArrayLike) -> Result:
    """The number of zeros above the highest bit that is set."""
    return apply("clz", x)


def ffs(x: ArrayLike) -> Result:
    """The position, from 1, of the lowest bit that is set, or 0 if none is."""
    return apply("ffs", x)


def popc(x: ArrayLike) -> Result:
    """The number of bits that are set."""
    return apply("popc", x)


def brev(x: ArrayLike) -> Result:
    """The bits in the opposite order."""
    return apply("brev", x)


def mulhi(x: ArrayLike, y: ArrayLike) -> Result:
    """The upper half of the product in twice the width."""
    return apply("mulhi", x, y)


def mul24(x: ArrayLike, y: ArrayLike) -> Result:
    """The product of the low 24 bits of each, which for `i32` have a sign. It wraps."""
    return apply("mul24", x, y)


def hadd(x: ArrayLike, y: ArrayLike) -> Result:
    """(x + y)/2, rounded down, with no overflow."""
    return apply("hadd", x, y)


def rhadd(x: ArrayLike, y: ArrayLike) -> Result:
    """(x + y)/2, rounded up, with no overflow."""
    return apply("rhadd", x, y)


def sad(x: ArrayLike, y: ArrayLike, sum: ArrayLike) -> Result:
    """|x - y| + sum: one term of a sum of absolute differences."""
    return apply("sad", x, y, sum)


def byte_perm(x: ArrayLike, y: ArrayLike, selector: ArrayLike) -> Result:
    """Picks four of the eight bytes of `x` and then `y`, each by the low three bits of a nibble of `selector`."""
    return apply("byte_perm", x, y, selector)
