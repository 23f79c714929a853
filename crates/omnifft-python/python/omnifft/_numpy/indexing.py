"""Indexing, assignment and lookups."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _operands
from .._dispatch import implements
from .._errors import InvalidArgumentError, NoKernelError, TracingError
from .._methods import ArrayMethods
from .._trace.fused import apply
from .._trace.graph import Shape, Value, broadcast_shape, common_type
from .._trace.tracer import Tracer
from .arithmetic import select
from .reductions import cumsum, sum_type
from .shapes import Shaped, ravel


class Slice(NamedTuple):
    """A slice that can be hashed."""

    start: int | None
    stop: int | None
    step: int | None


def _entry(entry: Any) -> Any:
    """An entry of an index as `None`, `...`, an integer, a `Slice`, or an array of integers or of booleans."""
    if entry is None or entry is ... or isinstance(entry, Slice):
        return entry
    if isinstance(entry, slice):
        return Slice(*(None if end is None else operator.index(end) for end in (entry.start, entry.stop, entry.step)))
    if not isinstance(entry, bool | np.bool) and isinstance(entry, int | np.integer):
        return operator.index(entry)
    array = _operands.operand(entry)
    if isinstance(array, Tracer) or array.ndim:
        return array
    if array.dtype.kind not in "iu":
        raise IndexError("an index has integers, slices, ..., None, and arrays of integers or of booleans")
    return operator.index(array)


def _entries(key: Any) -> tuple[Any, ...]:
    entries = tuple(map(_entry, key if type(key) is tuple else [key]))
    if sum(entry is ... for entry in entries) > 1:
        raise IndexError("an index can have only one ellipsis")
    return entries


def _is_array(entry: Any) -> bool:
    return isinstance(entry, np.ndarray | ArrayMethods)


def _resolved(key: Sequence[Any], shape: Shape) -> list[int | range | None]:
    """A basic index with an entry for each axis: an index from 0, the indices of a slice, or `None` for a new axis."""
    spare = len(shape) - sum(entry is not None and entry is not ... for entry in key)
    if spare < 0:
        raise IndexError(f"too many indices for an array of shape {shape}")
    at = key.index(...) if ... in key else len(key)
    resolved: list[int | range | None] = []
    lengths = iter(shape)
    for entry in [*key[:at], *[Slice(None, None, None)] * spare, *key[at + 1 :]]:
        length = 0 if entry is None else next(lengths)
        if isinstance(entry, int) and not -length <= entry < length:
            raise IndexError(f"index {entry} is out of bounds for an axis of length {length}")
        resolved.append(None if entry is None else range(length)[entry if isinstance(entry, int) else slice(*entry)])
    return resolved


def _index(x: Shaped, key: Sequence[Any]) -> Shaped:
    axis = -1
    for entry in reversed(_resolved(key, x.shape)):
        if isinstance(entry, int):
            x = x.part(axis, range(entry, entry + 1)).drop_axis(axis)
        else:
            x = x.new_axis(axis) if entry is None else x.part(axis, entry)
            axis -= 1
    return x


def _lookup(x: Value, indices: Value, axis: int) -> Value:
    return x.step(
        "take", axis, shape=x.with_length(axis, *indices.shape), other=indices.astype(sum_type(indices.dtype))
    )


def _replaced(x: Value, values: Value, key: Sequence[Any]) -> Value:
    entries, target = _resolved(key, x.shape), _index(x, key).shape
    values = values.astype(x.dtype)
    while values.ndim > len(target) and values.shape[0] == 1:
        values = values.drop_axis(-values.ndim)
    if not _operands.broadcasts_to(values.shape, target):
        raise InvalidArgumentError(f"cannot assign values of shape {values.shape} to elements of {target}")
    if 0 in target:
        return x

    # The values get the axes of `x`, and then each goes to its place along those.
    lengths = iter((1,) * (len(target) - values.ndim) + values.shape)
    given = [1 if isinstance(entry, int) else next(lengths) for entry in entries]
    if values.ndim:
        values = values.reshape(tuple(n for n, entry in zip(given, entries, strict=True) if entry is not None))
    is_chosen = x.beside(True).astype(bool)
    for axis, entry in enumerate((entry for entry in entries if entry is not None), -x.ndim):
        chosen = range(entry, entry + 1) if isinstance(entry, int) else entry
        offset, step = x.indices(axis) - chosen[0], chosen.step if len(chosen) > 1 else 1
        number = offset if step == 1 else offset // step
        if len(chosen) < x.shape[axis]:
            is_chosen = is_chosen & (number >= 0) & (number < len(chosen)) & (number * step == offset)
        if values.ndim and values.shape[axis] > 1 and step == 1:
            values = values.pad(axis, chosen[0], x.shape[axis] - chosen[-1] - 1)
        elif values.ndim and values.shape[axis] > 1:
            values = _lookup(values, ravel(number), axis)
    return select(is_chosen, values, x, x)


def replaced(x: Any, key: Sequence[Any], values: Any) -> Any:
    """A copy of `x` after `x[key] = values`, for a basic index."""
    return apply(_replaced, [x, values], key=tuple(key))


def _masked(x: Value, mask: Value, values: Value) -> Value:
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit an array of shape {x.shape}")
    rest = x.shape[mask.ndim :]
    if values.ndim > len(rest) and values.shape[0] != 1:
        values = _lookup(values, cumsum(mask).reshape(mask.shape) - 1, -values.ndim)
    if not _operands.broadcasts_to(values.shape, x.shape):
        raise InvalidArgumentError(f"cannot assign values of shape {values.shape} to elements of {rest}")
    return select(mask.reshape(mask.shape + (1,) * len(rest)), values, x, x)


def found(values: Value, test: Value, capacity: int) -> tuple[Value, ...]:
    """Along the last axis: how many elements pass `test`, and the positions and values of the first that do."""
    shape = broadcast_shape(values.shape, test.shape)
    if not shape:
        raise InvalidArgumentError("`find` needs an array with an axis")
    kept = (*shape[:-1], _operands.check_length("capacity", capacity, 0))
    results = [(np.dtype(np.uint64), shape[:-1]), (np.dtype(np.uint64), kept), (values.dtype, kept)]
    count, positions, values = values.graph.add("find", [values, test.astype(bool)], [capacity], results)
    return count.astype(np.intp), positions.astype(np.intp), values


def _select_by_mask(x: Any, mask: Any) -> Any:
    if isinstance(mask, Tracer):
        raise TracingError("the shape of `x[mask]` depends on values; use numpy.where or omnifft.find")
    if mask.shape != x.shape[: mask.ndim] or not mask.ndim:
        raise IndexError(f"a mask of shape {mask.shape} does not fit an array of shape {x.shape}")
    if isinstance(mask, np.ndarray):
        positions = np.flatnonzero(mask)
    else:
        # A capacity is compiled in, so few are used.
        flat, count = mask.reshape(-1), int(np.count_nonzero(mask))
        positions = apply(found, [flat, flat], capacity=1 << max(count - 1, 0).bit_length())[1][:count]
    return apply(_take, [x.reshape(mask.size, *x.shape[mask.ndim :]), positions], axis=0, mode="raise")


@implements(operator.getitem)
def getitem(x: Any, given: Any) -> Any:
    key = _entries(given)
    arrays = [at for at, entry in enumerate(key) if _is_array(entry)]
    if not arrays:
        view = x._view(_index, {"key": key}, lambda base, values: replaced(base, key, values))
        return view if view.ndim else view._without_axes(is_scalar=... not in key)
    at, array = arrays[0], key[arrays[0]]
    if array.dtype.kind == "b" and len(key) == 1:
        return _select_by_mask(x, array)
    # NumPy moves the axes of an array to the front if a slice parts it from an integer.
    advanced = [place for place, entry in enumerate(key) if place == at or isinstance(entry, int)]
    if len(arrays) > 1 or advanced[-1] - advanced[0] >= len(advanced):
        raise IndexError("an index can have one array, with any integers next to it; index in several steps")
    before, after = key[:at], key[at + 1 :]
    rest = x[(*before, slice(None), *after)]
    axis = -1 - _axes_made_by(after) if any(entry is ... for entry in before) else _axes_made_by(before)
    if array.dtype.kind != "b":
        return take(rest, array, axis)
    if array.ndim != 1:
        raise IndexError("a mask of several axes must be the whole index")
    return np.moveaxis(_select_by_mask(np.moveaxis(rest, axis, 0), array), 0, axis)


def _axes_made_by(entries: Sequence[Any]) -> int:
    return sum(not isinstance(entry, int) for entry in entries)


@implements(operator.setitem)
def setitem(x: Any, given: Any, values: Any) -> None:
    key = _entries(given)
    if not any(map(_is_array, key)):
        x._assign(key, values)
        return
    if len(key) > 1 or key[0].dtype.kind != "b":
        raise IndexError("an assignment takes integers, slices, ... and None as its index, or one mask")
    mask, values = key[0], _operands.prepared(values)
    if getattr(values, "ndim", 0) > x.ndim - mask.ndim and len(values) != 1:
        if isinstance(mask, Tracer):
            raise TracingError("a traced mask takes one value for all its elements; use numpy.where")
        if len(values) != (count := int(np.count_nonzero(mask))):
            raise InvalidArgumentError(f"cannot assign {len(values)} values to the {count} elements of a mask")
    apply(_masked, [x, mask, values], x)


@implements(np.copyto)
def copyto(dst: Any, src: Any) -> None:
    if not isinstance(dst, ArrayMethods):
        raise NoKernelError("its output is a NumPy array")
    apply(_same_kind, [src, dst], dst)


def _same_kind(source: Value, target: Value) -> Value:
    return source.astype(common_type(source, target)) if source.is_weak else source


def _check_bounds(x: Any, indices: Any, axis: int | None) -> None:
    """A kernel gives 0 for an index that is out of range. Where the indices are at hand, that is NumPy's error."""
    if isinstance(indices, Tracer) or not indices.size:
        return
    limits = int(indices.min()), int(indices.max())
    if isinstance(x, Tracer):
        apply(_checked, [x], axis=axis, limits=limits)
    else:
        _checked(x, axis, limits)


