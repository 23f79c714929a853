"""NumPy's functions on device arrays and traced ones. `omnifft._numpy` fills the tables."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from . import _array, _methods, _operands
from ._errors import InvalidArgumentError, NoKernelError, TracingError, TransferRefusedError
from ._methods import FUNCTIONS, Effect
from ._trace import fused, numbers

Function = TypeVar("Function", bound=Callable[..., Any])

#: These create an array, and get `like` first.
CREATORS: dict[object, Callable[..., Any]] = {}


_signature = cache(inspect.signature)


def setting(x: Any) -> Hashable:
    """An argument that is no operand, as a plain value that a recording can keep."""
    if x is None or type(x) in (int, str, bool, float):
        return x
    if isinstance(x, numbers.Number):
        return setting(x.pinned())
    if isinstance(x, np.ndarray | np.generic):
        return setting(x.tolist())
    if isinstance(x, _methods.ArrayMethods):
        return setting(np.asarray(x) if x.ndim else x.item())
    if isinstance(x, tuple | list | range):
        return tuple(map(setting, x))
    if not isinstance(x, Hashable):
        raise NoKernelError(f"a {type(x).__name__} cannot be a setting of a kernel")
    return x


def implements(*functions: object) -> Callable[[Function], Function]:
    """Register a function of arrays that has the parameters of NumPy's. Any others have no kernel."""

    def register(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(functions, function))
        return function

    return register


def _bound(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(_signature(function).bind(*args, **kwargs).arguments)
    except TypeError as error:
        raise NoKernelError(f"`{function.__name__.strip('_')}` on a device {error}") from None


def _operate(lower: Callable[..., Any], arrays: int, *args: Any, **kwargs: Any) -> Any:
    given = _bound(lower, args, kwargs)
    operands, out = [given.pop(name) for name in list(given)[:arrays]], given.pop("out", None)
    return fused.apply(lower, operands, out, **{name: setting(x) for name, x in given.items()})


def _take_view(
    lower: Callable[..., Any], undo: Callable[..., Any] | None, effect: Effect, *args: Any, **kwargs: Any
) -> Any:
    given = _bound(lower, args, kwargs)
    array = given.pop(next(iter(given)))
    options = {name: setting(x) for name, x in given.items()}
    return array._view(lower, options, undo and partial(put_back, undo, options), effect)


def put_back(undo: Callable[..., Any], options: Mapping[str, Any], base: Any, values: Any) -> Any:
    return fused.apply(undo, [base, values], **options)


def lowers(*functions: object, arrays: int = 1) -> Callable[[Function], Function]:
    """Register a function of `Value`s that has the parameters of NumPy's. The first `arrays` are its operands."""

    def register(lower: Function) -> Function:
        implements(*functions)(partial(_operate, lower, arrays))
        return lower

    return register


def views(
    function: object, undo: Callable[..., Any] | None = None, effect: Effect = None
) -> Callable[[Function], Function]:
    """Register a rearrangement of a `Value` or a `Strided`, whose result shares its operand's elements.

    If a write can go through it, `undo` takes the operand, new values and the options, and gives the operand's.
    """

    def register(lower: Function) -> Function:
        implements(function)(partial(_take_view, lower, undo, effect))
        return lower

    return register


def _arrays_in(x: Any) -> list[Any]:
    if isinstance(x, dict):
        x = list(x.values())
    if isinstance(x, tuple | list):
        return [found for item in x for found in _arrays_in(item)]
    return [x] if isinstance(x, _methods.ArrayMethods | numbers.Number) else []


def _downloaded(x: Any) -> Any:
    """`x` with each device array as a copy that cannot be written, since a write to that would be lost."""
    if type(x) in (tuple, list):
        return type(x)(map(_downloaded, x))
    if isinstance(x, numbers.Number):
        return x.pinned()
    if not isinstance(x, _array.Array):
        return x
    copy = np.asarray(x)
    copy.flags.writeable = False
    return copy


def _on_host(name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], why: str) -> Any:
    """What NumPy makes of copies of the device arrays."""
    arrays = [x for x in _arrays_in([args, dict(kwargs)]) if not isinstance(x, numbers.Number)]
    if not all(isinstance(x, _array.Array) for x in arrays):
        raise TracingError(f"`{name}` cannot be fused: {why}; call it before or after the fused function")
    if arrays and (scheme := _operands.scheme_for(*arrays)).is_strict:
        raise TransferRefusedError(
            f"the strict scheme {scheme.arguments()[0]} refuses to copy an array to the host for `{name}`: {why}; "
            "copy it with numpy.asarray"
        )
    if any(isinstance(x, _array.Array) for x in _arrays_in(kwargs.get("out"))):
        raise NoKernelError(f"`{name}` cannot write to a device array: {why}")
    try:
        return function(*_downloaded(list(args)), **{key: _downloaded(x) for key, x in kwargs.items()})
    except ValueError as error:
        error.add_note(f"`{name}` ran on read-only copies of the device arrays, because {why}.")
        raise


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> Any:
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    if method == "at" and isinstance(inputs[0], _methods.ArrayMethods):
        raise NoKernelError(f"`{name}` cannot write to a device array")
    is_traced = any(not isinstance(x, _array.Array | numbers.Number) for x in _arrays_in(inputs))
    try:
        if not is_traced and any(isinstance(x, np.ndarray) for x in options.get("out", ())):
            raise NoKernelError("its output is a NumPy array")
        return FUNCTIONS[np.ufunc](ufunc, method, inputs, options)
    except NoKernelError as error:
        why = str(error)
    return _on_host(name, getattr(ufunc, method), inputs, options, why)


def array_function(like: Any, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if function in CREATORS:
        return CREATORS[function](like, *args, **kwargs)
    why = "omnifft has no kernel for it"
    if own := FUNCTIONS.get(function):
        try:
            _bound(own, args, kwargs)
            return own(*args, **kwargs)
        except NoKernelError as error:
            why = str(error)
    if not _arrays_in([args, dict(kwargs)]):
        raise InvalidArgumentError(f"`{function.__name__}` cannot make a device array; pass its result to asarray")
    return _on_host(f"{function.__module__}.{function.__name__}", function, args, kwargs, why)
