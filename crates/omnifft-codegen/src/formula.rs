//! Prints formulas: as a kernel of their own, or at one point inside a transform.

use std::sync::Arc;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::fusion::{AffineIndex, Feed, Formula, Place, RangeCheck, Variable};
use omnifft_core::{Result, Scheme};
use omnifft_ir::DType;

use crate::print::{define, from_bits};
use crate::runtime::Parameters;
use crate::source::{Writer, c_type, emit, index_type, part_suffix};
use crate::{Function, Gpu};

/// Sizes are parameters, so that a new shape compiles nothing, until there are this many parameters.
const MAX_PARAMETERS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Buffer(usize),
    Number(i64),
    Origin,
}

/// The parameters that formulas have added to a kernel, in order.
#[derive(Default)]
pub(crate) struct Bindings(Vec<Binding>);

impl Bindings {
    /// Adds `binding`, and says whether it is new.
    fn add(&mut self, binding: Binding) -> bool {
        let is_new = !self.0.contains(&binding);
        self.0.extend(is_new.then_some(binding));
        is_new
    }

    /// The name of an `i64` with this value.
    pub fn number(&mut self, writer: &mut Writer, value: i64) -> String {
        if self.0.len() >= MAX_PARAMETERS {
            return format!("(i64){:#x}", value as u64);
        }
        self.0.push(Binding::Number(value));
        writer.value("i64", &format!("number{}", self.0.len()));
        format!("number{}", self.0.len())
    }

    /// The name of what is added to the index along the first axis.
    pub fn origin(&mut self, writer: &mut Writer) -> &'static str {
        if self.add(Binding::Origin) {
            writer.value("i64", "origin");
        }
        "origin"
    }

    /// A pointer to a buffer, which no step both reads and writes.
    fn pointer(&mut self, writer: &mut Writer, buffer: usize, dtype: DType) -> String {
        if self.add(Binding::Buffer(buffer)) {
            writer.value("GLOBAL char* RESTRICT", &format!("buffer{buffer}"));
            writer.value("i64", &format!("buffer{buffer}_start"));
        }
        format!("((GLOBAL {}*)(buffer{buffer} + buffer{buffer}_start))", c_type(dtype))
    }

    /// The parts of an argument that is a value.
    fn value(&mut self, writer: &mut Writer, buffer: usize, dtype: DType) -> Vec<String> {
        let names: Vec<String> = (0..dtype.parts()).map(|part| format!("value{buffer}_{part}")).collect();
        if self.add(Binding::Buffer(buffer)) {
            names.iter().for_each(|name| writer.value(if dtype.part().size() == 8 { "u64" } else { "u32" }, name));
        }
        names.iter().map(|name| from_bits(dtype.part(), name)).collect()
    }

    /// Adds their values for a run with these `arguments`.
    pub fn bind(&self, arguments: &[Argument], parameters: &mut Parameters) {
        for binding in &self.0 {
            match *binding {
                Binding::Buffer(buffer) => parameters.argument(arguments[buffer]),
                Binding::Number(value) => parameters.longs(&[value]),
                Binding::Origin => parameters.argument(arguments[arguments.len() - 1]),
            }
        }
    }
}

/// The index along a transform's line. Steps along it are literals, so that unrolled neighbours share their addressing.
#[derive(Clone)]
pub(crate) struct Line {
    pub at: String,
    /// A range that has it, as a constant expression and a length. Tests that it settles fold away.
    pub window: Option<(String, usize)>,
}

/// Prints what happens at `width` neighbouring points along the last axis. Names that it defines end in
/// the number of the point.
pub(crate) struct Point<'a> {
    pub writer: &'a mut Writer,
    pub bindings: &'a mut Bindings,
    /// The index along each axis but the line, as an `i64`.
    pub batch: &'a [String],
    pub line: Option<Line>,
    pub width: usize,
}

/// Whether all of `tests` hold at point `k`.
pub(crate) fn all(tests: &[usize], k: usize) -> String {
    tests.iter().fold("true".into(), |text, test| format!("{text} & test{test}_{k}"))
}

