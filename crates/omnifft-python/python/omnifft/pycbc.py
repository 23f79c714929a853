"""omnifft for PyCBC 2.11. Importing this registers the FFT backend "omnifft", which runs on the current scheme.

    import omnifft.pycbc
    pycbc.fft.backend_support.set_backend(["omnifft"])

`TemplateBank` is the fused search of `omnifft.series`, for PyCBC's series.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import fft as transforms
from . import series
from ._errors import InvalidArgumentError, UnavailableError

__all__ = ["FFT", "IFFT", "TemplateBank", "fft", "from_pycbc", "ifft", "to_pycbc"]

NAME = "omnifft"


def _unavailable(reason: str) -> UnavailableError:
    error = UnavailableError(f"omnifft.pycbc is not available: {reason}")
    error.name, error.reason = "pycbc", reason
    return error


try:
    import pycbc.types
    from pycbc.fft import backend_cpu, backend_support, core

    # PyCBC has no entry point for a backend. These are its lists of their names, each with its table of modules.
    _HOOKS = [
        (backend_cpu._alist, backend_cpu._adict),
        (backend_support._all_backends_list, backend_support._all_backends_dict),
    ]
    _Forward, _Inverse = core._BaseFFT, core._BaseIFFT
except (ImportError, AttributeError) as error:
    if "pycbc" not in sys.modules:
        raise ImportError(f"omnifft.pycbc needs PyCBC 2.11, which could not be imported: {error}") from error
    version = getattr(sys.modules["pycbc"], "__version__", "of this environment")
    raise _unavailable(
        f"PyCBC {version} lacks a hook that 2.11 has for backends ({error}); install pycbc==2.11.*"
    ) from error


def _transform(source: NDArray[Any], target: NDArray[Any], length: int, is_forward: bool) -> None:
    """Rows of `length` samples, with no scaling either way. Those of a real transform in place are padded."""
    if is_forward:
        transform = transforms.fft if source.dtype.kind == "c" else transforms.rfft
        transform(source[..., :length], out=target)
    else:
        transform = transforms.ifft if target.dtype.kind == "c" else transforms.irfft
        transform(source, length, norm="forward", out=target[..., :length])


def fft(invec: Any, outvec: Any, prec: str, itype: str, otype: str) -> None:
    """PyCBC calls this for `pycbc.fft.fft`."""
    _transform(invec.data, outvec.data, len(invec), is_forward=True)


def ifft(invec: Any, outvec: Any, prec: str, itype: str, otype: str) -> None:
    """PyCBC calls this for `pycbc.fft.ifft`."""
    _transform(invec.data, outvec.data, len(outvec), is_forward=False)


class _Batch:
    invec: Any
    outvec: Any
    nbatch: int
    forward: bool

    def __init__(self, invec: Any, outvec: Any, nbatch: int = 1, size: int | None = None) -> None:
        super().__init__(invec, outvec, nbatch, size)  # type: ignore[call-arg]
        self._length = size or len(invec if self.forward else outvec)

    def execute(self) -> None:
        source, target = (np.asarray(vector.data).reshape(self.nbatch, -1) for vector in (self.invec, self.outvec))
        _transform(source, target, self._length, self.forward)


class FFT(_Batch, _Forward):  # type: ignore[misc, valid-type]
    """What `pycbc.fft.FFT` is under this backend."""


class IFFT(_Batch, _Inverse):  # type: ignore[misc, valid-type]
    """What `pycbc.fft.IFFT` is under this backend."""


for _names, _modules in _HOOKS:
    if NAME not in _names:
        _names.append(NAME)
    _modules[NAME] = sys.modules[__name__]


def from_pycbc(given: Any) -> series.TimeSeries | series.FrequencySeries:
    """A copy of one of PyCBC's series on the current scheme."""
    if not isinstance(given, pycbc.types.TimeSeries | pycbc.types.FrequencySeries):
        raise InvalidArgumentError(
            f"this takes a TimeSeries or a FrequencySeries of PyCBC, got a {type(given).__name__}"
        )
    epoch = float(given._epoch or 0)
    if isinstance(given, pycbc.types.TimeSeries):
        return series.TimeSeries(given.numpy(), float(given.delta_t), epoch)
    return series.FrequencySeries(given.numpy(), float(given.delta_f), epoch=epoch)


def to_pycbc(given: series.TimeSeries | series.FrequencySeries) -> Any:
    """A copy as one of PyCBC's series, or for a batch a list of those."""

    def converted(values: NDArray[Any]) -> Any:
        if values.ndim > 1:
            return [converted(row) for row in values]
        if isinstance(given, series.TimeSeries):
            return pycbc.types.TimeSeries(values, delta_t=given.delta_t, epoch=given.epoch)
        return pycbc.types.FrequencySeries(values, delta_f=given.delta_f, epoch=given.epoch)

    return converted(np.asarray(given))


def _spectrum(given: Any) -> series.FrequencySeries:
    own = from_pycbc(given)
    return own.to_frequency_series() if isinstance(own, series.TimeSeries) else own


class TemplateBank:
    """PyCBC's matched filter for a list of templates at once, which are series in time or in frequency.

    The density and the cutoffs are those of `pycbc.filter.matched_filter`. With `veto` parts of the band, each trigger
    has a χ².
    """

    def __init__(
        self,
        templates: Sequence[Any],
        psd: Any,
        low_frequency_cutoff: float | None = None,
        high_frequency_cutoff: float | None = None,
        veto: int | None = None,
    ) -> None:
        spectra = [_spectrum(template) for template in templates]
        if len({(len(each), each.delta_f) for each in spectra}) != 1:
            raise InvalidArgumentError("a bank needs at least one template, and all need one length and delta_f")
        # As in PyCBC, a template's own epoch is left out, so that the SNR has the times of the data.
        first = spectra[0]
        rows = series.FrequencySeries(np.stack([each.data for each in spectra]), first.delta_f, first.signal_len)
        # PyCBC takes each cutoff down to a bin, and the band no further than the last.
        cutoffs, last = (low_frequency_cutoff, high_frequency_cutoff), (first.signal_len + 1) // 2
        low, high = (min(int(cutoff / first.delta_f), last) * first.delta_f if cutoff else None for cutoff in cutoffs)
        self._dtype = rows.data.dtype
        density = first.with_data(np.ones(len(first), np.finfo(self._dtype).dtype)) if psd is None else _spectrum(psd)
        self._bank = series.TemplateBank(rows, density, (low, high), veto)

    def _data(self, data: Any) -> series.FrequencySeries:
        spectrum = _spectrum(data)
        return spectrum if spectrum.data.dtype == self._dtype else spectrum.with_data(spectrum.data.astype(self._dtype))

    def matched_filter(self, data: Any) -> list[Any]:
        """Each template's complex SNR, as a PyCBC `TimeSeries`."""
        return to_pycbc(self._bank.complex_snr(self._data(data)))

    def peaks(self, data: Any, samples: series.Samples = (None, None)) -> list[series.Trigger]:
        """Each template's loudest point among `samples`. No SNR series is stored."""
        return self._bank.peaks(self._data(data), samples)

    def triggers(
        self, data: Any, threshold: float, window: int, samples: series.Samples = (None, None)
    ) -> list[series.Trigger]:
        """The points among `samples` whose SNR is above `threshold`, clustered over `window` samples."""
        return self._bank.triggers(self._data(data), threshold, window, samples)
