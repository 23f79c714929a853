//! A graph as instructions over registers, which runs on contiguous operands.

use std::ops::Range;

use omnifft_core::Result;
use omnifft_core::device::Argument;
use omnifft_ir::graph::Graph;

use super::lower::{Assignment, Effect, Lowered, StepId, lower};
use super::routine::{CHUNK, Routine, RoutineCall, by_size};
use crate::machine::MACHINE;
use crate::scratch::{Scratch, ScratchLayout, Span};

/// The least and the most elements in a block. Loops get the least, since a block repeats until all its elements are done.
const MIN_BLOCK: usize = 64;
const MAX_BLOCK: usize = 512;

#[derive(Clone, Copy)]
enum Location {
    /// One chunk, which stands for all.
    Uniform(Span),
    /// One block.
    Register(Span),
    /// An operand and the size of its elements.
    Operand(usize, usize),
}

enum Instruction {
    Run {
        routine: Routine,
        to: Location,
        from: [Location; 3],
        parts: usize,
        table: usize,
    },
    /// Goes on at this instruction once the test is false for every element.
    Exit(Location, usize),
    Jump(usize),
}

pub struct Bytecode {
    /// The uniform chunks that hold a constant or an argument: span, element size and source.
    fills: Vec<(Span, usize, Effect)>,
    /// The instructions that compute the other uniform chunks.
    setup: Vec<Instruction>,
    body: Vec<Instruction>,
    /// The graph's tables, after an empty one.
    tables: Vec<Vec<u64>>,
    block: usize,
}

/// For each step that is needed, the last step that needs it.
fn lifetimes(Lowered { steps, results }: &Lowered) -> Vec<Option<StepId>> {
    let (mut last_use, mut loops) = (vec![None; steps.len()], Vec::new());
    let mut starts = Vec::new();
    for (id, step) in steps.iter().enumerate() {
        match step.action {
            Effect::Loop => starts.push(id),
            Effect::End => loops.extend(starts.pop().map(|start| start..id)),
            _ => {}
        }
    }
    for (id, step) in steps.iter().enumerate().rev() {
        if step.size == 0 || results.contains(&id) {
            last_use[id] = last_use[id].or(Some(id));
        }
        if last_use[id].is_some() {
            for &argument in &step.arguments {
                // A value from before a loop is read again in every round.
                let around = loops.iter().filter(|body| body.contains(&id) && argument < body.start);
                last_use[argument] = last_use[argument].max(around.map(|body| body.end).max().or(Some(id)));
            }
        }
    }
    last_use
}

/// The number of the register of each step that has a block of its own, and the size of each register's elements.
fn registers(lowered: &Lowered, last_use: &[Option<StepId>]) -> (Vec<Option<usize>>, Vec<usize>) {
    let mut of_step = vec![None; last_use.len()];
    let (mut sizes, mut busy_until) = (Vec::new(), Vec::new());
    for (id, step) in lowered.steps.iter().enumerate() {
        let (Effect::Run { .. }, false, Some(last)) = (step.action, step.uniform, last_use[id]) else { continue };
        if lowered.results.contains(&id) {
            continue;
        }
        let free = (0..sizes.len()).find(|&register| sizes[register] == step.size && busy_until[register] <= id);
        let register = free.unwrap_or(sizes.len());
        if free.is_none() {
            sizes.push(step.size);
            busy_until.push(last);
        }
        busy_until[register] = last;
        of_step[id] = Some(register);
    }
    (of_step, sizes)
}

impl Bytecode {
    pub fn new(graph: &Graph, by_value: &[bool], layout: &mut ScratchLayout) -> Result<Self> {
        let lowered = lower(graph, by_value)?;
        let last_use = lifetimes(&lowered);
        let (of_step, sizes) = registers(&lowered, &last_use);
        // The registers take ⅜ of L1, which leaves room for the operands.
        let block = match sizes.iter().sum::<usize>() {
            0 => usize::MAX,
            _ if graph.has(|op| !op.is_pure()) => MIN_BLOCK,
            bytes => (MACHINE.l1 * 3 / 8 / bytes / MIN_BLOCK * MIN_BLOCK).clamp(MIN_BLOCK, MAX_BLOCK),
        };
        let registers: Vec<Span> = sizes.iter().map(|size| layout.reserve(size * block)).collect();
        let tables = [&[Vec::new()], graph.tables()].concat();
        let mut program = Self { fills: Vec::new(), setup: Vec::new(), body: Vec::new(), tables, block };
        let (mut places, mut loops) = (Vec::new(), Vec::new());
        for (id, step) in lowered.steps.iter().enumerate() {
            places.push(match (step.action, lowered.results.iter().position(|&result| result == id)) {
                (Effect::Operand(operand), _) => Location::Operand(operand, step.size),
                (_, Some(output)) => Location::Operand(graph.inputs().len() + output, step.size),
                _ if step.uniform && last_use[id].is_some() => Location::Uniform(layout.reserve(CHUNK * step.size)),
                _ => Location::Register(of_step[id].map_or(Span::default(), |register| registers[register])),
            });
            if last_use[id].is_some() {
                program.add(step, &places, &mut loops);
            }
        }
        Ok(program)
    }

