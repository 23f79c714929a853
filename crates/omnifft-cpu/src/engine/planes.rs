//! Both axes of one plane after another, while it is in cache.

use omnifft_core::Result;
use omnifft_core::backend::{Call, FftPlan};
use omnifft_core::internal::LoopNest;
use omnifft_ir::Real;

use super::batch::{Axis, Batch, loops_over};
use super::design::Design;
use super::isa::Isa;
use super::plan::ChainPlan;
use crate::scratch::{PerThread, ScratchLayout, Span};
use crate::workers::Split;

pub struct PlanesPlan<T> {
    rows: ChainPlan<T>,
    columns: ChainPlan<T>,
    planes: LoopNest,
    split: Split,
    scratch: PerThread,
    /// What both axes use in turn.
    shared: Span,
}

impl<T: Real> PlanesPlan<T> {
    pub fn new(
        isa: &Isa<T>,
        rows: (&Batch, &Design),
        columns: (&Batch, &Design),
        loops: &[Axis],
        threads: usize,
    ) -> Result<Self> {
        let (planes, points) = (loops_over(loops), columns.0.line.len * columns.0.lines());
        let split = Split::new(planes.points(), points, 1, threads);
        // Threads share out the planes, or else each axis.
        let threads = if split.threads > 1 { 1 } else { threads };
        let rows = ChainPlan::new(isa, rows.0, rows.1, threads)?;
        let columns = ChainPlan::new(isa, columns.0, columns.1, threads)?;
        let mut layout = ScratchLayout::default();
        let shared = layout.reserve(rows.scratch_bytes().max(columns.scratch_bytes()));
        Ok(Self { rows, columns, planes, split, scratch: layout.per_thread(split.threads), shared })
    }
}

impl<T: Real> FftPlan for PlanesPlan<T> {
    fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    fn table_bytes(&self) -> usize {
        self.rows.table_bytes() + self.columns.table_bytes()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        self.split.run(|thread, planes| {
            let scratch = self.scratch.of(thread, call.scratch).address(self.shared);
            for plane in planes {
                let input = call.input.add_bytes(self.planes.offset(0, plane));
                let output = call.output.add_bytes(self.planes.offset(1, plane));
                // SAFETY: each plane goes to one thread, which has its own scratch.
                unsafe {
                    self.rows.run(input, output, scratch);
                    self.columns.run(output, output, scratch);
                }
            }
        });
        Ok(())
    }
}
