"""Transforms that are ready for many calls."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core, _operands, _scheme, _transforms
from ._array import Result
from ._errors import InvalidArgumentError
from ._numpy.shapes import as_shape
from ._trace.fused import Fused, compile_results
from ._trace.tracer import Tracer


class Plan:
    """A transform for one shape and type, on the scheme that it was made on. `omnifft.fft.plan` makes one.

    It keeps what it has planned, whatever happens to the plan cache. Several threads may call it at once.
    """

    def __init__(
        self, transform: Callable[..., Any], shape: tuple[int, ...], dtype: np.dtype[Any], **options: Any
    ) -> None:
        scheme, workers = _scheme.resolve(), options.pop("workers", None)
        threads = _transforms.default_workers.get() if workers is None else _transforms.thread_count(workers)
        self._scheme = _transforms.with_threads(scheme, threads) if threads else scheme
        self._transform = partial(transform, **options)
        stand_in = np.empty(0, dtype)
        (result,) = Fused(self._transform).trace([stand_in], (), [shape]).lower([shape])
        if len(result.graph.sources) > 1:
            raise InvalidArgumentError("a plan is of one transform; use omnifft.fuse for a function with other arrays")
        self._function = compile_results([result]).function
        self.shape, self.dtype, self.output_shape, self.output_dtype = shape, dtype, result.shape, result.dtype
        self.explain()

    def _refuse(self, what: str, x: _operands.Operand, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Exception:
        return InvalidArgumentError(f"this plan's {what} is {shape} of {dtype}, got {x.shape} of {x.dtype}")

    def __call__(self, x: ArrayLike, out: Any = None) -> Result:
        """Transform `x` into a new array, or into `out`, which may be `x` itself."""
        array = x if type(x) is np.ndarray else _operands.operand(x)
        if array.shape != self.shape or array.dtype != self.dtype:
            raise self._refuse("input", array, self.shape, self.dtype)
        if type(array) is Tracer:
            return self._transform(array) if out is None else np.positive(self._transform(array), out=out)
        target = out if out is None or type(out) is np.ndarray else _operands.output(out)
        if target is not None and (target.shape != self.output_shape or target.dtype != self.output_dtype):
            raise self._refuse("output", target, self.output_shape, self.output_dtype)
        result = _transforms.run_compiled(self._function, self._scheme, array, target)
        return result if out is None else out

    def explain(self) -> _core.Explanation:
        """Its steps for data in C order."""
        return self._function.explain_for(self._scheme, _operands.code_of(self.dtype), self.shape)


def plan(transform: Callable[..., Result], shape: int | Sequence[int], dtype: DTypeLike, **options: Any) -> Plan:
    """Plan one of this module's transforms, with its `options`, for data of this shape and type.

    >>> forward = omnifft.fft.plan(omnifft.fft.rfft, (8, 1024), "float32", norm="ortho")
    >>> spectra = forward(samples)
    """
    lengths = as_shape(shape)
    if not callable(transform) or min(lengths, default=0) < 0:
        raise InvalidArgumentError(
            f"a plan needs a function such as omnifft.fft.fft and a shape, got {transform!r} and {shape}"
        )
    return Plan(transform, lengths, np.dtype(dtype), **options)
