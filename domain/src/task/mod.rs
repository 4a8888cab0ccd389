//! A task: one piece of work for one robot, from the queue to its end.
//!
//! A task goes from `QUEUED` through `ASSIGNED` and `RUNNING` to `COMPLETED`. It can be paused
//! while a robot has it, and can fail or be canceled at any time before its end. An end is final.
//!
//! This file leads each command to its rule, and applies the events. The rules for what a robot
//! reports are in `report`, and the others in `rules`.

mod built_in_plan;
mod events;
mod parameters;
mod report;
mod rules;
mod state;
#[cfg(test)]
mod tests;
mod wait_cause;

pub use events::{Command, Event, NewTask, TaskAction};
pub use parameters::{TaskParameters, TaskType};
pub use state::{AssignmentMode, CurrentStep, Hold, Resumption, Task, TaskStatus};
pub use wait_cause::{ROBOT_PAUSED, WaitCause};

use crate::{Audience, Claim, DateTime, Entity, Refusal, Stamp, TaskId};

impl Entity for Task {
    const TYPE: &'static str = "Task";
    const CONFINED: bool = true;
    type Id = TaskId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::TaskCreated(new) = event else {
            return None;
        };
        Some(Self::queued(new, stamp))
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        let events = match command {
            Command::Control(TaskAction::Pause) => rules::pause(self)?,
            Command::Control(TaskAction::Resume) => rules::resume(self)?,
            Command::Control(TaskAction::Cancel) => rules::cancel(self)?,

            // An end is final. The commands below come from controllers and robots, which may not
            // have heard of it yet, so they are ignored and not refused.
            _ if !self.is_open() => Vec::new(),

            Command::Hold => rules::hold(self),
            Command::Release => rules::release(self),
            Command::Wait(_) | Command::StopWaiting | Command::Assign { .. } if self.is_held() => {
                Vec::new()
            }

            Command::Wait(reason) => rules::hold_up(self, reason),
            Command::StopWaiting => rules::end_hold_up(self),
            Command::MoveTo(map_version_id) => rules::move_to(self, map_version_id),
            Command::StartCharging => rules::start_charging(self),
            Command::Assign {
                robot_id,
                map_version_id,
            } => rules::assign(self, robot_id, map_version_id),
            Command::Route {
                route_id,
                step_id,
                eta,
            } => vec![Event::TaskRouted {
                route_id,
                step_id,
                eta,
            }],
            Command::Estimate(eta) => rules::revise_eta(self, eta),
            Command::Report {
                robot_id,
                update,
                plan,
            } => report::accept(self, &robot_id, update, plan.as_ref(), now),
            Command::Fail(reason) => vec![Event::TaskFailed(reason)],
        };
        Ok(events)
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.updated_at = stamp.at;
        match event {
            Event::TaskCreated(_) => {}
            Event::TaskHeldUp(reason) => {
                if reason.code == ROBOT_PAUSED && self.resumption == Resumption::Presumed {
                    self.resumption = Resumption::Awaited;
                }
                self.waiting_reason = Some(reason);
            }
            Event::HoldUpEnded {} => self.waiting_reason = None,
            Event::TaskMoved { map_version_id } => self.map_version_id = Some(map_version_id),
            Event::ChargingStarted {} => self.charging_since = Some(stamp.at),
            Event::TaskAssigned {
                robot_id,
                map_version_id,
            } => {
                self.status = TaskStatus::Assigned;
                self.robot_id = Some(robot_id);
                self.map_version_id = map_version_id;
                self.assigned_at = Some(stamp.at);
                self.waiting_reason = None;
            }
            Event::TaskRouted {
                route_id,
                step_id,
                eta,
            } => {
                self.current_route_id = Some(route_id);
                self.routed_step_id = step_id;
                self.eta = Some(eta);
            }
            Event::EtaRevised { eta } => {
                self.eta = Some(eta);
                if self.resumption == Resumption::Awaited {
                    self.resumption = Resumption::Presumed;
                }
            }
            Event::TaskStarted {} => {
                self.started_at = Some(stamp.at);
                // A task that was paused before its robot's first report stays paused.
                if self.status == TaskStatus::Assigned {
                    self.status = TaskStatus::Running;
                }
            }
            Event::TaskProgressed {
                step,
                progress,
                eta,
            } => {
                if step.is_some() {
                    self.current_step = step;
                }
                if eta.is_some() {
                    self.eta = eta;
                }
                self.progress = progress;
                self.waiting_reason = None;
                self.resumption = Resumption::Settled;
            }
            Event::TaskPaused {} => self.status = TaskStatus::Paused,
            Event::TaskResumed {} => {
                self.resumption = Resumption::Awaited;
                self.status = match self.started_at {
                    Some(_) => TaskStatus::Running,
                    None => TaskStatus::Assigned,
                };
            }
            Event::TaskCompleted {} => {
                self.finish(TaskStatus::Completed, stamp.at);
                self.progress = 1.0;
            }
            Event::TaskFailed(reason) => {
                self.finish(TaskStatus::Failed, stamp.at);
                self.error_code = Some(reason.code);
                self.error_message = Some(reason.message);
            }
            Event::TaskCanceled {} => self.finish(TaskStatus::Canceled, stamp.at),
            Event::TaskHeld {} => {
                let was_paused = self.status == TaskStatus::Paused;
                self.hold = Some(Hold { was_paused });
            }
            Event::TaskReleased {} => {
                self.hold = None;
                self.waiting_reason = None;
                // Its robot may never have got it, and has the whole time again to take it up.
                if self.is_active() && self.started_at.is_none() {
                    self.assigned_at = Some(stamp.at);
                    self.resumption = Resumption::Settled;
                }
            }
        }

        if self.is_held() {
            let message = "it was open in a restored backup, and waits for an Admin to release it";
            self.waiting_reason = Some(WaitCause::HeldAfterRestore.because(message));
        }
    }

    fn id(&self) -> TaskId {
        self.task_id
    }

    fn claims(&self) -> Vec<Claim> {
        match &self.robot_id {
            Some(robot_id) if self.is_active() => vec![Claim::Robot(robot_id.clone())],
            Some(_) | None => Vec::new(),
        }
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: self.robot_id.as_ref(),
            owner: self.created_by,
        }
    }
}
