//! Prints formulas: as a kernel of their own, or at one point inside a transform.

use std::collections::VecDeque;

use omnifft_core::Result;
use omnifft_core::internal::fusion::{AffineIndex, Feed, Formula, Place, RangeCheck, Variable};
use omnifft_ir::DType;

use super::graph::define;
use super::{Binding, Location, Printed, Writer, c_type, emit, index_type, part_suffix};

/// Sizes are parameters, so that a new shape compiles nothing, until formulas have this many inputs.
const MAX_INPUTS: usize = 48;

/// The loads of a hook that is printed twice, as `fft::early` describes.
pub(super) struct Early {
    pub places: Vec<Place>,
    /// Whether this is the first time, which has nothing but those loads.
    pub is_loading: bool,
    /// Where the first time has put each value that the second has yet to take.
    pub loaded: VecDeque<String>,
}

impl Writer<'_> {
    pub(super) fn is_loading_early(&self) -> bool {
        self.early.as_ref().is_some_and(|early| early.is_loading)
    }

    /// An `i64` that is this factor of `variable`, or else a constant. Indices that have the same share their arithmetic.
    fn factor(&mut self, variable: Option<Variable>, value: i64) -> String {
        let name = self.factors.get(&(variable, value)).cloned().unwrap_or_else(|| self.number(value));
        self.factors.insert((variable, value), name.clone());
        name
    }

    /// Runs `declare`, and counts one input if that adds any parameter.
    fn formula_input(&mut self, declare: impl FnOnce(&mut Self)) {
        let before = self.parameters.len();
        declare(self);
        self.formula_inputs += usize::from(self.parameters.len() > before);
    }

    /// An `i64` with this value.
    pub(super) fn number(&mut self, value: i64) -> String {
        if self.formula_inputs >= MAX_INPUTS {
            return format!("(i64){:#x}", value as u64);
        }
        let name = format!("number{}", self.formula_inputs + 1);
        self.formula_input(|w| w.long(&name, value));
        name
    }

    /// The name of what is added to the index along the first axis.
    pub(super) fn origin(&mut self) -> &'static str {
        self.formula_input(|w| w.parameter("i64", "origin", Binding::Origin));
        "origin"
    }

    /// Takes the variable `i0` as the number of a point of `shape`, and gives its index along each axis as an `i64`.
    pub(super) fn indices(&mut self, shape: &[usize]) -> Vec<String> {
        let index = index_type(shape.iter().product());
        let origin = self.origin();
        for (axis, &len) in shape.iter().enumerate().skip(1).rev() {
            let len = self.number(len as i64);
            emit!(self, "const {index} i{axis} = i0 % ({index}){len}; i0 /= ({index}){len};");
        }
        let own = |axis| if axis == 0 { format!("((i64)i0 + {origin})") } else { format!("(i64)i{axis}") };
        (0..shape.len()).map(own).collect()
    }
}

/// The index along a transform's line. Steps along it are literals, so that unrolled neighbours share their addressing.
#[derive(Clone)]
pub(super) struct Line {
    pub at: String,
    /// A range that it lies in, as a constant expression and a length. The compiler drops the checks that this settles.
    pub window: Option<(String, usize)>,
}

/// Prints what happens at `width` neighbouring points along the last axis. Names that it defines end in
/// the number of the point.
pub(super) struct Point<'a, 'd> {
    pub writer: &'a mut Writer<'d>,
    /// The index along each axis but the line, as an `i64`.
    pub batch: &'a [String],
    pub line: Option<Line>,
    pub width: usize,
}

/// Whether all of `checks` hold at point `k`.
pub(super) fn all(checks: &[usize], k: usize) -> String {
    checks.iter().fold("true".into(), |text, check| format!("{text} & check{check}_{k}"))
}

/// The address space of `place`.
fn space(place: &Place) -> &'static str {
    if place.holds_block { "LOCAL" } else { "GLOBAL" }
}

