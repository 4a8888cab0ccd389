//! How each fault ends. A fault that lasts schedules its recovery when it begins.

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, ElementId, HoldId, TaskId, TeachSessionId,
    robot::{Mode, Service},
    task::TaskAction,
};
use retrace_robot::Fault;

use super::SETTLING_TIME;
use crate::{leader::Leader, world::World};

/// A new leader gives no grant for this long, and so can't cut one back.
const TAKEOVER_TIME: TimeDelta = TimeDelta::seconds(5);

pub(crate) enum Recovery {
    StartLeader,
    ClearPlcFault {
        robot: usize,
        fault: Fault,
    },
    LeaveManualMode {
        robot: usize,
    },
    ReturnToService {
        robot: usize,
    },
    MendDevice {
        device: usize,
    },
    ReleaseHold(HoldId),
    ReopenNode(ElementId),
    ResumeTask(TaskId),
    /// Stops a robot that is driven by hand. Its teach session ends a little later.
    Halt {
        robot: usize,
        session_id: TeachSessionId,
    },
    EndTeaching {
        robot: usize,
        session_id: TeachSessionId,
    },
}

pub(super) struct ScheduledRecovery {
    recovery: Recovery,
    due_at: DateTime,
}

impl World<'_> {
    pub(crate) fn schedule(&mut self, recovery: Recovery, due_at: DateTime) {
        let scheduled = ScheduledRecovery { recovery, due_at };
        self.faults.recoveries.push(scheduled);
    }

    /// While the database stalls, every recovery but a halt is put off.
    pub(crate) fn apply_due_recoveries(&mut self) {
        let now = self.now;
        let due: Vec<ScheduledRecovery> = self
            .faults
            .recoveries
            .extract_if(.., |scheduled| scheduled.due_at <= now)
            .collect();

        for ScheduledRecovery { recovery, .. } in due {
            let needs_database = !matches!(recovery, Recovery::Halt { .. });
            if needs_database && !self.is_database_up() {
                self.schedule(recovery, now);
            } else {
                self.recover(recovery);
            }
        }
    }

    /// Makes the recoveries due now, and the links reliable.
    pub(crate) fn mend_all_faults(&mut self) {
        for scheduled in &mut self.faults.recoveries {
            // The checker watches a halted robot until its session was due to end.
            if !matches!(scheduled.recovery, Recovery::EndTeaching { .. }) {
                scheduled.due_at = self.now;
            }
        }
        for robot in &mut self.robots {
            robot.link.is_unreliable = false;
        }
        for device in &mut self.devices {
            device.link.is_unreliable = false;
        }
    }

    fn recover(&mut self, recovery: Recovery) {
        match recovery {
            Recovery::StartLeader => {
                self.leader = Some(Leader::take_over(&self.log, &self.scenario, self.now));
                self.faults.leader_settled_at = self.now + TAKEOVER_TIME;
            }
            Recovery::ClearPlcFault { robot, fault } => {
                self.robots[robot].runtime.inject(fault, false);
            }
            Recovery::LeaveManualMode { robot } => self.switch_mode(robot, Mode::Idle),
            Recovery::ReturnToService { robot } => {
                self.set_service(robot, Service::InService);
            }
            Recovery::MendDevice { device } => self.devices[device].machine.set_fault(None),
            Recovery::ReleaseHold(hold_id) => self.release_hold(hold_id),
            Recovery::ReopenNode(node_id) => self.reopen_node(node_id),
            Recovery::ResumeTask(task_id) => {
                self.control_task(task_id, TaskAction::Resume);
            }
            Recovery::Halt { robot, session_id } => {
                self.halt(robot);
                let end_teaching = Recovery::EndTeaching { robot, session_id };
                self.schedule(end_teaching, self.now + SETTLING_TIME);
            }
            Recovery::EndTeaching { robot, session_id } => self.end_teaching(robot, session_id),
        }
    }
}
