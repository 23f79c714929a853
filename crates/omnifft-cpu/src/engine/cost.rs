//! What the engine's loops cost on one instruction set.
//!
//! A loop is charged for its instructions: arithmetic, shuffles, loads and stores, and the values that do not fit the
//! registers. Memory is charged by how far a tile outgrows the caches. Every cost is in cycles for 64 bytes of the signal.

use crate::machine::MACHINE;

/// The instructions that load and store an element, that part or join its real and imaginary parts, that multiply it by a
/// factor from a table, and that look up its place.
const MOVE: f64 = 4.0;
const ZIP: f64 = 2.0 * SHUFFLE;
const PRODUCT: f64 = 6.0;
const PLACE: f64 = 3.0;

/// What a shuffle counts for, since fewer pipes take those; and a spilled register, which is stored and loaded again.
const SHUFFLE: f64 = 1.4;
const SPILL: f64 = 3.5;

/// The instructions that move one complex value by itself, and those of one round of a loop.
const SCALAR_MOVE: f64 = 7.0;
const ROUND: f64 = 6.0;

/// The cycles that it takes to start a loop and to leave it.
const CALL: f64 = 30.0;

/// The cycles for a cache line to come from L2. Addresses a page apart share a set of L1, which holds at least so many.
const L2_LINE: f64 = 2.0;
const PAGE: usize = 4096;
const WAYS: usize = 8;

/// What the cost of a loop depends on.
#[derive(Clone, Copy)]
pub struct Costs {
    pub lanes: usize,
    /// The size of a complex value.
    pub value_bytes: usize,
    pub registers: usize,
    /// The instructions that a core runs in a cycle, on such vectors.
    pub per_cycle: f64,
}

/// How a tile's lines lie in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Lie {
    /// Side by side, so that a vector has one value of each.
    Across,
    /// Each is contiguous.
    Along,
    /// Neither.
    Scattered,
}

/// The real operations of a DFT, as `butterfly` computes it.
const fn arithmetic(radix: usize) -> usize {
    match radix {
        2 => 4,
        4 => 16,
        8 => 52,
        9 => 6 * arithmetic(3) + 16,
        16 => 156,
        6 | 10 => 2 * arithmetic(radix / 2) + radix / 2 * arithmetic(2),
        12 | 15 => 3 * arithmetic(radix / 3) + radix / 3 * arithmetic(3),
        _ => (radix - 1) * (radix + 4),
    }
}

impl Costs {
    pub fn element_bytes(&self) -> usize {
        self.lanes * self.value_bytes
    }

    /// The cost of so many instructions for each element of a tile.
    fn of(&self, instructions: f64) -> f64 {
        instructions * 64.0 / (self.element_bytes() as f64 * self.per_cycle)
    }

    fn transposition(&self) -> f64 {
        ZIP * f64::from(self.lanes.ilog2())
    }

    /// One level, which is twiddled unless it is the last.
    pub fn level(&self, radix: usize, is_twiddled: bool) -> f64 {
        let live = 2 * radix + if is_twiddled { 4 } else { 2 };
        let spills = SPILL * live.saturating_sub(self.registers) as f64;
        let twiddles = if is_twiddled { (radix - 1) as f64 * PRODUCT } else { 0.0 };
        self.of(MOVE + (arithmetic(radix) as f64 + spills + twiddles + ROUND) / radix as f64)
    }

    /// A gather or a scatter.
    pub fn transfer(&self, lie: Lie) -> f64 {
        self.of(match lie {
            Lie::Across => MOVE + ZIP + PLACE,
            Lie::Along => MOVE + self.transposition() + 1.5 * PLACE,
            Lie::Scattered => SCALAR_MOVE * self.lanes as f64,
        })
    }

    /// Moving the values one by one.
    pub fn scattered(&self) -> f64 {
        self.transfer(Lie::Scattered)
    }

    /// What a level adds if it also gathers or scatters lines that lie side by side.
    pub fn merged_transfer(&self) -> f64 {
        self.of(ZIP + 1.0)
    }

    /// A pass that multiplies by a table.
    pub fn product(&self) -> f64 {
        self.of(MOVE + PRODUCT + PLACE)
    }

    /// The twiddle factors and the transposition between the halves of a line, as a pass of their own.
    pub fn turn(&self) -> f64 {
        self.product() + self.of(self.transposition())
    }

    /// A single level that reads memory and turns.
    pub fn opening(&self, radix: usize) -> f64 {
        self.level(radix, true) + self.of(ZIP + self.transposition())
    }

    /// So many calls of loops, for a line of `len` values.
    pub fn calls(&self, calls: usize, len: usize) -> f64 {
        calls as f64 * CALL * 64.0 / (len * self.value_bytes) as f64
    }

    /// How many times as long `count` neighbours take, since they fill whole vectors.
    pub fn idle(&self, count: usize) -> f64 {
        count.next_multiple_of(self.lanes) as f64 / count as f64
    }

    /// What a level of a line of `len` adds as it reads or writes memory, if more of its legs share a cache set than the set
    /// holds.
    pub fn conflicts(&self, radix: usize, len: usize) -> f64 {
        if radix > WAYS && (len / radix * self.value_bytes).is_multiple_of(PAGE) { 2.0 * L2_LINE } else { 0.0 }
    }

    /// What it adds to read a line of `len` a few columns at a time, and to turn those into many tiles, as it outgrows
    /// L1 and then L2.
    pub fn strides(&self, len: usize) -> f64 {
        let beyond = |room: usize| f64::from(len * self.value_bytes > room);
        L2_LINE * (2.0 * beyond(MACHINE.l1) + 1.5 * beyond(MACHINE.l2 / 8))
    }

    fn doublings(&self, len: usize, room: usize) -> f64 {
        let bytes = len * self.element_bytes();
        if bytes > room { (bytes as f64 / room as f64).log2() } else { 0.0 }
    }

    /// What a tile of `len` elements adds to its first levels as it outgrows L1.
    pub fn spill_in_order(&self, len: usize) -> f64 {
        0.5 * L2_LINE * self.doublings(len, MACHINE.l1 / 2)
    }

    /// The same for a tile that is also gathered, in a group with others, as it outgrows L1 and then L2.
    pub fn spill(&self, len: usize) -> f64 {
        L2_LINE * (self.doublings(len, MACHINE.l1 / 2) + 2.0 * self.doublings(len, MACHINE.l2 / 4))
    }
}
