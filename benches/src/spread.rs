//! Complex `f32` from host memory to host memory: on `cuda`, on its GPU named twice, within a memory limit, and for a batch
//! through CuPy.

use omnifft::{Complex32, Plan, Scheme, View};

use crate::Result;
use crate::gpu::BYTES;
use crate::python::Python;
use crate::race::{Statistic, Times, check_agreement, noise, race};
use crate::report::Report;

const POINTS: usize = BYTES / size_of::<Complex32>() / 2;

const CASES: [(&str, &[usize], usize); 3] =
    [("batch", &[1024], POINTS / 1024), ("plane", &[8192, POINTS / 8192], 1), ("line", &[POINTS], 1)];

fn race_schemes(case: &str, shape: &[usize], batch: usize, one: &Scheme) -> Result<Times> {
    let schemes = [one.clone(), "cuda:0,0".parse()?, one.with_memory_limit(BYTES / 8)?];
    let plan = |scheme: &Scheme| Plan::<Complex32>::builder(shape).batch(batch).scheme(scheme).lazy().build();
    let (plans, mut names) =
        (schemes.iter().map(plan).collect::<Result<Vec<_>, _>>()?, vec!["ours", "twice", "limited"]);
    let (input, mut outputs) = (noise::<Complex32>(POINTS), vec![vec![Complex32::ZERO; POINTS]; 3]);
    let python = &mut Python::default();
    if batch > 1 {
        names.extend(python.load(case, &[View::new(&input).reshape([batch, shape[0]])?], &[])?);
    }
    let times = race(&names, Statistic::Median, |index, calls| match plans.get(index) {
        Some(plan) => Ok((0..calls).try_for_each(|_| plan.fft(&input, &mut outputs[index]))?),
        None => python.run(names[index], calls),
    })?;
    (1..3).try_for_each(|index| check_agreement(names[index], &outputs[0], &outputs[index])).map(|()| times)
}

pub fn run(report: &mut Report) -> Result<()> {
    if !report.wants_some("gpu/host") {
        return Ok(());
    }
    match "cuda".parse::<Scheme>() {
        Ok(one) => CASES.iter().try_for_each(|&(name, shape, batch)| {
            let case = format!("gpu/host/{name}");
            report.case(&case, || race_schemes(&case, shape, batch, &one))
        }),
        Err(why) => report.missing("gpu/host", why),
    }
}
