"""`omnifft.pycbc`. It needs an environment with PyCBC, and the LIGO data in OMNIFFT_TEST_DATA.

pytest pycbc_suite.py
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import omnifft.pycbc
import pycbc.fft
import pycbc.filter
import pytest
import scipy.signal
from numpy.testing import assert_allclose
from pycbc.types import Array, FrequencySeries, TimeSeries, zeros

pycbc.fft.backend_support.set_backend(["omnifft"])

# Each event's and detector's loudest sample and SNR, on which SciPy and PyCBC agree.
PEAKS = [
    ("GW150914", "H1", 67336, 18.577846678),
    ("GW150914", "L1", 67307, 13.165946059),
    ("GW151226", "H1", 68189, 9.632624112),
    ("GW151226", "L1", 68184, 7.166579124),
]
RATE, LENGTH = 4096, 131072


def ligo(event, detector, dtype):
    """The template, the tapered strain and its density."""
    folder = Path(os.environ.get("OMNIFFT_TEST_DATA", Path(__file__).parent / "../../../../shared/data")) / "ligo"
    if not folder.exists() and "data" not in os.environ.get("OMNIFFT_REQUIRE", ""):
        pytest.skip("NOT TESTED: it needs the LIGO data")
    strain, template = (np.load(folder / f"{event}_{name}.npy") * 2.0**69 for name in (detector, "template"))
    from_end = np.minimum(np.arange(LENGTH), LENGTH - np.arange(LENGTH))
    taper = np.where(from_end < 8192, 0.5 - 0.5 * np.cos(np.pi * from_end / 8192), 1)
    density = np.interp(
        np.fft.rfftfreq(LENGTH, 1 / RATE), *scipy.signal.welch(strain, RATE, nperseg=16384, detrend=False)
    )
    spectrum = np.fft.fft(taper * template)[: LENGTH // 2 + 1] / RATE
    return (
        FrequencySeries(spectrum.astype(np.promote_types(dtype, np.complex64)), 1 / 32),
        TimeSeries((taper * strain).astype(dtype), 1 / RATE, epoch=1000),
        FrequencySeries(density.astype(dtype), 1 / 32),
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-6), ("f4", 2e-3)])
@pytest.mark.parametrize(("event", "detector", "sample", "snr"), PEAKS)
def test_the_matched_filter_finds_the_mergers(event, detector, sample, snr, dtype, tolerance):
    template, strain, density = ligo(event, detector, dtype)
    theirs, explanation = omnifft.explain(pycbc.filter.matched_filter, template, strain, density, 20, 1024)
    assert explanation.backends
    (ours,) = omnifft.pycbc.TemplateBank([template], density, 20, 1024).matched_filter(strain)
    assert (ours.start_time, ours.delta_t) == (theirs.start_time, theirs.delta_t)
    assert_allclose(ours.numpy(), theirs.numpy(), atol=tolerance)
    for series in theirs, ours:
        centred = abs(np.roll(series.numpy(), LENGTH // 2))[16384:114688]
        assert (16384 + centred.argmax(), centred.max()) == (sample, pytest.approx(snr, abs=tolerance))


def test_no_density_is_white_noise():
    template, strain, _ = ligo("GW150914", "H1", "f8")
    (ours,) = omnifft.pycbc.TemplateBank([template], None, 20).matched_filter(strain)
    theirs = pycbc.filter.matched_filter(template, strain, None, 20).numpy()
    assert_allclose(ours.numpy(), theirs, atol=1e-10 * abs(theirs).max())


def test_the_bank_gives_triggers():
    template, strain, density = ligo("GW150914", "H1", "f8")
    bank = omnifft.pycbc.TemplateBank([template, template.conj()], density, 20.01, 5000, veto=8)
    expected = pycbc.filter.matched_filter(template, strain, density, 20.01, 5000).numpy()
    (trigger,) = bank.triggers(strain, 15.0, RATE)
    assert (trigger.sample, trigger.time) == (abs(expected).argmax(), 1000 + trigger.sample / RATE)
    assert trigger.complex_snr == pytest.approx(expected[trigger.sample]) == bank.peaks(strain)[0].complex_snr


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_the_classes_are_unnormalised_and_take_a_batch(dtype):
    rows = np.random.default_rng(0).standard_normal((3, 9)).astype(dtype)
    expected = np.fft.rfft(rows) if dtype == "f4" else np.fft.fft(rows)
    samples, spectra = Array(rows.ravel()), zeros(expected.size, expected.dtype)
    for row in range(3):
        bins = expected.shape[1]
        pycbc.fft.FFT(samples[9 * row : 9 * row + 9], spectra[bins * row : bins * (row + 1)]).execute()
    assert_allclose(spectra.numpy(), expected.ravel(), atol=1e-5)
    pycbc.fft.IFFT(spectra, samples, nbatch=3, size=9).execute()
    assert_allclose(samples.numpy(), 9 * rows.ravel(), atol=1e-4)


def test_missing_hooks_are_a_clear_error():
    code = "import pycbc.fft.backend_cpu as hooks; del hooks._adict; import omnifft.pycbc"
    assert (
        "lacks a hook"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False).stderr
    )
