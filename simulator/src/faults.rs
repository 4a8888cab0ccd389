//! What goes wrong in a run, and how each trouble ends.

use std::f64::consts::TAU;

use chrono::TimeDelta;
use rand::RngExt;
use retrace_contracts::Dialect;
use retrace_domain::{
    DateTime, ElementId, HoldId, TaskId, TeachSessionId,
    map::Spot,
    robot::{Mode, Pose, Service},
    task::{Task, TaskAction},
    traffic::hold::{self, TrafficHold},
};
use retrace_robot::Fault;
use serde_json::json;

use crate::{
    leader::Leader,
    link::{Lane, Packet},
    world::World,
};

/// The chance in each tick that something new goes wrong: about once in two seconds.
const TROUBLE_RATE: f64 = 0.05;
/// A person puts a robot down no nearer to another than this, which is what one at full speed needs to be told and to
/// brake. No traffic control can help with less, or while its messages don't get through.
const ROOM_METERS: f64 = 2.6;
const NEIGHBOURHOOD_METERS: f64 = 12.0;
const CALM: TimeDelta = TimeDelta::seconds(3);
/// A new leader gives no grant for this long, and so can't cut one back.
const TAKEOVER: TimeDelta = TimeDelta::seconds(5);

pub(crate) enum Remedy {
    StartLeader,
    Clear(usize, Fault),
    LeaveManualMode(usize),
    ReturnToService(usize),
    ReleaseHold(HoldId),
    OpenNode(ElementId),
    Resume(TaskId),
    Halt(usize, TeachSessionId),
    EndTeaching(usize, TeachSessionId),
}

pub(crate) struct Troubles {
    pub(crate) database_stalled_until: DateTime,
    /// The leader is left alone until then.
    backend_calm_until: DateTime,
    leader_settled_at: DateTime,
    remedies: Vec<(DateTime, Remedy)>,
}

impl Troubles {
    pub(crate) fn new(now: DateTime) -> Self {
        Self {
            database_stalled_until: now,
            backend_calm_until: now + CALM,
            leader_settled_at: now + CALM,
            remedies: Vec::new(),
        }
    }
}

