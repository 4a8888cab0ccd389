//! Projections, ingestion and dead letters.

use retrace_domain::{DateTime, user::Role::Admin};
use retrace_eventlog::FactFilter;
use retrace_projections::Status;
use retrace_replay_tools::Message;
use retrace_workflows::StreamStatus;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{Call, List, Param, Reply, Result, Routes};

pub(crate) fn routes(routes: &mut Routes) {
    routes
        .plain(
            Admin,
            "GET /ops/projections listProjections Each projection's lag, fault and rebuild",
            async |call| List::slice(&call, call.fleet().views.statuses().await?, |_| None),
        )
        .paged();
    routes
        .plain(
            Admin,
            "POST /ops/projections/{id}/rebuild rebuildProjection Rebuild a projection, by name, in the background",
            rebuild,
        )
        .answers(&[202]);
    routes.plain(
        Admin,
        "GET /ops/ingestion getIngestion Each stream's backlog, and the gaps that were noticed",
        ingestion,
    );
    routes
        .plain(
            Admin,
            "GET /ops/dead-letters listDeadLetters Robot messages that could not be understood",
            dead_letters,
        )
        .paged()
        .takes([Param::text("robotId", "An exact match")]);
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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct StreamGap {
    stream: String,
    noticed_at: DateTime,
    reason: String,
    missing: Option<i64>,
}

async fn rebuild(call: Call) -> Result<Reply<Status>> {
    let (views, name): (_, String) = (&call.fleet().views, call.id()?);
    views.request_rebuild(&name).await?;
    Ok(Reply::new(views.status(&name).await?).accepted())
}

async fn ingestion(call: Call) -> Result<Reply<Ingestion>> {
    let (log, streams) = (&call.fleet().log, call.fleet().link.stream_statuses().await);
    let gaps = log.gaps().await?.into_iter().map(|gap| StreamGap {
        stream: gap.stream,
        noticed_at: gap.noticed_at,
        reason: gap.reason,
        missing: gap.missing,
    });
    Ok(Reply::new(Ingestion {
        nats_connected: streams.is_ok(),
        streams: streams.unwrap_or_default(),
        gaps: gaps.collect(),
        dead_letters: log.count_dead_letters(call.scope().robots()).await?,
        telemetry_expired_before: log.telemetry_horizon().await?,
    }))
}

async fn dead_letters(call: Call) -> Result<List<Message>> {
    let (page, scope) = (call.page()?, call.scope());
    let named = call
        .text("robotId")
        .map(|robot| Vec::from_iter(scope.admits_robot(robot).then(|| robot.to_owned())));
    let filter = FactFilter {
        dead_letters: true,
        after: page.cursor.unwrap_or(0),
        from: page.from,
        to: page.to,
        robots: named.or(scope.robots().map(<[_]>::to_vec)),
        ..FactFilter::default()
    };
    Ok(List::page(
        call.fleet().log.facts(&filter, page.limit).await?,
        page.limit,
        |fact| fact.position,
    )
    .map(Into::into))
}
