"""Random programs in NumPy's style give the same values and types on the host, on a device and fused."""

import operator
import os
import random

import numpy as np
import omnifft
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TYPES = ["?", "i1", "u1", "i2", "u4", "i8", "u8", "f4", "f8", "c8", "c16"]
STEPS = 8


def assigned(x, y):
    x = x.copy()
    x[..., ::2] = y[..., 1::2]
    return x


def scaled(x, y):
    x = x.copy()
    part = x[..., 1:]
    part *= y[..., :1]
    return x


# None jumps with the last bit of a float, which is where two right answers may differ.
SMOOTH = [
    *(operator.add, operator.sub, operator.mul, np.maximum, assigned, scaled),
    lambda x, y: x / (abs(y) + 1.5),
    lambda x, y: x @ y.T @ y,
    lambda x, y: np.concatenate([x[..., 2:], y[..., :2]], -1),
    lambda x, _: x * 3,
    lambda x, _: 0.5 - x,
    lambda x, _: x * 1j,
    lambda x, _: x**2,
    lambda x, _: -x,
    lambda x, _: abs(x),
    lambda x, _: x.real,
    lambda x, _: x.conj()[..., ::-1],
    lambda x, _: np.sqrt(abs(x) + np.float32(1)),
    lambda x, _: np.roll(x, 1),
    lambda x, _: x.cumsum(-1),
    lambda x, _: x - x.mean(0),
    lambda x, _: x + x.sum(-1, keepdims=True),
    lambda x, _: x.astype(np.promote_types(x.dtype, np.float32)),
    lambda x, _: omnifft.fft.fft(x),
    lambda x, _: omnifft.fft.irfft(x[..., :3]),
]
EXACT = [
    *(operator.floordiv, operator.mod, operator.and_, operator.xor, operator.lshift, operator.lt, operator.eq),
    lambda x, y: np.where(x > 2, y, 1),
    lambda x, _: x.astype(np.int16),
    lambda x, _: x + x.argmax(0),
    lambda x, _: ~x,
]


def random_program(seed):
    """Arguments, and a function of them that NumPy runs with no error and no large float."""
    chance, steps = random.Random(seed), []
    values = [np.random.default_rng([seed, at]).integers(-4, 9, (3, 4)).astype(chance.choice(TYPES)) for at in range(3)]
    while len(steps) < STEPS:
        first, second = chance.randrange(len(values)), chance.randrange(len(values))
        step = chance.choice(SMOOTH + EXACT * ({values[first].dtype.kind, values[second].dtype.kind} <= set("biu")))
        try:
            with np.errstate(all="ignore"), omnifft.scheme("cpu"):
                result = step(values[first], values[second])
        except TypeError:
            continue
        is_lossy = step is assigned and not np.can_cast(values[second].dtype, values[first].dtype, "same_kind")
        is_tame = result.dtype.kind in "biu" or max(abs(x).max() for x in (result, values[first], values[second])) < 1e3
        if is_tame and not is_lossy and not (step is np.maximum and result.dtype.kind == "c"):
            values.append(result)
            steps.append((step, first, second))

    def program(*arguments):
        made = list(arguments)
        for step, first, second in steps:
            made.append(step(made[first], made[second]))
        return made[len(arguments) :]

    return program, values[:3], values[3:]


def assert_agree(results, expected):
    for ours, theirs in zip(results, expected, strict=True):
        if theirs.dtype.kind in "biu":
            assert_array_equal(np.asarray(ours), theirs, strict=True)
        else:
            # A step may have been in single precision, on values of up to 1,000.
            assert_allclose(np.asarray(ours), theirs, rtol=1e-5, atol=1e-3, strict=True)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("seed", range(200 if os.environ.get("OMNIFFT_TEST_FULL") else 8))
def test_a_device_agrees_with_the_cpu(device, seed):
    program, arguments, expected = random_program(seed)
    assert_agree(program(*map(omnifft.asarray, arguments)), expected)
    assert_agree(omnifft.fuse(program)(*arguments), expected)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_a_fused_program_agrees_with_numpy():
    for seed in range(300):
        program, arguments, expected = random_program(seed)
        with omnifft.scheme("cpu"):
            assert_agree(omnifft.fuse(program)(*arguments), expected)
