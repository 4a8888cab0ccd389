//! Teach sessions.

use retrace_domain::{
    DateTime, MapVersionId, MissionId, MissionVersionId, Refusal, RobotId, TeachPointId,
    TeachSessionId, UserId,
    robot::{Axis, Pose, Reading, Report, RobotCommand, RuntimeMode, TeachMode},
    teach::*,
    user::Role::*,
};
use retrace_replay_tools::{Direction, MessageQuery};
use retrace_workflows::{Versioned, robot::CommandAck, teach::Control};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Param, Reply, Result, Routes},
    mission::MissionView,
    resource::{Resource, changed, created, find},
    robot::view::RobotStateView,
};

const DEFAULT_JOG_MS: u32 = 250;

pub(crate) fn routes(routes: &mut Routes) {
    routes.resource::<TeachSession>(Viewer);
    routes
        .json(
            Operator,
            "POST /teach/sessions createTeachSession Open a session on a robot",
            create,
        )
        .creates();
    routes.plain(
        Operator,
        "POST /teach/sessions/{id}/start startTeachSession Put the robot into teach mode",
        async |call| {
            changed(
                &call,
                call.fleet().start_session(&call.context, call.id()?).await,
            )
            .await
        },
    );
    routes.plain(
        Operator,
        "POST /teach/sessions/{id}/stop stopTeachSession Take the robot out of teach mode",
        async |call| {
            changed(
                &call,
                call.fleet().stop_session(&call.context, call.id()?).await,
            )
            .await
        },
    );
    routes
        .json(
            Operator,
            "POST /teach/sessions/{id}/control controlTeachSession Drive or stop the robot",
            control,
        )
        .vital();
    routes
        .json(
            Operator,
            "POST /teach/sessions/{id}/points recordTeachPoint Record where the robot is",
            record,
        )
        .creates();
    routes
        .plain(
            Viewer,
            "GET /teach/sessions/{id}/points listTeachPoints Its points",
            points,
        )
        .paged()
        .takes([Param::AS_OF]);
    routes.plain(
        Viewer,
        "GET /teach/sessions/{id}/points/{pointId} getTeachPoint One point",
        point,
    );
    routes.json(
        Operator,
        "POST /teach/sessions/{id}/capture-step captureTeachStep Record the state that a command led to",
        capture,
    );
    routes
        .json(
            Operator,
            "POST /teach/sessions/{id}/save-mission saveTaughtMission Make a draft from what was recorded",
            save,
        )
        .answers(&[200, 201]);
    routes
        .plain(
            Viewer,
            "GET /teach/sessions/{id}/samples listTeachSamples The robot's state reports while it recorded",
            samples,
        )
        .paged();
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = TeachSession)]
pub(crate) struct SessionView {
    pub(crate) teach_session_id: TeachSessionId,
    pub(crate) robot_id: RobotId,
    pub(crate) map_version_id: Option<MapVersionId>,
    pub(crate) status: TeachStatus,
    pub(crate) awaiting: Option<Ask>,
    pub(crate) error_code: Option<String>,
    pub(crate) error_message: Option<String>,
    pub(crate) created_by: Option<UserId>,
    pub(crate) created_at: DateTime,
    pub(crate) started_at: Option<DateTime>,
    pub(crate) stopped_at: Option<DateTime>,
    pub(crate) finished_at: Option<DateTime>,
    pub(crate) draft_mission_id: Option<MissionId>,
    pub(crate) draft_mission_version_id: Option<MissionVersionId>,
    pub(crate) traffic_lock_id: Option<TeachSessionId>,
    pub(crate) point_count: usize,
    pub(crate) captured_steps: Vec<CapturedStep>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct CapturedStep {
    pub(crate) teach_step_id: TeachPointId,
    pub(crate) name: String,
    pub(crate) correlation_id: String,
    pub(crate) captured_at: DateTime,
    pub(crate) settled_state: RobotStateView,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TeachSample {
    teach_sample_id: String,
    teach_session_id: TeachSessionId,
    ts: DateTime,
    subject: String,
    raw: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewTeachSession {
    robot_id: RobotId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    map_version_id: Option<MapVersionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    draft_mission_id: Option<MissionId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewTeachPoint {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CaptureRequest {
    step_name: String,
    command_correlation_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settle_ms: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SaveRequest {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mission_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata: Option<Value>,
}

/// `setMode` takes `mode`. `jog` takes `axis`, `direction`, `speed` and `durationMs`. `goToPose` takes `x`, `y`
/// and `headingRad`. `replayMission` takes `missionId` and `missionVersion`. `requestSnapshot` and `stop` take nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TeachControl {
    action: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mode: Option<TeachMode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    axis: Option<Axis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    direction: Option<i8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    speed: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    x: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    y: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    heading_rad: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mission_id: Option<MissionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mission_version: Option<u32>,
    /// By the server's clock, which answers show in `Retrace-Time`. Motion is not started after it. A stop is obeyed
    /// however late, and voids all motion that expires no later than it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
}

impl CapturedStep {
    fn new(robot_id: &RobotId, (point, capture): (TeachPoint, Option<Capture>)) -> Option<Self> {
        let Capture {
            correlation_id,
            settled_state,
        } = capture?;
        let settled_state = RobotStateView::new(
            robot_id.clone(),
            RuntimeMode::Live,
            point.ts,
            Reading {
                teach_session_id: Some(point.teach_session_id.to_string()),
                ..settled_state
            },
        );
        Some(Self {
            teach_step_id: point.teach_point_id,
            name: point.label.unwrap_or_default(),
            correlation_id,
            captured_at: point.ts,
            settled_state,
        })
    }
}

impl From<TeachSession> for SessionView {
    fn from(session: TeachSession) -> Self {
        let awaiting = session.ask();
        let TeachSession {
            teach_session_id,
            robot_id,
            map_version_id,
            status,
            created_by,
            created_at,
            draft_mission_id,
            draft_mission_version_id,
            failure,
            spans,
            finished_at,
            points,
            ..
        } = session;
        let (error_code, error_message) =
            failure.map(|reason| (reason.code, reason.message)).unzip();
        Self {
            started_at: spans.last().map(|(from, _)| *from),
            stopped_at: finished_at,
            traffic_lock_id: map_version_id
                .filter(|_| status == TeachStatus::Recording)
                .map(|_| teach_session_id),
            point_count: points
                .iter()
                .filter(|(_, capture)| capture.is_none())
                .count(),
            captured_steps: points
                .into_iter()
                .filter_map(|point| CapturedStep::new(&robot_id, point))
                .collect(),
            teach_session_id,
            robot_id,
            map_version_id,
            status,
            awaiting,
            error_code,
            error_message,
            created_by,
            created_at,
            finished_at,
            draft_mission_id,
            draft_mission_version_id,
        }
    }
}

impl Resource for TeachSession {
    const PATH: &'static str = "/teach/sessions";
    type View = SessionView;
}

impl TeachControl {
    fn read(mut self) -> Result<Control, Refusal> {
        fn need<T>(field: &mut Option<T>, name: &str) -> Result<T, Refusal> {
            field.take().ok_or_else(|| {
                Refusal::invalid(
                    &format!("/{name}"),
                    "missing_field",
                    format!("this action needs `{name}`"),
                )
            })
        }
        let control = match self.action.to_ascii_lowercase().as_str() {
            "setmode" => Control::SetMode(need(&mut self.mode, "mode")?),
            "jog" => Control::Drive(RobotCommand::Jog {
                axis: need(&mut self.axis, "axis")?,
                direction: need(&mut self.direction, "direction")?,
                speed: need(&mut self.speed, "speed")?,
                duration_ms: self.duration_ms.take().unwrap_or(DEFAULT_JOG_MS),
            }),
            "gotopose" => Control::Drive(RobotCommand::GoToPose(Pose {
                x: need(&mut self.x, "x")?,
                y: need(&mut self.y, "y")?,
                heading_rad: self.heading_rad.take().unwrap_or(0.0),
            })),
            "replaymission" => Control::Replay {
                mission_id: need(&mut self.mission_id, "missionId")?,
                version: self.mission_version.take(),
            },
            "requestsnapshot" => Control::Snapshot,
            // A stop is never refused for what comes with it.
            "stop" => return Ok(Control::Stop),
            _ => {
                return Err(Refusal::invalid(
                    "/action",
                    "invalid_value",
                    "expected one of setMode, jog, goToPose, requestSnapshot, stop, replayMission",
                ));
            }
        };
        match serde_json::json!(self)
            .as_object()
            .and_then(|left| left.keys().find(|field| *field != "action"))
        {
            Some(field) => Err(Refusal::invalid(
                &format!("/{field}"),
                "unknown_field",
                format!("this action takes no `{field}`"),
            )),
            None => Ok(control),
        }
    }
}

async fn create(call: Call, new: NewTeachSession) -> Result<Reply<SessionView>> {
    created(
        &call,
        call.fleet()
            .create_session(
                &call.context,
                &new.robot_id,
                new.map_version_id,
                new.draft_mission_id,
            )
            .await,
    )
    .await
}

async fn control(call: Call, mut request: TeachControl) -> Result<Reply<CommandAck>> {
    let expires_at = request
        .expires_at
        .take()
        .map(|text| call.time_at("/expiresAt", &text))
        .transpose();
    let control = request.read()?;
    let expires_at = if matches!(control, Control::Stop) {
        expires_at.unwrap_or(None)
    } else {
        expires_at?
    };
    let ack = call
        .fleet()
        .control_session(&call.context, call.id()?, &control, expires_at)
        .await?;
    call.note(|notes| notes.audit.robot_id = Some(ack.robot_id.clone()));
    Ok(Reply::new(ack))
}

async fn record(call: Call, NewTeachPoint { label }: NewTeachPoint) -> Result<Reply<TeachPoint>> {
    let Versioned {
        value: (point, _),
        sequence,
    } = call
        .fleet()
        .record_point(&call.context, call.id()?, label.as_deref(), None)
        .await?;
    let path = format!(
        "/teach/sessions/{}/points/{}",
        point.teach_session_id, point.teach_point_id
    );
    Ok(Reply::new(point).tagged(sequence).created(path))
}

async fn points(call: Call) -> Result<List<TeachPoint>> {
    let points = find::<TeachSession>(&call)
        .await?
        .points
        .into_iter()
        .filter(|(_, capture)| capture.is_none());
    List::slice(&call, points.map(|(point, _)| point), |point| {
        Some(point.ts)
    })
}

async fn point(call: Call) -> Result<Reply<TeachPoint>> {
    let id: TeachPointId = call.segment("pointId")?;
    let found = find::<TeachSession>(&call)
        .await?
        .points
        .into_iter()
        .find(|(point, _)| point.teach_point_id == id);
    Ok(Reply::new(
        found
            .ok_or_else(|| Refusal::not_found("teach point", id))?
            .0,
    ))
}

async fn capture(call: Call, request: CaptureRequest) -> Result<Reply<SessionView>> {
    call.fleet()
        .capture_step(
            &call.context,
            call.id()?,
            &request.step_name,
            &request.command_correlation_id,
            request.settle_ms.unwrap_or(0),
        )
        .await?;
    changed::<TeachSession>(&call, Ok(crate::resource::find_at(&call).await?.0)).await
}

async fn save(
    call: Call,
    SaveRequest {
        mission_name,
        metadata,
    }: SaveRequest,
) -> Result<Reply<MissionView>> {
    let (mission, is_new) = call
        .fleet()
        .save_mission(
            &call.context,
            call.id()?,
            mission_name.as_deref(),
            metadata.as_ref(),
        )
        .await?;
    if is_new {
        created(&call, Ok(mission)).await
    } else {
        changed(&call, Ok(mission)).await
    }
}

/// Read from the message log. They are not stored a second time.
async fn samples(call: Call) -> Result<List<TeachSample>> {
    let (session, limit, history): (TeachSession, _, _) =
        (find(&call).await?, call.limit()?, &call.app.history);
    let (from, to, mut after, mut found) = (
        call.time("from")?,
        call.time("to")?,
        call.param("cursor")?,
        Vec::new(),
    );
    for &(started, ended) in &session.spans {
        while found.len() < limit {
            let query = MessageQuery {
                robot_id: session.robot_id.to_string(),
                from: from.max(Some(started)),
                to: to.into_iter().chain(ended).min(),
                after,
                direction: Some(Direction::In),
                ..MessageQuery::default()
            };
            let page = history.messages(&query, limit).await?;
            let exhausted = page.len() < limit;
            after = page.last().map(|last| last.cursor).or(after);
            found.extend(page.into_iter().filter(|message| {
                matches!(
                    history.views.reader()(&message.subject, &message.body),
                    Some(Report::State(_))
                )
            }));
            if exhausted {
                break;
            }
        }
    }
    Ok(
        List::page(found, limit, |message| message.cursor).map(|message| TeachSample {
            teach_sample_id: message.cursor.to_string(),
            teach_session_id: session.teach_session_id,
            ts: message.timestamp,
            subject: message.subject,
            raw: message.payload.unwrap_or_default(),
        }),
    )
}
