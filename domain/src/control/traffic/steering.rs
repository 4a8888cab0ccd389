//! Keeps a robot's route equal to its plan.
//!
//! Where the plan parts from the route, a new route is proposed to the log. A route that the robot
//! seems to lack is sent again. An idle robot that the planner has to move gets a task to make way.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{course::Course, guidance::Guidance};
use crate::{
    DateTime, Refusal, Stamp,
    control::{Decision, Inputs, tasks::InternalTask},
    map::{Constraints, Graph, Place, Route, Segment},
    robot::{Robot, RobotCommand},
    task::Task,
    traffic::{PlanStatus, Planner},
};

/// A decision that has not shown up in the log after this long is made again.
const COMMIT_TIMEOUT: TimeDelta = TimeDelta::seconds(1);
/// A route that the robot shows no sign of having is sent again after this long, so many times.
const QUICK_REPEAT_INTERVAL: TimeDelta = TimeDelta::seconds(3);
const QUICK_REPEATS: u32 = 5;
/// After those, it is repeated only for a robot that says it waits.
const SLOW_REPEAT_INTERVAL: TimeDelta = TimeDelta::seconds(20);
/// How often it is checked that maintenance leaves a waiting robot any way at all.
const WAY_CHECK_INTERVAL: TimeDelta = TimeDelta::seconds(3);
/// A robot that has had no route for its plan for this long is set aside for a while. The others
/// are then planned around it, so that none waits for it.
const ROUTE_TIMEOUT: TimeDelta = TimeDelta::seconds(10);
const SET_ASIDE_FOR: TimeDelta = TimeDelta::seconds(10);

#[derive(Default)]
pub(super) struct SteeringTimers {
    lacks_route_since: Option<DateTime>,
    set_aside_until: Option<DateTime>,
    asked_to_make_way_at: Option<DateTime>,
    way_checked_at: Option<DateTime>,
}

impl SteeringTimers {
    pub(super) fn is_set_aside(&self, now: DateTime) -> bool {
        self.set_aside_until.is_some_and(|until| until > now)
    }
}

