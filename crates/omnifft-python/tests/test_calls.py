"""Scopes, errors, the GIL and copies."""

import asyncio
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import omnifft
import pytest
from conftest import opened
from omnifft import fft


def current():
    return str(omnifft.current_scheme())


def test_scopes_nest_and_end_on_an_exception():
    outside = current()
    with omnifft.scheme("cpu:2"):
        with pytest.raises(KeyError), omnifft.scheme("cpu:3"):
            raise KeyError(current())
        assert current() == "cpu:2"
    assert current() == outside


def test_a_scope_belongs_to_its_thread():
    outside, shared, barrier = current(), omnifft.scheme("cpu:5"), threading.Barrier(4)

    def work(threads):
        before = current()
        with shared, omnifft.scheme(f"cpu:{threads}"):
            barrier.wait()
            return before, current()

    with omnifft.scheme("cpu:9"), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(2, 6))) == [(outside, f"cpu:{threads}") for threads in range(2, 6)]


def test_a_scope_belongs_to_its_task():
    async def work(text):
        with omnifft.scheme(text):
            await asyncio.sleep(0)
            return current()

    async def both():
        return await asyncio.gather(work("cpu:2"), work("cpu:3"))

    assert asyncio.run(both()) == ["cpu:2", "cpu:3"]


def test_the_default_comes_from_the_environment_or_a_call(monkeypatch):
    monkeypatch.setenv("OMNIFFT_SCHEME", "cpu:3")
    code = "from omnifft import *; print(current_scheme()); set_default_scheme('cpu:2'); print(current_scheme())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["cpu:3", "cpu:2"]


def test_a_scheme_pickles_with_its_options():
    scheme = omnifft.scheme("cpu:2", effort="patient", strict=True)
    assert pickle.loads(pickle.dumps(scheme)) == eval(repr(scheme)) == scheme != omnifft.scheme("cpu:2")


def test_the_survey_finds_the_cpu():
    assert any(found.name.startswith("cpu") and found.available for found in omnifft.survey())


@pytest.mark.parametrize(
    ("call", "kind", "attributes"),
    [
        (lambda: omnifft.scheme("cdua"), omnifft.UnknownNameError, {"name": "cdua"}),
        (lambda: omnifft.scheme("cuda:99"), omnifft.UnavailableError, {}),
        (lambda: omnifft.scheme("cpu", effort="keen"), omnifft.InvalidArgumentError, {}),
        (lambda: fft.fft([1], norm="both"), omnifft.InvalidArgumentError, {}),
        (lambda: fft.dct([1], type=1), omnifft.InvalidArgumentError, {}),
        (lambda: fft.rfft([1j]), omnifft.UnsupportedError, {}),
        (lambda: fft.fft([1], n=2**50), omnifft.OutOfMemoryError, {}),
        (lambda: omnifft.wisdom.import_("/no/such/file"), omnifft.FileError, {"path": "/no/such/file"}),
    ],
)
def test_errors_pickle(call, kind, attributes):
    with pytest.raises(kind) as caught:
        call()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), vars(copy)) == (kind, str(caught.value), vars(caught.value))
    assert attributes.items() <= vars(copy).items()
    assert fft.fft([1, 1]).tolist() == [2, 0]


def test_the_cache_and_wisdom(tmp_path):
    previous = omnifft.wisdom.file()
    omnifft.wisdom.set_file(tmp_path / "live")
    try:
        omnifft.cache.clear()
        with omnifft.scheme("cpu", effort="measure"):
            fft.fft(np.ones(96, complex))
        assert omnifft.cache.info()["entries"] == 1
        omnifft.wisdom.export(tmp_path / "copy")
        assert omnifft.wisdom.import_(tmp_path / "copy") >= 1
    finally:
        omnifft.wisdom.set_file(previous)


@pytest.mark.skipif(sys.platform != "linux", reason="NOT TESTED: it reads Linux's /proc")
def test_clearing_the_cache_gives_memory_back_to_the_system():
    code = """
import numpy as np, omnifft

def resident():
    return int(open("/proc/self/statm").read().split()[1])

omnifft.set_default_scheme("cpu:1")
before = resident()
for n in range(200_000, 20_000, -4_999):
    omnifft.fft.fft(np.ones(n, complex))
taken = resident() - before
omnifft.cache.clear()
assert resident() - before < taken / 4, (resident() - before, taken)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_numpy_input_is_not_copied():
    # NumPy reports its allocations to tracemalloc. A copy in Rust could not fit in memory.
    strided = np.ones((64, 8192))[::-1, ::2]
    endless = np.broadcast_to(np.ones((2, 1), complex), (2, 2**40))
    with omnifft.scheme("cpu"):
        tracemalloc.start()
        result = fft.rfft(strided), omnifft.math.sqrt(strided), fft.fft(endless, n=4)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < strided.nbytes / 20
    assert (result[0][0, 0], result[1][0, 0], result[2][0, 0]) == (4096, 1, 4)


def test_a_result_is_writable_and_outlives_everything_else():
    with omnifft.scheme("cpu"):
        part = fft.fft(np.ones(4096))[:2]
        omnifft.cache.clear()
        fft.fft(np.zeros(4096))
    part[1] = 5
    assert part.tolist() == [4096, 5]


def test_the_gil_is_released():
    # With no switch on a timer, the other thread can run only while a call has let the GIL go.
    x, go, seen = np.ones(2**16, complex), threading.Event(), []
    scheme = omnifft.scheme("cpu:1")._inner
    other = threading.Thread(target=lambda: go.wait() and seen.append(True))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(10_000):
            if not seen:
                omnifft._core.transform(scheme, x, ("fft", True, None, 0, None, None), False)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(("text", "length"), [("fftw:1", 2**20), ("cpu:1", 3 * 2**21)])
def test_ctrl_c_stops_planning_and_keeps_no_wisdom(tmp_path, text, length):
    opened(text.removesuffix(":1"))
    code = f"""
import os, signal, threading, numpy as np, omnifft

omnifft.wisdom.set_file({str(tmp_path / "wisdom")!r})
x = np.ones({length}, complex)
try:
    with omnifft.scheme("{text}", effort="exhaustive"):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        omnifft.fft.fft(x)
except KeyboardInterrupt:
    with omnifft.scheme("{text}"):
        result, explanation = omnifft.explain(omnifft.fft.fft, x)
    print(result[0].real, "chosen by wisdom" in str(explanation))
"""
    # Left alone, FFTW would plan for hours.
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).split() == [
        f"{length}.0",
        "False",
    ]


def test_a_scheme_has_a_time_limit():
    scheme = omnifft.scheme("cpu:1", effort="patient", time_limit=0.25)
    assert pickle.loads(pickle.dumps(scheme)) == eval(repr(scheme)) != omnifft.scheme("cpu:1", effort="patient")
    with pytest.raises(omnifft.InvalidArgumentError, match="seconds"):
        omnifft.scheme("cpu", time_limit=-1)


def test_a_pickle_with_no_time_limit_loads():
    stored = b"\x80\x02comnifft\nScheme\n)\x81(X\x05\x00\x00\x00cpu:2X\x07\x00\x00\x00measureN\x88tb."
    assert pickle.loads(stored) == omnifft.scheme("cpu:2", effort="measure", strict=True)