impl Point<'_> {
    /// The value of `form` at point `k`, as an `i64`.
    pub fn form(&mut self, form: &AffineIndex, k: usize) -> String {
        let is_fixed = self.line.is_some()
            && !form.terms.iter().any(|term| matches!(term.0, Variable::Axis(axis) if axis < self.batch.len()));
        let mut number = |value: i64| match value {
            -1..=1 => format!("(i64){value}"),
            _ if is_fixed => format!("(i64){:#x}", value as u64),
            _ => self.bindings.number(self.writer, value),
        };
        let mut text = number(form.constant);
        for &(variable, factor) in &form.terms {
            text += &match (variable, &self.line) {
                (Variable::Check(test), _) => format!(" + (test{test}_{k} ? {} : 0)", number(factor)),
                (Variable::Axis(axis), Some(line)) if axis == self.batch.len() => {
                    format!(" + (i64)({} + {k}) * {factor}", line.at)
                }
                (Variable::Axis(axis), _) => format!(" + {} * {}", self.batch[axis], number(factor)),
            };
        }
        format!("({text})")
    }

    fn test(&mut self, RangeCheck { form, len }: &RangeCheck, k: usize) -> String {
        let (value, line) = (self.form(form, k), Variable::Axis(self.batch.len()));
        match (&self.line, &form.terms[..]) {
            (Some(Line { window: Some((start, span)), .. }), &[(axis, 1)]) if axis == line => {
                let low = format!("((i64)({start}) + {})", form.constant);
                let (inside, meets) =
                    (format!("{low} >= 0 && {low} + {span} <= {len}"), format!("{low} + {span} > 0 && {low} < {len}"));
                format!("({inside}) || ({meets} && (u64){value} < {len})")
            }
            (Some(_), _) => format!("(u64){value} < {len}"),
            (None, _) => format!("(u64){value} < (u64){}", self.bindings.number(self.writer, *len as i64)),
        }
    }

    /// Whether the two points can move `place` as one vector, where `guards` hold.
    fn moves_pairs<'t>(&self, place: &Place, dtype: DType, guards: impl Iterator<Item = &'t RangeCheck>) -> bool {
        let line = Variable::Axis(self.batch.len());
        let in_pairs = |form: &AffineIndex| {
            let fits =
                |&(variable, factor): &(Variable, i64)| if variable == line { factor == 1 } else { factor % 2 == 0 };
            form.constant % 2 == 0 && !form.has_tests() && form.terms.iter().all(fits)
        };
        let mut guards = guards.into_iter();
        self.width == 2
            && matches!(dtype, DType::F32 | DType::F64)
            && place.aligned
            && place.at.step(self.batch.len()) == 1
            && in_pairs(&place.at)
            && guards.all(|test| in_pairs(&test.form) && test.len % 2 == 0)
    }

    fn element(&mut self, place: &Place, dtype: DType, k: usize) -> String {
        format!("{}[{}]", self.bindings.pointer(self.writer, place.buffer, dtype), self.form(&place.at, k))
    }

    /// Defines `test…` and `result{output}_{k}` by calling the function `name`. `transformed` has that feed's values.
    ///
    /// There is no branch, which would keep one point's loads from overlapping the next's.
    pub fn evaluate(&mut self, name: &str, formula: &Formula, transformed: &[String]) {
        let (graph, points) = (&formula.graph, 0..self.width);
        for (number, test) in formula.tests.iter().enumerate() {
            for k in points.clone() {
                let holds = self.test(test, k);
                emit!(self.writer, "const bool test{number}_{k} = {holds};");
            }
        }
        for (number, (feed, &dtype)) in formula.feeds.iter().zip(graph.inputs()).enumerate() {
            let element = c_type(dtype);
            points.clone().for_each(|k| emit!(self.writer, "{element} feed{number}_{k};"));
            for k in points.clone() {
                let value = match feed {
                    Feed::Check(test) => format!("test{test}_{k}"),
                    Feed::Index(form) => format!("(u64){}", self.form(form, k)),
                    Feed::Transformed => transformed[k].clone(),
                    Feed::Value(argument) => {
                        for (part, value) in self.bindings.value(self.writer, *argument, dtype).iter().enumerate() {
                            emit!(self.writer, "feed{number}_{k}{} = {value};", part_suffix(dtype, part));
                        }
                        continue;
                    }
                    Feed::Memory(place, own) => {
                        let (guards, from) = ([&formula.guards[..], own].concat(), self.element(place, dtype, k));
                        let (to, exists) = (format!("feed{number}"), all(&guards, k));
                        if self.moves_pairs(place, dtype, guards.iter().map(|&test| &formula.tests[test])) {
                            emit!(self.writer, "{element}2 {to}; {to}.x = {to}.y = 0;");
                            emit!(self.writer, "if ({exists}) {to} = *(GLOBAL {element}2*)&{from};");
                            emit!(self.writer, "{to}_0 = {to}.x; {to}_1 = {to}.y;");
                            break;
                        }
                        (0..dtype.parts())
                            .for_each(|part| emit!(self.writer, "{to}_{k}{} = 0;", part_suffix(dtype, part)));
                        emit!(self.writer, "if ({exists}) {to}_{k} = {from};");
                        continue;
                    }
                };
                emit!(self.writer, "feed{number}_{k} = {value};");
            }
        }
        for k in points {
            let mut arguments: Vec<String> = (0..formula.feeds.len()).map(|feed| format!("feed{feed}_{k}")).collect();
            arguments.push("0".into());
            for (output, &dtype) in graph.outputs().iter().enumerate() {
                emit!(self.writer, "{} result{output}_{k};", c_type(dtype));
                arguments.push(format!("&result{output}_{k}"));
            }
            emit!(self.writer, "{name}({});", arguments.join(", "));
        }
    }

    /// Writes one of the results that [`evaluate`](Self::evaluate) defined, where the formula's guards hold.
    pub fn store(&mut self, formula: &Formula, output: usize, place: &Place) {
        let (dtype, guards) = (formula.graph.outputs()[output], &formula.guards);
        let in_pairs = self.moves_pairs(place, dtype, guards.iter().map(|&test| &formula.tests[test]));
        for k in 0..if in_pairs { 1 } else { self.width } {
            let (to, exists, element) = (self.element(place, dtype, k), all(guards, k), c_type(dtype));
            match in_pairs {
                true => emit!(
                    self.writer,
                    "if ({exists}) {{ {element}2 both; both.x = result{output}_0; both.y = result{output}_1; *(GLOBAL {element}2*)&{to} = both; }}"
                ),
                false => emit!(self.writer, "if ({exists}) {to} = result{output}_{k};"),
            }
        }
    }

    /// Writes `value` to a place that has no tests.
    pub fn assign(&mut self, place: &Place, dtype: DType, value: &str) {
        let to = self.element(place, dtype, 0);
        emit!(self.writer, "{to} = {value};");
    }
}

