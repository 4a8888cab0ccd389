//! A planned way over a map. It never changes: a robot that must go another way gets another route.

use std::convert::Infallible;

use super::{Constraints, Place, Spot};
use crate::{
    DateTime, ElementId, Entity, MapVersionId, Refusal, RobotId, RouteId, Stamp, TaskId, UserId,
};

words! {
    #[schema(as = RouteDirection)]
    pub enum Direction as "UPPERCASE" { Forward, Reverse }
}

records! {
    /// On the way onto the paths, and on the last stretch off them, the ids of what is not there are the nil UUID.
    #[schema(as = RouteSegment)]
    pub struct Segment {
        path_id: ElementId,
        direction: Direction,
        from_node_id: ElementId,
        to_node_id: ElementId,
        length_meters: f64,
        /// The lower of the path's limit and that of the request.
        speed_mps: f64,
        /// The polyline, in the order of travel.
        checkpoints: Vec<Spot>,
    }

    pub struct Route {
        route_id: RouteId,
        map_version_id: MapVersionId,
        robot_id: Option<RobotId>,
        task_id: Option<TaskId>,
        start: Spot,
        /// The last node. A robot's route to an exact place goes on from there.
        goal: Spot,
        goal_node_id: ElementId,
        segments: Vec<Segment>,
        constraints: Constraints,
        length_meters: f64,
        eta_seconds_total: f64,
        created_by: Option<UserId>,
        estimated_start_time: DateTime,
        estimated_arrival_time: DateTime,
    }
}

events! {
    pub enum RouteEvent { RoutePlanned(Route) }
}

impl Segment {
    pub fn seconds(&self) -> f64 {
        self.length_meters / self.speed_mps
    }

    pub fn end(&self) -> Spot {
        self.checkpoints.last().copied().unwrap_or_default()
    }
}

pub fn seconds_after(time: DateTime, seconds: f64) -> DateTime {
    time + chrono::TimeDelta::milliseconds((seconds.clamp(0.0, 1e9) * 1000.0) as i64)
}

/// How far a robot has come on a route.
pub struct RouteProgress {
    /// The index of the segment that is nearest to it.
    pub segment: usize,
    pub seconds_left: f64,
}

impl Route {
    pub fn progress(&self, robot: Spot) -> Option<RouteProgress> {
        let projections = self
            .segments
            .iter()
            .map(|segment| robot.project(&segment.checkpoints));
        let (segment, nearest) = projections
            .enumerate()
            .min_by(|(_, a), (_, b)| a.distance.total_cmp(&b.distance))?;
        let from_start_of_segment: f64 =
            self.segments[segment..].iter().map(Segment::seconds).sum();
        let seconds_left = from_start_of_segment - nearest.share * self.segments[segment].seconds();
        Some(RouteProgress {
            segment,
            seconds_left,
        })
    }

    /// Where the route ends: at its last node, or at the end of its last stretch.
    pub fn end(&self) -> Spot {
        self.segments.last().map_or(self.goal, Segment::end)
    }

    /// What the route leads to.
    pub fn destination(&self) -> Place {
        match self.segments.last() {
            Some(last) if last.to_node_id == ElementId::OFF_PATHS => Place::Exactly(last.end()),
            Some(_) | None => Place::Element(self.goal_node_id),
        }
    }
}

impl Entity for Route {
    const TYPE: &'static str = "Route";
    const CONFINED: bool = true;
    type Id = RouteId;
    type Command = Infallible;
    type Event = RouteEvent;

    fn begin(RouteEvent::RoutePlanned(route): RouteEvent, _: Stamp) -> Option<Self> {
        Some(route)
    }

    fn decide(&self, command: Infallible, _: DateTime) -> Result<Vec<RouteEvent>, Refusal> {
        match command {}
    }

    fn evolve(&mut self, RouteEvent::RoutePlanned(_): RouteEvent, _: Stamp) {}

    fn id(&self) -> RouteId {
        self.route_id
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (self.robot_id.as_ref(), self.created_by)
    }
}
