"""Reductions, running sums and searches."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._dispatch import lowers
from .._errors import InvalidArgumentError, NoKernelError
from .._methods import Axis
from .._trace.graph import Value, common_type, kernel
from .arithmetic import select
from .shapes import ravel


def _axes(x: Value, axis: Axis) -> list[int]:
    return sorted(x.axis(at) for at in (range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)))


def widened(x: Value) -> Value:
    """`x` in a type that the reductions have."""
    return x.astype({"?": np.uint8, "e": np.float32}.get(x.dtype.char, x.dtype))


def sum_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype({"b": np.int64, "i": np.int64, "u": np.uint64}.get(dtype.kind, dtype))


def _float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


def _reduce(name: str, x: Value, axis: Axis, keepdims: bool, dtype: Any) -> Value:
    """The step `name`, which gives `dtype` for `x`."""
    axes = _axes(x, axis)
    if name not in ("sum", "mean") and x.dtype.kind == "c":
        raise NoKernelError(f"`{name}` has no kernel for {x.dtype}")
    if name not in ("sum", "mean", "median") and any(x.shape[at] == 0 for at in axes):
        raise InvalidArgumentError(f"`{name}` of no values is not defined, and the shape is {x.shape}")
    if not axes:
        return _reduce(name, x.new_axis(-1), -1, False, dtype)
    result = x.step(name, *axes, shape=[n for at, n in enumerate(x.shape) if at - x.ndim not in axes], dtype=dtype)
    for at in reversed(axes) if keepdims else ():
        result = result.new_axis(at)
    return result


@lowers(np.sum)
def sum_(a: Value, axis: Axis = None, dtype: Any = None, out: None = None, keepdims: bool = False) -> Value:
    terms = widened(a if dtype is None else a.astype(dtype))
    return _reduce("sum", terms, axis, keepdims, sum_type(terms.dtype)).astype(dtype or sum_type(a.dtype))


@lowers(np.mean)
def mean(a: Value, axis: Axis = None, dtype: Any = None, out: None = None, keepdims: bool = False) -> Value:
    terms = widened(a if dtype is None else a.astype(dtype))
    return _reduce("mean", terms, axis, keepdims, _float_type(terms.dtype)).astype(dtype or _float_type(a.dtype))


@lowers(np.median)
def median(
    a: Value, axis: Axis = None, out: None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Value:
    values = widened(a.astype(_float_type(a.dtype)))
    return _reduce("median", values, axis, keepdims, values.dtype).astype(_float_type(a.dtype))


@lowers(np.min, np.amin)
def min_(a: Value, axis: Axis = None, out: None = None, keepdims: bool = False) -> Value:
    return _reduce("min", values := widened(a), axis, keepdims, values.dtype).astype(a.dtype)


@lowers(np.max, np.amax)
def max_(a: Value, axis: Axis = None, out: None = None, keepdims: bool = False) -> Value:
    return _reduce("max", values := widened(a), axis, keepdims, values.dtype).astype(a.dtype)


@lowers(np.ptp)
def ptp(a: Value, axis: Axis = None, out: None = None, keepdims: bool = False) -> Any:
    return max_(a, axis, keepdims=keepdims) - min_(a, axis, keepdims=keepdims)


@lowers(np.argmin)
def argmin(a: Value, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Value:
    return _reduce("argmin", widened(a), axis, keepdims, np.uint64).astype(np.intp)


@lowers(np.argmax)
def argmax(a: Value, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Value:
    return _reduce("argmax", widened(a), axis, keepdims, np.uint64).astype(np.intp)


@lowers(np.count_nonzero)
def count_nonzero(a: Value, axis: Axis = None, *, keepdims: bool = False) -> Value:
    return sum_(a.astype(bool), axis, keepdims=keepdims)


@lowers(np.any)
def any_(a: Value, axis: Axis = None, out: None = None, keepdims: bool = False) -> Any:
    return count_nonzero(a, axis, keepdims=keepdims) != 0


@lowers(np.all)
def all_(a: Value, axis: Axis = None, out: None = None, keepdims: bool = False) -> Any:
    return ~any_(~a.astype(bool), axis, keepdims=keepdims)


def _power(x: Value) -> Value:
    return kernel("norm_sqr", x) if x.dtype.kind == "c" else x * x


@lowers(np.var)
def var(
    a: Value, axis: Axis = None, dtype: Any = None, out: None = None, ddof: float = 0, keepdims: bool = False
) -> Any:
    result_type = np.dtype(dtype or _float_type(a.dtype))
    values = a.astype(np.promote_types(result_type, np.complex64) if a.dtype.kind == "c" else result_type)
    values, count = widened(values), math.prod(a.shape[at] for at in _axes(a, axis))
    total = sum_(_power(values - mean(values, axis, keepdims=True)), axis, keepdims=keepdims)
    return (total / max(count - ddof, 0)).astype(dtype or np.finfo(result_type).dtype)


@lowers(np.std)
def std(
    a: Value, axis: Axis = None, dtype: Any = None, out: None = None, ddof: float = 0, keepdims: bool = False
) -> Any:
    return np.sqrt(var(a, axis, dtype, None, ddof, keepdims))


@lowers(np.linalg.norm)
def norm(x: Value, ord: None = None, axis: Axis = None, keepdims: bool = False) -> Any:
    if ord is not None and (ord != 2 or len(_axes(x, axis)) != 1):
        raise NoKernelError("only the Euclidean norm has a kernel")
    return np.sqrt(sum_(_power(x.astype(_float_type(x.dtype))), axis, keepdims=keepdims))


@lowers(np.cumsum)
def cumsum(a: Value, axis: int | None = None, dtype: Any = None, out: None = None) -> Value:
    terms = widened(a if dtype is None else a.astype(dtype))
    terms, along = (ravel(terms), -1) if axis is None else (terms, a.axis(axis))
    return terms.step("cumsum", along, shape=terms.shape, dtype=sum_type(terms.dtype)).astype(
        dtype or sum_type(a.dtype)
    )


@lowers(np.searchsorted, arrays=2)
def searchsorted(a: Value, v: Value, side: str = "left") -> Value:
    if a.ndim != 1 or side not in ("left", "right"):
        raise InvalidArgumentError(
            f"searchsorted takes one axis, and the side 'left' or 'right', got {a.shape} and {side!r}"
        )
    if (dtype := common_type(a, v.astype(v.dtype))).kind == "c":
        raise NoKernelError("complex numbers have no order")
    dtype = np.promote_types(dtype, np.float32) if dtype.kind == "f" else sum_type(dtype)
    ordered, wanted = a.astype(dtype), ravel(v.astype(dtype))

    def at_most(values: Value) -> Value:
        return ordered.step("search_sorted", shape=values.shape, dtype=np.uint64, other=values).astype(np.intp)

    # What is less than a value is at most the one before it. NumPy puts NaN last.
    least = -math.inf if dtype.kind == "f" else np.iinfo(dtype).min
    if side == "right":
        counts = at_most(wanted)
        return select(np.isnan(wanted), a.shape[0], counts, counts).reshape(v.shape)
    if dtype.kind == "f":
        counts = at_most(
            select(np.isnan(wanted), math.inf, kernel("nextafter", wanted, v.beside(least).astype(dtype)), wanted)
        )
    else:
        counts = at_most(wanted - 1)
    return select(wanted == least, 0, counts, counts).reshape(v.shape)
