//! `retrace robot` runs one robot from its config file.

use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::Utc;
use clap::Args;
use retrace_robot::{Config, Protocol, Runtime};

use crate::{
    mqtt::MqttArgs, nats::NatsArgs, output::print_line, signals::run_until_stopped,
    simulated_robots::REAL_TIME,
};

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
    #[command(flatten)]
    mqtt: MqttArgs,
}

pub(super) async fn run(args: RobotArgs) -> Result<()> {
    run_until_stopped(Box::pin(check_or_run_robot(args))).await
}

async fn check_or_run_robot(args: RobotArgs) -> Result<()> {
    let config = Config::load(&args.config)?;
    if args.check {
        print_config(config)
    } else if config.dialect == Protocol::Vda5050 {
        run_vehicle(config, &args.mqtt).await
    } else {
        run_robot(config, &args.nats).await
    }
}

/// Leaves out the URLs, which may hold a password, and the path of the state file.
fn print_config(mut config: Config) -> Result<()> {
    config.nats_url = None;
    config.mqtt_url = None;
    config.state_file = None;
    print_line(format_args!("{config:#?}"))
}

async fn run_robot(config: Config, nats: &NatsArgs) -> Result<()> {
    let url = nats
        .url()
        .or(config.nats_url.clone())
        .context("give --nats-url, or natsUrl in the config")?;
    let mut credentials = nats.credentials(url);
    credentials.inbox = Some(format!("_INBOX.{}", config.robot_id));
    let client = credentials.connect().await?;

    tracing::info!(robot = config.robot_id, "running");
    let robot = Runtime::new(config, Utc::now())?;
    let takes_faults = false;
    retrace_robot::run(robot, client, REAL_TIME, takes_faults).await?;
    Ok(())
}

async fn run_vehicle(config: Config, mqtt: &MqttArgs) -> Result<()> {
    let url = mqtt.mqtt_url.as_ref().or(config.mqtt_url.as_ref());
    let broker = mqtt.broker(url.context("give --mqtt-url, or mqttUrl in the config")?)?;
    tracing::info!(robot = config.robot_id, "running");
    let robot = Runtime::new(config, Utc::now())?;
    retrace_robot::run_vehicle(robot, broker, REAL_TIME).await;
    Ok(())
}
