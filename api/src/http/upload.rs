//! Reads a request's body, within bounds on time and on the memory that all bodies take together.

use std::time::Duration;

use axum::{
    body::{Body, Bytes},
    http::StatusCode,
};
use futures::TryStreamExt;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use super::{IMPORT_LIMIT, Problem, Result};

const PATIENCE: Duration = Duration::from_secs(30);
/// A body that grows beyond this is read on only when it has a turn.
const SMALL: usize = 16 << 10;
static TURNS: Semaphore = Semaphore::const_new(16);
static IMPORT_TURNS: Semaphore = Semaphore::const_new(2);

/// Keep the turn for as long as the body, or what was made of it.
pub(super) async fn read(
    body: Body,
    limit: usize,
) -> Result<(Bytes, Option<SemaphorePermit<'static>>)> {
    let refusal = || {
        let detail = format!("the body must be whole, and at most {} MiB", limit >> 20);
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    };
    let turns = if limit == IMPORT_LIMIT {
        &IMPORT_TURNS
    } else {
        &TURNS
    };
    let (mut chunks, mut bytes, mut turn) = (body.into_data_stream(), Vec::new(), None);
    let mut queued = false;
    let reading = async {
        while let Some(chunk) = chunks.try_next().await.map_err(|_| refusal())? {
            if bytes.len() + chunk.len() > limit {
                return Err(refusal());
            }
            bytes.extend_from_slice(&chunk);
            if bytes.len() > SMALL && turn.is_none() {
                queued = true;
                turn = turns.acquire().await.ok();
                queued = false;
            }
        }
        Ok(())
    };
    match timeout(PATIENCE, reading).await {
        Ok(outcome) => outcome.map(|()| (bytes.into(), turn)),
        Err(_) if queued => Err(Problem::overloaded("too many large requests at once")),
        Err(_) => Err(Problem::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            "the body came too slowly",
        )),
    }
}
