"""Spectra of overlapping segments."""

import warnings
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, NDArray

from .._array import Result, asarray
from .._errors import InvalidArgumentError
from .._operands import check_length
from ._arrays import computed, moved, signal
from ._cutting import Cutting, Detrend, weights_of
from ._windows import Window

Points: TypeAlias = NDArray[np.float64]
Scaling: TypeAlias = Literal["density", "spectrum"]
Average: TypeAlias = Literal["mean", "median"]

_PAD_MODES = {"zeros": "constant", "constant": "edge", "even": "reflect", "odd": "reflect"}

#: A window that covers some sample with less than this part of its largest squared weight cannot be undone.
_LEAST_COVER = 1e-10


def _type_for(signals: list[Any], is_one_sided: bool) -> np.dtype[Any]:
    """The type to compute in. It is complex for a two-sided spectrum."""
    return np.result_type(*(x.dtype for x in signals), np.float32 if is_one_sided else np.complex64)


def _scaling(name: str, known: dict[str, str]) -> str:
    if name not in known:
        raise InvalidArgumentError(f"the scalings are {list(known)}, got {name!r}")
    return known[name]


def _averaged(
    name: str,
    given: list[ArrayLike],
    axis: int,
    window: Window,
    nperseg: int | None,
    is_one_sided: bool,
    **options: Any,
) -> tuple[Points, Any]:
    signals = [moved(signal(x), int(axis), -1) for x in given]
    _scaling(options.get("scaling", "density"), {"density": "", "spectrum": ""})
    try:
        batch = np.broadcast_shapes(*(x.shape[:-1] for x in signals)) if len(signals) > 1 else signals[0].shape[:-1]
    except ValueError:
        raise InvalidArgumentError(f"the other axes of {[x.shape for x in signals]} do not broadcast") from None
    if not all(x.size for x in signals):
        nothing = moved(np.empty((*batch, min(x.shape[-1] for x in signals))), -1, axis)
        return nothing, asarray(nothing)
    cutting = Cutting.of(weights_of(window, nperseg, max(x.shape[-1] for x in signals)), **options)
    dtype = _type_for(signals, is_one_sided)
    return cutting.frequencies(dtype.kind == "c"), moved(cutting.estimate(name, signals, dtype), -1, axis)


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
) -> tuple[Points, Result]:
    """The frequencies, and Welch's estimate of the power spectrum."""
    options = {"noverlap": noverlap, "nfft": nfft, "fs": fs, "detrend": detrend, "scaling": scaling, "average": average}
    return _averaged("welch", [x], axis, window, nperseg, return_onesided, **options)


def csd(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
) -> tuple[Points, Result]:
    """The frequencies, and the average of conj(X)·Y over the segments. If `y` is `x`, that is real."""
    options = {"noverlap": noverlap, "nfft": nfft, "fs": fs, "detrend": detrend, "scaling": scaling, "average": average}
    name, signals = ("welch", [x]) if y is x else ("csd", [x, y])
    return _averaged(name, signals, axis, window, nperseg, return_onesided, **options)


def coherence(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    axis: int = -1,
) -> tuple[Points, Result]:
    """The frequencies, and the squared magnitude of the cross spectrum over the power of each signal."""
    return _averaged(
        "coherence", [x, y], axis, window, nperseg, True, noverlap=noverlap, nfft=nfft, fs=fs, detrend=detrend
    )


def _by_segment(name: str, x: Any, cutting: Cutting, is_one_sided: bool, axis: int) -> tuple[Points, Points, Any]:
    """The frequencies, the times at which the segments start, and a result with bins at `axis` and times last."""
    if is_one_sided and x.dtype.kind == "c":
        warnings.warn("a complex signal has a two-sided spectrum, whatever `return_onesided` says", stacklevel=3)
    dtype = _type_for([x], is_one_sided)
    result = cutting.estimate(name, [x], dtype)
    starts = np.arange(result.shape[-2]) * cutting.hop / cutting.rate
    return cutting.frequencies(dtype.kind == "c"), starts, np.moveaxis(result, -1, normalize_axis_index(axis, x.ndim))


def _of_nothing(x: Any) -> tuple[Points, Points, Result]:
    return np.empty(x.shape), np.empty(x.shape), asarray(np.empty(x.shape))


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    mode: Literal["psd", "complex", "magnitude", "angle", "phase"] = "psd",
) -> tuple[Points, Points, Result]:
    """The frequencies, the times, and each segment's spectrum. The segments are the last axis."""
    if mode not in (modes := ("psd", "complex", "magnitude", "angle", "phase")):
        raise InvalidArgumentError(f"the modes are {list(modes)}, got {mode!r}")
    if not (given := signal(x)).size:
        return _of_nothing(given)
    samples, units = moved(given, axis, -1), _scaling(scaling, {"density": "density", "spectrum": "spectrum"})
    weights = weights_of(window, nperseg, samples.shape[-1])
    cutting = Cutting.of(weights, noverlap, nfft, fs, share=8, detrend=detrend, scaling=units)
    name = "spectrogram" if mode == "psd" else "stft"
    frequencies, starts, result = _by_segment(name, samples, cutting, return_onesided, axis)
    if mode in ("magnitude", "angle", "phase"):
        result = abs(result) if mode == "magnitude" else np.angle(result)
    if mode == "phase":
        result = np.unwrap(result, axis=normalize_axis_index(axis, samples.ndim))
    return frequencies, starts + len(weights) / 2 / cutting.rate, result


