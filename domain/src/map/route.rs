//! A planned way over a map. It never changes: a robot that must go another way gets another route.

use std::convert::Infallible;

use super::{Constraints, Spot};
use crate::{DateTime, ElementId, Entity, MapVersionId, Refusal, RobotId, RouteId, Stamp, TaskId, UserId};

words! {
    #[schema(as = RouteDirection)]
    pub enum Direction as "UPPERCASE" { Forward, Reverse }
}

records! {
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
        /// Both ends are nodes of the map.
        start: Spot,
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
}

pub fn seconds_after(time: DateTime, seconds: f64) -> DateTime {
    time + chrono::TimeDelta::milliseconds((seconds.clamp(0.0, 1e9) * 1000.0) as i64)
}

impl Route {
    /// The segment that is nearest to a robot, and the seconds that are left from there.
    pub fn progress(&self, robot: Spot) -> Option<(usize, f64)> {
        let (index, (_, share)) = self
            .segments
            .iter()
            .map(|segment| robot.project(&segment.checkpoints))
            .enumerate()
            .min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        Some((
            index,
            self.segments[index..].iter().map(Segment::seconds).sum::<f64>() - share * self.segments[index].seconds(),
        ))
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
