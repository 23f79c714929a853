//! What the solvers, the scheduler and the GPU designer decide, compared with the text in `expected/`.
//!
//! Decisions are plain data, so these tests need no hardware: they plan for a device that exists only on `paper`.

mod contest;
mod designs;
mod layers;
mod paper;
mod recipes;
mod schedules;

use std::fmt::{Display, Write};

/// The text of one file in `expected/`.
#[derive(Default)]
struct Snapshot(String);

impl Snapshot {
    fn add(&mut self, title: impl Display, decision: impl Display) {
        writeln!(self.0, "# {title}\n{decision}\n").unwrap();
    }

    fn check(&self, name: &str) {
        expect_test::expect_file![format!("expected/{name}.txt")].assert_eq(&self.0);
    }
}
