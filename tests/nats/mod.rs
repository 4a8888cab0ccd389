//! Streams that are lost or foreign, and servers that ask for credentials or have limits.

mod connections;
mod limits;
mod retention;
mod streams;

use std::{fs, ops::Range, path::Path};

use async_nats::jetstream;

use crate::harness::*;

/// Publishes alarms of `r1`, and waits until a stream has taken each.
async fn publish_alarms(jetstream: &jetstream::Context, numbers: Range<i64>) {
    for number in numbers {
        let alarm = json!({
            "messageId": number.to_string(),
            "payload": {"severity": "INFO", "code": number.to_string()},
        });
        let published = jetstream.publish("robots.alarm.r1", alarm.to_string().into());
        published.await.unwrap().await.unwrap();
    }
}

async fn assert_r1_runs_a_mission(node: &Node) {
    let mission = node.mission("M", json!([wait_step(0.1)])).await;
    let execution = node.run(&mission, "r1").await;
    assert_eq!(node.ended(&execution).await["status"], "DONE");
}

/// Starts a NATS server with this configuration, and returns it with its address.
pub(crate) async fn server(folder: &Path, configuration: &str) -> (Process, String) {
    server_with_store(folder, "", configuration).await
}

/// Like [`server`], with further settings in its `jetstream` block.
async fn server_with_store(
    folder: &Path,
    store_settings: &str,
    configuration: &str,
) -> (Process, String) {
    let config_file = folder.join("own.conf");
    let log_file = folder.join("own.log");
    let store = folder.join("own");
    let whole_configuration = format!(
        "host: 127.0.0.1\n\
         port: -1\n\
         log_file: {log_file:?}\n\
         jetstream {{ store_dir: {store:?}, {store_settings} }}\n\
         {configuration}"
    );
    fs::write(&config_file, whole_configuration).unwrap();
    let process = nats_server(&config_file);

    // The server picks its own port, and names it in its log.
    let address = eventually(async || {
        let log = fs::read_to_string(&log_file).unwrap_or_default();
        for line in log.lines() {
            if let Some((_, address)) = line.split_once("client connections on ") {
                return Ok(address.to_owned());
            }
        }
        Err(log)
    })
    .await;

    (process, address)
}
