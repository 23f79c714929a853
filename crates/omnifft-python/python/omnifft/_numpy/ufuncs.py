"""NumPy's ufuncs, with its promotion of types."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _operands
from .._array import Array
from .._dispatch import implements, setting
from .._errors import InvalidArgumentError, NoKernelError, UnsupportedError
from .._methods import FUNCTIONS
from .._trace.fused import apply, recording_of
from .._trace.graph import Value, common_type, kernel
from .._trace.numbers import value_of
from . import arithmetic, products
from .arithmetic import constant, select

#: How many products and quotients are searched for the imaginary number in `exp(1j * a * b)`.
_ANGLE_DEPTH = 8


def _by_kind(**ways: Any) -> Callable[..., Any]:
    """A ufunc that differs by NumPy's kinds of types, each with the name of a kernel or a function."""

    def compute(*operands: Value) -> Any:
        way = next((way for kinds, way in ways.items() if operands[0].dtype.kind in kinds), None)
        if way is None:
            raise NoKernelError(f"there is no kernel for {operands[0].dtype}")
        return kernel(way, *operands) if isinstance(way, str) else way(*operands)

    return compute


def _same(x: Value) -> Value:
    return x


def _logical(name: str) -> Callable[..., Value]:
    return lambda *operands: kernel(name, *(x.astype(bool) for x in operands))


# The names of NumPy's and of SciPy's ufuncs that are one kernel, with that one's.
_KERNELS = {
    **{name: name for name in ("sqrt", "cbrt", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot", "fabs", "signbit", "copysign")},
    **{
        name: name for name in ("negative", "modf", "erf", "erfc", "erfcx", "erfinv", "erfcinv", "j0", "j1", "y0", "y1")
    },
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "subtract": "-",
    "divide": "/",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "invert": "~",
    "float_power": "pow",
    "ndtr": "normcdf",
    "ndtri": "normcdfinv",
    "gammaln": "lgamma",
    "gamma": "tgamma",
}

_UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: partial(kernel, own) for name, own in _KERNELS.items()},
    **{name: _by_kind(biu=_same, f=name) for name in ("floor", "ceil", "trunc")},
    "add": _by_kind(b="|", iufc="+"),
    "multiply": _by_kind(b="&", iufc="*"),
    "power": _by_kind(iu="**", fc="pow"),
    "square": lambda x: x * x,
    "reciprocal": lambda x: kernel("/", x.beside(1).astype(x.dtype), x),
    "positive": _same,
    "absolute": _by_kind(bu=_same, ifc="abs"),
    "conjugate": _by_kind(biuf=_same, c="conj"),
    "rint": _by_kind(f="rint", c=lambda z: kernel("complex", *(np.rint(kernel(at, z)) for at in ("real", "imag")))),
    "sign": arithmetic.sign,
    "divmod": arithmetic.divmod_,
    "floor_divide": lambda x, y: arithmetic.divmod_(x, y)[0],
    "remainder": lambda x, y: arithmetic.divmod_(x, y)[1],
    "fmod": arithmetic.fmod,
    "left_shift": partial(arithmetic.shift, "<<"),
    "right_shift": partial(arithmetic.shift, ">>"),
    "minimum": _by_kind(b="&", iuf="minimum"),
    "maximum": _by_kind(b="|", iuf="maximum"),
    "fmin": _by_kind(b="&", iu="minimum", f="fmin"),
    "fmax": _by_kind(b="|", iu="maximum", f="fmax"),
    "isnan": _by_kind(biu=partial(constant, False), fc="isnan"),
    "isinf": _by_kind(biu=partial(constant, False), fc="isinf"),
    "isfinite": _by_kind(biu=partial(constant, True), fc="isfinite"),
    "logical_and": _logical("&"),
    "logical_or": _logical("|"),
    "logical_xor": _logical("^"),
    "logical_not": _logical("~"),
    "frexp": partial(kernel, "frexp"),
    "ldexp": lambda x, n: kernel("ldexp", x, np.minimum(np.maximum(n, -(2**30)), 2**30).astype(np.int32)),
    "logaddexp": arithmetic.logaddexp,
    "heaviside": arithmetic.heaviside,
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "matmul": products.matmul,
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
}

