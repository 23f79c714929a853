//! The untyped heart of a plan: it checks operands and takes them to the right program.

use std::sync::Arc;

use omnifft_ir::Element;
use once_cell::race::OnceBox;

use super::contracts::Address;
use super::kernel::run_map;
use super::memory::Access;
use super::program::Program;
use super::spread::{self, Streamer};
use super::transfer::Staged;
use super::view::{RawView, ViewMut};
use crate::layout::Layout;
use crate::planner::ops::Op;
use crate::prepared::Elementwise;
use crate::problem::{Direction, Kind};
use crate::transform::{Placement, Transform};
use crate::{AsView, AsViewMut, Explanation, Result, Scheme, cache, invalid};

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

    /// Whether there is something to write, and it does not overlap itself.
    #[inline]
    fn is_writable(&self) -> bool {
        self.flat_len > 0 && !self.overlaps
    }

    /// Whether `view` is memory that holds the declared layout from its first element on.
    #[inline]
    fn fits(&self, view: &RawView<'_>) -> bool {
        match (view.shape(), self.custom) {
            (_, true) => view.layout.is_packed() && view.layout.len() >= self.flat_len,
            (&[len], false) => len == self.flat_len && view.layout.strides[0] == 1,
            (_, false) => *view.layout == self.layout,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Dispatcher {
    pub scheme: Scheme,
    pub transform: Transform,
    signal: Declared,
    spectrum: Declared,
    /// Whether an input may be cropped or padded along the transformed axes.
    resizes: bool,
    /// The programs for the declared layouts, by direction and placement. Other layouts go through
    /// the plan cache on each call.
    programs: [OnceBox<Arc<Program>>; 16],
}

impl Dispatcher {
    pub fn new(scheme: Scheme, transform: Transform, signal: Declared, spectrum: Declared, resizes: bool) -> Self {
        Self { scheme, transform, signal, spectrum, resizes, programs: Default::default() }
    }

    #[inline]
    fn sides(&self, direction: Direction) -> (&Declared, &Declared) {
        match direction {
            Direction::Forward => (&self.signal, &self.spectrum),
            Direction::Inverse => (&self.spectrum, &self.signal),
        }
    }

    pub fn spectrum_shape(&self) -> &[usize] {
        &self.spectrum.layout.shape
    }

    /// The lengths of flat buffers for the signal and the spectrum.
    pub fn flat_lens(&self) -> [usize; 2] {
        [self.signal.flat_len, self.spectrum.flat_len]
    }

    /// Plans both directions between separate, aligned buffers. A direction is left out if there is nothing to
    /// compute or its output would overlap itself.
    pub fn explain(&self) -> Result<Explanation> {
        let (scheme, mut explanation) = (&self.scheme, Explanation::default());
        for direction in [Direction::Forward, Direction::Inverse] {
            let ((from, to), [input, output]) = (self.sides(direction), self.transform.dtypes(direction));
            let views = [(from, input), (to, output)].map(|(side, dtype)| spread::stand_in(side.layout.clone(), dtype));
            if !to.is_writable() {
                continue;
            } else if spread::applies(scheme, &views)? || scheme.device_count() > 1 {
                // SAFETY: a rehearsal touches no memory.
                let rehearse = |spread: Streamer<'_>| unsafe {
                    spread.transform(&self.transform, direction, &views[0], &views[1])
                };
                explanation.add(&Streamer::rehearse(scheme, rehearse)?);
            } else {
                let program = self.own_program(direction, &from.layout, &to.layout, Placement::USUAL)?;
                explanation.add_recipe(scheme, &program.recipe);
            }
        }
        Ok(explanation)
    }

    #[inline]
    fn own_program(&self, direction: Direction, from: &Layout, to: &Layout, placement: Placement) -> Result<&Program> {
        let Placement { in_place, aligned } = placement;
        let slot = 8 * direction as usize + 4 * in_place as usize + 2 * aligned[0] as usize + aligned[1] as usize;
        match self.programs[slot].get() {
            Some(program) => Ok(program),
            None => {
                Ok(self.programs[slot].get_or_try_init(|| self.cached(direction, from, to, placement).map(Box::new))?)
            }
        }
    }

    #[inline(never)]
    fn cached(&self, direction: Direction, from: &Layout, to: &Layout, placement: Placement) -> Result<Arc<Program>> {
        cache::program(&self.scheme, self.transform.pipeline(direction, from, to, placement))
    }

    /// `view` with the logical shape of `side`, but for any cropping or padding of an input.
    fn interpret<'a>(
        &self,
        direction: Direction,
        side: &Declared,
        view: &'a RawView<'a>,
        role: Access,
    ) -> Result<RawView<'a>> {
        let (wanted, given) = (&side.layout.shape[..], view.shape());
        let what = || (self.transform.describe(direction), if role == Access::Read { "an input" } else { "an output" });
        if role == Access::Write && side.overlaps {
            let strides = &side.layout.strides;
            return Err(invalid!("{} would write an output with strides {strides:?}, which overlaps itself", what().0));
        }
        if side.fits(view) {
            return Ok(view.rearranged(0, side.layout.clone()));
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
        direction: Direction,
        input: &(impl AsView + ?Sized),
        output: &mut (impl AsViewMut + ?Sized),
    ) -> Result<()> {
        let (from, to) = self.sides(direction);
        if let (Some(input), Some(output)) = (input.plain(), output.plain_mut())
            && (input.len(), output.len()) == (from.flat_len, to.flat_len)
            && self.scheme.is_host()
            && to.is_writable()
        {
            let addresses = [input.as_ptr().cast_mut().cast(), output.as_mut_ptr().cast()].map(Address::new);
            let aligned = addresses.map(|address| address.base.addr().is_multiple_of(16));
            // SAFETY: both slices hold the declared layouts, and the output is exclusive.
            return unsafe { self.run_declared(direction, addresses, aligned) };
        }
        self.run_raw(direction, &input.as_view().raw, &output.as_view_mut().raw)
    }

    /// # Safety
    ///
    /// The input and the output must be on the scheme's device and hold the declared layouts, and
    /// the output must be the caller's to write.
    #[inline]
    unsafe fn run_declared(
        &self,
        direction: Direction,
        [input, output]: [Address; 2],
        aligned: [bool; 2],
    ) -> Result<()> {
        let (from, to) = self.sides(direction);
        let program = self.own_program(direction, &from.layout, &to.layout, Placement { in_place: false, aligned })?;
        // SAFETY: the caller's promise.
        unsafe { program.run(&self.scheme, input, output) }
    }

    fn run_raw(&self, direction: Direction, input: &RawView<'_>, output: &RawView<'_>) -> Result<()> {
        let (scheme, (from, to)) = (&self.scheme, self.sides(direction));
        let resident = input.lives_on(scheme) && output.lives_on(scheme);
        if !(resident && from.fits(input) && to.fits(output) && to.is_writable()) {
            return self.run_rearranged(direction, input, output);
        }
        input.acquire(scheme, Access::Read)?;
        output.acquire(scheme, Access::Write)?;
        // SAFETY: both operands hold the declared layouts, and the output came from a `ViewMut`.
        unsafe {
            self.run_declared(direction, [input.address, output.address], [input.is_aligned(), output.is_aligned()])
        }
    }

    #[inline(never)]
    fn run_rearranged(&self, direction: Direction, input: &RawView<'_>, output: &RawView<'_>) -> Result<()> {
        let (from, to) = self.sides(direction);
        let input = self.interpret(direction, from, input, Access::Read)?;
        let output = self.interpret(direction, to, output, Access::Write)?;
        if input.layout.len() == 0 {
            // Either the batch is empty, or the input is nothing but padding.
            // SAFETY: the output came from a `ViewMut`.
            return unsafe { run_map(&self.scheme, &Elementwise::new(Op::Zero.graph(output.dtype)), &[], &output) };
        }
        if spread::applies(&self.scheme, [&input, &output])? {
            // SAFETY: the views have the shapes that `interpret` gives, and the output came from a `ViewMut`.
            return Streamer::run(&self.scheme, |spread| unsafe {
                spread.transform(&self.transform, direction, &input, &output)
            });
        }
        let (input, output) = (Staged::input(&self.scheme, &input)?, Staged::output(&self.scheme, &output, false)?);
        let views = [input.view(), output.view()];
        let declared = *views[0].layout == from.layout && *views[1].layout == to.layout;
        // SAFETY: the operands are staged, and the output came from a `ViewMut`.
        unsafe {
            self.launch(direction, &views, false, declared)?;
            drop(views);
            output.write_back()
        }
    }

    /// Transforms `data`, which has the spectrum's type and layout, in place.
    pub fn run_in_place<T: Element>(&self, direction: Direction, data: &mut ViewMut<'_, T>) -> Result<()> {
        self.run_raw_in_place(direction, &data.raw)
    }

    fn run_raw_in_place(&self, direction: Direction, data: &RawView<'_>) -> Result<()> {
        if let [signal, spectrum] = self.transform.dtypes(Direction::Forward)
            && signal.part() != spectrum.part()
        {
            return Err(invalid!(
                "a plan from {signal} to {spectrum} cannot run in place, since their precisions differ"
            ));
        }
        let data = self.interpret(direction, &self.spectrum, data, Access::Write)?;
        let signal = self.signal_within(&data)?;
        let shared = self.transform.kind != Kind::Real && self.spectrum.custom;
        if (self.signal.custom || shared) && *signal.layout != self.signal.layout {
            let (name, strides) = (self.transform.describe(direction), &signal.layout.strides);
            return Err(invalid!(
                "{name} in place needs signal strides {strides:?} to match the spectrum's, got {:?}",
                self.signal.layout.strides
            ));
        }
        if data.layout.len() == 0 {
            return Ok(());
        }
        if data.is_on_host() && spread::applies(&self.scheme, [&data])? {
            let [input, output] = if direction == Direction::Forward { [&signal, &data] } else { [&data, &signal] };
            // SAFETY: the data is on the host, and came from a `ViewMut`.
            return unsafe {
                Streamer::run_in_place(&self.scheme, &data, |spread| {
                    spread.transform(&self.transform, direction, input, output)
                })
            };
        }
        let staged = Staged::output(&self.scheme, &data, true)?;
        let spectrum = staged.view();
        let declared = *spectrum.layout == self.spectrum.layout;
        let mut views = [self.signal_within(&spectrum)?, spectrum];
        if direction == Direction::Inverse {
            views.reverse();
        }
        // SAFETY: the data is staged, and came from a `ViewMut`.
        unsafe {
            self.launch(direction, &views, true, declared)?;
            drop(views);
            staged.write_back()
        }
    }

    /// Where an in-place transform keeps the signal: a real one is at the start of each row.
    fn signal_within<'a>(&self, spectrum: &RawView<'a>) -> Result<RawView<'a>> {
        let Some(axis) = self.transform.halved_axis() else { return Ok(spectrum.clone()) };
        if axis + 1 != self.transform.shape.len() {
            return Err(invalid!("a real transform in place must halve the last axis, not axis {axis}"));
        }
        let mut reals = spectrum.reals()?;
        reals.layout.to_mut().shape[axis] = self.transform.shape[axis];
        Ok(reals)
    }

    /// # Safety
    ///
    /// The views must be on the scheme's device and have the shapes that `interpret` gives, and the
    /// output must be the caller's to write. `declared` says that they have the declared layouts.
    unsafe fn launch(
        &self,
        direction: Direction,
        [input, output]: &[RawView<'_>; 2],
        in_place: bool,
        declared: bool,
    ) -> Result<()> {
        let placement = Placement { in_place, aligned: [input.is_aligned(), output.is_aligned()] };
        // SAFETY: the program is the one for these layouts and this placement.
        let run = |program: &Program| unsafe { program.run(&self.scheme, input.address, output.address) };
        match declared {
            true => run(self.own_program(direction, &input.layout, &output.layout, placement)?),
            false => run(&*self.cached(direction, &input.layout, &output.layout, placement)?),
        }
    }
}
