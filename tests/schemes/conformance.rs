//! The conformance suite passes on every backend, and fails on wrong ones.

use std::sync::OnceLock;

use omnifft::backend::{
    Call, Direction, FftBackend, FftPlan, Precision, Problem, Registration, Side, Verdict, register,
};
use omnifft::conformance::{Depth, Suite};
use omnifft::{Complex, Complex32, Complex64, Error, Real, Result, Scheme, View, explain, fft};
use omnifft_tests::radix2::Radix2;
use omnifft_tests::{Outcome, Tests, add, assert_close, is_full, noise, widened};

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu", "mkl", "cuda", "cuda/cufft", "cuda/generated"]: the_full_suite_passes);
    // `cpu` is made of the first two. The mirror's backend takes only packed powers of two, so it tests core's reductions.
    add!(tests, ["simd", "rustfft", "fftw", "mirror"]: the_suite_passes);
    // By default `opencl` has only the quick suite, which is in `generated`.
    if is_full() {
        add!(tests, ["opencl"]: the_sparse_suite_passes);
    }
    add!(tests, ["radix2"]: the_quick_suite_passes);
    add!(tests, once: backends_agree, a_backend_may_decline_while_planning);
    for (backend, symptom) in [
        (&Faulty::Sign, "above the bound"),
        (&Faulty::Scale, "above the bound"),
        (&Faulty::ClobberedInput, "changed its input"),
        (&Faulty::UnwrittenOutput, "unwritten"),
    ] {
        tests.add(&format!("conformance::catches_{}", backend.name()), &[], move || {
            register(Registration::Backend(backend))?;
            let report = suite(&backend.name().parse()?, Depth::Quick).run();
            assert!(report.failures.iter().any(|failure| failure.reason.contains(symptom)), "{report}");
            Ok(())
        });
    }
}

/// One suite of each depth computes the references for every scheme.
pub fn suite(scheme: &Scheme, depth: Depth) -> Suite {
    static SUITES: [OnceLock<Suite>; 3] = [const { OnceLock::new() }; 3];
    SUITES[depth as usize].get_or_init(|| Suite::new(scheme).depth(depth)).on(scheme)
}

pub fn passes(scheme: &Scheme, depth: Depth) -> Outcome {
    let report = suite(scheme, depth).run();
    assert!(report.passed(), "{report}");
    Ok(())
}

pub fn full_or_sparse() -> Depth {
    if is_full() { Depth::Full } else { Depth::Sparse }
}

fn the_suite_passes(scheme: &Scheme) -> Outcome {
    passes(scheme, full_or_sparse())
}

/// By default the largest checks are those of the sparse suite.
fn the_full_suite_passes(scheme: &Scheme) -> Outcome {
    const LARGE: usize = 140_000;
    if is_full() {
        return passes(scheme, Depth::Full);
    }
    for (depth, sizes) in [(Depth::Full, 0..=LARGE), (Depth::Sparse, LARGE + 1..=usize::MAX)] {
        let report = suite(scheme, depth).sizes(sizes).run();
        assert!(report.passed(), "{report}");
    }
    Ok(())
}

/// OpenCL's compilers take about half a second for each of the full suite's 4,000 kernels.
fn the_sparse_suite_passes(scheme: &Scheme) -> Outcome {
    passes(scheme, Depth::Sparse)
}

fn the_quick_suite_passes(scheme: &Scheme) -> Outcome {
    passes(scheme, Depth::Quick)
}

/// Each scheme in single precision against each in double, whose own error is negligible.
fn backends_agree() -> Outcome {
    let schemes = Tests::schemes_present();
    for shape in [&[30030][..], &[4099], &[120, 77], &[9, 16, 25]].into_iter().step_by(if is_full() { 1 } else { 2 }) {
        let points = shape.iter().product();
        let single = noise::<Complex32>(points, 1);
        let double = widened(&single);
        for reference in &schemes {
            let expected = reference.run(|| fft::fftn(&View::new(&double).reshape(shape)?))?.to_vec()?;
            for scheme in &schemes {
                assert_close(&scheme.run(|| fft::fftn(&View::new(&single).reshape(shape)?))?, &expected, points);
            }
        }
    }
    Ok(())
}

fn a_backend_may_decline_while_planning() -> Outcome {
    register(Registration::Backend(&Faulty::LateRefusal))?;
    assert!(register(Registration::Backend(&Faulty::LateRefusal)).is_err());
    let (impulse, alone) = ([Complex64::ONE, Complex64::ZERO], "late_refusal".parse::<Scheme>()?);
    let refused = alone.run(|| fft::fft(&impulse));
    assert!(matches!(&refused, Err(Error::Unsupported(message)) if message.contains("second thoughts")), "{refused:?}");
    let (spectrum, explanation) = "cpu/late_refusal,rustfft".parse::<Scheme>()?.run(|| explain(|| fft::fft(&impulse)));
    assert_eq!((spectrum?.to_vec()?, explanation.backends()), (vec![Complex64::ONE; 2], &["rustfft"][..]));
    Ok(())
}

/// The example's backend with one deliberate fault.
#[derive(Clone, Copy, PartialEq)]
enum Faulty {
    Sign,
    Scale,
    ClobberedInput,
    UnwrittenOutput,
    LateRefusal,
}

struct FaultyPlan(Faulty, Problem, Box<dyn FftPlan>);

impl FftBackend for Faulty {
    fn name(&self) -> &'static str {
        ["wrong_sign", "wrong_scale", "clobbered_input", "unwritten_output", "late_refusal"][*self as usize]
    }

    fn device_kind(&self) -> &'static str {
        "cpu"
    }

    fn probe(&self) -> Result<String> {
        Ok("wrong on purpose".into())
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        Radix2.consider(problem, scheme)
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        if *self == Self::LateRefusal {
            return Err(Error::Unsupported("second thoughts".into()));
        }
        Ok(Box::new(FaultyPlan(*self, problem.clone(), Radix2.plan(problem, scheme)?)))
    }
}

impl FaultyPlan {
    /// # Safety
    ///
    /// As for [`FftPlan::execute`], with `T` as the precision of the problem.
    unsafe fn execute_as<T: Real>(&self, call: &Call<'_>) -> Result<()> {
        let Self(fault, problem, plan) = self;
        let (output, count) = (call.output.as_ptr::<Complex<T>>(), problem.shape(Side::Output).iter().product());
        // SAFETY: both operands are `count` packed values. The suite's inputs are writable memory.
        unsafe {
            let last = *output.add(count - 1);
            plan.execute(call)?;
            let rows = std::slice::from_raw_parts_mut(output, count);
            match fault {
                // Wrong in both directions, so that a round trip hides it.
                Faulty::Sign => rows.chunks_mut(problem.points()).for_each(|row| row[1..].reverse()),
                Faulty::Scale if problem.direction() == Direction::Inverse => {
                    rows.iter_mut().for_each(|z| *z *= T::narrow(1.00001))
                }
                Faulty::ClobberedInput if !problem.is_in_place() => *call.input.as_ptr() = rows[0],
                Faulty::UnwrittenOutput if !problem.is_in_place() => rows[count - 1] = last,
                _ => {}
            }
        }
        Ok(())
    }
}

impl FftPlan for FaultyPlan {
    fn table_bytes(&self) -> usize {
        self.2.table_bytes()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the call is passed on unchanged, with the problem's own precision.
        unsafe {
            if self.1.precision() == Precision::Single {
                self.execute_as::<f32>(call)
            } else {
                self.execute_as::<f64>(call)
            }
        }
    }
}
