//! Whether a recipe is right when an output is the very memory of an argument.

use crate::program::{MapKind, Recipe, Section, Step};
use crate::spec::Place;

/// Whether `step` reads each element of `argument` only to write the same element of `output`, as a ufunc in place does.
fn updates(step: &Step, argument: usize, output: usize) -> bool {
    let Step::Map { formula, stores, kind: MapKind::Strided, .. } = step else { return false };
    let [Place { buffer, at, .. }] = &stores[..] else { return false };
    *buffer == output && formula.places().all(|place| place.buffer != argument || place.at == *at)
}

/// Whether `recipe` is done with each element of the slot `argument` before it writes that of the slot `output`.
pub(super) fn reads_before_writing(recipe: &Recipe, argument: usize, output: usize) -> bool {
    let mut is_written = false;
    for Section { steps, pieces } in &recipe.sections {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for step in steps {
            let read = Vec::from_iter(step.reads().into_iter().filter(|place| place.buffer == argument));
            let written = Vec::from_iter(step.writes().into_iter().filter(|place| place.buffer == output));
            if !read.is_empty() && (is_written || !(written.is_empty() || updates(step, argument, output))) {
                return false;
            }
            is_written |= !written.is_empty();
            reads.extend(read);
            writes.extend(written);
        }
        // A later piece reads after an earlier one has written, so each must keep to its own rows.
        if pieces.is_some()
            && !reads.is_empty()
            && !writes.is_empty()
            && !reads.iter().chain(&writes).all(|place| place.by_row)
        {
            return false;
        }
    }
    true
}
