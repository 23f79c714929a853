"""The ufuncs that take more than one kernel. Each gets operands of the types that NumPy computes it in."""

import math
from typing import Any

import numpy as np

from .._trace.graph import Value, kernel


def select(test: Any, then: Any, otherwise: Any, like: Value) -> Value:
    """`then` where `test` holds, and else `otherwise`, in the type of `like`. Either may be a number."""
    return kernel("where", test, *(like.beside(x).astype(like.dtype) for x in (then, otherwise)))


def constant(value: Any, like: Value, dtype: Any = bool) -> Value:
    """One value in the shape of `like`."""
    return kernel("where", kernel("==", like, like), *[like.beside(value).astype(dtype)] * 2)


def divmod_(x: Value, y: Value) -> tuple[Value, Value]:
    """The quotient rounded down, and the remainder with the sign of `y`. For integers both are 0 if `y` is."""
    rest = kernel("%", x, y)
    is_off = (rest != 0) & ((rest < 0) != (y < 0))
    if x.dtype.kind in "iu":
        return kernel("/", x, y) - is_off, select(y == 0, 0, select(is_off, rest + y, rest, x), x)
    quotient = (x - rest) / y - is_off
    whole = select(quotient == 0, np.copysign(0, x / y), np.rint(quotient), x)
    return select(y == 0, x / y, whole, x), select(rest == 0, np.copysign(0, y), select(is_off, rest + y, rest, x), x)


def fmod(x: Value, y: Value) -> Value:
    return kernel("%", x, y) if x.dtype.kind == "f" else select(y == 0, 0, kernel("%", x, y), x)


def shift(name: str, x: Value, count: Value) -> Value:
    """A kernel takes the count modulo the width, and NumPy shifts every bit out."""
    bits = 8 * x.dtype.itemsize
    beyond = select(x < 0, -1, 0, x) if name == ">>" and x.dtype.kind == "i" else 0
    return select((count >= 0) & (count < bits), kernel(name, x, count), beyond, x)


def sign(x: Value) -> Value:
    if x.dtype.kind == "c":
        return select(x == 0, 0, x / abs(x), x)
    return select(x > 0, 1, select(x == 0, 0, x if x.dtype.kind == "u" else select(x < 0, -1, x, x), x), x)


def logaddexp(x: Value, y: Value) -> Value:
    return select(x == y, x + math.log(2), np.maximum(x, y) + np.log1p(np.exp(-abs(x - y))), x)


def heaviside(x: Value, at_zero: Value) -> Value:
    return select(x == 0, at_zero, select(np.isnan(x), x, x > 0, x), x)
