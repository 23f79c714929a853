//! Safe code in a backend cannot make core run a plan on the wrong buffers.

use std::sync::Mutex;

use omnifft::backend::{FftBackend, FftPlan, Problem, Registration, Verdict, submit};
use omnifft::{Complex32, Plan, Result, Scheme};
use omnifft_tests::radix2::Radix2;
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_invalid, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, once: a_plan_of_another_problem_is_refused);
    add!(tests, once: a_plan_of_another_device_is_refused, a_declined_problem_cannot_be_planned);
}

/// `radix2`, in safe code alone, with some of its answers changed.
struct Wrapper {
    name: &'static str,
    device_kind: &'static str,
    accepts_all: bool,
    /// If it has this, it gives a plan of the first problem that it was ever asked to plan.
    first_problem: Option<Mutex<Option<Problem>>>,
}

const HONEST: Wrapper = Wrapper { name: "", device_kind: "cpu", accepts_all: false, first_problem: None };
static STALE: Wrapper = Wrapper { name: "stale", first_problem: Some(Mutex::new(None)), ..HONEST };
static MISPLACED: Wrapper = Wrapper { name: "misplaced", device_kind: "mirror", ..HONEST };
static GREEDY: Wrapper = Wrapper { name: "greedy", accepts_all: true, ..HONEST };

submit!(Registration::Backend(&STALE));
submit!(Registration::Backend(&MISPLACED));
submit!(Registration::Backend(&GREEDY));

impl FftBackend for Wrapper {
    fn name(&self) -> &'static str {
        self.name
    }

    fn device_kind(&self) -> &'static str {
        self.device_kind
    }

    fn probe(&self) -> Result<String> {
        Radix2.probe()
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        if self.accepts_all { Verdict::ACCEPT } else { Radix2.consider(problem, scheme) }
    }

    fn plan(&self, problem: &Problem, _: &Scheme) -> Result<Box<dyn FftPlan>> {
        let first =
            self.first_problem.as_ref().map(|first| first.lock().unwrap().get_or_insert(problem.clone()).clone());
        Radix2.plan(first.as_ref().unwrap_or(problem), &Scheme::cpu()?)
    }
}

fn forward(scheme: &str, len: usize) -> Result<Vec<Complex32>> {
    let plan = Plan::<Complex32>::builder(len).scheme(&scheme.parse()?).lazy().build()?;
    let mut spectrum = vec![Complex32::ZERO; len];
    plan.fft(&noise::<Complex32>(len, 1), &mut spectrum).map(|()| spectrum)
}

fn a_plan_of_another_problem_is_refused() -> Outcome {
    assert_close(&forward("stale", 1024)?, &forward("cpu", 1024)?, 1024);
    assert_invalid(forward("stale", 8), "made for another problem or device: the f32 fft of [1024]");
    Ok(())
}

fn a_plan_of_another_device_is_refused() -> Outcome {
    assert_invalid(forward("mirror/misplaced", 8), "made for another problem or device");
    Ok(())
}

/// `radix2` would index past the end of a line of 12. It declines after all, and Bluestein's algorithm takes over.
fn a_declined_problem_cannot_be_planned() -> Outcome {
    assert_close(&forward("greedy", 12)?, &forward("cpu", 12)?, 12);
    Ok(())
}
