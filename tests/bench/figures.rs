//! Taking measurements, and summing them up as a row of results.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use serde_json::{Value, json};
use sqlx::PgPool;

/// How many times a short measurement is made, for its median.
pub(crate) const REPEATS: usize = 3;
const NAME_COLUMN_WIDTH: usize = 24;

/// The result of a benchmark: our figure beside its baseline's.
pub(crate) struct Row {
    pub(crate) ours: f64,
    pub(crate) baseline: f64,
    pub(crate) unit: &'static str,
    /// A JSON object with any further figures.
    pub(crate) details: Value,
}

impl Row {
    /// The row as text: a heading, and a line for each detail.
    pub(crate) fn describe(&self, name: &str) -> String {
        // The numbers are written just as in the JSON.
        let ours = json!(rounded(self.ours));
        let baseline = json!(rounded(self.baseline));
        let ratio = json!(self.ratio());
        let unit = self.unit;

        let mut text =
            format!("{name:<NAME_COLUMN_WIDTH$}ratio {ratio}: {ours} against {baseline} {unit}");
        let indent = " ".repeat(NAME_COLUMN_WIDTH);
        for (key, value) in self.details.as_object().unwrap() {
            text.push_str(&format!("\n{indent}{key} {value}"));
        }
        text
    }

    /// The row as one object, with the details beside the main figures.
    pub(crate) fn into_json(self) -> Value {
        let ratio = self.ratio();
        let mut object = self.details;
        object["ours"] = json!(rounded(self.ours));
        object["baseline"] = json!(rounded(self.baseline));
        object["ratio"] = json!(ratio);
        object["unit"] = json!(self.unit);
        object
    }

    fn ratio(&self) -> f64 {
        rounded(self.ours / self.baseline)
    }
}

/// Measurements that one task takes and another collects. Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct Samples(Arc<Mutex<Vec<f64>>>);

impl Samples {
    pub(crate) fn push(&self, sample: f64) {
        self.0.lock().unwrap().push(sample);
    }

    /// Removes and returns the samples so far.
    pub(crate) fn take(&self) -> Vec<f64> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Keeps four significant digits.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap()
}

/// The median, rounded.
pub(crate) fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The largest value, rounded.
pub(crate) fn maximum(values: &[f64]) -> f64 {
    quantile(values, 1.0)
}

/// The median, the 99th percentile and the largest value.
pub(crate) fn spread(values: &[f64]) -> Value {
    json!({"p50": median(values), "p99": quantile(values, 0.99), "max": maximum(values)})
}

fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last_index = sorted.len() - 1;
    let nearest = (last_index as f64 * share).round() as usize;
    rounded(sorted[nearest])
}

/// How long the work takes, in seconds.
pub(crate) async fn time_seconds<T>(work: impl Future<Output = T>) -> f64 {
    let started = Instant::now();
    work.await;
    started.elapsed().as_secs_f64()
}

/// How long the work takes, in milliseconds.
pub(crate) async fn time_ms<T>(work: impl Future<Output = T>) -> f64 {
    time_seconds(work).await * 1000.0
}

/// The milliseconds that have passed since an instant.
pub(crate) fn elapsed_ms(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// The most memory that a process has had, unless it has ended.
pub(crate) fn peak_mib(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kib: f64 = peak.split_whitespace().next()?.parse().ok()?;
    Some(rounded(kib / 1024.0))
}

/// Runs a query whose result is one `bigint`.
pub(crate) async fn query_number(database: &PgPool, query: &str) -> i64 {
    sqlx::query_scalar(query).fetch_one(database).await.unwrap()
}
