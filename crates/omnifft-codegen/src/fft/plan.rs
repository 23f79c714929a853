//! A design with its kernels compiled and its tables on the device.

use std::sync::Arc;

use num_complex::Complex;
use omnifft_core::backend::{Call, FftPlan, Precision};
use omnifft_core::device::Table;
use omnifft_core::internal::try_vec;
use omnifft_core::{Result, Scheme};
use omnifft_ir::{Real, Value};

use super::design::Design;
use super::kernel;
use super::pass::Slot;
use super::tables::Tables;
use crate::runtime::Parameters;
use crate::{Function, Gpu, Parameter};

struct Launch {
    function: Arc<dyn Function>,
    groups: usize,
    slots: [Slot; 2],
    values: Vec<i64>,
}

struct Plan {
    launches: Vec<Launch>,
    table: Table,
    factors: [Value; 3],
    /// The bytes of a complex value.
    size: usize,
    scratch_bytes: usize,
}

impl Design {
    /// Compiles the kernels for `gpu`, and puts the tables on `scheme`'s device.
    pub fn plan(&self, gpu: &dyn Gpu, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        if self.precision == Precision::Single {
            self.plan_as::<f32>(gpu, scheme)
        } else {
            self.plan_as::<f64>(gpu, scheme)
        }
    }

    fn plan_as<T: Real>(&self, gpu: &dyn Gpu, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        let (mut tables, mut launches) = (Tables::default(), Vec::new());
        for pass in &self.passes {
            let (source, values) = kernel::print(gpu, self, pass, &mut tables);
            let (groups, slots) = (pass.groups(&self.batch).points(), [pass.load.slot, pass.store.slot]);
            launches.push(Launch { function: gpu.load(source)?, groups, slots, values });
        }
        let mut constants = try_vec::<Complex<T>>(tables.0.iter().map(|table| table.len() + Tables::ALIGNMENT).sum())?;
        for table in &tables.0 {
            constants.extend(table.values()?.into_iter().map(|z| Complex::new(T::narrow(z.re), T::narrow(z.im))));
            constants.resize(constants.len().next_multiple_of(Tables::ALIGNMENT), T::zero().into());
        }
        let (factors, size) = (self.factors.map(|factor| Value::new(T::narrow(factor))), size_of::<Complex<T>>());
        let scratch_bytes = self.scratch_elements * size;
        Ok(Box::new(Plan { launches, table: Table::new(scheme, &constants)?, factors, size, scratch_bytes }))
    }
}

impl FftPlan for Plan {
    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn table_bytes(&self) -> usize {
        self.table.bytes()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        for launch in &self.launches {
            let mut parameters = Parameters::default();
            for slot in launch.slots {
                parameters.memory(match slot {
                    Slot::Input => call.input,
                    Slot::Output => call.output,
                    Slot::Scratch(start) => call.scratch.add_bytes((start * self.size) as isize),
                });
            }
            parameters.0.extend([Parameter::Memory(self.table.address().base); 2]);
            self.factors.iter().for_each(|factor| parameters.bits(factor.bits(0), self.size / 2));
            parameters.longs(&launch.values);
            // SAFETY: the parameters are in the order of their declarations, over the caller's operands.
            unsafe { launch.function.launch(call.scheme, launch.groups, &parameters.0)? };
        }
        Ok(())
    }
}
