"""FFTs and math that run on CPU SIMD, FFTW, MKL, CUDA or OpenCL, as a scheme says.

>>> import numpy, omnifft
>>> with omnifft.scheme("auto"):
...     spectrum = omnifft.fft.rfft(numpy.ones(4))
>>> numpy.asarray(spectrum).real
array([4., 0., 0.])
"""

import os as _os
import site as _site
import sys as _sys
from functools import partial as _partial

from . import _core, cache, fft, math, scipy_backend, series, signal, wisdom
from ._array import Array, Result, asarray
from ._core import Explanation
from ._errors import (
    CompileError,
    Error,
    FileError,
    InvalidArgumentError,
    OutOfMemoryError,
    TracingError,
    TransferRefusedError,
    UnavailableError,
    UnknownNameError,
    UnsupportedError,
    VendorError,
)
from ._extras import explain, find, frames, indices, iq, moving_sum, overlap_add, where
from ._numpy.creation import arange, empty, empty_like, full, full_like, linspace, ones, ones_like, zeros, zeros_like
from ._scheme import Availability, Scheme, current_scheme, scheme, set_default_scheme, survey
from ._trace.fused import Fused, fuse

__version__: str = _core.VERSION
__all__ = [
    "Array",
    "Availability",
    "CompileError",
    "Error",
    "Explanation",
    "FileError",
    "Fused",
    "InvalidArgumentError",
    "OutOfMemoryError",
    "Result",
    "Scheme",
    "TracingError",
    "TransferRefusedError",
    "UnavailableError",
    "UnknownNameError",
    "UnsupportedError",
    "VendorError",
    "arange",
    "asarray",
    "cache",
    "current_scheme",
    "empty",
    "empty_like",
    "explain",
    "fft",
    "find",
    "frames",
    "full",
    "full_like",
    "fuse",
    "indices",
    "iq",
    "linspace",
    "math",
    "moving_sum",
    "ones",
    "ones_like",
    "overlap_add",
    "scheme",
    "scipy_backend",
    "series",
    "set_default_scheme",
    "signal",
    "survey",
    "where",
    "wisdom",
    "zeros",
    "zeros_like",
]

# Pickles name a class by its module, so they get the public one.
for _name in __all__:
    if isinstance(globals()[_name], type) and _name != "Explanation":
        globals()[_name].__module__ = __name__

# pip puts MKL and CUDA in this interpreter's environment, which need not have been activated.
_users = [_site.getuserbase(), _site.getusersitepackages()] if _site.ENABLE_USER_SITE else []
for _root in *_users, *_site.getsitepackages(), _sys.prefix:
    _core.add_library_root(_root)

if hasattr(_os, "register_at_fork"):
    # These run no Python code, in which a pending KeyboardInterrupt would be raised and leave the gate shut.
    _os.register_at_fork(
        before=_core.before_fork,
        after_in_parent=_partial(_core.after_fork, False),
        after_in_child=_partial(_core.after_fork, True),
    )
