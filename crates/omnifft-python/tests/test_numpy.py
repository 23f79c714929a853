"""NumPy's functions on device arrays and on traced ones, against NumPy itself."""

import numpy as np
import omnifft
import pytest
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

HOST = np.random.default_rng(4).standard_normal((3, 4, 6))
EDGES = np.array([0.0, -0.0, 0.5, -2.5, 7.0, np.inf, -np.inf, np.nan])
WHOLE = np.array([0, 1, -1, 7, -7, 8, 127, -128], np.int8)


def written(x, key, values):
    x = x.copy()
    x[key] = values
    return x


# Each takes `HOST`. Several results make one kernel, so that a device compiles few.
FUNCTIONS = {
    "views": lambda x: (
        np.moveaxis(x, 0, -1),
        np.flip(x, (0, 2)),
        np.expand_dims(x, (0, -1)).squeeze(0),
        x.transpose(1, 2, 0).reshape(2, -1, 9),
        np.broadcast_to(x[0, :1], (2, 4, 6)),
        sliding_window_view(x, (2, 3), (1, 2))[..., ::2, :, :],
    ),
    "joins": lambda x: (
        np.concatenate([x, x[:1] > 0, HOST]),
        np.stack([x, -x], -1),
        np.hstack([x[0, 0], 1.5]),
        np.vstack([x[0], x[1, 0]]),
        np.tile(x[0], (2, 1, 2)),
        np.repeat(x, 2, 1),
    ),
    "shifts": lambda x: (np.roll(x, 7), np.roll(x, (1, -2), (0, 2)), np.fft.fftshift(x), np.diff(x, 2, 1)),
    "pads": lambda x: (
        np.pad(x, 1),
        np.pad(x[0], ((1, 0), (2, 1)), constant_values=(3, 4)),
        *(np.pad(x[0], (2, 9), mode) for mode in ("edge", "reflect", "symmetric", "wrap")),
    ),
    "sums": lambda x: (
        np.std(x, 1, ddof=1, keepdims=True),
        np.var(x * 1j),
        np.median(x, (0, 2)),
        np.linalg.norm(x, axis=-1),
        np.add.reduce(x > 0),
        np.cumsum(x),
        x.sum(()),
    ),
    "tests": lambda x: (np.any(x > 2, 0), np.all(x < 2), np.count_nonzero(x > 0, -1), x.argmin(1, keepdims=True)),
    "products": lambda x: (
        x @ x[0].T,
        x[0, 0] @ x.mT,
        np.vdot(x * 1j, x),
        np.outer(x[0], x[1, 1]),
        (x > 0) @ WHOLE[:6],
    ),
    "formulas": lambda x: (
        np.where(x > 0, x, 0),
        np.clip(x, -0.5, HOST[0]),
        np.round(x, 2),
        np.angle(x + 1j, deg=True),
        np.unwrap(4 * x),
        np.sinc(x),
        scipy.special.erf(x),
    ),
    "lookups": lambda x: (
        x[:, [3, -1]],
        x[1, np.array([[0], [2]]), ::2],
        x[..., HOST[0, 0] > 0],
        np.take(x, [-1, 99], mode="clip"),
        np.take_along_axis(x, x.argmax(1, keepdims=True), 1),
        np.searchsorted(np.cumsum(abs(x[0, 0])), abs(x)),
    ),
    "writes": lambda x: (
        written(x, np.s_[1, 1:3], x[0, 0]),
        written(x, np.s_[..., 4::-2], x[..., :3]),
        written(x, x > 0, 0),
        written(x, HOST[..., 0] > 0, x[HOST[..., 0] > 0] * 2),
    ),
    "creation": lambda x: (np.zeros_like(x, "i2"), np.full((2, 3), 1j, like=x), np.arange(3, like=x), np.ones_like(x)),
    "transforms": lambda x: (np.fft.irfft2(np.fft.rfft2(x, (4, 8))), np.fft.hfft(a=x, n=7), np.fft.ifft(x, 2, 0)),
}


