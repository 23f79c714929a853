#!/usr/bin/env python3
"""Writes tests/reference/NAME.csv: correctly rounded f64 values of the math functions, from mpmath.

A row holds the arguments and then the results; a complex number takes two columns. Arguments are exact in f32, except
in the rows that probe the range or the precision of f64.

Usage: scripts/reference_values.py [NAME ...]
"""

import math
import random
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

Number = Any  # An mpf or an mpc.
Arguments = tuple[complex, ...]  # Each an int, a float or a complex.

DIRECTORY = Path(__file__).resolve().parent.parent / "tests" / "reference"


@dataclass(frozen=True)
class Format:
    """A floating-point type."""

    round: Callable[[float], float]
    epsilon: float
    least: float
    least_normal: float
    greatest: float

    def round_parts(self, z: complex) -> complex:
        return complex(self.round(z.real), self.round(z.imag))


def single(x: float) -> float:
    return float(struct.unpack("f", struct.pack("f", x))[0])


F32 = Format(single, 2.0**-23, 2.0**-149, 2.0**-126, (2 - 2.0**-23) * 2.0**127)
F64 = Format(float, 2.0**-52, 2.0**-1074, 2.0**-1022, sys.float_info.max)


class Sampler(random.Random):
    """Random arguments."""

    def signed(self, x: float) -> float:
        return self.choice((x, -x))

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def linear(self, low: float, high: float, count: int, kind: Format = F32) -> list[float]:
        """One point from each of `count` equal parts of an interval."""
        return [kind.round(low + (high - low) * (k + self.random()) / count) for k in range(count)]

    def geometric(self, low: float, high: float, count: int, kind: Format = F32) -> list[float]:
        """As `linear`, on a logarithmic scale."""
        return [kind.round(math.exp(t)) for t in self.linear(math.log(low), math.log(high), count, F64)]

    def polar(self, modulus: float, kind: Format = F32) -> complex:
        """A number of this modulus and any phase."""
        phase = self.uniform(-math.pi, math.pi)
        return kind.round_parts(complex(modulus * math.cos(phase), modulus * math.sin(phase)))

    def scatter(self, first: float, second: float, kind: Format = F32) -> complex:
        """A number with parts of these magnitudes, in any order and with any signs."""
        first, second = self.sample((first, second), 2)
        return kind.round_parts(complex(self.signed(first), self.signed(second)))


def bessel_arguments(rng: Sampler) -> Iterator[Arguments]:
    for n in range(30):
        yield from ((n, x) for x in rng.geometric(1e-5, 1e5, 26) + rng.linear(1, 45, 8))
    for n in (-1, -2, -7, -30, 50, 100, -101, 333, 1000):
        yield from ((n, x) for x in rng.geometric(0.1, 1e5, 6) + rng.linear(0.5 * abs(n), 1.5 * abs(n), 8))
    for n in (0, 1, 2, 17):
        yield from ((n, x) for x in rng.geometric(1e-44, 1e-5, 3) + rng.geometric(1e5, 1e38, 3))
        yield from ((n, x) for x in rng.geometric(1e-323, 1e-45, 3, F64) + rng.geometric(1e39, 1e308, 3, F64))


def jn_arguments(rng: Sampler) -> Iterator[Arguments]:
    yield from bessel_arguments(rng)
    for n in (0, 1, -1, 4, -4, 15, -15):
        yield from ((n, -x) for x in rng.geometric(0.1, 1000, 4))


def complex_jn_arguments(rng: Sampler) -> Iterator[Arguments]:
    yield from ((40, rng.polar(r)) for r in rng.geometric(1e-5, 100, 240) + rng.linear(10, 100, 120))
    for n in (0, 1, 2, -3, 11, -40, 100, 301):
        yield from ((n, rng.polar(r)) for r in rng.geometric(0.1, 600, 14))
        yield from ((n, rng.scatter(rng.uniform(20, 600), rng.uniform(0.3, 3))) for _ in range(3))


