//! A signed checkpoint of the logs, for whoever keeps one elsewhere.

use retrace_domain::user::Role;
use retrace_eventlog::{SignedCheckpoint, SigningKey};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::{Call, Problem, Reply, Result, Routes};

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/log/checkpoint", Role::Admin, get_checkpoint)
        .operation("getLogCheckpoint", "Where all chains end now, signed");
}

/// `format`, `signedAt`, the `position` and `hash` of each of its `chains`, `publicKey` and
/// `signature`. Keep it as it is.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
struct LogCheckpoint(SignedCheckpoint);

async fn get_checkpoint(call: Call) -> Result<Reply<LogCheckpoint>> {
    let key_file = call.app.config.signing_key.clone();
    let opening = tokio::task::spawn_blocking(move || SigningKey::open(&key_file));
    let key = opening
        .await
        .map_err(Problem::internal)?
        .map_err(Problem::internal)?;
    let checkpoint = call.fleet().log.sign_checkpoint(&key).await?;
    Ok(Reply::new(LogCheckpoint(checkpoint)))
}
