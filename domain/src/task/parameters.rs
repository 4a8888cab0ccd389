//! What a task is asked to do, and the steps that follow from that where there is no mission.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Task, TaskType};
use crate::{
    ElementId, Faults, MissionId, Refusal,
    map::{MapVersion, PointType},
    mission::{Action, FlatStep, Move, Pin, Plan, Step, Target, Wait},
    robot::GripState,
};

/// `pointId` is for `GO_TO_POINT` and `CHARGE`, the two ends for `PICK_DROP`, and the mission for `RUN_MISSION`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TaskParameters {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_point_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_id: Option<MissionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
}

impl TaskParameters {
    /// Checks that the points of a task are on its map, and of the type that it needs.
    pub fn check(&self, task_type: TaskType, map: Option<&MapVersion>) -> Result<(), Refusal> {
        let (needed, point_type): (&[&str], _) = match task_type {
            TaskType::GoToPoint => (&["pointId"], PointType::PickDrop),
            TaskType::PickDrop => (&["fromPointId", "toPointId"], PointType::PickDrop),
            TaskType::Charge => (&["pointId"], PointType::Charge),
            TaskType::RunMission => (&["missionId"], PointType::Other),
        };
        let mut faults = Faults::default();
        if map.is_none() && task_type != TaskType::RunMission {
            faults.add(
                "/mapVersionId",
                "missing_field",
                format!("{task_type} needs a map"),
            );
        }
        let points = [
            ("pointId", self.point_id),
            ("fromPointId", self.from_point_id),
            ("toPointId", self.to_point_id),
        ];
        for (field, given) in points
            .map(|(field, id)| (field, id.is_some()))
            .into_iter()
            .chain([("missionId", self.mission_id.is_some())])
        {
            let (code, verb) = if given {
                ("unknown_field", "takes no")
            } else {
                ("missing_field", "needs")
            };
            if given != needed.contains(&field) {
                faults.add(
                    &format!("/parameters/{field}"),
                    code,
                    format!("{task_type} {verb} `{field}`"),
                );
            }
        }
        for (field, (id, map)) in points
            .into_iter()
            .filter_map(|(field, id)| Some((field, id.zip(map)?)))
        {
            let pointer = format!("/parameters/{field}");
            match map.point(id) {
                None => {
                    faults.add(
                        &pointer,
                        "point_not_found",
                        format!("the map has no point {id}"),
                    );
                }
                Some(point) if point.r#type != point_type => {
                    faults.add(
                        &pointer,
                        "wrong_point_type",
                        format!(
                            "\"{}\" is {}, and {task_type} needs {point_type}",
                            point.name, point.r#type
                        ),
                    );
                }
                Some(_) => {}
            }
        }
        faults.or(())
    }
}

impl Task {
    /// The version of the mission that it runs.
    pub fn pin(&self) -> Option<Pin> {
        Some(Pin {
            mission_id: self.mission_id?,
            version: self.parameters.version?,
        })
    }

    /// The steps of a task that has no mission. A robot with no grip picks and drops by standing still.
    pub fn built_in_plan(&self, has_grip: bool) -> Plan {
        let TaskParameters {
            point_id,
            from_point_id,
            to_point_id,
            ..
        } = self.parameters;
        let go = |point_id| {
            Action::MoveToPoint(Move {
                point_id,
                ..Move::default()
            })
        };
        let handle = |state| {
            if has_grip {
                Action::Grip(Target {
                    state: Some(state),
                    ..Target::default()
                })
            } else {
                Action::Wait(Wait { seconds: 1.0 })
            }
        };
        let steps = match self.task_type {
            TaskType::PickDrop => vec![
                ("to-pick", go(from_point_id)),
                ("pick", handle(GripState::Close)),
                ("to-drop", go(to_point_id)),
                ("drop", handle(GripState::Open)),
            ],
            TaskType::GoToPoint | TaskType::Charge | TaskType::RunMission => {
                vec![("move", go(point_id))]
            }
        };
        let step = |(id, action): (&str, _)| Step {
            step_id: id.into(),
            action,
            required_time_seconds: None,
            verification: None,
        };
        let steps = steps
            .into_iter()
            .map(step)
            .map(|step| FlatStep {
                step,
                path: Vec::new(),
                root_index: 0,
            })
            .collect();
        Plan {
            mission_id: self.task_id.0.into(),
            version: 1,
            steps,
            taught_on: BTreeSet::new(),
        }
    }
}
