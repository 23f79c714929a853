"""A backend for scipy.fft, which runs existing code on the current scheme.

    with scipy.fft.set_backend(omnifft.scipy_backend), omnifft.scheme("cuda"):
        spectrum = scipy.fft.rfft(samples)

The result of host data is a NumPy array on every scheme, since that is what such code expects. The
result of an `omnifft.Array` stays on its device. A call that omnifft cannot compute is declined,
and goes to the next backend.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from . import _core, _foreign, _scheme, fft
from ._errors import UnsupportedError
from ._methods import ArrayMethods
from ._transforms import Arguments, default_workers, run, thread_count, with_threads

__ua_domain__ = "numpy.scipy.fft"

_MAX_AXES = 32
_OF_REAL_INPUT = ("rfft", "ihfft", "fht", "ifht")

#: The data, the transform's arguments, `workers` and `plan`.
_Call: TypeAlias = tuple[Any, Arguments, int | None, object]


def _one_axis(name: str) -> Callable[..., _Call]:
    return lambda x, n=None, axis=-1, norm=None, overwrite_x=False, workers=None, *, plan=None: (
        x, (name, True, n, axis, norm, None), workers, plan
    )  # fmt: skip


def _many_axes(name: str, usual: tuple[int, int] | None) -> Callable[..., _Call]:
    return lambda x, s=None, axes=usual, norm=None, overwrite_x=False, workers=None, *, plan=None: (
        x, (name, False, s, axes, norm, None), workers, plan
    )  # fmt: skip


def _trig(name: str) -> Callable[..., _Call]:
    return lambda x, type=2, n=None, axis=-1, norm=None, overwrite_x=False, workers=None, orthogonalize=None: (
        x, (name, True, n, axis, norm, (type, orthogonalize)), workers, None
    )  # fmt: skip


def _trig_many_axes(name: str) -> Callable[..., _Call]:
    return lambda x, type=2, s=None, axes=None, norm=None, overwrite_x=False, workers=None, orthogonalize=None: (
        x, (name, False, s, axes, norm, (type, orthogonalize)), workers, None
    )  # fmt: skip


# Each has SciPy's signature. Those of `omnifft.fft` also have NumPy's forms, which SciPy refuses.
_SIGNATURES: dict[str, Callable[..., _Call]] = {}
for _name in "fft", "ifft", "rfft", "irfft", "hfft", "ihfft":
    _SIGNATURES |= {
        _name: _one_axis(_name),
        f"{_name}2": _many_axes(_name, (-2, -1)),
        f"{_name}n": _many_axes(_name, None),
    }
for _name in "dct", "idct", "dst", "idst":
    _SIGNATURES |= {_name: _trig(_name), f"{_name}n": _trig_many_axes(_name)}


@cache
def _scipy_workers() -> Callable[[], int]:
    # SciPy is the caller, and is not needed by anything else here.
    from scipy.fft import get_workers

    return get_workers


def _threads(scheme: _core.Scheme) -> int | None:
    """SciPy's number of threads. Its default of one yields to a number that the program has given omnifft."""
    if (workers := _scipy_workers()()) != 1:
        return workers
    return default_workers.get() or (None if scheme.names_its_threads else 1)


def _operand(x: Any) -> Any:
    """`x` as an array, or None if it is on another library's device, where SciPy has to give the result."""
    if isinstance(x, ArrayMethods):
        return x
    is_elsewhere = hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] != _foreign.DLPACK_CPU
    return None if is_elsewhere else np.asarray(x)


def _hankel(name: str, x: Any, args: tuple[Any, ...], kwargs: dict[str, Any], threads: int | None) -> Any:
    with fft.set_workers(threads) if threads else nullcontext():
        return getattr(fft, name)(x, *args[1:], **{key: kwargs[key] for key in kwargs.keys() - {"a", "A"}})


def __ua_function__(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = method.__name__
    if signature := _SIGNATURES.get(name):
        x, arguments, workers, plan = signature(*args, **kwargs)
    else:
        x, arguments, workers, plan = args[0] if args else kwargs.get("a", kwargs.get("A")), None, None, None
    if plan is not None or (type(x) is not np.ndarray and (x := _operand(x)) is None):
        return NotImplemented
    is_on_host, scheme = type(x) is np.ndarray, _scheme.resolve()
    if is_on_host and x.ndim > _MAX_AXES:
        return NotImplemented
    threads = _threads(scheme) if workers is None else thread_count(workers)
    try:
        if arguments is None:
            result = _hankel(name, x, args, kwargs, threads)
        elif is_on_host and scheme.is_host:
            result = _core.transform(with_threads(scheme, threads) if threads else scheme, x, arguments, False)
            return run(arguments, x, threads, None) if result is None else result
        else:
            result = run(arguments, x, threads, None)
    except UnsupportedError:
        # Another backend would download a device array unasked, and none takes complex input for real.
        if not is_on_host or (x.dtype.kind == "c" and name.startswith(_OF_REAL_INPUT)):
            raise
        return NotImplemented
    return np.asarray(result) if is_on_host else result
