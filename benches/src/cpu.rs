//! The CPU cases: forward, complex f32, out of place, on one thread unless they say otherwise.

use std::hint::black_box;
use std::time::Duration;

use omnifft::prelude::*;
use omnifft::{Complex32, Effort, Plan, Scheme};

use crate::Result;
use crate::aligned::Aligned;
use crate::fftw::{Peer, TIME_LIMIT};
use crate::race::{Statistic, Times, check_agreement, noise, race};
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

/// Runs a transform some number of times.
type Contender = Box<dyn FnMut(&[Complex32], &mut [Complex32], usize)>;

/// The contenders of one case, which all use the same two arrays.
struct Field {
    shape: Vec<usize>,
    batch: usize,
    input: Aligned<Complex32>,
    output: Aligned<Complex32>,
    names: Vec<&'static str>,
    contenders: Vec<Contender>,
}

impl Field {
    fn new(shape: &[usize], batch: usize) -> Self {
        let [input, output] = [0, 1].map(|third| Aligned::new(shape.iter().product::<usize>() * batch, third));
        Self { shape: shape.to_vec(), batch, input, output, names: Vec::new(), contenders: Vec::new() }
    }

    fn enter(mut self, name: &'static str, mut run: impl FnMut(&[Complex32], &mut [Complex32]) + 'static) -> Self {
        self.names.push(name);
        self.contenders.push(Box::new(move |input, output, calls| {
            (0..calls).for_each(|_| run(black_box(input), black_box(output)))
        }));
        self
    }

    fn omnifft(self, name: &'static str, scheme: &Scheme) -> Result<Self> {
        let plan = Plan::<Complex32>::builder(&self.shape[..]).batch(self.batch).scheme(scheme).lazy().build()?;
        Ok(self.enter(name, move |input, output| plan.fft(input, output).expect("the arrays fit the plan")))
    }

    fn rustfft(self) -> Self {
        let plan = rustfft::FftPlanner::new().plan_fft_forward(self.shape[0]);
        let mut scratch = Aligned::new(plan.get_immutable_scratch_len(), 2);
        self.enter("rustfft", move |input, output| plan.process_immutable_with_scratch(input, output, scratch.get()))
    }

    fn zaft(self) -> Result<Self> {
        let plan = zaft::Zaft::make_forward_fft_f32(self.shape[0])?;
        let mut scratch = Aligned::new(plan.out_of_place_scratch_length(), 2);
        Ok(self.enter("zaft", move |input, output| {
            plan.execute_out_of_place_with_scratch(input, output, scratch.get()).expect("the arrays fit the plan");
        }))
    }

    fn libraries(self, peers: &[Peer]) -> Result<Self> {
        peers.iter().try_fold(self, |mut field, peer| {
            let plan = peer.plan(&field.shape, field.input.get(), field.output.get())?;
            Ok(field.enter(peer.name, plan))
        })
    }

    fn race(mut self) -> Result<Times> {
        let (input, output, mut ours) = (self.input.get(), self.output.get(), None);
        input.copy_from_slice(&noise(input.len()));
        for (name, contender) in self.names.iter().zip(&mut self.contenders) {
            output.fill(Complex32::from(f32::NAN));
            contender(input, output, 1);
            check_agreement(name, ours.get_or_insert_with(|| output.to_vec()), output)?;
        }
        race(&self.names, Statistic::Minimum, |index, calls| {
            self.contenders[index](input, output, calls);
            Ok(())
        })
    }
}

pub fn run(report: &mut Report) -> Result<()> {
    if !report.wants_some("cpu") {
        return Ok(());
    }
    let (peers, one_thread, two_threads): (_, Scheme, Scheme) = (Peer::present(), "cpu:1".parse()?, "cpu:2".parse()?);
    let ours = |shape: &[usize], batch| Field::new(shape, batch).omnifft("ours", &one_thread);
    for (n, batch) in GRID {
        report
            .case(&format!("cpu/c2c/{n}x{batch}"), || ours(&[n], batch)?.rustfft().zaft()?.libraries(&peers)?.race())?;
    }
    for (name, shape) in [("1024x1024", &[1024; 2][..]), ("128x128x128", &[128; 3])] {
        report.case(&format!("cpu/nd/{name}"), || ours(shape, 1)?.libraries(&peers)?.race())?;
    }
    for (n, batch) in SHORT {
        report.case(&format!("cpu/short/{n}x{batch}"), || ours(&[n], batch)?.rustfft().race())?;
    }
    for (n, batch) in [(256, 4096), (1024, 1024), (4096, 1024), (65536, 64)] {
        let field = || Field::new(&[n], batch).omnifft("ours", &two_threads)?.omnifft("one-thread", &one_thread);
        report.case(&format!("cpu/two-threads/{n}x{batch}"), || field()?.race())?;
    }
    // The cost of going through omnifft to each library.
    for peer in &peers {
        let scheme: Scheme = format!("{}:1", peer.name).parse()?;
        let scheme = scheme.with_effort(Effort::Measure).with_time_limit(Duration::from_secs_f64(TIME_LIMIT));
        for (n, batch) in SHORT.into_iter().chain(GRID) {
            let field = || Field::new(&[n], batch).omnifft("ours", &scheme)?.libraries(std::slice::from_ref(peer));
            report.case(&format!("cpu/via-{}/{n}x{batch}", peer.name), || field()?.race())?;
        }
    }
    Ok(())
}
