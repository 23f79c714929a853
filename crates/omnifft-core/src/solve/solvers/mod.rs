//! What core does with a job that no backend takes.
//!
//! Each solver leads to kernels and simpler jobs, and the simplest is a packed complex line whose length is a power of two.
//! To add one, write a file with its [`Solver`], and give it a place in [`SOLVERS`].

mod axes;
mod bluestein;
mod convert;
mod half;
mod pack;
mod pad;
mod prepare;
mod real;
mod realign;
mod repeat;
mod scale;
mod single_point;
mod trig;

pub(super) use self::axes::AXES;
use crate::Result;
use crate::solve::{Job, Solving};

pub(super) struct Solver {
    pub name: &'static str,
    /// It may take for granted that no earlier solver applies.
    pub applies: fn(&Solving<'_>, &Job) -> bool,
    pub solve: fn(&mut Solving<'_>, Job) -> Result<()>,
}

/// The first that applies is taken.
pub(super) const SOLVERS: &[Solver] = &[
    half::HALF,
    axes::HOOKS_BY_AXIS,
    convert::CONVERT,
    pad::PAD,
    pack::REAL_IN_PLACE,
    realign::REALIGN,
    single_point::SINGLE_POINT,
    prepare::PREPARE,
    scale::SCALE,
    AXES,
    // From here on, a job is bare and has one dimension.
    repeat::REPEAT_LARGE,
    pack::PACK_OUTPUT,
    pack::PACK_INPUT,
    // From here on, it is packed and aligned too.
    repeat::REPEAT,
    real::REAL,
    trig::TRIG,
    pack::OTHER_PLACEMENT,
    bluestein::BLUESTEIN,
];
