//! Forward DFTs of a few values in registers.

use std::f64::consts::FRAC_1_SQRT_2;

use omnifft_ir::Real;

use super::vector::{Lanes, Vector, unroll};
use crate::machine::inlining;

/// The cosine and the sine of 2πk/`radix`, for k from 1 on.
#[inline(always)]
const fn angles(radix: usize) -> &'static [[f64; 2]] {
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

/// The same for any k. It is worked out at compile time, which spares the optimiser much code.
const fn angle(radix: usize, k: usize) -> [f64; 2] {
    match k % radix {
        0 => [1.0, 0.0],
        turn if 2 * turn < radix => angles(radix)[turn - 1],
        turn => [angles(radix)[radix - turn - 1][0], -angles(radix)[radix - turn - 1][1]],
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

/// Each input is read as late as can be, and each output is given away as soon as it is known, to spare registers.
#[inline(always)]
fn four<V: Vector>(x: impl Fn(usize) -> Lanes<V>, y: impl FnMut(usize, Lanes<V>)) {
    let even = x(0).plus_minus(x(2));
    four_of_pairs(even, x(1).plus_minus(x(3)), y);
}

/// The outputs of a DFT of 4, from the sum and the difference of its even inputs, and those of its odd ones.
#[inline(always)]
fn four_of_pairs<V: Vector>(even: [Lanes<V>; 2], odd: [Lanes<V>; 2], mut y: impl FnMut(usize, Lanes<V>)) {
    let [first, third] = even[0].plus_minus(odd[0]);
    y(0, first);
    y(2, third);
    let [second, fourth] = even[1].minus_plus_i(odd[1]);
    y(1, second);
    y(3, fourth);
}

/// The DFT of a, b·w, c·w², d·w³ with w = exp(−2πi/8), from a ∓ i·c and b ∓ i·d.
#[inline(always)]
fn four_by_eighths<V: Vector>(even: [Lanes<V>; 2], odd: [Lanes<V>; 2], mut y: impl FnMut(usize, Lanes<V>)) {
    // b·w ± d·w³ = w·(b ∓ i·d), and w·z = (z − i·z)/√2.
    let root = constant::<V>(FRAC_1_SQRT_2);
    let [sum, difference] = odd[0].im.plus_minus(odd[0].re);
    let ([first_re, third_re], [first_im, third_im]) =
        (even[0].re.plus_minus_product(sum, root), even[0].im.plus_minus_product(difference, root));
    y(0, Lanes { re: first_re, im: first_im });
    y(2, Lanes { re: third_re, im: third_im });
    let [sum, difference] = odd[1].im.plus_minus(odd[1].re);
    let ([second_re, fourth_re], [fourth_im, second_im]) =
        (even[1].re.plus_minus_product(difference, root), even[1].im.plus_minus_product(sum, root));
    y(1, Lanes { re: second_re, im: second_im });
    y(3, Lanes { re: fourth_re, im: fourth_im });
}

/// A DFT of odd length, from the sums and differences of opposite inputs.
#[inline(always)]
fn odd<V: Vector, const R: usize>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    let first = x(0);
    let (mut sums, mut differences, mut total) = ([first; 6], [first; 6], first);
    unroll!(j < R / 2, at most 6 => {
        [sums[j], differences[j]] = x(j + 1).plus_minus(x(R - 1 - j));
        total = total + sums[j];
    });
    y(0, total);
    unroll!(k < R / 2, at most 6 => {
        let (mut even, mut odd) = (first, first);
        unroll!(j < R / 2, at most 6 => {
            let [cos, sin] = const { angle(R, (j + 1) * (k + 1)) };
            even = even.plus_scaled(sums[j], constant(cos));
            odd = if const { j == 0 } { differences[j].scaled(constant(sin)) } else { odd.plus_scaled(differences[j], constant(sin)) };
        });
        let [low, high] = even.minus_plus_i(odd);
        y(k + 1, low);
        y(R - 1 - k, high);
    });
}

#[inline(always)]
fn two<V: Vector>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    let [sum, difference] = x(0).plus_minus(x(1));
    y(0, sum);
    y(1, difference);
}

