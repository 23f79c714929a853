"""Calling a traced function: finding its recording, compiling that for the shapes, and running it."""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache, partial, update_wrapper
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .. import _core, _operands
from .._errors import InvalidArgumentError, TracingError, UnsupportedError
from .._methods import ArrayMethods
from .graph import Graph, Shape, Source, Value
from .numbers import Number, is_scalar
from .tracer import Recording, Tracer, cast_to_output, is_permuted

Returned = TypeVar("Returned")
Kept = TypeVar("Kept")

#: The most sets of types that a function keeps, recordings for each of those, and sets of shapes for each recording.
_KEPT = 64

_ARRAYS = (np.ndarray, ArrayMethods)

# A race elsewhere only traces twice, but a replay may add to a tape that others share.
_replaying = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_replaying.acquire, after_in_parent=_replaying.release, after_in_child=_replaying.release
    )


def _keep(known: dict[Any, Kept], key: Hashable, value: Kept) -> Kept:
    for oldest in list(known)[: max(len(known) + 1 - _KEPT, 0)]:
        known.pop(oldest, None)
    known[key] = value
    return value


class Program(NamedTuple):
    function: _core.Function
    sources: Sequence[Source]


def _unpacked(returned: Any) -> tuple[list[Any], Callable[[Sequence[Any]], Any]]:
    """The arrays among what a function returned, and what puts others in their places."""
    pack: Callable[[Sequence[Any]], Any]
    if isinstance(returned, Mapping):
        results, pack = list(returned.values()), partial(_as_dict, list(returned))
    elif isinstance(returned, tuple | list):
        results, pack = list(returned), getattr(type(returned), "_make", type(returned))
    else:
        results, pack = [returned], _only
    if not results or any(x is None or isinstance(x, tuple | list | Mapping | str) for x in results):
        raise TracingError(f"a fused function returns an array, or a tuple, list or dict of them, got {returned!r}")
    return [_operands.prepared(x) for x in results], pack


def _targets(out: Any) -> list[Any]:
    if isinstance(out, Mapping):
        raise UnsupportedError("`out` takes a tuple of arrays, in the order of the results")
    return [] if out is None else list(out) if isinstance(out, tuple | list) else [out]


class Traced:
    """A recording, with its results and what it has been compiled to."""

    def __init__(self, recording: Recording, returned: Any) -> None:
        results, self.pack = _unpacked(returned)
        self.recording, self.slots = recording, [recording.slot_of(x) for x in results]
        self.programs: dict[Hashable, Program] = {}
        self._constants: dict[Hashable, list[_operands.Ready]] = {}

    def lower(self, shapes: Sequence[Shape | None]) -> list[Value]:
        """The results in a new graph for these shapes."""
        with _replaying:
            values = self.recording.replay(Graph(shapes))
        return [values[slot] for slot in self.slots]

    def constants_on(self, scheme: _core.Scheme) -> list[_operands.Ready]:
        if scheme.device not in self._constants:
            self._constants[scheme.device] = [_operands.resident(x, scheme) for x in self.recording.constants]
        return self._constants[scheme.device]


def _only(results: Sequence[Any]) -> Any:
    return results[0]


def _as_dict(keys: Sequence[Any], results: Sequence[Any]) -> dict[Any, Any]:
    return dict(zip(keys, results, strict=True))


def compile_results(results: Sequence[Value]) -> Program:
    positions, graph = [result.position for result in results], results[0].graph
    return Program(_core.Function(graph.steps, positions), graph.sources)


def _as_argument(x: Any) -> Any:
    """`x` as an operand if it is an array or a list, and otherwise as it is."""
    if type(x) in (np.ndarray, float, int, Number) or isinstance(x, np.generic):
        return x
    return _operands.prepared(x) if isinstance(x, list) or _operands.is_array(x) else x


def _is_number(x: object) -> bool:
    """Whether `x` is passed at the launch. A boolean or a member of an enum is a setting."""
    return type(x) in (int, float, complex) or isinstance(x, np.number)


def _type_of(x: Any) -> object:
    """What a recording of a call with this argument depends on."""
    if _is_number(x):
        return type(x)
    if isinstance(x, tuple) and not any(map(_operands.is_array, x)):
        return type(x), *((_type_of(item), repr(item) if _is_number(item) else None) for item in x)
    if isinstance(x, tuple) or not isinstance(x, Hashable):
        raise UnsupportedError(
            f"a fused function takes arrays, numbers and hashable settings, got a {type(x).__name__}; "
            "pass each array as an argument of its own"
        )
    if type(x).__eq__ is not object.__eq__:
        # Equal settings can still differ, as a dataclass of 2 and one of 2.0 do.
        return type(x), x, None if type(x).__repr__ is object.__repr__ else repr(x)
    # A method's recordings must not keep its object alive.
    return weakref.ref(x) if type(x).__weakrefoffset__ else x


