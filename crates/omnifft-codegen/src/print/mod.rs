//! Prints kernels. All the C is here, apart from the spellings of a [`Dialect`].
//!
//! This file has the [`Writer`], and `graph` prints a user's math as a function. The kernels that call it are `map` over
//! strided arrays, `reduce`, `matmul`, `formula` with padding and shifts, and `fft`. Those in `lines` call none.

pub(crate) mod fft;
pub(crate) mod formula;
mod graph;
pub(crate) mod lines;
pub(crate) mod map;
mod matmul;
pub(crate) mod reduce;

use std::collections::HashMap;

use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::Variable;
use omnifft_ir::DType;

use self::formula::Early;
use crate::{Dialect, Source};

/// Memory that a kernel is given.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Location {
    /// The argument of this number.
    Argument(usize),
    /// Scratch, from this byte on.
    Scratch(usize),
    /// The constants of a transform.
    Table,
}

/// Where a launch finds the value of one parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    /// Memory arrives as a base and an offset in bytes, since an OpenCL buffer cannot be offset on the host.
    Base(Location),
    Offset(Location),
    /// The real or imaginary part of an argument that is a value. One of fewer than four bytes travels as four.
    Value {
        argument: usize,
        part: usize,
    },
    /// The last argument of a fused function: the first row of the piece that it is taking.
    Origin,
    Word(u32),
    Long(u64),
}

/// A kernel's source, and how to launch it.
pub(crate) struct Printed {
    pub source: Source,
    pub groups: usize,
    pub bindings: Vec<Binding>,
}

fn c_type(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool | DType::U8 => "u8",
        DType::U16 | DType::F16 => "u16",
        DType::U32 => "u32",
        DType::I8 => "i8",
        DType::I16 => "i16",
        DType::I32 => "i32",
        DType::I64 => "i64",
        DType::F32 => "float",
        DType::F64 => "double",
        DType::C16 => "ushort2",
        DType::C32 => "float2",
        DType::C64 => "double2",
        _ => "u64",
    }
}

/// The accessor of a part of a value of type `dtype`.
fn part_suffix(dtype: DType, part: usize) -> &'static str {
    if dtype.is_complex() { [".x", ".y"][part] } else { "" }
}

/// The unsigned type that counts to `count`. Dividing in 32 bits is several times quicker.
fn index_type(count: usize) -> &'static str {
    if count < 1 << 31 { "u32" } else { "u64" }
}

/// Adds a formatted line to a [`Writer`]'s body.
macro_rules! emit {
    ($writer:expr, $($line:tt)*) => {
        $writer.line(&format!($($line)*))
    };
}
use emit;

/// What a kernel asks of the device and of the text before it, as noted while it is printed.
#[derive(Default)]
struct Needs {
    double: bool,
    halves: bool,
    /// The types in which it raises to a power.
    powers: Vec<DType>,
    shared_bytes: usize,
    resident_groups: Option<usize>,
}

/// Collects one kernel.
pub(crate) struct Writer<'a> {
    dialect: &'a Dialect,
    threads: usize,
    needs: Needs,
    /// Types and functions that come before the kernel.
    definitions: String,
    parameters: Vec<Declaration>,
    /// How many numbers, buffers and values formulas have asked for.
    formula_inputs: usize,
    /// The number of the leg of a chain that is being printed.
    leg: usize,
    /// The parameter that holds each factor of a variable in an index, or each constant.
    factors: HashMap<(Option<Variable>, i64), String>,
    early: Option<Early>,
    arrays: Arrays,
    body: String,
    depth: usize,
}

/// Arrays in registers that hooks add to a leg. Each has an element for value `r` of item `u` of the current stage.
#[derive(Default)]
struct Arrays {
    /// Where in the body they are declared, and how many there are.
    at: usize,
    count: usize,
    shape: [usize; 2],
}

struct Declaration {
    c_type: String,
    name: String,
    binding: Binding,
}

impl<'a> Writer<'a> {
    /// Starts a kernel with `threads` to a work group.
    pub fn new(dialect: &'a Dialect, threads: usize) -> Self {
        let (needs, definitions, parameters, factors, arrays, body) = Default::default();
        let (formula_inputs, leg, depth) = (0, 0, 0);
        Self {
            dialect,
            threads,
            needs,
            definitions,
            parameters,
            formula_inputs,
            leg,
            factors,
            early: None,
            arrays,
            body,
            depth,
        }
    }

    /// Has later [arrays](Self::array) declared here.
    fn start_arrays(&mut self) {
        self.arrays.at = self.body.len();
    }

    /// The current value's element of a new array.
    fn array(&mut self, c_type: &str) -> String {
        let Arrays { at, count, shape: [rounds, width] } = self.arrays;
        self.body.insert_str(at, &format!("    {c_type} kept{count}[{rounds}][{width}];\n"));
        self.arrays.count += 1;
        format!("kept{count}[u][r]")
    }

