//! How to reach NATS.

use std::{path::PathBuf, time::Duration};

use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};

use crate::{Result, nats};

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
}

impl Credentials {
    /// Fails at once if it is refused. If nothing answers, the client keeps trying.
    pub async fn connect(&self) -> Result<Client> {
        let servers: Vec<ServerAddr> = self
            .url
            .split(',')
            .map(|url| url.trim().parse())
            .collect::<Result<_, _>>()
            .map_err(nats)?;
        match self.options(&servers[0]).await?.connect(&servers).await {
            Err(error)
                if matches!(
                    error.kind(),
                    ConnectErrorKind::Io | ConnectErrorKind::TimedOut | ConnectErrorKind::Dns
                ) && !error.to_string().contains("certificate") =>
            {
                tracing::warn!(%error, "NATS does not answer yet");
                self.options(&servers[0])
                    .await?
                    .retry_on_initial_connect()
                    .connect(&servers)
                    .await
                    .map_err(nats)
            }
            outcome => outcome.map_err(nats),
        }
    }

    async fn options(&self, server: &ServerAddr) -> Result<ConnectOptions> {
        let decoded = |text: &str| {
            percent_encoding::percent_decode_str(text)
                .decode_utf8_lossy()
                .into_owned()
        };
        let mut options = ConnectOptions::new()
            .name("retrace")
            .ping_interval(Duration::from_secs(2))
            .reconnect_delay_callback(|attempt| {
                Duration::from_millis((attempt as u64).saturating_sub(1).min(10) * 100)
            });
        options = match (
            server.username().map(decoded),
            server.password().map(decoded),
            self.token.clone(),
        ) {
            (Some(user), Some(password), _) => options.user_and_password(user, password),
            (_, _, Some(token)) | (Some(token), None, None) => options.token(token),
            (None, _, None) => options,
        };
        if let Some(file) = &self.credentials_file {
            options = options
                .credentials_file(file)
                .await
                .map_err(|error| nats(format!("{}: {error}", file.display())))?;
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
}
