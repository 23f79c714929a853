//! Runs the checks, and reports.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, mpsc};
use std::thread;

use omnifft_core::internal::support::threads::cores;
use omnifft_core::{Error, Scheme, View};

use crate::case::Case;
use crate::measure::Outcome;
use crate::memo::Memo;
use crate::{cases, contract, large, sweep};

/// How much of the suite to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// A sample of each kind of check, for a sanitizer or for a quick look.
    Quick,
    /// Every kind of check and every short length, but each length in one type and direction. It is for
    /// backends that compile a kernel for each problem, where the compiler is slow.
    Sparse,
    /// Everything.
    #[default]
    Full,
}

/// The conformance suite on one scheme.
#[derive(Clone, Debug)]
#[must_use]
pub struct Suite {
    scheme: Scheme,
    depth: Depth,
    seed: u64,
    jobs: usize,
    sizes: RangeInclusive<usize>,
    memo: Memo,
}

/// A check that did not pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// What was checked.
    pub check: String,
    /// What went wrong.
    pub reason: String,
}

/// The result of a [`Suite`]. Print it for a summary.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// How many checks ran.
    pub checks: usize,
    /// How many more did not, since they need `f64` and the device has none.
    pub left_out: usize,
    /// Those that failed.
    pub failures: Vec<Failure>,
    /// The largest error among those that passed, as a fraction of its bound.
    pub worst_error: f64,
    /// The check that had it.
    pub worst_check: String,
}

impl Report {
    /// Whether every check passed.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 30;
        for Failure { check, reason } in self.failures.iter().take(SHOWN) {
            writeln!(f, "FAILED {check}: {reason}")?;
        }
        if self.failures.len() > SHOWN {
            writeln!(f, "and {} more", self.failures.len() - SHOWN)?;
        }
        writeln!(f, "largest passing error: {:.2} of the bound, in {}", self.worst_error, self.worst_check)?;
        if self.left_out > 0 {
            writeln!(f, "NOT TESTED: {} checks need f64, which this device lacks", self.left_out)?;
        }
        write!(f, "{} of {} checks passed", self.checks - self.failures.len(), self.checks)
    }
}

type Run = dyn Fn(&Scheme, &Memo) -> Outcome + Send;

struct Check {
    name: String,
    /// Roughly how many values it transforms at once.
    values: usize,
    run: Box<Run>,
}

impl Check {
    fn new(name: String, values: usize, run: impl Fn(&Scheme, &Memo) -> Outcome + Send + 'static) -> Self {
        Self { name, values, run: Box::new(run) }
    }

    fn of_case(case: Case) -> Self {
        Self::new(case.to_string(), case.shape.iter().product(), move |scheme, memo| case.check(scheme, memo))
    }

    /// Its error as a fraction of the bound, or why it failed. It gives nothing if it is refused with `excuse`.
    fn run(&self, scheme: &Scheme, memo: &Memo, excuse: Option<&str>) -> Option<Result<f64, String>> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| (self.run)(scheme, memo)));
        match outcome.unwrap_or_else(|_| Err("it panicked".into())).map_err(|reason| reason.to_string()) {
            Err(reason) if excuse.is_some_and(|excuse| reason.contains(excuse)) => None,
            outcome => Some(outcome),
        }
    }
}

/// What the errors of a device without `f64` say, if this is one.
fn excuse_for_double(scheme: &Scheme) -> Option<&'static str> {
    matches!(scheme.run(|| View::new(&[1.0f32]).cast::<f64>()), Err(Error::Unsupported(_))).then_some("no f64")
}

impl Suite {
    /// The full suite on `scheme`.
    pub fn new(scheme: &Scheme) -> Self {
        let jobs = cores().min(16);
        Self {
            scheme: scheme.clone(),
            depth: Depth::default(),
            seed: 0,
            jobs,
            sizes: 0..=usize::MAX,
            memo: Memo::default(),
        }
    }

    /// The same checks on another scheme. While both suites exist, each reference is computed once and kept.
    pub fn on(&self, scheme: &Scheme) -> Self {
        Self { scheme: scheme.clone(), ..self.clone() }
    }

    /// Keeps only the checks that transform about so many values at once, as for a simulator or another very slow device.
    pub fn sizes(self, sizes: RangeInclusive<usize>) -> Self {
        Self { sizes, ..self }
    }

    /// Sets how much of it to run.
    pub fn depth(self, depth: Depth) -> Self {
        Self { depth, ..self }
    }

