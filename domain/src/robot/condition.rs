//! What a robot's reports mean: whether it is fit for work, and what people are told that it does.
//!
//! What a robot never reports does not count against it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};
use utoipa::ToSchema;

use super::{
    MotorState, ReportedMode, ReportedStatus, Robot, RobotState, RuntimeMode, SafetyStopReason,
    Service, Unfitness, state::value_of,
};
use crate::{
    DateTime, RouteId,
    map::seconds_after,
    task::{Task, TaskStatus},
    vehicle_order::OrderStatus,
};

/// A report that a robot made in a teach session may reach NATS this long after the session has
/// ended.
const TEACH_REPORT_DELAY: TimeDelta = TimeDelta::milliseconds(500);
/// A robot that is no faster than this stands still.
const STANDSTILL_MPS: f64 = 0.001;
/// A wild report must not take a whole aisle from the other robots.
const MAX_BRAKING_METERS: f64 = 20.0;

// What a robot is doing, in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Display, EnumIter)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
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

/// A robot, with all that it has reported.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub robot: &'a Robot,
    pub state: &'a RobotState,
}

impl<'a> Condition<'a> {
    /// Why the fleet must not drive it at all, with a task or without.
    pub fn immobility(&self) -> Option<Unfitness> {
        if !self.robot.connected {
            return Some(Unfitness::Offline);
        }
        if self.robot.service == Service::OutOfService {
            return Some(Unfitness::OutOfService);
        }
        if self.is_estopped() {
            return Some(Unfitness::Estopped);
        }
        if self.is_faulted() {
            return Some(Unfitness::Faulted);
        }
        match self.mode() {
            Some(ReportedMode::Teach) => return Some(Unfitness::TeachMode),
            Some(ReportedMode::Manual) => return Some(Unfitness::ManualMode),
            Some(ReportedMode::Paused) => return Some(Unfitness::PausedMode),
            Some(
                ReportedMode::Idle
                | ReportedMode::Auto
                | ReportedMode::Error
                | ReportedMode::Other(_),
            )
            | None => {}
        }
        if !self.is_localized() {
            return Some(Unfitness::NotLocalized);
        }
        None
    }

