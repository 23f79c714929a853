//! Reads the manual's tables, so that what they say is what is tested.

use std::collections::{BTreeMap, BTreeSet};

use omnifft_tests::{DEVICES, Outcome};

use super::catalogue;

const MATH: &str = include_str!("../../../docs/math.md");
const LIBDEVICE: &str = include_str!("../../../docs/libdevice.md");

/// The cells of each row under `heading` whose first cell has code in it.
fn rows(page: &'static str, heading: &str) -> Vec<Vec<&'static str>> {
    let section = page.split("\n#").find(|section| section.trim_start_matches(['#', ' ']).starts_with(heading));
    let cells = |line: &'static str| line.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>();
    section.unwrap().lines().filter(|line| line.starts_with('|')).skip(2).map(cells).collect()
}

/// The names in a cell. In a cell that starts with "complex", each gets that prefix.
fn names(cell: &str) -> Vec<String> {
    let prefix = if cell.starts_with("complex") { "complex_" } else { "" };
    cell.split('`').skip(1).step_by(2).map(|name| format!("{prefix}{name}")).collect()
}

/// The bound in ULP. A function that the table leaves out is exact.
pub fn bound(function: &str, device: &str, is_single: bool) -> f64 {
    let column = 1 + DEVICES.iter().position(|&known| known == device).unwrap();
    let row = rows(MATH, "Error bounds").into_iter().find(|row| names(row[0]).iter().any(|name| name == function));
    row.map_or(0.0, |row| row[column].split('/').nth(usize::from(!is_single)).unwrap().trim().parse().unwrap())
}

/// Whether the manual says that this function misses the allowance of NumPy's validation sets.
pub fn is_looser(function: &str, device: &str, is_single: bool) -> bool {
    let lists = |row: &Vec<&str>| names(row[2 - usize::from(is_single)]).iter().any(|name| name == function);
    rows(MATH, "NumPy's validation sets").iter().any(|row| names(row[0]) == [device] && lists(row))
}

pub fn lists_the_catalogue() -> Outcome {
    let (entries, mut mapping) = (catalogue::entries(), BTreeMap::<&str, BTreeSet<&str>>::new());
    for entry in entries.iter().filter(|entry| !entry.libdevice.is_empty()) {
        mapping.entry(entry.function).or_default().extend(entry.libdevice.iter().map(String::as_str));
    }
    let row = |(function, names): (&&str, &BTreeSet<&str>)| {
        format!("| `{}` | `{function}` |\n", names.iter().copied().collect::<Vec<_>>().join("`, `"))
    };
    let table: String = mapping.iter().map(row).collect();
    assert!(LIBDEVICE.ends_with(&format!("|---|---|\n{table}")), "docs/libdevice.md should end with:\n{table}");
    for name in rows(MATH, "Error bounds").iter().flat_map(|row| names(row[0])) {
        assert!(entries.iter().any(|entry| entry.function == name), "nothing tests the bound of {name}");
    }
    Ok(())
}
