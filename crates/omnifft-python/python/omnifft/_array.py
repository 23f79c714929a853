"""Arrays in a device's memory."""

import math
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core, _elementwise, _geometry, _operands, _operators
from ._errors import InvalidArgumentError, UnsupportedError
from ._scheme import Scheme

Axis: TypeAlias = int | Sequence[int] | None

# The ufuncs behind NumPy's operators, each with our method for the left and for the right operand.
_UFUNCS: dict[np.ufunc, tuple[str, str]] = {
    np.add: ("__add__", "__radd__"),
    np.subtract: ("__sub__", "__rsub__"),
    np.multiply: ("__mul__", "__rmul__"),
    np.divide: ("__truediv__", "__rtruediv__"),
    np.power: ("__pow__", "__rpow__"),
    np.bitwise_and: ("__and__", "__rand__"),
    np.bitwise_or: ("__or__", "__ror__"),
    np.bitwise_xor: ("__xor__", "__rxor__"),
    np.less: ("__lt__", "__gt__"),
    np.less_equal: ("__le__", "__ge__"),
    np.greater: ("__gt__", "__lt__"),
    np.greater_equal: ("__ge__", "__le__"),
    np.equal: ("__eq__", "__eq__"),
    np.not_equal: ("__ne__", "__ne__"),
}


def _operator(name: str, *, swapped: bool = False) -> Callable[["Array", ArrayLike], Any]:
    def method(self: "Array", other: ArrayLike) -> Any:
        x, y = self, _elementwise.prepared(other)
        if not _elementwise.is_number(y) and y.dtype.kind not in "biufc":
            return NotImplemented
        return _operators.binary(name, *((y, x) if swapped else (x, y)))

    return method


def _in_place(name: str, compute: Callable[[Any, Any], Any]) -> Callable[["Array", ArrayLike], Any]:
    def method(self: "Array", other: ArrayLike) -> Any:
        result = compute(self, other)
        if self._is_scalar:
            return result
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise UnsupportedError(f"the result of `{name}=` is {result.dtype}, which {self.dtype} cannot hold")
        if result.shape != self.shape:
            raise InvalidArgumentError(f"the result of `{name}=` has shape {result.shape}, and the array {self.shape}")
        self[...] = result
        return self

    return method


