"""Python's binary operators on device arrays, with the values and the types that NumPy gives."""

import math
from typing import Any

import numpy as np

from ._elementwise import apply, common_type, is_number
from ._errors import InvalidArgumentError, UnsupportedError


def _compare(name: str, x: Any, y: Any) -> Any:
    kinds = [common_type([operand]).kind for operand in (x, y)]
    if not set(kinds) <= set("iu"):
        if "c" in kinds and name in ("<", "<="):
            raise UnsupportedError("complex numbers have no order; compare their parts or their magnitudes")
        return apply(name, x, y)
    if is_number(x) or is_number(y):
        limits = np.iinfo(common_type([x, y]))
        return apply(name, *(_saturated(operand, limits) for operand in (x, y)))
    if common_type([x, y]).kind != "f":
        return apply(name, x, y)

    # No integer type holds both uint64 and a signed type, and a float would round. A negative number is the lesser.
    signed = x if kinds[0] == "i" else y
    as_unsigned = apply(name, x.astype(np.uint64), y.astype(np.uint64))
    if name == "!=" or (name != "==" and signed is x):
        return apply("|", as_unsigned, apply("<", signed, 0))
    return apply("&", as_unsigned, apply("<=", 0, signed))


def _saturated(x: Any, limits: np.iinfo[Any]) -> Any:
    """`x`, or an infinity in place of a number outside the limits."""
    if not is_number(x) or limits.min <= x <= limits.max:
        return x
    return math.inf if x > 0 else -math.inf


def _power(base: Any, exponent: Any) -> Any:
    if common_type([base, exponent]).kind in "fc":
        if type(exponent) is float and exponent == 0.5 and base.dtype.kind in "fc":
            return apply("sqrt", base)
        is_small = type(exponent) is int and abs(exponent) <= 4
        return apply("powi" if is_small else "pow", base, exponent)
    if is_number(exponent):
        is_negative = exponent < 0
    else:
        is_negative = exponent.dtype.kind == "i" and exponent.size > 0 and int(exponent.min()) < 0
    if is_negative:
        raise InvalidArgumentError("integers have no negative integer powers; make the base a float")
    return apply("**", base, exponent)


def binary(name: str, x: Any, y: Any) -> Any:
    """`x` and `y` under the operator `name`. Each is an array or one of Python's numbers."""
    if name in ("<", "<=", "==", "!="):
        return _compare(name, x, y)
    if name == "**":
        return _power(x, y)
    if name == "/":
        return divide(x, y)
    if common_type([x, y]).kind != "b":
        return apply(name, x, y)
    if name == "-":
        raise UnsupportedError("booleans do not subtract; use ^")
    return apply({"+": "|", "*": "&"}.get(name, name), x, y)


def divide(x: Any, y: Any) -> Any:
    """x/y, in double precision if both are integers of any width."""
    if common_type([x, y]).kind in "biu":
        x = np.float64(x) if is_number(x) else x.astype(np.float64)
    return apply("divide", x, y)
