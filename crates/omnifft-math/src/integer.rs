//! The bits and products of integers.

use omnifft_ir::Integer;

functions! {
    /// The number of zeros above the highest bit that is set.
    fn clz<T: Integer>(x: T) -> u32 { x.leading_zeros() }
    /// The position, from 1, of the lowest bit that is set, or 0 if none is.
    fn ffs<T: Integer>(x: T) -> u32 { if x == 0 { 0 } else { x.trailing_zeros() + 1 } }
    /// The number of bits that are set.
    fn popc<T: Integer>(x: T) -> u32 { x.count_ones() }
    /// The bits in the opposite order.
    fn brev<T: Integer>(x: T) -> T { x.reverse_bits() }
    /// The upper half of the product in twice the width.
    fn mulhi<T: Integer>(x: T, y: T) -> T { x.mul_high(y) }
    /// The product of the low 24 bits of each, which for `i32` have a sign. It wraps.
    fn mul24<T: Integer<Unsigned = u32>>(x: T, y: T) -> T { (x << 8 >> 8) * (y << 8 >> 8) }
    /// (x + y)/2, rounded down, with no overflow.
    fn hadd<T: Integer>(x: T, y: T) -> T { (x & y) + ((x ^ y) >> 1) }
    /// (x + y)/2, rounded up, with no overflow.
    fn rhadd<T: Integer>(x: T, y: T) -> T { (x | y) - ((x ^ y) >> 1) }
    /// |x − y| + sum: one term of a sum of absolute differences.
    fn sad<T: Integer>(x: T, y: T, sum: T::Unsigned) -> T::Unsigned { x.abs_diff(y) + sum }
    /// Picks four of the eight bytes of `x` and then `y`, each by the low three bits of a nibble of `selector`.
    fn byte_perm(x: u32, y: u32, selector: u32) -> u32 {
        let (bytes, mut picked) = ((y as u64) << 32 | x as u64, 0);
        for byte in 0..4u32 {
            picked |= ((bytes >> (8 * (selector >> (4 * byte) & 7))) as u32 & 0xff) << (8 * byte);
        }
        picked
    }
}