/// The kernel that computes a formula at every point of a shape.
pub(crate) struct Standalone {
    function: Arc<dyn Function>,
    groups: usize,
    bindings: Bindings,
}

impl Standalone {
    pub fn new(gpu: &dyn Gpu, shape: &[usize], formula: &Formula, stores: &[Place]) -> Result<Self> {
        let (mut writer, mut bindings, threads) =
            (Writer::default(), Bindings::default(), gpu.limits().usual_threads());
        let (w, points) = (&mut writer, shape.iter().product::<usize>());
        let (index, rounds) =
            (index_type(points), if formula.graph.weight() + formula.feeds.len() < 100 { 4 } else { 1 });
        define(w, "compute", &formula.graph, gpu.dialect())?;
        // Threads past the end repeat the last point's loads, so that nothing but the stores is conditional.
        let (last, origin) = (bindings.number(w, points as i64 - 1), bindings.origin(w));
        emit!(w, "UNROLL for (int j = 0; j < {rounds}; j++) {{");
        emit!(w, "const {index} point = (({index})GROUP * {rounds} + j) * {threads} + THREAD;");
        emit!(w, "{index} i0 = point < ({index}){last} ? point : ({index}){last};");
        for (axis, &len) in shape.iter().enumerate().skip(1).rev() {
            let len = bindings.number(w, len as i64);
            emit!(w, "const {index} i{axis} = i0 % ({index}){len}; i0 /= ({index}){len};");
        }
        let own = |axis| if axis == 0 { format!("((i64)i0 + {origin})") } else { format!("(i64)i{axis}") };
        let batch: Vec<String> = (0..shape.len()).map(own).collect();
        let mut point = Point { writer: w, bindings: &mut bindings, batch: &batch, line: None, width: 1 };
        point.evaluate("compute", formula, &[]);
        emit!(point.writer, "if (point <= ({index}){last}) {{");
        stores.iter().enumerate().for_each(|(output, place)| point.store(formula, output, place));
        emit!(w, "}}");
        emit!(w, "}}");
        let function = gpu.load(writer.finish(gpu.dialect(), threads, 1))?;
        Ok(Self { function, groups: points.div_ceil(threads * rounds), bindings })
    }
}

impl Kernel for Standalone {
    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], _: Address) -> Result<()> {
        let mut parameters = Parameters::default();
        self.bindings.bind(arguments, &mut parameters);
        // SAFETY: the parameters are in the order of their declarations, over the caller's operands.
        unsafe { self.function.launch(scheme, self.groups, &parameters.0) }
    }
}
