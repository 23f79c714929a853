//! The SNR series as an SVG.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;

use super::search::RATE;

/// Each point is the largest of this many samples, so that no peak falls between points.
const SAMPLES_PER_POINT: usize = 64;

pub fn draw(path: &Path, snr: &[f64], peak: usize) -> Result<(), Box<dyn Error>> {
    let seconds = |sample: usize| sample as f64 / RATE as f64;
    let largest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
    let canvas = SVGBackend::new(path, (900, 360)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption(format!("Peak SNR {:.1} at {:.3} s", snr[peak], seconds(peak)), ("sans-serif", 20))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(50)
        .build_cartesian_2d(0.0..seconds(snr.len()), 0.0..1.1 * largest(snr))?;
    chart.configure_mesh().max_light_lines(0).x_desc("time (s)").y_desc("SNR").draw()?;
    let points = snr
        .chunks(SAMPLES_PER_POINT)
        .enumerate()
        .map(|(index, values)| (seconds(index * SAMPLES_PER_POINT), largest(values)));
    chart.draw_series(LineSeries::new(points, BLUE))?;
    Ok(canvas.present()?)
}
