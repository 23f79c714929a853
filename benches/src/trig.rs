//! Cosine transforms of `f32`, out of place. They are of type II unless their name says otherwise.

use std::hint::black_box;

use omnifft::{Array, Effort, Plan, Scheme, TrigType};

use crate::Result;
use crate::aligned::Aligned;
use crate::cufft::Direct;
use crate::fftw::Peer;
use crate::gpu::BYTES;
use crate::race::{Statistic, Times, check_agreement, noise, race};
use crate::report::Report;

/// The type, the shape and the batch.
const CPU_CASES: [(u8, &[usize], usize); 18] = [
    (2, &[8], 2048),
    (2, &[16], 1024),
    (2, &[64], 256),
    (2, &[256], 64),
    (2, &[1024], 1),
    (2, &[4096], 1),
    (2, &[65536], 1),
    (2, &[1 << 20], 1),
    (2, &[1000], 16),
    (2, &[44100], 1),
    (2, &[1009], 16),
    (2, &[8, 8], 256),
    (2, &[512, 512], 1),
    (1, &[1025], 16),
    (3, &[1024], 16),
    (3, &[65536], 1),
    (4, &[1024], 16),
    (4, &[65536], 1),
];

const GPU_CASES: [(u8, usize); 8] =
    [(2, 64), (2, 1024), (2, 4096), (2, 1000), (2, 1 << 20), (1, 1025), (3, 1024), (4, 1024)];

fn suffix(number: u8) -> &'static str {
    ["-I", "", "-III", "-IV"][usize::from(number) - 1]
}

/// rustdct works in place and gives half of our values. It is not charged for a copy of the input or for the factor.
fn race_on_cpu(number: u8, shape: &[usize], batch: usize, fftw: Option<&Peer>) -> Result<Times> {
    let (len, last) = (shape.iter().product::<usize>() * batch, shape[shape.len() - 1]);
    let [mut input, mut output] = [0, 1].map(|third| Aligned::<f32>::new(len, third));
    let (input, output) = (input.get(), output.get());
    let ours =
        Plan::<f32>::builder(shape).batch(batch).scheme(&"cpu:1".parse()?).lazy().build_dct(TrigType::new(number)?)?;
    let mut fftw = fftw.map(|peer| peer.plan_dct(number, shape, input, output)).transpose()?;
    let mut planner = rustdct::DctPlanner::new();
    let (first, second, fourth) =
        (planner.plan_dct1(if number == 1 { last } else { 2 }), planner.plan_dct2(last), planner.plan_dct4(last));
    let mut scratch =
        Aligned::<f32>::new(first.get_scratch_len().max(second.get_scratch_len()).max(fourth.get_scratch_len()), 2);
    let mut rustdct = |data: &mut [f32]| {
        let (rows, scratch) = (data.chunks_exact_mut(last), scratch.get());
        match number {
            1 => rows.for_each(|row| first.process_dct1_with_scratch(row, scratch)),
            2 => rows.for_each(|row| second.process_dct2_with_scratch(row, scratch)),
            3 => rows.for_each(|row| second.process_dct3_with_scratch(row, scratch)),
            _ => rows.for_each(|row| fourth.process_dct4_with_scratch(row, scratch)),
        }
    };
    input.copy_from_slice(&noise(len));
    ours.forward(input, output)?;
    let (expected, mut names) = (output.to_vec(), vec!["ours"]);
    if let Some(fftw) = &mut fftw {
        output.fill(f32::NAN);
        fftw(input, output);
        check_agreement("fftw", &expected, output)?;
        names.push("fftw");
    }
    if shape.len() == 1 {
        output.iter_mut().zip(&*input).for_each(|(to, from)| *to = 2.0 * from);
        rustdct(output);
        check_agreement("rustdct", &expected, output)?;
        names.push("rustdct");
    }
    race(&names, Statistic::Minimum, |index, calls| {
        (0..calls).try_for_each(|_| {
            match (names[index], &mut fftw) {
                ("ours", _) => ours.forward(black_box(&*input), black_box(&mut *output))?,
                ("fftw", Some(fftw)) => fftw(black_box(input), black_box(output)),
                _ => rustdct(black_box(output)),
            }
            Ok(())
        })
    })
}

pub fn on_cpu(report: &mut Report) -> Result<()> {
    if !report.wants_some("cpu/dct") {
        return Ok(());
    }
    let peers = Peer::present();
    for (number, shape, batch) in CPU_CASES {
        let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join("-by-");
        let fftw = peers.iter().find(|peer| peer.name == "fftw");
        report.case(&format!("cpu/dct/{lengths}x{batch}{}", suffix(number)), || {
            race_on_cpu(number, shape, batch, fftw)
        })?;
    }
    Ok(())
}

/// The result is checked against the CPU's.
fn race_on_gpu(scheme: &Scheme, number: u8, len: usize, data: &[f32], direct: &Direct) -> Result<Times> {
    let (kind, batch) = (TrigType::new(number)?, data.len() / len);
    let plan =
        |batch: usize, scheme: &Scheme| Plan::<f32>::builder(len).batch(batch).scheme(scheme).lazy().build_dct(kind);
    let (ours, data) = (plan(batch, scheme)?, &data[..batch * len]);
    let (input, mut output) = (scheme.run(|| Array::from_data(data))?, scheme.run(|| Array::zeros(data.len()))?);
    let times = race(&["ours", "copy"], Statistic::Median, |index, calls| match index {
        0 => Ok((0..calls).try_for_each(|_| ours.forward(&input, &mut output)).and_then(|()| scheme.synchronize())?),
        _ => (0..calls).try_for_each(|_| direct.copy(size_of_val(data))).and_then(|()| direct.synchronize()),
    })?;
    let (start, mut expected) = (data.len() - 2 * len, vec![0.0; 2 * len]);
    plan(2, &"cpu".parse()?)?.forward(&data[start..], &mut expected)?;
    check_agreement("cpu", &output.slice(0, start..)?.to_vec()?, &expected).map(|()| times)
}

pub fn on_gpu(report: &mut Report) -> Result<()> {
    let groups = [
        ("gpu/dct", "cuda", Effort::Estimate),
        ("gpu/measure/dct", "cuda", Effort::Measure),
        ("gpu/opencl/dct", "opencl", Effort::Estimate),
    ];
    for (group, text, effort) in groups {
        if !report.wants_some(group) {
            continue;
        }
        // The copy needs CUDA, whichever scheme is timed.
        let scheme = match "cuda".parse::<Scheme>().and_then(|_| text.parse::<Scheme>()) {
            Ok(scheme) => scheme.with_effort(effort),
            Err(why) => return report.missing(group, why),
        };
        let data = noise::<f32>(BYTES / size_of::<f32>());
        let direct = Direct::new(&data)?;
        for (number, len) in GPU_CASES.into_iter().filter(|&(_, len)| effort == Effort::Estimate || len == 1024) {
            report.case(&format!("{group}/{len}{}", suffix(number)), || {
                race_on_gpu(&scheme, number, len, &data, &direct)
            })?;
        }
        omnifft::wisdom::set_file(None);
    }
    Ok(())
}