def recording_of(operands: Sequence[Any]) -> Recording | None:
    for x in operands:
        if type(x) is Tracer:
            return x.recording
        if type(x) is Number:
            return x.tape.recording
    return None


class Fused(Generic[Returned]):
    """A function of arrays that runs in as few passes over memory as it can. `omnifft.fuse` makes one."""

    def __init__(self, function: Callable[..., Returned], *, is_operation: bool = False) -> None:
        self._function, self._is_operation = function, is_operation
        self._traced: dict[Hashable, list[Traced]] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else update_wrapper(Method(self, instance), self._function, updated=())

    def __reduce__(self) -> Any:
        """A decorated function pickles by its name, as a plain one does."""
        name = getattr(self, "__qualname__", "")
        return name if getattr(sys.modules.get(self.__module__), name, None) is self else (fuse, (self._function,))

    def __repr__(self) -> str:
        return f"omnifft.fuse({self._function!r})"

    def _call_python(self, given: Sequence[Any], names: Sequence[str]) -> Any:
        named = len(given) - len(names)
        return self._function(*given[:named], **dict(zip(names, given[named:], strict=True)))

    def _record(
        self, arguments: Sequence[Any], names: Sequence[str], shapes: Sequence[Shape | None], pins: bool
    ) -> Traced:
        recording = Recording(shapes)
        given: list[Any] = []
        for position, (x, shape) in enumerate(zip(arguments, shapes, strict=True)):
            if shape is not None:
                given.append(recording.argument(position, x))
            elif _is_number(x):
                number = recording.numbers.argument(position, x)
                given.append(number.pinned() if pins else number)
            else:
                given.append(x)
        try:
            return Traced(recording, self._call_python(given, names))
        except ValueError as error:
            # NumPy hides why an element could not be assigned to one of its arrays.
            if isinstance(error.__cause__, TracingError):
                raise error.__cause__.with_traceback(error.__traceback__) from None
            raise
        finally:
            recording.finish()

    def trace(self, arguments: Sequence[Any], names: Sequence[str], shapes: Sequence[Shape | None]) -> Traced:
        """Run the Python. If that fails for want of real numbers, as in another library's code, it gets those."""
        if not self._is_operation and any(map(_is_number, arguments)):
            try:
                return self._record(arguments, names, shapes, pins=False)
            except (TypeError, AttributeError):
                pass
            return self._record(arguments, names, shapes, pins=True)
        return self._record(arguments, names, shapes, pins=False)

    def _compile(self, traced: Traced, results: list[Value], key: Any) -> Program:
        _, outputs = key
        if outputs and len(outputs) != len(results):
            raise InvalidArgumentError(f"the function has {len(results)} results, and `out` has {len(outputs)} arrays")
        for at, (shape, dtype) in enumerate(outputs):
            results[at] = cast_to_output(results[at], shape, dtype, broadcasts=self._is_operation)
        return _keep(traced.programs, key, compile_results(results))

    def _find(
        self, arguments: Sequence[Any], names: Sequence[str], outputs: Sequence[_operands.Operand]
    ) -> tuple[Traced, Program, Sequence[Any]]:
        """The recording and the program for a call, and the values of its numbers."""
        shapes = tuple([x.shape if isinstance(x, _ARRAYS) else None for x in arguments])
        types = (
            names,
            *[
                _type_of(x) if shape is None else (x.dtype, len(shape), is_permuted(x))
                for x, shape in zip(arguments, shapes, strict=True)
            ],
        )
        key = shapes, tuple([(output.shape, output.dtype) for output in outputs])
        known = self._traced.get(types, [])
        for traced in known:
            tape = traced.recording.numbers
            if not traced.recording.holds_for(shapes) or (numbers := tape.replay(arguments)) is None:
                continue
            if program := traced.programs.get(key):
                return traced, program, numbers
            try:
                results = traced.lower(shapes)
            except (ValueError, IndexError):
                # Tracing again raises it from the user's own line.
                break
            # Lowering for these shapes may have looked at more numbers.
            if (numbers := tape.replay(arguments)) is not None:
                return traced, self._compile(traced, results, key), numbers
        traced = self.trace(arguments, names, shapes)
        _keep(self._traced, types, [traced, *known[: _KEPT - 1]])
        return traced, self._compile(traced, traced.lower(shapes), key), traced.recording.numbers.traced_values()

    def _bind(
        self, arguments: Sequence[Any], names: Sequence[str], outputs: Sequence[_operands.Operand]
    ) -> tuple[Traced, _core.Function, _core.Scheme, list[_operands.Ready]]:
        traced, program, numbers = self._find(arguments, names, outputs)
        scheme = _operands.scheme_for(*arguments, *outputs, *traced.recording.constants)
        inputs: list[_operands.Ready] = []
        for kind, position, dtype in program.sources:
            if kind == "argument":
                inputs.append(_operands.ready(arguments[position]))
            elif kind == "number":
                inputs.append(_operands.typed_number(numbers[position], dtype))
            else:
                inputs.append(traced.constants_on(scheme)[position])
        return traced, program.function, scheme, inputs

    def run(self, arguments: Sequence[Any], names: Sequence[str], out: Any) -> Any:
        targets = _targets(out)
        outputs = [_operands.output(target) for target in targets]
        traced, function, scheme, inputs = self._bind(arguments, names, outputs)
        if not outputs:
            return traced.pack([_operands.finished(result) for result in function.run(scheme, inputs)])
        function.run_into(scheme, inputs, [_operands.elements(output) for output in outputs])
        return traced.pack(targets)

    def _run_inside(self, recording: Recording, arguments: Sequence[Any], names: Sequence[str], out: Any) -> Any:
        """Add to another function's recording. As in any call, the arguments are read-only, and the results are new."""

        def anew(x: Any, is_argument: bool) -> Tracer:
            return Tracer(recording, recording.slot_of(x), is_argument=is_argument, is_permuted=is_permuted(x))

        given = [anew(x, True) if isinstance(x, _ARRAYS) else x for x in arguments]
        results, pack = _unpacked(self._call_python(given, names))
        copies = tuple(anew(x, False) for x in results)
        if out is None:
            return pack(copies)
        _write_traced(recording, copies, tuple(_targets(out)))
        return pack(_targets(out))

    def __call__(self, *args: Any, out: Any = None, **kwargs: Any) -> Returned:
        """Compute the results as new arrays, or into `out`, which may be among the arguments."""
        arguments = [_as_argument(x) for x in (*args, *kwargs.values())]
        if recording := recording_of(arguments):
            return self._run_inside(recording, arguments, tuple(kwargs), out)
        return self.run(arguments, tuple(kwargs), out)

    def explain(self, *args: Any, out: Any = None, **kwargs: Any) -> _core.Explanation:
        """The steps that a call with these arguments takes, and why. They are planned, but not run."""
        arguments = [_as_argument(x) for x in (*args, *kwargs.values())]
        _, function, scheme, inputs = self._bind(arguments, tuple(kwargs), list(map(_operands.output, _targets(out))))
        return function.explain(scheme, inputs)


