//! A node, a client for it, and robots that are written from the protocol alone.

mod api;
mod hub;
mod layouts;
mod node;
mod servers;
mod site;
mod wire;

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub(crate) use api::{Api, id_of, wait_step};
pub(crate) use hub::HubClient;
pub(crate) use layouts::{
    Cell, graph_of, grid, public_grid, public_map, simulated_site, with_paths,
};
pub(crate) use node::{Node, PASSWORD, Process, retrace};
pub(crate) use serde_json::{Value, json};
pub(crate) use servers::{Servers, nats_server, spare_database};
pub(crate) use site::Site;
pub(crate) use wire::{Tap, WireRobot};

pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

/// Waits for a condition. An error is what was seen instead.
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
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// A number from the environment.
pub(crate) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .to_owned()
}

/// A program from the Python environment that `scripts/test` makes.
pub(crate) fn python_tool(name: &str) -> tokio::process::Command {
    let program = repository().join("target/venv/bin").join(name);
    assert!(
        program.exists(),
        "{} is missing; scripts/test installs it",
        program.display()
    );
    let mut command = tokio::process::Command::new(program);
    command.kill_on_drop(true);
    command
}

/// Runs a command that must succeed, and returns what it printed.
pub(crate) async fn output_of(command: &mut tokio::process::Command) -> String {
    let output = command.output().await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{printed}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

/// Runs a script of `tests/clients` against the console.
pub(crate) async fn browse(node: &Node, script: &str) -> String {
    output_of(
        tokio::process::Command::new("node")
            .arg(repository().join("tests/clients").join(script))
            .args([&node.url, PASSWORD])
            .kill_on_drop(true),
    )
    .await
}

/// Asserts that `actual` has everything that `expected` has.
#[track_caller]
pub(crate) fn assert_has(actual: &Value, expected: Value) {
    assert!(
        has(actual, &expected),
        "expected at least {expected:#}\nbut got {actual:#}"
    );
}

pub(crate) fn has(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => expected
            .iter()
            .all(|(key, wanted)| has(actual.get(key).unwrap_or(&Value::Null), wanted)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual
                    .iter()
                    .zip(expected)
                    .all(|(item, wanted)| has(item, wanted))
        }
        (Value::Number(actual), Value::Number(expected)) => actual.as_f64() == expected.as_f64(),
        _ => actual == expected,
    }
}
