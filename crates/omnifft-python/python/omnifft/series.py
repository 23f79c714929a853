"""Series in time and in frequency, and the matched filter, in PyCBC's vocabulary.

The forward transform is multiplied by `delta_t`, and the inverse by `delta_f`. A series runs along its last axis, and
any others are a batch. A span such as `band` or `samples` is a start and an end, either of which may be None.
"""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core, _operands, _scheme
from ._array import Result
from ._errors import InvalidArgumentError, UnsupportedError
from ._transforms import float_type
from .signal._arrays import signal
from .signal._cutting import Cutting, Detrend, weights_of
from .signal._segments import Average
from .signal._windows import Window

__all__ = ["FrequencySeries", "TemplateBank", "TimeSeries", "Trigger"]

Span: TypeAlias = tuple[float | None, float | None]
Samples: TypeAlias = tuple[int | None, int | None]


def _values(data: ArrayLike) -> tuple[_core.Scheme, _operands.Ready]:
    array = signal(data)
    return _operands.scheme_for(array), _operands.ready(array, float_type(array.dtype))


class _Series(_operands.HoldsArray):
    """It holds a copy of its data, on the current scheme, and is an operand wherever an array is."""

    _inner: _core.Series

    @classmethod
    def _of(cls, inner: _core.Series) -> Self:
        series = cls.__new__(cls)
        series._inner = inner
        return series

    @property
    def _scheme(self) -> _core.Scheme:
        return _scheme.resolve(self._inner.scheme)

    @property
    def data(self) -> Result:
        """A view of the values."""
        return _operands.from_output(self._inner.data())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.data, dtype, copy=copy)

    def __len__(self) -> int:
        return self.data.shape[-1]

    @property
    def delta_t(self) -> float:
        """The time between the signal's samples."""
        return self._inner.delta_t

    @property
    def delta_f(self) -> float:
        """The frequency between the bins of its spectrum."""
        return self._inner.delta_f

    @property
    def epoch(self) -> float:
        """The time of the signal's first sample."""
        return self._inner.epoch

    def with_data(self, data: ArrayLike) -> Self:
        """Other values at the same times or frequencies, such as the result of math on this series."""
        return self._of(self._inner.with_data(self._scheme, _values(data)[1]))


class TimeSeries(_Series):
    """Samples that are `delta_t` apart, from the time `epoch`."""

    def __init__(self, data: ArrayLike, delta_t: float, epoch: float = 0.0) -> None:
        self._inner = _core.Series.in_time(*_values(data), delta_t, epoch)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (np.asarray(self), self.delta_t, self.epoch)

    def __repr__(self) -> str:
        return f"TimeSeries({self.data!r}, delta_t={self.delta_t}, epoch={self.epoch})"

    @property
    def sample_rate(self) -> float:
        return self._inner.extent()[0]

    @property
    def duration(self) -> float:
        return self._inner.extent()[1]

    @property
    def end_time(self) -> float:
        """The time one step after the last sample."""
        return self._inner.extent()[2]

    @property
    def sample_times(self) -> NDArray[np.float64]:
        return self._inner.points()

    def time_slice(self, start: float | None, end: float | None) -> Self:
        """A copy of the samples from the time `start` up to `end`. They must all exist."""
        return self._of(self._inner.time_slice(self._scheme, (start, end)))

    def to_frequency_series(self) -> "FrequencySeries":
        """The spectrum: one-sided for a real series, and in the FFT's order for a complex one."""
        return FrequencySeries._of(self._inner.to_frequency_series(self._scheme))

    def psd(
        self,
        nperseg: int | None = None,
        noverlap: int | None = None,
        window: Window = "hann_periodic",
        detrend: Detrend = "constant",
        average: Average = "mean",
    ) -> "FrequencySeries":
        """The power spectral density, by Welch's method. It is in double precision, which holds that of any strain."""
        if callable(detrend):
            raise UnsupportedError("a series takes the name of a detrending; omnifft.signal.welch takes a function")
        weights = weights_of(window, nperseg, len(self))
        cutting = Cutting.of(weights, noverlap, None, self.sample_rate, detrend=detrend, average=average)
        return FrequencySeries._of(self._inner.psd(self._scheme, cutting.compiled()))


