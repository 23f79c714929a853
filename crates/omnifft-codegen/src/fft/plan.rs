//! A design with its kernels compiled and its tables on the device.

use std::sync::Arc;

use num_complex::Complex;
use omnifft_core::backend::{Call, FftPlan, Precision};
use omnifft_core::device::{Address, Argument, Kernel, Table};
use omnifft_core::internal::try_vec;
use omnifft_core::{Result, Scheme};
use omnifft_ir::{Real, Value};

use super::design::Design;
use super::pass::Slot;
use super::tables::Tables;
use super::{fold, kernel};
use crate::formula::Bindings;
use crate::runtime::Parameters;
use crate::{Function, Gpu, Parameter};

struct Launch {
    function: Arc<dyn Function>,
    groups: usize,
    /// `None` for the kernel that closes a reduction.
    slots: Option<[Slot; 2]>,
    values: Vec<i64>,
    bindings: Bindings,
}

/// A design that is ready to run: as an [`FftPlan`], or if it is fused, as a [`Kernel`].
pub struct Plan {
    launches: Vec<Launch>,
    table: Table,
    factors: Vec<Value>,
    /// The bytes of a complex value.
    size: usize,
    /// Where in scratch a reduction keeps its states.
    states: usize,
    scratch_bytes: usize,
}

impl Design {
    /// Compiles the kernels for `gpu`, and puts the tables on `scheme`'s device.
    pub fn plan(&self, gpu: &dyn Gpu, scheme: &Scheme) -> Result<Box<Plan>> {
        if self.precision == Precision::Single {
            self.plan_as::<f32>(gpu, scheme)
        } else {
            self.plan_as::<f64>(gpu, scheme)
        }
    }

    fn plan_as<T: Real>(&self, gpu: &dyn Gpu, scheme: &Scheme) -> Result<Box<Plan>> {
        let (mut tables, mut launches) = (Tables::default(), Vec::new());
        for pass in &self.passes {
            let (source, values, bindings) = kernel::print(gpu, self, pass, &mut tables)?;
            let (groups, slots) = (pass.groups(&self.batch).points(), Some([pass.load.slot, pass.store.slot]));
            launches.push(Launch { function: gpu.load(source)?, groups, slots, values, bindings });
        }
        if let (Some(fusion), Some(last), 1..) = (&self.fusion, self.passes.last(), self.states()) {
            let ((source, bindings), groups) =
                (fold::closing_kernel(gpu, self, fusion, last.pieces), self.batch.iter().product());
            launches.push(Launch { function: gpu.load(source)?, groups, slots: None, values: Vec::new(), bindings });
        }
        let mut constants = try_vec::<Complex<T>>(tables.0.iter().map(|table| table.len() + Tables::ALIGNMENT).sum())?;
        for table in &tables.0 {
            constants.extend(table.values()?.into_iter().map(|z| Complex::new(T::narrow(z.re), T::narrow(z.im))));
            constants.resize(constants.len().next_multiple_of(Tables::ALIGNMENT), T::zero().into());
        }
        let factors =
            self.factors.iter().filter(|_| self.fusion.is_none()).map(|&factor| Value::new(T::narrow(factor)));
        Ok(Box::new(Plan {
            launches,
            table: Table::new(scheme, &constants)?,
            factors: factors.collect(),
            size: size_of::<Complex<T>>(),
            states: self.scratch_elements * size_of::<Complex<T>>(),
            scratch_bytes: self.scratch_bytes(),
        }))
    }
}

impl Plan {
    /// # Safety
    ///
    /// The input, the output, the scratch and the hooks' `arguments` must be those of the design.
    unsafe fn launch(
        &self,
        scheme: &Scheme,
        [input, output, scratch]: [Address; 3],
        arguments: &[Argument],
    ) -> Result<()> {
        for launch in &self.launches {
            let mut parameters = Parameters::default();
            for slot in launch.slots.iter().flatten() {
                parameters.memory(match slot {
                    Slot::Input => input,
                    Slot::Output => output,
                    Slot::Scratch(start) => scratch.add_bytes((start * self.size) as isize),
                });
            }
            match launch.slots {
                Some(_) => parameters.0.extend([Parameter::Memory(self.table.address().base); 2]),
                None => parameters.memory(output),
            }
            self.factors.iter().for_each(|factor| parameters.bits(factor.bits(0), self.size / 2));
            parameters.longs(&launch.values);
            launch.bindings.bind(arguments, &mut parameters);
            // SAFETY: the parameters are in the order of their declarations, over the caller's operands.
            unsafe { launch.function.launch(scheme, launch.groups, &parameters.0)? };
        }
        Ok(())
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
        // SAFETY: the caller's promise.
        unsafe { self.launch(call.scheme, [call.input, call.output, call.scratch], &[]) }
    }
}

impl Kernel for Plan {
    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn table_bytes(&self) -> usize {
        self.table.bytes()
    }

    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        // Hooks have their own memory, so the output holds only states. The table stands in for what is unused.
        let unused = self.table.address();
        let states = if self.states < self.scratch_bytes { scratch.add_bytes(self.states as isize) } else { unused };
        // SAFETY: the caller's promise.
        unsafe { self.launch(scheme, [unused, states, scratch], arguments) }
    }
}
