//! Receives a request's body, within bounds on time and on the memory that all bodies take.
//!
//! Any number of small bodies may come in at once. A larger one needs one of a few permits.

use std::time::Duration;

use axum::{
    body::{Body, Bytes},
    http::StatusCode,
};
use futures::TryStreamExt;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, timeout_at},
};

use super::{Problem, Result};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30);
const SMALL_BODY_BYTES: usize = 16 * KIB;

static ORDINARY_PERMITS: Semaphore = Semaphore::const_new(16);
static IMPORT_PERMITS: Semaphore = Semaphore::const_new(2);

#[derive(Debug, Clone, Copy)]
pub(super) enum BodyLimit {
    Ordinary,
    Import,
}

impl BodyLimit {
    fn bytes(self) -> usize {
        match self {
            Self::Ordinary => 2 * MIB,
            Self::Import => 64 * MIB,
        }
    }

    fn permits(self) -> &'static Semaphore {
        match self {
            Self::Ordinary => &ORDINARY_PERMITS,
            Self::Import => &IMPORT_PERMITS,
        }
    }
}

/// Keep it for as long as the bytes, or whatever was made of them, are in memory.
pub(super) struct Upload {
    pub(super) bytes: Bytes,
    _permit: Option<SemaphorePermit<'static>>,
}

pub(super) async fn receive(body: Body, limit: BodyLimit) -> Result<Upload> {
    let deadline = Instant::now() + UPLOAD_TIMEOUT;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let mut permit = None;

    loop {
        let Ok(next) = timeout_at(deadline, chunks.try_next()).await else {
            return Err(too_slow());
        };
        let Some(chunk) = next.map_err(|_| broken_or_too_large(limit))? else {
            break;
        };
        if bytes.len() + chunk.len() > limit.bytes() {
            return Err(broken_or_too_large(limit));
        }
        bytes.extend_from_slice(&chunk);

        if bytes.len() > SMALL_BODY_BYTES && permit.is_none() {
            let Ok(acquired) = timeout_at(deadline, limit.permits().acquire()).await else {
                return Err(Problem::overloaded("too many large requests at once"));
            };
            permit = acquired.ok();
        }
    }

    Ok(Upload {
        bytes: bytes.into(),
        _permit: permit,
    })
}

fn too_slow() -> Problem {
    let detail = "the body came too slowly";
    Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", detail)
}

fn broken_or_too_large(limit: BodyLimit) -> Problem {
    let mebibytes = limit.bytes() / MIB;
    let detail = format!("the body must be whole, and at most {mebibytes} MiB");
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
}