def _checked(x: Any, axis: int | None, limits: tuple[int, int]) -> Any:
    length = math.prod(x.shape) if axis is None else x.shape[normalize_axis_index(axis, x.ndim)]
    for index in limits:
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of bounds for an axis of length {length}")
    return x


def _integers(indices: Any) -> Any:
    array = _operands.operand(indices)
    if array.dtype.kind not in "iu" and (isinstance(array, Tracer) or array.size):
        raise IndexError(f"indices must be integers, got {array.dtype}")
    return array if array.dtype.kind in "iu" else array.astype(np.intp)


def _take(x: Value, indices: Value, axis: int | None, mode: str) -> Value:
    x, along = (ravel(x), -1) if axis is None else (x, x.axis(axis))
    indices = indices.astype(np.int64)
    if mode == "wrap":
        indices = indices % x.shape[along]
    elif mode == "clip":
        indices = select(
            indices < 0, 0, select(indices < x.shape[along], indices, x.shape[along] - 1, indices), indices
        )
    return _lookup(x, indices, along)


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    if mode not in ("raise", "wrap", "clip"):
        raise InvalidArgumentError(f"the mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    a, indices, along = _operands.prepared(a), _integers(indices), None if axis is None else operator.index(axis)
    if mode == "raise":
        _check_bounds(a, indices, along)
    return apply(_take, [a, indices], out, axis=along, mode=mode)


def _take_along(x: Value, indices: Value, axis: int | None) -> Value:
    x, along = (ravel(x), -1) if axis is None else (x, x.axis(axis))
    if x.ndim != indices.ndim:
        raise InvalidArgumentError(f"the indices need as many axes as the array, got {indices.shape} and {x.shape}")
    shape = broadcast_shape(x.with_length(along, 1), indices.shape)
    return x.step("take_along", along, shape=shape, other=indices.astype(sum_type(indices.dtype)))


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, indices, along = _operands.prepared(arr), _integers(indices), None if axis is None else operator.index(axis)
    _check_bounds(arr, indices, along)
    return apply(_take_along, [arr, indices], axis=along)
