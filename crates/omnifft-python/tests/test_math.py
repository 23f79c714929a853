"""omnifft.math: that each name reaches its function, and how types promote. The Rust tests measure accuracy."""

import inspect
import re
from pathlib import Path

import numpy as np
import omnifft
import pytest
from numpy import pi
from numpy.testing import assert_allclose, assert_array_equal
from omnifft import math
from scipy import special

X, Y = np.array([0.125, 0.3, 0.625, 0.9]), np.array([0.7, -0.2, 1.5, 0.25])
N, M = np.array([1, 2, 6, 12], np.int32), np.array([7, -3, 2, 100], np.int32)
Z, SINGLE = X + 1j * Y, X.astype(np.float32)

SAME_IN_NUMPY = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh"
SAME_OF_SIGNED = "abs fabs floor ceil trunc rint isnan isinf isfinite signbit modf frexp"
SAME_OF_TWO = "minimum maximum divide hypot pow atan2 copysign fmin fmax fmod nextafter"
SAME_IN_SCIPY = "exp10 erf erfc erfcx erfinv erfcinv j0 j1 y0 y1"
CASES = {
    **{name: ([X], getattr(np, name)(X)) for name in SAME_IN_NUMPY.split()},
    **{name: ([Y], getattr(np, name)(Y)) for name in SAME_OF_SIGNED.split()},
    **{name: ([X, Y], getattr(np, name)(X, Y)) for name in SAME_OF_TWO.split()},
    **{name: ([X], getattr(special, name)(X)) for name in SAME_IN_SCIPY.split()},
    **{f"{name}pi": ([X], getattr(np, name)(pi * X)) for name in ("sin", "cos", "tan")},
    **{f"{name}pi": ([X], getattr(np, name)(X) / pi) for name in ("asin", "acos", "atan")},
    **{
        f"{name}_rounded": ([X, Y, "nearest"], f)
        for name, f in {"add": X + Y, "sub": X - Y, "mul": X * Y, "div": X / Y}.items()
    },
    "recip_rounded": ([X, "nearest"], 1 / X),
    "sqrt_rounded": ([X, "nearest"], np.sqrt(X)),
    "fma_rounded": ([X, Y, X, "nearest"], X * Y + X),
    "convert": ([Y, np.int16, "up"], np.ceil(Y)),
    "acosh": ([1 + X], np.acosh(1 + X)),
    "arg": ([Z], np.angle(Z)),
    "conj": ([Z], Z.conj()),
    "rsqrt": ([X], X**-0.5),
    "rsqrt_nearest": ([SINGLE], (SINGLE.astype(float) ** -0.5).astype(np.float32)),
    "rcbrt": ([X], 1 / np.cbrt(X)),
    "powi": ([X, N], X**N),
    "sincos": ([X], (np.sin(X), np.cos(X))),
    "sincospi": ([X], (np.sin(pi * X), np.cos(pi * X))),
    "atan2pi": ([X, Y], np.atan2(X, Y) / pi),
    "round": ([[0.5, -2.5]], [1, -3]),
    "llround": ([[0.5, -2.5]], [1, -3]),
    "fma": ([X, Y, X], X * Y + X),
    "fdim": ([X, Y], np.maximum(X - Y, 0)),
    "saturate": ([Y], Y.clip(0, 1)),
    "remainder": ([[5.0, 7.0], 4], [1, -1]),
    "remquo": ([[5.0, 7.0], 4], ([1, -1], [1, 2])),
    "ldexp": ([X, N], np.ldexp(X, N)),
    "ilogb": ([X], np.floor(np.log2(X))),
    "logb": ([X], np.floor(np.log2(X))),
    "to_bits": ([SINGLE], SINGLE.view(np.uint32)),
    "f32_from_bits": ([SINGLE.view(np.uint32)], SINGLE),
    "f64_from_bits": ([X.view(np.uint64)], X),
    "to_words": ([[1.0]], ([0x3FF00000], [0])),
    "from_words": ([[0x3FF00000], 0], [1.0]),
    "to_half_bits": ([SINGLE], SINGLE.astype(np.float16).view(np.uint16)),
    "from_half_bits": ([[0x3C00]], [1.0]),
    "normcdf": ([X], special.ndtr(X)),
    "normcdfinv": ([X], special.ndtri(X)),
    "tgamma": ([X], special.gamma(X)),
    "lgamma": ([X], special.gammaln(X)),
    "jn": ([2, X], special.jv(2, X)),
    "yn": ([2, X], special.yn(2, X)),
    "hankel01": ([Z], (special.hankel1(0, Z), special.hankel1(1, Z))),
    "clz": ([N], [31, 30, 29, 28]),
    "ffs": ([N], [1, 2, 2, 3]),
    "popc": ([N], [1, 1, 2, 2]),
    "brev": ([N.astype(np.uint8)], [128, 64, 96, 48]),
    "mulhi": ([N, 2**30], N // 4),
    "mul24": ([N.astype(np.int64), M], N * M),
    "hadd": ([N, M], (N + M) // 2),
    "rhadd": ([N, M], (N + M + 1) // 2),
    "sad": ([N, M, 5], abs(N - M) + 5),
    "byte_perm": ([0x33221100, 0x77665544, 0x0167], 0x00116677),
}


def test_every_function_has_a_case():
    assert sorted(CASES) == sorted(math.__all__)


def test_every_rust_function_is_here():
    sources = list((Path(__file__).parent / "../../omnifft-math/src").glob("*.rs"))
    if not sources:
        pytest.skip("NOT TESTED: it needs the Rust source")
    documented = re.compile(r'^ *///.*\n(?: *#.*\n)*(?:    fn|pub fn) (\w+)|^    ".*?" (\w+)\(', re.MULTILINE)
    names = {"".join(found) for source in sources for found in documented.findall(source.read_text())}
    assert names == set(math.__all__)


@pytest.mark.parametrize("name", CASES)
def test_each_function(scheme, name):
    arguments, expected = CASES[name]
    function = getattr(math, name)
    assert inspect.getdoc(function)
    result = function(*arguments)
    for ours, theirs in zip(
        *((result, expected) if isinstance(expected, tuple) else ([result], [expected])), strict=True
    ):
        assert_allclose(np.asarray(ours), theirs, rtol=1e-13)


@pytest.mark.parametrize(
    ("x", "y", "dtype"),
    [
        (SINGLE, 2.0, "f4"),
        (SINGLE, 2, "f4"),
        (SINGLE, 1j, "c8"),
        (SINGLE, X, "f8"),
        (SINGLE, np.float64(2), "f8"),
        (N, N, "f8"),
        (N.astype("i2"), 2, "f4"),
        (SINGLE.astype("f2"), 2, "f4"),
    ],
)
def test_types_promote_as_in_numpy(scheme, x, y, dtype):
    assert math.pow(x, y).dtype == dtype


@pytest.mark.parametrize(("x", "y"), [([7], [2]), (np.array([7], "i1"), np.array([2], "i1")), (7, [2])])
def test_integers_divide_as_in_numpy(scheme, x, y):
    assert_array_equal(np.asarray(math.divide(x, y)), np.array([3.5]), strict=True)


def test_numbers_give_a_number_on_the_host():
    with omnifft.scheme("cpu"):
        result = math.hypot(3, 4)
    assert (type(result), result) == (np.float64, 5)


def test_a_boolean_may_be_any_byte(scheme):
    x = np.array([0, 2, 255], np.uint8).view(bool)
    assert_array_equal(np.asarray(math.convert(x, np.int32)), [0, 1, 1])
    assert_array_equal(np.asarray(omnifft.fft.fftshift(x)).view(np.uint8), [1, 0, 1])


@pytest.mark.parametrize(
    "call",
    [
        lambda: math.erf(Z),
        lambda: math.popc(X),
        lambda: math.ldexp(X, X),
        lambda: math.ldexp(X, np.array([2**40])),
        lambda: math.mul24(2**40, 1),
        lambda: math.sin(X.astype(np.longdouble)),
        lambda: math.sin(["a"]),
        lambda: math.convert(Z, np.float32),
    ],
)
def test_a_wrong_type_is_refused(call):
    with pytest.raises(omnifft.UnsupportedError):
        call()


def test_a_number_that_does_not_fit_is_refused():
    with pytest.raises(omnifft.InvalidArgumentError, match="300 does not fit in int8"):
        math.minimum(N.astype(np.int8), 300)
