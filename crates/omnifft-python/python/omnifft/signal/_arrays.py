"""Signals on their way to the compiled module."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, DTypeLike

from .. import _operands
from .._errors import TracingError
from .._trace.tracer import Tracer


def signal(x: ArrayLike) -> Any:
    array = x if type(x) is np.ndarray else _operands.operand(_operands.prepared(x))
    if isinstance(array, Tracer):
        raise TracingError("omnifft.signal and omnifft.series are fused already; call them outside a fused function")
    return array


def moved(x: Any, source: int, destination: int) -> Any:
    """`numpy.moveaxis`, which takes microseconds even to move nothing."""
    is_there = normalize_axis_index(source, x.ndim) == normalize_axis_index(destination, x.ndim)
    return x if is_there else np.moveaxis(x, source, destination)


def computed(function: Callable[..., _operands.Ready], signals: list[Any], dtype: DTypeLike) -> Any:
    """What `function` makes of the scheme for `signals`, and of those as `dtype`."""
    return _operands.from_output(
        function(_operands.scheme_for(*signals), *(_operands.ready(x, dtype) for x in signals))
    )
