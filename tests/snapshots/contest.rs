//! Which backend a scheme that names none gives a problem to.

use omnifft::backend::{FftBackend, FftPlan, Problem, Registration, Side, Verdict, submit};
use omnifft::{Array, Complex32, Norm, Plan, Result, Scheme, explain, gpu};

use crate::paper::Paper;

/// A backend from outside that ranks behind `generated`, and needs aligned data. By its own estimate it is the faster on
/// lines of up to 64 points and on planes of up to 1,024.
struct Bidder;

submit!(Registration::Backend(&Bidder));

impl FftBackend for Bidder {
    fn name(&self) -> &'static str {
        "bidder"
    }

    fn device_kind(&self) -> &'static str {
        "paper"
    }

    fn default_rank(&self) -> Option<u32> {
        Some(u32::MAX)
    }

    fn is_precompiled(&self) -> bool {
        true
    }

    fn probe(&self) -> Result<String> {
        Ok("a rival".into())
    }

    fn consider(&self, problem: &Problem, _: &Scheme) -> Verdict {
        if problem.is_aligned(Side::Input) { Verdict::ACCEPT } else { Verdict::decline("it needs aligned data") }
    }

    fn cost(&self, problem: &Problem, _: &Scheme) -> Option<f64> {
        let is_small = problem.points() <= if problem.dims().len() == 1 { 64 } else { 1024 };
        Some(gpu::pass_seconds(problem) * if is_small { 0.4 } else { 10.0 })
    }

    fn plan(&self, _: &Problem, _: &Scheme) -> Result<Box<dyn FftPlan>> {
        Ok(Box::new(Paper))
    }
}

/// A batch that is worth a kernel of its own.
const LARGE: usize = 1 << 16;

/// The backend of each step, for an input that starts `offset` elements into its array.
fn steps_under(norm: Norm, scheme: &str, shape: &[usize], batch: usize, offset: usize) -> Result<Vec<String>> {
    scheme.parse::<Scheme>()?.run(|| {
        let plan = Plan::<Complex32>::builder(shape).batch(batch).norm(norm).lazy().build()?;
        let (input, mut output) = (Array::zeros(offset + plan.signal_len())?, Array::zeros(plan.spectrum_shape())?);
        let (outcome, explanation) = explain(|| plan.fft(&input.slice(0, offset..)?, &mut output));
        let backend = |step: &String| step.split_once("] ").unwrap().1.split(':').next().unwrap().into();
        outcome.map(|()| explanation.steps().iter().map(backend).collect())
    })
}

fn steps(scheme: &str, shape: &[usize], offset: usize) -> Result<Vec<String>> {
    steps_under(Norm::None, scheme, shape, LARGE, offset)
}

#[test]
fn a_backend_that_cannot_scale_wins_if_it_is_twice_as_fast() -> Result<()> {
    assert_eq!(steps_under(Norm::Ortho, "paper", &[64], LARGE, 0)?, ["bidder", "kernel"]);
    assert_eq!(steps_under(Norm::Ortho, "paper", &[128], LARGE, 0)?, ["generated"]);
    Ok(())
}

#[test]
fn a_small_problem_gets_no_kernel_of_its_own() -> Result<()> {
    assert_eq!(steps_under(Norm::None, "paper", &[1000], 8, 0)?, ["bidder"]);
    assert_eq!(steps_under(Norm::Ortho, "paper", &[1000], 8, 0)?, ["bidder", "kernel"]);
    assert_eq!(steps_under(Norm::None, "paper/generated,bidder", &[1000], 8, 0)?, ["generated"]);
    Ok(())
}

#[test]
fn the_cheapest_proposal_wins() -> Result<()> {
    assert_eq!(steps("paper", &[64], 0)?, ["bidder"]);
    assert_eq!(steps("paper", &[128], 0)?, ["generated"]);
    Ok(())
}

#[test]
fn the_users_order_beats_any_cost() -> Result<()> {
    assert_eq!(steps("paper/generated,bidder", &[64], 0)?, ["generated"]);
    assert_eq!(steps("paper/bidder,generated", &[128], 0)?, ["bidder"]);
    Ok(())
}

#[test]
fn alignment_does_not_change_the_winner() -> Result<()> {
    assert_eq!(steps("paper", &[64], 1)?, ["kernel", "bidder"]);
    assert_eq!(steps("paper", &[128], 1)?, ["generated"]);
    Ok(())
}

#[test]
fn a_whole_transform_competes_with_its_axes() -> Result<()> {
    assert_eq!(steps("paper", &[32, 32], 0)?, ["bidder"]);
    assert_eq!(steps("paper", &[64, 1024], 0)?, ["generated", "bidder"]);
    Ok(())
}
