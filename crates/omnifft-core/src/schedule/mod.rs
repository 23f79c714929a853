//! From a fused function to a recipe with the fewest passes over memory.
//!
//! Only transforms and reductions need all of their input, so only they are *materialized*: given a step of their own.
//! Everything between them is *fusible*: any one element of it is a formula of a few elements elsewhere. Here is
//! `|x, w| (x.frames(256, 64) * w).rfft().norm_sqr().sum(0)` in each of its forms, for `x` of a million samples:
//!
//! | File | Form |
//! |---|---|
//! | `spec/function` | Three operations, `Frames`, `Transform` and `Reduce`, with a graph of elementwise math between them |
//! | `dag`, `rewrite` | Arrays with shapes: a view of `x` at 64·i + j, a product, a transform, a power, a sum |
//! | `demand` | The part of each array that is read. Here that is all of each, but for the last samples of `x`. |
//! | `writer` | Formulas. The transform's load *pulls* `x[64·i + j] * w[j]`, and its store *pushes* each bin into its power. |
//! | `scheduler`, `hooks` | Steps: a hooked transform into scratch, and a reduction of that |
//! | `pieces`, `arrangement` | The same two steps on a few hundred frames at a time, so that the scratch stays in cache |
//!
//! To add an operation on arrays, give it a variant of `Operation` and a case in `Dag::operate`. If it is no mix of the
//! actions that exist, it also needs an `Action`, with a case in `demand` and in `writer`.

mod arrangement;
mod dag;
mod demand;
mod hooks;
mod pieces;
mod rewrite;
mod scheduler;
mod writer;

pub(crate) use self::arrangement::*;
pub(crate) use self::dag::*;
pub(crate) use self::demand::*;
use self::pieces::*;
pub(crate) use self::scheduler::*;
use self::writer::*;
