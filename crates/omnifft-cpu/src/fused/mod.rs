//! Transforms with a user's hooks, which run on data that is in cache.
//!
//! - `staged`: lines that fit in cache, a few at a time. `long`: one that does not, by four-step.
//! - `hooks`: the formulas of either. `fold`: a closing reduction.

mod fold;
mod hooks;
mod long;
mod staged;

use omnifft_core::Result;
use omnifft_core::Scheme;
use omnifft_core::device::Kernel;
use omnifft_core::internal::fusion::{Fusion, Offer};
use omnifft_ir::Real;

use self::long::{Long, Matrix};
use self::staged::{Staged, Staging};
use crate::simd::Isa;

/// How a fusion is computed.
pub(crate) enum Design {
    Staged(Staging),
    Long(Matrix),
}

impl Design {
    pub fn new<T: Real>(fusion: &Fusion, isa: &Isa<T>) -> Self {
        let staging = Staging::new(fusion, isa.lanes);
        Matrix::new(fusion, isa).filter(|_| !staging.across).map_or(Self::Staged(staging), Self::Long)
    }

    /// Why the parts would be as fast by themselves, if they would.
    pub fn worthwhile(&self) -> Result<(), String> {
        match self {
            Self::Staged(staging) => staging.drawback.map_or(Ok(()), |why| Err(why.into())),
            Self::Long(_) => Ok(()),
        }
    }

    pub fn offer(&self, fusion: &Fusion) -> Offer {
        let (passes, note) = match self {
            Self::Staged(staging) => (1, format!("{} lines at a time, in cache", staging.lines)),
            Self::Long(matrix) => (1 + fusion.transforms().count(), matrix.to_string()),
        };
        Offer { passes, work_bytes: 0, note }
    }

    pub fn plan<T: Real>(&self, fusion: &Fusion, isa: &Isa<T>, scheme: &Scheme) -> Result<Box<dyn Kernel>> {
        Ok(match self {
            Self::Staged(staging) => Box::new(Staged::<T>::new(fusion, *staging, scheme)?),
            Self::Long(matrix) => Box::new(Long::new(fusion, matrix, isa, scheme.threads())?),
        })
    }
}
