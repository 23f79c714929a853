"""omnifft's own Python package: the twelve pipelines as a NumPy user writes them, and short calls against SciPy's."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from contender import Cases, Contender
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view


def frames(x: Any, size: int, hop: int) -> Any:
    return sliding_window_view(x, size, axis=-1)[..., ::hop, :]


def register(x: Any, y: Any) -> Any:
    cross = fft.rfft2(x) * fft.rfft2(y).conj()
    return fft.irfft2(cross * (1 / abs(cross))).max((-2, -1))


def causal(u: Any, k: Any) -> Any:
    n = u.shape[-1]
    return fft.irfft(fft.rfft(u, 2 * n) * k)[..., :n]


def radar(x: Any, h: Any, window: Any) -> Any:
    return abs(fft.fftshift(fft.fft(fft.ifft(fft.fft(x) * h) * window, axis=-2), -2)) ** 2


def fibre(u: Any, h: Any) -> Any:
    return fft.ifft(fft.fft(u * np.exp(1j * abs(u) ** 2)) * h)


def poisson(x: Any, g: Any) -> Any:
    return fft.irfftn(fft.rfftn(x) * g)


def optics(u: Any, h: Any) -> Any:
    return fft.ifft2(fft.fft2(u) * h)


def ptycho(sample: Any, probe: Any, measured: Any) -> Any:
    z = fft.fft2(sample * probe)
    return fft.ifft2(z * (measured / (abs(z) + 1)))


def welch(x: Any, window: Any) -> Any:
    return (abs(fft.rfft(frames(x, 4096, 2048) * window)) ** 2).mean(0)


def channels(x: Any, w: Any) -> Any:
    return abs(fft.fft((frames(x, 4096, 1024).reshape(-1, 4, 1024) * w).sum(-2))) ** 2


def envelope(x: Any, h: Any) -> Any:
    return abs(fft.ifft(fft.rfft(x) * h, x.shape[-1]))


def mel(x: Any, window: Any, bands: Any) -> Any:
    import omnifft

    return omnifft.fft.dct(np.log(abs(fft.rfft(frames(x, 400, 160) * window)) ** 2 @ bands.T))[..., :13]


def on_cpu(pipeline: Callable[..., Any]) -> Callable[..., Contender]:
    def make(*arrays: np.ndarray) -> Contender:
        import omnifft

        omnifft.set_default_scheme("cpu:1")
        fused = omnifft.fuse(pipeline)
        # Rust's arrays start on a cache line, and so do these copies.
        given = [omnifft.fuse(np.positive)(array) for array in arrays]
        return Contender(lambda: fused(*given))

    return make


def on_gpu(pipeline: Callable[..., Any]) -> Callable[..., Contender]:
    def make(*arrays: np.ndarray) -> Contender:
        import omnifft
        import torch

        fused, given = omnifft.fuse(pipeline), [torch.from_numpy(array).cuda() for array in arrays]
        return Contender(
            lambda: torch.from_dlpack(fused(*given)), lambda _: torch.cuda.synchronize(), lambda y: y.cpu().numpy()
        )

    return make


def against_scipy(
    module: str, name: str, pick: Callable[[Any], Any] = lambda result: result
) -> dict[str, Callable[..., Contender]]:
    """A function of this name in each library, with its defaults."""

    def contender(library: str) -> Callable[..., Contender]:
        def make(*arrays: np.ndarray) -> Contender:
            __import__("omnifft").set_default_scheme("cpu:1")
            function = getattr(getattr(__import__(f"{library}.{module}"), module), name)
            return Contender(lambda: function(*arrays), to_host=pick)

        return make

    return {"ours": contender("omnifft"), "scipy": contender("scipy")}


def through_scipy(name: str) -> dict[str, Callable[..., Contender]]:
    """SciPy's function, with the backend and without."""

    def contender(has_backend: bool) -> Callable[..., Contender]:
        def make(x: np.ndarray) -> Contender:
            import omnifft
            import scipy.fft

            def scope() -> AbstractContextManager[Any]:
                return scipy.fft.set_backend(omnifft.scipy_backend) if has_backend else nullcontext()

            omnifft.set_default_scheme("cpu")
            function = getattr(scipy.fft, name)
            return Contender(lambda: function(x), scope=scope)

        return make

    return {"ours": contender(True), "scipy": contender(False)}


OTHERS: list[Callable[..., Any]] = [register, radar, fibre, poisson, optics, ptycho, welch, channels, envelope, mel]
PIPELINES = {"causal-2048": causal, "causal-32768": causal} | {each.__name__: each for each in OTHERS}

CASES: Cases = {
    **{f"python/cpu/{name}": {"ours": on_cpu(pipeline)} for name, pipeline in PIPELINES.items()},
    **{f"python/gpu/{name}": {"ours": on_gpu(pipeline)} for name, pipeline in PIPELINES.items()},
    **{f"python/backend-{name}": through_scipy(name) for name in ("fft", "rfft", "dct")},
    "python/fft": against_scipy("fft", "fft"),
    "python/welch": against_scipy("signal", "welch", lambda result: result[1]),
    "python/fftconvolve": against_scipy("signal", "fftconvolve"),
}
