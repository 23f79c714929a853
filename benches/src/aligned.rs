//! Arrays at known places in a page.

use omnifft::Signal;

/// Values that start on a cache line. The arrays of one case each start in their own third of a page,
/// since equal offsets make them evict one another.
pub struct Aligned<T> {
    memory: Vec<T>,
    start: usize,
}

impl<T: Signal> Aligned<T> {
    pub fn new(len: usize, third: usize) -> Self {
        let mut memory = vec![T::zero(); len + 8192 / size_of::<T>()];
        let start = memory.as_ptr().align_offset(4096) + third * 1344 / size_of::<T>();
        memory.truncate(start + len);
        Self { memory, start }
    }

    pub fn get(&mut self) -> &mut [T] {
        &mut self.memory[self.start..]
    }
}
