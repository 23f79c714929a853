//! A graph as instructions over registers, which runs on contiguous operands.

use omnifft_core::Result;
use omnifft_core::device::Argument;
use omnifft_ir::graph::Graph;

use super::lower::{Action, Lowered, Step, StepId, lower};
use super::routine::{CHUNK, Call, Routine, by_size};

/// All registers together take about this much, which leaves room in L1 for the operands.
const REGISTER_BYTES: usize = 12 << 10;

/// The least and the most elements in a block. Every block is a multiple of the least, which keeps
/// registers on cache lines. Loops get the least, since a block repeats until all its elements are done.
const BLOCK: [usize; 2] = [64, 512];

#[derive(Clone, Copy)]
enum Place {
    /// One chunk, at this offset in scratch.
    Uniform(usize),
    /// One block, at this offset in scratch.
    Register(usize),
    /// An operand and the size of its elements.
    Operand(usize, usize),
}

enum Instruction {
    Run {
        routine: Routine,
        to: Place,
        from: [Place; 3],
        parts: usize,
        table: usize,
    },
    /// Goes on at this instruction once the test is false for every element.
    Exit(Place, usize),
    Jump(usize),
}

pub struct Program {
    /// The uniform chunks that hold a constant or an argument: offset, element size and source.
    fills: Vec<(usize, usize, Action)>,
    /// The instructions that compute the other uniform chunks.
    setup: Vec<Instruction>,
    body: Vec<Instruction>,
    /// The graph's tables, after an empty one.
    tables: Vec<Vec<u64>>,
    block: usize,
    pub scratch_bytes: usize,
}

