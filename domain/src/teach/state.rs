//! What is known of a teach session, and the questions that can be asked of it.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    DateTime, MapVersionId, MissionId, MissionVersionId, Reason, Refusal, RobotId, TeachPointId,
    TeachSessionId, UnknownWord, UserId,
    robot::{Reading, Snapshot},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TeachSession {
    pub teach_session_id: TeachSessionId,
    pub robot_id: RobotId,
    /// The map that its coordinates are on.
    pub map_version_id: Option<MapVersionId>,
    pub status: TeachStatus,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    /// Who has last started it or taken it over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) taken_by: Option<UserId>,
    /// When a user last did anything with it. Driving is noted only now and then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) touched_at: Option<DateTime>,
    /// The mission that its steps are meant for, or were saved to.
    pub draft_mission_id: Option<MissionId>,
    pub draft_mission_version_id: Option<MissionVersionId>,
    /// Why it failed. This is cleared when it records again.
    pub failure: Option<Reason>,
    pub awaited: Option<Awaited>,
    /// The correlation id of the request that last started or stopped it.
    pub correlation_id: String,
    /// The start and the end of each time that it recorded. The last has no end while it records.
    pub spans: Vec<(DateTime, Option<DateTime>)>,
    pub finished_at: Option<DateTime>,
    /// In the order of recording. A point that was captured as a step comes with its [`Capture`].
    pub points: Vec<(TeachPoint, Option<Capture>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TeachStatus {
    // It has not recorded yet.
    #[strum(to_string = "DRAFT", serialize = "CREATED")]
    Draft,
    #[strum(to_string = "RECORDING", serialize = "STARTED")]
    Recording,
    Stopped,
    // Its steps are in a mission. Only this status is final.
    Saved,
    Failed,
}

/// A message to the robot that has not been acknowledged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Awaited {
    pub ask: Ask,
    pub message_id: String,
    pub since: DateTime,
}

/// What the robot has been asked and has not answered. `RELEASE` takes it out of teach mode after a
/// failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Ask {
    Start,
    // To enter teach mode, for a robot that needs this apart from the start.
    Mode,
    Stop,
    Release,
}

// The state of the robot at a moment that the operator chose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TeachPoint {
    pub teach_point_id: TeachPointId,
    pub teach_session_id: TeachSessionId,
    pub label: Option<String>,
    pub ts: DateTime,
    pub snapshot: Snapshot,
}

/// What a captured step has beyond a point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    pub correlation_id: String,
    pub settled_state: Reading,
}

impl TeachSession {
    /// What the robot has been asked and has not answered.
    pub fn ask(&self) -> Option<Ask> {
        self.awaited.as_ref().map(|awaited| awaited.ask)
    }

    pub fn owner(&self) -> Option<UserId> {
        self.taken_by.or(self.created_by)
    }

    pub fn last_touched_at(&self) -> DateTime {
        self.touched_at.unwrap_or(self.created_at)
    }

    /// While it holds its robot, only its owner may drive or record. Anybody may stop it.
    pub fn require_owner(&self, user: Option<UserId>) -> Result<(), Refusal> {
        if !self.holds_robot() || self.owner().is_none() || self.owner() == user {
            return Ok(());
        }
        let detail = format!(
            "another operator is driving in the teach session {}; take it over first",
            self.teach_session_id
        );
        Err(Refusal::conflict("not_owner", detail))
    }

    pub fn point(&self, id: TeachPointId) -> Result<&TeachPoint, Refusal> {
        let mut points = self.points.iter().map(|(point, _)| point);
        let found = points.find(|point| point.teach_point_id == id);
        found.ok_or_else(|| Refusal::not_found("teach point", id))
    }

    pub(super) fn point_mut(
        &mut self,
        id: TeachPointId,
    ) -> Option<&mut (TeachPoint, Option<Capture>)> {
        self.points
            .iter_mut()
            .find(|(point, _)| point.teach_point_id == id)
    }

    /// Whether it is recording or about to.
    pub fn holds_robot(&self) -> bool {
        self.status == TeachStatus::Recording || matches!(self.ask(), Some(Ask::Start | Ask::Mode))
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.ask() == Some(Ask::Stop)
    }

    /// The robot is kept from other work until it has acknowledged the stop, even if the session
    /// never came to record.
    pub(super) fn claims_robot(&self) -> bool {
        self.holds_robot() || self.is_stopping()
    }

    /// Refuses unless it is recording, and has not been asked to stop.
    pub fn require_recording(&self) -> Result<(), Refusal> {
        if self.status == TeachStatus::Recording && self.awaited.is_none() {
            Ok(())
        } else {
            Err(self.wrong_state("recording"))
        }
    }

    pub(super) fn wrong_state(&self, required: &str) -> Refusal {
        let state = match self.ask() {
            Some(Ask::Start | Ask::Mode) => "starting".into(),
            Some(Ask::Stop) => "stopping".into(),
            Some(Ask::Release) | None => self.status.to_string(),
        };
        let detail = format!("the session is {state}, and must be {required}");
        Refusal::conflict("wrong_state", detail)
    }

    pub(super) fn await_answer(&mut self, ask: Ask, message_id: String, since: DateTime) {
        self.awaited = Some(Awaited {
            ask,
            message_id,
            since,
        });
    }

    pub(super) fn finish(&mut self, status: TeachStatus, at: DateTime) {
        self.status = status;
        self.finished_at = Some(at);
        if let Some((_, span_end)) = self.spans.last_mut()
            && span_end.is_none()
        {
            *span_end = Some(at);
        }
    }
}
