"""NumPy as a contender: exp(-u*u) * sin(3u) + 1, with no allocation.

Usage: numpy_peer.py DTYPE FILE. FILE holds u, and gets the result when standard input ends. Each line of
input is a number of calls, which are answered with an empty line when they are done.
"""

import sys

import numpy as np


def main() -> None:
    dtype, path = sys.argv[1:]
    u = np.fromfile(path, dtype=dtype)
    result, wave = np.empty_like(u), np.empty_like(u)
    for line in sys.stdin:
        for _ in range(int(line)):
            np.exp(np.negative(np.square(u, out=result), out=result), out=result)
            np.sin(np.multiply(u, 3, out=wave), out=wave)
            np.add(np.multiply(result, wave, out=result), 1, out=result)
        print(flush=True)
    result.tofile(path)


if __name__ == "__main__":
    main()
