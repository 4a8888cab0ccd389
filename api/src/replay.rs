//! Replay sessions. What they play goes out on the hub.

use retrace_domain::{
    DateTime, ReplaySessionId, RobotId, UserId,
    replay::{Command, ReplaySession, ReplayStatus},
    user::Role,
};
use retrace_workflows::replay::ReplayRequest;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{self, Resource},
};

const REAL_TIME: f64 = 1.0;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<ReplaySession>(routes, Role::Viewer);
    routes
        .post("/replay/sessions", Role::Viewer, create)
        .operation("createReplay", "Prepare a replay of one robot")
        .creates();
    routes
        .post("/replay/sessions/{id}/start", Role::Viewer, start)
        .operation("startReplay", "Play, or change the speed");
    routes
        .post("/replay/sessions/{id}/pause", Role::Viewer, pause)
        .operation("pauseReplay", "Pause");
    routes
        .post("/replay/sessions/{id}/seek", Role::Viewer, seek)
        .operation("seekReplay", "Go to a moment");
    routes
        .post("/replay/sessions/{id}/stop", Role::Viewer, stop)
        .operation("stopReplay", "End it");
}

impl Resource for ReplaySession {
    const PATH: &'static str = "/replay/sessions";
    type View = ReplayView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewReplay {
    robot_id: RobotId,
    from_time: String,
    to_time: String,
    playback_speed: Option<f64>,
}

async fn create(call: Call, body: NewReplay) -> Result<Reply<ReplayView>> {
    let request = ReplayRequest {
        robot_id: body.robot_id,
        from: call.body_time("/fromTime", &body.from_time)?,
        to: call.body_time("/toTime", &body.to_time)?,
        playback_speed: body.playback_speed.unwrap_or(REAL_TIME),
    };
    let session = call.fleet().replays.create(&call.context, &request).await?;
    resource::created(&call, session).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ReplaySpeed {
    playback_speed: Option<f64>,
}

async fn start(call: Call, body: ReplaySpeed) -> Result<Reply<ReplayView>> {
    let playback_speed = body.playback_speed;
    control(&call, Command::Start { playback_speed }).await
}

async fn pause(call: Call) -> Result<Reply<ReplayView>> {
    control(&call, Command::Pause).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReplaySeek {
    #[serde(alias = "timestamp", alias = "to")]
    time: String,
}

async fn seek(call: Call, body: ReplaySeek) -> Result<Reply<ReplayView>> {
    let time = call.body_time("/time", &body.time)?;
    control(&call, Command::Seek(time)).await
}

async fn stop(call: Call) -> Result<Reply<ReplayView>> {
    control(&call, Command::Stop).await
}

async fn control(call: &Call, command: Command) -> Result<Reply<ReplayView>> {
    let replays = &call.fleet().replays;
    let session = replays.control(&call.context, call.id()?, command).await?;
    resource::changed(call, session).await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ReplaySession)]
pub(crate) struct ReplayView {
    replay_session_id: ReplaySessionId,
    robot_id: RobotId,
    from_time: DateTime,
    to_time: DateTime,
    playback_speed: f64,
    status: ReplayStatus,
    /// The moment that playback had reached at `updatedAt`.
    cursor: DateTime,
    created_by: Option<UserId>,
    created_at: DateTime,
    updated_at: DateTime,
}

impl From<ReplaySession> for ReplayView {
    fn from(session: ReplaySession) -> Self {
        Self {
            replay_session_id: session.replay_session_id,
            robot_id: session.robot_id,
            from_time: session.from_time,
            to_time: session.to_time,
            playback_speed: session.playback_speed,
            status: session.status,
            cursor: session.cursor,
            created_by: session.created_by,
            created_at: session.created_at,
            updated_at: session.updated_at,
        }
    }
}