    /// Why it can't begin any task. Its charge and its place are judged with the task.
    pub fn unfitness(&self) -> Option<Unfitness> {
        if let Some(cause) = self.immobility() {
            return Some(cause);
        }
        if self.is_safety_stopped() {
            return Some(Unfitness::SafetyStopped);
        }
        if self.lacks_its_plc() {
            return Some(Unfitness::MockPlc);
        }
        None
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
            Some(ReportedMode::Teach) => return Activity::Teaching,
            Some(ReportedMode::Manual) => return Activity::Manual,
            Some(ReportedMode::Paused) => return Activity::Paused,
            Some(
                ReportedMode::Idle
                | ReportedMode::Auto
                | ReportedMode::Error
                | ReportedMode::Other(_),
            )
            | None => {}
        }
        match task {
            Some(task) => self.activity_on(task),
            None => Activity::Idle,
        }
    }

    fn activity_on(&self, task: &Task) -> Activity {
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

    /// What it has last said of its order, and when.
    pub(crate) fn order_status(&self) -> Option<(DateTime, &'a OrderStatus)> {
        let (reported_at, status) = self.state.order.as_ref()?;
        Some((*reported_at, status))
    }

    pub fn battery_pct(&self) -> Option<f64> {
        value_of(&self.state.battery_pct).copied()
    }

    pub fn is_moving(&self) -> bool {
        value_of(&self.state.linear_mps).is_some_and(|speed| speed.abs() > STANDSTILL_MPS)
    }

    /// When it last said that it is idle, unless it has said otherwise since.
    pub fn said_idle_at(&self) -> Option<DateTime> {
        if self.mode() != Some(&ReportedMode::Idle) {
            return None;
        }
        self.state.mode.as_ref().map(|(at, _)| *at)
    }

    pub fn waits_for_grant(&self) -> bool {
        self.stop_reason() == Some(&SafetyStopReason::TrafficHold)
    }

    pub fn is_estopped(&self) -> bool {
        value_of(&self.state.estop) == Some(&true)
            || self.stop_reason() == Some(&SafetyStopReason::Estop)
    }

    pub fn is_faulted(&self) -> bool {
        self.status() == Some(&ReportedStatus::Error)
            || self.status() == Some(&ReportedStatus::Offline)
            || self.mode() == Some(&ReportedMode::Error)
            || self.stop_reason() == Some(&SafetyStopReason::InternalFault)
            || self.has_lost_its_plc()
    }

    /// Its PLC does not answer, and no simulated one stands in, so it can't drive or sense.
    pub fn has_lost_its_plc(&self) -> bool {
        value_of(&self.state.plc_connected) == Some(&false)
            && value_of(&self.state.mock_plc) == Some(&false)
    }

    pub fn lidar_fault(&self) -> Option<&str> {
        let code = value_of(&self.state.lidar_fault)?;
        (!code.is_empty()).then_some(code)
    }

    /// What it says that it needs in order to stop, or 0.
    pub fn braking_meters(&self) -> f64 {
        let reported = value_of(&self.state.braking_meters).copied();
        reported.unwrap_or(0.0).clamp(0.0, MAX_BRAKING_METERS)
    }

    /// When it has said that the action which it is busy with will end.
    pub fn action_ends_at(&self) -> Option<DateTime> {
        let (reported_at, seconds) = self.state.action_seconds_left?;
        (seconds > 0.0).then(|| seconds_after(reported_at, seconds))
    }

    /// When it has said that it will reach the end of this route.
    pub fn eta_on(&self, route_id: RouteId) -> Option<DateTime> {
        let (route_reported_at, reported_id) = self.state.route_id.as_ref()?;
        let (eta_reported_at, eta) = self.state.route_eta?;
        let is_for_this_route = reported_id.parse().is_ok_and(|id: RouteId| id == route_id);
        (is_for_this_route && eta_reported_at == *route_reported_at).then_some(eta)
    }

    /// The names of the motors that are in error.
    pub fn motor_faults(&self) -> impl Iterator<Item = &str> {
        let motors = self.state.motors.iter().flat_map(|(_, motors)| motors);
        motors
            .filter(|motor| motor.state == MotorState::Error)
            .map(|motor| motor.motor.as_str())
    }

    pub fn shows_warning(&self) -> bool {
        self.status() == Some(&ReportedStatus::Warning)
            || self.motor_faults().next().is_some()
            || self.lidar_fault().is_some()
    }

    pub fn is_localized(&self) -> bool {
        value_of(&self.state.localized) != Some(&false)
    }

    /// A robot is meant to have a PLC if it has tried to reach one, or if an Admin has set it to
    /// run live.
    pub fn lacks_its_plc(&self) -> bool {
        let runs_on_mock = value_of(&self.state.mock_plc) == Some(&true);
        let is_meant_to_be_live = self.robot.desired.runtime_mode == Some(RuntimeMode::Live);
        let has_tried_its_plc =
            value_of(&self.state.plc_error).is_some_and(|error| !error.is_empty());
        runs_on_mock && (is_meant_to_be_live || has_tried_its_plc)
    }

    /// Waiting for a grant is no safety stop, but being paused for no stated reason is.
    fn is_safety_stopped(&self) -> bool {
        match self.stop_reason() {
            Some(SafetyStopReason::NotStopped | SafetyStopReason::Cleared) | None => {
                self.status() == Some(&ReportedStatus::Paused)
            }
            Some(SafetyStopReason::TrafficHold) => false,
            Some(
                SafetyStopReason::Estop
                | SafetyStopReason::SafetyStop
                | SafetyStopReason::InternalFault
                | SafetyStopReason::Other(_),
            ) => true,
        }
    }

    /// A mode that the robot showed in a teach session ends with the session, unless it is an
    /// error, or a vehicle's, which only a person can change.
    fn mode(&self) -> Option<&ReportedMode> {
        let (reported_at, mode) = self.state.mode.as_ref()?;
        let outlasts_sessions = *mode == ReportedMode::Error || self.robot.vehicle().is_some();
        if !outlasts_sessions && self.was_shown_in_teach_session(mode, *reported_at) {
            return None;
        }
        Some(mode)
    }

    fn was_shown_in_teach_session(&self, mode: &ReportedMode, reported_at: DateTime) -> bool {
        let Some(session) = self.robot.last_teaching else {
            return false;
        };
        let until = if *mode == ReportedMode::Teach {
            session.until + TEACH_REPORT_DELAY
        } else {
            session.until
        };
        (session.from..=until).contains(&reported_at)
    }

    fn status(&self) -> Option<&ReportedStatus> {
        value_of(&self.state.status)
    }

    fn stop_reason(&self) -> Option<&SafetyStopReason> {
        value_of(&self.state.safety_stop_reason)
    }
}