impl Guidance {
    /// What has to go into the log so that the robot can follow its plan.
    pub(super) fn steer(
        &mut self,
        planner: &Planner,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Option<Decision> {
        let plan_status = planner.plan_status(&self.robot_id)?;
        self.set_aside_if_unresponsive(planner, &plan_status, inputs.now);

        let Some(task) = inputs.fleet.active_task_of(&self.robot_id) else {
            return self.ask_to_make_way(planner.graph(), &plan_status, inputs, robot);
        };
        if self.is_under_way {
            return match self.match_route_to_plan(planner, &plan_status, inputs, robot, task) {
                Ok(decision) => decision,
                Err(refusal) => inputs.fail_task(task, refusal.into()),
            };
        }

        // If the route that ends here was lost, it may stand a few centimetres short on an old one.
        let has_stopped_short = self.has_arrived && inputs.condition(robot).waits_for_grant();
        if has_stopped_short {
            return self.repeat_route_if_due(&plan_status, inputs, robot, task);
        }
        None
    }

    fn set_aside_if_unresponsive(
        &mut self,
        planner: &Planner,
        plan_status: &PlanStatus,
        now: DateTime,
    ) {
        let lacks_route = plan_status.planned > 0
            && plan_status.reserved == 0
            && self.steps_on_course(planner, plan_status) == 0;
        if !lacks_route {
            self.timers.lacks_route_since = None;
            return;
        }

        let since = *self.timers.lacks_route_since.get_or_insert(now);
        if now - since > ROUTE_TIMEOUT {
            self.timers.set_aside_until = Some(now + SET_ASIDE_FOR);
        }
    }

    /// Gives an idle robot a task to go where the planner wants it.
    fn ask_to_make_way(
        &mut self,
        graph: &Graph,
        plan_status: &PlanStatus,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Option<Decision> {
        let has_to_move = plan_status.planned > 0 && !plan_status.halted;
        if !has_to_move || inputs.is_too_soon(self.timers.asked_to_make_way_at, COMMIT_TIMEOUT) {
            return None;
        }
        self.timers.asked_to_make_way_at = Some(inputs.now);

        let node_id = graph.nearest(plan_status.destination)?;
        let version = graph.map.header.map_version_id;
        inputs.decide(|transaction| {
            transaction.give_internal_task(robot, version, InternalTask::MakeWay(node_id))
        })
    }

    /// A refusal means that the task can't go on.
    fn match_route_to_plan(
        &mut self,
        planner: &Planner,
        plan_status: &PlanStatus,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Result<Option<Decision>, Refusal> {
        let Some(course) = &self.course else {
            return Ok(None);
        };
        let graph = planner.graph();
        let goal = course.goal(graph, inputs, robot, task);
        // The map may have lost the goal since the route was planned.
        graph.node_of(goal)?;
        let lading = inputs.fleet.lading_of(robot);
        let constraints = robot.constrain(course.route.constraints.clone(), lading);

        if let Some(proposal) = &mut self.proposal {
            if inputs.is_too_soon(Some(proposal.sent_at), COMMIT_TIMEOUT) {
                return Ok(None);
            }
            proposal.sent_at = inputs.now;
            let decision = reroute(inputs, robot, task, &proposal.route)?;
            return Ok(Some(decision));
        }

        if plan_status.halted || self.does_plan_follow(course, planner, plan_status) {
            self.require_some_way(graph, plan_status, inputs, goal, &constraints)?;
            return Ok(self.repeat_route_if_due(plan_status, inputs, robot, task));
        }

        let route = Route {
            robot_id: course.route.robot_id.clone(),
            task_id: course.route.task_id,
            ..self.route_along_plan(planner, plan_status, inputs, goal, constraints)?
        };
        let decision = reroute(inputs, robot, task, &route)?;
        self.proposal = Some(Course::starting_now(
            Arc::new(route),
            plan_status,
            inputs.now,
        ));
        Ok(Some(decision))
    }

    /// Whether the plan lies on the course, as far as it is imminent. If all of it does, and it reaches
    /// the goal, both must end together.
    fn does_plan_follow(
        &self,
        course: &Course,
        planner: &Planner,
        plan_status: &PlanStatus,
    ) -> bool {
        let shared_steps = course.steps_shared_with_plan(planner, &self.robot_id, plan_status);
        if shared_steps != plan_status.planned {
            return shared_steps >= plan_status.imminent;
        }
        if !plan_status.plan_reaches_goal {
            return true;
        }
        course
            .segments_ahead(plan_status)
            .is_some_and(|ahead| ahead.len() == shared_steps)
    }

    /// A route always leads to the goal, even where the plan as yet only leads aside.
    fn route_along_plan(
        &self,
        planner: &Planner,
        plan_status: &PlanStatus,
        inputs: &Inputs,
        goal: Place,
        constraints: Constraints,
    ) -> Result<Route, Refusal> {
        let graph = planner.graph();
        let mut segments = planner.segments(&self.robot_id);
        if !plan_status.plan_reaches_goal {
            let onward = planner.onward_segments(&self.robot_id);
            let end = onward.last().map_or(plan_status.destination, Segment::end);
            segments.extend(onward);
            segments.extend(graph.quickest_way(Place::Exactly(end), goal, &constraints)?);
        }

        let route_id = inputs.id_source().next(inputs.now);
        let stamp = Stamp {
            at: inputs.now,
            by: None,
        };
        graph.route(route_id, segments, goal, constraints, stamp)
    }

    /// Refuses if maintenance leaves no way to the goal. A hold, in contrast, is waited for.
    fn require_some_way(
        &mut self,
        graph: &Graph,
        plan_status: &PlanStatus,
        inputs: &Inputs,
        goal: Place,
        constraints: &Constraints,
    ) -> Result<(), Refusal> {
        let is_way_closed = plan_status
            .no_way
            .as_ref()
            .is_some_and(|no_way| no_way.blockers.is_empty());
        if !is_way_closed || inputs.is_too_soon(self.timers.way_checked_at, WAY_CHECK_INTERVAL) {
            return Ok(());
        }
        self.timers.way_checked_at = Some(inputs.now);

        let end_of_plan = Place::Exactly(plan_status.destination);
        graph.quickest_way(end_of_plan, goal, constraints)?;
        Ok(())
    }

    fn repeat_route_if_due(
        &mut self,
        plan_status: &PlanStatus,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Option<Decision> {
        let course = self.course.as_mut()?;
        let may_lack_route = match &inputs.observation(robot).state.route_id {
            Some((_, reported_id)) => *reported_id != course.route_id().to_string(),
            None => plan_status.halted || self.has_arrived,
        };
        let since_sent = inputs.now - course.sent_at;
        let is_due = if course.repeats < QUICK_REPEATS {
            since_sent > QUICK_REPEAT_INTERVAL
        } else {
            since_sent > SLOW_REPEAT_INTERVAL && inputs.condition(robot).waits_for_grant()
        };
        if !may_lack_route || !is_due || !course.is_tracked() {
            return None;
        }

        course.sent_at = inputs.now;
        course.repeats += 1;
        let command = RobotCommand::UpdateRoute(Box::new(Route::clone(&course.route)));
        inputs.decide(|transaction| transaction.tell_robot_of(task, &command))
    }
}

/// The decision that gives the robot another route for its current move.
fn reroute(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    route: &Route,
) -> Result<Decision, Refusal> {
    let step_id = task.routed_step_id.clone();
    let command = RobotCommand::UpdateRoute(Box::new(route.clone()));

    let mut transaction = inputs.begin(None);
    transaction.give_route(robot, route.clone(), step_id, &command)?;
    Ok(transaction.finish())
}
