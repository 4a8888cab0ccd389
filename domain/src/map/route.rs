//! A planned way over a map. It never changes: a robot that must go another way gets another route.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Constraints, Headings, Place, Spot, geometry::is_zero, line_length};
use crate::{
    Audience, DateTime, ElementId, Entity, MapVersionId, Refusal, RobotId, RouteId, Stamp, TaskId,
    UnknownWord, UserId,
};

/// Added to the name of a two-way path, it names the way back where each direction needs an id.
pub const REVERSE_SUFFIX: &str = " (reverse)";

// Whether a path is driven from its `fromNodeId` to its `toNodeId`, or the other way.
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

/// On the way onto the paths, and on the last stretch off them, the ids of what is not there are
/// the nil UUID.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RouteSegment)]
pub struct Segment {
    pub path_id: ElementId,
    pub direction: Direction,
    pub from_node_id: ElementId,
    pub to_node_id: ElementId,
    pub length_meters: f64,
    /// The lowest limit of the path, its zones and the request.
    pub speed_mps: f64,
    /// The time that a door or a lift is expected to add.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schema(default = 0.0)]
    pub wait_seconds: f64,
    /// The polyline, in the order of travel.
    pub checkpoints: Vec<Spot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum RouteEvent {
    RoutePlanned(Route),
}

impl Segment {
    /// A straight line that lies on no path.
    pub(crate) fn off_paths(from: Spot, to: Spot, constraints: &Constraints) -> Self {
        let checkpoints = vec![from, to];
        Self {
            path_id: ElementId::OFF_PATHS,
            direction: Direction::Forward,
            from_node_id: ElementId::OFF_PATHS,
            to_node_id: ElementId::OFF_PATHS,
            length_meters: line_length(&checkpoints),
            speed_mps: constraints.top_speed(),
            wait_seconds: 0.0,
            checkpoints,
        }
    }

    /// How long it takes to drive, with the wait at its devices.
    pub fn seconds(&self) -> f64 {
        self.length_meters / self.speed_mps + self.wait_seconds
    }

    pub fn end(&self) -> Spot {
        self.checkpoints.last().copied().unwrap_or_default()
    }
}

/// How long some segments take, with the turns from each onto the next.
pub(super) fn seconds_along(segments: &[Segment]) -> f64 {
    let mut seconds = 0.0;
    let mut previous = Headings::default();
    for segment in segments {
        let headings = Headings::of(&segment.checkpoints);
        seconds += previous.turn_seconds(headings) + segment.seconds();
        previous = headings;
    }
    seconds
}

/// How far a robot has come on a route.
pub struct RouteProgress {
    /// The index of the segment that is nearest to it.
    pub segment: usize,
    pub seconds_left: f64,
}

impl Route {
    /// How far a robot at this spot has come. A route with no segments has no progress.
    pub fn progress(&self, robot: Spot) -> Option<RouteProgress> {
        let projections = self
            .segments
            .iter()
            .map(|segment| robot.project(&segment.checkpoints));
        let (index, nearest) = projections
            .enumerate()
            .min_by(|(_, one), (_, other)| one.distance.total_cmp(&other.distance))?;

        let seconds_from_segment_start = seconds_along(&self.segments[index..]);
        let seconds_driven = nearest.share * self.segments[index].seconds();
        Some(RouteProgress {
            segment: index,
            seconds_left: seconds_from_segment_start - seconds_driven,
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

    fn begin(event: RouteEvent, _: Stamp) -> Option<Self> {
        let RouteEvent::RoutePlanned(route) = event;
        Some(route)
    }

    fn decide(&self, command: Infallible, _: DateTime) -> Result<Vec<RouteEvent>, Refusal> {
        match command {}
    }

    fn evolve(&mut self, event: RouteEvent, _: Stamp) {
        match event {
            RouteEvent::RoutePlanned(_) => {}
        }
    }

    fn id(&self) -> RouteId {
        self.route_id
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: self.robot_id.as_ref(),
            owner: self.created_by,
        }
    }
}
