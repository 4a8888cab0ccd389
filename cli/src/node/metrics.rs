//! The metrics that a node offers, and what each means.

use anyhow::Result;
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

const HISTOGRAM_BUCKETS_SECONDS: [f64; 10] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0];

pub(super) fn install() -> Result<PrometheusHandle> {
    let handle = PrometheusBuilder::new()
        .set_buckets(&HISTOGRAM_BUCKETS_SECONDS)?
        .install_recorder()?;
    describe_log();
    describe_nats();
    describe_control();
    describe_clients();
    start_at_zero();
    Ok(handle)
}

fn describe_log() {
    describe_gauge!("retrace_database_up", "1 while Postgres answers");
    describe_gauge!("retrace_database_writable", "1 while Postgres takes writes");
    describe_counter!("retrace_appends_total", "Appends to the logs");
    describe_histogram!(
        "retrace_append_seconds",
        "The time to commit a group of appends"
    );
    describe_gauge!(
        "retrace_telemetry_bytes",
        "What telemetry takes in Postgres"
    );
    describe_gauge!(
        "retrace_projection_lag",
        "Positions that a read model is behind"
    );
    describe_gauge!(
        "retrace_projection_stopped",
        "1 while a read model can't apply an event"
    );
    describe_gauge!(
        "retrace_projection_stopped_at",
        "The position of that event, or 0"
    );
}

fn describe_nats() {
    describe_gauge!(
        "retrace_mqtt_up",
        "1 while the node is connected to its MQTT broker"
    );
    describe_counter!(
        "retrace_mqtt_dropped_total",
        "Vehicles' messages that could not be handed to NATS"
    );
    describe_gauge!("retrace_nats_up", "1 while the node is connected to NATS");
    describe_gauge!(
        "retrace_nats_store_bytes",
        "What the NATS account has stored on disk"
    );
    describe_gauge!(
        "retrace_nats_store_full",
        "1 while JetStream drops what robots publish"
    );
    describe_gauge!(
        "retrace_ingestion_backlog",
        "Messages in a stream that are not yet stored"
    );
    describe_gauge!(
        "retrace_ingestion_stuck",
        "1 while messages wait and none is stored"
    );
    describe_counter!(
        "retrace_ingested_total",
        "Robots' messages that were read for storing"
    );
    describe_counter!(
        "retrace_dead_letters_total",
        "Robots' messages that were not understood"
    );
}

fn describe_control() {
    describe_gauge!("retrace_leader", "1 while this node leads");
    describe_gauge!("retrace_has_leader", "1 while any node leads");
    describe_counter!(
        "retrace_leader_terms_total",
        "How often this node has become the leader"
    );
    describe_histogram!(
        "retrace_traffic_tick_seconds",
        "The time for a round of traffic control"
    );
    describe_gauge!(
        "retrace_robots",
        "Real robots by activity, as last seen while leading"
    );
    describe_gauge!(
        "retrace_tasks",
        "Open tasks by status, as last seen while leading"
    );
    describe_gauge!(
        "retrace_disk_free_bytes",
        "What is free on the disk of the private servers"
    );
    describe_gauge!(
        "retrace_alerts_open",
        "Open alerts, as last seen while leading"
    );
    describe_counter!(
        "retrace_alerts_total",
        "Alerts that were raised while this node led"
    );
}

fn describe_clients() {
    describe_counter!("retrace_http_requests_total", "Requests that were answered");
    describe_histogram!("retrace_http_seconds", "The time to answer a request");
    describe_gauge!("retrace_hub_connections", "Clients of the hub");
    describe_counter!(
        "retrace_hub_messages_total",
        "Messages sent to clients of the hub"
    );
    describe_counter!(
        "retrace_hub_closed_total",
        "Connections to the hub that were closed"
    );
}

/// A series exists only once it is touched, and an alert rule can't see the rise of one that is
/// absent.
fn start_at_zero() {
    counter!("retrace_appends_total").increment(0);
    counter!("retrace_dead_letters_total").increment(0);
    counter!("retrace_hub_messages_total").increment(0);
    counter!("retrace_leader_terms_total").increment(0);
    for class in ["fact", "telemetry"] {
        counter!("retrace_ingested_total", "class" => class).increment(0);
    }
    gauge!("retrace_hub_connections").set(0);
    gauge!("retrace_ingestion_stuck").set(0);
    gauge!("retrace_leader").set(0);
    gauge!("retrace_nats_store_full").set(0);
    gauge!("retrace_mqtt_up").set(0);
    counter!("retrace_mqtt_dropped_total").absolute(0);
}
