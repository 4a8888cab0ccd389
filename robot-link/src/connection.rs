//! How to reach NATS.

use std::{path::PathBuf, time::Duration};

use async_nats::{
    Client, ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr, connection::State,
    jetstream,
};
use percent_encoding::percent_decode_str;

use crate::{Result, nats, violation::Violations};

const JETSTREAM_TIMEOUT: Duration = Duration::from_secs(2);
const PING_INTERVAL: Duration = Duration::from_secs(2);
/// The first attempt to reconnect is made at once. Each further one waits this much longer, for a
/// limited number of steps.
const RECONNECT_DELAY_STEP: Duration = Duration::from_millis(100);
const MAX_RECONNECT_DELAY_STEPS: usize = 10;

#[derive(Debug, Clone, Default)]
pub struct Credentials {
    /// One or more URLs, joined by commas. `user:password@` or `token@` may stand before the host.
    pub url: String,
    pub token: Option<String>,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Replies come on subjects below this, so that permissions can keep them private.
    pub inbox: Option<String>,
    /// The domain of JetStream, if that is not on the server that we connect to.
    pub domain: Option<String>,
}

/// A client, with what it takes to use JetStream through it.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) client: Client,
    pub(crate) jetstream: jetstream::Context,
    pub(crate) violations: Violations,
}

impl Connection {
    pub(crate) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }
}

impl Credentials {
    /// Fails at once if it is refused. If nothing answers, the client keeps trying.
    pub async fn connect(&self) -> Result<Client> {
        self.connect_client(&Violations::new()).await
    }

    pub(crate) async fn connect_to_jetstream(&self) -> Result<Connection> {
        let violations = Violations::new();
        let client = self.connect_client(&violations).await?;
        let mut jetstream = match &self.domain {
            Some(domain) => jetstream::with_domain(client.clone(), domain),
            None => jetstream::new(client.clone()),
        };
        jetstream.set_timeout(JETSTREAM_TIMEOUT);
        Ok(Connection {
            client,
            jetstream,
            violations,
        })
    }

    async fn connect_client(&self, violations: &Violations) -> Result<Client> {
        let servers = self.servers()?;
        let first_server = &servers[0];

        let options = violations.listen_on(self.options(first_server).await?);
        match options.connect(&servers).await {
            Ok(client) => return Ok(client),
            Err(error) if is_unanswered(&error) => {
                tracing::warn!(%error, "NATS does not answer yet")
            }
            Err(error) => return Err(nats(error)),
        }

        let options = violations.listen_on(self.options(first_server).await?);
        let retrying = options.retry_on_initial_connect();
        retrying.connect(&servers).await.map_err(nats)
    }

    /// There is always at least one.
    fn servers(&self) -> Result<Vec<ServerAddr>> {
        let urls = self.url.split(',');
        urls.map(|url| url.trim().parse().map_err(nats)).collect()
    }

    async fn options(&self, server: &ServerAddr) -> Result<ConnectOptions> {
        let mut options = ConnectOptions::new()
            .name("retrace")
            .ping_interval(PING_INTERVAL)
            .reconnect_delay_callback(reconnect_delay);
        options = self.with_login(options, server);

        if let Some(file) = &self.credentials_file {
            let loaded = options.credentials_file(file).await;
            options = loaded.map_err(|error| nats(format!("{}: {error}", file.display())))?;
        }
        if let Some(file) = &self.ca_file {
            options = options
                .add_root_certificates(file.clone())
                .require_tls(true);
        }
        if let Some((certificate, key)) = self.identity.clone() {
            options = options.add_client_certificate(certificate, key);
        }
        if let Some(inbox) = &self.inbox {
            options = options.custom_inbox_prefix(inbox);
        }
        Ok(options)
    }

    /// A user and a password in the URL come first, then the configured token, and then a token in
    /// the URL.
    fn with_login(&self, options: ConnectOptions, server: &ServerAddr) -> ConnectOptions {
        if let Some(user) = server.username()
            && let Some(password) = server.password()
        {
            return options.user_and_password(percent_decode(user), percent_decode(password));
        }
        if let Some(token) = &self.token {
            return options.token(token.clone());
        }
        if let Some(token) = server.username() {
            return options.token(percent_decode(token));
        }
        options
    }
}

/// The client reports a rejected certificate as an I/O error, but trying again would not help
/// there.
fn is_unanswered(error: &ConnectError) -> bool {
    let is_network_error = matches!(
        error.kind(),
        ConnectErrorKind::Io | ConnectErrorKind::TimedOut | ConnectErrorKind::Dns
    );
    is_network_error && !error.to_string().contains("certificate")
}

fn reconnect_delay(attempt: usize) -> Duration {
    let steps = attempt.saturating_sub(1).min(MAX_RECONNECT_DELAY_STEPS);
    RECONNECT_DELAY_STEP * steps as u32
}

fn percent_decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
