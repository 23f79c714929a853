//! A vendor that is wrong in a few bins at a few lengths: the suite finds that, and core's check keeps it from a result.

use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use omnifft::backend::{
    Call, Direction, FftBackend, FftPlan, Kind, Precision, Problem, Registration, Side, Verdict, submit,
};
use omnifft::conformance::Depth;
use omnifft::{Array, Complex32, Complex64, Norm, Plan, Result, Scheme, Signal, TrigType, View, explain, fft};
use omnifft_core::internal::{checked_plan, prime_factors, unrecorded};
use omnifft_tests::{Outcome, Tests, add, assert_close, is_full, noise, widened};

pub fn add(tests: &mut Tests) {
    add!(tests, once: the_suite_finds_a_few_wrong_bins);
    add!(tests, ["checked_vendor"]: a_wrong_plan_is_declined, a_wrong_power_of_two_is_declined, a_plan_is_checked_once);
    add!(tests, ["checked_vendor", "fftw", "mkl"]: a_large_batch_runs_in_slices);
    add!(tests, ["fftw", "mkl"]: right_plans_pass);
    add!(tests, ["mkl"]: real_inverses_keep_the_bound_at_smooth_lengths);
}

/// `simd`, but for the faults of [`is_wrong`].
struct Vendor {
    checked: bool,
}

submit!(Registration::Backend(&Vendor { checked: false }));
submit!(Registration::Backend(&Vendor { checked: true }));

/// A length that no other test has, of which each run is counted.
const COUNTED: usize = 378;
static RUNS: AtomicUsize = AtomicUsize::new(0);

/// MKL's fault is of the first kind: single lines of 30% of the even lengths above 8,192, in one precision and direction. Only the
/// checked vendor has the second.
fn is_wrong(problem: &Problem, checked: bool) -> bool {
    let len = problem.points();
    let real = problem.is_complex_to_real() && len > 8192 && len.is_multiple_of(2) && len % 17 < 5;
    let complex = checked && problem.kind() == Kind::Complex && len == 512;
    problem.precision() == Precision::Single && problem.batch() == 1 && (real || complex)
}

impl FftBackend for Vendor {
    fn name(&self) -> &'static str {
        if self.checked { "checked_vendor" } else { "trusted_vendor" }
    }

    fn device_kind(&self) -> &'static str {
        "cpu"
    }

    fn probe(&self) -> Result<String> {
        Ok("wrong on purpose".into())
    }

    fn consider(&self, problem: &Problem, _: &Scheme) -> Verdict {
        let known = matches!(problem.kind(), Kind::Complex | Kind::Real) && problem.precision() != Precision::Half;
        if known && problem.is_packed_1d() { Verdict::ACCEPT } else { Verdict::decline("it takes packed lines") }
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        let simd = scheme.with_fft_backends(["simd"])?;
        let make = |problem: &Problem| -> Result<Box<dyn FftPlan>> {
            let is_wrong = is_wrong(problem, self.checked);
            Ok(Box::new(VendorPlan { problem: problem.clone(), scheme: simd.clone(), is_wrong }))
        };
        if self.checked { checked_plan(problem, scheme, make) } else { make(problem) }
    }
}

struct VendorPlan {
    problem: Problem,
    scheme: Scheme,
    is_wrong: bool,
}

impl VendorPlan {
    /// # Safety
    ///
    /// As for [`FftPlan::execute`], with `T` as the signal's type.
    unsafe fn execute_as<T: Signal>(&self, call: &Call<'_>) -> Result<()> {
        let Self { problem, scheme, .. } = self;
        let builder = Plan::<T>::builder(problem.points()).batch(problem.batch()).norm(Norm::None);
        let plan = builder.scheme(scheme).lazy().build()?;
        let [from, to] = [Side::Input, Side::Output].map(|side| problem.shape(side).iter().product());
        // SAFETY: both operands are packed, and the input is copied before the output is borrowed.
        unrecorded(|| unsafe {
            if problem.direction() == Direction::Forward {
                plan.fft(
                    &from_raw_parts(call.input.as_ptr(), from).to_vec(),
                    from_raw_parts_mut(call.output.as_ptr(), to),
                )
            } else {
                plan.ifft(
                    &from_raw_parts(call.input.as_ptr(), from).to_vec(),
                    from_raw_parts_mut(call.output.as_ptr(), to),
                )
            }
        })
    }
}

impl FftPlan for VendorPlan {
    fn table_bytes(&self) -> usize {
        0
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        RUNS.fetch_add(usize::from(self.problem.points() == COUNTED), Ordering::Relaxed);
        // SAFETY: the call is passed on unchanged, with the problem's own type. A wrong plan is of `f32`, and its output
        // has at least `points` of those.
        unsafe {
            match (self.problem.kind(), self.problem.precision()) {
                (Kind::Real, Precision::Single) => self.execute_as::<f32>(call)?,
                (Kind::Real, _) => self.execute_as::<f64>(call)?,
                (_, Precision::Single) => self.execute_as::<Complex32>(call)?,
                _ => self.execute_as::<Complex64>(call)?,
            }
            for at in (0..4).filter(|_| self.is_wrong) {
                *call.output.as_ptr::<f32>().add(self.problem.points() / 4 + at) *= 1.01;
            }
        }
        Ok(())
    }
}

