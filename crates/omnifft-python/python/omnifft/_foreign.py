"""The GPU arrays of other libraries, such as CuPy, PyTorch and JAX."""

from functools import cache
from typing import Any

import numpy as np

from . import _core, _scheme
from ._errors import InvalidArgumentError, UnsupportedError

DLPACK_CPU, DLPACK_CUDA, DLPACK_OPENCL, _DLPACK_CUDA_MANAGED = 1, 2, 4, 13
_NO_STREAM = -1
_QUEUE_AT_ONCE = ("torch", "cupy")


def is_on_gpu(x: Any) -> bool:
    """Whether `x` is in the memory of an NVIDIA GPU."""
    if hasattr(x, "__dlpack_device__"):
        return x.__dlpack_device__()[0] in (DLPACK_CUDA, _DLPACK_CUDA_MANAGED)
    return hasattr(x, "__cuda_array_interface__")


@cache
def _plain_scheme(index: int) -> _core.Scheme:
    return _scheme.scheme(f"cuda:{index}")._inner


def _scheme_of(index: int) -> _core.Scheme:
    """The current scheme if it is on this GPU, so that its settings hold."""
    current = _scheme.resolve()
    return current if current.device == ("cuda", index) and "," not in current.arguments()[0] else _plain_scheme(index)


def _by_dlpack(x: Any) -> _core.Data:
    scheme = _scheme_of(int(x.__dlpack_device__()[1]))
    # Each use follows all queued work, so only a library that may not have queued its own yet needs our stream.
    stream = _NO_STREAM if type(x).__module__.partition(".")[0] in _QUEUE_AT_ONCE else scheme.cuda_stream
    try:
        capsule = x.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        # This is how DLPack tells a library from before its versions.
        capsule = x.__dlpack__(stream=stream)
    return _core.wrap(scheme, _core.describe(capsule), capsule)


def _by_interface(x: Any, interface: dict[str, Any]) -> _core.Data:
    dtype, (pointer, is_read_only), steps = np.dtype(interface["typestr"]), interface["data"], interface.get("strides")
    if interface.get("mask") is not None or not dtype.isnative or any(step % dtype.itemsize for step in steps or ()):
        raise UnsupportedError(
            "a GPU array must have no mask, this machine's byte order, and strides of whole elements"
        )
    strides = None if steps is None else [step // dtype.itemsize for step in steps]
    scheme = _scheme_of(_core.device_of(pointer) if pointer else 0)
    return _core.wrap(scheme, (pointer, dtype.str[1:], interface["shape"], strides, not is_read_only), x)


def borrow(x: Any, to_write: bool = False) -> _core.Data:
    """A view of the memory of `x`, which it keeps alive. Each use is ordered with all other work on that GPU."""
    # PyTorch keeps a negation as a flag, which it does not pass on.
    if hasattr(x, "is_neg") and x.is_neg():
        raise UnsupportedError("this tensor is a negated view; call its `resolve_neg` first")
    data = _by_dlpack(x) if hasattr(x, "__dlpack__") else _by_interface(x, x.__cuda_array_interface__)
    if to_write and not data.is_writable and hasattr(x, "__cuda_array_interface__"):
        # An unversioned capsule does not say whether it may be written.
        data = _by_interface(x, x.__cuda_array_interface__)
    if to_write and not data.is_writable:
        raise InvalidArgumentError(
            f"this {type(x).__name__} is read-only; leave out `out`, and pass the result to its `from_dlpack`"
        )
    return data
