//! Says where in a function an error arose.

use crate::Error;
use crate::spec::Instruction;

/// The most operands that a message lists.
const LISTED: usize = 6;

/// `error`, with the place of instruction number `failed` and what it was given. `shape` gives that of an earlier value.
pub(super) fn blame<'a>(
    error: Error,
    instructions: &[Instruction<'_>],
    arguments: usize,
    failed: usize,
    shape: impl Fn(usize) -> &'a [usize],
) -> Error {
    let Error::InvalidArgument(message) = error else { return error };
    let name = |value: usize| match value.checked_sub(arguments).map(|number| &instructions[number]) {
        None => format!("argument {}", value + 1),
        Some(Instruction::Operate { operation, location, .. }) => format!("`{}` at {location}", operation.name()),
        Some(Instruction::Math { .. }) => "earlier math".into(),
    };
    // Math has no place of its own, so it goes by what it was made from.
    let origins = |value: usize| match value.checked_sub(arguments).map(|number| &instructions[number]) {
        Some(Instruction::Math { inputs, against, .. }) => if against.is_empty() { inputs } else { against }.clone(),
        _ => vec![value],
    };
    let list = |values: Vec<usize>| {
        let each =
            values.iter().rev().take(LISTED).rev().map(|&value| format!("{:?} from {}", shape(value), name(value)));
        Vec::from_iter(each).join(" and ")
    };
    Error::InvalidArgument(match &instructions[failed] {
        Instruction::Math { .. } => format!("{message}, in math on {}", list(origins(arguments + failed))),
        Instruction::Operate { inputs, .. } => {
            let operands = list(inputs.iter().flat_map(|&input| origins(input)).collect());
            format!("{message}, in {} on {operands}", name(arguments + failed))
        }
    })
}