impl Point<'_, '_> {
    /// The value of `affine` at point `k`, as an `i64`.
    pub fn affine(&mut self, affine: &AffineIndex, k: usize) -> String {
        let is_fixed = self.line.is_some()
            && !affine.terms.iter().any(|term| matches!(term.0, Variable::Axis(axis) if axis < self.batch.len()));
        self.linear(affine, k, is_fixed)
    }

    /// The same, with its numbers as literals if it `is_fixed`.
    fn linear(&mut self, affine: &AffineIndex, k: usize, is_fixed: bool) -> String {
        let mut number = |variable, value: i64| match value {
            -1..=1 => format!("(i64){value}"),
            _ if is_fixed => format!("(i64){:#x}", value as u64),
            _ => self.writer.factor(variable, value),
        };
        let mut text = number(None, affine.constant);
        for &(variable, factor) in &affine.terms {
            text += &match (variable, &self.line) {
                (Variable::Check(check), _) => {
                    format!(" + (check{check}_{k} ? {} : 0)", number(Some(variable), factor))
                }
                (Variable::Axis(axis), Some(line)) if axis == self.batch.len() => {
                    format!(" + (i64)({} + {k}) * {factor}", line.at)
                }
                (Variable::Axis(axis), _) => format!(" + {} * {}", self.batch[axis], number(Some(variable), factor)),
            };
        }
        format!("({text})")
    }

    fn check(&mut self, RangeCheck { affine, len }: &RangeCheck, k: usize) -> String {
        let value = self.affine(affine, k);
        let line = Variable::Axis(self.batch.len());
        match (&self.line, &affine.terms[..]) {
            (Some(Line { window: Some((start, span)), .. }), &[(axis, 1)]) if axis == line => {
                let low = format!("((i64)({start}) + {})", affine.constant);
                let inside = format!("{low} >= 0 && {low} + {span} <= {len}");
                let meets = format!("{low} + {span} > 0 && {low} < {len}");
                format!("({inside}) || ({meets} && (u64){value} < {len})")
            }
            (Some(_), _) => format!("(u64){value} < {len}"),
            (None, _) => format!("(u64){value} < (u64){}", self.writer.number(*len as i64)),
        }
    }

    /// Whether the two points can move `place` as one vector, where `guards` hold.
    fn moves_pairs(&self, place: &Place, dtype: DType, formula: &Formula, guards: &[usize]) -> bool {
        let line = Variable::Axis(self.batch.len());
        let in_pairs = |affine: &AffineIndex| {
            let fits =
                |&(variable, factor): &(Variable, i64)| if variable == line { factor == 1 } else { factor % 2 == 0 };
            affine.constant % 2 == 0 && !affine.has_checks() && affine.terms.iter().all(fits)
        };
        self.width == 2
            && matches!(dtype, DType::F32 | DType::F64)
            && place.aligned
            && place.at.step(self.batch.len()) == 1
            && in_pairs(&place.at)
            && guards
                .iter()
                .map(|&check| &formula.checks[check])
                .all(|check| in_pairs(&check.affine) && check.len % 2 == 0)
    }

    /// The element of `place` at point `k`, to read or to assign to. No two buffers of a step overlap.
    fn element(&mut self, place: &Place, dtype: DType, k: usize) -> String {
        if place.holds_block {
            return format!("((LOCAL {}*)block)[(int){}]", c_type(dtype), self.linear(&place.at, k, true));
        }
        // With one pointer for all legs, the compiler would keep what they all read in registers, and spill.
        let buffer = self.writer.in_leg(&format!("buffer{}", place.buffer));
        self.writer.formula_input(|w| {
            w.parameter("GLOBAL char* RESTRICT", &buffer, Binding::Base(Location::Argument(place.buffer)));
            w.parameter("i64", &format!("{buffer}_start"), Binding::Offset(Location::Argument(place.buffer)));
        });
        let mut batch = self.batch.to_vec();
        if place.holds_piece {
            batch[0] = format!("({} - {})", batch[0], self.writer.origin());
        }
        let at = Point { writer: self.writer, batch: &batch, line: self.line.clone(), width: self.width }
            .affine(&place.at, k);
        format!("((GLOBAL {}*)({buffer} + {buffer}_start))[{at}]", c_type(dtype))
    }