    /// Adds the step whose place is the last of `places`. `loops` has the start of each open loop,
    /// and its exit once that is known.
    fn add(&mut self, step: &Assignment, places: &[Location], loops: &mut Vec<usize>) {
        let to = places[places.len() - 1];
        let from = [0, 1, 2].map(|index| step.arguments.get(index).map_or(to, |&argument| places[argument]));
        let list = if step.uniform { &mut self.setup } else { &mut self.body };
        match (step.action, to) {
            (Effect::Value { .. } | Effect::Constant(_), Location::Uniform(span)) => {
                self.fills.push((span, step.size, step.action));
            }
            (Effect::Run { routine, parts, table }, _) => {
                list.push(Instruction::Run { routine, to, from, parts, table: table.map_or(0, |table| table + 1) });
            }
            (Effect::Update(routine), _) => {
                list.push(Instruction::Run { routine, to: from[2], from, parts: 1, table: 0 })
            }
            (Effect::Loop, _) => loops.push(list.len()),
            (Effect::While, _) => {
                loops.push(list.len());
                list.push(Instruction::Exit(from[0], 0));
            }
            (Effect::End, _) => {
                let frame = loops.split_off(loops.len() - 2);
                list.push(Instruction::Jump(frame[0]));
                let after = list.len();
                if let Instruction::Exit(_, target) = &mut list[frame[1]] {
                    *target = after;
                }
            }
            _ => {}
        }
    }

    /// How many instructions each block takes.
    pub fn instructions(&self) -> usize {
        self.body.len()
    }

    /// Fills `scratch` with what is the same for all elements.
    ///
    /// # Safety
    ///
    /// `scratch` must be this thread's, and have the layout that the program was made with.
    #[inline]
    pub unsafe fn prepare(&self, scratch: Scratch, arguments: &[Argument]) {
        // SAFETY: the contract is the same.
        unsafe { self.prepare_with(scratch, |input| &arguments[input]) }
    }

    /// [`prepare`](Self::prepare) with a function that gives the argument of each input.
    ///
    /// # Safety
    ///
    /// As for [`prepare`](Self::prepare).
    #[inline]
    pub unsafe fn prepare_with<'a>(&self, scratch: Scratch, argument: impl Fn(usize) -> &'a Argument) {
        for &(span, size, source) in &self.fills {
            let bits = match source {
                Effect::Value { input, part } if let Argument::Value(value) = argument(input) => value.bits(part),
                Effect::Constant(bits) => bits,
                _ => unreachable!("an input that was to come by value is an array"),
            };
            // SAFETY: a uniform place has room for one chunk.
            by_size!(size, T => unsafe { scratch.start(span).cast::<[T; CHUNK]>().write([bits as T; CHUNK]) });
        }
        if !self.setup.is_empty() {
            // SAFETY: the scratch is the caller's, and has just been filled.
            unsafe { self.set_up(scratch) }
        }
    }

    /// Computes `len` elements.
    ///
    /// # Safety
    ///
    /// `scratch` must be [prepared](Self::prepare). `operands` are the inputs, the outputs and the
    /// positions, and each that the graph uses must have `len` elements, rounded up to whole chunks.
    pub unsafe fn run(&self, scratch: Scratch, operands: &[*mut u8], len: usize) {
        // SAFETY: the operands are the caller's.
        unsafe { self.run_at(scratch, |operand| operands[operand], 0..len) }
    }

    /// Computes the elements at `points` of contiguous operands, whose first elements `operand` gives.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), with the elements counted from the start of `points`.
    #[inline(always)]
    pub unsafe fn run_at(&self, scratch: Scratch, operand: impl Fn(usize) -> *mut u8 + Copy, mut points: Range<usize>) {
        while points.start < points.end {
            let len = self.block.min(points.end - points.start);
            // SAFETY: the block is within the operands, and fits the registers.
            unsafe { self.execute(&self.body, scratch, operand, points.start, len) };
            points.start += len;
        }
    }

    /// Computes the uniform chunks that are not just filled.
    ///
    /// # Safety
    ///
    /// As for [`prepare`](Self::prepare), which must have filled the others.
    #[inline(never)]
    unsafe fn set_up(&self, scratch: Scratch) {
        // SAFETY: these instructions touch only uniform places.
        unsafe { self.execute(&self.setup, scratch, |_| unreachable!("an operand is not uniform"), 0, CHUNK) }
    }

    /// # Safety
    ///
    /// Every place in `list` must have `len` elements in whole chunks, counted in an operand from `start` on.
    #[inline(always)]
    unsafe fn execute(
        &self,
        list: &[Instruction],
        scratch: Scratch,
        operand: impl Fn(usize) -> *mut u8,
        start: usize,
        len: usize,
    ) {
        let locate = |place: Location| match place {
            Location::Uniform(span) | Location::Register(span) => scratch.start(span),
            Location::Operand(number, size) => operand(number).wrapping_add(start * size),
        };
        let mut next = 0;
        while let Some(instruction) = list.get(next) {
            next += 1;
            match *instruction {
                Instruction::Run { routine, to, from: [a, b, c], parts, table } => {
                    let moves = |place| usize::from(!matches!(place, Location::Uniform(_)));
                    let call = RoutineCall {
                        to: locate(to),
                        from: [locate(a), locate(b), locate(c)],
                        moves: [moves(a), moves(b), moves(c)],
                        chunks: len.div_ceil(CHUNK) * parts,
                        table: &self.tables[table],
                    };
                    // SAFETY: the graph is well typed, and every place has that many chunks.
                    unsafe { routine(&call) }
                }
                Instruction::Exit(test, after) => {
                    let len = if matches!(test, Location::Uniform(_)) { 1 } else { len };
                    // SAFETY: the test is that many bytes.
                    let tests = unsafe { std::slice::from_raw_parts(locate(test), len) };
                    if tests.iter().fold(0, |any, test| any | test) == 0 {
                        next = after;
                    }
                }
                Instruction::Jump(start) => next = start,
            }
        }
    }
}
