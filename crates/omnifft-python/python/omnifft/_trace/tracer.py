"""What a fused function's Python runs on, and the record that it leaves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np

from .. import _operands
from .._errors import InvalidArgumentError, TracingError, UnsupportedError
from .._methods import ArrayMethods, Effect, PutBack
from .graph import Graph, Shape, Source, Value
from .numbers import Number, Tape, is_scalar

#: Adds to a graph, given the values of the operations before it.
Operation: TypeAlias = Callable[[Graph, list[Value]], Value | tuple[Value, ...]]


class Recording:
    """The operations of one run of a function. They hold for other lengths too, unless the function looked at those."""

    def __init__(self, shapes: Sequence[Shape | None]) -> None:
        self.numbers = Tape(self)
        #: Copies of the arrays that the function had from elsewhere.
        self.constants: list[_operands.Operand] = []
        self.reads_shapes = False
        #: How many writes to traced values there have been. Each may have outdated some views.
        self.writes = 0
        self._shapes = shapes
        self._operations: list[Operation] = []
        self._graph: Graph | None = Graph(shapes)
        self.values: list[Value] = []
        self._captured: dict[int, tuple[int, int]] = {}

    def finish(self) -> None:
        self._graph, self.values, self._captured = None, [], {}

    def holds_for(self, shapes: Sequence[Shape | None]) -> bool:
        return not self.reads_shapes or shapes == self._shapes

    def replay(self, graph: Graph) -> list[Value]:
        values: list[Value] = []
        for operation in self._operations:
            made = operation(graph, values)
            values.extend(made if isinstance(made, tuple) else [made])
        return values

    def _add(self, operation: Operation) -> list[int]:
        """Run `operation`, and give the slots of its results among the values."""
        if self._graph is None:
            raise TracingError("a traced value was kept after its function returned; return it instead")
        made, first = operation(self._graph, self.values), len(self.values)
        self._operations.append(operation)
        self.values.extend(made if isinstance(made, tuple) else [made])
        return list(range(first, len(self.values)))

    def argument(self, position: int, x: Any) -> "Tracer":
        source = Source("argument", position, np.dtype(_operands.code_of(x.dtype)))
        (slot,) = self._add(lambda graph, _: graph.argument(source, graph.shapes[position] or ()))
        return Tracer(self, slot, is_argument=True, is_permuted=is_permuted(x))

    def _capture(self, array: _operands.Operand) -> int:
        position, slot = self._captured.get(id(array), (None, 0))
        if position is not None and isinstance(array, np.ndarray):
            kept = self.constants[position]
            if (kept.dtype, kept.shape) == (array.dtype, array.shape) and np.asarray(kept).tobytes() == array.tobytes():
                return slot
        source, shape = Source("constant", len(self.constants), np.dtype(_operands.code_of(array.dtype))), array.shape
        self.constants.append(array.copy())
        (slot,) = self._add(lambda graph, _: graph.argument(source, shape))
        self._captured[id(array)] = source.position, slot
        return slot

    def slot_of(self, x: Any) -> int:
        """Where an operand is among the values. It must have been through `_operands.prepared`."""
        owner = x.recording if isinstance(x, Tracer) else x.tape.recording if isinstance(x, Number) else self
        if owner is not self:
            raise TracingError("a traced value belongs to another call; pass it to this function as an argument")
        if isinstance(x, Tracer):
            return x.slot
        number = x[()] if type(x) is np.ndarray and not x.ndim else x
        return self._add(lambda graph, _: graph.number(number))[0] if is_scalar(number) else self._capture(x)

    def record(self, lower: Callable[..., Any], slots: Sequence[int], options: Mapping[str, Any]) -> list[int]:
        return self._add(lambda _, values: lower(*[values[slot] for slot in slots], **options))

    def apply(self, lower: Callable[..., Any], operands: Sequence[Any], options: Mapping[str, Any]) -> list["Tracer"]:
        slots = self.record(lower, [self.slot_of(x) for x in operands], options)
        return [Tracer(self, slot, is_permuted=any(map(is_permuted, operands))) for slot in slots]


def is_permuted(x: Any) -> bool:
    """Whether NumPy would lay out a result of `x` in another order than C's."""
    if isinstance(x, Tracer):
        return x._is_permuted and x.ndim > 1
    if not isinstance(x, np.ndarray) or x.flags.c_contiguous:
        return False
    steps = [abs(step) for step, length in zip(x.strides, x.shape, strict=True) if step and length > 1]
    return steps != sorted(steps, reverse=True)


def _needs_values(what: str, advice: str) -> TracingError:
    return TracingError(f"{what} needs the values of an array, which a fused function does not have yet; {advice}")


class Link(NamedTuple):
    """How a view comes from its base. `put_back` gives a copy of that with the view's elements replaced."""

    base: "Tracer"
    take: Callable[..., Any]
    options: Mapping[str, Any]
    put_back: PutBack | None
    #: Whether it reshapes a view. NumPy then makes a view or a copy, as the strides allow.
    may_be_copy: bool


_LIKE = "make an array to write to with `like=` or `zeros_like`"
_MAY_BE_COPY = "in NumPy, reshaping a slice or data that is not in C order gives a view or a copy, as strides allow"


