//! The text form of a scheme: `NAME[:NUMBER,…][/BACKEND,…]`.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use super::Scheme;
use crate::runtime::registry;
use crate::{Error, Result, invalid};

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        fn split(text: &str, at: char) -> (&str, Option<&str>) {
            text.split_once(at).map_or((text.trim(), None), |(head, tail)| (head.trim(), Some(tail.trim())))
        }
        let (head, backends) = split(text, '/');
        let (name, number) = split(head, ':');
        let backends: Option<Vec<&str>> = backends.map(|list| list.split(',').map(str::trim).collect());
        let parse = |number: &str, meaning: &str| {
            number
                .parse::<usize>()
                .map_err(|_| invalid!("the scheme `{text}` needs {meaning} after the colon, got `{number}`"))
        };
        let (platforms, libraries) = (registry::platform_names(), registry::backend_names("cpu"));

        if name == "auto" {
            if number.is_some() {
                return Err(invalid!("the scheme `auto` takes no number, got `{text}`"));
            }
            return match backends {
                Some(names) => automatic()?.with_fft_backends(names),
                None => automatic(),
            };
        }
        if name != "cpu" && platforms.contains(&name) {
            let indices = number.unwrap_or("0").split(',').map(|index| parse(index.trim(), "a device index"));
            let indices = indices.collect::<Result<Vec<_>>>()?;
            return Self::open(name, indices[0], backends.as_deref())?.joined_by(&indices[1..]);
        }
        let backends = match backends {
            _ if name == "cpu" => backends,
            _ if !libraries.contains(&name) => {
                return Err(Error::unknown("scheme", name, platforms.iter().chain(&libraries).chain(&["auto"])));
            }
            None => Some(vec![name]),
            Some(_) => {
                return Err(invalid!("the scheme `{text}` names its FFT backend twice; write `cpu/A,B` for a list"));
            }
        };
        let threads = number.map(|threads| parse(threads, "a thread count")).transpose()?;
        let scheme = Self::open("cpu", 0, backends.as_deref())?;
        threads.map_or_else(|| Ok(scheme.clone()), |threads| scheme.with_threads(threads))
    }
}

/// The first GPU that can do all the work, in the registry's order of platforms, or else the CPU.
fn automatic() -> Result<Scheme> {
    let gpu = registry::platform_names().into_iter().find_map(|kind| {
        let devices = registry::platform(kind).and_then(|platform| platform.devices()).ok()?;
        Scheme::open(kind, devices.iter().position(|device| device.is_gpu && device.lacks.is_none())?, None).ok()
    });
    gpu.map_or_else(|| Scheme::open("cpu", 0, None), Ok)
}

/// Prints the text that parses to the same devices, threads and backends.
impl Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = if self.0.backends_named { self.fft_backends() } else { &[] };
        let (name, list) = match named {
            [library] if self.is_host() => (library.to_string(), &[][..]),
            _ => (self.0.stream.device.name(), named),
        };
        let threads = self.0.threads.map_or(String::new(), |threads| format!(":{threads}"));
        let others: String = self.0.group.devices[1..].iter().map(|device| format!(",{}", device.index)).collect();
        let slash = if list.is_empty() { "" } else { "/" };
        f.pad(&format!("{name}{others}{threads}{slash}{}", list.join(",")))
    }
}

impl Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scheme({self})")
    }
}
