//! What a vehicle is told to do besides driving, and which of a task's steps that is.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    OrderId,
    map::{MapVersion, Place, Point},
    mission::{Action, FlatStep, Plan},
    task::{Task, TaskType, TransportEnd},
};

const PICK: &str = "pick";
const DROP: &str = "drop";
const START_CHARGING: &str = "startCharging";

/// The action at the goal of an order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrderAction {
    /// It follows from the task, so a pick is never asked for under two ids.
    pub action_id: String,
    pub action_type: String,
    pub parameters: Map<String, Value>,
    /// The index of the task's step that it is, if it is one.
    pub step_index: Option<usize>,
}

/// What a vehicle is to do at once, whatever its order.
#[derive(Debug, Clone, PartialEq)]
pub enum InstantAction {
    Pause,
    Resume,
    /// With no id, whichever order the vehicle has.
    CancelOrder(Option<OrderId>),
    StopCharging,
    RequestState,
    RequestFactsheet,
    /// Lets it drop the instant actions that have ended from its state.
    ForgetEnded,
    Other {
        action_type: String,
        parameters: Map<String, Value>,
    },
}

impl OrderAction {
    /// The action that follows a move, if one does.
    pub(crate) fn after_move(
        task: &Task,
        plan: &Plan,
        move_index: usize,
        map: &MapVersion,
    ) -> Option<Self> {
        if task.task_type != TaskType::Charge {
            return Self::of_step(task, plan, move_index + 1, Some(map));
        }
        let charger = task.parameters.point_id.and_then(|id| map.point(id));
        let parameters = parameters_at(charger, START_CHARGING);
        Some(Self::new(task, START_CHARGING, parameters, None))
    }

    /// The pick or the drop that a step of a transport stands for, if it does.
    pub(crate) fn of_step(
        task: &Task,
        plan: &Plan,
        index: usize,
        map: Option<&MapVersion>,
    ) -> Option<Self> {
        let action_type = handling_of(plan.steps.get(index)?)?;
        let approach = plan.moves().take_while(|one| one.index < index).last();
        let station = match approach.map(|approach| approach.goal) {
            Some(Place::Element(id)) => map.and_then(|map| map.point(id)),
            Some(Place::Near(_) | Place::Exactly(_)) | None => None,
        };

        let mut parameters = parameters_at(station, action_type);
        if let Some(load_id) = &task.terms.load_id {
            parameters.insert("loadId".into(), load_id.as_str().into());
        }
        Some(Self::new(task, action_type, parameters, Some(index)))
    }

    /// The action of a `CUSTOM` task.
    pub(crate) fn of_custom_task(task: &Task) -> Option<Self> {
        let action_type = task.parameters.action_type.as_ref()?;
        let parameters = match task.parameters.action_parameters.clone() {
            Some(Value::Object(parameters)) => parameters,
            Some(Value::Null) | None => Map::new(),
            Some(value) => Map::from_iter([("value".to_owned(), value)]),
        };
        Some(Self::new(task, action_type, parameters, None))
    }

    fn new(
        task: &Task,
        action_type: &str,
        parameters: Map<String, Value>,
        step_index: Option<usize>,
    ) -> Self {
        Self {
            action_id: Uuid::new_v5(&task.task_id.0, action_type.as_bytes()).to_string(),
            action_type: action_type.to_owned(),
            parameters,
            step_index,
        }
    }

    pub(crate) fn picks(&self) -> bool {
        self.action_type == PICK
    }

    pub(crate) fn starts_charging(&self) -> bool {
        self.action_type == START_CHARGING
    }

    /// The types of all the actions that a task takes.
    pub(crate) fn types_in<'a>(task: &'a Task, plan: &Plan) -> Vec<&'a str> {
        let mut types: Vec<&str> = plan.steps.iter().filter_map(handling_of).collect();
        types.extend(task.parameters.action_type.as_deref());
        if task.task_type == TaskType::Charge {
            types.push(START_CHARGING);
        }
        types
    }
}

/// For a robot with no grip, a transport has a wait in the place of each.
fn handling_of(flat: &FlatStep) -> Option<&'static str> {
    let is_built_in_wait = flat.path.is_empty() && matches!(flat.step.action, Action::Wait(_));
    match flat.step.step_id.as_str() {
        _ if !is_built_in_wait => None,
        id if id == TransportEnd::Pick.step_id() => Some(PICK),
        id if id == TransportEnd::Drop.step_id() => Some(DROP),
        _ => None,
    }
}

/// The plain values of a point's metadata, and over those its object for this type of action.
fn parameters_at(point: Option<&Point>, action_type: &str) -> Map<String, Value> {
    let Some(Value::Object(metadata)) = point.and_then(|point| point.metadata.as_ref()) else {
        return Map::new();
    };
    let mut parameters = metadata.clone();
    // An import notes these there, and they are no parameters.
    let is_noted = |key: &str| key == "stationId" || key == "stationHeight";
    parameters.retain(|key, value| !value.is_object() && !is_noted(key));
    if let Some(Value::Object(own)) = metadata.get(action_type) {
        parameters.extend(own.clone());
    }
    parameters
}
