"""Products of matrices and of vectors."""

from typing import Any

import numpy as np

from .._dispatch import lowers
from .._errors import InvalidArgumentError, NoKernelError
from .._trace.graph import Value, broadcast_shape, common_type, kernel
from .reductions import sum_
from .shapes import ravel


def matmul(x: Value, y: Value) -> Value:
    """The matrix product of operands of one type."""
    if not x.ndim or not y.ndim or x.shape[-1] != y.shape[-min(y.ndim, 2)]:
        raise InvalidArgumentError(f"shapes {x.shape} and {y.shape} have no matrix product")
    rows, columns = x.shape[-2:-1], y.shape[-1:] if y.ndim > 1 else ()
    shape = (*broadcast_shape(x.shape[:-2], y.shape[:-2]), *rows, *columns)
    if x.dtype.kind in "fc":
        return x.step("matmul", shape=shape, other=y)
    if y.ndim == 1:
        return sum_(x * y, -1).astype(x.dtype)
    return sum_(x.new_axis(-1) * (y.new_axis(-3) if rows else y), -2).astype(x.dtype)


@lowers(np.dot, arrays=2)
def dot(a: Value, b: Value, out: None = None) -> Any:
    a, b = a.astype(a.dtype), b.astype(b.dtype)
    if a.ndim > 1 and b.ndim > 2:
        raise NoKernelError("`dot` of stacks of matrices has no kernel; use `@`")
    return a @ b if a.ndim and b.ndim else a * b


@lowers(np.vdot, arrays=2)
def vdot(a: Value, b: Value) -> Any:
    first = ravel(a).astype(common_type(a, b))
    return (kernel("conj", first) if first.dtype.kind == "c" else first) @ ravel(b)


@lowers(np.outer, arrays=2)
def outer(a: Value, b: Value, out: None = None) -> Any:
    return ravel(a).new_axis(-1) * ravel(b)
