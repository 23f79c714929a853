#!/usr/bin/env python3
"""Writes tests/reference/triggers.txt: PyCBC's triggers for the example `matched_filter`, over 128 chirps.

Its argument is the folder with the LIGO data. A line is a file's name, a template, a sample, the two parts of the SNR
in double precision, and three values of chi squared. It needs PyCBC 2.11.
"""

import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from pycbc import types, vetoes
from pycbc.filter import matched_filter

ROOT = Path(__file__).resolve().parent.parent
RATE = 4096
TAPER = 8192

# About the error of a template's running share of its power, in single precision.
TIE = 5e-7


def condition(strain: np.ndarray) -> np.ndarray:
    distance = np.minimum(np.arange(len(strain)), len(strain) - np.arange(len(strain)))
    taper = 0.5 - 0.5 * np.cos(np.pi * np.minimum(distance / TAPER, 1))
    gain = np.sin(np.pi / 2 * np.clip((np.fft.rfftfreq(len(strain), 1 / RATE) - 10) / 5, 0, 1)) ** 2
    return np.fft.irfft(np.fft.rfft(strain * taper) * gain).astype(np.float32)


def chirps(count: int, size: int) -> np.ndarray:
    heavy, light = 40 ** (-5 / 3), 5 ** (-5 / 3)
    masses = (heavy + (light - heavy) * (np.arange(count) + 0.5) / count) ** -0.6
    frequency = np.maximum(np.arange(size // 4 + 1) * RATE / size, 20)
    speed = np.pi * 4.925491e-6 * masses[:, np.newaxis] * frequency
    return ((speed < 0.06) * frequency ** (-7 / 6) * np.exp(-3j / 128 * speed ** (-5 / 3))).astype(np.complex64)


def veto(exact: Any, template: Any, _: Any, correlation: tuple[Any, ...], samples: np.ndarray) -> list[np.ndarray]:
    """With PyCBC's edges from the `exact` density in double precision, and with any ties among them broken each way."""
    template = template.astype(complex)
    edges = vetoes.power_chisq_bins(template, 16, exact, 20.0, 1024.0)
    band = slice(edges[0], edges[-1])
    power = np.cumsum(abs(template.numpy()[band]) ** 2 / exact.numpy()[band])
    moved = [np.searchsorted(power / power[-1], np.arange(1, 16) / 16 + shift) + band.start for shift in (-TIE, TIE)]
    choices = [edges, *(np.array([band.start, *inner, band.stop]) for inner in moved)]
    return [vetoes.power_chisq_at_points_from_precomputed(*correlation, own, samples) for own in choices]


def main() -> None:
    sys.path.append(str(ROOT / "benches" / "peers"))
    peer = import_module("search")
    with (ROOT / "tests" / "reference" / "triggers.txt").open("w") as file:
        for name in "GW150914_H1", "GW150914_L1", "GW151226_H1", "GW151226_L1":
            strain = condition(np.load(Path(sys.argv[1]) / f"{name}.npy"))
            wide = types.TimeSeries(strain.astype(float) * peer.GAIN, delta_t=1 / RATE)
            exact, bank = peer.estimate_noise(wide), chirps(128, len(strain))
            for template, sample, _, _, *vetos in peer.search(strain, bank, partial(veto, exact)).run():
                # In single precision, PyCBC's own phase is off by most of what the tests allow.
                row = np.pad(bank[int(template)].astype(complex), (0, len(exact) - bank.shape[1]))
                series = matched_filter(types.FrequencySeries(row, exact.delta_f), wide, exact, *peer.BAND)
                values = series[int(sample)].real, series[int(sample)].imag, *vetos
                print(name, int(template), int(sample), *(f"{value:.6f}" for value in values), file=file)


if __name__ == "__main__":
    main()