def hankel_arguments(rng: Sampler) -> Iterator[Arguments]:
    yield from ((rng.polar(r),) for r in rng.geometric(1e-5, 100, 240) + rng.geometric(0.5, 100, 140))
    for r in rng.geometric(0.01, 100, 10):
        yield from ((z,) for z in (complex(r, 0), complex(0, r), complex(0, -r), complex(-r, 0.0), complex(-r, -0.0)))


def hankel1_01(z: complex) -> tuple[Number, ...]:
    """H0 and H1 through K, which does not cancel. mpmath has no signed zero, so the side of the cut is chosen here."""
    w = mp.mpc(z.real, abs(z.imag))
    upper = [2 / (mp.pi * mp.j ** (n + 1)) * mp.besselk(n, -mp.j * w) for n in (0, 1)]
    if math.copysign(1, z.imag) > 0:
        return tuple(upper)
    return tuple(mp.conj(2 * mp.besselj(n, w) - h) for n, h in enumerate(upper))


def erfinv_arguments(rng: Sampler) -> Iterator[Arguments]:
    points = rng.linear(0, 1, 100)
    for kind in (F32, F64):
        points += rng.geometric(kind.least, 0.1, 20, kind) + [kind.least, 1 - kind.epsilon / 2]
        points += [kind.round(1 - q) for q in rng.geometric(kind.epsilon, 0.1, 25, F64)]
    return ((rng.signed(x),) for x in points)


def quantile_arguments(rng: Sampler, top: float) -> Iterator[Arguments]:
    """Points between 0 and `top`, crowded towards both ends and the middle."""
    points = rng.linear(0, top, 90)
    for kind in (F32, F64):
        points += rng.geometric(kind.least, 0.1, 35, kind) + [kind.least, top * (1 - kind.epsilon / 2)]
        points += [kind.round(top * (1 - q)) for q in rng.geometric(kind.epsilon, 0.1, 12, F64)]
        points += [kind.round(top * (0.5 + rng.signed(q))) for q in rng.geometric(kind.epsilon, 0.1, 6, F64)]
    return ((x,) for x in points)


def erfcinv(q: Number) -> Number:
    if q > 1e-3:
        return mp.erfinv(1 - q)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), mp.sqrt(-mp.log(q)))


def erfcx_arguments(rng: Sampler) -> Iterator[Arguments]:
    points = rng.linear(-9.3, 10, 90) + rng.linear(-1, 1, 30) + rng.linear(-26.6, -9.4, 20, F64)
    points += rng.geometric(10, 1e10, 30) + rng.geometric(1e10, 3e38, 8) + rng.geometric(1e39, 1e308, 8, F64)
    points += [rng.signed(x) for x in rng.geometric(1e-20, 0.1, 14)] + [-26.628, F32.greatest, F64.greatest]
    return ((x,) for x in points)


def erfcx(x: Number) -> Number:
    """Tricomi's function stands in where exp(x^2) is out of mpmath's reach."""
    return mp.exp(x * x) * mp.erfc(x) if x < 100 else mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)


def normcdf_arguments(rng: Sampler) -> Iterator[Arguments]:
    points = rng.linear(-14.2, 8.5, 110) + rng.linear(-1, 1, 25) + rng.linear(-38.5, -14.2, 50, F64)
    return ((x,) for x in points + [rng.signed(x) for x in rng.geometric(1e-20, 0.1, 15)])


def rcbrt_arguments(rng: Sampler) -> Iterator[Arguments]:
    points = rng.geometric(0.1, 10, 30) + [0.125, 1.0, 27.0]
    for kind in (F32, F64):
        points += rng.geometric(kind.least, kind.greatest, 35, kind) + [kind.least, kind.greatest]
    return ((rng.signed(x),) for x in points)


def moderate(rng: Sampler) -> list[complex]:
    """Numbers of modulus near 1, and some with one part far below the other."""
    points = [rng.polar(r) for r in rng.geometric(0.01, 30, 40)]
    return points + [rng.scatter(rng.log_uniform(0.1, 10), small) for small in rng.geometric(1e-30, 1e-3, 16)]


