//! Summaries of all that dispatch depends on. The dispatcher compares them from tick to tick, and
//! repeats work only where they differ.

use std::{collections::BTreeMap, sync::Arc};

use super::{eligibility::unavailability, reachability::SAME_PLACE_METERS};
use crate::{
    RobotId,
    control::{Inputs, battery},
    map::{Graph, Spot},
    robot::{Robot, Unfitness},
};

/// All about a robot that bears on which tasks it can take.
#[derive(PartialEq)]
pub(super) struct RobotSummary {
    /// That of the robot's last event.
    sequence: i64,
    unavailability: Option<Unfitness>,
    /// `None` while it is unavailable, because its place does not matter then.
    cell: Option<GridCell>,
    is_battery_empty: bool,
    is_battery_low: bool,
    /// Only under a charging policy does more depend on it. It is rounded down.
    battery_pct: Option<i64>,
    is_kept: bool,
    shows_warning: bool,
}

impl RobotSummary {
    /// Leaves out simulated robots, which get their tasks from their session.
    pub(super) fn of_real_robots(inputs: &Inputs) -> BTreeMap<RobotId, Self> {
        let robots = inputs.fleet.all::<Robot>();
        robots
            .filter(|robot| robot.simulation.is_none())
            .map(|robot| (robot.robot_id.clone(), Self::of(inputs, robot)))
            .collect()
    }

    fn of(inputs: &Inputs, robot: &Robot) -> Self {
        let unavailability = unavailability(inputs, robot);
        let cell = match unavailability {
            Some(_) => None,
            None => inputs.spot_of(robot).map(GridCell::containing),
        };
        let condition = inputs.condition(robot);
        let has_policy = inputs.fleet.policy_for(robot).charging.is_some();
        let battery_pct = condition
            .battery_pct()
            .filter(|_| has_policy && unavailability.is_none());
        Self {
            sequence: inputs.fleet.sequence::<Robot>(&robot.robot_id),
            unavailability,
            cell,
            is_battery_empty: battery::is_empty(condition),
            is_battery_low: battery::is_low(condition),
            battery_pct: battery_pct.map(|pct| pct as i64),
            is_kept: inputs.fleet.is_kept(&robot.robot_id),
            shows_warning: condition.shows_warning(),
        }
    }

    pub(super) fn is_available(&self) -> bool {
        self.unavailability.is_none()
    }
}

/// A robot's place, rounded so that the noise in its pose is rarely a change.
#[derive(PartialEq)]
struct GridCell {
    x: i64,
    y: i64,
}

impl GridCell {
    fn containing(spot: Spot) -> Self {
        Self {
            x: (spot.x / SAME_PLACE_METERS).round() as i64,
            y: (spot.y / SAME_PLACE_METERS).round() as i64,
        }
    }
}

/// What bears on every robot.
#[derive(Default)]
pub(super) struct MapsAndUsers {
    graphs: Vec<Arc<Graph>>,
    /// How many events the maps, their policies and the users have in all.
    event_count: i64,
}

impl MapsAndUsers {
    pub(super) fn of(inputs: &Inputs) -> Self {
        let fleet = &inputs.fleet;
        let map_events: i64 = fleet.maps.values().map(|map| map.sequence).sum();
        let user_events: i64 = fleet.users.values().map(|user| user.sequence).sum();
        let policy_events: i64 = fleet.policies.values().map(|policy| policy.sequence).sum();
        let graphs = fleet.graphs.values().map(|graph| graph.entity.clone());
        Self {
            graphs: graphs.collect(),
            event_count: map_events + user_events + policy_events,
        }
    }

    /// A graph that changes is replaced, so it is enough to compare addresses.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let own_graphs = self.graphs.iter().map(Arc::as_ptr);
        let other_graphs = other.graphs.iter().map(Arc::as_ptr);
        self.event_count == other.event_count && own_graphs.eq(other_graphs)
    }
}
