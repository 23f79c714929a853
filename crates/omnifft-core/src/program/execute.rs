//! A recipe that is ready to run, and the one executor.
#![allow(unsafe_code)]

use std::sync::Arc;

use omnifft_ir::Value;
use smallvec::SmallVec;

use super::HeldTable;
use crate::Result;
use crate::memory::with_scratch;
use crate::runtime::{Address, Argument, Call, FftPlan, Kernel, Outline, Scheme, record};
use crate::spec::Dim;

/// What one step has become.
pub(super) enum Runner {
    /// Its first argument is the input and its last the output, so in place one is enough.
    Plan(Box<dyn FftPlan>),
    /// A plan for each index of a loop, whose strides are in bytes.
    Repeated(Box<dyn FftPlan>, Dim),
    Kernel(Arc<dyn Kernel>),
    Program(Arc<Program>),
}

/// Where an argument of a step comes from.
#[derive(Clone, Copy)]
pub(super) enum ArgumentSource {
    Operand(usize),
    Scratch,
    Table(usize),
    Constant(Value),
    /// The number of the piece's first row.
    Origin,
}

/// One argument of a step. For memory, it lies `offset` bytes into its source, and `advance` more for each piece.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub source: ArgumentSource,
    pub offset: isize,
    pub advance: isize,
}

pub(super) struct BoundStep {
    pub runner: Runner,
    pub bindings: Vec<Binding>,
}

/// A section: its steps for each whole piece, and then those for a shorter one. Steps that run once have one piece.
pub(super) struct Loop {
    pub whole_pieces: usize,
    pub rows_each: usize,
    pub steps: Vec<BoundStep>,
    pub last_steps: Vec<BoundStep>,
}

pub(super) enum Body {
    /// One step, whose arguments are the call's. Most programs are like this, and short ones must waste no time.
    Direct(Runner),
    Loops(Vec<Loop>),
}

/// Room for the arguments of a step.
pub(crate) type Arguments = SmallVec<[Argument; 64]>;

/// A recipe with its plans made, its kernels compiled and its tables filled.
pub struct Program {
    pub(super) body: Body,
    pub(super) operand_count: usize,
    /// The most arguments that a step has.
    pub(super) most_arguments: usize,
    pub(super) tables: Vec<HeldTable>,
    /// The scratch of the recipe's slots. After it comes the most that any one step needs for itself.
    pub(super) slot_bytes: usize,
    /// All the scratch of one run.
    pub(crate) scratch_bytes: usize,
    /// Roughly the size of its tables, with those of its backends' plans.
    pub(crate) table_bytes: usize,
    pub(crate) explanation: Outline,
}

impl Program {
    /// Queues the program with scratch from `scheme`, and records it for `explain`. One kernel takes no detour.
    ///
    /// # Safety
    ///
    /// `scheme` must have the device that the program was made for. `operands` must be on it, and have the types and
    /// layouts that the program was made for. Those that it writes must be the caller's to write.
    #[inline]
    pub(crate) unsafe fn run(&self, scheme: &Scheme, operands: &[Argument]) -> Result<()> {
        record(|| self.explanation.on(scheme));
        // SAFETY: the operands are the caller's, and the scratch has the program's size.
        with_scratch(scheme, self.scratch_bytes, move |scratch| unsafe {
            match &self.body {
                Body::Direct(Runner::Kernel(kernel)) => kernel.run(scheme, operands, scratch),
                _ => self.execute(scheme, operands, scratch),
            }
        })
    }

    /// [`run`](Self::run) for a transform, with no detour if it is one plan. In place, the two addresses are the same.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline]
    pub(crate) unsafe fn run_transform(&self, scheme: &Scheme, input: Address, output: Address) -> Result<()> {
        record(|| self.explanation.on(scheme));
        // SAFETY: the operands are the caller's, and the scratch has the program's size.
        with_scratch(scheme, self.scratch_bytes, |scratch| unsafe {
            self.execute_transform(&Call { scheme, input, output, scratch })
        })
    }

