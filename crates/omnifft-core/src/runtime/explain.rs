//! What a call does, in words.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::mem::{ManuallyDrop, take};
use std::sync::Arc;
use std::time::Duration;

use super::Scheme;

/// The steps that compute something, and why they were chosen. Print it to read them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Explanation {
    steps: Vec<String>,
    passes: usize,
    backends: Vec<&'static str>,
    reasons: Vec<String>,
    origins: Vec<Origin>,
    timings: Vec<Timing>,
}

/// Where the choice of a transform's or a fused function's steps came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The scheme's order of backends, or else their estimated costs.
    #[default]
    Rule,
    /// Timing the candidates when the plan was made.
    Measurement,
    /// An earlier measurement.
    Wisdom,
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One candidate of a measurement.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The transform or fused function that was timed.
    pub problem: String,
    /// The candidate's backends and designs. The wording may change between releases.
    pub candidate: String,
    /// The time of one run.
    pub time: Duration,
    #[doc(hidden)]
    pub seconds: f64,
    /// Whether it won. A candidate must be 2% faster to win over an earlier one.
    pub chosen: bool,
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Explanation {
    /// One line for each transform and kernel, in order. The wording may change between releases.
    pub fn steps(&self) -> &[String] {
        &self.steps
    }

    /// How many times the steps go over their data. A kernel is one pass, and so is a transform that
    /// is not fused, whatever its backend does inside. A long fused transform has several.
    pub fn passes(&self) -> usize {
        self.passes
    }

    /// The FFT backends that take part, in order of first use.
    pub fn backends(&self) -> &[&'static str] {
        &self.backends
    }

    /// Where the transforms' choices came from, each once, in order of first use.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    /// The candidates of the transforms that were chosen by [measurement](Origin::Measurement).
    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }

    pub(crate) fn of_kernel(what: impl Display) -> Self {
        Self { steps: vec![what.to_string()], passes: 1, ..Self::default() }
    }

    pub(crate) fn of_reason(reason: String) -> Self {
        Self { reasons: vec![reason], ..Self::default() }
    }

    /// The same with each step marked as run by `scheme`. A program's own steps are unmarked, since schemes share it.
    pub(crate) fn on(&self, scheme: &Scheme) -> Self {
        Self { steps: self.steps.iter().map(|step| format!("[{scheme}] {step}")).collect(), ..self.clone() }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.steps.extend_from_slice(&other.steps);
        self.passes += other.passes;
        other.backends.iter().for_each(|backend| add_new(&mut self.backends, backend));
        other.origins.iter().for_each(|&origin| add_new(&mut self.origins, origin));
        other.timings.iter().for_each(|timing| add_new(&mut self.timings, timing.clone()));
        other.reasons.iter().for_each(|reason| add_new(&mut self.reasons, reason.clone()));
    }
}

/// A program's explanation. Putting a step into words takes much of the time to plan a short transform, so it waits until someone asks.
#[derive(Default)]
pub(crate) struct Outline {
    steps: Vec<Arc<dyn Fn() -> String + Send + Sync>>,
    /// All but the steps.
    rest: Explanation,
}

impl Outline {
    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    pub fn add_step(&mut self, passes: usize, words: impl Fn() -> String + Send + Sync + 'static) {
        self.steps.push(Arc::new(words));
        self.rest.passes += passes;
    }

    pub fn add_backend(&mut self, name: &'static str) {
        add_new(&mut self.rest.backends, name);
    }

    pub fn add_reason(&mut self, reason: String) {
        add_new(&mut self.rest.reasons, reason);
    }

    /// Says how the steps were chosen, before what is said of those that were chosen by themselves.
    pub fn set_origin(&mut self, origin: Origin, timings: Vec<Timing>) {
        self.rest.origins.retain(|&other| other != origin);
        self.rest.origins.insert(0, origin);
        self.rest.timings.splice(..0, timings);
    }

    pub fn add(&mut self, other: &Self) {
        self.steps.extend_from_slice(&other.steps);
        self.rest.add(&other.rest);
    }

    /// The explanation of a run on `scheme`.
    pub fn on(&self, scheme: &Scheme) -> Explanation {
        Explanation { steps: self.steps.iter().map(|words| words()).collect(), ..self.rest.clone() }.on(scheme)
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.steps.iter().enumerate().map(|(index, step)| format!("{}. {step}", index + 1));
        let origins = self.origins.iter().map(|origin| format!("chosen by {origin}"));
        let reasons = self.reasons.iter().map(|reason| format!("because {reason}"));
        let lines: Vec<String> = steps.chain(origins).chain(reasons).collect();
        if lines.is_empty() { f.write_str("nothing to compute") } else { f.write_str(&lines.join("\n")) }
    }
}

thread_local! {
    /// Kept apart from the record, so that checking it costs one load.
    static RECORDING: Cell<bool> = const { Cell::new(false) };
    /// It is empty outside `explain`. With no destructor, it outlasts every other thread-local, whose destructors may call that.
    static RECORD: RefCell<ManuallyDrop<Explanation>> = RefCell::default();
}

fn take_record() -> Explanation {
    RECORD.with_borrow_mut(|record| take(&mut **record))
}

/// Puts the enclosing record back, also after a panic.
struct Enclosing(bool, Explanation);

impl Enclosing {
    fn suspend(recording: bool) -> Self {
        Self(RECORDING.replace(recording), take_record())
    }
}

impl Drop for Enclosing {
    fn drop(&mut self) {
        RECORDING.set(self.0);
        RECORD.with_borrow_mut(|record| **record = take(&mut self.1));
    }
}

/// Runs `work`, and reports the transforms and kernels that it ran on this thread.
pub fn explain<R>(work: impl FnOnce() -> R) -> (R, Explanation) {
    let mut enclosing = Enclosing::suspend(true);
    let result = work();
    let explanation = take_record();
    if enclosing.0 {
        enclosing.1.add(&explanation);
    }
    (result, explanation)
}

/// Keeps the work of planning, or the inside of a step, out of the record.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    let _enclosing = RECORDING.get().then(|| Enclosing::suspend(false));
    work()
}

/// Adds to the record of the [`explain`] that is under way on this thread, if one is.
#[inline]
pub(crate) fn record(steps: impl FnOnce() -> Explanation) {
    if RECORDING.get() {
        add_to_record(&steps());
    }
}

#[cold]
fn add_to_record(steps: &Explanation) {
    RECORD.with_borrow_mut(|record| record.add(steps));
}
