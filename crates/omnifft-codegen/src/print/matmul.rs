//! Prints a product of matrices. Names that start with `row` or `column` belong to the factor that has that side.

use omnifft_ir::DType;

use super::{Location, Loops, Printed, Writer, c_type, emit, index_type};
use crate::design::matmul::{RUN, Side, Tiling};

/// Shared rows are this much longer than a tile's, so that threads which store neighbouring terms mostly use different banks.
const PADDING: usize = 4;

/// The loops of a product as parameters.
struct Indices {
    batch: Loops,
    sides: [Loops; 2],
    index: &'static str,
}

impl Tiling<'_> {
    fn sides(&self) -> [(&'static str, &Side<'_>); 2] {
        [("row", &self.rows), ("column", &self.columns)]
    }

    /// Declares what both kernels need.
    fn declare(&self, w: &mut Writer) -> Indices {
        let (matmul, real) = (self.matmul, c_type(self.matmul.dtype));
        w.needs.double = matmul.dtype == DType::F64;
        w.memory(real, "to", Location::Argument(2));
        if self.segments > 1 {
            w.memory(real, "partial", Location::Scratch(0));
        }
        w.long("matrices", matmul.batch.points() as i64);
        let operands = [(self.rows.factor, "row_matrix"), (self.columns.factor, "column_matrix"), (2, "to_matrix")];
        let side = |(name, side): (&'static str, &Side<'_>), w: &mut Writer| {
            w.long(&format!("{name}s"), side.nest.points() as i64);
            Loops::declare(w, name, side.nest, &[(0, format!("{name}_from")), (1, format!("{name}_to"))])
        };
        Indices {
            batch: Loops::declare(w, "matrix", &matmul.batch, &operands.map(|(at, name)| (at, name.into()))),
            sides: self.sides().map(|own| side(own, w)),
            index: index_type((self.results() * self.segments).max(matmul.inner.points() + 2 * RUN)),
        }
    }

    /// Opens a loop over the thread's `fetched` elements of one side's tile, each with its `term` and its `own` row or column.
    fn open_share(&self, w: &mut Writer, side: &Side<'_>) {
        let (len, depth, threads) = (side.tile_len(), self.depth, w.threads);
        emit!(w, "UNROLL for (u32 j = 0; j < {}; j++) {{", (len * depth).div_ceil(threads));
        emit!(w, "const u32 item = j * {threads} + THREAD % {threads};");
        match side.runs_along_terms {
            true => emit!(w, "const u32 term = item % {depth}, own = item / {depth};"),
            false => emit!(w, "const u32 term = item / {len}, own = item % {len};"),
        }
        emit!(w, "if (item >= {}) continue;", len * depth);
    }

    /// Loads the terms from `first` on into registers. Those past the last repeat the segment's first.
    fn fetch(&self, w: &mut Writer, first: &str, inner: &Loops, index: &str) {
        for (name, side) in self.sides() {
            self.open_share(w, side);
            inner.locate(w, index, &format!("{first} + term < end ? {first} + term : begin"));
            emit!(w, "{name}_fetched[j] = {name}_factor[{name}_starts[own] + {name}_term_at];");
            emit!(w, "}}");
        }
    }

    /// Puts those in the shared tiles, with zeros past the last.
    fn share(&self, w: &mut Writer) {
        for (name, side) in self.sides() {
            self.open_share(w, side);
            let pitch = side.tile_len() + PADDING;
            emit!(w, "{name}_tile[term * {pitch} + own] = first + term < end ? {name}_fetched[j] : 0;");
            emit!(w, "}}");
        }
    }

    /// Runs `statement` for each result of the thread, with its `r` and `c`.
    fn for_each_result(&self, w: &mut Writer, statement: &str) {
        emit!(w, "UNROLL for (int r = 0; r < {}; r++) {{", self.rows.each);
        emit!(w, "UNROLL for (int c = 0; c < {}; c++) {{ {statement} }}", self.columns.each);
        emit!(w, "}}");
    }

    /// The kernel that sums the terms of each segment.
    pub(crate) fn print(&self, mut writer: Writer) -> Printed {
        let (w, Self { rows, columns, depth, .. }) = (&mut writer, self);
        let (real, threads) = (c_type(self.matmul.dtype), w.threads);
        let Indices { batch, sides, index } = self.declare(w);
        let terms = [(rows.factor, "row_term".into()), (columns.factor, "column_term".into())];
        let inner = Loops::declare(w, "term", &self.matmul.inner, &terms);
        w.long("terms", self.matmul.inner.points() as i64);
        w.long("segment_len", self.segment_len as i64);
        w.long("row_tiles", rows.tiles() as i64);
        w.long("column_tiles", columns.tiles() as i64);
        emit!(w, "{index} segment = GROUP;");
        let mut counters = [("column_block", "column_tiles"), ("row_block", "row_tiles"), ("matrix", "matrices")];
        counters.rotate_right(usize::from(self.batch_is_near));
        for (name, count) in counters {
            emit!(w, "const {index} {name} = segment % ({index}){count}; segment /= ({index}){count};");
        }
        batch.locate(w, index, "matrix");
        for ((name, side), loops) in self.sides().into_iter().zip(&sides) {
            let len = side.tile_len();
            w.memory(real, &format!("{name}_factor"), Location::Argument(side.factor));
            emit!(w, "SHARED {real} {name}_tile[{}] __attribute__((aligned(16)));", depth * (len + PADDING));
            emit!(w, "SHARED i64 {name}_starts[{len}], {name}_targets[{len}];");
            emit!(w, "{real} {name}_fetched[{}];", (len * depth).div_ceil(threads));
            // A tile that reaches past the end repeats the last of its side.
            emit!(w, "for (u32 own = THREAD; own < {len}; own += {threads}) {{");
            emit!(w, "const i64 wanted = (i64){name}_block * {len} + own;");
            loops.locate(w, index, &format!("({index})(wanted < {name}s ? wanted : {name}s - 1)"));
            emit!(w, "{name}_starts[own] = {name}_matrix_at + {name}_from_at;");
            let target = match (self.segments, name) {
                (1, _) => format!("{name}_to_at"),
                (_, "row") => "wanted * columns".into(),
                _ => "wanted".into(),
            };
            emit!(w, "{name}_targets[own] = {target};");
            emit!(w, "}}");
        }
        let own_row = format!("THREAD / {} * {} + r", columns.threads, rows.each);
        let own_column = format!("THREAD % {0} + c * {0}", columns.threads);
        let is_long = self.segment_len.min(self.matmul.inner.points()) > 2 * RUN;
        w.needs.resident_groups = Some(if is_long { 1 } else { 2 });
        emit!(w, "{real} sums[{0}][{1}], totals[{0}][{1}];", rows.each, columns.each);
        self.for_each_result(w, "sums[r][c] = totals[r][c] = 0;");
        emit!(w, "const {index} begin = segment * ({index})segment_len;");
        emit!(w, "const {index} end = terms - begin < segment_len ? ({index})terms : begin + ({index})segment_len;");
        emit!(w, "BARRIER;");
        self.fetch(w, "begin", &inner, index);
        emit!(w, "for ({index} first = begin; first < end; first += {depth}) {{");
        emit!(w, "BARRIER;");
        self.share(w);
        emit!(w, "BARRIER;");
        // The next terms travel while these are multiplied.
        self.fetch(w, &format!("first + {depth}"), &inner, index);
        emit!(w, "UNROLL for (int term = 0; term < {depth}; term++) {{");
        let [row_pitch, column_pitch] = [rows, columns].map(|side| side.tile_len() + PADDING);
        let product =
            format!("row_tile[term * {row_pitch} + {own_row}] * column_tile[term * {column_pitch} + {own_column}]");
        self.for_each_result(w, &format!("sums[r][c] += {product};"));
        emit!(w, "}}");
        if is_long {
            emit!(w, "if ((first + {depth}) % {RUN} == 0) {{");
            self.for_each_result(w, "totals[r][c] += sums[r][c]; sums[r][c] = 0;");
            emit!(w, "}}");
        }
        emit!(w, "}}");
        let target = if self.segments > 1 {
            "partial + ((i64)segment * matrices + matrix) * rows * columns"
        } else {
            "to + to_matrix_at"
        };
        emit!(w, "GLOBAL {real}* target = {target};");
        for (name, side) in self.sides() {
            let len = side.tile_len();
            emit!(
                w,
                "const u32 {name}s_left = {name}s - (i64){name}_block * {len} < {len} ? {name}s - (i64){name}_block * {len} : {len};"
            );
        }
        let sum = if is_long { "totals[r][c] + sums[r][c]" } else { "sums[r][c]" };
        emit!(w, "i64 row_places[{}], column_places[{}];", rows.each, columns.each);
        self.for_each_result(
            w,
            &format!("row_places[r] = row_targets[{own_row}]; column_places[c] = column_targets[{own_column}];"),
        );
        let exists = format!("({own_row} < rows_left) & ({own_column} < columns_left)");
        self.for_each_result(w, &format!("if ({exists}) target[row_places[r] + column_places[c]] = {sum};"));
        writer.finish(self.segments * self.matmul.batch.points() * rows.tiles() * columns.tiles())
    }

    /// The kernel that adds up the segments, with a thread for each result.
    pub(crate) fn print_closing(&self, mut writer: Writer) -> Printed {
        let w = &mut writer;
        let (Indices { batch, sides, index }, threads) = (self.declare(w), w.threads);
        w.long("segments", self.segments as i64);
        emit!(w, "const i64 result = (i64)GROUP * {threads} + THREAD, results = matrices * rows * columns;");
        emit!(w, "if (result < results) {{");
        emit!(w, "{} sum = 0;", c_type(self.matmul.dtype));
        emit!(w, "for (i64 segment = 0; segment < segments; segment++) sum += partial[segment * results + result];");
        emit!(w, "const i64 column = result % columns, row = result / columns % rows;");
        batch.locate(w, index, &format!("({index})(result / columns / rows)"));
        sides[0].locate(w, index, &format!("({index})row"));
        sides[1].locate(w, index, &format!("({index})column"));
        emit!(w, "to[to_matrix_at + row_to_at + column_to_at] = sum;");
        emit!(w, "}}");
        writer.finish(self.results().div_ceil(threads))
    }
}
