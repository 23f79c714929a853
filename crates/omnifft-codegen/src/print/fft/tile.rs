//! Prints how a work group finds its tile, and a thread its line in that.
//!
//! The last tile may hang over the end. Its lines that are not *live* repeat the last place that is, so that no load waits on a
//! branch. They store nothing: a compiler may round each copy of an unrolled loop in its own way, so the bits would be a race.

use super::Printer;
use crate::design::pass::{Pass, PassAccess};
use crate::design::tile::{Mirror, groups};
use crate::design::transform::LineTransform;
use crate::print::{Loops, Writer, emit, index_type};

/// Finds this work group's tile, for a kernel with this first pass and this last. Returns the number of work groups.
pub(super) fn declare(w: &mut Writer, first: (&LineTransform, &Pass), last: (&LineTransform, &Pass)) -> usize {
    let ((transform, pass), groups) = (first, groups(first, last));
    w.long("places", pass.tile.places(&transform.batch, pass.segments) as i64);
    let indices =
        (0..transform.outer.len()).filter(|_| transform.hooked.is_some()).map(|number| format!("outer{number}"));
    let names = ["in", "out", "segment", "place"].map(String::from).into_iter().chain(indices);
    Loops::declare(w, "i", &groups, &Vec::from_iter(names.enumerate())).locate(w, index_type(groups.points()), "GROUP");
    emit!(w, "const u32 thread = THREAD % {};", pass.geometry.threads);
    emit!(w, "const u32 live = places - place_at < {0} ? places - place_at : {0};", pass.width());
    groups.points()
}

impl Printer<'_> {
    /// Whether the tile may hang over the end.
    pub(super) fn is_ragged(&self) -> bool {
        let (width, places) = (self.pass.width(), self.pass.task.extent.places);
        !self.is_whole_tile && width > 1 && !places.is_some_and(|places| places.is_multiple_of(width))
    }

    /// Prints `body` twice: for a whole tile, where no test of a line keeps the loads of its items apart, and for the last.
    pub(super) fn whole_or_ragged(&mut self, body: impl Fn(&mut Self)) {
        emit!(self.writer, "if (live == {}) {{", self.pass.width());
        self.is_whole_tile = true;
        body(self);
        self.is_whole_tile = false;
        emit!(self.writer, "}} else {{");
        body(self);
        emit!(self.writer, "}}");
    }

    /// For the tile's line number `line`, defines its `place`, its `segment`, whether it `is_live`, its index `within…`
    /// along each loop of a block, and that `block`.
    pub(super) fn place_line(&mut self) {
        let is_ragged = self.is_ragged();
        let (Pass { task, tile, geometry, .. }, width, w) = (self.pass, self.pass.width(), &mut self.writer);
        let mut faster = 1;
        let mut digit = |len: usize| {
            let quotient = format!("(u32)line / {faster}");
            faster *= len;
            if faster == geometry.lines { quotient } else { format!("{quotient} % {len}") }
        };
        for (number, &at) in tile.loops.iter().enumerate() {
            match tile.cut == Some(at) {
                true => emit!(w, "int place = {};", digit(width)),
                false => emit!(w, "const int within{number} = {};", digit(self.transform.batch[at])),
            }
        }
        if tile.cut.is_none() {
            emit!(w, "int place = {};", digit(width));
        }
        if is_ragged {
            emit!(w, "bool is_live = place < live;");
            emit!(w, "place = is_live ? place : live - 1;");
        } else {
            emit!(w, "bool is_live = true;");
        }
        if let Some(pitch) = task.block_pitch() {
            emit!(w, "LOCAL real2* block = tile + place * {pitch};");
        }
        let number = match tile.cut {
            _ if self.pass.segments == 1 => "0",
            Some(_) => "segment_at",
            None => "segment_at + place",
        };
        match tile.mirror {
            Some(mirror) => self.place_in_pair(mirror, number),
            None => emit!(w, "const {} segment = {number};", self.unsigned),
        }
    }

    /// The first half of a tile has the first segment of each pair, and the other half the second.
    fn place_in_pair(&mut self, Mirror { first, second }: Mirror, number: &str) {
        let (segments, width, unsigned, w) = (self.pass.segments, self.pass.width(), self.unsigned, &mut self.writer);
        emit!(w, "const {unsigned} pair_number = {number};");
        emit!(w, "const bool is_own_image = {} && pair_number == 0;", first == second);
        let other = if segments.is_multiple_of(2) { segments / 2 } else { 0 };
        let upper = format!("is_own_image ? {} : {} - pair_number", second + other, second + segments);
        emit!(w, "const {unsigned} segment = (line < {width} ? {first} + pair_number : {upper}) % {segments};");
        if other == 0 {
            emit!(w, "is_live &= line < {width} || !is_own_image;");
        }
    }

    /// The line of the tile that has the opposites of this line's bins.
    pub(super) fn mirror_line(&self) -> String {
        match self.pass.tile.mirror {
            Some(_) => format!("(is_own_image ? line : line ^ {})", self.pass.width()),
            None => "line".into(),
        }
    }

    /// The line's index along each batch loop, not counting the origin.
    pub(super) fn batch_index(&self) -> Vec<String> {
        let index = |at| match self.transform.outer.iter().position(|&outer| outer == at) {
            Some(number) if self.pass.tile.cut == Some(at) => format!("(outer{number}_at + place)"),
            Some(number) => format!("outer{number}_at"),
            None => format!("(i64)within{}", self.pass.tile.loops.iter().take_while(|&&own| own != at).count()),
        };
        (0..self.transform.batch.len()).map(index).collect()
    }

    /// Points `pointer` at the line in `operand`.
    pub(super) fn locate_line(&mut self, access: &PassAccess, pointer: &str, operand: &str) {
        let (tile, space) = (&self.pass.tile, if access.is_block { "LOCAL" } else { "GLOBAL" });
        let element = format!("{space} {}*", self.element_type(access));
        let mut line = match tile.cut {
            _ if access.is_block => format!("({element})block"),
            Some(_) => format!("{operand} + {operand}_at + (i64)place * {operand}_distance"),
            None => format!("{operand} + {operand}_at"),
        };
        for (number, &at) in tile.loops.iter().enumerate().filter(|(_, at)| Some(**at) != tile.cut) {
            line += &format!(" + (i64)within{number} * {}", access.loop_strides[at]);
        }
        emit!(self.writer, "{element} {pointer} = {line};");
    }
}
