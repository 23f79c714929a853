"""When a fused function is traced, what it takes and gives, and its errors."""

import collections
import dataclasses
import math
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import omnifft
import pytest
import scipy.fft
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal
from omnifft import fft

REAL = np.random.default_rng(5).standard_normal((3, 16))


@pytest.fixture(autouse=True)
def on_the_cpu():
    with omnifft.scheme("cpu"):
        yield


def counting(function):
    """The fused function, and a list with an entry for each time that its Python has run."""
    runs = []
    return omnifft.fuse(lambda *args, **kwargs: runs.append(1) or function(*args, **kwargs)), runs


@omnifft.fuse
def smooth(x, width=1.0):
    """Low-pass."""
    return fft.irfft(fft.rfft(x) * np.exp(-width * fft.rfftfreq(16)))


def test_a_pipeline_takes_few_passes(cpu_or_device):
    @omnifft.fuse
    def search(bank, data):
        power = abs(fft.ifft(bank.conj() * data, 1024)) ** 2
        return power.argmax(-1), power.max(-1)

    bank, data = np.ones((4, 512), np.complex64), np.ones(512, np.complex64)
    samples, powers = search(bank, data)
    assert (np.asarray(samples).tolist(), np.asarray(powers).tolist()) == ([0] * 4, [0.25] * 4)
    explanation = search.explain(bank, data)
    assert explanation.passes <= 2 and explanation.backends and explanation.steps[0] in str(explanation)


def test_a_plain_call_is_explained():
    result, explanation = omnifft.explain(fft.rfft, REAL, n=8)
    assert_allclose(result, np.fft.rfft(REAL, 8), atol=1e-14)
    assert explanation.passes >= 1 and "8" in str(explanation)


def test_it_traces_once_for_each_set_of_types():
    def function(x, gain):
        return np.fft.irfft(np.fft.rfft(x)[..., 1:] * (2 * gain))[..., -3:].reshape(-1)

    fused, runs = counting(function)
    for x, gain in [(REAL, 1.5), (REAL[:2, :10], 2.5), (REAL[:1], -1.0)]:
        assert_allclose(fused(x, gain), function(x, gain), atol=1e-13)
    assert len(runs) == 1
    assert fused(REAL.astype("f4"), 0.5).dtype == "f4"
    assert len(runs) == 2


def test_a_function_that_reads_a_shape_is_traced_for_each():
    fused, runs = counting(lambda x: x / len(x))
    assert [fused(np.ones(n))[0] for n in (2, 4, 2)] == [0.5, 0.25, 0.5]
    assert len(runs) == 2


@pytest.mark.parametrize(
    ("function", "numbers", "traces"),
    [
        (lambda x, t: x * np.exp(-t / 3) + t**2, [0.5, 2.0, -1.0], 1),
        (lambda x, t: x * np.exp(-1j * t * np.arange(16)), [0.5, 2.0], 1),
        (lambda x, t: np.exp(t * x), [1j, 2j, 1 + 1j], 2),
        (lambda x, t: x / t if t > 0 else x, [1.0, 2.0, 0.0, -1.0], 2),
        (lambda x, t: x * math.sqrt(t), [4.0, 9.0, 4.0], 2),
        (lambda x, n: x + n, [1, 2, 3], 1),
        (lambda x, n: x * 2**n, [1, 2, -1], 2),
        (lambda x, n: np.fft.fft(x, 2 * n)[..., :n] * isinstance(n, int), [3, 4, 3], 2),
        (lambda x, n: x[:, :n] * np.hanning(n) * np.fft.fftfreq(n, 0.5), [5, 6], 2),
        (lambda x, mode: x.sum(-1) if mode == "sum" else x.max(), ["sum", "max", "sum"], 2),
        (lambda x, axes: x.sum(axes), [(0,), (0, 1)], 2),
    ],
)
def test_a_number_is_traced_again_only_where_its_value_is_needed(function, numbers, traces):
    fused, runs = counting(function)
    for number in numbers:
        assert_allclose(fused(REAL, number), function(REAL, number), atol=1e-13, strict=True)
    assert len(runs) == traces


def test_another_librarys_code_gets_real_numbers():
    def function(x, deviation):
        return x * np.sort(np.arange(16) / deviation) * scipy.signal.windows.gaussian(16, deviation)

    for deviation in 2.0, 3.0:
        assert_allclose(omnifft.fuse(function)(REAL, deviation), function(REAL, deviation))


def test_scipys_transforms_fuse_under_the_backend():
    with scipy.fft.set_backend(omnifft.scipy_backend):
        assert_allclose(omnifft.fuse(lambda x: scipy.fft.dct(x * 1j))(REAL), 1j * fft.dct(REAL), atol=1e-13)


def test_a_captured_array_is_a_constant_that_is_uploaded_once(device):
    window = np.hanning(16)
    fused, x, expected = omnifft.fuse(lambda x: x * window), omnifft.asarray(REAL), REAL * window
    with omnifft.scheme(str(device), strict=True) as strict:
        fused(x)
        window[:] = 0
        before = strict.stats()["uploads"], device.stats()["uploads"]
        assert_allclose(np.asarray(fused(x)), expected)
        assert (strict.stats()["uploads"], device.stats()["uploads"]) == before


