//! Ufuncs and reductions on plain slices and numbers.
//!
//! A call goes through the launcher the first time, which checks it and gives it a program. The thread remembers that under
//! the call's kernel, its scheme, and the type and length of each operand. A later call like it runs the program at once,
//! with no view, lock or reference count.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;

use omnifft_ir::{DType, Element, Value};
use smallvec::SmallVec;

use super::{Input, MapTask, NewArrays, Output, ReduceTask, Task, map_new, map_on, operands_of, reduce_new, views};
use crate::Result;
use crate::layout::Layout;
use crate::memory::{AnyArray, Operand, RawView};
use crate::program::{Elementwise, Program, Reduction};
use crate::runtime::{Address, Argument, Scheme};

/// A ufunc has up to eight inputs and six outputs.
const MAX_OPERANDS: usize = 14;

/// A thread remembers up to this many calls.
const SLOTS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Number,
    Read,
    Written,
    /// An input that stands for the output, and so has no argument of its own.
    Updated,
}

/// What a program depends on, of one operand.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    role: Role,
    dtype: DType,
    len: usize,
}

/// A list in place. Unlike a `SmallVec` it has no case that allocates, so the compiler can count its items.
struct List<T> {
    items: [MaybeUninit<T>; MAX_OPERANDS],
    len: usize,
}

impl<T> List<T> {
    #[inline(always)]
    fn new() -> Self {
        Self { items: [const { MaybeUninit::uninit() }; MAX_OPERANDS], len: 0 }
    }

    #[inline(always)]
    fn push(&mut self, item: T) {
        self.items[self.len].write(item);
        self.len += 1;
    }

    #[inline(always)]
    fn as_slice(&self) -> &[T] {
        // SAFETY: `push` has written this many items.
        unsafe { self.items[..self.len].assume_init_ref() }
    }
}

/// The operands of a call: its inputs, and then any outputs.
pub struct PlainCall<'a> {
    forms: List<Form>,
    arguments: List<Argument>,
    /// The bits that are set in any address, and in any length.
    address_bits: usize,
    len_bits: usize,
    borrow: PhantomData<&'a ()>,
}

/// A call that has run on the host. Elsewhere a program holds more than memory, and no thread may keep it.
struct Remembered {
    kernel: u64,
    scheme: u64,
    is_aligned: bool,
    forms: Vec<Form>,
    program: Arc<Program>,
    /// The type and shape of its result, if that is a new array.
    result: Option<(DType, Vec<usize>)>,
}

thread_local! {
    /// A slot is empty while its call runs.
    static REMEMBERED: [Cell<Option<Box<Remembered>>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] };
}

#[inline(always)]
fn put_in_slot(slot: usize, call: Box<Remembered>) {
    if let Ok(Some(other)) = REMEMBERED.try_with(|slots| slots[slot].replace(Some(call))) {
        drop(other);
    }
}

impl Default for PlainCall<'_> {
    #[inline(always)]
    fn default() -> Self {
        Self { forms: List::new(), arguments: List::new(), address_bits: 0, len_bits: 0, borrow: PhantomData }
    }
}

impl<'a> PlainCall<'a> {
    #[inline(always)]
    fn add_memory<T: Element>(&mut self, role: Role, first: *mut T, len: usize) {
        self.forms.push(Form { role, dtype: T::DTYPE, len });
        self.arguments.push(Argument::Memory(Address::new(first.cast())));
        self.address_bits |= first.addr();
        self.len_bits |= len;
    }

    /// Adds an input.
    #[inline(always)]
    pub fn read<T: Element>(&mut self, slice: &'a [T]) {
        self.add_memory(Role::Read, slice.as_ptr().cast_mut(), slice.len());
    }

    /// Adds an input that is one value.
    #[inline(always)]
    pub fn number<T: Element>(&mut self, value: T) {
        self.forms.push(Form { role: Role::Number, dtype: T::DTYPE, len: 0 });
        self.arguments.push(Argument::Value(Value::new(value)));
    }

    /// Adds an input that is the ufunc's only output, as it was before the call.
    #[inline(always)]
    pub fn update<T: Element>(&mut self) {
        self.forms.push(Form { role: Role::Updated, dtype: T::DTYPE, len: 0 });
    }

    /// Adds an output.
    #[inline(always)]
    pub fn write<T: Element>(&mut self, slice: &'a mut [T]) {
        self.add_memory(Role::Written, slice.as_mut_ptr(), slice.len());
    }

    /// [`map_into`](super::map_into) the call's outputs.
    #[inline(always)]
    pub fn map_into(&mut self, kernel: &Elementwise) -> Result<()> {
        Scheme::with_that_of(
            [],
            #[inline(always)]
            |scheme| match self.recall(kernel.id, scheme, false) {
                Some(known) => self.repeat(known, scheme),
                None => self.first_map_into(kernel, scheme),
            },
        )
    }

    /// [`map_new`] of the call's inputs.
    #[inline(always)]
    pub fn map_new(&mut self, kernel: &Elementwise) -> Result<NewArrays> {
        Scheme::with_that_of(
            [],
            #[inline(always)]
            |scheme| match self.recall(kernel.id, scheme, true) {
                Some(known) => Ok(NewArrays::from_buf([self.repeat_into_new(known, scheme)?])),
                None => self.first_map_new(kernel, scheme),
            },
        )
    }

    /// [`reduce_new`] of the call's one input, which is not empty.
    #[inline(always)]
    pub(crate) fn reduce(&mut self, reduction: &Reduction) -> Result<AnyArray> {
        Scheme::with_that_of(
            [],
            #[inline(always)]
            |scheme| match self.recall(reduction.id, scheme, true) {
                Some(known) => self.repeat_into_new(known, scheme),
                None => self.first_reduction(reduction, scheme),
            },
        )
    }

