//! The untyped heart of a plan: it checks operands and takes them to the right program.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::sync::Arc;

use omnifft_ir::DType;
use once_cell::race::OnceBox;

use super::{AsView, AsViewMut};
use crate::launch::{Batch, Expected, FixedCall, Output, ProgramRef, Task, TransformTask, dry_run, launch, map_on};
use crate::layout::Layout;
use crate::math::Direction;
use crate::memory::{Access, Operand, RawView};
use crate::program::{Elementwise, Program};
use crate::runtime::{Address, Explanation, Scheme, count_hit};
use crate::spec::{Kind, Placement, Primitive, Transform};
use crate::{Result, invalid};

/// How a plan expects its signal or its spectrum to lie in a flat buffer.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    layout: Layout,
    /// Whether the user chose the strides. A buffer may then be longer than it needs to be.
    custom: bool,
    flat_len: usize,
    overlaps: bool,
}

impl Declared {
    /// `layout` must have no negative stride.
    pub fn new(layout: Layout, custom: bool) -> Self {
        Self { flat_len: layout.span().1, overlaps: layout.overlaps_itself(), layout, custom }
    }

    fn expected(&self) -> Expected {
        Expected {
            layout: self.layout.clone(),
            flat_lens: self.flat_len..if self.custom { usize::MAX } else { self.flat_len + 1 },
        }
    }

    /// Whether there is something to write, and it does not overlap itself.
    #[inline]
    fn is_writable(&self) -> bool {
        self.flat_len > 0 && !self.overlaps
    }

    /// Whether `view` is memory that holds the declared layout from its first element on.
    #[inline(always)]
    fn fits(&self, view: &RawView<'_>) -> bool {
        match (view.shape(), self.custom) {
            (_, true) => view.layout.is_packed() && view.layout.len() >= self.flat_len,
            (&[len], false) => len == self.flat_len && view.layout.strides[0] == 1,
            (_, false) => self.is_layout_of(view),
        }
    }

    /// A `view` that [`fits`](Self::fits), with the declared layout.
    #[inline]
    fn over<'a>(&'a self, view: &RawView<'a>) -> RawView<'a> {
        RawView { layout: Cow::Borrowed(&self.layout), ..*view }
    }

    #[inline]
    fn is_layout_of(&self, view: &RawView<'_>) -> bool {
        std::ptr::eq(&*view.layout, &self.layout) || *view.layout == self.layout
    }
}

/// A plan without its scheme. Every call on one must name the same scheme, for which it keeps programs.
#[derive(Clone)]
pub(crate) struct Dispatcher {
    pub transform: Transform,
    signal: Declared,
    spectrum: Declared,
    /// The types of the signal and the spectrum.
    dtypes: [DType; 2],
    /// Whether an input may be cropped or padded along the transformed axes.
    resizes: bool,
    /// Whether it is a shortcut of the plan cache, so that finding a program here is a hit there.
    is_shortcut: bool,
    /// The programs for the declared layouts, by direction and placement. Other layouts go through
    /// the plan cache on each call.
    programs: [OnceBox<Arc<Program>>; 16],
}

impl Dispatcher {
    pub fn new(transform: Transform, signal: Declared, spectrum: Declared, resizes: bool) -> Self {
        let dtypes = transform.dtypes(Direction::Forward);
        Self { transform, signal, spectrum, dtypes, resizes, is_shortcut: false, programs: Default::default() }
    }

    pub fn into_shortcut(self) -> Self {
        Self { is_shortcut: true, ..self }
    }

    /// The element types of the input and the output.
    #[inline]
    pub fn dtypes(&self, direction: Direction) -> [DType; 2] {
        if direction == Direction::Forward { self.dtypes } else { [self.dtypes[1], self.dtypes[0]] }
    }

    #[inline]
    fn sides(&self, direction: Direction) -> (&Declared, &Declared) {
        match direction {
            Direction::Forward => (&self.signal, &self.spectrum),
            Direction::Inverse => (&self.spectrum, &self.signal),
        }
    }

