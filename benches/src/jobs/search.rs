//! The search of the example `matched_filter`: from strain and templates, through the density, to triggers with their χ².

#[allow(dead_code)] // The example uses the rest.
#[path = "../../../crates/omnifft/examples/matched_filter"]
mod example {
    pub mod input;
    pub mod inspiral;
    pub mod search;
}

use std::path::PathBuf;

use omnifft::series::{TimeSeries, Trigger};
use omnifft::{Array, Complex32, Scheme};

use self::example::{input, inspiral};
use crate::Result;
use crate::python::{Python, Sent};
use crate::race::{Statistic, Times, race};
use crate::report::Report;

/// GW150914 from the tests' data if that is there, and else a simulated merger. Then so many templates.
fn inputs(templates: usize) -> Result<(TimeSeries<f32>, Array<Complex32>)> {
    let folder = std::env::var_os("OMNIFFT_TEST_DATA").map_or("../shared/data".into(), PathBuf::from);
    let file = folder.join("ligo/GW150914_H1.npy");
    let strain = if file.exists() {
        input::read_strain(&file)?
    } else {
        eprintln!("search: simulating the strain, since there is no {}", file.display());
        input::simulate().0
    };
    let bank = inspiral::chirps::<f64>(&inspiral::chirp_masses(templates), strain.len())?.cast()?;
    Ok((inspiral::condition(&strain)?, bank))
}

/// A bank takes its templates, so this copies them.
fn search(strain: &TimeSeries<f32>, templates: &Array<Complex32>) -> Result<Vec<Trigger>> {
    Ok(inspiral::triggers(&inspiral::bank(strain, templates.try_clone()?)?, strain)?)
}

fn on_cpu() -> Result<Times> {
    let ((strain, templates), mut python) = (inputs(128)?, Python::named_by("OMNIFFT_PYCBC_PYTHON"));
    let peers = python.load_any("search", &[Sent::new(&strain.data().view())?, Sent::new(&templates.view())?], &[])?;
    let names = [&["ours"][..], &peers].concat();
    let times = race(&names, Statistic::Minimum, |index, calls| match index {
        0 => (0..calls).try_for_each(|_| search(&strain, &templates).map(drop)),
        _ => python.run(names[index], calls),
    })?;
    let ours =
        Vec::from_iter(search(&strain, &templates)?.iter().map(|found| [found.template as f64, found.sample as f64]));
    for peer in peers {
        if !python
            .result::<f64>(peer, i32::MAX as usize)?
            .chunks(5)
            .map(|row| [row[0], row[1]])
            .eq(ours.iter().copied())
        {
            return Err(format!("{peer} has other triggers").into());
        }
    }
    Ok(times)
}

fn on_gpu(templates: usize) -> Result<Times> {
    let (strain, templates) = inputs(templates)?;
    race(&["ours"], Statistic::Median, |_, calls| (0..calls).try_for_each(|_| search(&strain, &templates).map(drop)))
}

pub fn run(report: &mut Report) -> Result<()> {
    report.case("cpu/search", || "cpu:1".parse::<Scheme>()?.run(on_cpu))?;
    if !report.wants_some("gpu/search") {
        return Ok(());
    }
    match "cuda".parse::<Scheme>() {
        Ok(cuda) => [128, 4096]
            .into_iter()
            .try_for_each(|count| report.case(&format!("gpu/search/{count}"), || cuda.run(|| on_gpu(count)))),
        Err(why) => report.missing("gpu/search", why),
    }
}
