//! On a route, the robot goes only as far as traffic control has granted, and only while that grant lasts.

use chrono::{DateTime, Utc};

use crate::{Runtime, drive::Allowance};

#[derive(Debug, Clone)]
pub(crate) struct Grant {
    /// With none, it is for whichever route the robot has.
    pub(crate) route_id: Option<String>,
    pub(crate) reach: Reach,
    pub(crate) expires_at: DateTime<Utc>,
}

#[derive(Debug, Clone)]
pub(crate) enum Reach {
    /// This many segments from the start of the route.
    Segments(usize),
    /// Up to the next time that the route comes to this node.
    Node(String),
    /// Each speed holds from its time on.
    Speeds(Vec<(DateTime<Utc>, f64)>),
}

impl Runtime {
    /// A grant may overtake the route that it is for, so the last one for the current route is kept too.
    pub(crate) fn take_grant(&mut self, grant: Grant) {
        let current = self
            .run
            .as_ref()
            .and_then(|run| run.route.as_ref())
            .map(|route| &route.id);
        self.grants
            .retain(|kept| kept.route_id != grant.route_id && kept.route_id.as_ref() == current);
        self.grants.push(grant);
    }

    pub(crate) fn allowance(&self) -> Allowance {
        const STOP: Allowance = Allowance {
            meters: 0.0,
            mps: 0.0,
        };
        let (Some(route), Some(current)) = (
            self.run.as_ref().and_then(|run| run.route.as_ref()),
            self.drive.waypoints.front().and_then(|next| next.segment),
        ) else {
            return Allowance::ANY;
        };
        let Some(grant) = self.grants.iter().rfind(|grant| {
            self.now <= grant.expires_at && grant.route_id.as_ref().is_none_or(|id| *id == route.id)
        }) else {
            return STOP;
        };
        let granted = match &grant.reach {
            Reach::Segments(count) => *count,
            Reach::Node(node) if route.segments[current].from_node_id == *node => return STOP,
            Reach::Node(node) => route
                .segments
                .iter()
                .skip(current)
                .position(|segment| segment.to_node_id == *node)
                .map_or(0, |ahead| current + ahead + 1),
            Reach::Speeds(speeds) => {
                return speeds.iter().rfind(|(from, _)| *from <= self.now).map_or(
                    STOP,
                    |&(_, mps)| Allowance {
                        mps,
                        ..Allowance::ANY
                    },
                );
            }
        };
        let (pose, within) = (
            self.localization.pose,
            self.drive
                .waypoints
                .iter()
                .take_while(|point| point.segment < Some(granted)),
        );
        let (_, meters) = within.fold(((pose.x, pose.y), 0.0), |((x, y), sum), point| {
            ((point.x, point.y), sum + (point.x - x).hypot(point.y - y))
        });
        Allowance {
            meters,
            ..Allowance::ANY
        }
    }

    pub(crate) fn is_held_by_traffic(&self) -> bool {
        self.drive.linear_mps == 0.0 && {
            let allowance = self.allowance();
            allowance.meters.min(allowance.mps) == 0.0
        }
    }
}
