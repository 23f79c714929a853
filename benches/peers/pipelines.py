"""The twelve pipelines, each written once for SciPy, PyTorch and JAX.

A scale factor goes into a filter where that spares a pass, and products are in place where a library allows it.
"""

from collections.abc import Callable
from math import gcd
from typing import Any

import numpy as np
from contender import Cases, Contender


class Library:
    """What the three spell differently. This is NumPy's spelling."""

    def __init__(self, xp: Any, fft: Any) -> None:
        self.xp, self.fft = xp, fft

    def frames(self, x: Any, size: int, hop: int) -> Any:
        return np.lib.stride_tricks.sliding_window_view(x, size, axis=-1)[..., ::hop, :]

    def power(self, z: Any) -> Any:
        return z.real**2 + z.imag**2

    def cis(self, angle: Any) -> Any:
        z = np.empty(angle.shape, np.complex64)
        np.cos(angle, out=z.real)
        np.sin(angle, out=z.imag)
        return z

    def times(self, spent: Any, factor: Any) -> Any:
        spent *= factor
        return spent

    def add_product(self, spent: Any, a: Any, b: Any) -> Any:
        spent += a * b
        return spent

    def back(self, name: str, spent: Any, filter: Any, *size: Any) -> Any:
        """An inverse transform of `spent` times `filter`."""
        return getattr(self.fft, name)(self.times(spent, filter), *size, overwrite_x=True)


class PyTorch(Library):
    def frames(self, x: Any, size: int, hop: int) -> Any:
        return x.unfold(-1, size, hop)

    def power(self, z: Any) -> Any:
        return z.abs().square_()

    def cis(self, angle: Any) -> Any:
        return self.xp.polar(angle.new_ones(()).expand_as(angle), angle)

    def add_product(self, spent: Any, a: Any, b: Any) -> Any:
        return spent.addcmul_(a, b)

    def back(self, name: str, spent: Any, filter: Any, *size: Any) -> Any:
        if filter.numel() * 4 > spent.numel():
            return getattr(self.fft, name)(spent.mul_(filter), *size)
        points = int(np.prod(size[0] if size else spent.shape[-2 if name.endswith("2") else -1 :]))
        return getattr(self.fft, name)(spent.mul_(filter / points), *size, norm="forward")


class Jax(Library):
    def frames(self, x: Any, size: int, hop: int) -> Any:
        unit, count = gcd(size, hop), (x.shape[-1] - size) // hop + 1
        rows, step = x[..., : x.shape[-1] // unit * unit].reshape(*x.shape[:-1], -1, unit), hop // unit
        return self.xp.concatenate([rows[..., k::step, :][..., :count, :] for k in range(size // unit)], axis=-1)

    def cis(self, angle: Any) -> Any:
        return self.xp.cos(angle) + 1j * self.xp.sin(angle)

    def back(self, name: str, spent: Any, filter: Any, *size: Any) -> Any:
        return getattr(self.fft, name)(spent * filter, *size)


def register(lib: Library, x: Any, y: Any) -> Any:
    cross = lib.times(lib.fft.rfft2(x), lib.fft.rfft2(y).conj())
    return lib.xp.amax(lib.back("irfft2", cross, 1 / abs(cross), x.shape[-2:]), (-2, -1))


def causal(lib: Library, u: Any, k: Any) -> Any:
    n = u.shape[-1]
    return lib.back("irfft", lib.fft.rfft(u, 2 * n), k, 2 * n)[..., :n]


def radar(lib: Library, x: Any, h: Any, window: Any) -> Any:
    compressed = lib.times(lib.back("ifft", lib.fft.fft(x), h), window)
    return lib.fft.fftshift(lib.power(lib.fft.fft(compressed, None, -2)), -2)


def fibre(lib: Library, u: Any, h: Any) -> Any:
    return lib.back("ifft", lib.fft.fft(lib.times(lib.cis(lib.power(u)), u)), h)


def poisson(lib: Library, x: Any, g: Any) -> Any:
    return lib.back("irfftn", lib.fft.rfftn(x), g, x.shape)


def optics(lib: Library, u: Any, h: Any) -> Any:
    return lib.back("ifft2", lib.fft.fft2(u), h)


def ptycho(lib: Library, sample: Any, probe: Any, measured: Any) -> Any:
    z = lib.fft.fft2(sample * probe)
    return lib.back("ifft2", z, measured / (abs(z) + 1))


def welch(lib: Library, x: Any, window: Any) -> Any:
    return lib.power(lib.fft.rfft(lib.frames(x, 4096, 2048) * window)).mean(0)


def channels(lib: Library, x: Any, w: Any) -> Any:
    rows = x.reshape(-1, w.shape[1])
    count = len(rows) - len(w) + 1
    total = rows[:count] * w[0]
    for tap in range(1, len(w)):
        total = lib.add_product(total, rows[tap : tap + count], w[tap])
    return lib.power(lib.fft.fft(total))


def envelope(lib: Library, x: Any, h: Any) -> Any:
    return abs(lib.back("ifft", lib.fft.rfft(x), h, x.shape[-1]))


def mel(lib: Library, x: Any, window: Any, bands: Any, cosines: Any) -> Any:
    return lib.xp.log(lib.power(lib.fft.rfft(lib.frames(x, 400, 160) * window)) @ bands.T) @ cosines


def arguments(pipeline: Callable[..., Any], arrays: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """Adds the matrix of the cosine transform's first 13 results to the arguments of `mel`."""
    if pipeline is not mel:
        return arrays
    return (*arrays, (2 * np.cos(np.pi / 80 * np.outer(np.arange(80) + 0.5, np.arange(13)))).astype(np.float32))


def on_cpu(pipeline: Callable[..., Any]) -> dict[str, Callable[..., Contender]]:
    def scipy(*arrays: np.ndarray) -> Contender:
        from scipy import fft

        lib, given = Library(np, fft), arguments(pipeline, arrays)
        return Contender(lambda: pipeline(lib, *given))

    return {"scipy": scipy}


def on_gpu(pipeline: Callable[..., Any]) -> dict[str, Callable[..., Contender]]:
    def pytorch(*arrays: np.ndarray) -> Contender:
        import torch

        lib, moved = PyTorch(torch, torch.fft), [torch.from_numpy(each).cuda() for each in arguments(pipeline, arrays)]
        return Contender(lambda: pipeline(lib, *moved), lambda _: torch.cuda.synchronize(), lambda y: y.cpu().numpy())

    def jax(*arrays: np.ndarray) -> Contender:
        import jax

        # By default its matrix products keep only 10 bits of each factor.
        jax.config.update("jax_default_matmul_precision", "float32")
        lib, moved = Jax(jax.numpy, jax.numpy.fft), jax.device_put(arguments(pipeline, arrays))
        compiled = jax.jit(lambda *given: pipeline(lib, *given))
        return Contender(lambda: compiled(*moved), lambda result: result.block_until_ready())

    return {"pytorch": pytorch, "jax": jax}


OTHERS: list[Callable[..., Any]] = [register, radar, fibre, poisson, optics, ptycho, welch, channels, envelope, mel]
PIPELINES = {"causal-2048": causal, "causal-32768": causal} | {each.__name__: each for each in OTHERS}

CASES: Cases = {
    f"{device}/pipeline/{name}": peers(pipeline)
    for device, peers in [("cpu", on_cpu), ("gpu", on_gpu)]
    for name, pipeline in PIPELINES.items()
}
