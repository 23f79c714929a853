"""Device arrays, against NumPy's."""

import operator
import pickle

import numpy as np
import omnifft
import pytest
from numpy.testing import assert_allclose, assert_array_equal

HOST = np.random.default_rng(2).standard_normal((3, 4, 5))


def test_a_pipeline_stays_on_the_device(device):
    x = omnifft.asarray(HOST)
    with omnifft.scheme(str(device), strict=True) as strict:
        spectrum = omnifft.fft.rfft(x)
        result = omnifft.fft.irfft(spectrum * omnifft.math.exp(-abs(spectrum) / 2), 5)[1:].sum(axis=0)
        assert strict.stats()["uploads"] == strict.stats()["downloads"] == 0
        with pytest.raises(omnifft.TransferRefusedError, match="omnifft.asarray"):
            omnifft.fft.rfft(HOST)
    spectrum = np.fft.rfft(HOST)
    assert_allclose(np.asarray(result), np.fft.irfft(spectrum * np.exp(-abs(spectrum) / 2), 5)[1:].sum(axis=0))


def test_outside_a_scope_an_array_brings_its_scheme(device):
    x = omnifft.asarray(HOST)
    device.__exit__()
    assert omnifft.fft.fft(x).scheme == device
    with omnifft.scheme("cpu"):
        assert_allclose(omnifft.fft.fft(x), np.fft.fft(HOST), atol=1e-14, strict=True)


KEYS = np.s_[1], np.s_[-1, 3, 2], np.s_[::-1, 1:], np.s_[..., ::-2], np.s_[None, 1, ..., None], np.s_[5:, 0], ()


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing(device, key):
    x = omnifft.asarray(HOST)
    assert_array_equal(np.asarray(x[key]), HOST[key], strict=True)
    assert_array_equal(np.asarray(x.T[key].reshape(-1)), HOST.T[key].reshape(-1), strict=True)


@pytest.mark.parametrize("key", [3, (0, 0, 0, 0), (..., ...), ([0], [1]), (0, slice(None), [1]), True, 0.5], ids=str)
def test_other_indices_are_refused(device, key):
    with pytest.raises(IndexError):
        omnifft.asarray(HOST)[key]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "lt", "le", "gt", "ge", "eq", "ne"])
def test_operators(device, name):
    function, whole = getattr(operator, name), np.arange(1, 6, dtype=np.int32)
    for x, y in [(HOST, HOST[0]), (whole, 3), (HOST.astype(np.float32), 0.5)]:
        for result, expected in [
            (function(omnifft.asarray(x), y), function(x, y)),
            (function(y, omnifft.asarray(x)), function(y, x)),
        ]:
            assert isinstance(result, omnifft.Array)
            assert_allclose(np.asarray(result), expected, rtol=2e-7 if x.dtype == "f4" else 1e-15, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: -x,
        lambda x: x**2,
        lambda x: 2.0**x,
        lambda x: (x * (1 + 2j)).conj().imag,
        lambda x: (x * (1 + 2j)).real,
        lambda x: x.imag,
        lambda x: ~(x > 0) | (x > 1) ^ (x < 2) & True,
        lambda x: x.astype(np.int16),
        lambda x: x.reshape(6, -1),
        lambda x: np.sum(x, axis=(0, -1)),
        lambda x: x.mean(1, keepdims=True),
        lambda x: x.min(),
        lambda x: (x > 1).max(0),
        lambda x: x.argmin(2),
        lambda x: np.argmax(x),
    ],
)
def test_methods(device, function):
    result = function(omnifft.asarray(HOST))
    assert isinstance(result, omnifft.Array)
    assert_allclose(np.asarray(result), function(HOST), rtol=1e-13, strict=True)


def test_one_element_is_a_number(device):
    x = omnifft.asarray([4, 9, 2])
    assert (x.max().item(), float(x[0]), "abc"[x.argmax()], len(x), [int(v) for v in x]) == (9, 4.0, "b", 3, [4, 9, 2])
    with pytest.raises(omnifft.InvalidArgumentError, match="not one number"):
        bool(x)