    /// Draws other data and other random cases. The same seed always gives the same ones.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs at most this many checks at a time, instead of one for each core.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    fn checks(&self) -> Vec<Check> {
        let (quick, full, mut seeds) =
            (self.depth == Depth::Quick, self.depth == Depth::Full, fastrand::Rng::with_seed(self.seed));
        let of_contract =
            |(name, values, run): contract::Check| Check::new(name.into(), values, move |scheme, _| run(scheme));
        let mut checks = Vec::from_iter(contract::CHECKS.map(of_contract));
        let large: &[&[usize]] = match self.depth {
            Depth::Quick => &[&[1 << 16], &[10007]],
            Depth::Sparse => &[&[1 << 20], &[65537], &[96, 100]],
            Depth::Full => {
                &[&[1 << 20], &[1 << 17], &[1_000_000], &[65537], &[100_003], &[786_433], &[151, 2229], &[64, 50, 81]]
            }
        };
        for &shape in large {
            let (name, seed) = (|precision| format!("{precision} of shape {shape:?}"), seeds.u64(..));
            let values = shape.iter().product();
            checks.push(Check::new(name("f32"), values, move |scheme, _| large::check::<f32>(scheme, shape, seed)));
            checks.push(Check::new(name("f64"), values, move |scheme, _| large::check::<f64>(scheme, shape, seed)));
        }
        let lengths = match quick {
            true => vec![1, 2, 3, 4, 8, 15, 16, 31, 37, 64, 74, 83, 127, 166, 243, 256, 509, 1000, 2048, 4096],
            false => (1..=256).chain(cases::LONG_LENGTHS).collect(),
        };
        for len in lengths {
            let batch = if len > 256 { 2 } else { 3 };
            let mut variants = cases::packed(&[batch, len], &[1], seeds.u64(..));
            if !full {
                variants = vec![variants.swap_remove(seeds.usize(..variants.len()))];
            }
            checks.extend(variants.into_iter().map(Check::of_case));
        }
        // Batches that are large enough to be shared among threads, along each kind of axis.
        for axis in if full { 0..3 } else { 1..2 } {
            checks.extend(cases::packed(&[32, 64, 37], &[axis], seeds.u64(..)).into_iter().map(Check::of_case));
        }
        checks.extend((0..if full { 600 } else { 40 }).map(|_| Check::of_case(cases::random(seeds.u64(..)))));
        checks.extend(self.other_cases(&mut seeds).into_iter().map(Check::of_case));
        for sweep in sweep::sweeps([1, 5, 96][self.depth as usize], full, &mut seeds) {
            checks.push(Check::new(sweep.to_string(), 2 * sweep.len, move |scheme, memo| sweep.check(scheme, memo)));
        }
        checks.retain(|check| self.sizes.contains(&check.values));
        // The long ones go first, so that no core is left alone with one at the end.
        checks.sort_by_key(|check| Reverse(check.values));
        checks
    }

    /// Single transforms, which several devices split; cosine and sine transforms; and other precisions.
    fn other_cases(&self, seeds: &mut fastrand::Rng) -> Vec<Case> {
        let (depth, mut all) = (self.depth, Vec::new());
        let by_depth = |counts: [usize; 3]| counts[depth as usize];
        let is_complex = |case: &Case| case.dtype.is_complex();
        for shape in [&[64][..], &[4, 16], &[128], &[8, 32]].into_iter().take(by_depth([2, 2, 4])) {
            all.extend(cases::packed(shape, &[0, 1][..shape.len()], seeds.u64(..)).into_iter().filter(is_complex));
        }
        for (len, which) in
            cases::TRIG_LENGTHS[..by_depth([3, 6, 24])].iter().flat_map(|&len| (0..8).map(move |which| (len, which)))
        {
            let mut variants =
                cases::packed(&[if len > 2048 { 1 } else { 19 - len.min(1024) / 64 }, len], &[1], seeds.u64(..));
            variants.retain(is_complex);
            seeds.shuffle(&mut variants);
            let count = if len > 2048 { 1 } else { by_depth([1, 1, 4]) };
            all.extend(variants.into_iter().take(count).map(|case| cases::as_trig(case, which)));
        }
        let complex = std::iter::repeat_with(|| cases::random(seeds.u64(..))).filter(is_complex);
        all.extend(complex.take(by_depth([8, 16, 200])).zip(0..).map(|(case, which)| cases::as_trig(case, which)));
        let halves: [&[usize]; 7] =
            [&[4, 16], &[4, 16, 16], &[3, 1024], &[2, 1000], &[1, 1 << 16], &[2, 128, 256], &[2, 8, 16, 32]];
        for shape in &halves[..by_depth([2, 3, 7])] {
            all.extend(cases::half(shape, &Vec::from_iter(1..shape.len()), seeds.u64(..)));
        }
        all.extend((0..by_depth([6, 18, 150])).map(|which| cases::as_mixed(cases::random(seeds.u64(..)), which)));
        all
    }

    /// Runs the checks, several at a time.
    pub fn run(&self) -> Report {
        self.run_with_progress(|_, _| ())
    }

    /// As [`run`](Self::run), and calls `progress` with the checks done and their total.
    pub fn run_with_progress(&self, mut progress: impl FnMut(usize, usize)) -> Report {
        let (checks, excuse) = (self.checks(), excuse_for_double(&self.scheme));
        let (mut report, total) = (Report::default(), checks.len());
        let (queue, (sender, results)) = (Mutex::new(checks.into_iter()), mpsc::channel());
        let next = || queue.lock().ok()?.next();
        thread::scope(|scope| {
            for _ in 0..self.jobs.min(total).max(1) {
                let sender = sender.clone();
                scope.spawn(move || {
                    std::iter::from_fn(next).try_for_each(|check| {
                        sender.send((check.run(&self.scheme, &self.memo, excuse), check.name)).ok()
                    })
                });
            }
            drop(sender);
            for (outcome, check) in results {
                report.checks += usize::from(outcome.is_some());
                match outcome {
                    None => report.left_out += 1,
                    Some(Err(reason)) => report.failures.push(Failure { check, reason }),
                    Some(Ok(error)) if error > report.worst_error => {
                        (report.worst_error, report.worst_check) = (error, check)
                    }
                    Some(Ok(_)) => {}
                }
                progress(report.checks + report.left_out, total);
            }
        });
        report
    }
}
