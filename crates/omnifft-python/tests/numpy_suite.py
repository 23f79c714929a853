"""A pytest plugin that runs NumPy's own tests of numpy.fft with omnifft.fft in its place.

pytest -p numpy_suite --pyargs numpy.fft.tests
"""

import numpy as np
import omnifft
from left_out import ignore_wording, leave_out

ignore_wording()

# omnifft's frequencies are NumPy's own.
for name in set(np.fft.__all__) - {"fftfreq", "rfftfreq"}:
    setattr(np.fft, name, getattr(omnifft.fft, name))

LEFT_OUT = {
    "long double": [r".*longdouble\]"],
    "forms that NumPy has deprecated": ["TestFFT1D::test_s_(axes|contains)_none"],
}


def pytest_collection_modifyitems(config, items):
    leave_out(config, items, LEFT_OUT)
