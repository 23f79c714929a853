"""NumPy, SciPy and matchedfilter, on one thread."""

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


def search(bank: np.ndarray, data: np.ndarray) -> Contender:
    """It takes whole spectra, and is not charged for padding them or for bringing them into its own layout."""
    import matchedfilter

    padding = (0, len(data))
    filters = matchedfilter.MatchedFilter(2 * len(data), ntemplates=len(bank))
    filters.set_templates(np.pad(bank, ((0, 0), padding)))
    filters.set_data(np.pad(data, padding)[np.newaxis])
    return Contender(lambda: filters.run(raw=True)[0])


CASES: Cases = {
    "matched-filter": {"matchedfilter": search},
    "wavelet": {"numpy": wavelet},
    "convolve": {
        "fftconvolve": lambda a, b: convolve("fftconvolve", a, b),
        "oaconvolve": lambda a, b: convolve("oaconvolve", a, b),
    },
    "spectrogram": {"scipy": spectrogram},
    "welch": {"scipy": welch},
}