    /// Sets `{feed}_{k}` from `place` at each point `k`, or to zero unless `guards` hold.
    fn load(&mut self, feed: &str, place: &Place, dtype: DType, formula: &Formula, guards: &[usize]) {
        if self.moves_pairs(place, dtype, formula, guards) {
            let (pair, from) = (format!("{}2", c_type(dtype)), self.element(place, dtype, 0));
            emit!(self.writer, "{pair} {feed}; {feed}.x = {feed}.y = 0;");
            emit!(self.writer, "if ({}) {feed} = *({} {pair}*)&{from};", all(guards, 0), space(place));
            return emit!(self.writer, "{feed}_0 = {feed}.x; {feed}_1 = {feed}.y;");
        }
        for k in 0..self.width {
            let from = self.element(place, dtype, k);
            (0..dtype.parts()).for_each(|part| emit!(self.writer, "{feed}_{k}{} = 0;", part_suffix(dtype, part)));
            emit!(self.writer, "if ({}) {feed}_{k} = {from};", all(guards, k));
        }
    }

    /// [`load`](Self::load), unless it has been done early.
    fn read(&mut self, feed: &str, place: &Place, dtype: DType, formula: &Formula, guards: &[usize]) {
        let is_early = self.writer.early.as_ref().is_some_and(|early| early.places.contains(place));
        let is_loading = self.writer.is_loading_early();
        if is_early == is_loading {
            self.load(feed, place, dtype, formula, guards);
        }
        for k in (0..self.width).filter(|_| is_early) {
            let new = is_loading.then(|| self.writer.array(c_type(dtype)));
            let Some(Early { loaded, .. }) = &mut self.writer.early else { continue };
            let statement = match new {
                Some(kept) => format!("{} = {feed}_{k};", loaded.push_back_mut(kept)),
                None => format!("{feed}_{k} = {};", loaded.pop_front().expect("both times have the same loads")),
            };
            self.writer.line(&statement);
        }
    }

    /// Defines `check…` and `result{output}_{k}` by calling the function `name`. `transformed` has that feed's values.
    ///
    /// It adds no branch, which would keep one point's loads from overlapping the next's.
    pub fn evaluate(&mut self, name: &str, formula: &Formula, transformed: &[&str]) {
        let (graph, is_loading_early) = (&formula.graph, self.writer.is_loading_early());
        let points = 0..self.width;
        for (number, check) in formula.checks.iter().enumerate() {
            for k in points.clone() {
                let holds = self.check(check, k);
                emit!(self.writer, "const bool check{number}_{k} = {holds};");
            }
        }
        for (number, (feed, &dtype)) in formula.feeds.iter().zip(graph.inputs()).enumerate() {
            points.clone().for_each(|k| emit!(self.writer, "{} feed{number}_{k};", c_type(dtype)));
            if let Feed::Memory(place, own) = feed {
                self.read(&format!("feed{number}"), place, dtype, formula, &[&formula.guards[..], own].concat());
            }
            for k in points.clone() {
                let to = format!("feed{number}_{k}");
                match feed {
                    Feed::Check(check) => emit!(self.writer, "{to} = check{check}_{k};"),
                    Feed::Index(affine) => {
                        let index = self.affine(affine, k);
                        emit!(self.writer, "{to} = (u64){index};");
                    }
                    Feed::Transformed => emit!(self.writer, "{to} = {};", transformed[k]),
                    Feed::Value(argument) => self.writer.formula_input(|w| w.assign_argument(&to, *argument, dtype)),
                    Feed::Memory(..) => {}
                }
            }
        }
        for k in points {
            let mut arguments: Vec<String> = (0..formula.feeds.len()).map(|feed| format!("feed{feed}_{k}")).collect();
            arguments.push("0".into());
            for (output, &dtype) in graph.outputs().iter().enumerate() {
                emit!(self.writer, "{} result{output}_{k};", c_type(dtype));
                arguments.push(format!("&result{output}_{k}"));
                // What follows is then dead code, but C must not see it use a value that was never set.
                for part in (0..dtype.parts()).filter(|_| is_loading_early) {
                    emit!(self.writer, "result{output}_{k}{} = 0;", part_suffix(dtype, part));
                }
            }
            if !is_loading_early {
                emit!(self.writer, "{name}({});", arguments.join(", "));
            }
        }
    }

