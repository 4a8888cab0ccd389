//! The past: the log, traces, the fleet at a moment, and robots' messages.

use axum::body::Body;
use retrace_domain::{
    DateTime, MapVersionId, Refusal, RobotId,
    robot::{Activity, Condition, Footprint, Pose, Robot},
    teach::TeachSession,
    user::Role,
};
use retrace_eventlog::EventFilter;
use retrace_replay_tools::{
    Direction, EventRecord, Exporter, Format, Message, MessageQuery, RobotMoment, Trace,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Download, List, Param, Reply, Result, Routes},
    resource,
    robot::RobotStateView,
    task::TaskView,
    vantage::Vantage,
};

const EVENT_FILTERS: [Param; 5] = [
    Param::integer("after", "Start after this position"),
    Param::exact("aggregateType"),
    Param::exact("aggregateId"),
    Param::exact("eventType"),
    Param::exact("correlationId"),
];

const MESSAGE_FILTERS: [Param; 3] = [
    Param::text(
        "kind",
        "Kinds as in the subject, joined by commas: `telemetry,task.done`",
    ),
    Param::words("direction", &["IN", "OUT"]),
    Param::text(
        "correlationId",
        "A command's id, or that of the request that sent it. It also finds the answers",
    ),
];

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/events", Role::Admin, list_events)
        .operation("listEvents", "The whole event log, in commit order")
        .paged()
        .takes(&EVENT_FILTERS);
    routes
        .get("/traces/{id}", Role::Viewer, get_trace)
        .operation(
            "getTrace",
            "All that followed from a correlation, execution, task or session id",
        );
    routes
        .get("/fleet/state", Role::Viewer, get_fleet_state)
        .operation(
            "getFleetState",
            "Every robot's pose, state and task at a moment",
        )
        .takes(&[Param::AS_OF]);
    routes
        .get("/robots/{id}/messages", Role::Viewer, list_messages)
        .operation(
            "listRobotMessages",
            "Its facts and telemetry, merged in order",
        )
        .paged()
        .takes(&MESSAGE_FILTERS);
    routes
        .get("/robots/{id}/messages/export", Role::Viewer, export)
        .operation("exportRobotMessages", "The same as a file, streamed")
        .takes(&[Param::FROM, Param::TO])
        .takes(&MESSAGE_FILTERS)
        .takes(&[Param::words("format", &["jsonl", "csv", "mcap"])]);
}

async fn list_events(call: Call) -> Result<List<EventRecord>> {
    let paged = resource::event_filter(&call)?;
    let after = call.query_value("after")?.unwrap_or(0);
    let filter = EventFilter {
        after: paged.after.max(after),
        aggregate_types: values_of(&call, "aggregateType"),
        aggregate_ids: values_of(&call, "aggregateId"),
        correlation_ids: values_of(&call, "correlationId"),
        ..paged
    };
    let limit = call.fetch_limit()?;
    let events = call.history().events(call.scope(), filter, limit).await?;
    Ok(List::from_fetched(events, limit, |event| event.position))
}

/// A filter of the log takes a list of values, and an empty list matches everything.
fn values_of(call: &Call, param: &str) -> Vec<String> {
    match call.query_text(param) {
        Some(value) => vec![value.to_owned()],
        None => Vec::new(),
    }
}