/// For each step that is needed, the last step that needs it.
fn lifetimes(Lowered { steps, results }: &Lowered) -> Vec<Option<StepId>> {
    let (mut last_use, mut loops) = (vec![None; steps.len()], Vec::new());
    let mut starts = Vec::new();
    for (id, step) in steps.iter().enumerate() {
        match step.action {
            Action::Loop => starts.push(id),
            Action::End => loops.extend(starts.pop().map(|start| start..id)),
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

/// Gives each step that has a block of its own a register, as an offset for a block of one element.
/// Also gives the size of them all.
fn registers(lowered: &Lowered, last_use: &[Option<StepId>]) -> (Vec<usize>, usize) {
    let (mut offsets, mut total) = (vec![0; last_use.len()], 0);
    let mut pool: Vec<(usize, usize, StepId)> = Vec::new();
    for (id, step) in lowered.steps.iter().enumerate() {
        let (Action::Run { .. }, false, Some(last)) = (step.action, step.uniform, last_use[id]) else { continue };
        if lowered.results.contains(&id) {
            continue;
        }
        let free = pool.iter().position(|&(_, size, busy_until)| size == step.size && busy_until <= id);
        let register = free.unwrap_or_else(|| {
            pool.push((total, step.size, 0));
            total += step.size;
            pool.len() - 1
        });
        (offsets[id], pool[register].2) = (pool[register].0, last);
    }
    (offsets, total)
}

impl Program {
    pub fn new(graph: &Graph, by_value: &[bool]) -> Result<Self> {
        let lowered = lower(graph, by_value)?;
        let last_use = lifetimes(&lowered);
        let (offsets, element_bytes) = registers(&lowered, &last_use);
        let block = match element_bytes {
            0 => usize::MAX,
            _ if graph.has(|op| !op.is_pure()) => BLOCK[0],
            _ => (REGISTER_BYTES / element_bytes / BLOCK[0] * BLOCK[0]).clamp(BLOCK[0], BLOCK[1]),
        };
        let tables = [&[Vec::new()], graph.tables()].concat();
        let scratch_bytes = element_bytes * block;
        let mut program = Self { fills: Vec::new(), setup: Vec::new(), body: Vec::new(), tables, block, scratch_bytes };
        let (mut places, mut loops) = (Vec::new(), Vec::new());
        for (id, step) in lowered.steps.iter().enumerate() {
            places.push(match (step.action, lowered.results.iter().position(|&result| result == id)) {
                (Action::Operand(operand), _) => Place::Operand(operand, step.size),
                (_, Some(output)) => Place::Operand(graph.inputs().len() + output, step.size),
                _ if step.uniform && last_use[id].is_some() => {
                    let offset = program.scratch_bytes;
                    program.scratch_bytes += (CHUNK * step.size).next_multiple_of(64);
                    Place::Uniform(offset)
                }
                _ => Place::Register(offsets[id] * block),
            });
            if last_use[id].is_some() {
                program.add(step, &places, &mut loops);
            }
        }
        Ok(program)
    }

    /// Adds the step whose place is the last of `places`. `loops` has the start of each open loop,
    /// and its exit once that is known.
    fn add(&mut self, step: &Step, places: &[Place], loops: &mut Vec<usize>) {
        let to = places[places.len() - 1];
        let from = [0, 1, 2].map(|index| step.arguments.get(index).map_or(to, |&argument| places[argument]));
        let list = if step.uniform { &mut self.setup } else { &mut self.body };
        match (step.action, to) {
            (Action::Value { .. } | Action::Constant(_), Place::Uniform(offset)) => {
                self.fills.push((offset, step.size, step.action));
            }
            (Action::Run { routine, parts, table }, _) => {
                list.push(Instruction::Run { routine, to, from, parts, table: table.map_or(0, |table| table + 1) });
            }
            (Action::Update(routine), _) => {
                list.push(Instruction::Run { routine, to: from[2], from, parts: 1, table: 0 })
            }
            (Action::Loop, _) => loops.push(list.len()),
            (Action::While, _) => {
                loops.push(list.len());
                list.push(Instruction::Exit(from[0], 0));
            }
            (Action::End, _) => {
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

    /// Fills `scratch` with what is the same for all elements.
    ///
    /// # Safety
    ///
    /// `scratch` must have [`scratch_bytes`](Self::scratch_bytes), aligned to 64, for this thread alone.
    pub unsafe fn prepare(&self, scratch: *mut u8, arguments: &[Argument]) {
        for &(offset, size, source) in &self.fills {
            let bits = match source {
                Action::Value { input, part } if let Argument::Value(value) = arguments[input] => value.bits(part),
                Action::Constant(bits) => bits,
                _ => unreachable!("an input that was to come by value is an array"),
            };
            // SAFETY: a uniform place has room for one chunk.
            by_size!(size, T => unsafe { scratch.add(offset).cast::<[T; CHUNK]>().write([bits as T; CHUNK]) });
        }
        // SAFETY: these instructions touch only uniform places.
        unsafe { self.execute(&self.setup, scratch, &[], 0, CHUNK) }
    }

    /// Computes `len` elements.
    ///
    /// # Safety
    ///
    /// `scratch` must be [prepared](Self::prepare). `operands` are the inputs, the outputs and the
    /// positions, and each that the graph uses must have `len` elements, rounded up to whole chunks.
    #[inline]
    pub unsafe fn run(&self, scratch: *mut u8, operands: &[*mut u8], len: usize) {
        let mut start = 0;
        while start < len {
            let block = self.block.min(len - start);
            // SAFETY: the caller's promise.
            unsafe { self.execute(&self.body, scratch, operands, start, block) };
            start += block;
        }
    }

    #[inline]
    unsafe fn execute(&self, list: &[Instruction], scratch: *mut u8, operands: &[*mut u8], start: usize, len: usize) {
        let locate = |place: Place| match place {
            Place::Uniform(offset) | Place::Register(offset) => scratch.wrapping_add(offset),
            Place::Operand(operand, size) => operands[operand].wrapping_add(start * size),
        };
        let mut next = 0;
        while let Some(instruction) = list.get(next) {
            next += 1;
            match *instruction {
                Instruction::Run { routine, to, from: [a, b, c], parts, table } => {
                    let moves = |place| usize::from(!matches!(place, Place::Uniform(_)));
                    let call = Call {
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
                    let len = if matches!(test, Place::Uniform(_)) { 1 } else { len };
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