def extreme(rng: Sampler, kind: Format) -> list[complex]:
    """Numbers whose modulus is finite, and its square out of range."""
    huge = [rng.polar(kind.greatest * r, kind) for r in rng.linear(0.5, 0.99, 5)]
    tiny = [rng.polar(r, kind) for r in rng.geometric(kind.least * 1000, kind.least_normal * 100, 6, F64)]
    root = math.sqrt(kind.greatest)
    large = rng.geometric(root, kind.greatest, 4, F64)
    unequal = [rng.scatter(r, rng.log_uniform(kind.least_normal, root), kind) for r in large]
    return huge + tiny + unequal + [rng.polar(r, kind) for r in (2 * root, root**1.5, 0.1 / root, root**-1.5)]


def algebraic_arguments(rng: Sampler) -> Iterator[Arguments]:
    return ((z,) for z in moderate(rng) + extreme(rng, F32) + extreme(rng, F64))


def log_arguments(rng: Sampler) -> Iterator[Arguments]:
    yield from algebraic_arguments(rng)
    for kind in (F32, F64):
        yield from ((rng.polar(1 + rng.signed(d), kind),) for d in rng.geometric(kind.epsilon / 10, 0.3, 12, F64))
        yield from ((rng.scatter(1, d, kind),) for d in rng.geometric(kind.epsilon, 0.01, 3, F64))


def exponential_arguments(rng: Sampler, axis: complex, growth: float) -> Iterator[Arguments]:
    """For a function of modulus up to `growth` * exp|t| at `axis` * (t + iu), and periodic in u."""
    points = moderate(rng)
    for kind in (F32, F64):
        limit = math.log(kind.greatest) - math.log(growth)
        # Beyond the limit the modulus overflows, but not the parts where the phase is near a diagonal.
        pairs = [(t, math.pi / 4 + rng.randrange(-4, 4) * math.pi / 2) for t in rng.linear(limit, limit + 0.3, 3, F64)]
        pairs += [(t, rng.uniform(-10, 10)) for t in rng.linear(limit - 1, limit, 4, F64)]
        pairs += [(-t, rng.uniform(-10, 10)) for t in rng.linear(limit - 3, limit, 3, F64)]
        pairs += [(rng.signed(t), rng.uniform(-10, 10)) for t in rng.linear(0.2 * limit, 0.6 * limit, 4, F64)]
        pairs += [(rng.uniform(-2, 2), rng.signed(u)) for u in rng.geometric(100, kind.greatest, 3, F64)]
        pairs += [(rng.signed(t), k * math.pi / 2) for k, t in enumerate(rng.geometric(1e-9, 0.1, 4, F64), 1)]
        points += [kind.round_parts(axis * complex(t, u)) for t, u in pairs]
        points += [rng.polar(r, kind) for r in rng.geometric(kind.least_normal, 1e-4, 3, F64)]
    return ((z,) for z in points)


def pow_arguments(rng: Sampler) -> Iterator[Arguments]:
    """The exponent keeps |w log z| below 5."""
    for z in moderate(rng) + extreme(rng, F32) + extreme(rng, F64):
        yield z, rng.polar(rng.uniform(0.1, 5) / max(float(abs(mp.log(z))), 0.5))


def div_arguments(rng: Sampler) -> Iterator[Arguments]:
    yield from zip(moderate(rng), rng.sample(moderate(rng), 56), strict=True)
    for kind in (F32, F64):
        for a, b in zip(extreme(rng, kind), extreme(rng, kind), strict=True):
            if kind.least_normal < abs(a) / abs(b) < kind.greatest:
                yield a, b
        for z in extreme(rng, kind)[::4]:
            yield z, rng.polar(rng.uniform(1, 4), kind)


@dataclass(frozen=True)
class Table:
    """One file: its header, its arguments and its function."""

    header: str
    arguments: Callable[[Sampler], Iterator[Arguments]]
    function: Callable[..., Any]


def real_table(arguments: Callable[[Sampler], Iterator[Arguments]], function: Callable[[Number], Number]) -> Table:
    return Table("x,value", arguments, lambda x: function(mp.mpf(x)))