# Each comparison as a kernel, whether that takes the operands the other way round, and whether its result is negated.
_COMPARISONS = {
    "less": ("<", False, False),
    "less_equal": ("<=", False, False),
    "greater": ("<", True, False),
    "greater_equal": ("<=", True, False),
    "equal": ("==", False, False),
    "not_equal": ("==", False, True),
}


def _compare(name: str, x: Value, y: Value) -> Value:
    common, are_integers = common_type(x, y), {x.dtype.kind, y.dtype.kind} <= set("iu")
    if common.kind == "c" and name != "==":
        raise NoKernelError("complex numbers have no order; compare their parts or their magnitudes")
    for number, other in (x, y), (y, x):
        if are_integers and number.is_weak and not np.iinfo(common).min <= number.number <= np.iinfo(common).max:
            return constant(name != "==" and bool(number.number < 0) == (number is x), other)
    if not are_integers or common.kind != "f":
        wide = np.float32 if common == np.float16 else np.uint8 if common.kind == "b" else common
        return kernel(name, x.astype(common).astype(wide), y.astype(common).astype(wide))

    # No integer type holds both uint64 and a signed type, and a float would round. A negative number is the lesser.
    signed, as_unsigned = x if x.dtype.kind == "i" else y, kernel(name, x.astype(np.uint64), y.astype(np.uint64))
    return as_unsigned | (signed < 0) if name != "==" and signed is x else as_unsigned & (signed >= 0)


def _angle(z: Value, dtype: np.dtype[Any], depth: int = _ANGLE_DEPTH) -> Value | None:
    """The real `a` of `dtype` for which `z` was written as `1j * a`, if it was."""
    if z.number is not None:
        return z.beside(z.number.imag).astype(dtype) if z.number.real == 0 else None
    ufunc, operands = z.origin or (None, ())
    kinds = "".join("c" if x.dtype.kind == "c" else "r" for x in operands)
    if not depth or (ufunc, kinds) not in [
        (np.negative, "c"),
        (np.divide, "cr"),
        (np.multiply, "cr"),
        (np.multiply, "rc"),
    ]:
        return None
    angle = _angle(operands[kinds.index("c")], dtype, depth - 1)
    assert ufunc is not None
    return None if angle is None else ufunc(*(angle if x.dtype.kind == "c" else x.astype(dtype) for x in operands))


def _square(x: Value) -> Value:
    ufunc, operands = x.origin or (None, ())
    return kernel("norm_sqr", operands[0]) if ufunc is np.absolute and operands[0].dtype.kind == "c" else x * x


def _power(base: Value, exponent: Any, dtype: np.dtype[Any]) -> Value | None:
    """A power whose exponent is a number, if that needs no logarithm."""
    if dtype.kind in "iu" and exponent < 0:
        raise InvalidArgumentError("integers have no negative integer powers; make the base a float")
    if exponent == 2:
        return _square(base.astype(dtype))
    if dtype.kind in "iu":
        return None
    if exponent == 0.5:
        return kernel("sqrt", base.astype(dtype))
    whole = next((whole for whole in (1, -1, 3, 4, 0, -2) if exponent == whole), None)
    return None if whole is None else kernel("powi", base.astype(dtype), base.beside(whole).astype(np.int32))


def _shortcut(ufunc: np.ufunc, operands: Sequence[Value], dtype: np.dtype[Any]) -> Value | None:
    """A cheaper way to a result of `dtype`, for what NumPy code has to spell the long way."""
    first, last = operands[0], operands[-1]
    if dtype == np.float16:
        return None
    if ufunc is np.square:
        return _square(first.astype(dtype))
    if ufunc is np.power and last.number is not None:
        return _power(first, last.number, dtype)
    if (
        ufunc is np.exp
        and dtype.kind == "c"
        and (angle := _angle(first.astype(dtype), np.finfo(dtype).dtype)) is not None
    ):
        return kernel("cis", angle)
    return None


