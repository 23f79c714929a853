"""Calls a kernel in the narrowest types that it has for its arguments."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .. import _operands
from .._errors import UnsupportedError
from .._trace import fused
from .._trace.graph import Value, kernel, signatures
from .._trace.numbers import is_scalar, value_of
from .._trace.tracer import Tracer


def _is_weak(x: Any) -> bool:
    return type(value_of(x)) in (int, float, complex)


def common_type(arguments: Sequence[Any]) -> np.dtype[Any]:
    return np.result_type(*[value_of(x) if is_scalar(x) else x.dtype for x in arguments])


def _fits(x: Any, dtype: np.dtype[Any]) -> bool:
    """Whether `x` can stand for a parameter of one fixed type: an integer must keep its value."""
    own = common_type([x])
    if _operands.is_long_double(own):
        return False
    if dtype.kind == "f":
        return own.kind in "biuf"
    if np.can_cast(own, dtype):
        return True
    if own.kind not in "iu" or isinstance(x, Tracer):
        return False
    if not is_scalar(x) and x.size == 0:
        return True
    low, high = (x, x) if is_scalar(x) else (int(x.min()), int(x.max()))
    return bool(np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max)


@cache
def _narrowest(name: str, common: np.dtype[Any]) -> tuple[np.dtype[Any], ...] | None:
    """The first signature whose generic type holds all values of `common`."""
    position = signatures(name)[0].is_generic.index(True)
    return next((types for types, *_ in signatures(name) if np.can_cast(common, types[position])), None)


def _types(name: str, arguments: Sequence[Any]) -> tuple[np.dtype[Any], ...]:
    known = signatures(name)
    is_generic = known[0].is_generic
    if generic := [x for x, is_own in zip(arguments, is_generic, strict=True) if is_own]:
        safe = _narrowest(name, common := common_type(generic))
        if safe and all(is_own or _fits(x, t) for x, t, is_own in zip(arguments, safe, is_generic, strict=True)):
            return safe
        # What is left is a function of narrow integers, such as mul24, on small values of a wide type.
        known = [] if safe or common.kind not in "iu" else known
    for types, *_ in known:
        if all(_fits(x, dtype) for x, dtype in zip(arguments, types, strict=True)):
            return types
    given = ", ".join(repr(value_of(x)) if _is_weak(x) else str(common_type([x])) for x in arguments)
    widest = ", ".join(map(str, signatures(name)[-1].arguments))
    raise UnsupportedError(f"`{name}` cannot take ({given}): it computes in types such as ({widest})")


def _lower(*operands: Value, name: str, types: Sequence[np.dtype[Any]], rounding: str) -> Any:
    return kernel(name, *(x.astype(dtype) for x, dtype in zip(operands, types, strict=True)), rounding=rounding)


def apply(name: str, *given: object, rounding: str = "nearest") -> Any:
    arguments = [_operands.prepared(x) for x in given]
    is_generic = all(signatures(name)[0].is_generic)
    types = (is_generic and _narrowest(name, common_type(arguments))) or _types(name, arguments)
    return fused.apply(_lower, arguments, name=name, types=types, rounding=rounding)
