//! Finds the shift between two crops of an image, on the scheme that `OMNIFFT_SCHEME` names.

mod correlation;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use omnifft::signal::{Mode, convolve};
use omnifft::{Array, View};

/// Cuts two crops from an image, and finds how far apart they are. With no file, it takes blurred noise.
#[derive(Parser)]
struct Arguments {
    /// A grey image: a .npy file of integers or floats
    image: Option<PathBuf>,
    /// How far down the second crop is
    #[arg(long, default_value_t = 17, allow_negative_numbers = true)]
    down: isize,
    /// How far to the right it is
    #[arg(long, default_value_t = -23, allow_negative_numbers = true)]
    right: isize,
}

fn texture() -> omnifft::Result<Array<f32>> {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<f32> = (0..512 * 512).map(|_| random.f32()).collect();
    convolve(&View::new(&noise).reshape([512, 512])?, &View::new(&[1.0; 9]).reshape([3, 3])?, Mode::Same)
}

/// `image` from 0 to 1. A shift does not depend on the scale or the offset, which `f32` might not hold.
fn normalised(image: &Array<f64>) -> omnifft::Result<Array<f32>> {
    let pixels = image.to_vec()?;
    let [least, most] = [f64::min, f64::max].map(|pick| pixels.iter().copied().reduce(pick).unwrap_or(0.0));
    if least == most {
        return Err(omnifft::Error::InvalidArgument("the image is blank, so it shows no shift".into()));
    }
    let scaled = Vec::from_iter(pixels.iter().map(|pixel| ((pixel - least) / (most - least)) as f32));
    Array::from_data(&scaled)?.reshape(image.shape())
}

fn run(Arguments { image, down, right }: Arguments) -> Result<(), Box<dyn Error>> {
    let image = match image {
        Some(path) => {
            normalised(&correlation::read_image(&path).map_err(|error| format!("{}: {error}", path.display()))?)?
        }
        None => texture()?,
    };
    // Each crop leaves a margin of a fifth all round.
    let crop = |shifts: [isize; 2]| {
        (0..2).try_fold(image.view(), |view, axis| {
            let (len, shift) = (image.shape()[axis], shifts[axis]);
            let start = (len / 5).checked_add_signed(shift).filter(|&start| start <= len / 5 * 2);
            let start = start.ok_or_else(|| format!("a shift of {shift} is more than a fifth of {len}"))?;
            Ok::<_, Box<dyn Error>>(view.slice(axis as isize, start..start + len - len / 5 * 2)?)
        })
    };
    let (first, second) = (crop([0, 0])?, crop([down, right])?);
    let (found, explanation) = omnifft::explain(|| correlation::register(&first, &second));
    let correlation::Match { shift, height } = found?;
    println!(
        "{explanation}\nthe second crop is {} down and {} to the right, with a peak of {height:.4}",
        shift[0], shift[1]
    );
    if shift == [down, right] { Ok(()) } else { Err("that is not where it was cut".into()) }
}

fn main() -> ExitCode {
    run(Arguments::parse())
        .inspect_err(|error| eprintln!("registration: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
