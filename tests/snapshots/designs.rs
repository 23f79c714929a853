//! The passes that the GPU generator designs for an H200.

use std::collections::{BTreeSet, HashSet};

use omnifft::backend::{Dim, Direction, FftBackend, Kind, Precision, Problem};
use omnifft::{Array, ArrayExpr, Complex32, Complex64, Expr, Plan, Result, Sample, TrigType, explain, fuse, gpu};
use omnifft_core::internal::{FullProblem, Request};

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
        forward::<Complex32>(&mut snapshot, [1, 65_537, 256])?;
        for shape in [[4096, 4096, 1], [16, 1 << 20, 1], [1, 1024, 1], [64, 512, 512], [1, 8192, 2048]] {
            forward::<Complex64>(&mut snapshot, shape)?;
        }
        for shape in [&[16, 16][..], &[64, 64], &[128, 128], &[256, 256], &[16, 16, 16], &[64, 64, 64]] {
            let plan = Plan::<Complex32>::builder(shape).batch(1024).build()?;
            snapshot.add(format_args!("{plan:?}"), plan.explain()?);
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

#[test]
fn a_new_batch_count_compiles_nothing() -> Result<()> {
    let scheme = paper::scheme("generated");
    let count = || paper::COMPILED.with_borrow(HashSet::len);
    for shape in [&[12][..], &[384], &[1013], &[40_961], &[200_000], &[48, 48]] {
        let plan = |batch: usize| Plan::<f32>::builder(shape).batch(batch).scheme(&scheme).build().map(|_| count());
        let (before, first) = (count(), plan(1)?);
        assert!(first > before);
        assert_eq!([plan(2)?, plan(7)?, plan(64)?, plan(1001)?], [first; 4], "{shape:?}");
    }
    let envelope = fuse(|x: Expr<f32>| x.rfft().pad_to(384).ifft().norm());
    let call = |batch: usize| scheme.run(|| envelope.apply(&Array::<f32>::zeros([batch, 384])?).map(|_| count()));
    assert_eq!([call(2)?; 3], [call(7)?, call(64)?, call(100_001)?]);
    Ok(())
}

/// Wisdom files hold these ids, so a change to them must be meant.
#[test]
fn proposals_have_costs_and_stable_distinct_ids() {
    let scheme = paper::scheme("generated");
    for (len, first, passes) in
        [(1024, "s32x32l1t32", 1), (1021, "b32x32x2l1t64", 1), (44_100, "s25x14l16t224-s18x7l32t128", 2)]
    {
        let line = Dim { len, input_stride: 1, output_stride: 1 };
        let lines = Dim { len: (1usize << 24).div_ceil(len), input_stride: len as isize, output_stride: len as isize };
        let problem = Problem::of_lines(Kind::Complex, Direction::Forward, Precision::Single, line, lines);
        let request = Request::Plain(FullProblem::bare(problem.clone()).into());
        // SAFETY: nothing is built.
        let proposals = Vec::from_iter(unsafe { paper::GENERATED.propose(&request, &scheme) }.unwrap());
        assert_eq!(proposals[0].id, first);
        assert_eq!(proposals[0].seconds, Some(f64::from(passes) * gpu::pass_seconds(&problem)));
        assert_eq!(proposals[0].seconds, paper::GENERATED.cost(&problem, &scheme));
        let ids = BTreeSet::from_iter(proposals.iter().map(|proposal| &proposal.id));
        let descriptions = BTreeSet::from_iter(proposals.iter().map(|proposal| &proposal.description));
        assert!(proposals.len() > 10 && [ids.len(), descriptions.len()] == [proposals.len(); 2], "{ids:?}");
    }
}
