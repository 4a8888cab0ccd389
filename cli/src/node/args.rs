//! The flags of a node, which `serve` and `demo` share.

use std::{net::SocketAddr, path::PathBuf};

use bytesize::ByteSize;
use chrono::TimeDelta;
use clap::Args;
use retrace_domain::control::Settings;
use url::{Host, Url};

use crate::{
    proof::SigningArgs,
    servers::{ServerArgs, parse_size},
    time::parse_duration,
};

/// `None` is for ever. Behind this name, clap does not take the `Option` for an optional flag.
type Retention = Option<TimeDelta>;

#[derive(Args)]
pub(crate) struct NodeArgs {
    /// Where HTTP listens
    #[arg(long, env = "RETRACE_LISTEN", default_value = "127.0.0.1:8080")]
    pub(super) listen: SocketAddr,

    #[command(flatten)]
    pub(crate) servers: ServerArgs,

    /// The first password of `admin` [default: generated, and printed once]
    #[arg(long, env = "RETRACE_ADMIN_PASSWORD", hide_env_values = true)]
    pub(super) admin_password: Option<String>,

    /// How long a login lasts
    #[arg(long, env = "RETRACE_TOKEN_LIFETIME", default_value = "8h")]
    #[arg(value_parser = parse_duration)]
    pub(super) token_lifetime: TimeDelta,

    /// An origin whose pages may call the API. May be given more than once
    #[arg(long, env = "RETRACE_CORS_ORIGIN", value_delimiter = ',')]
    #[arg(value_parser = parse_origin)]
    pub(super) cors_origin: Vec<String>,

    /// Take clients' addresses from X-Forwarded-For
    #[arg(long, env = "RETRACE_BEHIND_PROXY")]
    pub(super) behind_proxy: bool,

    /// A host that webhooks may go to. May be given more than once [default: any]
    #[arg(long, env = "RETRACE_WEBHOOK_ALLOW", value_delimiter = ',')]
    #[arg(value_name = "HOST", value_parser = parse_host)]
    pub(super) webhook_allow: Vec<String>,

    #[command(flatten)]
    pub(super) signing: SigningArgs,

    /// A folder that gets a signed checkpoint at the start, and then every hour
    #[arg(long, env = "RETRACE_CHECKPOINT_DIR", value_name = "FOLDER")]
    pub(super) checkpoint_dir: Option<PathBuf>,

    /// How long a command waits for its ack, and a motion command may be obeyed
    #[arg(long, env = "RETRACE_ACK_TIMEOUT", default_value = "5s")]
    #[arg(value_parser = parse_duration)]
    ack_timeout: TimeDelta,

    /// The silence after which a robot is offline
    #[arg(long, env = "RETRACE_ROBOT_TIMEOUT", default_value = "10s")]
    #[arg(value_parser = parse_duration)]
    robot_timeout: TimeDelta,

    /// How long a robot has to take up a task
    #[arg(long, env = "RETRACE_TASK_PICKUP_TIMEOUT", default_value = "30s")]
    #[arg(value_parser = parse_duration)]
    task_pickup_timeout: TimeDelta,

    /// How long a task stays with a robot that is offline
    #[arg(long, env = "RETRACE_ROBOT_LOST_TIMEOUT", default_value = "5m")]
    #[arg(value_parser = parse_duration)]
    robot_lost_timeout: TimeDelta,

    /// How long a running task may show no progress, beyond its own waits
    #[arg(long, env = "RETRACE_TASK_STALL_TIMEOUT", default_value = "30m")]
    #[arg(value_parser = parse_duration)]
    task_stall_timeout: TimeDelta,

    /// How long a task may be open at all
    #[arg(long, env = "RETRACE_TASK_LIFETIME", default_value = "24h")]
    #[arg(value_parser = parse_duration)]
    task_lifetime: TimeDelta,

    /// How long a teach session may hold its robot while nobody touches it
    #[arg(long, env = "RETRACE_TEACH_IDLE_TIMEOUT", default_value = "10m")]
    #[arg(value_parser = parse_duration)]
    teach_idle_timeout: TimeDelta,

    /// A robot that is farther than this from every path gets no work that drives on its map, in
    /// metres
    #[arg(long, env = "RETRACE_MAX_JOIN_DISTANCE", default_value = "5")]
    #[arg(value_name = "METERS", value_parser = parse_meters)]
    max_join_distance: f64,

    /// How long telemetry is kept, or `forever`
    #[arg(long, env = "RETRACE_TELEMETRY_RETENTION", default_value = "30d")]
    #[arg(value_parser = parse_retention)]
    pub(super) telemetry_retention: Retention,

    /// Drop the oldest days of telemetry while it takes more than this, such as 500GB
    #[arg(long, env = "RETRACE_TELEMETRY_MAX_SIZE")]
    #[arg(value_name = "SIZE", value_parser = parse_size)]
    pub(super) telemetry_max_size: Option<ByteSize>,
}

impl NodeArgs {
    pub(super) fn signing_key_file(&self) -> anyhow::Result<PathBuf> {
        self.signing.key_file(&self.servers.location)
    }

    pub(super) fn control_settings(&self) -> Settings {
        Settings {
            ack_timeout: self.ack_timeout,
            robot_timeout: self.robot_timeout,
            task_pickup_timeout: self.task_pickup_timeout,
            robot_lost_timeout: self.robot_lost_timeout,
            task_stall_timeout: self.task_stall_timeout,
            task_lifetime: self.task_lifetime,
            teach_idle_timeout: self.teach_idle_timeout,
            max_join_meters: self.max_join_distance,
            ..Settings::default()
        }
    }
}

fn parse_meters(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('m').trim();
    match number.parse::<f64>() {
        Ok(meters) if meters.is_finite() && meters > 0.0 => Ok(meters),
        _ => Err("expected a distance in metres, such as 5".into()),
    }
}

fn parse_retention(text: &str) -> Result<Retention, String> {
    if text.eq_ignore_ascii_case("forever") {
        return Ok(None);
    }
    // Seconds would be a costly misreading of a bare number here.
    if text.parse::<f64>().is_ok() {
        return Err(format!("give a unit, as in {text}d"));
    }
    parse_duration(text).map(Some)
}

/// Keeps a URL's scheme, host and port, written as a browser sends them.
fn parse_origin(text: &str) -> Result<String, String> {
    match Url::parse(text).map(|url| url.origin()) {
        Ok(origin) if origin.is_tuple() => Ok(origin.ascii_serialization()),
        _ => Err("expected an origin, such as https://console.example.com".into()),
    }
}

/// Writes a host as the URL of a webhook has it.
fn parse_host(text: &str) -> Result<String, String> {
    match Host::parse(text.trim()) {
        Ok(host) => Ok(host.to_string()),
        Err(_) => Err("expected a host with no scheme or port, such as wms.example.com".into()),
    }
}
