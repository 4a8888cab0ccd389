//! The rules about where robots are: apart, out of what is closed, and at rest after a stop.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, ElementId,
    control::{GRANT_LIFETIME, WorkingSet},
    map::{MapSummary, Spot},
    robot::turn_rad,
    task::TaskStatus,
    traffic::{CLEARANCE_METERS, LOOK_AHEAD_METERS, hold::TrafficHold},
};

use super::{Breaches, Rule};
use crate::{Site, body::Body};

/// In one tick.
const MOVED_METERS: f64 = 0.002;
const TURNED_RAD: f64 = 0.01;
/// A robot this close to a node has entered it, with any pose error.
const ENTERED_METERS: f64 = 0.15;
/// If every message is lost, a robot stops when its grant lapses. Then it has to brake.
const TIME_TO_STOP: TimeDelta = GRANT_LIFETIME
    .checked_add(&TimeDelta::milliseconds(1500))
    .expect("a few seconds");
/// A robot that is halted at rest must stay so for as long as the session goes on.
const HALT_LASTS: TimeDelta = TimeDelta::seconds(3);

#[derive(Clone)]
struct Track {
    spot: Spot,
    odometer: f64,
    heading_rad: f64,
    /// Turning on the spot counts.
    moved_at: DateTime,
    halted_at: Option<DateTime>,
}

/// A node that is held or in maintenance, and how far each robot had driven when it became so.
struct ClosedNode {
    spot: Spot,
    odometers: Vec<f64>,
}

pub(super) struct MotionChecks<'a> {
    site: &'a Site,
    tracks: Vec<Track>,
    closed: BTreeMap<ElementId, ClosedNode>,
    /// The active version's closures, with the sequence that they were read at.
    in_maintenance: (Option<(retrace_domain::MapVersionId, i64)>, Vec<ElementId>),
    /// Since when each robot's last task has been paused or has ended.
    stopped_since: Vec<Option<DateTime>>,
    pub(super) closest_meters: f64,
}

impl<'a> MotionChecks<'a> {
    pub(super) fn new(site: &'a Site, bodies: &[Body], now: DateTime) -> Self {
        let track = |body: &Body| Track {
            spot: body.true_spot(),
            heading_rad: 0.0,
            odometer: 0.0,
            moved_at: now,
            halted_at: None,
        };
        Self {
            site,
            tracks: bodies.iter().map(track).collect(),
            closed: BTreeMap::new(),
            in_maintenance: (None, Vec::new()),
            stopped_since: vec![None; bodies.len()],
            closest_meters: f64::MAX,
        }
    }

    pub(super) fn note_halt(&mut self, robot: usize, now: DateTime) {
        let track = &mut self.tracks[robot];
        if now - track.moved_at > TimeDelta::seconds(1) {
            track.halted_at = Some(now);
        }
    }

    pub(super) fn moved_at(&self, robot: usize) -> DateTime {
        self.tracks[robot].moved_at
    }

    pub(super) fn check(
        &mut self,
        now: DateTime,
        fleet: &WorkingSet,
        bodies: &[Body],
        breaches: &mut Breaches,
    ) {
        self.follow_closures(fleet, now);
        for (robot, body) in bodies.iter().enumerate() {
            let before = self.tracks[robot].spot;
            let has_driven = self.follow(robot, body, now);
            self.check_stops(robot, body, has_driven, fleet, now, breaches);
            if has_driven {
                self.check_closures(robot, body, before, fleet, now, breaches);
            }
        }
        self.check_clearance(bodies, now, breaches);
    }

    /// Says whether it has moved by itself.
    fn follow(&mut self, robot: usize, body: &Body, now: DateTime) -> bool {
        let track = &mut self.tracks[robot];
        let meters = track.spot.distance(body.true_spot());
        track.spot = body.true_spot();
        let heading_rad = body.runtime.true_pose().heading_rad;
        if turn_rad(track.heading_rad, heading_rad) > TURNED_RAD {
            track.moved_at = now;
        }
        track.heading_rad = heading_rad;
        if meters < MOVED_METERS {
            return false;
        }
        track.moved_at = now;
        let was_moved_by_hand = now - body.handled_at <= TimeDelta::milliseconds(100);
        if !was_moved_by_hand {
            track.odometer += meters;
        }
        !was_moved_by_hand
    }

