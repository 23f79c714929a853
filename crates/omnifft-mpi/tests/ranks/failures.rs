//! What goes wrong on one rank is an error on all, after which the plan and the communicator still work.

use std::fmt::Debug;
use std::sync::atomic::Ordering::Relaxed;

use omnifft::{Complex32, Complex64, Error, Norm, Result, Scheme, View};
use omnifft_mpi::mpi::raw::{AsRaw, FromRaw};
use omnifft_mpi::mpi::topology::{InterCommunicator, SimpleCommunicator};
use omnifft_mpi::mpi::traits::Communicator;
use omnifft_mpi::{Plan, all_ok, mpi};
use omnifft_tests::{Outcome, assert_invalid};

use crate::allocator;
use crate::case::{Case, filled};
use crate::faulty::{CODE, COUNTDOWN, PLANNING_FAILS};
use crate::launch::{World, finish};

const CUBE: Case = Case::new(&[8, 8, 8]);

fn is_last(world: &World) -> bool {
    world.rank() == world.size() - 1
}

fn forward(plan: &Plan<'_, Complex64>) -> Result<()> {
    filled(plan.spectrum_block(), |output| plan.fft(&vec![Complex64::ONE; plan.signal_block().len()], output)).map(drop)
}

fn inverse(plan: &Plan<'_, Complex64>) -> Result<()> {
    filled(plan.signal_block(), |output| plan.ifft(&vec![Complex64::ONE; plan.spectrum_block().len()], output))
        .map(drop)
}

pub fn different_options(world: &World) -> Outcome {
    let (last, build) = (world.size() - 1, |case: Case| case.builder::<Complex64>(world).build().map(drop));
    let odd_ones: [(&dyn Fn() -> Result<()>, &str); 10] = [
        (&|| build(Case::new(&[8, 8, 9])), "[8, 8, 9]"),
        (&|| build(Case::new(&[8, 64])), "[8, 64]"),
        (&|| build(Case::new(&[8, 0, 8])), "[8, 0, 8]"),
        (&|| build(Case::new(&[8; 200])), "[8, 8, 8, 8"),
        (&|| build(Case { norm: Norm::Ortho, ..CUBE }), "ortho"),
        (&|| build(Case { transposed: true, ..CUBE }), "transposed"),
        (&|| build(Case { pencils: Some([1, world.size() as usize]), ..CUBE }), "pencils"),
        (&|| build(Case { piece_bytes: Some(4321), ..CUBE }), "4321"),
        (&|| CUBE.builder::<Complex32>(world).build().map(drop), &omnifft::DType::C32.to_string()),
        (&|| CUBE.builder::<f64>(world).build().map(drop), &format!("for {} of", omnifft::DType::F64)),
    ];
    for (odd_one, text) in odd_ones {
        let result = if is_last(world) { odd_one() } else { build(CUBE) };
        assert_invalid(result.clone(), &format!("but rank {last} for"));
        assert_invalid(result, text);
        CUBE.check::<f64>(world)?;
    }
    Ok(())
}

pub fn invalid_options(world: &World) -> Outcome {
    for (case, text) in [
        (Case::new(&[]), "needs 2 or 3 axes"),
        (Case::new(&[8]), "needs 2 or 3 axes"),
        (Case::new(&[2, 2, 2, 2]), "needs 2 or 3 axes"),
        (Case::new(&[8, 0]), "at least 1"),
        (Case::new(&[usize::MAX, 2]), "too large"),
        (Case::new(&[1 << 20, 1 << 20, 1 << 20]), "too large"),
        (Case { pencils: Some([1, world.size() as usize]), ..Case::new(&[8, 8]) }, "pencils need 3 axes"),
        (Case { pencils: Some([3, 1]), ..CUBE }, "3×1 pencils need one rank each"),
        (Case { pencils: Some([0, 2]), ..CUBE }, "0×2 pencils need one rank each"),
        (Case { pencils: Some([usize::MAX, 2]), ..CUBE }, "pencils need one rank each"),
    ] {
        assert_invalid(case.builder::<f32>(world).build(), text);
    }
    let scheme = all_ok(world, if is_last(world) { "cpy" } else { "cpu" }.parse::<Scheme>());
    assert!(matches!(&scheme, Err(Error::UnknownName { name, .. }) if name == "cpy"), "{scheme:?}");
    CUBE.check::<f32>(world)
}

/// Each of two ranks is a group of its own.
pub fn two_groups(world: &World) -> Outcome {
    let (own, mut raw) = (SimpleCommunicator::self_comm(), world.as_raw());
    // SAFETY: both ranks call it with live communicators, and the new handle gets one owner.
    let groups = unsafe {
        mpi::ffi::MPI_Intercomm_create(own.as_raw(), 0, world.as_raw(), 1 - world.rank(), 0, &mut raw);
        InterCommunicator::from_raw(raw)
    };
    assert_invalid(Plan::<f32>::new(&groups, CUBE.shape), "must be one group");
    CUBE.check::<f32>(world)
}

