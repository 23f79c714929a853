"""Operations on a whole spectrum."""

import operator
from collections.abc import Callable
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, _operands, fft
from .._array import Result
from .._errors import InvalidArgumentError
from .._transforms import float_type
from ._arrays import computed, moved, signal
from ._windows import Window, get_window


def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> Result:
    """The analytic signal of `x`, which is cropped or padded to `N` samples. Its magnitude is the envelope."""
    samples = moved(signal(x), axis, -1)
    if samples.dtype.kind == "c":
        raise InvalidArgumentError(f"hilbert takes a real signal, got {samples.dtype}")
    if (length := samples.shape[-1] if N is None else operator.index(N)) < 1:
        raise InvalidArgumentError(f"hilbert needs at least one sample, got {length}")
    if length > samples.shape[-1]:
        samples = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(0, length - samples.shape[-1])])
    return moved(computed(_core.hilbert, [samples[..., :length]], float_type(samples.dtype)), -1, axis)


def _gains(window: Window | Callable[[NDArray[Any]], ArrayLike], length: int) -> NDArray[Any]:
    """The weight of each bin, in the order of the FFT."""
    if isinstance(window, str | tuple | int | float):
        return np.fft.fftshift(get_window(window, length))
    gains = np.asarray(window(np.fft.fftfreq(length)) if callable(window) else window)
    if gains.shape != (length,):
        raise InvalidArgumentError(f"the window needs a weight for each of {length} bins, got shape {gains.shape}")
    return gains


@overload
def resample(
    x: ArrayLike, num: int, t: None = None, axis: int = 0, window: Any = None, domain: Literal["time", "freq"] = "time"
) -> Result: ...
@overload
def resample(
    x: ArrayLike, num: int, t: ArrayLike, axis: int = 0, window: Any = None, domain: Literal["time", "freq"] = "time"
) -> tuple[Result, NDArray[Any]]: ...
def resample(x: ArrayLike, num: int, t: Any = None, axis: int = 0, window: Any = None, domain: str = "time") -> Any:
    """The periodic signal at `num` evenly spaced points, and with the times `t` also the new times.

    `window` weights its spectrum. With the `domain` "freq", `x` is that spectrum.
    """
    if domain not in ("time", "freq"):
        raise InvalidArgumentError(f"the domain is 'time' or 'freq', got {domain!r}")
    samples = moved(signal(x), axis, -1)
    dtype, length = float_type(samples.dtype), samples.shape[-1]
    if window is not None or domain == "freq":
        spectrum = samples.astype(np.promote_types(dtype, np.complex64)) if domain == "freq" else fft.fft(samples)
        if window is not None:
            gains = _gains(window, length).astype(spectrum.dtype)
            spectrum *= _operands.from_output(_operands.resident(gains, _operands.scheme_for(spectrum)))
        samples = fft.ifft(spectrum) if dtype.kind == "c" or domain == "freq" else fft.ifft(spectrum).real
    count = _operands.check_length("num", operator.index(num))
    result = moved(
        computed(lambda scheme, x: _core.resample(scheme, x, count), [samples], float_type(samples.dtype)), -1, axis
    )
    return result if t is None else (result, float(t[0]) + float(t[1] - t[0]) * length / count * np.arange(count))


def czt(x: ArrayLike, m: int | None = None, w: complex | None = None, a: complex = 1 + 0j, *, axis: int = -1) -> Result:
    """The z-transform at the `m` points `a * w**-k`. With no `w` they go evenly round a circle."""
    samples = moved(signal(x), axis, -1)
    if m is not None and (not isinstance(m, int | np.integer) or m < 1):
        raise InvalidArgumentError(f"czt needs a whole number of points from 1 up, got {m}")
    points = samples.shape[-1] if m is None else int(m)
    return moved(
        computed(lambda scheme, x: _core.czt(scheme, x, points, w, a), [samples], float_type(samples.dtype)), -1, axis
    )
