//! The GPU cases: forward, complex f32, out of place, on data that is already on the device.

use omnifft::prelude::*;
use omnifft::{Array, Complex32, Plan, Scheme};

use crate::Result;
use crate::cufft::Direct;
use crate::race::{Statistic, Times, check_agreement, noise, race};
use crate::report::Report;

/// 1 GiB, which is far more than any L2 cache holds.
const POINTS: usize = 1 << 27;

const LENGTHS: [usize; 28] = [
    16, 64, 256, 1024, 4096, 8192, 16384, 32768, 65536, 262_144, 1_048_576, 4_194_304, 16_777_216, 1000, 1088, 1920,
    3000, 44100, 1_000_000, 127, 251, 509, 1009, 2042, 4093, 10007, 65537, 1_000_003,
];

struct Track {
    scheme: Scheme,
    input: Array<Complex32>,
    output: Array<Complex32>,
    direct: Direct,
}

impl Track {
    fn race(&mut self, n: usize, batch: usize) -> Result<Times> {
        let (len, scheme, direct) = (n * batch, &self.scheme, &self.direct);
        let (ours, theirs) =
            (Plan::<Complex32>::builder(n).batch(batch).scheme(scheme).lazy().build()?, direct.plan(n, batch)?);
        let (input, mut output) = (self.input.view().slice(0, ..len)?, self.output.view_mut().slice(0, ..len)?);
        let times = race(&["ours", "cufft", "copy"], Statistic::Median, |index, calls| match index {
            0 => Ok((0..calls)
                .try_for_each(|_| ours.fft(&input, &mut output))
                .and_then(|()| self.scheme.synchronize())?),
            1 => (0..calls).try_for_each(|_| theirs.run()).and_then(|()| self.direct.synchronize()),
            _ => (0..calls).try_for_each(|_| self.direct.copy(len)).and_then(|()| self.direct.synchronize()),
        })?;
        theirs.run()?;
        for start in [0, len - n] {
            let row = self.output.view().slice(0, start..start + n)?.to_vec()?;
            check_agreement("cufft", &row, &self.direct.read_output(start, n)?)?;
        }
        Ok(times)
    }
}

pub fn run(report: &mut Report) -> Result<()> {
    if !report.wants_some("gpu") {
        return Ok(());
    }
    let scheme: Scheme = match "cuda".parse() {
        Ok(scheme) => scheme,
        Err(why) => return report.missing("gpu", why),
    };
    let data = noise(POINTS);
    let (input, output) = (scheme.run(|| Array::from_data(&data))?, scheme.run(|| Array::zeros(POINTS))?);
    let mut track = Track { scheme, input, output, direct: Direct::new(&data)? };
    for n in LENGTHS {
        report.case(&format!("gpu/c2c/{n}"), || track.race(n, POINTS / n))?;
    }
    // One small transform, whose time is that of launching it.
    for n in [16, 256, 1024, 4096] {
        report.case(&format!("gpu/launch/{n}"), || track.race(n, 1))?;
    }
    Ok(())
}
