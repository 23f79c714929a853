//! Progress on standard error. It shows only on a terminal, and is wiped when it is dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

/// A bar for `total` units of work, with `count` as the template of the figures beside it.
pub fn bar(doing: &str, count: &str, total: u64) -> ProgressBar {
    styled(ProgressBar::new(total), &format!("{doing} {{wide_bar}} {count} {{elapsed}}"))
}

pub fn bytes(doing: &str, total: u64) -> ProgressBar {
    bar(doing, "{bytes}/{total_bytes}", total)
}

pub fn spinner(doing: &str) -> ProgressBar {
    styled(ProgressBar::new_spinner(), &format!("{doing} {{spinner}} {{elapsed}}"))
}
