//! A planned way over a map. It never changes: a robot that must go another way gets another route.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Constraints, Place, Spot};
use crate::{
    DateTime, ElementId, Entity, MapVersionId, Refusal, RobotId, RouteId, Stamp, TaskId,
    UnknownWord, UserId,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schema(as = RouteDirection)]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Direction {
    Forward,
    Reverse,
}

/// On the way onto the paths, and on the last stretch off them, the ids of what is not there are the nil UUID.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = RouteSegment)]
pub struct Segment {
    pub path_id: ElementId,
    pub direction: Direction,
    pub from_node_id: ElementId,
    pub to_node_id: ElementId,
    pub length_meters: f64,
    /// The lower of the path's limit and that of the request.
    pub speed_mps: f64,
    /// The polyline, in the order of travel.
    pub checkpoints: Vec<Spot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Route {
    pub route_id: RouteId,
    pub map_version_id: MapVersionId,
    pub robot_id: Option<RobotId>,
    pub task_id: Option<TaskId>,
    pub start: Spot,
    /// The last node. A robot's route to an exact place goes on from there.
    pub goal: Spot,
    pub goal_node_id: ElementId,
    pub segments: Vec<Segment>,
    pub constraints: Constraints,
    pub length_meters: f64,
    pub eta_seconds_total: f64,
    pub created_by: Option<UserId>,
    pub estimated_start_time: DateTime,
    pub estimated_arrival_time: DateTime,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum RouteEvent {
    RoutePlanned(Route),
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
