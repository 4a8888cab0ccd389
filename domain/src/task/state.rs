//! What is known of a task, and the questions that can be asked of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{NewTask, PartOf, Run, TaskParameters, TaskType, Terms, WaitCause};
use crate::{
    DateTime, ExecutionId, Hop, MapVersionId, MissionId, Reason, RobotId, RouteId, Stamp, TaskId,
    UnknownWord, UserId, mission::Pin, program::Recipe,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub task_id: TaskId,
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    /// Higher goes first.
    pub priority: i32,
    /// When it should be done by. Within a priority, the nearest deadline goes first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_at: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_changed_at: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Terms::is_empty")]
    pub terms: Terms,
    /// Why the fleet made it. The method of this name also knows that of older tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<TaskOrigin>,
    pub status: TaskStatus,
    /// It is `QUEUED`, and waits for its time or its predecessors.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deferred: bool,
    /// The robots of its earlier attempts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_robots: Vec<RobotId>,
    /// From a restore until an Admin releases it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    pub assignment_mode: AssignmentMode,
    /// The robot that has it, or that a `MANUAL` task is queued for.
    pub robot_id: Option<RobotId>,
    pub map_version_id: Option<MapVersionId>,
    pub mission_id: Option<MissionId>,
    /// The execution that follows it, if it runs a mission.
    pub execution_id: Option<ExecutionId>,
    /// What its program is made from. A task has none if its steps follow from its parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Arc<Recipe>>,
    /// Present if the backend runs it, stretch by stretch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<Run>>,
    /// Present if it is one of those stretches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<PartOf>,
    pub current_route_id: Option<RouteId>,
    /// The move that this route is for.
    pub routed_step_id: Option<String>,
    /// When the robot reaches the end of that route, or when it says that it will be done.
    pub eta: Option<DateTime>,
    pub current_step: Option<CurrentStep>,
    /// From 0 to 1.
    pub progress: f64,
    /// Why it is queued, or why its robot is held up.
    pub waiting_reason: Option<Reason>,
    pub error_code: Option<String>,
    pub error_message: Option<String>,
    /// Absent if the backend created it.
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub assigned_at: Option<DateTime>,
    /// When its robot first reported on it.
    pub started_at: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picked_at: Option<DateTime>,
    /// When the robot of a `CHARGE` task reached its charger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charging_since: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Resumption::is_settled")]
    pub resumption: Resumption,
    pub finished_at: Option<DateTime>,
    pub updated_at: DateTime,
    pub correlation_id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TaskStatus {
    Queued,
    // It has a robot, which has not reported on it yet.
    Assigned,
    Running,
    Paused,
    Completed,
    Failed,
    #[strum(to_string = "CANCELED", serialize = "CANCELLED")]
    Canceled,
}

impl TaskStatus {
    /// Those of a task that a robot has: it has left the queue, and has not ended.
    pub const ACTIVE: [Self; 3] = [Self::Assigned, Self::Running, Self::Paused];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum AssignmentMode {
    // Dispatch picks the robot.
    Auto,
    // The request named the robot.
    Manual,
}

// Why the fleet has made a task of its own accord.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TaskOrigin {
    Charging,
    Parking,
    MakeWay,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CurrentStep {
    pub step_id: String,
    /// Among the flat steps, from 0.
    pub index: usize,
    /// The way to it through nested missions.
    pub path: Vec<Hop>,
}

/// What a task goes back to when it is released.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub was_paused: bool,
}

/// Whether the robot has heard that its task was resumed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Resumption {
    /// The task was never resumed, or the robot has said since that it runs.
    #[default]
    Settled,
    /// The task was resumed, and the robot has not shown that it carries on.
    Awaited,
    /// The robot seems to move, but that may be old news from before it paused.
    Presumed,
}

impl Resumption {
    fn is_settled(&self) -> bool {
        *self == Self::Settled
    }
}

