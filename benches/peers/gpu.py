"""CuPy, PyTorch, JAX, and cuFFT between hand-written kernels.

Each is written to spare every pass that its library lets it spare: a scale factor goes into the filter, and
products are in place. `pytorch-plain` is the convolution as one would first write it.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from contender import Cases, Contender

KERNELS = r"""
extern "C" __global__ void multiply(const float4* bank, const float4* data, float4* lines, int pairs) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    float4 h = __ldcs(bank + (size_t)blockIdx.y * pairs + at), d = data[at];
    lines[(size_t)blockIdx.y * 2 * pairs + at] = make_float4(
        h.x * d.x + h.y * d.y, h.x * d.y - h.y * d.x, h.z * d.z + h.w * d.w, h.z * d.w - h.w * d.z);
}

// A peak is its power's bits above its position, so the greatest one is an integer maximum.
extern "C" __global__ void find_peak(const float4* lines, unsigned long long* peaks, int pairs) {
    unsigned long long best = 0;
    #pragma unroll
    for (int round = 0; round < 8; round++) {
        unsigned at = (blockIdx.x * 8 + round) * blockDim.x + threadIdx.x;
        float4 z = lines[(size_t)blockIdx.y * 2 * pairs + at];
        float even = z.x * z.x + z.y * z.y, odd = z.z * z.z + z.w * z.w;
        best = max(best, (unsigned long long)__float_as_uint(fmaxf(even, odd)) << 32 | (2 * at + (odd > even)));
    }
    for (int apart = 16; apart > 0; apart /= 2) best = max(best, __shfl_down_sync(0xffffffff, best, apart));
    if (threadIdx.x % 32 == 0) atomicMax(peaks + blockIdx.y, best);
}
"""


def release_memory() -> None:
    if cupy := sys.modules.get("cupy"):
        cupy.fft.config.get_plan_cache().clear()
        cupy.get_default_memory_pool().free_all_blocks()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def on_cupy(function: Callable[..., Any]) -> Callable[..., Contender]:
    def make(*arguments: Any) -> Contender:
        import cupy

        moved = [cupy.asarray(each) if isinstance(each, np.ndarray) else each for each in arguments]
        return Contender(function(cupy, *moved), lambda _: cupy.cuda.Device().synchronize(), cupy.asnumpy)

    return make


def on_pytorch(function: Callable[..., Any]) -> Callable[..., Contender]:
    def make(*arguments: Any) -> Contender:
        import torch

        moved = [torch.from_numpy(each).cuda() if isinstance(each, np.ndarray) else each for each in arguments]
        return Contender(function(torch, *moved), lambda _: torch.cuda.synchronize(), lambda y: y.cpu().numpy())

    return make


def on_jax(function: Callable[..., Any]) -> Callable[..., Contender]:
    def make(first: np.ndarray, second: np.ndarray, *sizes: int) -> Contender:
        import jax

        compiled, moved = jax.jit(lambda a, b: function(jax.numpy, a, b, *sizes)), jax.device_put((first, second))
        return Contender(lambda: compiled(*moved), lambda result: result.block_until_ready())

    return make


def cupy_power(cupy: Any) -> Any:
    return cupy.ElementwiseKernel("complex64 z", "float32 p", "p = z.real() * z.real() + z.imag() * z.imag()", "power")


def cupy_search(cupy: Any, bank: Any, data: Any) -> Callable[[], Any]:
    multiply = cupy.ElementwiseKernel("complex64 h, complex64 d", "complex64 z", "z = conj(h) * d", "multiply")
    lines, power = cupy.zeros((len(bank), 2 * len(data)), "c8"), cupy_power(cupy)

    def run() -> Any:
        multiply(bank, data, lines[:, : len(data)])
        return power(cupy.fft.ifft(lines, norm="forward")).argmax(axis=1)

    return run


def pytorch_search(torch: Any, bank: Any, data: Any) -> Callable[[], Any]:
    # |ifft(conj(h) * d)| is |fft(h * conj(d))| but for a factor, and that conjugates only the data.
    lines = bank.new_zeros((len(bank), 2 * len(data)))

    def run() -> Any:
        torch.mul(bank, data.conj(), out=lines[:, : len(data)])
        return torch.fft.fft(lines).abs().argmax(dim=1)

    return run


def jax_search(jnp: Any, bank: Any, data: Any) -> Any:
    z = jnp.fft.fft(bank * data.conj(), n=2 * len(data))
    return jnp.argmax(z.real**2 + z.imag**2, axis=1)


def cufft_search(cupy: Any, bank: Any, data: Any) -> Callable[[], Any]:
    """The fastest of several ways to take the bank in pieces on several streams, each as one CUDA graph."""
    from cupy.cuda import cufft

    module, peaks = cupy.RawModule(code=KERNELS), cupy.zeros(len(bank), "u8")
    multiply, find_peak = module.get_function("multiply"), module.get_function("find_peak")
    n, pairs = 2 * len(data), np.int32(len(data) // 2)

    def capture(piece: int, queues: int) -> tuple[Any, Any]:
        streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(queues)]
        work = [(cupy.zeros((2, piece, n), "c8"), cufft.Plan1d(n, cufft.CUFFT_C2C, piece)) for _ in streams]
        cupy.cuda.Device().synchronize()
        streams[0].begin_capture()
        peaks.data.memset_async(0, peaks.nbytes, streams[0])
        for stream in streams[1:]:
            stream.wait_event(streams[0].record())
        for turn, first in enumerate(range(0, len(bank), piece)):
            lines, plan = work[turn % queues]
            with streams[turn % queues]:
                multiply((n // 1024, piece), (256,), (bank[first:], data, lines[0], pairs))
                plan.fft(lines[0], lines[1], cufft.CUFFT_INVERSE)
                find_peak((n // 4096, piece), (256,), (lines[1], peaks[first:], pairs))
        for stream in streams[1:]:
            streams[0].wait_event(stream.record())
        # A graph holds no reference to what it uses.
        return streams[0].end_capture(), (work, module, bank, data)

    def seconds(candidate: tuple[Any, Any]) -> float:
        start = time.perf_counter()
        candidate[0].launch()
        cupy.cuda.Device().synchronize()
        return time.perf_counter() - start

    ways = [(len(bank), 1), *product([max(1, (size << 20) // n) for size in (1, 2, 16)], (1, 2, 3))]
    best = min((capture(*way) for way in ways), key=lambda candidate: min(seconds(candidate) for _ in range(4)))

    def run() -> Any:
        best[0].launch()
        return peaks & 0xFFFFFFFF

    return run


def cupy_convolve(cupy: Any, x: Any, response: Any) -> Callable[[], Any]:
    from cupyx.scipy import fft

    def run() -> Any:
        spectrum = fft.fft(x)
        spectrum *= response / len(response)
        return fft.ifft(spectrum, norm="forward", overwrite_x=True)

    return run


def pytorch_convolve(torch: Any, x: Any, response: Any) -> Callable[[], Any]:
    return lambda: torch.fft.ifft(torch.fft.fft(x).mul_(response / len(response)), norm="forward")


def cupy_spectrogram(cupy: Any, x: Any, window: Any, hop: int) -> Callable[[], Any]:
    shape, power = ((len(x) - len(window)) // hop + 1, len(window)), cupy_power(cupy)
    frames = cupy.lib.stride_tricks.as_strided(x, shape, (hop * x.itemsize, x.itemsize))
    return lambda: power(cupy.fft.rfft(frames * window))


def pytorch_spectrogram(torch: Any, x: Any, window: Any, hop: int) -> Callable[[], Any]:
    return lambda: torch.stft(x, len(window), hop, window=window, center=False, return_complex=True).abs().square_().T


def jax_spectrogram(jnp: Any, x: Any, window: Any, hop: int) -> Any:
    rows, layers = x.reshape(-1, hop), len(window) // hop
    z = jnp.fft.rfft(jnp.concatenate([rows[k : len(rows) - layers + 1 + k] for k in range(layers)], axis=1) * window)
    return z.real**2 + z.imag**2


def cupy_from_host(x: np.ndarray) -> Contender:
    import cupy

    return Contender(lambda: cupy.asnumpy(cupy.fft.fft(cupy.asarray(x))))


def cupy_first_calls(*lengths: int) -> Contender:
    """It must be the first case of its process. Starting the libraries and the device is not timed."""
    folder = tempfile.TemporaryDirectory()
    os.environ["CUPY_CACHE_DIR"] = os.environ["CUDA_CACHE_PATH"] = folder.name
    import cupy
    import cupy.cuda.cufft

    signals = [cupy.asarray(np.ones(length, np.float32)) for length in lengths]
    return Contender(lambda: (folder, [cupy.fft.irfft(cupy.fft.rfft(x), len(x)).get() for x in signals]))


CASES: Cases = {
    "gpu/first-calls": {"cupy": cupy_first_calls},
    "gpu/host/batch": {"cupy": cupy_from_host},
    "gpu/matched-filter": {
        "cupy": on_cupy(cupy_search),
        "pytorch": on_pytorch(pytorch_search),
        "jax": on_jax(jax_search),
        "cufft": on_cupy(cufft_search),
    },
    "gpu/convolve": {
        "cupy": on_cupy(cupy_convolve),
        "pytorch": on_pytorch(pytorch_convolve),
        "jax": on_jax(lambda jnp, x, response: jnp.fft.ifft(jnp.fft.fft(x) * response)),
        "pytorch-plain": on_pytorch(lambda torch, x, response: lambda: torch.fft.ifft(torch.fft.fft(x) * response)),
    },
    "gpu/spectrogram": {
        "cupy": on_cupy(cupy_spectrogram),
        "pytorch": on_pytorch(pytorch_spectrogram),
        "jax": on_jax(jax_spectrogram),
    },
}
