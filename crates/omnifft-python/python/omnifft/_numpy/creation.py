"""New arrays, in the current scheme's memory."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _operands, _scheme
from .._array import Array, Result, asarray
from .._dispatch import CREATORS, implements, setting
from .._trace.fused import apply, recording_of
from .._trace.graph import Value
from .shapes import broadcast_to

ShapeLike = int | Sequence[int]


def _filled(value: Value, *like: Value, shape: Any, dtype: Any) -> Value:
    return broadcast_to(value.astype(dtype or value.dtype), like[0].shape if shape is None else shape)


def _full(like: Any, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    """`like` is an array whose recording or scheme it is made in, or else None."""
    operands = [_operands.prepared(fill_value), *([] if like is None else [like])]
    is_traced = recording_of(operands) is not None
    if not is_traced and _operands.scheme_for(*operands).is_host:
        return np.full(like.shape if shape is None else shape, fill_value, dtype)
    if type(fill_value) is float and np.dtype(dtype).kind in "iu":
        operands[0] = int(fill_value)
    result = apply(_filled, operands, shape=setting(shape), dtype=dtype and np.dtype(dtype))
    return result if result.ndim else result[...]


def full(shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike | None = None) -> Result:
    """An array with `fill_value` everywhere."""
    return _full(None, shape, fill_value, dtype)


def zeros(shape: ShapeLike, dtype: DTypeLike | None = float) -> Result:
    """An array of zeros."""
    return full(shape, 0, np.dtype(dtype))


def ones(shape: ShapeLike, dtype: DTypeLike | None = float) -> Result:
    """An array of ones."""
    return full(shape, 1, np.dtype(dtype))


def empty(shape: ShapeLike, dtype: DTypeLike | None = float) -> Result:
    """An array to write to."""
    return zeros(shape, dtype)


@implements(np.full_like)
def full_like(
    a: ArrayLike, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None
) -> Result:
    """`full` with the shape and the type of `a`."""
    like = _operands.operand(a)
    if isinstance(like, np.ndarray):
        return full(like.shape if shape is None else shape, fill_value, dtype or like.dtype)
    return _full(like, shape, fill_value, dtype or like.dtype)


@implements(np.zeros_like)
def zeros_like(a: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None) -> Result:
    """`zeros` with the shape and the type of `a`."""
    return full_like(a, 0, dtype, shape=shape)


@implements(np.ones_like)
def ones_like(a: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None) -> Result:
    """`ones` with the shape and the type of `a`."""
    return full_like(a, 1, dtype, shape=shape)


@implements(np.empty_like)
def empty_like(a: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None) -> Result:
    """`empty` with the shape and the type of `a`."""
    return zeros_like(a, dtype, shape=shape)


def arange(*args: Any, **options: Any) -> Result:
    """The values of `numpy.arange`, uploaded."""
    return asarray(np.arange(*args, **options))


def linspace(
    start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True, dtype: DTypeLike | None = None
) -> Result:
    """The values of `numpy.linspace`, uploaded."""
    return asarray(np.linspace(np.asarray(start), np.asarray(stop), num, endpoint, dtype=dtype))


def _same(x: Value, like: Value) -> Value:
    return x.astype(x.dtype)


def _made_by_numpy(function: Callable[..., Any], like: Any, *args: Any, **options: Any) -> Any:
    """`function`'s result where `like` is."""
    made = function(*args, **options)
    if not isinstance(like, Array):
        return apply(_same, [made, like])
    with nullcontext() if _scheme.has_scope() else like.scheme:
        return asarray(made)


def _converted(copies: bool, like: Any, a: Any, dtype: Any = None) -> Any:
    if not isinstance(a, type(like)):
        return _made_by_numpy(np.asarray, like, a, dtype)
    return a.astype(dtype or a.dtype, copy=copies)


CREATORS[np.full] = lambda like, shape, fill_value, dtype=None, order="C", device=None: _full(
    like, shape, fill_value, dtype
)
for _function, _fill in (np.zeros, 0), (np.empty, 0), (np.ones, 1):
    CREATORS[_function] = partial(
        lambda fill, like, shape, dtype=float, order="C", device=None: _full(like, shape, fill, np.dtype(dtype)), _fill
    )
for _name in "arange", "eye", "identity":
    CREATORS[getattr(np, _name)] = partial(_made_by_numpy, getattr(np, _name))
CREATORS[np.array], CREATORS[np.asarray] = partial(_converted, True), partial(_converted, False)
