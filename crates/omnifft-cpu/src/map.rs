//! Elementwise kernels: the graph runs node by node over blocks that stay in L1, each node as one
//! precompiled loop that is vectorised for the instruction set found at run time.

use std::ops::Range;
use std::sync::Arc;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::Space;
use omnifft_core::{Result, Scheme};
use omnifft_ir::graph::{Binary, Graph, Op, Scalar, Unary};
use omnifft_ir::{DType, Real};

use crate::workers::Split;

/// The elements in a block.
const BLOCK: usize = 256;

/// A register holds one node's values for a block, of any scalar type.
const REGISTER_BYTES: usize = BLOCK * 8;

pub(crate) struct Map {
    graph: Arc<Graph>,
    space: Space,
    /// The register of each node. No node shares one with its arguments.
    registers: Vec<usize>,
    register_count: usize,
    split: Split,
}

/// Gives each node a register, reusing those that are no longer read.
fn allocate_registers(graph: &Graph) -> (Vec<usize>, usize) {
    let mut last_read = vec![0; graph.nodes().len()];
    for (id, node) in graph.nodes().iter().enumerate() {
        node.op.arguments().for_each(|argument| last_read[argument] = id);
    }
    graph.result().iter().for_each(|&id| last_read[id] = usize::MAX);
    let mut busy_until: Vec<usize> = Vec::new();
    let assign = |(id, &last): (usize, &usize)| {
        let register = busy_until.iter().position(|&until| until < id).unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(register + 1), 0);
        busy_until[register] = last;
        register
    };
    (last_read.iter().enumerate().map(assign).collect(), busy_until.len())
}

/// Calls a function that is generic over a word of `$size` bytes.
macro_rules! by_size {
    ($size:expr, $function:ident($($argument:expr),*)) => {
        if $size == 4 { $function::<u32>($($argument),*) } else { $function::<u64>($($argument),*) }
    };
}

impl Map {
    pub fn new(graph: &Arc<Graph>, space: &Space, threads: usize) -> Self {
        let (registers, register_count) = allocate_registers(graph);
        let split = Split::new(space.points(), 1, BLOCK, threads);
        Self { graph: graph.clone(), space: space.clone(), registers, register_count, split }
    }

    /// Cuts `points` into runs along the innermost loop, and gives each one's position among the
    /// points, its length, and its first point.
    #[inline(always)]
    fn runs(&self, points: Range<usize>) -> impl Iterator<Item = (usize, usize, usize)> {
        let row = self.space.shape[self.space.shape.len() - 1];
        let (mut point, mut left_in_row) = (points.start, row - points.start % row);
        std::iter::from_fn(move || {
            let len = std::mem::replace(&mut left_in_row, row).min(points.end - point);
            point += len;
            (len > 0).then(|| (point - len - points.start, len, point - len))
        })
    }

    /// The address of `operand` at `point`, and its stride along the innermost loop in parts.
    #[inline(always)]
    fn locate(&self, operand: usize, first: Address, dtype: DType, point: usize) -> (*mut u8, isize) {
        let address = first.add_bytes(self.space.offset(operand, point) * dtype.size() as isize);
        (address.as_ptr(), self.space.strides[operand][self.space.shape.len() - 1] * dtype.parts() as isize)
    }

    /// A plain copy needs no registers.
    #[inline(always)]
    unsafe fn copy(&self, input: Address, output: Address, points: Range<usize>) {
        let dtype = self.graph.output();
        for (_, len, point) in self.runs(points) {
            let ((from, from_step), (to, to_step)) =
                (self.locate(0, input, dtype, point), self.locate(1, output, dtype, point));
            let (from_step, to_step) = (from_step / dtype.parts() as isize, to_step / dtype.parts() as isize);
            // SAFETY: these are `len` elements of each operand.
            unsafe {
                match dtype.size() {
                    4 => move_values::<[u32; 1]>(from, from_step, to, to_step, len),
                    8 => move_values::<[u32; 2]>(from, from_step, to, to_step, len),
                    _ => move_values::<[u32; 4]>(from, from_step, to, to_step, len),
                }
            }
        }
    }

    /// Evaluates the graph at no more than a block of points.
    #[inline(always)]
    unsafe fn block(&self, arguments: &[Argument], output: Address, scratch: *mut u8, points: Range<usize>) {
        let (graph, len) = (&*self.graph, points.len());
        let register = |node: usize| scratch.wrapping_add(self.registers[node] * REGISTER_BYTES);
        // SAFETY: the graph is well typed, each register has room for a block, and the operands have
        // an element at every point.
        unsafe {
            for (id, node) in graph.nodes().iter().enumerate() {
                let (to, size) = (register(id), if node.scalar == Scalar::F32 { 4 } else { 8 });
                match node.op {
                    Op::Constant(bits) => fill(to, bits, size, len),
                    Op::Input { index, part } => match arguments[index] {
                        Argument::Value(value) => fill(to, value.bits(part), size, len),
                        Argument::Memory(first) => {
                            for (at, len, point) in self.runs(points.clone()) {
                                let (from, step) = self.locate(index, first, graph.inputs()[index], point);
                                by_size!(size, move_values(from.add(part * size), step, to.add(at * size), 1, len));
                            }
                        }
                    },
                    Op::Select(test, a, b) => by_size!(size, select(to, register(test), register(a), register(b), len)),
                    Op::Unary(_, a) | Op::Binary(_, a, _) | Op::Less(a, _) | Op::Cast(a) => {
                        match graph.nodes()[a].scalar {
                            Scalar::F32 => arithmetic::<f32, f64>(node.op, to, register, len),
                            _ => arithmetic::<f64, f32>(node.op, to, register, len),
                        }
                    }
                }
            }
            let size = graph.output().part().size();
            for (at, len, point) in self.runs(points) {
                let (to, step) = self.locate(graph.inputs().len(), output, graph.output(), point);
                let from = |node| register(node).add(at * size);
                match *graph.result() {
                    [re, im] if step == 2 => by_size!(size, interleave(from(re), from(im), to, len)),
                    ref parts => {
                        for (part, &node) in parts.iter().enumerate() {
                            by_size!(size, move_values(from(node), 1, to.add(part * size), step, len));
                        }
                    }
                }
            }
        }
    }
}

