//! The request headers that we read.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::{
    extract::ConnectInfo,
    http::{HeaderMap, header, request::Parts},
};

use super::{Problem, Result};

pub(super) const CORRELATION_ID: &str = "X-Correlation-Id";
pub(super) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
pub(super) const IF_MATCH: &str = "If-Match";

const MAX_TEXT_LENGTH: usize = 200;

/// A header whose value we store, so it has to be short, printable text.
pub(super) fn short_text(headers: &HeaderMap, name: &str) -> Result<Option<String>> {
    let Some(value) = headers.get(name) else {
        return Ok(None);
    };
    match value.to_str() {
        Ok(text) if (1..=MAX_TEXT_LENGTH).contains(&text.len()) => Ok(Some(text.to_owned())),
        _ => Err(Problem::parameter(
            name,
            format!("must be 1 to {MAX_TEXT_LENGTH} printable ASCII characters"),
        )),
    }
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then_some(token.trim())
}

/// The sequences that `If-Match` accepts. `None` means that any will do.
pub(super) fn accepted_sequences(headers: &HeaderMap) -> Option<Vec<i64>> {
    let tags = String::from_utf8_lossy(headers.get(IF_MATCH)?.as_bytes());
    if tags.trim() == "*" {
        return None;
    }
    Some(tags.split(',').filter_map(sequence_in).collect())
}

/// An ETag is a sequence in quotes. A proxy may have marked it as weak.
fn sequence_in(tag: &str) -> Option<i64> {
    let quoted = tag.trim().trim_start_matches("W/");
    quoted.trim_matches('"').parse().ok()
}

pub(super) fn client_address(request: &Parts, is_behind_proxy: bool) -> IpAddr {
    if is_behind_proxy && let Some(forwarded) = forwarded_address(&request.headers) {
        return forwarded;
    }
    match request.extensions.get::<ConnectInfo<SocketAddr>>() {
        Some(peer) => peer.ip(),
        None => Ipv4Addr::UNSPECIFIED.into(),
    }
}

/// Only the last address is the proxy's own word. The client can write the others.
fn forwarded_address(headers: &HeaderMap) -> Option<IpAddr> {
    let last_header = headers.get_all("x-forwarded-for").iter().next_back()?;
    let last_address = last_header.to_str().ok()?.rsplit(',').next()?;
    last_address.trim().parse().ok()
}

pub(crate) struct EventStreamRequest {
    /// The id of the last event that the client had before it lost its connection.
    pub(crate) last_event_id: Option<String>,
}

pub(super) fn event_stream_request(headers: &HeaderMap) -> Option<EventStreamRequest> {
    let text_of = |name: &str| headers.get(name)?.to_str().ok();
    let accepts_events = text_of("accept")?
        .to_ascii_lowercase()
        .contains("text/event-stream");
    accepts_events.then(|| EventStreamRequest {
        last_event_id: text_of("last-event-id").map(str::to_owned),
    })
}
