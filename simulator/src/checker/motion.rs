//! The rules about where robots are: apart, out of what is closed, and at rest after a stop.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, ElementId, MapVersionId, RobotId,
    control::{GRANT_LIFETIME, WorkingSet},
    map::{MapSummary, Spot},
    robot::turn_rad,
    task::TaskStatus,
    traffic::{CLEARANCE_METERS, LOOK_AHEAD_METERS, hold::TrafficHold},
};

use super::{Breaches, Rule, Snapshot};
use crate::{Site, robot::SimRobot};

/// A robot that moves or turns less than this in one tick is at rest.
const MOVED_METERS: f64 = 0.002;
const TURNED_RAD: f64 = 0.01;
/// A robot this close to a node has entered it, with any pose error.
const ENTERED_METERS: f64 = 0.15;
/// Added to the longest grant that there can be.
const GRANT_MARGIN_METERS: f64 = 1.0;
const VEHICLE_STOPPING_METERS: f64 = 2.0;
const BRAKING_TIME: TimeDelta = TimeDelta::milliseconds(1500);
/// If every message is lost, a robot stops when its grant lapses. Then it has to brake.
const TIME_TO_STOP: TimeDelta = GRANT_LIFETIME
    .checked_add(&BRAKING_TIME)
    .expect("a few seconds");
/// A halt is only checked on a robot that had been at rest for longer than this.
const REST_BEFORE_HALT: TimeDelta = TimeDelta::seconds(1);
/// A robot that is halted at rest must stay so for as long as the session goes on.
const HALT_DURATION: TimeDelta = TimeDelta::seconds(3);
/// A move this soon after a person handled the robot was that person's doing.
const HANDLING_TIME: TimeDelta = TimeDelta::milliseconds(100);

pub(super) struct MotionChecks<'a> {
    site: &'a Site,
    /// One for each robot.
    tracks: Vec<Track>,
    closed_nodes: BTreeMap<ElementId, ClosedNode>,
    /// The active version's closures. They are read again only when the map has changed.
    in_maintenance: Vec<ElementId>,
    maintenance_read_at: Option<MapRevision>,
    pub(super) closest_meters: f64,
}

/// How one robot has truly moved.
struct Track {
    spot: Spot,
    heading_rad: f64,
    /// How far it has driven by itself.
    odometer_meters: f64,
    /// Turning on the spot counts.
    moved_at: DateTime,
    halted_at: Option<DateTime>,
    /// Since when its last task has been paused or has ended.
    stopped: Option<Stop>,
}

#[derive(Clone, Copy)]
struct Stop {
    since: DateTime,
    odometer_meters: f64,
}

/// A node that is held or in maintenance.
struct ClosedNode {
    spot: Spot,
    /// How far each robot had driven when the node was closed.
    odometers_meters: Vec<f64>,
}

#[derive(PartialEq)]
struct MapRevision {
    version: MapVersionId,
    sequence: i64,
}

impl<'a> MotionChecks<'a> {
    pub(super) fn new(site: &'a Site, robots: &[SimRobot], now: DateTime) -> Self {
        Self {
            site,
            tracks: robots.iter().map(|robot| Track::new(robot, now)).collect(),
            closed_nodes: BTreeMap::new(),
            in_maintenance: Vec::new(),
            maintenance_read_at: None,
            closest_meters: f64::MAX,
        }
    }

    pub(super) fn note_halt(&mut self, robot: usize, now: DateTime) {
        let track = &mut self.tracks[robot];
        if now - track.moved_at > REST_BEFORE_HALT {
            track.halted_at = Some(now);
        }
    }

    pub(super) fn moved_at(&self, robot: usize) -> DateTime {
        self.tracks[robot].moved_at
    }

    pub(super) fn check(&mut self, snapshot: &Snapshot<'_>, breaches: &mut Breaches) {
        self.follow_closures(snapshot);

        for (index, robot) in snapshot.robots.iter().enumerate() {
            let track = &mut self.tracks[index];
            let previous_spot = track.spot;
            track.follow_task(&robot.id, snapshot);
            let has_driven = track.follow_motion(robot, snapshot.now);
            if has_driven {
                self.check_stops(index, snapshot, breaches);
                self.check_closures(index, previous_spot, snapshot, breaches);
            }
        }

        self.check_clearance(snapshot, breaches);
        check_footprints(snapshot, breaches);
    }