impl World<'_> {
    fn some_seconds(&mut self, range: std::ops::Range<f64>) -> TimeDelta {
        TimeDelta::milliseconds((self.random.random_range(range) * 1000.0) as i64)
    }

    pub(crate) fn make_trouble(&mut self) {
        if !self.random.random_bool(TROUBLE_RATE) {
            return;
        }
        let robot = self.random.random_range(0..self.bodies.len());
        let lasts = self.some_seconds(1.0..40.0);
        let remedy = match self.random.random_range(0..22) {
            0 => return self.restart_leader(),
            1 => return self.stall_database(),
            2..=4 => return self.break_link(robot),
            5 => return self.restart_robot(robot),
            6 | 7 => return self.carry_into_a_grant(robot),
            8 => return self.push(robot),
            9 => return self.claim_to_be_done(robot),
            10 | 11 => return self.activate_the_other_version(),
            12 => self.inject(robot, Fault::Estop),
            13 => self.inject(robot, Fault::Obstacle),
            14 => self.enter_manual_mode(robot),
            15 => self.take_out_of_service(robot),
            16 | 17 => self.place_hold(),
            18 => self.close_node(),
            19 => self.control_some_task(TaskAction::Cancel),
            20 => self.control_some_task(TaskAction::Pause),
            _ => self.drive_by_hand_and_stop(robot),
        };
        let due = if matches!(remedy, Some(Remedy::Halt(..))) {
            self.now
        } else {
            self.now + lasts
        };
        self.troubles
            .remedies
            .extend(remedy.map(|remedy| (due, remedy)));
    }

    pub(crate) fn end_troubles_that_are_over(&mut self) {
        let now = self.now;
        let due: Vec<(DateTime, Remedy)> = self
            .troubles
            .remedies
            .extract_if(.., |(at, _)| *at <= now)
            .collect();
        for (_, remedy) in due {
            let needs_database = !matches!(remedy, Remedy::Halt(..));
            if needs_database && now < self.troubles.database_stalled_until {
                self.troubles.remedies.push((now, remedy));
            } else {
                self.apply(remedy);
            }
        }
    }

    pub(crate) fn mend_everything(&mut self) {
        for (due, remedy) in &mut self.troubles.remedies {
            if !matches!(remedy, Remedy::EndTeaching(..)) {
                *due = self.now;
            }
        }
        for body in &mut self.bodies {
            body.link.is_unreliable = false;
        }
    }

    fn apply(&mut self, remedy: Remedy) {
        match remedy {
            Remedy::StartLeader => {
                self.leader = Some(Leader::take_over(
                    &self.log,
                    self.now,
                    self.scenario.robots_are_ghosts,
                ));
                self.troubles.leader_settled_at = self.now + TAKEOVER;
            }
            Remedy::Clear(robot, fault) => self.bodies[robot].runtime.inject(fault, false),
            Remedy::LeaveManualMode(robot) => self.switch_mode(robot, Mode::Idle),
            Remedy::ReturnToService(robot) => {
                self.set_service(robot, Service::InService);
            }
            Remedy::ReleaseHold(id) => {
                self.request(|transaction| {
                    transaction.execute::<TrafficHold>(&id, hold::Command::Release)
                });
            }
            Remedy::OpenNode(node) => {
                self.set_maintenance(node, false);
            }
            Remedy::Resume(task) => {
                self.control_task(task, TaskAction::Resume);
            }
            Remedy::Halt(robot, session) => {
                self.halt(robot);
                self.troubles
                    .remedies
                    .push((self.now + CALM, Remedy::EndTeaching(robot, session)));
            }
            Remedy::EndTeaching(robot, session) => {
                self.end_teaching(robot, session);
            }
        }
    }

    fn restart_leader(&mut self) {
        if self.leader.is_none() || self.now < self.troubles.backend_calm_until {
            return;
        }
        self.retire_leader();
        let back_at = self.now + self.some_seconds(0.0..5.0);
        self.troubles.remedies.push((back_at, Remedy::StartLeader));
    }

    fn stall_database(&mut self) {
        if self.now >= self.troubles.backend_calm_until {
            self.troubles.database_stalled_until = self.now + self.some_seconds(0.5..3.5);
        }
    }

    fn break_link(&mut self, robot: usize) {
        let is_cut = self.random.random_bool(0.3);
        let lasts = self.some_seconds(if is_cut { 2.0..25.0 } else { 0.3..6.0 });
        let link = &mut self.bodies[robot].link;
        if self.now < link.calm_until.max(link.stalled_until) {
            return;
        }
        link.stalled_until = self.now + lasts;
        link.is_cut = is_cut;
        if is_cut {
            link.drop_packets();
        }
    }

    fn inject(&mut self, robot: usize, fault: Fault) -> Option<Remedy> {
        self.bodies[robot].runtime.inject(fault, true);
        Some(Remedy::Clear(robot, fault))
    }

    fn enter_manual_mode(&mut self, robot: usize) -> Option<Remedy> {
        self.switch_mode(robot, Mode::Manual);
        Some(Remedy::LeaveManualMode(robot))
    }

    fn take_out_of_service(&mut self, robot: usize) -> Option<Remedy> {
        let service = if self.random.random_bool(0.5) {
            Service::OutOfService
        } else {
            Service::Draining
        };
        self.set_service(robot, service)
            .then_some(Remedy::ReturnToService(robot))
    }

    fn restart_robot(&mut self, robot: usize) {
        if self.now >= self.bodies[robot].link.calm_until {
            self.switch_on_at(robot, self.bodies[robot].believed_spot());
        }
    }

    fn switch_on_at(&mut self, robot: usize, spot: Spot) {
        let keeps_memory = self.random.random_bool(0.5);
        let body = &mut self.bodies[robot];
        body.runtime = body
            .runtime
            .restarted(body.pose_at(spot), keeps_memory, self.now);
        body.link.drop_packets();
        body.handled_at = self.now;
    }

    /// Whether a person can put a robot at a spot now. If so, nothing else goes wrong around there for a moment.
    pub(crate) fn make_room_around(&mut self, robot: usize, spot: Spot) -> bool {
        let now = self.now;
        let is_near = |index: usize, other: &crate::body::Body| {
            index == robot || other.believed_spot().distance(spot) < NEIGHBOURHOOD_METERS
        };
        let mut near = self
            .bodies
            .iter()
            .enumerate()
            .filter(|(index, other)| is_near(*index, other));
        let has_room = near.all(|(index, other)| {
            now >= other.link.stalled_until + CALM
                && (index == robot || other.believed_spot().distance(spot) >= ROOM_METERS)
        });
        if !has_room || !self.is_backend_up() || now < self.troubles.leader_settled_at {
            return false;
        }
        self.troubles.backend_calm_until = now + CALM;
        for (index, other) in self.bodies.iter_mut().enumerate() {
            if is_near(index, other) {
                other.link.calm_until = now + CALM;
            }
        }
        true
    }

    /// Switches a robot on ahead of one that drives, on space that this has been granted.
    fn carry_into_a_grant(&mut self, robot: usize) {
        let driver = self.random.random_range(0..self.bodies.len());
        let Some(spot) = self.spot_ahead_of(driver).filter(|_| driver != robot) else {
            return;
        };
        if self.make_room_around(robot, spot) {
            let former = self.bodies[robot].believed_spot();
            self.guards.former_poses.insert(
                self.bodies[robot].id.clone(),
                Pose {
                    x: former.x,
                    y: former.y,
                    heading_rad: 0.0,
                },
            );
            self.switch_on_at(robot, spot);
        }
    }

    /// The first place on a robot's route, in steps of a tenth of a segment, that leaves it room to stop.
    fn spot_ahead_of(&self, driver: usize) -> Option<Spot> {
        let body = &self.bodies[driver];
        let route = self
            .log
            .fleet
            .route_of(self.log.fleet.active_task_of(&body.id)?)?;
        let here = body.believed_spot();
        let ahead = route.segments[route.progress(here)?.segment + 1..]
            .iter()
            .flat_map(|segment| segment.checkpoints.windows(2));
        let along = |piece: &[Spot], share: f64| Spot {
            x: piece[0].x + share * (piece[1].x - piece[0].x),
            y: piece[0].y + share * (piece[1].y - piece[0].y),
        };
        let mut spots =
            ahead.flat_map(|piece| (0..10).map(move |tenth| along(piece, f64::from(tenth) / 10.0)));
        spots.find(|spot| spot.distance(here) >= ROOM_METERS)
    }

    fn push(&mut self, robot: usize) {
        let direction = self.random.random_range(0.0..TAU);
        let meters = self.random.random_range(0.1..0.8);
        let from = self.bodies[robot].believed_spot();
        let spot = Spot {
            x: from.x + meters * direction.cos(),
            y: from.y + meters * direction.sin(),
        };
        if self.make_room_around(robot, spot) {
            let body = &mut self.bodies[robot];
            body.runtime.push_to(body.pose_at(spot));
            body.handled_at = self.now;
        }
    }

    /// As another maker's robot might, in the middle of its way.
    fn claim_to_be_done(&mut self, robot: usize) {
        let body = &self.bodies[robot];
        let has_started = |task: &&Task| task.started_at.is_some() && !task.makes_way();
        let Some(task) = self.log.fleet.active_task_of(&body.id).filter(has_started) else {
            return;
        };
        let subject = format!("robots.task.done.{}", body.id);
        let done = json!({"messageId": format!("done-{}", task.task_id), "payload": {"taskId": task.task_id}});
        if body.dialect == Dialect::V1 && self.make_room_around(robot, body.believed_spot()) {
            let packet = Packet {
                subject,
                body: done.to_string().into_bytes(),
            };
            self.bodies[robot]
                .link
                .send(Lane::Facts, packet, self.now, &mut self.random);
        }
    }
}
