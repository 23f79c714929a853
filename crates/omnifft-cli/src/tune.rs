//! `omnifft tune`.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use omnifft::{Complex32, Complex64, Effort, Explanation, Norm, Plan, Scheme, Signal, wisdom};

use crate::npy::is_standard;
use crate::{Result, SchemeOptions, progress, say};

#[derive(Clone, Copy, ValueEnum)]
enum Dtype {
    Complex64,
    Complex128,
    Float32,
    Float64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Thoroughness {
    Measure,
    Patient,
    Exhaustive,
}

#[derive(Clone)]
struct Shape(Vec<usize>);

fn shape(text: &str) -> Result<Shape, String> {
    let length = |text: &str| text.trim().parse().ok().filter(|&len| len > 0);
    let lengths = text.split(['x', ',']).map(length).collect::<Option<_>>();
    lengths.map(Shape).ok_or_else(|| "a shape is lengths above 0, such as 4096 or 1080x1920".into())
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

#[derive(clap::Args)]
pub struct Tune {
    /// The lengths of a transform, such as 4096 or 1080x1920
    #[arg(value_name = "SHAPE", required = true, value_parser = shape)]
    shapes: Vec<Shape>,
    /// The file to add the winners to [default: the one that programs read]
    #[arg(long, value_name = "FILE")]
    wisdom: Option<PathBuf>,
    /// The signal's type, under NumPy's name
    #[arg(long, default_value = "complex64")]
    dtype: Dtype,
    /// The transforms in one call
    #[arg(long, default_value = "1")]
    batch: std::num::NonZeroUsize,
    /// The scaling: backward, ortho, forward or none
    #[arg(long, default_value_t)]
    norm: Norm,
    /// How many candidates to time
    #[arg(long, default_value = "measure")]
    effort: Thoroughness,
    /// A rough limit for each shape and direction
    #[arg(long, value_name = "SECONDS", value_parser = |text: &str| seconds(text).map_err(|error| error.to_string()))]
    time_limit: Option<Duration>,
    #[command(flatten)]
    scheme: SchemeOptions,
}

impl Tune {
    fn measure<T: Signal>(&self, scheme: &Scheme, shape: &[usize]) -> omnifft::Result<Explanation> {
        Plan::<T>::builder(shape).batch(self.batch.get()).norm(self.norm).scheme(scheme).build()?.explain()
    }

    pub fn run(&self) -> Result<()> {
        let scheme = self.scheme.open()?.with_effort(match self.effort {
            Thoroughness::Measure => Effort::Measure,
            Thoroughness::Patient => Effort::Patient,
            Thoroughness::Exhaustive => Effort::Exhaustive,
        });
        let scheme = self.time_limit.map_or(scheme.clone(), |limit| scheme.with_time_limit(limit));
        let file =
            self.wisdom.clone().or_else(wisdom::file).ok_or("there is no wisdom file; name one with --wisdom")?;
        if is_standard(&file) {
            return Err("wisdom is added to a file, and cannot go to standard output; name one with --wisdom".into());
        }
        // With no wisdom everything is measured afresh. Writing none shows early that the file can be written.
        wisdom::set_file(None);
        wisdom::export(&file)?;
        for Shape(shape) in &self.shapes {
            let spinner = progress::spinner(&format!("measuring {shape:?}"));
            let explanation = match self.dtype {
                Dtype::Complex64 => self.measure::<Complex32>(&scheme, shape),
                Dtype::Complex128 => self.measure::<Complex64>(&scheme, shape),
                Dtype::Float32 => self.measure::<f32>(&scheme, shape),
                Dtype::Float64 => self.measure::<f64>(&scheme, shape),
            }?;
            drop(spinner);
            if explanation.timings().is_empty() {
                return Err(format!("there is not enough memory on {scheme} to time the shape {shape:?}").into());
            }
            wisdom::export(&file)?;
            for timings in explanation.timings().chunk_by(|a, b| a.problem == b.problem) {
                say(format_args!("{} on {scheme}", timings[0].problem))?;
                for timing in timings {
                    let mark = if timing.chosen { '*' } else { ' ' };
                    say(format_args!("  {mark} {:12.3} µs  {}", timing.time.as_secs_f64() * 1e6, timing.candidate))?;
                }
            }
        }
        Ok(say(format_args!(
            "The plans marked * are kept in {}, unless it has others from a higher effort",
            file.display()
        ))?)
    }
}
