"""How arguments reach the compiled module, and how its results come back."""

from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _array, _core, _foreign, _methods, _scheme
from ._errors import InvalidArgumentError, NoKernelError, NumberOverflowError, UnsupportedError

if TYPE_CHECKING:
    from ._array import Array

Operand: TypeAlias = Union[NDArray[Any], "Array"]
#: What the compiled module takes and gives.
Ready: TypeAlias = NDArray[Any] | _core.Data

_CODES = {"b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"}
_PREPARED = (_methods.ArrayMethods, int, float, complex, np.number, np.bool)


class HoldsArray:
    """What is an operand for the sake of its `data`, as a series is."""

    @property
    def data(self) -> Operand:
        raise NotImplementedError


def is_array(x: object) -> bool:
    """Whether `x` is an array of any library."""
    return not isinstance(x, np.generic) and (hasattr(type(x), "__array__") or _foreign.is_on_gpu(x))


def operand(x: object) -> Any:
    """A device array or a traced one as it is, another library's as a view of it, and all else as a NumPy array."""
    if type(x) is np.ndarray or isinstance(x, _methods.ArrayMethods):
        return x
    if isinstance(x, HoldsArray):
        return x.data
    return _array.Array(_foreign.borrow(x)) if _foreign.is_on_gpu(x) else np.asarray(x)


def _has_unit(x: object) -> bool:
    """Whether `x` is a quantity of Astropy, Pint or unyt."""
    return hasattr(type(x), "unit") or hasattr(type(x), "units") or (isinstance(x, np.ndarray) and hasattr(x, "units"))


def prepared(x: object) -> Any:
    """`x` as a number or an array. NumPy's arithmetic keeps masks and units, so one that would be lost is an error."""
    if type(x) is np.ndarray or isinstance(x, _PREPARED):
        return x
    if isinstance(x, np.ma.MaskedArray) and x.mask.any():
        raise UnsupportedError("omnifft has no masked elements; give them a value with `filled`")
    if _has_unit(x):
        raise UnsupportedError(f"omnifft has no units; pass the values of this {type(x).__name__} in the unit you want")
    return operand(x)


def output(x: object) -> Operand:
    """The memory of `x`, for a call to write to."""
    if isinstance(x, HoldsArray):
        return x.data
    if isinstance(x, _array.Array) and x._is_scalar:
        raise UnsupportedError("a scalar cannot be written to")
    if isinstance(x, _array.Array):
        return x
    if _foreign.is_on_gpu(x):
        return _array.Array(_foreign.borrow(x, to_write=True))
    if not isinstance(x, np.ndarray) and not hasattr(x, "__dlpack__"):
        raise UnsupportedError(f"`out` must be of ArrayType, such as a NumPy array, got a {type(x).__name__}")
    array = np.asarray(x) if isinstance(x, np.ndarray) else np.from_dlpack(x)
    if not array.dtype.isnative or not _is_aligned(array):
        raise UnsupportedError("`out` must be aligned, and in this machine's byte order")
    return array


def scheme_for(*operands: object) -> _core.Scheme:
    for x in operands:
        if isinstance(x, _array.Array):
            return _scheme.resolve(x._elements.scheme)
    return _scheme.resolve()


def is_long_double(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fc" and dtype.str[1:] not in _CODES


def code_of(dtype: DTypeLike) -> str:
    code = np.dtype(dtype).str[1:]
    if code not in _CODES:
        raise NoKernelError(f"omnifft has no arrays of {np.dtype(dtype)}")
    return code


def cast_error(result: np.dtype[Any], target: np.dtype[Any]) -> UnsupportedError:
    return UnsupportedError(f"Cannot cast a result of {result} to an output of {target}")


def broadcasts_to(shape: tuple[int, ...], target: tuple[int, ...]) -> bool:
    return len(shape) <= len(target) and all(n in (1, m) for n, m in zip(shape[::-1], target[::-1], strict=False))


def typed_number(number: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """As in NumPy, one of Python's integers must fit."""
    try:
        return np.asarray(number).astype(dtype) if isinstance(number, np.generic) else np.asarray(number, dtype)
    except OverflowError as error:
        raise NumberOverflowError(f"{number} does not fit in {dtype}") from error


def _is_aligned(x: NDArray[Any]) -> bool:
    if not x.flags.aligned:
        return False
    return x.flags.forc or not any(step % x.itemsize and n > 1 for n, step in zip(x.shape, x.strides, strict=True))


def elements(x: Operand) -> Ready:
    return x if isinstance(x, np.ndarray) else x._elements


def ready(x: Operand, dtype: DTypeLike | None = None) -> Ready:
    """`x` as `dtype`. That is its own memory, unless the type differs or Rust could not read it there."""
    if not isinstance(x, np.ndarray):
        return elements(x if dtype is None or x.dtype == dtype else operand(x.astype(dtype)))
    if (dtype is not None and dtype != x.dtype) or not x.dtype.isnative:
        x = x.astype(code_of(x.dtype if dtype is None else dtype), copy=False)
    if x.dtype.kind == "b":
        # NumPy lets a boolean be any byte, and Rust does not.
        return np.asarray(x.view(np.uint8) != 0)
    return x if _is_aligned(x) else x.copy()


def resident(x: Operand, scheme: _core.Scheme) -> Ready:
    """`x` in the memory of `scheme`. It is copied if it is elsewhere, even for a strict one."""
    data = ready(x)
    if isinstance(data, np.ndarray):
        return data if scheme.is_host else _core.upload(scheme, data)
    return data if data.scheme and data.scheme.device == scheme.device else _core.upload(scheme, data)


def from_output(result: Ready) -> Operand:
    return result if isinstance(result, np.ndarray) else _array.Array(result)


def finished(result: Ready) -> Any:
    """A result, which is a scalar if it has no axes."""
    if isinstance(result, np.ndarray):
        return result if result.ndim else result[()]
    return _array.Array(result, is_scalar=not result.shape)


def check_length(name: str, length: int, least: int = 1) -> int:
    if length < least:
        raise InvalidArgumentError(f"`{name}` must be at least {least}, got {length}")
    return length
