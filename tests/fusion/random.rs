//! Random graphs give the same fused as they do step by step.

use fastrand::Rng;
use omnifft::{Norm, Scheme};
use omnifft_tests::{Outcome, Tests, UNOPTIMISED, add, is_full};

use crate::graph::{Graph, Op, fused_steps};

pub fn add(tests: &mut Tests) {
    add!(tests, small: small_graphs, small_graphs_in_pieces);
    add!(tests, all: large_graphs);
    tests.add_child("random::oclgrind_finds_no_race", UNOPTIMISED, |_| check_seeds(5000, 12, SMALL));
}

/// The lengths of lines, of batches, and the most elements that a value may have.
struct Sizes(&'static [usize], &'static [usize], usize);

const SMALL: Sizes = Sizes(&[1, 2, 3, 8, 12, 15, 16, 37, 40, 64, 100], &[1, 2, 3, 9, 20], 6000);
const LARGE: Sizes = Sizes(&[1024, 1009, 4096, 44100, 32768, 65536, 40960], &[1, 2, 3, 9, 70], 400_000);

/// The most terms in a matrix product, whose reference stores them all.
const MOST_PRODUCTS: usize = 200_000;

fn some_axes(random: &mut Rng, rank: usize) -> Vec<isize> {
    let mut axes: Vec<isize> = (0..rank as isize).collect();
    if random.u8(..3) == 0 {
        random.shuffle(&mut axes);
    }
    axes.split_off(rank.saturating_sub(if random.u8(..4) == 0 { 2 } else { 1 }))
}

/// A step that fits the graph's last value, or else none.
fn random_op(random: &mut Rng, graph: &Graph) -> Option<Op> {
    let shape = graph.last().shape();
    let (rank, other) = (shape.len(), random.usize(..graph.values.len()));
    let last = rank.checked_sub(1)?;
    let (axis, axes) = (if random.bool() { last } else { random.usize(..rank) }, some_axes(random, rank));
    let (len, theirs) = (shape[axis], graph.values[other].shape());
    let broadcasts =
        shape.iter().rev().zip(theirs.iter().rev()).all(|(&a, &b)| a == b || b == 1) && theirs.len() <= rank;
    let norm = random.choice([Norm::Backward, Norm::Ortho, Norm::Forward, Norm::None])?;
    // The way back from the latest transform, which may become one pipeline with it.
    let back = graph.ops.iter().zip(&graph.values[2..]).rev().find_map(|(op, before)| match op {
        _ if before.ndim() != rank => None,
        Op::Fft(axes, _) => Some(Op::Ifft(axes.clone(), norm)),
        Op::Ifft(axes, _) => Some(Op::Fft(axes.clone(), norm)),
        Op::Rfft(axes, _) => Some(Op::Irfft(axes.clone(), before.shape()[axes[axes.len() - 1] as usize], norm)),
        _ => None,
    });
    let start = random.usize(..len.div_ceil(2));
    Some(match random.u8(..43) {
        0..4 if broadcasts => Op::Times(other),
        4..6 if broadcasts => Op::Plus(other),
        6 if theirs == shape => Op::Concatenate(axis, other),
        7 => Op::Take(other),
        8 => Op::Scale,
        9 => random.choice([Op::Conjugate, Op::Re])?,
        10 => Op::Power,
        11 => Op::Wave,
        12 => Op::Ramp(axis),
        13 => Op::Pad(axis, random.usize(..4), random.usize(..6)),
        14 => Op::Pad(axis, 0, len),
        15 | 16 => Op::Slice(axis, start, random.usize(start + 1..=len)),
        17 => Op::Step(axis, random.choice([-1, -1, 2, -3])?),
        18 | 19 => Op::Roll(axis, random.isize(-9..9) + len as isize / 2),
        20 if rank < 4 => {
            Op::Frames(shape[last].div_ceil(random.usize(1..5)), shape[last].div_ceil(random.usize(3..9)))
        }
        21 if rank < 4 => Op::NewAxis(random.usize(..=rank)),
        22 => Op::Swap(axis, random.usize(..rank)),
        23 if rank > 1 => Op::Merge(random.usize(..last)),
        24 | 25 => Op::Fft(axes, norm),
        26 => Op::Ifft(axes, norm),
        27 | 28 => Op::Rfft(axes, norm),
        29 => Op::Irfft(axes.clone(), (2 * shape[axes[axes.len() - 1] as usize] + random.usize(..3)).max(4) - 3, norm),
        30..34 => back?,
        34 | 35 => random.choice([Op::Sum, Op::Mean, Op::Max, Op::Min])?(axes),
        36 | 37 => Op::Stencil(axis),
        38 | 39 if broadcasts => Op::MeanOfProduct(axis, other),
        40 if rank > 1 && graph.last().len() * shape[last - 1] <= MOST_PRODUCTS => Op::Gram,
        41 if rank > 1 && graph.last().len() * shape[last] <= MOST_PRODUCTS => Op::Covariance,
        42 if rank > 1 => Op::OverlapAdd(shape[last].div_ceil(random.usize(1..40))),
        _ => return None,
    })
}

