//! `retrace sim` runs simulated robots against any NATS server, or any MQTT broker. On a map, it
//! plays the doors, lifts and stations too.

use anyhow::{Context, Result, ensure};
use clap::Args;
use retrace_contracts::is_robot_id;
use retrace_robot::{Config, Protocol, ScheduledFault};
use retrace_robot_link::Credentials;
use serde::de::DeserializeOwned;

use crate::{
    mqtt::{MqttArgs, parse_topic_level},
    nats::NatsArgs,
    signals::run_until_stopped,
    simulated_devices::{self, Part, ScheduledDeviceFault},
    simulated_robots, starting_places,
    time::parse_duration,
};

#[derive(Args)]
pub(crate) struct SimArgs {
    #[command(flatten)]
    nats: NatsArgs,
    #[command(flatten)]
    mqtt: MqttArgs,

    /// How many
    #[arg(long, env = "RETRACE_ROBOTS", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    robots: u16,

    /// v1, classic or vda5050
    #[arg(long, env = "RETRACE_DIALECT", default_value = "v1")]
    #[arg(value_parser = parse_variant::<Protocol>)]
    dialect: Protocol,
    /// For vda5050: 2.0, 2.1 or 3.0
    #[arg(long, env = "RETRACE_VDA5050_VERSION", default_value = "2.1")]
    vda5050_version: String,
    /// For vda5050: the first level of their topics [default: uagv, and vda5050 in 3.0]
    #[arg(long, env = "RETRACE_VDA5050_INTERFACE")]
    #[arg(value_name = "NAME", value_parser = parse_topic_level)]
    vda5050_interface: Option<String>,

    /// Ids are this, a dash and a number
    #[arg(long, env = "RETRACE_PREFIX", default_value = "sim")]
    prefix: String,

    /// Start them on free nodes of this map, given by its name or by the id of a version
    #[arg(long, env = "RETRACE_MAP")]
    map: Option<String>,

    /// Reports of the pose a second
    #[arg(long, env = "RETRACE_TELEMETRY_HZ", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=50))]
    telemetry_hz: u8,

    /// How much faster than the clock they live
    #[arg(long, env = "RETRACE_SPEED", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=100))]
    speed: u8,

    /// ROBOT:KIND[@AFTER[+FOR]], as in sim-001:estop@10s+5s. KIND is estop, obstacle, motor-error,
    /// hoist-error, lost-link or flat-battery
    #[arg(long, env = "RETRACE_FAULT", value_delimiter = ',')]
    #[arg(value_parser = parse_fault)]
    fault: Vec<RobotFault>,

    /// Leave the doors, lifts and stations of the map to others
    #[arg(long, env = "RETRACE_NO_DEVICES")]
    no_devices: bool,
    /// DEVICE:KIND[@AFTER[+FOR]], as in door-1:silent@10s+5s. KIND is fault, silent or slow
    #[arg(long, env = "RETRACE_DEVICE_FAULT", value_delimiter = ',')]
    #[arg(value_parser = parse_device_fault)]
    device_fault: Vec<ScheduledDeviceFault>,
}

#[derive(Clone)]
struct RobotFault {
    robot_id: String,
    fault: ScheduledFault,
}

pub(super) async fn run(args: SimArgs) -> Result<()> {
    run_until_stopped(Box::pin(simulate(args))).await
}

async fn simulate(args: SimArgs) -> Result<()> {
    let mut configs = robot_configs(&args)?;
    let mut devices = match &args.map {
        Some(map) => place_on_map(&mut configs, map, &nats_credentials(&args)?).await?,
        None => Vec::new(),
    };
    if args.no_devices {
        devices.clear();
    }
    schedule_faults(&mut configs, args.fault.clone())?;
    require_played(&args.device_fault, &devices)?;

    let speed = args.speed.into();
    let _devices = if devices.is_empty() {
        None
    } else {
        let faults = args.device_fault.clone();
        Some(simulated_devices::launch(&nats_credentials(&args)?, devices, faults, speed).await?)
    };
    let mut robots = match args.dialect {
        Protocol::V1 | Protocol::Classic => {
            simulated_robots::launch(&nats_credentials(&args)?, configs, speed).await?
        }
        Protocol::Vda5050 => {
            let url = args.mqtt.mqtt_url.as_ref();
            let url = url
                .context("give --mqtt-url; a private server's is in mqtt.url in its data folder")?;
            simulated_robots::launch_vehicles(&args.mqtt.broker(url)?, configs, speed)?
        }
    };
    tracing::info!(robots = args.robots, "simulating");
    while let Some(ended) = robots.join_next().await {
        ended??;
    }
    Ok(())
}

