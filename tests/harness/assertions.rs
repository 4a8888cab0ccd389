//! Waiting for a condition, and comparing a part of some JSON.

use std::{
    fmt::Debug,
    time::{Duration, Instant},
};

use serde_json::Value;

/// How long a wait lasts before it fails the test.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Calls `probe` until it returns `Ok`. An `Err` holds what was seen instead, and the last one is
/// printed if the wait fails.
pub(crate) async fn eventually<T, E: Debug>(probe: impl AsyncFn() -> Result<T, E>) -> T {
    let started = Instant::now();
    loop {
        match probe().await {
            Ok(value) => return value,
            Err(seen) => assert!(
                started.elapsed() < PATIENCE,
                "never came true; last seen: {seen:#?}"
            ),
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Asserts that `actual` has everything that `expected` has, by the rules of [`has`].
#[track_caller]
pub(crate) fn assert_has(actual: &Value, expected: Value) {
    assert!(
        has(actual, &expected),
        "expected at least {expected:#}\nbut got {actual:#}"
    );
}

/// Whether `actual` has everything that `expected` has.
///
/// An object may have further fields, and a missing field counts as `null`. An array must have
/// the same length and order. Numbers are compared by value, so `1` matches `1.0`.
pub(crate) fn has(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => expected.iter().all(|(key, wanted)| {
            let field = actual.get(key).unwrap_or(&Value::Null);
            has(field, wanted)
        }),
        (Value::Array(actual), Value::Array(expected)) => {
            let mut pairs = actual.iter().zip(expected);
            actual.len() == expected.len() && pairs.all(|(item, wanted)| has(item, wanted))
        }
        (Value::Number(actual), Value::Number(expected)) => actual.as_f64() == expected.as_f64(),
        _ => actual == expected,
    }
}