    fn check_clearance(&mut self, snapshot: &Snapshot<'_>, breaches: &mut Breaches) {
        for (robot, track) in self.tracks.iter().enumerate() {
            for (other, others_track) in self.tracks[..robot].iter().enumerate() {
                let meters = track.spot.distance(others_track.spot);
                self.closest_meters = self.closest_meters.min(meters);
                if meters < CLEARANCE_METERS {
                    let detail = format!(
                        "{} is {meters:.3} m from {}, at {:?}",
                        snapshot.robots[robot].id, snapshot.robots[other].id, track.spot
                    );
                    breaches.add(Rule::SpaceIsKept, snapshot.now, detail);
                }
            }
        }
    }

    /// Checks that a robot which has just driven was not to stand still.
    fn check_stops(&self, robot: usize, snapshot: &Snapshot<'_>, breaches: &mut Breaches) {
        let now = snapshot.now;
        let track = &self.tracks[robot];
        let is_halted = track.halted_at.is_some_and(|at| now - at < HALT_DURATION);
        let has_had_time_to_stop = match track.stopped {
            None => false,
            // A base never lapses, so a vehicle that hears nothing drives to its end.
            Some(stop) if snapshot.robots[robot].is_vehicle() => {
                track.odometer_meters - stop.odometer_meters > self.longest_grant_meters(true)
            }
            Some(stop) => now - stop.since > TIME_TO_STOP,
        };

        if is_halted || has_had_time_to_stop {
            let id = &snapshot.robots[robot].id;
            let detail = format!("{id} drives after it was stopped, at {:?}", track.spot);
            breaches.add(Rule::StopWins, now, detail);
        }
    }

    /// Checks that a robot which has just driven has entered no closed node.
    fn check_closures(
        &self,
        robot: usize,
        previous_spot: Spot,
        snapshot: &Snapshot<'_>,
        breaches: &mut Breaches,
    ) {
        let id = &snapshot.robots[robot].id;
        let track = &self.tracks[robot];
        let longest_grant_meters = self.longest_grant_meters(snapshot.robots[robot].is_vehicle());

        for (&node_id, node) in &self.closed_nodes {
            // A robot may finish what it had been granted.
            let meters_since_closure = track.odometer_meters - node.odometers_meters[robot];
            let is_past_its_grant = meters_since_closure > longest_grant_meters;

            if is_past_its_grant
                && node.is_entered_between(previous_spot, track.spot)
                && !only_passes_over(snapshot.fleet, id, node_id)
            {
                let detail = format!("{id} has entered the closed node at {:?}", node.spot);
                breaches.add(Rule::OneFloor, snapshot.now, detail);
            }
        }
    }

    /// A vehicle's base has a lead, for its braking and for what it has driven unseen.
    fn longest_grant_meters(&self, is_vehicle: bool) -> f64 {
        let longest_path_meters = self.site.longest_path_meters;
        let lead_meters = if is_vehicle {
            VEHICLE_STOPPING_METERS + longest_path_meters
        } else {
            0.0
        };
        LOOK_AHEAD_METERS + lead_meters + longest_path_meters + GRANT_MARGIN_METERS
    }

    /// Brings `closed_nodes` up to date with the holds and with the active version of the map.
    fn follow_closures(&mut self, snapshot: &Snapshot<'_>) {
        let fleet = snapshot.fleet;
        let Some(active) = fleet.all::<MapSummary>().find(|map| map.is_active) else {
            return;
        };
        let version = active.map_version_id;
        let Some(graph) = fleet.graph(version) else {
            return;
        };

        let sequence = fleet.sequence::<MapSummary>(&version);
        let revision = Some(MapRevision { version, sequence });
        if self.maintenance_read_at != revision {
            self.in_maintenance = graph.map.closures().map(|(id, _)| id).collect();
            self.maintenance_read_at = revision;
        }

        let mut closed_ids: Vec<ElementId> = fleet
            .all::<TrafficHold>()
            .filter_map(|hold| hold.closes(snapshot.now))
            .collect();
        closed_ids.extend(&self.in_maintenance);

        self.closed_nodes.retain(|id, _| closed_ids.contains(id));
        for id in closed_ids {
            if let Some(node) = graph.map.node(id) {
                self.closed_nodes
                    .entry(id)
                    .or_insert_with(|| ClosedNode::new(graph.map.spot_of_node(node), &self.tracks));
            }
        }
    }
}

