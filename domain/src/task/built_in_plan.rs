//! The steps of a task that has no mission, so that a robot runs every task in the same way.

use std::collections::BTreeSet;

use super::{Task, TaskType};
use crate::{
    ElementId, MissionId,
    mission::{Action, FlatStep, Move, Plan, Target, Wait},
    robot::GripState,
};

/// How long a robot with no grip stands still to pick or to drop.
const HANDLING_SECONDS: f64 = 1.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TransportEnd {
    Pick,
    Drop,
}

impl TransportEnd {
    /// That of the step which handles the load. The ids of a station mission's steps begin with it.
    pub(crate) fn step_id(self) -> &'static str {
        match self {
            Self::Pick => "pick",
            Self::Drop => "drop",
        }
    }

    /// That of the move which leads there.
    pub(crate) fn approach_id(self) -> &'static str {
        match self {
            Self::Pick => "to-pick",
            Self::Drop => "to-drop",
        }
    }

    pub(crate) fn pointer_in_request(self) -> &'static str {
        match self {
            Self::Pick => "/parameters/fromPointId",
            Self::Drop => "/parameters/toPointId",
        }
    }

    pub(crate) fn approach(self, point_id: Option<ElementId>) -> FlatStep {
        FlatStep::built_in(self.approach_id(), move_to(point_id))
    }

    pub(crate) fn handling(self, has_grip: bool) -> FlatStep {
        let action = match self {
            _ if !has_grip => stand_still(),
            Self::Pick => grip(GripState::Close),
            Self::Drop => grip(GripState::Open),
        };
        FlatStep::built_in(self.step_id(), action)
    }
}

impl Task {
    /// The plan of a task that has no mission. The task's id stands in for the mission's.
    pub fn built_in_plan(&self, has_grip: bool) -> Plan {
        let steps = match self.task_type {
            TaskType::PickDrop if self.is_delivery() => vec![
                TransportEnd::Drop.approach(self.parameters.to_point_id),
                TransportEnd::Drop.handling(has_grip),
            ],
            TaskType::PickDrop => vec![
                TransportEnd::Pick.approach(self.parameters.from_point_id),
                TransportEnd::Pick.handling(has_grip),
                TransportEnd::Drop.approach(self.parameters.to_point_id),
                TransportEnd::Drop.handling(has_grip),
            ],
            TaskType::GoToPoint | TaskType::Charge | TaskType::RunMission => {
                vec![FlatStep::built_in(
                    "move",
                    move_to(self.parameters.point_id),
                )]
            }
            // What it takes is the robot's own affair.
            TaskType::Custom => Vec::new(),
        };

        Plan {
            mission_id: MissionId(self.task_id.0),
            version: 1,
            steps: steps.into(),
            taught_on: BTreeSet::new(),
        }
    }
}

fn move_to(point_id: Option<ElementId>) -> Action {
    Action::MoveToPoint(Move {
        point_id,
        ..Move::default()
    })
}

fn grip(state: GripState) -> Action {
    Action::Grip(Target {
        state: Some(state),
        ..Target::default()
    })
}

fn stand_still() -> Action {
    Action::Wait(Wait {
        seconds: HANDLING_SECONDS,
    })
}
