//! Which rank holds which part of a global array.

use std::ops::Range;

use smallvec::SmallVec;

pub(crate) type PerAxis<T> = SmallVec<[T; 3]>;

/// A box of a global array: a range along each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Region(pub PerAxis<Range<usize>>);

impl Region {
    pub fn shape(&self) -> PerAxis<usize> {
        self.0.iter().map(Range::len).collect()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Range::len).product()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn overlap(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect())
    }
}

/// An axis that is cut into `parts`, of which a rank holds number `rank / stride % parts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Split {
    len: usize,
    parts: usize,
    stride: usize,
}

impl Split {
    /// The first `len % parts` parts are longer by one.
    fn range(&self, rank: usize) -> Range<usize> {
        let start = |part: usize| part * (self.len / self.parts) + part.min(self.len % self.parts);
        let part = rank / self.stride % self.parts;
        start(part)..start(part + 1)
    }
}

/// One way to spread a global array over the ranks. Rank 0 has the largest block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout(PerAxis<Split>);

impl Layout {
    /// Every rank has all of the axis `whole`. The others are cut, in order, by the rows and the columns of `grid`.
    pub fn new(shape: &[usize], [rows, columns]: [usize; 2], whole: usize) -> Self {
        let split = |(axis, &len): (usize, &usize)| {
            let cut = (axis != whole).then(|| [(rows, columns), (columns, 1)][axis - usize::from(axis > whole)]);
            // Layouts that differ only in how they name an uncut axis must compare equal.
            let (parts, stride) = cut.filter(|&(parts, _)| parts > 1).unwrap_or((1, 1));
            Split { len, parts, stride }
        };
        Self(shape.iter().enumerate().map(split).collect())
    }

    pub fn block(&self, rank: usize) -> Region {
        Region(self.0.iter().map(|split| split.range(rank)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_ranks_take_the_remainder() {
        let rows = |len| (0..4).map(|rank| Layout::new(&[len, 9], [4, 1], 1).block(rank).0[0].clone()).collect();
        let [ten, two]: [Vec<_>; 2] = [10, 2].map(rows);
        assert_eq!(ten, [0..3, 3..6, 6..8, 8..10]);
        assert_eq!(two, [0..1, 1..2, 2..2, 2..2]);
    }

    #[test]
    fn ranks_fill_the_grid_row_by_row() {
        let block = |whole| Layout::new(&[6, 6, 6], [2, 3], whole).block(4).0.into_vec();
        assert_eq!(block(2), [3..6, 2..4, 0..6]);
        assert_eq!(block(1), [3..6, 0..6, 2..4]);
        assert_eq!(block(0), [0..6, 3..6, 2..4]);
    }
}