def assert_same(results, expected, kind=None):
    for ours, theirs in zip(results, expected, strict=True):
        assert kind is None or isinstance(ours, kind)
        assert_allclose(np.asarray(ours), theirs, rtol=1e-12, atol=1e-14, strict=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_stays_on_the_device(device, name):
    assert_same(FUNCTIONS[name](omnifft.asarray(HOST)), FUNCTIONS[name](HOST), omnifft.Array)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_fuses(cpu_or_device, name):
    assert_same(omnifft.fuse(FUNCTIONS[name])(HOST), FUNCTIONS[name](HOST))


UFUNCS = sorted({x for x in vars(np).values() if isinstance(x, np.ufunc) and not x.signature}, key=str)
WITHOUT_KERNEL = {"bitwise_count", "gcd", "isnat", "lcm", "logaddexp2", "nextafter", "spacing"}


@pytest.mark.parametrize(
    "values", [EDGES, EDGES.astype("f2"), WHOLE, WHOLE.astype("u8"), WHOLE > 0], ids=lambda x: x.dtype.name
)
@pytest.mark.parametrize("ufunc", [x for x in UFUNCS if x.__name__ not in WITHOUT_KERNEL], ids=lambda x: x.__name__)
def test_a_ufunc_has_numpys_values_at_the_edges(ufunc, values):
    operands = [values[:, None], abs(values) if ufunc is np.power else values][: ufunc.nin]
    if ufunc is np.power and values is WHOLE:
        operands[1] = operands[1][:-1]
    with np.errstate(all="ignore"), omnifft.scheme("cpu"):
        try:
            expected = ufunc(*operands)
        except TypeError:
            with pytest.raises(TypeError):
                omnifft.fuse(ufunc)(*operands)
            return
        results = omnifft.fuse(ufunc)(*operands)
    for ours, theirs in zip(*((results, expected) if ufunc.nout > 1 else ([results], [expected])), strict=True):
        if ufunc is np.reciprocal and values.dtype.kind != "f":
            # NumPy's integer reciprocal of 0 is whatever the processor makes of it.
            ours, theirs = ours[values != 0], theirs[values != 0]
        tolerance = 4 * np.finfo(theirs.dtype).eps if theirs.dtype.kind == "f" else 0
        assert_allclose(ours, theirs, rtol=tolerance, strict=True)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_search_puts_nan_last(side):
    with omnifft.scheme("cpu"):
        for values in EDGES, WHOLE:
            search = omnifft.fuse(lambda a, v: np.searchsorted(a, v, side))
            assert_array_equal(search(np.sort(values), values), np.searchsorted(np.sort(values), values, side))


def test_a_strict_scheme_refuses_only_hidden_downloads(device):
    x = omnifft.asarray(HOST)
    with omnifft.scheme(str(device), strict=True) as strict:
        before = device.stats()["downloads"]
        result = np.exp(x).sum(axis=0) + np.zeros_like(x)[0] + omnifft.ones(6)
        assert (device.stats()["downloads"], strict.stats()["downloads"]) == (before, 0)
        for call in lambda: np.sort(x), lambda: np.spacing(x), lambda: np.add(x, 1, out=HOST.copy()):
            with pytest.raises(omnifft.TransferRefusedError, match="numpy.asarray"):
                call()
        assert_allclose(np.asarray(result), np.exp(HOST).sum(0) + 1)


def test_a_function_with_no_kernel_runs_on_a_copy_and_loses_no_write(device):
    x = omnifft.asarray(HOST)
    result = np.sort(x)
    assert type(result) is np.ndarray
    assert_array_equal(result, np.sort(HOST))
    assert result.flags.writeable
    for write in lambda: np.put(x, 0, 1), lambda: np.fill_diagonal(x[0], 1):
        with pytest.raises(ValueError, match="read-only"):
            write()
    with pytest.raises(omnifft.UnsupportedError, match="cannot write"):
        np.prod(HOST, axis=0, out=x[0])


def test_numpy_writes_to_a_device_array(device):
    x, expected = omnifft.asarray(HOST), HOST.copy()
    for array in x, expected:
        np.multiply(array, 2, out=array, where=array > 0)
        np.exp(HOST[0, 0], out=array[0])
        np.sum(array, axis=0, out=array[1])
        np.copyto(array[2, 0], 5)
        array[array < 0] *= 3
    assert_allclose(np.asarray(x), expected, rtol=1e-13)


@pytest.mark.parametrize("indices", [[4], [-5]])
def test_an_index_out_of_range_is_an_error(device, indices):
    x = omnifft.asarray(HOST)
    for call in (
        lambda: x[:, indices],
        lambda: x[:, omnifft.asarray(indices)],
        lambda: omnifft.fuse(lambda x: x[:, indices])(x),
    ):
        with pytest.raises(IndexError, match="out of bounds"):
            call()


def test_arrays_are_created_where_the_scheme_computes(cpu_or_device):
    for name, arguments in [("zeros", [(2, 3)]), ("ones", [2, "c8"]), ("full", [(), 7]), ("arange", [1, 2, 0.25])]:
        made = getattr(omnifft, name)(*arguments)
        assert isinstance(made, np.ndarray if cpu_or_device.is_host else omnifft.Array)
        assert_array_equal(np.asarray(made), getattr(np, name)(*arguments), strict=True)
        made[...] = 1
    assert_array_equal(np.asarray(omnifft.linspace(0, 1, 3)), [0, 0.5, 1])
    assert_array_equal(np.asarray(omnifft.where([True, False], omnifft.full_like(WHOLE[:2], 3), 5)), np.int8([3, 5]))


@pytest.mark.parametrize("values", [HOST[0], np.arange(6000).reshape(2, 3, -1), np.float32(0.1), np.ones((0, 2))])
def test_an_array_prints_as_numpys(device, values):
    x = omnifft.asarray(values)
    before = device.stats()["downloaded_bytes"]
    assert str(x) == f"{x}" == str(values)
    assert repr(x).startswith("omnifft.Array(") and repr(x).endswith(f"dtype={x.dtype}, scheme='{device}')")
    assert device.stats()["downloaded_bytes"] - before < 2000


def test_what_numpy_lacks(cpu_or_device):
    def extras(x, pairs):
        frames = omnifft.frames(x, 4, 2)
        return (
            frames,
            omnifft.overlap_add(frames, 2),
            omnifft.moving_sum(x, 3),
            omnifft.iq(pairs),
            *omnifft.find(x, x > 3, 3),
        )

    x, pairs = np.arange(6.0), np.int16([1, 2, 3, 4])
    expected = (
        [[0, 1, 2, 3], [2, 3, 4, 5]],
        [0, 1, 4, 6, 4, 5],
        [3, 6, 9, 12],
        [1 + 2j, 3 + 4j],
        2,
        [4, 5, 6],
        [4, 5, 0],
    )
    for function in extras, omnifft.fuse(extras):
        for ours, theirs in zip(function(x, pairs), expected, strict=True):
            assert_array_equal(np.asarray(ours), theirs)
    assert np.asarray(omnifft.indices(HOST, 1)).tolist() == [[[0], [1], [2], [3]]]
