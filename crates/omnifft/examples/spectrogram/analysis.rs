//! From a WAV file to shades of grey.

use std::path::Path;

use omnifft::prelude::*;
use omnifft::signal::Window;
use omnifft::{Array, Error, Expr, Result, fuse};
use waveadapter::WavError;

/// How far below the loudest point the picture turns black, in decibels.
const RANGE: f32 = 90.0;

/// The samples from −1 to 1, with the channels mixed, and their rate.
pub fn read_wav(path: &Path) -> Result<(Vec<f32>, u32), Box<dyn std::error::Error>> {
    let sound = waveadapter::read_wav_file::<f32, _>(path).map_err(|error| match error {
        WavError::UnsupportedFormat(_) => "its samples are not floats, integers of up to 32 bits or G.711".into(),
        other => other.to_string(),
    })?;
    if sound.sample_rate == 0 {
        return Err("its sample rate is 0".into());
    }
    let (channels, rate) = (sound.channels(), sound.sample_rate.try_into()?);
    let mix = |frame: &[f32]| frame.iter().sum::<f32>() / channels as f32;
    let samples: Vec<f32> = sound.samples.take_data().chunks(channels).map(mix).collect();
    match samples.iter().position(|sample| !sample.is_finite()) {
        Some(at) => Err(format!("sample {at} is {}", samples[at]).into()),
        None => Ok((samples, rate)),
    }
}

pub struct Picture {
    /// A column for each frame, with the highest frequency at the top.
    pub shades: Array<u8>,
    /// The greatest magnitude, and where it is.
    pub loudest: f32,
    pub frame: usize,
    pub bin: usize,
}

/// The spectrogram of Hann frames of `len` samples, which start `hop` apart.
pub fn picture(samples: &[f32], len: usize, hop: usize) -> Result<Picture> {
    if samples.len() < len {
        return Err(Error::InvalidArgument(format!("{} samples do not fill one frame of {len}", samples.len())));
    }
    let draw = fuse(|samples: Expr<f32>, window: Expr<f32>| {
        let power = (samples.frames(len, hop) * window).rfft().norm_sqr();
        let decibels = (power / power.max_axis(..)).log10() * 10.0;
        let shades = ((decibels / RANGE + 1.0) * 255.0).round().cast::<u8>();
        (shades.swap_axes(0, 1).step_by(0, -1), power.max_axis(..).sqrt(), power.argmax(..))
    });
    let (shades, loudest, position) = draw.apply((samples, &Window::Hann.periodic::<f32>(len)?))?;
    let (position, bins) = (position.item()? as usize, len / 2 + 1);
    Ok(Picture { shades, loudest: loudest.item()?, frame: position / bins, bin: position % bins })
}
