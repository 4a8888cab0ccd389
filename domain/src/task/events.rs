//! The commands that a task takes, and the events that it records.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{
    CurrentStep, PartOf, Run, Signal, Task, TaskOrigin, TaskParameters, TaskType, Terms, Urgency,
};
use crate::{
    DateTime, ExecutionId, MapVersionId, Reason, RobotId, RouteId, TaskId, UnknownWord,
    mission::Plan,
    program::{Position, Recipe},
    robot::TaskUpdate,
};

pub enum Command {
    /// Sets the waiting reason.
    Wait(Reason),
    /// Clears the waiting reason.
    StopWaiting,
    /// Another version of its map has been activated.
    MoveTo(MapVersionId),
    /// The robot of a `CHARGE` task has reached its charger.
    StartCharging,
    Assign {
        robot_id: RobotId,
        map_version_id: Option<MapVersionId>,
    },
    /// Its robot has been given a route, for the move `step_id`.
    Route {
        route_id: RouteId,
        step_id: Option<String>,
        eta: DateTime,
    },
    /// A new estimate of when its robot arrives.
    Estimate(DateTime),
    /// What `robot_id` says of the task. `plan` tells which step it means.
    Report {
        robot_id: RobotId,
        update: TaskUpdate,
        plan: Option<Plan>,
    },
    Control(TaskAction),
    Fail(Reason),
    ChangeUrgency(Urgency),
    /// Its predecessor has this robot, or has lost the one that it had.
    KeepRobot(Option<RobotId>),
    /// Its time has come, and its predecessors have completed.
    MakeReady,
    /// It was open in a backup that has been restored.
    Hold,
    Release,
    Signal(Signal),
    /// Catch up with this state of the task of a stretch.
    Follow(Box<Task>),
    /// What a controller has decided by the task's program, which the task itself does not have.
    Record(Box<Event>),
}

// What a user can do to a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TaskAction {
    Pause,
    Resume,
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
#[allow(clippy::large_enum_variant, reason = "few exist at a time")]
pub enum Event {
    TaskCreated(NewTask),
    TaskHeldUp(Reason),
    HoldUpEnded {},
    /// It now runs on another version of its map.
    TaskMoved {
        map_version_id: MapVersionId,
    },
    ChargingStarted {},
    TaskAssigned {
        robot_id: RobotId,
        map_version_id: Option<MapVersionId>,
    },
    TaskRouted {
        route_id: RouteId,
        step_id: Option<String>,
        eta: DateTime,
    },
    EtaRevised {
        eta: DateTime,
    },
    TaskStarted {},
    /// With no `step` or no `eta`, the task keeps the one that it has.
    TaskProgressed {
        step: Option<CurrentStep>,
        progress: f64,
        eta: Option<DateTime>,
    },
    TaskPaused {},
    TaskResumed {},
    TaskCompleted {},
    TaskFailed(Reason),
    TaskCanceled {},
    /// It was open in a backup that has been restored, so it may have been done since.
    TaskHeld {},
    TaskReleased {},
    /// To its robot, or to where its points are now.
    #[schema(value_type = Recipe)]
    RecipeAdapted(Arc<Recipe>),

    // The events of an order.
    UrgencyChanged {
        priority: i32,
        deadline_at: Option<DateTime>,
    },
    RobotKept {
        robot_id: Option<RobotId>,
    },
    TaskReady {},
    TaskPicked {},
    /// Its robot has failed before the pick, and another may try.
    TaskRequeued(Reason),

    // The events of a run.
    /// The robot is sent the steps from `step` to just before `end_index`, as the task `task_id`.
    StretchSent {
        position: Position,
        task_id: TaskId,
        step: CurrentStep,
        end_index: usize,
    },
    StretchCompleted {},
    /// A `try` may still take the failure up.
    StepFailed(Reason),
    SignalAwaited {
        position: Position,
        step: CurrentStep,
    },
    SignalReceived(Signal),
    SignalTaken {
        name: String,
    },
    GripNoted {
        is_closed: bool,
    },
    /// The run fails for what went wrong at `step`.
    RunAbandoned {
        resume_at: Position,
        step: CurrentStep,
    },
}

/// What is known of a task when it is created.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewTask {
    pub task_id: TaskId,
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    pub priority: i32,
    /// With none, dispatch picks the robot.
    pub robot_id: Option<RobotId>,
    pub map_version_id: Option<MapVersionId>,
    pub execution_id: Option<ExecutionId>,
    pub correlation_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_at: Option<DateTime>,
    /// What its program is made from. A task has none if its steps follow from its parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Recipe>)]
    pub recipe: Option<Arc<Recipe>>,
    /// Present if the backend runs it, stretch by stretch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<Run>>,
    /// Present if it is one of those stretches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<PartOf>,
    #[serde(default, skip_serializing_if = "Terms::is_empty")]
    pub terms: Terms,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<TaskOrigin>,
}

impl NewTask {
    /// A task of priority 0 for any robot, with nothing else set.
    pub fn new(
        task_id: TaskId,
        task_type: TaskType,
        parameters: TaskParameters,
        correlation_id: String,
    ) -> Self {
        Self {
            task_id,
            task_type,
            parameters,
            priority: 0,
            robot_id: None,
            map_version_id: None,
            execution_id: None,
            correlation_id,
            deadline_at: None,
            recipe: None,
            run: None,
            part_of: None,
            terms: Terms::default(),
            origin: None,
        }
    }
}
