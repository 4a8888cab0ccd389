//! What robots say and are told, in no dialect.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{
    Actuator, HUGE, Identity, Pose, Reading, ResetType, Robot, Settings, TURN_DEG_PER_SEC,
};
use crate::{
    Faults, Reason, Refusal, TaskId, TeachSessionId, UnknownWord,
    map::{Constraints, Place, Route, Spot},
    mission::Plan,
    task::{Task, TaskAction},
};

const MAX_JOG_MS: f64 = 500.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum GripState {
    #[strum(to_string = "OPEN", serialize = "OPENED")]
    Open,
    #[strum(to_string = "CLOSE", serialize = "CLOSED")]
    Close,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum CamSide {
    Left,
    Right,
    Center,
}

/// `turn` is the body on the spot, and `rotate` is the actuator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Axis {
    Move,
    Turn,
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TeachMode {
    Teach,
    Manual,
    Auto,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Mode {
    Idle,
    Manual,
    Paused,
    Auto,
}

impl Axis {
    pub fn actuator(self) -> Option<Actuator> {
        self.to_string().parse().ok()
    }
}

/// Reads a stored message from its subject and body. The robot link provides it.
pub type Reader = fn(&str, &[u8]) -> Option<Report>;

#[derive(Debug, Clone, PartialEq)]
#[allow(clippy::large_enum_variant)]
pub enum Report {
    /// With whatever settings come in the same message.
    Identity(Identity, Settings),
    State(Reading),
    Settings(Settings),
    Ack {
        command_id: String,
        refusal: Option<String>,
    },
    Alarm(Alarm),
    RouteRequest(RouteAsk),
    Task {
        task_id: String,
        update: TaskUpdate,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Alarm {
    pub severity: String,
    pub code: String,
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RouteAsk {
    pub task_id: Option<String>,
    /// `None` where the robot named something that can't be ours.
    pub map_version_id: Option<crate::MapVersionId>,
    pub goal: Option<Place>,
    pub start: Spot,
    pub constraints: Constraints,
    pub action_seconds: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TaskUpdate {
    Running {
        step_id: Option<String>,
        progress: Option<f64>,
        eta_seconds: Option<f64>,
    },
    Paused,
    Delayed(Reason),
    Failed(Reason),
    Canceled,
    Done,
}

/// How far along its route a robot may go.
#[derive(Debug, Clone, Copy)]
pub struct Grant {
    pub route_id: crate::RouteId,
    /// Counted from the start of the route.
    pub segments: usize,
    /// The last path and node that it may enter, if it may move at all, and where it must stop.
    pub enter: Option<(crate::ElementId, crate::ElementId)>,
    pub hold_at: crate::ElementId,
    pub meters: f64,
    pub speed_mps: f64,
    /// It reaches the goal.
    pub is_last: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SchedulePoint {
    pub t_ms: i64,
    pub target_vel: f64,
}

#[derive(Debug, Clone)]
pub enum RobotCommand {
    StartTeaching(TeachSessionId),
    StopTeaching(TeachSessionId),
    SetTeachMode(TeachMode, TeachSessionId),
    Jog {
        axis: Axis,
        direction: i8,
        speed: f64,
        duration_ms: u32,
    },
    GoToPose(Pose),
    Halt,
    RequestSnapshot,
    Replay(Plan),
    Actuate {
        actuator: Actuator,
        relative: bool,
        value: f64,
    },
    Grip(GripState),
    ToggleCam(CamSide),
    SetMode {
        mode: Mode,
        teach_enabled: Option<bool>,
        teach_session_id: Option<TeachSessionId>,
    },
    ResetMotor(Axis),
    ApplySettings(Box<Settings>),
    ResetSettings(ResetType),
    Assign(Box<Task>, Plan),
    ControlTask(TaskId, TaskAction),
    /// `answers` is the correlation id of the request, and `extra_seconds` what the robot will spend at the goal.
    AnswerRoute {
        answers: Option<String>,
        task_id: Option<String>,
        extra_seconds: f64,
        route: Result<Box<Route>, String>,
    },
    AssignRoute(Box<Route>),
    /// Takes the place of the route that the robot follows.
    UpdateRoute(Box<Route>),
    Grant(Grant),
}

impl RobotCommand {
    /// Whether it sets something in motion by hand.
    pub fn is_manual_motion(&self) -> bool {
        matches!(
            self,
            Self::Jog { .. }
                | Self::GoToPose(_)
                | Self::Replay(_)
                | Self::Actuate { .. }
                | Self::Grip(_)
        )
    }
}

impl Robot {
    /// Checks a manual or teach order against the robot's capabilities, feature flags and limits.
    pub fn permit(&self, order: &RobotCommand, state: &Reading) -> Result<(), Refusal> {
        let (mut faults, settings) = (Faults::default(), self.settings());
        match *order {
            RobotCommand::Actuate {
                actuator,
                relative,
                value,
            } => {
                let pointer = if relative { "/delta" } else { "/target" };
                self.require(actuator, "", &mut faults);
                faults.within(pointer, value, -HUGE..=HUGE);
                let target = if relative {
                    state
                        .snapshot(self.capabilities())
                        .position(actuator)
                        .map(|from| from + value)
                } else {
                    Some(value)
                };
                if let Some((target, limit)) = target
                    .and_then(|target| Some((target, settings.motor(actuator).overrun(target)?)))
                {
                    faults.beyond(
                        pointer,
                        "limit_exceeded",
                        &format!("the {actuator} target"),
                        target,
                        limit,
                    );
                }
            }
            RobotCommand::Jog {
                axis,
                direction,
                speed,
                duration_ms,
            } => {
                if direction.unsigned_abs() != 1 {
                    faults.add("/direction", "invalid_value", "expected 1 or -1");
                }
                faults.within("/durationMs", f64::from(duration_ms), 1.0..=MAX_JOG_MS);
                faults.within("/speed", speed, 0.0..=HUGE);
                if let Some(actuator) = axis.actuator() {
                    self.require(actuator, "/axis", &mut faults);
                }
                if let Some(limit) = jog_limit(&settings, axis).filter(|limit| speed > *limit) {
                    faults.beyond("/speed", "limit_exceeded", "the speed", speed, limit);
                }
            }
            RobotCommand::GoToPose(pose) => {
                for (pointer, value) in [
                    ("/x", pose.x),
                    ("/y", pose.y),
                    ("/headingRad", pose.heading_rad),
                ] {
                    faults.within(pointer, value, -HUGE..=HUGE);
                }
            }
            RobotCommand::Grip(_) => {
                self.require(Actuator::Grip, "", &mut faults);
            }
            RobotCommand::ToggleCam(_) if !self.capabilities().has_cam_toggle => {
                faults.add("", "capability_missing", "the robot has no camera toggle");
            }
            RobotCommand::ResetMotor(Axis::Turn) => {
                faults.add(
                    "/motor",
                    "invalid_value",
                    "the `move` motor does the turning",
                );
            }
            RobotCommand::ResetMotor(axis) => {
                if let Some(actuator) = axis.actuator() {
                    self.require(actuator, "/motor", &mut faults);
                }
            }
            RobotCommand::StartTeaching(_)
            | RobotCommand::StopTeaching(_)
            | RobotCommand::SetTeachMode(..)
            | RobotCommand::Halt
            | RobotCommand::RequestSnapshot
            | RobotCommand::Replay(_)
            | RobotCommand::ToggleCam(_)
            | RobotCommand::SetMode { .. }
            | RobotCommand::ApplySettings(_)
            | RobotCommand::ResetSettings(_)
            | RobotCommand::Assign(..)
            | RobotCommand::ControlTask(..)
            | RobotCommand::AnswerRoute { .. }
            | RobotCommand::AssignRoute(_)
            | RobotCommand::UpdateRoute(_)
            | RobotCommand::Grant(_) => {}
        }
        faults.or(())
    }
}

/// An axis's speed limit, in the unit that the robot reports it in.
fn jog_limit(settings: &Settings, axis: Axis) -> Option<f64> {
    match axis.actuator() {
        Some(actuator @ (Actuator::Hoist | Actuator::Telescope)) => {
            settings.motor(actuator).speed.map(|mm| mm / 1000.0)
        }
        Some(actuator) => settings.motor(actuator).speed,
        None if axis == Axis::Turn => Some(TURN_DEG_PER_SEC),
        None => settings.drive().speed,
    }
}
