//! The loops of a kernel, in canonical form.

use std::cmp::Reverse;

use crate::support::sort::sort_few_by_key;
/// Nested loops that walk several operands together, outermost first.
///
/// There is at least one loop. They are sorted by the last operand's strides, and merged wherever
/// every operand allows it, so that packed operands make a single loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopNest {
    /// The length of each loop.
    pub shape: Vec<usize>,
    /// For each operand, its stride in each loop, in elements.
    pub strides: Vec<Vec<isize>>,
}

impl LoopNest {
    /// The canonical loops over `shape`.
    pub fn new(shape: &[usize], strides: &[&[isize]]) -> Self {
        let mut order: Vec<usize> = (0..shape.len()).filter(|&axis| shape[axis] != 1).collect();
        sort_few_by_key(&mut order, |&axis| Reverse(strides.last().map(|last| last[axis].unsigned_abs())));
        let mut nest = Self { shape: Vec::new(), strides: vec![Vec::new(); strides.len()] };
        for axis in order {
            let len = shape[axis];
            let continues = |(outer, all): (&Vec<isize>, &&[isize])| outer.last() == Some(&(all[axis] * len as isize));
            let mut outer_len = 1;
            if nest.strides.iter().zip(strides).all(continues) {
                outer_len = nest.shape.pop().unwrap_or(1);
                nest.strides.iter_mut().for_each(|outer| _ = outer.pop());
            }
            nest.shape.push(outer_len * len);
            nest.strides.iter_mut().zip(strides).for_each(|(kept, all)| kept.push(all[axis]));
        }
        if nest.shape.is_empty() {
            nest = Self { shape: vec![1], strides: vec![vec![1]; strides.len()] };
        }
        nest
    }

    /// The number of points.
    pub fn points(&self) -> usize {
        self.shape.iter().product()
    }

    /// The offset of point number `index` in `operand`.
    #[inline]
    pub fn offset(&self, operand: usize, mut index: usize) -> isize {
        let strides = &self.strides[operand];
        let mut offset = 0;
        for axis in (1..self.shape.len()).rev() {
            offset += (index % self.shape[axis]) as isize * strides[axis];
            index /= self.shape[axis];
        }
        offset + index as isize * strides[0]
    }
}

/// Calls `visit` with each operand's offset at each index of `shape`, in C order.
pub(crate) fn for_each_offset<const N: usize>(
    shape: &[usize],
    strides: [&[isize]; N],
    mut visit: impl FnMut([isize; N]),
) {
    fn walk<const N: usize>(
        shape: &[usize],
        strides: [&[isize]; N],
        at: [isize; N],
        visit: &mut impl FnMut([isize; N]),
    ) {
        let Some((&len, inner)) = shape.split_first() else { return visit(at) };
        for index in 0..len as isize {
            let at = std::array::from_fn(|operand| at[operand] + index * strides[operand][0]);
            if inner.is_empty() { visit(at) } else { walk(inner, strides.map(|strides| &strides[1..]), at, visit) }
        }
    }
    if !shape.contains(&0) {
        walk(shape, strides, [0; N], &mut visit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_merge_only_where_every_operand_agrees() {
        let fortran = LoopNest::new(&[2, 1, 3, 4], &[&[1, 9, 2, 6], &[1, 0, 2, 6]]);
        assert_eq!(fortran, LoopNest { shape: vec![24], strides: vec![vec![1], vec![1]] });
        let broadcast = LoopNest::new(&[2, 3, 4], &[&[0, 4, 1], &[12, 4, 1]]);
        assert_eq!(broadcast, LoopNest { shape: vec![2, 12], strides: vec![vec![0, 1], vec![12, 1]] });
        assert_eq!(broadcast.offset(0, 17), 5);
    }
}
