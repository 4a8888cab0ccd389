//! What a task is asked to do: its type, and the parameters that go with that type.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    ElementId, Faults, MissionId, Refusal, UnknownWord,
    map::{ElementKind, MapVersion, PointType},
    mission::{Arguments, payload::MAX_ACTION_PARAMETER_BYTES},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TaskType {
    GoToPoint,
    PickDrop,
    Charge,
    RunMission,
    // An action that the robot's maker has defined.
    Custom,
}

impl TaskType {
    /// The parameters that it needs, by their names in JSON.
    fn required_fields(self) -> &'static [&'static str] {
        match self {
            Self::GoToPoint | Self::Charge => &["pointId"],
            Self::PickDrop => &["fromPointId", "toPointId"],
            Self::RunMission => &["missionId"],
            Self::Custom => &["actionType"],
        }
    }

    /// The type that its points must have, if it matters.
    fn required_point_type(self) -> Option<PointType> {
        match self {
            Self::PickDrop => Some(PointType::PickDrop),
            Self::Charge => Some(PointType::Charge),
            Self::GoToPoint | Self::RunMission | Self::Custom => None,
        }
    }

    pub fn needs_a_map(self) -> bool {
        !matches!(self, Self::RunMission | Self::Custom)
    }
}

/// `pointId` is for `GO_TO_POINT` and `CHARGE`, the two ends for `PICK_DROP`, the mission for
/// `RUN_MISSION`, and the action for `CUSTOM`. `point`, `from` and `to` take names in place of ids.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskParameters {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_id: Option<MissionId>,
    // The version of the mission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    // For the mission's parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    pub arguments: Option<Arguments>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action_type: Option<String>,
    // The robot gets it as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action_parameters: Option<Value>,
}

impl TaskParameters {
    /// Fills in the id of each place that is given by its name alone.
    pub fn resolve_names(&mut self, task_type: TaskType, map: &MapVersion) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        let places = [
            ("point", &self.point, &mut self.point_id),
            ("from", &self.from, &mut self.from_point_id),
            ("to", &self.to, &mut self.to_point_id),
        ];
        for (field, name, id) in places {
            let Some(name) = name else {
                continue;
            };
            let pointer = format!("/parameters/{field}");
            match place_called(task_type, name, map) {
                Ok(named_id) if id.is_some_and(|given_id| given_id != named_id) => {
                    faults.add(
                        &pointer,
                        "invalid_value",
                        "the id beside it is of another place",
                    );
                }
                Ok(named_id) => *id = Some(named_id),
                Err(refusal) => {
                    faults.add(&pointer, refusal.code, refusal.detail);
                }
            }
        }
        faults.require_none()
    }

    /// Checks that a task has the parameters of its type and no others, and that its points are on
    /// its map and of the type that it needs. A robot that `has_load` needs no pick.
    pub fn check(
        &self,
        task_type: TaskType,
        map: Option<&MapVersion>,
        has_load: bool,
    ) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        if map.is_none() && task_type.needs_a_map() {
            let detail = format!("{task_type} needs a map");
            faults.add("/mapVersionId", "missing_field", detail);
        }

        let points = [
            ("pointId", self.point_id),
            ("fromPointId", self.from_point_id),
            ("toPointId", self.to_point_id),
        ];
        for (field, point_id) in points {
            let is_spared = field == "fromPointId" && has_load && point_id.is_none();
            if !is_spared {
                check_presence(task_type, field, point_id.as_ref(), &mut faults);
            }
        }
        check_presence(
            task_type,
            "missionId",
            self.mission_id.as_ref(),
            &mut faults,
        );

        for (field, point_id) in points {
            if let Some(point_id) = point_id
                && let Some(map) = map
            {
                check_point(task_type, field, point_id, map, &mut faults);
            }
        }
        if task_type != TaskType::RunMission {
            check_presence(task_type, "arguments", self.arguments.as_ref(), &mut faults);
        }
        self.check_action(task_type, &mut faults);
        faults.require_none()
    }

    fn check_action(&self, task_type: TaskType, faults: &mut Faults) {
        check_presence(task_type, "actionType", self.action_type.as_ref(), faults);
        if let Some(action_type) = &self.action_type {
            faults.check_name("/parameters/actionType", action_type);
        }

        let parameters = self.action_parameters.as_ref();
        if task_type != TaskType::Custom {
            check_presence(task_type, "actionParameters", parameters, faults);
        }
        let bytes = parameters.map_or(0, |parameters| parameters.to_string().len());
        faults.check_length(
            "/parameters/actionParameters",
            bytes,
            MAX_ACTION_PARAMETER_BYTES,
        );
    }
}

/// Checks that a parameter is given if the task needs it, and only then.
fn check_presence<T>(task_type: TaskType, field: &str, value: Option<&T>, faults: &mut Faults) {
    let pointer = format!("/parameters/{field}");
    let is_required = task_type.required_fields().contains(&field);

    if is_required && value.is_none() {
        let detail = format!("{task_type} needs `{field}`");
        faults.add(&pointer, "missing_field", detail);
    }
    if !is_required && value.is_some() {
        let detail = format!("{task_type} takes no `{field}`");
        faults.add(&pointer, "unknown_field", detail);
    }
}

/// A move may also go to a node, if no point has the name.
fn place_called(task_type: TaskType, name: &str, map: &MapVersion) -> Result<ElementId, Refusal> {
    let refusal = match map.point_called(name) {
        Ok((point_id, _)) => return Ok(point_id),
        Err(refusal) => refusal,
    };
    if task_type != TaskType::GoToPoint || refusal.code != "point_not_found" {
        return Err(refusal);
    }

    let wanted = name.trim().to_lowercase();
    let nodes = map.of_kind(ElementKind::Node).iter();
    let mut named = nodes.filter(|(_, node)| node.name().to_lowercase() == wanted);
    match (named.next(), named.next()) {
        (Some((&node_id, _)), None) => Ok(node_id),
        (Some(_), Some(_)) => {
            let detail = format!("several nodes are named \"{name}\"; give an id");
            Err(Refusal::invalid("", "ambiguous_name", detail))
        }
        (None, _) => Err(refusal),
    }
}

fn check_point(
    task_type: TaskType,
    field: &str,
    point_id: ElementId,
    map: &MapVersion,
    faults: &mut Faults,
) {
    let pointer = format!("/parameters/{field}");
    if task_type == TaskType::GoToPoint && map.node(point_id).is_some() {
        return;
    }
    let Some(point) = map.point(point_id) else {
        let detail = format!("the map has no point {point_id}");
        faults.add(&pointer, "point_not_found", detail);
        return;
    };

    if let Some(required_type) = task_type.required_point_type()
        && point.r#type != required_type
    {
        let detail = format!(
            "\"{}\" is {}, and {task_type} needs {required_type}",
            point.name, point.r#type
        );
        faults.add(&pointer, "wrong_point_type", detail);
    }
}
