"""Assignment and in-place operators on device arrays, against NumPy's."""

import copy
import operator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import omnifft
import pytest
from numpy.testing import assert_array_equal

WHOLE = np.arange(24).reshape(4, 6)


def damp(x):
    x *= 0.5


def shift_over_itself(x):
    x[1:] = x[:-1]
    x[:, ::-1] += x


def assign_numbers_and_host_data(x):
    x[0, 0] = 7
    x[1] = np.array([[1, 2, 3, 4, 5, 6]])
    x[2:, ::2] = np.array([True, False, True])
    x[4:] = 1


def write_through_views(x):
    x.T[1] -= 3
    x[:, ::2].reshape(-1)[5] = -1
    x[1:3, :4].reshape(2, 2, 2)[1] *= 2
    x[..., 3, 3] += 1


def write_to_copies(x):
    for other in x.T.reshape(-1), x.copy(), copy.copy(x), copy.deepcopy(x), x.astype(x.dtype), x + 0:
        other *= 0


def keep_scalars(x):
    x[0, 1], x[0, 2] = x[0, 2], x[0, 1]
    total = first = x[1, 1]
    total += x[2, 2]
    x[3, 0], x[3, 1] = first, total
    total = first = x.sum()
    total /= 2
    x[3, 2], x[3, 3] = first, total


def write_to_arrays_of_no_axes(x):
    total = other = x[1, 1][...]
    total += 1
    x[0, 0] = other


def write_parts(x):
    x.real[0] = 5
    x[1:].real *= 2
    if x.dtype.kind == "c":
        x.imag = x.real[::-1]
        part = x.T.imag
        part += 1


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize(
    "program",
    [
        damp,
        shift_over_itself,
        assign_numbers_and_host_data,
        write_through_views,
        write_to_copies,
        keep_scalars,
        write_to_arrays_of_no_axes,
        write_parts,
    ],
)
def test_a_program_leaves_what_it_does_in_numpy(device, program, dtype):
    ours, theirs = omnifft.asarray(WHOLE, dtype), WHOLE.astype(dtype)
    program(ours)
    program(theirs)
    assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize(
    "name", ["iadd", "isub", "imul", "ipow", "iand", "ior", "ixor", "ifloordiv", "imod", "ilshift", "irshift"]
)
def test_in_place_operators_keep_the_array_and_its_type(device, name):
    function, ours, other = getattr(operator, name), omnifft.asarray(WHOLE, "i2"), np.arange(1, 7)
    assert function(ours, other) is ours
    assert_array_equal(np.asarray(ours), function(WHOLE.astype("i2"), other), strict=True)


@pytest.mark.parametrize(
    ("write", "error"),
    [
        (lambda x: operator.itruediv(x, 2), TypeError),
        (lambda x: operator.iadd(x[0], x), ValueError),
        (lambda x: operator.setitem(x, 0, [1, 2]), ValueError),
        (lambda x: operator.setitem(x, 4, 0), IndexError),
        (lambda x: operator.setitem(x[0, 0], (), 1), TypeError),
        (lambda x: operator.setitem(x.imag[0], 0, 1), ValueError),
        (lambda x: operator.setitem(x, (0, 0), np.float64("nan")), ValueError),
        (lambda x: operator.setitem(x, (0, 0), np.uint64(2**63)), OverflowError),
        (lambda x: setattr(x, "imag", 1), TypeError),
    ],
)
def test_a_refused_write_changes_nothing(device, write, error):
    x = omnifft.asarray(WHOLE)
    with pytest.raises(error):
        write(x)
    assert_array_equal(np.asarray(x), WHOLE)


def test_dropping_imaginary_parts_warns(device):
    x = omnifft.asarray(np.zeros(2))
    with pytest.warns(np.exceptions.ComplexWarning):
        x[:] = omnifft.asarray([1 + 2j, 3])
    assert_array_equal(np.asarray(x), [1, 3])


def test_writing_in_place_moves_no_data(device):
    x = omnifft.asarray(WHOLE, "f4")
    with omnifft.scheme(str(device), strict=True) as strict:
        before = strict.stats()["downloads"], device.stats()["downloads"]
        damp(x)
        shift_over_itself(x)
        assert (strict.stats()["downloads"], device.stats()["downloads"]) == before


def test_threads_write_to_their_own_rows(device):
    x, y = omnifft.asarray(np.zeros((4, 8))), omnifft.asarray(np.ones((4, 8)))

    def work(row):
        source, target = (x, y) if row % 2 else (y, x)
        for _ in range(20):
            source[row] += 1
            target[row] = source[row]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    for array in x, y:
        assert_array_equal(np.asarray(array), np.repeat([[21], [20], [21], [20]], 8, axis=1))


def test_a_view_that_numpy_makes_of_a_download_is_read_only(device):
    x = omnifft.asarray(np.ones((2, 2)))
    for view in np.split(x, 2)[0], np.fliplr(x), np.atleast_2d(x):
        with pytest.raises(ValueError, match="read-only"):
            view[...] = 0