fn random_graph(seed: u64, Sizes(lines, batches, most): &Sizes) -> Graph {
    let random = &mut Rng::with_seed(seed);
    let mut shape = vec![*random.choice(*lines).unwrap()];
    for _ in 0..random.usize(..3) {
        let batch = *random.choice(*batches).unwrap();
        shape.splice(..0, (batch * shape.iter().product::<usize>() <= *most).then_some(batch));
    }
    let mut graph = Graph::new([&shape, &shape[shape.len() - 1..], &shape]);
    graph.push(Op::Take(if random.bool() { 0 } else { 2 }));
    let steps = random.usize(3..12);
    for _ in 0..100 {
        let Some(op) = random_op(random, &graph).filter(|_| graph.ops.len() < steps) else { continue };
        let value = graph.push(op).last();
        if value.len() > *most || value.iter().any(|z| z.norm() > 1e12) {
            graph.ops.pop();
            graph.values.pop();
        }
    }
    let last = graph.values.len() - 1;
    let mut recent = || if random.bool() { last } else { random.usize(last.saturating_sub(3)..=last) };
    let peaks = recent();
    graph.second = recent();
    graph.peaks = (peaks, some_axes(random, graph.values[peaks].ndim()));
    // Then the last value is not always stored.
    if random.bool() {
        graph.second = 2;
        graph.push(Op::Take(1));
    }
    graph
}

fn check_seeds(first: u64, count: u64, sizes: Sizes) -> Outcome {
    let count = std::env::var("OMNIFFT_TEST_GRAPHS").map_or(Ok(count), |count| count.parse())?;
    let (mut with_transforms, mut fused) = (0, 0);
    for seed in first..first + count {
        let graph = random_graph(seed, &sizes);
        let checked = if seed % 3 == 0 { graph.check::<f64>() } else { graph.check::<f32>() };
        let explanation = checked.map_err(|error| format!("seed {seed}: {error}"))?;
        with_transforms += usize::from(!explanation.backends().is_empty());
        fused += usize::from(!fused_steps(&explanation).is_empty());
    }
    // Not all are: some transforms have no math around them, and `cpu` leaves data that stays in cache alone.
    if Scheme::current()?.fft_backends().iter().any(|backend| ["simd", "generated"].contains(backend)) {
        assert!(2 * fused >= with_transforms, "only {fused} of {with_transforms} graphs with a transform were fused");
    }
    Ok(())
}

/// Where each graph compiles kernels, there are fewer. A scheme that cannot fuse repeats the others' work, so by default
/// it has fewer too.
fn count(scheme: &Scheme, interpreted: u64, compiled: u64) -> u64 {
    match scheme.device_kind() {
        "cuda" | "opencl" => compiled,
        _ if is_full() || scheme.fft_backends().contains(&"simd") => interpreted,
        _ => interpreted / 5,
    }
}

fn small_graphs(scheme: &Scheme) -> Outcome {
    check_seeds(0, count(scheme, 1000, 16), SMALL)
}

fn small_graphs_in_pieces(scheme: &Scheme) -> Outcome {
    scheme.with_piece_bytes(512).run(|| check_seeds(1000, count(scheme, 1000, 8), SMALL))
}

fn large_graphs(scheme: &Scheme) -> Outcome {
    scheme
        .with_piece_bytes(1 << 19)
        .run(|| check_seeds(2000, count(scheme, if is_full() { 40 } else { 20 }, if is_full() { 5 } else { 1 }), LARGE))
}
