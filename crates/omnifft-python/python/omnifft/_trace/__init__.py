"""From a Python function to a fused one.

For `lambda x, gain: x[1:] * gain`, with `x` of float32:

1. `tracer`: the function runs once, on a `Tracer` for `x` and a `Number` (`numbers`) for `gain`. That leaves a
   `Recording` of two operations, `index` and `multiply`, which holds for any shape of `x`.
2. `graph`: for `x` of shape (8,), each operation's function in `omnifft._numpy` adds steps to a `Graph` of `Value`s:
   `slice` from 1 to 8, an argument of float32 for `gain`, and `*`. The compiled module makes a fused function of those.
3. `fused`: a call finds its recording and its graph, and runs that.

An operation on device arrays is a fused function of that one operation, so both have the same rules.
"""
