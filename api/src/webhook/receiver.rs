//! Sends one item to a webhook's receiver, signed as Standard Webhooks specifies.

use std::{error::Error, time::Duration};

use axum::{
    body::Bytes,
    http::{Request, header},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use retrace_eventlog::now;
use retrace_workflows::user::generate_secret;
use rustls::{ClientConfig, RootCertStore, crypto::ring};
use tokio::time::timeout;
use url::Url;

use crate::feed::Item;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
/// An answer is read and dropped up to this size, so that its connection can be used again.
const MAX_DRAINED_BYTES: usize = 64 * 1024;
const MAX_URL_BYTES: usize = 2000;
const SECRET_BYTES: usize = 48;

type AnyError = Box<dyn Error + Send + Sync>;

pub(super) fn new_secret() -> String {
    format!(
        "whsec_{}",
        BASE64_STANDARD.encode(generate_secret(SECRET_BYTES))
    )
}

/// With no `allowed_hosts`, any host is.
pub(super) fn check_url(text: &str, allowed_hosts: &[String]) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("it is no URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") || url.as_str().len() > MAX_URL_BYTES {
        return Err(format!(
            "expected an http or https URL of up to {MAX_URL_BYTES} bytes"
        ));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it must hold no name or password, because it is stored in the log".into());
    }
    let host = url.host_str().unwrap_or_default();
    if !allowed_hosts.is_empty() && !allowed_hosts.iter().any(|allowed| allowed == host) {
        return Err(format!("--webhook-allow does not name the host {host}"));
    }
    Ok(url)
}

pub(super) struct Receiver {
    url: Url,
    signer: standardwebhooks::Webhook,
    /// It follows no redirect.
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

impl Receiver {
    pub(super) fn new(url: Url, secret: &str) -> Result<Self, String> {
        let tls = tls_config().map_err(|error| error.to_string())?;
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .build();
        Ok(Self {
            url,
            signer: standardwebhooks::Webhook::new(secret).map_err(|error| error.to_string())?,
            client: Client::builder(TokioExecutor::new()).build(connector),
        })
    }

    /// The error says why the item does not count as delivered.
    pub(super) async fn deliver(&self, item: &Item) -> Result<(), String> {
        match timeout(ANSWER_TIMEOUT, self.post(item)).await {
            Ok(outcome) => outcome.map_err(|error| root_cause(&*error).to_string()),
            Err(_) => Err(format!("no answer within {} s", ANSWER_TIMEOUT.as_secs())),
        }
    }

    async fn post(&self, item: &Item) -> Result<(), AnyError> {
        let body = serde_json::to_vec(item)?;
        let timestamp = now().timestamp();
        let request = Request::post(self.url.as_str())
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", &item.id)
            .header("webhook-timestamp", timestamp)
            .header(
                "webhook-signature",
                self.signer.sign(&item.id, timestamp, &body)?,
            )
            .body(Full::from(body))?;

        let answer = self.client.request(request).await?;
        if !answer.status().is_success() {
            return Err(format!("it answered {}", answer.status()).into());
        }
        let _ = Limited::new(answer.into_body(), MAX_DRAINED_BYTES)
            .collect()
            .await;
        Ok(())
    }
}

/// It trusts what the machine trusts. A machine with no certificates can still deliver over HTTP.
#[allow(
    deprecated,
    reason = "the clients of NATS and Postgres use ring, and one provider is enough"
)]
fn tls_config() -> Result<ClientConfig, rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let builder = ClientConfig::builder_with_provider(ring::default_provider().into());
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    while let Some(source) = error.source() {
        error = source;
    }
    error
}
