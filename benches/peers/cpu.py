"""NumPy and SciPy, on one thread."""

import numpy as np
from contender import Cases, Contender


def wavelet(u: np.ndarray) -> Contender:
    """exp(-u*u) * sin(3u) + 1, with no allocation."""
    result, wave = np.empty_like(u), np.empty_like(u)

    def run() -> np.ndarray:
        np.exp(np.negative(np.square(u, out=result), out=result), out=result)
        np.sin(np.multiply(u, 3, out=wave), out=wave)
        return np.add(np.multiply(result, wave, out=result), 1, out=result)

    return Contender(run)


def convolve(name: str, a: np.ndarray, b: np.ndarray) -> Contender:
    from scipy import signal

    return Contender(lambda: getattr(signal, name)(a, b))


def spectrogram(x: np.ndarray, size: int, overlap: int) -> Contender:
    from scipy import signal

    return Contender(lambda: signal.spectrogram(x, window="hann", nperseg=size, noverlap=overlap, detrend=False)[2].T)


def welch(x: np.ndarray, size: int, overlap: int) -> Contender:
    from scipy import signal

    return Contender(lambda: signal.welch(x, nperseg=size, noverlap=overlap)[1])


CASES: Cases = {
    "wavelet": {"numpy": wavelet},
    "convolve": {
        "fftconvolve": lambda a, b: convolve("fftconvolve", a, b),
        "oaconvolve": lambda a, b: convolve("oaconvolve", a, b),
    },
    "spectrogram": {"scipy": spectrogram},
    "welch": {"scipy": welch},
}