def test_results_keep_their_container():
    Pair = collections.namedtuple("Pair", "low high")
    assert omnifft.fuse(lambda x: Pair(x.min(), x.max()))(REAL) == Pair(REAL.min(), REAL.max())
    assert omnifft.fuse(lambda x, *, y: {"sum": x.sum() + y, "one": 1})([1, 2], y=4) == {"sum": 7, "one": 1}
    assert not np.shares_memory(omnifft.fuse(lambda x: x)(REAL), REAL)


def test_functions_nest_and_keep_their_names():
    assert_allclose(
        omnifft.fuse(lambda x, w: smooth(smooth(x, w), width=2 * w))(REAL, 1.0), smooth(REAL, 3.0), atol=1e-14
    )
    assert (smooth.__name__, smooth.__doc__, pickle.loads(pickle.dumps(smooth))) == ("smooth", "Low-pass.", smooth)


def test_out_may_overlap_the_arguments(cpu_or_device):
    def step(u, v):
        return np.roll(v, 1, -1), u + v[..., ::-1]

    fused, state = omnifft.fuse(step), omnifft.asarray(REAL.copy())
    for out, arguments in [((0, 1), (0, 1)), ((1, 0), (0, 1)), ((0, 2), (2, 2))]:
        expected, targets = step(*np.array(state)[list(arguments)]), tuple(state[at] for at in out)
        assert all(map(lambda a, b: a is b, fused(*(state[at] for at in arguments), out=targets), targets))
        assert_array_equal([np.asarray(target) for target in targets], expected)
    expected = smooth(np.array(state[:2]))
    smooth(state[:2], out=state[1:])
    assert_allclose(np.asarray(state[1:]), np.asarray(expected), atol=1e-14)


@pytest.mark.parametrize(
    ("out", "error"),
    [
        (np.zeros(16), "wrong shape"),
        (np.zeros((3, 16), int), "Cannot cast"),
        (np.broadcast_to(0.0, (3, 16)), "read-only"),
        ((np.zeros((3, 16)),) * 2, "1 results"),
        ("text", "ArrayType"),
    ],
)
def test_a_wrong_out_is_refused(out, error):
    with pytest.raises(omnifft.Error, match=error):
        smooth(REAL, out=out)


def test_writes_show_in_views_as_in_numpy():
    def function(x):
        z = np.fft.fft(x)
        low, turned, same = z[:, :4], z.T, z
        z *= 2
        low[:, 1::2] = 0
        z.imag[0] += 1
        z[1:] = z[:-1]
        total = first = x.sum()
        total += 1
        return low, turned, same, total, first

    for ours, theirs in zip(omnifft.fuse(function)(REAL), function(REAL), strict=True):
        assert_allclose(ours, theirs, atol=1e-13)


def damp(x):
    x *= 0.5
    return x


def accumulate(x):
    total = np.zeros(16)
    total += x[0]
    return total


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "`if`.*numpy.where"),
        (lambda x: float(x.sum()), "conversion to a number"),
        (lambda x: np.asarray(x), "conversion to NumPy"),
        (lambda x: np.sort(x), "numpy.sort` cannot be fused"),
        (lambda x: x[x > 0], "depends on values"),
        (lambda x: damp(np.broadcast_to(x + 1, (2, 3, 16))), "read-only"),
        (lambda x: omnifft.fuse(lambda y: y + x)(REAL), "another call"),
        (lambda x: omnifft.signal.hilbert(x), "fused already"),
        (lambda x: None, "returns an array"),
        (damp, "cannot write to its arguments"),
        (accumulate, "written to a NumPy array"),
    ],
)
def test_what_cannot_be_traced_is_a_clear_error(function, message):
    with pytest.raises(omnifft.TracingError, match=message):
        omnifft.fuse(function)(REAL)


def test_a_traced_value_does_not_outlive_its_call():
    kept = []
    omnifft.fuse(lambda x: kept.append(x) or x)(REAL)
    with pytest.raises(omnifft.TracingError, match="kept after"):
        kept[0] + 1


def test_a_shape_that_does_not_fit_is_raised_from_its_line():
    def misfit(x, y):
        return x + y

    fused = omnifft.fuse(misfit)
    fused(REAL, REAL)
    with pytest.raises(ValueError, match=r"\(3, 16\) and \(5,\)") as caught:
        fused(REAL, np.ones(5))
    assert "misfit" in [entry.name for entry in caught.traceback]


def test_a_long_loop_traces():
    def steps(x, dt):
        t = 0.0
        for _ in range(1500):
            x, t = x[::-1] * 0.999, t + dt
        return x + t

    assert_allclose(omnifft.fuse(steps)(REAL, 0.1), steps(REAL, 0.1))


def test_threads_share_a_function():
    fused = omnifft.fuse(lambda x, gain: x[1:] * gain)
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: float(fused(np.ones(n), float(n)).sum()), range(1, 200))
    assert list(sums) == [n * (n - 1) for n in range(1, 200)]


