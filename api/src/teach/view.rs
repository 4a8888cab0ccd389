//! How a teach session looks in a response.

use retrace_domain::{
    DateTime, MapVersionId, MissionId, MissionVersionId, RobotId, TeachPointId, TeachSessionId,
    UserId,
    robot::{Reading, RuntimeMode},
    teach::{Ask, Capture, TeachPoint, TeachSession, TeachStatus},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::robot::RobotStateView;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TeachSession)]
pub(crate) struct SessionView {
    teach_session_id: TeachSessionId,
    robot_id: RobotId,
    map_version_id: Option<MapVersionId>,
    status: TeachStatus,
    awaiting: Option<Ask>,
    error_code: Option<String>,
    error_message: Option<String>,
    /// Who drives: the user who has last started it or taken it over.
    pub(super) owner: Option<UserId>,
    /// The hub leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) owner_name: Option<String>,
    created_by: Option<UserId>,
    created_at: DateTime,
    started_at: Option<DateTime>,
    stopped_at: Option<DateTime>,
    finished_at: Option<DateTime>,
    draft_mission_id: Option<MissionId>,
    draft_mission_version_id: Option<MissionVersionId>,
    traffic_lock_id: Option<TeachSessionId>,
    point_count: usize,
    captured_steps: Vec<CapturedStep>,
}

impl From<TeachSession> for SessionView {
    fn from(session: TeachSession) -> Self {
        let awaiting = session.ask();
        let owner = session.owner();
        // While it records on a map, other robots are kept away. That lock has the session's id.
        let locks_traffic =
            session.status == TeachStatus::Recording && session.map_version_id.is_some();
        let failure = session.failure.as_ref();

        let mut point_count = 0;
        let mut captured_steps = Vec::new();
        for (point, capture) in session.points {
            match capture {
                Some(capture) => {
                    captured_steps.push(CapturedStep::new(&session.robot_id, point, capture));
                }
                None => point_count += 1,
            }
        }

        Self {
            teach_session_id: session.teach_session_id,
            robot_id: session.robot_id,
            map_version_id: session.map_version_id,
            status: session.status,
            awaiting,
            error_code: failure.map(|reason| reason.code.clone()),
            error_message: failure.map(|reason| reason.message.clone()),
            owner,
            owner_name: None,
            created_by: session.created_by,
            created_at: session.created_at,
            started_at: session.spans.last().map(|&(started_at, _)| started_at),
            stopped_at: session.finished_at,
            finished_at: session.finished_at,
            draft_mission_id: session.draft_mission_id,
            draft_mission_version_id: session.draft_mission_version_id,
            traffic_lock_id: locks_traffic.then_some(session.teach_session_id),
            point_count,
            captured_steps,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CapturedStep {
    teach_step_id: TeachPointId,
    name: String,
    correlation_id: String,
    captured_at: DateTime,
    settled_state: RobotStateView,
}

impl CapturedStep {
    fn new(robot_id: &RobotId, point: TeachPoint, capture: Capture) -> Self {
        let reading = Reading {
            teach_session_id: Some(point.teach_session_id.to_string()),
            ..capture.settled_state
        };
        let settled_state =
            RobotStateView::new(robot_id.clone(), RuntimeMode::Live, point.ts, reading);
        Self {
            teach_step_id: point.teach_point_id,
            name: point.label.unwrap_or_default(),
            correlation_id: capture.correlation_id,
            captured_at: point.ts,
            settled_state,
        }
    }
}
