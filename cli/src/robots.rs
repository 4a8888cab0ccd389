//! `retrace robot` and `retrace sim`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::Utc;
use clap::Args;
use retrace_contracts::{Dialect, mission::Pose};
use retrace_robot::{Config, Runtime, ScheduledFault};
use retrace_robot_link::Credentials;
use tokio::task::JoinSet;

use crate::args::{NatsArgs, span};

#[derive(Args)]
pub(crate) struct RobotArgs {
    #[arg(
        long,
        env = "RETRACE_CONFIG",
        value_name = "FILE",
        default_value = "robot_config.json"
    )]
    config: PathBuf,
    /// Check the config, print what it means, and stop
    #[arg(long, env = "RETRACE_CHECK")]
    check: bool,
    #[command(flatten)]
    nats: NatsArgs,
}

#[derive(Args)]
pub(crate) struct SimArgs {
    #[command(flatten)]
    nats: NatsArgs,
    /// How many
    #[arg(long, env = "RETRACE_ROBOTS", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    robots: u16,
    /// v1 or classic
    #[arg(long, env = "RETRACE_DIALECT", default_value = "v1", value_parser = word::<Dialect>)]
    dialect: Dialect,
    /// Ids are this, a dash and a number
    #[arg(long, env = "RETRACE_PREFIX", default_value = "sim")]
    prefix: String,
    /// Start them on free nodes of this map, given by its name or by the id of a version
    #[arg(long, env = "RETRACE_MAP")]
    map: Option<String>,
    /// Reports of the pose a second
    #[arg(long, env = "RETRACE_TELEMETRY_HZ", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=50))]
    telemetry_hz: u8,
    /// How much faster than the clock they live
    #[arg(long, env = "RETRACE_SPEED", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=100))]
    speed: u8,
    /// ROBOT:KIND[@AFTER[+FOR]], as in sim-001:estop@10s+5s. KIND is estop, obstacle, motor-error, hoist-error, lost-link or flat-battery
    #[arg(long, env = "RETRACE_FAULT", value_delimiter = ',', value_parser = fault)]
    fault: Vec<(String, ScheduledFault)>,
}

fn word<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|error| error.to_string())
}

fn fault(text: &str) -> Result<(String, ScheduledFault), String> {
    let (robot, rest) = text
        .split_once(':')
        .ok_or("expected ROBOT:KIND[@AFTER[+FOR]]")?;
    let mut parts = rest.split(['@', '+']);
    let fault = word(parts.next().unwrap_or_default())?;
    let mut seconds = || {
        parts
            .next()
            .map(|text| span(text).map(|span| span.as_seconds_f64()))
            .transpose()
    };
    Ok((
        robot.to_owned(),
        ScheduledFault {
            fault,
            after_seconds: seconds()?.unwrap_or(0.0),
            for_seconds: seconds()?,
        },
    ))
}

pub(crate) async fn robot(args: RobotArgs) -> Result<()> {
    let config = Config::load(&args.config)?;
    if args.check {
        return crate::output::say(format_args!("{:#?}", {
            let mut shown = config;
            (shown.nats_url, shown.state_file) = (None, None);
            shown
        }));
    }
    let url = args
        .nats
        .url()
        .or(config.nats_url.clone())
        .context("give --nats-url, or natsUrl in the config")?;
    let client = Credentials {
        inbox: Some(format!("_INBOX.{}", config.robot_id)),
        ..args.nats.credentials(url)
    }
    .connect()
    .await?;
    tracing::info!(robot = config.robot_id, "running");
    Ok(retrace_robot::run(Runtime::new(config, Utc::now())?, client, 1.0, false).await?)
}

/// The config of the Nth simulated robot, counted from 1. They start in a row, 2 m apart.
pub(crate) fn simulated(prefix: &str, number: u16, dialect: Dialect) -> Config {
    let mut config = Config::default();
    (config.robot_id, config.dialect) = (format!("{prefix}-{number:03}"), dialect);
    (config.vendor, config.model) = (Some("Retrace".into()), Some("simulator".into()));
    config.start_pose = Pose {
        y: f64::from(number - 1) * 2.0,
        ..Pose::default()
    };
    config
}

/// The robots run until the set is dropped.
pub(crate) async fn launch(
    credentials: &Credentials,
    configs: impl IntoIterator<Item = Config>,
    speed: f64,
) -> Result<JoinSet<Result<(), async_nats::SubscribeError>>> {
    let (client, mut robots) = (credentials.connect().await?, JoinSet::new());
    for config in configs {
        robots.spawn(retrace_robot::run(
            Runtime::new(config, Utc::now())?,
            client.clone(),
            speed,
            true,
        ));
    }
    Ok(robots)
}

pub(crate) async fn sim(args: SimArgs) -> Result<()> {
    let credentials = args.nats.credentials(
        args.nats
            .url()
            .context("give --nats-url; a private server's is in nats.url in its data folder")?,
    );
    let mut configs: Vec<Config> = (1..=args.robots)
        .map(|number| simulated(&args.prefix, number, args.dialect))
        .collect();
    anyhow::ensure!(
        configs
            .iter()
            .all(|config| retrace_contracts::is_robot_id(&config.robot_id)),
        "a prefix is up to 58 of A-Z, a-z, 0-9, _ and -"
    );
    configs
        .iter_mut()
        .for_each(|config| config.telemetry_hz = args.telemetry_hz.into());
    if let Some(map) = &args.map {
        let robot_ids = configs
            .iter()
            .map(|config| config.robot_id.clone())
            .collect();
        let places = crate::starting_places::ask(&credentials, map, robot_ids).await?;
        for (config, spot) in configs.iter_mut().zip(places.spots) {
            config.start_pose = Pose {
                x: spot.x,
                y: spot.y,
                heading_rad: 0.0,
            };
            config.map_version_id = Some(places.map_version_id.to_string());
        }
    }
    for (robot, fault) in args.fault {
        configs
            .iter_mut()
            .find(|config| config.robot_id == robot)
            .with_context(|| format!("--fault names {robot}, which is not one of these robots"))?
            .faults
            .push(fault);
    }
    let mut robots = launch(&credentials, configs, args.speed.into()).await?;
    tracing::info!(robots = args.robots, "simulating");
    while let Some(ended) = robots.join_next().await {
        ended??;
    }
    Ok(())
}
