//! How the solvers simplify what a backend declines.

use omnifft::{Array, Complex, Complex32, Complex64, Norm, Plan, Result, Sample, TrigType, explain, f16};

use crate::{Snapshot, paper};

fn both_ways<T: Sample, S: Sample>(snapshot: &mut Snapshot, plan: Result<Plan<T, S>>) -> Result<()> {
    let plan = plan?;
    snapshot.add(format_args!("{plan:?}"), plan.explain()?);
    Ok(())
}

fn call(snapshot: &mut Snapshot, title: &str, call: impl FnOnce() -> Result<()>) -> Result<()> {
    let (outcome, steps) = explain(call);
    snapshot.add(title, steps);
    outcome
}

fn packed(snapshot: &mut Snapshot) -> Result<()> {
    both_ways(snapshot, Plan::<Complex32>::new(1))?;
    both_ways(snapshot, Plan::<Complex32>::builder(16).batch(3).build())?;
    both_ways(snapshot, Plan::<Complex64>::builder(13).norm(Norm::Ortho).build())?;
    both_ways(snapshot, Plan::<f32>::builder(16).batch(3).build())?;
    both_ways(snapshot, Plan::<Complex32>::new([4, 8]))?;
    both_ways(snapshot, Plan::<f64>::new([6, 4, 8]))?;
    both_ways(snapshot, Plan::<Complex32>::builder([2, 1024, 512]).axes(1).build())?;
    both_ways(snapshot, Plan::<Complex<f16>>::new(16))?;
    both_ways(snapshot, Plan::<f32>::builder(16).spectrum::<Complex64>().build())?;
    for (kind, norm) in [(TrigType::I, Norm::Backward), (TrigType::II, Norm::Ortho), (TrigType::IV, Norm::None)] {
        let plan = Plan::<f32>::builder(16).norm(norm).build_dst(kind)?;
        snapshot.add(format_args!("{plan:?}"), plan.explain()?);
    }
    Ok(())
}

fn arranged(snapshot: &mut Snapshot) -> Result<()> {
    let (input, mut output) = (Array::<Complex32>::zeros(64)?, Array::<Complex32>::zeros(64)?);
    let (line, square) = (Plan::<Complex32>::builder(32).crop_or_pad().build()?, Plan::<Complex32>::new([8, 8])?);
    call(snapshot, "reversed", || line.fft(&input.view().step_by(0, -2)?, &mut output.view_mut().step_by(0, 2)?))?;
    call(snapshot, "misaligned", || line.fft(&input.slice(0, 1..33)?, &mut output.view_mut().slice(0, 3..35)?))?;
    call(snapshot, "padded", || line.ifft(&input.slice(0, ..20)?, &mut output.view_mut().slice(0, ..32)?))?;
    call(snapshot, "in place", || square.fft_in_place(&mut output))?;
    let real = Plan::<f32>::builder(30).batch(4).build()?;
    call(snapshot, "real in place", || real.fft_in_place(&mut output).and(real.ifft_in_place(&mut output)))?;
    let (plane, mut reals) = (Plan::<f32>::builder([16, 16]).crop_or_pad().build()?, Array::<f32>::zeros(256)?);
    call(snapshot, "padded plane", || plane.ifft(&input.view().reshape([8, 8])?, &mut reals))
}

#[test]
fn recipes() -> Result<()> {
    for backend in ["minimal", "vendor", "generated"] {
        let mut snapshot = Snapshot::default();
        paper::scheme(backend).run(|| packed(&mut snapshot).and_then(|()| arranged(&mut snapshot)))?;
        snapshot.check(&format!("recipes-{backend}"));
    }
    Ok(())
}
