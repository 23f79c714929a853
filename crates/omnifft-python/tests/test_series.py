"""Series and the template bank. The Rust tests have the numbers of real searches."""

import pickle

import numpy as np
import omnifft
import pytest
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal
from omnifft.series import FrequencySeries, TemplateBank, TimeSeries

NOISE = np.random.default_rng(9).standard_normal(1024)


def chirp(delay, length=1024):
    t = np.arange(length) / 256 - delay
    return np.where((t >= 0) & (t < 1), np.sin(100 * t + 150 * t * t), 0)


def test_a_series_keeps_its_times(cpu_or_device):
    series = TimeSeries(NOISE, 1 / 256, epoch=100)
    assert (len(series), series.sample_rate, series.duration, series.end_time) == (1024, 256, 4, 104)
    part = series.time_slice(101, None)
    assert_array_equal(part.sample_times, 101 + np.arange(768) / 256)
    spectrum = series.to_frequency_series()
    assert_array_equal(spectrum.sample_frequencies, np.fft.rfftfreq(1024, 1 / 256))
    assert_allclose(np.asarray(spectrum), np.fft.rfft(NOISE) / 256, atol=1e-14)
    doubled = pickle.loads(pickle.dumps(spectrum.with_data(2 * spectrum.data))).to_time_series()
    assert (doubled.epoch, doubled.delta_t) == (100, 1 / 256)
    assert_allclose(np.asarray(doubled), 2 * NOISE, atol=1e-13)
    assert_allclose(np.asarray(series.psd(64)), scipy.signal.welch(NOISE, 256, nperseg=64)[1])


def test_its_data_is_a_view_that_outlives_it(cpu_or_device):
    series = TimeSeries(NOISE, 1.0)
    data = series.data
    data[1:] = 0
    assert_allclose(np.asarray(omnifft.fft.fft(series)), NOISE[0])
    del series
    TimeSeries(NOISE, 1.0)
    assert np.asarray(data).sum() == NOISE[0]


def test_a_bank_finds_a_chirp(cpu_or_device):
    templates = TimeSeries([chirp(0), chirp(0)[::-1]], 1 / 256).to_frequency_series()
    strain = TimeSeries(NOISE + 3 * chirp(1.5), 1 / 256, epoch=1000)
    data, white = strain.to_frequency_series(), FrequencySeries(np.full(513, 2 / 256), 0.25)
    bank = TemplateBank(templates, white, (10, 100), veto=4)
    snr, peak = np.asarray(bank.complex_snr(data)), bank.peaks(data)[0]
    assert (peak.template, peak.sample, peak.time) == (0, 384, 1001.5)
    assert peak.complex_snr == pytest.approx(snr[0, 384])
    assert peak.snr == pytest.approx(3 * float(bank.sigmas[0]), abs=3)
    (trigger,) = bank.triggers(data, 0.9 * peak.snr, 64, (100, 900))
    assert (trigger.sample, trigger.chi_squared < 20) == (384, True)
    bank.set_psd(white.with_data(4 * white.data))
    assert bank.peaks(data)[0].snr == pytest.approx(peak.snr / 2)

    long = TimeSeries(chirp(9, 4096), 1 / 256)
    loudest = max(bank.long_triggers(long, 1.0, 64, (100, 600)), key=lambda trigger: trigger.snr)
    assert loudest.time == 9
    assert loudest.snr == pytest.approx(abs(np.asarray(bank.long_snr(long, (100, 600)))).max())


def test_a_whitening_filter_is_cut():
    psd = TimeSeries(NOISE, 1 / 256).psd(128).interpolate(0.25).truncate_inverse(0.5, 10)
    assert (len(psd), psd.delta_f, psd.signal_len) == (513, 0.25, 1024)
    assert np.median(psd) == pytest.approx(2 / 256, rel=0.2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: TimeSeries(NOISE, 0),
        lambda: TimeSeries(1.0, 1),
        lambda: TimeSeries(NOISE, 1).time_slice(-1, 5),
        lambda: FrequencySeries(NOISE, 1).to_time_series(),
        lambda: TemplateBank(TimeSeries(NOISE, 1), FrequencySeries(NOISE, 1)),
        lambda: TemplateBank(FrequencySeries(NOISE + 0j, 1), FrequencySeries(-abs(NOISE), 1)),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(omnifft.Error):
        call()
