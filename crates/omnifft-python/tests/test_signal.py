"""`omnifft.signal` on a device and in chunks. `signal_suite` runs SciPy's own tests on it."""

import inspect

import numpy as np
import omnifft
import pytest
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal
from omnifft import signal

X, Y = np.random.default_rng(7).standard_normal((2, 200, 2))
SPECTRA = scipy.signal.stft(X, nperseg=16, axis=0)[2]
CALLS = [
    ("fftconvolve", [X, Y[:9]], {"mode": "same", "axes": 0}),
    ("oaconvolve", [X[:, 0], Y[:9, 0]], {}),
    ("correlate", [X * 1j, Y[:40]], {"mode": "valid"}),
    ("convolve", [X[:20], Y[:3]], {"method": "direct"}),
    ("welch", [X], {"nperseg": 16, "axis": 0, "average": "median", "window": ("chebwin", 60)}),
    ("csd", [X.T, Y[:150].T], {"nperseg": 16, "detrend": lambda x: x - x[..., :1]}),
    ("coherence", [X.T, Y.T], {"nperseg": 16, "fs": 8}),
    ("spectrogram", [X], {"nperseg": 16, "axis": 0, "mode": "magnitude", "return_onesided": False}),
    ("stft", [X], {"nperseg": 16, "axis": 0, "boundary": "odd"}),
    ("istft", [SPECTRA], {"freq_axis": 0}),
    ("hilbert", [X], {"N": 256, "axis": 0}),
    ("resample", [X], {"num": 50, "window": "hann"}),
    ("czt", [X], {"m": 7, "w": np.exp(-0.1j), "axis": 0}),
]


@pytest.mark.parametrize(("name", "signals", "options"), CALLS, ids=[call[0] for call in CALLS])
def test_a_function_has_scipys_parameters_and_results(cpu_or_device, name, signals, options):
    ours, theirs = getattr(signal, name), getattr(scipy.signal, name)
    assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)
    results, expected = ours(*map(omnifft.asarray, signals), **options), theirs(*signals, **options)
    if not isinstance(expected, tuple):
        results, expected = [results], [expected]
    assert isinstance(results[-1], np.ndarray if cpu_or_device.is_host else omnifft.Array)
    # SciPy's times of `istft` have the length of the result's first axis, whatever its time axis is.
    for result, value in list(zip(results, expected, strict=True))[name == "istft" :]:
        assert_allclose(np.asarray(result), value, atol=1e-11, strict=True)


@pytest.mark.parametrize("method", ["auto", "direct", "fft"])
def test_integers_convolve_exactly(method):
    for largest in 100, 2**40:
        x = np.random.default_rng(8).integers(-largest, largest, 300)
        assert_array_equal(signal.convolve(x, x[:50], method=method), np.convolve(x, x[:50]), strict=True)


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_a_nan_reaches_only_its_own_terms(method):
    x, y = np.array([1.0, 2, 3]), np.array([np.nan, 1, 1])
    assert_allclose(signal.convolve(x, y, method=method), np.convolve(x, y))


def in_chunks(block, x):
    return np.concatenate([np.asarray(block.process(chunk)) for chunk in np.split(x, [1, 50, 50, 131], -1)], 1)


def test_a_fir_filter_is_lfilter(cpu_or_device):
    block = signal.FirFilter(Y[:9, 0])
    for x in X.T, X.T + 1j * Y.T:
        assert_allclose(in_chunks(block, x), scipy.signal.lfilter(Y[:9, 0], 1, x), atol=1e-13)
        assert_allclose(np.asarray(block.flush()), scipy.signal.convolve(x, Y[None, :9, 0])[:, 200:], atol=1e-13)


def test_a_stream_keeps_its_type_until_it_is_reset():
    block = signal.FirFilter([1, 1])
    assert block.process(np.ones(2, "f4")).dtype == "f4"
    with pytest.raises(omnifft.UnsupportedError, match="began with float32"):
        block.process([1j])
    assert block.process(np.ones(1, "f4")).tolist() == pytest.approx([2])
    block.reset()
    assert block.process([1j]).tolist() == pytest.approx([1j])


def test_a_channelizer_is_upfirdn_for_each_band(cpu_or_device):
    taps, x = scipy.signal.firwin(16, 0.25), X.T + 1j * Y.T
    bands = in_chunks(signal.Channelizer(taps, 4), x)
    for band in range(4):
        shifted = x * np.exp(-2j * np.pi * band / 4 * np.arange(200))
        assert_allclose(bands[..., band], scipy.signal.upfirdn(taps, shifted, down=4)[:, :50], atol=1e-13)


def test_a_short_time_filter_applies_a_python_function(cpu_or_device):
    def equalise(spectra, gains):
        result = spectra * gains / (1 + abs(spectra).max(-1, keepdims=True))
        result[..., 0] = 0
        return result

    block, gains = signal.StftFilter(equalise, 16, parameter=np.ones(9)), np.linspace(1, 0, 9)
    block.set_parameter(gains)
    spectra = scipy.signal.stft(X.T, nperseg=16)[2]
    expected = scipy.signal.istft(equalise(spectra.mT, gains).mT)[1]
    assert_allclose(in_chunks(block, X.T)[:, block.latency :], expected[:, : 200 - block.latency], atol=1e-13)


@pytest.mark.parametrize(
    "function",
    [
        lambda z: z * len(z),
        lambda z: z[..., 1:],
        lambda z: z * X[:9, 0],
        lambda z: z - z.mean(0),
        lambda z: z / abs(z).max(),
        lambda z: z.cumsum(-2),
        lambda z: z[::-1],
        lambda z: np.fft.fft(z, axis=0),
    ],
)
def test_a_short_time_filter_refuses_what_depends_on_the_chunks(function):
    with pytest.raises(omnifft.Error):
        signal.StftFilter(function, 16).process(X[:, 0])


def test_mel_bands_have_an_area_of_one():
    weights = signal.mel_bands(10, 4096, 16000)
    assert weights.shape == (2049, 10)
    assert_allclose(weights.sum(0) * 16000 / 4096, 1, rtol=1e-3)
