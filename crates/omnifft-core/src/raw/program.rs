//! A recipe with memory: its plans made, its kernels compiled and its tables on the device.

use num_complex::Complex;
use omnifft_ir::Real;
use smallvec::SmallVec;

use super::contracts::{Address, Call, FftPlan, Kernel};
use super::memory::{Table, try_vec, with_scratch};
use crate::capacity::check_capacity;
use crate::device::{Argument, KernelSpec};
use crate::planner::recipe::{Place, Recipe, Slot, Step, TableSpec};
use crate::planner::{self, Refusal};
use crate::problem::{Dim, FullProblem, Precision, Problem, Side};
use crate::proposal::Executable;
use crate::{Error, Result, Scheme, explain};

/// What a program counts for in the plan cache apart from its tables.
const BASE_BYTES: usize = 4096;

enum Stage {
    /// `repeat`'s strides are in bytes.
    Transform {
        plan: Box<dyn FftPlan>,
        input: Place,
        output: Place,
        repeat: Dim,
    },
    Kernel {
        kernel: Box<dyn Kernel>,
        inputs: Vec<Place>,
        factor: Option<Argument>,
        output: Place,
    },
}

pub(crate) struct Program {
    pub recipe: Recipe,
    stages: Vec<Stage>,
    tables: Vec<Table>,
    /// The recipe's scratch, followed by the most that any one stage needs for itself.
    pub scratch_bytes: usize,
    /// Roughly how much memory the program holds.
    pub bytes: usize,
}

impl Program {
    /// The program that the scheme's rules give.
    pub fn new(scheme: &Scheme, pipeline: &FullProblem) -> Result<Self> {
        let _span = tracing::info_span!("plan", %scheme, %pipeline).entered();
        check_capacity(scheme, line_bytes(&pipeline.problem))?;
        let mut refusals = Vec::new();
        loop {
            match Self::build(scheme, planner::plan(scheme, pipeline, &refusals)?)? {
                Ok(program) => return Ok(program),
                Err(refusal) => refusals.push(*refusal),
            }
        }
    }

    /// Follows `recipe`, unless a backend goes back on one of its steps.
    fn build(scheme: &Scheme, recipe: Recipe) -> Result<Result<Self, Box<Refusal>>> {
        let table_bytes = recipe.tables.iter().map(|spec| spec.len * spec.precision.complex().size());
        check_capacity(scheme, table_bytes.fold(0, usize::saturating_add))?;
        let (mut stages, mut stage_scratch, mut bytes) = (Vec::new(), 0, BASE_BYTES);
        for step in &recipe.steps {
            stages.push(match step {
                &Step::Transform { backend, ref pipeline, input, output, mut repeat, ref proposal } => {
                    let plan = match (proposal.build)() {
                        Err(Error::Unsupported(reason)) => {
                            return Ok(Err(Box::new(Refusal {
                                backend: backend.name(),
                                pipeline: FullProblem::clone(pipeline),
                                reason,
                            })));
                        }
                        built => match built? {
                            Executable::Plan(plan) => plan,
                            Executable::Kernel(_) => unreachable!(),
                        },
                    };
                    stage_scratch = stage_scratch.max(plan.scratch_bytes());
                    bytes += plan.table_bytes();
                    repeat.input_stride *= pipeline.problem.dtype(Side::Input).size() as isize;
                    repeat.output_stride *= pipeline.problem.dtype(Side::Output).size() as isize;
                    Stage::Transform { plan, input, output, repeat }
                }
                Step::Map { op, dtype, space, inputs, output } => {
                    let (graph, factor) = (op.graph(*dtype), op.factor(*dtype).map(Argument::Value));
                    let by_value = (0..graph.inputs().len()).map(|index| index == inputs.len()).collect();
                    let kernel =
                        scheme.compile(&KernelSpec::Map { graph, space: space.clone(), by_value, aligned: false })?;
                    stage_scratch = stage_scratch.max(kernel.scratch_bytes());
                    Stage::Kernel { kernel, inputs: inputs.clone(), factor, output: *output }
                }
            });
        }
        let table = |spec: &TableSpec| match spec.precision {
            Precision::Double => make_table::<f64>(scheme, spec),
            _ => make_table::<f32>(scheme, spec),
        };
        let tables = recipe.tables.iter().map(table).collect::<Result<Vec<_>>>()?;
        bytes += tables.iter().map(Table::bytes).sum::<usize>();
        Ok(Ok(Self { scratch_bytes: recipe.scratch_bytes + stage_scratch, recipe, stages, tables, bytes }))
    }

