//! The heart of a prepared call: programs for operands of one layout, and the memory that they run in.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use omnifft_ir::DType;
use smallvec::SmallVec;

use super::Task;
use crate::layout::Layout;
use crate::memory::{Buffer, Operand, RawView};
use crate::program::{Arguments, Program};
use crate::runtime::{Argument, Explanation, Scheme};
use crate::{Result, invalid};

/// The arrays that can be one operand.
pub(crate) struct Expected {
    pub layout: Layout,
    /// The lengths of a contiguous buffer that holds the layout from its first element on.
    pub flat_lens: Range<usize>,
}

impl Expected {
    /// Arrays with this layout, and if it is packed, flat buffers.
    pub fn like(layout: &Layout) -> Self {
        Self { layout: layout.clone(), flat_lens: layout.len()..layout.len() + usize::from(layout.is_packed()) }
    }

    fn fits(&self, given: &Layout) -> bool {
        let is_flat = given.shape.len() == 1 || given.shape == self.layout.shape && self.layout.is_packed();
        *given == self.layout || is_flat && given.is_packed() && self.flat_lens.contains(&given.len())
    }
}

pub(crate) struct FixedCall {
    /// For each operand, its type, and unless it is a number how it lies.
    operands: Vec<(DType, Option<Expected>)>,
    /// For arrays that all start at a multiple of 16 bytes, and for any. A call with nothing to compute has neither.
    programs: Vec<Arc<Program>>,
}

fn dtype(operand: &Operand<'_>) -> DType {
    match operand {
        Operand::Array(view, _) => view.dtype,
        Operand::Value(value) => value.dtype(),
        Operand::FirstRow => unreachable!("only a chunk has such an operand"),
    }
}

impl FixedCall {
    /// The call of `task` on operands that lie as these do, each of which must be what is `expected` of it.
    pub fn new(
        scheme: &Scheme,
        task: &dyn Task,
        operands: &[Operand<'_>],
        expected: Vec<Option<Expected>>,
    ) -> Result<Self> {
        let program = |offset: isize| {
            let stand_in = |view: &RawView<'_>| {
                let aligned = RawView::stand_in(view.layout.as_ref().clone(), view.dtype);
                RawView { address: aligned.address.add_bytes(offset), ..aligned }
            };
            let stand_ins = Vec::from_iter(operands.iter().map(|operand| operand.view().map(stand_in)));
            task.program(scheme, &Operand::replaced(operands, &stand_ins), operands).map(|program| program.into_owned())
        };
        Ok(Self { programs: vec![program(0)?, program(8)?], ..Self::idle(operands, expected) })
    }

    /// A call that only checks its operands.
    pub fn idle(operands: &[Operand<'_>], expected: Vec<Option<Expected>>) -> Self {
        Self { operands: operands.iter().map(dtype).zip(expected).collect(), programs: Vec::new() }
    }

    pub fn explain(&self, scheme: &Scheme) -> Explanation {
        self.programs.first().map(|program| program.explanation.on(scheme)).unwrap_or_default()
    }

    fn check(&self, operands: &[Operand<'_>]) -> Result<()> {
        let describe = |dtype: DType, layout: Option<&Layout>| match layout {
            Some(Layout { shape, strides }) => {
                format!("an array of {dtype} with shape {shape:?} and strides {strides:?}")
            }
            None => format!("a number of type {dtype}"),
        };
        if operands.len() != self.operands.len() {
            return Err(invalid!("the call was prepared for {} operands, got {}", self.operands.len(), operands.len()));
        }
        for (number, (operand, (wanted, expected))) in (1..).zip(operands.iter().zip(&self.operands)) {
            let layout = operand.view().map(|view| &*view.layout);
            let fits = expected
                .as_ref()
                .map_or(layout.is_none(), |expected| layout.is_some_and(|layout| expected.fits(layout)));
            if !fits || dtype(operand) != *wanted {
                let (wanted, given) =
                    (describe(*wanted, expected.as_ref().map(|own| &own.layout)), describe(dtype(operand), layout));
                return Err(invalid!("operand {number} of the call was prepared as {wanted}, got {given}"));
            }
        }
        Ok(())
    }
}

/// All the memory that some calls need, one at a time.
pub(crate) struct Workspace {
    scratch: Buffer,
    arguments: Box<Arguments>,
}

impl Workspace {
    pub fn new<'a>(scheme: &Scheme, calls: impl IntoIterator<Item = &'a FixedCall>) -> Result<Self> {
        let (mut bytes, mut arguments) = (0, Box::new(Arguments::new()));
        for program in calls.into_iter().flat_map(|call| &call.programs) {
            bytes = bytes.max(program.scratch_bytes);
            program.reserve(&mut arguments);
        }
        let scratch = Buffer::new(scheme, bytes)?;
        if scheme.is_host() {
            // The system gives memory its pages when it is first written, which the first call must not wait for.
            // SAFETY: the buffer is new host memory of this size.
            unsafe { scratch.address().as_ptr::<u8>().write_bytes(0, bytes) };
            scheme.device().compiler().inspect(|compiler| compiler.start_threads(scheme.threads()));
        }
        Ok(Self { scratch, arguments })
    }

    pub fn scheme(&self) -> &Scheme {
        &self.scratch.scheme
    }

    pub fn check_resident(scheme: &Scheme, view: &RawView<'_>) -> Result<()> {
        match view.lives_on(scheme) {
            true => Ok(()),
            false => Err(invalid!(
                "a prepared call on {scheme} copies nothing; move its operands there with Array::from_data"
            )),
        }
    }

    /// # Safety
    ///
    /// The workspace must have been made for `call`. The operands that it writes must be the caller's to write, and overlap
    /// others only as those did that it was made from.
    pub unsafe fn run(&mut self, call: &FixedCall, operands: &[Operand<'_>]) -> Result<()> {
        call.check(operands)?;
        let (scheme, mut addresses, mut is_aligned) = (&self.scratch.scheme, SmallVec::<[Argument; 16]>::new(), true);
        for operand in operands {
            if let Operand::Array(view, access) = operand {
                Self::check_resident(scheme, view)?;
                view.acquire(scheme, *access)?;
                is_aligned &= view.is_aligned();
            }
            addresses.push(operand.argument());
        }
        let Some(program) = call.programs.get(usize::from(!is_aligned)) else { return Ok(()) };
        // SAFETY: the operands are on the device and hold the program's layouts, and the scratch is this call's alone.
        unsafe { program.execute_with(scheme, &addresses, self.scratch.address(), &mut self.arguments) }
    }
}