    fn check_clearance(&mut self, bodies: &[Body], now: DateTime, breaches: &mut Breaches) {
        for (robot, track) in self.tracks.iter().enumerate() {
            for (other, others_track) in self.tracks[..robot].iter().enumerate() {
                let meters = track.spot.distance(others_track.spot);
                self.closest_meters = self.closest_meters.min(meters);
                if meters < CLEARANCE_METERS {
                    let detail = format!(
                        "{} is {meters:.3} m from {}, at {:?}",
                        bodies[robot].id, bodies[other].id, track.spot
                    );
                    breaches.add(Rule::SpaceIsKept, now, detail);
                }
            }
        }
    }

    fn check_stops(
        &mut self,
        robot: usize,
        body: &Body,
        has_driven: bool,
        fleet: &WorkingSet,
        now: DateTime,
        breaches: &mut Breaches,
    ) {
        let may_drive = fleet
            .active_task_of(&body.id)
            .is_some_and(|task| task.status != TaskStatus::Paused);
        let stopped_since = &mut self.stopped_since[robot];
        *stopped_since = if may_drive {
            None
        } else {
            stopped_since.or(Some(now))
        };
        let track = &self.tracks[robot];
        let is_halted = track.halted_at.is_some_and(|at| now - at < HALT_LASTS);
        if has_driven
            && (is_halted || stopped_since.is_some_and(|since| now - since > TIME_TO_STOP))
        {
            breaches.add(
                Rule::StopWins,
                now,
                format!(
                    "{} drives after it was stopped, at {:?}",
                    body.id, track.spot
                ),
            );
        }
    }

    fn follow_closures(&mut self, fleet: &WorkingSet, now: DateTime) {
        let Some(active) = fleet
            .all::<MapSummary>()
            .find(|map| map.is_active)
            .map(|map| map.map_version_id)
        else {
            return;
        };
        let Some(graph) = fleet.graph(active) else {
            return;
        };
        let state = Some((active, fleet.sequence::<MapSummary>(&active)));
        if self.in_maintenance.0 != state {
            self.in_maintenance = (state, graph.map.closures().map(|(id, _)| id).collect());
        }
        let held = fleet
            .all::<TrafficHold>()
            .filter_map(|hold| hold.closes(now));
        let nodes: Vec<ElementId> = held.chain(self.in_maintenance.1.iter().copied()).collect();
        self.closed.retain(|node, _| nodes.contains(node));
        for (id, node) in nodes
            .into_iter()
            .filter_map(|id| Some((id, graph.map.node(id)?)))
        {
            let odometers = || self.tracks.iter().map(|track| track.odometer).collect();
            self.closed.entry(id).or_insert_with(|| ClosedNode {
                spot: node.spot(),
                odometers: odometers(),
            });
        }
    }

    /// A robot may finish what it had been granted.
    fn check_closures(
        &self,
        robot: usize,
        body: &Body,
        before: Spot,
        fleet: &WorkingSet,
        now: DateTime,
        breaches: &mut Breaches,
    ) {
        let longest_grant = LOOK_AHEAD_METERS + self.site.longest_path_meters + 1.0;
        let track = &self.tracks[robot];
        // A path may pass over a node that it has nothing to do with.
        let route = fleet
            .active_task_of(&body.id)
            .and_then(|task| fleet.route_of(task));
        let only_passes_over = |id: ElementId| {
            route.is_some_and(|route| {
                route
                    .segments
                    .iter()
                    .all(|segment| segment.to_node_id != id)
            })
        };
        for (&id, node) in &self.closed {
            let has_entered = node.spot.project(&[before, track.spot]).distance < ENTERED_METERS
                && before.distance(node.spot) >= ENTERED_METERS;
            if has_entered
                && track.odometer - node.odometers[robot] > longest_grant
                && !only_passes_over(id)
            {
                breaches.add(
                    Rule::OneFloor,
                    now,
                    format!("{} has entered the closed node at {:?}", body.id, node.spot),
                );
            }
        }
    }
}
