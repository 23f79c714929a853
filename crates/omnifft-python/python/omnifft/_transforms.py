"""From a transform's arguments to the compiled module, which has the rules for them."""

import operator
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _operands, _scheme
from ._array import Array
from ._dispatch import setting
from ._errors import InvalidArgumentError, UnsupportedError
from ._trace.fused import apply, compile_results
from ._trace.graph import Graph, Shape, Source, Value
from ._trace.tracer import Tracer, cast_to_output

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Ints: TypeAlias = int | Sequence[int] | None
#: The name of the transform along one axis, whether it is that one, `n` or `s`, `axis` or `axes`, `norm`, and for a
#: cosine or sine transform `type` and `orthogonalize`.
Arguments: TypeAlias = tuple[str, bool, Any, Any, Any, tuple[Any, Any] | None]

default_workers: ContextVar[int | None] = ContextVar("omnifft.workers", default=None)


def thread_count(workers: int) -> int:
    """`workers`, where -1 is one for each processor, -2 one fewer, and so on."""
    if (workers := operator.index(workers)) > 0:
        return min(sys.maxsize, workers)
    if workers == 0:
        raise InvalidArgumentError("workers must not be zero")
    if workers < -(processors := os.cpu_count() or 1):
        raise InvalidArgumentError(f"workers value out of range: {workers} counts back past {processors} processors")
    return workers + 1 + processors


@lru_cache(maxsize=64)
def with_threads(scheme: _core.Scheme, threads: int) -> _core.Scheme:
    """Plans are found soonest by the very scheme that they were made on, so this keeps it."""
    return scheme.with_threads(threads) if scheme.is_host else scheme


@lru_cache
def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type to compute in. Half precision widens to single, and all that is not a float to double."""
    return np.promote_types(dtype, np.float32) if dtype.kind in "fc" else np.dtype(np.float64)


def _lower(x: Value, arguments: Arguments) -> Value:
    transform = _core.Transform(arguments, _operands.code_of(x.dtype), x.shape)
    if transform.is_identity:
        return x
    return x.graph.add("transform", [x], transform, [(transform.output_code, transform.output_shape)])[0]


@lru_cache(maxsize=256)
def compiled(
    arguments: Arguments, shape: Shape, dtype: np.dtype[Any], output: tuple[Shape, np.dtype[Any]] | None
) -> _core.Function:
    """The transform as a function of its own, which can write anywhere."""
    result = _lower(Graph([shape]).argument(Source("argument", 0, dtype), shape), arguments)
    return compile_results([cast_to_output(result, *output, broadcasts=False) if output else result]).function


def numbers(given: ArrayLike) -> Any:
    """`given` as an operand. As in SciPy, objects and text are read as doubles."""
    x = _operands.operand(given)
    return x if x.dtype.kind in "biufc" else x.astype(np.float64)


def run_compiled(function: _core.Function, scheme: _core.Scheme, x: Any, target: Any) -> Any:
    """The result of a function of one array, which is written to `target` unless that is None."""
    result = None
    if type(x) is np.ndarray and (target is None or type(target) is np.ndarray):
        result = function.run_on_host_array(scheme, x, target)
    if result is None and target is None:
        (result,) = function.run(scheme, [_operands.ready(x)])
    elif result is None:
        function.run_into(scheme, [_operands.ready(x)], [_operands.elements(_operands.output(target))])
    return Array(result) if type(result) is _core.Data else result


def run(arguments: Arguments, x: Any, workers: int | None, out: Any, keeps_order: bool = False) -> Any:
    if type(x) is np.ndarray and (out is None or type(out) is np.ndarray):
        data: _operands.Ready = x
        target: _operands.Operand | None = out
        scheme = _scheme.resolve()
    elif isinstance(x := numbers(x), Tracer) or isinstance(out, Tracer):
        return apply(_lower, [x], out, arguments=setting(arguments))
    else:
        data, target = _operands.elements(x), None if out is None else _operands.output(out)
        scheme = _operands.scheme_for(x, target)
    if threads := default_workers.get() if workers is None else thread_count(workers):
        scheme = with_threads(scheme, threads)

    if target is not None:
        x, output = numbers(x), (target.shape, target.dtype)
        try:
            function = compiled(arguments, x.shape, x.dtype, output)
        except TypeError:
            # Lengths or axes in a list cannot be hashed.
            function = compiled(setting(arguments), x.shape, x.dtype, output)
        run_compiled(function, scheme, x, target)
        return out
    result = _core.transform(scheme, data, arguments, keeps_order)
    if result is None:
        x = numbers(x)
        transform = _core.Transform(arguments, _operands.code_of(x.dtype), x.shape)
        if transform.is_identity:
            return x
        result = _core.transform(scheme, _operands.ready(x, transform.input_code), arguments, keeps_order)
    return Array(result) if type(result) is _core.Data else result


def axis_by_axis(arguments: Arguments, given: Any, workers: int | None, out: Any) -> Any:
    """NumPy's transform over axes of which some may be named twice. It starts from the last, but for `irfftn`."""
    name, _, lengths, axes, norm, _ = arguments
    x, complex_name = numbers(given), {"rfft": "fft", "irfft": "ifft"}.get(name, name)
    steps = [
        (complex_name, n, axis)
        for n, axis in zip([None] * len(axes) if lengths is None else lengths, axes, strict=True)
    ]
    steps[-1] = (name, *steps[-1][1:])
    for number, (own, n, axis) in enumerate(steps if name == "irfft" else steps[::-1], 1):
        x = run(
            (own, True, None if n == -1 else n, axis, norm, None), x, workers, out if number == len(steps) else None
        )
    return x


def _hankel(x: Value, parameters: tuple[float, ...], inverse: bool) -> Value:
    x.axis(-1)
    return x.graph.add(
        "hankel", [x.astype(float_type(x.dtype))], (parameters, inverse), [(float_type(x.dtype), x.shape)]
    )[0]


def hankel(given: ArrayLike, parameters: tuple[float, float, float, float], inverse: bool, out: Any) -> Any:
    x = numbers(given)
    if x.dtype.kind == "c":
        raise UnsupportedError(f"a Hankel transform takes a real sequence, got {x.dtype}")
    scheme, threads = _operands.scheme_for(x), default_workers.get()
    with _scheme.Scheme(with_threads(scheme, threads)) if threads and scheme.is_host else nullcontext():
        result = apply(_hankel, [x], out, parameters=tuple(map(float, parameters)), inverse=inverse)
    if _core.hankel_is_singular(parameters, inverse):
        which = "inverse transform" if inverse else "transform"
        warnings.warn(f"singular {which}: the constant term is left out; another bias avoids that", stacklevel=3)
    return result


def fast_len(target: int, upward: bool) -> int:
    target = operator.index(target)
    if not 0 <= target <= sys.maxsize:
        raise InvalidArgumentError(f"a length is from 0 to {sys.maxsize}, got {target}")
    return _core.fast_len(target, upward) if target else 0
