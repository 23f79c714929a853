"""A fused function's number arguments. Python does their arithmetic at each call, so a new value traces nothing."""

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _dispatch

if TYPE_CHECKING:
    from .tracer import Recording


class Changed(Exception):
    """A number is not what a recording relied on."""


def value_of(x: Any) -> Any:
    """What `x` was when it was traced, if it is a `Number`."""
    return x.value if isinstance(x, Number) else x


def _expect(value: Any, expected: str) -> None:
    """Text tells the two zeros apart, and finds a NaN the same as itself."""
    if repr(value) != expected:
        raise Changed


class Tape:
    """What a function did with its numbers, in order. Each entry gives one value."""

    def __init__(self, recording: "Recording") -> None:
        self.recording = recording
        self._entries: list[tuple[Callable[..., Any] | None, Sequence[Any], type]] = []
        self._numbers: list[Number] = []
        self._known: dict[object, Number] = {}

    def traced_values(self) -> list[Any]:
        return [number.value for number in self._numbers]

    def _add(self, function: Callable[..., Any] | None, operands: Sequence[Any], value: Any) -> "Number":
        self._entries.append((function, operands, type(value)))
        self._numbers.append(Number(self, len(self._numbers), value))
        return self._numbers[-1]

    def argument(self, position: int, value: Any) -> "Number":
        return self._add(None, [position], value)

    def compute(self, function: Callable[..., Any], *operands: Any) -> "Number":
        key = (function, *(x.position if isinstance(x, Number) else repr(x) for x in operands))
        if key not in self._known:
            try:
                value = function(*map(value_of, operands))
            except Exception:
                # The function may catch it, and then takes a course that is right only for these numbers.
                for x in operands:
                    if isinstance(x, Number):
                        x.pinned()
                raise
            self._known[key] = self._add(function, operands, value)
        return self._known[key]

    def replay(self, arguments: Sequence[Any]) -> list[Any] | None:
        """Each entry's value for these arguments, or None if the function would now take another course."""
        values: list[Any] = []
        try:
            for function, operands, kind in self._entries:
                if function is None:
                    values.append(arguments[operands[0]])
                    continue
                values.append(function(*[values[x.position] if type(x) is Number else x for x in operands]))
                if type(values[-1]) is not kind:
                    return None
        except (Changed, ArithmeticError):
            return None
        return values


def is_scalar(x: object) -> bool:
    return isinstance(x, (int, float, complex, np.number, np.bool))


class Number:
    """Stands for a number argument, or for arithmetic on such.

    Where Python needs the value itself, as for a length or an `if`, it gets that. The recording then holds only for
    calls that give the same.
    """

    __slots__ = ("position", "tape", "value")

    def __init__(self, tape: Tape, position: int, value: Any) -> None:
        self.tape, self.position, self.value = tape, position, value

    def pinned(self) -> Any:
        self.tape.compute(_expect, self, repr(self.value))
        return self.value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """This makes `isinstance(n, int)` true."""
        return type(self.value)

    @property
    def real(self) -> "Number":
        return self.tape.compute(np.real, self)

    @property
    def imag(self) -> "Number":
        return self.tape.compute(np.imag, self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        attribute = getattr(self.value, name)
        self.pinned()
        return attribute

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.pinned(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc.nout == 1 and all(map(is_scalar, inputs)):
            return self.tape.compute(ufunc, *inputs)
        return _dispatch.array_ufunc(ufunc, method, inputs, options)

    def __bool__(self) -> bool:
        return bool(self.tape.compute(bool, self).pinned())

    def __repr__(self) -> str:
        return repr(self.pinned())


def _arithmetic(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Number, *others: Any) -> Any:
        if not all(map(is_scalar, others)):
            return NotImplemented
        return self.tape.compute(function, *((*others, self) if is_reflected else (self, *others)))

    return method


def _pinning(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: function(self.pinned(), *others)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"):
    setattr(Number, f"__{_name}__", _arithmetic(getattr(operator, f"__{_name}__")))
    setattr(Number, f"__r{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), is_reflected=True))
for _name in ("neg", "pos", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Number, f"__{_name}__", _arithmetic(getattr(operator, _name)))
for _function in (operator.index, int, float, complex, hash, format, round, str):
    setattr(Number, f"__{_function.__name__}__", _pinning(_function))
