//! What people do to a running fleet, through the same transactions as the API.

use chrono::TimeDelta;
use rand::{RngExt, seq::IteratorRandom};
use retrace_contracts::Dialect;
use retrace_domain::{
    ElementId, Entity, IdSource, MapVersionId, RobotId, TaskId,
    control::{LoadedMap, Sending},
    map::{self, ElementKind, MapSummary},
    robot::{self, Mode, Pose, Registration, Robot, RobotCommand, Service},
    task::{Task, TaskAction},
    traffic::hold::{self, TrafficHold},
};
use retrace_robot_link::adapter_for;

use crate::{
    faults::Remedy,
    link::{Lane, Packet},
    world::World,
};

/// A command that a stop overtakes is held up for this long. It is shorter than the command lives.
const HELD_UP_FOR: TimeDelta = TimeDelta::milliseconds(600);
const COMMAND_LIFETIME: TimeDelta = TimeDelta::seconds(5);

impl World<'_> {
    fn active_map(&self) -> Option<LoadedMap> {
        self.log.map(
            self.log
                .fleet
                .all::<MapSummary>()
                .find(|map| map.is_active)?
                .map_version_id,
        )
    }

    pub(crate) fn activate(&mut self, version: MapVersionId) {
        let Some(mut incoming) = self.log.map(version) else {
            return;
        };
        let mut outgoing = Vec::from_iter(self.active_map());
        if self.request(|transaction| transaction.activate_map(&mut incoming, &mut outgoing)) {
            self.guards.activated_at = self.now;
        }
    }

    /// Their dialect has no word for the map that they are on.
    pub(crate) fn register_classic_robots(&mut self) {
        let classic = self
            .bodies
            .iter()
            .filter(|body| body.dialect == Dialect::Classic);
        let ids: Vec<RobotId> = classic.map(|body| body.id.clone()).collect();
        for id in ids {
            let registration = Registration {
                map_version_id: Some(self.site.first_version()),
                ..Registration::default()
            };
            self.request(|transaction| {
                transaction.create::<Robot>(Robot::register(id, registration)?)
            });
        }
    }

    pub(crate) fn activate_the_other_version(&mut self) {
        let other = self
            .log
            .fleet
            .all::<MapSummary>()
            .find(|map| !map.is_active)
            .map(|map| map.map_version_id);
        other.into_iter().for_each(|version| self.activate(version));
    }

    /// A node that some robot is about to pass, if there is one.
    fn node_on_a_route(&mut self) -> Option<ElementId> {
        let fleet = &self.log.fleet;
        let route = fleet
            .active_tasks()
            .filter_map(|task| fleet.route_of(task))
            .choose(&mut self.random)?;
        let node = route
            .segments
            .iter()
            .map(|segment| segment.to_node_id)
            .choose(&mut self.random)?;
        self.site
            .stations
            .iter()
            .any(|(station, _)| *station == node)
            .then_some(node)
    }

    pub(crate) fn place_hold(&mut self) -> Option<Remedy> {
        let node_id = Some(self.node_on_a_route()?);
        let map_version_id = self.active_map()?.map.header.map_version_id;
        let hold_id = IdSource::new(self.random.random()).next(self.now);
        let hold = TrafficHold {
            hold_id,
            map_version_id,
            node_id,
            path_id: None,
            reason: "a spill".into(),
            start_time: self.now,
            end_time: None,
            created_by: None,
            released_at: None,
        };
        self.request(|transaction| transaction.create::<TrafficHold>(hold::Event::HoldPlaced(hold)))
            .then_some(Remedy::ReleaseHold(hold_id))
    }

    pub(crate) fn close_node(&mut self) -> Option<Remedy> {
        let node = self.node_on_a_route()?;
        self.set_maintenance(node, true)
            .then_some(Remedy::OpenNode(node))
    }

    /// On both versions, as a closure that was carried over would otherwise return with the next activation.
    pub(crate) fn set_maintenance(&mut self, node: ElementId, is_closed: bool) -> bool {
        let versions = self
            .log
            .fleet
            .all::<MapSummary>()
            .filter(|map| map.is_active || !is_closed);
        let mut maps: Vec<LoadedMap> = versions
            .filter_map(|map| self.log.map(map.map_version_id))
            .collect();
        let command = map::Command::SetMaintenance(ElementKind::Node, node, is_closed);
        self.request(|transaction| {
            maps.iter_mut()
                .try_for_each(|map| transaction.change_map(map, command.clone()))
        })
    }

    pub(crate) fn control_task(&mut self, task: TaskId, action: TaskAction) -> bool {
        self.request(|transaction| transaction.control_task(task, action))
    }

    pub(crate) fn control_some_task(&mut self, action: TaskAction) -> Option<Remedy> {
        let task = self
            .log
            .fleet
            .all::<Task>()
            .map(Entity::id)
            .choose(&mut self.random)?;
        (self.control_task(task, action) && action == TaskAction::Pause)
            .then_some(Remedy::Resume(task))
    }

    pub(crate) fn set_service(&mut self, robot: usize, service: Service) -> bool {
        let id = self.bodies[robot].id.clone();
        self.request(|transaction| {
            transaction.execute::<Robot>(&id, robot::Command::SetService(service))
        })
    }

    /// By the switch on the robot itself.
    pub(crate) fn switch_mode(&mut self, robot: usize, mode: Mode) {
        let order = RobotCommand::SetMode {
            mode,
            teach_enabled: None,
            teach_session_id: None,
        };
        self.hand_over(robot, &order);
    }

    fn hand_over(&mut self, robot: usize, order: &RobotCommand) {
        if let Some(packet) = self.packet_for(robot, order) {
            self.bodies[robot]
                .runtime
                .receive(&packet.subject, &packet.body, self.now);
        }
    }

    fn packet_for(&mut self, robot: usize, order: &RobotCommand) -> Option<Packet> {
        let robot = self.log.fleet.get::<Robot>(&self.bodies[robot].id)?;
        let ids = &mut IdSource::new(self.random.random());
        let mut sending = Sending {
            robot,
            now: self.now,
            lifetime: COMMAND_LIFETIME,
            repeats: None,
            ids,
        };
        let message = adapter_for(robot).encode(order, &mut sending).ok()?.pop()?;
        Some(Packet {
            subject: message.subject,
            body: message.body,
        })
    }

    /// Sends an idle robot to a pose by hand, and stops it at once. The stop gets there first.
    pub(crate) fn drive_by_hand_and_stop(&mut self, robot: usize) -> Option<Remedy> {
        let body = &self.bodies[robot];
        let is_free =
            body.dialect == Dialect::V1 && self.log.fleet.active_task_of(&body.id).is_none();
        if !is_free
            || !self.make_room_around(robot, body.believed_spot())
            || !self.set_service(robot, Service::OutOfService)
        {
            return None;
        }
        let session = IdSource::new(self.random.random()).next(self.now);
        self.hand_over(robot, &RobotCommand::StartTeaching(session));
        let spot = self.bodies[robot].believed_spot();
        let motion = self.packet_for(
            robot,
            &RobotCommand::GoToPose(Pose {
                x: spot.x + 0.5,
                y: spot.y,
                heading_rad: 0.0,
            }),
        )?;
        let motion = self.guards.on_its_way(motion);
        self.bodies[robot].link.send_delayed(
            Lane::Motion,
            motion,
            self.now,
            HELD_UP_FOR,
            &mut self.random,
        );
        Some(Remedy::Halt(robot, session))
    }

    pub(crate) fn halt(&mut self, robot: usize) {
        if let Some(stop) = self.packet_for(robot, &RobotCommand::Halt) {
            self.bodies[robot]
                .link
                .send(Lane::Stops, stop, self.now, &mut self.random);
            self.checker.note_halt(robot, self.now);
        }
    }

    pub(crate) fn end_teaching(
        &mut self,
        robot: usize,
        session: retrace_domain::TeachSessionId,
    ) -> bool {
        self.hand_over(robot, &RobotCommand::StopTeaching(session));
        self.set_service(robot, Service::InService)
    }
}
