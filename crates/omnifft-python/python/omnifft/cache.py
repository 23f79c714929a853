"""The plan cache, which the whole process shares."""

import sys

from . import _core, _transforms
from ._errors import InvalidArgumentError
from ._trace import fused

__all__ = ["clear", "info", "set_limits"]


def info() -> dict[str, int]:
    """The cache's `entries` and `bytes`, their bounds, and its `hits` and `misses`."""
    return _core.cache_info()


def set_limits(max_entries: int, max_bytes: int) -> None:
    """Set the cache's bounds, and evict what no longer fits."""
    if max_entries < 0 or max_bytes < 0:
        raise InvalidArgumentError(f"the cache's bounds cannot be negative, got {max_entries} and {max_bytes}")
    _core.set_cache_limits(min(max_entries, sys.maxsize), min(max_bytes, sys.maxsize))


def clear() -> None:
    """Empty the cache, and give its memory and the host's idle scratch back to the system."""
    for kept in fused.operation, _transforms.compiled, _transforms.with_threads:
        kept.cache_clear()
    _core.clear_cache()
