"""The search of the example `matched_filter`, through PyCBC's own classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from contender import Cases, Contender

RATE = 4096
SEGMENT = 16384
BAND = (20.0, 1024.0)
THRESHOLD = 5.5
VETO_BINS = 16

# PyCBC needs strain to be scaled, since its density would not fit single precision.
GAIN = 2.0**69


def estimate_noise(strain: Any) -> Any:
    from pycbc import psd

    density = psd.interpolate(psd.welch(strain, SEGMENT, SEGMENT // 2, avg_method="median"), strain.delta_f)
    return psd.inverse_spectrum_truncation(density, 4 * RATE, low_frequency_cutoff=15.0, trunc_method="hann")


def veto(template: Any, density: Any, correlation: tuple[Any, ...], samples: np.ndarray) -> list[np.ndarray]:
    from pycbc import vetoes

    edges = vetoes.power_chisq_bins(template, VETO_BINS, density, *BAND)
    return [vetoes.power_chisq_at_points_from_precomputed(*correlation, edges, samples)]


def search(samples: np.ndarray, bank: np.ndarray, veto: Callable[..., list[np.ndarray]] = veto) -> Contender:
    """Each row of the result is a trigger: its template, its sample, the two parts of its SNR, and what `veto` gives.

    PyCBC is not charged for its plans or for padding the templates.
    """
    from pycbc import fft, types
    from pycbc.filter import MatchedFilterControl

    fft.backend_support.set_backend(["mkl"])
    strain = types.TimeSeries(samples * samples.dtype.type(GAIN), delta_t=1 / RATE)
    size, delta_f, valid = len(strain), strain.delta_f, slice(SEGMENT, len(strain) - SEGMENT)
    bins = slice(*(int(edge / delta_f) for edge in BAND))
    templates = [types.FrequencySeries(np.pad(row, (0, size // 2 + 1 - len(row))), delta_f) for row in bank]
    data = types.FrequencySeries(types.zeros(size // 2 + 1, np.complex64), delta_f, copy=False)
    data.analyze = valid
    control = MatchedFilterControl(
        *BAND, THRESHOLD, size, delta_f, np.complex64, [data], types.zeros(size, np.complex64), True
    )
    buffer = control.correlators[0].x

    def run() -> np.ndarray:
        density = estimate_noise(strain)
        inverse, found = 1 / density.numpy()[bins], []
        data.numpy()[bins] = strain.to_frequencyseries().numpy()[bins] * inverse
        for number, template in enumerate(templates):
            # This is quicker than PyCBC's own `sigmasq`.
            band = template.numpy()[bins]
            sigma_squared = 4 * delta_f * np.vdot(band, band * inverse).real
            np.copyto(np.asarray(buffer), band)
            _, norm, product, samples, values = control.matched_filter_and_cluster(0, sigma_squared, RATE)
            if len(samples) > 0:
                samples, snr = samples + valid.start, values * norm
                columns = veto(template, density, (product, values, norm), samples)
                found += [(number, *row) for row in zip(samples, snr.real, snr.imag, *columns, strict=True)]
        return np.array(found, dtype=float)

    return Contender(run)


CASES: Cases = {"search": {"pycbc": search}}