def lower(*operands: Value, ufunc: np.ufunc, dtype: Any = None) -> Any:
    name = ufunc.__name__
    if name in _COMPARISONS and dtype is None:
        own, is_swapped, is_negated = _COMPARISONS[name]
        result = _compare(own, *(operands[::-1] if is_swapped else operands))
        return kernel("~", result) if is_negated else result
    if name not in _UFUNCS:
        raise NoKernelError("omnifft has no kernel for it")
    given = [type(value_of(x.number)) if x.is_weak else x.dtype for x in operands]
    wanted = {} if dtype is None else {"signature": (*[None] * ufunc.nin, *[np.dtype(dtype)] * ufunc.nout)}
    try:
        types = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout), **wanted)  # type: ignore[arg-type]
    except TypeError as error:
        raise UnsupportedError(str(error)) from None

    results: Any = _shortcut(ufunc, operands, types[-1])
    if results is None:
        # As in NumPy, half precision is computed as single, and rounded again.
        typed = [x.astype(own) for x, own in zip(operands, types, strict=False)]
        results = _UFUNCS[name](*(x.astype(np.float32) if x.dtype == np.float16 else x for x in typed))
    if isinstance(results, tuple):
        return tuple(x.astype(own) for x, own in zip(results, types[ufunc.nin :], strict=True))
    result = results.astype(types[-1])
    if result.origin is None and not any(result is x for x in operands):
        result.origin = ufunc, operands
    return result


_REDUCTIONS = {np.add: np.sum, np.minimum: np.min, np.maximum: np.max, np.logical_and: np.all, np.logical_or: np.any}


def _check_exponents(base: Any, exponent: Any) -> None:
    """Outside a fused function the values are at hand, so a negative one is NumPy's error."""
    if isinstance(exponent, np.ndarray | Array) and exponent.dtype.kind == "i" and exponent.size:
        is_whole = np.result_type(getattr(base, "dtype", base), exponent.dtype).kind == "i"
        if is_whole and int(exponent.min()) < 0:
            raise InvalidArgumentError("integers have no negative integer powers; make the base a float")


@implements(np.ufunc)
def call(ufunc: np.ufunc, method: str, inputs: Sequence[Any], given: Mapping[str, Any]) -> Any:
    options = dict(given)
    out = options.pop("out", None)
    if method == "reduce" and ufunc in _REDUCTIONS:
        return FUNCTIONS[_REDUCTIONS[ufunc]](*inputs, **{"axis": 0, **options}, out=out)
    if method == "accumulate" and ufunc is np.add:
        return FUNCTIONS[np.cumsum](*inputs, **{"axis": 0, **options}, out=out)
    if method == "outer":
        first, second = map(_operands.operand, inputs)
        method, inputs = "__call__", [first[(..., *[None] * second.ndim)], second]
    mask, dtype = options.pop("where", True), options.pop("dtype", None)
    if method != "__call__" or options or (mask is not True and ufunc.nout > 1) or any(x is None for x in out or ()):
        raise NoKernelError("omnifft has no kernel for this method or these options")

    operands = [_operands.prepared(x) for x in inputs]
    if ufunc is np.power and recording_of(operands) is None:
        _check_exponents(*operands)
    if mask is not True and out is not None:
        return apply(_masked, [mask, *out, *operands], out, ufunc=ufunc, dtype=setting(dtype))
    return apply(lower, operands, out, ufunc=ufunc, dtype=setting(dtype))


def _masked(mask: Value, before: Value, *operands: Value, ufunc: np.ufunc, dtype: Any) -> Value:
    result = lower(*operands, ufunc=ufunc, dtype=dtype)
    if not np.can_cast(result.dtype, before.dtype, "same_kind"):
        raise _operands.cast_error(result.dtype, before.dtype)
    return select(mask.astype(bool), result, before, before)
