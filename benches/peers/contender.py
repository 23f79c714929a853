"""One way to compute a case."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Contender:
    run: Callable[[], Any]
    wait: Callable[[Any], object] = lambda result: None
    to_host: Callable[[Any], np.ndarray] = np.asarray


Cases = dict[str, dict[str, Callable[..., Contender]]]
