"""A pytest plugin that runs SciPy's own tests of scipy.fft through omnifft, on the scheme in OMNIFFT_SCHEME.

    pytest -p scipy_suite --pyargs scipy.fft.tests

SciPy computes what omnifft declines. The run fails if that was anything but long double or a call with a `plan`.
"""

import collections
import multiprocessing

import numpy as np
import omnifft
import pytest
import scipy.fft

calls = collections.Counter()


class Counting:
    __ua_domain__ = omnifft.scipy_backend.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        result = omnifft.scipy_backend.__ua_function__(method, args, kwargs)
        if result is not NotImplemented:
            calls["computed"] += 1
        elif kwargs.get("plan") is None:
            calls[np.asarray(args[0]).dtype.char] += 1
        return result


scipy.fft.set_global_backend(Counting)
scipy.fft.register_backend("scipy")


def pytest_collection_modifyitems(items):
    if str(omnifft.current_scheme()).startswith("fftw"):
        reason = "it asks C and Fortran order to agree to the last bit, and FFTW plans each layout separately"
        for item in items:
            if item.name in ("test_fft_with_order[fft2-F-complex64]", "test_fft_with_order[fftn-F-complex64]"):
                item.add_marker(pytest.mark.xfail(reason=reason, raises=AssertionError))


def pytest_collection_finish(session):
    # This replaces SciPy's own choice, whose workers would not have the backend. A device's driver does not
    # survive a fork, so there they start from a process that has loaded none.
    multiprocessing.set_start_method("fork" if omnifft.current_scheme().is_host else "forkserver", force=True)
    multiprocessing.set_forkserver_preload([__name__])


def pytest_sessionfinish(session):
    if not calls["computed"] or set(calls) - {"computed", "g", "G"}:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    others = {code: count for code, count in calls.items() if code not in ("computed", "g", "G")}
    terminalreporter.write_line(
        f"SciPy {scipy.__version__} on {omnifft.current_scheme()}: omnifft computed {calls['computed']} calls, "
        f"and declined {calls['g'] + calls['G']} of long double and {others or 'no others'}"
    )