    /// [`execute`](Self::execute) for a transform.
    ///
    /// # Safety
    ///
    /// As for [`execute`](Self::execute).
    #[inline]
    pub(crate) unsafe fn execute_transform(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the only plan of a program has the program's own problem.
        unsafe {
            match &self.body {
                Body::Direct(Runner::Plan(plan)) => plan.execute(call),
                _ => {
                    let operands = [call.input, call.output].map(Argument::Memory);
                    self.execute(call.scheme, &operands[..self.operand_count], call.scratch)
                }
            }
        }
    }

    /// Queues every step.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and `scratch` must have `scratch_bytes` for this call alone.
    #[inline(never)]
    pub(crate) unsafe fn execute(&self, scheme: &Scheme, operands: &[Argument], scratch: Address) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.execute_with(scheme, operands, scratch, &mut Arguments::new()) }
    }

    /// Makes `arguments` large enough for every step.
    pub(crate) fn reserve(&self, arguments: &mut Arguments) {
        arguments.reserve(self.most_arguments);
    }

    /// [`execute`](Self::execute), which allocates nothing if `arguments` has been [reserved](Self::reserve).
    ///
    /// # Safety
    ///
    /// As for [`execute`](Self::execute).
    pub(crate) unsafe fn execute_with(
        &self,
        scheme: &Scheme,
        operands: &[Argument],
        scratch: Address,
        arguments: &mut Arguments,
    ) -> Result<()> {
        debug_assert_eq!(operands.len(), self.operand_count);
        let loops = match &self.body {
            // SAFETY: the step was made for these very operands, and all the scratch is its own.
            Body::Direct(runner) => return unsafe { runner.run(scheme, operands, scratch) },
            Body::Loops(loops) => loops,
        };
        let own_scratch = scratch.add_bytes(self.slot_bytes as isize);
        for Loop { whole_pieces, rows_each, steps, last_steps } in loops {
            for (piece, steps) in std::iter::repeat_n(steps, *whole_pieces).chain([last_steps]).enumerate() {
                let argument = |&Binding { source, offset, advance }: &Binding| {
                    let start = match source {
                        ArgumentSource::Operand(index) => operands[index],
                        ArgumentSource::Scratch => Argument::Memory(scratch),
                        ArgumentSource::Table(index) => Argument::Memory(self.tables[index].0),
                        ArgumentSource::Constant(value) => Argument::Value(value),
                        ArgumentSource::Origin => Argument::Value(Value::new((piece * rows_each) as u64)),
                    };
                    match start {
                        Argument::Memory(start) => Argument::Memory(start.add_bytes(offset + piece as isize * advance)),
                        value => value,
                    }
                };
                for BoundStep { runner, bindings } in steps {
                    arguments.clear();
                    arguments.extend(bindings.iter().map(argument));
                    // SAFETY: the bindings come from the recipe's places, which lie within its operands, tables and slots.
                    unsafe { runner.run(scheme, arguments, own_scratch)? };
                }
            }
        }
        Ok(())
    }
}

impl Runner {
    /// The bytes of scratch that it needs, and those that it holds.
    pub(super) fn sizes(&self) -> (usize, usize) {
        match self {
            Self::Plan(plan) | Self::Repeated(plan, _) => (plan.scratch_bytes(), plan.table_bytes()),
            Self::Kernel(kernel) => (kernel.scratch_bytes(), kernel.table_bytes()),
            Self::Program(program) => (program.scratch_bytes, program.table_bytes),
        }
    }

    /// # Safety
    ///
    /// The arguments must be those that its step describes, and `scratch` as large as [`sizes`](Self::sizes) says.
    #[inline]
    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let call = || match (arguments.first(), arguments.last()) {
            (Some(&Argument::Memory(input)), Some(&Argument::Memory(output))) => {
                Call { scheme, input, output, scratch }
            }
            _ => unreachable!("a transform goes from memory to memory"),
        };
        // SAFETY: each kind of runner gets the arguments and the scratch of its step.
        unsafe {
            match self {
                Self::Plan(plan) => plan.execute(&call()),
                Self::Repeated(plan, repeat) => {
                    (0..repeat.len).try_for_each(|index| plan.execute(&call().at(*repeat, index)))
                }
                Self::Kernel(kernel) => kernel.run(scheme, arguments, scratch),
                Self::Program(program) => program.execute_transform(&call()),
            }
        }
    }
}
