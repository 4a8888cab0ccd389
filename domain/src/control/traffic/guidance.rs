//! Stands between one robot and the planner. The robot drives a route, and the planner has a plan: it is granted only
//! what the two share, and gets a new route where they part.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{GRANT_LIFETIME, SETTLING, grant::Grants};
use crate::{
    DateTime, Refusal, RobotId,
    control::{Decision, GrantTerm, Inputs, dispatch::EMPTY_BATTERY_PCT, tasks::InternalTask},
    map::{Constraints, Graph, Place, Route, Segment, Spot},
    robot::{Robot, RobotCommand},
    task::{Task, TaskStatus},
    traffic::{Intent, LOOK_AHEAD_METERS, Planner, Standing},
};

/// A decision that has not shown up in the log after this long is made again.
const COMMIT_PATIENCE: TimeDelta = TimeDelta::seconds(1);
/// A route that the robot shows no sign of having is sent again after this long, so many times.
const REPEAT_INTERVAL: TimeDelta = TimeDelta::seconds(3);
const QUICK_REPEATS: u32 = 5;
/// After those, it is repeated only for a robot that says it waits.
const SLOW_REPEAT_INTERVAL: TimeDelta = TimeDelta::seconds(20);
/// A robot that has had no route for its plan for this long is planned around for a while, so that nobody waits for it.
const ROUTE_PATIENCE: TimeDelta = TimeDelta::seconds(10);
const SET_ASIDE_FOR: TimeDelta = TimeDelta::seconds(10);
/// A robot that is this close to the end of its route still has its grant for the last of it.
pub(super) const AT_END_METERS: f64 = 0.15;

/// A route, and where on it the planner's steps lie.
pub(super) struct Course {
    pub(super) route: Arc<Route>,
    /// How many steps the robot had finished when it began the route. None once it has been placed anew on the way.
    began_at_step: Option<usize>,
    said_at: DateTime,
    repeats: u32,
}

impl Course {
    /// How many of its segments lie behind the robot.
    pub(super) fn passed(&self, standing: &Standing) -> Option<usize> {
        Some(standing.finished - self.began_at_step?)
    }

    fn ahead(&self, standing: &Standing) -> Option<&[Segment]> {
        self.route.segments.get(self.passed(standing)?..)
    }
}

pub(super) struct Guidance {
    pub(super) id: RobotId,
    /// The route that the robot's task has in the log, and one that is on its way there.
    pub(super) course: Option<Course>,
    pub(super) proposal: Option<Course>,
    /// The move that the route is for has been made.
    has_arrived: bool,
    /// It is to drive, and may.
    pub(super) is_under_way: bool,
    pub(super) grants: Grants,
    has_inherited_grant: bool,
    lacks_route_since: Option<DateTime>,
    set_aside_until: Option<DateTime>,
    asked_to_make_way_at: Option<DateTime>,
    /// When it was last checked that maintenance leaves a way at all.
    way_checked_at: Option<DateTime>,
}

impl Guidance {
    /// Puts a robot on the floor. One that an earlier controller may have let drive keeps the next of its route.
    pub(super) fn enrol(
        planner: &mut Planner,
        inputs: &Inputs,
        robot: &Robot,
        spot: Spot,
        took_over_at: DateTime,
    ) -> Self {
        let id = robot.robot_id.clone();
        planner.place(&id, spot);
        let inherited = inherited_route(inputs, robot, took_over_at);
        let mut guidance = Self {
            course: None,
            proposal: None,
            has_arrived: false,
            is_under_way: false,
            grants: Grants::default(),
            has_inherited_grant: inherited.is_some(),
            lacks_route_since: None,
            set_aside_until: None,
            asked_to_make_way_at: None,
            way_checked_at: None,
            id,
        };
        if let Some(route) = inherited {
            planner.assume_granted(&guidance.id, &segments_within_reach(route, spot));
            guidance.grants.expire_at = Some(took_over_at + GRANT_LIFETIME);
            guidance.course = Some(Course {
                route: route.clone(),
                began_at_step: None,
                said_at: took_over_at,
                repeats: 0,
            });
        }
        guidance
    }