class Array:
    """An array on a device, which `numpy.asarray` copies to the host.

    Functions, operators and methods give new arrays on the same device, unless a `with` names
    another scheme. Slices, `T`, `real`, `imag` and `reshape` give views, as in NumPy. Where NumPy
    gives a scalar, this gives an array with no axes that never changes.
    """

    # `numpy.ma` would take an attribute named `_data` for a NumPy array.
    __slots__ = ("_elements", "_is_read_only", "_is_scalar")

    def __init__(self, data: _core.Data, *, is_scalar: bool = False, is_read_only: bool = False) -> None:
        if not isinstance(data, _core.Data):
            raise TypeError("make an array with omnifft.asarray")
        self._elements, self._is_scalar, self._is_read_only = data, is_scalar, is_read_only

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._elements.shape)

    @property
    def ndim(self) -> int:
        return len(self._elements.shape)

    @property
    def size(self) -> int:
        return math.prod(self._elements.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._elements.code)

    @property
    def scheme(self) -> Scheme:
        """The scheme that made it."""
        owner = self._elements.scheme
        assert owner is not None
        return Scheme(owner)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("a device array cannot reach the host without a copy")
        return np.asarray(_core.download(self._elements), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """`numpy_array * array` stays on the device. The rest, `numpy_array *= array` too, is computed on the host."""
        if method == "__call__" and not options and ufunc in _UFUNCS:
            side = 0 if inputs[0] is self else 1
            return getattr(self, _UFUNCS[ufunc][side])(inputs[1 - side])
        if any(isinstance(x, Array) for x in (*options.get("out", ()), *inputs[: method == "at"])):
            raise UnsupportedError("NumPy's functions cannot write to a device array; assign their result to it")

        def on_host(x: Any) -> Any:
            return np.asarray(x) if isinstance(x, Array) else x

        return getattr(ufunc, method)(*map(on_host, inputs), **{key: on_host(x) for key, x in options.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        # The process that loads it may have no use of the device, as in a forked pool.
        return np.asarray, (np.asarray(self),)

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else repr(self)

    def __repr__(self) -> str:
        return f"<omnifft.Array {self.shape} of {self.dtype} on {self.scheme}>"

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise InvalidArgumentError(f"an array of shape {self.shape} is not one number")
        return np.asarray(self).item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only one integer with no axes is an index")
        return int(self)

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __contains__(self, value: Any) -> bool:
        return self.size > 0 and bool(np.max(self == value))

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def _copy(self) -> _core.Data:
        copy = _core.upload(self.scheme._inner, self._elements)
        assert isinstance(copy, _core.Data)
        return copy

    def _view(self, data: _core.Data) -> "Array":
        """Other elements of this array's memory. Those of a scalar are copied, so that no view can change it."""
        if self._is_scalar:
            return Array(Array(data)._copy(), is_scalar=not data.shape)
        return Array(data, is_read_only=self._is_read_only)

    def __getitem__(self, key: Any) -> "Array":
        view = self._view(_geometry.index(self._elements, key))
        if view.ndim or any(entry is Ellipsis for entry in (key if isinstance(key, tuple) else [key])):
            return Array(view._elements, is_read_only=self._is_read_only)
        return Array(view._copy(), is_scalar=True)

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        if self._is_scalar:
            raise UnsupportedError("a scalar cannot be assigned to")
        if self._is_read_only:
            raise InvalidArgumentError("the imaginary part of a real array is read-only")
        target = _geometry.index(self._elements, key)
        # As in NumPy, one number must fit the type, while an array's elements may wrap.
        given = value.item() if isinstance(value, np.integer | np.floating) and self.dtype.kind == "i" else value
        source = given if isinstance(given, Array) else np.asarray(given, self.dtype)
        if source.dtype.kind == "c" and self.dtype.kind not in "bc":
            warnings.warn("the assignment discards imaginary parts", np.exceptions.ComplexWarning, stacklevel=2)
        while source.ndim > len(target.shape) and source.shape[0] == 1:
            source = source[0, ...]
        _core.assign(target, _operands.to_data(source, self.scheme._inner, self.dtype))

    @property
    def T(self) -> "Array":
        """The view with its axes reversed."""
        return self._view(
            self._elements.window(self._elements.first, self._elements.shape[::-1], self._elements.strides[::-1])
        )

    def reshape(self, *shape: Any) -> "Array":
        """The elements in C order in another shape, where one length may be -1. It is a view if it can be."""
        lengths = [operator.index(n) for n in (shape[0] if len(shape) == 1 and np.ndim(shape[0]) else shape)]
        data = _geometry.reshape(self._elements, lengths)
        return Array(self._copy()).reshape(lengths) if data is None else self._view(data)

    def astype(self, dtype: DTypeLike) -> Any:
        """The elements as another type. A float that is too large for an integer type saturates."""
        output = _core.cast(_operands.scheme_for(self), self._elements, _operands.code_of(dtype))
        return _elementwise.finished(output) if self._is_scalar else _operands.from_output(output)

    @property
    def real(self) -> Any:
        return self._view(_geometry.part(self._elements, imaginary=False)) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Any:
        if self.dtype.kind == "c":
            return self._view(_geometry.part(self._elements, imaginary=True))
        zeros = self.astype(np.complex64).imag.astype(self.dtype)
        if not isinstance(zeros, Array):
            return zeros.imag
        return Array(zeros._elements, is_scalar=self._is_scalar, is_read_only=True)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise UnsupportedError(f"an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    def copy(self) -> "Array":
        """The same elements in memory of their own, on the same device."""
        return Array(self._copy(), is_scalar=self._is_scalar)

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def conj(self) -> Any:
        return _elementwise.apply("conj", self) if self.dtype.kind == "c" else self

    def _reduce(self, name: str, axis: Axis, options: dict[str, Any]) -> Any:
        # numpy.sum(x) and its like call these methods, with `dtype=None` and `out=None`.
        keepdims = options.pop("keepdims", False)
        if unknown := [key for key, value in options.items() if value is not None]:
            raise UnsupportedError(f"`{name}` of a device array takes only `axis` and `keepdims`, got {unknown}")
        axes = range(self.ndim) if axis is None else normalize_axis_tuple(axis, self.ndim)
        scheme, as_bytes = _operands.scheme_for(self), self.dtype.kind == "b" and name not in ("sum", "mean")
        data = _operands.to_data(self, scheme, np.uint8 if as_bytes else None)
        result = _elementwise.finished(_core.reduce(scheme, name, data, list(axes)))
        if name.startswith("arg") or as_bytes:
            result = result.astype(np.intp if name.startswith("arg") else np.bool)
        return result.reshape([1 if at in axes else n for at, n in enumerate(self.shape)]) if keepdims else result

    def sum(self, axis: Axis = None, **options: Any) -> Any:
        return self._reduce("sum", axis, options)

    def mean(self, axis: Axis = None, **options: Any) -> Any:
        return self._reduce("mean", axis, options)

    def min(self, axis: Axis = None, **options: Any) -> Any:
        return self._reduce("min", axis, options)

    def max(self, axis: Axis = None, **options: Any) -> Any:
        return self._reduce("max", axis, options)

    def argmin(self, axis: int | None = None, **options: Any) -> Any:
        return self._reduce("argmin", axis, options)

    def argmax(self, axis: int | None = None, **options: Any) -> Any:
        return self._reduce("argmax", axis, options)

    def __neg__(self) -> Any:
        if self.dtype.kind == "b":
            raise UnsupportedError("booleans have no negative; use ~")
        return _elementwise.apply("negative", self)

    def __pos__(self) -> "Array":
        return self.copy()

    def __abs__(self) -> Any:
        return self.copy() if self.dtype.kind == "b" else _elementwise.apply("abs", self)

    def __invert__(self) -> Any:
        return _elementwise.apply("~", self)

    __add__ = __radd__ = _operator("+")
    __mul__ = __rmul__ = _operator("*")
    __sub__ = _operator("-")
    __rsub__ = _operator("-", swapped=True)
    __truediv__ = _operator("/")
    __rtruediv__ = _operator("/", swapped=True)
    __pow__ = _operator("**")
    __rpow__ = _operator("**", swapped=True)
    __and__ = __rand__ = _operator("&")
    __or__ = __ror__ = _operator("|")
    __xor__ = __rxor__ = _operator("^")
    __lt__ = _operator("<")
    __le__ = _operator("<=")
    __gt__ = _operator("<", swapped=True)
    __ge__ = _operator("<=", swapped=True)
    __eq__ = _operator("==")  # type: ignore[assignment]
    __ne__ = _operator("!=")  # type: ignore[assignment]
    __iadd__ = _in_place("+", operator.add)
    __isub__ = _in_place("-", operator.sub)
    __imul__ = _in_place("*", operator.mul)
    __itruediv__ = _in_place("/", operator.truediv)
    __ipow__ = _in_place("**", operator.pow)
    __iand__ = _in_place("&", operator.and_)
    __ior__ = _in_place("|", operator.or_)
    __ixor__ = _in_place("^", operator.xor)
    # These have no kernel here. With a NumPy operand NumPy computes them, and its result must still be written.
    __ifloordiv__ = _in_place("//", operator.floordiv)
    __imod__ = _in_place("%", operator.mod)
    __imatmul__ = _in_place("@", operator.matmul)
    __ilshift__ = _in_place("<<", operator.lshift)
    __irshift__ = _in_place(">>", operator.rshift)


def asarray(x: ArrayLike, dtype: DTypeLike | None = None) -> Any:
    """`x` in the current scheme's memory: an `Array` on a device, and a NumPy array on the host.

    It is not copied if it is there already.
    """
    array = _operands.operand(x)
    scheme = _operands.scheme_for(array)
    if scheme.is_host:
        return np.asarray(array, dtype)
    if not isinstance(array, Array):
        return _operands.from_output(_core.upload(scheme, _operands.to_data(array, scheme, dtype)))
    if array._is_scalar:
        array = array[...]
    if array.scheme != Scheme(scheme):
        array = _operands.from_output(_core.upload(scheme, array._elements))
    return array if dtype is None or array.dtype == dtype else array.astype(dtype)