def exponential_table(function: Callable[[Number], Number], axis: complex, growth: float) -> Table:
    return Table(COMPLEX, lambda rng: exponential_arguments(rng, axis, growth), function)


COMPLEX = "z_re,z_im,value_re,value_im"
SERIES_LIMITS = {"maxprec": 100_000, "maxterms": 1_000_000}
TABLES = {
    "jn": Table("n,x,value", jn_arguments, lambda n, x: mp.besselj(n, x, **SERIES_LIMITS)),
    "yn": Table("n,x,value", bessel_arguments, lambda n, x: mp.bessely(n, x, **SERIES_LIMITS)),
    "complex_jn": Table(f"n,{COMPLEX}", complex_jn_arguments, lambda n, z: mp.besselj(n, z, **SERIES_LIMITS)),
    "hankel1_01": Table("z_re,z_im,h0_re,h0_im,h1_re,h1_im", hankel_arguments, hankel1_01),
    "erfinv": real_table(erfinv_arguments, mp.erfinv),
    "erfcinv": real_table(lambda rng: quantile_arguments(rng, 2), erfcinv),
    "erfcx": real_table(erfcx_arguments, erfcx),
    "normcdf": real_table(normcdf_arguments, mp.ncdf),
    "normcdfinv": real_table(lambda rng: quantile_arguments(rng, 1), lambda p: -mp.sqrt(2) * erfcinv(2 * p)),
    "rcbrt": real_table(rcbrt_arguments, lambda x: mp.sign(x) / mp.cbrt(abs(x))),
    "complex_exp": exponential_table(mp.exp, 1, 1),
    "complex_log": Table(COMPLEX, log_arguments, mp.log),
    "complex_sqrt": Table(COMPLEX, algebraic_arguments, mp.sqrt),
    "complex_pow": Table("z_re,z_im,w_re,w_im,value_re,value_im", pow_arguments, mp.power),
    "complex_sin": exponential_table(mp.sin, 1j, 0.5),
    "complex_cos": exponential_table(mp.cos, 1j, 0.5),
    "complex_tan": exponential_table(mp.tan, 1j, 0.5),
    "complex_sinh": exponential_table(mp.sinh, 1, 0.5),
    "complex_cosh": exponential_table(mp.cosh, 1, 0.5),
    "complex_tanh": exponential_table(mp.tanh, 1, 0.5),
    "complex_abs": Table("z_re,z_im,value", algebraic_arguments, lambda z: abs(mp.mpc(z))),
    "complex_arg": Table("z_re,z_im,value", algebraic_arguments, mp.arg),
    "complex_div": Table("a_re,a_im,b_re,b_im,value_re,value_im", div_arguments, lambda a, b: mp.mpc(a) / mp.mpc(b)),
}


def columns(values: Sequence[Number]) -> list[Number]:
    return [part for z in values for part in ((z.real, z.imag) if isinstance(z, complex | mp.mpc) else (z,))]


def nearest(x: Number) -> float:
    """Rounds through a fraction, which rounds a subnormal result only once."""
    mantissa, exponent = abs(x).man_exp
    try:
        magnitude = float(int(mantissa) * Fraction(2) ** int(exponent))
    except OverflowError:
        magnitude = math.inf
    return -magnitude if x < 0 else magnitude


def evaluate(table: Table, arguments: Arguments) -> list[float]:
    """Doubles the precision until that no longer changes the rounded results."""
    previous = None
    for bits in (128 << k for k in range(7)):
        with mp.workprec(bits):
            results = table.function(*arguments)
            rounded = [nearest(x) for x in columns(results if isinstance(results, tuple) else (results,))]
        if rounded == previous:
            return rounded
        previous = rounded
    raise ArithmeticError(f"the value at {arguments} does not settle")


def main() -> None:
    DIRECTORY.mkdir(exist_ok=True)
    for name in sys.argv[1:] or TABLES:
        table = TABLES[name]
        rows = (columns(arguments) + evaluate(table, arguments) for arguments in table.arguments(Sampler(name)))
        lines = [table.header, *(",".join(map(repr, row)) for row in rows)]
        (DIRECTORY / f"{name}.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
