//! Checks a robot's report that its task is done against its poses, and raises an alert if they
//! show it elsewhere than at the goal.

use chrono::TimeDelta;

use crate::{
    DateTime, Refusal,
    alert::{AlertKind, Cause},
    control::{Inputs, Transaction, WorkingSet},
    map::{Place, Spot},
    robot::Robot,
    task::Task,
};

/// This is beyond any pose error, and beyond any robot's own docking.
const AT_GOAL_METERS: f64 = 0.5;
/// A pose can contradict the report if it was received between these two times after it. An earlier
/// one may be from the last of the way, and by a later one the robot may have left.
const EVIDENCE_FROM: TimeDelta = TimeDelta::milliseconds(300);
const EVIDENCE_UNTIL: TimeDelta = TimeDelta::seconds(5);
/// A robot that sends no further pose for this long is judged by its last, if that is from no
/// longer than this before the report.
const POSE_TIMEOUT: TimeDelta = TimeDelta::seconds(2);

/// The reports of one robot that have yet to be checked.
#[derive(Debug, Clone, Default)]
pub(super) struct ArrivalChecks {
    /// Each is settled within seconds, but a robot may end its next task sooner than that.
    pending: Vec<ArrivalCheck>,
}

impl ArrivalChecks {
    /// Simulated robots are not checked, and nor are tasks that go nowhere.
    pub(super) fn add(
        &mut self,
        fleet: &WorkingSet,
        robot: &Robot,
        task: &Task,
        done_at: DateTime,
    ) {
        if robot.simulation.is_none()
            && let Some(goal) = final_goal(fleet, robot, task)
        {
            self.pending.push(ArrivalCheck {
                cause: Cause::of_task(AlertKind::PositionMismatch, task),
                goal,
                done_at,
            });
        }
    }

    /// Ends the checks for which there is evidence enough.
    pub(super) fn settle(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Result<(), Refusal> {
        for check in std::mem::take(&mut self.pending) {
            match check.verdict(inputs, robot) {
                Verdict::NotContradicted => {}
                Verdict::TooEarlyToSay => self.pending.push(check),
                Verdict::Elsewhere { meters } => {
                    let message = format!(
                        "{} said that its task is done, and is {meters:.1} m from the goal",
                        robot.name()
                    );
                    transaction.raise_alert(check.cause, message)?;
                }
                Verdict::OnAnotherLevel => {
                    let name = robot.name();
                    let message = format!(
                        "{name} said that its task is done, and is not on the level of the goal"
                    );
                    transaction.raise_alert(check.cause, message)?;
                }
            }
        }
        Ok(())
    }
}

#[derive(Debug, Clone)]
struct ArrivalCheck {
    /// That of the alert, should one be raised.
    cause: Cause,
    goal: Spot,
    /// When the report was received.
    done_at: DateTime,
}

enum Verdict {
    NotContradicted,
    TooEarlyToSay,
    Elsewhere { meters: f64 },
    OnAnotherLevel,
}

impl ArrivalCheck {
    fn verdict(&self, inputs: &Inputs, robot: &Robot) -> Verdict {
        let Some((seen_at, pose)) = inputs.observation(robot).state.pose else {
            return Verdict::NotContradicted;
        };
        if self.goal.z != robot.elevation_meters() {
            return Verdict::OnAnotherLevel;
        }
        let meters = self.goal.distance_from_above(pose.into());
        let after_report = seen_at - self.done_at;
        if meters <= AT_GOAL_METERS || after_report > EVIDENCE_UNTIL {
            return Verdict::NotContradicted;
        }
        if after_report >= EVIDENCE_FROM {
            return Verdict::Elsewhere { meters };
        }

        // The pose is too early. It counts only if no other comes, and the robot stood still.
        if !inputs.has_outlasted(self.done_at, POSE_TIMEOUT) {
            return Verdict::TooEarlyToSay;
        }
        let is_stale = after_report < -POSE_TIMEOUT;
        if is_stale || inputs.condition(robot).is_moving() {
            return Verdict::NotContradicted;
        }
        Verdict::Elsewhere { meters }
    }
}

/// Where the last move of a task ends.
fn final_goal(fleet: &WorkingSet, robot: &Robot, task: &Task) -> Option<Spot> {
    let plan = fleet.plan_of(task).ok()?;
    let last = plan.moves().last()?;
    let elevation_meters = robot.elevation_meters();
    if let (Place::Exactly(spot), None) = (last.goal, last.level) {
        return Some(spot.at_elevation(elevation_meters));
    }

    let graph = fleet.graph_in_use(robot, task.map_version_id?)?;
    let goal = last.goal_on(&graph.map, elevation_meters);
    let place = fleet.place_on(graph, goal, task.map_version_id);
    graph.spot_of(place).ok()
}
