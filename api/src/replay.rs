//! Replay sessions. What they play goes out on the hub.

use retrace_domain::{
    RobotId,
    replay::{Command, ReplaySession},
    user::Role::Viewer,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{Resource, changed, created},
};

pub(crate) fn routes(routes: &mut Routes) {
    routes.resource::<ReplaySession>(Viewer);
    routes
        .json(
            Viewer,
            "POST /replay/sessions createReplay Prepare a replay of one robot",
            create,
        )
        .creates();
    routes.json(
        Viewer,
        "POST /replay/sessions/{id}/start startReplay Play, or change the speed",
        |call, ReplaySpeed { playback_speed }| control(call, Command::Start { playback_speed }),
    );
    routes.plain(
        Viewer,
        "POST /replay/sessions/{id}/pause pauseReplay Pause",
        |call| control(call, Command::Pause),
    );
    routes.json(
        Viewer,
        "POST /replay/sessions/{id}/seek seekReplay Go to a moment",
        seek,
    );
    routes.plain(
        Viewer,
        "POST /replay/sessions/{id}/stop stopReplay End it",
        |call| control(call, Command::Stop),
    );
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewReplay {
    robot_id: RobotId,
    from_time: String,
    to_time: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    playback_speed: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ReplaySpeed {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    playback_speed: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ReplaySeek {
    #[serde(alias = "timestamp", alias = "to")]
    time: String,
}

impl Resource for ReplaySession {
    const PATH: &'static str = "/replay/sessions";
    type View = Self;
}

async fn create(call: Call, new: NewReplay) -> Result<Reply<ReplaySession>> {
    let (from, to) = (
        call.time_at("/fromTime", &new.from_time)?,
        call.time_at("/toTime", &new.to_time)?,
    );
    created(
        &call,
        call.fleet()
            .create_replay(
                &call.context,
                &new.robot_id,
                from,
                to,
                new.playback_speed.unwrap_or(1.0),
            )
            .await,
    )
    .await
}

async fn seek(call: Call, ReplaySeek { time }: ReplaySeek) -> Result<Reply<ReplaySession>> {
    let time = call.time_at("/time", &time)?;
    control(call, Command::Seek(time)).await
}

async fn control(call: Call, command: Command) -> Result<Reply<ReplaySession>> {
    changed(
        &call,
        call.fleet()
            .control_replay(&call.context, call.id()?, command)
            .await,
    )
    .await
}
