//! The steps of a task that has no mission, so that a robot runs every task in the same way.

use std::collections::BTreeSet;

use super::{Task, TaskType};
use crate::{
    ElementId, MissionId,
    mission::{Action, FlatStep, Move, Plan, Step, Target, Wait},
    robot::GripState,
};

/// How long a robot with no grip stands still to pick or to drop.
const HANDLING_SECONDS: f64 = 1.0;

impl Task {
    /// The plan of a task that has no mission. The task's id stands in for the mission's.
    pub fn built_in_plan(&self, has_grip: bool) -> Plan {
        let handle_load = |state| if has_grip { grip(state) } else { stand_still() };
        let steps = match self.task_type {
            TaskType::PickDrop => vec![
                step("to-pick", move_to(self.parameters.from_point_id)),
                step("pick", handle_load(GripState::Close)),
                step("to-drop", move_to(self.parameters.to_point_id)),
                step("drop", handle_load(GripState::Open)),
            ],
            TaskType::GoToPoint | TaskType::Charge | TaskType::RunMission => {
                vec![step("move", move_to(self.parameters.point_id))]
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

fn step(step_id: &str, action: Action) -> FlatStep {
    FlatStep {
        step: Step::new(step_id.to_owned(), action),
        path: Vec::new(),
        root_index: 0,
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