    pub(super) fn may_drive_on_an_inherited_grant(&self) -> bool {
        self.has_inherited_grant
    }

    /// Tells the planner where the robot is, and what it wants.
    pub(super) fn sense(
        &mut self,
        planner: &mut Planner,
        inputs: &Inputs,
        robot: &Robot,
        spot: Spot,
        is_floor_paused: bool,
    ) {
        planner.observe(&self.id, spot);
        let Some(standing) = planner.standing(&self.id) else {
            return;
        };
        if (standing.halted || self.has_inherited_grant) && self.has_stopped_for_sure(inputs, robot)
        {
            planner.place(&self.id, spot);
            self.has_inherited_grant = false;
            self.lose_track(&standing);
        }
        let task = inputs.fleet.active_task_of(&self.id);
        self.follow_log(planner, inputs, task);
        if let Some(standing) = planner.standing(&self.id) {
            self.notice_arrival(&standing, inputs, robot, task, spot);
        }
        let intent = self.intent(planner.graph(), inputs, robot, task, is_floor_paused);
        self.is_under_way = intent.goal.is_some() && !intent.pinned;
        planner.direct(&self.id, intent);
    }

    /// Only a pose from after its last grant ran out says that the robot goes no farther.
    fn has_stopped_for_sure(&self, inputs: &Inputs, robot: &Robot) -> bool {
        let Some(expiry) = self.grants.expire_at else {
            return true;
        };
        let observation = inputs.observation(robot);
        let says_it_stands = observation
            .state
            .linear_mps
            .is_some_and(|(at, speed)| at > expiry && speed == 0.0);
        let settled_at = if says_it_stands {
            expiry
        } else {
            expiry + SETTLING
        };
        match inputs.abilities(robot).grants {
            GrantTerm::Lapsing => observation.pose_measured_at > Some(settled_at),
            GrantTerm::Permanent => false,
        }
    }

    /// A robot that was placed anew in the middle of a route needs a new one, which begins where it is.
    fn lose_track(&mut self, before: &Standing) {
        for course in self.course.iter_mut().chain(&mut self.proposal) {
            if course.passed(before) != Some(0) {
                course.began_at_step = None;
            }
        }
    }

    /// Takes up the route that the robot's task has now.
    fn follow_log(&mut self, planner: &mut Planner, inputs: &Inputs, task: Option<&Task>) {
        let logged = task.and_then(|task| inputs.fleet.route_of(task));
        let is_logged = |course: &Option<Course>| {
            course.as_ref().map(|course| course.route.route_id)
                == logged.map(|route| route.route_id)
        };
        if is_logged(&self.course) {
            return;
        }
        if self.proposal.is_some() && is_logged(&self.proposal) {
            self.course = self.proposal.take().map(|course| Course {
                said_at: inputs.now,
                ..course
            });
            return;
        }
        // It is for another move or task, so the robot first comes to rest on what it still holds.
        planner.halt(&self.id);
        let Some(standing) = planner.standing(&self.id) else {
            return;
        };
        if let Some(old) = self.course.take()
            && standing.halted
            && task.map(|task| task.task_id) != old.route.task_id
        {
            self.grants.revoke(old.route);
        }
        self.proposal = None;
        self.has_arrived = false;
        let course = |route: &Arc<Route>| Course {
            route: route.clone(),
            began_at_step: Some(standing.finished),
            said_at: inputs.now,
            repeats: 0,
        };
        self.course = logged.filter(|_| !standing.halted).map(course);
    }

    fn notice_arrival(
        &mut self,
        standing: &Standing,
        inputs: &Inputs,
        robot: &Robot,
        task: Option<&Task>,
        spot: Spot,
    ) {
        let (Some(course), Some(task)) = (&mut self.course, task) else {
            return;
        };
        let is_at_end = course.ahead(standing).is_some_and(<[Segment]>::is_empty);
        let wants_to_go_on = inputs.condition(robot).waits_for_grant();
        if !wants_to_go_on {
            self.has_arrived |= is_at_end || is_past_its_move(inputs, task);
        } else if is_at_end && spot.distance(course.route.end()) <= AT_END_METERS {
            self.has_arrived = true;
        } else if self.has_arrived && !course.route.segments.is_empty() {
            // It was pushed off before it had quite arrived.
            self.has_arrived = false;
            course.began_at_step = None;
        }
    }

