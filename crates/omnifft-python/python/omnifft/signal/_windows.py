"""Windows by their names in SciPy."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._errors import InvalidArgumentError

#: A name, a name with parameters, or a Kaiser window's β.
WindowName: TypeAlias = str | tuple[Any, ...] | float
Window: TypeAlias = WindowName | ArrayLike


def get_window(window: WindowName, Nx: int, fftbins: bool = True) -> NDArray[np.float64]:
    """The weights of a window, which is periodic if `fftbins`, and otherwise symmetric.

    omnifft has boxcar, bartlett, triang, cosine, hann, hamming, blackman, blackmanharris, nuttall, flattop, tukey,
    kaiser and gaussian. Any other comes from SciPy.
    """
    name, *parameters = (
        window if isinstance(window, tuple) else (window,) if isinstance(window, str) else ("kaiser", window)
    )
    is_periodic = name.endswith("_periodic") or (bool(fftbins) and not name.endswith("_symmetric"))
    bare = name.removesuffix("_periodic").removesuffix("_symmetric")
    if (length := operator.index(Nx)) < 1:
        raise InvalidArgumentError(f"a window needs a length of at least 1, got {Nx}")
    if (
        all(map(np.isscalar, parameters))
        and (weights := _core.window(bare, parameters, length, is_periodic)) is not None
    ):
        return weights
    try:
        from scipy import signal
    except ImportError:
        raise InvalidArgumentError(f"the window {window!r} needs SciPy; install that, or pass the weights") from None
    return signal.get_window((bare, *parameters) if parameters else bare, length, is_periodic)
