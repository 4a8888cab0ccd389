//! From measurements to a row.

use std::time::Instant;

use serde_json::{Value, json};

/// How often a short measurement is made, for its median.
pub(crate) const REPEATS: usize = 3;

/// Keeps four significant digits.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap()
}

pub(crate) fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    rounded(sorted[((sorted.len() - 1) as f64 * share).round() as usize])
}

pub(crate) fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

pub(crate) fn spread(values: &[f64]) -> Value {
    json!({"p50": median(values), "p99": quantile(values, 0.99), "max": quantile(values, 1.0)})
}

pub(crate) async fn seconds<T>(work: impl Future<Output = T>) -> f64 {
    let started = Instant::now();
    work.await;
    started.elapsed().as_secs_f64()
}

/// The most memory that a process has had, unless it has ended.
pub(crate) fn peak_mib(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .split_whitespace()
        .next()?;
    Some(rounded(kib.parse::<f64>().ok()? / 1024.0))
}

pub(crate) fn row(ours: f64, baseline: f64, unit: &str, mut details: Value) -> Value {
    for (name, value) in [
        ("ours", ours),
        ("baseline", baseline),
        ("ratio", ours / baseline),
    ] {
        details[name] = rounded(value).into();
    }
    details["unit"] = unit.into();
    details
}

pub(crate) fn describe(name: &str, row: &Value) -> String {
    let mut details = row.as_object().unwrap().clone();
    let [ours, baseline, ratio, unit] =
        ["ours", "baseline", "ratio", "unit"].map(|key| details.remove(key).unwrap());
    let heading = format!(
        "{name:<19}ratio {ratio}: {ours} against {baseline} {}",
        unit.as_str().unwrap()
    );
    details.iter().fold(heading, |text, (key, value)| {
        format!("{text}\n{:19}{key} {value}", "")
    })
}
