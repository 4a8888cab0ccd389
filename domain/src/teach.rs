//! A teach session: an operator drives a robot, and records states to make a mission from.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, IntoEnumIterator, VariantNames};
use utoipa::ToSchema;

use crate::{
    Claim, DateTime, Entity, Faults, MapVersionId, MissionId, MissionVersionId, Reason, Refusal,
    RobotId, Stamp, TeachPointId, TeachSessionId, UnknownWord, UserId,
    mission::{
        Action, Expected, ExpectedPose, MAX_STEPS, Move, Step, Target, Tolerance, Verification,
        free_step_id,
    },
    robot::{Actuator, Reading, Snapshot, turn_rad},
};

const MAX_POINTS: usize = 1000;
/// Smaller differences between two points are sensor noise, in m or rad, and in mm or degrees.
const POSE_NOISE: f64 = 0.01;
const AXIS_NOISE: f64 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TeachStatus {
    #[strum(to_string = "DRAFT", serialize = "CREATED")]
    Draft,
    #[strum(to_string = "RECORDING", serialize = "STARTED")]
    Recording,
    Stopped,
    Saved,
    Failed,
}

/// What the robot has been asked and has not answered. `RELEASE` takes it out of teach mode after a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Ask {
    Start,
    Mode,
    Stop,
    Release,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Awaited {
    pub ask: Ask,
    pub message_id: String,
    pub since: DateTime,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TeachPoint {
    pub teach_point_id: TeachPointId,
    pub teach_session_id: TeachSessionId,
    pub label: Option<String>,
    pub ts: DateTime,
    pub snapshot: Snapshot,
}

/// What a captured step has beyond a point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    pub correlation_id: String,
    pub settled_state: Reading,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TeachSession {
    pub teach_session_id: TeachSessionId,
    pub robot_id: RobotId,
    pub map_version_id: Option<MapVersionId>,
    pub status: TeachStatus,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub draft_mission_id: Option<MissionId>,
    pub draft_mission_version_id: Option<MissionVersionId>,
    pub failure: Option<Reason>,
    pub awaited: Option<Awaited>,
    /// Of the request that last started or stopped it.
    pub correlation_id: String,
    /// When it recorded: from, and until.
    pub spans: Vec<(DateTime, Option<DateTime>)>,
    pub finished_at: Option<DateTime>,
    pub points: Vec<(TeachPoint, Option<Capture>)>,
}

#[allow(clippy::large_enum_variant)]
pub enum Command {
    Start {
        message_id: String,
        correlation_id: String,
    },
    /// The robot took the start, and is now asked for teach mode.
    AskMode { message_id: String },
    Stop {
        message_id: String,
        correlation_id: String,
    },
    /// The robot acknowledged that message, and there is nothing more to ask.
    Confirm { message_id: String },
    /// `release` is the stop that is sent with the failure.
    Fail { reason: Reason, release: String },
    Record {
        id: TeachPointId,
        label: Option<String>,
        snapshot: Snapshot,
        capture: Option<Capture>,
    },
    Save {
        mission_id: MissionId,
        version_id: MissionVersionId,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
#[allow(clippy::large_enum_variant)]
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
    StopRequested {
        message_id: String,
        correlation_id: String,
    },
    RecordingStopped {},
    TeachSessionFailed {
        reason: Reason,
        release: String,
    },
    RobotReleased {},
    TeachSessionSaved {
        mission_id: MissionId,
        version_id: MissionVersionId,
    },
}

impl TeachSession {
    pub fn ask(&self) -> Option<Ask> {
        self.awaited.as_ref().map(|awaited| awaited.ask)
    }

    pub fn holds_robot(&self) -> bool {
        self.status == TeachStatus::Recording || matches!(self.ask(), Some(Ask::Start | Ask::Mode))
    }

    pub fn require_recording(&self) -> Result<(), Refusal> {
        if self.status == TeachStatus::Recording && self.awaited.is_none() {
            Ok(())
        } else {
            Err(self.wrong_state("recording"))
        }
    }

    fn wrong_state(&self, needed: &str) -> Refusal {
        let status = match self.ask() {
            Some(Ask::Start | Ask::Mode) => "starting".into(),
            Some(Ask::Stop) => "stopping".into(),
            Some(Ask::Release) | None => self.status.to_string(),
        };
        Refusal::conflict(
            "wrong_state",
            format!("the session is {status}, and must be {needed}"),
        )
    }

    /// A move where the pose changed and a step for each axis that changed. A point's last step verifies it.
    pub fn steps(&self) -> Result<Vec<Step>, Refusal> {
        let (mut steps, mut ids, mut last) = (Vec::new(), HashSet::new(), Snapshot::default());
        for (TeachPoint { snapshot, .. }, _) in &self.points {
            let moved = snapshot.pose.filter(|pose| {
                last.pose.is_none_or(|last| {
                    last.distance(*pose) > POSE_NOISE
                        || turn_rad(last.heading_rad, pose.heading_rad) > POSE_NOISE
                })
            });
            let mut actions = Vec::from_iter(moved.map(|pose| {
                Action::MoveToPoint(Move {
                    x: Some(pose.x),
                    y: Some(pose.y),
                    heading_rad: Some(pose.heading_rad),
                    ..Move::default()
                })
            }));
            // `last` is where the steps so far leave the robot, so that small changes can't add up unnoticed.
            let mut next = Snapshot {
                pose: moved.or(last.pose),
                grip_state: snapshot.grip_state,
                ..last.clone()
            };
            for actuator in Actuator::iter() {
                let same = match (last.position(actuator), snapshot.position(actuator)) {
                    (Some(from), Some(to)) => (to - from).abs() <= AXIS_NOISE,
                    (_, to) => to.is_none() && last.grip_state == snapshot.grip_state,
                };
                if let Some(target) = Target::taught(actuator, snapshot).filter(|_| !same) {
                    *match actuator {
                        Actuator::Hoist => &mut next.hoist_mm,
                        Actuator::Telescope => &mut next.telescope_mm,
                        Actuator::Rotate => &mut next.rotate_deg,
                        Actuator::Grip => &mut next.grip_mm,
                    } = target.value();
                    actions.push(Action::actuate(actuator, target));
                }
            }
            last = next;
            let count = actions.len();
            for (nth, action) in (1..).zip(actions) {
                let verification = (nth == count).then(|| verification_of(snapshot));
                steps.push(Step {
                    step_id: free_step_id(&mut ids, steps.len() + 1),
                    action,
                    required_time_seconds: None,
                    verification,
                });
            }
        }
        if steps.is_empty() {
            return Err(Refusal::conflict(
                "no_points",
                "the session has recorded nothing",
            ));
        }
        let mut faults = Faults::default();
        faults.at_most("/steps", steps.len(), MAX_STEPS);
        faults.or(steps)
    }

    fn finish(&mut self, status: TeachStatus, awaited: Option<Awaited>, at: DateTime) {
        (self.status, self.awaited, self.finished_at) = (status, awaited, Some(at));
        if let Some((_, until)) = self.spans.last_mut() {
            until.get_or_insert(at);
        }
    }
}

fn verification_of(
    &Snapshot {
        pose,
        hoist_mm,
        telescope_mm,
        rotate_deg,
        grip_mm,
        ..
    }: &Snapshot,
) -> Verification {
    let pose = pose.map(|pose| ExpectedPose {
        x: pose.x,
        y: pose.y,
        heading_rad: Some(pose.heading_rad),
    });
    Verification {
        expected: Expected {
            pose,
            hoist_mm,
            telescope_mm,
            rotate_deg,
            grip_mm,
        },
        tolerance: Tolerance::default(),
    }
}

impl Entity for TeachSession {
    const TYPE: &'static str = "TeachSession";
    const CONFINED: bool = true;
    type Id = TeachSessionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, Stamp { at, by }: Stamp) -> Option<Self> {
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
            created_by: by,
            created_at: at,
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

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        let event = match command {
            Command::Start { .. } if self.holds_robot() || self.status == TeachStatus::Saved => {
                return Err(self.wrong_state("DRAFT, STOPPED or FAILED"));
            }
            Command::Start {
                message_id,
                correlation_id,
            } => Some(Event::StartRequested {
                message_id,
                correlation_id,
            }),
            Command::AskMode { message_id } => {
                (self.ask() == Some(Ask::Start)).then_some(Event::TeachModeRequested { message_id })
            }
            Command::Stop {
                message_id,
                correlation_id,
            } => (self.holds_robot() && self.ask() != Some(Ask::Stop)).then_some(
                Event::StopRequested {
                    message_id,
                    correlation_id,
                },
            ),
            Command::Confirm { message_id } => self
                .awaited
                .as_ref()
                .filter(|awaited| awaited.message_id == message_id)
                .map(|awaited| match awaited.ask {
                    Ask::Start | Ask::Mode => Event::RecordingStarted {},
                    Ask::Stop => Event::RecordingStopped {},
                    Ask::Release => Event::RobotReleased {},
                }),
            Command::Fail { reason, release } => (self.holds_robot()
                || self.ask() == Some(Ask::Stop))
            .then_some(Event::TeachSessionFailed { reason, release }),
            Command::Record {
                id,
                label,
                snapshot,
                capture,
            } => {
                self.require_recording()?;
                let mut faults = Faults::default();
                let label = label.map(|label| {
                    faults.name(
                        if capture.is_some() {
                            "/stepName"
                        } else {
                            "/label"
                        },
                        &label,
                    )
                });
                faults.at_most("/points", self.points.len() + 1, MAX_POINTS);
                faults.or(Some(Event::PointRecorded {
                    teach_point_id: id,
                    label,
                    snapshot,
                    capture,
                }))?
            }
            Command::Save { .. }
                if !matches!(self.status, TeachStatus::Stopped | TeachStatus::Failed)
                    || self.holds_robot() =>
            {
                return Err(self.wrong_state("STOPPED"));
            }
            Command::Save {
                mission_id,
                version_id,
            } => Some(Event::TeachSessionSaved {
                mission_id,
                version_id,
            }),
        };
        Ok(Vec::from_iter(event))
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        let awaiting = |ask, message_id| {
            Some(Awaited {
                ask,
                message_id,
                since: at,
            })
        };
        match event {
            Event::TeachSessionCreated { .. } => {}
            Event::StartRequested {
                message_id,
                correlation_id,
            } => {
                (self.awaited, self.correlation_id) =
                    (awaiting(Ask::Start, message_id), correlation_id)
            }
            Event::TeachModeRequested { message_id } => {
                self.awaited = awaiting(Ask::Mode, message_id)
            }
            Event::RecordingStarted {} => {
                (self.status, self.awaited, self.failure, self.finished_at) =
                    (TeachStatus::Recording, None, None, None);
                self.spans.push((at, None));
            }
            Event::PointRecorded {
                teach_point_id,
                label,
                snapshot,
                capture,
            } => {
                self.points.push((
                    TeachPoint {
                        teach_point_id,
                        teach_session_id: self.teach_session_id,
                        label,
                        ts: at,
                        snapshot,
                    },
                    capture,
                ));
            }
            Event::StopRequested {
                message_id,
                correlation_id,
            } => {
                (self.awaited, self.correlation_id) =
                    (awaiting(Ask::Stop, message_id), correlation_id)
            }
            Event::RecordingStopped {} => self.finish(TeachStatus::Stopped, None, at),
            Event::TeachSessionFailed { reason, release } => {
                self.finish(TeachStatus::Failed, awaiting(Ask::Release, release), at);
                self.failure = Some(reason);
            }
            Event::RobotReleased {} => self.awaited = None,
            Event::TeachSessionSaved {
                mission_id,
                version_id,
            } => {
                (
                    self.status,
                    self.draft_mission_id,
                    self.draft_mission_version_id,
                ) = (TeachStatus::Saved, Some(mission_id), Some(version_id));
            }
        }
    }

    fn id(&self) -> TeachSessionId {
        self.teach_session_id
    }

    fn claims(&self) -> Vec<Claim> {
        let robot = (self.holds_robot() || self.ask() == Some(Ask::Stop))
            .then(|| Claim::Robot(self.robot_id.clone()));
        self.points
            .iter()
            .map(|(point, _)| Claim::TeachPoint(point.teach_point_id))
            .chain(robot)
            .collect()
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (Some(&self.robot_id), None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{entity::testing::*, robot::Pose};

    fn session(commands: impl IntoIterator<Item = Command>) -> TeachSession {
        let created = Event::TeachSessionCreated {
            teach_session_id: id(1),
            robot_id: "r1".parse().unwrap(),
            map_version_id: None,
            draft_mission_id: None,
            draft_mission_version_id: None,
        };
        let start = Command::Start {
            message_id: "start".into(),
            correlation_id: String::new(),
        };
        given(created, [start].into_iter().chain(commands))
    }

    fn confirm(message_id: &str) -> Command {
        Command::Confirm {
            message_id: message_id.into(),
        }
    }

    #[test]
    fn a_late_ack_does_not_restart_a_failed_session() {
        let mut session = session([Command::Fail {
            reason: Reason::new("robot_no_response", ""),
            release: "release".into(),
        }]);
        assert_eq!(when(&mut session, confirm("start")), Ok(vec![]));
        assert_eq!(
            (session.status, session.claims()),
            (TeachStatus::Failed, vec![])
        );
    }

    #[test]
    fn a_stop_overtakes_a_start_that_is_still_unanswered() {
        let mut session = session([Command::Stop {
            message_id: "stop".into(),
            correlation_id: String::new(),
        }]);
        assert_eq!(when(&mut session, confirm("start")), Ok(vec![]));
        assert_eq!(
            when(&mut session, confirm("stop")),
            Ok(vec!["RecordingStopped".into()])
        );
    }

    #[test]
    fn the_first_point_sets_every_axis_and_later_ones_what_changed() {
        let point = |n, x, hoist| Command::Record {
            id: id(n),
            label: None,
            capture: None,
            snapshot: Snapshot {
                pose: Some(Pose {
                    x,
                    ..Pose::default()
                }),
                hoist_mm: Some(hoist),
                grip_mm: Some(0.0),
                ..Snapshot::default()
            },
        };
        let session = session([
            confirm("start"),
            point(1, 0.0, 0.0),
            point(2, 0.001, 80.0),
            point(3, 2.0, 80.1),
        ]);
        let steps: Vec<_> = session
            .steps()
            .unwrap()
            .iter()
            .map(|step| {
                format!(
                    "{}{}",
                    serde_json::json!(step)["type"].as_str().unwrap(),
                    if step.verification.is_some() { "!" } else { "" }
                )
            })
            .collect();
        assert_eq!(
            steps,
            ["moveToPoint", "hoist", "grip!", "hoist!", "moveToPoint!"]
        );
    }
}