impl Track {
    fn new(robot: &SimRobot, now: DateTime) -> Self {
        Self {
            spot: robot.true_spot(),
            heading_rad: 0.0,
            odometer_meters: 0.0,
            moved_at: now,
            halted_at: None,
            stopped: None,
        }
    }

    fn follow_task(&mut self, robot_id: &RobotId, snapshot: &Snapshot<'_>) {
        let task = snapshot.fleet.active_task_of(robot_id);
        let may_drive = task.is_some_and(|task| task.status != TaskStatus::Paused);
        if may_drive {
            self.stopped = None;
        } else if self.stopped.is_none() {
            self.stopped = Some(Stop {
                since: snapshot.now,
                odometer_meters: self.odometer_meters,
            });
        }
    }

    /// Says whether the robot has driven by itself since the last tick.
    fn follow_motion(&mut self, robot: &SimRobot, now: DateTime) -> bool {
        let heading_rad = robot.runtime.true_pose().heading_rad;
        if turn_rad(self.heading_rad, heading_rad) > TURNED_RAD {
            self.moved_at = now;
        }
        self.heading_rad = heading_rad;

        let spot = robot.true_spot();
        let meters = self.spot.distance_from_above(spot);
        self.spot = spot;
        if meters < MOVED_METERS {
            return false;
        }
        self.moved_at = now;

        let was_moved_by_hand = now - robot.handled_at <= HANDLING_TIME;
        if was_moved_by_hand {
            return false;
        }
        self.odometer_meters += meters;
        true
    }
}

impl ClosedNode {
    fn new(spot: Spot, tracks: &[Track]) -> Self {
        Self {
            spot,
            odometers_meters: tracks.iter().map(|track| track.odometer_meters).collect(),
        }
    }

    /// Whether a straight move comes into the node from outside it.
    fn is_entered_between(&self, from: Spot, to: Spot) -> bool {
        let comes_close = self.spot.project(&[from, to]).distance < ENTERED_METERS;
        let was_outside = from.distance(self.spot) >= ENTERED_METERS;
        comes_close && was_outside
    }
}

/// Checks the rectangle of each large robot, as it is turned now, against the discs of the others.
fn check_footprints(snapshot: &Snapshot<'_>, breaches: &mut Breaches) {
    for large in snapshot.robots {
        let Some(footprint) = large.footprint else {
            continue;
        };
        let centre = large.true_spot();
        let (sin, cos) = large.runtime.true_pose().heading_rad.sin_cos();

        for other in snapshot.robots.iter().filter(|other| other.id != large.id) {
            let spot = other.true_spot();
            let ahead = (spot.x - centre.x) * cos + (spot.y - centre.y) * sin;
            let aside = (spot.y - centre.y) * cos - (spot.x - centre.x) * sin;
            let beyond_end = (ahead.abs() - footprint.length_meters / 2.0).max(0.0);
            let beyond_side = (aside.abs() - footprint.width_meters / 2.0).max(0.0);

            if spot.is_level_with(centre) && beyond_end.hypot(beyond_side) < CLEARANCE_METERS / 2.0
            {
                let detail = format!("{} overlaps {}, at {centre:?}", large.id, other.id);
                breaches.add(Rule::SpaceIsKept, snapshot.now, detail);
            }
        }
    }
}

/// Whether a robot has a route that does not lead through the node. A path may pass over a node
/// that it has nothing to do with.
fn only_passes_over(fleet: &WorkingSet, robot_id: &RobotId, node_id: ElementId) -> bool {
    let task = fleet.active_task_of(robot_id);
    let Some(route) = task.and_then(|task| fleet.route_of(task)) else {
        return false;
    };
    let mut segments = route.segments.iter();
    segments.all(|segment| segment.to_node_id != node_id)
}