    /// Writes one of the results that [`evaluate`](Self::evaluate) defined, where the formula's guards hold.
    pub fn store(&mut self, formula: &Formula, output: usize, place: &Place) {
        let dtype = formula.graph.outputs()[output];
        let in_pairs = self.moves_pairs(place, dtype, formula, &formula.guards);
        for k in 0..if in_pairs { 1 } else { self.width } {
            let to = self.element(place, dtype, k);
            let pair = format!("{}2", c_type(dtype));
            let both = format!("{pair} both; both.x = result{output}_0; both.y = result{output}_1;");
            match (all(&formula.guards, k), in_pairs) {
                (exists, true) => {
                    emit!(self.writer, "if ({exists}) {{ {both} *({} {pair}*)&{to} = both; }}", space(place));
                }
                (exists, false) => emit!(self.writer, "if ({exists}) {to} = result{output}_{k};"),
            }
        }
    }

    /// Adds the result to those of the run's earlier turns, which are in registers. The last turn stores the sum to `place`.
    pub fn add(&mut self, formula: &Formula, place: &Place) {
        let dtype = formula.graph.outputs()[0];
        for k in 0..self.width {
            let sum = self.writer.array(c_type(dtype));
            for part in (0..dtype.parts()).map(|part| part_suffix(dtype, part)) {
                let (own, earlier) = (format!("result0_{k}{part}"), format!("{sum}{part}"));
                emit!(
                    self.writer,
                    "{own} = {earlier} = turn == 0 ? {own} : in_run == turn ? {own} + {earlier} : {earlier};"
                );
            }
        }
        emit!(self.writer, "if (turn + 1 == turns) {{");
        self.store(formula, 0, place);
        emit!(self.writer, "}}");
    }

    /// Writes `value` to a place that has no checks.
    pub fn assign(&mut self, place: &Place, dtype: DType, value: &str) {
        let to = self.element(place, dtype, 0);
        emit!(self.writer, "{to} = {value};");
    }
}

/// The kernel that computes a formula at every point of a shape.
pub(crate) fn print(mut writer: Writer, shape: &[usize], formula: &Formula, stores: &[Place]) -> Result<Printed> {
    let w = &mut writer;
    let threads = w.threads;
    let points: usize = shape.iter().product();
    let index = index_type(points);
    let rounds = if formula.graph.weight() + formula.feeds.len() < 100 { 4 } else { 1 };
    define(w, "compute", &formula.graph)?;
    // Threads past the end repeat the last point's loads, so that nothing but the stores is conditional.
    let last = w.number(points as i64 - 1);
    emit!(w, "UNROLL for (int j = 0; j < {rounds}; j++) {{");
    emit!(w, "const {index} point = (({index})GROUP * {rounds} + j) * {threads} + THREAD;");
    emit!(w, "{index} i0 = point < ({index}){last} ? point : ({index}){last};");
    let batch = w.indices(shape);
    let mut point = Point { writer: w, batch: &batch, line: None, width: 1 };
    point.evaluate("compute", formula, &[]);
    emit!(point.writer, "if (point <= ({index}){last}) {{");
    stores.iter().enumerate().for_each(|(output, place)| point.store(formula, output, place));
    emit!(w, "}}");
    emit!(w, "}}");
    Ok(writer.finish(points.div_ceil(threads * rounds)))
}