async fn get_trace(call: Call) -> Result<Reply<Trace>> {
    let id: String = call.id()?;
    let is_admin = call.principal()?.user.has(Role::Admin);
    let trace = call.history().trace(call.scope(), is_admin, &id).await?;
    let trace = trace.ok_or_else(|| Refusal::not_found("trace", id))?;
    Ok(Reply::new(trace))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct FleetState {
    as_of: DateTime,
    position: i64,
    /// Telemetry of that moment is gone. Poses are then the last that a fact or an event has.
    telemetry_expired: bool,
    robots: Vec<RobotAtMoment>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RobotAtMoment {
    robot_id: RobotId,
    name: String,
    connected: bool,
    map_version_id: Option<MapVersionId>,
    pose: Option<Pose>,
    /// When that pose was received.
    pose_at: Option<DateTime>,
    level: Option<String>,
    /// With the load that it had, if it had one.
    footprint: Option<Footprint>,
    is_loaded: bool,
    /// It had been carried away while it was silent.
    is_off_floor: bool,
    activity: Activity,
    state: RobotStateView,
    task: Option<TaskView>,
}

impl RobotAtMoment {
    fn new(RobotMoment { robot, state, task }: RobotMoment, recording: &[TeachSession]) -> Self {
        let (pose_at, pose) = state.pose.unzip();
        let condition = Condition {
            robot: &robot,
            state: &state,
        };
        let is_being_taught = recording
            .iter()
            .any(|session| session.robot_id == robot.robot_id);
        let loaded_footprint = robot.load.as_ref().and(robot.registration.loaded_footprint);

        Self {
            robot_id: robot.robot_id.clone(),
            name: robot.name().to_owned(),
            connected: robot.connected,
            map_version_id: robot.map(),
            pose,
            pose_at,
            level: robot.level.as_ref().map(|level| level.name.clone()),
            footprint: loaded_footprint.or(robot.footprint()),
            is_loaded: robot.load.is_some(),
            is_off_floor: robot.is_off_floor,
            activity: condition.activity(task.as_ref(), is_being_taught),
            state: RobotStateView::of(&robot, &state),
            task: task.map(TaskView::from),
        }
    }
}

async fn get_fleet_state(call: Call) -> Result<Reply<FleetState>> {
    let as_of = call.as_of()?;
    let past = call.history().fleet_state(call.scope(), as_of).await?;
    let recording = Vantage::of(&call).await?.recording_sessions().await?;

    let moments = past.robots.into_iter();
    let robots = moments.map(|moment| RobotAtMoment::new(moment, &recording));
    Ok(Reply::new(FleetState {
        as_of: past.time,
        position: past.position,
        telemetry_expired: past.telemetry_expired,
        robots: robots.collect(),
    }))
}

async fn list_messages(call: Call) -> Result<List<Message>> {
    let query = message_query(&call).await?;
    let limit = call.fetch_limit()?;
    let messages = call.history().messages(&query, limit).await?;
    Ok(List::from_fetched(messages, limit, |message| {
        message.cursor
    }))
}

async fn export(call: Call) -> Result<Download> {
    let query = message_query(&call).await?;
    let format = call.query_value("format")?.unwrap_or(Format::Jsonl);
    let extension = format.extension();
    let media_type = format.media_type();
    let file_name = format!("{}.{extension}", query.robot_id);

    let exporter = Exporter::new(call.history().clone(), query, format)?;
    let pieces = futures::stream::try_unfold(exporter, next_piece);
    Ok(Download {
        file_name,
        media_type,
        body: Body::from_stream(pieces),
    })
}

async fn next_piece(
    mut exporter: Exporter,
) -> retrace_replay_tools::Result<Option<(Vec<u8>, Exporter)>> {
    let piece = exporter.next_piece().await?;
    Ok(piece.map(|piece| (piece, exporter)))
}

async fn message_query(call: &Call) -> Result<MessageQuery> {
    let robot = resource::find::<Robot>(call).await?.entity;
    let kinds = match call.query_text("kind") {
        Some(list) => list
            .split(',')
            .map(|kind| kind.trim().to_lowercase())
            .collect(),
        None => Vec::new(),
    };
    let direction = match call.query_text("direction") {
        Some("IN") => Some(Direction::In),
        Some("OUT") => Some(Direction::Out),
        // Both directions, or neither, were asked for.
        Some(_) | None => None,
    };
    Ok(MessageQuery {
        robot_id: robot.robot_id.to_string(),
        from: call.query_time("from")?,
        to: call.query_time("to")?,
        after: call.query_value("cursor")?,
        kinds,
        direction,
        correlation_id: call.query_value("correlationId")?,
    })
}