fn the_suite_finds_a_few_wrong_bins() -> Outcome {
    let scheme: Scheme = "trusted_vendor".parse()?;
    let report = crate::conformance::suite(&scheme, Depth::Full).sizes(2 * 8192..=140_000).run();
    let is_the_fault = |text: String| {
        let is_one_line = text.contains("batch 1,") || text.contains("round trip");
        is_one_line && text.contains("f32") && text.contains("above the bound")
    };
    let mut failures = report.failures.iter().map(|failure| format!("{}: {}", failure.check, failure.reason));
    assert!(!report.passed() && failures.all(is_the_fault), "{report}");
    Ok(())
}

fn a_wrong_plan_is_declined(_: &Scheme) -> Outcome {
    const LEN: usize = 8400;
    let signal = Vec::from_iter(noise::<f32>(LEN, 1).iter().map(|sample| sample - 0.5));
    let spectrum = fft::rfft(&signal)?;
    let (back, steps) = explain(|| fft::irfft(&spectrum, LEN));
    assert_close(&back?, &signal, LEN);
    let text = steps.to_string();
    assert!(text.contains("checked_vendor declined") && text.contains("failed a check on noise"), "{text}");
    assert_eq!(steps.backends(), ["checked_vendor"], "core reduces it to the vendor's other transforms");
    assert_close(&fft::idct(&fft::dct(&signal, TrigType::II)?, TrigType::II)?, &signal, LEN);
    Ok(())
}

fn a_wrong_power_of_two_is_declined(_: &Scheme) -> Outcome {
    let signal = noise::<Complex32>(512, 1);
    let (spectrum, steps) = explain(|| fft::fft(&signal));
    assert_close(&spectrum?, &fft::options().scheme(&"cpu".parse()?).fft(&widened(&signal))?.to_vec()?, 512);
    assert!(steps.to_string().contains("fft of [1024]"), "{steps}");
    Ok(())
}

fn a_plan_is_checked_once(scheme: &Scheme) -> Outcome {
    let plan = Plan::<Complex32>::builder(COUNTED).scheme(scheme).lazy().build()?;
    let mut data = noise::<Complex32>(COUNTED, 1);
    (0..5).try_for_each(|_| plan.fft_in_place(&mut data))?;
    assert_eq!(RUNS.load(Ordering::Relaxed), 1 + 5);
    Ok(())
}

/// Two whole slices and a short one, of rows that are not aligned by themselves.
fn a_large_batch_runs_in_slices(_: &Scheme) -> Outcome {
    const SHAPE: [usize; 2] = [2 * (1 << 22) / 1001 + 20, 1001];
    let cpu = fft::options().scheme(&"cpu".parse()?);
    let rows = cpu_rows(&noise::<f32>(SHAPE[0], 1), &noise::<f32>(SHAPE[1], 2))?;
    let (actual, expected) = (fft::rfft(&rows)?, cpu.rfft(&rows)?);
    let worst = "cpu"
        .parse::<Scheme>()?
        .run(|| omnifft::vectorize::max(&omnifft::math::abs(&(&actual - &expected)?)?)?.item())?;
    assert!(worst < 1e-3, "{worst}");
    Ok(())
}

/// The outer product of two lines.
fn cpu_rows(down: &[f32], along: &[f32]) -> Result<Array<f32>> {
    "cpu".parse::<Scheme>()?.run(|| View::new(down).reshape([down.len(), 1])? * View::new(along))
}

/// Declining a plan that is right would only cost speed, which no other test would see.
fn right_plans_pass(scheme: &Scheme) -> Outcome {
    for shape in [&[2][..], &[64], &[1000], &[4096], &[1 << 16], &[30, 40], &[8, 16, 12]] {
        let plans = [Plan::<Complex32>::new(shape)?.explain()?, Plan::<f64>::new(shape)?.explain()?];
        assert!(plans.iter().all(|steps| !steps.to_string().contains("failed a check")), "{scheme}: {plans:#?}");
    }
    Ok(())
}

/// On AVX-512, MKL 2026 gets about a third of the even lengths above 8,192 wrong.
fn real_inverses_keep_the_bound_at_smooth_lengths(scheme: &Scheme) -> Outcome {
    let (samples, exact) = (noise::<Complex32>(70_000, 1), fft::options().scheme(&"simd".parse()?));
    let samples = Vec::from_iter(samples.iter().map(|z| z - Complex32::new(0.5, 0.5)));
    let (doubles, reals) = (widened(&samples), Vec::from_iter(samples.iter().map(|z| z.re)));
    let real_doubles = Vec::from_iter(doubles.iter().map(|z| z.re));
    let lengths = (2..=70_000).filter(|&len| prime_factors(len).last() <= Some(&13));
    for (turn, len) in lengths.step_by(if is_full() { 1 } else { 41 }).enumerate() {
        let (options, bins) = (fft::options().scheme(&scheme.with_threads(1 + turn % 2)?), ..len / 2 + 1);
        assert_close(&options.irfft(&samples[bins], len)?, &exact.irfft(&doubles[bins], len)?.to_vec()?, len);
        assert_close(&options.hfft(&samples[bins], len)?, &exact.hfft(&doubles[bins], len)?.to_vec()?, len);
        let expected = exact.idct(&real_doubles[..len], TrigType::II)?.to_vec()?;
        assert_close(&options.idct(&reals[..len], TrigType::II)?, &expected, len);
    }
    Ok(())
}
