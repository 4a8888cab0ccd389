//! What follows from each command to a teach session.

use chrono::TimeDelta;

use super::{Ask, Capture, Event, TeachSession, TeachStatus};
use crate::{
    DateTime, Faults, MissionId, MissionVersionId, Reason, Refusal, TeachPointId, UserId,
    robot::{Reading, Snapshot},
};

const MAX_POINTS: usize = 1000;

/// A session that has stopped or failed can be started again, and keeps its points.
pub(super) fn start(
    session: &TeachSession,
    message_id: String,
    correlation_id: String,
) -> Result<Vec<Event>, Refusal> {
    if session.holds_robot() || session.status == TeachStatus::Saved {
        return Err(session.wrong_state("DRAFT, STOPPED or FAILED"));
    }
    Ok(vec![Event::StartRequested {
        message_id,
        correlation_id,
    }])
}

pub(super) fn request_teach_mode(session: &TeachSession, message_id: String) -> Vec<Event> {
    if session.ask() != Some(Ask::Start) {
        return Vec::new();
    }
    vec![Event::TeachModeRequested { message_id }]
}

/// A stop is never refused.
pub(super) fn stop(
    session: &TeachSession,
    message_id: String,
    correlation_id: String,
) -> Vec<Event> {
    if !session.holds_robot() || session.is_stopping() {
        return Vec::new();
    }
    vec![Event::StopRequested {
        message_id,
        correlation_id,
    }]
}

/// Only the acknowledgement of the awaited message counts, so a late one changes nothing.
pub(super) fn confirm(session: &TeachSession, message_id: &str) -> Vec<Event> {
    let Some(awaited) = &session.awaited else {
        return Vec::new();
    };
    if awaited.message_id != message_id {
        return Vec::new();
    }

    match awaited.ask {
        Ask::Start | Ask::Mode => vec![Event::RecordingStarted {}],
        Ask::Stop => vec![Event::RecordingStopped {}],
        Ask::Release => vec![Event::RobotReleased {}],
    }
}

pub(super) fn fail(session: &TeachSession, reason: Reason, release: String) -> Vec<Event> {
    if !session.claims_robot() {
        return Vec::new();
    }
    vec![Event::TeachSessionFailed { reason, release }]
}

pub(super) fn record(
    session: &TeachSession,
    teach_point_id: TeachPointId,
    label: Option<String>,
    snapshot: Snapshot,
    capture: Option<Capture>,
) -> Result<Vec<Event>, Refusal> {
    session.require_recording()?;

    // The request to capture a step has another name for the label.
    let label_pointer = match capture {
        Some(_) => "/stepName",
        None => "/label",
    };
    let mut faults = Faults::default();
    let label = label.map(|label| faults.check_name(label_pointer, &label));
    faults.check_length("/points", session.points.len() + 1, MAX_POINTS);
    faults.require_none()?;

    Ok(vec![Event::PointRecorded {
        teach_point_id,
        label,
        snapshot,
        capture,
    }])
}

pub(super) fn rename_point(
    session: &TeachSession,
    teach_point_id: TeachPointId,
    label: Option<String>,
) -> Result<Vec<Event>, Refusal> {
    require_unsaved(session)?;
    let point = session.point(teach_point_id)?;

    let mut faults = Faults::default();
    let label = label.map(|label| faults.check_name("/label", &label));
    faults.require_none()?;

    if point.label == label {
        return Ok(Vec::new());
    }
    Ok(vec![Event::PointRenamed {
        teach_point_id,
        label,
    }])
}

pub(super) fn record_again(
    session: &TeachSession,
    teach_point_id: TeachPointId,
    state: Reading,
    snapshot: Snapshot,
) -> Result<Vec<Event>, Refusal> {
    session.require_recording()?;
    session.point(teach_point_id)?;
    Ok(vec![Event::PointRecordedAgain {
        teach_point_id,
        state,
        snapshot,
    }])
}

pub(super) fn remove_point(
    session: &TeachSession,
    teach_point_id: TeachPointId,
) -> Result<Vec<Event>, Refusal> {
    require_unsaved(session)?;
    session.point(teach_point_id)?;
    Ok(vec![Event::PointRemoved { teach_point_id }])
}

pub(super) fn take_over(
    session: &TeachSession,
    user: Option<UserId>,
) -> Result<Vec<Event>, Refusal> {
    require_unsaved(session)?;
    if session.owner() == user {
        return Ok(Vec::new());
    }
    Ok(vec![Event::TeachSessionTakenOver {}])
}

pub(super) fn touch(session: &TeachSession, unless_within: TimeDelta, now: DateTime) -> Vec<Event> {
    if now - session.last_touched_at() < unless_within {
        return Vec::new();
    }
    vec![Event::TeachSessionTouched {}]
}

fn require_unsaved(session: &TeachSession) -> Result<(), Refusal> {
    if session.status == TeachStatus::Saved {
        return Err(session.wrong_state("not yet saved"));
    }
    Ok(())
}

/// What a failed session had recorded can be saved too.
pub(super) fn save(
    session: &TeachSession,
    mission_id: MissionId,
    version_id: MissionVersionId,
) -> Result<Vec<Event>, Refusal> {
    let has_finished = matches!(session.status, TeachStatus::Stopped | TeachStatus::Failed);
    if !has_finished || session.holds_robot() {
        return Err(session.wrong_state("STOPPED"));
    }
    Ok(vec![Event::TeachSessionSaved {
        mission_id,
        version_id,
    }])
}
