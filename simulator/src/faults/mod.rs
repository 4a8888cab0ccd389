//! What goes wrong in a run: the kinds of fault, how often each is drawn, and how each begins.

mod displacement;
mod recovery;

use std::ops::Range;

use chrono::TimeDelta;
use rand::RngExt;
use retrace_domain::{
    DateTime,
    robot::{Mode, Service},
    task::TaskAction,
};
use retrace_robot::{DeviceFault, Fault, Protocol};
use serde_json::json;

use crate::{
    FaultMix,
    chance::{choose_weighted, random_duration},
    link::{Lane, Packet},
    world::World,
};

pub(crate) use recovery::Recovery;
use recovery::ScheduledRecovery;

/// The chance in each tick that something new goes wrong: about once in two seconds.
const FAULT_CHANCE: f64 = 0.05;
/// The same where there are only outages: about once a minute.
const OUTAGE_CHANCE: f64 = 0.0017;
/// The chance in each tick that one device begins to fail: about once in ten minutes. A lift does
/// so more often.
const DEVICE_FAULT_CHANCE: f64 = 0.00017;
const LIFT_FAULT_CHANCE: f64 = 0.0005;
const DEVICE_FAULTS: [DeviceFault; 3] =
    [DeviceFault::Slow, DeviceFault::Fault, DeviceFault::Silent];
/// How long a fault lasts, unless its kind has a duration of its own.
const FAULT_SECONDS: Range<f64> = 1.0..40.0;
const LEADER_DOWN_SECONDS: Range<f64> = 0.0..5.0;
const DATABASE_STALL_SECONDS: Range<f64> = 0.5..3.5;
const LINK_CUT_SECONDS: Range<f64> = 2.0..25.0;
const LINK_STALL_SECONDS: Range<f64> = 0.3..6.0;
/// The share of broken links that are cut. The others only stall.
const LINK_CUT_CHANCE: f64 = 0.3;
/// The share of the cut links of vehicles that are a restart of their broker.
const BROKER_CHANCE: f64 = 0.5;
/// The share of robots that are taken out of service at once. The others drain first.
const OUT_OF_SERVICE_AT_ONCE_CHANCE: f64 = 0.5;
/// How long the fleet is given to take in one disturbance, before another may follow it.
const SETTLING_TIME: TimeDelta = TimeDelta::seconds(3);

#[derive(Clone, Copy)]
enum FaultKind {
    RestartLeader,
    StallDatabase,
    BreakLink,
    RestartRobot,
    CarryIntoGrant,
    PushRobot,
    ReportDoneEarly,
    ActivateOtherVersion,
    PressEstop,
    PlaceObstacle,
    EnterManualMode,
    TakeOutOfService,
    PlaceHold,
    CloseNode,
    CancelTask,
    PauseTask,
    DriveByHandAndStop,
}

/// How often each kind is drawn, relative to the others.
const FAULT_WEIGHTS: &[(FaultKind, i32)] = &[
    (FaultKind::RestartLeader, 1),
    (FaultKind::StallDatabase, 1),
    (FaultKind::BreakLink, 3),
    (FaultKind::RestartRobot, 1),
    (FaultKind::CarryIntoGrant, 2),
    (FaultKind::PushRobot, 1),
    (FaultKind::ReportDoneEarly, 1),
    (FaultKind::ActivateOtherVersion, 2),
    (FaultKind::PressEstop, 1),
    (FaultKind::PlaceObstacle, 1),
    (FaultKind::EnterManualMode, 1),
    (FaultKind::TakeOutOfService, 1),
    (FaultKind::PlaceHold, 2),
    (FaultKind::CloseNode, 1),
    (FaultKind::CancelTask, 1),
    (FaultKind::PauseTask, 1),
    (FaultKind::DriveByHandAndStop, 1),
];

const OUTAGE_WEIGHTS: &[(FaultKind, i32)] =
    &[(FaultKind::RestartLeader, 2), (FaultKind::StallDatabase, 1)];

/// The faults that are going on, but for those of a link, which the link keeps.
pub(crate) struct FaultState {
    pub(crate) database_stalled_until: DateTime,
    /// The leader and the database are left alone until then.
    backend_protected_until: DateTime,
    /// From then on the leader gives grants, and so can cut one back.
    leader_settled_at: DateTime,
    recoveries: Vec<ScheduledRecovery>,
}

impl FaultState {
    pub(crate) fn new(now: DateTime) -> Self {
        Self {
            database_stalled_until: now,
            backend_protected_until: now + SETTLING_TIME,
            leader_settled_at: now + SETTLING_TIME,
            recoveries: Vec::new(),
        }
    }
}

