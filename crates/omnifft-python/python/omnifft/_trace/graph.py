"""The steps of a fused function for one set of shapes, as the compiled module takes them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike, NDArray

from .. import _core, _operands
from .._errors import InvalidArgumentError, NoKernelError
from .numbers import Number, value_of

Shape: TypeAlias = tuple[int, ...]


class Source(NamedTuple):
    """Where a call gets an argument of the compiled function: a position among its own, its constants or numbers."""

    kind: str
    position: int
    dtype: np.dtype[Any]


class Signature(NamedTuple):
    """The types of a kernel. `is_generic` tells the arguments whose type is the one that it is generic over."""

    arguments: tuple[np.dtype[Any], ...]
    is_generic: tuple[bool, ...]
    results: tuple[np.dtype[Any], ...]


@cache
def signatures(name: str) -> list[Signature]:
    """Those of a kernel, narrowest first."""
    return [
        Signature(
            tuple(np.dtype(code) for code, _ in arguments),
            tuple(is_generic for _, is_generic in arguments),
            tuple(map(np.dtype, results)),
        )
        for arguments, results in _core.signatures(name)
    ]


class Graph:
    def __init__(self, shapes: Sequence[Shape | None]) -> None:
        self.shapes = shapes
        self.steps: list[tuple[str, list[int], object]] = []
        self.sources: list[Source] = []
        self._count = 0
        self._arguments: dict[Source, Value] = {}

    def add(
        self,
        name: str,
        operands: Sequence["Value"],
        parameters: object,
        results: Sequence[tuple[DTypeLike, Sequence[int]]],
    ) -> list["Value"]:
        """Add a step whose results have these types and shapes."""
        numbers = [operand.position for operand in operands]
        self.steps.append((name, numbers, parameters))
        self._count += len(results)
        first = self._count - len(results)
        return [Value(self, first + at, np.dtype(dtype), tuple(shape)) for at, (dtype, shape) in enumerate(results)]

    def argument(self, source: Source, shape: Shape) -> "Value":
        if source not in self._arguments:
            (self._arguments[source],) = self.add(
                "argument", [], _operands.code_of(source.dtype), [(source.dtype, shape)]
            )
            self.sources.append(source)
        return self._arguments[source]

    def number(self, number: Any) -> "Value":
        """A number, which gets its type when it is used."""
        kind = type(value_of(number))
        return Value(self, None, np.dtype(kind), (), number)


class Value(np.lib.mixins.NDArrayOperatorsMixin):
    """An array in a graph. It has NumPy's operators and ufuncs, and rearrangements whose axes count from the end."""

    def __init__(
        self, graph: Graph, position: int | None, dtype: np.dtype[Any], shape: Shape, number: Any = None
    ) -> None:
        self.graph, self._position, self.dtype, self.shape = graph, position, dtype, shape
        #: The number or the `Number` that it is, if it is one.
        self.number = number
        #: The ufunc that made it, and that one's operands.
        self.origin: tuple[np.ufunc, Sequence[Value]] | None = None

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> Any:
        from .._numpy.ufuncs import lower

        return lower(*map(self.beside, inputs), ufunc=ufunc)

    def __array__(self) -> NDArray[Any]:
        raise NoKernelError("a graph's value has no elements to give to NumPy")

    @property
    def position(self) -> int:
        """Its number among the results of the graph's steps."""
        return self.astype(self.dtype).position if self._position is None else self._position

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_weak(self) -> bool:
        """Whether it is one of Python's own numbers, which take the type of the arrays beside them."""
        return type(value_of(self.number)) in (int, float, complex)

    def beside(self, other: Any) -> "Value":
        """`other`, which may be a number, in the same graph."""
        return other if isinstance(other, Value) else self.graph.number(other)

    def astype(self, dtype: DTypeLike) -> "Value":
        dtype = np.dtype(_operands.code_of(dtype))
        if isinstance(self.number, Number):
            return self.graph.argument(Source("number", self.number.position, dtype), ())
        if self.number is not None:
            return self.graph.add("constant", [], _operands.typed_number(self.number, dtype), [(dtype, ())])[0]
        if dtype == self.dtype:
            return self
        if dtype.kind == "b":
            return kernel("~", kernel("==", self, self.beside(0).astype(self.dtype)))
        return self.graph.add("cast", [self], _operands.code_of(dtype), [(dtype, self.shape)])[0]

    def axis(self, axis: int) -> int:
        """`axis`, counted from the end. A stream's channels can then stand before the axes that were traced."""
        return normalize_axis_index(axis, self.ndim) - self.ndim

    def with_length(self, axis: int, *lengths: int) -> Shape:
        """Its shape with these lengths in place of `axis`."""
        return (*self.shape[:axis], *lengths, *self.shape[self.ndim + axis + 1 :])

    def step(
        self,
        name: str,
        *numbers: int,
        shape: Sequence[int],
        dtype: DTypeLike | None = None,
        other: "Value | None" = None,
    ) -> "Value":
        operands = [self] if other is None else [self, other]
        return self.graph.add(name, operands, numbers, [(self.dtype if dtype is None else dtype, shape)])[0]

    def new_axis(self, axis: int) -> "Value":
        at = self.ndim + 1 + axis
        return self.step("new_axis", axis, shape=(*self.shape[:at], 1, *self.shape[at:]))

    def merge_axes(self, axis: int) -> "Value":
        """Make one axis of `axis` and the next."""
        merged = self.shape[axis] * self.shape[axis + 1]
        return self.step("merge_axes", axis, shape=(*self.shape[:axis], merged, *self.shape[self.ndim + axis + 2 :]))

    def drop_axis(self, axis: int) -> "Value":
        """Leave out an axis of length 1."""
        if self.ndim == 1:
            return self.step("take", -1, shape=(), other=self.beside(0))
        return self.merge_axes(min(axis, -2))

    def pad(self, axis: int, before: int, after: int, mode: str = "constant") -> "Value":
        name, shape = (
            "pad" if mode == "constant" else f"pad {mode}",
            self.with_length(axis, before + self.shape[axis] + after),
        )
        return self.step(name, axis, before, after, shape=shape) if before or after else self

    def part(self, axis: int, chosen: range) -> "Value":
        """The elements at these indices along `axis`."""
        start, end = (min(chosen[0], chosen[-1]), max(chosen[0], chosen[-1]) + 1) if chosen else (0, 0)
        part = self
        if end - start != self.shape[axis]:
            part = self.step("slice", axis, start, end, shape=self.with_length(axis, end - start))
        if chosen.step == 1 or len(chosen) < 2:
            return part
        return part.step("step", axis, chosen.step, shape=self.with_length(axis, len(chosen)))

    def indices(self, axis: int) -> "Value":
        """Each element's index along `axis`. It has length 1 along the others."""
        shape = [n if at - self.ndim == axis else 1 for at, n in enumerate(self.shape)]
        return self.step("indices", axis, shape=shape, dtype=np.uint64).astype(np.int64)

    def frames(self, axis: int, length: int, hop: int) -> "Value":
        """Two axes in place of `axis`: one that counts the whole frames that fit, and one along each."""
        count = len(range(0, self.shape[axis] - length + 1, hop))
        return self.step("frames", axis, length, hop, shape=self.with_length(axis, count, length))

    def transpose(self, order: Sequence[int]) -> "Value":
        value, held = self, list(range(self.ndim))
        for target, wanted in enumerate(order):
            if (source := held.index(wanted)) != target:
                held[target], held[source] = wanted, held[target]
                shape = [self.shape[axis] for axis in held]
                value = value.step("swap_axes", target - self.ndim, source - self.ndim, shape=shape)
        return value

    def broadcast_to(self, shape: Shape) -> "Value":
        if shape == self.shape:
            return self
        zeros = self.beside(0).astype(self.dtype)
        for length in shape:
            zeros = zeros.new_axis(-1).part(-1, range(min(length, 1))).pad(-1, 0, max(length - 1, 0))
        return kernel("broadcast", self.astype(self.dtype), zeros)

    def reshape(self, shape: Shape) -> "Value":
        """The same elements in C order. Only the axes that change are merged, and then cut up again."""
        if 0 in shape:
            return self.beside(0).astype(self.dtype).broadcast_to(shape)
        value, wanted, done = self, list(shape), 0
        while wanted:
            length, axis = wanted.pop(), -1 - done
            if length == 1 and (value.ndim == done or value.shape[axis] != 1):
                value = value.new_axis(axis)
            while value.shape[axis] % length:
                value = value.merge_axes(axis - 1)
            if value.shape[axis] != length:
                value = value.frames(axis, length, length)
            done += 1
        while value.ndim > len(shape):
            value = value.drop_axis(-value.ndim)
        return value


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        raise InvalidArgumentError(f"shapes {' and '.join(map(str, shapes))} cannot be broadcast together") from None


def common_type(*values: Value) -> np.dtype[Any]:
    return np.result_type(*(value_of(value.number) if value.is_weak else value.dtype for value in values))


def kernel(name: str, *operands: Value, rounding: str = "nearest") -> Any:
    """The result of a kernel for operands of just its types, or a tuple of several."""
    types = tuple(operand.dtype for operand in operands)
    signature = next((known for known in signatures(name) if known.arguments == types), None)
    if signature is None:
        raise NoKernelError(f"`{name}` has no kernel for {', '.join(map(str, types))}")
    shape = broadcast_shape(*(operand.shape for operand in operands))
    results = operands[0].graph.add("math", operands, (name, rounding), [(dtype, shape) for dtype in signature.results])
    return results[0] if len(results) == 1 else tuple(results)
