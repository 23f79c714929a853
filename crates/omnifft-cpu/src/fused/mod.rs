//! Transforms with a user's hooks, which run on data that is in cache.
//!
//! - `staged`: lines that fit in cache, a few at a time. `long`: one that does not, by four-step.
//! - `hooks`: the formulas of either. `fold`: a closing reduction.

mod fold;
mod hooks;
mod long;
mod staged;

use std::sync::Arc;

use omnifft_core::Result;
use omnifft_core::Scheme;
use omnifft_core::device::Kernel;
use omnifft_core::internal::fusion::{HookedTransform, Target};
use omnifft_core::internal::{Executable, Proposal};
use omnifft_ir::Real;

use self::long::{Long, Matrix};
use self::staged::{Staged, Staging};
use crate::simd::Isa;

/// Data of this size stays in L2 from one step to the next.
const CACHED_BYTES: usize = 512 << 10;

/// Whether hooks would save neither a trip to memory, nor padding, nor a reduction's input. They then cost 10 to 40%
/// more than plain kernels.
fn saves_nothing(fusion: &HookedTransform) -> bool {
    let values = fusion.batch.iter().product::<usize>() * fusion.len;
    values <= CACHED_BYTES / fusion.precision.complex().size()
        && fusion.formulas().all(|formula| formula.tests.is_empty())
        && fusion.sinks.iter().all(|sink| matches!(sink.target, Target::Store(_)))
}

/// How a fusion is computed.
pub(crate) enum Design {
    Staged(Staging),
    Long(Matrix),
}

impl Design {
    pub fn new<T: Real>(fusion: &HookedTransform, isa: &Isa<T>) -> Self {
        let staging = Staging::new(fusion, isa.lanes);
        Matrix::new(fusion, isa).filter(|_| !staging.across).map_or(Self::Staged(staging), Self::Long)
    }

    /// Why the parts would be as fast by themselves, if they would. A scheme that names this backend has it fuse
    /// small data too.
    pub fn worthwhile(&self, fusion: &HookedTransform, scheme: &Scheme) -> Result<(), String> {
        match self {
            _ if saves_nothing(fusion) && !scheme.names_its_backends() => {
                Err("the data stays in cache, where separate steps are faster".into())
            }
            Self::Staged(staging) => staging.drawback.map_or(Ok(()), |why| Err(why.into())),
            Self::Long(_) => Ok(()),
        }
    }

    pub fn plan<T: Real>(&self, fusion: &HookedTransform, isa: &Isa<T>, scheme: &Scheme) -> Result<Box<dyn Kernel>> {
        Ok(match self {
            Self::Staged(staging) => Box::new(Staged::<T>::new(fusion, *staging, scheme)?),
            Self::Long(matrix) => Box::new(Long::new(fusion, matrix, isa, scheme.threads())?),
        })
    }
}

pub(crate) fn propose<T: Real>(hooked: Arc<HookedTransform>, isa: Isa<T>, scheme: Scheme) -> Proposal<'static> {
    let design = Design::new(&hooked, &isa);
    let (passes, description) = match &design {
        Design::Staged(staging) => (1, format!("{} lines at a time, in cache", staging.lines)),
        Design::Long(matrix) => (1 + hooked.transforms().count(), matrix.to_string()),
    };
    let drawback = design.worthwhile(&hooked, &scheme).err();
    let build = move || design.plan(&hooked, &isa, &scheme).map(Executable::Kernel);
    Proposal { passes, description, drawback, ..Proposal::new("", build) }
}