def _extended(x: Any, cutting: Cutting, boundary: str | None, padded: bool) -> Any:
    """`x` with half a segment beyond each end, as `boundary` says, and then with zeros that fill the last segment."""
    others, length = [(0, 0)] * (x.ndim - 1), len(cutting.weights)
    if boundary is not None:
        widths = [*others, (length // 2, length // 2)]
        beyond = np.pad(x, widths, _PAD_MODES[boundary])  # type: ignore[call-overload]
        x = 2 * np.pad(x, widths, "edge").astype(_type_for([x], True)) - beyond if boundary == "odd" else beyond
    return np.pad(x, [*others, (0, (length - x.shape[-1]) % cutting.hop % length)]) if padded else x


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: Literal["zeros", "constant", "even", "odd"] | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Points, Points, Result]:
    """The frequencies, the times, and the short-time Fourier transform. The segments are its last axis."""
    units = _scaling(scaling, {"spectrum": "spectrum", "psd": "density"})
    if boundary is not None and boundary not in _PAD_MODES:
        raise InvalidArgumentError(f"the boundaries are {[*_PAD_MODES, None]}, got {boundary!r}")
    if not (given := signal(x)).size:
        return _of_nothing(given)
    samples = moved(given, axis, -1)
    cutting = Cutting.of(
        weights_of(window, nperseg, samples.shape[-1]), noverlap, nfft, fs, detrend=detrend, scaling=units
    )
    if boundary == "zeros" and padded and not callable(detrend) and cutting.overlap >= 0:
        cutting = replace(cutting, is_padded=True)
    else:
        samples = _extended(samples, cutting, boundary, padded)
    frequencies, starts, result = _by_segment("stft", samples, cutting, return_onesided, axis)
    return frequencies, starts + (len(cutting.weights) / 2 / cutting.rate if boundary is None else 0), result


def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Points, Result]:
    """The times, and the signal whose `stft` is nearest to `Zxx`. A sample that no window covers is 0."""
    spectra, units = signal(Zxx), _scaling(scaling, {"spectrum": "spectrum", "psd": "density"})
    if spectra.ndim < 2:
        raise InvalidArgumentError(f"istft needs an axis of bins and one of segments, got shape {spectra.shape}")
    axes = [normalize_axis_index(int(axis), spectra.ndim) for axis in (time_axis, freq_axis)]
    if axes[0] == axes[1]:
        raise InvalidArgumentError(f"time_axis and freq_axis are both axis {axes[0]}")
    spectra = np.moveaxis(spectra, axes, [-2, -1])
    usual = 2 * (spectra.shape[-1] - 1) if input_onesided else spectra.shape[-1]
    weights = weights_of(window, usual if nperseg is None else nperseg, None)
    if nfft is None:
        nfft = len(weights) if input_onesided and len(weights) == usual + 1 else usual
    cutting = Cutting.of(weights, noverlap, nfft, fs, scaling=units, is_padded=bool(boundary))

    squares = np.pad(weights**2, (0, -len(weights) % cutting.hop))
    if squares.reshape(-1, cutting.hop).sum(0).min() <= _LEAST_COVER * squares.max() or (
        not boundary and not squares[0]
    ):
        warnings.warn("NOLA does not hold: some samples have no weight in any window, and come out as 0", stacklevel=2)
    segments, dtype = cutting.compiled(), _type_for([spectra], False)
    result = computed(lambda scheme, given: segments.istft(scheme, given, bool(input_onesided)), [spectra], dtype)
    return np.arange(result.shape[-1]) / cutting.rate, moved(result, -1, axes[0] - (axes[1] < axes[0]))


def mel_bands(
    count: int,
    nfft: int,
    fs: float,
    fmin: float = 0.0,
    fmax: float | None = None,
    *,
    htk: bool = False,
    unit_peaks: bool = False,
) -> NDArray[np.float64]:
    """The weight of each one-sided bin in each of the mel bands that librosa has, as `[bins, bands]`."""
    segments = Cutting.of(np.ones(check_length("nfft", nfft)), 0, None, fs).compiled()
    return segments.mel_weights(check_length("count", count), (fmin, fs / 2 if fmax is None else fmax), htk, unit_peaks)
