//! What a node does in the background, beside serving HTTP.

use std::time::Duration;

use metrics_exporter_prometheus::PrometheusHandle;
use retrace_control::StorageLimits;
use retrace_projections::Views;
use retrace_robot_link::{Credentials, Link, MqttBridge};
use retrace_workflows::Fleet;
use tokio::{task::JoinSet, time::sleep};

use super::simulator;
use crate::starting_places;

const METRICS_UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// None of the jobs ends by itself, unless something is broken.
pub(super) fn start(
    fleet: &Fleet,
    credentials: &Credentials,
    mqtt: Option<MqttBridge>,
    metrics: PrometheusHandle,
    limits: StorageLimits,
) -> JoinSet<()> {
    let mut jobs = JoinSet::new();
    jobs.spawn(run_projections(fleet.views.clone()));
    jobs.spawn(run_fleet_control(fleet.clone(), limits));
    jobs.spawn(monitor_link(fleet.link.clone()));
    jobs.spawn(run_metrics_upkeep(metrics));
    jobs.spawn(simulator::run(fleet.clone(), credentials.clone()));
    jobs.spawn(starting_places::answer_requests(
        fleet.clone(),
        credentials.clone(),
    ));
    if let Some(bridge) = mqtt {
        jobs.spawn(run_bridge(bridge, fleet.link.clone()));
    }
    jobs
}

async fn run_projections(views: Views) {
    views.run().await;
}

async fn run_bridge(bridge: MqttBridge, link: Link) {
    bridge.run(&link).await;
}

async fn monitor_link(link: Link) {
    link.monitor().await;
}

async fn run_fleet_control(fleet: Fleet, limits: StorageLimits) {
    if let Err(error) = retrace_control::lead(fleet, limits).await {
        tracing::error!(%error, "fleet control has ended");
    }
}

/// Without upkeep, histograms keep every sample until someone reads the metrics.
async fn run_metrics_upkeep(metrics: PrometheusHandle) {
    loop {
        sleep(METRICS_UPKEEP_INTERVAL).await;
        metrics.run_upkeep();
    }
}
