//! The GPU grid as an SVG: the time of each length, in copies.

use std::path::Path;

use plotters::prelude::*;

use crate::Result;
use crate::race::Times;

/// The label, group and contender of each series.
const SERIES: [(&str, &str, &str, RGBColor); 3] = [
    ("cuFFT", "gpu/c2c/", "cufft", RGBColor(150, 150, 150)),
    ("omnifft, cuda", "gpu/c2c/", "ours", RGBColor(0, 90, 181)),
    ("omnifft, opencl", "gpu/opencl/c2c/", "ours", RGBColor(230, 140, 0)),
];

pub fn draw(path: &Path, cases: &[(String, Times)]) -> Result<()> {
    let lengths: Vec<&str> = cases.iter().filter_map(|(name, _)| name.strip_prefix(SERIES[0].1)).collect();
    if lengths.is_empty() {
        return Err("a plot needs the gpu/c2c cases".into());
    }
    let copies = |group: &str, length: &str, who: &str| {
        let (_, times) = cases.iter().find(|(name, _)| name.strip_prefix(group) == Some(length))?;
        let seconds = |wanted: &str| times.iter().find(|(name, _)| *name == wanted).map(|&(_, seconds)| seconds);
        Some(seconds(who)? / seconds("copy")?)
    };
    let canvas = SVGBackend::new(path, (1300, 420)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart =
        ChartBuilder::on(&canvas).margin(12).x_label_area_size(40).y_label_area_size(50).build_cartesian_2d(
            -0.6..lengths.len() as f64 - 0.4,
            (0.8..30.0).log_scale().with_key_points(vec![1.0, 2.0, 5.0, 10.0, 20.0]),
        )?;
    let label = |x: &f64| {
        lengths.get(x.round() as usize).filter(|_| x.fract() == 0.0).map_or(String::new(), |length| length.to_string())
    };
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh().x_labels(lengths.len() + 1).x_label_formatter(&label).label_style(("sans-serif", 11));
    mesh.x_desc("length (complex f32)").y_desc("time in copies (lower is faster)").draw()?;
    for (index, (name, group, who, colour)) in SERIES.into_iter().enumerate() {
        let bar = |(position, length): (usize, &&str)| {
            let left = position as f64 - 0.39 + 0.26 * index as f64;
            Some(Rectangle::new([(left, 0.8), (left + 0.26, copies(group, length, who)?)], colour.filled()))
        };
        let key = move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled());
        chart.draw_series(lengths.iter().enumerate().filter_map(bar))?.label(name).legend(key);
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).background_style(WHITE).draw()?;
    Ok(canvas.present()?)
}
