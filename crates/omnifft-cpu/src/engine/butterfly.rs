//! Forward DFTs of a few values in registers.

use std::f64::consts::FRAC_1_SQRT_2;

use omnifft_ir::Real;

use super::vector::{Lanes, Vector, unroll};
use crate::machine::inlining;

/// The cosine and the sine of 2πk/`radix`, for k from 1 on.
#[inline(always)]
fn angles(radix: usize) -> &'static [[f64; 2]] {
    match radix {
        3 => &[[-0.5, 0.8660254037844386]],
        5 => &[[0.30901699437494745, 0.9510565162951535], [-0.8090169943749475, 0.5877852522924731]],
        7 => &[
            [0.6234898018587335, 0.7818314824680298],
            [-0.2225209339563144, 0.9749279121818236],
            [-0.9009688679024191, 0.4338837391175581],
        ],
        9 => &[
            [0.766044443118978, 0.6427876096865394],
            [0.17364817766693036, 0.984807753012208],
            [-0.5, 0.8660254037844386],
            [-0.9396926207859084, 0.3420201433256687],
        ],
        11 => &[
            [0.8412535328311812, 0.5406408174555976],
            [0.41541501300188644, 0.9096319953545183],
            [-0.14231483827328514, 0.9898214418809327],
            [-0.6548607339452851, 0.7557495743542583],
            [-0.9594929736144974, 0.28173255684142967],
        ],
        13 => &[
            [0.8854560256532099, 0.46472317204376856],
            [0.5680647467311558, 0.8229838658936564],
            [0.12053668025532305, 0.992708874098054],
            [-0.3546048870425356, 0.9350162426854148],
            [-0.7485107481711011, 0.6631226582407952],
            [-0.970941817426052, 0.23931566428755777],
        ],
        16 => &[[0.9238795325112867, 0.3826834323650898]],
        _ => &[],
    }
}

#[inline(always)]
fn constant<V: Vector>(value: f64) -> V {
    V::splat(Real::narrow(value))
}

/// `value`·(cos − i·sin).
#[inline(always)]
fn turned<V: Vector>(value: Lanes<V>, [cos, sin]: [f64; 2]) -> Lanes<V> {
    value * Lanes { re: constant(cos), im: constant(-sin) }
}

#[inline(always)]
fn four<V: Vector>([a, b, c, d]: [Lanes<V>; 4]) -> [Lanes<V>; 4] {
    four_of_pairs(a + c, a - c, b + d, b - d)
}

#[inline(always)]
fn four_of_pairs<V: Vector>(sum: Lanes<V>, difference: Lanes<V>, odd_sum: Lanes<V>, odd: Lanes<V>) -> [Lanes<V>; 4] {
    [sum + odd_sum, difference.minus_i(odd), sum - odd_sum, difference.plus_i(odd)]
}

/// The DFT of a, b·w, c·w², d·w³ with w = exp(−2πi/8).
#[inline(always)]
fn four_by_eighths<V: Vector>([a, b, c, d]: [Lanes<V>; 4]) -> [Lanes<V>; 4] {
    // b·w ± d·w³ = w·(b ∓ i·d), and w·z = (z − i·z)/√2.
    let (even, odd) = (b.minus_i(d), b.plus_i(d));
    let (even, odd) = (even.minus_i(even), odd.minus_i(odd));
    let (sum, difference) = (a.minus_i(c), a.plus_i(c));
    let root = constant::<V>(FRAC_1_SQRT_2);
    [
        sum.plus_scaled(even, root),
        Lanes { re: difference.re.plus_product(odd.im, root), im: difference.im.minus_product(odd.re, root) },
        Lanes { re: sum.re.minus_product(even.re, root), im: sum.im.minus_product(even.im, root) },
        Lanes { re: difference.re.minus_product(odd.im, root), im: difference.im.plus_product(odd.re, root) },
    ]
}

/// A DFT of odd length, from the sums and differences of opposite inputs.
#[inline(always)]
fn odd<V: Vector, const R: usize>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    let first = x(0);
    let (mut sums, mut differences, mut total) = ([first; 6], [first; 6], first);
    unroll!(j < R / 2, at most 6 => {
        let (low, high) = (x(j + 1), x(R - 1 - j));
        (sums[j], differences[j]) = (low + high, low - high);
        total = total + sums[j];
    });
    y(0, total);
    unroll!(k < R / 2, at most 6 => {
        let (mut even, mut odd) = (first, first);
        unroll!(j < R / 2, at most 6 => {
            let turn = (j + 1) * (k + 1) % R;
            let [cos, sin] = angles(R)[turn.min(R - turn) - 1];
            let sin = constant(if 2 * turn < R { sin } else { -sin });
            even = even.plus_scaled(sums[j], constant(cos));
            odd = if j == 0 { differences[j].scaled(sin) } else { odd.plus_scaled(differences[j], sin) };
        });
        y(k + 1, even.minus_i(odd));
        y(R - 1 - k, even.plus_i(odd));
    });
}