    /// Queues the program.
    ///
    /// # Safety
    ///
    /// `scheme` must match the one that it was made for in the plan cache's key, and the operands
    /// must be on its device and lie as the pipeline says.
    #[inline]
    pub unsafe fn run(&self, scheme: &Scheme, input: Address, output: Address) -> Result<()> {
        explain::record_recipe(scheme, &self.recipe);
        match self.stages[..] {
            [Stage::Transform { ref plan, input: Place::INPUT, output: Place::OUTPUT, repeat: Dim::ONCE }] => {
                // SAFETY: the plan's problem is the whole pipeline.
                with_scratch(scheme, self.scratch_bytes, |scratch| unsafe {
                    plan.execute(&Call { scheme, input, output, scratch })
                })
            }
            // SAFETY: the caller's promise.
            _ => with_scratch(scheme, self.scratch_bytes, |shared| unsafe {
                self.run_stages(scheme, input, output, shared)
            }),
        }
    }

    #[inline(never)]
    unsafe fn run_stages(&self, scheme: &Scheme, input: Address, output: Address, shared: Address) -> Result<()> {
        {
            let locate = |place: &Place| {
                let start = match place.slot {
                    Slot::Input => input,
                    Slot::Output => output,
                    Slot::Scratch => shared,
                    Slot::Table(index) => self.tables[index].address(),
                };
                start.add_bytes(place.offset)
            };
            let scratch = shared.add_bytes(self.recipe.scratch_bytes as isize);
            for stage in &self.stages {
                match stage {
                    Stage::Transform { plan, input, output, repeat } => {
                        for index in 0..repeat.len as isize {
                            let input = locate(input).add_bytes(index * repeat.input_stride);
                            let output = locate(output).add_bytes(index * repeat.output_stride);
                            // SAFETY: the planner derived this stage's places from the pipeline.
                            unsafe { plan.execute(&Call { scheme, input, output, scratch })? };
                        }
                    }
                    Stage::Kernel { kernel, inputs, factor, output } => {
                        let memory = |place| Argument::Memory(locate(place));
                        let arguments: SmallVec<[Argument; 4]> =
                            inputs.iter().map(memory).chain(*factor).chain([memory(output)]).collect();
                        // SAFETY: as above.
                        unsafe { kernel.run(scheme, &arguments, scratch)? };
                    }
                }
            }
            Ok(())
        }
    }
}

/// The least memory that the longest line takes, with its result. Its tables would take seconds to make.
fn line_bytes(problem: &Problem) -> usize {
    let longest = |side| problem.shape(side)[problem.loops().len()..].iter().copied().max().unwrap_or(0);
    let copies = if problem.is_in_place() { 1 } else { 2 };
    longest(Side::Output).saturating_mul(copies * problem.dtype(Side::Output).size())
}

fn make_table<T: Real>(scheme: &Scheme, spec: &TableSpec) -> Result<Table> {
    let mut values = try_vec(spec.len)?;
    values.extend((0..spec.len).map(|index| spec.value(index)).map(|z| Complex::new(T::narrow(z.re), T::narrow(z.im))));
    let table = Table::new(scheme, &values)?;
    if let Some(pipeline) = spec.transform() {
        let program = Program::new(scheme, &pipeline)?;
        // SAFETY: the pipeline is an in-place transform of the whole table, which nobody reads yet.
        explain::unrecorded(|| unsafe { program.run(scheme, table.address(), table.address()) })?;
        scheme.synchronize()?;
    }
    Ok(table)
}

/// `full` as `scheme`'s backends would compute it, for a plan that runs this one inside itself. It takes all its scratch
/// from the call, and stays out of `explain`. The call's scheme gives only the queue, so it may have more threads.
pub fn inner_plan(scheme: &Scheme, full: FullProblem) -> Result<Box<dyn FftPlan>> {
    Ok(Box::new(Inner(explain::unrecorded(|| crate::cache::program(scheme, full))?)))
}

struct Inner(std::sync::Arc<Program>);

impl FftPlan for Inner {
    fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes
    }

    fn table_bytes(&self) -> usize {
        self.0.bytes
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the program's problem is this plan's.
        unsafe { self.0.run_stages(call.scheme, call.input, call.output, call.scratch) }
    }
}
