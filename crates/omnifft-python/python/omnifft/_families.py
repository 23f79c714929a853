"""The four signatures that the transforms of `omnifft.fft` have.

Each is SciPy's, with NumPy's `out`. The Fourier transforms also take NumPy's name `a` for the data, and its place for
`out`, which in SciPy is that of `overwrite_x`.
They keep Fortran order and may name an axis twice, as NumPy's do.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from numpy.typing import ArrayLike

from ._array import Result
from ._errors import RepeatedAxisError
from ._transforms import Ints, Norm, axis_by_axis, run

Function = TypeVar("Function", bound=Callable[..., Any])

_MISSING: Any = type("Missing", (), {"__repr__": lambda _: "<required>"})()


class OneAxis(Protocol):
    def __call__(
        self,
        x: ArrayLike = ...,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
        a: ArrayLike = ...,
    ) -> Result: ...


class ManyAxes(Protocol):
    def __call__(
        self,
        x: ArrayLike = ...,
        s: Ints = None,
        axes: Ints = ...,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
        a: ArrayLike = ...,
    ) -> Result: ...


class TrigOneAxis(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        type: int = 2,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Result: ...


class TrigManyAxes(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        type: int = 2,
        s: Ints = None,
        axes: Ints = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Result: ...


def _named(function: Function, name: str, doc: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "omnifft.fft", doc
    return function


def _unusual(x: Any, a: Any, overwrite_x: Any, plan: object, out: Any) -> tuple[Any, Any]:
    """The data and the output of a call that has NumPy's forms, or SciPy's that are rare."""
    if plan is not None:
        raise NotImplementedError("omnifft takes no precomputed plan here; call the result of omnifft.fft.plan")
    if (x is _MISSING) == (a is _MISSING):
        raise TypeError("a transform takes its data once, as its first argument")
    is_output = getattr(overwrite_x, "ndim", 0) > 0
    return a if x is _MISSING else x, overwrite_x if is_output else out


def one_axis(name: str, doc: str) -> OneAxis:
    def transform(
        x: ArrayLike = _MISSING,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
        a: ArrayLike = _MISSING,
    ) -> Result:
        if x is _MISSING or a is not _MISSING or overwrite_x is not False or plan is not None:
            x, out = _unusual(x, a, overwrite_x, plan, out)
        return run((name, True, n, axis, norm, None), x, workers, out, keeps_order=True)

    return _named(transform, name, doc)


def many_axes(name: str, doc: str) -> ManyAxes:
    """`name` ends with 2 or with n."""
    kind, usual_axes = name[:-1], (-2, -1) if name.endswith("2") else None

    def transform(
        x: ArrayLike = _MISSING,
        s: Ints = None,
        axes: Ints = usual_axes,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
        a: ArrayLike = _MISSING,
    ) -> Result:
        if x is _MISSING or a is not _MISSING or overwrite_x is not False or plan is not None:
            x, out = _unusual(x, a, overwrite_x, plan, out)
        arguments = kind, False, s, axes, norm, None
        try:
            return run(arguments, x, workers, out, keeps_order=True)
        except RepeatedAxisError:
            if kind.endswith("hfft"):
                raise
        return axis_by_axis(arguments, x, workers, out)

    return _named(transform, name, doc)


def trig_one_axis(name: str, doc: str) -> TrigOneAxis:
    def transform(
        x: ArrayLike,
        type: int = 2,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Result:
        return run((name, True, n, axis, norm, (type, orthogonalize)), x, workers, out)

    return _named(transform, name, doc)


def trig_many_axes(name: str, doc: str) -> TrigManyAxes:
    kind = name[:-1]

    def transform(
        x: ArrayLike,
        type: int = 2,
        s: Ints = None,
        axes: Ints = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Any = None,
    ) -> Result:
        return run((kind, False, s, axes, norm, (type, orthogonalize)), x, workers, out)

    return _named(transform, name, doc)
