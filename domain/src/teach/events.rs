//! The commands that a teach session takes, and the events that it records.
//!
//! A `message_id` names a message to the robot, by which its acknowledgement is recognised.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use super::Capture;
use crate::{
    MapVersionId, MissionId, MissionVersionId, Reason, RobotId, TeachPointId, TeachSessionId,
    UserId,
    robot::{Reading, Snapshot},
};

#[allow(clippy::large_enum_variant, reason = "few exist at a time")]
pub enum Command {
    Start {
        message_id: String,
        correlation_id: String,
    },
    /// The robot took the start, and is now asked for teach mode.
    AskMode {
        message_id: String,
    },
    Stop {
        message_id: String,
        correlation_id: String,
    },
    /// The robot acknowledged that message, and there is nothing more to ask.
    Confirm {
        message_id: String,
    },
    /// `release` is the message id of the stop that is sent with the failure.
    Fail {
        reason: Reason,
        release: String,
    },
    /// Adds a teach point.
    Record {
        id: TeachPointId,
        label: Option<String>,
        snapshot: Snapshot,
        capture: Option<Capture>,
    },
    RenamePoint {
        id: TeachPointId,
        label: Option<String>,
    },
    /// The point keeps its id, its label and its place in the order.
    RecordAgain {
        id: TeachPointId,
        state: Reading,
        snapshot: Snapshot,
    },
    RemovePoint(TeachPointId),
    /// This user becomes its owner.
    TakeOver(Option<UserId>),
    /// Its owner is driving. That is noted if nothing has been for this long.
    Touch {
        unless_within: TimeDelta,
    },
    /// Its steps have been added to this version of a mission.
    Save {
        mission_id: MissionId,
        version_id: MissionVersionId,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
#[allow(clippy::large_enum_variant, reason = "few exist at a time")]
pub enum Event {
    TeachSessionCreated {
        teach_session_id: TeachSessionId,
        robot_id: RobotId,
        map_version_id: Option<MapVersionId>,
        draft_mission_id: Option<MissionId>,
        draft_mission_version_id: Option<MissionVersionId>,
    },
    StartRequested {
        message_id: String,
        correlation_id: String,
    },
    TeachModeRequested {
        message_id: String,
    },
    RecordingStarted {},
    PointRecorded {
        teach_point_id: TeachPointId,
        label: Option<String>,
        snapshot: Snapshot,
        capture: Option<Capture>,
    },
    PointRenamed {
        teach_point_id: TeachPointId,
        label: Option<String>,
    },
    PointRecordedAgain {
        teach_point_id: TeachPointId,
        state: Reading,
        snapshot: Snapshot,
    },
    PointRemoved {
        teach_point_id: TeachPointId,
    },
    /// By the user who has caused the event.
    TeachSessionTakenOver {},
    TeachSessionTouched {},
    StopRequested {
        message_id: String,
        correlation_id: String,
    },
    RecordingStopped {},
    TeachSessionFailed {
        reason: Reason,
        release: String,
    },
    /// The robot has acknowledged the stop that followed a failure.
    RobotReleased {},
    TeachSessionSaved {
        mission_id: MissionId,
        version_id: MissionVersionId,
    },
}