/// `B` DFTs of length `A`, and then `A` of length `B`. With no common factor, Good's index maps need
/// no twiddle factors between them.
#[inline(always)]
fn product<V: Vector, const A: usize, const B: usize>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>))
where
    Radix<A>: Butterfly,
    Radix<B>: Butterfly,
{
    let mut middle = [[Lanes::<V>::zero(); B]; A];
    unroll!(b < B, at most 6 => inlining!(Radix::<A>::dft => |a| x((a * B + b * if A == B { 1 } else { A }) % (A * B)), |k, value| {
        middle[k][b] = if A == B && k * b > 0 { turned(value, angles(A * B)[k * b - 1]) } else { value };
    }));
    // For the factors here, B² is 1 modulo A and A⁴ is 1 modulo B.
    let [along_k, along_l] = if A == B { [1, A] } else { [B * B, A * A * A * A] };
    unroll!(k < A, at most 4 => inlining!(Radix::<B>::dft => |b| middle[k][b], |l, value| y((k * along_k + l * along_l) % (A * B), value)));
}

#[inline(always)]
fn eight<V: Vector>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    // The DFTs of the even inputs and of the odd ones.
    let mut halves = [[Lanes::zero(); 4]; 2];
    unroll!(j < 2, at most 2 => inlining!(four => |at| x(j + 2 * at), |k, value| halves[j][k] = value));
    let (even, odd) = ([halves[0][0], halves[0][2]], [halves[1][0], halves[1][2]]);
    inlining!(four_of_pairs, even, odd => |k, value| y(2 * k, value));
    let (even, odd) = ([halves[0][1], halves[0][3]], [halves[1][1], halves[1][3]]);
    inlining!(four_by_eighths, even, odd => |k, value| y(2 * k + 1, value));
}

#[inline(always)]
fn sixteen<V: Vector>(x: impl Fn(usize) -> Lanes<V>, mut y: impl FnMut(usize, Lanes<V>)) {
    let mut rows = [[Lanes::zero(); 4]; 4];
    unroll!(j < 4, at most 4 => inlining!(four => |at| x(j + 4 * at), |k, value| rows[k][j] = value));
    let ([cos, sin], root) = (angles(16)[0], FRAC_1_SQRT_2);
    let turns = [[[cos, sin], [root, root], [sin, cos]], [[sin, cos], [-root, root], [-cos, -sin]]];
    unroll!(k < 4, at most 4 => if k == 2 {
        let [a, b, c, d] = rows[k];
        let (even, odd) = (a.minus_plus_i(c), b.minus_plus_i(d));
        inlining!(four_by_eighths, even, odd => |l, value| y(k + 4 * l, value));
    } else {
        inlining!(four => |j| if k * j == 0 { rows[k][j] } else { turned(rows[k][j], turns[k / 2][j - 1]) }, |l, value| y(k + 4 * l, value));
    });
}

/// The length of a DFT, as a type. A branch on the length would make the compiler walk every DFT for every loop.
pub struct Radix<const R: usize>;

pub trait Butterfly {
    /// Reads each input through `x`, and only then gives each output to `y`.
    fn dft<V: Vector>(x: impl Fn(usize) -> Lanes<V>, y: impl FnMut(usize, Lanes<V>));
}

macro_rules! butterflies {
    ($($radix:literal => $function:expr),* $(,)?) => {$(
        impl Butterfly for Radix<$radix> {
            #[inline(always)]
            fn dft<V: Vector>(x: impl Fn(usize) -> Lanes<V>, y: impl FnMut(usize, Lanes<V>)) {
                $function(x, y)
            }
        }
    )*};
}

butterflies! {
    2 => two, 4 => four, 8 => eight, 16 => sixteen,
    3 => odd::<V, 3>, 5 => odd::<V, 5>, 7 => odd::<V, 7>, 11 => odd::<V, 11>, 13 => odd::<V, 13>,
    6 => product::<V, 2, 3>, 9 => product::<V, 3, 3>, 10 => product::<V, 2, 5>,
    12 => product::<V, 4, 3>, 15 => product::<V, 3, 5>,
}
