//! Chooses the cases that run, and prints their times.

use serde_json::{Map, Value, json};

use crate::Result;
use crate::race::Times;

pub struct Report {
    filters: Vec<String>,
    json: bool,
    cases: Vec<(String, Times)>,
    /// The group of the last case, and the ratios of each peer in it.
    group: String,
    ratios: Vec<(&'static str, Vec<f64>)>,
}

impl Report {
    pub fn new(filter: String, json: bool) -> Self {
        Self {
            filters: filter.split(',').map(String::from).collect(),
            json,
            cases: Vec::new(),
            group: String::new(),
            ratios: Vec::new(),
        }
    }

    /// Whether the filter can match a case whose name starts with `prefix`.
    pub fn wants_some(&self, prefix: &str) -> bool {
        self.filters.iter().any(|filter| prefix.starts_with(filter) || filter.starts_with(prefix))
    }

    /// Passes over what this machine lacks, unless the filter asks for nothing else.
    pub fn missing(&self, prefix: &str, why: impl std::fmt::Display) -> Result<()> {
        if self.filters.iter().all(|filter| filter.starts_with(prefix)) {
            return Err(why.to_string().into());
        }
        eprintln!("{prefix} not measured: {why}");
        Ok(())
    }

    /// Takes the cases in `lines`, which a run with `--json` has printed.
    pub fn replay(&mut self, lines: &str) -> Result<()> {
        for line in lines.lines() {
            let case: Value = serde_json::from_str(line)?;
            let (name, seconds) = case["case"].as_str().zip(case["seconds"].as_object()).ok_or("a line is no case")?;
            let time = |(who, seconds): (&String, &Value)| Some((&*who.clone().leak(), seconds.as_f64()?));
            self.case(name, || Ok(seconds.iter().map(time).collect::<Option<_>>().ok_or("a time is no number")?))?;
        }
        Ok(())
    }

    /// Runs the case `name` if the filter matches it. Its first contender must be `ours`.
    pub fn case(&mut self, name: &str, measure: impl FnOnce() -> Result<Times>) -> Result<()> {
        if !self.filters.iter().any(|filter| name.starts_with(filter)) {
            return Ok(());
        }
        let times = measure().map_err(|error| format!("{name}: {error}"))?;
        self.cases.push((name.into(), times.clone()));
        if self.json {
            let seconds: Map<_, _> = times.iter().map(|&(who, seconds)| (who.into(), json!(seconds))).collect();
            println!("{}", json!({ "case": name, "seconds": seconds }));
            return Ok(());
        }
        let group = name.rsplit_once('/').map_or(name, |(group, _)| group);
        if group != self.group {
            self.close_group();
            self.group = group.into();
            println!("{group}: our time, and each peer's time over ours (above 1, we are faster)");
        }
        let ours = times[0].1;
        print!("  {:<18}{:>12.3} µs", &name[group.len() + 1..], ours * 1e6);
        for &(who, seconds) in &times[1..] {
            if who == "copy" {
                print!("  ({:.2} copies)", ours / seconds);
                continue;
            }
            self.add_ratio(who, seconds / ours);
        }
        let peers = || times[1..].iter().filter(|(who, _)| *who != "copy").map(|(_, seconds)| seconds / ours);
        if let Some(best) = peers().reduce(f64::min).filter(|_| peers().count() > 1) {
            self.add_ratio("best", best);
        }
        println!();
        Ok(())
    }

    fn add_ratio(&mut self, who: &'static str, ratio: f64) {
        print!("  {who} {ratio:.3}");
        match self.ratios.iter_mut().find(|(peer, _)| *peer == who) {
            Some((_, ratios)) => ratios.push(ratio),
            None => self.ratios.push((who, vec![ratio])),
        }
    }

    fn close_group(&mut self) {
        let mean = |ratios: &[f64]| (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let means: Vec<String> =
            self.ratios.drain(..).map(|(peer, ratios)| format!("  {peer} {:.3}", mean(&ratios))).collect();
        if !means.is_empty() {
            println!("  {:<33}{}", "geometric mean", means.concat());
        }
    }

    pub fn finish(&mut self, plot: Option<&std::path::Path>) -> Result<()> {
        self.close_group();
        if self.cases.is_empty() {
            return Err(format!("no case starts with `{}`", self.filters.join(",")).into());
        }
        plot.map_or(Ok(()), |path| crate::plot::draw(path, &self.cases))
    }
}
