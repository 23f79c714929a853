//! Which program a subject gets: that of the plan cache, of wisdom, of a measurement, or else of the rules.
//!
//! A `choice` is one way to plan. `measure` races several, and `wisdom` keeps the winner. `check` tests a vendor's plan
//! against omnifft's own before it serves a call.
#![allow(unsafe_code)]

mod check;
mod choice;
mod measure;
pub mod wisdom;

use std::sync::Arc;

pub use self::check::*;
pub(crate) use self::choice::*;
use self::measure::*;
use crate::Result;
use crate::memory::Operand;
use crate::program::Program;
use crate::runtime::{Call, Effort, FftPlan, Origin, Scheme, fetch_plan};
use crate::spec::{FullProblem, Subject};

/// What each step counts for in the plan cache apart from its tables.
const STEP_BYTES: usize = 4096;

/// The program for `subject`. `data` is either empty or the call's operands, wherever they live, for a measurement to read.
pub(crate) fn cached_program(scheme: &Scheme, subject: Subject, data: &[Operand<'_>]) -> Result<Arc<Program>> {
    fetch_plan(scheme, subject, |subject| {
        let _span = tracing::info_span!("plan", %scheme, %subject).entered();
        let recalled = wisdom::recall(scheme, subject).and_then(|choice| choice.build(scheme, subject).ok());
        let (mut program, origin, timings) = match recalled {
            Some((_, program)) => (program, Origin::Wisdom, Vec::new()),
            None if scheme.effort() == Effort::Estimate => {
                (program_by_rule(scheme, subject)?, Origin::Rule, Vec::new())
            }
            None => measure(scheme, subject, data)?,
        };
        unless_interrupted()?;
        program.explanation.set_origin(origin, timings);
        Ok((program.table_bytes + STEP_BYTES * program.explanation.step_count(), program))
    })
}

/// `full` as `scheme`'s backends would compute it, for a CPU plan that runs this one inside itself. It takes all its scratch
/// from the call, and stays out of `explain`. It runs on `scheme`, which may have fewer threads than the call's.
pub fn inner_plan(scheme: &Scheme, full: FullProblem) -> Result<Box<dyn FftPlan>> {
    Ok(Box::new(InnerPlan { program: cached_program(scheme, Subject::Transform(full), &[])?, scheme: scheme.clone() }))
}

struct InnerPlan {
    program: Arc<Program>,
    scheme: Scheme,
}

impl FftPlan for InnerPlan {
    fn scratch_bytes(&self) -> usize {
        self.program.scratch_bytes
    }

    fn table_bytes(&self) -> usize {
        self.program.table_bytes
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the program's problem is this plan's, and the call has the scratch that it asked for.
        unsafe { self.program.execute_transform(&Call { scheme: &self.scheme, ..*call }) }
    }
}
