//! Runs printed kernels, one after another. Every transform, reduction and elementwise function ends up here.

use std::sync::Arc;

use omnifft_core::backend::{Call, FftPlan};
use omnifft_core::device::{Address, Argument, Kernel, Table};
use omnifft_core::internal::support::threads::{cores, in_parallel};
use omnifft_core::{Error, Result, Scheme};
use smallvec::SmallVec;

use crate::print::{Binding, Location, Printed};
use crate::{Function, Gpu, Parameter};

struct Launch {
    function: Arc<dyn Function>,
    groups: usize,
    bindings: Vec<Binding>,
}

/// Compiled kernels, with the constants that they read. As an [`FftPlan`], its arguments are the input and the output.
pub(crate) struct Launches {
    launches: Vec<Launch>,
    pub table: Option<Table>,
    scratch_bytes: usize,
}

/// How many kernels `gpu` is given to compile at once.
pub(crate) fn compiler_threads(gpu: &dyn Gpu) -> usize {
    if gpu.compiles_side_by_side() { cores() } else { 1 }
}

impl Launches {
    pub fn load(gpu: &dyn Gpu, kernels: Vec<Printed>, scratch_bytes: usize) -> Result<Self> {
        if kernels.iter().any(|kernel| kernel.source.double) && !gpu.limits().double {
            return Err(Error::Unsupported(crate::design::NO_DOUBLE.into()));
        }
        let functions = in_parallel(kernels.len(), compiler_threads(gpu), &|at| gpu.load(kernels[at].source.clone()))?;
        let launch = |(Printed { groups, bindings, .. }, function)| Launch { function, groups, bindings };
        Ok(Self { launches: kernels.into_iter().zip(functions).map(launch).collect(), table: None, scratch_bytes })
    }
}

impl Kernel for Launches {
    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn table_bytes(&self) -> usize {
        self.table.as_ref().map_or(0, Table::bytes)
    }

    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let address = |location| match location {
            Location::Argument(number) => match arguments[number] {
                Argument::Memory(address) => address,
                Argument::Value(_) => unreachable!("argument {number} was printed as memory"),
            },
            Location::Scratch(bytes) => scratch.add_bytes(bytes as isize),
            Location::Table => self.table.as_ref().expect("a transform has a table").address(),
        };
        let value = |number: usize, part| match arguments[number] {
            Argument::Value(value) if value.dtype().part().size() == 8 => Parameter::Long(value.bits(part)),
            Argument::Value(value) => Parameter::Word(value.bits(part) as u32),
            Argument::Memory(_) => unreachable!("argument {number} was printed as a value"),
        };
        for launch in &self.launches {
            let mut parameters = SmallVec::<[Parameter; 128]>::new();
            parameters.extend(launch.bindings.iter().map(|&binding| match binding {
                Binding::Base(location) => Parameter::Memory(address(location).base),
                Binding::Offset(location) => Parameter::Long(address(location).offset as u64),
                Binding::Value { argument, part } => value(argument, part),
                Binding::Origin => value(arguments.len() - 1, 0),
                Binding::Word(bits) => Parameter::Word(bits),
                Binding::Long(bits) => Parameter::Long(bits),
            }));
            // SAFETY: each parameter was declared together with its binding. The kernel was printed for the work that
            // the arguments and the scratch match, on this scheme's device, and the table lives as long as `self`.
            unsafe { launch.function.launch(scheme, launch.groups, &parameters)? };
        }
        Ok(())
    }
}

impl FftPlan for Launches {
    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn table_bytes(&self) -> usize {
        Kernel::table_bytes(self)
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: a plain transform's kernels use only these two arguments, which lie as its problem says.
        unsafe { self.run(call.scheme, &[call.input, call.output].map(Argument::Memory), call.scratch) }
    }
}
