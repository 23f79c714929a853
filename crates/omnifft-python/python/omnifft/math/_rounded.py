"""Conversions and arithmetic that round in a chosen direction."""

from typing import Literal, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from .. import _operands
from .._array import Result
from .._trace import fused
from .._trace.graph import Value
from ._apply import apply

Rounding: TypeAlias = Literal["nearest", "toward_zero", "up", "down"]


def _convert(x: Value, code: str, rounding: str) -> Value:
    widened = {"b": "u8", "u": "u8", "i": "i8"}.get(x.dtype.kind, "f4" if x.dtype == "f2" else x.dtype)
    return x.graph.add("convert", [x.astype(widened)], (code, rounding), [(code, x.shape)])[0]


def convert(x: ArrayLike, dtype: DTypeLike, rounding: Rounding = "nearest") -> Result:
    """`x` as another real or integer type, rounded as asked. A float that an integer type cannot hold saturates."""
    return fused.apply(_convert, [_operands.operand(x)], code=_operands.code_of(dtype), rounding=rounding)


def add_rounded(x: ArrayLike, y: ArrayLike, rounding: Rounding) -> Result:
    """x + y, rounded once as asked. A direction needs cuda."""
    return apply("add_rounded", x, y, rounding=rounding)


def sub_rounded(x: ArrayLike, y: ArrayLike, rounding: Rounding) -> Result:
    """x - y, rounded once as asked. A direction needs cuda."""
    return apply("sub_rounded", x, y, rounding=rounding)


def mul_rounded(x: ArrayLike, y: ArrayLike, rounding: Rounding) -> Result:
    """x·y, rounded once as asked. A direction needs cuda."""
    return apply("mul_rounded", x, y, rounding=rounding)


def div_rounded(x: ArrayLike, y: ArrayLike, rounding: Rounding) -> Result:
    """x/y, rounded once as asked. A direction needs cuda."""
    return apply("div_rounded", x, y, rounding=rounding)


def recip_rounded(x: ArrayLike, rounding: Rounding) -> Result:
    """1/x, rounded once as asked. A direction needs cuda."""
    return apply("recip_rounded", x, rounding=rounding)


def sqrt_rounded(x: ArrayLike, rounding: Rounding) -> Result:
    """√x, rounded once as asked. A direction needs cuda."""
    return apply("sqrt_rounded", x, rounding=rounding)


def fma_rounded(x: ArrayLike, y: ArrayLike, z: ArrayLike, rounding: Rounding) -> Result:
    """x·y + z, rounded once as asked. A direction needs cuda."""
    return apply("fma_rounded", x, y, z, rounding=rounding)


def rsqrt_nearest(x: ArrayLike) -> Result:
    """The `f32` nearest to 1/√x. It computes in `f64`."""
    return apply("rsqrt_nearest", x)
