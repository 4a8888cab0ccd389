//! Runs the robots of simulation sessions, on one node at a time. They connect through NATS like any other.

use std::collections::HashMap;

use anyhow::Result;
use retrace_contracts::{Dialect, mission::Pose};
use retrace_domain::{
    Entity,
    robot::Robot,
    sim::{SimDialect, SimSession, SimStatus},
};
use retrace_projections::{Query, Scope};
use retrace_robot::{Config, ScheduledFault};
use retrace_robot_link::{Credentials, restart_on_failure};
use retrace_workflows::Fleet;

use crate::robots;

/// Never returns.
pub(crate) async fn run(fleet: Fleet, credentials: Credentials) {
    loop {
        let lease = fleet.log.lease("simulator").await;
        tokio::select! {
            () = lease.keep() => {}
            () = restart_on_failure("simulator", || tend(&fleet, &credentials)) => {}
        }
    }
}

async fn tend(fleet: &Fleet, credentials: &Credentials) -> Result<()> {
    let (mut news, mut running) = (fleet.log.subscribe(&[SimSession::TYPE]), HashMap::new());
    loop {
        if let Ok(live) = fleet
            .views
            .all::<SimSession>(
                Query::default().with("status", [SimStatus::Running, SimStatus::Paused]),
            )
            .await
        {
            running.retain(|id, _| live.iter().any(|row| row.entity.id() == *id));
            for sim in live.into_iter().map(|row| row.entity) {
                if let std::collections::hash_map::Entry::Vacant(free) = running.entry(sim.id()) {
                    free.insert(
                        robots::launch(
                            credentials,
                            configs(fleet, &sim).await?,
                            sim.speed_multiplier,
                        )
                        .await?,
                    );
                }
            }
        }
        news.wait().await;
    }
}

async fn configs(fleet: &Fleet, sim: &SimSession) -> Result<Vec<Config>> {
    let graph = fleet.maps.graph(sim.map_version_id).await?.value;
    let mut configs = Vec::new();
    for (number, (id, start)) in (1..).zip(sim.robot_ids.iter().zip(sim.starts(&graph))) {
        let mut config = robots::simulated(
            "sim",
            1,
            if sim.config.dialect == SimDialect::Classic {
                Dialect::Classic
            } else {
                Dialect::V1
            },
        );
        // After a restart, it carries on from where it was last seen.
        let last = match fleet.views.get::<Robot>(&Scope::All, id).await? {
            Some(row) => fleet.views.state(&row.entity, None).await?.pose,
            None => None,
        };
        let spot = last.map_or(start, |(_, pose)| pose.into());
        (config.robot_id, config.start_pose) = (
            id.to_string(),
            Pose {
                x: spot.x,
                y: spot.y,
                heading_rad: 0.0,
            },
        );
        config.telemetry_hz = (10.0 / sim.speed_multiplier).clamp(0.5, 5.0);
        for fault in sim
            .config
            .faults
            .iter()
            .filter(|fault| fault.robot == number)
        {
            config.faults.push(ScheduledFault {
                fault: serde_json::from_value(serde_json::json!(fault.fault))?,
                after_seconds: fault.after_seconds,
                for_seconds: fault.for_seconds,
            });
        }
        configs.push(config);
    }
    Ok(configs)
}