class Method(partial[Any]):
    """A fused function that is bound to an object."""

    func: Any

    def explain(self, *args: Any, **kwargs: Any) -> _core.Explanation:
        return self.func.explain(*self.args, *args, **kwargs)

    def __reduce__(self) -> Any:
        return getattr, (*self.args, self.func.__name__)


def fuse(function: Callable[..., Returned]) -> Fused[Returned]:
    """Make a function that is written as for NumPy run on the current scheme, with its math inside its transforms.

    The Python runs once for each set of argument types and ranks, on stand-ins for the arrays. It runs again for other
    lengths only if it looks at them, and for other numbers only if it needs their values. What it has from elsewhere,
    such as a global array, is a constant from then on, so pass whatever changes as an argument.
    """
    if not callable(function):
        raise UnsupportedError(f"fuse takes a function, got {function!r}")
    fused = Fused(function)
    update_wrapper(fused, function, updated=())
    return fused


def _cast_like(result: Value, target: Value) -> Value:
    return cast_to_output(result, target.shape, target.dtype, broadcasts=True)


def _write_traced(recording: Recording, results: Any, out: Any) -> Any:
    targets = out if isinstance(out, tuple) else (out,)
    for result, target in zip(results if isinstance(results, tuple) else (results,), targets, strict=True):
        if not isinstance(target, Tracer):
            raise TracingError("a traced value cannot be written to a NumPy array; write `a = a + b` for `a += b`")
        target._write(recording.apply(_cast_like, [result, target], {})[0])
    return targets[0] if len(targets) == 1 else targets


@lru_cache(maxsize=1024)
def operation(lower: Callable[..., Any], options: tuple[tuple[str, Any], ...]) -> Fused[Any]:
    """The fused function of one operation."""

    def body(*operands: Any) -> Any:
        return _record(recording_of(operands), lower, operands, dict(options))

    return Fused(body, is_operation=True)


def _record(recording: Recording | None, lower: Callable[..., Any], operands: Sequence[Any], options: Any) -> Any:
    assert recording is not None
    results = recording.apply(lower, operands, options)
    return results[0] if len(results) == 1 else tuple(results)


def apply(lower: Callable[..., Any], given: Sequence[Any], out: Any = None, /, **options: Hashable) -> Any:
    """Compute one operation, or record it if an operand is traced. `lower` takes `Value`s, and then the options."""
    operands = [_operands.prepared(x) for x in given]
    if recording := recording_of([*operands, *(out if isinstance(out, tuple) else [out])]):
        results = _record(recording, lower, operands, options)
        return results if out is None else _write_traced(recording, results, out)
    arguments = [np.asarray(x) if is_scalar(x) and not _is_number(x) else x for x in operands]
    return operation(lower, tuple(options.items())).run(arguments, (), out)
