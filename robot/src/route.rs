//! A route from the backend, and where a robot joins it.

use retrace_contracts::mission::{Point, RouteSegment};

use crate::{drive::Waypoint, geometry::distance_to_line};

/// Farther than this from its route, a robot goes to where that begins.
pub(crate) const ON_ROUTE_METERS: f64 = 0.35;
/// Where a route passes one place twice, as it may on two levels, the earlier pass counts unless
/// the later is this much nearer. A robot stands a little off the node at which its route begins.
const SAME_PLACE_METERS: f64 = 0.15;
/// The same for two legs of one pass.
const TIE_METERS: f64 = 0.02;

pub(crate) struct Route {
    pub(crate) id: String,
    pub(crate) segments: Vec<RouteSegment>,
    pub(crate) kind: RouteKind,
}

#[derive(Clone, Copy)]
pub(crate) enum RouteKind {
    /// The first route for a move.
    First,
    /// It can only take the place of another route.
    Replacement,
}

impl Route {
    /// The waypoints that are still ahead of a robot at `position`. It joins the route where that
    /// is nearest, because it may have moved on since the route was planned.
    pub(crate) fn waypoints_from(&self, position: Point, max_speed_mps: f64) -> Vec<Waypoint> {
        let mut waypoints = self.waypoints(max_speed_mps);
        let passed = count_passed(&waypoints, position);
        waypoints.drain(..passed);
        waypoints
    }

    fn waypoints(&self, max_speed_mps: f64) -> Vec<Waypoint> {
        let mut waypoints = Vec::new();
        for (index, segment) in self.segments.iter().enumerate() {
            let segment_limit_mps = segment.speed_limit_mps.unwrap_or(f64::MAX);
            for &position in &segment.points {
                waypoints.push(Waypoint {
                    position,
                    speed_limit_mps: segment_limit_mps.min(max_speed_mps),
                    segment: Some(index),
                });
            }
        }
        waypoints
    }
}

/// How many waypoints lie behind a robot at `position`. None do if it is off the route.
fn count_passed(waypoints: &[Waypoint], position: Point) -> usize {
    let distances_to_legs: Vec<f64> = waypoints
        .windows(2)
        .map(|leg| distance_to_line(position, leg[0].position, leg[1].position))
        .collect();

    let nearest = distances_to_legs.iter().copied().fold(f64::MAX, f64::min);
    if nearest > ON_ROUTE_METERS {
        return 0;
    }

    let is_near = |&(_, meters): &(usize, f64)| meters <= nearest + SAME_PLACE_METERS;
    let legs = distances_to_legs.into_iter().enumerate();
    let first_pass: Vec<(usize, f64)> = legs
        .skip_while(|leg| !is_near(leg))
        .take_while(is_near)
        .collect();

    let nearest_in_pass = first_pass
        .iter()
        .map(|&(_, meters)| meters)
        .fold(f64::MAX, f64::min);
    let current_leg = first_pass
        .iter()
        .find(|&&(_, meters)| meters <= nearest_in_pass + TIE_METERS);
    current_leg.map_or(0, |&(index, _)| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_robot_just_short_of_its_route_does_not_join_where_that_comes_back_over_it() {
        let corners = [(0.0, 0.0), (4.0, 0.0), (4.0, 5.0), (4.0, 0.0), (-3.0, 0.0)];
        let waypoints = corners.map(|(x, y)| Waypoint {
            position: Point { x, y },
            speed_limit_mps: 1.0,
            segment: None,
        });

        assert_eq!(count_passed(&waypoints, Point { x: -0.05, y: 0.0 }), 1);
        assert_eq!(count_passed(&waypoints, Point { x: 4.0, y: 0.1 }), 2);
    }
}
