"""Schemes, and which one a call gets."""

import sys
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from . import _core
from ._errors import InvalidArgumentError

Effort: TypeAlias = Literal["estimate", "measure", "patient", "exhaustive"]

_scopes: ContextVar[tuple[_core.Scheme, ...]] = ContextVar("omnifft.scheme", default=())
_default: _core.Scheme | None = None


class Scheme:
    """Where and how calls compute. `omnifft.scheme` makes one, and `with` puts it in force."""

    __slots__ = ("_arguments", "_opened")

    def __init__(self, inner: _core.Scheme) -> None:
        if not isinstance(inner, _core.Scheme):
            raise TypeError(f"make a scheme with omnifft.scheme({inner!r})")
        self._opened: _core.Scheme | None = inner
        self._arguments = inner.arguments()

    @property
    def _inner(self) -> _core.Scheme:
        if self._opened is None:
            self._opened = _core.Scheme(*self._arguments)
        return self._opened

    def __enter__(self) -> Self:
        _scopes.set((*_scopes.get(), self._inner))
        return self

    def __exit__(self, *exception: object) -> None:
        # A generator can leave its scope after a later one was entered.
        scopes = _scopes.get()
        for index in reversed(range(len(scopes))):
            if scopes[index] is self._inner:
                _scopes.set(scopes[:index] + scopes[index + 1 :])
                return

    def __str__(self) -> str:
        return self._arguments[0]

    def __repr__(self) -> str:
        return "omnifft.scheme({!r}, effort={!r}, memory_limit={}, strict={}, time_limit={})".format(*self._arguments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scheme) and self._arguments == other._arguments

    def __hash__(self) -> int:
        return hash(self._arguments)

    def __getstate__(self) -> Any:
        return self._arguments

    def __setstate__(self, arguments: Any) -> None:
        # It opens on first use: an error here would kill a pool's worker, and its parent would wait for ever.
        # A pickle may lack the time limit.
        self._arguments, self._opened = arguments + (None,) * (5 - len(arguments)), None

    @property
    def is_host(self) -> bool:
        """Whether it computes in host memory, and so gives NumPy arrays."""
        return self._inner.is_host

    def synchronize(self) -> None:
        """Wait for the work that is queued on its device."""
        self._inner.synchronize()

    def release_memory(self) -> None:
        """Give back the device's idle memory. `omnifft.cache.clear` drops plans."""
        self._inner.release_memory()

    def stats(self) -> dict[str, int]:
        """Count its transfers, its look-ups of plans and its device's idle bytes."""
        return self._inner.stats()


def scheme(
    text: str,
    *,
    effort: Effort | None = None,
    memory_limit: int | None = None,
    strict: bool = False,
    time_limit: float | None = None,
) -> Scheme:
    """Open a scheme such as "cpu:4", "fftw", "cuda:0", "opencl" or "auto".

    `with` makes it the scheme of this thread's or this task's calls, and scopes nest. `effort` is how
    hard the planner tries, and `time_limit` about how many seconds it may measure for each plan.
    `memory_limit` is the most bytes of a device that one call on host data uses. A `strict` scheme
    refuses to copy operands between host and device, also for NumPy's functions that have no kernel.
    """
    if memory_limit is not None and not 0 <= memory_limit <= sys.maxsize:
        raise InvalidArgumentError(f"a memory limit is a number of bytes, got {memory_limit}")
    return Scheme(_core.Scheme(text, effort, memory_limit, bool(strict), time_limit))


def resolve(owner: _core.Scheme | None = None) -> _core.Scheme:
    """The innermost scope's scheme, or else the `owner` of an operand, or else the default."""
    scopes = _scopes.get()
    return scopes[-1] if scopes else owner or _default or _read_default()


def _read_default() -> _core.Scheme:
    global _default
    _default = _core.Scheme.default()
    return _default


def has_scope() -> bool:
    return bool(_scopes.get())


def current_scheme() -> Scheme:
    """The scheme of the innermost `with`, or else the default."""
    return Scheme(resolve())


def set_default_scheme(default: Scheme | str) -> None:
    """Set the scheme of every thread outside a `with`. Until then it is what OMNIFFT_SCHEME names, or "cpu"."""
    (default if isinstance(default, Scheme) else scheme(default))._inner.make_default()
    _read_default()


@dataclass(frozen=True)
class Availability:
    """A scheme's text, whether it can run here, and its description or else why it cannot."""

    name: str
    available: bool
    detail: str


def survey() -> list[Availability]:
    """List the schemes. This loads every library and driver that it finds."""
    return [Availability(*row) for row in _core.survey()]
