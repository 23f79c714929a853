"""A backend for scipy.fft, which runs existing code on the current scheme.

    with scipy.fft.set_backend(omnifft.scipy_backend), omnifft.scheme("cuda"):
        spectrum = scipy.fft.rfft(samples)

The result of host data is a NumPy array on every scheme, since that is what such code expects. The
result of an `omnifft.Array` stays on its device. A call that omnifft cannot compute is declined,
and goes to the next backend.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from . import _foreign, _scheme, _transforms, fft
from ._errors import UnsupportedError
from ._families import many_axes, one_axis
from ._methods import ArrayMethods

__ua_domain__ = "numpy.scipy.fft"

_MAX_AXES = 32
_OF_REAL_INPUT = ("rfft", "ihfft", "fht", "ifht")

_TRANSFORMS: dict[str, Callable[..., Any]] = {name: getattr(fft, name) for name in fft.__all__}
for _name in "fft", "ifft", "rfft", "irfft", "hfft", "ihfft":
    _TRANSFORMS[_name] = one_axis(_name, "", follows_numpy=False)
    _TRANSFORMS.update({_name + end: many_axes(_name + end, "", follows_numpy=False) for end in "2n"})


@cache
def _scipy_workers() -> Callable[[], int]:
    # SciPy is the caller, and is not needed by anything else here.
    from scipy.fft import get_workers

    return get_workers


def __ua_function__(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = method.__name__
    if not args:
        kwargs = dict(kwargs)
        args = (kwargs.pop({"fht": "a", "ifht": "A"}.get(name, "x")),)
    x = args[0]
    if type(x) is not np.ndarray and not isinstance(x, ArrayMethods):
        # SciPy gives another library's device array back as that library's.
        if hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] != _foreign.DLPACK_CPU:
            return NotImplemented
        x = np.asarray(x)
    is_on_host = type(x) is np.ndarray
    if (kwargs and kwargs.get("plan") is not None) or (is_on_host and x.ndim > _MAX_AXES):
        return NotImplemented

    # SciPy's default of one thread yields to a number that the program has given omnifft.
    workers: int | None = _scipy_workers()()
    if workers == 1:
        workers = _transforms.default_workers.get() or (None if _scheme.resolve().names_its_threads else 1)
    token = _transforms.default_workers.set(workers)
    try:
        result = _TRANSFORMS[name](x, *args[1:], **kwargs)
    except UnsupportedError:
        # Another backend would download a device array unasked, and none takes complex input for real.
        if not is_on_host or (x.dtype.kind == "c" and name.startswith(_OF_REAL_INPUT)):
            raise
        return NotImplemented
    finally:
        _transforms.default_workers.reset(token)
    return np.asarray(result) if is_on_host else result
