//! Prints the hooks that make a cosine or sine transform of a Fourier transform. `omnifft_core`'s `trig` has the formulas.
//!
//! They stand between the Fourier transform's element number `j` and the user's elements, so every design has them.
//! For any other transform they hand each element straight on.

use omnifft_core::backend::{Side, Trig};

use super::Printer;
use crate::design::pass::Area;
use crate::design::tables::Table;
use crate::print::emit;

/// The sample that is number `j` when `n` are unshuffled.
fn shuffled(n: usize) -> String {
    format!("2 * j < {n} ? 2 * j : 2 * ({n} - j) - 1")
}

impl Printer<'_> {
    /// Defines `{name}_at` as where the cosine transform's element `index` is, and gives the statements that
    /// orthogonalize `name`.
    fn locate_sample(&mut self, (trig, n): (Trig, usize), side: Side, name: &str, index: &str) -> String {
        let at = if trig.reverses(side) { format!("{} - ({index})", n - 1) } else { index.into() };
        emit!(self.writer, "const {} {name}_at = {at};", self.index);
        let ends = trig.ends(side, n).into_iter().filter(|_| trig.orthogonalize);
        ends.map(|end| format!("if ({name}_at == {end}) {name} *= {};", self.literal(Trig::weight(side)))).collect()
    }

    /// Defines `name` as input number `index`.
    fn sample(&mut self, trig: (Trig, usize), name: &str, index: &str) {
        let weighing = self.locate_sample(trig, Side::Input, name, index);
        emit!(self.writer, "real {name} = 0;");
        self.read(&format!("{name}_at"), &[name]);
        emit!(self.writer, "{weighing}");
    }

    /// Writes `value` as output number `index`, where `test` holds.
    fn result(&mut self, trig: (Trig, usize), test: &str, index: &str, value: &str) {
        emit!(self.writer, "if ({test}) {{");
        let weighing = self.locate_sample(trig, Side::Output, "y", index);
        emit!(self.writer, "real y = {value}; {weighing}");
        self.write("y_at", &["y"]);
        emit!(self.writer, "}}");
    }

    /// `value` times the twiddle factor of element `j`, if `side` has any.
    fn twiddled(&mut self, (trig, n): (Trig, usize), side: Side, value: &str) -> String {
        match trig.twiddles(side, n) {
            Some(roots) => format!("times({value}, table[{} + j])", self.tables.offset(Table::Trig(roots))),
            None => value.into(),
        }
    }

    /// Sets `targets`, which are zero, from the Fourier transform's inputs number `at·targets.len()` on.
    pub(super) fn fetch(&mut self, at: &str, targets: &[&str]) {
        let (Some(trig), Area::Input) = (self.transform.trig, self.pass.load.slot) else {
            return self.read(at, targets);
        };
        let (kind @ Trig { sine, number, .. }, n) = trig;
        let period = kind.period(n);
        let minus = if sine { "-" } else { "" };
        for (k, target) in targets.iter().enumerate() {
            emit!(self.writer, "{{");
            emit!(self.writer, "const {} j = {} * ({at}) + {k};", self.index, targets.len());
            let (samples, value) = match number {
                1 if sine => (
                    vec![format!("j == 0 || j == {0} ? 0 : j < {0} ? j - 1 : {period} - 1 - j", n + 1)],
                    format!("j == 0 || j == {0} ? 0 : j < {0} ? x0 : -x0", n + 1),
                ),
                1 => (vec![format!("j < {n} ? j : {period} - j")], "x0".into()),
                2 => (vec![shuffled(n)], format!("2 * j < {n} ? x0 : {minus}x0")),
                3 => (vec!["j".into(), format!("j == 0 ? 0 : {n} - j")], "pair(x0, j == 0 ? 0 : -x1)".into()),
                _ if self.leg.n < n => (vec!["2 * j".into(), format!("{} - 2 * j", n - 1)], "pair(x0, x1)".into()),
                _ => (vec![shuffled(n)], format!("pair(2 * j < {n} ? x0 : -x0, 0)")),
            };
            samples.iter().enumerate().for_each(|(number, index)| self.sample(trig, &format!("x{number}"), index));
            let value = self.twiddled(trig, Side::Input, &value);
            emit!(self.writer, "{target} = {value};");
            emit!(self.writer, "}}");
        }
    }

    /// Takes `values` as the Fourier transform's outputs number `at·values.len()` on.
    pub(super) fn deliver(&mut self, at: &str, values: &[&str]) {
        let (Some(trig), Area::Output) = (self.transform.trig, self.pass.store.slot) else {
            return self.write(at, values);
        };
        let (Trig { sine, number, .. }, n) = trig;
        let (minus, plus) = if sine { ("-", "") } else { ("", "-") };
        for (k, value) in values.iter().enumerate() {
            let value = self.twiddled(trig, Side::Output, value);
            emit!(self.writer, "{{");
            emit!(self.writer, "const {} j = {} * ({at}) + {k};", self.index, values.len());
            emit!(self.writer, "const {} given = {value};", if number == 3 { "real" } else { "real2" });
            match number {
                1 if sine => self.result(trig, &format!("j > 0 && j <= {n}"), "j - 1", "-given.y"),
                1 => self.result(trig, "true", "j", "given.x"),
                2 => {
                    self.result(trig, "true", "j", "given.x");
                    self.result(trig, &format!("j > 0 && 2 * j != {n}"), &format!("{n} - j"), "-given.y");
                }
                3 => self.result(trig, "true", &shuffled(n), &format!("2 * j < {n} ? given : {minus}given")),
                _ if self.leg.n < n => {
                    self.result(trig, "true", "2 * j", "given.x");
                    self.result(trig, "true", &format!("{} - 2 * j", n - 1), &format!("{plus}given.y"));
                }
                _ => self.result(trig, "true", "j", &format!("j % 2 == 0 ? given.x : {minus}given.x")),
            }
            emit!(self.writer, "}}");
        }
    }
}
