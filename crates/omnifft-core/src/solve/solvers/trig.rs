//! Cosine and sine transforms as Fourier transforms between kernels, by the table in `spec/trig.rs`.

use crate::spec::Side::{self, Input, Output};

use super::Solver;
use super::prepare::solve_prepared;
use crate::Result;
use crate::program::Contents;
use crate::solve::{Job, Solving, Subarray};
use crate::spec::{Kind, Primitive, Trig};

pub(super) const TRIG: Solver = Solver {
    name: "trig",
    applies: |_, job| matches!(job.problem().kind, Kind::Trig(_)),
    solve: |solving, job| match job.problem().kind {
        Kind::Trig(trig) if trig.orthogonalize => solving.weigh_ends(job, trig),
        Kind::Trig(trig) => solving.through_fourier(job, trig),
        _ => unreachable!("the solver applies"),
    },
};

impl Solving<'_> {
    /// An orthogonalized 1-D transform as the plain one, with weights on the end samples.
    fn weigh_ends(&mut self, mut job: Job, trig: Trig) -> Result<()> {
        let (len, input, output) = (job.full.problem.points(), job.subarray(Input), job.subarray(Output));
        let weigh = |solving: &mut Self, side: Side, rows: &Subarray| {
            for end in trig.ends(side, len).into_iter().map(|end| rows.columns(end..end + 1)) {
                solving.map(Primitive::Scale(Trig::weight(side)), &[&end], &end);
            }
        };
        if !trig.ends(Input, len).is_empty() {
            self.map(Primitive::Copy, &[&input], &output);
            weigh(self, Input, &output);
            job = job.with(Input, &output);
        }
        job.full.problem.kind = Kind::Trig(Trig { orthogonalize: false, ..trig });
        self.solve(job)?;
        weigh(self, Output, &output);
        Ok(())
    }

    /// Solves a bare 1-D job that is not orthogonalized.
    fn through_fourier(&mut self, job: Job, trig: Trig) -> Result<()> {
        let len = job.full.problem.points();
        let [input, output] = [Input, Output]
            .map(|side| if trig.reverses(side) { job.subarray(side).reversed() } else { job.subarray(side) });
        let mut inner = job;
        let problem = &mut inner.full.problem;
        (problem.kind, problem.direction, problem.dims[0].len) = trig.fourier(len);
        let from = self.scratch(problem.dtype(Input), &problem.shape(Input))?;
        let to = self.scratch(problem.dtype(Output), &problem.shape(Output))?;
        let twiddle = |solving: &mut Self, side: Side, rows: &Subarray| {
            if let Some(roots) = trig.twiddles(side, len) {
                let table = solving.table(Contents::Roots(roots), rows);
                solving.map(Primitive::Multiply, &[rows, &table], rows);
            }
        };
        self.before_fourier(trig, &input, &from);
        twiddle(self, Input, &from);
        match inner.full.problem.is_complex_to_real() {
            true => solve_prepared(self, inner.with(Output, &to), &from)?,
            false => self.solve(inner.with(Input, &from).with(Output, &to))?,
        }
        twiddle(self, Output, &to);
        self.after_fourier(trig, &to, &output);
        Ok(())
    }

    fn put(&mut self, factor: f64, from: &Subarray, to: &Subarray) {
        self.map(Primitive::scale_or_copy(factor), &[from], to);
    }

    fn before_fourier(&mut self, trig: Trig, x: &Subarray, v: &Subarray) {
        let (n, len) = (x.shape[x.last_axis()], v.shape[v.last_axis()]);
        let (even, odd, evens) = (x.every(2, 0), x.every(2, 1).reversed(), n.div_ceil(2));
        match trig.number {
            1 if trig.sine => {
                self.map(Primitive::Zero, &[], &v.every(n + 1, 0));
                self.put(1.0, x, &v.columns(1..n + 1));
                self.put(-1.0, &x.reversed(), &v.columns(n + 2..len));
            }
            1 => {
                self.put(1.0, x, &v.columns(0..n));
                self.put(1.0, &x.columns(1..n - 1).reversed(), &v.columns(n..len));
            }
            2 => {
                self.put(1.0, &even, &v.columns(0..evens));
                self.put(if trig.sine { -1.0 } else { 1.0 }, &odd, &v.columns(evens..n));
            }
            3 => {
                self.map(Primitive::Convert(x.dtype), &[&x.columns(0..len)], v);
                self.put(-1.0, &x.columns(evens..n).reversed(), &v.columns(1..len).part(1));
            }
            _ if len < n => {
                self.put(1.0, &even, &v.part(0));
                self.put(1.0, &odd, &v.part(1));
            }
            _ => {
                self.map(Primitive::Zero, &[], &v.part(1));
                self.put(1.0, &even, &v.columns(0..evens).part(0));
                self.put(-1.0, &odd, &v.columns(evens..n).part(0));
            }
        }
    }

    fn after_fourier(&mut self, trig: Trig, v: &Subarray, y: &Subarray) {
        let (n, len) = (y.shape[y.last_axis()], v.shape[v.last_axis()]);
        let (even, odd, evens) = (y.every(2, 0), y.every(2, 1), n.div_ceil(2));
        let (gain, odd_gain) = (trig.gain(), if trig.sine { -trig.gain() } else { trig.gain() });
        match trig.number {
            1 if trig.sine => self.put(-gain, &v.columns(1..n + 1).part(1), y),
            1 => self.put(gain, &v.part(0), y),
            2 => {
                self.put(gain, &v.part(0), &y.columns(0..len));
                self.put(-gain, &v.columns(1..evens).part(1), &y.columns(len..n).reversed());
            }
            3 => {
                self.put(gain, &v.columns(0..evens), &even);
                self.put(odd_gain, &v.columns(evens..n), &odd.reversed());
            }
            _ if len < n => {
                self.put(gain, &v.part(0), &even);
                self.put(-odd_gain, &v.part(1), &odd.reversed());
            }
            _ => {
                self.put(gain, &v.every(2, 0).part(0), &even);
                self.put(odd_gain, &v.every(2, 1).part(0), &odd);
            }
        }
    }
}
