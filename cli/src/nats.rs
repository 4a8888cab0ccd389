//! The flags that say how to reach NATS.

use std::path::PathBuf;

use clap::Args;
use retrace_robot_link::Credentials;

use crate::environment;

#[derive(Args)]
pub(crate) struct NatsArgs {
    /// NATS, with `user:password@` or `token@` if it needs one. Also read from NATS_URL
    #[arg(long, env = "RETRACE_NATS_URL", hide_env_values = true)]
    nats_url: Option<String>,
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
        self.nats_url
            .clone()
            .or_else(|| environment::variable("NATS_URL"))
    }

    pub(crate) fn credentials(&self, url: String) -> Credentials {
        Credentials {
            url,
            token: self.nats_token.clone(),
            credentials_file: self.nats_creds.clone(),
            ca_file: self.nats_ca.clone(),
            identity: self.nats_cert.clone().zip(self.nats_key.clone()),
            inbox: None,
            domain: None,
        }
    }
}
