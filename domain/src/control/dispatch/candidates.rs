//! Shows a user which robots could take a task, and why the others can't.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    eligibility::{self, Obstacle},
    reachability::Reachability,
};
use crate::{
    Reason, RobotId,
    control::Inputs,
    mission::Plan,
    robot::{Robot, Unfitness},
    task::Task,
};

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TaskCandidate)]
pub struct Candidate {
    pub robot_id: RobotId,
    pub eligible: bool,
    /// Why it is not.
    pub reason: Option<Reason>,
}

/// Judges every robot for a task, by the rules that dispatch goes by.
pub fn candidates(inputs: &Inputs, task: &Task, plan: &Plan) -> Vec<Candidate> {
    let mut reachability = Reachability::default();
    let mut candidates = Vec::new();
    for robot in inputs.fleet.all::<Robot>() {
        let reason = why_not(inputs, &mut reachability, robot, task, plan);
        candidates.push(Candidate {
            robot_id: robot.robot_id.clone(),
            eligible: reason.is_none(),
            reason,
        });
    }
    candidates
}

/// Why a robot can't take a task. One that already has it counts as eligible.
fn why_not(
    inputs: &Inputs,
    reachability: &mut Reachability,
    robot: &Robot,
    task: &Task,
    plan: &Plan,
) -> Option<Reason> {
    if let Some(named) = &task.robot_id {
        if *named != robot.robot_id {
            return Some(Reason::new("other_robot", "the task is for another robot"));
        }
        if task.assigned_at.is_some() {
            return None;
        }
    }

    match eligibility::check(inputs, robot, task, plan) {
        Ok(map) => reachability
            .seconds_to_start(
                inputs,
                robot,
                inputs.spot_of(robot),
                task,
                plan,
                map.as_ref(),
            )
            .err(),
        Err(Obstacle::Permanent(reason)) => Some(reason),
        Err(Obstacle::Temporary(cause)) => Some(cause.reason()),
        Err(Obstacle::MapNotLoaded) => Some(Unfitness::OnNoMap.reason()),
    }
}