    /// Adds a line, indented by the braces that are open.
    fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.body.extend(std::iter::repeat_n("  ", self.depth + 1).chain([line, "\n"]));
        self.depth += usize::from(line.ends_with('{'));
    }

    /// `name` as the current leg's own.
    fn in_leg(&self, name: &str) -> String {
        format!("{name}_{}", self.leg)
    }

    /// Declares a parameter and says what a launch binds it to, unless there is one of this name already.
    fn parameter(&mut self, c_type: &str, name: &str, binding: Binding) {
        if self.parameters.iter().all(|known| known.name != name) {
            self.parameters.push(Declaration { c_type: c_type.into(), name: name.into(), binding });
        }
    }

    /// Declares an `i64` that is fixed, but is no part of the text, so that another value compiles nothing.
    fn long(&mut self, name: &str, value: i64) {
        self.parameter("i64", name, Binding::Long(value as u64));
    }

    /// Defines `name` as a pointer to `location`.
    fn memory(&mut self, c_type: &str, name: &str, location: Location) {
        self.parameter("GLOBAL char*", &format!("{name}_base"), Binding::Base(location));
        self.parameter("i64", &format!("{name}_start"), Binding::Offset(location));
        emit!(self, "GLOBAL {c_type}* {name} = (GLOBAL {c_type}*)({name}_base + {name}_start);");
    }

    /// Sets the variable `target` to an argument that is a value.
    fn assign_argument(&mut self, target: &str, argument: usize, dtype: DType) {
        for part in 0..dtype.parts() {
            let bits = format!("value{argument}_{part}");
            self.parameter(graph::unsigned(dtype.part()), &bits, Binding::Value { argument, part });
            emit!(self, "{target}{} = {};", part_suffix(dtype, part), graph::from_bits(dtype.part(), &bits));
        }
    }

    /// The kernel, to be launched with this many work groups.
    fn finish(self, groups: usize) -> Printed {
        let Self { dialect, threads, needs, definitions, parameters, body, .. } = self;
        let mut text = macros(dialect) + dialect.header + if needs.halves { dialect.halves } else { "" };
        // A vendor's `pow` can miss a whole power that the type holds exactly, so those go by products.
        for (dtype, tiny) in [(DType::F32, "0x1p-100f"), (DType::F64, "0x1p-960")] {
            if needs.powers.contains(&dtype) {
                text += &include_str!("power.h").replace("REAL", c_type(dtype)).replace("TINY", tiny);
            }
        }
        let resident_groups = needs.resident_groups.unwrap_or(1);
        let list = Vec::from_iter(parameters.iter().map(|own| format!("{} {}", own.c_type, own.name))).join(", ");
        text += &format!("{definitions}KERNEL({threads}, {resident_groups}) {}({list}) {{\n{body}}}\n", Source::ENTRY);
        let (parameters, bindings) = parameters.into_iter().map(|own| (own.c_type, own.binding)).unzip();
        let Needs { shared_bytes, double, .. } = needs;
        Printed {
            source: Source { text, parameters, threads, resident_groups, shared_bytes, double },
            groups,
            bindings,
        }
    }
}

/// Defines the words that the printers use.
fn macros(dialect: &Dialect) -> String {
    let words = [
        ("KERNEL(threads, groups)", dialect.kernel),
        ("FUNCTION", dialect.function),
        ("UNROLL", dialect.unroll),
        ("RESTRICT", dialect.restrict),
        ("GLOBAL", dialect.global),
        ("CONSTANT", dialect.constant),
        ("SHARED", dialect.shared),
        // A language that has address spaces for pointers names this one as it does a shared variable.
        ("LOCAL", if dialect.global.is_empty() { "" } else { dialect.shared }),
        ("LARGE_SHARED(type, name, count)", dialect.large_shared),
        ("GROUP", dialect.group),
        ("THREAD", dialect.thread),
        ("BARRIER", dialect.barrier),
        ("MUL_HIGH(x, y)", dialect.mul_high),
        ("UMUL_HIGH(x, y)", dialect.unsigned_mul_high),
    ];
    let sized = [
        ("F", dialect.from_bits),
        ("BITS", dialect.to_bits),
        ("CLZ", dialect.leading_zeros),
        ("POPCOUNT", dialect.count_ones),
    ];
    let sized =
        sized.map(|(name, own)| format!("#define {name}32(x) {}\n#define {name}64(x) {}\n", own.narrow, own.wide));
    words.map(|(name, spelling)| format!("#define {name} {spelling}\n")).concat() + &sized.concat()
}

/// The loops of a [`LoopNest`] as parameters, so that a new shape of the same rank compiles nothing.
struct Loops {
    /// What the names of its indices and lengths start with.
    prefix: &'static str,
    rank: usize,
    names: Vec<String>,
}

impl Loops {
    /// Takes the operands that are named, each with its position in `nest`.
    fn declare(w: &mut Writer, prefix: &'static str, nest: &LoopNest, operands: &[(usize, String)]) -> Self {
        let rank = nest.shape.len();
        (1..rank).for_each(|axis| w.long(&format!("{prefix}_len{axis}"), nest.shape[axis] as i64));
        for (operand, name) in operands {
            (0..rank).for_each(|axis| w.long(&format!("{name}_stride{axis}"), nest.strides[*operand][axis] as i64));
        }
        Self { prefix, rank, names: operands.iter().map(|(_, name)| name.clone()).collect() }
    }

    /// Defines `NAME_at`, the offset of each operand at the point whose number is `point`.
    fn locate(&self, w: &mut Writer, index: &str, point: &str) {
        let i = self.prefix;
        emit!(w, "{index} {i}0 = {point};");
        for axis in (1..self.rank).rev() {
            emit!(w, "{index} {i}{axis} = {i}0 % ({index}){i}_len{axis}; {i}0 /= ({index}){i}_len{axis};");
        }
        for name in &self.names {
            let terms = Vec::from_iter((0..self.rank).map(|axis| format!("(i64){i}{axis} * {name}_stride{axis}")));
            emit!(w, "i64 {name}_at = {};", terms.join(" + "));
        }
    }
}
