//! Prints what a kernel does to each value as it loads it, between two transforms, and as it stores it.
//!
//! Every hook works on the value `z`, whose index in its line is `at`. `from` and `to` point to the line.

use omnifft_ir::DType;

use super::Printer;
use crate::design::pass::{Format, Method, PassAccess, Stage};
use crate::design::tables::Table;
use crate::print::graph::cast;
use crate::print::{c_type, emit, part_suffix};

impl Printer<'_> {
    /// w(`k`, 2n), which separates a real transform's bins from the complex one's. A table of all would be as large as a line,
    /// so for a long one it is a product from two of about √n entries.
    fn fold_root(&mut self, k: &str) -> String {
        let n = self.leg.n;
        let mut roots = |columns, step| self.tables.offset(Table::Roots { rows: 1, columns, step, n: 2 * n });
        if self.pass.segments == 1 {
            return format!("table[{} + {k}]", roots(n, 1));
        }
        let (fine_len, k) = (n.isqrt().next_power_of_two(), format!("({}){k}", self.unsigned));
        let (fine, coarse) = (roots(fine_len, 1), roots(n.div_ceil(fine_len), fine_len));
        format!("times(table[{fine} + {k} % {fine_len}], table[{coarse} + {k} / {fine_len}])")
    }

    /// Opens a scope, which is conditional if there is a `test`.
    fn open_if(&mut self, test: Option<String>) {
        self.writer.line(&test.map_or("{".into(), |test| format!("if ({test}) {{")));
    }

    /// The statement that sets `target` from `source`, one of which is stored as `stored`.
    fn assignment(&mut self, target: &str, source: &str, stored: DType, widens: bool) -> String {
        let real = self.transform.precision.real();
        if stored.part() == real {
            return format!("{target} = {source};");
        }
        let own = if stored.is_complex() { "real2" } else { "real" };
        let (from, to) = if widens { (stored.part(), real) } else { (real, stored.part()) };
        let (before, after) = if widens { (c_type(stored), own) } else { (own, c_type(stored)) };
        let part = |part| {
            let suffix = part_suffix(stored, part);
            format!("after{suffix} = {}; ", cast(&mut self.writer, from, to, &format!("before{suffix}")))
        };
        let parts: String = (0..stored.parts()).map(part).collect();
        format!("{{ const {before} before = {source}; {after} after; {parts}{target} = after; }}")
    }

    /// Sets `targets`, which are zero, from the user's elements number `at·targets.len()` on.
    pub(super) fn read(&mut self, at: &str, targets: &[&str]) {
        if let Some(hooked) = self.load_hooks() {
            return self.hooked_load(hooked, at, targets);
        }
        let access = &self.pass.load;
        let stored = self.stored_type(access);
        let converts = stored.part() != self.transform.precision.real();
        for (k, target) in targets.iter().enumerate() {
            let index = if targets.len() == 1 { at.into() } else { format!("2 * {at} + {k}") };
            let element = format!("from[(i64)({index}) * {}]", access.stride);
            let assignment = self.assignment(target, &element, stored, true);
            match access.unpadded_len {
                Some(len) if converts => emit!(self.writer, "if ({index} < {len}) {assignment}"),
                Some(len) => emit!(self.writer, "{target} = {index} < {len} ? {element} : {target};"),
                None => emit!(self.writer, "{assignment}"),
            }
        }
    }

    /// Writes `values` as the user's elements number `at·values.len()` on.
    pub(super) fn write(&mut self, at: &str, values: &[&str]) {
        if let Some(hooked) = self.store_hooks() {
            return self.hooked_store(hooked, at, values);
        }
        for (k, value) in values.iter().enumerate() {
            let index = if values.len() == 1 { at.into() } else { format!("2 * {at} + {k}") };
            let element = format!("to[(i64)({index}) * {}]", self.pass.store.stride);
            let assignment = self.assignment(&element, value, self.stored_type(&self.pass.store), false);
            emit!(self.writer, "{assignment}");
        }
    }

    /// Sets `z` from memory.
    pub(super) fn load(&mut self) {
        let access = &self.pass.load;
        let n = self.leg.n;
        emit!(self.writer, "real2 z = pair(0, 0);");
        self.open_if(access.chirp.then(|| format!("at < {n}")));
        match access.format {
            Format::Raw => self.fetch("at", &["z"]),
            Format::Complex => {
                self.fetch("at", &["z"]);
                emit!(self.writer, "z.y *= sign;");
            }
            Format::Real => self.fetch("at", &["z.x"]),
            Format::Pairs { aligned: true } if access.unpadded_len.is_none() => {
                emit!(self.writer, "z = ((GLOBAL real2*)from)[at];");
            }
            Format::Pairs { .. } => self.fetch("at", &["z.x", "z.y"]),
            Format::Half => {
                emit!(self.writer, "{} stored = 2 * at > {n} ? {n} - at : at;", self.index);
                self.fetch("stored", &["z"]);
                emit!(self.writer, "z.y = at == 0 || 2 * at == {n} ? 0 : stored == at ? -z.y : z.y;");
            }
            Format::Folded => {
                // With a = X[k] and b = conj X[n − k], Z[k] = (a + b) + i·conj w(k, 2n)·(a − b).
                let root = self.fold_root("at");
                emit!(self.writer, "real2 a = z, b = z;");
                self.fetch("at", &["a"]);
                self.fetch(&format!("{n} - at"), &["b"]);
                emit!(self.writer, "b = conjugate(b);");
                emit!(self.writer, "if (at == 0) a.y = b.y = 0;");
                emit!(self.writer, "real2 odd = times(pair(a.x - b.x, a.y - b.y), conjugate({root}));");
                emit!(self.writer, "z = conjugate(pair(a.x + b.x - odd.y, a.y + b.y + odd.x));");
            }
        }
        if access.chirp {
            let chirp = self.tables.offset(Table::Chirp { n });
            emit!(self.writer, "z = times(z, table[{chirp} + at]);");
        }
        emit!(self.writer, "}}");
    }

    /// Multiplies the values of an item by the twiddle factors between two passes, if `access` has any.
    ///
    /// Value `r` of item `i` needs w((i + r·count)·c, n). The part that depends on `i` is a product
    /// from two tables of about √n entries, and the rest is a table that neighbouring lines share.
    pub(super) fn twiddle_pass(&mut self, access: &PassAccess, stage: &Stage, values: &str) {
        let Some(columns) = access.twiddle else { return };
        let n = columns * self.pass.task.len;
        let reach = columns * stage.count;
        let fine_len = reach.isqrt().next_power_of_two();
        let fine = self.tables.offset(Table::Roots { rows: 1, columns: fine_len, step: 1, n });
        let coarse = self.tables.offset(Table::Roots { rows: 1, columns: reach.div_ceil(fine_len), step: fine_len, n });
        let shared = self.tables.offset(Table::Roots { rows: stage.width - 1, columns, step: stage.count, n });
        emit!(self.writer, "{{");
        emit!(self.writer, "{} c = segment % {columns}, turn = c * i;", self.unsigned);
        let own = format!("times(table[{fine} + turn % {fine_len}], table[{coarse} + turn / {fine_len}])");
        emit!(self.writer, "real2 own = {own};");
        emit!(self.writer, "{values}[0] = times({values}[0], own);");
        let root = format!("times(own, (table + {shared} + c)[(i64)(r - 1) * {columns}])");
        self.each_value(1..stage.width, format!("{values}[r] = times({values}[r], {root})"));
        emit!(self.writer, "}}");
    }

    /// The length of each pass of a convolution, up to its middle.
    pub(super) fn lens_down(&self) -> Vec<usize> {
        self.leg.passes[..=self.leg.passes.len() / 2].iter().map(|pass| pass.task.len).collect()
    }

    /// What a convolution's `filter` has for value `r` of an item.
    pub(super) fn filter_value(&mut self, filter: Table, stage: &Stage) -> String {
        let (filter, len) = (self.tables.offset(filter), self.pass.task.len);
        format!("(table + {filter} + (i64)segment * {len} + i)[r * {}]", stage.count)
    }

    /// Multiplies the spectrum in `values` by the convolution's filter.
    pub(super) fn middle(&mut self, stage: &Stage, values: &str) {
        match (self.pass.task.method, &self.transform.hooked) {
            (Method::Hook, Some(hooked)) => self.hooked_middle(hooked, stage, values),
            (Method::Bluestein, _) => {
                // Conjugating here and after the second transform makes that an inverse.
                let filter = self.filter_value(Table::BluesteinFilter { n: self.leg.n, lens: self.lens_down() }, stage);
                self.each_value(0..stage.width, format!("{values}[r] = conjugate(times({values}[r], {filter}))"));
            }
            _ => self.rader_middle(stage, values),
        }
    }

    /// Finishes Bluestein's algorithm on `z`, whose index is `at`.
    fn unchirp(&mut self, z: &str, at: &str) {
        if self.pass.store.chirp {
            let chirp = self.tables.offset(Table::Chirp { n: self.leg.n });
            emit!(self.writer, "{z} = times(conjugate({z}), table[{chirp} + {at}]);");
        }
    }

    /// Writes `z` to memory.
    pub(super) fn store(&mut self) {
        let access = &self.pass.store;
        let n = self.leg.n;
        match access.format {
            Format::Half => emit!(self.writer, "if (2 * at > {n}) continue;"),
            _ if access.chirp => emit!(self.writer, "if (at >= {n}) continue;"),
            _ => {}
        }
        self.unchirp("z", "at");
        if access.format != Format::Raw {
            emit!(self.writer, "z = pair(z.x * scale, z.y * signed_scale);");
        }
        // DC and Nyquist are real, but a convolution or a twiddle factor leaves its rounding in them.
        if access.format == Format::Half {
            emit!(self.writer, "if (at == 0 || 2 * at == {n}) z.y = 0;");
        }
        match access.format {
            Format::Real => self.deliver("at", &["z.x"]),
            Format::Pairs { aligned: true } => emit!(self.writer, "((GLOBAL real2*)to)[at] = z;"),
            Format::Pairs { .. } => self.deliver("at", &["z.x", "z.y"]),
            _ => self.deliver("at", &["z"]),
        }
    }

    /// Defines `low` and `high` as twice the bins `bin` and `n − bin` of a real transform, from those of the
    /// complex one in `values`.
    ///
    /// With a = Z\[k\] and b = conj Z\[−k\], X\[k\] = (a + b)/2 − (i/2)·w(k, 2n)·(a − b).
    pub(super) fn unfold(&mut self, values: &str) {
        let n = self.leg.n;
        let root = self.fold_root("bin");
        emit!(self.writer, "real2 a = {values}[0], b = {values}[1], root = {root};");
        self.unchirp("a", "bin");
        self.unchirp("b", &format!("(bin == 0 ? 0 : {n} - bin)"));
        emit!(self.writer, "real2 even = pair(a.x + b.x, a.y - b.y), odd = times(pair(a.x - b.x, a.y + b.y), root);");
        emit!(self.writer, "real2 low = pair(even.x + odd.y, even.y - odd.x);");
        emit!(self.writer, "real2 high = pair(even.x - odd.y, -even.y - odd.x);");
    }

    /// Writes bins `bin` and `n − bin` of a real transform.
    pub(super) fn store_unfolded(&mut self, values: &str) {
        let n = self.leg.n;
        self.unfold(values);
        emit!(self.writer, "real factor = scale / 2;");
        self.deliver("bin", &["pair(low.x * factor, low.y * factor)"]);
        // The middle bin is its own opposite, and a reduction must see it once.
        self.open_if(self.counts_values().then(|| format!("2 * bin != {n}")));
        self.deliver(&format!("{n} - bin"), &["pair(high.x * factor, high.y * factor)"]);
        emit!(self.writer, "}}");
    }
}
