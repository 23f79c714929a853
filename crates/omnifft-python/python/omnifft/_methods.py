"""The operators and methods of NumPy's arrays, which device arrays and traced ones share."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._errors import UnsupportedError

Axis: TypeAlias = int | Sequence[int] | None
#: Gives a copy of an array with the elements of one of its views replaced.
PutBack: TypeAlias = Callable[[Any, Any], Any]
#: Whether a view needs its elements in C order, or changes the order of its axes.
Effect: TypeAlias = Literal["reshapes", "permutes"] | None
Own = TypeVar("Own", bound="ArrayMethods")

#: Our own forms of NumPy's functions, with the same arguments. `omnifft._numpy` fills it.
#: `np.ufunc` stands for every ufunc, and takes the arguments of `__array_ufunc__`.
FUNCTIONS: dict[object, Callable[..., Any]] = {}


def _ufunc(ufunc: np.ufunc, *inputs: Any, **options: Any) -> Any:
    return FUNCTIONS[np.ufunc](ufunc, "__call__", inputs, options)


def _is_operand(x: object) -> bool:
    return x is not None and not isinstance(x, str | bytes) and getattr(x, "__array_ufunc__", True) is not None


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[[Own, ArrayLike], Own]:
    def method(self: Any, other: Any) -> Any:
        if other is None and ufunc in (np.equal, np.not_equal):
            return np.full_like(self, ufunc is np.not_equal, bool)
        if not _is_operand(other):
            return NotImplemented
        return _ufunc(ufunc, other, self) if is_reflected else _ufunc(ufunc, self, other)

    return method


def _in_place(ufunc: np.ufunc) -> Callable[[Own, ArrayLike], Own]:
    def method(self: Any, other: Any) -> Any:
        return _ufunc(ufunc, self, other) if self._is_scalar else _ufunc(ufunc, self, other, out=(self,))

    return method


class ArrayMethods:
    """A subclass has `shape`, `dtype`, `item`, views and assignment. The rest is NumPy's functions as methods."""

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def dtype(self) -> np.dtype[Any]:
        raise NotImplementedError

    @property
    def _is_scalar(self) -> bool:
        """Whether NumPy would have a scalar here, which never changes."""
        raise NotImplementedError

    def item(self) -> Any:
        raise NotImplementedError

    def _view(
        self,
        take: Callable[..., Any],
        options: Mapping[str, Any],
        put_back: PutBack | None = None,
        effect: Effect = None,
    ) -> Self:
        """The view that `take` makes."""
        raise NotImplementedError

    def _without_axes(self, is_scalar: bool) -> Self:
        """A new view with no axes as a scalar, which is a copy, or else as an array."""
        raise NotImplementedError

    def _assign(self, key: Any, value: Any) -> None:
        """Assign to the elements of a basic index."""
        raise NotImplementedError

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from ._dispatch import array_ufunc

        return array_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        from ._dispatch import array_function

        return array_function(self, function, args, kwargs)

    def _call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return self.__array_function__(function, (), (self, *args), kwargs)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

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
        return bool(np.any(self == value))

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Self:
        return FUNCTIONS[operator.getitem](self, key)

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        if self._is_scalar:
            raise UnsupportedError("a scalar cannot be assigned to")
        FUNCTIONS[operator.setitem](self, key, value)

    def fill(self, value: complex) -> None:
        self[...] = value

    @property
    def T(self) -> Self:
        """The view with its axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Self:
        return self.swapaxes(-1, -2)

    @property
    def real(self) -> Self:
        return FUNCTIONS[np.real](self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Self:
        return FUNCTIONS[np.imag](self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise UnsupportedError(f"an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    def reshape(self, *shape: Any, order: str = "C") -> Self:
        """The elements in C order in another shape, where one length may be -1. It is a view if it can be."""
        return self._call(np.reshape, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> Self:
        return FUNCTIONS[np.transpose](self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        return FUNCTIONS[np.swapaxes](self, axis1, axis2)

    def squeeze(self, axis: Axis = None) -> Self:
        return FUNCTIONS[np.squeeze](self, axis)

    def ravel(self) -> Self:
        return FUNCTIONS[np.ravel](self)

    def flatten(self) -> Self:
        return self.copy().ravel()

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Self:
        """The elements as another type. A float that is too large for an integer type saturates."""
        return FUNCTIONS[np.astype](self, dtype, copy=copy)

    def copy(self, order: Literal["C", "K", "A"] = "C") -> Self:
        return self.astype(self.dtype)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def conj(self) -> Self:
        return _ufunc(np.conjugate, self) if self.dtype.kind == "c" else self

    conjugate = conj

    def sum(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.sum, axis, *args, **options)

    def prod(self, axis: Axis = None, *args: Any, **options: Any) -> Any:
        return self._call(np.prod, axis, *args, **options)

    def mean(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.mean, axis, *args, **options)

    def var(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.var, axis, *args, **options)

    def std(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.std, axis, *args, **options)

    def min(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.min, axis, *args, **options)

    def max(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.max, axis, *args, **options)

    def argmin(self, axis: int | None = None, *args: Any, **options: Any) -> Self:
        return self._call(np.argmin, axis, *args, **options)

    def argmax(self, axis: int | None = None, *args: Any, **options: Any) -> Self:
        return self._call(np.argmax, axis, *args, **options)

    def any(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.any, axis, *args, **options)

    def all(self, axis: Axis = None, *args: Any, **options: Any) -> Self:
        return self._call(np.all, axis, *args, **options)

    def cumsum(self, axis: int | None = None, *args: Any, **options: Any) -> Self:
        return self._call(np.cumsum, axis, *args, **options)

    def clip(self, min: ArrayLike | None = None, max: ArrayLike | None = None, out: Any = None) -> Self:
        return self._call(np.clip, min, max, out)

    def round(self, decimals: int = 0, out: Any = None) -> Self:
        return self._call(np.round, decimals, out)

    def take(self, indices: ArrayLike, axis: int | None = None, *args: Any, **options: Any) -> Self:
        return self._call(np.take, indices, axis, *args, **options)

    def dot(self, other: ArrayLike) -> Self:
        return self._call(np.dot, other)

    def __neg__(self) -> Self:
        if self.dtype.kind == "b":
            raise UnsupportedError("booleans have no negative; use ~")
        return _ufunc(np.negative, self)

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None else self.round(ndigits)

    def __divmod__(self, other: ArrayLike) -> tuple[Self, Self]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Self, Self]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __pos__(self) -> Self:
        return self.copy()

    def __abs__(self) -> Self:
        return _ufunc(np.absolute, self)

    def __invert__(self) -> Self:
        return _ufunc(np.invert, self)

    def __pow__(self, other: ArrayLike) -> Self:
        # NumPy's operator takes its square, which for booleans has a type of its own.
        if self.dtype.kind == "b" and type(other) is int and other == 2 and not self._is_scalar:
            return _ufunc(np.square, self)
        return _ufunc(np.power, self, other) if _is_operand(other) else NotImplemented

    __rpow__ = _operator(np.power, is_reflected=True)
    __ipow__ = _in_place(np.power)
    __add__ = _operator(np.add)
    __radd__ = _operator(np.add, is_reflected=True)
    __iadd__ = _in_place(np.add)
    __sub__ = _operator(np.subtract)
    __rsub__ = _operator(np.subtract, is_reflected=True)
    __isub__ = _in_place(np.subtract)
    __mul__ = _operator(np.multiply)
    __rmul__ = _operator(np.multiply, is_reflected=True)
    __imul__ = _in_place(np.multiply)
    __truediv__ = _operator(np.divide)
    __rtruediv__ = _operator(np.divide, is_reflected=True)
    __itruediv__ = _in_place(np.divide)
    __floordiv__ = _operator(np.floor_divide)
    __rfloordiv__ = _operator(np.floor_divide, is_reflected=True)
    __ifloordiv__ = _in_place(np.floor_divide)
    __mod__ = _operator(np.remainder)
    __rmod__ = _operator(np.remainder, is_reflected=True)
    __imod__ = _in_place(np.remainder)
    __matmul__ = _operator(np.matmul)
    __rmatmul__ = _operator(np.matmul, is_reflected=True)
    __imatmul__ = _in_place(np.matmul)
    __and__ = _operator(np.bitwise_and)
    __rand__ = _operator(np.bitwise_and, is_reflected=True)
    __iand__ = _in_place(np.bitwise_and)
    __or__ = _operator(np.bitwise_or)
    __ror__ = _operator(np.bitwise_or, is_reflected=True)
    __ior__ = _in_place(np.bitwise_or)
    __xor__ = _operator(np.bitwise_xor)
    __rxor__ = _operator(np.bitwise_xor, is_reflected=True)
    __ixor__ = _in_place(np.bitwise_xor)
    __lshift__ = _operator(np.left_shift)
    __rlshift__ = _operator(np.left_shift, is_reflected=True)
    __ilshift__ = _in_place(np.left_shift)
    __rshift__ = _operator(np.right_shift)
    __rrshift__ = _operator(np.right_shift, is_reflected=True)
    __irshift__ = _in_place(np.right_shift)
    __lt__ = _operator(np.less)
    __le__ = _operator(np.less_equal)
    __gt__ = _operator(np.greater)
    __ge__ = _operator(np.greater_equal)
    __eq__ = _operator(np.equal)  # type: ignore[assignment]
    __ne__ = _operator(np.not_equal)  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]
