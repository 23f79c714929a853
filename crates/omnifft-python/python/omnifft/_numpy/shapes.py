"""Rearrangements. Those that are views in NumPy take a device array's `Strided` as well as a graph's `Value`."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _operands
from .._array import Array
from .._dispatch import implements, lowers, put_back, setting, views
from .._errors import InvalidArgumentError, NoKernelError
from .._geometry import Strided
from .._methods import Axis
from .._trace.fused import apply
from .._trace.graph import Shape, Value, common_type

Shaped = TypeVar("Shaped", Value, Strided)


def as_shape(shape: int | Sequence[int]) -> Shape:
    return tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))


def _shaped_back(base: Value, values: Value, **options: Any) -> Value:
    return values.reshape(base.shape)


@views(np.reshape, _shaped_back, "reshapes")
def reshape(a: Shaped, shape: int | Sequence[int], order: str = "C") -> Shaped:
    if order != "C":
        raise NoKernelError("only C order has a kernel")
    wanted = as_shape(shape)
    size, known = math.prod(a.shape), math.prod(n for n in wanted if n != -1)
    lengths = tuple(size // known if n == -1 and known else n for n in wanted)
    if wanted.count(-1) > 1 or min(lengths, default=0) < 0 or math.prod(lengths) != size:
        raise InvalidArgumentError(f"cannot reshape {a.shape} to {wanted}")
    return a.reshape(lengths)


def ravel(a: Shaped) -> Shaped:
    return a.reshape((math.prod(a.shape),))


@implements(np.ravel)
def _ravel(a: Any) -> Any:
    """Unlike `reshape`, it copies elements that do not follow one another."""
    packed = a.copy() if isinstance(a, Array) and not a._is_packed() else a
    return packed._view(ravel, {}, partial(put_back, _shaped_back, {}), "reshapes")


def _transposed_back(base: Value, values: Value, axes: Axis = None) -> Value:
    return transpose(values, None if axes is None else np.argsort(normalize_axis_tuple(axes, base.ndim)).tolist())


@views(np.transpose, _transposed_back, "permutes")
def transpose(a: Shaped, axes: Axis = None) -> Shaped:
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != a.ndim:
        raise InvalidArgumentError(f"the axes {axes} are no order of those of shape {a.shape}")
    return a.transpose(order)


def _swapped_back(base: Value, values: Value, axis1: int, axis2: int) -> Value:
    return swapaxes(values, axis1, axis2)


@views(np.swapaxes, _swapped_back, "permutes")
def swapaxes(a: Shaped, axis1: int, axis2: int) -> Shaped:
    order, first, second = list(range(a.ndim)), a.axis(axis1), a.axis(axis2)
    order[first], order[second] = order[second], order[first]
    return a.transpose(order)


def _moved_back(base: Value, values: Value, source: Any, destination: Any) -> Value:
    return moveaxis(values, destination, source)


@views(np.moveaxis, _moved_back, "permutes")
def moveaxis(a: Shaped, source: int | Sequence[int], destination: int | Sequence[int]) -> Shaped:
    sources, targets = normalize_axis_tuple(source, a.ndim), normalize_axis_tuple(destination, a.ndim)
    moved = dict(zip(targets, sources, strict=True))
    others = (axis for axis in range(a.ndim) if axis not in sources)
    return a.transpose([moved[at] if at in moved else next(others) for at in range(a.ndim)])


@views(np.expand_dims, _shaped_back)
def expand_dims(a: Shaped, axis: int | Sequence[int]) -> Shaped:
    rank = a.ndim + len(as_shape(axis))
    for at in sorted(normalize_axis_tuple(axis, rank), reverse=True):
        a = a.new_axis(at - rank)
    return a


@views(np.squeeze, _shaped_back)
def squeeze(a: Shaped, axis: Axis = None) -> Shaped:
    axes = [at for at, n in enumerate(a.shape) if n == 1] if axis is None else normalize_axis_tuple(axis, a.ndim)
    if any(a.shape[at] != 1 for at in axes):
        raise InvalidArgumentError(f"only axes of length 1 can be squeezed out, got {axis} of {a.shape}")
    return a.reshape(tuple(n for at, n in enumerate(a.shape) if at not in axes))


def _flipped_back(base: Value, values: Value, axis: Axis = None) -> Value:
    return flip(values, axis)


@views(np.flip, _flipped_back)
def flip(m: Shaped, axis: Axis = None) -> Shaped:
    for at in range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim):
        m = m.part(m.axis(at), range(m.shape[at])[::-1])
    return m


@views(np.broadcast_to)
def broadcast_to(array: Shaped, shape: int | Sequence[int]) -> Shaped:
    if min(lengths := as_shape(shape), default=0) < 0 or not _operands.broadcasts_to(array.shape, lengths):
        raise InvalidArgumentError(f"shape {array.shape} cannot be broadcast to {lengths}")
    return array.broadcast_to(lengths)


@views(np.lib.stride_tricks.sliding_window_view)
def sliding_window_view(x: Shaped, window_shape: int | Sequence[int], axis: Axis = None) -> Shaped:
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    for at, length in zip(axes, as_shape(window_shape), strict=True):
        if not 1 <= length <= x.shape[at]:
            raise InvalidArgumentError(f"a window of {length} does not fit an axis of {x.shape[at]}")
        x = moveaxis(x.frames(x.axis(at), length, 1), at + 1, -1)
    return x


@lowers(np.roll)
def roll(a: Value, shift: int | Sequence[int], axis: Axis = None) -> Value:
    if axis is None:
        return roll(ravel(a), sum(as_shape(shift)), -1).reshape(a.shape)
    for count, at in np.broadcast(shift, axis):
        along = a.axis(int(at))
        a = a.step("roll", along, int(count) % max(a.shape[along], 1), shape=a.shape)
    return a


def _shifted(x: Value, axes: Axis, sign: int) -> Value:
    for axis in range(x.ndim) if axes is None else as_shape(axes):
        x = roll(x, sign * (x.shape[x.axis(axis)] // 2), axis)
    return x


@lowers(np.fft.fftshift)
def fftshift(x: Value, axes: Axis = None) -> Value:
    return _shifted(x, axes, 1)


@lowers(np.fft.ifftshift)
def ifftshift(x: Value, axes: Axis = None) -> Value:
    return _shifted(x, axes, -1)


def joined(*parts: Value, axis: int | None, dtype: Any = None) -> Value:
    dtype = dtype or common_type(*parts)
    parts, along = (tuple(map(ravel, parts)), -1) if axis is None else (parts, parts[0].axis(axis))
    if any(part.ndim != parts[0].ndim or part.with_length(along) != parts[0].with_length(along) for part in parts):
        raise InvalidArgumentError(f"shapes {[part.shape for part in parts]} cannot be joined along axis {axis}")
    if len(parts) == 1:
        return parts[0].astype(dtype)
    # Joining halves keeps the formula shallow.
    first, second = (
        joined(*half, axis=along, dtype=dtype) for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :])
    )
    shape = first.with_length(along, first.shape[along] + second.shape[along])
    return first.step("concatenate", along, shape=shape, other=second)


def _stacked(*parts: Value, axis: int, dtype: Any) -> Value:
    along = normalize_axis_index(axis, parts[0].ndim + 1) - parts[0].ndim - 1
    if len({part.shape for part in parts}) > 1:
        raise InvalidArgumentError(f"arrays to stack need one shape, got {[part.shape for part in parts]}")
    return joined(*(part.astype(part.dtype).new_axis(along) for part in parts), axis=along, dtype=dtype)


def _side_by_side(*parts: Value, rank: int) -> Value:
    parts = tuple(part.reshape((1,) * (rank - part.ndim) + part.shape) for part in parts)
    return joined(*parts, axis=1 if rank == 1 < parts[0].ndim else 0)


@implements(np.concatenate)
def concatenate(arrays: Sequence[Any], axis: int | None = 0, out: Any = None, *, dtype: Any = None) -> Any:
    return apply(joined, list(arrays), out, axis=setting(axis), dtype=setting(dtype))


@implements(np.stack)
def stack(arrays: Sequence[Any], axis: int = 0, out: Any = None, *, dtype: Any = None) -> Any:
    return apply(_stacked, list(arrays), out, axis=setting(axis), dtype=setting(dtype))


@implements(np.hstack)
def hstack(tup: Sequence[Any]) -> Any:
    return apply(_side_by_side, list(tup), rank=1)


@implements(np.vstack)
def vstack(tup: Sequence[Any]) -> Any:
    return apply(_side_by_side, list(tup), rank=2)


def _repeated(x: Value, axis: int, count: int, is_inner: bool) -> Value:
    """Each element along `axis` so many times in a row, or else the whole axis."""
    copies = axis if is_inner else axis - 1
    x = x.new_axis(copies)
    return x.broadcast_to(x.with_length(copies, _operands.check_length("repeats", count, 0))).merge_axes(axis - 1)


@lowers(np.repeat)
def repeat(a: Value, repeats: int, axis: int | None = None) -> Value:
    if not isinstance(repeats, int):
        raise NoKernelError("only one number of repeats has a kernel")
    return _repeated(ravel(a), -1, repeats, True) if axis is None else _repeated(a, a.axis(axis), repeats, True)


@lowers(np.tile)
def tile(A: Value, reps: int | Sequence[int]) -> Value:
    counts = as_shape(reps)
    tiled = A.reshape((1,) * (len(counts) - A.ndim) + A.shape)
    for axis in range(-len(counts), 0):
        tiled = _repeated(tiled, axis, counts[axis], False)
    return tiled


@lowers(np.pad)
def pad(array: Value, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Value:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise NoKernelError(f"the mode {mode!r} has no kernel")
    widths, fills = (np.broadcast_to(x, (array.ndim, 2)) for x in (pad_width, constant_values))
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise InvalidArgumentError(f"`pad_width` must be whole numbers from 0 up, got {pad_width}")
    for axis in range(-array.ndim, 0):
        if mode != "constant" or not fills[axis].any():
            array = array.pad(axis, *widths[axis].tolist(), mode)  # type: ignore[call-arg]
            continue
        before, after = (
            array.beside(fill).astype(array.dtype).broadcast_to(array.with_length(axis, int(width)))
            for fill, width in zip(fills[axis], widths[axis], strict=True)
        )
        array = joined(before, array, after, axis=axis)
    return array


@lowers(np.diff)
def diff(a: Value, n: int = 1, axis: int = -1) -> Value:
    along = a.axis(axis)
    for _ in range(_operands.check_length("n", n, 0)):
        later, earlier = a.part(along, range(a.shape[along])[1:]), a.part(along, range(a.shape[along])[:-1])
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a
