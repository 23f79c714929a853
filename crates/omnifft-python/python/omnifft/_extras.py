"""What `fuse` has and NumPy lacks. Each works on any array, and inside a fused function."""

from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._array import Result
from ._dispatch import setting
from ._errors import InvalidArgumentError, UnsupportedError
from ._numpy.formulas import chosen
from ._numpy.indexing import found
from ._numpy.reductions import sum_type, widened
from ._operands import check_length
from ._trace.fused import apply
from ._trace.graph import Value, kernel

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def explain(
    function: Callable[Parameters, Returned], /, *args: Parameters.args, **kwargs: Parameters.kwargs
) -> tuple[Returned, _core.Explanation]:
    """Call `function`, and give its result and the transforms and kernels that it ran on this thread."""
    return _core.explain(partial(function, *args, **kwargs))


def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> Result:
    """`x` where `condition` holds, and `y` elsewhere."""
    return apply(chosen, [condition, x, y])


def _frames(x: Value, length: int, hop: int) -> Value:
    return x.frames(x.axis(-1), check_length("length", length), check_length("hop", hop))


def frames(x: ArrayLike, length: int, hop: int) -> Result:
    """Cut the last axis into as many whole frames of `length` as fit, which start `hop` apart."""
    return apply(_frames, [x], length=setting(length), hop=setting(hop))


def _overlap_add(x: Value, hop: int) -> Value:
    count, length = x.shape[x.axis(-2) :]
    if x.dtype.kind not in "fc":
        raise UnsupportedError(f"overlap_add takes floats or complex numbers, got {x.dtype}")
    shape = (*x.shape[:-2], (count - 1) * check_length("hop", hop) + length if count else 0)
    return widened(x).step("overlap_add", hop, shape=shape)


def overlap_add(x: ArrayLike, hop: int) -> Result:
    """Add up the frames of the last two axes, each a `hop` after the one before, into one last axis."""
    return apply(_overlap_add, [x], hop=setting(hop))


def _moving_sum(x: Value, window: int, axis: int) -> Value:
    terms, along = widened(x), x.axis(axis)
    shape = x.with_length(along, max(x.shape[along] - check_length("window", window) + 1, 0))
    return terms.step("moving_sum", along, window, shape=shape, dtype=sum_type(terms.dtype)).astype(sum_type(x.dtype))


def moving_sum(x: ArrayLike, window: int, axis: int = -1) -> Result:
    """The sum of each `window` elements in a row. Nothing is subtracted, so a NaN harms only its own windows."""
    return apply(_moving_sum, [x], window=setting(window), axis=setting(axis))


def find(x: ArrayLike, test: ArrayLike, capacity: int) -> tuple[Result, Result, Result]:
    """Along the last axis: how many elements pass `test`, and the positions and values of the first `capacity`.

    Places that are left over have the length of the axis as their position, and zero as their value.
    """
    return apply(found, [x, test], capacity=setting(capacity))


def _iq(x: Value, dtype: np.dtype[Any]) -> Value:
    if x.dtype.kind == "c" or x.shape[x.axis(-1)] % 2 or dtype.kind != "c":
        raise InvalidArgumentError(f"iq makes complex values of an even number of reals, got {x.shape} of {x.dtype}")
    part = np.finfo(dtype).dtype
    return kernel("complex", *(x.part(-1, range(first, x.shape[-1], 2)).astype(part) for first in (0, 1)))


def iq(x: ArrayLike, dtype: DTypeLike = np.complex64) -> Result:
    """Complex values from the pairs along the last axis, as a radio's interleaved I and Q samples."""
    return apply(_iq, [x], dtype=np.dtype(dtype))


def _indices(x: Value, axis: int) -> Value:
    return x.indices(x.axis(axis))


def indices(x: ArrayLike, axis: int = -1) -> Result:
    """Each element's index along `axis`. The result has length 1 along the others."""
    return apply(_indices, [x], axis=setting(axis))
