"""Views of a device array: NumPy's basic indexing and reshaping, as arithmetic on strides."""

import math
import operator
from typing import Any

from ._core import Data
from ._errors import InvalidArgumentError


def index(data: Data, key: Any) -> Data:
    keys = list(key) if isinstance(key, tuple) else [key]
    ellipses = [at for at, entry in enumerate(keys) if entry is Ellipsis]
    spare = len(data.shape) - sum(entry is not None and entry is not Ellipsis for entry in keys)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if spare < 0:
        raise IndexError(f"too many indices for an array of shape {tuple(data.shape)}")
    at = ellipses[0] if ellipses else len(keys)
    keys[at : at + 1] = [slice(None)] * spare

    first, kept = data.first, []
    axes = zip(data.shape, data.strides, strict=True)
    for entry in keys:
        if entry is None:
            kept.append((1, 0))
            continue
        length, stride = next(axes)
        if isinstance(entry, slice):
            chosen = range(length)[entry]
            first += chosen.start * stride
            kept.append((len(chosen), stride * chosen.step if len(chosen) > 1 else 0))
        elif isinstance(entry, bool) or not hasattr(entry, "__index__") or getattr(entry, "ndim", 0) > 0:
            raise IndexError("a device array takes only integers, slices, ... and None as indices")
        elif -length <= (position := operator.index(entry)) < length:
            first += position % length * stride
        else:
            raise IndexError(f"index {position} is out of bounds for an axis of length {length}")
    shape = [length for length, _ in kept]
    if 0 in shape:
        return data.window(0, shape, [0] * len(shape))
    return data.window(first, shape, [stride for _, stride in kept])


def part(data: Data, imaginary: bool) -> Data:
    """The real or the imaginary parts of complex elements."""
    first = 0 if 0 in data.shape else 2 * data.first + imaginary
    return data.window(first, data.shape, [2 * stride for stride in data.strides], of_parts=True)


def _runs(data: Data) -> list[tuple[int, int]]:
    """The length and the stride of each group of neighbouring axes whose elements are evenly spaced."""
    runs: list[tuple[int, int]] = []
    for length, stride in zip(data.shape, data.strides, strict=True):
        if length > 1:
            outer = runs.pop()[0] if runs and runs[-1][1] == length * stride else 1
            runs.append((outer * length, stride))
    return runs


def reshape(data: Data, wanted: list[int]) -> Data | None:
    """The same elements in another shape, if any strides give that."""
    size, known = math.prod(data.shape), math.prod(n for n in wanted if n != -1)
    shape = [size // known if n == -1 and known else n for n in wanted]
    if wanted.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != size:
        raise InvalidArgumentError(f"cannot reshape {tuple(data.shape)} to {tuple(wanted)}")
    if not size:
        return data.window(0, shape, [0] * len(shape))

    # From the last axis on, each takes a factor of what is left of one run.
    runs, left, stride, strides = _runs(data), 1, 0, []
    for length in reversed(shape):
        if left == 1 and runs:
            left, stride = runs.pop()
        if left % length:
            return None
        strides.append(stride if length > 1 else 0)
        left, stride = left // length, stride * length
    return data.window(data.first, shape, strides[::-1])
