//! Streams that are lost or foreign, and servers that ask for credentials.

mod connections;
mod streams;

use std::{fs, path::Path};

use crate::harness::*;

/// Starts a NATS server with this configuration, and returns it with its address.
pub(crate) async fn server(folder: &Path, configuration: &str) -> (Process, String) {
    let config_file = folder.join("own.conf");
    let log_file = folder.join("own.log");
    let store = folder.join("own");
    let whole_configuration = format!(
        "host: 127.0.0.1\n\
         port: -1\n\
         log_file: {log_file:?}\n\
         jetstream {{ store_dir: {store:?} }}\n\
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
