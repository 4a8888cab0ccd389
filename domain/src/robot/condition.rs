//! What a robot's reports mean: whether it is fit for work, and what people are told that it does.
//!
//! What a robot never reports does not count against it.

use chrono::TimeDelta;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Robot, RobotState, RuntimeMode, Service};
use crate::{
    DateTime, Reason,
    task::{Task, TaskStatus},
};

/// A report that a robot made in a teach session may reach NATS this long after the session has ended.
const TEACHING_AFTERGLOW: TimeDelta = TimeDelta::milliseconds(500);
const MOVING_MPS: f64 = 0.001;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[schema(as = RobotActivity)]
pub enum Activity {
    Idle,
    Working,
    Waiting,
    Paused,
    Charging,
    Teaching,
    Manual,
    Estopped,
    Faulted,
    OutOfService,
    Offline,
}

/// Why a robot gets no work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Unfitness {
    #[strum(to_string = "offline")]
    Offline,
    #[strum(to_string = "out of service")]
    OutOfService,
    #[strum(to_string = "being taken out of service")]
    Draining,
    #[strum(to_string = "busy with a task or a teach session")]
    Busy,
    #[strum(to_string = "one of two with the same id")]
    Duplicate,
    #[strum(to_string = "e-stopped")]
    Estopped,
    #[strum(to_string = "in error")]
    Faulted,
    #[strum(to_string = "in teach mode")]
    TeachMode,
    #[strum(to_string = "in manual mode")]
    ManualMode,
    #[strum(to_string = "in paused mode")]
    PausedMode,
    #[strum(to_string = "not localized")]
    NotLocalized,
    #[strum(to_string = "held by a safety stop")]
    SafetyStopped,
    #[strum(to_string = "on a simulated PLC in place of its own")]
    MockPlc,
    #[strum(to_string = "low on charge")]
    BatteryLow,
    #[strum(to_string = "showing a warning")]
    Warning,
    #[strum(to_string = "on no published map")]
    OnNoMap,
    #[strum(to_string = "too far from the paths")]
    FarFromPaths,
}

