//! The command line. Every flag has a `RETRACE_*` variable.

use std::{net::SocketAddr, path::PathBuf};

use chrono::TimeDelta;
use clap::{Args, Parser, Subcommand};
use retrace_domain::control::Settings;
use retrace_robot_link::Credentials;

use crate::{
    demo::DemoArgs,
    history::{HistoryArgs, ReplayArgs},
    log::LogAction,
    map::MapAction,
    projections::ProjectionAction,
    robots::{RobotArgs, SimArgs},
    store::{Location, Store},
    user::UserAction,
};

/// An event-sourced backend for fleets of mobile robots.
#[derive(Parser)]
#[command(name = "retrace", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// What to log, such as `debug`
    #[arg(long, env = "RETRACE_LOG", global = true, value_name = "FILTER")]
    pub(crate) log: Option<String>,
    /// Write logs as JSON lines
    #[arg(long, env = "RETRACE_LOG_JSON", global = true)]
    pub(crate) log_json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Migrate and serve. For each URL that is left out, start a private server
    Serve(ServeArgs),
    /// Serve with simulated robots, and on first start teach and run a mission
    Demo(DemoCommand),
    /// Run one robot
    Robot(RobotArgs),
    /// Run simulated robots
    Sim(SimArgs),
    /// Show, rebuild or check the read models
    Projections {
        #[command(flatten)]
        store: Store,
        #[command(subcommand)]
        action: ProjectionAction,
    },
    /// Verify, follow, export or import the logs
    Log {
        #[command(flatten)]
        store: Store,
        #[command(subcommand)]
        action: LogAction,
    },
    /// Show one aggregate's events and state
    History {
        #[command(flatten)]
        store: Store,
        #[command(flatten)]
        args: HistoryArgs,
    },
    /// Show everything that followed from a correlation, execution, task or session id
    Trace {
        #[command(flatten)]
        store: Store,
        id: String,
    },
    /// Write a robot's messages as JSON Lines, CSV or MCAP
    Replay {
        #[command(flatten)]
        store: Store,
        #[command(flatten)]
        args: ReplayArgs,
    },
    /// Import or export a map
    Map {
        #[command(flatten)]
        store: Store,
        #[command(subcommand)]
        action: MapAction,
    },
    /// Recover access from the server's shell
    User {
        #[command(flatten)]
        store: Store,
        #[command(subcommand)]
        action: UserAction,
    },
    /// Write the OpenAPI document and the JSON Schemas of both robot dialects
    Schemas { folder: PathBuf },
}

#[derive(Args)]
pub(crate) struct DemoCommand {
    #[command(flatten)]
    pub(crate) demo: DemoArgs,
    #[command(flatten)]
    pub(crate) serve: ServeArgs,
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// Where HTTP listens
    #[arg(long, env = "RETRACE_LISTEN", default_value = "127.0.0.1:8080")]
    pub(crate) listen: SocketAddr,
    #[command(flatten)]
    pub(crate) location: Location,
    #[command(flatten)]
    pub(crate) nats: NatsArgs,
    /// Where the private NATS server listens, so that real robots can reach it [default: loopback]
    #[arg(long, env = "RETRACE_NATS_LISTEN", conflicts_with = "nats_url")]
    pub(crate) nats_listen: Option<SocketAddr>,
    /// How many NATS servers keep each stream that Retrace creates
    #[arg(long, env = "RETRACE_NATS_REPLICAS", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=5))]
    pub(crate) nats_replicas: u8,
    /// The first password of `admin` [default: generated, and printed once]
    #[arg(long, env = "RETRACE_ADMIN_PASSWORD", hide_env_values = true)]
    pub(crate) admin_password: Option<String>,
    /// How long a login lasts
    #[arg(long, env = "RETRACE_TOKEN_LIFETIME", default_value = "8h", value_parser = span)]
    pub(crate) token_lifetime: TimeDelta,
    /// An origin whose pages may call the API. May be given more than once
    #[arg(long, env = "RETRACE_CORS_ORIGIN", value_delimiter = ',', value_parser = origin)]
    pub(crate) cors_origin: Vec<String>,
    /// Take clients' addresses from X-Forwarded-For
    #[arg(long, env = "RETRACE_BEHIND_PROXY")]
    pub(crate) behind_proxy: bool,
    /// How long a command waits for its ack, and a motion command may be obeyed
    #[arg(long, env = "RETRACE_ACK_TIMEOUT", default_value = "5s", value_parser = span)]
    ack_timeout: TimeDelta,
    /// The silence after which a robot is offline
    #[arg(long, env = "RETRACE_ROBOT_TIMEOUT", default_value = "10s", value_parser = span)]
    robot_timeout: TimeDelta,
    /// How long a robot has to take up a task
    #[arg(long, env = "RETRACE_TASK_PICKUP_TIMEOUT", default_value = "30s", value_parser = span)]
    task_pickup_timeout: TimeDelta,
    /// How long a task stays with a robot that is offline
    #[arg(long, env = "RETRACE_ROBOT_LOST_TIMEOUT", default_value = "5m", value_parser = span)]
    robot_lost_timeout: TimeDelta,
    /// How long a running task may show no progress, beyond its own waits
    #[arg(long, env = "RETRACE_TASK_STALL_TIMEOUT", default_value = "30m", value_parser = span)]
    task_stall_timeout: TimeDelta,
    /// How long a task may be open at all
    #[arg(long, env = "RETRACE_TASK_LIFETIME", default_value = "24h", value_parser = span)]
    task_lifetime: TimeDelta,
    /// A robot that is farther than this from every path gets no work that drives on its map, in metres
    #[arg(long, env = "RETRACE_MAX_JOIN_DISTANCE", default_value = "5", value_name = "METERS", value_parser = meters)]
    max_join_distance: f64,
    /// How long telemetry is kept, or `forever`
    #[arg(long, env = "RETRACE_TELEMETRY_RETENTION", default_value = "30d", value_parser = retention)]
    pub(crate) telemetry_retention: std::option::Option<TimeDelta>,
}