    #[inline]
    pub fn spectrum_shape(&self) -> &[usize] {
        &self.spectrum.layout.shape
    }

    /// The lengths of flat buffers for the signal and the spectrum.
    pub fn flat_lens(&self) -> [usize; 2] {
        [self.signal.flat_len, self.spectrum.flat_len]
    }

    #[inline]
    fn task(&self, direction: Direction) -> PlanTask<'_> {
        PlanTask { plan: self, direction }
    }

    /// Visits both directions, with stand-ins for separate, aligned buffers. A direction is left out if there is nothing to
    /// compute or its output would overlap itself.
    fn each_direction(&self, visit: &mut dyn FnMut(&PlanTask<'_>, &[Operand<'_>]) -> Result<()>) -> Result<()> {
        for direction in [Direction::Forward, Direction::Inverse] {
            let ((from, to), [input, output]) = (self.sides(direction), self.dtypes(direction));
            if to.is_writable() {
                let input = RawView::stand_in(from.layout.clone(), input);
                let output = RawView::stand_in(to.layout.clone(), output);
                let operands = Operand::from_to(&input, &output);
                visit(&self.task(direction), &operands)?;
            }
        }
        Ok(())
    }

    /// Plans both directions.
    pub fn prepare(&self, scheme: &Scheme) -> Result<()> {
        // The host copies and streams nothing, so it needs no dry run, which would spend its time on words.
        self.each_direction(&mut |task, operands| match scheme.is_host() {
            true => task.program(scheme, operands, operands).map(drop),
            false => dry_run(scheme, task, operands).map(drop),
        })
    }

    /// Plans both directions, and gives their steps.
    pub fn explain(&self, scheme: &Scheme) -> Result<Explanation> {
        let mut explanation = Explanation::default();
        self.each_direction(&mut |task, operands| {
            dry_run(scheme, task, operands).map(|steps| explanation.add(&steps))
        })?;
        Ok(explanation)
    }

    /// Where the program for the declared layouts is kept.
    #[inline]
    fn kept(&self, direction: Direction, Placement { in_place, aligned }: Placement) -> &OnceBox<Arc<Program>> {
        &self.programs[8 * direction as usize + 4 * in_place as usize + 2 * aligned[0] as usize + aligned[1] as usize]
    }

    /// The program that is kept there, if it has been fetched.
    #[inline]
    fn find(&self, scheme: &Scheme, direction: Direction, placement: Placement) -> Option<&Arc<Program>> {
        let program = self.kept(direction, placement).get()?;
        if self.is_shortcut {
            count_hit(scheme);
        }
        Some(program)
    }

    /// `view` with the logical shape of `side`, but for any cropping or padding of an input.
    fn interpret<'a>(
        &self,
        direction: Direction,
        side: &'a Declared,
        view: &'a RawView<'a>,
        role: Access,
    ) -> Result<RawView<'a>> {
        let (wanted, given) = (&side.layout.shape[..], view.shape());
        let what = || (self.transform.describe(direction), if role == Access::Read { "an input" } else { "an output" });
        if role != Access::Read && side.overlaps {
            let strides = &side.layout.strides;
            return Err(invalid!("{} would write an output with strides {strides:?}, which overlaps itself", what().0));
        }
        if side.fits(view) {
            return Ok(side.over(view));
        }
        if side.custom {
            let ((name, role), len) = (what(), side.flat_len);
            return Err(invalid!(
                "{name} with its own strides needs {role} of at least {len} contiguous values, got shape {given:?} with strides {:?}",
                view.layout.strides
            ));
        }
        let resized = |axis: usize| role == Access::Read && self.resizes && self.transform.axes.contains(&axis);
        if given.len() == wanted.len() && (0..wanted.len()).all(|axis| given[axis] == wanted[axis] || resized(axis)) {
            let mut layout = view.layout.as_ref().clone();
            layout.shape.iter_mut().zip(wanted).for_each(|(len, &wanted)| *len = wanted.min(*len));
            return Ok(view.rearranged(0, layout));
        }
        if given == [side.flat_len] {
            return Ok(view.rearranged(0, view.layout.reshaped(wanted)?));
        }
        let (name, role) = what();
        let batch = match given {
            [len] if *len > side.flat_len && len.is_multiple_of(side.flat_len) => Some(len / side.flat_len),
            [count, each @ ..] if each == wanted => Some(*count),
            _ => None,
        };
        let hint = batch.filter(|_| self.transform.axes.contains(&0));
        let hint = hint.map_or(String::new(), |count| format!("; for several signals, build it with .batch({count})"));
        Err(match given {
            [len] => invalid!("{name} needs {role} of {} values, got {len}{hint}", side.flat_len),
            _ => invalid!("{name} needs {role} of shape {wanted:?}, got {given:?}{hint}"),
        })
    }

    /// Transforms `input` into `output`. They must have the element types of `direction`.
    #[inline]
    pub fn run(
        &self,
        scheme: &Scheme,
        direction: Direction,
        input: &(impl AsView + ?Sized),
        output: &mut (impl AsViewMut + ?Sized),
    ) -> Result<()> {
        let (from, to) = self.sides(direction);
        if let (Some(input), Some(output)) = (input.plain(), output.plain_mut())
            && (input.len(), output.len()) == (from.flat_len, to.flat_len)
            && scheme.is_host()
            && to.is_writable()
        {
            let [input, output] = [input.as_ptr().cast_mut().cast(), output.as_mut_ptr().cast()].map(Address::new);
            let aligned = [input, output].map(|address| address.base.addr().is_multiple_of(16));
            // A short transform takes less time than making views, so once it has a program it skips the launcher.
            if let Some(program) = self.find(scheme, direction, Placement { in_place: false, aligned }) {
                // SAFETY: both slices are host memory with the declared layouts, and the output is exclusive.
                return unsafe { program.run_transform(scheme, input, output) };
            }
        }
        self.run_views(scheme, direction, &input.as_view().raw, &output.as_view_mut().into())
    }

    pub fn run_views(
        &self,
        scheme: &Scheme,
        direction: Direction,
        input: &RawView<'_>,
        target: &Output<'_>,
    ) -> Result<()> {
        let (from, to) = self.sides(direction);
        let Output(output) = target;
        // Arrays that are on the device and lie as declared take the same short way as slices.
        if input.lives_on(scheme)
            && output.lives_on(scheme)
            && from.fits(input)
            && to.fits(output)
            && to.is_writable()
            && let Some(program) = self.find(
                scheme,
                direction,
                Placement { in_place: false, aligned: [input.is_aligned(), output.is_aligned()] },
            )
        {
            input.acquire(scheme, Access::Read)?;
            output.acquire(scheme, Access::Write)?;
            // SAFETY: both operands are on the device and hold the declared layouts, and an `Output` is exclusive.
            return unsafe { program.run_transform(scheme, input.address, output.address) };
        }
        self.run_any(scheme, direction, input, target)
    }

    #[inline(never)]
    fn run_any(
        &self,
        scheme: &Scheme,
        direction: Direction,
        input: &RawView<'_>,
        Output(output): &Output<'_>,
    ) -> Result<()> {
        let (from, to) = self.sides(direction);
        let input = self.interpret(direction, from, input, Access::Read)?;
        let output = self.interpret(direction, to, output, Access::Write)?;
        if input.layout.len() == 0 {
            // Either the batch is empty, or the input is nothing but padding.
            return map_on(scheme, &Elementwise::new(Primitive::Zero.graph(output.dtype)), &[], &[Output(output)]);
        }
        let operands = Operand::from_to(&input, &output);
        // SAFETY: the output is part of an `Output`, which is exclusive, and does not overlap itself.
        unsafe { launch(scheme, &self.task(direction), &operands) }
    }

    /// Transforms `data`, which has the spectrum's type and layout, in place.
    pub fn run_in_place(&self, scheme: &Scheme, direction: Direction, Output(data): Output<'_>) -> Result<()> {
        let data = self.interpret_in_place(direction, &data)?;
        if data.layout.len() == 0 {
            return Ok(());
        }
        // SAFETY: the data is part of an `Output`, which is exclusive, and does not overlap itself.
        unsafe { launch(scheme, &self.task(direction), &[Operand::Array(&data, Access::Update)]) }
    }

    /// The call of one direction on the declared layouts.
    pub fn fix(&self, scheme: &Scheme, direction: Direction, in_place: bool) -> Result<FixedCall> {
        let stand_in = |side: &Declared, dtype| RawView::stand_in(side.layout.clone(), dtype);
        let flat = |side: &Declared, dtype| RawView::stand_in(Layout::line(side.flat_len), dtype);
        let fix = |operands: &[Operand<'_>], sides: &[&Declared]| {
            let expected = sides.iter().map(|side| Some(side.expected())).collect();
            match self.spectrum.flat_len {
                0 => Ok(FixedCall::idle(operands, expected)),
                _ => FixedCall::new(scheme, &self.task(direction), operands, expected),
            }
        };
        if in_place {
            let data = flat(&self.spectrum, self.dtypes[1]);
            return fix(
                &[Operand::Array(&self.interpret_in_place(direction, &data)?, Access::Update)],
                &[&self.spectrum],
            );
        }
        let ((from, to), [input, output]) = (self.sides(direction), self.dtypes(direction));
        let output = flat(to, output);
        fix(
            &Operand::from_to(&stand_in(from, input), &self.interpret(direction, to, &output, Access::Write)?),
            &[from, to],
        )
    }

    /// [`interpret`](Self::interpret) for the one operand of a transform in place.
    fn interpret_in_place<'a>(&'a self, direction: Direction, data: &'a RawView<'a>) -> Result<RawView<'a>> {
        if let [signal, spectrum] = self.dtypes
            && signal.part() != spectrum.part()
        {
            return Err(invalid!(
                "a plan from {signal} to {spectrum} cannot run in place, since their precisions differ"
            ));
        }
        let data = self.interpret(direction, &self.spectrum, data, Access::Update)?;
        let signal = self.task(direction).transform().signal_within(&data)?;
        let shared = self.transform.kind != Kind::Real && self.spectrum.custom;
        if (self.signal.custom || shared) && *signal.layout != self.signal.layout {
            let (name, strides) = (self.transform.describe(direction), &signal.layout.strides);
            return Err(invalid!(
                "{name} in place needs signal strides {strides:?} to match the spectrum's, got {:?}",
                self.signal.layout.strides
            ));
        }
        Ok(data)
    }
}