impl Unfitness {
    pub fn code(self) -> &'static str {
        match self {
            Self::Offline => "robot_offline",
            Self::OutOfService => "robot_out_of_service",
            Self::Draining => "robot_draining",
            Self::Busy => "robot_busy",
            Self::Duplicate => "duplicate_robot",
            Self::Estopped => "robot_estopped",
            Self::Faulted => "robot_faulted",
            Self::TeachMode => "robot_in_teach_mode",
            Self::ManualMode => "robot_in_manual_mode",
            Self::PausedMode => "robot_in_paused_mode",
            Self::NotLocalized => "robot_not_localized",
            Self::SafetyStopped => "robot_safety_stopped",
            Self::MockPlc => "robot_on_mock_plc",
            Self::BatteryLow => "battery_low",
            Self::Warning => "robot_warning",
            Self::OnNoMap => "wrong_map",
            Self::FarFromPaths => "robot_off_paths",
        }
    }

    pub fn reason(self) -> Reason {
        Reason::new(self.code(), format!("the robot is {self}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
enum ReportedMode {
    Idle,
    Manual,
    Teach,
    Paused,
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
enum ReportedStatus {
    Warning,
    Paused,
    Error,
    Offline,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
enum StopReason {
    #[strum(serialize = "NONE", serialize = "")]
    None,
    Estop,
    InternalFault,
    TrafficHold,
    #[strum(disabled)]
    Other,
}

/// A robot, with all that it has reported.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub robot: &'a Robot,
    pub state: &'a RobotState,
}

fn value<T: Copy>(reported: Option<(DateTime, T)>) -> Option<T> {
    reported.map(|(_, value)| value)
}

fn text(reported: &Option<(DateTime, String)>) -> &str {
    reported.as_ref().map_or("", |(_, text)| text)
}

impl Condition<'_> {
    /// A mode that the robot showed in a teach session ends with the session.
    fn mode(&self) -> Option<ReportedMode> {
        let (at, word) = self.state.mode.as_ref()?;
        let mode = word.parse().ok()?;
        let afterglow = if mode == ReportedMode::Teach {
            TEACHING_AFTERGLOW
        } else {
            TimeDelta::zero()
        };
        let span = self.robot.last_teaching;
        let was_shown_in_session =
            span.is_some_and(|span| (span.from..=span.until + afterglow).contains(at));
        (!was_shown_in_session || mode == ReportedMode::Error).then_some(mode)
    }

    fn status(&self) -> Option<ReportedStatus> {
        text(&self.state.status).parse().ok()
    }

    fn stop_reason(&self) -> StopReason {
        text(&self.state.safety_stop_reason)
            .parse()
            .unwrap_or(StopReason::Other)
    }

    pub fn battery_pct(&self) -> Option<f64> {
        value(self.state.battery_pct)
    }

    pub fn is_moving(&self) -> bool {
        value(self.state.linear_mps).is_some_and(|speed| speed.abs() > MOVING_MPS)
    }

    /// When it last said that it is idle, unless it has said otherwise since.
    pub fn said_idle_at(&self) -> Option<DateTime> {
        let (at, _) = self.state.mode.as_ref()?;
        (self.mode() == Some(ReportedMode::Idle)).then_some(*at)
    }

    pub fn waits_for_grant(&self) -> bool {
        self.stop_reason() == StopReason::TrafficHold
    }

    pub fn is_estopped(&self) -> bool {
        value(self.state.estop) == Some(true) || self.stop_reason() == StopReason::Estop
    }

    pub fn is_faulted(&self) -> bool {
        matches!(
            self.status(),
            Some(ReportedStatus::Error | ReportedStatus::Offline)
        ) || self.mode() == Some(ReportedMode::Error)
            || self.stop_reason() == StopReason::InternalFault
    }

    /// The motors that are in error.
    pub fn motor_faults(&self) -> impl Iterator<Item = &str> {
        let motors = self.state.motors.iter().flat_map(|(_, motors)| motors);
        motors
            .filter(|motor| motor.state == "ERROR")
            .map(|motor| motor.motor.as_str())
    }

    pub fn shows_warning(&self) -> bool {
        self.status() == Some(ReportedStatus::Warning) || self.motor_faults().next().is_some()
    }

    pub fn is_localized(&self) -> bool {
        value(self.state.localized) != Some(false)
    }

    /// A robot is meant to have a PLC if it has tried to reach one, or if an Admin has set it to run live.
    pub fn lacks_its_plc(&self) -> bool {
        let is_meant_to_be_live = self.robot.desired.runtime_mode == Some(RuntimeMode::Live);
        value(self.state.mock_plc) == Some(true)
            && (is_meant_to_be_live || !text(&self.state.plc_error).is_empty())
    }

    fn is_safety_stopped(&self) -> bool {
        match self.stop_reason() {
            StopReason::None => self.status() == Some(ReportedStatus::Paused),
            StopReason::TrafficHold => false,
            StopReason::Estop | StopReason::InternalFault | StopReason::Other => true,
        }
    }

    /// Why the fleet must not drive it at all, with a task or without.
    pub fn immobility(&self) -> Option<Unfitness> {
        let causes = [
            (!self.robot.connected, Unfitness::Offline),
            (
                self.robot.service == Service::OutOfService,
                Unfitness::OutOfService,
            ),
            (self.is_estopped(), Unfitness::Estopped),
            (self.is_faulted(), Unfitness::Faulted),
            (
                self.mode() == Some(ReportedMode::Teach),
                Unfitness::TeachMode,
            ),
            (
                self.mode() == Some(ReportedMode::Manual),
                Unfitness::ManualMode,
            ),
            (
                self.mode() == Some(ReportedMode::Paused),
                Unfitness::PausedMode,
            ),
            (!self.is_localized(), Unfitness::NotLocalized),
        ];
        causes
            .into_iter()
            .find_map(|(holds, cause)| holds.then_some(cause))
    }

    /// Why it can't begin any task. Its charge and its place are judged with the task.
    pub fn unfitness(&self) -> Option<Unfitness> {
        let causes = [
            (self.is_safety_stopped(), Unfitness::SafetyStopped),
            (self.lacks_its_plc(), Unfitness::MockPlc),
        ];
        self.immobility().or(causes
            .into_iter()
            .find_map(|(holds, cause)| holds.then_some(cause)))
    }

    pub fn activity(&self, task: Option<&Task>, is_in_teach_session: bool) -> Activity {
        if !self.robot.connected {
            return Activity::Offline;
        }
        if self.is_estopped() {
            return Activity::Estopped;
        }
        if self.is_faulted() {
            return Activity::Faulted;
        }
        if is_in_teach_session {
            return Activity::Teaching;
        }
        if self.robot.service == Service::OutOfService {
            return Activity::OutOfService;
        }
        match self.mode() {
            Some(ReportedMode::Teach) => Activity::Teaching,
            Some(ReportedMode::Manual) => Activity::Manual,
            Some(ReportedMode::Paused) => Activity::Paused,
            Some(ReportedMode::Idle | ReportedMode::Error) | None => {
                task.map_or(Activity::Idle, |task| self.at_work(task))
            }
        }
    }

    fn at_work(&self, task: &Task) -> Activity {
        let is_held_up = task.waiting_reason.is_some() && !self.is_moving();
        if task.status == TaskStatus::Paused {
            Activity::Paused
        } else if is_held_up || self.waits_for_grant() || self.is_safety_stopped() {
            Activity::Waiting
        } else if task.charging_since.is_some() {
            Activity::Charging
        } else {
            Activity::Working
        }
    }
}