def scalar_or_row(x):
    y = x * 1
    first = y[0]
    first += 1
    y[0], y[1] = y[1], y[0]
    return y


def without_dc(x):
    spectrum = np.fft.rfft(x)
    dc = spectrum[..., 0]
    dc *= 0
    return spectrum


def accumulated(x):
    total = np.zeros((), like=x)
    alias, copy = total, total.copy()
    total += x.sum()
    copy[...] = 3
    return alias + copy


def through_each_view(x):
    y = np.stack([x, 2 * x, x])
    for number, view in enumerate([y.T, y.reshape(-1), y.ravel(), np.flip(y), np.moveaxis(y, 0, -1), y.swapaxes(0, 1)]):
        view[:2] *= number + 2
    np.transpose(y, np.roll(range(y.ndim), 1))[1] += 1
    np.expand_dims(y, 1).squeeze(1)[0] -= 5
    y.flatten()[0] = 9
    return y


@pytest.mark.parametrize("function", [scalar_or_row, without_dc, accumulated, through_each_view])
@pytest.mark.parametrize("order", [1, -1])
def test_writes_are_numpys_at_each_rank(function, order):
    fused = omnifft.fuse(function)
    for x in [REAL[0], REAL][::order]:
        assert_allclose(fused(x), function(x), atol=1e-13)


@pytest.mark.parametrize("written", [0, 1])
def test_a_write_that_numpy_may_or_may_not_share_is_refused(written):
    def function(x):
        y = x * 1
        both = y, y[:, :2].reshape(-1)
        both[written][...] = 0
        return both

    with pytest.raises(omnifft.TracingError, match="a view or a copy"):
        omnifft.fuse(function)(REAL)


def inverse_or_zero(x, a):
    try:
        return x * (1 / a)
    except ZeroDivisionError:
        return x * 0


@dataclasses.dataclass(frozen=True)
class Gain:
    a: float


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (lambda x, s: x * s.a, [collections.namedtuple("P", "a b")(1, 2), collections.namedtuple("Q", "b a")(1, 2)]),
        (lambda x, s: x * s.a, [Gain(2), Gain(2.0)]),
        (lambda x, a: np.copysign(x, float(a)), [0.0, -0.0]),
        (lambda x, a: x * float(a), [math.nan, 1.0, math.nan]),
        (inverse_or_zero, [0.0, 2.0, 0.0]),
    ],
)
def test_settings_that_compare_equal_are_told_apart(function, settings):
    fused, x = omnifft.fuse(function), np.arange(4, dtype=np.int32)
    for setting in settings:
        assert_array_equal(fused(x, setting), function(x, setting), strict=True)


def test_a_nested_call_has_the_rules_of_any_other():
    doubled, same = omnifft.fuse(lambda x, v: x.sum() + 2 * v), omnifft.fuse(lambda x: x)

    @omnifft.fuse
    def outer(x):
        y = x * 1
        same(y)[...] = 0
        return doubled(y, [1, 2])

    assert outer(np.ones(3)).tolist() == [5, 7]
    with pytest.raises(omnifft.TracingError, match="its arguments"):
        omnifft.fuse(lambda x: omnifft.fuse(lambda y: y.__iadd__(1))(x * 1))(REAL)


def test_a_method_explains_itself_and_lets_its_object_go():
    class Solver:
        @omnifft.fuse
        def step(self, u):
            return u * 2

    solver = Solver()
    assert solver.step(np.ones(2)).tolist() == [2, 2]
    assert solver.step.explain(REAL, out=REAL.copy()).passes == 1
    alive = weakref.ref(solver)
    del solver
    assert alive() is None


def test_writing_to_a_numpy_array_says_how_to_make_one_that_can_be():
    with pytest.raises(omnifft.TracingError, match="like="):
        omnifft.fuse(lambda x: np.zeros(8).__setitem__(0, x[0]))(REAL[0])


def test_unwrap_and_var_at_their_edges():
    for phases in [0, 1, np.nan, 2, 3], [0, 3 * np.pi], [0, -3 * np.pi, -2 * np.pi]:
        assert_allclose(omnifft.fuse(np.unwrap)(np.array(phases)), np.unwrap(phases))
    assert omnifft.fuse(lambda z: np.var(z, dtype=np.float64))(np.array([1j, -1j])) == 1


def test_a_result_that_numpy_would_not_have_in_c_order_is_written_flat_only_as_a_copy():
    def flat_write(y):
        y.reshape(-1)[1] = 9
        return y

    doubled = omnifft.fuse(lambda x: flat_write(x * 2))
    assert doubled(REAL[:, ::2])[0, 1] == 9
    for call in lambda: doubled(REAL.T), lambda: omnifft.fuse(lambda x: flat_write(np.zeros_like(x.T)))(REAL):
        with pytest.raises(omnifft.TracingError, match="a view or a copy"):
            call()
    assert omnifft.fuse(lambda x: flat_write((x.T * 2).copy()))(REAL)[0, 1] == 9
