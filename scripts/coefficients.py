#!/usr/bin/env python3
"""Writes the constants and polynomials of omnifft-cpu's elementary functions. Needs mpmath and rustfmt.

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to the minimax one, of the lowest
degree that meets its tolerance.
"""

import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf  # type: ignore[import-untyped]

OUTPUT = Path(__file__).resolve().parents[1] / "crates/omnifft-cpu/src/elementary/coefficients.rs"
NODES = 96
MAX_TERMS = 32
HEADER = """//! Constants and fitted polynomials. `scripts/coefficients.py` writes this file.

#![allow(clippy::approx_constant)]

use super::polynomial::Polynomial;
use super::wide::Constant;
"""

mp.prec = 320


@dataclass(frozen=True)
class Fit:
    """A function to approximate on an interval."""

    name: str
    doc: str
    interval: tuple[float, float]
    function: Callable[[mpf], mpf]
    # The relative error in the caller's result per unit of error in the polynomial.
    weight: Callable[[mpf], mpf]
    # The accuracy of that result in f32 and in f64. None where the type does not use the polynomial.
    bits: tuple[float | None, float | None]
    # The interval in f32, where it differs.
    single_interval: tuple[float, float] | None = None


def of_root(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    """An even function of x as a function of x²."""
    return lambda z: function(mp.sqrt(z))


def scaled_erfc(t: mpf) -> mpf:
    """(1 + 2x) exp(x²) erfc(x) - 1 at t = (x - 3) / (x + 3)."""
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def stirling_remainder(r: mpf) -> mpf:
    """x times what Stirling's formula leaves of log Γ(x), at r = 1 / x."""
    x = 1 / r
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


CONSTANTS = [
    ("PI", "π", mp.pi),
    ("LN_2", "log 2", mp.log(2)),
    ("LN_10", "log 10", mp.log(10)),
    ("LOG2_E", "1 / log 2", 1 / mp.log(2)),
    ("LOG10_E", "1 / log 10", 1 / mp.log(10)),
    ("CBRT_2", "∛2", mp.cbrt(2)),
    ("TWO_THIRDS", "2 / 3", mpf(2) / 3),
    ("STIRLING_OFFSET", "(log 2π - 1) / 2", (mp.log(2 * mp.pi) - 1) / 2),
]

FITS = [
    Fit(
        "EXP",
        "(exp r - 1 - r - r²/2) / r³ for |r| ≤ (log 2) / 2",
        (-0.347, 0.347),
        lambda r: (mp.expm1(r) - r - r * r / 2) / r**3,
        lambda r: r * r,
        (25, 57),
    ),
    Fit(
        "LOG1P",
        "(log(1 + f) - f) / f² for √½ ≤ 1 + f ≤ √2",
        (-0.293, 0.4143),
        lambda f: (mp.log1p(f) - f) / f**2,
        abs,
        (25, None),
    ),
    Fit(
        "ATANH",
        "(2 atanh s - 2s) / s³ in s², for |s| ≤ 3 - 2√2",
        (0, 0.02944),
        of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        lambda z: z / 2,
        (None, 57),
    ),
    Fit(
        "ATANH_TAIL",
        "(2 atanh s - 2s - 2s³/3) / s⁵ in s², for |s| ≤ 3 - 2√2",
        (0, 0.02944),
        of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        lambda z: z * z / 2,
        (35, 67),
    ),
    Fit(
        "SIN_HALF_TURN",
        "(sin r - r) / r³ in r², for |r| a little beyond π/2",
        (0, 2.52),
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        of_root(lambda r: r**3 / mp.sin(r)),
        (25.5, None),
    ),
    Fit(
        "SIN",
        "(sin r - r) / r³ in r², for |r| a little beyond π/4",
        (0, 0.617),
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        lambda z: z,
        (26, 56),
        single_interval=(0, 0.63),
    ),
    Fit(
        "COS",
        "(cos r - 1 + r²/2) / r⁴ in r², for |r| a little beyond π/4",
        (0, 0.617),
        of_root(lambda r: (mp.cos(r) - 1 + r * r / 2) / r**4),
        lambda z: z * z,
        (26, 57),
        single_interval=(0, 0.63),
    ),
    Fit(
        "ASIN",
        "(asin s - s) / s³ in s², for |s| ≤ 1/2",
        (0, 0.25),
        of_root(lambda s: (mp.asin(s) - s) / s**3),
        lambda z: z,
        (26, 56),
    ),
    Fit(
        "ATAN",
        "(atan t - t) / t³ in t², for |t| ≤ 1/2",
        (0, 0.25),
        of_root(lambda t: (mp.atan(t) - t) / t**3),
        lambda z: z,
        (26, 56),
    ),
    Fit(
        "INVERSE_CBRT",
        "1 / ∛m for √½ ≤ m ≤ √2",
        (0.707, 1.4143),
        lambda m: 1 / mp.cbrt(m),
        mp.cbrt,
        (15.5, 17),
    ),
    Fit(
        "ERF",
        "(erf x - x) / x in x², for |x| ≤ 1",
        (0, 1),
        of_root(lambda x: mp.erf(x) / x - 1),
        lambda _: 1,
        (26, 55),
    ),
    Fit(
        "ERFC",
        "(1 + 2x) exp(x²) erfc x - 1 in (x - 3) / (x + 3), from x = 0 to where erfc underflows",
        (-1, 0.807),
        scaled_erfc,
        lambda _: 1,
        (25, 54),
        single_interval=(-1, 0.556),
    ),
    Fit(
        "GAMMA",
        "(Γ(2 + f) - 1) / f for |f| ≤ 1/2",
        (-0.5, 0.5),
        lambda f: (mp.gamma(2 + f) - 1) / f,
        lambda _: 2,
        (24.5, 53.5),
    ),
    Fit(
        "STIRLING",
        "x (log Γ(x) - (x - 1/2) log x + x - (log 2π) / 2) in 1 / x², for x ≥ 8",
        (0, 1 / 64),
        of_root(stirling_remainder),
        mp.sqrt,
        (28, 58),
    ),
]


def to_single(x: mpf) -> float:
    """The nearest f32."""
    return float(struct.unpack("f", struct.pack("f", float(x)))[0])


def fit_polynomial(fit: Fit, single: bool) -> list[float]:
    """The coefficients for one type, from the constant term up."""
    bits = fit.bits[0 if single else 1]
    if bits is None:
        return []
    low, high = map(mpf, fit.single_interval if single and fit.single_interval else fit.interval)
    nodes = [(low + high + (high - low) * mp.cospi(mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)]
    weights = [fit.weight(x) for x in nodes]
    target = [w * fit.function(x) for w, x in zip(weights, nodes, strict=True)]
    basis = [[w * x**power for w, x in zip(weights, nodes, strict=True)] for power in range(MAX_TERMS)]
    gram = mp.matrix([[mp.fdot(a, b) for b in basis] for a in basis])
    for terms in range(1, MAX_TERMS + 1):
        coefficients: list[float] = []
        residual = target
        # The coefficients are rounded one at a time, so that the later ones make up for the rounding.
        for power in range(terms):
            moments = [mp.fdot(column, residual) for column in basis[power:terms]]
            exact = mp.lu_solve(gram[power:terms, power:terms], moments)[0]
            coefficients.append(to_single(exact) if single else float(exact))
            residual = [r - coefficients[-1] * b for r, b in zip(residual, basis[power], strict=True)]
        if max(map(abs, residual)) < 2.0**-bits:
            return coefficients
    raise ValueError(f"{fit.name} does not reach {bits} bits")


def split(value: mpf) -> list[float]:
    """Three f64 whose sum is the value."""
    parts: list[float] = []
    for _ in range(3):
        parts.append(float(value - mp.fsum(parts)))
    return parts


def main() -> None:
    """Writes and formats the Rust module."""
    items = [HEADER]
    for name, doc, value in CONSTANTS:
        items.append(f"/// {doc}.\npub(super) const {name}: Constant = Constant({split(value)});\n")
    for fit in FITS:
        single, double = fit_polynomial(fit, single=True), fit_polynomial(fit, single=False)
        items.append(
            f"/// {fit.doc}.\npub(super) const {fit.name}: Polynomial<{len(single)}, {len(double)}> = "
            f"Polynomial {{ single: {single}, double: {double} }};\n"
        )
    OUTPUT.write_text("\n".join(items), encoding="utf-8")
    subprocess.run(["rustfmt", "--edition", "2024", str(OUTPUT)], check=True)


if __name__ == "__main__":
    main()