impl ServeArgs {
    pub(crate) fn control_settings(&self) -> Settings {
        Settings {
            ack_timeout: self.ack_timeout,
            robot_timeout: self.robot_timeout,
            task_pickup_timeout: self.task_pickup_timeout,
            robot_lost_timeout: self.robot_lost_timeout,
            task_stall_timeout: self.task_stall_timeout,
            task_lifetime: self.task_lifetime,
            max_join_meters: self.max_join_distance,
            ..Settings::default()
        }
    }
}

#[derive(Args)]
pub(crate) struct NatsArgs {
    /// NATS, with `user:password@` or `token@` if it needs one. Also read from NATS_URL
    #[arg(long, env = "RETRACE_NATS_URL", hide_env_values = true)]
    pub(crate) nats_url: Option<String>,
    /// A NATS token
    #[arg(long, env = "RETRACE_NATS_TOKEN", hide_env_values = true)]
    nats_token: Option<String>,
    /// A NATS credentials file
    #[arg(long, env = "RETRACE_NATS_CREDS", value_name = "FILE")]
    nats_creds: Option<PathBuf>,
    /// Use TLS, and trust this certificate authority
    #[arg(long, env = "RETRACE_NATS_CA", value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// A client certificate for NATS
    #[arg(
        long,
        env = "RETRACE_NATS_CERT",
        value_name = "FILE",
        requires = "nats_key"
    )]
    nats_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(
        long,
        env = "RETRACE_NATS_KEY",
        value_name = "FILE",
        requires = "nats_cert"
    )]
    nats_key: Option<PathBuf>,
}

impl NatsArgs {
    pub(crate) fn url(&self) -> Option<String> {
        self.nats_url.clone().or_else(|| variable("NATS_URL"))
    }

    pub(crate) fn credentials(&self, url: String) -> Credentials {
        Credentials {
            url,
            token: self.nats_token.clone(),
            credentials_file: self.nats_creds.clone(),
            ca_file: self.nats_ca.clone(),
            identity: self.nats_cert.clone().zip(self.nats_key.clone()),
            inbox: None,
        }
    }
}

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `90s`, `5m`, `30d`, or a bare number of seconds.
pub(crate) fn span(text: &str) -> Result<TimeDelta, String> {
    let duration = match text.parse() {
        Ok(seconds) => std::time::Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration
        .and_then(|duration| TimeDelta::from_std(duration).ok())
        .filter(|span| !span.is_zero() && span.num_days() <= 36_500)
        .ok_or_else(|| "expected a length of time, such as 500ms, 10s, 5m or 30d".into())
}

fn meters(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('m').trim().parse::<f64>().ok();
    number
        .filter(|meters| meters.is_finite() && *meters > 0.0)
        .ok_or_else(|| "expected a distance in metres, such as 5".into())
}

fn retention(text: &str) -> Result<Option<TimeDelta>, String> {
    if text.eq_ignore_ascii_case("forever") {
        return Ok(None);
    }
    // Seconds would be a costly misreading of a bare number here.
    if text.parse::<f64>().is_ok() {
        return Err(format!("give a unit, as in {text}d"));
    }
    span(text).map(Some)
}

fn origin(text: &str) -> Result<String, String> {
    let origin = url::Url::parse(text)
        .ok()
        .map(|url| url.origin())
        .filter(url::Origin::is_tuple);
    origin
        .map(|origin| origin.ascii_serialization())
        .ok_or_else(|| "expected an origin, such as https://console.example.com".into())
}
