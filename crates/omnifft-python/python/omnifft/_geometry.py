"""Views of a device array, as arithmetic on strides. `Strided` has the rearrangements that a graph's `Value` has."""

from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_index

from . import _core

Shape = tuple[int, ...]


def packed_copy(data: _core.Data) -> _core.Data:
    assert data.scheme is not None
    copy = _core.upload(data.scheme, data)
    assert isinstance(copy, _core.Data)
    return copy


class Strided:
    """Its methods take axes that count from the end."""

    def __init__(self, data: _core.Data) -> None:
        self.data, self.shape, self.ndim = data, data.shape, len(data.shape)

    def axis(self, axis: int) -> int:
        return normalize_axis_index(axis, self.ndim) - self.ndim

    def _with(self, axes: Sequence[tuple[int, int]], offset: int = 0) -> "Strided":
        """The view with this length and stride along each axis."""
        shape = [length for length, _ in axes]
        if 0 in shape:
            return Strided(self.data.window(0, shape, [0] * len(shape)))
        strides = [stride if length > 1 else 0 for length, stride in axes]
        return Strided(self.data.window(self.data.first + offset, shape, strides))

    def _axes(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.data.strides, strict=True))

    def _replacing(self, axis: int, axes: Sequence[tuple[int, int]], offset: int = 0) -> "Strided":
        own = self._axes()
        return self._with([*own[:axis], *axes, *own[self.ndim + axis + 1 :]], offset)

    def new_axis(self, axis: int) -> "Strided":
        axes = self._axes()
        axes.insert(self.ndim + 1 + axis, (1, 0))
        return self._with(axes)

    def drop_axis(self, axis: int) -> "Strided":
        return self._replacing(axis, [])

    def part(self, axis: int, chosen: range) -> "Strided":
        stride = self.data.strides[axis]
        return self._replacing(axis, [(len(chosen), stride * chosen.step)], chosen.start * stride)

    def frames(self, axis: int, length: int, hop: int) -> "Strided":
        stride, count = self.data.strides[axis], len(range(0, self.shape[axis] - length + 1, hop))
        return Strided(self._replacing(axis, [(count, stride * hop), (length, stride)]).data.read_only())

    def transpose(self, order: Sequence[int]) -> "Strided":
        axes = self._axes()
        return self._with([axes[axis] for axis in order])

    def broadcast_to(self, shape: Shape) -> "Strided":
        own = [(1, 0)] * (len(shape) - self.ndim) + self._axes()
        axes = [(wanted, stride if length > 1 else 0) for wanted, (length, stride) in zip(shape, own, strict=True)]
        return Strided(self._with(axes).data.read_only())

    def component(self, is_imaginary: bool) -> "Strided":
        """The real or the imaginary parts of complex elements."""
        first = 0 if 0 in self.shape else 2 * self.data.first + is_imaginary
        return Strided(self.data.window(first, self.shape, [2 * stride for stride in self.data.strides], of_parts=True))

    def _runs(self) -> list[tuple[int, int]]:
        """The length and the stride of each group of neighbouring axes whose elements are evenly spaced."""
        runs: list[tuple[int, int]] = []
        for length, stride in self._axes():
            if length > 1:
                outer = runs.pop()[0] if runs and runs[-1][1] == length * stride else 1
                runs.append((outer * length, stride))
        return runs

    def reshape(self, shape: Shape) -> "Strided":
        """The same elements in another shape. They are copied if no strides give that."""
        if 0 in shape:
            return self._with([(length, 0) for length in shape])

        # From the last axis on, each takes a factor of what is left of one run.
        runs, left, stride, axes = self._runs(), 1, 0, []
        for length in reversed(shape):
            if left == 1 and runs:
                left, stride = runs.pop()
            if left % length:
                return Strided(packed_copy(self.data)).reshape(shape)
            axes.append((length, stride))
            left, stride = left // length, stride * length
        return self._with(axes[::-1])
