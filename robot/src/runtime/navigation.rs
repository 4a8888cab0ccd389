//! How a move step reaches its goal. With no map, it drives a straight line. On a map, it asks for
//! a route, follows that, and drives straight only from the route's end to a goal that is close by.

use retrace_contracts::mission::{Point, StepPayload};

use super::Runtime;
use crate::{
    failure::{Failure, FailureCode},
    geometry::{distance, position_of},
    notice::Notice,
    route::{ON_ROUTE_METERS, Route, RouteKind},
    task::Phase,
};

/// It asks again for a route this often.
const ASK_AGAIN_SECONDS: f64 = 5.0;

impl Runtime {
    pub(crate) fn current_route(&self) -> Option<&Route> {
        self.run.as_ref()?.route.as_ref()
    }

    pub(super) fn accept_route(&mut self, route: Route) {
        let Some(run) = &mut self.run else { return };
        if run.has_followed(&route) {
            return;
        }

        match route.kind {
            RouteKind::First => run.next_route = Some(route),
            RouteKind::Replacement if run.phase == Phase::FollowingRoute => self.follow(route),
            RouteKind::Replacement if run.next_route.is_some() => run.next_route = Some(route),
            // It has come too late, and must not be taken for the route of the next move.
            RouteKind::Replacement => {}
        }
    }

    pub(super) fn fail_for_lack_of_route(&mut self, reason: String) {
        self.fail_run(Failure::new(FailureCode::NoRoute, reason));
    }

    /// Takes a move one tick further, and gives its next phase.
    pub(super) fn advance_move(
        &mut self,
        payload: &StepPayload,
        phase: Phase,
    ) -> Result<Phase, Failure> {
        if phase == Phase::FollowingRoute {
            return Ok(self.continue_on_route(payload));
        }
        if self
            .run
            .as_ref()
            .is_some_and(|run| run.map_version_id.is_some())
        {
            return Ok(self.obtain_route(phase));
        }

        let Some(goal) = goal_position(payload) else {
            let message = "it names a point, and the task has no map";
            return Err(Failure::new(FailureCode::InvalidStep, message));
        };
        self.drive
            .go_to(goal, payload.heading_rad, payload.speed_mps);
        Ok(Phase::Completing)
    }

    /// Follows the route that has come, or else asks for one once the robot stands.
    fn obtain_route(&mut self, phase: Phase) -> Phase {
        if let Some(route) = self.run.as_mut().and_then(|run| run.next_route.take()) {
            self.follow(route);
            return Phase::FollowingRoute;
        }

        if let Phase::AwaitingRoute { asked_at_seconds } = phase
            && self.uptime_seconds - asked_at_seconds < ASK_AGAIN_SECONDS
        {
            return phase;
        }
        if self.drive.is_busy() {
            return phase;
        }

        self.notify(Notice::RouteWanted);
        Phase::AwaitingRoute {
            asked_at_seconds: self.uptime_seconds,
        }
    }

    fn follow(&mut self, route: Route) {
        let Some(run) = &mut self.run else { return };

        let step_limit_mps = run.current_step().and_then(|step| step.payload.speed_mps);
        let position = position_of(self.localization.pose);
        let waypoints = route.waypoints_from(position, step_limit_mps.unwrap_or(f64::MAX));

        self.drive.follow(&waypoints);
        run.start_following(route);
    }

    /// Waits for the end of the route, and then starts the last approach to the goal.
    fn continue_on_route(&mut self, payload: &StepPayload) -> Phase {
        if self.drive.is_busy() {
            return Phase::FollowingRoute;
        }

        let Some(goal) = goal_position(payload) else {
            // The step only names a point, so the end of the route is its goal.
            self.drive.final_heading_rad = payload.heading_rad;
            return Phase::Completing;
        };

        if distance(position_of(self.localization.pose), goal) > ON_ROUTE_METERS {
            // That route was for another move or task, and nobody keeps the rest of the way clear.
            if let Some(run) = &mut self.run {
                run.route = None;
            }
            return Phase::NotStarted;
        }

        self.drive
            .go_to(goal, payload.heading_rad, payload.speed_mps);
        Phase::Completing
    }
}

fn goal_position(payload: &StepPayload) -> Option<Point> {
    Some(Point {
        x: payload.x?,
        y: payload.y?,
    })
}
