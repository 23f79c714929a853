//! The passes that the GPU generator designs for an H200.

use omnifft::{Array, Complex32, Complex64, Plan, Result, Sample, TrigType, explain};

use crate::{Snapshot, paper};

/// The forward transform along the middle axis.
fn forward<T: Sample>(snapshot: &mut Snapshot, shape: [usize; 3]) -> Result<()> {
    let plan = Plan::<T>::builder(shape).axes(1).lazy().build()?;
    let (signal, mut spectrum) = (Array::<T>::zeros(shape)?, Array::zeros(plan.spectrum_shape())?);
    let (outcome, steps) = explain(|| plan.fft(&signal, &mut spectrum));
    snapshot.add(format_args!("{} along the middle of {shape:?}", T::DTYPE), steps);
    outcome
}

#[test]
fn gpu_designs() -> Result<()> {
    let mut snapshot = Snapshot::default();
    paper::scheme("generated").run(|| {
        for len in [8, 64, 97, 1000, 1021, 1024, 4096, 16_384, 44_100, 65_536, 65_537, 1 << 20, 1 << 24] {
            let rows = (1usize << 24).div_ceil(len);
            forward::<Complex32>(&mut snapshot, [rows, len, 1])?;
            forward::<f32>(&mut snapshot, [rows, len, 1])?;
        }
        for shape in [[4096, 4096, 1], [16, 1 << 20, 1], [1, 1024, 1], [64, 512, 512], [1, 8192, 2048]] {
            forward::<Complex64>(&mut snapshot, shape)?;
        }
        for kind in [TrigType::I, TrigType::II, TrigType::IV] {
            let plan = Plan::<f32>::builder(1024).batch(4096).build_dct(kind)?;
            snapshot.add(format_args!("{plan:?}"), plan.explain()?);
        }
        Result::<()>::Ok(())
    })?;
    snapshot.check("designs");
    Ok(())
}
