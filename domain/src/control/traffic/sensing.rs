//! Tells the planner where a robot is, and where it wants to go.

use super::{
    SETTLING_TIME, base,
    course::{AT_END_METERS, Course},
    guidance::Guidance,
};
use crate::{
    control::{GrantTerm, Inputs, battery},
    map::{Constraints, Graph, Spot},
    robot::Robot,
    task::{Task, TaskStatus},
    traffic::{Intent, PlanStatus, Planner},
    vehicle_order::Vehicle,
};

impl Guidance {
    /// Takes in the robot's pose. One that had to stop is placed anew once it is at rest, which
    /// frees all else that it held.
    pub(super) fn observe_pose(
        &mut self,
        planner: &mut Planner,
        inputs: &Inputs,
        robot: &Robot,
        spot: Spot,
    ) {
        let term = inputs.abilities(robot).grants;
        if term == GrantTerm::Permanent {
            self.keep_base_reserved(planner, inputs, robot, spot);
        }
        planner.observe(&self.robot_id, spot);
        let Some(plan_status) = planner.plan_status(&self.robot_id) else {
            return;
        };

        let has_to_stop = plan_status.halted || self.has_inherited_grant;
        if !has_to_stop {
            return;
        }
        let has_stopped = match term {
            GrantTerm::Lapsing => self.has_grant_run_out(inputs, robot),
            GrantTerm::Permanent => self.base.is_used_up(inputs, robot),
        };
        if has_stopped {
            planner.place(&self.robot_id, spot);
            self.base.ends_at_step = plan_status.finished;
            self.has_inherited_grant = false;
            self.lose_track_of_begun_routes(&plan_status);
        }
    }

    /// Only a pose from after its last grant ran out proves that the robot goes no farther.
    fn has_grant_run_out(&self, inputs: &Inputs, robot: &Robot) -> bool {
        let Some(expiry) = self.grants.expire_at else {
            return true;
        };
        let observation = inputs.observation(robot);
        let settled_at = match observation.state.linear_mps {
            Some((reported_at, speed)) if reported_at > expiry && speed == 0.0 => expiry,
            Some(_) | None => expiry + SETTLING_TIME,
        };
        observation.pose_measured_at > Some(settled_at)
    }

    /// A robot that was placed anew in the middle of a route needs one that begins where it is.
    fn lose_track_of_begun_routes(&mut self, before: &PlanStatus) {
        for course in self.course.iter_mut().chain(&mut self.proposal) {
            if course.segments_passed(before) != Some(0) {
                course.lose_track();
            }
        }
    }

    /// Tells the planner what the robot is to do, going by its task and its condition.
    pub(super) fn update_intent(
        &mut self,
        planner: &mut Planner,
        inputs: &Inputs,
        robot: &Robot,
        spot: Spot,
        is_floor_paused: bool,
    ) {
        let task = inputs.fleet.active_task_of(&self.robot_id);
        self.adopt_logged_route(planner, inputs, task);
        if let Some(task) = task
            && let Some(plan_status) = planner.plan_status(&self.robot_id)
        {
            match inputs.abilities(robot).grants {
                GrantTerm::Lapsing => self.notice_arrival(&plan_status, inputs, robot, task, spot),
                GrantTerm::Permanent => {
                    self.has_arrived =
                        is_past_routed_move(inputs, task) || base::is_at_goal(inputs, robot, task);
                }
            }
        }

        let is_immobile = is_floor_paused || self.is_immobile(inputs, robot);
        let mut intent = match task {
            Some(task) => self.intent_for_task(planner.graph(), inputs, robot, task),
            None => idle_intent(inputs, robot),
        };
        intent.pinned |= is_immobile;

        self.is_under_way = intent.goal.is_some() && !intent.pinned;
        planner.set_intent(&self.robot_id, intent);
    }

    /// Makes the route that the robot's task has in the log its course.
    fn adopt_logged_route(&mut self, planner: &mut Planner, inputs: &Inputs, task: Option<&Task>) {
        let logged = task.and_then(|task| inputs.fleet.route_of(task));
        let logged_id = logged.map(|route| route.route_id);
        if self.course.as_ref().map(Course::route_id) == logged_id {
            return;
        }

        let committed = self
            .proposal
            .take_if(|proposal| Some(proposal.route_id()) == logged_id);
        if let Some(mut course) = committed {
            course.sent_at = inputs.now;
            if let Some(replaced) = self.course.replace(course) {
                self.grants.leave_behind(replaced.route);
            }
            return;
        }

        // The route is for another move or task, so the robot first comes to rest on what it holds.
        planner.halt(&self.robot_id);
        let Some(plan_status) = planner.plan_status(&self.robot_id) else {
            return;
        };
        self.abandon_course(&plan_status, task);
        if let Some(route) = logged
            && !plan_status.halted
        {
            self.course = Some(Course::starting_now(
                route.clone(),
                &plan_status,
                inputs.now,
            ));
        }
    }