class FrequencySeries(_Series):
    """The first bins, `delta_f` apart, of a signal of `signal_len` samples that starts at `epoch`.

    By default that is the real signal of even length that has just these bins. With more than `signal_len // 2 + 1`
    bins, the series is two-sided.
    """

    def __init__(self, data: ArrayLike, delta_f: float, signal_len: int | None = None, epoch: float = 0.0) -> None:
        scheme, values = _values(data)
        length = max(2 * (values.shape[-1] - 1), 1) if signal_len is None and values.shape else signal_len or 0
        self._inner = _core.Series.in_frequency(
            scheme, values, delta_f, _operands.check_length("signal_len", length), epoch
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (np.asarray(self), self.delta_f, self.signal_len, self.epoch)

    def __repr__(self) -> str:
        return (
            f"FrequencySeries({self.data!r}, delta_f={self.delta_f}, signal_len={self.signal_len}, epoch={self.epoch})"
        )

    @property
    def signal_len(self) -> int:
        return self._inner.signal_len

    @property
    def sample_frequencies(self) -> NDArray[np.float64]:
        return self._inner.points()

    def to_time_series(self) -> TimeSeries:
        """The real signal that has this one-sided spectrum."""
        return TimeSeries._of(self._inner.to_time_series(self._scheme, False))

    def to_complex_time_series(self) -> TimeSeries:
        """The complex signal that has these bins, and zeros in the rest."""
        return TimeSeries._of(self._inner.to_time_series(self._scheme, True))

    def interpolate(self, delta_f: float) -> Self:
        """The one-sided series at another spacing, by straight lines between its bins."""
        return self._of(self._inner.interpolate(self._scheme, delta_f))

    def truncate_inverse(self, duration: float, low_frequency: float, window: str = "hann") -> Self:
        """The density whose whitening filter lasts only `duration` seconds: PyCBC's `inverse_spectrum_truncation`."""
        return self._of(self._inner.truncate_inverse(self._scheme, duration, low_frequency, window))


class Trigger(NamedTuple):
    """A loud point of one template's SNR. `chi_squared` is None unless the bank has a veto."""

    segment: int
    template: int
    sample: int
    time: float
    snr: float
    complex_snr: complex
    chi_squared: float | None
    reweighted_snr: float


def _inner(series: object, kind: type[_Series]) -> _core.Series:
    if not isinstance(series, kind):
        raise UnsupportedError(f"this takes an omnifft.series.{kind.__name__}, got a {type(series).__name__}")
    return series._inner


def _samples(span: Samples) -> Samples:
    if any(end is not None and end < 0 for end in span):
        raise InvalidArgumentError(f"samples count from 0, got {span}")
    return span


def _window(window: int) -> int:
    return _operands.check_length("window", window, 0)


class TemplateBank:
    """One template or a row for each, a noise density with their `delta_f`, and the `band` to use, in hertz.

    It searches in the precision of the templates, on the scheme that it was made on. With `veto` parts of the band,
    each trigger has a χ². Data is one series, or has a row for each of a batch of segments.
    """

    def __init__(
        self, templates: FrequencySeries, psd: FrequencySeries, band: Span = (None, None), veto: int | None = None
    ) -> None:
        spectra, bins = (
            _inner(templates, FrequencySeries),
            None if veto is None else _operands.check_length("veto", veto),
        )
        self._inner = _core.Bank(templates._scheme, spectra, _inner(psd, FrequencySeries), band, bins)

    def set_psd(self, psd: FrequencySeries) -> None:
        """Replace the density, as when the noise drifts."""
        self._inner.set_psd(_inner(psd, FrequencySeries))

    @property
    def sigmas(self) -> Result:
        """Each template's σ: the SNR that it would have as data."""
        return _operands.from_output(self._inner.sigmas())

    def complex_snr(self, data: FrequencySeries) -> TimeSeries:
        """The complex SNR series of each template."""
        return TimeSeries._of(self._inner.complex_snr(_inner(data, FrequencySeries)))

    def peaks(self, data: FrequencySeries, samples: Samples = (None, None)) -> list[Trigger]:
        """Each template's loudest point among `samples`. No SNR series is stored."""
        return list(map(Trigger._make, self._inner.peaks(_inner(data, FrequencySeries), _samples(samples))))

    def triggers(
        self, data: FrequencySeries, threshold: float, window: int, samples: Samples = (None, None)
    ) -> list[Trigger]:
        """The points among `samples` whose SNR is above `threshold`, clustered over `window` samples."""
        rows = self._inner.triggers(_inner(data, FrequencySeries), _samples(samples), threshold, _window(window))
        return list(map(Trigger._make, rows))

    def long_snr(self, data: TimeSeries, valid: Samples) -> TimeSeries:
        """The SNR of short templates over a long series. `valid` has the samples of a block that do not wrap around."""
        return TimeSeries._of(self._inner.long_snr(_inner(data, TimeSeries), _samples(valid)))

    def long_triggers(self, data: TimeSeries, threshold: float, window: int, valid: Samples) -> list[Trigger]:
        """The `triggers` of `long_snr`, clustered across the blocks."""
        rows = self._inner.long_triggers(_inner(data, TimeSeries), _samples(valid), threshold, _window(window))
        return list(map(Trigger._make, rows))
