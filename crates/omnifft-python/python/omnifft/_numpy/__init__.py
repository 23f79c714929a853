"""NumPy's rules for values, types and shapes, written once for device arrays and traced ones.

Importing a module here registers its functions with `omnifft._dispatch`. Most are *lowerings*: functions of a graph's
`Value`s, which add steps to it.
"""

from . import creation, formulas, indexing, reductions, shapes, ufuncs

__all__ = ["creation", "formulas", "indexing", "reductions", "shapes", "ufuncs"]
