//! `omnifft devices`.

use omnifft::Availability;
use serde_json::{Value, json};

use crate::{Result, say};

#[derive(clap::Args)]
pub struct Devices {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn to_json(entry: &Availability) -> Value {
    let mut value = json!({ "name": entry.name, "device": entry.device_kind, "available": entry.status.is_ok() });
    match &entry.status {
        Ok(description) => value["description"] = json!(description),
        Err(error) => value["reason"] = json!(error.to_string()),
    }
    value
}

fn to_line(name: &str, entry: &Availability) -> String {
    match &entry.status {
        Ok(description) => format!("  {name:<22} ok       {description}"),
        Err(error) => format!("  {name:<22} missing  {error}"),
    }
}

impl Devices {
    pub fn run(&self) -> Result<()> {
        let survey = omnifft::survey();
        if self.json {
            let list = |entries: &[Availability]| entries.iter().map(to_json).collect::<Vec<_>>();
            say(format_args!(
                "{:#}",
                json!({ "schemes": list(&survey.schemes), "fft_backends": list(&survey.backends) })
            ))?;
            return Ok(());
        }
        say("Schemes")?;
        survey.schemes.iter().try_for_each(|scheme| say(to_line(&scheme.name, scheme)))?;
        say("FFT backends")?;
        survey
            .backends
            .iter()
            .try_for_each(|backend| say(to_line(&format!("{} on {}", backend.name, backend.device_kind), backend)))?;
        Ok(())
    }
}