class Tracer(ArrayMethods):
    """Stands for an array while a fused function is traced.

    A write gives it another slot. A view takes itself from its base again after that, and writes through to it.
    """

    __slots__ = (
        "_base_slot", "_is_argument", "_is_part", "_is_permuted", "_is_zero_d", "_link", "_slot", "_writes", "recording"
    )  # fmt: skip

    def __init__(
        self, recording: Recording, slot: int, *, is_argument: bool = False, is_permuted: bool = False
    ) -> None:
        self.recording, self._slot, self._is_argument = recording, slot, is_argument
        self._link: Link | None = None
        self._base_slot, self._writes = 0, recording.writes
        #: Whether NumPy's might have gaps, and whether its axes might not lie in C order. Results inherit the second.
        self._is_part, self._is_permuted = False, is_permuted
        #: Whether it is an array even with no axes, and not a scalar.
        self._is_zero_d = False

    @property
    def slot(self) -> int:
        outdated, view = [], self
        while view._link is not None and view._writes != self.recording.writes:
            outdated.append((view, view._link))
            view = view._link.base
        for view, link in reversed(outdated):
            if view._base_slot != link.base._slot:
                if link.may_be_copy:
                    raise TracingError(f"this array may or may not follow a write: {_MAY_BE_COPY}; `copy` it")
                (view._slot,) = self.recording.record(link.take, [link.base._slot], link.options)
            view._base_slot, view._writes = link.base._slot, self.recording.writes
        return self._slot

    @property
    def _value(self) -> Value:
        if not self.recording.values:
            raise TracingError("a traced value was kept after its function returned; return it instead")
        return self.recording.values[self._slot]

    @property
    def shape(self) -> Shape:
        self.recording.reads_shapes = True
        return self._value.shape

    @property
    def ndim(self) -> int:
        return self._value.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._value.dtype

    @property
    def _is_scalar(self) -> bool:
        return not self._value.shape and not self._is_zero_d

    def _view(
        self,
        take: Callable[..., Any],
        options: Mapping[str, Any],
        put_back: PutBack | None = None,
        effect: Effect = None,
    ) -> Self:
        (slot,) = self.recording.record(take, [self.slot], options)
        view = type(self)(self.recording, slot)
        if not self._is_scalar:
            may_be_copy = effect == "reshapes" and (self._is_part or self._is_permuted)
            view._link, view._base_slot = Link(self, take, options, put_back, may_be_copy), self._slot
            view._is_part, view._is_zero_d = effect != "reshapes", True
            view._is_permuted = effect == "permutes" or (self._is_permuted and view._is_part)
        return view

    def _without_axes(self, is_scalar: bool) -> Self:
        if is_scalar:
            return type(self)(self.recording, self.slot)
        self._is_zero_d = True
        return self

    def copy(self, order: Literal["C", "K", "A"] = "C") -> Self:
        copy = super().copy()
        copy._is_permuted &= order != "C"
        return copy

    def _write(self, value: "Tracer") -> None:
        """Make it `value`, which has its type and shape."""
        if self._is_scalar:
            raise UnsupportedError("a scalar cannot be written to")
        target = self
        while (link := target._link) is not None:
            if link.may_be_copy:
                raise TracingError(f"this write may or may not reach another array: {_MAY_BE_COPY}; `copy` it")
            if link.put_back is None:
                raise TracingError("a view that repeats elements is read-only; `copy` it")
            target, value = link.base, link.put_back(link.base, value)
        if target._is_argument:
            raise TracingError("a fused function cannot write to its arguments; return the new values, and pass `out=`")
        target._slot = value.slot
        self.recording.writes += 1

    def _assign(self, key: Any, value: Any) -> None:
        from .._numpy.indexing import replaced

        self._write(replaced(self, key, value))

    def __bool__(self) -> bool:
        raise _needs_values("`if`, `while`, `and`, `or` or `not`", "choose with numpy.where, or combine with & | ~")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        advice = "use functions that omnifft has, or those of `scipy.fft` under `set_backend(omnifft.scipy_backend)`"
        raise _needs_values("a conversion to NumPy", f"{advice}, and {_LIKE}")

    def item(self) -> NoReturn:
        advice = "go on with the array, or pass a setting as a plain number or a tuple, since a list becomes an array"
        raise _needs_values("a conversion to a number", f"{advice}, and {_LIKE}")

    def __repr__(self) -> str:
        if not self.recording.values:
            return "<traced array of a call that has returned>"
        return f"<traced array {self._value.shape} of {self.dtype}>"


def cast_to_output(result: Value, shape: Shape, dtype: np.dtype[Any], broadcasts: bool) -> Value:
    """`result` as it is written to an output, by NumPy's rules."""
    if result.shape != shape and not (broadcasts and _operands.broadcasts_to(result.shape, shape)):
        raise InvalidArgumentError(f"the output has wrong shape {shape} for a result of shape {result.shape}")
    if not np.can_cast(result.dtype, dtype, "same_kind"):
        raise _operands.cast_error(result.dtype, dtype)
    return result.astype(dtype).broadcast_to(shape)
