"""How arguments reach the compiled module, and how its results come back."""

from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _array, _core, _scheme
from ._errors import UnsupportedError

if TYPE_CHECKING:
    from ._array import Array

Operand: TypeAlias = Union[NDArray[Any], "Array"]

_CODES = {"b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"}


def operand(x: object) -> Operand:
    """A device array as it is, and anything else as a NumPy array."""
    return x if isinstance(x, _array.Array) else np.asarray(x)


def scheme_for(*operands: object) -> _core.Scheme:
    return _scheme.resolve(x._elements.scheme for x in operands if isinstance(x, _array.Array))


def is_long_double(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fc" and dtype.str[1:] not in _CODES and dtype.itemsize > 2


def code_of(dtype: DTypeLike) -> str:
    code = np.dtype(dtype).str[1:]
    if code not in _CODES:
        raise UnsupportedError(f"omnifft has no arrays of {np.dtype(dtype)}")
    return code


def to_data(x: Operand, scheme: _core.Scheme, dtype: DTypeLike | None = None) -> _core.Data:
    """`x` as `dtype`. That is its own memory, unless the type differs or Rust could not read it there."""
    code = code_of(x.dtype if dtype is None else dtype)
    if isinstance(x, _array.Array):
        if x._elements.code == code:
            return x._elements
        return to_data(from_output(_core.cast(scheme, x._elements, code)), scheme)
    x = x.astype(code, copy=False)
    if code == "b1":
        # NumPy lets a boolean be any byte, and Rust does not.
        x = np.asarray(x.view(np.uint8) != 0)
    elif not x.flags.aligned or any(step % x.itemsize and n > 1 for n, step in zip(x.shape, x.strides, strict=True)):
        x = x.copy()
    return _core.Data(x, code) if x.ndim else _core.Data(x.reshape(1), code, is_number=True)


def from_output(output: _core.Data | _core.HostResult) -> Operand:
    return _array.Array(output) if isinstance(output, _core.Data) else np.asarray(output)