def test_an_array_pickles_as_numpys(device):
    copy = pickle.loads(pickle.dumps(omnifft.asarray(HOST)[1]))
    assert type(copy) is np.ndarray
    assert_array_equal(copy, HOST[1], strict=True)


def test_numpy_writes_to_its_own_arrays(device):
    x, total = omnifft.asarray(HOST), HOST.copy()
    operator.iadd(total, x)
    assert_array_equal(total, 2 * HOST)
    with pytest.raises(omnifft.UnsupportedError, match="cannot write"):
        np.add.at(x, 0, 1)


def test_narrow_types_behave_as_in_numpy(device):
    x = omnifft.asarray([0, 255], np.uint8)
    assert np.asarray(x > -1).all()
    assert not np.asarray(x == 511).any()
    assert abs(x > 0).dtype == bool
    with pytest.raises(omnifft.UnsupportedError, match="use ~"):
        operator.neg(x > 0)
    assert f"{x[1]:.1f}" == "255.0"


@pytest.mark.parametrize(
    ("base", "exponent"),
    [
        (np.array([10**9 + 1, -3, 0]), 2),
        (np.array([3, -1, 0, 2]), np.array([40, 2**62 + 1, 0, 64])),
        (np.array([3, 200], "u1"), 5),
        (np.array([2, 3], "i2"), np.array([0.5], "f4")),
        (np.array([True, False]), np.array([False, True])),
        (2, np.array([0, 62])),
    ],
)
def test_powers_of_integers_are_numpys(device, base, exponent):
    operands = [omnifft.asarray(x) if isinstance(x, np.ndarray) else x for x in (base, exponent)]
    result, expected = np.asarray(operator.pow(*operands)), base**exponent
    assert result.dtype == expected.dtype
    assert result.tolist() == (pytest.approx(expected) if expected.dtype.kind == "f" else expected.tolist())


@pytest.mark.parametrize("exponent", [-1, np.array([1, -1])], ids=str)
def test_integers_have_no_negative_powers(device, exponent):
    with pytest.raises(ValueError, match="negative"):
        omnifft.asarray([1, 2]) ** exponent


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_signed_and_unsigned_integers_compare_exactly(device, name):
    function = getattr(operator, name)
    signed, unsigned = np.array([[-1], [2**53], [2**53 + 1]]), np.array([0, 2**53, 2**64 - 1], "u8")
    for x, y in [(signed, unsigned), (unsigned, signed), (unsigned, 2**64 - 2), (signed, 2**63)]:
        assert_array_equal(np.asarray(function(omnifft.asarray(x), y)), function(x, y), strict=True)


class Metres(np.ndarray):
    unit = "m"


@pytest.mark.parametrize(
    "other", [np.ma.masked_array([1, 1e20], [0, 1]), np.ones(2).view(Metres)], ids=["mask", "unit"]
)
def test_masks_and_units_are_not_dropped(device, other):
    for call in [lambda: omnifft.asarray(np.ones(2)) * other, lambda: omnifft.math.sqrt(other)]:
        with pytest.raises(TypeError, match="omnifft has no (masked|units)"):
            call()


def test_a_masked_array_on_the_left_keeps_its_mask(device):
    assert (np.ma.masked_array([1, 1e20, 3], [0, 1, 0]) * omnifft.asarray(np.ones(3))).sum() == 4


def test_a_power_of_one_half_is_the_square_root(device):
    assert np.asarray(omnifft.asarray([-4 + 0j]) ** 0.5).tolist() == [2j]


def test_membership_looks_at_every_element(device):
    x = +omnifft.asarray([[1, 2], [3, 4]])
    assert (3 in x, 5 in x, 3 in x[2:]) == (True, False, False)


def test_methods_do_what_their_functions_do(device):
    values = np.arange(6.0).reshape(2, 3)
    x = omnifft.asarray(values)
    for method in [
        lambda a: a.sum(where=values > 2),
        lambda a: (a * 1j).max(),
        lambda a: (a + 1).prod(0),
        lambda a: divmod(a, 4)[1] + divmod(7, a + 1)[0],
        lambda a: round(a.sum() / 7, 2),
        lambda a: a.copy("C").reshape(3, 2, order="F"),
    ]:
        np.testing.assert_array_equal(np.asarray(method(x)), method(values))