    fn intent(
        &self,
        graph: &Graph,
        inputs: &Inputs,
        robot: &Robot,
        task: Option<&Task>,
        is_floor_paused: bool,
    ) -> Intent {
        let condition = inputs.condition(robot);
        let is_immobile = is_floor_paused
            || self.has_inherited_grant
            || self.set_aside_until > Some(inputs.now)
            || condition.immobility().is_some()
            || inputs.fleet.is_duplicate(&self.id)
            || inputs.fleet.is_in_teach_session(&self.id);
        let own_limits = robot.within_speed_limit(Constraints::default());
        let Some(task) = task else {
            let is_empty = condition
                .battery_pct()
                .is_some_and(|charge| charge <= EMPTY_BATTERY_PCT);
            return Intent {
                goal: None,
                constraints: own_limits,
                pinned: is_immobile || is_empty || condition.unfitness().is_some(),
            };
        };
        let pinned = is_immobile || task.status == TaskStatus::Paused;
        match self.course.as_ref().filter(|_| !self.has_arrived) {
            Some(Course { route, .. }) => Intent {
                goal: Some(goal_of(graph, inputs, task, route)),
                constraints: route.constraints.clone(),
                pinned,
            },
            // It is at work where it stands, unless it is about to get the route by which it makes way.
            None => {
                let is_about_to_make_way = task.makes_way() && task.current_route_id.is_none();
                Intent {
                    goal: None,
                    constraints: own_limits,
                    pinned: pinned || !is_about_to_make_way,
                }
            }
        }
    }

    /// How many steps of the plan lie on a course.
    fn steps_on(&self, course: &Course, planner: &Planner, standing: &Standing) -> usize {
        course
            .ahead(standing)
            .map_or(0, |ahead| planner.steps_in_common(&self.id, ahead))
    }

    pub(super) fn limit_grant(&self, planner: &mut Planner) {
        let Some(standing) = planner.standing(&self.id) else {
            return;
        };
        let on_course = self
            .course
            .as_ref()
            .map_or(0, |course| self.steps_on(course, planner, &standing));
        let on_proposal = self.proposal.as_ref().map_or(usize::MAX, |course| {
            self.steps_on(course, planner, &standing)
        });
        planner.limit_grant(&self.id, on_course.min(on_proposal));
    }