impl World<'_> {
    /// Now and then begins a random fault. One that does not fit the moment is skipped.
    pub(crate) fn maybe_inject_fault(&mut self) {
        self.maybe_fail_devices();

        let (chance, weights) = match self.scenario.fault_mix {
            FaultMix::Everything => (FAULT_CHANCE, FAULT_WEIGHTS),
            FaultMix::Outages => (OUTAGE_CHANCE, OUTAGE_WEIGHTS),
        };
        if !self.random.random_bool(chance) {
            return;
        }
        // The robot and the duration are drawn also for the kinds that need neither.
        let robot = self.random.random_range(0..self.robots.len());
        let ends_at = self.now + random_duration(&mut self.random, FAULT_SECONDS);

        match choose_weighted(&mut self.random, weights) {
            FaultKind::RestartLeader => self.restart_leader(),
            FaultKind::StallDatabase => self.stall_database(),
            FaultKind::BreakLink => self.break_link(robot),
            FaultKind::RestartRobot => self.restart_robot(robot),
            FaultKind::CarryIntoGrant => self.carry_into_a_grant(robot),
            FaultKind::PushRobot => self.push_robot(robot),
            FaultKind::ReportDoneEarly => self.report_done_early(robot),
            FaultKind::ActivateOtherVersion => self.activate_the_other_version(),
            FaultKind::PressEstop => self.raise_plc_fault(robot, Fault::Estop, ends_at),
            FaultKind::PlaceObstacle => self.raise_plc_fault(robot, Fault::Obstacle, ends_at),
            FaultKind::EnterManualMode => self.enter_manual_mode(robot, ends_at),
            FaultKind::TakeOutOfService => self.take_out_of_service(robot, ends_at),
            FaultKind::PlaceHold => self.place_hold(ends_at),
            FaultKind::CloseNode => self.close_node(ends_at),
            FaultKind::CancelTask => self.cancel_some_task(),
            FaultKind::PauseTask => self.pause_some_task(ends_at),
            FaultKind::DriveByHandAndStop => self.drive_by_hand_and_stop(robot),
        }
    }

    fn maybe_fail_devices(&mut self) {
        for device in 0..self.devices.len() {
            let is_lift = self.devices[device].elevation_meters.is_some();
            let chance = if is_lift {
                LIFT_FAULT_CHANCE
            } else {
                DEVICE_FAULT_CHANCE
            };
            if self.random.random_bool(chance) {
                let fault = DEVICE_FAULTS[self.random.random_range(0..DEVICE_FAULTS.len())];
                self.devices[device].machine.set_fault(Some(fault));
                let ends_at = self.now + random_duration(&mut self.random, FAULT_SECONDS);
                self.schedule(Recovery::MendDevice { device }, ends_at);
            }
        }
    }

    fn restart_leader(&mut self) {
        if self.leader.is_none() || self.now < self.faults.backend_protected_until {
            return;
        }
        self.stop_leader();
        let back_at = self.now + random_duration(&mut self.random, LEADER_DOWN_SECONDS);
        self.schedule(Recovery::StartLeader, back_at);
    }

    fn stall_database(&mut self) {
        if self.now < self.faults.backend_protected_until {
            return;
        }
        let duration = random_duration(&mut self.random, DATABASE_STALL_SECONDS);
        self.faults.database_stalled_until = self.now + duration;
    }

    fn break_link(&mut self, robot: usize) {
        let is_cut = self.random.random_bool(LINK_CUT_CHANCE);
        let seconds = if is_cut {
            LINK_CUT_SECONDS
        } else {
            LINK_STALL_SECONDS
        };
        let duration = random_duration(&mut self.random, seconds);

        let is_broker_down =
            is_cut && self.robots[robot].is_vehicle() && self.random.random_bool(BROKER_CHANCE);
        for index in 0..self.robots.len() {
            if index == robot || (is_broker_down && self.robots[index].is_vehicle()) {
                self.interrupt_link(index, duration, is_cut);
            }
        }
    }

    fn interrupt_link(&mut self, robot: usize, duration: TimeDelta, is_cut: bool) {
        let link = &mut self.robots[robot].link;
        if self.now < link.protected_until || self.now < link.stalled_until {
            return;
        }
        link.stalled_until = self.now + duration;
        link.is_cut = is_cut;
        if is_cut {
            link.drop_packets();
        }
    }

    fn raise_plc_fault(&mut self, robot: usize, fault: Fault, ends_at: DateTime) {
        self.robots[robot].runtime.inject(fault, true);
        self.schedule(Recovery::ClearPlcFault { robot, fault }, ends_at);
    }

    fn enter_manual_mode(&mut self, robot: usize, ends_at: DateTime) {
        self.switch_mode(robot, Mode::Manual);
        self.schedule(Recovery::LeaveManualMode { robot }, ends_at);
    }

    fn take_out_of_service(&mut self, robot: usize, ends_at: DateTime) {
        let service = if self.random.random_bool(OUT_OF_SERVICE_AT_ONCE_CHANCE) {
            Service::OutOfService
        } else {
            Service::Draining
        };
        if self.set_service(robot, service) {
            self.schedule(Recovery::ReturnToService { robot }, ends_at);
        }
    }

    fn cancel_some_task(&mut self) {
        if let Some(task_id) = self.random_task() {
            self.control_task(task_id, TaskAction::Cancel);
        }
    }

    fn pause_some_task(&mut self, ends_at: DateTime) {
        let Some(task_id) = self.random_task() else {
            return;
        };
        if self.control_task(task_id, TaskAction::Pause) {
            self.schedule(Recovery::ResumeTask(task_id), ends_at);
        }
    }

    /// Says that its task is done in the middle of its way, as another maker's robot might.
    fn report_done_early(&mut self, robot: usize) {
        let reporter = &self.robots[robot];
        let Some(task) = self.log.fleet.active_task_of(&reporter.id) else {
            return;
        };
        if task.started_at.is_none() || task.origin().is_some() || reporter.dialect != Protocol::V1
        {
            return;
        }

        let report = json!({
            "messageId": format!("done-{}", task.task_id),
            "payload": {"taskId": task.task_id},
        });
        let packet = Packet {
            subject: format!("robots.task.done.{}", reporter.id),
            body: report.to_string().into_bytes(),
        };
        if self.make_room_around(robot, reporter.believed_spot()) {
            let link = &mut self.robots[robot].link;
            link.send(Lane::Facts, packet, self.now, &mut self.random);
        }
    }
}
