//! From a fused function to a recipe with the fewest passes over memory.
//!
//! Only transforms, reductions and the operations in `lines` need all of their input, so only they are *materialized*: given a
//! step of their own. Everything between them is *fusible*: any one element of it is a formula of a few elements elsewhere. Here is
//! `|x, w| (x.frames(256, 64) * w).rfft().norm_sqr().sum(0)` in each of its forms, for `x` of a million samples:
//!
//! | File | Form |
//! |---|---|
//! | `spec/function` | Three operations, `Frames`, `Transform` and `Reduce`, with a graph of elementwise math between them |
//! | `dag`, `rewrite`, `reductions`, `lines`, `edges` | Arrays with shapes: a view of `x` at 64·i + j, a product, a transform, a power, a sum |
//! | `demand` | The part of each array that is read. Here that is all of each, but for the last samples of `x`. |
//! | `sharing` | The arrays that are stored because several steps read them. Here there are none. |
//! | `writer` | Formulas. The transform's load *pulls* `x[64·i + j] * w[j]`, and its store *pushes* each bin into its power. |
//! | `scheduler`, `hooks` | Steps: a hooked transform into scratch, and a reduction of that |
//! | `pieces`, `totals`, `arrangement` | The same two steps on a few hundred frames at a time, so that the scratch stays in cache |
//! | `across` | The same, but the transform adds up every 32 powers as it stores them |
//!
//! On a GPU, `chains` then joins transforms that follow one another, where `blocks` finds that they can go block by block.
//! `in_place` checks a recipe whose output is an argument, and `blame` says where a shape does not fit.
//!
//! To add an operation on arrays, give it a variant of `Operation` and a case in `Dag::operate`. If it is no mix of the
//! actions that exist, it also needs an `Action`, with a case in `demand` and in `writer`.

mod across;
mod arrangement;
mod blame;
mod blocks;
mod chains;
mod dag;
mod demand;
mod edges;
mod hooks;
mod in_place;
mod lines;
mod pieces;
mod reductions;
mod rewrite;
mod scheduler;
mod sharing;
mod totals;
mod writer;

use self::across::*;
pub(crate) use self::arrangement::*;
use self::blame::*;
use self::blocks::*;
use self::chains::*;
pub(crate) use self::dag::*;
pub(crate) use self::demand::*;
use self::in_place::*;
use self::pieces::*;
pub(crate) use self::scheduler::*;
use self::sharing::*;
use self::totals::*;
use self::writer::*;
