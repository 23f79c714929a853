"""Convolution and correlation."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from .. import _core
from .._array import Result, asarray
from .._errors import InvalidArgumentError
from .._numpy.arithmetic import select
from .._numpy.reductions import sum_, widened
from .._numpy.shapes import flip, sliding_window_view
from .._trace.fused import apply
from .._trace.graph import Value, common_type, kernel
from .._transforms import Ints, float_type
from ._arrays import computed, signal

Mode: TypeAlias = Literal["full", "same", "valid"]
Method: TypeAlias = Literal["auto", "direct", "fft"]

#: If the product of two signals' norms has up to this many bits, an FFT in f64 is within 0.5 of their sums.
_EXACT_BITS = 46

#: Up to this many products take no longer than the transforms, and round less.
_FEW_PRODUCTS = 4096


def _filter(x: Any, y: Any, mode: Mode, axes: Sequence[int], correlates: bool) -> Any:
    dtype = np.promote_types(float_type(x.dtype), float_type(y.dtype))
    result = computed(lambda scheme, *pair: _core.convolve(scheme, pair, mode, axes, correlates), [x, y], dtype)
    return result if result.ndim else result[()]


def _pair(in1: ArrayLike, in2: ArrayLike) -> tuple[Any, Any]:
    x, y = signal(in1), signal(in2)
    if x.ndim != y.ndim:
        raise InvalidArgumentError(f"the two arrays need the same number of axes, got shapes {x.shape} and {y.shape}")
    return x, y


def fftconvolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: Ints = None) -> Result:
    """The convolution over `axes`, or all. A long signal and a short filter go in blocks."""
    x, y = _pair(in1, in2)
    if not x.size or not y.size:
        return asarray([])
    try:
        named = range(x.ndim) if axes is None else normalize_axis_tuple(axes, x.ndim)
    except TypeError:
        named = ()
    if not named and axes is not None:
        raise InvalidArgumentError(f"axes must be one integer or several, got {axes!r}")
    if x.size == y.size == 1:
        return _in_own_type(x, y, mode, "direct", correlates=False)
    return _filter(x, y, mode, named, correlates=False)


def oaconvolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: Ints = None) -> Result:
    """`fftconvolve`, which chooses blocks by itself."""
    return fftconvolve(in1, in2, mode, axes)


def _sums_of_products(x: Value, y: Value, mode: Mode, correlates: bool) -> Value:
    dtype = common_type(x, y)
    x, y = widened(x.astype(dtype)), widened(y.astype(dtype))
    if correlates:
        y = flip(kernel("conj", y) if dtype.kind == "c" else y)
    kept = []
    for first, second in zip(x.shape, y.shape, strict=True):
        count = {"full": first + second - 1, "same": first, "valid": abs(first - second) + 1}[mode]
        kept.append(range(start := (first + second - 1 - count) // 2, start + count))
    long, short = (x, y) if math.prod(x.shape) >= math.prod(y.shape) else (y, x)

    # Padding must add no term, since 0 times a NaN or an infinity would be NaN.
    def windows(padded: Value) -> Value:
        for axis, length, part in zip(range(-x.ndim, 0), short.shape, kept, strict=True):
            padded = padded.pad(axis, length - 1, length - 1).part(axis, range(part.start, part.stop + length - 1))
        return sliding_window_view(padded, short.shape)

    terms = windows(long) * flip(short)
    if dtype.kind in "fc":
        terms = select(windows(x.beside(True).astype(bool).broadcast_to(long.shape)), terms, 0, terms)
    return sum_(terms, tuple(range(-x.ndim, 0))).astype(dtype)


def _is_exact_by_fft(x: Any, y: Any) -> bool:
    largest = [max(int(each.max()), -int(each.min())) for each in (x, y)]
    return bool(math.prod(largest) * math.sqrt(x.size * y.size) < 2**_EXACT_BITS)


def _in_own_type(in1: ArrayLike, in2: ArrayLike, mode: Mode, method: Method, correlates: bool) -> Any:
    x, y = _pair(in1, in2)
    if method not in get_args(Method) or mode not in get_args(Mode):
        raise InvalidArgumentError(
            f"the modes are {get_args(Mode)} and the methods {get_args(Method)}, got {mode!r} and {method!r}"
        )
    dtype, longer = np.result_type(x.dtype, y.dtype), np.sign(np.subtract(x.shape, y.shape))
    if not x.size or not y.size or (mode == "valid" and 1 in longer and -1 in longer):
        raise InvalidArgumentError(f"shapes {x.shape} and {y.shape} have no {mode} convolution")
    is_whole = dtype.kind in "biu"
    if (
        method == "direct"
        or (method == "auto" and x.size * y.size <= _FEW_PRODUCTS)
        or (is_whole and not _is_exact_by_fft(x, y))
    ):
        return apply(_sums_of_products, [x, y], mode=mode, correlates=correlates)
    result = _filter(x, y, mode, range(x.ndim), correlates)
    return (np.rint(result).astype(np.int64) if is_whole else result).astype(dtype, copy=False)


def convolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto") -> Result:
    """The convolution over all axes, in the type of its operands. Integers are exact by any `method`."""
    return _in_own_type(in1, in2, mode, method, correlates=False)


def correlate(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto") -> Result:
    """The cross-correlation over all axes, in the type of its operands. Integers are exact by any `method`."""
    return _in_own_type(in1, in2, mode, method, correlates=True)
