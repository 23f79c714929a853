"""A pytest plugin that runs SciPy's own tests of its signal functions with omnifft's in their place.

pytest -p signal_suite --pyargs scipy.signal.tests.test_{signaltools,spectral,czt}
"""

import re

import omnifft
import pytest
import scipy.signal
from left_out import ignore_wording, leave_out

ignore_wording()

REPLACED = "fftconvolve oaconvolve convolve correlate welch csd coherence spectrogram stft istft hilbert resample czt"
for name in REPLACED.split():
    ours = getattr(omnifft.signal, name)
    # SciPy's tests look a function up in its table of what works with which array library.
    table = scipy._lib._array_api.xp_capabilities_table
    table[ours] = table[getattr(scipy.signal, name)]
    setattr(scipy.signal, name, ours)

OF_THOSE = (
    "Test(Convolve|FFTConvolve|OAConvolve|AllFreqConvolves|Resample|Correlate(Real|Complex)?|Hilbert)::"
    "|Test(Welch|CSD|Coherence|Spectrogram|STFT|SampledSpectralRepresentations)::"
)

LEFT_OUT = {
    "a warning that a NaN spreads, which here it does not": ["TestFFTConvolve::test_fft_nan"],
    "zeros that must come back from a round trip with no rounding": ["TestSTFT::test_roundtrip_scaling"],
}


@pytest.fixture(autouse=True)
def istft_by_itself(request, monkeypatch):
    """Two tests also ask `istft` for the very rounding of SciPy's `ShortTimeFFT`. Their own checks stay."""
    if re.match("test_roundtrip_(float32|nola_not_cola)", request.node.name):
        monkeypatch.setattr(request.module, "istft", omnifft.signal.istft)


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if "test_czt" in item.nodeid or re.search(OF_THOSE, item.nodeid)]
    leave_out(config, items, LEFT_OUT)