    /// Within one task, the robot may finish the last centimetres of the move before.
    fn abandon_course(&mut self, plan_status: &PlanStatus, task: Option<&Task>) {
        let task_id = task.map(|task| task.task_id);
        for old in self.course.take().into_iter().chain(self.proposal.take()) {
            if plan_status.halted && old.route.task_id != task_id {
                self.grants.leave_behind(old.route);
            }
        }
        self.has_arrived = false;
    }

    fn notice_arrival(
        &mut self,
        plan_status: &PlanStatus,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
        spot: Spot,
    ) {
        let Some(course) = &mut self.course else {
            return;
        };
        let ahead = course.segments_ahead(plan_status);
        let is_at_end = ahead.is_some_and(|segments| segments.is_empty());
        let wants_to_go_on = inputs.condition(robot).waits_for_grant();

        if !wants_to_go_on {
            if is_at_end || is_past_routed_move(inputs, task) {
                self.has_arrived = true;
            }
        } else if is_at_end && spot.distance(course.route.end()) <= AT_END_METERS {
            self.has_arrived = true;
        } else if self.has_arrived && !course.route.segments.is_empty() {
            // It was pushed off before it had quite arrived.
            self.has_arrived = false;
            course.lose_track();
        }
    }

    /// Whether the robot must stay where it is, whatever its task.
    fn is_immobile(&self, inputs: &Inputs, robot: &Robot) -> bool {
        self.has_inherited_grant
            || self.level != robot.level
            || self.timers.is_set_aside(inputs.now)
            || inputs.condition(robot).immobility().is_some()
            || inputs.fleet.is_duplicate(&self.robot_id)
            || inputs.fleet.is_in_teach_session(&self.robot_id)
    }

    fn intent_for_task(
        &self,
        graph: &Graph,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Intent {
        let is_paused = task.status == TaskStatus::Paused;
        if let Some(course) = &self.course
            && !self.has_arrived
        {
            let braking_meters = match inputs.abilities(robot).grants {
                GrantTerm::Lapsing => inputs.condition(robot).braking_meters(),
                GrantTerm::Permanent => base::lead_meters(inputs, robot, &course.route),
            };
            let mut intent = intent_to_stay(inputs, robot);
            intent.constraints = Constraints {
                vehicle: intent.constraints.vehicle,
                ..course.route.constraints.clone()
            };
            return Intent {
                goal: Some(course.goal(graph, inputs, robot, task)),
                pinned: is_paused,
                braking_meters,
                ..intent
            };
        }

        // It is at work where it stands, unless it is about to get the route by which it makes way.
        let is_about_to_make_way = task.makes_way() && task.current_route_id.is_none();
        Intent {
            pinned: is_paused || !is_about_to_make_way,
            ..intent_to_stay(inputs, robot)
        }
    }
}

/// A robot with no task may be moved out of the way, if it is fit to drive.
fn idle_intent(inputs: &Inputs, robot: &Robot) -> Intent {
    let condition = inputs.condition(robot);
    let is_between_stretches = inputs.fleet.work_of(&robot.robot_id).is_some();
    Intent {
        pinned: is_between_stretches
            || battery::is_empty(condition)
            || condition.unfitness().is_some(),
        ..intent_to_stay(inputs, robot)
    }
}

/// It has all that follows from the robot itself, and no goal.
fn intent_to_stay(inputs: &Inputs, robot: &Robot) -> Intent {
    let lading = inputs.fleet.lading_of(robot);
    Intent {
        goal: None,
        constraints: robot.constrain(Constraints::default(), lading),
        pinned: false,
        braking_meters: 0.0,
        radius_meters: robot.radius_meters(lading),
        is_line_guided: robot.vehicle().is_some_and(Vehicle::is_line_guided),
    }
}

/// Whether the task has gone on from the move that its route is for.
fn is_past_routed_move(inputs: &Inputs, task: &Task) -> bool {
    if task.charging_since.is_some() {
        return true;
    }
    let Some(current_step) = &task.current_step else {
        return false;
    };
    let Some(routed_step_id) = &task.routed_step_id else {
        return false;
    };
    if current_step.step_id == *routed_step_id {
        return false;
    }

    let Ok(plan) = inputs.fleet.plan_of(task) else {
        return false;
    };
    plan.move_named(routed_step_id)
        .is_some_and(|routed| current_step.index > routed.index)
}
