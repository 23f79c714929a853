//! Migrates an entry of format 1, whose key is text. After its checksum, a line has these fields, with tabs between:
//!
//! | Field | Example |
//! |---|---|
//! | The effort | `measure` |
//! | The winning backend, or nothing for the rules | `simd` |
//! | The rank of its design | `2` |
//! | The device | `cpu: AMD EPYC, x86-64 with AVX2, 8 threads` |
//! | The versions | `omnifft 0.1.0; simd: omnifft's own engine, on AVX2; rustfft: rustfft and realfft` |
//! | The threads | `1` |
//! | The problem | `f32 irfft of [8, 16], batch 3, in place, scaled by 7.8125e-3` |
//!
//! A rank names no design outside the release that wrote it. So the entry keeps its backend, which takes its best design.

use super::format::Entry;
use super::key::{Family, Key, SubjectKey, TransformKey, rounded_scale};
use crate::runtime::Effort;
use crate::tune::Choice;

pub(super) fn migrate(line: &str) -> Option<Entry> {
    let [effort, backend, _rank, device, versions, threads, problem] = line.split('\t').collect::<Vec<_>>()[..] else {
        return None;
    };
    let effort = match effort {
        "measure" => Effort::Measure,
        "patient" => Effort::Patient,
        "exhaustive" => Effort::Exhaustive,
        _ => return None,
    };
    let (device_kind, device) = device.split_once(": ")?;
    let mut versions = versions.split("; ");
    let key = Key {
        device_kind: device_kind.into(),
        device: without_core_count(device).into(),
        release: versions.next()?.strip_prefix("omnifft ")?.into(),
        backends: backends(versions),
        threads: threads.parse().ok()?,
        subject: SubjectKey::Transform(transform(problem)?),
    };
    Some(Entry {
        effort,
        winner: Choice { backend: (!backend.is_empty()).then(|| backend.into()), ..Choice::default() },
        key,
    })
}

/// A processor's name was followed by the cores that the measuring process could use. No winner depends on that.
fn without_core_count(device: &str) -> &str {
    let split = device.strip_suffix(" threads").and_then(|rest| rest.rsplit_once(", "));
    split.filter(|(_, count)| count.parse::<usize>().is_ok()).map_or(device, |(name, _)| name)
}

/// A description may have a semicolon of its own, after which no name follows.
fn backends<'a>(parts: impl Iterator<Item = &'a str>) -> Vec<(String, String)> {
    let mut backends: Vec<(String, String)> = Vec::new();
    for part in parts {
        match (part.split_once(": ").filter(|(name, _)| !name.contains(' ')), backends.last_mut()) {
            (Some((name, description)), _) => backends.push((name.into(), description.into())),
            (None, Some((_, description))) => *description += &format!("; {part}"),
            (None, None) => {}
        }
    }
    backends
}

fn family(name: &str) -> Option<Family> {
    let Some((function, numeral)) = name.split_once('-') else {
        return Some(if name == "rfft" { Family::Real } else { Family::Complex });
    };
    let plain = numeral.trim_end_matches(" (orthogonalized)");
    let number = 1 + ["I", "II", "III", "IV"].iter().position(|&known| known == plain)? as u8;
    Some(Family::Trig { sine: function == "dst", number, orthogonalize: plain != numeral })
}

/// The list that `text` starts with. Rust prints one as JSON does.
fn list<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(&text[..=text.find(']')?]).ok()
}

fn transform(text: &str) -> Option<TransformKey> {
    let after = |label: &str| text.split_once(label).map(|(_, rest)| rest);
    let word = |label: &str| after(label)?.split([',', ' ']).next();
    let bits = |dtype: &str| dtype.strip_prefix('f')?.parse::<usize>().ok();
    let (dtype, name) = text.split_once(" of ")?.0.split_once(' ')?;
    let stored = [word(", stored as ").unwrap_or(dtype), word(" and ").unwrap_or(dtype)];
    Some(TransformKey {
        family: family(name.trim_start_matches('i'))?,
        inverse: name.starts_with('i'),
        bits: bits(dtype)?,
        stored_bits: [bits(stored[0])?, bits(stored[1])?].into(),
        lens: list(after(" of ")?)?,
        batch: word(", batch ").map_or(Ok(1), str::parse).ok()?,
        strides: after(", strides ").and_then(|strides| Some([list(strides)?, list(after("] to ")?)?].into())),
        in_place: text.contains(", in place"),
        unpadded_lens: after(", padded from ").and_then(list),
        scale: word(", scaled by ").and_then(|scale| rounded_scale(scale.parse().ok()?)),
        aligned: after(", aligned ").map_or(Some([true; 2]), list)?.into(),
    })
}
