"""Elementwise calls, with NumPy's promotion of types."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from . import _array, _core, _operands
from ._errors import InvalidArgumentError, UnsupportedError


@cache
def _signatures(name: str) -> list[list[tuple[np.dtype[Any], bool]]]:
    return [[(np.dtype(code), generic) for code, generic in signature] for signature in _core.signatures(name)]


def is_number(x: object) -> bool:
    """Whether `x` is one of Python's own numbers, which take the type of the arrays beside them."""
    return type(x) in (int, float, complex)


def common_type(arguments: Sequence[Any]) -> np.dtype[Any]:
    return np.result_type(*(x if is_number(x) else x.dtype for x in arguments))


def _fits(x: Any, dtype: np.dtype[Any]) -> bool:
    """Whether `x` can stand for a parameter of one fixed type: an integer must keep its value."""
    own = common_type([x])
    if _operands.is_long_double(own):
        return False
    if dtype.kind == "f":
        return own.kind in "biuf"
    if np.can_cast(own, dtype):
        return True
    if own.kind not in "iu":
        return False
    if not is_number(x) and x.size == 0:
        return True
    low, high = (x, x) if is_number(x) else (int(x.min()), int(x.max()))
    return bool(np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max)


def _types(name: str, arguments: Sequence[Any]) -> list[np.dtype[Any]]:
    signatures = _signatures(name)
    generic = [x for x, (_, is_generic) in zip(arguments, signatures[0], strict=True) if is_generic]
    if generic:
        common, position = common_type(generic), [is_generic for _, is_generic in signatures[0]].index(True)
        safe = [signature for signature in signatures if np.can_cast(common, signature[position][0])]
        if safe and all(is_generic or _fits(x, t) for x, (t, is_generic) in zip(arguments, safe[0], strict=True)):
            return [dtype for dtype, _ in safe[0]]
        # What is left is a function of narrow integers, such as mul24, on small values of a wide type.
        signatures = [] if safe or common.kind not in "iu" else signatures
    for signature in signatures:
        if all(_fits(x, dtype) for x, (dtype, _) in zip(arguments, signature, strict=True)):
            return [dtype for dtype, _ in signature]
    given = ", ".join(repr(x) if is_number(x) else str(x.dtype) for x in arguments)
    widest = ", ".join(str(dtype) for dtype, _ in _signatures(name)[-1])
    raise UnsupportedError(f"`{name}` cannot take ({given}): it computes in types such as ({widest})")


def _number(x: complex, dtype: np.dtype[Any]) -> "_operands.Operand":
    try:
        return np.asarray(x, dtype)
    except OverflowError as error:
        raise InvalidArgumentError(f"{x} does not fit in {dtype}") from error


def _has_unit(x: object) -> bool:
    """Whether `x` is a quantity of Astropy, Pint or unyt."""
    return hasattr(type(x), "unit") or hasattr(type(x), "units") or (isinstance(x, np.ndarray) and hasattr(x, "units"))


def prepared(x: object) -> Any:
    """`x` as a number or an array. NumPy's arithmetic keeps masks and units, so one that would be lost is an error."""
    if is_number(x) or isinstance(x, _array.Array) or type(x) is np.ndarray:
        return x
    if isinstance(x, np.ma.MaskedArray) and x.mask.any():
        raise UnsupportedError("omnifft has no masked elements; give them a value with `filled`")
    if _has_unit(x):
        raise UnsupportedError(f"omnifft has no units; pass the values of this {type(x).__name__} in the unit you want")
    return np.asarray(x)


def finished(output: _core.Data | _core.HostResult) -> Any:
    """A result, which is a scalar if it has no axes."""
    if isinstance(output, _core.Data):
        return _array.Array(output, is_scalar=not output.shape)
    result = np.asarray(output)
    return result if result.ndim else result[()]


def apply(name: str, *given: object, rounding: str = "nearest") -> Any:
    arguments = [prepared(x) for x in given]
    scheme = _operands.scheme_for(*arguments)
    data = [
        _operands.to_data(_number(x, dtype) if is_number(x) else x, scheme, dtype)
        for x, dtype in zip(arguments, _types(name, arguments), strict=True)
    ]
    results = [finished(output) for output in _core.apply(scheme, name, data, rounding)]
    return results[0] if len(results) == 1 else tuple(results)
