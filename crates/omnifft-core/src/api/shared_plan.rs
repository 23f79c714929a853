//! The plans of functions such as `fft::rfft`, which the plan cache keeps from one call to the next.

use std::sync::Arc;

use omnifft_ir::{DType, Element, Sample};
use smallvec::SmallVec;

use super::{Array, Dispatcher, PlanBuilder, View};
use crate::Result;
use crate::launch::Output;
use crate::math::Direction;
use crate::runtime::{Scheme, fetch_shortcut};
use crate::spec::Trig;

/// Numbers that tell a function's plans apart.
pub type SharedKey = SmallVec<[u64; 24]>;

/// A plan that one call borrows. The types of its operands are checked as it runs.
pub struct SharedPlan<'a> {
    scheme: &'a Scheme,
    dispatcher: Arc<Dispatcher>,
}

impl<'a> SharedPlan<'a> {
    /// The plan on `scheme` for the cosine or sine transform `trig`, or else for a Fourier transform. `builder` is called
    /// only if the cache has none, so `key` must have all that its result depends on.
    #[inline]
    pub fn fetch<T: Sample>(
        scheme: &'a Scheme,
        key: &mut SharedKey,
        trig: Option<Trig>,
        builder: impl Fn() -> Result<PlanBuilder<T>>,
    ) -> Result<Self> {
        let [number, sine, orthogonalize] =
            trig.map_or([0; 3], |trig| [trig.number, trig.sine.into(), trig.orthogonalize.into()]);
        key.push(u32::from_le_bytes([T::DTYPE as u8, number, sine, orthogonalize]).into());
        Self::fetch_untyped(scheme, key, &|| Ok(builder()?.scheme(scheme).lazy().untyped(trig)?.1))
    }

    fn fetch_untyped(scheme: &'a Scheme, key: &mut SharedKey, build: &dyn Fn() -> Result<Dispatcher>) -> Result<Self> {
        key.push(scheme.id());
        Ok(Self { scheme, dispatcher: fetch_shortcut(key, || build().map(Dispatcher::into_shortcut))? })
    }

    /// The shape of the result in one direction.
    #[inline]
    pub fn output_shape(&self, direction: Direction) -> &[usize] {
        match direction {
            Direction::Forward => self.dispatcher.spectrum_shape(),
            Direction::Inverse => &self.dispatcher.transform.shape,
        }
    }

    /// Transforms `input` into `output`, which must have the element types of `direction`.
    #[inline]
    pub fn run<T: Element, U: Element>(
        &self,
        direction: Direction,
        input: &View<'_, T>,
        output: &mut Array<U>,
    ) -> Result<()> {
        self.check([T::DTYPE, U::DTYPE], direction);
        self.dispatcher.run_views(self.scheme, direction, &input.raw, &output.any.output())
    }

    /// [`run`](Self::run) on the real and the imaginary parts, which are along the plan's last axis.
    pub fn run_on_parts<T: Element>(
        &self,
        direction: Direction,
        input: &View<'_, T>,
        output: &mut Array<T>,
    ) -> Result<()> {
        self.check([T::DTYPE.part(); 2], direction);
        let output = Output(output.any.output().0.parts()?);
        self.dispatcher.run_views(self.scheme, direction, &input.raw.parts()?, &output)
    }

    #[inline]
    fn check(&self, dtypes: [DType; 2], direction: Direction) {
        assert!(self.dispatcher.dtypes(direction) == dtypes, "a plan was given operands of other types");
    }
}
