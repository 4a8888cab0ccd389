//! For whoever runs the servers: projections, ingestion and dead letters.

use axum::http::StatusCode;
use retrace_domain::{DateTime, user::Role};
use retrace_eventlog::{FactFilter, Gap};
use retrace_projections::Status;
use retrace_replay_tools::Message;
use retrace_workflows::StreamStatus;
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::{Call, List, Param, Reply, Result, Routes};

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/ops/projections", Role::Admin, list_projections)
        .operation(
            "listProjections",
            "Each projection's lag, fault and rebuild",
        )
        .paged();
    routes
        .post("/ops/projections/{id}/rebuild", Role::Admin, rebuild)
        .operation(
            "rebuildProjection",
            "Rebuild a projection, by name, in the background",
        )
        .answers(&[StatusCode::ACCEPTED]);
    routes
        .get("/ops/ingestion", Role::Admin, get_ingestion)
        .operation(
            "getIngestion",
            "Each stream's backlog, and the gaps that were noticed",
        );
    routes
        .get("/ops/dead-letters", Role::Admin, list_dead_letters)
        .operation(
            "listDeadLetters",
            "Robot messages that could not be understood",
        )
        .paged()
        .takes(&[Param::exact("robotId")]);
}

async fn list_projections(call: Call) -> Result<List<Status>> {
    let statuses = call
        .fleet()
        .views
        .with_own_read_models()
        .await?
        .statuses()
        .await?;
    Ok(List::from_all(statuses, call.page()?))
}

async fn rebuild(call: Call) -> Result<Reply<Status>> {
    let name: String = call.id()?;
    let views = call.fleet().views.with_own_read_models().await?;
    views.request_rebuild(&name).await?;
    let status = views.status(&name).await?;
    Ok(Reply::new(status).accepted())
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Ingestion {
    nats_connected: bool,
    streams: Vec<StreamStatus>,
    gaps: Vec<StreamGap>,
    dead_letters: i64,
    telemetry_expired_before: Option<DateTime>,
}

/// `missing` is the number of messages, where it is known.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct StreamGap {
    stream: String,
    noticed_at: DateTime,
    reason: String,
    missing: Option<i64>,
}

impl From<Gap> for StreamGap {
    fn from(gap: Gap) -> Self {
        Self {
            stream: gap.stream,
            noticed_at: gap.noticed_at,
            reason: gap.reason,
            missing: gap.missing,
        }
    }
}

async fn get_ingestion(call: Call) -> Result<Reply<Ingestion>> {
    let log = &call.fleet().log;
    let streams = call.fleet().link.stream_statuses().await;
    let gaps = log.gaps().await?;
    let dead_letters = log.count_dead_letters(call.scope().robots()).await?;
    let telemetry_expired_before = log.telemetry_horizon().await?;
    Ok(Reply::new(Ingestion {
        nats_connected: streams.is_ok(),
        streams: streams.unwrap_or_default(),
        gaps: gaps.into_iter().map(StreamGap::from).collect(),
        dead_letters,
        telemetry_expired_before,
    }))
}

async fn list_dead_letters(call: Call) -> Result<List<Message>> {
    let page = call.page()?;
    let robots = match call.query_text("robotId") {
        Some(robot) if call.scope().admits_robot(robot) => Some(vec![robot.to_owned()]),
        Some(_hidden_robot) => Some(Vec::new()),
        None => call.scope().robots().map(<[String]>::to_vec),
    };
    let filter = FactFilter {
        dead_letters: true,
        after: page.cursor.unwrap_or(0),
        from: page.from,
        to: page.to,
        robots,
        ..FactFilter::default()
    };
    let facts = call.fleet().log.facts(&filter, page.limit).await?;
    Ok(List::from_fetched(facts, page.limit, |fact| fact.position).map(Message::from))
}
