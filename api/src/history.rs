//! The log, traces, the fleet at a past moment, and robots' messages.

use axum::body::Body;
use retrace_domain::{
    DateTime, Refusal, RobotId,
    robot::{Pose, Robot},
    task::Task,
    user::Role::*,
};
use retrace_eventlog::EventFilter;
use retrace_replay_tools::{
    Direction, EventRecord, Exporter, Format, Message, MessageQuery, RobotMoment, Trace,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Download, List, Param, Reply, Result, Routes},
    resource::{event_filter, find},
    robot::view::RobotStateView,
};

const MESSAGE_FILTERS: [Param; 3] = [
    Param::text(
        "kind",
        "Kinds as in the subject, joined by commas: `telemetry,task.done`",
    ),
    Param::word("direction", &["IN", "OUT"]),
    Param::text(
        "correlationId",
        "A command's id, or that of the request that sent it. It also finds the answers",
    ),
];

pub(crate) fn routes(routes: &mut Routes) {
    routes
        .plain(
            Admin,
            "GET /events listEvents The whole event log, in commit order",
            events,
        )
        .paged()
        .takes([Param::number("after", "Start after this position")])
        .takes(
            ["aggregateType", "aggregateId", "eventType", "correlationId"]
                .map(|name| Param::text(name, "An exact match")),
        );
    routes.plain(
        Viewer,
        "GET /traces/{id} getTrace All that followed from a correlation, execution, task or session id",
        trace,
    );
    routes
        .plain(
            Viewer,
            "GET /fleet/state getFleetState Every robot's pose, state and task at a moment",
            fleet_state,
        )
        .takes([Param::AS_OF]);
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/messages listRobotMessages Its facts and telemetry, merged in order",
            messages,
        )
        .paged()
        .takes(MESSAGE_FILTERS);
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/messages/export exportRobotMessages The same as a file, streamed",
            export,
        )
        .takes(Param::SPAN)
        .takes(MESSAGE_FILTERS)
        .takes([Param::word("format", &["jsonl", "csv", "mcap"])]);
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct FleetState {
    as_of: DateTime,
    position: i64,
    /// Telemetry of that moment is gone. Poses are then the last that a fact or an event has.
    telemetry_expired: bool,
    robots: Vec<RobotAtMoment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RobotAtMoment {
    robot_id: RobotId,
    name: String,
    connected: bool,
    map_version_id: Option<retrace_domain::MapVersionId>,
    pose: Option<Pose>,
    /// When that pose was received.
    pose_at: Option<DateTime>,
    state: RobotStateView,
    task: Option<Task>,
}

async fn events(call: Call) -> Result<List<EventRecord>> {
    let list = |name| Vec::from_iter(call.text(name).map(str::to_owned));
    let paged = event_filter(&call)?;
    let filter = EventFilter {
        after: paged.after.max(call.param("after")?.unwrap_or(0)),
        aggregate_types: list("aggregateType"),
        aggregate_ids: list("aggregateId"),
        correlation_ids: list("correlationId"),
        ..paged
    };
    Ok(List::page(
        call.app
            .history
            .events(call.scope(), filter, call.limit()?)
            .await?,
        call.limit()?,
        |event| event.position,
    ))
}

async fn trace(call: Call) -> Result<Reply<Trace>> {
    let id: String = call.id()?;
    let trace = call
        .app
        .history
        .trace(call.scope(), call.principal()?.user.has(Admin), &id)
        .await?;
    Ok(Reply::new(
        trace.ok_or_else(|| Refusal::not_found("trace", id))?,
    ))
}

async fn fleet_state(call: Call) -> Result<Reply<FleetState>> {
    let past = call
        .app
        .history
        .fleet_state(call.scope(), call.as_of()?)
        .await?;
    let robots = past
        .robots
        .into_iter()
        .map(|RobotMoment { robot, state, task }| {
            let (pose_at, pose) = state.pose.unzip();
            RobotAtMoment {
                name: robot.name().to_owned(),
                connected: robot.connected,
                map_version_id: robot.map(),
                pose,
                pose_at,
                state: RobotStateView::of(&robot, &state),
                task,
                robot_id: robot.robot_id,
            }
        });
    Ok(Reply::new(FleetState {
        as_of: past.time,
        position: past.position,
        telemetry_expired: past.telemetry_expired,
        robots: robots.collect(),
    }))
}

async fn message_query(call: &Call) -> Result<MessageQuery> {
    Ok(MessageQuery {
        robot_id: find::<Robot>(call).await?.robot_id.to_string(),
        from: call.time("from")?,
        to: call.time("to")?,
        after: call.param("cursor")?,
        kinds: call
            .text("kind")
            .into_iter()
            .flat_map(|kinds| kinds.split(','))
            .map(|kind| kind.trim().to_lowercase())
            .collect(),
        direction: match call.text("direction") {
            Some("IN") => Some(Direction::In),
            Some("OUT") => Some(Direction::Out),
            _ => None,
        },
        correlation_id: call.param("correlationId")?,
    })
}

async fn messages(call: Call) -> Result<List<Message>> {
    Ok(List::page(
        call.app
            .history
            .messages(&message_query(&call).await?, call.limit()?)
            .await?,
        call.limit()?,
        |message| message.cursor,
    ))
}

async fn export(call: Call) -> Result<Download> {
    let (query, format) = (
        message_query(&call).await?,
        call.param("format")?.unwrap_or(Format::Jsonl),
    );
    let (extension, media_type) = format.names();
    let name = format!("{}.{extension}", query.robot_id);
    let pieces = futures::stream::try_unfold(
        Exporter::new(call.app.history.clone(), query, format)?,
        |mut exporter| async move {
            Ok::<_, retrace_replay_tools::Error>(
                exporter.next().await?.map(|piece| (piece, exporter)),
            )
        },
    );
    Ok(Download {
        name,
        media_type,
        body: Body::from_stream(pieces),
    })
}