impl Task {
    pub(super) fn queued(new: NewTask, stamp: Stamp) -> Self {
        let assignment_mode = match new.robot_id {
            Some(_) => AssignmentMode::Manual,
            None => AssignmentMode::Auto,
        };
        Self {
            task_id: new.task_id,
            task_type: new.task_type,
            mission_id: new.parameters.mission_id,
            parameters: new.parameters,
            priority: new.priority,
            deadline_at: new.deadline_at,
            deadline_changed_at: None,
            is_deferred: new.terms.defers(),
            terms: new.terms,
            origin: new.origin,
            status: TaskStatus::Queued,
            failed_robots: Vec::new(),
            hold: None,
            assignment_mode,
            robot_id: new.robot_id,
            map_version_id: new.map_version_id,
            execution_id: new.execution_id,
            recipe: new.recipe,
            run: new.run,
            part_of: new.part_of,
            current_route_id: None,
            routed_step_id: None,
            eta: None,
            current_step: None,
            progress: 0.0,
            waiting_reason: None,
            error_code: None,
            error_message: None,
            created_by: stamp.by,
            created_at: stamp.at,
            assigned_at: None,
            started_at: None,
            picked_at: None,
            charging_since: None,
            resumption: Resumption::Settled,
            finished_at: None,
            updated_at: stamp.at,
            correlation_id: new.correlation_id,
        }
    }

    pub(super) fn finish(&mut self, status: TaskStatus, at: DateTime) {
        self.status = status;
        self.finished_at = Some(at);
        self.waiting_reason = None;
        self.eta = None;
        self.hold = None;
        self.is_deferred = false;
    }

    /// Takes it from its robot, and puts it back as it was in the queue.
    pub(super) fn requeue(&mut self) {
        self.failed_robots.extend(self.robot_id.take());
        self.status = TaskStatus::Queued;
        self.assigned_at = None;
        self.started_at = None;
        self.charging_since = None;
        self.current_route_id = None;
        self.routed_step_id = None;
        self.eta = None;
        self.current_step = None;
        self.progress = 0.0;
        self.resumption = Resumption::Settled;
        if let Some(run) = &mut self.run {
            **run = Run::from_the_start(run.step_count);
        }
    }

    /// Counted from 1.
    pub fn attempt(&self) -> u32 {
        self.failed_robots.len() as u32 + 1
    }

    /// Why the fleet made it, if it did. A move with no creator and no origin makes way.
    pub fn origin(&self) -> Option<TaskOrigin> {
        let is_own_move = self.task_type == TaskType::GoToPoint && self.created_by.is_none();
        self.origin.or(is_own_move.then_some(TaskOrigin::MakeWay))
    }

    /// Whether a simulation made it. No other transport has neither a creator nor a schedule.
    pub fn is_simulated(&self) -> bool {
        let has_no_author = self.created_by.is_none() && self.terms.schedule_id.is_none();
        self.task_type == TaskType::PickDrop && has_no_author && self.part_of.is_none()
    }

    /// Whether the fleet made it to charge or to park its robot.
    pub fn is_upkeep(&self) -> bool {
        matches!(
            self.origin,
            Some(TaskOrigin::Charging | TaskOrigin::Parking)
        )
    }

    /// Whether it has not ended.
    pub fn is_open(&self) -> bool {
        self.finished_at.is_none()
    }

    /// Whether a robot has it now.
    pub fn is_active(&self) -> bool {
        self.is_open() && self.assigned_at.is_some()
    }

    /// Whether it waits for an Admin to release it. Nothing moves for it, and no deadline runs.
    pub fn is_held(&self) -> bool {
        self.hold.is_some()
    }

    /// Whether traffic control created it, to move an idle robot aside.
    pub fn makes_way(&self) -> bool {
        self.origin() == Some(TaskOrigin::MakeWay)
    }

    /// The version of the mission that it runs.
    pub fn pin(&self) -> Option<Pin> {
        Some(Pin {
            mission_id: self.mission_id?,
            version: self.parameters.version?,
        })
    }

    /// The version of its mission, if that alone says what its steps are.
    pub fn pin_of_plan(&self) -> Option<Pin> {
        self.pin().filter(|_| !self.has_program())
    }

    /// Whether its steps are those of a program, or a stretch of one.
    pub fn has_program(&self) -> bool {
        self.recipe.is_some() || self.part_of.is_some()
    }

    /// Whether it was resumed, and its robot has not shown since that it carries on.
    pub fn awaits_resumption(&self) -> bool {
        self.resumption == Resumption::Awaited
    }

    /// Its waiting reason, if the backend found that.
    pub fn wait_cause(&self) -> Option<WaitCause> {
        let reason = self.waiting_reason.as_ref()?;
        reason.code.parse().ok()
    }

    /// Whether its waiting reason is one that its robot gave, which ends with the robot's next
    /// report.
    pub fn is_held_up_by_its_robot(&self) -> bool {
        self.waiting_reason.is_some() && self.wait_cause().is_none()
    }
}
