//! A few neighbouring lines, which go through a plan's steps together.

/// The lines that one step reads and writes. Distances are in bytes.
///
/// It is *valid* if both sides and any factors have the lines, the sides are apart or the very same, and no other thread uses what is written.
#[derive(Clone, Copy)]
pub struct Run {
    pub from: *mut u8,
    pub to: *mut u8,
    pub from_distance: isize,
    pub to_distance: isize,
    pub lines: usize,
    /// For a step that multiplies what it reads: a complex factor for each point of each line.
    pub factors: *const u8,
    pub factors_distance: isize,
}

// SAFETY: it has only addresses, and using those takes `unsafe`.
unsafe impl Sync for Run {}

impl Run {
    #[inline(always)]
    pub fn factors_of(&self, line: usize) -> *const u8 {
        self.factors.wrapping_offset(line as isize * self.factors_distance)
    }

    /// Where a line is read and written.
    #[inline(always)]
    pub fn line(&self, line: usize) -> (*mut u8, *mut u8) {
        let line = line as isize;
        (self.from.wrapping_offset(line * self.from_distance), self.to.wrapping_offset(line * self.to_distance))
    }

    /// The number of each line, or of the first of each pair, and whether a line follows it.
    #[inline(always)]
    pub fn in_sets_of(self, lines: usize) -> impl Iterator<Item = (usize, bool)> {
        let firsts = std::iter::successors(Some(0), move |first| Some(first + lines));
        firsts.take_while(move |&first| first < self.lines).map(move |first| (first, first + 1 < self.lines))
    }

    #[inline(always)]
    pub fn each_line(self) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        (0..self.lines).map(move |line| self.line(line))
    }
}
