//! Commands that a person gives to one robot, past the controllers and the log.

use chrono::TimeDelta;
use rand::RngExt;
use retrace_domain::{
    IdSource, TeachSessionId,
    control::SendContext,
    robot::{Mode, Pose, Robot, RobotCommand, Service},
};
use retrace_robot::Protocol;
use retrace_robot_link::adapter_for;

use crate::{
    faults::Recovery,
    link::{Lane, Packet},
    world::World,
};

const COMMAND_LIFETIME: TimeDelta = TimeDelta::seconds(5);
/// A command that a stop overtakes is held up for this long. It is shorter than the command lives.
const OVERTAKEN_COMMAND_DELAY: TimeDelta = TimeDelta::milliseconds(600);
/// How far along the x axis a robot is sent by hand.
const MANUAL_MOVE_METERS: f64 = 0.5;

impl World<'_> {
    /// Turns the mode switch on the robot itself.
    pub(crate) fn switch_mode(&mut self, robot: usize, mode: Mode) {
        if self.robots[robot].is_vehicle() {
            let runtime = &mut self.robots[robot].runtime;
            runtime.switch_to_manual(mode == Mode::Manual);
            return;
        }
        let command = RobotCommand::SetMode {
            mode,
            teach_enabled: None,
            teach_session_id: None,
        };
        self.deliver_at_once(robot, &command);
    }

    /// Sends an idle robot to a pose by hand, and stops it at once. The stop gets there first.
    pub(crate) fn drive_by_hand_and_stop(&mut self, robot: usize) {
        let Some(session_id) = self.start_teaching(robot) else {
            return;
        };

        let spot = self.robots[robot].believed_spot();
        let goal = Pose {
            x: spot.x + MANUAL_MOVE_METERS,
            y: spot.y,
            heading_rad: 0.0,
        };
        let Some(motion) = self.encode(robot, &RobotCommand::GoToPose(goal)) else {
            return;
        };
        let motion = self.guards.filter_motion(motion);
        self.robots[robot].link.send_delayed(
            Lane::Motion,
            motion,
            self.now,
            OVERTAKEN_COMMAND_DELAY,
            &mut self.random,
        );

        self.schedule(Recovery::Halt { robot, session_id }, self.now);
    }

    pub(crate) fn halt(&mut self, robot: usize) {
        let Some(stop) = self.encode(robot, &RobotCommand::Halt) else {
            return;
        };
        let link = &mut self.robots[robot].link;
        link.send(Lane::Stops, stop, self.now, &mut self.random);
        self.checker.note_halt(robot, self.now);
    }

    /// Takes a robot out of service and into a teach session, if it is free and has room.
    fn start_teaching(&mut self, robot: usize) -> Option<TeachSessionId> {
        let candidate = &self.robots[robot];
        let has_task = self.log.fleet.active_task_of(&candidate.id).is_some();
        if candidate.dialect != Protocol::V1 || has_task {
            return None;
        }
        if !self.make_room_around(robot, candidate.believed_spot()) {
            return None;
        }
        if !self.set_service(robot, Service::OutOfService) {
            return None;
        }

        let session_id = IdSource::new(self.random.random()).next(self.now);
        self.deliver_at_once(robot, &RobotCommand::StartTeaching(session_id));
        Some(session_id)
    }

    pub(crate) fn end_teaching(&mut self, robot: usize, session_id: TeachSessionId) {
        self.deliver_at_once(robot, &RobotCommand::StopTeaching(session_id));
        self.set_service(robot, Service::InService);
    }

    /// Gives a command to the runtime without the link, which could lose or delay it.
    fn deliver_at_once(&mut self, robot: usize, command: &RobotCommand) {
        if let Some(packet) = self.encode(robot, command) {
            let runtime = &mut self.robots[robot].runtime;
            runtime.receive(&packet.subject, &packet.body, self.now);
        }
    }

    /// The command in the robot's dialect. There is none for a robot that is not yet registered.
    fn encode(&mut self, robot: usize, command: &RobotCommand) -> Option<Packet> {
        let robot = self.log.fleet.get::<Robot>(&self.robots[robot].id)?;
        let mut ids = IdSource::new(self.random.random());
        let mut context = SendContext {
            robot,
            now: self.now,
            lifetime: COMMAND_LIFETIME,
            repeats: None,
            ids: &mut ids,
        };
        let mut messages = adapter_for(robot).encode(command, &mut context).ok()?;
        messages.pop().map(Packet::from)
    }
}
