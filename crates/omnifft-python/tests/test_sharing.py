"""Arrays of CuPy, PyTorch and JAX as operands and outputs, and ours as theirs."""

import gc
import os

import numpy as np
import omnifft
import pytest
from conftest import opened
from numpy.testing import assert_allclose, assert_array_equal
from omnifft import fft

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

HOST = np.random.default_rng(10).standard_normal((6, 32)).astype("f4")
LARGE = 1 << 26


def library(name):
    opened("cuda")
    return pytest.importorskip(name, reason=f"NOT TESTED: it needs {name}")


def on_gpu(name, x):
    module = library(name)
    return module.from_numpy(x).cuda() if name == "torch" else module.asarray(x)


def on_host(x):
    return x.cpu().numpy() if hasattr(x, "cpu") else x.get() if hasattr(x, "get") else np.asarray(x)


def pointer(x):
    return x.__cuda_array_interface__["data"][0]


class OnlyInterface:
    def __init__(self, x):
        self.x, self.__cuda_array_interface__ = x, x.__cuda_array_interface__


class OnlyDlpack:
    """It asks for capsules of one kind, as a library from before or after DLPack's versions does."""

    def __init__(self, x, max_version):
        self.__dlpack_device__ = x.__dlpack_device__
        self.__dlpack__ = lambda *, stream: x.__dlpack__(stream=stream, max_version=max_version)


@pytest.mark.parametrize("name", ["cupy", "torch", "jax.numpy"])
def test_arrays_pass_both_ways_with_no_copy(name):
    theirs = on_gpu(name, HOST)
    with omnifft.scheme("cuda", strict=True) as strict:
        assert pointer(omnifft.asarray(theirs)) == pointer(theirs)
        spectra = fft.rfft(theirs)
        back = library(name).from_dlpack(spectra)
        assert strict.stats()["uploads"] == strict.stats()["downloads"] == 0
    assert pointer(back) == pointer(spectra)
    del spectra, theirs
    gc.collect()
    omnifft.fft.rfft(on_gpu(name, 0 * HOST))
    assert_allclose(on_host(back), np.fft.rfft(HOST), atol=1e-5)


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_views_are_operands_and_outputs(name):
    x, out = on_gpu(name, HOST), on_gpu(name, np.zeros((6, 20), "c8"))
    assert fft.rfft(x[:, 1:], out=out[:, 1:17]).shape == (6, 16)
    assert_allclose(on_host(out), np.pad(np.fft.rfft(HOST[:, 1:]), [(0, 0), (1, 3)]), atol=1e-5)
    assert omnifft.fuse(lambda x, y: x[::-1] + y)(x, x[0], out=x) is x
    assert_array_equal(on_host(x), HOST[::-1] + HOST[0])
    assert_allclose(np.asarray(omnifft.signal.hilbert(x.T[3:])).real, on_host(x).T[3:], atol=1e-5)
    assert omnifft.math.sqrt(x[:0]).shape == (0, 32)


def test_an_array_of_jax_is_not_written_to():
    x = on_gpu("jax.numpy", HOST)
    with pytest.raises(omnifft.InvalidArgumentError, match="read-only"):
        fft.dct(x, out=x)


def test_the_cuda_array_interface_works_both_ways():
    cupy, ours = library("cupy"), omnifft.asarray(on_gpu("cupy", HOST)) + 0
    for view, expected in [(ours, HOST), (ours.T[::-2], HOST.T[::-2])]:
        assert pointer(cupy.asarray(view)) == pointer(view)
        assert_array_equal(cupy.asarray(view).get(), expected)
        assert_array_equal(np.asarray(omnifft.asarray(OnlyInterface(cupy.asarray(view)))), expected)
    assert_array_equal(on_host(library("torch").from_dlpack(ours[::-1])), HOST[::-1])


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_both_kinds_of_capsule_pass(max_version):
    with opened("cuda"):
        ours = omnifft.asarray(HOST > 0)[1:, ::3]
        ours.__dlpack__(max_version=max_version)
        again = omnifft.asarray(OnlyDlpack(ours, max_version))
        assert pointer(again) == pointer(ours)
        del ours
        assert_array_equal(np.asarray(again), (HOST > 0)[1:, ::3], strict=True)


def test_work_on_any_stream_is_ordered():
    torch, add_one = library("torch"), omnifft.fuse(lambda x: x + 1)
    x = torch.zeros(LARGE, device="cuda")
    ours = omnifft.asarray(x)
    for _ in range(2):
        add_one(x, out=x)
        ours += 1
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(5):
            torch.cuda._sleep(20_000_000)
            x *= 2
            add_one(x, out=x)
            x *= 2
            ours += 1
        assert x.min().item() == x.max().item() == 5 * 4**5 - 1


def test_memory_is_not_reused_while_another_library_reads_it():
    torch = library("torch")
    with opened("cuda"), torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            theirs = torch.from_dlpack(omnifft.full(LARGE, 1.0, "f4"))
            torch.cuda._sleep(50_000_000)
            least = theirs.min()
            del theirs
            omnifft.full(LARGE, 0.0, "f4")
            assert least.item() == 1


def test_a_type_that_omnifft_lacks_is_refused():
    with pytest.raises(omnifft.UnsupportedError, match="convert it"):
        fft.fft(on_gpu("torch", HOST).bfloat16())


def test_host_memory_of_another_library_is_an_output():
    class Tensor:
        memory = np.zeros((6, 32), "f4")
        __dlpack__, __dlpack_device__ = staticmethod(memory.__dlpack__), staticmethod(memory.__dlpack_device__)

    with omnifft.scheme("cpu"):
        fft.dct(HOST, out=Tensor())
        assert_allclose(Tensor.memory, fft.dct(HOST), atol=1e-5)


def test_opencl_memory_is_not_shared():
    with opened("opencl"):
        x = omnifft.asarray(HOST)
    assert not hasattr(x, "__cuda_array_interface__")
    with pytest.raises(BufferError):
        x.__dlpack__()
    assert_array_equal(np.from_dlpack(x, device="cpu"), HOST)
