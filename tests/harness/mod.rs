//! What the system tests are written with. A test starts the real binary, with a Postgres and a
//! NATS of its own, and uses it from outside:
//!
//! ```ignore
//! use crate::harness::*;
//!
//! #[tokio::test]
//! async fn a_published_mission_runs_to_its_end() {
//!     let node = Node::start().await;
//!     let _robots = node.simulate("sim", 1, &[]).await;
//!     let mission = node.mission("Pause", json!([wait_step(0.1)])).await;
//!
//!     let execution = node.run(&mission, "sim-001").await;
//!
//!     assert_has(&node.ended(&execution).await, json!({"status": "DONE"}));
//! }
//! ```
//!
//! | Piece | What it is for |
//! |---|---|
//! | [`Node`] | A running `retrace serve`, with its database, its command line and robots for it |
//! | [`Api`] | An HTTP client that is logged in. A node derefs to its administrator's |
//! | [`Site`], [`grid`] | A published map whose elements are known by name, and a way to draw one |
//! | [`WireRobot`] | A robot whose every answer the test gives |
//! | [`Tap`] | Publishing and hearing raw messages on NATS |
//! | [`Mosquitto`], [`MqttTap`] | A broker for vehicles, and raw messages on any broker |
//! | [`HubClient`] | Receiving what the real-time hub pushes |
//! | [`Servers`] | Postgres and NATS apart from any node, for tests of outages and of clusters |
//! | [`Clock`] | A wall clock that a test sets for one node |
//! | [`eventually`], [`assert_has`] | Waiting for a condition, and comparing a part of some JSON |
//!
//! Three conventions hold throughout:
//!
//! - Whatever goes wrong panics, so a test has no errors to handle.
//! - A process stops when its value is dropped. Bind it to a name such as `_robots`, not to `_`.
//! - A test waits for a condition, never for a time. Every wait gives up after [`PATIENCE`].

mod api;
mod assertions;
mod clock;
mod environment;
mod hub;
mod layouts;
mod mqtt;
mod node;
mod process;
mod servers;
mod shortcuts;
mod site;
mod tap;
mod template;
mod wire;

#[allow(
    unused_imports,
    reason = "most tests use an answer without naming its type"
)]
pub(crate) use api::Answer;
pub(crate) use api::{Api, id_of};
pub(crate) use assertions::{PATIENCE, assert_has, eventually, has};
pub(crate) use clock::Clock;
pub(crate) use environment::{repository, setting};
pub(crate) use hub::HubClient;
pub(crate) use layouts::{
    Cell, FORKLIFT, graph_of, grid, hotel_scenario, plant_with_narrow_paths, public_data,
    public_grid, public_map, simulated_hotel, simulated_plant, simulated_site, with_paths,
};
pub(crate) use mqtt::{Mosquitto, MqttTap, lossy_proxy};
pub(crate) use node::Node;
pub(crate) use process::{
    PASSWORD, Process, browse, free_port, output_of, python_tool, retrace, run_retrace,
};
pub(crate) use serde_json::{Value, json};
pub(crate) use servers::{Servers, nats_server, spare_database};
pub(crate) use shortcuts::wait_step;
pub(crate) use site::Site;
pub(crate) use tap::Tap;
pub(crate) use wire::WireRobot;