/// Writes `len` values. `to` is not read by `value`.
#[inline(always)]
unsafe fn generate<T>(to: *mut u8, len: usize, value: impl Fn(usize) -> T) {
    // SAFETY: the caller gives room for `len` values.
    (0..len).for_each(|index| unsafe { to.cast::<T>().add(index).write(value(index)) });
}

#[inline(always)]
unsafe fn read<T>(from: *const u8, index: usize) -> T {
    // SAFETY: the caller's values reach that far.
    unsafe { from.cast::<T>().add(index).read() }
}

#[inline(always)]
unsafe fn fill(to: *mut u8, bits: u64, size: usize, len: usize) {
    // SAFETY: as for `generate`.
    unsafe { if size == 4 { generate(to, len, |_| bits as u32) } else { generate(to, len, |_| bits) } }
}

#[inline(always)]
unsafe fn move_values<T: Copy>(from: *const u8, from_step: isize, to: *mut u8, to_step: isize, len: usize) {
    // SAFETY: the caller gives `len` values on each side.
    unsafe {
        match (from_step, to_step) {
            (1, 1) => from.cast::<T>().copy_to(to.cast(), len),
            (2, 1) => generate(to, len, |index| read::<T>(from, 2 * index)),
            _ => (0..len as isize)
                .for_each(|i| *to.cast::<T>().offset(i * to_step) = *from.cast::<T>().offset(i * from_step)),
        }
    }
}

#[inline(always)]
unsafe fn interleave<T>(re: *const u8, im: *const u8, to: *mut u8, len: usize) {
    // SAFETY: as for `generate` and `read`.
    unsafe { generate(to, len, |index| [read::<T>(re, index), read::<T>(im, index)]) }
}

#[inline(always)]
unsafe fn select<T>(to: *mut u8, test: *const u8, a: *const u8, b: *const u8, len: usize) {
    // SAFETY: as for `generate` and `read`.
    unsafe {
        generate(to, len, |index| {
            let (a, b) = (read::<T>(a, index), read::<T>(b, index));
            if read::<bool>(test, index) { a } else { b }
        })
    }
}

/// An operation on floats of type `T`. `Other` is the other precision.
#[inline(always)]
unsafe fn arithmetic<T: Real, Other: Real>(op: Op, to: *mut u8, register: impl Fn(usize) -> *mut u8, len: usize) {
    macro_rules! each {
        (|$($node:ident),*| $value:expr) => {{
            $(let $node = register($node);)*
            // SAFETY: as for `generate` and `read`.
            unsafe { generate(to, len, |index| { $(let $node = read::<T>($node, index);)* $value }) }
        }};
    }
    match op {
        Op::Unary(Unary::Neg, a) => each!(|a| -a),
        Op::Unary(Unary::Abs, a) => each!(|a| a.abs()),
        Op::Unary(Unary::Sqrt, a) => each!(|a| a.sqrt()),
        Op::Binary(Binary::Add, a, b) => each!(|a, b| a + b),
        Op::Binary(Binary::Sub, a, b) => each!(|a, b| a - b),
        Op::Binary(Binary::Mul, a, b) => each!(|a, b| a * b),
        Op::Binary(Binary::Div, a, b) => each!(|a, b| a / b),
        Op::Binary(Binary::Hypot, a, b) => each!(|a, b| a.hypot(b)),
        Op::Less(a, b) => each!(|a, b| a < b),
        Op::Cast(a) => each!(|a| Other::narrow(a.widen())),
        Op::Input { .. } | Op::Constant(_) | Op::Select(..) => unreachable!("{op:?} is not arithmetic"),
    }
}

/// One thread's share of a launch.
struct Share<'a> {
    map: &'a Map,
    arguments: &'a [Argument],
    scratch: Address,
    points: Range<usize>,
}

impl pulp::WithSimd for Share<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { map, arguments, scratch, points } = self;
        // SAFETY: only `Map::run` makes a share, from the arguments that its caller vouches for.
        unsafe {
            match *arguments {
                [Argument::Memory(input), Argument::Memory(output)] if map.graph.is_copy() => {
                    map.copy(input, output, points)
                }
                [.., Argument::Memory(output)] => {
                    for start in points.clone().step_by(BLOCK) {
                        map.block(arguments, output, scratch.as_ptr(), start..points.end.min(start + BLOCK));
                    }
                }
                _ => unreachable!("a kernel's last argument is its output"),
            }
        }
    }
}

impl Kernel for Map {
    fn scratch_bytes(&self) -> usize {
        self.split.threads * self.register_count * REGISTER_BYTES
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        self.split.run(|lane, points| {
            let scratch = scratch.add_bytes((lane * self.register_count * REGISTER_BYTES) as isize);
            pulp::Arch::new().dispatch(Share { map: self, arguments, scratch, points });
        });
        Ok(())
    }
}