    /// What has to go into the log so that the robot can follow its plan.
    pub(super) fn steer(
        &mut self,
        planner: &Planner,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Option<Decision> {
        let standing = planner.standing(&self.id)?;
        self.set_aside_if_unresponsive(planner, &standing, inputs.now);
        let Some(task) = inputs.fleet.active_task_of(&self.id) else {
            return self.ask_to_make_way(planner, &standing, inputs, robot);
        };
        if !self.is_under_way {
            // It may stand a few centimetres short on an older route, if the one that ends here was lost.
            let is_stranded = self.has_arrived && inputs.condition(robot).waits_for_grant();
            return is_stranded
                .then(|| self.repeat_route(&standing, inputs, robot, task))
                .flatten();
        }
        let outcome = self.keep_route_with_plan(planner, &standing, inputs, robot, task);
        outcome.unwrap_or_else(|refusal| {
            inputs.decide(|transaction| transaction.fail_task(task.task_id, refusal.into()))
        })
    }

    fn set_aside_if_unresponsive(&mut self, planner: &Planner, standing: &Standing, now: DateTime) {
        let on_course = self
            .course
            .as_ref()
            .map_or(0, |course| self.steps_on(course, planner, standing));
        let lacks_route = standing.planned > 0 && standing.reserved == 0 && on_course == 0;
        self.lacks_route_since = lacks_route.then(|| self.lacks_route_since.unwrap_or(now));
        if self
            .lacks_route_since
            .is_some_and(|since| now - since > ROUTE_PATIENCE)
        {
            self.set_aside_until = Some(now + SET_ASIDE_FOR);
        }
    }

    fn ask_to_make_way(
        &mut self,
        planner: &Planner,
        standing: &Standing,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Option<Decision> {
        let has_to_move = standing.planned > 0 && !standing.halted;
        if !has_to_move
            || self
                .asked_to_make_way_at
                .is_some_and(|at| inputs.now - at < COMMIT_PATIENCE)
        {
            return None;
        }
        self.asked_to_make_way_at = Some(inputs.now);
        let graph = planner.graph();
        let internal_task = InternalTask::GoTo(graph.nearest(standing.destination)?);
        inputs.decide(|transaction| {
            transaction.give_internal_task(robot, graph.map.header.map_version_id, internal_task)
        })
    }

    /// A refusal means that the task can't go on.
    fn keep_route_with_plan(
        &mut self,
        planner: &Planner,
        standing: &Standing,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Result<Option<Decision>, Refusal> {
        let Some(course) = &self.course else {
            return Ok(None);
        };
        let graph = planner.graph();
        let goal = goal_of(graph, inputs, task, &course.route);
        graph.node_of(goal)?;
        if let Some(proposal) = &mut self.proposal {
            if inputs.now - proposal.said_at < COMMIT_PATIENCE {
                return Ok(None);
            }
            proposal.said_at = inputs.now;
            return reroute(inputs, robot, task, &proposal.route).map(Some);
        }
        let in_common = self.steps_on(course, planner, standing);
        let ends_elsewhere = standing.plan_reaches_goal
            && course
                .ahead(standing)
                .is_none_or(|ahead| ahead.len() != in_common);
        if standing.halted || (in_common == standing.planned && !ends_elsewhere) {
            self.require_some_way(graph, standing, inputs.now, goal)?;
            return Ok(self.repeat_route(standing, inputs, robot, task));
        }
        let route = Arc::new(self.route_along_plan(planner, standing, inputs, goal)?);
        let decision = reroute(inputs, robot, task, &route)?;
        self.proposal = Some(Course {
            route,
            began_at_step: Some(standing.finished),
            said_at: inputs.now,
            repeats: 0,
        });
        Ok(Some(decision))
    }

    /// A route always leads to the goal, even where the plan as yet only leads aside.
    fn route_along_plan(
        &self,
        planner: &Planner,
        standing: &Standing,
        inputs: &Inputs,
        goal: Place,
    ) -> Result<Route, Refusal> {
        let graph = planner.graph();
        let Some(Course { route: old, .. }) = &self.course else {
            return Err(Refusal::not_found("route of", &self.id));
        };
        let mut segments = planner.segments(&self.id);
        if !standing.plan_reaches_goal {
            segments.extend(graph.way(
                Place::Exactly(standing.destination),
                goal,
                &old.constraints,
            )?);
        }
        let stamp = crate::Stamp {
            at: inputs.now,
            by: None,
        };
        let route = graph.route(
            inputs.id_source().next(inputs.now),
            segments,
            goal,
            old.constraints.clone(),
            stamp,
        )?;
        Ok(Route {
            robot_id: old.robot_id.clone(),
            task_id: old.task_id,
            ..route
        })
    }

    /// A hold is waited for. Maintenance that leaves no way ends the task.
    fn require_some_way(
        &mut self,
        graph: &Graph,
        standing: &Standing,
        now: DateTime,
        goal: Place,
    ) -> Result<(), Refusal> {
        let is_closed = standing
            .no_way
            .as_ref()
            .is_some_and(|no_way| no_way.blockers.is_empty());
        let Some(course) = self.course.as_ref().filter(|_| is_closed) else {
            return Ok(());
        };
        if self
            .way_checked_at
            .is_some_and(|at| now - at < REPEAT_INTERVAL)
        {
            return Ok(());
        }
        self.way_checked_at = Some(now);
        graph
            .way(
                Place::Exactly(standing.destination),
                goal,
                &course.route.constraints,
            )
            .map(drop)
    }

    fn repeat_route(
        &mut self,
        standing: &Standing,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Option<Decision> {
        let course = self.course.as_mut()?;
        let may_lack_it = match &inputs.observation(robot).state.route_id {
            Some((_, reported)) => *reported != course.route.route_id.to_string(),
            None => standing.halted || self.has_arrived,
        };
        let since_said = inputs.now - course.said_at;
        let is_due = if course.repeats < QUICK_REPEATS {
            since_said > REPEAT_INTERVAL
        } else {
            since_said > SLOW_REPEAT_INTERVAL && inputs.condition(robot).waits_for_grant()
        };
        if !(may_lack_it && is_due && course.began_at_step.is_some()) {
            return None;
        }
        course.said_at = inputs.now;
        course.repeats += 1;
        let order = RobotCommand::UpdateRoute(Box::new(Route::clone(&course.route)));
        inputs.decide(|transaction| transaction.tell_robot_of(task, &order))
    }
}

fn reroute(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    route: &Route,
) -> Result<Decision, Refusal> {
    let mut transaction = inputs.begin(None);
    transaction.give_route(
        robot,
        route.clone(),
        task.routed_step_id.clone(),
        RobotCommand::UpdateRoute,
    )?;
    Ok(transaction.finish())
}

/// A route with no segments does not tell an exact goal from its node. And on another version of the map, a point may
/// be served from another node.
fn goal_of(graph: &Graph, inputs: &Inputs, task: &Task, route: &Route) -> Place {
    let is_on_this_version = route.map_version_id == graph.map.header.map_version_id;
    if is_on_this_version && !route.segments.is_empty() {
        return route.destination();
    }
    let plan = inputs.fleet.plan_of(task).ok();
    let planned = plan
        .as_ref()
        .zip(task.routed_step_id.as_deref())
        .and_then(|(plan, step_id)| plan.move_named(step_id));
    match planned {
        Some(planned) => inputs
            .fleet
            .place_on(graph, planned.goal, task.map_version_id),
        None => inputs
            .fleet
            .place_on(graph, route.destination(), Some(route.map_version_id)),
    }
}

/// Whether the task has gone on from the move that its route is for.
fn is_past_its_move(inputs: &Inputs, task: &Task) -> bool {
    if task.charging_since.is_some() {
        return true;
    }
    let (Some(current), Some(routed)) = (&task.current_step, &task.routed_step_id) else {
        return false;
    };
    let is_later = |plan: crate::mission::Plan| {
        plan.move_named(routed)
            .is_some_and(|routed| current.index > routed.index)
    };
    current.step_id != *routed && inputs.fleet.plan_of(task).is_ok_and(is_later)
}

/// The route on which a robot may have had a grant when this controller took over.
fn inherited_route<'a>(
    inputs: &'a Inputs,
    robot: &Robot,
    took_over_at: DateTime,
) -> Option<&'a Arc<Route>> {
    let route = inputs
        .fleet
        .last_routes
        .get(&robot.robot_id)
        .filter(|route| route.estimated_start_time < took_over_at)?;
    let last_task = inputs.fleet.last_task_of(&robot.robot_id)?;
    let ended_by = if route.task_id == Some(last_task.task_id) {
        last_task.finished_at
    } else {
        last_task.assigned_at
    };
    let seen_at = inputs.observation(robot).state.pose.map(|(at, _)| at);
    let was_seen_at_rest =
        ended_by.is_some_and(|end| seen_at > Some(end + GRANT_LIFETIME + SETTLING));
    (!was_seen_at_rest).then_some(route)
}

/// As far as a grant can reach, if it was given just after the robot's last pose.
fn segments_within_reach(route: &Route, spot: Spot) -> Vec<Segment> {
    let Some(progress) = route.progress(spot) else {
        return Vec::new();
    };
    let mut within_reach = vec![route.segments[progress.segment].clone()];
    let mut meters = 0.0;
    for segment in &route.segments[progress.segment + 1..] {
        if meters >= 2.0 * LOOK_AHEAD_METERS {
            break;
        }
        meters += segment.length_meters;
        within_reach.push(segment.clone());
    }
    within_reach
}
