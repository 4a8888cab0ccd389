//! On a route, the robot goes only as far as traffic control has granted, and only while that grant
//! lasts.

use chrono::{DateTime, Utc};

use crate::route::Route;

pub(crate) struct Grant {
    /// With none, it is for whichever route the robot has.
    pub(crate) route_id: Option<String>,
    pub(crate) reach: Reach,
    pub(crate) expires_at: DateTime<Utc>,
}

/// What a grant allows.
pub(crate) enum Reach {
    /// This many segments from the start of the route.
    Segments(usize),
    /// Up to the next time that the route comes to this node.
    Node(String),
    /// Any distance, but at these speeds.
    Speeds(Vec<ScheduledSpeed>),
}

/// A speed that holds from its time on.
pub(crate) struct ScheduledSpeed {
    pub(crate) from: DateTime<Utc>,
    pub(crate) mps: f64,
}

/// The newest grant, and the last one for the current route. Both are kept because a grant may
/// overtake the route that it is for.
#[derive(Default)]
pub(crate) struct Grants {
    oldest_first: Vec<Grant>,
}

impl Grants {
    pub(crate) fn accept(&mut self, grant: Grant, current_route: Option<&Route>) {
        let current_route_id = current_route.map(|route| &route.id);
        self.oldest_first.retain(|kept| {
            let is_replaced = kept.route_id == grant.route_id;
            !is_replaced && kept.route_id.as_ref() == current_route_id
        });
        self.oldest_first.push(grant);
    }

    /// The newest grant for this route that has not lapsed.
    pub(crate) fn in_force(&self, route: &Route, now: DateTime<Utc>) -> Option<&Grant> {
        self.oldest_first.iter().rfind(|grant| {
            let is_for_route = grant.route_id.as_ref().is_none_or(|id| *id == route.id);
            now <= grant.expires_at && is_for_route
        })
    }
}
