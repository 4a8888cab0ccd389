//! Configures and starts simulated robots, for `sim`, `demo` and simulation sessions.

use anyhow::Result;
use async_nats::SubscribeError;
use chrono::Utc;
use futures::FutureExt;
use retrace_contracts::mission::Pose;
use retrace_domain::map::Spot;
use retrace_robot::{Config, Protocol, Runtime};
use retrace_robot_link::Credentials;
use retrace_vda5050::Broker;
use tokio::task::JoinSet;

/// The speed at which a robot lives as fast as the clock.
pub(crate) const REAL_TIME: f64 = 1.0;

const START_SPACING_METERS: f64 = 2.0;

/// The robots run until this is dropped.
pub(crate) type RunningRobots = JoinSet<Result<(), SubscribeError>>;

/// Such as `sim-001`.
pub(crate) fn robot_id(prefix: &str, number: u16) -> String {
    format!("{prefix}-{number:03}")
}

pub(crate) fn config(robot_id: String, dialect: Protocol, start_pose: Pose) -> Config {
    let mut config = Config::default();
    config.robot_id = robot_id;
    config.dialect = dialect;
    config.vendor = Some("Retrace".into());
    config.model = Some("simulator".into());
    config.start_pose = start_pose;
    config
}

/// Robots that are numbered from 1, and start in a row.
pub(crate) fn configs_in_a_row(prefix: &str, count: u16, dialect: Protocol) -> Vec<Config> {
    let mut configs = Vec::new();
    for number in 1..=count {
        let start_pose = Pose {
            y: f64::from(number - 1) * START_SPACING_METERS,
            ..Pose::default()
        };
        configs.push(config(robot_id(prefix, number), dialect, start_pose));
    }
    configs
}

pub(crate) fn pose_at(spot: Spot) -> Pose {
    Pose {
        x: spot.x,
        y: spot.y,
        heading_rad: 0.0,
    }
}

/// Starts robots on one shared connection. `speed` is how much faster than the clock they live.
pub(crate) async fn launch(
    credentials: &Credentials,
    configs: Vec<Config>,
    speed: f64,
) -> Result<RunningRobots> {
    let client = credentials.connect().await?;
    let takes_faults = true;

    let mut robots = JoinSet::new();
    for config in configs {
        let robot = Runtime::new(config, Utc::now())?;
        robots.spawn(retrace_robot::run(
            robot,
            client.clone(),
            speed,
            takes_faults,
        ));
    }
    Ok(robots)
}

/// Starts robots that speak `vda5050`, each on a connection of its own, as its last will needs.
pub(crate) fn launch_vehicles(
    broker: &Broker,
    configs: Vec<Config>,
    speed: f64,
) -> Result<RunningRobots> {
    let mut robots = JoinSet::new();
    for config in configs {
        let robot = Runtime::new(config, Utc::now())?;
        robots.spawn(retrace_robot::run_vehicle(robot, broker.clone(), speed).map(Ok));
    }
    Ok(robots)
}
