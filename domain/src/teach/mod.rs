//! A teach session: an operator drives a robot, and records states to make a mission from.
//!
//! Starting and stopping both need the robot's acknowledgement. Until that comes, the session keeps
//! its status and notes which message it awaits. An acknowledgement of any other message is
//! ignored, which is how a stop overtakes a start.
//!
//! This file leads each command to its rule in `rules`, and applies the events.

mod events;
mod rules;
mod state;
mod steps;
#[cfg(test)]
mod tests;

pub use events::{Command, Event};
pub use state::{Ask, Awaited, Capture, TeachPoint, TeachSession, TeachStatus};

use crate::{Audience, Claim, DateTime, Entity, Refusal, Stamp, TeachSessionId};

impl Entity for TeachSession {
    const TYPE: &'static str = "TeachSession";
    const CONFINED: bool = true;
    type Id = TeachSessionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::TeachSessionCreated {
            teach_session_id,
            robot_id,
            map_version_id,
            draft_mission_id,
            draft_mission_version_id,
        } = event
        else {
            return None;
        };
        Some(Self {
            teach_session_id,
            robot_id,
            map_version_id,
            status: TeachStatus::Draft,
            created_by: stamp.by,
            created_at: stamp.at,
            taken_by: None,
            touched_at: None,
            draft_mission_id,
            draft_mission_version_id,
            failure: None,
            awaited: None,
            correlation_id: String::new(),
            spans: Vec::new(),
            finished_at: None,
            points: Vec::new(),
        })
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Start {
                message_id,
                correlation_id,
            } => rules::start(self, message_id, correlation_id),
            Command::AskMode { message_id } => Ok(rules::request_teach_mode(self, message_id)),
            Command::Stop {
                message_id,
                correlation_id,
            } => Ok(rules::stop(self, message_id, correlation_id)),
            Command::Confirm { message_id } => Ok(rules::confirm(self, &message_id)),
            Command::Fail { reason, release } => Ok(rules::fail(self, reason, release)),
            Command::Record {
                id,
                label,
                snapshot,
                capture,
            } => rules::record(self, id, label, snapshot, capture),
            Command::RenamePoint { id, label } => rules::rename_point(self, id, label),
            Command::RecordAgain {
                id,
                state,
                snapshot,
            } => rules::record_again(self, id, state, snapshot),
            Command::RemovePoint(id) => rules::remove_point(self, id),
            Command::TakeOver(user) => rules::take_over(self, user),
            Command::Touch { unless_within } => Ok(rules::touch(self, unless_within, now)),
            Command::Save {
                mission_id,
                version_id,
            } => rules::save(self, mission_id, version_id),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        if stamp.by.is_some() {
            self.touched_at = Some(stamp.at);
        }
        match event {
            Event::TeachSessionCreated { .. } | Event::TeachSessionTouched {} => {}
            Event::TeachSessionTakenOver {} => self.taken_by = stamp.by,
            Event::StartRequested {
                message_id,
                correlation_id,
            } => {
                self.await_answer(Ask::Start, message_id, stamp.at);
                self.taken_by = stamp.by;
                self.correlation_id = correlation_id;
            }
            Event::TeachModeRequested { message_id } => {
                self.await_answer(Ask::Mode, message_id, stamp.at);
            }
            Event::RecordingStarted {} => {
                self.status = TeachStatus::Recording;
                self.awaited = None;
                self.failure = None;
                self.finished_at = None;
                self.spans.push((stamp.at, None));
            }
            Event::PointRecorded {
                teach_point_id,
                label,
                snapshot,
                capture,
            } => {
                let point = TeachPoint {
                    teach_point_id,
                    teach_session_id: self.teach_session_id,
                    label,
                    ts: stamp.at,
                    snapshot,
                };
                self.points.push((point, capture));
            }
            Event::PointRenamed {
                teach_point_id,
                label,
            } => {
                if let Some((point, _)) = self.point_mut(teach_point_id) {
                    point.label = label;
                }
            }
            Event::PointRecordedAgain {
                teach_point_id,
                state,
                snapshot,
            } => {
                if let Some((point, capture)) = self.point_mut(teach_point_id) {
                    point.ts = stamp.at;
                    point.snapshot = snapshot;
                    if let Some(capture) = capture {
                        capture.settled_state = state;
                    }
                }
            }
            Event::PointRemoved { teach_point_id } => {
                self.points
                    .retain(|(point, _)| point.teach_point_id != teach_point_id);
            }
            Event::StopRequested {
                message_id,
                correlation_id,
            } => {
                self.await_answer(Ask::Stop, message_id, stamp.at);
                self.correlation_id = correlation_id;
            }
            Event::RecordingStopped {} => {
                self.finish(TeachStatus::Stopped, stamp.at);
                self.awaited = None;
            }
            Event::TeachSessionFailed { reason, release } => {
                self.finish(TeachStatus::Failed, stamp.at);
                self.await_answer(Ask::Release, release, stamp.at);
                self.failure = Some(reason);
            }
            Event::RobotReleased {} => self.awaited = None,
            Event::TeachSessionSaved {
                mission_id,
                version_id,
            } => {
                self.status = TeachStatus::Saved;
                self.draft_mission_id = Some(mission_id);
                self.draft_mission_version_id = Some(version_id);
            }
        }
    }

    fn id(&self) -> TeachSessionId {
        self.teach_session_id
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = Vec::new();
        for (point, _) in &self.points {
            claims.push(Claim::TeachPoint(point.teach_point_id));
        }
        if self.claims_robot() {
            claims.push(Claim::Robot(self.robot_id.clone()));
        }
        claims
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: Some(&self.robot_id),
            owner: None,
        }
    }
}
