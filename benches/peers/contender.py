"""One way to compute a case."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Contender:
    run: Callable[[], Any]
    wait: Callable[[Any], object] = lambda result: None
    to_host: Callable[[Any], np.ndarray] = np.asarray
    #: What is entered around all the calls of a sample.
    scope: Callable[[], AbstractContextManager[Any]] = nullcontext


Cases = dict[str, dict[str, Callable[..., Contender]]]
