#!/usr/bin/env python3
"""Writes tests/reference/signal.txt: SciPy's and librosa's results, for the tests of `signal` and `trig`.

A line is a case's name, its shape and its values, with a colon between them. A complex value is two numbers.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from librosa.filters import mel
from scipy import fft, signal

FILE = Path(__file__).resolve().parent.parent / "tests" / "reference" / "signal.txt"

WINDOWS: list[Any] = [
    "boxcar", "bartlett", "triang", "cosine", "hann", "hamming", "blackman", "blackmanharris", "nuttall", "flattop",
    ("tukey", 0.5), ("tukey", 0.0), ("tukey", 1.5), ("kaiser", 8.6), ("kaiser", 45.0), ("gaussian", 1.5),
]  # fmt: skip

# The spacing, order, offset and bias. The fourth to sixth have a pole above, below, and on both sides.
HANKELS = [
    (0.4, 0.0, 0.0, 0.0), (0.05, 2.5, 0.4, 0.3), (-0.2, -0.7, -1.0, -0.8), (0.3, 0.5, 0.1, -1.5), (0.3, 0.5, 0.1, 1.5),
    (0.3, -4.0, 0.0, 1.0), (0.2, -60.3, 0.0, 0.5),
]  # fmt: skip


def data(shape: tuple[int, ...], kind: str) -> np.ndarray:
    """Values with a mean and a slope, which `sample` in the tests also makes."""
    i = np.arange(np.prod(shape)).reshape(shape)
    real = (i * i * 37 + i * 11 + np.prod(shape)) % 101 / 64 + i / 32
    return real + 1j * ((i * i * 17 + 5) % 89 / 64 - 0.5) if kind == "complex" else real


def cases() -> Iterator[tuple[str, np.ndarray]]:
    for number, window in enumerate(WINDOWS):
        forms = [signal.get_window(window, size, fftbins=periodic) for size in (1, 6, 7) for periodic in (True, False)]
        yield f"window {number}", np.concatenate(forms)
    for kind in "real", "complex":
        for mode in "full", "same", "valid":
            for number, (a, b) in enumerate([((9,), (4,)), ((3,), (8,)), ((4, 5), (2, 3)), ((1, 4, 2), (3, 2, 1))]):
                yield f"convolve {kind} {mode} {number}", signal.fftconvolve(data(a, kind), data(b, kind), mode)
                if number < 3:
                    yield f"correlate {kind} {mode} {number}", signal.correlate(data(a, kind), data(b, kind), mode)
            yield f"axes {kind} {mode}", signal.fftconvolve(data((5, 3), kind), data((2, 3), kind), mode, axes=0)
        for had in 1, 6, 7:
            for size in 1, 4, 5, 6, 7, 10:
                yield f"resample {kind} {had} {size}", signal.resample(data((2, had), kind), size, axis=-1)
        yield f"czt {kind}", signal.czt(data((2, 7), kind), 5)
        yield f"czt spiral {kind}", signal.czt(data((7,), kind), 9, 0.99 * np.exp(-0.2j), 1.1 * np.exp(0.4j))
        x, sides = data((2, 30), kind), {"return_onesided": kind == "real"}
        options: list[dict[str, Any]] = [
            {"nperseg": 8},
            {"nperseg": 7, "noverlap": 4, "nfft": 9, "fs": 4, "window": "hamming", "detrend": "linear"},
            {"nperseg": 6, "noverlap": 0, "window": "boxcar", "detrend": False, "scaling": "spectrum"},
        ]
        for number, option in enumerate(options):
            frequencies, times, spectra = signal.stft(x, **option, **sides)
            yield f"stft {kind} {number}", spectra.swapaxes(-1, -2)
            inverse = {name: value for name, value in option.items() if name != "detrend"}
            yield f"istft {kind} {number}", signal.istft(spectra, input_onesided=kind == "real", **inverse)[1]
            _, middles, power = signal.spectrogram(x, **option, **sides)
            yield f"spectrogram {kind} {number}", power.swapaxes(-1, -2)
            yield f"welch {kind} {number}", signal.welch(x, **option, **sides)[1]
            yield f"median welch {kind} {number}", signal.welch(x, average="median", **option, **sides)[1]
            y = data((2, 27), kind)
            yield f"csd {kind} {number}", signal.csd(x, y, **option, **sides)[1]
            yield f"median csd {kind} {number}", signal.csd(x, y, average="median", **option, **sides)[1]
            plain = {name: value for name, value in option.items() if name != "scaling"}
            with warnings.catch_warnings(action="ignore"):
                yield (
                    f"coherence {kind} {number}",
                    signal.coherence(x, data((27,), kind)[np.newaxis].repeat(2, 0), **plain)[1],
                )
            yield f"axes of {kind} {number}", np.concatenate([frequencies, times, middles])
    yield "mel", mel(sr=16000, n_fft=32, n_mels=5, dtype=float).T
    yield "mel htk", mel(sr=16000, n_fft=31, n_mels=4, fmin=300, fmax=7000, htk=True, norm=None, dtype=float).T
    for size in 1, 2, 7, 8:
        yield f"hilbert {size}", signal.hilbert(data((2, size), "real"))
    for name in "dct", "idct", "dst", "idst":
        for number in 1, 2, 3, 4:
            transform, x = getattr(fft, f"{name}n"), data((3, 4), "complex")
            yield f"{name} {number} ortho", transform(x, number, s=(4, 3), norm="ortho")
            yield f"{name} {number} forward", transform(x.real, number, axes=0, norm="forward", orthogonalize=True)
    yield "hfft2", fft.hfft2(data((3, 4), "complex"), s=(3, 7), norm="ortho")
    yield "ihfft2", fft.ihfft2(data((3, 4), "real"))
    for number, (dln, mu, offset, bias) in enumerate(HANKELS):
        yield f"fhtoffset {number}", np.array([fft.fhtoffset(dln, mu, offset, bias)])
        for size in 1, 8, 9:
            with warnings.catch_warnings(action="ignore"):
                yield f"fht {number} {size}", fft.fht(data((2, size), "real"), dln, mu, offset, bias)
                yield f"ifht {number} {size}", fft.ifht(data((2, size), "real"), dln, mu, offset, bias)


def main() -> None:
    with FILE.open("w") as file:
        for name, values in cases():
            numbers = np.ascontiguousarray(values).view(float).ravel()
            print(name, " ".join(map(str, values.shape)), " ".join(f"{x:.13g}" for x in numbers), sep=":", file=file)


if __name__ == "__main__":
    main()
