//! What robots are told, whatever their dialect.

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Actuator, Axis, CamSide, GripState, Pose, ResetType, Settings};
use crate::{
    ElementId, MapVersionId, RouteId, TaskId, TeachSessionId, UnknownWord,
    map::{Anchor, Route},
    mission::Plan,
    task::{Task, TaskAction},
    vehicle_order::{InstantAction, VehicleOrders},
};

/// An instruction for a robot. The adapter of its dialect turns this into messages, or refuses it.
#[derive(Debug, Clone)]
pub enum RobotCommand {
    StartTeaching(TeachSessionId),
    StopTeaching(TeachSessionId),
    SetTeachMode(TeachMode, TeachSessionId),
    /// Moves one axis for a moment. `direction` is 1 or -1, and `speed` is in the unit of the speed
    /// limit of the axis.
    Jog {
        axis: Axis,
        direction: i8,
        speed: f64,
        duration_ms: u32,
    },
    GoToPose(Pose),
    Halt,
    RequestSnapshot,
    /// Runs a mission in a teach session, without a task.
    Replay(Plan),
    /// Moves an actuator to `value`, or by `value` if that is `relative`.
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
    /// `answers` is the correlation id of the request, and `extra_seconds` what the robot will
    /// spend at the goal.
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
    /// Some or all of the QR anchors of a version of its map.
    ListAnchors(MapVersionId, Vec<(ElementId, Anchor)>),
    /// The last update of its last order.
    Order(Box<VehicleOrders>),
    Instant(InstantAction),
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

// The modes that a robot can be told to enter.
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

// The modes that a robot can be told to enter during a teach session.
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

/// How far along its route a robot may go.
#[derive(Debug, Clone, Copy)]
pub struct Grant {
    pub route_id: RouteId,
    /// How many segments it may drive, counted from the start of the route.
    pub segments: usize,
    /// `None` if it may not move at all.
    pub enter: Option<GrantEnd>,
    /// The node at which it must stop.
    pub hold_at: ElementId,
    /// How far it may still drive.
    pub meters: f64,
    pub speed_mps: f64,
    /// The grant reaches the goal.
    pub is_last: bool,
}

/// The last path and the last node that a robot may enter.
#[derive(Debug, Clone, Copy)]
pub struct GrantEnd {
    pub path_id: ElementId,
    pub node_id: ElementId,
}

// The speed in m/s that a robot is to have from `t_ms` after its grant was made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulePoint {
    pub t_ms: i64,
    pub target_vel: f64,
}
