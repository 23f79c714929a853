"""Arrays in a device's memory."""

import itertools
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core, _foreign, _operands
from ._errors import InvalidArgumentError
from ._geometry import Strided, packed_copy
from ._methods import ArrayMethods, Effect, PutBack
from ._scheme import Scheme


class Array(ArrayMethods):
    """An array on a device, which `numpy.asarray` copies to the host.

    Functions, operators and methods give new arrays on the same device, unless a `with` names
    another scheme. Slices, `T`, `real`, `imag` and `reshape` give views, as in NumPy. Where NumPy
    gives a scalar, this gives an array with no axes that never changes.
    """

    # `numpy.ma` would take an attribute named `_data` for a NumPy array.
    __slots__ = ("_elements", "_never_changes")

    def __init__(self, data: _core.Data, *, is_scalar: bool = False) -> None:
        if not isinstance(data, _core.Data):
            raise TypeError("make an array with omnifft.asarray")
        self._elements, self._never_changes = data, is_scalar

    @property
    def shape(self) -> tuple[int, ...]:
        return self._elements.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._elements.code)

    @property
    def _is_scalar(self) -> bool:
        return self._never_changes

    @property
    def _owner(self) -> _core.Scheme:
        owner = self._elements.scheme
        assert owner is not None
        return owner

    @property
    def scheme(self) -> Scheme:
        """The scheme that made it."""
        return Scheme(self._owner)

    def _view(
        self,
        take: Callable[..., Any],
        options: Mapping[str, Any],
        put_back: PutBack | None = None,
        effect: Effect = None,
    ) -> Self:
        data = take(Strided(self._elements), **options).data
        # A scalar's elements are copied, so that no view can change it.
        return type(self)(packed_copy(data), is_scalar=not data.shape) if self._is_scalar else type(self)(data)

    def _without_axes(self, is_scalar: bool) -> Self:
        return type(self)(packed_copy(self._elements) if is_scalar else self._elements, is_scalar=is_scalar)

    def _assign(self, key: Any, value: Any) -> None:
        target = self[(*key, ...) if ... not in key else key]
        # As in NumPy, one number must fit the type, while an array's elements may wrap.
        given = value.item() if isinstance(value, np.integer | np.floating) and self.dtype.kind == "i" else value
        source = _operands.operand(given) if _operands.is_array(given) else np.asarray(given, self.dtype)
        if source.dtype.kind == "c" and self.dtype.kind not in "bc":
            warnings.warn("the assignment discards imaginary parts", np.exceptions.ComplexWarning, stacklevel=4)
            source = source.real
        while source.ndim > target.ndim and source.shape[0] == 1:
            source = source[0, ...]
        if not _operands.broadcasts_to(source.shape, target.shape):
            raise InvalidArgumentError(f"cannot assign values of shape {source.shape} to elements of {target.shape}")
        with self.scheme:
            _core.assign(self._owner, target._elements, _operands.ready(source, self.dtype))

    def copy(self, order: Literal["C", "K", "A"] = "C") -> Self:
        """The same elements in memory of their own, on the same device."""
        return type(self)(packed_copy(self._elements), is_scalar=self._is_scalar)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("a device array cannot reach the host without a copy")
        return np.asarray(_core.download(self._elements), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        # The process that loads it may have no use of the device, as in a forked pool.
        return np.asarray, (np.asarray(self),)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise InvalidArgumentError(f"an array of shape {self.shape} is not one number")
        return np.asarray(self).item()

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def __bool__(self) -> bool:
        return bool(self.item())

    def _text(self, **options: Any) -> str:
        """NumPy's text for the values. Of a large array, only the corners that it shows are downloaded."""
        settings = np.get_printoptions()
        if self.size <= settings["threshold"]:
            return np.array2string(np.asarray(self), **options)
        edge = settings["edgeitems"]
        shown = np.zeros([min(length, 2 * edge + 1) for length in self.shape], self.dtype)
        ends = [[np.s_[:edge], np.s_[-edge:]] if length > 2 * edge else [np.s_[:]] for length in self.shape]
        for corner in itertools.product(*ends) if edge else ():
            shown[corner] = np.asarray(self[corner])
        return np.array2string(shown, threshold=0, **options)

    def __str__(self) -> str:
        return self._text() if self.ndim else str(np.asarray(self))

    def __repr__(self) -> str:
        prefix = "omnifft.Array("
        shape = "" if 0 < self.size <= np.get_printoptions()["threshold"] else f", shape={self.shape}"
        return (
            f"{prefix}{self._text(separator=', ', prefix=prefix)}{shape}, dtype={self.dtype}, scheme='{self.scheme}')"
        )

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, index = self._owner.device
        return _foreign.DLPACK_CUDA if kind == "cuda" else _foreign.DLPACK_OPENCL, index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule for another library's `from_dlpack`. Its work on any stream follows ours."""
        if dl_device is not None and tuple(dl_device) == (_foreign.DLPACK_CPU, 0) and copy is not False:
            return np.asarray(self).__dlpack__(max_version=max_version)
        if self._owner.device[0] != "cuda" or tuple(dl_device or self.__dlpack_device__()) != self.__dlpack_device__():
            raise BufferError(f"only CUDA memory is shared, on its own GPU; copy this array on {self.scheme} instead")
        data, is_versioned = self._elements, max_version is not None and max_version[0] >= 1
        # Few libraries take negative strides, and not all heed the flag that forbids writing.
        needs_copy = self._is_scalar or not data.is_writable or min(data.strides, default=0) < 0
        if needs_copy and copy is False:
            raise BufferError("a reversed or read-only view is shared only as a copy")
        is_copy = bool(copy) or needs_copy
        return _core.export(packed_copy(data) if is_copy else data, is_versioned, is_copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._owner.device[0] != "cuda":
            raise AttributeError(f"an array on {self.scheme} has no __cuda_array_interface__")
        data = self._elements
        strides = tuple(stride * self.itemsize for stride in data.strides)
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (_core.share(data), not data.is_writable),
            "strides": None if self._is_packed() else strides,
            "stream": self._owner.cuda_stream,
        }

    def _is_packed(self) -> bool:
        """Whether the elements follow one another in C order."""
        expected = 1
        for length, stride in zip(self.shape[::-1], self._elements.strides[::-1], strict=True):
            if length > 1 and stride != expected:
                return self.size == 0
            expected *= length
        return True


#: What a function gives: a NumPy array in host memory, and an `Array` on a device or inside a fused function.
Result: TypeAlias = NDArray[Any] | Array


def asarray(x: ArrayLike, dtype: DTypeLike | None = None) -> Result:
    """`x` in the current scheme's memory: an `Array` on a device, and a NumPy array on the host.

    It is not copied if it is there already, even if it is an array of CuPy, PyTorch or JAX.
    """
    array = _operands.operand(x) if _operands.is_array(x) else np.asarray(x, dtype)
    if not isinstance(array, np.ndarray | Array):
        return array if dtype is None else array.astype(dtype, copy=False)
    scheme = _operands.scheme_for(array)
    if scheme.is_host:
        return np.asarray(array, dtype)
    if not isinstance(array, Array):
        return _operands.from_output(
            _core.upload(scheme, _operands.ready(array, _operands.code_of(dtype or array.dtype)))
        )
    if array._is_scalar:
        array = array[...]
    if array._owner.device != scheme.device or "," in scheme.arguments()[0]:
        array = _operands.from_output(_core.upload(scheme, array._elements))
    return array if dtype is None else array.astype(dtype, copy=False)
