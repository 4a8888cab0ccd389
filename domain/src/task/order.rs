//! What a caller asks for, and the terms that stay with the task.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{AssignmentMode, Task, TaskParameters, TaskType};
use crate::{DateTime, Faults, MapVersionId, Reason, Refusal, RobotId, ScheduleId, TaskId};

const MAX_PREDECESSORS: usize = 100;
const MAX_METADATA_BYTES: usize = 4096;
const MAX_ATTEMPTS: f64 = 10.0;

/// `assignmentMode` is `MANUAL` if a robot is named, and else `AUTO`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = TaskCreateRequest)]
pub struct Order {
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment_mode: Option<AssignmentMode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub robot_id: Option<RobotId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<MapVersionId>,
    /// The name of a map, in place of `mapVersionId`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// Within a priority the nearest deadline goes first. Missing it raises `task_late`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline_at: Option<DateTime>,
    /// The caller's own id, unique for ever. The same request again answers with the same task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<DateTime>,
    /// The tasks that must complete first, each by its `taskId` or its `externalId`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Vec<String>>,
    /// The robot of the last task in `after` is kept for this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_robot: Option<bool>,
    /// How many robots may try an `AUTO` task that fails before its pick. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<u32>,
    /// What is carried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_id: Option<String>,
    /// Any object of up to 4 KiB, which is given back unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    pub metadata: Option<Map<String, Value>>,
}

/// The part of an order that says when and how often it runs, and what it means to its caller.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Terms {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    /// Of the order that had the `external_id`. It tells a repeat from another order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<DateTime>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TaskId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub same_robot: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_id: Option<ScheduleId>,
}

impl Terms {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the task has to wait for something before it joins the queue.
    pub(super) fn defers(&self) -> bool {
        self.not_before.is_some() || !self.after.is_empty()
    }

    /// Why it can't join the queue yet, if it can't.
    pub fn reason_to_wait(&self, has_open_predecessors: bool, now: DateTime) -> Option<Reason> {
        if has_open_predecessors {
            let message = "the tasks that it comes after have not all completed";
            return Some(Reason::new("waiting_for_tasks", message));
        }
        let not_before = self.not_before.filter(|&not_before| now < not_before)?;
        let message = format!(
            "it starts no earlier than {}",
            not_before.format("%F %T UTC")
        );
        Some(Reason::new("not_yet_due", message))
    }
}

impl Order {
    /// An order of priority 0 for any robot, with nothing else set.
    pub fn new(task_type: TaskType, parameters: TaskParameters) -> Self {
        Self {
            task_type,
            parameters,
            assignment_mode: None,
            robot_id: None,
            map_version_id: None,
            map: None,
            priority: None,
            deadline_at: None,
            external_id: None,
            not_before: None,
            after: None,
            same_robot: None,
            max_attempts: None,
            load_id: None,
            metadata: None,
        }
    }

    /// The same work again, at once. Its deadline and its `externalId` stay with the first task.
    pub fn repeating(task: &Task) -> Self {
        let was_named = task.assignment_mode == AssignmentMode::Manual || task.terms.same_robot;
        Self {
            robot_id: task.robot_id.clone().filter(|_| was_named),
            map_version_id: task.map_version_id,
            priority: Some(task.priority),
            max_attempts: task.terms.max_attempts.filter(|_| !was_named),
            load_id: task.terms.load_id.clone(),
            metadata: task.terms.metadata.clone(),
            ..Self::new(task.task_type, task.parameters.clone())
        }
    }

    /// Its terms, but for those that have to be looked up.
    pub fn terms(&self) -> Terms {
        Terms {
            external_id: self.external_id.clone(),
            not_before: self.not_before,
            same_robot: self.keeps_its_robot(),
            max_attempts: self.max_attempts,
            load_id: self.load_id.clone(),
            metadata: self.metadata.clone(),
            ..Terms::default()
        }
    }

    pub fn predecessors(&self) -> &[String] {
        self.after.as_deref().unwrap_or_default()
    }

    fn keeps_its_robot(&self) -> bool {
        self.same_robot == Some(true)
    }

    /// Checks all that takes no map, mission or robot.
    pub fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        self.check_robot(&mut faults);
        self.check_attempts(&mut faults);

        if self.map.is_some() && self.map_version_id.is_some() {
            faults.add(
                "/map",
                "invalid_value",
                "give `map` or `mapVersionId`, and not both",
            );
        }
        if self.not_before.is_some()
            && self
                .deadline_at
                .is_some_and(|at| Some(at) < self.not_before)
        {
            faults.add(
                "/deadlineAt",
                "invalid_value",
                "it is earlier than `notBefore`",
            );
        }
        for (pointer, id) in [
            ("/externalId", &self.external_id),
            ("/loadId", &self.load_id),
        ] {
            if let Some(id) = id
                && faults.check_name(pointer, id) != *id
            {
                faults.add(
                    pointer,
                    "invalid_value",
                    "must not begin or end with a space",
                );
            }
        }
        faults.check_length("/after", self.predecessors().len(), MAX_PREDECESSORS);
        if let Some(metadata) = &self.metadata {
            let bytes = Value::Object(metadata.clone()).to_string().len();
            faults.check_length("/metadata", bytes, MAX_METADATA_BYTES);
        }
        faults.require_none()
    }

    fn check_robot(&self, faults: &mut Faults) {
        let implied_mode = match self.robot_id {
            Some(_) => AssignmentMode::Manual,
            None => AssignmentMode::Auto,
        };
        if self
            .assignment_mode
            .is_some_and(|mode| mode != implied_mode)
        {
            let detail = "a MANUAL task names a robot, and an AUTO task does not";
            faults.add("/robotId", "invalid_value", detail);
        }
        if self.keeps_its_robot() && (self.robot_id.is_some() || self.predecessors().is_empty()) {
            faults.add(
                "/sameRobot",
                "invalid_value",
                "it needs `after`, and takes no `robotId`",
            );
        }
    }

    /// Another robot would repeat what the first had done of a mission or an action.
    fn check_attempts(&self, faults: &mut Faults) {
        let Some(attempts) = self.max_attempts else {
            return;
        };
        faults.check_range("/maxAttempts", f64::from(attempts), 1.0..=MAX_ATTEMPTS);

        let is_bound_to_a_robot = self.robot_id.is_some() || self.keeps_its_robot();
        let has_own_steps = matches!(self.task_type, TaskType::RunMission | TaskType::Custom);
        if attempts > 1 && (is_bound_to_a_robot || has_own_steps) {
            let detail = "only a move, a charge or a transport for any robot can go to another";
            faults.add("/maxAttempts", "invalid_value", detail);
        }
    }
}