/// A DFT of length 2, 4 or an odd prime.
#[inline(always)]
fn simple<V: Vector, const R: usize>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    if const { R == 2 } {
        let (a, b) = (x(0), x(1));
        y(0, a + b);
        y(1, a - b);
    } else if const { R == 4 } {
        let results = four([x(0), x(1), x(2), x(3)]);
        unroll!(k < 4, at most 4 => y(k, results[k]));
    } else {
        odd::<V, R>(x, y);
    }
}

/// `B` DFTs of length `A`, and then `A` of length `B`. With no common factor, Good's index maps need
/// no twiddle factors between them.
#[inline(always)]
fn product<V: Vector, const A: usize, const B: usize>(
    x: impl Fn(usize) -> Lanes<V>,
    mut y: impl FnMut(usize, Lanes<V>),
) {
    let mut middle = [[Lanes::<V>::zero(); B]; A];
    unroll!(b < B, at most 6 => inlining!(simple::<V, A> => |a| x((a * B + b * if A == B { 1 } else { A }) % (A * B)), |k, value| {
        middle[k][b] = if A == B && k * b > 0 { turned(value, angles(A * B)[k * b - 1]) } else { value };
    }));
    // For the factors here, B² is 1 modulo A and A⁴ is 1 modulo B.
    let [along_k, along_l] = if A == B { [1, A] } else { [B * B, A * A * A * A] };
    unroll!(k < A, at most 4 => inlining!(simple::<V, B> => |b| middle[k][b], |l, value| y((k * along_k + l * along_l) % (A * B), value)));
}

#[inline(always)]
fn eight<V: Vector>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    let (mut sums, mut differences) = ([Lanes::zero(); 4], [Lanes::zero(); 4]);
    unroll!(j < 4, at most 4 => {
        let (low, high) = (x(j), x(j + 4));
        (sums[j], differences[j]) = (low + high, low - high);
    });
    let even = four(sums);
    unroll!(k < 4, at most 4 => y(2 * k, even[k]));
    let odd = four_by_eighths(differences);
    unroll!(k < 4, at most 4 => y(2 * k + 1, odd[k]));
}

#[inline(always)]
fn sixteen<V: Vector>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    let mut columns = [[Lanes::zero(); 4]; 4];
    unroll!(j < 4, at most 4 => columns[j] = four([x(j), x(j + 4), x(j + 8), x(j + 12)]));
    let ([cos, sin], root) = (angles(16)[0], FRAC_1_SQRT_2);
    unroll!(k < 4, at most 4 => {
        let row @ [a, b, c, d] = [columns[0][k], columns[1][k], columns[2][k], columns[3][k]];
        let results = match k {
            0 => four(row),
            1 => four([a, turned(b, [cos, sin]), turned(c, [root, root]), turned(d, [sin, cos])]),
            2 => four_by_eighths(row),
            _ => four([a, turned(b, [sin, cos]), turned(c, [-root, root]), turned(d, [-cos, -sin])]),
        };
        unroll!(l < 4, at most 4 => y(k + 4 * l, results[l]));
    });
}

/// Reads each input through `x`, and only then gives each output to `y`.
#[inline(always)]
pub fn dft<V: Vector, const R: usize>(x: impl Fn(usize) -> Lanes<V>, y: impl FnMut(usize, Lanes<V>)) {
    // A `match` would compile every arm for every radix.
    if const { R == 6 } {
        product::<V, 2, 3>(x, y)
    } else if const { R == 8 } {
        eight(x, y)
    } else if const { R == 9 } {
        product::<V, 3, 3>(x, y)
    } else if const { R == 10 } {
        product::<V, 2, 5>(x, y)
    } else if const { R == 12 } {
        product::<V, 4, 3>(x, y)
    } else if const { R == 15 } {
        product::<V, 3, 5>(x, y)
    } else if const { R == 16 } {
        sixteen(x, y)
    } else {
        simple::<V, R>(x, y)
    }
}
