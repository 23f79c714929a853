//! A grid of cases as an SVG bar chart.

use std::path::Path;

use plotters::prelude::*;

use crate::Result;
use crate::race::Times;

const GREY: RGBColor = RGBColor(150, 150, 150);
const BLUE: RGBColor = RGBColor(0, 90, 181);
const GREEN: RGBColor = RGBColor(0, 158, 115);
const PURPLE: RGBColor = RGBColor(204, 121, 167);
const ORANGE: RGBColor = RGBColor(230, 140, 0);

/// A label, a colour, and the height of the bar of each case that has one.
type Series = (&'static str, RGBColor, Vec<Option<f64>>);

fn seconds(times: &Times, who: &str) -> Option<f64> {
    times.iter().find(|(name, _)| *name == who).map(|&(_, seconds)| seconds)
}

pub fn draw(path: &Path, cases: &[(String, Times)]) -> Result<()> {
    let group = |prefix: &str| -> Vec<(&str, &Times)> {
        cases.iter().filter_map(|(name, times)| Some((name.strip_prefix(prefix)?, times))).collect()
    };
    let (gpu, cpu) = (group("gpu/c2c/"), [group("cpu/c2c/"), group("cpu/nd/")].concat());
    if !gpu.is_empty() {
        let copies = |cases: &[(&str, &Times)], who| {
            let of = |length: &str| cases.iter().find(|case| case.0 == length).map(|case| case.1);
            gpu.iter().map(|case| Some(seconds(of(case.0)?, who)? / seconds(of(case.0)?, "copy")?)).collect()
        };
        let series = vec![
            ("cuFFT", GREY, copies(&gpu, "cufft")),
            ("omnifft, cuda", BLUE, copies(&gpu, "ours")),
            ("omnifft, opencl", ORANGE, copies(&group("gpu/opencl/c2c/"), "ours")),
        ];
        return bars(path, &gpu, ["length (complex f32)", "time in copies (lower is faster)"], [0.8, 30.0], series);
    }
    if let Some(cases) = [group("gpu/pipeline/"), group("cpu/pipeline/")].into_iter().find(|cases| !cases.is_empty()) {
        return against_peers(path, &cases, "pipeline");
    }
    if cpu.is_empty() {
        let fused = Vec::from_iter(group("gpu/").into_iter().filter(|case| seconds(case.1, "pytorch").is_some()));
        return against_peers(path, &fused, "pipeline and length");
    }
    let best_of = |peers: &[&str]| {
        let ratio =
            |times: &Times| Some(peers.iter().filter_map(|peer| seconds(times, peer)).reduce(f64::min)? / times[0].1);
        cpu.iter().map(|case| ratio(case.1)).collect()
    };
    let series = vec![
        ("omnifft", BLUE, best_of(&["ours"])),
        ("the best of rustfft, zaft and ndrustfft", GREY, best_of(&["rustfft", "zaft", "ndrustfft"])),
        ("the better of FFTW and MKL", ORANGE, best_of(&["fftw", "mkl"])),
    ];
    bars(
        path,
        &cpu,
        ["length × batch, or shape (f32, one thread)", "time over omnifft's (lower is faster)"],
        [0.6, 6.0],
        series,
    )
}

/// Fused cases, with a bar for each peer that any has.
fn against_peers(path: &Path, cases: &[(&str, &Times)], label: &str) -> Result<()> {
    if cases.is_empty() {
        return Err("a plot needs the gpu/c2c, cpu/c2c or cpu/nd cases, or fused ones with their peers".into());
    }
    let peers = [
        ("ours", "omnifft", BLUE),
        ("cupy", "CuPy", GREEN),
        ("pytorch", "PyTorch", ORANGE),
        ("jax", "JAX", PURPLE),
        ("cufft", "cuFFT with hand-written kernels", GREY),
        ("scipy", "SciPy", GREEN),
        ("mkl", "the same function on MKL, unfused", ORANGE),
    ];
    let ran = peers.into_iter().filter(|peer| cases.iter().any(|case| seconds(case.1, peer.0).is_some()));
    let series = Vec::from_iter(ran.map(|(peer, label, colour)| {
        (label, colour, cases.iter().map(|(_, times)| Some(seconds(times, peer)? / times[0].1)).collect())
    }));
    bars(path, cases, [label, "time over omnifft's (lower is faster)"], [0.7, 12.0], series)
}

fn bars(
    path: &Path,
    cases: &[(&str, &Times)],
    axes: [&str; 2],
    [low, high]: [f64; 2],
    series: Vec<Series>,
) -> Result<()> {
    let canvas = SVGBackend::new(path, (if cases.len() > 8 { 1300 } else { 1000 }, 420)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let marks = [1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0].into_iter().filter(|&mark| mark < high).collect();
    let mut chart = ChartBuilder::on(&canvas)
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(50)
        .build_cartesian_2d(-0.6..cases.len() as f64 - 0.4, (low..high).log_scale().with_key_points(marks))?;
    let label = |x: &f64| {
        cases.get(x.round() as usize).filter(|_| x.fract() == 0.0).map_or(String::new(), |case| case.0.into())
    };
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh().x_labels(cases.len() + 1).x_label_formatter(&label).label_style(("sans-serif", 11));
    mesh.x_desc(axes[0]).y_desc(axes[1]).draw()?;
    let width = 0.78 / series.len() as f64;
    for (index, (name, colour, heights)) in series.into_iter().enumerate() {
        let bar = |(position, height): (usize, Option<f64>)| {
            let left = position as f64 - 0.39 + width * index as f64;
            Some(Rectangle::new([(left, low), (left + width, height?)], colour.filled()))
        };
        let key = move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled());
        chart.draw_series(heights.into_iter().enumerate().filter_map(bar))?.label(name).legend(key);
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).background_style(WHITE).draw()?;
    Ok(canvas.present()?)
}
