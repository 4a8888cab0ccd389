//! Turns the grant that is in force into how far and how fast the drive may go.

use super::Runtime;
use crate::{
    drive::Allowance,
    geometry::position_of,
    grant::{Grant, Reach, ScheduledSpeed},
    route::Route,
};

impl Runtime {
    pub(super) fn accept_grant(&mut self, grant: Grant) {
        let current_route = self.run.as_ref().and_then(|run| run.route.as_ref());
        self.grants.accept(grant, current_route);
    }

    pub(super) fn is_held_by_traffic(&self) -> bool {
        self.drive.velocity.linear_mps == 0.0 && self.allowance().is_stop()
    }

    /// Only motion along a route needs a grant.
    pub(super) fn allowance(&self) -> Allowance {
        let Some(route) = self.current_route() else {
            return Allowance::UNLIMITED;
        };
        let Some(current_segment) = self.drive.current_segment() else {
            return Allowance::UNLIMITED;
        };
        let Some(grant) = self.grants.in_force(route, self.now) else {
            return Allowance::STOP;
        };

        match &grant.reach {
            Reach::Segments(count) => self.allow_segments(*count),
            Reach::Node(node_id) => self.allow_up_to_node(node_id, route, current_segment),
            Reach::Speeds(schedule) => self.allow_scheduled_speed(schedule),
        }
    }

    /// The robot may drive this many segments, counted from the start of its route.
    fn allow_segments(&self, count: usize) -> Allowance {
        let position = position_of(self.localization.pose);
        let meters = self.drive.meters_ahead(position, |waypoint| {
            waypoint.segment.is_none_or(|segment| segment < count)
        });
        Allowance {
            meters,
            ..Allowance::UNLIMITED
        }
    }

    fn allow_up_to_node(&self, node_id: &str, route: &Route, current_segment: usize) -> Allowance {
        if route.segments[current_segment].from_node_id == node_id {
            return Allowance::STOP;
        }

        for (index, segment) in route.segments.iter().enumerate().skip(current_segment) {
            if segment.to_node_id == node_id {
                return self.allow_segments(index + 1);
            }
        }
        self.allow_segments(0)
    }

    fn allow_scheduled_speed(&self, schedule: &[ScheduledSpeed]) -> Allowance {
        match schedule.iter().rfind(|speed| speed.from <= self.now) {
            Some(speed) => Allowance {
                mps: speed.mps,
                ..Allowance::UNLIMITED
            },
            None => Allowance::STOP,
        }
    }
}
