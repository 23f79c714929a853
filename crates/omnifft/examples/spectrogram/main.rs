//! Draws the spectrogram of a WAV file, on the scheme that `OMNIFFT_SCHEME` names.

mod analysis;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

/// Draws a spectrogram. With no file, it draws that of a warbling tone and its overtones.
#[derive(Parser)]
struct Arguments {
    /// A WAV file
    sound: Option<PathBuf>,
    /// Where to write the picture, or - for standard output
    #[arg(short, long, value_name = "FILE.png", default_value = "spectrogram.png")]
    output: PathBuf,
    /// The samples in a frame
    #[arg(long, default_value_t = 2048)]
    frame: usize,
    /// The samples from one frame to the next
    #[arg(long, default_value_t = 512)]
    hop: usize,
}

fn warble() -> (Vec<f32>, u32) {
    const RATE: u32 = 44100;
    let sample = |t: f64| {
        let cycles = 900.0 * t + 150.0 * t * t + 8.0 * (12.0 * t).sin();
        (1..7).map(|k| (std::f64::consts::TAU * f64::from(k) * cycles).sin() / f64::from(2 * k * k)).sum::<f64>() as f32
    };
    ((0..8 * RATE).map(|at| sample(f64::from(at) / f64::from(RATE))).collect(), RATE)
}

/// The shades as a PNG, from black through red and yellow to white.
fn encode(shades: &[u8], [height, width]: [usize; 2]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width.try_into()?, height.try_into()?);
    let colours = (0..256).flat_map(|shade: i32| [0, 255, 510].map(|start| (3 * shade - start).clamp(0, 255) as u8));
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(colours.collect::<Vec<_>>());
    encoder.write_header()?.write_image_data(shades)?;
    Ok(file)
}

fn run(Arguments { sound, output, frame, hop }: Arguments) -> Result<(), Box<dyn Error>> {
    let (samples, rate) = match sound {
        Some(path) => analysis::read_wav(&path).map_err(|error| format!("{}: {error}", path.display()))?,
        None => warble(),
    };
    let picture = analysis::picture(&samples, frame, hop)?;
    let shape @ [bins, frames] = picture.shades.shape().try_into()?;
    let (file, is_piped) = (encode(&picture.shades.to_vec()?, shape)?, output == Path::new("-"));
    let written = if is_piped { io::stdout().write_all(&file) } else { std::fs::write(&output, file) };
    written.map_err(|error| format!("{}: {error}", output.display()))?;
    let mut report: Box<dyn Write> = if is_piped { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    let [seconds, hertz] = [
        (picture.frame * hop + frame / 2) as f64 / f64::from(rate),
        picture.bin as f64 * f64::from(rate) / frame as f64,
    ];
    writeln!(report, "{frames} frames of {bins} bins on {}, drawn in {}", picture.shades.scheme(), output.display())?;
    writeln!(
        report,
        "largest magnitude {:.4} at frame {}, bin {} ({seconds:.3} s, {hertz:.0} Hz)",
        picture.loudest, picture.frame, picture.bin
    )?;
    Ok(())
}

fn main() -> ExitCode {
    run(Arguments::parse())
        .inspect_err(|error| eprintln!("spectrogram: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
