"""The functions of scipy.signal that are made of transforms, with their arguments and layouts, on the current scheme.

A result is a NumPy array if the scheme computes on the host, and an `omnifft.Array` if on a device. Frequencies and
times are always NumPy arrays. `FirFilter`, `StftFilter` and `Channelizer` take a stream in chunks.
"""

from ._convolution import convolve, correlate, fftconvolve, oaconvolve
from ._fourier import czt, hilbert, resample
from ._segments import coherence, csd, istft, mel_bands, spectrogram, stft, welch
from ._streams import Channelizer, FirFilter, StftFilter
from ._windows import get_window

__all__ = [
    "Channelizer",
    "FirFilter",
    "StftFilter",
    "coherence",
    "convolve",
    "correlate",
    "csd",
    "czt",
    "fftconvolve",
    "get_window",
    "hilbert",
    "istft",
    "mel_bands",
    "oaconvolve",
    "resample",
    "spectrogram",
    "stft",
    "welch",
]
