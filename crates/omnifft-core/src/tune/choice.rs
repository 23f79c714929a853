//! The ways to plan a subject, and the program that each gives.
#![allow(unsafe_code)]

use std::sync::Arc;

use num_traits::Zero;
use omnifft_ir::DType;
use serde::{Deserialize, Serialize};

use super::cached_program;
use crate::memory::Table;
use crate::program::{BuildError, HeldTable, Maker, Program, Recipe, Refusal, TableSpec};
use crate::runtime::{Effort, Kernel, Scheme, unrecorded};
use crate::schedule::{Fusing, Strategy, schedule};
use crate::solve::{Chooser, Pick, choose_again, solve};
use crate::spec::{FullProblem, KernelSpec, Problem, Side, Subject};
use crate::{Error, Result};

/// One way to plan. The default is that of the scheme's rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// The only backend to ask.
    pub backend: Option<String>,
    pub fusing: Fusing,
    /// A fused function's pieces have the scheme's size times 2 to this power.
    #[serde(default, skip_serializing_if = "Zero::is_zero")]
    pub piece_exponent: i8,
    /// The id of the proposal for each step that is a backend's, in order. A step that has none takes the best.
    pub designs: Vec<String>,
}

pub(crate) fn program_by_rule(scheme: &Scheme, subject: &Subject) -> Result<Program> {
    Ok(Choice::default().build(scheme, subject)?.1)
}

impl Choice {
    /// The recipe in which the backends make no proposal of `refusals`. A step with no design named takes that of `rank`.
    pub fn recipe(&self, scheme: &Scheme, subject: &Subject, rank: usize, refusals: &[Refusal]) -> Result<Recipe> {
        let scheme = &match &self.backend {
            None => scheme.clone(),
            Some(name) => match scheme.backends().iter().find(|backend| backend.name() == name) {
                Some(&backend) => scheme.with_backends(vec![backend], true),
                None => return Err(Error::unknown("backend of the scheme", name, scheme.fft_backends())),
            },
        };
        let mut recipe = match subject {
            Subject::Transform(full) => {
                scheme.check_capacity(line_bytes(&full.problem))?;
                let chooser = Chooser { scheme, backends: scheme.backends(), refusals };
                solve(scheme, full, &|request| chooser.answer(&request))?
            }
            Subject::Function(signature) => {
                let piece_bytes = (scheme.piece_bytes() as f64 * f64::from(self.piece_exponent).exp2()) as usize;
                schedule(scheme, signature, Strategy { fusing: self.fusing, piece_bytes, chains: true })?
            }
        };
        for (number, step) in recipe.all_steps_mut().filter(|step| step.chosen().is_some()).enumerate() {
            match self.designs.get(number) {
                Some(id) if step.chosen().is_some_and(|best| best.proposal.id == *id) => {}
                Some(id) => choose_again(scheme, step, Pick::Id(id))?,
                None if rank > 0 => choose_again(scheme, step, Pick::Rank(rank))?,
                None => {}
            }
        }
        Ok(recipe)
    }

    /// The recipe and its program. If a backend goes back on a proposal, it starts again without that. It does
    /// so too if the device has lowered its limits.
    pub fn build(&self, scheme: &Scheme, subject: &Subject) -> Result<(Recipe, Program)> {
        let mut refusals = Vec::new();
        let revision = || scheme.device().compiler().map(|compiler| compiler.revision());
        loop {
            let designed_for = revision();
            let recipe = self.recipe(scheme, subject, scheme.variant(), &refusals)?;
            match Program::build(scheme, &recipe, &OnDevice(scheme)) {
                Err(_) if revision() != designed_for => {}
                Err(BuildError::Refused(refusal)) => refusals.push(refusal),
                built => return Ok((recipe, built?)),
            }
        }
    }
}

/// The least memory that the longest line takes, with its result. Its tables would take seconds to make.
fn line_bytes(problem: &Problem) -> usize {
    let longest = problem.shape(Side::Output)[problem.loops().len()..].iter().copied().max().unwrap_or(0);
    let copies = if problem.is_in_place() { 1 } else { 2 };
    longest.saturating_mul(copies * problem.dtype(Side::Output).size())
}

/// Makes a program's kernels and tables on the device of a scheme.
pub(crate) struct OnDevice<'a>(pub &'a Scheme);

impl Maker for OnDevice<'_> {
    /// With a higher effort a step may be measured as it is built, and then needs the device to itself.
    fn threads(&self) -> usize {
        let compiler = self.0.device().compiler().filter(|_| self.0.effort() == Effort::Estimate);
        compiler.map_or(1, |compiler| compiler.threads())
    }

    fn kernel(&self, spec: &KernelSpec) -> Result<Box<dyn Kernel>> {
        self.0.compile(spec)
    }

    fn subprogram(&self, full: FullProblem) -> Result<Arc<Program>> {
        cached_program(self.0, Subject::Transform(full), &[])
    }

    fn table(&self, spec: &TableSpec) -> Result<HeldTable> {
        let scheme = self.0;
        let table = match spec.dtype.part() {
            DType::F64 => Table::new(scheme, &spec.parts::<f64>()?)?,
            _ => Table::new(scheme, &spec.parts::<f32>()?)?,
        };
        if let Some(full) = spec.transform() {
            let program = program_by_rule(scheme, &Subject::Transform(full))?;
            // SAFETY: the problem is an in-place transform of the whole table, which nobody reads yet.
            unrecorded(|| unsafe { program.run_transform(scheme, table.address(), table.address()) })?;
            scheme.synchronize()?;
        }
        Ok((table.address(), Box::new(table)))
    }
}