    /// Lengths have slots of their own, so that a loop can take several in turn.
    #[inline(always)]
    fn slot(&self, kernel: u64) -> usize {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        kernel.wrapping_add((self.len_bits as u64).wrapping_mul(GOLDEN_RATIO) >> (64 - SLOTS.ilog2())) as usize % SLOTS
    }

    #[inline(always)]
    fn is_aligned(&self) -> bool {
        self.address_bits.is_multiple_of(16)
    }

    /// Takes a call like this one out of its slot. One that is different is forgotten, since this is about to replace it.
    #[inline(always)]
    fn recall(&self, kernel: u64, scheme: &Scheme, makes_array: bool) -> Option<Box<Remembered>> {
        let (slot, forms) = (self.slot(kernel), self.forms.as_slice());
        let known = REMEMBERED.try_with(|slots| slots[slot].take()).ok()??;
        let is_like = (known.kernel, known.scheme) == (kernel, scheme.id())
            && (known.is_aligned, known.result.is_some()) == (self.is_aligned(), makes_array)
            && known.forms.len() == forms.len()
            && (0..forms.len()).all(
                #[inline(always)]
                |index| known.forms[index] == forms[index],
            );
        is_like.then_some(known)
    }

    /// Runs what [`recall`](Self::recall) gave, and puts it back.
    #[inline(always)]
    fn repeat(&self, known: Box<Remembered>, scheme: &Scheme) -> Result<()> {
        let slot = self.slot(known.kernel);
        // SAFETY: the program is the one for operands of these forms on this scheme, which is the host. What it writes is
        // borrowed exclusively, or is new.
        unsafe { known.program.run(scheme, self.arguments.as_slice())? };
        put_in_slot(slot, known);
        Ok(())
    }

    #[inline(always)]
    fn repeat_into_new(&mut self, known: Box<Remembered>, scheme: &Scheme) -> Result<AnyArray> {
        let Some((dtype, shape)) = &known.result else {
            unreachable!("the call was recalled as one that makes an array")
        };
        let result = AnyArray::new(scheme, *dtype, shape, |_| false)?;
        self.arguments.push(Argument::Memory(result.contents().buffer.address()));
        self.repeat(known, scheme)?;
        Ok(result)
    }

    /// The operands as the launcher takes them.
    fn as_views(&self) -> (SmallVec<[Input<'a>; 8]>, SmallVec<[Output<'a>; 2]>) {
        let (mut inputs, mut outputs) = (SmallVec::new(), SmallVec::new());
        let mut arguments = self.arguments.as_slice().iter();
        for &Form { role, dtype, len } in self.forms.as_slice() {
            assert!(role == Role::Written || outputs.is_empty(), "a call's inputs come before its outputs");
            let view = |address| RawView::host(address, Layout::line(len), dtype);
            match (role, if role == Role::Updated { None } else { arguments.next() }) {
                (Role::Written, Some(&Argument::Memory(address))) => outputs.push(Output(view(address))),
                (_, Some(&Argument::Memory(address))) => inputs.push(Input::View(view(address))),
                (_, Some(&Argument::Value(value))) => inputs.push(Input::Value(value)),
                (_, None) => inputs.push(Input::Output),
            }
        }
        (inputs, outputs)
    }

    #[inline(never)]
    fn first_map_into(&self, kernel: &Elementwise, scheme: &Scheme) -> Result<()> {
        let (inputs, outputs) = &self.as_views();
        map_on(scheme, kernel, inputs, outputs)?;
        self.remember(kernel.id, scheme, &MapTask { kernel, inputs, outputs }, &operands_of(inputs, outputs), None)
    }

    #[inline(never)]
    fn first_map_new(&self, kernel: &Elementwise, scheme: &Scheme) -> Result<NewArrays> {
        let (inputs, outputs) = &self.as_views();
        assert!(outputs.is_empty(), "a call that makes arrays has no outputs");
        let results = scheme.run(|| map_new(kernel, inputs))?;
        if let [only] = &results[..] {
            let outputs = &[Output(only.raw_view())];
            let task = MapTask { kernel, inputs, outputs };
            self.remember(kernel.id, scheme, &task, &operands_of(inputs, outputs), Some(only))?;
        }
        Ok(results)
    }

    #[inline(never)]
    fn first_reduction(&self, reduction: &Reduction, scheme: &Scheme) -> Result<AnyArray> {
        let (inputs, _) = self.as_views();
        let input = inputs[0].view().expect("a reduction reads a slice");
        let (result, task) = (scheme.run(|| reduce_new(reduction, input, 1))?, ReduceTask { reduction, axes: 1 });
        self.remember(reduction.id, scheme, &task, &Operand::from_to(input, &result.raw_view()), Some(&result))?;
        Ok(result)
    }

    /// Remembers the program of `task`, which has just run this call on `operands` and made `result`.
    fn remember(
        &self,
        kernel: u64,
        scheme: &Scheme,
        task: &dyn Task,
        operands: &[Operand<'_>],
        result: Option<&AnyArray>,
    ) -> Result<()> {
        // A call on no elements has no program.
        if scheme.is_host() && views(operands).all(|view| view.layout.len() > 0) {
            let known = Remembered {
                kernel,
                scheme: scheme.id(),
                is_aligned: self.is_aligned(),
                forms: self.forms.as_slice().to_vec(),
                program: task.program(scheme, operands, operands)?.into_owned(),
                result: result.map(|array| (array.dtype(), array.shape().to_vec())),
            };
            put_in_slot(self.slot(kernel), Box::new(known));
        }
        Ok(())
    }
}