pub fn wrong_operands(world: &World) -> Outcome {
    let (plan, extra) = (CUBE.builder::<f64>(world).build()?, usize::from(is_last(world)));
    let (reals, bins) = (plan.signal_block().len(), plan.spectrum_block().len());
    let (signal, spectrum) = (|len| vec![0.0; len], |len| vec![Complex64::ZERO; len]);
    let (flat, shape) = (signal(reals), if is_last(world) { [reals / 8, 8, 1] } else { [reals / 64, 8, 8] });
    for (result, text) in [
        (plan.fft(&signal(reals + extra), &mut spectrum(bins)), " fft needs an input of"),
        (plan.fft(&signal(reals), &mut spectrum(bins - extra)), " fft needs an output of"),
        (plan.ifft(&spectrum(bins * (1 - extra)), &mut signal(reals)), "ifft needs an input of"),
        (plan.ifft(&spectrum(bins), &mut signal(reals + extra)), "ifft needs an output of"),
        (plan.fft(&View::new(&flat).reshape(shape)?, &mut spectrum(bins)), "needs an input of shape"),
    ] {
        assert_invalid(result.clone(), &format!("on rank {}, ", world.size() - 1));
        assert_invalid(result, text);
    }
    assert_eq!(plan.bytes_sent(), 0);
    CUBE.check_plan(world, &plan)
}

pub fn different_calls(world: &World) -> Outcome {
    let (plan, twin) = (Plan::new(world, CUBE.shape)?, Plan::new(world, CUBE.shape)?);
    let odd_ones: [(&dyn Fn() -> Result<()>, &str); 4] = [
        (&|| inverse(&plan), "rank 1 for the ifft of plan 1"),
        (&|| forward(&twin), "rank 1 for the fft of plan 2"),
        (&|| Plan::<f32>::new(world, CUBE.shape).map(drop), "rank 1 for a plan"),
        (&|| all_ok(world, Ok(())), "rank 1 for all_ok"),
    ];
    for (odd_one, text) in odd_ones {
        assert_invalid(if world.rank() == 1 { odd_one() } else { forward(&plan) }, text);
        CUBE.check_plan(world, &plan)?;
    }
    Ok(())
}

#[track_caller]
fn assert_fault<R: Debug>(result: Result<R>, expected: &str) {
    assert!(matches!(&result, Err(Error::Vendor { call, code: CODE, .. }) if call == expected), "{result:?}");
}

pub fn local_plans_and_transforms(world: &World) -> Outcome {
    let scheme: Scheme = if world.rank() == 1 { "faulty" } else { "cpu:1" }.parse()?;
    PLANNING_FAILS.store(true, Relaxed);
    assert_fault(CUBE.builder::<Complex64>(world).scheme(&scheme).build(), "plan on rank 1");
    PLANNING_FAILS.store(false, Relaxed);

    for case in [256, 2048].into_iter().flat_map(|bytes| Case { piece_bytes: Some(bytes), ..CUBE }.layouts(world)) {
        let plan = case.builder(world).scheme(&scheme).build()?;
        for call in [forward, inverse] {
            // Each of rank 1's transforms fails in turn, until the countdown outlasts the call.
            let mut failures = 0;
            while let Err(error) = {
                COUNTDOWN.store(failures, Relaxed);
                call(&plan)
            } {
                assert_fault::<()>(Err(error), "execute on rank 1");
                failures += 1;
            }
            assert!(failures >= 3 && COUNTDOWN.swap(-1, Relaxed) >= 0);
        }
        case.check_plan(world, &plan)?;
    }
    Ok(())
}

pub fn allocations(world: &World) -> Outcome {
    let limit = if world.rank() == 2 { 100_000 } else { usize::MAX };
    let is_refused = |error| matches!(error, Some(Error::OutOfMemory { device, .. }) if device == "cpu on rank 2");
    let case = Case::new(&[48, 48, 48]);
    assert!(is_refused(allocator::limited(limit, || case.builder::<f64>(world).build().err())));

    // A real inverse allocates its middle array in its first call.
    let plan = case.builder::<f64>(world).build()?;
    let (spectrum, mut signal) = (vec![Complex64::ONE; plan.spectrum_block().len()], vec![0.0; 48 * 48 * 16]);
    assert!(is_refused(allocator::limited(limit, || plan.ifft(&spectrum, &mut signal).err())));
    case.check_plan(world, &plan)?;

    let vast = Plan::<f64>::new(world, [1 << 54, 4]);
    assert!(matches!(vast, Err(Error::OutOfMemory { .. })), "{vast:?}");
    Ok(())
}

pub const WITHOUT_MPI: &str = "failures::without_mpi";

/// Before MPI starts and after it ends, a call is an error, and a plan can still be dropped.
pub fn without_mpi() -> ! {
    let is_unavailable = |error| matches!(error, Some(Error::Unavailable { name, .. }) if name == "MPI");
    let world = SimpleCommunicator::world();
    assert!(is_unavailable(Plan::<f32>::new(&world, CUBE.shape).err()));
    let universe = mpi::initialize().unwrap();
    let plan = Plan::new(&world, CUBE.shape).unwrap();
    drop(universe);
    assert!(is_unavailable(forward(&plan).err()));
    drop(plan);
    finish()
}
