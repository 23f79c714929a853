"""NumPy's elementwise functions that are no ufuncs, and its questions about an array."""

import math
from functools import partial
from typing import Any

import numpy as np

from .. import _operands
from .._array import Array
from .._dispatch import implements, lowers, setting
from .._errors import NoKernelError
from .._geometry import Strided
from .._methods import ArrayMethods
from .._trace.fused import apply
from .._trace.graph import Value, common_type, kernel
from .arithmetic import select
from .reductions import all_, cumsum
from .shapes import diff


def _cast(x: Value, dtype: Any) -> Value:
    return x.astype(dtype)


@implements(np.astype)
def astype(x: Any, dtype: Any, /, *, copy: bool = True) -> Any:
    if not copy and x.dtype == dtype:
        return x
    result = apply(_cast, [x], dtype=np.dtype(dtype))
    return result if x._is_scalar or x.ndim else result[...]


@implements(np.copy)
def copy(a: Any) -> Any:
    return a.copy()


def _component(z: Value | Strided, is_imaginary: bool) -> Any:
    return z.component(is_imaginary) if isinstance(z, Strided) else kernel("imag" if is_imaginary else "real", z)


def _with_component(z: Value, values: Value, is_imaginary: bool) -> Value:
    return kernel("complex", *((kernel("real", z), values) if is_imaginary else (values, kernel("imag", z))))


def _component_view(z: Any, is_imaginary: bool) -> Any:
    def put_back(base: Any, values: Any) -> Any:
        return apply(_with_component, [base, values], is_imaginary=is_imaginary)

    return z._view(_component, {"is_imaginary": is_imaginary}, put_back)


@implements(np.real)
def real(val: Any) -> Any:
    return _component_view(val, False) if val.dtype.kind == "c" else val


@implements(np.imag)
def imag(val: Any) -> Any:
    if val.dtype.kind == "c":
        return _component_view(val, True)
    zeros: Any = np.zeros_like(val)
    if isinstance(zeros, Array):
        return Array(zeros._elements.read_only(), is_scalar=val._is_scalar)
    return zeros.imag if isinstance(zeros, np.ndarray) else zeros


@lowers(np.angle)
def angle(z: Value, deg: bool = False) -> Any:
    radians = kernel("arg", z) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / math.pi) if deg else radians


def chosen(condition: Value, x: Value, y: Value) -> Value:
    dtype = common_type(x, y)
    return kernel("where", condition.astype(bool), x.astype(dtype), y.astype(dtype))


@implements(np.where)
def _where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise NoKernelError("the shape of its result depends on values; omnifft.find has a fixed one")
    return apply(chosen, [condition, *choices])


def _clip(x: Value, *limits: Value, ufuncs: tuple[np.ufunc, ...]) -> Any:
    for ufunc, limit in zip(ufuncs, limits, strict=True):
        if x.dtype.kind in "iu" and limit.is_weak and limit.dtype.kind == "i":
            # As in NumPy, a limit that no element can pass need not fit their type.
            bounds = np.iinfo(x.dtype)
            if limit.number <= bounds.min if ufunc is np.maximum else limit.number >= bounds.max:
                continue
        x = ufunc(x, limit)
    return x


@implements(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    limits = {np.maximum: min if a_min is None else a_min, np.minimum: max if a_max is None else a_max}
    given = {ufunc: limit for ufunc, limit in limits.items() if limit is not None}
    return apply(_clip, [a, *given.values()], out, ufuncs=tuple(given))


@lowers(np.round, np.around)
def round_(a: Value, decimals: int = 0, out: None = None) -> Any:
    if a.dtype.kind == "c":
        return kernel("complex", *(round_(kernel(part, a), decimals) for part in ("real", "imag")))
    if a.dtype.kind in "iu":
        return a if decimals >= 0 else round_(a.astype(np.float64), decimals).astype(a.dtype)
    if decimals == 0:
        return np.rint(a)
    factor = 10.0 ** abs(decimals)
    return np.rint(a * factor) / factor if decimals > 0 else np.rint(a / factor) * factor


@lowers(np.unwrap)
def unwrap(p: Value, *, axis: int = -1) -> Any:
    steps = diff(p * 1.0, 1, axis)
    # As in NumPy, a half rounds toward zero.
    turns = np.copysign(np.ceil(abs(steps) / math.tau - 0.5), steps)
    return p - math.tau * cumsum(turns, axis).pad(p.axis(axis), min(p.shape[axis], 1), 0)


@lowers(np.sinc)
def sinc(x: Value) -> Value:
    turned = math.pi * x
    return select(turned == 0, 1, np.sin(turned) / turned, turned)


@lowers(np.nan_to_num)
def nan_to_num(x: Value, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Value:
    if x.dtype.kind == "c":
        parts = (nan_to_num(kernel(part, x), nan=nan, posinf=posinf, neginf=neginf) for part in ("real", "imag"))
        return kernel("complex", *parts)
    if x.dtype.kind != "f":
        return x
    most = np.finfo(x.dtype).max
    infinite = select(x > 0, most if posinf is None else posinf, -most if neginf is None else neginf, x)
    return select(np.isnan(x), nan, select(np.isinf(x), infinite, x, x), x)


@lowers(np.isclose, arrays=2)
def isclose(a: Value, b: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    b = b if b.dtype.kind in "fc" else b * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


def _all_close(a: Value, b: Value, **options: Any) -> Any:
    return all_(isclose(a, b, **options))


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(apply(_all_close, [a, b], rtol=setting(rtol), atol=setting(atol), equal_nan=setting(equal_nan)))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any) -> bool:
    first, second = _operands.prepared(a1), _operands.prepared(a2)
    return np.shape(first) == np.shape(second) and bool(np.all(first == second))


def _of_types(function: Any, *args: Any, **kwargs: Any) -> Any:
    """What `function` says of empty arrays of the same types."""
    return function(*(np.empty(0, x.dtype) if isinstance(x, ArrayMethods) else x for x in args), **kwargs)


for _question in np.result_type, np.iscomplexobj, np.isrealobj, np.common_type, np.can_cast:
    implements(_question)(partial(_of_types, _question))
implements(np.shape)(lambda a: a.shape)
implements(np.ndim)(lambda a: a.ndim)
implements(np.size)(lambda a, axis=None: a.size if axis is None else a.shape[axis])
