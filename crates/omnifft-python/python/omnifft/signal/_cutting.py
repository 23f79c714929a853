"""SciPy's arguments for cutting a signal into windowed segments."""

import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import InvalidArgumentError
from ._arrays import computed
from ._windows import Window, get_window

Detrend: TypeAlias = Literal["constant", "linear", False] | Callable[[Any], Any] | None

_USUAL_LENGTH = 256


def weights_of(window: Window, nperseg: int | None, samples: int | None) -> NDArray[np.float64]:
    """The window for a signal of so many samples. One that has a name shrinks to fit those, with a warning."""
    if nperseg is not None and (nperseg := int(nperseg)) < 1:
        raise InvalidArgumentError(f"nperseg must be at least 1, got {nperseg}")
    if isinstance(window, str | tuple):
        length = nperseg or _USUAL_LENGTH
        if samples is not None and length > samples:
            message = f"nperseg = {length} is more than the signal has, so its {samples} samples are one segment"
            warnings.warn(message, stacklevel=4)
            length = samples
        return get_window(window, length)
    weights = np.asarray(window)
    if weights.ndim != 1 or weights.dtype.kind == "c":
        raise InvalidArgumentError(f"a window is one axis of real weights, got {weights.shape} of {weights.dtype}")
    if samples is not None and len(weights) > samples:
        raise InvalidArgumentError(f"a window of {len(weights)} weights does not fit in {samples} samples")
    if nperseg not in (None, len(weights)):
        raise InvalidArgumentError(f"nperseg is {nperseg}, but the window has {len(weights)} weights")
    return weights.astype(np.float64)


@dataclass(frozen=True)
class Cutting:
    weights: NDArray[np.float64]
    overlap: int
    fft_len: int
    rate: float
    detrend: Detrend = None
    scaling: str = "density"
    average: str = "mean"
    is_padded: bool = False

    @classmethod
    def of(
        cls,
        weights: NDArray[np.float64],
        noverlap: int | None,
        nfft: int | None,
        fs: float,
        share: int = 2,
        **rest: Any,
    ) -> "Cutting":
        """By default neighbours overlap by one `share` of a segment."""
        length = len(weights)
        overlap, fft_len = length // share if noverlap is None else int(noverlap), length if nfft is None else int(nfft)
        if not overlap < length <= fft_len:
            raise InvalidArgumentError(
                f"segments need noverlap < nperseg <= nfft, got {overlap}, {length} and {fft_len}"
            )
        return cls(weights, overlap, fft_len, float(fs), **rest)

    @property
    def hop(self) -> int:
        return len(self.weights) - self.overlap

    def compiled(self) -> _core.Segments:
        if self.overlap < 0:
            raise InvalidArgumentError(f"noverlap cannot be negative here, got {self.overlap}")
        detrend = {"c": "constant", "l": "linear"}.get(str(self.detrend), self.detrend or "none")
        choices = str(detrend), self.scaling, self.average
        return _core.Segments(
            self.weights, self.overlap, operator.index(self.fft_len), self.rate, choices, self.is_padded
        )

    def frequencies(self, is_two_sided: bool) -> NDArray[Any]:
        return (np.fft.fftfreq if is_two_sided else np.fft.rfftfreq)(self.fft_len, 1 / self.rate)

    def _side_by_side(self, x: Any) -> Any:
        """The segments of `x` one after another, each as the user's function leaves it."""
        segments = np.lib.stride_tricks.sliding_window_view(x, len(self.weights), axis=-1)[..., :: self.hop, :]
        if callable(self.detrend):
            segments = self.detrend(segments.copy())
        return segments.reshape(*x.shape[:-1], -1)

    def estimate(self, name: str, signals: list[Any], dtype: np.dtype[Any]) -> Any:
        """What the method `name` of the compiled segments makes of signals along their last axis."""
        cutting = self
        if callable(self.detrend) or self.overlap < 0:
            length = max(x.shape[-1] for x in signals)
            padded = [np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, length - x.shape[-1])]) for x in signals]
            signals = [self._side_by_side(x.astype(np.promote_types(x.dtype, np.finfo(dtype).dtype))) for x in padded]
            cutting = replace(self, overlap=0, detrend=None if callable(self.detrend) else self.detrend)
        segments = cutting.compiled()
        return computed(lambda scheme, *given: segments.run(scheme, name, given), signals, dtype)
