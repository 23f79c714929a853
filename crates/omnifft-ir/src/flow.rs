//! Branches and loops in a trace.
//!
//! Both sides of a branch are recorded, and an assignment selects by the conditions around it. A
//! loop is real, and runs only for the elements that reach it, since for others its bounds can be
//! anything.

use std::ops::Range;

use crate::graph::Op;
use crate::trace::{Misuse, has_failed, record, with_conditions};
use crate::values::zip;
use crate::{DType, Expr, Integer, Values};

/// The most calls and loops that may be open at once. Both sides of a branch are traced, so recursion never ends.
pub(crate) const MAX_DEPTH: usize = 64;

/// One level of the control flow around the point that a trace has reached.
#[derive(Clone, Copy)]
pub(crate) struct Condition {
    /// Whether an element is still running at this level.
    active: Expr<bool>,
    /// For the body of a loop or a function, whether an element has not left it for good.
    stays: Option<Expr<bool>>,
}

fn all(conditions: &[Condition]) -> Expr<bool> {
    conditions.iter().fold(Expr::constant(true), |all, condition| all & condition.active)
}

/// Whether an element gets to this point at all.
pub(crate) fn reached() -> Expr<bool> {
    with_conditions(|conditions| all(conditions))
}

/// The conditions from the innermost body on.
fn in_body(conditions: &mut [Condition]) -> &mut [Condition] {
    let body = conditions.iter().rposition(|condition| condition.stays.is_some()).unwrap_or(0);
    &mut conditions[body..]
}

/// The value of a variable after `new` is assigned to it here.
pub fn assign<V: Values>(old: V, new: V) -> V {
    with_conditions(|conditions| all(in_body(conditions))).select(new, old)
}

/// Zeros, for a value that no element will use.
pub fn unset<V: Values>() -> V {
    V::from_handles(&mut |dtype| record(Op::Constant(0), dtype, &[]))
}

fn jump(for_good: bool) {
    with_conditions(|conditions| {
        let conditions = in_body(conditions);
        let elsewhere = !all(conditions);
        if let Some(body) = conditions.first_mut() {
            body.active = body.active & elsewhere;
            body.stays = body.stays.map(|stays| if for_good { stays & elsewhere } else { stays });
        }
    });
}

/// Leaves the innermost loop, or else the function.
pub fn leave() {
    jump(true);
}

/// [`leave`] where `test` holds.
pub fn leave_if(test: Expr<bool>) {
    let _frame = Frame::branch(test);
    leave();
}

/// Goes on to the next round of the innermost loop.
pub fn skip() {
    jump(false);
}

/// A level of control flow, for as long as this lives.
pub struct Frame(());

impl Frame {
    fn new(active: Expr<bool>, stays: Option<Expr<bool>>) -> Self {
        with_conditions(|conditions| conditions.push(Condition { active, stays }));
        Self(())
    }

    fn branch(test: Expr<bool>) -> Self {
        Self::new(test, None)
    }

    /// The body of a function or a loop, which jumps do not pass and whose variables are its own.
    fn body() -> Self {
        Self::new(Expr::constant(true), Some(Expr::constant(true)))
    }

    /// Enters a function, unless the trace has failed or would fail by going so deep.
    pub fn function() -> Option<Self> {
        let depth = with_conditions(|conditions| conditions.iter().filter(|level| level.stays.is_some()).count());
        if depth >= MAX_DEPTH {
            _ = Misuse::Recursion.report::<Expr<bool>>();
        }
        (!has_failed()).then(Self::body)
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        with_conditions(Vec::pop);
    }
}

/// An `if`, which starts on its first side.
pub struct Branch {
    test: Expr<bool>,
    _frame: Frame,
}

#[allow(missing_docs)]
impl Branch {
    pub fn new(test: Expr<bool>) -> Self {
        Self { test, _frame: Frame::branch(test) }
    }

    pub fn otherwise(&mut self) {
        with_conditions(|conditions| conditions.last_mut().map(|condition| condition.active = !self.test));
    }

    pub fn join<V: Values>(self, then: V, otherwise: V) -> V {
        self.test.select(then, otherwise)
    }
}

/// `left && right`.
pub fn and(left: Expr<bool>, right: impl FnOnce() -> Expr<bool>) -> Expr<bool> {
    let _frame = Frame::branch(left);
    left & right()
}

/// `left || right`.
pub fn or(left: Expr<bool>, right: impl FnOnce() -> Expr<bool>) -> Expr<bool> {
    let _frame = Frame::branch(!left);
    left | right()
}

/// Applies `op` to each part of `values`.
fn each<V: Values>(op: Op, values: V) -> V {
    zip(values, values, |dtype, part, _| record(op, dtype, &[part]))
}

/// A loop whose body is being recorded.
pub struct Loop<I, V> {
    /// Whether there is another round, its index, and the state.
    variables: (Expr<bool>, Expr<I>, V),
    index: Expr<I>,
    last: Expr<I>,
    reversed: bool,
    frames: [Frame; 2],
}

impl<I: Integer, V: Values> Loop<I, V> {
    /// Opens a loop that carries `state`, and gives the index and the state as its body sees them.
    pub fn new(start: Expr<I>, end: Expr<I>, inclusive: bool, reversed: bool, state: V) -> (Self, Expr<I>, V) {
        let (runs, high) = if inclusive { (start.less_equal(end), end) } else { (start.less(end), end - I::one()) };
        let (first, last) = if reversed { (high, start) } else { (start, high) };
        let variables = each(Op::Variable, (runs & reached(), first, state));
        record(Op::Loop, DType::Bool, &[]);
        let (runs, index, state) = each(Op::Read, variables);
        record(Op::While, DType::Bool, &[runs.part(0)]);
        let frames = [Frame::branch(runs), Frame::body()];
        (Self { variables, index, last, reversed, frames }, index, state)
    }

    /// Closes the loop, given the state at the end of its body, and gives the state after it.
    pub fn end(self, state: V) -> V {
        let Self { variables, index, last, reversed, frames } = self;
        let stays = with_conditions(|conditions| conditions.last().and_then(|body| body.stays));
        drop(frames);
        let again = index.not_equal(last) & stays.unwrap_or(Expr::constant(true));
        let next = if reversed { index - I::one() } else { index + I::one() };
        _ = zip(variables, (again, next, state), |dtype, variable, value| record(Op::Write, dtype, &[variable, value]));
        record(Op::End, DType::Bool, &[]);
        each(Op::Read, variables.2)
    }
}

/// A loop in a closure: passes `state` through `body` once for each index in `range`, whose bounds
/// are numbers or [`Expr`]s.
pub fn repeat<I: Integer, V: Values>(
    range: Range<impl Into<Expr<I>>>,
    state: V,
    body: impl FnOnce(Expr<I>, V) -> V,
) -> V {
    let (repeat, index, state) = Loop::new(range.start.into(), range.end.into(), false, false, state);
    repeat.end(body(index, state))
}
