//! What each robot has done with its time, as events that outlive its telemetry.
//!
//! A note says what a robot does from some moment on, and so ends the span of the note before it.

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use crate::{
    Audience, DateTime, ElementId, Entity, MapVersionId, Refusal, RobotId, Stamp, TaskId,
    robot::Activity,
};

/// A robot's last note.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RobotActivity {
    pub last: Note,
    /// The note before it was of no wait.
    pub begins_wait: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ActivityNote)]
pub struct Note {
    pub robot_id: RobotId,
    pub since: DateTime,
    #[serde(flatten)]
    pub doing: Doing,
    pub odometer: Odometer,
    /// No node led from this time on, so what the robot did until `since` is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_since: Option<DateTime>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Doing {
    /// A robot that has been retired has none.
    pub activity: Option<Activity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<MapVersionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
}

/// Where a robot waits, why, and for whom.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ActivityWait)]
pub struct Wait {
    pub task_id: TaskId,
    /// The code of a waiting reason.
    pub cause: String,
    /// The nearest node.
    pub node_id: Option<ElementId>,
    /// The ids of robots, or the name of a device.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked_by: Vec<String>,
}

/// All that a robot has driven since its first note.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Odometer {
    pub empty_mm: i64,
    pub loaded_mm: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
pub enum Event {
    /// The robot does something else, or has driven for another minute.
    ActivityNoted(Note),
}

impl Note {
    /// No time of the robot counts after it.
    pub(crate) fn of_end(robot_id: RobotId, at: DateTime, odometer: Odometer) -> Self {
        Self {
            robot_id,
            since: at,
            doing: Doing::default(),
            odometer,
            unknown_since: None,
        }
    }
}

impl Entity for RobotActivity {
    const TYPE: &'static str = "RobotActivity";
    const CONFINED: bool = true;
    type Id = RobotId;
    type Command = Note;
    type Event = Event;

    fn begin(Event::ActivityNoted(last): Event, _: Stamp) -> Option<Self> {
        Some(Self {
            begins_wait: last.doing.wait.is_some(),
            last,
        })
    }

    /// Spans never overlap, also where a new leader's clock is behind the old one's.
    fn decide(&self, mut note: Note, _: DateTime) -> Result<Vec<Event>, Refusal> {
        note.since = note.since.max(self.last.since);
        note.unknown_since = note
            .unknown_since
            .map(|at| at.clamp(self.last.since, note.since));
        Ok(vec![Event::ActivityNoted(note)])
    }

    fn evolve(&mut self, Event::ActivityNoted(note): Event, _: Stamp) {
        self.begins_wait = note.doing.wait.is_some() && self.last.doing.wait.is_none();
        self.last = note;
    }

    fn id(&self) -> RobotId {
        self.last.robot_id.clone()
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: Some(&self.last.robot_id),
            owner: None,
        }
    }
}
