"""A backend for scipy.fft, which runs existing code on the current scheme.

    with scipy.fft.set_backend(omnifft.scipy_backend), omnifft.scheme("cuda"):
        spectrum = scipy.fft.rfft(samples)

The result of host data is a NumPy array on every scheme, since that is what such code expects. The
result of an `omnifft.Array` stays on its device. A call that omnifft cannot compute is declined,
and goes to the next backend.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from . import _operands, _transforms, fft
from ._array import Array
from ._errors import UnsupportedError
from ._scheme import current_scheme

__ua_domain__ = "numpy.scipy.fft"

_DLPACK_CPU = 1
_MAX_AXES = 32
_OF_REAL_INPUT = ("rfft", "ihfft", "fht", "ifht")


def _is_on_foreign_device(x: Any) -> bool:
    return hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] != _DLPACK_CPU


def _workers() -> int | None:
    """SciPy's number of threads, or None if that is its default of 1 and the program has given omnifft a number."""
    # SciPy is the caller, and is not needed by anything else here.
    from scipy.fft import get_workers

    workers: int = get_workers()
    is_given = _transforms.default_workers.get() is not None or ":" in str(current_scheme())
    return None if workers == 1 and is_given else workers


def __ua_function__(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name, kwargs = method.__name__, dict(kwargs)
    given = args[0] if args else kwargs.pop({"fht": "a", "ifht": "A"}.get(name, "x"))
    if kwargs.get("plan") is not None or _is_on_foreign_device(given):
        return NotImplemented
    x = _operands.operand(given)
    if _operands.is_long_double(x.dtype) or x.ndim > _MAX_AXES:
        return NotImplemented
    workers = _workers()
    try:
        with nullcontext() if workers is None else fft.set_workers(workers):
            result = getattr(fft, name)(x, *args[1:], **kwargs)
    except UnsupportedError:
        # Another backend would download a device array unasked, and none takes complex input for real.
        if isinstance(x, Array) or (x.dtype.kind == "c" and name.startswith(_OF_REAL_INPUT)):
            raise
        return NotImplemented
    return result if isinstance(x, Array) else np.asarray(result)
