"""Blocks that take a stream in chunks of any length, and give the same result for any chunking."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core, _operands
from .._array import Result
from .._errors import InvalidArgumentError, TracingError, UnsupportedError
from .._numpy.shapes import as_shape
from .._trace.fused import Fused, compile_results
from .._transforms import float_type
from ._arrays import signal
from ._cutting import Cutting, weights_of
from ._windows import Window


class Block:
    """It runs on the scheme that it was made on, in the type of its samples. The first chunk of a stream sets that."""

    def __init__(self, operand: Any, least: DTypeLike) -> None:
        self._scheme, self._least = _operands.scheme_for(operand), np.dtype(least)
        self._is_flowing = False
        self._dtype = self._least
        self._stream = self._make(self._least)

    def _make(self, dtype: np.dtype[Any]) -> _core.Stream:
        raise NotImplementedError

    def _take(self, given: np.dtype[Any]) -> None:
        dtype = np.result_type(float_type(given), np.complex64 if self._least.kind == "c" else np.float32)
        if self._is_flowing and not np.can_cast(dtype, self._dtype):
            raise UnsupportedError(f"this stream began with {self._dtype}, and cannot take {given} until it is reset")
        if not self._is_flowing and dtype != self._dtype:
            self._stream, self._dtype = self._make(dtype), dtype

    def prepare(self, shape: int | Sequence[int], dtype: DTypeLike) -> None:
        """Plan for chunks of about this shape, so that the first is as quick as the rest."""
        self._take(np.dtype(dtype))
        self._stream.prepare(as_shape(shape))

    def process(self, chunk: ArrayLike) -> Result:
        """Take the next samples, which lie along the last axis. Any other axes are channels, and stay the same."""
        samples = signal(chunk)
        self._take(samples.dtype)
        result = self._stream.process(_operands.ready(samples, self._dtype))
        self._is_flowing = True
        return _operands.from_output(result)

    def reset(self) -> None:
        """End the stream at once. The next chunk starts a new one."""
        self._stream.reset()
        self._is_flowing = False


class Filter(Block):
    def flush(self) -> Result:
        """End the stream, and give the samples that are still due."""
        result = self._stream.flush()
        self._is_flowing = False
        return _operands.from_output(result)


class FirFilter(Filter):
    """`scipy.signal.lfilter(taps, 1, ...)` in chunks, with no delay. `flush` gives its ringing out."""

    def __init__(self, taps: ArrayLike) -> None:
        self._taps = signal(taps).copy()
        super().__init__(self._taps, float_type(self._taps.dtype))

    def _make(self, dtype: np.dtype[Any]) -> _core.Stream:
        return _core.Stream.fir(self._scheme, _operands.resident(self._taps.astype(dtype), self._scheme))


class Channelizer(Block):
    """A polyphase filter bank, whose `taps` are a low-pass filter that is one band wide.

    `process` gives `[..., outputs, bands]`, with an output for every `decimation` samples, which by default is `bands`.
    """

    def __init__(self, taps: ArrayLike, bands: int, decimation: int | None = None) -> None:
        self._taps, self._bands = signal(taps).copy(), _operands.check_length("bands", operator.index(bands))
        self._decimation = self._bands if decimation is None else _operands.check_length("decimation", decimation)
        if self._taps.dtype.kind == "c":
            raise UnsupportedError("a channelizer's taps are real")
        super().__init__(self._taps, float_type(self._taps.dtype))

    def _make(self, dtype: np.dtype[Any]) -> _core.Stream:
        taps = _operands.resident(self._taps.astype(np.finfo(dtype).dtype), self._scheme)
        return _core.Stream.channelizer(self._scheme, _operands.code_of(dtype), taps, self._bands, self._decimation)


class StftFilter(Filter):
    """`istft(function(stft(...)))` in chunks. The output is `latency` samples late.

    `function` is written as for `omnifft.fuse`. It gets spectra as `[..., segments, bins]`, and must treat each segment
    by itself. With a `parameter`, such as a gain for each bin, it gets that too.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        nperseg: int | None = None,
        noverlap: int | None = None,
        nfft: int | None = None,
        window: Window = "hann_periodic",
        parameter: ArrayLike | None = None,
    ) -> None:
        self._cutting = Cutting.of(
            weights_of(window, nperseg, None), noverlap, nfft, 1.0, scaling="spectrum", is_padded=True
        )
        self._function = function if parameter is not None else lambda spectra, _: function(spectra)
        self._parameter = signal(0.0 if parameter is None else parameter).copy()
        self.latency = len(self._cutting.weights) - 1
        super().__init__(self._parameter, np.float32)

    def _parameter_type(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return np.promote_types(dtype, np.complex64) if self._parameter.dtype.kind == "c" else np.finfo(dtype).dtype

    def _make(self, dtype: np.dtype[Any]) -> _core.Stream:
        bins = self._cutting.fft_len if dtype.kind == "c" else self._cutting.fft_len // 2 + 1
        parameter = self._parameter.astype(self._parameter_type(dtype))
        stand_in = np.empty(0, np.promote_types(dtype, np.complex64))

        # The number of segments changes from chunk to chunk, so two numbers must give the same steps.
        functions, fused = [], Fused(self._function)
        for shape in (2, bins), (3, bins):
            shapes = [shape, parameter.shape]
            results = fused.trace([stand_in, parameter], (), shapes).lower(shapes)
            if [result.shape for result in results] != [shape]:
                raise InvalidArgumentError(
                    f"the function must give spectra like its own, {shape}, got {results[0].shape}"
                )
            if len(results[0].graph.sources) > 2:
                raise TracingError("a stream's function takes no array from elsewhere; pass one as `parameter`")
            functions.append(compile_results(results).function)
        if functions[0] != functions[1]:
            raise TracingError("a stream's function must treat each segment by itself, whatever their number")
        code, resident = _operands.code_of(dtype), _operands.resident(parameter, self._scheme)
        return _core.Stream.stft(self._scheme, code, self._cutting.compiled(), functions[0], resident)

    def set_parameter(self, values: ArrayLike) -> None:
        """Change the function's second argument, for the segments that later chunks complete."""
        given = signal(values)
        if given.shape != self._parameter.shape or (given.dtype.kind == "c" and self._parameter.dtype.kind != "c"):
            own = self._parameter
            raise InvalidArgumentError(
                f"the parameter is {own.shape} of {own.dtype}, got {given.shape} of {given.dtype}"
            )
        self._stream.set_parameter(_operands.ready(given, self._parameter_type(self._dtype)))
        self._parameter = given.astype(np.promote_types(self._parameter.dtype, given.dtype))
