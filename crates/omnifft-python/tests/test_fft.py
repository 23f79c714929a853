"""omnifft.fft and the backend, against SciPy's own transforms."""

import inspect

import numpy as np
import omnifft
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal
from omnifft import fft

BACKEND_CONTROL = {"register_backend", "set_backend", "set_global_backend", "skip_backend"}
TRANSFORMS = [name for name in fft.__all__ if "overwrite_x" in inspect.signature(getattr(fft, name)).parameters]
REAL = np.random.default_rng(1).standard_normal((3, 10, 6))


def test_it_has_scipys_functions_with_their_parameters():
    assert set(fft.__all__) - {"Plan", "plan"} == set(scipy.fft.__all__) - BACKEND_CONTROL
    for name in [*TRANSFORMS, "fht", "ifht", "fhtoffset", "fftshift", "ifftshift"]:
        ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (fft, scipy.fft))
        assert list(ours)[: len(theirs)] == list(theirs), name
        assert all(ours[key].default == theirs[key].default for key in list(theirs)[1:]), name


@pytest.mark.parametrize("name", TRANSFORMS)
def test_each_transform_agrees_with_scipy(scheme, name):
    x = REAL if name.startswith(("rfft", "ihfft")) else REAL + 1j * REAL[::-1]
    options = {"s": (4, 12), "axes": (2, 1)} if name[-1] in "2n" else {"n": 12, "axis": 1}
    result = getattr(fft, name)(x, norm="ortho", **options)
    assert isinstance(result, np.ndarray if scheme.is_host else omnifft.Array)
    assert_allclose(np.asarray(result), getattr(scipy.fft, name)(x, norm="ortho", **options), atol=1e-14, strict=True)


def unaligned(x):
    result = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    result[...] = x
    return result


def field(x):
    records = np.zeros(x.shape, [("weight", "f8"), ("value", "c16")])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "reversed": lambda x: x[::-1, ::-2],
    "transposed": lambda x: x.T,
    "broadcast": lambda x: np.broadcast_to(x[0], (2, 10, 6)),
    "reversed broadcast": lambda x: np.broadcast_to(x[0, ::-3, ::-1], (2, 4, 6))[::-1],
    "empty reversed": lambda x: x[::-1, ::-1][:0],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
    "field": field,
    "empty": lambda x: x[:0],
    "list": lambda x: x.tolist(),
    "half": lambda x: x.astype(np.float16),
    "integer": lambda x: (10 * x).astype(np.int16),
    "boolean": lambda x: x > 0,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_type_is_read(scheme, layout):
    x = LAYOUTS[layout](REAL)
    # Some versions of SciPy refuse a stride that is not a whole number of elements, so it gets a copy.
    expected = scipy.fft.fft(np.array(x))
    assert_allclose(np.asarray(fft.fft(x)), expected, atol=200 * np.finfo(expected.dtype).eps, strict=True)


def test_shifts_keep_the_type(scheme):
    x = np.arange(15, dtype=np.int8).reshape(3, 5)
    assert_array_equal(np.asarray(fft.fftshift(x)), np.fft.fftshift(x), strict=True)
    assert_array_equal(np.asarray(fft.ifftshift(x, axes=1)), np.fft.ifftshift(x, axes=1), strict=True)


def test_hankel_transforms_agree_and_warn_when_singular(scheme):
    offset = fft.fhtoffset(0.1, 0.5, bias=0.2)
    assert offset == pytest.approx(scipy.fft.fhtoffset(0.1, 0.5, bias=0.2), abs=1e-14)
    assert_allclose(np.asarray(fft.fht(REAL, 0.1, 0.5, offset, 0.2)), scipy.fft.fht(REAL, 0.1, 0.5, offset, 0.2))
    with pytest.warns(UserWarning, match="singular inverse"):
        fft.ifht(REAL, 0.1, -0.5, bias=0.5)


def test_fast_lengths():
    assert [fft.next_fast_len(n) for n in (0, 11, 1021)] == [0, 12, 1024]
    assert [fft.prev_fast_len(n, real=True) for n in (0, 11, 1021)] == [0, 10, 1008]


def test_workers_replace_the_schemes_threads():
    with omnifft.scheme("cpu:3"):
        assert fft.get_workers() == 3
        with fft.set_workers(2):
            assert fft.get_workers() == 2
            assert_allclose(fft.fft(REAL), scipy.fft.fft(REAL), atol=1e-14)
        assert fft.get_workers() == 3


def test_the_backend_gives_host_data_a_numpy_result(scheme):
    before = scheme.stats()
    with scipy.fft.set_backend(omnifft.scipy_backend, only=True):
        result = scipy.fft.rfft(x=REAL, n=8)
    assert type(result) is np.ndarray
    assert_allclose(result, np.fft.rfft(REAL, 8), atol=1e-14)
    after = scheme.stats()
    assert after["plan_hits"] + after["plan_misses"] > before["plan_hits"] + before["plan_misses"]


def test_the_backend_leaves_a_device_array_there(device):
    with scipy.fft.set_backend(omnifft.scipy_backend, only=True):
        result = scipy.fft.dct(omnifft.asarray(REAL))
    assert isinstance(result, omnifft.Array)
    assert_allclose(np.asarray(result), scipy.fft.dct(REAL), atol=1e-13)


def test_the_backend_declines_long_double():
    x = REAL.astype(np.longdouble)
    with scipy.fft.set_backend(omnifft.scipy_backend):
        assert scipy.fft.fft(x).dtype == np.clongdouble
    with pytest.raises(omnifft.UnsupportedError, match=str(x.dtype)):
        fft.fft(x)


class OnAnotherDevice:
    def __dlpack_device__(self):
        return 2, 0

    def __array__(self, *arguments, **options):
        raise TypeError("no implicit conversion")


@pytest.mark.parametrize(
    ("x", "options"),
    [(OnAnotherDevice(), {}), (REAL, {"plan": object()}), (np.ones((1,) * 34), {})],
    ids=["device", "plan", "axes"],
)
def test_the_backend_declines_what_it_cannot_take(x, options):
    assert omnifft.scipy_backend.__ua_function__(scipy.fft.fft, (x,), options) is NotImplemented


def test_the_backend_declines_what_the_scheme_cannot_compute(monkeypatch):
    def refuse(*arguments):
        raise omnifft.UnsupportedError("this device has no f64")

    monkeypatch.setattr(omnifft._core, "transform", refuse)
    with scipy.fft.set_backend(omnifft.scipy_backend):
        assert_allclose(scipy.fft.fft(REAL), np.fft.fft(REAL), atol=1e-14)


@pytest.mark.parametrize(
    ("text", "workers", "threads"), [("cpu", 1, 1), ("cpu", 3, 3), ("cpu:4", 1, 4), ("cpu:4", 3, 3)]
)
def test_the_backend_takes_only_the_threads_that_were_asked_for(monkeypatch, text, workers, threads):
    seen, transform = [], omnifft._core.transform
    monkeypatch.setattr(omnifft._core, "transform", lambda on, *rest: seen.append(on.threads) or transform(on, *rest))
    with omnifft.scheme(text), scipy.fft.set_backend(omnifft.scipy_backend), scipy.fft.set_workers(workers):
        scipy.fft.fft(REAL)
    assert seen == [threads]