/// A plan's transform, whose programs for the declared layouts the plan keeps.
struct PlanTask<'a> {
    plan: &'a Dispatcher,
    direction: Direction,
}

impl PlanTask<'_> {
    fn transform(&self) -> TransformTask<'_> {
        TransformTask { transform: &self.plan.transform, direction: self.direction }
    }
}

// SAFETY: a program that is kept is the transform's for the same direction, layouts and placement.
unsafe impl Task for PlanTask<'_> {
    #[inline]
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], data: &[Operand<'_>]) -> Result<ProgramRef<'_>> {
        let fetch = || self.transform().program(scheme, operands, data).map(Cow::into_owned);
        let (from, to) = self.plan.sides(self.direction);
        let placement = match operands {
            [Operand::Array(input, _), Operand::Array(output, _)]
                if from.is_layout_of(input) && to.is_layout_of(output) =>
            {
                Placement { in_place: false, aligned: [input.is_aligned(), output.is_aligned()] }
            }
            [Operand::Array(data, _)] if self.plan.spectrum.is_layout_of(data) => {
                Placement { in_place: true, aligned: [data.is_aligned(); 2] }
            }
            _ => return fetch().map(Cow::Owned),
        };
        let keep = || self.plan.kept(self.direction, placement).get_or_try_init(|| fetch().map(Box::new));
        self.plan.find(scheme, self.direction, placement).map_or_else(keep, Ok).map(Cow::Borrowed)
    }

    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>> {
        self.transform().batch(operands)
    }

    /// Lanes have other devices than the plan, so they keep nothing in it.
    fn as_transform(&self) -> Option<TransformTask<'_>> {
        Some(self.transform())
    }
}
