"""`out`, plans, and NumPy's forms of the transforms."""

import numpy as np
import omnifft
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal
from omnifft import fft

REAL = np.random.default_rng(6).standard_normal((4, 6))
NAMES = [name + end for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "dct", "idst") for end in ("", "n")]


@pytest.mark.parametrize("name", NAMES)
def test_each_transform_writes_to_out_and_has_a_plan(cpu_or_device, name):
    x = REAL if name.startswith(("rfft", "ihfft")) else REAL + 1j * REAL[::-1]
    options = {"s": (3, 8), "norm": "ortho"} if name.endswith("n") else {"n": 5, "axis": 0}
    expected, transform = getattr(scipy.fft, name)(x, **options), getattr(fft, name)
    plan = fft.plan(transform, x.shape, x.dtype, **options)
    assert (plan.output_shape, plan.output_dtype) == (expected.shape, expected.dtype)
    for call in lambda out: transform(x, **options, out=out), lambda out: plan(x, out):
        out = omnifft.zeros_like(expected)
        assert call(out) is out
        assert_allclose(np.asarray(out), expected, atol=1e-13)
    assert_allclose(np.asarray(plan(x)), expected, atol=1e-13, strict=True)


def test_out_may_be_the_input_or_in_host_memory(cpu_or_device):
    x, on_host = omnifft.asarray(REAL + 0j), np.zeros((6, 4)).T
    fft.fft(x, out=x)
    assert_allclose(np.asarray(x), np.fft.fft(REAL), atol=1e-14)
    fft.fht(x.real, 0.1, 0.5, out=on_host)
    assert_allclose(on_host, scipy.fft.fht(np.fft.fft(REAL).real, 0.1, 0.5), atol=1e-13)


def test_a_plan_keeps_its_scheme_and_its_steps():
    with omnifft.scheme("cpu:1") as scheme:
        plan = fft.plan(fft.rfft, (4, 6), float)
    plan(REAL)
    omnifft.cache.clear()
    before = scheme.stats()["plan_misses"]
    assert_allclose(omnifft.fuse(lambda x: 2 * plan(x))(REAL) / 2, plan(REAL), atol=1e-14)
    assert scheme.stats()["plan_misses"] == before
    assert "cpu:1" in str(plan.explain())
    for call in lambda: plan(REAL[1:]), lambda: plan(REAL.astype("f4")), lambda: plan(REAL, REAL.copy()):
        with pytest.raises(omnifft.InvalidArgumentError, match="this plan's"):
            call()


def test_numpys_forms_are_taken():
    with omnifft.scheme("cpu"):
        out = np.zeros((4, 6), complex)
        assert fft.fft(REAL, None, -1, None, out) is out
        assert_array_equal(fft.fft(a=REAL), out)
        for name in "fftn", "rfftn", "irfftn":
            arguments = REAL, (3, 5, 4), (0, 1, -2)
            assert_allclose(getattr(fft, name)(*arguments), getattr(np.fft, name)(*arguments), atol=1e-14)
        assert fft.rfft(REAL.T).flags.f_contiguous and fft.fft2(REAL.T).flags.f_contiguous
        with scipy.fft.set_backend(omnifft.scipy_backend, only=True):
            assert scipy.fft.rfft(REAL.T).flags.c_contiguous
