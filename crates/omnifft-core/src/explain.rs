//! What a call does, in words.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::mem::{ManuallyDrop, take};
use std::time::Duration;

use crate::Scheme;
use crate::device::KernelSpec;
use crate::planner::recipe::{Recipe, Step};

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

/// Where the choice of a transform's steps came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The scheme's order of backends, and their rules.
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
    /// The transform that was timed.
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

    pub(crate) fn add_step(&mut self, scheme: &Scheme, what: impl Display, passes: usize) {
        self.steps.push(format!("[{scheme}] {what}"));
        self.passes += passes;
    }

    pub(crate) fn add_backend(&mut self, name: &'static str) {
        add_new(&mut self.backends, name);
    }

    pub(crate) fn add_reason(&mut self, reason: String) {
        add_new(&mut self.reasons, reason);
    }

    pub(crate) fn add_recipe(&mut self, scheme: &Scheme, recipe: &Recipe) {
        for step in &recipe.steps {
            self.add_step(scheme, step, 1);
            if let Step::Transform { backend, .. } = step {
                self.add_backend(backend.name());
            }
        }
        recipe.reasons.iter().for_each(|reason| self.add_reason(reason.clone()));
        add_new(&mut self.origins, recipe.origin);
        recipe.timings.iter().for_each(|timing| add_new(&mut self.timings, timing.clone()));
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

#[inline]
pub(crate) fn record_recipe(scheme: &Scheme, recipe: &Recipe) {
    if RECORDING.get() {
        RECORD.with_borrow_mut(|record| record.add_recipe(scheme, recipe));
    }
}

pub(crate) fn record_explanation(explanation: &Explanation) {
    if RECORDING.get() {
        RECORD.with_borrow_mut(|record| record.add(explanation));
    }
}

pub(crate) fn record_kernel(scheme: &Scheme, work: &KernelSpec) {
    if RECORDING.get() {
        RECORD.with_borrow_mut(|record| record.add_step(scheme, work, 1));
    }
}

impl Display for KernelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (graph, points) = match self {
            Self::Map { graph, space, .. } => (graph, space.points()),
            Self::Formula { formula, shape, .. } => (&formula.graph, shape.iter().product()),
            Self::Reduce { reducer, lines, along } => {
                return write!(
                    f,
                    "kernel: reduction of {} {}, batch {}",
                    along.points(),
                    reducer.input(),
                    lines.points()
                );
            }
        };
        write!(f, "kernel: elementwise, {points} {}", graph.outputs()[0])
    }
}
