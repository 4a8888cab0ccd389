//! Runs the robots of simulation sessions, on one node at a time. They connect through NATS like
//! any other.

use std::collections::{HashMap, hash_map::Entry};

use anyhow::Result;
use retrace_domain::{
    Entity, RobotId,
    map::Spot,
    robot::Robot,
    sim::{SimDialect, SimFault, SimFaultKind, SimSession, SimStatus},
};
use retrace_projections::{Query, Scope};
use retrace_robot::Protocol;
use retrace_robot::{Config, Fault, ScheduledFault};
use retrace_robot_link::{Credentials, restart_on_failure};
use retrace_workflows::Fleet;

use crate::simulated_robots;

/// How often a robot reports by the real clock, as far as the limits below allow.
const REAL_TELEMETRY_HZ: f64 = 10.0;
/// The limits are by the robot's own clock, which the session speeds up.
const MIN_TELEMETRY_HZ: f64 = 0.5;
const MAX_TELEMETRY_HZ: f64 = 5.0;

/// Never returns.
pub(super) async fn run(fleet: Fleet, credentials: Credentials) {
    loop {
        let lease = fleet.log.lease("simulator").await;
        tokio::select! {
            () = lease.keep() => {}
            () = restart_on_failure("simulator", || run_sessions(&fleet, &credentials)) => {}
        }
    }
}

/// Starts the robots of each session that is live, and stops those of each that has ended.
async fn run_sessions(fleet: &Fleet, credentials: &Credentials) -> Result<()> {
    let mut session_changes = fleet.log.subscribe(&[SimSession::TYPE]);
    let mut robots_by_session = HashMap::new();
    loop {
        // While the sessions can't be read, their robots keep running.
        if let Ok(sessions) = live_sessions(fleet).await {
            robots_by_session.retain(|id, _| sessions.iter().any(|session| session.id() == *id));

            for session in sessions {
                let Entry::Vacant(entry) = robots_by_session.entry(session.id()) else {
                    continue;
                };
                let configs = robot_configs(fleet, &session).await?;
                let speed = session.speed_multiplier;
                let robots = simulated_robots::launch(credentials, configs, speed).await?;
                entry.insert(robots);
            }
        }
        session_changes.wait().await;
    }
}

async fn live_sessions(fleet: &Fleet) -> Result<Vec<SimSession>> {
    let query = Query::default().with("status", [SimStatus::Running, SimStatus::Paused]);
    let rows = fleet.views.all::<SimSession>(query).await?;
    Ok(rows.into_iter().map(|row| row.entity).collect())
}

async fn robot_configs(fleet: &Fleet, session: &SimSession) -> Result<Vec<Config>> {
    let graph = fleet.maps.graph(session.map_version_id).await?.value;
    let starts = session.starts(&graph);
    let dialect = match session.config.dialect {
        SimDialect::V1 => Protocol::V1,
        SimDialect::Classic => Protocol::Classic,
    };
    let telemetry_hz =
        (REAL_TELEMETRY_HZ / session.speed_multiplier).clamp(MIN_TELEMETRY_HZ, MAX_TELEMETRY_HZ);

    let mut configs = Vec::new();
    for (index, (robot_id, start)) in session.robot_ids.iter().zip(starts).enumerate() {
        // After a restart, a robot carries on from where it was last seen.
        let spot = last_spot(fleet, robot_id).await?.unwrap_or(start);
        let start_pose = simulated_robots::pose_at(spot);

        let mut config = simulated_robots::config(robot_id.to_string(), dialect, start_pose);
        config.telemetry_hz = telemetry_hz;
        config.faults = faults_of_robot(session, index + 1);
        configs.push(config);
    }
    Ok(configs)
}

async fn last_spot(fleet: &Fleet, robot_id: &RobotId) -> Result<Option<Spot>> {
    let Some(row) = fleet.views.get::<Robot>(&Scope::All, robot_id).await? else {
        return Ok(None);
    };
    let state = fleet.views.state(&row.entity, None).await?;
    Ok(state.pose.map(|(_reported_at, pose)| pose.into()))
}

/// A session numbers its robots from 1.
fn faults_of_robot(session: &SimSession, number: usize) -> Vec<ScheduledFault> {
    let faults = &session.config.faults;
    faults
        .iter()
        .filter(|fault| fault.robot == number)
        .map(scheduled_fault)
        .collect()
}

fn scheduled_fault(planned: &SimFault) -> ScheduledFault {
    let fault = match planned.fault {
        SimFaultKind::Estop => Fault::Estop,
        SimFaultKind::Obstacle => Fault::Obstacle,
        SimFaultKind::MotorError => Fault::MotorError,
        SimFaultKind::HoistError => Fault::HoistError,
        SimFaultKind::LostLink => Fault::LostLink,
        SimFaultKind::FlatBattery => Fault::FlatBattery,
    };
    ScheduledFault {
        fault,
        after_seconds: planned.after_seconds,
        for_seconds: planned.for_seconds,
    }
}