fn nats_credentials(args: &SimArgs) -> Result<Credentials> {
    let url = args
        .nats
        .url()
        .context("give --nats-url; a private server's is in nats.url in its data folder")?;
    Ok(args.nats.credentials(url))
}

fn robot_configs(args: &SimArgs) -> Result<Vec<Config>> {
    let mut configs = simulated_robots::configs_in_a_row(&args.prefix, args.robots, args.dialect);
    for config in &mut configs {
        ensure!(
            is_robot_id(&config.robot_id),
            "a prefix is up to 58 of A-Z, a-z, 0-9, _ and -"
        );
        config.telemetry_hz = args.telemetry_hz.into();
        config.vda5050.version.clone_from(&args.vda5050_version);
        config.vda5050.interface.clone_from(&args.vda5050_interface);
        config.vda5050.check().map_err(anyhow::Error::msg)?;
    }
    Ok(configs)
}

/// Returns the devices of the map that can be played.
async fn place_on_map(
    configs: &mut [Config],
    map: &str,
    credentials: &Credentials,
) -> Result<Vec<Part>> {
    let robot_ids = configs
        .iter()
        .map(|config| config.robot_id.clone())
        .collect();
    let places = starting_places::ask(credentials, map, robot_ids).await?;

    for (config, spot) in configs.iter_mut().zip(places.spots) {
        config.start_pose = simulated_robots::pose_at(spot);
        config.map_version_id = Some(places.map_version_id.to_string());
        config.vda5050.map_id = map.to_owned();
    }
    Ok(places.devices)
}

fn require_played(faults: &[ScheduledDeviceFault], devices: &[Part]) -> Result<()> {
    for ScheduledDeviceFault { device_name, .. } in faults {
        ensure!(
            devices.iter().any(|device| device.name == *device_name),
            "--device-fault names {device_name}, which is not a device that is played here"
        );
    }
    Ok(())
}

fn schedule_faults(configs: &mut [Config], faults: Vec<RobotFault>) -> Result<()> {
    for RobotFault { robot_id, fault } in faults {
        let config = configs
            .iter_mut()
            .find(|config| config.robot_id == robot_id)
            .with_context(|| {
                format!("--fault names {robot_id}, which is not one of these robots")
            })?;
        config.faults.push(fault);
    }
    Ok(())
}

/// Reads a variant of an enum by the name that it has in JSON, in any case.
fn parse_variant<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let name = serde_json::Value::String(text.to_lowercase());
    serde_json::from_value(name).map_err(|error| error.to_string())
}

/// `WHO:KIND[@AFTER[+FOR]]`, for a robot or a device.
struct FaultOption<Kind> {
    who: String,
    kind: Kind,
    after_seconds: f64,
    for_seconds: Option<f64>,
}

fn parse_fault_option<Kind: DeserializeOwned>(
    text: &str,
    who: &str,
) -> Result<FaultOption<Kind>, String> {
    let Some((name, schedule)) = text.rsplit_once(':') else {
        return Err(format!("expected {who}:KIND[@AFTER[+FOR]]"));
    };
    let mut parts = schedule.split(['@', '+']);
    Ok(FaultOption {
        who: name.to_owned(),
        kind: parse_variant(parts.next().unwrap_or_default())?,
        after_seconds: parse_seconds(parts.next())?.unwrap_or(0.0),
        for_seconds: parse_seconds(parts.next())?,
    })
}

fn parse_fault(text: &str) -> Result<RobotFault, String> {
    let option = parse_fault_option(text, "ROBOT")?;
    Ok(RobotFault {
        robot_id: option.who,
        fault: ScheduledFault {
            fault: option.kind,
            after_seconds: option.after_seconds,
            for_seconds: option.for_seconds,
        },
    })
}

fn parse_device_fault(text: &str) -> Result<ScheduledDeviceFault, String> {
    let option = parse_fault_option(text, "DEVICE")?;
    Ok(ScheduledDeviceFault {
        device_name: option.who,
        fault: option.kind,
        after_seconds: option.after_seconds,
        for_seconds: option.for_seconds,
    })
}

fn parse_seconds(text: Option<&str>) -> Result<Option<f64>, String> {
    let Some(text) = text else {
        return Ok(None);
    };
    let duration = parse_duration(text)?;
    Ok(Some(duration.as_seconds_f64()))
}
