//! A call of a fused function that must not wait.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use omnifft_core::internal::PreparedFunction;
use omnifft_core::{Explanation, Result, Scheme};

use crate::{Operands, Results, Targets};

/// A call of a [`Fused`](crate::Fused) function that owns its steps and its scratch, as an audio callback or a time loop needs.
///
/// On `cpu`, from its first use, on any thread and at any alignment, it allocates nothing, takes no lock and plans nothing.
/// On a scheme of one thread it wakes no other. Each array is on the scheme's device, and lies as the one that it was
/// [prepared](crate::Fused::prepare) with. A flat buffer can stand for a contiguous one. Numbers can have any value.
pub struct Prepared<I, R> {
    call: PreparedFunction,
    signature: PhantomData<fn(I) -> R>,
}

impl<I, R: Results> Prepared<I, R> {
    pub(crate) fn new(call: PreparedFunction) -> Self {
        Self { call, signature: PhantomData }
    }

    /// [`Fused::apply_into`](crate::Fused::apply_into).
    pub fn apply_into<Kinds>(&mut self, arguments: impl Operands<I, Kinds>, mut output: impl Targets<R>) -> Result<()> {
        self.call.run(arguments.inputs()?.as_ref(), output.outputs().as_ref())
    }

    /// [`Fused::apply_in_place`](crate::Fused::apply_in_place), with `Out` where it was when the call was prepared.
    pub fn apply_in_place<Kinds>(&mut self, arguments: impl Operands<I, Kinds>, output: impl Targets<R>) -> Result<()> {
        self.apply_into(arguments, output)
    }

    /// The scheme that it runs on, whichever is current.
    pub fn scheme(&self) -> &Scheme {
        self.call.scheme()
    }

    /// Its steps, and why. [`explain`](omnifft_core::explain()) does not see them run.
    pub fn explain(&self) -> Explanation {
        self.call.explain()
    }
}

impl<I, R> Debug for Prepared<I, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared function of {} on {}", std::any::type_name::<I>(), self.call.scheme())
    }
}
