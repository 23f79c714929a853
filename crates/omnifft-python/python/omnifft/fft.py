"""The functions of scipy.fft and numpy.fft, with their arguments, on the current scheme.

A result is a NumPy array if the scheme computes on the host, and an `omnifft.Array` if on a device.
Single precision stays single, half precision widens to it, and integers become double.

`n` and `s` crop or pad the input with zeros. `workers` replaces a host scheme's number of threads,
and means nothing to a device. `overwrite_x` is a permission that is never used. `out` may overlap the input.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _operands, _scheme, _transforms
from ._array import Result
from ._dispatch import implements, setting
from ._families import many_axes, one_axis, trig_many_axes, trig_one_axis
from ._numpy import shapes
from ._plans import Plan, plan
from ._trace.fused import apply

__all__ = [
    "Plan",
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "fht",
    "fhtoffset",
    "get_workers",
    "hfft",
    "hfft2",
    "hfftn",
    "idct",
    "idctn",
    "idst",
    "idstn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ifht",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "plan",
    "prev_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
    "set_workers",
]

fft = one_axis("fft", "The discrete Fourier transform, along one axis.")
fft2 = many_axes("fft2", "The discrete Fourier transform, along two axes.")
fftn = many_axes("fftn", "The discrete Fourier transform, along several axes, or all.")
ifft = one_axis("ifft", "The inverse of `fft`, along one axis.")
ifft2 = many_axes("ifft2", "The inverse of `fft2`, along two axes.")
ifftn = many_axes("ifftn", "The inverse of `fftn`, along several axes, or all.")
rfft = one_axis("rfft", "The half spectrum of real data, along one axis.")
rfft2 = many_axes("rfft2", "The half spectrum of real data, along two axes.")
rfftn = many_axes("rfftn", "The half spectrum of real data, along several axes, or all.")
irfft = one_axis("irfft", "The inverse of `rfft`, along one axis.")
irfft2 = many_axes("irfft2", "The inverse of `rfft2`, along two axes.")
irfftn = many_axes("irfftn", "The inverse of `rfftn`, along several axes, or all.")
hfft = one_axis("hfft", "The real spectrum of half a Hermitian signal, along one axis.")
hfft2 = many_axes("hfft2", "The real spectrum of half a Hermitian signal, along two axes.")
hfftn = many_axes("hfftn", "The real spectrum of half a Hermitian signal, along several axes, or all.")
ihfft = one_axis("ihfft", "The inverse of `hfft`, along one axis.")
ihfft2 = many_axes("ihfft2", "The inverse of `hfft2`, along two axes.")
ihfftn = many_axes("ihfftn", "The inverse of `hfftn`, along several axes, or all.")
dct = trig_one_axis("dct", "The discrete cosine transform of type 1 to 4, along one axis.")
dctn = trig_many_axes("dctn", "The discrete cosine transform of type 1 to 4, along several axes, or all.")
idct = trig_one_axis("idct", "The inverse of `dct`, along one axis.")
idctn = trig_many_axes("idctn", "The inverse of `dctn`, along several axes, or all.")
dst = trig_one_axis("dst", "The discrete sine transform of type 1 to 4, along one axis.")
dstn = trig_many_axes("dstn", "The discrete sine transform of type 1 to 4, along several axes, or all.")
idst = trig_one_axis("idst", "The inverse of `dst`, along one axis.")
idstn = trig_many_axes("idstn", "The inverse of `dstn`, along several axes, or all.")

# NumPy's own functions come here for device arrays and traced ones.
for _name in set(np.fft.__all__) & set(globals()):
    implements(getattr(np.fft, _name))(globals()[_name])


def fht(a: ArrayLike, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0, *, out: Any = None) -> Result:
    """The Hankel transform of order `mu` along the last axis, whose points are `dln` apart in their logarithm."""
    return _transforms.hankel(a, (dln, mu, offset, bias), inverse=False, out=out)


def ifht(A: ArrayLike, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0, *, out: Any = None) -> Result:
    """The inverse of `fht`."""
    return _transforms.hankel(A, (dln, mu, offset, bias), inverse=True, out=out)


def fhtoffset(dln: float, mu: float, initial: float = 0.0, bias: float = 0.0) -> float:
    """The offset nearest to `initial` at which `fht` rings least."""
    return _core.fhtoffset((dln, mu, initial, bias))


def _placed(frequencies: Any, xp: Any, device: Any) -> Any:
    return frequencies if xp is None and device is None else (xp or np).asarray(frequencies, device=device)


def fftfreq(n: int, d: float = 1.0, device: Any = None, *, xp: Any = None) -> NDArray[np.floating[Any]]:
    """The frequencies of `fft`'s bins for `n` samples that are `d` apart, as an array of `xp`, or else of NumPy."""
    return _placed(np.fft.fftfreq(n, d), xp, device)


def rfftfreq(n: int, d: float = 1.0, device: Any = None, *, xp: Any = None) -> NDArray[np.floating[Any]]:
    """The frequencies of `rfft`'s bins, with the arguments of `fftfreq`."""
    return _placed(np.fft.rfftfreq(n, d), xp, device)


def fftshift(x: ArrayLike, axes: _transforms.Ints = None) -> Result:
    """Move frequency 0 to the middle of each of `axes`."""
    return apply(shapes.fftshift, [_operands.operand(x)], axes=setting(axes))


def ifftshift(x: ArrayLike, axes: _transforms.Ints = None) -> Result:
    """The inverse of `fftshift`."""
    return apply(shapes.ifftshift, [_operands.operand(x)], axes=setting(axes))


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` up with no prime factor above 7. These are fast for real data too."""
    return _transforms.fast_len(target, upward=True)


def prev_fast_len(target: int, real: bool = False) -> int:
    """The greatest length up to `target` with no prime factor above 7."""
    return _transforms.fast_len(target, upward=False)


@contextmanager
def set_workers(workers: int) -> Iterator[None]:
    """Inside a `with`, give `workers` to each transform that names none."""
    token = _transforms.default_workers.set(_transforms.thread_count(workers))
    try:
        yield
    finally:
        _transforms.default_workers.reset(token)


def get_workers() -> int:
    """The threads of a transform that names no `workers`: those of `set_workers`, or else the scheme's."""
    return _transforms.default_workers.get() or _scheme.resolve().threads
