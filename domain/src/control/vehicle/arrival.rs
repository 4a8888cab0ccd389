//! Evidence beats a report: a robot that says that it is done has to be seen at its goal.

use chrono::TimeDelta;

use super::VehicleController;
use crate::{
    DateTime, Refusal,
    alert::{AlertKind, Cause},
    control::{Inputs, Transaction},
    map::{Place, Spot},
    robot::Robot,
    task::Task,
};

/// Beyond any pose error, and any robot's own docking.
const AT_GOAL_METERS: f64 = 0.5;
/// A pose contradicts the report if it was received between these two times after it. An earlier one may be from the
/// last of the way, and by a later one the robot may have left.
const FIRST_EVIDENCE: TimeDelta = TimeDelta::milliseconds(300);
const LAST_EVIDENCE: TimeDelta = TimeDelta::seconds(5);
/// A robot that sends no further pose is judged by its last, if that is no older than this.
const FRESH: TimeDelta = TimeDelta::seconds(2);

#[derive(Debug, Clone)]
pub(super) struct ArrivalCheck {
    cause: Cause,
    goal: Spot,
    done_at: DateTime,
}

impl VehicleController {
    pub(super) fn expect_arrival(
        &mut self,
        transaction: &Transaction,
        robot: &Robot,
        task: &Task,
        done_at: DateTime,
    ) {
        let cause = Cause::of_task(AlertKind::PositionMismatch, task);
        let goal = goal_of(transaction, robot, task).filter(|_| robot.simulation.is_none());
        self.arrival_checks.extend(goal.map(|goal| ArrivalCheck {
            cause,
            goal,
            done_at,
        }));
    }

    pub(super) fn check_arrival(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Result<(), Refusal> {
        for check in std::mem::take(&mut self.arrival_checks) {
            match check.verdict(inputs, robot) {
                Verdict::NotContradicted => {}
                Verdict::TooEarlyToSay => self.arrival_checks.push(check),
                Verdict::Elsewhere { meters } => {
                    let message = format!(
                        "{} said that its task is done, and is {meters:.1} m from the goal",
                        robot.name()
                    );
                    transaction.raise(check.cause, message)?;
                }
            }
        }
        Ok(())
    }
}

enum Verdict {
    NotContradicted,
    TooEarlyToSay,
    Elsewhere { meters: f64 },
}

impl ArrivalCheck {
    fn verdict(&self, inputs: &Inputs, robot: &Robot) -> Verdict {
        let Some((seen_at, pose)) = inputs.observation(robot).state.pose else {
            return Verdict::NotContradicted;
        };
        let meters = self.goal.distance(pose.into());
        let after_report = seen_at - self.done_at;
        if meters <= AT_GOAL_METERS || after_report > LAST_EVIDENCE {
            return Verdict::NotContradicted;
        }
        if after_report < FIRST_EVIDENCE && !inputs.has_outlasted(self.done_at, FRESH) {
            return Verdict::TooEarlyToSay;
        }
        if after_report < -FRESH
            || (after_report < FIRST_EVIDENCE && inputs.condition(robot).is_moving())
        {
            return Verdict::NotContradicted;
        }
        Verdict::Elsewhere { meters }
    }
}

/// Where the last move of a task ends.
fn goal_of(transaction: &Transaction, robot: &Robot, task: &Task) -> Option<Spot> {
    let fleet = &transaction.fleet;
    let place = fleet.plan_of(task).ok()?.moves().last()?.goal;
    if let Place::Exactly(spot) = place {
        return Some(spot);
    }
    let graph = fleet.graph(fleet.version_in_use(robot, task.map_version_id?))?;
    graph
        .spot_of(fleet.place_on(graph, place, task.map_version_id))
        .ok()
}
