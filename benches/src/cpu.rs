//! The CPU cases: forward and out of place, and complex f32 on one thread unless they say otherwise.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::time::Duration;

use omnifft::{Complex32, Complex64, Effort, Plan, Scheme, wisdom};

use crate::Result;
use crate::fftw::{Peer, TIME_LIMIT};
use crate::field::Field;
use crate::race::{Statistic, Times, race};
use crate::report::Report;

/// Lengths, each with its batch.
const GRID: [(usize, usize); 12] = [
    (16, 1024),
    (64, 256),
    (256, 64),
    (1024, 1),
    (4096, 1),
    (65536, 1),
    (1 << 20, 1),
    (1 << 22, 1),
    (1000, 16),
    (44100, 1),
    (1009, 16),
    (65537, 1),
];

const SHORT: [(usize, usize); 3] = [(16, 1), (64, 1), (256, 1)];

/// The grid for real input and for `f64`.
const SMALL_GRID: [(usize, usize); 8] =
    [(64, 256), (256, 64), (1024, 1), (4096, 1), (65536, 1), (1 << 20, 1), (1000, 16), (44100, 1)];

/// Shapes, each with its batch.
const THREADED: [(&[usize], usize); 11] = [
    (&[1024], 1),
    (&[16384], 1),
    (&[65536], 1),
    (&[64, 64], 1),
    (&[1 << 22], 1),
    (&[1024, 1024], 1),
    (&[128, 128, 128], 1),
    (&[256], 4096),
    (&[1024], 1024),
    (&[4096], 1024),
    (&[65536], 64),
];

/// Seeded lengths from 8 to 100,000 with no prime factor above 13, spread evenly over their logarithm, each with the batch
/// that makes about as many points as a short case of the grid. Nothing is tuned to them.
fn sweep() -> BTreeSet<(usize, usize)> {
    let is_smooth = |len: usize| {
        let without = |mut rest: usize, prime: usize| {
            while rest.is_multiple_of(prime) {
                rest /= prime;
            }
            rest
        };
        [2, 3, 5, 7, 11, 13].into_iter().fold(len, without) == 1
    };
    let (mut random, mut cases) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    while cases.len() < 60 {
        let near = (8.0 * (100_000f64 / 8.0).powf(random.f64())) as usize;
        cases.extend((near..).find(|&len| is_smooth(len)).map(|len| (len, (16384 / len).max(1))));
    }
    cases
}

fn name(shape: &[usize], batch: usize) -> String {
    let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x");
    if shape.len() == 1 { format!("{lengths}x{batch}") } else { format!("{lengths}-{}d", shape.len()) }
}

fn against_peers(report: &mut Report, peers: &[Peer], scheme: &Scheme) -> Result<()> {
    let ours = |shape: &[usize], batch| Field::<Complex32>::new(shape, batch).omnifft("ours", scheme);
    for (n, batch) in GRID {
        report
            .case(&format!("cpu/c2c/{n}x{batch}"), || ours(&[n], batch)?.rustfft().zaft()?.libraries(peers)?.race())?;
    }
    for (n, batch) in sweep() {
        report.case(&format!("cpu/sweep/{n}x{batch}"), || {
            ours(&[n], batch)?.rustfft().zaft()?.libraries(peers)?.race()
        })?;
    }
    for (name, shape) in [("1024x1024", &[1024; 2][..]), ("128x128x128", &[128; 3])] {
        report.case(&format!("cpu/nd/{name}"), || ours(shape, 1)?.ndrustfft().libraries(peers)?.race())?;
    }
    let real = || Field::<f32>::new(&[1080, 1920], 1).omnifft("ours", scheme);
    report.case("cpu/nd/1080x1920-real", || real()?.ndrustfft().libraries(peers)?.race())?;
    let columns = || Field::<Complex32>::columns(4096, 1024).omnifft("ours", scheme);
    report.case("cpu/nd/4096x1024-axis0", || columns()?.ndrustfft().libraries(peers)?.race())?;
    for (n, batch) in SMALL_GRID {
        let field = || Field::<f32>::new(&[n], batch).omnifft("ours", scheme);
        report.case(&format!("cpu/r2c/{n}x{batch}"), || field()?.realfft().zaft()?.libraries(peers)?.race())?;
    }
    for (n, batch) in SMALL_GRID {
        let field = || Field::<Complex64>::new(&[n], batch).omnifft("ours", scheme);
        report.case(&format!("cpu/f64/{n}x{batch}"), || field()?.rustfft().zaft()?.libraries(peers)?.race())?;
    }
    for (n, batch) in SHORT {
        report.case(&format!("cpu/short/{n}x{batch}"), || ours(&[n], batch)?.rustfft().race())?;
    }
    for power in (16..=26).step_by(2) {
        report.case(&format!("cpu/growth/{}x1", 1 << power), || ours(&[1 << power], 1)?.race())?;
    }
    Ok(())
}

/// The time to plan both directions, with nothing cached.
fn planning(len: usize, scheme: &Scheme) -> Result<Times> {
    race(&["ours", "rustfft"], Statistic::Minimum, |index, calls| {
        for _ in 0..calls {
            if index == 0 {
                omnifft::cache::clear();
                black_box(Plan::<Complex32>::builder(len).scheme(scheme).build()?);
            } else {
                let mut planner = rustfft::FftPlanner::<f32>::new();
                black_box([planner.plan_fft_forward(len), planner.plan_fft_inverse(len)]);
            }
        }
        Ok(())
    })
}

pub fn run(report: &mut Report) -> Result<()> {
    if !report.wants_some("cpu") {
        return Ok(());
    }
    let (peers, one_thread, two_threads): (_, Scheme, Scheme) = (Peer::present(), "cpu:1".parse()?, "cpu:2".parse()?);
    against_peers(report, &peers, &one_thread)?;
    for (shape, batch) in THREADED {
        let field =
            || Field::<Complex32>::new(shape, batch).omnifft("ours", &two_threads)?.omnifft("one-thread", &one_thread);
        report.case(&format!("cpu/two-threads/{}", name(shape, batch)), || field()?.race())?;
    }
    for (n, batch) in GRID {
        let field = || Field::<Complex32>::new(&[n], batch).omnifft("ours", &one_thread.with_effort(Effort::Measure));
        let alone = |backend| one_thread.with_fft_backends([backend]);
        let race = || field()?.omnifft("simd", &alone("simd")?)?.omnifft("rustfft", &alone("rustfft")?)?.race();
        report.case(&format!("cpu/measure/{n}x{batch}"), race)?;
    }
    wisdom::set_file(None);
    for len in [64, 256, 1000, 1024, 4096] {
        report.case(&format!("cpu/plan/{len}"), || planning(len, &one_thread))?;
    }
    // The cost of going through omnifft to each library.
    for peer in &peers {
        let scheme: Scheme = format!("{}:1", peer.name).parse()?;
        let scheme = scheme.with_effort(Effort::Measure).with_time_limit(Duration::from_secs_f64(TIME_LIMIT));
        for (n, batch) in SHORT.into_iter().chain(GRID) {
            let field =
                || Field::<Complex32>::new(&[n], batch).omnifft("ours", &scheme)?.libraries(std::slice::from_ref(peer));
            report.case(&format!("cpu/via-{}/{n}x{batch}", peer.name), || field()?.race())?;
        }
    }
    Ok(())
}
